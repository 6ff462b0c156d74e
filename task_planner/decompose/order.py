"""Ordering leaves that depend on each other in circles, so that few edges point backwards."""

import heapq
from collections import Counter
from collections.abc import Mapping

from .graph import components

_MOST_PASSES = 20

# For each node, by how many edges it needs another node more than that one needs it.
Leanings = dict[int, dict[int, int]]


def run_order(needs: Mapping[int, Mapping[int, int]]) -> list[int]:
    """Order the nodes, given how many edges lead from each to the others that it needs.

    Only an edge that is part of a cycle can end up pointing backwards.
    """
    groups = list(components(needs))
    group_of = {node: index for index, group in enumerate(groups) for node in group}
    leanings: Leanings = {node: {} for node in needs}
    for node, row in needs.items():
        for other, edges in row.items():
            if group_of[node] == group_of[other] and (net := edges - needs[other].get(node, 0)):
                leanings[node][other], leanings[other][node] = net, -net
    return [node for group in groups for node in _improve(_greedy(group, leanings), leanings)]


def _greedy(nodes: list[int], leanings: Leanings) -> list[int]:
    """Keep taking the node that needs least of the rest, for how much the rest need it."""
    needs: Counter[int] = Counter()
    needed: Counter[int] = Counter()
    for node in nodes:
        for net in leanings[node].values():
            (needs if net > 0 else needed)[node] += abs(net)

    def entry(node: int) -> tuple[float, int]:
        return needs[node] / (needs[node] + needed[node] or 1), node

    heap = sorted(map(entry, nodes))
    taken: dict[int, None] = {}
    while heap:
        share, node = heapq.heappop(heap)
        if node in taken or (share, node) != entry(node):
            continue
        taken[node] = None
        for other, net in leanings[node].items():
            if other not in taken:
                (needed if net > 0 else needs)[other] -= abs(net)
                heapq.heappush(heap, entry(other))
        if len(heap) > 8 * len(nodes):  # mostly stale entries
            heap = sorted(entry(node) for node in nodes if node not in taken)
    return list(taken)


def _improve(order: list[int], leanings: Leanings) -> list[int]:
    """Move each node to its best place, until none moves."""
    for _ in range(_MOST_PASSES):
        # Places are like section numbers: (3, 0.5, 0) comes right after (3, 0), and a later turn
        # gets closer still. So a node can move without shifting any other.
        place: dict[int, tuple[float, ...]] = {node: (i, 0) for i, node in enumerate(order)}
        for turn, node in enumerate(order, 1):
            others = sorted(leanings[node], key=place.__getitem__)
            # A place scores the net edges that lead from the node to those before it.
            best = sum(leanings[node][other] for other in others if place[other] < place[node])
            if best < 0:
                best, place[node] = 0, (*place[others[0]][:-1], -1 / turn, 0)
            kept = 0
            for other in others:
                kept += leanings[node][other]
                if kept > best:
                    best, place[node] = kept, (*place[other][:-1], 1 / turn, 0)
        before, order = order, sorted(order, key=place.__getitem__)
        if order == before:
            break
    return order
