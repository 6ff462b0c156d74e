"""Deciding what an undo would do to each path, and what stands in its way. It changes nothing."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from ..base.text import listing, visible
from ..errors import Refusal
from . import contents, databases, records
from .entries import (
    ROOT,
    Delta,
    Entry,
    alike,
    by_path,
    folded,
    is_restorable,
    kind_of,
    net,
    parents,
)
from .records import Record
from .store import Store

_CONFLICTS = {
    "edited": "changed since",
    "unseen": "changed by something whose end nobody saw",
    "shared": "changed while something else was at work too",
    "occupied": "in the way",
    "uncovered": "in the way, and not covered",
    "busy": "in a transaction of another connection",
}
_BEYOND_FORCE = {"uncovered", "busy"}
_NEW_FOLDER = Entry("folder", stat.S_IFDIR | 0o755, -1, -1, 0, 0, b"")


class Undo:
    """The undo of `chosen`, judged by the latest checkpoint.

    What `tolerated` did to the same paths afterwards is no conflict.
    """

    def __init__(
        self,
        store: Store,
        everything: list[Record],
        chosen: list[Record],
        tolerated: Sequence[Record] = (),
    ) -> None:
        self.chosen = chosen
        self.targets: dict[str, Entry | None] = {}
        self.conflicts: dict[str, str] = {}  # a key of `_CONFLICTS` for each path
        self._store = store
        for record in chosen:
            records.require_sound(store, record)
        ids = {record.id for record in chosen}
        earlier_tries = [r for r in everything if r.end is None and ids & set(r.undoes or ())]
        self._resuming = {path for record in earlier_tries for path in record.details["scope"]}
        deltas, foreign = records.deltas_of(store, chosen)
        self.lost = not_covered(deltas)
        self.brought = _brought_in(chosen, deltas)
        self._above_lost = {folder for p in self.lost + self.brought for folder in parents(p)}
        later = by_path(records.deltas_of(store, tolerated)[0])
        foreign = [delta for delta in foreign if delta not in later.get(delta.path, ())]
        self.left = [delta.path for delta in net(foreign)]  # somebody else's
        chains = self._covered(by_path(deltas))
        for path, chain in chains.items():
            more = [delta for delta in later.get(path, ()) if delta.mark > chain[0].mark]
            self._aim(path, chain, sorted({*chain, *more}, key=lambda d: d.mark) if more else chain)
        ids.update(record.id for record in (*tolerated, *earlier_tries))
        self._doubt(deltas, "unseen", [record for record in chosen if record.end is None])
        self._doubt(deltas, "shared", [record for record in everything if record.id not in ids])
        self._make_room(chains)
        self._keep_folders(by_path(records.deltas_of(store, earlier_tries)[0]), chains)

    def _covered(self, chains: dict[str, list[Delta]]) -> dict[str, list[Delta]]:
        """Drop what was not covered, and all that may be the same thing in another place."""
        hidden = {p for p, c in chains.items() if not is_restorable(c[0].before, c[-1].after)}
        originals = (chains[path][0].before for path in hidden)
        inodes = {entry.content for entry in originals if entry}
        for path, chain in chains.items() if inodes else ():
            with suppress(OSError):
                if chain[0].before is None and b"%d" % os.lstat(self._real(path)).st_ino in inodes:
                    hidden.add(path)
        hidden.update(self.brought)
        return {
            path: chain
            for path, chain in chains.items()
            if not hidden or hidden.isdisjoint([path, *parents(path)])
        }

    def _aim(self, path: str, chain: list[Delta], whole: list[Delta]) -> None:
        target, present = chain[0].before, self._store.entry(path)
        if kind_of(present) == "plan":
            return
        if plans := [delta.before for delta in whole if kind_of(delta.before) == "plan"]:
            target = plans[-1]  # an earlier one would not know all that has run
        if all(map(_is_only_time, chain)):
            # That is put back, unless something else has moved it since.
            if present == whole[-1].after or (path in self._resuming and alike(present, target)):
                self.targets[path] = target
            return
        left = whole[-1].after
        unbroken = all(self._same(path, one.after, other.before) for one, other in pairwise(whole))
        if present == target or (unbroken and left == target):
            return
        half_done = path in self._resuming and self._is_half_done(path, present, target, left)
        if half_done or (unbroken and self._same(path, left, present)):
            self.targets[path] = target
        elif not self._same(path, present, target):
            self.targets[path], self.conflicts[path] = target, "edited"

    def _is_half_done(
        self, path: str, present: Entry | None, target: Entry | None, left: Entry | None
    ) -> bool:
        """Say whether an undo that was cut off can have left a path so."""
        if present is None:
            return (kind_of(target) == "folder") != (kind_of(left) == "folder")
        if present.kind == "folder":
            return "folder" in (kind_of(target), kind_of(left))
        if target is None or target.kind != "database":  # whose rows come back before its mode
            return False
        return self._same(path, present._replace(mode=target.mode), target)

    def _same(self, path: str, one: Entry | None, other: Entry | None) -> bool:
        if alike(one, other):
            return True
        if not (one and other and one.kind == other.kind == "database" and one.mode == other.mode):
            return False
        return databases.same_rows(
            contents.extract(self._store, self._store.read(one, path), "one"),
            contents.extract(self._store, self._store.read(other, path), "other"),
        )

    def _doubt(self, deltas: list[Delta], why: str, suspects: list[Record]) -> None:
        active = records.spanning(suspects, deltas)
        for delta in deltas:
            matters = delta.path in self.targets and not _is_only_time(delta)
            if matters and any(record.claims(delta) for record in active[delta.mark]):
                self.conflicts.setdefault(delta.path, why)

    def _make_room(self, chains: dict[str, list[Delta]]) -> None:
        """Each target needs real folders above it, and must replace nothing that cannot be kept."""
        for path in [path for path, target in self.targets.items() if target]:
            for folder in parents(path):
                present = self._store.entry(folder)
                if kind_of(self.targets.get(folder, present)) == "folder":
                    break
                last = chains[folder][-1] if folder in chains else None
                if kind_of(present) == "folder":
                    self.targets[folder] = present
                elif last and kind_of(last.before) == "folder" and last.after == present:
                    self.targets[folder] = last.before  # the folder of a plan that comes back
                else:
                    self.targets[folder], self.conflicts[folder] = _NEW_FOLDER, "edited"
        for path in sorted(self.targets, key=depth, reverse=True):
            self._clear(path)
        for path in [path for path, target in self.targets.items() if target and path != ROOT]:
            if self._store.entry(path) is None and os.path.lexists(self._real(path)):
                self._evict_namesakes(path)
        if kind_of(self._store.entry(ROOT)) != "folder" and os.path.lexists(self._real(ROOT)):
            self.conflicts[ROOT] = "uncovered"

    def _keep_folders(
        self, disturbed: dict[str, list[Delta]], chains: dict[str, list[Delta]]
    ) -> None:
        """A folder that is only written in keeps its time and mode, as the first try found them."""
        written_in = {next(parents(path), ROOT) for path in self.targets}
        for folder in (written_in | disturbed.keys()) - self.targets.keys():
            present = self._store.entry(folder)
            was_disturbed = folder in disturbed and folder not in chains
            found = disturbed[folder][0].before if was_disturbed else present
            if kind_of(present) == kind_of(found) == "folder":
                self.targets[folder] = found

    def _clear(self, path: str) -> None:
        target, present = self.targets[path], self._store.entry(path)
        if kind_of(present) == "folder" and kind_of(target) != "folder":
            staying = [p for p in self._store.children(path) if self.targets.get(p, True)]
            if staying and target is None:
                del self.targets[path]
                if self.conflicts.get(path) != "edited":  # who made it matters no longer
                    self.conflicts.pop(path, None)
                if path not in self._above_lost:
                    self.left.append(path)
            for child in staying if target else ():
                self._evict(child)
        elif kind_of(present) in ("excluded", "special", "unreadable"):
            if not (present and target and _only_locked_out(present, target)):
                self.conflicts[path] = "uncovered"
        elif kind_of(present) == "database" and databases.is_busy(self._real(path)):
            self.conflicts[path] = "busy"

    def _evict_namesakes(self, path: str) -> None:
        """Where names have no case, a `notes` that stays is in the way of `Notes`."""
        for other in self._store.children(next(parents(path))):
            if folded(other) == folded(path) and self.targets.get(other, True):
                self._evict(other)

    def _evict(self, path: str) -> None:
        kind = kind_of(self._store.entry(path))
        can_go = kind in ("file", "database", "folder", "link", "large")
        self.targets[path], self.conflicts[path] = None, "occupied" if can_go else "uncovered"
        for child in self._store.children(path):
            self._evict(child)

    def _real(self, path: str) -> str:
        return real_path(self._store, path)

    def changes(self) -> list[Delta]:
        return net(Delta(0, p, self._store.entry(p), target) for p, target in self.targets.items())

    def require(self, *, force: bool) -> None:
        """Raise `Refusal` if something stands in the way."""
        found = {p: why for p, why in self.conflicts.items() if why in _BEYOND_FORCE or not force}
        if found:
            parts = [
                f"{text}: {listing(paths)}"
                for key, text in _CONFLICTS.items()
                if (paths := sorted(path for path, why in found.items() if why == key))
            ]
            advice = "To go ahead, pass force=True or --force; what that replaces is kept"
            if _BEYOND_FORCE.intersection(found.values()):
                advice = "Move away what is not covered, end the transactions, and try again"
            raise Refusal("conflict", visible(f"nothing was touched; {'; '.join(parts)}. {advice}"))

    def require_copies(self) -> None:
        """Raise `Refusal` unless the store is sound in all that a restore reads and writes."""
        self._store.require_intact()
        for path, target in self.targets.items():
            for _ in self._store.read(target, path) if target else ():
                pass


def not_covered(deltas: list[Delta]) -> list[str]:
    """Return the paths that were changed and cannot be restored."""
    return [delta.path for delta in net(deltas) if not is_restorable(delta.before, delta.after)]


def _brought_in(chosen: list[Record], deltas: list[Delta]) -> list[str]:
    """What was moved in from where no checkpoint looks seems new, and has no other copy."""
    places = {path for record in chosen for path in record.details.get("brought", ())}
    if not places:
        return []
    inside = {delta.path for delta in deltas if not places.isdisjoint(parents(delta.path))}
    gone, found = set(), set()
    # A later call may move it on, and a move keeps the whole entry.
    for delta in sorted(deltas, key=lambda delta: (delta.mark, delta.after is not None)):
        if delta.before is None and (delta.path in places or delta.after in gone):
            found.add(delta.path)
        elif delta.after is None and (delta.path in found or delta.path in inside):
            gone.add(delta.before)
    chains = by_path(deltas)
    found = {path for path in found if chains[path][0].before is None and chains[path][-1].after}
    return sorted(path for path in found if found.isdisjoint(parents(path)))


def _is_only_time(delta: Delta) -> bool:
    """Say whether a folder only has another time, as it gets from any change of its contents."""
    return kind_of(delta.before) == "folder" and alike(delta.before, delta.after)


def _only_locked_out(present: Entry, target: Entry) -> bool:
    """Say whether a path cannot be read, but seems to need no more than its mode back."""
    same_type = stat.S_IFMT(present.mode) == stat.S_IFMT(target.mode)
    same_file = (present.size, present.mtime) == (target.size, target.mtime)
    return present.kind == "unreadable" and same_type and (same_file or target.kind == "folder")


def depth(path: str) -> tuple[int, str]:
    return -1 if path == ROOT else path.count("/"), path


def real_path(store: Store, path: str) -> str:
    root = store.settings.root
    return root if path == ROOT else os.path.join(root, path.replace("/", os.sep))
