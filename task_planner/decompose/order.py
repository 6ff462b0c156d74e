"""Ordering leaves that depend on each other in circles, so that few edges point backwards."""

import heapq
from bisect import bisect
from collections.abc import Mapping

from .graph import components

_MOST_PASSES = 20
_WORTH_A_PASS = 0.005  # the share of the edges that a pass must mend to earn another

Neighbours = Mapping[int, list[int]]  # once for every edge


def run_order(needs: Neighbours) -> list[int]:
    """Order the nodes. Only an edge that is part of a cycle can end up pointing backwards."""
    order = []
    for group in components(needs):
        users: Neighbours = {node: [] for node in group}
        inside = {a: [b for b in needs[a] if b != a and b in users] for a in group}
        for node in group:
            for other in inside[node]:
                users[other].append(node)
        order += _improve(_greedy(inside, users), inside, users)
    return order


def _greedy(needs: Neighbours, users: Neighbours) -> list[int]:
    """Keep taking the node that needs least of the rest, for how much the rest use it."""
    lacks = {node: len(others) for node, others in needs.items()}
    serves = {node: len(others) for node, others in users.items()}

    def entry(node: int) -> tuple[float, int]:
        return lacks[node] / (lacks[node] + serves[node] or 1), node

    # An entry is brought up to date only when it comes up, or when its node lacks nothing more.
    heap = sorted(map(entry, needs))
    taken: dict[int, None] = {}
    while heap:
        stale, node = heapq.heappop(heap)
        if node in taken:
            continue
        if entry(node)[0] > stale:
            heapq.heappush(heap, entry(node))
            continue
        taken[node] = None
        for other in needs[node]:
            serves[other] -= 1
        for other in users[node]:
            lacks[other] -= 1
            if not lacks[other]:
                heapq.heappush(heap, entry(other))
    return list(taken)


def _improve(order: list[int], needs: Neighbours, users: Neighbours) -> list[int]:
    """Move each node to its best place, for as long as that pays."""
    edges = sum(map(len, needs.values()))
    for _ in range(_MOST_PASSES):
        # Places are fractions, so that a node can move without shifting any other.
        place = {node: float(index) for index, node in enumerate(order)}
        mended = 0
        for node in order:
            needed = sorted(map(place.__getitem__, needs[node]))
            using = sorted(map(place.__getitem__, users[node]))
            place[node], gain = _best_place(place[node], needed, using)
            mended += gain
        order = sorted(order, key=place.__getitem__)
        if mended <= _WORTH_A_PASS * edges:
            break
    return order


def _best_place(now: float, needed: list[float], using: list[float]) -> tuple[float, int]:
    """Return where a node is best off among its neighbours' places, and the edges that mends."""
    # A place scores the needed nodes before it, less the users before it. So the best one is
    # ahead of all, which scores 0, or right after a needed node.
    scores = [0] + [count - bisect(using, at) for count, at in enumerate(needed, 1)]
    gain = max(scores) - (bisect(needed, now) - bisect(using, now))
    if not gain:
        return now, 0
    passed = scores.index(max(scores))
    if not passed:
        return min(needed[0], using[0]) - 1, gain
    low = needed[passed - 1]
    high = min([low + 1, *needed[passed : passed + 1], *using[bisect(using, low) :][:1]])
    return (low + high) / 2, gain
