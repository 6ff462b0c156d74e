"""The steps as a graph: which waits for which, and where each is drawn."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from ..plan.calls import call_of
from ..plan.step import Step
from .markup import Html, tag

_WIDTH, _HEIGHT = 160, 48  # of a box, in pixels
_GAP, _SPACE = 32, 10  # between columns, and within one
_Slot = tuple[int, int]  # the number of a step, and a column that it or an edge from it is in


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


def drawing(steps: list[Step], box: Callable[[Step], Html]) -> Html:
    """Return the steps as SVG, from left to right. Those in one column may run at once."""
    numbers = {step.step_id: number for number, step in enumerate(steps, 1)}
    needs = _direct_needs(len(steps), edges_of(steps, numbers))
    columns: dict[int, int] = {}
    for number, needed in needs.items():
        columns[number] = max((columns[before] + 1 for before in needed), default=0)
    feeds = _feeds(needs, columns)
    middles = _middles(feeds, columns)
    paths = []
    for (number, column), sources in feeds.items():
        left, y = column * (_WIDTH + _GAP), middles[number, column]
        for source in sources:
            bend = left - _GAP // 2
            start = middles[source]
            paths.append(f"M{left - _GAP} {start}C{bend} {start} {bend} {y} {left} {y}")
        if column != columns[number]:
            paths.append(f"M{left} {y}h{_WIDTH}")
        elif sources:
            paths.append(f"M{left - 6} {y - 4}l5 4l-5 4")
    boxes = [
        tag(
            "foreignObject",
            box(step),
            x=columns[number] * (_WIDTH + _GAP),
            y=middles[number, columns[number]] - _HEIGHT // 2,
            width=_WIDTH,
            height=_HEIGHT,
        )
        for number, step in enumerate(steps, 1)
    ]
    width = max(columns.values()) * (_WIDTH + _GAP) + _WIDTH
    height = max(middles.values()) + _HEIGHT // 2
    return tag("svg", tag("path", d="".join(paths)), boxes, width=width, height=height)


def _direct_needs(count: int, edges: Iterable[tuple[int, int]]) -> dict[int, list[int]]:
    """Return what each step waits for, without what it waits for anyway through another."""
    needs: dict[int, list[int]] = {number: [] for number in range(1, count + 1)}
    for before, after in edges:
        needs[after].append(before)
    above: dict[int, set[int]] = {}
    for number, needed in needs.items():
        implied = set[int]().union(*(above[before] for before in needed))
        above[number] = implied.union(needed)
        needs[number] = [before for before in needed if before not in implied]
    return needs


def _feeds(needs: dict[int, list[int]], columns: dict[int, int]) -> dict[_Slot, list[_Slot]]:
    """Return the slots that lead to each. An edge that skips a column has a lane through it."""
    feeds: dict[_Slot, list[_Slot]] = {}
    for number, needed in needs.items():
        feeds[number, columns[number]] = [(before, columns[number] - 1) for before in needed]
        for before in needed:
            for column in range(columns[before] + 1, columns[number]):
                feeds[before, column] = [(before, column - 1)]
    return feeds


def _middles(feeds: dict[_Slot, list[_Slot]], columns: dict[int, int]) -> dict[_Slot, int]:
    """Put each slot level with what leads to it, or else as little lower as there is room."""
    middles: dict[_Slot, int] = {}
    for column, slots in groupby(sorted(feeds, key=itemgetter(1)), itemgetter(1)):
        wishes = [
            (min(map(middles.__getitem__, feeds[slot]), default=0), columns[slot[0]] < column, slot)
            for slot in slots
        ]
        free = 0
        for wish, is_lane, slot in sorted(wishes):
            half = 0 if is_lane else _HEIGHT // 2
            middles[slot] = max(wish, free + half, _HEIGHT // 2)
            free = middles[slot] + half + _SPACE
    return middles
