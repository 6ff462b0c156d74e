"""Assessing a plan, approving it, and checking that an approval still holds."""

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any

from ..base.text import brief, listing
from ..base.values import digest, no_collection
from ..errors import PlanFormatError, Refusal
from ..plan.events import needs_undo
from ..plan.fields import copy_intent, intent_of, read_steps
from ..plan.graph import references_of
from ..plan.plan import TaskPlan, checksum_of, require_steps
from ..plan.standing import Standing, expiry_of
from ..plan.step import Step
from ..readers.effects import Effect, worst
from ..safety.findings import Finding, Report
from .transaction import Transaction

if TYPE_CHECKING:
    from ..safety.validator import SafetyValidator


class Assessment:
    """The checks of one plan. With `snapshot`, `steps` are copies that later edits cannot reach."""

    def __init__(
        self, plan: TaskPlan, validator: "SafetyValidator", *, snapshot: bool = False
    ) -> None:
        require_steps(plan)
        self.plan = plan
        self.steps: list[Step] = []
        self.checksum: str | None = None
        self.findings: list[Finding] = []
        self.effects: dict[str, Effect] = {}
        try:
            self.steps, self.checksum = _checked_steps(plan, snapshot)
        except PlanFormatError as error:
            self.findings = [Finding("plan.malformed", "error", message=p) for p in error.problems]
        else:
            self.findings, self.effects = validator.assess(self.steps)
        self.intact = self.checksum is not None and self.checksum == plan.checksum
        if not self.intact:
            cause = "does not match: the plan was edited" if plan.checksum else "is missing"
            message = f"Integrity check failed: the checksum {cause}"
            hint = "Take the edit back, or accept it as a new plan with copy_plan."
            self.findings.insert(0, Finding("plan.checksum", "error", None, None, message, hint))

    def report(self) -> Report:
        """Return the findings, with those that paused the run, and the digest of it all."""
        findings, effects = list(self.findings), dict(self.effects)
        if pause := Standing(self.plan).pause:
            try:
                findings += [Finding(**finding) for finding in pause["findings"]]
                if not pause["undo"] and pause["step_id"] in effects:
                    effects[pause["step_id"]] = worst(effects[pause["step_id"]], pause["effect"])
            except (KeyError, TypeError):
                raise PlanFormatError(f"history is damaged at event {pause['seq']}") from None
        shown = [[f.code, f.severity, f.step_id, f.parameter, f.message] for f in findings]
        values = [self._referred_results(), pause and pause.get("parameters")]
        return Report(
            findings, effects, digest([self.checksum, shown, [*effects.values()], values])
        )

    def _referred_results(self) -> dict[str, Any]:
        results = {s.step_id: s.result for s in self.plan.steps if s.result is not None}
        return {
            reference.step_id: results[reference.step_id]
            for step in (self.steps if results else ())
            for reference in references_of(step) + references_of(step, undo=True)
            if reference.step_id in results
        }

    def only_reading(self) -> set[str]:
        """Return the ids of the steps that change nothing, whatever their references became."""
        reading = {step_id for step_id, effect in self.effects.items() if effect == "read"}
        return reading - Standing(self.plan).acting

    def require_valid(self, *, undo: bool = False) -> None:
        """Raise `Refusal` for an error; with `undo`, only for one that a rollback would meet."""
        if not self.intact:
            raise Refusal("edited", f"{self.findings[0].message}. {self.findings[0].hint}")
        if errors := self._select("error", undo):
            raise Refusal("invalid", f"the plan is invalid: {self._list(errors)}")

    def require_accepted(self, approval: dict[str, Any], *, undo: bool = False) -> None:
        """Raise `Refusal` for a warning that the approver's checks did not give."""
        warnings, accepted = self._select("warning", undo), accepted_by(approval)
        keys = self.keys(warnings)
        if unseen := [f for f, key in zip(warnings, keys, strict=True) if key not in accepted]:
            raise Refusal(
                "needs_review",
                f"the approval does not cover these warnings, so approve the plan again with "
                f"this policy and these tools: {self._list(unseen)}",
            )

    def keys(self, warnings: list[Finding]) -> list[str]:
        parameters = {step.step_id: step.parameters for step in self.steps} if warnings else {}
        return [warning_key(f, parameters.get(f.step_id or "", {})) for f in warnings]

    def _select(self, severity: str, undo: bool) -> list[Finding]:
        return [
            finding
            for finding in self.findings
            if finding.severity == severity
            and (not undo or (finding.parameter or "").partition(".")[0] == "undo")
        ]

    def _list(self, findings: list[Finding]) -> str:
        return listing(as_strings(self.plan, findings), most=5)


@no_collection()
def _checked_steps(plan: TaskPlan, snapshot: bool) -> tuple[list[Step], str]:
    """Return well-formed steps and their checksum, or raise `PlanFormatError`."""
    with suppress(TypeError, ValueError):  # an edit, which the full reading below describes
        steps = [copy_intent(step) for step in plan.steps] if snapshot else plan.steps
        if (checksum := checksum_of(plan, steps)) == plan._live.well_formed:
            return steps, checksum
    steps = read_steps([intent_of(step) for step in plan.steps])
    plan._live.well_formed = checksum = checksum_of(plan, steps)
    return steps, checksum


def as_strings(plan: TaskPlan, findings: list[Finding]) -> list[str]:
    """Return the warnings and errors as `Step 2: ...`."""
    shown = [finding for finding in findings if finding.severity != "note"]
    orders = {step.step_id: order for order, step in enumerate(plan.steps, 1)} if shown else {}
    return [
        f"Step {orders[f.step_id]}: {f.message}" if f.step_id in orders else f.message
        for f in shown
    ]


def warning_key(finding: Finding, parameters: dict[str, Any]) -> str:
    """Name a warning by its step, code and parameter, and by a hash of the value."""
    value = parameters.get(finding.parameter or "", parameters)
    return (
        f"{finding.step_id or '-'} {finding.code} {finding.parameter or '-'} {digest(value)[:32]}"
    )


def accepted_by(event: dict[str, Any] | None) -> set[str]:
    keys = event.get("warnings") if event else None
    return set(map(str, keys)) if isinstance(keys, list) else set()


def pause_event(
    undo: bool, shown: dict[str, Any], warnings: list[Finding], effect: Effect
) -> dict[str, Any]:
    """Return what a `paused` event holds: all that the next approver must see and accept."""
    return {
        "undo": undo,
        "parameters": shown,
        "effect": effect,
        "findings": [asdict(finding) for finding in warnings],
    }


def approve(
    transaction: Transaction,
    assessment: Assessment,
    by: str,
    seen: str | None = None,
    expires_at: str | None = None,
) -> None:
    """Record an approval, or raise `Refusal`."""
    standing = transaction.standing()
    for_rollback = _awaits_rollback_approval(transaction, assessment)
    if not for_rollback:
        standing.require("approve")
    assessment.require_valid(undo=standing.rolling_back or for_rollback)
    if seen is not None and seen != assessment.report().digest:
        raise Refusal("edited", "the plan or its findings changed since they were shown")
    warnings = [finding for finding in assessment.findings if finding.severity == "warning"]
    accepted = {*assessment.keys(warnings), *accepted_by(standing.pause)}
    if standing.approval and standing.approval.get("checksum") == assessment.checksum:
        accepted |= accepted_by(standing.approval)
    waiting = standing.rolling_back or any(s.status == "unknown" for s in transaction.plan.steps)
    details = {
        "status": "needs_review" if waiting else "approved",
        "by": by,
        "checksum": assessment.checksum,
        "expires_at": expires_at,
        "warnings": sorted(accepted),
    }
    if for_rollback:
        del details["status"]
    transaction.trusted = True
    transaction.record("approved", details)


def _awaits_rollback_approval(transaction: Transaction, assessment: Assessment) -> bool:
    """Say whether the plan has ended, and has an undo that no approval covers."""
    plan = transaction.plan
    if plan.status not in ("completed", "cancelled") or not any(map(needs_undo, plan.steps)):
        return False
    try:
        require_approval(transaction, assessment, undo=True)
    except Refusal:
        return True
    return False


def require_approval(
    transaction: Transaction, assessment: Assessment, *, undo: bool = False
) -> dict[str, Any]:
    """Return the approval that covers the plan as it is now, or raise `Refusal`."""
    standing = transaction.standing()
    approval = standing.approval
    if approval is None:
        unsigned = Standing(transaction.plan).approval is not None
        cause = "the approval is not signed with this key" if unsigned else "it has no approval"
        raise Refusal("not_approved", f"{cause}; approve the plan first")
    if approval.get("checksum") != assessment.checksum:
        raise Refusal("edited", "the plan was edited after its approval; approve it again")
    if not undo:
        require_unexpired(expiry_of(approval))
    if standing.pause and standing.pause.get("undo") == undo:
        raise paused(str(standing.pause.get("step_id")))
    assessment.require_accepted(approval, undo=undo)
    return approval


def paused(step_id: str) -> Refusal:
    return Refusal(
        "needs_review",
        f"step {step_id} has a warning that the approver did not see, now that its references "
        "are resolved; review the plan and approve it again",
    )


def require_unexpired(expiry: datetime | None) -> None:
    if expiry and datetime.now(timezone.utc) >= expiry:
        raise Refusal("expired", "the approval has expired; approve the plan again")


def expiry_after(expires_in: float | timedelta | None) -> str | None:
    if expires_in is None:
        return None
    try:
        span = expires_in if isinstance(expires_in, timedelta) else timedelta(seconds=expires_in)
        return (datetime.now(timezone.utc) + span).isoformat("T", "microseconds")
    except (TypeError, ValueError, OverflowError):
        raise PlanFormatError(
            f"expires_in must be seconds or a timedelta, not {brief(expires_in)}"
        ) from None
