"""What a plan's history and status allow: its approval, its pause, and the table of methods."""

import hmac
from datetime import datetime, timezone
from typing import Any

from ..base.values import canonical
from ..errors import PlanFormatError, Refusal
from .fields import STATE
from .plan import TaskPlan

ALLOWED = {
    "approve": ("pending", "approved", "failed", "needs_review"),
    "execute": ("pending", "approved", "failed", "needs_review"),
    "rollback": ("approved", "completed", "failed", "needs_review", "cancelled"),
    "resolve": ("pending", "approved", "failed", "needs_review", "cancelled"),
    "revise": ("pending", "approved", "completed", "failed", "needs_review"),
    "cancel": ("pending", "approved", "failed", "needs_review"),
}
_STANDING_EVENTS = {"approved", "revised", "paused", "run_started", "rollback_started", "cancelled"}


class Standing:
    """Read from the history, so that typing a status into a file grants nothing."""

    def __init__(self, plan: TaskPlan) -> None:
        self.plan = plan
        self.approval: dict[str, Any] | None = None  # the `approved` event in force
        self.pause: dict[str, Any] | None = None  # the `paused` event that awaits an approval
        self.run_id: str | None = None
        self.retired: list[str] = []  # the ids of the steps that revisions removed
        self.left_behind: list[str] = []  # those of them that may have changed something
        self.acting: set[str] = set()  # steps that paused, and once resolved did more than read
        self.cancelled = self.rolling_back = False
        for event in plan.history:
            if event["type"] in _STANDING_EVENTS:
                try:
                    self._read(event)
                except (KeyError, TypeError):
                    raise PlanFormatError(f"history is damaged at event {event['seq']}") from None

    def _read(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "approved":
                self.approval, self.pause = event, None
            case "revised":
                self.approval = self.pause = None
                self.retired += [str(step["step_id"]) for step in event["replaced"]]
                self.left_behind += map(str, event["left_behind"])
            case "paused":
                self.pause = event
                if not event["undo"] and event["effect"] != "read":
                    self.acting.add(event["step_id"])
            case "run_started":
                self.run_id = str(event["run_id"])
            case "rollback_started":
                self.rolling_back = True
                self.pause = self.pause if self.pause and self.pause["undo"] else None
            case "cancelled":
                self.cancelled = True

    def require(self, method: str) -> None:
        """Raise `Refusal` unless `method` is allowed now."""
        status = str(self.plan.status)
        if self.rolling_back and method in ("execute", "revise"):
            raise Refusal(
                "rolled_back", "a rollback has begun, so the plan never runs forward; copy it"
            )
        if self.cancelled and not self.rolling_back:
            status = "cancelled"
        if method == "execute" and status == "completed":
            raise Refusal("edited", "the plan's status says completed, but its steps do not")
        if status not in ALLOWED[method]:
            code = "not_approved" if status == "pending" else status
            raise Refusal(code, f"cannot {method} a plan that is {status}")


def expiry_of(approval: dict[str, Any]) -> datetime | None:
    """Return when an approval ends. One whose end cannot be read has ended."""
    if approval.get("expires_at") is None:
        return None
    try:
        return datetime.fromisoformat(approval["expires_at"]).astimezone(timezone.utc)
    except (TypeError, ValueError, OverflowError):
        return datetime.min.replace(tzinfo=timezone.utc)


def has_progress(plan: TaskPlan) -> bool:
    started = any(step.status != "pending" or step.attempts for step in plan.steps)
    return started or any("step_id" in event for event in plan.history)


def sign(plan: TaskPlan, key: bytes) -> str:
    """Return the HMAC of the run state and the history, which holds the approvals."""
    head = [plan.task_id, plan.status, plan.approved_by, plan.approved_at, plan.completed_at]
    mac = hmac.new(key, canonical(["run state", head]).encode(), "sha256")
    for step in plan.steps:
        # Only what is set counts, so that a new field keeps old signatures valid.
        state = {name: value for name in STATE if (value := getattr(step, name))}
        mac.update(canonical([step.step_id, state | {"result": step.result}]).encode())
    for event in plan.history:
        mac.update(canonical(event).encode())
    return mac.hexdigest()


def check_signature(plan: TaskPlan, key: bytes | None) -> bool:
    """Say whether the plan's approval can be trusted. Raise `Refusal` if its results cannot.

    An unsigned plan that never ran is welcome, since whoever drafts plans should not hold the key.
    """
    if key is None:
        return True
    try:
        if hmac.compare_digest(sign(plan, key), plan.signature or ""):
            return True
    except (TypeError, ValueError):  # edited into something that cannot have been signed
        pass
    if has_progress(plan):
        raise Refusal(
            "unsigned",
            "the run state is not signed with this key: it was edited, or written with "
            "another key or with none",
        )
    return False
