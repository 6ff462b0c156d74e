"""Keeping the store in its budget."""

import os
import time
from contextlib import suppress

from ..base.text import visible
from ..errors import Refusal
from . import records
from .entries import unpack
from .records import Record
from .store import Store, hashes

YOUNG = 7 * 24 * 3600.0

_MOST_GARBAGE = 2**25
_FREE_OVERHEAD = 2**17  # about what an empty store takes, which a small budget is not charged


def keep_in_budget(store: Store) -> None:
    """Prune what may go unasked. Refuse the checkpoint if that is not enough."""
    budget = store.settings.max_store_bytes
    if _size(store) > budget or store.fact("garbage", 0) > _MOST_GARBAGE:
        _, needed = prune(store, asked=False)
        if needed > budget:
            raise Refusal(
                "no_checkpoint",
                f"the store {visible(store.settings.store)} needs {needed:,} bytes, and "
                f"max_store_bytes is {budget:,}. All that it holds is younger than seven days or "
                "needed by an unfinished plan: raise the limit, exclude more, or call prune()",
            )


def prune(store: Store, *, asked: bool) -> tuple[int, int]:
    """Drop the oldest changes that do not fit. Return how many, and the bytes still needed."""
    sizes = dict(store.db.execute("SELECT hash, length(data) FROM chunks"))
    needed = max(0, _size(store) - sum(sizes.values()) - _FREE_OVERHEAD)
    for (entry,) in store.db.execute("SELECT entry FROM entries"):
        needed += sum(sizes.pop(digest, 0) for digest in hashes(unpack(entry)))
    # A plan goes whole or not at all, since half of it could not be rolled back.
    units: dict[object, list[Record]] = {}
    for record in reversed(records.load(store)):
        units.setdefault(record.plan or record.id, []).append(record)
    safe = {key for key, unit in units.items() if _is_safe(store, unit, asked)}
    kept: list[Record] = []
    for key in sorted(units, key=lambda key: key not in safe):
        its_chunks = _chunks(store, units[key]) & sizes.keys()
        more = sum(sizes[digest] for digest in its_chunks)
        if key not in safe and needed + more > store.settings.max_store_bytes:
            break
        needed += more
        kept += units.pop(key)
        for digest in its_chunks:
            del sizes[digest]
    dropped = [record for unit in units.values() for record in unit]
    _drop(store, dropped, kept)
    store.db.executemany("DELETE FROM chunks WHERE hash = ?", zip(sizes))
    store.set_fact("garbage", 0)
    return len(dropped), needed


def _size(store: Store) -> int:
    query = "SELECT (page_count - freelist_count) * page_size FROM "
    query += "pragma_page_count, pragma_freelist_count, pragma_page_size"
    return int(store.db.execute(query).fetchone()[0])


def _is_safe(store: Store, unit: list[Record], asked: bool) -> bool:
    is_young = time.time() - unit[0].details["at"] < YOUNG
    # A pin names the plan's file. Without one nobody may ever end the plan, so the pin lapses.
    pin = store.fact(f"pin {unit[0].plan}") if unit[0].plan else None
    if pin is not None and (is_young or os.path.exists(pin)):
        return True
    at_work = any(r.end is None and records.is_at_work(store.settings, r) for r in unit)
    return at_work or (is_young and not asked)


def pin(store: Store, plan: str, file: str | None) -> None:
    """Keep a plan's changes from being pruned. None for `file` lets them go."""
    if file is None:
        store.db.execute("DELETE FROM facts WHERE name = ?", (f"pin {plan}",))
    else:
        store.set_fact(f"pin {plan}", file)


def _last_mark(record: Record) -> int:
    return 2**62 if record.end is None else record.end  # its end may yet be seen


def _chunks(store: Store, unit: list[Record]) -> set[bytes]:
    deltas = (delta for r in unit for delta in store.deltas(r.start, _last_mark(r)))
    return {digest for delta in deltas for digest in hashes(delta.before) + hashes(delta.after)}


def _drop(store: Store, dropped: list[Record], kept: list[Record]) -> None:
    for record in dropped:
        store.db.execute("DELETE FROM records WHERE id = ?", (record.id,))
        with suppress(FileNotFoundError):  # left by a process that was killed
            os.unlink(os.path.join(store.settings.store, f"{record.id}.lock"))
        if record.plan:
            pin(store, record.plan, None)
    until = 0
    for start, end in [*sorted((r.start, _last_mark(r)) for r in kept), (2**62, 0)]:
        store.db.execute("DELETE FROM deltas WHERE mark > ? AND mark <= ?", (until, start))
        until = max(until, end)
