"""Listing the tree, as fast as `stat` allows, to find the folders in which something differs."""

import marshal
import os
import stat
from collections import Counter
from contextlib import suppress
from hashlib import sha256
from itertools import islice

from ..base.hints import NamedTuple
from ..base.text import listing, visible
from ..errors import Refusal
from .entries import ROOT
from .settings import Rules
from .store import Store

MOST_PATHS = 500_000
_WINDOWS = os.name == "nt"

# Name, mode, size, mtime, ctime, inode, owner, group. No program can set ctime, so it tells of a
# rewrite that keeps the size and the time.
Row = tuple[str, int, int, int, int, int, int, int]


class Listing(NamedTuple):
    folder: str  # "" or "a/b/"
    own: Row | None  # the folder in its parent's listing
    rows: list[Row]
    seal: bytes  # a hash of the three


class Walk:
    """One pass over the tree. A folder comes after its parent."""

    def __init__(self, store: Store, rules: Rules, *, bounded: bool) -> None:
        self.changed: list[Listing] = []
        self.unreadable: set[str] = set()
        self._store, self._rules, self._bounded = store, rules, bounded
        self._paths = self._bytes = 0

    def run(self) -> None:
        db, root = self._store.db, self._store.settings.root
        seals = {seal for (seal,) in db.execute("SELECT seal FROM seals")}
        # A folder's stamp changes with any name in it, and listing it takes longer than `stat`.
        names = dict(db.execute("SELECT stamp, names FROM seals WHERE stamp IS NOT NULL"))
        prefix, excludes = os.path.join(root, ""), self._rules.excludes
        if self._bounded and not seals:
            self._count_names(prefix)
        todo: list[tuple[str, Row | None]] = [("", None)]
        while todo:
            folder, own = todo.pop()
            try:
                rows = _list(prefix + folder, names.get(stamp_of(own))) if own else _list_root(root)
            except PermissionError:
                if not folder:
                    raise
                self.unreadable.add(folder[:-1])
                continue
            for row in rows:
                if row[1] & 0o170000 == 0o040000 and row[0] != ROOT:
                    path = folder + row[0]
                    if not excludes(path, row[0]):
                        todo.append((path + "/", row))
            seal = sha256(marshal.dumps((folder, own, rows), 2)).digest()
            if seal not in seals:
                self.changed.append(Listing(folder, own, rows, seal))
                self._count(folder, rows)
            if self._store.deadline:
                self._store.check_deadline()

    def _count_names(self, prefix: str) -> None:
        """Refuse a huge tree before any `stat`, which takes most of the time of a walk."""
        counts, left, todo = Counter[str](), MOST_PATHS, [""]
        while todo:
            folder = todo.pop()
            top = folder.partition("/")[0]
            with suppress(OSError), os.scandir(prefix + folder) as found:
                entries = list(islice(found, MOST_PATHS + 1))
                counts.update({top: len(entries)} if top else (each.name for each in entries))
                if (left := left - len(entries)) < 0:
                    raise self._too_large(counts, by_count=True)
                for name in (each.name for each in entries if _is_folder(each)):
                    if not self._rules.excludes(folder + name, name):
                        todo.append(f"{folder}{name}/")
            self._store.check_deadline()

    def _count(self, folder: str, rows: list[Row]) -> None:
        self._paths += len(rows)
        self._bytes += self._size(folder, rows)
        budget = self._store.settings.max_store_bytes
        if self._bounded and (self._paths > MOST_PATHS or self._bytes > budget):
            by_count = self._paths > MOST_PATHS
            raise self._too_large(self._weights(by_count=by_count), by_count=by_count)

    def _size(self, folder: str, rows: list[Row]) -> int:
        limit, excludes = self._rules.max_file_bytes, self._rules.excludes
        return sum(
            row[2]
            for row in rows
            if stat.S_ISREG(row[1]) and row[2] <= limit and not excludes(folder + row[0], row[0])
        )

    def _weights(self, *, by_count: bool) -> Counter[str]:
        weights = Counter[str]()
        for folder, _, rows, _ in self.changed:
            for part in [rows] if folder else [[row] for row in rows]:
                name = folder.partition("/")[0] or part[0][0]
                weights[name] += len(part) if by_count else self._size(folder, part)
        return weights

    def _too_large(self, weights: Counter[str], *, by_count: bool) -> Refusal:
        settings, most = self._store.settings, weights.most_common(5)
        largest = listing([name for name, weight in most if weight * 20 >= most[0][1]])
        limit = f"{MOST_PATHS:,} files" if by_count else f"{settings.max_store_bytes:,} bytes"
        return Refusal(
            "no_checkpoint",
            visible(
                f"the workspace {settings.root} is too large: it holds over {limit}. Choose a "
                f"folder inside it{'' if by_count else ', raise max_store_bytes'}, or exclude "
                f"what is largest so far: {largest}"
            ),
        )


def stamp_of(row: Row) -> int:
    return hash(row[1:])


def _list(folder: str, known: bytes | None = None) -> list[Row]:
    """Return a folder's rows. `known` has its names, joined by slashes, if they are on record."""
    try:
        names = os.fsdecode(known).split("/") if known else os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    rows = []
    for name in names:
        try:
            s = os.lstat(folder + name)
        except (FileNotFoundError, NotADirectoryError):
            continue  # it has just gone
        rows.append(
            (name, s.st_mode, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino, s.st_uid, s.st_gid)
        )
        if _WINDOWS:
            rows[-1] = _on_windows(rows[-1], s)
    return rows


def _list_root(root: str) -> list[Row]:
    """The root is listed among its own contents, so that it too can be brought back."""
    if os.path.islink(root) or not os.path.isdir(root):
        return []
    prefix = os.path.join(root, "")
    return _list(prefix, ROOT.encode()) + _list(prefix)


def _on_windows(row: Row, found: os.stat_result) -> Row:
    """There, ctime is when a file was made, and a junction looks like a folder."""
    return row[0], 0 if _is_junction(found) else row[1], row[2], row[3], max(row[3:5]), *row[5:]


def _is_junction(found: os.stat_result) -> bool:
    return getattr(found, "st_reparse_tag", 0) == 0xA0000003


def _is_folder(entry: os.DirEntry[str]) -> bool:
    is_folder = entry.is_dir(follow_symlinks=False)
    return is_folder and not (_WINDOWS and _is_junction(entry.stat(follow_symlinks=False)))
