"""The credentials that a plan holds, which its prose, results and errors may echo."""

from ..base.masking import Masker
from .plan import TaskPlan


def masker_of(*plans: TaskPlan) -> Masker:
    """Return a masker of the credentials in these plans, their revisions and their inputs."""
    calls = [[step.parameters, step.undo, step.for_each] for plan in plans for step in plan.steps]
    events = [e for plan in plans for e in plan.history if "replaced" in e or "inputs" in e]
    return Masker().learn([calls, events])
