"""A call: one thing that an executor is asked to do, be it a step or its undo."""

from dataclasses import dataclass
from typing import Any

from ..base.placeholders import BOUND_SOURCES, ITEM, Reference, references_in
from .references import find_references
from .step import Step, is_completed


@dataclass(slots=True, eq=False)
class Call:
    """All that decides what is done comes from `step`, and how far it got from `state`.

    In a run, `step` is the copy that was checked, which later edits to the plan cannot reach.
    """

    step: Step
    state: Step  # the plan's own step, which events change
    step_id: str  # that of `state`
    action: str
    parameters: dict[str, Any]
    idempotent: bool
    references: list[Reference]  # in the parameters
    max_retries: int = 0
    expect: dict[str, Any] | None = None
    undo: bool = False
    backups: tuple[str, ...] = ()  # the ids of the steps whose backups it counts on

    @property
    def is_loop(self) -> bool:
        """It is never made itself, but stands for its items."""
        return self.step.for_each is not None and not self.is_item

    @property
    def is_item(self) -> bool:
        """It is one item of a loop. The item's index is `state.order`."""
        return self.step_id != self.step.step_id

    @property
    def name(self) -> str:
        """What a message calls it."""
        return f"{'the undo of ' * self.undo}step {self.step_id}"

    @property
    def is_held(self) -> bool:
        """It failed, and is not made again until a person has resolved it."""
        return self.state.held and bool(self.state.undoing) == self.undo

    @property
    def sources(self) -> list[Reference]:
        """The references to results that it takes to make the call, or to decide on it.

        An item leaves out those of its list, which may be long; `sources_of` adds them.
        """
        found = self.references
        if (self.step.for_each or self.step.when) and not self.is_item:
            found = [*found, *references_in([self.step.for_each, not self.undo and self.step.when])]
        return [self.source_of(each) for each in found if each.step_id not in BOUND_SOURCES]

    def source_of(self, reference: Reference) -> Reference:
        """In an item's undo, the step's own result is that item's."""
        is_own = reference.step_id == self.step.step_id
        return reference._replace(step_id=self.step_id) if is_own else reference

    @property
    def needs(self) -> list[str]:
        """The ids of the steps that must complete before it starts."""
        step = self.step
        if self.undo:
            return []
        if not (self.references or self.backups or step.undo or step.for_each or step.when):
            return step.depends_on or []
        sources = self.sources + (undo.sources if (undo := self.reverse()) else [])
        ids = [*(step.depends_on or ()), *(r.step_id for r in sources), *self.backups]
        return [step_id for step_id in dict.fromkeys(ids) if step_id != self.step_id]

    @property
    def may_repeat(self) -> bool:
        """Though completed, it may be made again for a secret result that was lost."""
        if self.step.secret and self.idempotent:
            return True
        return any(state.repeating for state in (self.state, *self.state.items))

    def items(self) -> "list[Call]":
        """Return the call of each item, if this is a loop that has begun."""
        return [call_of(self.step, item) for item in self.state.items]

    def reverse(self) -> "Call | None":
        """Return the call that undoes the step, if it has one."""
        if not isinstance(undo := self.step.undo, dict):
            return None
        action, parameters = undo["action"], undo["parameters"]
        intent = action, parameters, "idempotent" in undo, _references(parameters, self.step)
        return Call(self.step, self.state, self.step_id, *intent, undo=True)

    def owed_undo(self) -> "Call | None":
        """Return the undo, if a rollback would call it now."""
        state, undo = self.state, self.step.undo
        if not isinstance(undo, dict) or state.status == "rolled_back" or self.is_loop:
            return None
        half_done = state.status == "failed" and state.attempts and "on_failure" in undo
        return self.reverse() if state.undoing or is_completed(state) or half_done else None

    def latest(self) -> "Call":
        """Return the call that the step's status is about: the undo, once that has begun."""
        return (self.state.undoing and self.reverse()) or self


def call_of(step: Step, state: Step | None = None) -> Call:
    """Return a step's own call. Its state is in `state`, or else in the step itself."""
    intent = step.action, step.parameters, step.idempotent, _references(step.parameters, step)
    state = state or step
    return Call(step, state, state.step_id, *intent, step.max_retries, step.expect)


def _references(parameters: dict[str, Any], step: Step) -> list[Reference]:
    found = find_references(parameters, step.literal)
    return [reference for _, reference in found] if found else []


def each_call(calls: list[Call]) -> list[Call]:
    """Return the calls, with its items in place of each loop that has some."""
    return [each for call in calls for each in (call.items() if call.state.items else (call,))]


def sources_of(calls: list[Call]) -> list[Reference]:
    """Return, once each, the references to results that these calls take, also through an item."""
    found = [reference for call in calls for reference in call.sources]
    for call in {call.step.step_id: call for call in calls if call.is_item}.values():
        if any(reference.step_id == ITEM for reference in call.references):
            found += results_in(call.step.for_each)
    return list(dict.fromkeys(found))


def results_in(value: Any) -> list[Reference]:
    """Return the references in a value that name a result, and not an item or an input."""
    return [each for each in references_in(value) if each.step_id not in BOUND_SOURCES]


def owed_undos(steps: list[Step]) -> list[Call]:
    """Return the undo actions that a rollback would call now, in the plan's order."""
    return [undo for call in each_call(list(map(call_of, steps))) if (undo := call.owed_undo())]
