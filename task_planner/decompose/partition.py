"""Dividing a graph into parts of bounded size, with few edges between them.

Closely linked nodes are merged, again and again, until the graph is small. That graph is divided.
Then the merges are undone one level at a time, and at each level simulated annealing improves the
division: whole clusters move first, and single files last.
"""

import heapq
import math
import random
from collections.abc import Callable
from typing import NamedTuple

_LARGEST_CLUSTER = 0.3  # of a part, so that clusters can still be moved about
_OVERFILL = 0.2  # of a part, when annealing starts: full parts could otherwise trade no nodes
_HEAT = 1.5  # the edges that a move may typically lose when annealing starts
_FEWEST_SWEEPS, _MOST_SWEEPS = 8, 1000
# The price of overfilling a part, which changes after each sweep.
_PRICE_RISE, _PRICE_FALL = 1.05, 0.97
_LOWEST_PRICE = 0.3  # of the first price


class Graph(NamedTuple):
    """Nodes 0, 1, 2... with two sizes each, scaled so that a part holds `capacity` of either."""

    tokens: list[int]
    files: list[int]
    links: list[dict[int, int]]  # the edges to each neighbour, in both directions
    capacity: int

    def size(self, node: int) -> int:
        return max(self.tokens[node], self.files[node])


class Partitioner:
    """Divides one graph, into any number of parts."""

    def __init__(self, graph: Graph) -> None:
        self._levels = [graph]
        self._merges: list[list[int]] = []  # for each node, its node one level up
        while True:
            merge = _cluster(graph)
            if max(merge) + 1 > 0.9 * len(merge):
                break
            graph = _contract(graph, merge)
            self._levels.append(graph)
            self._merges.append(merge)

    def divide(self, count: int, moves: int) -> list[int]:
        """Return each node's part, after trying about `moves` moves. A part may be overfull."""
        finest, nodes = self._levels[0], sum(len(graph.links) for graph in self._levels)
        sweeps = max(_FEWEST_SWEEPS, min(_MOST_SWEEPS, moves // nodes))
        # At first, room costs as many edges as the same amount of graph holds on average.
        price = sum(map(len, finest.links)) / 2 / max(sum(finest.tokens), sum(finest.files))
        prices = [price] * count
        chance = random.Random(0).random  # the one method whose sequence Python keeps stable
        part = _spread(self._levels[-1], count)
        for level, graph in reversed(list(enumerate(self._levels))):
            if level < len(self._merges):
                part = [part[cluster] for cluster in self._merges[level]]
            division = _Division(graph, part, count)
            heat = _HEAT * math.sqrt(len(finest.links) / len(graph.links))  # heavier links
            for sweep in reversed(range(sweeps)):
                left = sweep / sweeps
                division.sweep(heat * left, _OVERFILL * graph.capacity * left, prices, chance)
                prices = [
                    max(_LOWEST_PRICE * price, old * (_PRICE_RISE if excess else _PRICE_FALL))
                    for old, excess in zip(prices, division.excess, strict=True)
                ]
        return part


def _cluster(graph: Graph) -> list[int]:
    """Number the clusters that form if each node, smallest first, joins its closest neighbour."""
    cluster = list(range(len(graph.links)))
    tokens, files = graph.tokens.copy(), graph.files.copy()
    joined = set()
    for node in sorted(cluster, key=graph.size):
        if node in joined:
            continue
        best, most = node, 0.0
        for other, edges in _edges_by_group(graph.links[node], cluster).items():
            size = max(tokens[other] + tokens[node], files[other] + files[node])
            if size <= _LARGEST_CLUSTER * graph.capacity and edges / size > most:
                best, most = other, edges / size
        if best != node:
            cluster[node] = best
            tokens[best] += tokens[node]
            files[best] += files[node]
            joined.add(best)
    numbers: dict[int, int] = {}
    return [numbers.setdefault(leader, len(numbers)) for leader in cluster]


def _contract(graph: Graph, cluster: list[int]) -> Graph:
    """Return the graph whose nodes are the clusters."""
    count = max(cluster) + 1
    links: list[dict[int, int]] = [{} for _ in range(count)]
    for node, own in enumerate(cluster):
        for other, edges in _edges_by_group(graph.links[node], cluster).items():
            if other != own:
                links[own][other] = links[own].get(other, 0) + edges
    tokens, files = _totals(graph.tokens, cluster, count), _totals(graph.files, cluster, count)
    return Graph(tokens, files, links, graph.capacity)


def _spread(graph: Graph, count: int) -> list[int]:
    """Return a first division, which is only even."""
    part = [0] * len(graph.links)
    emptiest = [(0, index) for index in range(count)]
    for node in sorted(range(len(part)), key=graph.size, reverse=True):
        size, part[node] = emptiest[0]
        heapq.heapreplace(emptiest, (size + graph.size(node), part[node]))
    return part


def _edges_by_group(links: dict[int, int], group: list[int]) -> dict[int, int]:
    totals: dict[int, int] = {}
    for neighbour, edges in links.items():
        totals[group[neighbour]] = totals.get(group[neighbour], 0) + edges
    return totals


def _totals(sizes: list[int], group: list[int], count: int) -> list[int]:
    totals = [0] * count
    for size, index in zip(sizes, group, strict=True):
        totals[index] += size
    return totals


class _Division:
    """The part of each node, and the running totals that let a move be judged in constant time."""

    def __init__(self, graph: Graph, part: list[int], count: int) -> None:
        self.graph, self.part = graph, part
        self.neighbours = [list(links) or [node] for node, links in enumerate(graph.links)]
        self.pull = [_edges_by_group(links, part) for links in graph.links]
        self.tokens = _totals(graph.tokens, part, count)
        self.files = _totals(graph.files, part, count)
        self.excess = [self._excess(index, 0, 0) for index in range(count)]

    def sweep(
        self, heat: float, overfill: float, prices: list[float], chance: Callable[[], float]
    ) -> None:
        """Offer each node the part of a random neighbour, and move it if that pays."""
        part, excess = self.part, self.excess
        for node, neighbours in enumerate(self.neighbours):
            old, new = part[node], part[neighbours[int(chance() * len(neighbours))]]
            if new == old and excess[old]:  # any way out will do
                new = int(chance() * len(excess))
            if new == old:
                continue
            pull = self.pull[node]
            gain = pull.get(new, 0) - pull.get(old, 0) - heat * math.log(1 - chance())
            if gain < 0 and not excess[old]:
                continue
            tokens, files = self.graph.tokens[node], self.graph.files[node]
            new_excess = self._excess(new, tokens, files)
            if new_excess > overfill and new_excess >= excess[old]:
                continue
            old_excess = self._excess(old, -tokens, -files)
            gain += prices[old] * (excess[old] - old_excess)
            if gain >= prices[new] * (new_excess - excess[new]):
                excess[old], excess[new] = old_excess, new_excess
                self._move(node, old, new)

    def _excess(self, index: int, more_tokens: int, more_files: int) -> int:
        capacity = self.graph.capacity
        size = max(capacity, self.tokens[index] + more_tokens, self.files[index] + more_files)
        return size - capacity

    def _move(self, node: int, old: int, new: int) -> None:
        self.part[node] = new
        for totals, sizes in (self.tokens, self.graph.tokens), (self.files, self.graph.files):
            totals[old] -= sizes[node]
            totals[new] += sizes[node]
        for neighbour, edges in self.graph.links[node].items():
            pull = self.pull[neighbour]
            pull[old] -= edges
            pull[new] = pull.get(new, 0) + edges
