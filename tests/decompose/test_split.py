import itertools
import json
import os
import random
import subprocess
import sys
import unittest
from pathlib import Path

from task_planner.decompose import DecompositionConfig, decompose
from task_planner.errors import PlanFormatError

STRATEGIES = ("dependency", "directory", "language", "size")


def config(tokens=100, files=500, **others):
    return DecompositionConfig(max_tokens_per_subplan=tokens, max_files_per_subplan=files, **others)


def groups(result):
    return sorted(leaf.files for leaf in result.leaves)


def random_project(chance, count):
    tokens = {}
    for index in range(count):
        folder = "".join(f"{name}/" for name in chance.choices("abc", k=chance.randrange(6)))
        size = chance.choice([0, 1, 5, 20, 50, 100, chance.randrange(130)])
        tokens[f"{folder}f{index}{chance.choice(['.py', '.js', ''])}"] = size
    return tokens, [chance.choices(list(tokens), k=2) for _ in range(chance.randrange(3 * count))]


class PromisesTest(unittest.TestCase):
    def test_every_file_is_in_one_leaf_within_the_bounds(self):
        chance = random.Random(5)
        for strategy in STRATEGIES * 15:
            tokens, edges = random_project(chance, chance.randint(1, 40))
            files, depth = chance.choice([1, 2, 7, 500]), chance.randint(1, 5)
            bounds = config(files=files, max_depth=depth, strategy=strategy)
            result = decompose(tokens, bounds, edges=edges)
            self.assertCountEqual(itertools.chain(*groups(result)), tokens)
            self.assertEqual(result.oversized, sorted(f for f in tokens if tokens[f] > 100))
            for leaf in result.leaves:
                self.assertTrue(1 <= len(leaf.files) <= files)
                self.assertTrue(leaf.tokens <= 100 or len(leaf.files) == 1)
            self.check_tree(result, tokens, depth)
            self.check_edges(result, edges)

    def check_tree(self, result, tokens, depth):
        nodes = list(result.root.walk())
        self.assertCountEqual([node for node in nodes if not node.children], result.leaves)
        self.assertEqual(len({leaf.name for leaf in result.leaves}), len(result.leaves))
        for node in nodes:
            self.assertLessEqual(node.depth, depth)
            self.assertEqual(node.tokens, sum(tokens[file] for file in node.files))
            if node.children:
                self.assertEqual(node.files, sorted(f for c in node.children for f in c.files))
                self.assertEqual({child.depth for child in node.children}, {node.depth + 1})

    def check_edges(self, result, edges):
        at = {file: index for index, leaf in enumerate(result.leaves) for file in leaf.files}
        self.assertEqual(result.cut, sorted({(a, b) for a, b in edges if at[a] != at[b]}))
        self.assertEqual(result.broken, sorted({(a, b) for a, b in edges if at[a] < at[b]}))

    def test_same_result_in_any_order_and_under_any_hash_seed(self):
        tokens, edges = random_project(random.Random(6), 60)
        script = f"""if True:
            import json, sys
            from task_planner.decompose import DecompositionConfig, decompose
            tokens, edges = json.load(sys.stdin)
            for name in {STRATEGIES}:
                config = DecompositionConfig(max_tokens_per_subplan=200, strategy=name)
                result = decompose(tokens, config, edges=set(map(tuple, edges)))
                print([(node.name, node.files) for node in result.root.walk()], result.decisions)
        """
        outputs = {
            subprocess.check_output(
                [sys.executable, "-c", script],
                input=json.dumps([dict(order(tokens.items())), edges]).encode(),
                env={**os.environ, "PYTHONHASHSEED": seed},
                cwd=Path(__file__).parents[2],
            )
            for seed, order in (("1", list), ("2", reversed), ("3", sorted))
        }
        self.assertEqual(len(outputs), 1)

    def test_depth_follows_the_folders_up_to_the_limit(self):
        tokens = {"/".join(path) + "/f.py": 100 for path in itertools.product("ab", repeat=6)}
        for bounds, depth in (config(), 4), (config(max_depth=1), 1), (config(max_depth=9), 6):
            result = decompose(tokens, bounds)
            self.assertEqual([leaf.depth for leaf in result.leaves], [depth] * 64)
        self.assertEqual([node.name for node in result.root.walk()][:3], ["project", "a", "a/a"])

    def test_a_set_that_fits_is_its_own_leaf(self):
        result = decompose({f"d{i}/f.py": 2 for i in range(50)}, config())
        self.assertEqual(result.leaves, [result.root])

    def test_no_files(self):
        result = decompose({})
        self.assertEqual((result.leaves, result.root.files, result.root.tokens), ([], [], 0))

    def test_decisions(self):
        result = decompose({"a": 60, "b": 60, "c": 101}, config(), edges=[("a", "b"), ("b", "a")])
        choice, *spawns = result.decisions
        self.assertEqual((choice["kind"], choice["subject"]), ("strategy_choice", "dependency"))
        self.assertIn("cuts 2 of 2 imports, of which 1 point to a later", choice["reason"])
        self.assertEqual(
            [(spawn["kind"], spawn["subject"]) for spawn in spawns],
            [("subplan_spawn", leaf.name) for leaf in result.leaves],
        )
        self.assertIn("over the token bound", spawns[2]["reason"])

    def test_bad_input_names_its_cause(self):
        for message, call in {
            "max_depth must be a whole number": lambda: config(max_depth=0),
            "max_tokens_per_subplan .* not '9'": lambda: config(tokens="9"),
            "did you mean 'directory'": lambda: config(strategy="directories"),
            "config must be": lambda: decompose({}, {"max_depth": 2}),
            "tokens of 'a' .* not -1": lambda: decompose({"a": -1}),
            "tokens of 'a' .* not nan": lambda: decompose({"a": float("nan")}),
            "'a' is given twice": lambda: decompose({"a": 1, Path("a"): 2}),
            "expected a path, not 3": lambda: decompose([3]),
            "expected a path, not ''": lambda: decompose(""),
            "expected a folder": lambda: decompose(None),
            "an edge names 'b'": lambda: decompose({"a": 1}, edges=[("a", "b")]),
            "an edge is a pair": lambda: decompose({"a": 1, "b": 1}, edges=("ab",)),
        }.items():
            with self.assertRaisesRegex(PlanFormatError, message):
                call()


class StrategyTest(unittest.TestCase):
    def test_directory_is_the_default_without_edges_and_keeps_folders_whole(self):
        tokens = {"a/1": 30, "a/2": 30, "b/x/1": 30, "b/y/1": 30, "c/1": 20, "d/1": 70, "d/2": 70}
        result = decompose(tokens, config())
        self.assertEqual(result.strategy, "directory")
        self.assertEqual(
            groups(result), [["a/1", "a/2"], ["b/x/1", "b/y/1", "c/1"], ["d/1"], ["d/2"]]
        )

    def test_language_splits_even_a_set_that_fits_unless_it_is_small(self):
        tokens = {"a.py": 1, "b.ts": 1, "c.pyi": 1, "d.TSX": 1}
        self.assertEqual(len(decompose(tokens, config(strategy="language")).leaves), 1)
        result = decompose(tokens, config(strategy="language", min_files_per_subplan=4))
        self.assertEqual(groups(result), [["a.py", "c.pyi"], ["b.ts", "d.TSX"]])
        self.assertEqual([leaf.name for leaf in result.leaves], ["Python #1", "TypeScript #2"])
        result = decompose({**tokens, "huge.py": 101}, config(strategy="language"))
        self.assertEqual(groups(result), [list(tokens), ["huge.py"]])

    def test_size_makes_few_even_leaves(self):
        tokens = dict(zip("abcdef", [60, 50, 70, 30, 40, 20], strict=True))
        result = decompose(tokens, config(strategy="size"))
        self.assertEqual([leaf.tokens for leaf in result.leaves], [90, 90, 90])

    def test_dependency_finds_clusters_that_names_hide(self):
        clusters = [[f"f{member}_{c}" for member in range(10)] for c in range(8)]
        edges = [pair for cluster in clusters for pair in itertools.combinations(cluster, 2)]
        bridges = [(clusters[c - 1][0], clusters[c][1]) for c in range(8)]
        tokens = dict.fromkeys(itertools.chain(*clusters), 10)
        for bounds in config(100), config(125), config(170), config(10**6, files=10):
            result = decompose(tokens, bounds, edges=edges + bridges)
            self.assertEqual(groups(result), clusters)
            self.assertEqual(len(result.broken), 1)

    def test_dependency_cuts_a_grid_nearly_into_squares(self):
        names = [f"f{n}" for n in random.Random(7).sample(range(400), 400)]
        edges = [(names[n], names[n + 1]) for n in range(400) if n % 20 != 19]
        edges += zip(names, names[20:], strict=False)
        result = decompose(dict.fromkeys(names, 1), config(28), edges=edges)
        self.assertLessEqual(len(result.leaves), 17)
        self.assertLessEqual(len(result.cut), 1.1 * 120)  # 16 squares cut 120

    def test_dependency_keeps_the_given_order_where_that_is_best(self):
        names = [f"f{n:03}" for n in range(300)]
        result = decompose(dict.fromkeys(names, 10), config(), edges=itertools.pairwise(names))
        self.assertEqual((len(result.leaves), len(result.cut), result.broken), (30, 29, []))

    def test_a_file_without_imports_joins_its_folder(self):
        tokens = {"a/x.py": 30, "a/y.py": 30, "b/README": 5, "b/x.py": 40, "b/y.py": 40}
        tokens |= {"b/z.txt": 5}
        edges = [("a/x.py", "a/y.py"), ("b/x.py", "b/y.py")]
        self.assertEqual(
            groups(decompose(tokens, config(), edges=edges)),
            [["a/x.py", "a/y.py"], ["b/README", "b/x.py", "b/y.py", "b/z.txt"]],
        )
