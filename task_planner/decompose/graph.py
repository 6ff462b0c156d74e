"""Tools for dependency graphs of any depth: none of them recurses.

A graph maps each node to the nodes that it depends on, as in `graphlib`. A node that depends on
nothing needs no entry. No result depends on the order of the input or on the hash seed.
"""

from collections import deque
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, MutableMapping
from typing import Any, TypeVar

from ..base.arguments import require_count
from ..base.text import brief, listing, visible
from ..errors import PlanFormatError

Node = TypeVar("Node", bound=Hashable)


class Closure(frozenset[Any]):
    """The set of some roots and of what they depend on."""

    truncated = False  # the cutoff or the size limit left something out


def compute_closure(
    graph: Mapping[Node, Collection[Node]],
    roots: Iterable[Node],
    cutoff: int | None = None,
    *,
    max_size: int | None = None,
    cache: MutableMapping[Any, Closure] | None = None,
) -> Closure:
    """Return the set of the roots and all that they reach in at most `cutoff` edges.

    It holds at most `max_size` nodes, the nearest first, and its `truncated` says whether a limit
    left something out. The search is breadth first and expands each node once. Answers are also
    remembered in `cache`, which is the caller's because only the caller knows when the graph
    changes. Raises `PlanFormatError` for a limit below zero.
    """
    if cutoff is not None and (type(cutoff) is not int or cutoff < 0):
        raise PlanFormatError(f"cutoff must be None or a number of edges, not {brief(cutoff)}")
    if max_size is not None:
        require_count("max_size", max_size, 0)
    start: frozenset[Any] = frozenset([roots] if isinstance(roots, str) else roots)
    if cache is not None and (start, cutoff, max_size) in cache:
        return cache[start, cutoff, max_size]
    reached: set[Node] = set()
    frontier, distance = set(start), 0
    while frontier and (cutoff is None or distance <= cutoff):
        if max_size is not None and len(reached) + len(frontier) > max_size:
            reached.update(_sorted(frontier)[: max_size - len(reached)])
            break
        reached |= frontier
        frontier = {t for node in frontier for t in graph.get(node, ()) if t not in reached}
        distance += 1
    closure = Closure(reached)
    closure.truncated = bool(frontier)
    if cache is not None:
        cache[start, cutoff, max_size] = closure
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


def detect_cycles(
    graph: Mapping[Node, Collection[Node]], *, max_paths: int | None = None
) -> list[list[Node]]:
    """Return the sorted groups of nodes that all depend on each other, or a node on itself.

    With `max_paths`, return at most that many cycles instead, each as a path that ends where it
    starts. The groups take turns, so a large one hides no other. Raises `PlanFormatError` for a
    limit below zero.
    """
    groups = _sorted(
        [
            _sorted(group)
            for group in components(graph)
            if len(group) > 1 or group[0] in graph.get(group[0], ())
        ]
    )
    if max_paths is None:
        return groups
    require_count("max_paths", max_paths, 0)
    paths: list[list[Node]] = []
    turns = deque(_cycles_in(graph, group) for group in groups)
    while turns and len(paths) < max_paths:
        cycles = turns.popleft()
        if path := next(cycles, None):
            paths.append(path)
            turns.append(cycles)
    return paths


def _cycles_in(graph: Mapping[Node, Collection[Node]], group: list[Node]) -> Iterator[list[Node]]:
    """Yield each cycle of a group once, with linear work between two (Johnson's algorithm)."""
    pending = [group]
    while pending:
        members = dict.fromkeys(pending.pop())
        inside = {a: _sorted({b for b in graph[a] if b in members}) for a in members}
        start = next(iter(members))
        yield from _cycles_through(inside, start)
        del inside[start]
        pending += reversed(detect_cycles(inside))


def _cycles_through(graph: Mapping[Node, list[Node]], start: Node) -> Iterator[list[Node]]:
    path = [(start, iter(graph[start]), 0)]  # a node, its targets, and the cycles found before it
    blocked, found = {start}, 0  # a blocked node is on the path, or has no way back that avoids it
    waiting: dict[Node, set[Node]] = {}  # the dead ends that open again when a node does
    while path:
        node, targets, found_before = path[-1]
        for target in targets:
            if target == start:
                found += 1
                yield [*(entry[0] for entry in path), start]
            elif target not in blocked:
                blocked.add(target)
                path.append((target, iter(graph[target]), found))
                break
        else:
            path.pop()
            if found == found_before:
                for target in graph[node]:
                    waiting.setdefault(target, set()).add(node)
                continue
            opening = [node]
            while opening:
                blocked.discard(node := opening.pop())
                opening += waiting.pop(node, ())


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
