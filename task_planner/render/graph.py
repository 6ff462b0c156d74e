"""The steps as a graph: which waits for which, and where each is drawn."""

from collections.abc import Iterator

from ..plan.calls import call_of
from ..plan.step import Step


def edges_of(steps: list[Step], numbers: dict[str, int]) -> Iterator[tuple[int, int]]:
    """A step without `depends_on` waits for all before it: that is, for those that end a path."""
    ends: set[int] = set()
    for number, step in enumerate(steps, 1):
        needed = {numbers.get(step_id, number) for step_id in call_of(step).needs}
        needed = {before for before in needed if before < number}
        if step.depends_on is None:
            needed |= ends
        yield from ((before, number) for before in sorted(needed))
        ends = ends - needed | {number}
