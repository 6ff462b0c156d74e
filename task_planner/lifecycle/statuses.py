"""What may be done to a plan in each status."""

from ..base.text import brief, visible
from ..errors import Refusal, Remedy, Verdict
from ..plan.events import Event, Standing
from ..plan.plan import TaskPlan

_OPEN = ("pending", "approved", "failed", "needs_review")
ALLOWED = {
    "approve": (*_OPEN, "rejected"),
    "reject": (*_OPEN, "rejected"),
    "execute": _OPEN,
    "rollback": ("approved", "completed", "failed", "needs_review", "cancelled"),
    "resolve": (*_OPEN, "rejected", "completed", "cancelled"),
    "revise": (*_OPEN, "rejected", "completed"),
    "cancel": (*_OPEN, "rejected"),
}
_MOST_QUOTED = 1000  # characters of a rejection's comment


def require_allowed(method: str, plan: TaskPlan, standing: Standing) -> None:
    """Raise `Refusal` unless `method` is allowed now."""
    status = str(plan.status)
    if standing.rolling_back and method in ("execute", "revise"):
        raise Refusal(
            "rolled_back", "a rollback has begun, so the plan never runs forward; copy it"
        )
    if standing.cancelled and not standing.rolling_back:
        status = "cancelled"
    if method == "execute" and status == "completed":
        raise Refusal("edited", "the plan's status says completed, but its steps do not")
    if status not in ALLOWED[method]:
        if status == "rejected" and standing.rejection:
            raise Refusal(*rejected(standing.rejection))
        code = "not_approved" if status == "pending" else status
        raise Refusal(code, f"cannot {method} a plan that is {status}")


def rejected(rejection: Event) -> Verdict:
    cause = f"it was rejected by {brief(rejection.get('by'))}"
    if comment := str(rejection.get("comment") or ""):
        cause += f": {visible(comment[:_MOST_QUOTED])}{'...' * (len(comment) > _MOST_QUOTED)}"
    return Verdict("rejected", cause, Remedy.REVISE)
