"""The tree of subplans, which follows the folders that hold the leaves."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..base.values import MAX_DEPTH
from .kinds import CODE
from .packing import Sizes
from .paths import Place, folders_of, shared_start

_NAMED_SHARE = 0.8  # of a leaf's tokens, which its name must account for
_OWN_NAME = 0.2  # the share that a folder needs, or it goes by the name of the one above
_MOST_NAMES = 3


@dataclass
class Subplan:
    """A node of the tree. A leaf has no children, and becomes a step."""

    name: str  # unique among leaves; made of file names, so it can hold any character
    files: list[str] = field(repr=False)  # all at or below this node, sorted
    tokens: int
    depth: int = 0
    children: list["Subplan"] = field(default_factory=list, repr=False)
    kind: str = CODE  # of a leaf; or "lock files", "translations", "generated" or "vendored"
    imports: list[str] = field(default_factory=list, repr=False)  # of a leaf, from other leaves

    def walk(self) -> Iterator["Subplan"]:
        """Yield this node and all below it, each before its children."""
        yield self
        for child in self.children:
            yield from child.walk()


def home_of(files: list[str], sizes: Sizes) -> Place:
    """Return the deepest folder that holds more than half of the files' tokens."""
    weights = _weights(files, sizes)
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


def contents_of(files: list[str], sizes: Sizes, top: str) -> str:
    """Name the file or the few folders with nearly all the tokens. `top` is the top folder."""
    weights = _weights(files, sizes)
    unnamed = _NAMED_SHARE * weights.total()
    largest = max(files, key=sizes.tokens.__getitem__)
    if sizes.tokens[largest] + 1 >= unnamed:
        return largest
    least = _OWN_NAME * weights.total()
    for depth in range(max(map(len, weights)), 1, -1):
        for folder in [f for f, weight in weights.items() if len(f) == depth and weight < least]:
            weight = weights.pop(folder)
            weights[folder[:-1]] += weight
    names = []
    for folder, weight in weights.most_common(_MOST_NAMES):
        names.append("/".join(folder) or top)
        unnamed -= weight
        if unnamed <= 0:
            return ", ".join(names)
    return f"{', '.join(names)} and more"


def _weights(files: list[str], sizes: Sizes) -> Counter[Place]:
    weights: Counter[Place] = Counter()
    for file in files:
        weights[folders_of(file)] += sizes.tokens[file] + 1  # empty files count too
    return weights


def grow_tree(name: str, leaves: list[Subplan], places: list[Place], sizes: Sizes) -> Subplan:
    """Return the root of a tree in which each leaf hangs below its place."""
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

    return grow(sorted(range(len(leaves)), key=places.__getitem__), 0)
