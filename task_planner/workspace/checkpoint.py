"""A checkpoint: bringing the store's picture of the tree up to date, and logging what differed."""

import os
import stat
import time
from hashlib import sha256

from . import contents, descriptors
from .databases import SIDE_FILES
from .entries import COVERED, KINDS, ROOT, kind_of, pack, unpack
from .settings import Rules
from .store import OutOfTime, Store
from .walk import Listing, Row, Walk, stamp_of

_QUIET_FOR = 1.0  # seconds before progress is shown


def unfinished_name(root: str) -> str:
    """Return the name under which a restore writes a file before it moves it into place.

    Such a file is never kept and always removed, so nobody else may come upon its name.
    """
    return f".task-planner-{sha256(os.fsencode(root)).hexdigest()[:16]}.tmp"


def checkpoint(store: Store, rules: Rules, *, bounded: bool = False) -> int:
    """Look at the tree, and return the checkpoint's number. `bounded` refuses a huge tree."""
    look = _Look(store, rules)
    try:
        look.run(bounded)
    except OutOfTime:
        look.write()
        store.commit()  # so that the next try has less to do
        raise
    finally:
        descriptors.release()
    look.write()
    store.set_fact("mark", look.mark)
    return look.mark


class _Look:
    def __init__(self, store: Store, rules: Rules) -> None:
        self.mark: int = store.fact("mark", 0) + 1
        self._store, self._rules, self._db = store, rules, store.db
        self._root = os.path.join(store.settings.root, "")
        self._unfinished = unfinished_name(store.settings.root)
        self._device = os.stat(store.settings.store).st_dev
        self._began = time.time_ns()
        self._is_first = not self._db.execute("SELECT 1 FROM entries").fetchone()
        # With no change open, what differs is somebody's own work, and no undo will ask for it.
        self._logs = bool(self._db.execute("SELECT 1 FROM records WHERE end IS NULL").fetchone())
        self._entries: list[tuple[bytes, bytes, int | None, bytes]] = []
        self._seals: list[tuple[bytes, bytes | None, int | None, bytes | None]] = []
        self._garbage = 0
        if store.fact("rules") != list(rules.stated):
            store.set_fact("rules", rules.stated)
            store.set_fact("root", store.settings.root)
            self._db.execute("DELETE FROM seals")

    def run(self, bounded: bool) -> None:
        walk = Walk(self._store, self._rules, bounded=bounded)
        walk.run()
        self._unreadable = walk.unreadable
        self._in_use = (walk.changed and descriptors.inodes_in_use()) or set()
        tell, due = self._store.settings.on_progress, time.monotonic() + _QUIET_FOR
        done, total, told = 0, sum(len(each.rows) for each in walk.changed), False
        for listing in walk.changed:
            self._seal(listing, settled=self._compare(listing.folder, listing.rows))
            done += len(listing.rows)
            if len(self._entries) > 5000:
                self.write()
            if tell and done < total and time.monotonic() > due:
                tell(done, total)
                due, told = time.monotonic() + _QUIET_FOR / 4, True
        if tell and told:
            tell(total, total)

    def write(self) -> None:
        self._store.flush()
        self._db.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?)", self._entries)
        self._db.executemany("REPLACE INTO seals VALUES (?, ?, ?, ?)", self._seals)
        if self._garbage:
            self._store.set_fact("garbage", self._store.fact("garbage", 0) + self._garbage)
        self._entries, self._seals, self._garbage = [], [], 0

    def _compare(self, folder: str, rows: list[Row]) -> bool:
        """Bring a folder's entries up to date, and say whether each now has a stamp."""
        key = os.fsencode(folder)
        query = "SELECT CAST(name AS BLOB), stamp, entry FROM entries WHERE folder = ?"
        known = {} if self._is_first else {r[0]: r[1:] for r in self._db.execute(query, (key,))}
        sides = {row[0]: row for row in rows if row[0].endswith(SIDE_FILES)}
        kinds: dict[str, str] = {}
        settled = True
        for row in sorted(rows) if sides else rows:  # a database comes before its side files
            name, its_rows = row[0], [row]
            beside = kinds.get(name.rpartition("-")[0], "file") if name in sides else "file"
            if name == self._unfinished or beside == "database":
                continue
            if sides:
                its_rows += filter(None, (sides.get(name + end) for end in SIDE_FILES[:2]))
            stamp = self._stamp(its_rows)
            settled = settled and stamp is not None
            raw_name = os.fsencode(name)
            old_stamp, old = known.pop(raw_name, (None, None))
            # The side files of a database that is not covered must not be restored without it.
            left_out = beside not in COVERED or self._rules.excludes(folder + name, name)
            same = old if stamp and stamp == old_stamp else None
            new = self._entry(folder + name, row, left_out, same)
            if new is None:
                settled = False
                if old:
                    known[raw_name] = (old_stamp, old)
                continue
            if sides:
                kinds[name] = KINDS[new[0]]
            if new != old or stamp != old_stamp:
                self._entries.append((key, raw_name, stamp, new))
            if new != old and (old or self._logs):
                self._differs(key + raw_name, old, new)
        for raw_name, (_, old) in known.items():
            self._db.execute("DELETE FROM entries WHERE folder = ? AND name = ?", (key, raw_name))
            self._differs(key + raw_name, old, None)
        return settled

    def _seal(self, listing: Listing, *, settled: bool) -> None:
        folder, own, rows, seal = listing
        stamp = own and self._stamp([own])
        settled = settled and not (own and stamp is None)
        names = None
        if stamp and self._stamps_folders(folder):
            names = os.fsencode("/".join(row[0] for row in rows))
        self._seals.append(
            (os.fsencode(folder), seal if settled else None, stamp if names else None, names)
        )

    def _stamps_folders(self, folder: str) -> bool:
        """Some shared and foreign file systems do not. The one that holds the store is trusted."""
        try:
            return os.name != "nt" and os.lstat(self._root + folder).st_dev == self._device
        except OSError:
            return False

    def _stamp(self, rows: list[Row]) -> int | None:
        """Return a number that any later write changes, or None if there is none yet.

        A write within the same step of the file system's clock would leave the stamp as it is.
        """
        for row in rows:
            if row[4] > self._began - (20_000_000 if row[4] % 10_000_000 else 2_100_000_000):
                return None
        return (stamp_of(rows[0]) if len(rows) == 1 else hash(tuple(map(stamp_of, rows)))) or None

    def _entry(self, path: str, row: Row, left_out: bool, same: bytes | None) -> bytes | None:
        """Return what a path holds, or None if it has just gone."""
        _, mode, size, mtime, _, inode, uid, gid = row
        is_file = stat.S_ISREG(mode)
        try:
            if left_out and path != ROOT:
                kind = "excluded"
            elif path in self._unreadable:
                kind = "unreadable"
            elif stat.S_ISDIR(mode):
                return pack("folder", mode, uid, gid, mtime, 0, b"")
            elif stat.S_ISLNK(mode):
                target = os.fsencode(os.readlink(self._root + path))
                return pack("link", mode, uid, gid, mtime, 0, target)
            elif not is_file or size > self._rules.max_file_bytes:
                kind = "large" if is_file else "special"
            elif same and kind_of(unpack(same)) in COVERED:
                return same
            else:
                if self._store.deadline:
                    self._store.check_deadline()
                in_use = inode in self._in_use
                kind, size, hashes = contents.keep(self._store, self._root + path, size, in_use)
                return pack(kind, mode, uid, gid, mtime, size, hashes)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except PermissionError:
            kind = "unreadable"
        return pack(kind, mode, uid, gid, mtime * is_file, size * is_file, b"%d" % inode)

    def _differs(self, path: bytes, old: bytes | None, new: bytes | None) -> None:
        kinds = [kind_of(unpack(entry)) for entry in (old, new)]
        self._log(path, old, new, wanted=kinds != ["plan", "plan"])
        if kinds[0] in ("folder", "unreadable") and kinds[1] not in ("folder", "unreadable"):
            span = (path + b"/", path + b"0")
            below = "WHERE folder >= ? AND folder < ?"
            query = f"SELECT folder, name, entry FROM entries {below}"
            for folder, name, entry in self._db.execute(query, span):
                self._log(folder + name, entry, None)
            self._db.execute(f"DELETE FROM entries {below}", span)
            self._db.execute(f"DELETE FROM seals {below}", span)

    def _log(
        self, path: bytes, old: bytes | None, new: bytes | None, *, wanted: bool = True
    ) -> None:
        if self._logs and wanted:
            self._db.execute("INSERT INTO deltas VALUES (?, ?, ?, ?)", (self.mark, path, old, new))
        elif (entry := unpack(old)) and entry.kind in COVERED:
            self._garbage += entry.size
