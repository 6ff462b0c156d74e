"""Ordering leaves that depend on each other in circles, so that few edges point backwards."""

import heapq
from bisect import bisect
from collections.abc import Mapping
from itertools import accumulate

from .graph import components

_WORTH_A_PASS = 0.005  # the share of the edges that a pass must mend to earn another

# For each node, by how many edges it needs another node more than that one needs it.
Leanings = dict[int, dict[int, int]]


def run_order(needs: Mapping[int, list[int]]) -> list[int]:
    """Order the nodes, given for each the nodes that it needs, once for every edge.

    Only an edge that is part of a cycle can end up pointing backwards.
    """
    order = []
    for group in components(needs):
        leanings: Leanings = {node: {} for node in group}
        for node, row in leanings.items():
            for other in needs[node]:
                if other != node and other in leanings:
                    row[other] = row.get(other, 0) + 1
                    leanings[other][node] = -row[other]
        order += _improve(_greedy(leanings), leanings)
    return order


def _greedy(leanings: Leanings) -> list[int]:
    """Keep taking the node that needs least of the rest, for how much the rest need it."""
    needs = {node: sum(n for n in row.values() if n > 0) for node, row in leanings.items()}
    needed = {node: needs[node] - sum(row.values()) for node, row in leanings.items()}

    def entry(node: int) -> tuple[float, int]:
        return needs[node] / (needs[node] + needed[node] or 1), node

    # An entry is brought up to date only when it comes up, or when its node needs nothing more.
    heap = sorted(map(entry, leanings))
    taken: dict[int, None] = {}
    while heap:
        stale, node = heapq.heappop(heap)
        if node in taken:
            continue
        if entry(node)[0] > stale:
            heapq.heappush(heap, entry(node))
            continue
        taken[node] = None
        for other, net in leanings[node].items():
            if net >= 0:
                needed[other] -= net
            else:
                needs[other] += net
                if not needs[other]:
                    heapq.heappush(heap, entry(other))
    return list(taken)


def _improve(order: list[int], leanings: Leanings) -> list[int]:
    """Move each node to its best place, for as long as that pays."""
    edges = sum(sum(map(abs, row.values())) for row in leanings.values()) / 2
    while True:
        # Places are like section numbers: (3, 0.5, 0) comes right after (3, 0), and a later turn
        # gets closer still. So a node can move without shifting any other.
        place: dict[int, tuple[float, ...]] = {node: (i, 0) for i, node in enumerate(order)}
        mended = 0
        for turn, node in enumerate(order, 1):
            row = leanings[node]
            others = sorted(row, key=place.__getitem__)
            # A place scores the net edges that lead from the node to those before it.
            scores = [0, *accumulate(map(row.__getitem__, others))]
            if gain := max(scores) - scores[bisect(others, place[node], key=place.__getitem__)]:
                passed = scores.index(max(scores))
                beside, side = (others[passed - 1], 1) if passed else (others[0], -1)
                place[node] = (*place[beside][:-1], side / turn, 0)
                mended += gain
        order = sorted(order, key=place.__getitem__)
        if mended <= _WORTH_A_PASS * edges:
            return order
