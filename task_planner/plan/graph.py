"""Which steps wait for which, and a schedule that hands out those that are ready."""

import heapq

from ..base.placeholders import Reference
from .references import find_references
from .step import Step


def references_of(step: Step, *, undo: bool = False) -> list[Reference]:
    """Return the references in a step's parameters, or in those of its undo."""
    parameters = step.parameters
    if undo:
        parameters = step.undo["parameters"] if isinstance(step.undo, dict) else {}
    found = find_references(parameters, step.literal)
    return [reference for _, reference in found] if found else []


def dependencies(step: Step) -> list[str]:
    """Return the ids of the steps that must complete before `step` starts."""
    references = references_of(step) if step.parameters else []
    if step.undo:
        references += references_of(step, undo=True)
    if not references:
        return step.depends_on or []
    ids = [*(step.depends_on or ()), *(reference.step_id for reference in references)]
    return [step_id for step_id in dict.fromkeys(ids) if step_id != step.step_id]


class Schedule:
    """Hands out positions in `steps`, lowest first. Steps outside that list count as done.

    A step without `depends_on` is ready when all before it have ended, and with `chain`
    every step is. One moving position tracks that, so a plan of n steps has no n² edges.
    """

    def __init__(self, steps: list[Step], *, chain: bool = False) -> None:
        self.ready: list[int] = []
        # Each has a place more, past the last step, which stops the moving position.
        self._in_turn = [chain or step.depends_on is None for step in steps] + [False]
        self._ended = [False] * (len(steps) + 1)
        self._waiting = [0] * len(steps)
        self._dependents: dict[int, list[int]] = {}
        self._first_open = 0
        positions = {step.step_id: position for position, step in enumerate(steps)}
        for position, step in enumerate(() if chain else steps):
            for step_id in dependencies(step):
                if step_id in positions:
                    self._dependents.setdefault(positions[step_id], []).append(position)
                    self._waiting[position] += 1
            if not self._waiting[position] and not self._in_turn[position]:
                self.ready.append(position)
        if self._in_turn[0]:
            heapq.heappush(self.ready, 0)

    def complete(self, position: int) -> None:
        self._ended[position] = True
        for dependent in self._dependents.get(position, ()):
            self._waiting[dependent] -= 1
            if not self._waiting[dependent] and not self._in_turn[dependent]:
                heapq.heappush(self.ready, dependent)
        self._advance()

    def fail(self, position: int) -> list[tuple[int, int]]:
        """End a step and all that need it. Return each of those, with the step that it lacks."""
        self._ended[position] = True
        skipped, causes = [], [position]
        for cause in causes:
            for dependent in self._dependents.get(cause, ()):
                if not self._ended[dependent]:
                    self._ended[dependent] = True
                    skipped.append((dependent, cause))
                    causes.append(dependent)
        self._advance()
        return sorted(skipped)

    def _advance(self) -> None:
        position = self._first_open
        while self._ended[position]:
            position += 1
        if position > self._first_open and self._in_turn[position]:
            heapq.heappush(self.ready, position)
        self._first_open = position
