"""What may be done to a plan in each status."""

from ..errors import Refusal
from ..plan.events import Standing
from ..plan.plan import TaskPlan

ALLOWED = {
    "approve": ("pending", "approved", "failed", "needs_review"),
    "execute": ("pending", "approved", "failed", "needs_review"),
    "rollback": ("approved", "completed", "failed", "needs_review", "cancelled"),
    "resolve": ("pending", "approved", "completed", "failed", "needs_review", "cancelled"),
    "revise": ("pending", "approved", "completed", "failed", "needs_review"),
    "cancel": ("pending", "approved", "failed", "needs_review"),
}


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
        code = "not_approved" if status == "pending" else status
        raise Refusal(code, f"cannot {method} a plan that is {status}")
