"""The schedule: which calls are ready, and which can never be."""

import heapq

from .calls import Call


class Schedule:
    """Hands out positions in `calls`, lowest first. Steps outside that list count as done.

    A step without `depends_on` is ready when all before it have ended, and so is
    every undo. One moving position tracks that, so a plan of n steps has no n² edges.
    """

    def __init__(self, calls: list[Call]) -> None:
        self.ready: list[int] = []
        # Each has a place more, past the last step, which stops the moving position.
        self._in_turn = [call.undo or call.step.depends_on is None for call in calls] + [False]
        self._ended = [False] * (len(calls) + 1)
        self._waiting = [0] * len(calls)
        self._dependents: dict[int, list[int]] = {}
        self._first_open = 0
        positions = {c.step_id: position for position, c in enumerate(calls) if not c.undo}
        for position, call in enumerate(calls):
            for step_id in call.needs:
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
