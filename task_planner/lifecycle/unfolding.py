"""What a step comes to when its turn comes: nothing, its one call, or a call for each item."""

from dataclasses import dataclass
from typing import Any

from ..base.placeholders import Reference
from ..base.values import canonical, digest, slow_digest
from ..errors import PlanError, Refusal
from ..plan.calls import Call
from ..plan.conditions import holds
from ..plan.fold import Fold
from ..plan.step import is_done
from .sources import Sources


def is_omitted(call: Call, fold: Fold, sources: Sources) -> bool:
    """Say whether a step needs one that was omitted, or its `when` is false. Raises `PlanError`."""

    def lookup(reference: Reference) -> Any:
        source = fold.steps.get(reference.step_id)
        returned_nothing = source and source.result is None and not reference.path
        return None if returned_nothing else sources.lookup(call)(reference)

    if any(fold.steps[step_id].status == "omitted" for step_id in call.needs):
        return True
    is_decided = call.step.when is None or call.state.attempts
    return not (is_decided or holds(call.step.when or "", lookup))


@dataclass(frozen=True)
class Unfolder:
    """The engine calls this for each step that is ready, in a plan that repeats or branches."""

    fold: Fold
    sources: Sources
    run_id: str

    def __call__(self, call: Call) -> list[Call]:
        if is_omitted(call, self.fold, self.sources):
            self.sources.results.record("omitted", call, {})
            return []
        if not call.is_loop:
            return [call]
        if not call.state.items:
            count = len(self.sources.items_of(call))
            details = {"count": count, "digest": self._digest(call)}
            self.fold.record("step_expanded", details, call.step_id)
        else:
            self._require_same_list(call)
        results = self.sources.results
        return [
            item
            for item in call.items()
            if not is_done(item.state) or (item.may_repeat and results.lacks(item.state))
        ]

    def _require_same_list(self, call: Call) -> None:
        """A list that was fetched or supplied again could put another item in a finished place."""
        try:
            if self._digest(call) != self.fold.standing.lists.get(call.step_id):
                raise PlanError("its list is no longer the one that it began with")
        except Refusal:
            raise
        except PlanError as error:
            cause = f"{call.name} cannot go on, so revise the plan"
            raise Refusal("needs_review", cause, error=str(error)) from None

    def _digest(self, call: Call) -> str:
        values = self.sources.items_of(call)
        if self.sources.hides_items(call):
            return slow_digest(canonical(values), self.run_id)
        return digest(values)
