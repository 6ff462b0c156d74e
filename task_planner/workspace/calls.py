"""Recording and undoing call by call. Each function stands alone, so any process can call it.

A `deadline` is a time of `time.monotonic()`. Every failure is a `Refusal`.
"""

import os
import time
from collections.abc import Iterable

from ..base.hints import Any
from ..base.text import brief, visible
from ..errors import PlanFormatError, Refusal
from . import pruning, records
from .checkpoint import checkpoint
from .entries import describe, net
from .records import Record
from .settings import Rules, Settings, has_store
from .store import Store, opened


def begin(
    settings: Settings, label: str, *, deadline: float | None = None, **details: Any
) -> Record:
    """Take a checkpoint and open a change, which `end` finds by its id."""
    with opened(settings, deadline) as store:
        return begin_in(store, label, **details)


def begin_in(store: Store, label: str, **details: Any) -> Record:
    if not os.path.isdir(store.settings.root):
        raise Refusal("no_checkpoint", f"the workspace {visible(store.settings.root)} is gone")
    rules = Rules(store.settings)
    mark = checkpoint(store, rules, bounded=True)
    pruning.keep_in_budget(store)
    return records.add(store, mark, rules, label, **details)


def end(
    settings: Settings, which: int, *, deadline: float | None = None, keep_empty: bool = True
) -> None:
    """Close the change with this id, if it is open."""
    if not has_store(settings.store):
        return
    with opened(settings, deadline) as store:
        for record in [each for each in records.still_open(store) if each.id == which]:
            records.close(store, record, checkpoint(store, record.rules(settings)))
            if not keep_empty and not net(store.deltas(record.start, record.until)):
                store.db.execute("DELETE FROM records WHERE id = ?", (record.id,))


def history(settings: Settings) -> list[dict[str, Any]]:
    if not has_store(settings.store):
        return []
    with opened(settings) as store:
        everything = up_to_date(store)
        return [_row(store, r, group) for group in _changes(everything) for r in group]


def up_to_date(store: Store) -> list[Record]:
    """Return all records, after a look at what the open ones have changed so far."""
    if unfinished := records.still_open(store):
        checkpoint(store, unfinished[-1].rules(store.settings))
    return records.load(store)


def _changes(everything: list[Record]) -> list[list[Record]]:
    """Calls that overlap share one change, and so do the steps of one plan. An undo shares none."""
    sharing: dict[object, list[Record]] = {}
    for record in everything:
        sharing.setdefault(record.plan if record.undoes is None else record.id, []).append(record)
    groups = [group for some in sharing.values() for group in records.groups(some)]
    return sorted(groups, key=lambda group: group[0].id)


def change_of(everything: list[Record], change: object) -> list[Record]:
    """Return the records of the change that an id, or a row of the history, names."""
    wanted = change.get("id") if isinstance(change, dict) else change
    for group in _changes(everything):
        if any(str(record.id) == str(wanted) for record in group):
            return group
    raise PlanFormatError(f"the workspace has no change {brief(wanted)}; it may have been pruned")


def _row(store: Store, record: Record, group: Iterable[Record]) -> dict[str, Any]:
    return {
        "id": record.id,
        "label": record.label,
        "at": time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(record.details["at"])),
        "ended": record.end is not None,
        "shared_with": [other.id for other in group if other is not record],
        "changes": [describe(delta) for delta in net(records.deltas_of(store, [record])[0])],
    }


def undo(
    settings: Settings, change: object = None, *, force: bool = False, since: bool = False
) -> dict[str, Any]:
    """Take back one change or, with `since`, that one and all later ones."""
    from .restoring import restore
    from .undoing import Undo

    nothing = Refusal("no_checkpoint", f"no change of {visible(settings.root)} is on record")
    if not has_store(settings.store):
        raise nothing
    with opened(settings) as store:
        everything = up_to_date(store)
        while change is None and everything and _came_to_nothing(store, everything[-1]):
            everything.pop()
        if not everything:
            raise nothing
        ids = _choose(everything, change, since)
        rules = records.widest_rules(settings, (r for r in everything if r.id in ids))
        checkpoint(store, rules)
        everything = records.load(store)
        plan = Undo(store, everything, [record for record in everything if record.id in ids])
        plan.require(force=force)
        label = f"undo of {min(ids)}" + (f" to {max(ids)}" if len(ids) > 1 else "")
        row = _row(store, restore(store, plan, rules, label), [])
        return row | {"not_covered": sorted({*plan.lost, *plan.brought}), "left_alone": plan.left}


def _came_to_nothing(store: Store, record: Record) -> bool:
    """Say whether a call was announced and, as far as can be seen, never made."""
    is_lost = record.end is None and record.undoes is None
    return is_lost and not net(store.deltas(record.start, record.until))


def _choose(everything: list[Record], change: object, since: bool) -> set[int]:
    latest = everything[-1]
    unfinished = {record.id for record in everything}.intersection(latest.undoes or ())
    if change is None and latest.end is None and unfinished:  # an undo that was cut off
        return unfinished
    group = change_of(everything, latest.id if change is None else change)
    if not since:
        return {record.id for record in group}
    later = [record for record in everything if record.id >= group[0].id]
    return {record.id for record in later if record.end is not None or record.undoes is None}
