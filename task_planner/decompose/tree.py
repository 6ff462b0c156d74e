"""The tree of subplans, which follows the folders that hold the leaves."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..base.values import MAX_DEPTH
from .packing import Sizes
from .paths import Place, folders_of, shared_start


@dataclass
class Subplan:
    """A node of the tree. A leaf has no children, and becomes a step."""

    name: str  # unique among leaves; made of file names, so it can hold any character
    files: list[str] = field(repr=False)  # all at or below this node, sorted
    tokens: int
    depth: int = 0
    children: list["Subplan"] = field(default_factory=list, repr=False)

    def walk(self) -> Iterator["Subplan"]:
        """Yield this node and all below it, each before its children."""
        yield self
        for child in self.children:
            yield from child.walk()


def home_of(files: list[str], sizes: Sizes) -> Place:
    """Return the deepest folder that holds more than half of the files' tokens."""
    weights: Counter[Place] = Counter()
    for file in files:
        weights[folders_of(file)] += sizes.tokens[file] + 1  # empty files count too
    half, depth = weights.total() / 2, 0
    while True:
        below: Counter[Place] = Counter()
        for folder, weight in weights.items():
            if len(folder) > depth:
                below[folder[: depth + 1]] += weight
        if max(below.values(), default=0) <= half:
            return next(iter(weights))[:depth]
        home, depth = below.most_common(1)[0][0], depth + 1
        weights = Counter({folder: n for folder, n in weights.items() if folder[:depth] == home})


def grow_tree(
    name: str, groups: list[list[str]], places: list[Place], sizes: Sizes
) -> tuple[Subplan, list[Subplan]]:
    """Return the root, and a leaf for each group. A leaf is numbered by its place in the list."""
    leaves = [
        Subplan(f"{'/'.join(place) or name} #{number}", files, sizes.total(files))
        for number, (files, place) in enumerate(zip(groups, places, strict=True), 1)
    ]
    deepest = min(sizes.config.max_depth, MAX_DEPTH)

    def grow(members: list[int], depth: int) -> Subplan:
        if len(members) == 1:
            leaves[members[0]].depth = depth
            return leaves[members[0]]
        shared = shared_start([places[index] for index in members])
        branches: dict[Place | int, list[int]] = {}
        for index in members:
            # At the depth limit the tree gets wide instead: the bounds never give way.
            alone = depth + 1 == deepest or places[index] == shared
            key = index if alone else places[index][: len(shared) + 1]
            branches.setdefault(key, []).append(index)
        children = [grow(branch, depth + 1) for branch in branches.values()]
        files = sorted(file for child in children for file in child.files)
        return Subplan("/".join(shared) or name, files, sizes.total(files), depth, children)

    return grow(sorted(range(len(leaves)), key=places.__getitem__), 0), leaves
