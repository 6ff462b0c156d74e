"""What the references of a call stand for: earlier results, the run's inputs, and its item."""

from functools import partial
from typing import Any

from ..base.placeholders import INPUTS, ITEM, Reference
from ..base.text import MASK
from ..base.values import clone
from ..errors import PlanError
from ..plan.calls import Call
from ..plan.conditions import kind_of_value
from ..plan.references import Lookup, follow, substitute
from .results import Results


class Sources:
    def __init__(self, results: Results, inputs: dict[str, Any]) -> None:
        self.results = results
        self._inputs = inputs
        self._lists: dict[tuple[str, bool], Any] = {}

    def lookup(self, call: Call, *, masked: bool = False) -> Lookup:
        return partial(self._look_up, call, masked)

    def _look_up(self, call: Call, masked: bool, reference: Reference) -> Any:
        if reference.step_id == INPUTS:
            return clone(follow(reference, self._inputs))
        if reference.step_id == ITEM:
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

    def hides_items(self, call: Call) -> bool:
        """Say whether a loop's list holds a secret."""
        return bool(self._list(call, True) != self._list(call, False))
