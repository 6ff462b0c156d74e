"""What a step comes to when its turn comes: nothing, its one call, or a call for each item."""

from dataclasses import dataclass
from typing import Any

from ..base.placeholders import Reference
from ..errors import Refusal
from ..plan.calls import Call
from ..plan.conditions import holds
from ..plan.fold import Fold
from ..plan.step import is_completed, is_done
from .sources import Sources


def is_omitted(call: Call, fold: Fold, sources: Sources) -> bool:
    """Say whether a step needs one that was omitted, or its `when` is false. Raises `PlanError`."""

    def lookup(reference: Reference) -> Any:
        source = fold.steps.get(reference.step_id)
        returned_nothing = source and source.result is None and not reference.path
        return None if returned_nothing else sources.lookup(call)(reference)

    is_decided = call.step.when is None or call.state.attempts
    lacks_step = any(fold.steps[step_id].status == "omitted" for step_id in call.needs)
    if not lacks_step and (is_decided or holds(call.step.when or "", lookup)):
        return False
    if done := next(filter(is_completed, call.state.items), None):  # in an earlier revision
        raise Refusal(
            "needs_review",
            f"{call.name} would be omitted, but {done.step_id} is completed; "
            "revise the plan, and give the rest to a step with a new id",
        )
    return True


@dataclass(frozen=True)
class Unfolder:
    """The engine calls this for each step that is ready, in a plan that repeats or branches."""

    fold: Fold
    sources: Sources

    def __call__(self, call: Call) -> list[Call]:
        if is_omitted(call, self.fold, self.sources):
            self.sources.results.record("omitted", call, {})
            return []
        if not call.is_loop:
            return [call]
        if not call.state.items:
            count = len(self.sources.items_of(call))
            details = {"count": count, "digest": self.sources.digest_of(call)}
            self.fold.record("step_expanded", details, call.step_id)
        else:
            self.sources.require_same_list(call)
        results = self.sources.results
        return [
            item
            for item in call.items()
            if not is_done(item.state) or (item.may_repeat and results.lacks(item.state))
        ]
