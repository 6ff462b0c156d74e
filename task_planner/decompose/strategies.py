"""The ways to group files into leaves. Each is given sorted files, of which none is oversized."""

import bisect
import math
from collections.abc import Callable
from typing import NamedTuple

from .graph import components
from .packing import Packer, Sizes
from .partition import Graph, Partitioner
from .paths import Place, folders_of, language_of, shared_start

Edges = list[tuple[str, str]]
Links = dict[str, dict[str, int]]  # the edges between a file and each neighbour, either way

# Parts for each full leaf's worth of files, and moves to try. The first attempt packs tightly.
# The second has room for clusters that fill half a leaf; where those exist they are easy to find.
_ATTEMPTS = ((1.1, 1_000_000), (2.0, 100_000))
_TIES = 4  # to the next files of a package; to all of them would be quadratic


def by_directory(files: list[str], edges: Edges, sizes: Sizes) -> list[list[str]]:
    """Keep each folder whole if it fits. Small folders share a leaf with their siblings."""
    leaves = []
    pending = [(files, 0)]
    while pending:
        files, depth = pending.pop()
        below: dict[Place, list[str]] = {}
        for file in files:
            below.setdefault(folders_of(file)[depth : depth + 1], []).append(file)
        units = []
        for folder, members in below.items():
            if sizes.fits(members):
                units.append(members)
            elif folder:
                pending.append((members, depth + 1))
            else:
                units += ([file] for file in members)
        packer, previous = Packer(sizes), list[str]()
        for unit in units:
            packer.add(unit, near=previous[:1])
            previous = unit
        leaves += packer.leaves()
    return leaves


def by_language(files: list[str], edges: Edges, sizes: Sizes) -> list[list[str]]:
    """Give each language its own leaves, and divide a large one by directory."""
    languages: dict[str, list[str]] = {}
    for file in files:
        languages.setdefault(language_of(file), []).append(file)
    return [leaf for members in languages.values() for leaf in by_directory(members, [], sizes)]


def by_size(files: list[str], edges: Edges, sizes: Sizes) -> list[list[str]]:
    """Make few leaves, evenly filled: each file, largest first, goes to the emptiest."""
    packer = Packer(sizes)
    packer.reserve(files)
    for file in sorted(files, key=sizes.tokens.__getitem__, reverse=True):
        packer.add([file])
    return packer.leaves()


def by_dependency(files: list[str], edges: Edges, sizes: Sizes) -> list[list[str]]:
    """Cut few edges. Files that are connected only to each other stay together if they fit."""
    links: Links = {file: {} for file in files}
    for a, b in edges:
        if a in links and b in links:
            links[a][b] = links[b][a] = links[a].get(b, 0) + 1
    _tie_go_packages(links)
    islands, mainland = [], []
    for group in components(links):
        if sizes.fits(group):
            islands.append(sorted(group))
        else:
            mainland += group
    packer = _cut(sorted(mainland), links, sizes) if mainland else Packer(sizes)
    packer.reserve(files)
    _place_by_folder([island for island in islands if len(island) > 1], packer)
    _place_by_folder([island for island in islands if len(island) == 1], packer)
    return packer.leaves()


def _tie_go_packages(links: Links) -> None:
    """The files of a Go package use each other with no import, so link them more firmly still."""
    packages: dict[Place, list[str]] = {}
    for file in links:
        if file.endswith(".go"):
            packages.setdefault(folders_of(file), []).append(file)
    imports = {file: len(links[file]) for files in packages.values() for file in files}
    for files in packages.values():
        for index, a in enumerate(files):
            for b in files[index + 1 : index + 1 + _TIES]:
                weight = 1 + (imports[a] + imports[b]) // min(_TIES, len(files) - 1)
                links[a][b] = links[b][a] = links[a].get(b, 0) + weight


def _place_by_folder(islands: list[list[str]], packer: Packer) -> None:
    """With no import to go by, put each island with the files whose paths are nearest its own."""
    placed, previous = sorted(packer.leaf_of), list[str]()
    for island in sorted(islands):
        index = bisect.bisect(placed, island[0])
        beside = previous[:1] + placed[max(0, index - 1) : index + 1]
        shared = {f: len(shared_start([folders_of(f), folders_of(island[0])])) for f in beside}
        packer.add(island, near=sorted(shared, key=shared.__getitem__, reverse=True))
        previous = island


def _cut(files: list[str], links: Links, sizes: Sizes) -> Packer:
    """Divide connected files. Past the aim, a tenth more leaves must save a tenth of the cut."""
    most_tokens = sizes.config.max_tokens_per_subplan
    most_files = sizes.config.max_files_per_subplan
    number = {file: index for index, file in enumerate(files)}
    partitioner = Partitioner(
        Graph(
            tokens=[sizes.tokens[file] * most_files for file in files],
            files=[most_tokens] * len(files),
            links=[{number[other]: n for other, n in links[file].items()} for file in files],
            capacity=most_tokens * most_files,
        )
    )

    aim = int(_ATTEMPTS[0][0] * sizes.load(files))

    def attempt(room: float, moves: int) -> Packer:
        part = partitioner.divide(math.ceil(room * sizes.load(files)), moves)
        return _settle(dict(zip(files, part, strict=True)), links, sizes)

    def cost(packer: Packer) -> int:
        leaf = packer.leaf_of
        cut = sum(n for a in files for b, n in links[a].items() if leaf[a] != leaf[b])
        return cut * max(len(packer.leaves()), aim)

    # The authors' own division may be better than any that the search finds.
    folders = Packer(sizes)
    for leaf in sorted(by_directory(files, [], sizes), key=sizes.load, reverse=True):
        folders.add(leaf)
    return min([folders, *(attempt(*settings) for settings in _ATTEMPTS)], key=cost)


def _settle(part: dict[str, int], links: Links, sizes: Sizes) -> Packer:
    """Make leaves of parts: small ones merge, and overfull ones lose their loosest files."""

    def hold(file: str) -> float:
        edges = sum(n for other, n in links[file].items() if part[other] == part[file])
        return edges / sizes.load([file])

    parts: dict[int, list[str]] = {}
    for file in sorted(part, key=hold, reverse=True):
        parts.setdefault(part[file], []).append(file)
    packer, evicted = Packer(sizes), []
    for members in sorted(parts.values(), key=sizes.load, reverse=True):
        tokens = sizes.total(members)
        while sizes.share(tokens, len(members)) > 1:
            evicted.append(members.pop())
            tokens -= sizes.tokens[evicted[-1]]
        packer.add(members)
    for file in sorted(evicted, key=hold, reverse=True):
        packer.add([file], near=links[file])
    return packer


class Strategy(NamedTuple):
    group: Callable[[list[str], Edges, Sizes], list[list[str]]]
    reason: str  # why the files of a leaf are together


STRATEGIES = {
    "dependency": Strategy(by_dependency, "grouped so that few imports cross between subplans"),
    "directory": Strategy(by_directory, "grouped by folder"),
    "language": Strategy(by_language, "grouped by language, then by folder"),
    "size": Strategy(by_size, "grouped so that subplans are few and of even size"),
}
