"""`decompose`: from files to an ordered tree of subplans, with the reasons for it."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import chain
from typing import Any

from ..base.arguments import require
from ..base.text import brief
from ..errors import PlanFormatError
from ..render.lines import counted
from .config import DecompositionConfig
from .kinds import CODE, kind_of
from .order import run_order
from .packing import Sizes, index_of
from .paths import Place, folders_of, language_of, shared_start, upwards
from .result import Decomposition, amount
from .scan import Scan, Skipped
from .strategies import STRATEGIES, Edges
from .tree import Subplan, contents_of, grow_tree, home_of

Name = str | os.PathLike[str]


def decompose(
    source: Name | Iterable[Name] | Mapping[Any, int],
    config: DecompositionConfig | None = None,
    *,
    edges: Iterable[tuple[Name, Name]] | None = None,
    exclude: Name | Iterable[Name] | None = None,
    count_tokens: Callable[[str], int] | None = None,
    progress: Callable[[int, str], object] | None = None,
) -> Decomposition:
    """Split a folder, a list of files, or tokens by path into subplans within the bounds.

    Each file is in exactly one leaf, or in `skipped`. `edges` are (importer, imported), in
    addition to those found by reading. `exclude` holds patterns, as in a `.gitignore`.
    `count_tokens(text)` replaces the estimate, which errs on the high side.
    `progress(count, name)` is called after each file that is read.

    Raises `OSError` if the folder cannot be listed, and `PlanFormatError` for a bad token count
    or an edge that names no file.
    """
    config = DecompositionConfig() if config is None else config
    if not isinstance(config, DecompositionConfig):
        raise PlanFormatError(f"config must be a DecompositionConfig, not {brief(config)}")
    scan = Scan(count_tokens, progress, _patterns(exclude))
    name = _read(source, scan)
    sizes = Sizes(_checked_tokens(scan.tokens), config)
    found = scan.imports()
    known = _checked_edges(chain(found.edges, () if edges is None else edges), sizes, scan.skipped)
    strategy = config.strategy
    if strategy == "auto":
        strategy = "dependency" if known else "directory"

    oversized = [file for file, n in sizes.tokens.items() if n > config.max_tokens_per_subplan]
    kinds = _kinds(sizes.tokens, scan.generated)
    groups = _in_run_order(_group(strategy, kinds, known, sizes), known)
    leaves, places = [], []
    for number, files in enumerate(groups, 1):
        kind = kinds[files[0]]
        labels: Place = () if kind == CODE else (kind,)
        if strategy == "language" and len(groups) > 1 and not labels:
            labels = (language_of(files[0]),)
        title = ": ".join([*labels, contents_of(files, sizes, name)]).removesuffix(f": {name}")
        leaves.append(Subplan(f"{title} #{number}", files, sizes.total(files), kind=kind))
        places.append((*labels, *home_of(files, sizes)))
    root = grow_tree(name, leaves, places, sizes)

    leaf_of = index_of(groups)
    cut = [edge for edge in known if leaf_of[edge[0]] != leaf_of[edge[1]]]
    broken = [edge for edge in cut if leaf_of[edge[0]] < leaf_of[edge[1]]]
    for index, imported in sorted({(leaf_of[a], b) for a, b in cut}):
        leaves[index].imports.append(imported)
    skipped = sorted(set(scan.skipped))
    result = Decomposition(
        root, leaves, config, strategy, [], known, cut, broken, oversized, skipped
    )
    # A bundle still names the files that it was made from, which says nothing about the project.
    result.unresolved = sorted(entry for entry in found.unresolved if kinds[entry[0]] == CODE)
    result.warnings = sorted(found.warnings)
    result.decisions += [_strategy_choice(result), *_subplan_spawns(result, leaf_of)]
    return result


def _read(source: object, scan: Scan) -> str:
    """Fill `scan` from any kind of source, and return a name for the whole."""
    if isinstance(source, str | os.PathLike):
        scan.add_folder(_name(source))
        return os.path.basename(os.path.abspath(_name(source))) or "project"
    if isinstance(source, Mapping):
        for path, tokens in source.items():
            if (name := _name(path)) in scan.tokens:
                raise PlanFormatError(f"{brief(name)} is given twice")
            if not scan.excludes(name):
                scan.tokens[name] = tokens
    elif isinstance(source, Iterable):
        scan.add_files(map(_name, source))
    else:
        raise PlanFormatError(f"expected a folder, files or tokens by path, not {brief(source)}")
    return "project"


def _name(path: object) -> str:
    name = path.__fspath__() if hasattr(path, "__fspath__") else path
    if not isinstance(name, str) or not name or "\0" in name:
        raise PlanFormatError(f"expected a path, not {brief(path)}")
    return name


def _patterns(exclude: Name | Iterable[Name] | None) -> list[str]:
    if exclude is None:
        return []
    patterns = (
        [*exclude] if isinstance(exclude, Iterable) and not isinstance(exclude, str) else [exclude]
    )
    for pattern in patterns:
        require(isinstance(pattern, str | os.PathLike), "exclude", "patterns of text", pattern)
    return [p if isinstance(p, str) else _name(p).replace(os.sep, "/") for p in patterns]


def _checked_tokens(tokens: dict[str, int]) -> dict[str, int]:
    """Return the counts, sorted by file: all later steps owe their determinism to that."""
    if problems := [
        f"the tokens of {brief(file)} must be a whole number from 0, not {brief(n)}"
        for file, n in tokens.items()
        if isinstance(n, bool) or not hasattr(n, "__index__") or not 0 <= n < 2**63
    ]:
        raise PlanFormatError(*problems)
    return {file: int(tokens[file]) for file in sorted(tokens)}


def _checked_edges(edges: Iterable[object], sizes: Sizes, skipped: list[Skipped]) -> Edges:
    """Return the edges between two different files, sorted and each once."""
    imports: dict[str, list[str]] = {file: [] for file in sizes.tokens}
    unknown: set[str] = set()
    for edge in edges:
        if not isinstance(edge, tuple | list) or len(edge) != 2:
            raise PlanFormatError(f"an edge is a pair (importer, imported), not {brief(edge)}")
        a, b = _name(edge[0]), _name(edge[1])
        if a not in imports or b not in imports:
            unknown.update(name for name in (a, b) if name not in imports)
        elif a != b:
            imports[a].append(b)
    left_out = {entry.path for entry in skipped}  # a folder ends in a slash
    if problems := [
        f"an edge names {brief(name, 200)}, which is not among the files"
        for name in sorted(unknown)
        if left_out.isdisjoint([name, *(f"{folder}/" for folder in upwards(name))])
    ]:
        raise PlanFormatError(*problems)
    return [(a, b) for a, targets in imports.items() for b in sorted(set(targets))]


def _kinds(files: Collection[str], generated: set[str]) -> dict[str, str]:
    """The folders that hold every file say nothing: a project may itself lie in `vendor/`."""
    places = [folders_of(file) for file in files]
    above = len(shared_start(places))
    return {
        file: kind_of(place[above:], os.path.basename(file), file in generated)
        for file, place in zip(files, places, strict=True)
    }


def _group(strategy: str, kinds: dict[str, str], edges: Edges, sizes: Sizes) -> list[list[str]]:
    groups: list[list[str]] = []
    apart: dict[str, list[str]] = {}
    for file, kind in kinds.items():
        if sizes.tokens[file] > sizes.config.max_tokens_per_subplan:
            groups.append([file])
        else:
            apart.setdefault(kind, []).append(file)
    for files in apart.values():
        small = len(files) < sizes.config.min_files_per_subplan
        # Splitting a set that fits would gain nothing, except to keep its languages apart.
        if sizes.fits(files) and (small or strategy != "language"):
            groups.append(files)
        else:
            groups += STRATEGIES[strategy].group(files, edges, sizes)
    return sorted(map(sorted, groups))


def _in_run_order(groups: list[list[str]], edges: Edges) -> list[list[str]]:
    leaf_of = index_of(groups)
    needs: dict[int, list[int]] = {index: [] for index in range(len(groups))}
    for importer, imported in edges:
        needs[leaf_of[importer]].append(leaf_of[imported])
    return [groups[index] for index in run_order(needs)]


def _strategy_choice(result: Decomposition) -> dict[str, str]:
    if result.config.strategy != "auto":
        reason = "it was asked for"
    else:
        reason = "imports are known" if result.edges else "no imports are known"
    if result.cut:
        reason += (
            f"; it cuts {len(result.cut):,} of {len(result.edges):,} imports, of which"
            f" {len(result.broken):,} point to a later subplan because of cycles"
        )
    if result.unresolved:
        reason += f"; {counted(len(result.unresolved), 'local import')} could not be resolved"
    return {"kind": "strategy_choice", "subject": result.strategy, "reason": reason}


def _subplan_spawns(result: Decomposition, leaf_of: dict[str, int]) -> Iterable[dict[str, str]]:
    made, cut, broken = (
        Counter(leaf_of[importer] for importer, _ in edges)
        for edges in (result.edges, result.cut, result.broken)
    )
    for index, leaf in enumerate(result.leaves):
        if leaf.tokens > result.config.max_tokens_per_subplan:
            reason = "one file that is over the token bound by itself"
        elif leaf is result.root:
            reason = "everything fits in one subplan"
        elif leaf.kind != CODE:
            reason = f"{leaf.kind}, kept apart from code"
        else:
            reason = STRATEGIES[result.strategy].reason
        if cut[index]:
            reason += (
                f"; {cut[index]:,} of its {made[index]:,} imports lead to other subplans,"
                f" {broken[index]:,} of them to later ones"
            )
        yield {"kind": "subplan_spawn", "subject": leaf.name, "reason": f"{amount(leaf)}: {reason}"}
