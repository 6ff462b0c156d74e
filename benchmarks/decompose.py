"""Measure `decompose` beside METIS, grimp and networkx.

    pip install pymetis grimp networkx
    pip install --no-deps --target packages django==5.2.20 sympy==1.14.0
    python benchmarks/decompose.py packages [GRAPH.json ...]

A graph file holds {"tokens": {path: count}, "edges": [[importer, imported], ...]}. Each time is
the best of several, in CPU time; the scan is on the wall clock, because grimp uses every core.
"""

import argparse
import ast
import json
import math
import random
import sys
import time
import tracemalloc
from collections import Counter
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from task_planner import TaskPlanner  # noqa: E402
from task_planner.decompose import (  # noqa: E402
    DecompositionConfig,
    compute_closure,
    decompose,
    detect_cycles,
    topological_sort,
)
from task_planner.decompose.scan import Scan  # noqa: E402
from task_planner.decompose.tokens import estimate_tokens  # noqa: E402

MOST_TOKENS = DecompositionConfig().max_tokens_per_subplan
MOST_FILES = DecompositionConfig().max_files_per_subplan


def race(*functions, rounds=3, clock=time.process_time):
    """Return (best time, value) for each. They take turns, so that all meet the same noise."""
    best = [(math.inf, None)] * len(functions)
    for _ in range(rounds):
        for index, function in enumerate(functions):
            start = clock()
            value = function()
            best[index] = min(best[index][0], clock() - start), value
    return best


def tokens_of(path):
    return estimate_tokens(path.read_bytes().decode("utf-8-sig", "replace"))


def describe(leaves, tokens, edges):
    """Judge a division from its lists of files alone."""
    assert sorted(file for leaf in leaves for file in leaf) == sorted(tokens)
    leaf_of = {file: index for index, leaf in enumerate(leaves) for file in leaf}
    cut = sum(leaf_of[a] != leaf_of[b] for a, b in edges)
    over = sum(
        len(leaf) > MOST_FILES or (len(leaf) > 1 and sum(map(tokens.get, leaf)) > MOST_TOKENS)
        for leaf in leaves
    )
    return f"{cut / len(edges):.1%} cut in {len(leaves)} leaves, {over} over a bound"


def in_path_order(tokens):
    leaves, held = [[]], 0
    for file in sorted(tokens):
        if leaves[-1] and (held + tokens[file] > MOST_TOKENS or len(leaves[-1]) == MOST_FILES):
            leaves.append([])
            held = 0
        leaves[-1].append(file)
        held += tokens[file]
    return leaves


def with_metis(tokens, edges, count):
    """Ask METIS for `count` leaves, each allowed to fill the token bound."""
    import pymetis

    alone = [[file] for file in tokens if tokens[file] > MOST_TOKENS]
    files = sorted(file for file in tokens if tokens[file] <= MOST_TOKENS)
    number = {file: index for index, file in enumerate(files)}
    links = [Counter() for _ in files]
    for a, b in edges:
        if a in number and b in number:
            links[number[a]][number[b]] += 1
            links[number[b]][number[a]] += 1
    starts = [0]
    for row in links:
        starts.append(starts[-1] + len(row))
    weights = [tokens[file] for file in files]
    count -= len(alone)
    slack = max(1, math.floor(1000 * (count * MOST_TOKENS / sum(weights) - 1)))
    _, parts = pymetis.part_graph(
        count,
        pymetis.CSRAdjacency(starts, [other for row in links for other in row]),
        vweights=weights,
        eweights=[edges for row in links for edges in row.values()],
        recursive=False,
        options=pymetis.Options(ufactor=slack, ncuts=10),
    )
    leaves = {}
    for file, part in zip(files, parts, strict=True):
        leaves.setdefault(part, []).append(file)
    return [*leaves.values(), *alone]


def measure_cut(name, source, edges, django_sources):
    (seconds, result), (parse_seconds, _) = race(
        lambda: decompose(source, edges=edges),
        lambda: sum(bool(ast.parse(text)) for text in django_sources),
    )
    tokens = source if edges else {str(file): tokens_of(file) for file in source}
    leaves, edges = [leaf.files for leaf in result.leaves], edges or result.edges
    print(f"{name}: {seconds:.2f} s, {seconds / parse_seconds:.2f} x ast.parse over Django")
    print(f"  path order  {describe(in_path_order(tokens), tokens, edges)}")
    print(f"  METIS       {describe(with_metis(tokens, edges, len(leaves)), tokens, edges)}")
    print(f"  ours        {describe(leaves, tokens, edges)}")
    print(f"  {len(result.broken):,} of {len(result.cut):,} cut edges point backwards")


def measure_scan(package):
    import grimp

    def scan():
        found = Scan()
        found.add_folder(str(package))
        return found.imports().edges

    def module(file):
        return f"{package.name}/{file}"[:-3].removesuffix("/__init__").replace("/", ".")

    sys.path.insert(0, str(package.parent))
    (seconds, edges), (their_seconds, graph) = race(
        scan, lambda: grimp.build_graph(package.name, cache_dir=None), clock=time.perf_counter
    )
    theirs = {(a, b) for a in graph.modules for b in graph.find_modules_directly_imported_by(a)}
    theirs -= {(name, name) for name in graph.modules}
    ours = {(module(a), module(b)) for a, b in edges if a.endswith(".py")}
    print(
        f"scan of {package.name}: {len(ours & theirs):,} of grimp's {len(theirs):,} edges and"
        f" {len(ours - theirs)} more, in {seconds:.2f} s, {seconds / their_seconds:.2f} x grimp"
    )


def measure_plan(folder):
    result, planner, seen = decompose(folder), TaskPlanner(), Counter()

    def review(action, parameters):
        files = parameters["files"]
        tokens = sum(tokens_of(folder / file) for file in files)
        assert len(files) <= MOST_FILES and (tokens <= MOST_TOKENS or len(files) == 1)
        seen.update(files)

    plan = result.to_plan(planner)
    valid, warnings = planner.validate_plan(plan)
    assert valid and planner.approve_plan(plan) and planner.execute_plan(plan, review)
    assert seen == Counter(result.root.files)
    print(
        f"plan for {folder.name}: {len(plan.steps)} steps ran, {len(warnings)} warnings,"
        f" each of {len(seen):,} text files once"
    )


def measure_graph_tools(nodes=100_000, edges=300_000):
    import networkx as nx

    chance, pairs = random.Random(0), set()
    while len(pairs) < edges:
        pairs.add(tuple(chance.sample(range(nodes), 2)))
    names = [f"pkg/module{index}.py" for index in chance.sample(range(nodes), nodes)]

    def both(pairs):
        ours = {name: [] for name in names}
        for a, b in pairs:
            ours[names[a]].append(names[b])
        return ours, nx.DiGraph(ours)

    acyclic, nx_acyclic = both(map(sorted, pairs))
    cyclic, nx_cyclic = both(pairs)
    root = max(cyclic, key=lambda name: len(cyclic[name]))
    for name, ours, theirs in (
        ("sort", lambda: topological_sort(acyclic), lambda: list(nx.topological_sort(nx_acyclic))),
        (
            "cycle groups",
            lambda: detect_cycles(cyclic),
            lambda: [g for g in nx.strongly_connected_components(nx_cyclic) if len(g) > 1],
        ),
        (
            "closure",
            lambda: compute_closure(cyclic, [root]),
            lambda: nx.single_source_shortest_path_length(nx_cyclic, root),
        ),
    ):
        (seconds, value), (their_seconds, their_value) = race(ours, theirs, rounds=7)
        assert len(value) == len(their_value)
        print(f"{name}: {seconds:.3f} s, {seconds / their_seconds:.2f} x networkx")


def made_up_project(count):
    """Packages of 40 files. Of a file's three imports, most stay in its package."""
    chance = random.Random(0)
    files = [f"area{i // 2000}/package{i // 40}/module{i}.py" for i in range(count)]
    tokens = {file: int(chance.lognormvariate(6.5, 1)) for file in files}
    edges = []
    for index, file in enumerate(files * 3):
        near = index % count // 40 * 40 + chance.randrange(40)
        popular = int(count * chance.random() ** 3)
        edges.append((file, files[near if chance.random() < 0.8 else popular]))
    return tokens, edges


def peak_memory(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure_growth(strategy):
    config = DecompositionConfig(strategy=strategy)
    small, large = (
        partial(decompose, tokens, config, edges=edges)
        for tokens, edges in map(made_up_project, (10_000, 100_000))
    )
    # Five small runs at a time: the best of several short runs would be unfairly lucky.
    (seconds, _), (five_small, _) = race(large, lambda: sum(bool(small()) for _ in range(5)))
    memory = peak_memory(large)
    print(
        f"100,000 files by {strategy}: {seconds:.1f} s and {memory / 2**20:.0f} MiB, which is"
        f" {5 * seconds / five_small:.1f} x and {memory / peak_memory(small):.1f} x those of 10,000"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("packages", type=Path, help="the folder that holds django and sympy")
    parser.add_argument("graphs", type=Path, nargs="*")
    parser.add_argument("--only", choices=["cut", "scan", "graph", "growth"])
    options = parser.parse_args()
    django, sympy = (options.packages.resolve() / name for name in ("django", "sympy"))
    if options.only in (None, "cut"):
        sources = [path.read_bytes() for path in django.rglob("*.py")]
        for path in options.graphs:
            graph = json.loads(path.read_bytes())
            measure_cut(path.name, graph["tokens"], graph["edges"], sources)
        for package in (django, sympy):
            measure_cut(f"{package.name}/**/*.py", [*package.rglob("*.py")], None, sources)
    if options.only in (None, "scan"):
        measure_scan(django)
        measure_scan(sympy)
        measure_plan(django)
    if options.only in (None, "graph"):
        measure_graph_tools()
    if options.only in (None, "growth"):
        for strategy in ("dependency", "directory", "language", "size"):
            measure_growth(strategy)


if __name__ == "__main__":
    main()
