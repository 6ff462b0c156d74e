"""The one owner of approval: giving one, and saying whether it holds."""

from dataclasses import asdict
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from ..base.text import brief, visible
from ..base.values import digest
from ..errors import PlanFormatError, Refusal, Remedy, Verdict
from ..plan.calls import Call
from ..plan.events import Event, Standing
from ..readers.effects import Effect
from ..safety.findings import Finding
from .assessment import Assessment
from .context import Context
from .statuses import require_allowed
from .transaction import PlanOrPath, Transaction

_EXPIRED = Verdict("expired", "the approval has expired", Remedy.REVIEW)


class Grant(NamedTuple):
    """What an approval lets a run do."""

    accepted: set[str]  # the keys of the warnings that the approver saw
    expiry: datetime | None

    def require_unexpired(self) -> None:
        if _has_passed(self.expiry):
            raise Refusal(*_EXPIRED)


# Whether an approval holds


def objection(
    standing: Standing, checksum: str | None, *, undo: bool = False, expires: bool = True
) -> Verdict | None:
    """Say why the history does not approve the steps with this checksum, or their `undo`."""
    approval, pause = standing.approval, standing.pause
    if approval is None:
        cause = "it has no approval"
        if standing.unsigned:
            cause = "the approval is not signed with this key"
        return Verdict("not_approved", cause, Remedy.APPROVE)
    if approval.get("checksum") != checksum:
        return Verdict("edited", "the plan was edited after its approval", Remedy.REVIEW)
    if expires and not undo and _has_passed(expiry_of(approval)):
        return _EXPIRED
    if pause and pause.get("undo") == undo:
        return _paused(pause)
    return None


def require_approved(
    assessment: Assessment, standing: Standing, *, undo: bool = False, origin: Grant | None = None
) -> Grant:
    """Return what the approval grants the plan as it is now, or raise `Refusal`.

    For one run of another plan, `origin` is what that plan's approval grants today. It stands in
    for the approval that the run was begun with, which may have been renewed since.
    """
    approval = standing.approval or {}
    if not (standing.origin and approval.get("seq", 0) < standing.origin["seq"]):
        origin = None
    if verdict := objection(standing, assessment.checksum, undo=undo, expires=not origin):
        raise Refusal(*verdict)
    root, workspace = approval.get("workspace"), assessment.context.workspace
    if root is not None and root != (workspace and workspace.root):
        cause = f"it was approved under the workspace {visible(str(root))}; use that one"
        raise Refusal("needs_review", cause, Remedy.REVIEW)
    if origin:
        return origin
    warnings, accepted = assessment.select("warning", undo=undo), _accepted_by(approval)
    keys = _keys(assessment, warnings)
    if unseen := [f for f, key in zip(warnings, keys, strict=True) if key not in accepted]:
        cause = "the approval does not cover these warnings, which this policy and these tools give"
        raise Refusal("needs_review", f"{cause}: {assessment.listing(unseen)}", Remedy.REVIEW)
    return Grant(accepted, None if undo else expiry_of(approval))


def expiry_of(approval: Event) -> datetime | None:
    """Return when an approval ends. One whose end cannot be read has ended."""
    if approval.get("expires_at") is None:
        return None
    try:
        return datetime.fromisoformat(approval["expires_at"]).astimezone(timezone.utc)
    except (TypeError, ValueError, OverflowError):
        return datetime.min.replace(tzinfo=timezone.utc)


def _has_passed(expiry: datetime | None) -> bool:
    return expiry is not None and datetime.now(timezone.utc) >= expiry


# Giving one


def approve(
    context: Context,
    target: PlanOrPath,
    by: str,
    *,
    seen: str | None = None,
    expires_in: float | timedelta | None = None,
) -> None:
    """Approve the plan as it is now, or raise `Refusal` or `PlanLockedError`."""
    expires_at = _expiry_after(expires_in)
    with context.begin(target) as transaction:
        _record(transaction, Assessment(context, transaction.plan), by, seen, expires_at)


def approve_automatically(transaction: Transaction, assessment: Assessment) -> None:
    """Approve a pending plan that is about to run, if `auto_approve` says so."""
    decide = assessment.context.auto_approve
    # An approval that is there was edited or reset, which only a person may clear.
    if not decide or transaction.plan.status != "pending" or transaction.standing.approval:
        return
    if decide is True or decide(assessment.report()) is True:
        _record(transaction, assessment, "auto_approve")
        transaction.commit()


def require_approvable(assessment: Assessment, standing: Standing, seen: str | None = None) -> None:
    """Raise `Refusal` unless a person, who was shown the report `seen`, can approve the plan."""
    for_rollback = _awaits_rollback_approval(assessment, standing)
    if not for_rollback:
        require_allowed("approve", assessment.plan, standing)
    assessment.require_valid(undo=standing.rolling_back or for_rollback)
    if seen is not None and seen != assessment.report().digest:
        raise Refusal("edited", "the plan or its findings changed since they were shown")


def _record(
    transaction: Transaction,
    assessment: Assessment,
    by: str,
    seen: str | None = None,
    expires_at: str | None = None,
) -> None:
    plan, standing = transaction.plan, transaction.standing
    require_approvable(assessment, standing, seen)
    accepted = {*_keys(assessment, assessment.select("warning")), *_accepted_by(standing.pause)}
    if standing.approval and standing.approval.get("checksum") == assessment.checksum:
        accepted |= _accepted_by(standing.approval)
    waiting = standing.rolling_back or any(step.status == "unknown" for step in plan.steps)
    details = {
        "status": "needs_review" if waiting else "approved",
        "by": by,
        "checksum": assessment.checksum,
        "expires_at": expires_at,
        "warnings": sorted(accepted),
    }
    if workspace := assessment.context.workspace:
        details["workspace"] = workspace.root
    if plan.status in ("completed", "cancelled"):  # it serves only the rollback
        del details["status"]
    transaction.trusted = True
    transaction.record("approved", details)


def _awaits_rollback_approval(assessment: Assessment, standing: Standing) -> bool:
    """Say whether the plan has ended, and has an undo that no approval covers."""
    has_ended = assessment.plan.status in ("completed", "cancelled")
    if not (has_ended and any(call.owed_undo() for call in assessment.calls)):
        return False
    try:
        require_approved(assessment, standing, undo=True)
    except Refusal:
        return True
    return False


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


# Warnings, and the pause for one that nobody saw


def warning_key(finding: Finding, parameters: dict[str, Any]) -> str:
    """Name a warning by its step, code and parameter, and by a hash of the value."""
    value = parameters.get(finding.parameter or "", parameters)
    return (
        f"{finding.step_id or '-'} {finding.code} {finding.parameter or '-'} {digest(value)[:32]}"
    )


def _keys(assessment: Assessment, warnings: list[Finding]) -> list[str]:
    parameters = {step.step_id: step.parameters for step in assessment.steps} if warnings else {}
    return [warning_key(f, parameters.get(f.step_id or "", {})) for f in warnings]


def _accepted_by(event: Event | None) -> set[str]:
    keys = event.get("warnings") if event else None
    return set(map(str, keys)) if isinstance(keys, list) else set()


def pause(
    transaction: Transaction,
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
    details = {
        "undo": call.undo,
        **({"items": shown} if call.is_item else {"parameters": shown[call.step_id]}),
        "effect": effect,
        "findings": [asdict(finding) for finding in warnings],
        "warnings": keys,
    }
    transaction.record("paused", details, call.step.step_id)
    return Refusal(*_paused(transaction.plan.history[-1]))


def _paused(pause: Event) -> Verdict:
    step_id = str(pause.get("step_id"))
    cause = "has a warning that the approver did not see, now that its references are resolved"
    if [finding.get("code") for finding in pause.get("findings", ())] == ["step.confirm"]:
        cause = "waits for a person to confirm its real values"
    return Verdict("needs_review", f"step {step_id} {cause}", Remedy.REVIEW, (step_id,))
