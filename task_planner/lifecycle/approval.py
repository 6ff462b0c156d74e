"""The one owner of approval: giving one, refusing one, and saying whether it holds.

`tally.py` counts the votes, and `ssh.py` signs and verifies them.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from ..base.text import brief
from ..errors import PlanFormatError, Refusal, Verdict
from ..plan.calls import Call, each_call
from ..plan.events import Event, Standing
from ..plan.plan import TaskStatus, now
from ..readers.effects import Effect
from ..safety.findings import Finding
from . import tally as tallies
from .assessment import Assessment
from .context import Context
from .statuses import require_allowed
from .tally import AUTOMATIC, Tally, count, people_for
from .transaction import PlanOrPath, Transaction

SshKey = str | os.PathLike[str]


class Grant(NamedTuple):
    """What an approval lets a run do."""

    accepted: set[str]  # the keys of the warnings that the approvers saw
    expiry: datetime | None
    events: list[Event]  # the votes that count. No other approval in the history is to be believed
    pauses: Mapping[str, Event]
    recheck: Callable[[], None] | None = None  # raises if it was withdrawn in another file

    @property
    def people(self) -> int:
        return sum(event.get("by") != AUTOMATIC for event in self.events)

    def covers(self, key: str, call: Call, shown: dict[str, Any]) -> bool:
        """Say whether a warning about a call with these masked parameters was accepted.

        Signers accept a pause's keys on the word of the file, so it must have shown the truth.
        """
        if (pause := self.pauses.get(key)) is None:
            return key in self.accepted
        items = pause.get("items")
        said = items.get(call.step_id) if isinstance(items, dict) else pause.get("parameters")
        return (pause.get("step_id"), pause["undo"], said) == (call.step.step_id, call.undo, shown)

    def require_in_force(self) -> None:
        if tallies.has_passed(self.expiry):
            raise Refusal(*tallies.EXPIRED)
        if self.recheck:
            self.recheck()


# Whether an approval holds


def require_approved(
    assessment: Assessment, standing: Standing, *, undo: bool = False, origin: Grant | None = None
) -> Grant:
    """Return what the approval grants the plan as it is now, or raise `Refusal`.

    For one run of another plan, `origin` is what that plan's approval grants today. It stands in
    for the approval that the run was begun with, which may have been renewed since.
    """
    if origin and _is_inherited(standing) and origin.events[0]["checksum"] == assessment.checksum:
        return origin
    tally = count(assessment, standing, undo=undo)
    if tally.objection:
        raise Refusal(*tally.objection)
    votes = tally.votes[-tally.needed :]
    ends = [] if undo else [vote.expiry for vote in votes if vote.expiry]
    events = [vote.event for vote in votes]
    return Grant(
        tally.accepted, min(ends, default=None), events, tally.pauses, origin and origin.recheck
    )


def _is_inherited(standing: Standing) -> bool:
    votes = standing.rounds[-1].votes
    return bool(standing.origin and votes and votes[-1]["seq"] < standing.origin["seq"])


# Giving one, or refusing to


def approve(
    context: Context,
    target: PlanOrPath,
    by: str,
    *,
    seen: str | None = None,
    expires_in: float | timedelta | None = None,
    ssh_key: SshKey | None = None,
) -> None:
    """Vote for the plan as it is now, or raise `Refusal` or `PlanLockedError`."""
    expires_at = _expiry_after(expires_in)
    with context.begin(target) as transaction:
        _record(transaction, Assessment(context, transaction.plan), by, seen, expires_at, ssh_key)


def reject(transaction: Transaction, by: str, comment: str) -> None:
    plan = transaction.plan
    require_allowed("reject", plan, transaction.standing)
    details = {"status": "rejected", "by": by, "comment": comment, "checksum": plan.checksum}
    transaction.record("rejected", details)


def approve_automatically(transaction: Transaction, assessment: Assessment) -> None:
    """Approve a pending plan that is about to run, if `auto_approve` says so."""
    context = assessment.context
    decide = context.auto_approve
    # A decision that is there was edited, reset or not enough, which only a person may clear.
    if not decide or transaction.plan.status != "pending" or any(transaction.standing.rounds[-1]):
        return
    if context.validator.policy.allowed_signers or people_for(assessment):
        return
    if decide is True or decide(assessment.report()) is True:
        _record(transaction, assessment, AUTOMATIC)
        transaction.commit()


def require_approvable(
    assessment: Assessment,
    standing: Standing,
    seen: str | None = None,
    ssh_key: SshKey | None = None,
) -> None:
    """Raise `Refusal` unless a person, who was shown the report `seen`, can approve the plan."""
    for_rollback = _awaits_rollback_approval(assessment, standing)
    if not for_rollback:
        require_allowed("approve", assessment.plan, standing)
    undo = standing.rolling_back or for_rollback
    assessment.require_valid(undo=undo)
    if assessment.sight and not undo:
        assessment.require_no_error(assessment.sight.findings)
    if seen is not None and seen != assessment.report().digest:
        cause = "the plan or its findings changed since they were shown"
        if standing.rejection:
            cause += ", or it was rejected since"
        raise Refusal("edited", cause)
    if ssh_key is None and assessment.context.validator.policy.allowed_signers:
        cause = "the policy has allowed_signers, so an approval must be signed with an SSH key"
        raise Refusal("not_approved", cause)


def _record(
    transaction: Transaction,
    assessment: Assessment,
    by: str,
    seen: str | None = None,
    expires_at: str | None = None,
    ssh_key: SshKey | None = None,
) -> None:
    plan, standing = transaction.plan, transaction.standing
    require_approvable(assessment, standing, seen, ssh_key)
    has_ended = plan.status in ("completed", "cancelled")  # then it serves only the rollback
    tally = count(assessment, standing, undo=has_ended or standing.rolling_back)
    inherits = tally.needed == 1 and ssh_key is None  # what is in the file may be forged
    ballot: Event = {
        "at": now(),
        "by": by,
        "checksum": assessment.checksum,
        "expires_at": expires_at,
        "warnings": _accepted(assessment, standing, inherits),
    }
    if workspace := assessment.context.workspace:
        ballot["workspace"] = workspace.root
    if assessment.sight:
        ballot["reach"] = assessment.sight.record(assessment.findings)
    if tally.needed > 1:
        ballot["approvals"] = tally.needed
    if standing.unsigned:
        ballot["anew"] = True  # or saving would vouch for the votes that are there
    if ssh_key is not None:
        from . import ssh

        ballot |= {"seen": assessment.report().digest, "after": tallies.past(plan.history)}
        ballot["signature"] = ssh.sign(tallies.statement(ballot), ssh_key)
    kind, status = "voted", plan.status
    if _completes(ballot, tally, assessment):
        waiting = standing.rolling_back or any(step.status == "unknown" for step in plan.steps)
        kind, status = "approved", TaskStatus.NEEDS_REVIEW if waiting else TaskStatus.APPROVED
    elif status in ("approved", "rejected"):
        status = TaskStatus.PENDING
    transaction.trusted = True
    transaction.record(kind, ballot if has_ended else {"status": str(status), **ballot})


def _accepted(assessment: Assessment, standing: Standing, inherits: bool) -> list[str]:
    """Return the keys of the warnings that are shown, and if it `inherits`, of earlier ones."""
    keys = {key for key, _ in tallies.warnings_of(assessment)} | tallies.accepted_by(standing.pause)
    if inherits and standing.approval and standing.approval.get("checksum") == assessment.checksum:
        keys |= tallies.accepted_by(standing.approval)
    return sorted(keys)


def _completes(ballot: Event, tally: Tally, assessment: Assessment) -> bool:
    """Say whether there are enough votes with this one. Raise `Refusal` if it would not count."""
    vote = tallies.vote_of(ballot, assessment.context.validator.policy.allowed_signers)
    if isinstance(vote, Verdict):
        raise Refusal(vote.code, vote.cause)
    if ballot["by"] == AUTOMATIC and (tally.needed > 1 or people_for(assessment)):
        raise Refusal("not_approved", tallies.NO_VOTE.cause)
    own = [other for other in tally.votes if vote.is_by(other)]
    if own and tally.objection:
        cause = f"this person has approved already, as {brief(own[0].name)}"
        raise Refusal("not_approved", f"{cause}; {tally.needed} different people must")
    return len(tally.votes) - len(own) + 1 >= tally.needed


def _awaits_rollback_approval(assessment: Assessment, standing: Standing) -> bool:
    """Say whether the plan has ended, and has an undo that no approval covers."""
    has_ended = assessment.plan.status in ("completed", "cancelled")
    if not (has_ended and any(call.owed_undo() for call in each_call(assessment.calls))):
        return False
    return count(assessment, standing, undo=True).objection is not None


def _expiry_after(expires_in: float | timedelta | None) -> str | None:
    if expires_in is None:
        return None
    try:
        span = expires_in if isinstance(expires_in, timedelta) else timedelta(seconds=expires_in)
        return (datetime.now(timezone.utc) + span).isoformat("T", "microseconds")
    except (TypeError, ValueError, OverflowError):
        raise PlanFormatError(
            f"expires_in must be seconds or a timedelta, not {brief(expires_in)}"
        ) from None


# The pause for what nobody saw


def pause(
    transaction: Transaction,
    assessment: Assessment,
    call: Call,
    shown: dict[str, dict[str, Any]],
    effect: Effect,
    warnings: list[Finding],
    keys: list[str],
) -> Refusal:
    """Record what the next approver must see and accept, and return the refusal to raise.

    `shown` has the masked parameters by the id of the step or of each item,
    and `keys` what approving then accepts.
    """
    details: Event = {
        "undo": call.undo,
        **({"items": shown} if call.is_item else {"parameters": shown[call.step_id]}),
        "effect": effect,
        "findings": [asdict(finding) for finding in warnings],
        "warnings": keys,
    }
    if (people := max(people_for(assessment), people_for(assessment, effect))) > 1:
        details["approvals"] = people  # for approvers who lack the policy
    transaction.record("paused", details, call.step.step_id)
    return Refusal(*tallies.paused(transaction.plan.history[-1]))
