"""A change as a unified diff, with its credentials masked."""

import difflib
import re
from collections.abc import Iterator

from ..base.masking import Masker
from ..base.text import MASK
from ..lifecycle.workspace import Changes
from ..plan.plan import TaskPlan
from ..readers.paths import holds_secrets
from . import records
from .entries import Delta, Entry, is_covered, kind_of, net
from .ledger import Ledger
from .settings import Settings, has_store
from .store import Store, opened

_LONGEST = 2**20
_SETTING = re.compile(r"\s*(?:export )?[\w.-]{1,60}\s*[=:](?=[^=\n])")


def patch(settings: Settings, plan: TaskPlan | None, masker: Masker) -> list[str]:
    """Return the lines for a plan's steps, or for the whole history. Nothing is escaped."""
    if not plan and not has_store(settings.store):
        return []
    lines = []
    with opened(settings) as store:
        if plan:
            parts = {f"step {s}": found for s, found in Ledger(store, plan).changes().items() if s}
        else:
            parts = {
                f"{r.id} {masker(r.label)}": net(records.deltas_of(store, [r])[0])
                for r in records.load(store)
            }
        for heading, deltas in parts.items():
            lines += [f"# {heading}"] if deltas else []
            lines += [line for delta in deltas for line in _diff(store, delta, masker)]
    return lines


def hunks(settings: Settings, plan: TaskPlan, changes: Changes, masker: Masker) -> list[list[str]]:
    """Return the lines for each of a plan's changes, without those that name its file."""
    with opened(settings) as store:
        found = Ledger(store, plan).changes()
        deltas = {(step_id, d.path): d for step_id in found for d in found[step_id]}
        wanted = (deltas.get((change["step_id"], change["path"])) for change in changes)
        return [list(_diff(store, delta, masker, named=False)) if delta else [] for delta in wanted]


def _diff(store: Store, delta: Delta, masker: Masker, *, named: bool = True) -> Iterator[str]:
    _, path, before, after = delta
    names = f"a/{path}" if before else "/dev/null", f"b/{path}" if after else "/dev/null"
    if before and after and before.mode != after.mode:
        yield f"Mode of {path}: {before.mode:o} to {after.mode:o}"
    if before and after and before.content == after.content and is_covered(before):
        return
    old, new = _text(store, path, before), _text(store, path, after)
    if old is None or new is None or old == new:
        yield f"{names[0]} ({kind_of(before)}) and {names[1]} ({kind_of(after)}) differ"
        return
    # The real lines are compared, so that a credential that changed shows as a change.
    lines = [_lines(old), _lines(new)]
    shown = [_masked(path, each, masker) for each in lines]
    tab = "\t" * (" " in path)  # or `patch` would take the name to end at the space
    yield from (f"--- {names[0]}{tab}", f"+++ {names[1]}{tab}") if named else ()
    for hunk in difflib.SequenceMatcher(None, lines[0], lines[1]).get_grouped_opcodes():
        yield f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@"
        for what, start, end, new_start, new_end in hunk:
            yield from _signed(" " if what == "equal" else "-", shown[0][start:end])
            yield from _signed("+", [] if what == "equal" else shown[1][new_start:new_end])


def _text(store: Store, path: str, entry: Entry | None) -> str | None:
    if entry is None:
        return ""
    if entry.kind == "link":
        return f"link to {entry.content.decode('utf-8', 'backslashreplace')}\n"
    if entry.kind not in ("file", "plan") or entry.size > _LONGEST:
        return None
    data = b"".join(store.read(entry, path))
    return None if b"\0" in data else data.decode("utf-8", "backslashreplace")


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _masked(path: str, lines: list[str], masker: Masker) -> list[str]:
    """Mask line for line, also a credential that spans several, such as a private key."""
    if holds_secrets(path):
        names = (match[0] if (match := _SETTING.match(line)) else "" for line in lines)
        return [f"{name}{MASK}\n" for name in names]
    whole = _lines(masker("".join(lines)))
    if len(whole) == len(lines):
        return whole
    spared = set(whole)
    return [line if line in spared else f"{MASK}\n" for line in lines]


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _signed(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield sign + line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"
