"""Records: who was at work between which checkpoints, and so whose each change is."""

import json
import os
import sqlite3
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress

from ..base.hints import Any
from ..errors import PlanLockedError
from ..storage.lock import file_lock
from .databases import SIDE_FILES
from .entries import Delta, folded, kind_of, parents, side_files
from .settings import Rules, Settings
from .store import Store


class Record:
    """One call, one attempt of a step, or one undo. It spans the marks after `start` to `until`."""

    def __init__(self, id: int, start: int, end: int | None, details: dict[str, Any]) -> None:
        self.id, self.start, self.end, self.details = id, start, end, details
        self.until = start if end is None else end
        self.label: str = details["label"]
        self.plan: str | None = details.get("plan")  # the id of its run
        self.step_id: str | None = details.get("step_id")
        self.undoes: list[int] | None = details.get("undoes")
        self._rules = details["rules"]
        self._scope: tuple[set[str], set[str]] | None = None

    def claims(self, delta: Delta) -> bool:
        """Say whether a change in its span can be its own: all can, unless it has a scope."""
        if (scope := self.details.get("scope")) is None:
            return True
        if self._scope is None:
            paths = set(map(_spelling, scope))
            self._scope = paths, {folder for path in paths for folder in parents(path)}
        (paths, above), path = self._scope, _spelling(delta.path)
        if path in above and "folder" in (kind_of(delta.before), kind_of(delta.after)):
            return True
        # An undo names each of its paths. A step's scope has all that is below them too.
        return path in paths or (self.undoes is None and not paths.isdisjoint(parents(path)))

    def widen(self, paths: Iterable[str]) -> None:
        self.details["scope"], self._scope = sorted({*self.details["scope"], *paths}), None

    def rules(self, settings: Settings) -> Rules:
        return Rules(settings, self._rules)


def widest_rules(settings: Settings, records: Iterable[Record]) -> Rules:
    """Return the rules under which all is seen that any of these records saw."""
    stated = [record.details["rules"] for record in records]
    if not stated:
        return Rules(settings)
    exclude = [glob for glob in stated[0][0] if all(glob in globs for globs, _ in stated)]
    return Rules(settings, (exclude, max(limit for _, limit in stated)))


def _spelling(path: str) -> str:
    """Elsewhere than on Linux, a step can reach a file by a name in another case or form."""
    return path if sys.platform == "linux" else folded(path)


def add(store: Store, mark: int, rules: Rules, label: str, **details: Any) -> Record:
    details = {"label": label, "at": time.time(), "rules": rules.stated, **details}
    query = "INSERT INTO records VALUES (NULL, ?, NULL, ?)"
    row = store.db.execute(query, (mark, json.dumps(details))).lastrowid
    return Record(row or 0, mark, None, details)


def close(store: Store, record: Record, mark: int) -> None:
    record.end = record.until = mark
    if record.undoes is None and record.details.get("scope") is not None:
        record.widen(_other_names(store, record))
    record.details["digest"] = store.digest(record.start, mark, record.details.get("scope"))
    query = "UPDATE records SET end = ?, details = ? WHERE id = ?"
    store.db.execute(query, (mark, json.dumps(record.details), record.id))


def _other_names(store: Store, record: Record) -> Iterator[str]:
    """Yield what a step changed without naming it: hard links, and a database's other files."""
    own, foreign = deltas_of(store, [record])
    if not foreign:
        return
    sides, inodes = side_files(own), {_inode(store, delta) for delta in own} - {None}
    for delta in foreign:
        logs = (delta._replace(path=delta.path + end) for end in SIDE_FILES)
        by_log = kind_of(delta.before) == "database" and any(map(record.claims, logs))
        if by_log or delta.path in sides or _inode(store, delta) in inodes:
            yield delta.path


def _inode(store: Store, delta: Delta) -> tuple[int, int] | None:
    """Identify a file that was there before, if it has several names."""
    if kind_of(delta.before) in ("file", "database"):
        with suppress(OSError):
            found = os.lstat(os.path.join(store.settings.root, delta.path))
            return (found.st_dev, found.st_ino) if found.st_nlink > 1 else None
    return None


def require_sound(store: Store, record: Record) -> None:
    found = store.digest(record.start, record.until, record.details.get("scope"))
    if record.end is not None and found != record.details.get("digest"):
        raise sqlite3.DatabaseError(f"change {record.id} does not match its hash")


def _select(store: Store, condition: str) -> list[Record]:
    rows = store.db.execute(f"SELECT * FROM records WHERE {condition} ORDER BY id")
    try:
        return [Record(id, start, end, json.loads(details)) for id, start, end, details in rows]
    except (KeyError, TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("a record cannot be read") from error


def still_open(store: Store) -> list[Record]:
    return _select(store, "end IS NULL")


def load(store: Store) -> list[Record]:
    """Return all records, oldest first. One whose end nobody saw lasts until the next begins."""
    records, now = _select(store, "1"), store.fact("mark", 0)
    for record, following in zip(records, [*records[1:], None], strict=False):
        if record.end is None:
            at_work = following is None or is_at_work(store.settings, record)
            record.until = following.start if following and not at_work else now
    return records


def at_work(
    settings: Settings, record: Record, *, ask: bool = False
) -> AbstractContextManager[None]:
    """Show other processes, for as long as this one lives, that a record is being worked on."""
    return file_lock(os.path.join(settings.store, f"{record.id}.lock"), shared=ask)


def is_at_work(settings: Settings, record: Record) -> bool:
    try:
        with at_work(settings, record, ask=True):
            return False
    except PlanLockedError:
        return True


def groups(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Yield the records that overlap, and so share one change. They come oldest first."""
    group: list[Record] = []
    until = 0
    for record in records:
        if group and record.start >= until:
            yield group
            group = []
        group.append(record)
        until = max(until, record.until)
    if group:
        yield group


def deltas_of(store: Store, records: Iterable[Record]) -> tuple[list[Delta], list[Delta]]:
    """Return, in order, what the records changed, and what others did meanwhile."""
    own: list[Delta] = []
    foreign: list[Delta] = []
    for group in groups(records):
        deltas = store.deltas(group[0].start, max(record.until for record in group))
        active = spanning(group, deltas)
        for delta in deltas:
            (own if any(r.claims(delta) for r in active[delta.mark]) else foreign).append(delta)
    return own, foreign


def spanning(records: list[Record], deltas: list[Delta]) -> dict[int, list[Record]]:
    """Return the records that were open at each of the deltas' marks."""
    active: dict[int, list[Record]] = {delta.mark: [] for delta in deltas}
    first, last = min(active, default=0), max(active, default=0)
    for record in records:
        for mark in range(max(record.start + 1, first), min(record.until, last) + 1):
            if mark in active:
                active[mark].append(record)
    return active
