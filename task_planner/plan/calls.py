"""A call: one thing that an executor is asked to do, be it a step or its undo."""

from dataclasses import dataclass
from typing import Any

from ..base.placeholders import Reference
from .references import find_references
from .step import Step, is_done


@dataclass(slots=True, eq=False)
class Call:
    """All that decides what is done comes from `step`, and how far it got from `state`.

    In a run, `step` is the copy that was checked, which later edits to the plan cannot reach.
    """

    step: Step
    state: Step  # the plan's own step, which events change
    action: str
    parameters: dict[str, Any]
    idempotent: bool
    max_retries: int = 0
    expect: dict[str, Any] | None = None
    undo: bool = False
    backup: str | None = None  # the id of a step whose backup it counts on

    @property
    def step_id(self) -> str:
        return self.state.step_id

    @property
    def name(self) -> str:
        """What a message calls it."""
        return f"{'the undo of ' * self.undo}step {self.step_id}"

    @property
    def is_held(self) -> bool:
        """It failed, and is not made again until a person has resolved it."""
        return self.state.held and bool(self.state.undoing) == self.undo

    @property
    def references(self) -> list[Reference]:
        return [reference for _, reference in find_references(self.parameters, self.step.literal)]

    @property
    def needs(self) -> list[str]:
        """The ids of the steps that must complete before it starts."""
        if self.undo:
            return []
        references = self.references + (undo.references if (undo := self.reverse()) else [])
        ids = [*(self.step.depends_on or ()), *(r.step_id for r in references), self.backup]
        return [step_id for step_id in dict.fromkeys(ids) if step_id and step_id != self.step_id]

    def reverse(self) -> "Call | None":
        """Return the call that undoes the step, if it has one."""
        if not isinstance(undo := self.step.undo, dict):
            return None
        action, parameters = undo["action"], undo["parameters"]
        return Call(self.step, self.state, action, parameters, "idempotent" in undo, undo=True)

    def owed_undo(self) -> "Call | None":
        """Return the undo, if a rollback would call it now."""
        state, undo = self.state, self.step.undo
        if not isinstance(undo, dict) or state.status == "rolled_back":
            return None
        half_done = state.status == "failed" and state.attempts and "on_failure" in undo
        return self.reverse() if state.undoing or is_done(state) or half_done else None

    def latest(self) -> "Call":
        """Return the call that the step's status is about: the undo, once that has begun."""
        return (self.state.undoing and self.reverse()) or self


def call_of(step: Step, state: Step | None = None) -> Call:
    """Return a step's own call. Its state is in `state`, or else in the step itself."""
    intent = step.action, step.parameters, step.idempotent, step.max_retries, step.expect
    return Call(step, state or step, *intent)


def owed_undos(steps: list[Step]) -> list[Call]:
    """Return the undo actions that a rollback would call now, in the plan's order."""
    return [undo for step in steps if (undo := call_of(step).owed_undo())]
