"""The signature over a plan's run state and history."""

import hmac

from ..base.values import canonical
from ..errors import Refusal
from .fields import STATE
from .plan import TaskPlan, has_progress


def sign(plan: TaskPlan, key: bytes) -> str:
    """Return the HMAC of the run state and the history, which holds the approvals."""
    head = [plan.task_id, plan.status, plan.approved_by, plan.approved_at, plan.completed_at]
    mac = hmac.new(key, canonical(["run state", head]).encode(), "sha256")
    for step in (each for top in plan.steps for each in (top, *top.items)):
        # Only what is set counts, so that a new field keeps old signatures valid.
        state = {name: value for name in STATE if (value := getattr(step, name))}
        state.pop("items", None)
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
