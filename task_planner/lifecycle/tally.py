"""Counting a plan's approvals under a policy. `approval.py` gives them, and acts on the count.

Whoever can write the file can write any event, so a vote is believed only as far as its signature
goes: over all that it says, and over a hash of the decisions before it.
"""

import unicodedata
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any, NamedTuple

from ..base.text import brief, visible
from ..base.values import canonical, digest
from ..errors import Refusal, Remedy, Verdict
from ..plan.events import VOTES, Event, Round, Standing
from ..readers.effects import Effect
from ..safety.findings import Finding
from .assessment import Assessment
from .statuses import rejected

AUTOMATIC = "auto_approve"  # the name in an approval that no person gave
EXPIRED = Verdict("expired", "the approval has expired", Remedy.REVIEW)
NO_APPROVAL = Verdict("not_approved", "it has no approval", Remedy.APPROVE)
UNSIGNED = Verdict("not_approved", "the approval is not signed with this key", Remedy.APPROVE)
NO_VOTE = Verdict("not_approved", f"{AUTOMATIC} is no vote", Remedy.APPROVE)
EDITED = Verdict("edited", "the plan was edited after its approval", Remedy.REVIEW)
_CHANGES = ("script.changed", "reach.unrestorable", "reach.grown")
_ORDER = ("read", "write", "destroy", "unknown")  # each needs as many people as any before it
_DECISIONS = {
    *VOTES,
    "rejected",
    "paused",
    "revised",
    "cancelled",
    "run_started",
    "rollback_started",
}
# The count acts on none of these. They depend on who signed, which shows only afterwards.
_NOT_SIGNED = ("seq", "type", "status", "signature")


class Vote(NamedTuple):
    event: Event
    name: str  # under `allowed_signers`, one that the file gives the key
    identities: frozenset[str]  # two votes that share one are the same person's
    is_verified: bool = False

    @property
    def at(self) -> str:
        return str(self.event["at"])

    @property
    def expiry(self) -> datetime | None:
        """When it ends. One whose end cannot be read has ended."""
        if self.event.get("expires_at") is None:
            return None
        try:
            return datetime.fromisoformat(self.event["expires_at"]).astimezone(timezone.utc)
        except (TypeError, ValueError, OverflowError):
            return datetime.min.replace(tzinfo=timezone.utc)

    def is_by(self, other: "Vote") -> bool:
        return not self.identities.isdisjoint(other.identities)


class Tally(NamedTuple):
    votes: list[Vote]  # those that count, one for each person
    expired: list[Vote]
    needed: int
    objection: Verdict | None  # why the plan is not approved
    accepted: set[str]  # the keys of the warnings that enough people saw
    pauses: Mapping[str, Event] = {}  # under signatures, the pause that showed each of those


def count(assessment: Assessment, standing: Standing, *, undo: bool = False) -> Tally:
    """Count the approvals of the plan as it is now, or of its `undo`, which never expire."""
    counter = _Counter(assessment, undo)
    *earlier, last = tallies = [counter.count(each) for each in standing.rounds]
    opener = standing.rounds[-1].opener or {}
    if last.objection and undo and earlier and opener.get("undo") is False:
        # A step that waits for review does not hold up the undoing of the others.
        last = last if earlier[-1].objection else earlier[-1]
    if standing.unsigned:
        last = last._replace(objection=UNSIGNED)
    if assessment.context.validator.policy.allowed_signers:
        last = last._replace(pauses=_pauses_by_key(standing.rounds, tallies))
    return last._replace(accepted=set().union(*(tally.accepted for tally in tallies)))


def _pauses_by_key(rounds: list[Round], tallies: list[Tally]) -> dict[str, Event]:
    found: dict[str, Event] = {}
    pause: Event = {}
    for (opener, _), tally in zip(rounds, tallies, strict=True):
        pause = opener if opener and opener["type"] == "paused" else pause
        found |= dict.fromkeys(tally.accepted & accepted_by(pause), pause)
    return found


def people_for(assessment: Assessment, effect: Effect | None = None) -> int:
    """Return how many people the policy asks for, for the plan or one `effect`. It may be 0."""
    validator = assessment.context.validator
    if not (approvals := validator.policy.approvals):
        return 0
    effects = {effect} if effect else set(assessment.effects.values())
    for call in () if effect else assessment.calls:
        if undo := call.reverse():
            literal = call.step.literal
            effects.add(validator.footprint(undo.action, undo.parameters, literal=literal).effect)
    highest = max((_ORDER.index(e) if e in _ORDER else len(_ORDER) for e in effects), default=0)
    return max((n for e, n in approvals.items() if _ORDER.index(e) <= highest), default=0)


class _Counter:
    """Goes through the rounds in order. The number of people that are asked for only grows."""

    def __init__(self, assessment: Assessment, undo: bool) -> None:
        self._assessment = assessment
        self._undo = undo
        self._signers = assessment.context.validator.policy.allowed_signers
        self._people = people_for(assessment)
        self._warnings = warnings_of(assessment, undo=undo)

    def count(self, round: Round) -> Tally:
        opener = round.opener or {}
        if opener.get("type") == "paused":
            by_effect = people_for(self._assessment, opener.get("effect"))
            self._people = max(self._people, by_effect, _people_in(opener))
        try:
            valid, faults = self._valid(round.votes)
        except Refusal as refusal:  # no signature can be checked
            return Tally([], [], max(self._people, 1), refusal.verdict, set())
        self._people = max([self._people, *(_people_in(vote.event) for vote in valid)])
        needed, votes, expired = max(self._people, 1), [], []
        for vote in valid:
            if not self._undo and has_passed(vote.expiry):
                expired.append(vote)
                faults.append(EXPIRED)
            elif fault := self._uncovered(vote.event):
                faults.append(fault)
            else:
                votes.append(vote)
        seen = [accepted_by(vote.event) for vote in valid]
        accepted = {key for keys in seen for key in keys if sum(key in s for s in seen) >= needed}
        objection = None if len(votes) >= needed else _objection(opener, len(votes), needed, faults)
        return Tally(votes, expired, needed, objection, accepted)

    def _valid(self, events: list[Event]) -> tuple[list[Vote], list[Verdict]]:
        """Return each person's latest vote on these steps, and why the others are none."""
        if not (self._signers or self._people or any(map(_people_in, events))):
            events = events[-1:]  # where any one approval will do, each replaces the one before
        votes: list[Vote] = []
        faults: list[Verdict] = []
        for event in events:
            vote = self._read(event)
            if isinstance(vote, Verdict):
                faults.append(vote)
            elif self._signers and event.get("after") != past(self._history_before(event)):
                votes = []
                faults.append(_fault(event, "follows decisions that were since removed or changed"))
            else:
                aliases = [o.event.get("by") for o in votes if vote.is_by(o)]
                if aliases and aliases[0] != event.get("by"):
                    why = f"is by the same person as that by {brief(aliases[0])}"
                    faults.append(_fault(event, why))
                votes = [other for other in votes if not vote.is_by(other)] + [vote]
        return votes, faults

    def _history_before(self, event: Event) -> list[Event]:
        return self._assessment.plan.history[: event["seq"] - 1]

    def _read(self, event: Event) -> Vote | Verdict:
        if event.get("checksum") != self._assessment.checksum:
            return EDITED
        if self._people and event.get("by") == AUTOMATIC:
            return NO_VOTE
        return vote_of(event, self._signers)

    def _uncovered(self, event: Event) -> Verdict | None:
        """Say what the runner's settings show that the approver's did not."""
        workspace, root = self._assessment.context.workspace, event.get("workspace")
        if root is not None and root != (workspace and workspace.root):
            cause = f"it was approved under the workspace {visible(str(root))}; use that one"
            return Verdict("needs_review", cause, Remedy.REVIEW)
        accepted = accepted_by(event)
        if unseen := [finding for key, finding in self._warnings if key not in accepted]:
            cause = (
                "the approval does not cover these warnings, which this policy and these tools "
                f"give: {self._assessment.listing(unseen)}"
            )
            return Verdict("needs_review", cause, Remedy.REVIEW)
        return None


def _objection(opener: Event, votes: int, needed: int, faults: list[Verdict]) -> Verdict:
    """Say why a round has too few votes."""
    if faults and needed == 1 and not (opener and faults[-1].code == "not_approved"):
        return faults[-1]
    verdict, causes = NO_APPROVAL, []
    if opener and not votes:
        verdict = paused(opener) if opener["type"] == "paused" else rejected(opener)
        causes.append(verdict.cause)
    elif opener.get("type") == "paused":
        verdict = verdict._replace(remedy=Remedy.REVIEW)
    for fault in faults:
        if fault.code != "not_approved" and votes + faults.count(fault) >= needed:
            verdict, causes = fault, []  # but for this, there would be enough
    if needed > 1 and verdict.code != "rejected":
        verb = "is" if needed - votes == 1 else "are"
        causes.append(f"{needed - votes} of {needed} approvals {verb} missing")
    causes += list(dict.fromkeys(fault.cause for fault in faults))[-5:]
    return verdict._replace(cause="; ".join(causes) or NO_APPROVAL.cause)


def paused(pause: Event) -> Verdict:
    step_id = str(pause.get("step_id"))
    cause = "has a warning that the approver did not see, now that its references are resolved"
    findings = {found.get("code"): found.get("message") for found in pause.get("findings", ())}
    if [*findings] == ["step.confirm"]:
        cause = "waits for a person to confirm its real values"
    elif changes := [visible(str(findings[code])) for code in _CHANGES if code in findings]:
        cause = f"is no longer what was approved: {changes[0]}"
    return Verdict("needs_review", f"step {step_id} {cause}", Remedy.REVIEW, (step_id,))


# One vote


def vote_of(event: Event, allowed_signers: str | None) -> Vote | Verdict:
    """Return an event as somebody's vote, or why it is nobody's."""
    name, signature = str(event.get("by")), event.get("signature")
    if allowed_signers is None:
        seen = "".join(char for char in name if unicodedata.category(char) != "Cf")
        spelling = " ".join(unicodedata.normalize("NFKC", seen).casefold().split())
        return Vote(event, name, frozenset([spelling]))
    if not isinstance(signature, str):
        return _fault(event, "has no SSH signature, which the policy asks for")
    from . import ssh

    signer = ssh.verify(statement(event), signature, name, allowed_signers)
    if isinstance(signer, str):
        return _fault(event, signer)
    return Vote(event, visible(signer.name), signer.identities, is_verified=True)


def statement(event: Event) -> str:
    """Return the text that is signed. A field that is added to approvals is covered at once."""
    return canonical({name: value for name, value in event.items() if name not in _NOT_SIGNED})


def past(history: list[Event]) -> str:
    return digest([event for event in history if event["type"] in _DECISIONS])


def _fault(event: Event, why: str) -> Verdict:
    cause = f"the approval by {brief(event.get('by'))} {why}"
    return Verdict("not_approved", cause, Remedy.APPROVE)


def _people_in(event: Event) -> int:
    """Return how many people its writer's policy asked for, which binds those who lack it."""
    people = event.get("approvals")
    return people if isinstance(people, int) else 0


def has_passed(expiry: datetime | None) -> bool:
    return expiry is not None and datetime.now(timezone.utc) >= expiry


# Warnings


def warning_key(finding: Finding, parameters: dict[str, Any]) -> str:
    """Name a warning by its step, code and parameter, and by a hash of the value."""
    value = parameters.get(finding.parameter or "", parameters)
    return (
        f"{finding.step_id or '-'} {finding.code} {finding.parameter or '-'} {digest(value)[:32]}"
    )


def warnings_of(assessment: Assessment, *, undo: bool = False) -> list[tuple[str, Finding]]:
    """Return the warnings that an approver must accept, each with its key."""
    warnings = assessment.select("warning", undo=undo)
    parameters = {step.step_id: step.parameters for step in assessment.steps} if warnings else {}
    return [(warning_key(f, parameters.get(f.step_id or "", {})), f) for f in warnings]


def accepted_by(event: Event | None) -> set[str]:
    keys = event.get("warnings") if event else None
    return set(map(str, keys)) if isinstance(keys, list) else set()
