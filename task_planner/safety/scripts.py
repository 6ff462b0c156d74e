"""Which files a plan runs, so that a result that is written into one counts as code."""

from collections.abc import Callable, Sequence
from functools import cached_property

from ..plan.step import Step
from ..readers.footprint import Footprint

# Most of such a file is data, and not code.
_DOCUMENTS = ("npm", "patch")


class PlanScripts:
    """The scripts of one plan. Under a workspace they `are_read` again when their turn comes."""

    def __init__(
        self, steps: Sequence[Step], footprint: Callable[..., Footprint], are_read: bool
    ) -> None:
        self._steps, self._footprint, self.are_read = steps, footprint, are_read

    def is_run(self, path: str, after: Step) -> bool:
        """Say whether this step, a later one or any undo runs the file."""
        return self._last_runs.get(path, -1) >= self._positions[after.step_id]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {step.step_id: position for position, step in enumerate(self._steps)}

    @cached_property
    def _last_runs(self) -> dict[str, int]:
        calls = [(step.action, step.parameters, step.literal) for step in self._steps]
        calls += [
            (step.undo["action"], step.undo["parameters"], step.literal)
            for step in self._steps
            if isinstance(step.undo, dict)
        ]
        return {
            script.path: position
            for position, (action, parameters, literal) in enumerate(calls)
            for script in self._footprint(action, parameters, literal=literal).scripts
            if script.language not in _DOCUMENTS
        }
