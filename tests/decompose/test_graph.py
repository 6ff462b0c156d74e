import itertools
import random
import unittest

from task_planner.decompose import compute_closure, detect_cycles, topological_sort
from task_planner.decompose.order import run_order
from task_planner.errors import PlanFormatError

DEEP = 20_000


def random_graphs():
    chance = random.Random(1)
    for _ in range(200):
        count = chance.randint(1, 12)
        yield {
            a: [chance.randrange(count) for _ in range(chance.randrange(3))] for a in range(count)
        }


def reachable(graph, start):
    """What `start` reaches in one edge or more, the slow way."""
    found = set(graph[start])
    for _ in graph:
        found |= {target for node in found for target in graph[node]}
    return found


class GraphTest(unittest.TestCase):
    def test_cycles_are_the_groups_that_reach_each_other(self):
        for graph in random_graphs():
            reach = {node: reachable(graph, node) for node in graph}
            groups = {tuple(sorted(b for b in reach[a] if a in reach[b])) for a in graph} - {()}
            self.assertEqual(detect_cycles(graph), sorted(map(list, groups)))

    def test_paths_are_every_cycle_once(self):
        chance = random.Random(2)
        for _ in range(150):
            graph = {a: chance.choices(range(6), k=chance.randrange(5)) for a in range(6)}
            expected = [
                [*path, path[0]]
                for length in range(1, 7)
                for path in itertools.permutations(graph, length)
                if path[0] == min(path) and path[0] in graph[path[-1]]
                if all(b in graph[a] for a, b in itertools.pairwise(path))
            ]
            paths = detect_cycles(graph, max_paths=1000)
            self.assertCountEqual(paths, expected)
            backwards = {a: graph[a][::-1] for a in reversed(graph)}
            self.assertEqual(detect_cycles(backwards, max_paths=3), paths[:3])

    def test_paths_are_bounded_and_a_dense_group_hides_no_other(self):
        graph = {a: [b for b in range(60) if b != a] for a in range(60)} | {98: [99], 99: [98]}
        paths = detect_cycles(graph, max_paths=50)
        self.assertEqual((len(paths), paths[:2]), (50, [[0, 1, 0], [98, 99, 98]]))
        ring = {a: [(a + 1) % DEEP] for a in range(DEEP)}
        self.assertEqual(detect_cycles(ring, max_paths=5), [[*range(DEEP), 0]])
        with self.assertRaisesRegex(PlanFormatError, "max_paths must be"):
            detect_cycles(graph, max_paths=-1)

    def test_a_closure_of_bounded_size_keeps_the_nearest(self):
        graph, cache = {"r": ["z", "y"], "y": ["b", "a"], "a": ["r"]}, {}
        for size in range(7):
            closure = compute_closure(graph, ["r"], max_size=size, cache=cache)
            self.assertEqual((closure, closure.truncated), (set("ryzab"[:size]), size < 5))
        self.assertEqual(compute_closure(graph, ["r"], cutoff=1, max_size=4), set("ryz"))
        with self.assertRaisesRegex(PlanFormatError, "max_size must be"):
            compute_closure(graph, ["r"], max_size="3")

    def test_sort_puts_dependencies_first_whatever_the_input_order(self):
        for graph in random_graphs():
            graph = {a: [b for b in targets if b < a] for a, targets in graph.items()}
            order = topological_sort(graph)
            self.assertCountEqual(order, graph)
            for node, targets in graph.items():
                self.assertLessEqual(set(targets), set(order[: order.index(node)]))
            self.assertEqual(topological_sort({a: graph[a][::-1] for a in reversed(graph)}), order)

    def test_sort_names_each_cycle(self):
        with self.assertRaises(PlanFormatError) as caught:
            topological_sort({"a": ["b"], "b": ["a", "d"], "c": ["c"], "e": ["a"]})
        self.assertEqual(
            caught.exception.problems, ["a cycle runs through a, b", "a cycle runs through c"]
        )

    def test_nodes_need_no_entry_and_no_common_type(self):
        self.assertEqual(topological_sort({"a": {1, None}}), [1, None, "a"])
        self.assertEqual(detect_cycles({"a": [1, 2], 1: ["a"]}), [["a", 1]])

    def test_closure_is_all_that_is_reachable(self):
        for graph in random_graphs():
            self.assertEqual(compute_closure(graph, [0]), reachable(graph, 0) | {0})

    def test_closure_says_when_it_was_cut(self):
        graph = {"app": ["db"], "db": ["log"], "log": ["app"]}
        closures = [compute_closure(graph, "app", cutoff) for cutoff in (0, 1, 2, None)]
        self.assertEqual(closures, [{"app"}, {"app", "db"}, set(graph), set(graph)])
        self.assertEqual([closure.truncated for closure in closures], [True, True, False, False])
        with self.assertRaisesRegex(PlanFormatError, "cutoff"):
            compute_closure(graph, ["app"], -1)

    def test_closure_remembers_by_roots_and_cutoff(self):
        graph, cache = {1: [2], 2: [3]}, {}
        first = compute_closure(graph, [1, 2], cache=cache)
        self.assertIs(compute_closure(graph, iter([2, 1]), cache=cache), first)
        self.assertEqual(compute_closure(graph, [1, 2], 0, cache=cache), {1, 2})

    def test_nothing_recurses(self):
        graph = {node: [node + 1] for node in range(DEEP)}
        self.assertEqual(topological_sort(graph), list(range(DEEP, -1, -1)))
        self.assertEqual(len(compute_closure(graph, [0])), DEEP + 1)
        self.assertEqual(detect_cycles({**graph, DEEP: [0]}), [list(range(DEEP + 1))])


def ordered(count, needs):
    return run_order(
        {a: [b for b in range(count) for _ in range(needs.get((a, b), 0))] for a in range(count)}
    )


def backwards(order, needs):
    place = {node: index for index, node in enumerate(order)}
    return {(a, b): edges for (a, b), edges in needs.items() if place[a] < place[b]}


class OrderTest(unittest.TestCase):
    def test_a_ring_breaks_at_its_weakest_link(self):
        ring = random.Random(2).sample(range(50), 50)
        needs = {(ring[index - 1], ring[index]): 5 for index in range(50)}
        needs[ring[20], ring[21]] = 1
        self.assertEqual(backwards(ordered(50, needs), needs), {(ring[20], ring[21]): 1})

    def test_only_cycles_break_and_no_single_move_breaks_less(self):
        chance = random.Random(3)
        for graph in random_graphs():
            needs = {(a, b): chance.randint(1, 9) for a in graph for b in graph[a] if a != b}
            order = ordered(len(graph), needs)
            self.assertCountEqual(order, graph)
            broken = backwards(order, needs)
            self.assertTrue(all(a in reachable(graph, b) for a, b in broken))
            for node in order:
                rest = [other for other in order if other != node]
                for index in range(len(order)):
                    moved = backwards([*rest[:index], node, *rest[index:]], needs)
                    self.assertGreaterEqual(sum(moved.values()), sum(broken.values()))
