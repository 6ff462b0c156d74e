"""Tools for dependency graphs of any depth: none of them recurses.

A graph maps each node to the nodes that it depends on, as in `graphlib`. A node that depends on
nothing needs no entry. No result depends on the order of the input or on the hash seed.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, MutableMapping
from typing import Any, TypeVar

from ..base.text import brief, listing, visible
from ..errors import PlanFormatError

Node = TypeVar("Node", bound=Hashable)


class Closure(frozenset[Any]):
    """The set of some roots and of what they depend on."""

    truncated = False  # the cutoff left something out


def compute_closure(
    graph: Mapping[Node, Collection[Node]],
    roots: Iterable[Node],
    cutoff: int | None = None,
    *,
    cache: MutableMapping[Any, Closure] | None = None,
) -> Closure:
    """Return the set of the roots and all that they reach in at most `cutoff` edges.

    Its `truncated` says whether the cutoff left something out. The search is breadth first and
    expands each node once. Answers are also remembered in `cache`, which is the caller's because
    only the caller knows when the graph changes. Raises `PlanFormatError` for a cutoff below zero.
    """
    if cutoff is not None and (type(cutoff) is not int or cutoff < 0):
        raise PlanFormatError(f"cutoff must be None or a number of edges, not {brief(cutoff)}")
    start: frozenset[Any] = frozenset([roots] if isinstance(roots, str) else roots)
    if cache is not None and (start, cutoff) in cache:
        return cache[start, cutoff]
    reached: set[Node] = set()
    frontier, distance = set(start), 0
    while frontier and (cutoff is None or distance <= cutoff):
        reached |= frontier
        frontier = {t for node in frontier for t in graph.get(node, ()) if t not in reached}
        distance += 1
    closure = Closure(reached)
    closure.truncated = bool(frontier)
    if cache is not None:
        cache[start, cutoff] = closure
    return closure


def topological_sort(graph: Mapping[Node, Collection[Node]]) -> list[Node]:
    """Return every node, each after all that it depends on.

    Raises `PlanFormatError`, which names the nodes, if there is a cycle.
    """
    done: dict[Node, None] = {}
    path: dict[Node, Iterator[Node]] = {}  # a stack: each open node, and its remaining siblings
    pending = iter(_sorted(graph))
    while True:
        for node in pending:
            if node not in done:
                if node in path:
                    raise PlanFormatError(*map(_describe, detect_cycles(graph)))
                path[node], pending = pending, iter(_sorted(graph.get(node, ())))
                break
        else:
            if not path:
                return list(done)
            node, pending = path.popitem()
            done[node] = None


def _describe(cycle: list[Any]) -> str:
    return f"a cycle runs through {listing([visible(str(node)) for node in cycle])}"


def detect_cycles(graph: Mapping[Node, Collection[Node]]) -> list[list[Node]]:
    """Return the sorted groups of nodes that all depend on each other, or a node on itself."""
    return _sorted(
        [
            _sorted(group)
            for group in components(graph)
            if len(group) > 1 or group[0] in graph.get(group[0], ())
        ]
    )


def components(graph: Mapping[Node, Collection[Node]]) -> Iterator[list[Node]]:
    """Yield the strongly connected components, dependencies first (Tarjan's algorithm)."""
    low: dict[Node, float] = {}  # the lowest place in `waiting` that a node is known to reach
    waiting: list[Node] = []
    for root in graph:
        if root in low:
            continue
        low[root] = 0
        waiting.append(root)
        path = [(root, 0, iter(graph[root]))]
        while path:
            node, place, targets = path[-1]
            for target in targets:
                if target not in low:
                    low[target] = len(waiting)
                    path.append((target, len(waiting), iter(graph.get(target, ()))))
                    waiting.append(target)
                    break
                if low[target] < low[node]:
                    low[node] = low[target]
            else:
                path.pop()
                if low[node] < place:
                    parent = path[-1][0]
                    low[parent] = min(low[parent], low[node])
                else:
                    group = waiting[place:]
                    del waiting[place:]
                    low.update(dict.fromkeys(group, float("inf")))
                    yield group


def _sorted(items: Collection[Any]) -> list[Any]:
    try:
        return sorted(items)
    except TypeError:  # nodes of mixed types
        return sorted(items, key=repr)
