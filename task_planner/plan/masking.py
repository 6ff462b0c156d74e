"""The credentials that a plan holds, which its prose, results and errors may echo."""

from ..base.masking import Masker
from .plan import TaskPlan


def masker_of(*plans: TaskPlan) -> Masker:
    """Return a masker that knows the credentials in these plans, in any of their revisions."""
    calls = [[step.parameters, step.undo] for plan in plans for step in plan.steps]
    revisions = [event for plan in plans for event in plan.history if "replaced" in event]
    return Masker().learn([calls, revisions])
