"""What the references of a call stand for: earlier results, the run's inputs, and its item."""

from functools import partial
from typing import Any

from ..base.credentials import mask_parameters
from ..base.placeholders import INPUTS, ITEM, Reference
from ..base.text import MASK
from ..base.values import canonical, clone, digest, slow_digest
from ..errors import PlanError, Refusal
from ..plan.calls import Call, results_in
from ..plan.conditions import kind_of_value
from ..plan.references import Lookup, follow, substitute
from .results import Results


class Sources:
    def __init__(self, results: Results, inputs: dict[str, Any]) -> None:
        self.results = results
        self._inputs = inputs
        self._lists: dict[tuple[str, bool], Any] = {}
        self._faults: dict[str, str | None] = {}  # by loop: why its list will not do, if so

    def lookup(self, call: Call, *, masked: bool = False) -> Lookup:
        return partial(self._look_up, call, masked)

    def _look_up(self, call: Call, masked: bool, reference: Reference) -> Any:
        if reference.step_id == INPUTS:
            value = clone(follow(reference, self._inputs))
            name = "".join(map(str, reference.path[:1]))
            return mask_parameters({name: value})[name] if masked else value
        if reference.step_id == ITEM:
            if not call.is_item:  # the plan's own text held the mark of binding
                raise PlanError(f"{reference.text} stands for no item here")
            self.require_same_list(call)
            values = self._list(call, masked)
            item = values[call.state.order] if isinstance(values, list) else MASK
            return MASK if masked and item == MASK else clone(follow(reference, item))
        lookup = self.results.lookup_masked if masked else self.results.lookup
        return lookup(call.source_of(reference))

    def _list(self, call: Call, masked: bool) -> Any:
        if (key := (call.step.step_id, masked)) not in self._lists:
            self._lists[key] = substitute(call.step.for_each, self.lookup(call, masked=masked))
        return self._lists[key]

    def items_of(self, call: Call) -> list[Any]:
        """Return a loop's list, or raise `PlanError` if that is no list or is too long."""
        values, most = self._list(call, False), call.step.max_items
        if not isinstance(values, list):
            raise PlanError(f"for_each needs a list, but got {kind_of_value(values)}")
        if len(values) > most:
            raise PlanError(f"for_each got {len(values):,} items, but max_items is {most:,}")
        return values

    def digest_of(self, call: Call) -> str:
        """Return a hash of a loop's list, from which no secret in it can be guessed."""
        values = self.items_of(call)
        if self._list(call, True) != values:
            return slow_digest(canonical(values), self.results.fold.standing.run_id or "")
        return digest(values)

    def require_same_list(self, call: Call) -> None:
        """A list that was fetched or supplied again could put another item in a finished place."""
        if (step_id := call.step.step_id) not in self._faults:
            self._faults[step_id] = self._fault_of(call)
        if fault := self._faults[step_id]:
            cause = f"{call.name} cannot go on{'' if call.undo else ', so revise the plan'}"
            raise Refusal("needs_review", cause, error=fault)

    def _fault_of(self, call: Call) -> str | None:
        fold, step_id = self.results.fold, call.step.step_id
        if not fold.steps[step_id].items:
            return None
        try:
            self.items_of(call)
            began_with = fold.standing.lists.get(step_id)
            if results_in(call.step.for_each) and self.digest_of(call) != began_with:
                return "its list is no longer the one that it began with"
        except Refusal:
            raise
        except PlanError as error:
            return str(error)
        return None
