"""The command of the decompose wing."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from time import monotonic
from typing import TYPE_CHECKING, Any

from ..base.places import require_wing
from ..base.text import listing
from ..render.lines import Line, counted
from . import exits
from .console import Stream
from .invocation import Invocation

if TYPE_CHECKING:
    from ..decompose import Decomposition, Subplan

_PATIENCE_ON_A_TERMINAL = 0.2  # seconds between two signs of life
_PATIENCE_IN_A_PIPE = 2.0


def decompose(call: Invocation) -> int:
    require_wing("decompose")
    from ..decompose import DecompositionConfig
    from ..decompose import decompose as split

    given = call.arguments
    settings = {
        "max_depth": given.max_depth,
        "max_files_per_subplan": given.max_files,
        "max_tokens_per_subplan": given.max_tokens,
        "min_files_per_subplan": given.min_files,
        "strategy": given.strategy,
    }
    config = DecompositionConfig(**{k: v for k, v in settings.items() if v is not None})
    if given.output:
        call.require_replaceable(given.output)  # before a long scan
    result = split(given.dir, config, exclude=given.exclude, progress=_reporter(call.console.err))
    call.console.err.flash("")
    for entry in result.skipped:
        if entry.reason == "unreadable":
            call.console.err.say(f"Could not read {entry.path}: {entry.detail}", "warning")
    for warning in result.warnings:
        call.console.err.say(f"Imports may be missing: {warning}", "warning")
    if not call.console.wants_json:
        call.console.out.show(_lines(result, given.all))
    saved = {}
    if given.output:
        action = given.action or "review_files"
        saved = call.save_new(result.to_plan(call.planner, action, with_imports=given.with_imports))
    call.console.report(_as_json(result) | saved)
    return exits.SUCCESS


def _reporter(stream: Stream) -> Callable[[int, str], None]:
    patience = _PATIENCE_ON_A_TERMINAL if stream.is_terminal else _PATIENCE_IN_A_PIPE
    last = monotonic()

    def report(count: int, name: str) -> None:
        nonlocal last
        if monotonic() - last >= patience:
            last = monotonic()
            (stream.flash if stream.is_terminal else stream.say)(f"Read {count:,} files: {name}")

    return report


def _as_json(result: "Decomposition") -> dict[str, Any]:
    def node(subplan: "Subplan") -> dict[str, Any]:
        below: dict[str, Any] = {"children": [node(child) for child in subplan.children]}
        if not subplan.children:
            below = {"kind": subplan.kind, "files": subplan.files, "imports": subplan.imports}
        size = {"file_count": len(subplan.files), "tokens": subplan.tokens}
        return {"name": subplan.name, **size, **below}

    return {
        "success": True,
        "strategy": result.strategy,
        "config": asdict(result.config),
        "tree": node(result.root),
        "order": [leaf.name for leaf in result.leaves],
        "imports": {"all": len(result.edges), "cut": len(result.cut), "broken": result.broken},
        "unresolved": result.unresolved,
        "warnings": result.warnings,
        "oversized": result.oversized,
        "skipped": [entry._asdict() for entry in result.skipped],
        "decisions": result.decisions,
    }


def _lines(result: "Decomposition", full: bool) -> Iterator[Line]:
    from ..decompose.result import amount

    yield from _branch(result.root, "", "", full)
    yield Line()
    leaves = counted(len(result.leaves), "subplan")
    yield Line(f"{amount(result.root)} in {leaves}, split by {result.strategy}.", tone="title")
    if result.edges:
        cut, broken = len(result.cut), len(result.broken)
        share = f"{cut:,} of {counted(len(result.edges), 'import')} ({cut / len(result.edges):.0%})"
        yield Line(f"Cut: {share}; {broken:,} of those lead to a later subplan.")
    if result.unresolved:
        count = counted(len(result.unresolved), "local import")
        names = listing(sorted({name for _, name in result.unresolved}), 3)
        yield Line(f"Not resolved, so in no cut: {count}, of {names}", tone="warning")
        yield from (Line(f"{a}: {b}", 2, tone="note") for a, b in result.unresolved if full)
    if oversized := result.oversized:
        names = listing(oversized, len(oversized) if full else 10)
        yield Line(f"Over the token bound, so each alone: {names}", tone="warning")
    if reasons := Counter(entry.reason for entry in result.skipped):
        yield Line(f"Skipped: {', '.join(f'{n:,} {why}' for why, n in reasons.most_common())}.")
        yield from (Line(s.path, 2, right=s.reason, tone="note") for s in result.skipped if full)


def _branch(subplan: "Subplan", lead: str, margin: str, full: bool) -> Iterator[Line]:
    size = f"{counted(len(subplan.files), 'file')} {subplan.tokens:>8,} tokens"
    yield Line(subplan.name, label=lead, right=size)
    if full and not subplan.children:
        yield from (Line(file, label=f"{margin}  ", tone="note") for file in subplan.files)
        for file in subplan.imports:
            yield Line(f"imports {file}", label=f"{margin}  ", tone="note")
    for child in subplan.children:
        fork, stem = ("`-- ", "    ") if child is subplan.children[-1] else ("|-- ", "|   ")
        yield from _branch(child, margin + fork, margin + stem, full)
