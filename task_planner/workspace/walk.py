"""Listing the tree, as fast as `stat` allows, to find the folders in which something differs."""

import marshal
import os
import stat
from collections import Counter
from contextlib import suppress
from hashlib import sha256

from ..base.text import listing, visible
from ..errors import Refusal
from .entries import ROOT
from .settings import Rules
from .store import Store

MOST_PATHS = 500_000

# Name, mode, size, mtime, ctime, inode, owner, group. No program can set ctime, so it tells of a
# rewrite that keeps the size and the time.
Row = tuple[str, int, int, int, int, int, int, int]


class Walk:
    """One pass over the tree. A folder is named "" or "a/b/", and comes after its parent."""

    def __init__(self, store: Store, rules: Rules, *, bounded: bool) -> None:
        self.changed: list[tuple[str, list[Row], bytes]] = []  # with the seal of its rows
        self.unreadable: set[str] = set()
        self._store, self._rules, self._bounded = store, rules, bounded
        self._paths = self._bytes = 0

    def run(self) -> None:
        seals = {seal for (seal,) in self._store.db.execute("SELECT seal FROM seals")}
        root, excludes = os.path.join(self._store.settings.root, ""), self._rules.excludes
        todo = [""]
        while todo:
            folder = todo.pop()
            try:
                rows = _list(root + folder) if folder else _list_root(self._store.settings.root)
            except PermissionError:
                if not folder:
                    raise
                self.unreadable.add(folder[:-1])
                continue
            for row in rows:
                if row[1] & 0o170000 == 0o040000 and row[0] != ROOT:
                    path = folder + row[0]
                    if not excludes(path, row[0]):
                        todo.append(path + "/")
            seal = sha256(marshal.dumps((folder, rows), 2)).digest()
            if seal not in seals:
                self.changed.append((folder, rows, seal))
                self._count(folder, rows)
            if self._store.deadline:
                self._store.check_deadline()

    def _count(self, folder: str, rows: list[Row]) -> None:
        self._paths += len(rows)
        self._bytes += self._size(folder, rows)
        budget = self._store.settings.max_store_bytes
        if self._bounded and (self._paths > MOST_PATHS or self._bytes > budget):
            raise self._too_large(by_count=self._paths > MOST_PATHS)

    def _size(self, folder: str, rows: list[Row]) -> int:
        limit, excludes = self._rules.max_file_bytes, self._rules.excludes
        return sum(
            row[2]
            for row in rows
            if stat.S_ISREG(row[1]) and row[2] <= limit and not excludes(folder + row[0], row[0])
        )

    def _too_large(self, *, by_count: bool) -> Refusal:
        settings, weights = self._store.settings, Counter[str]()
        for folder, rows, _ in self.changed:
            for part in [rows] if folder else [[row] for row in rows]:
                name = folder.partition("/")[0] or part[0][0]
                weights[name] += len(part) if by_count else self._size(folder, part)
        most = weights.most_common(5)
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


def _list(folder: str) -> list[Row]:
    if os.name != "nt":  # where a listing's facts can be stale, and a junction looks like a folder
        try:
            with os.scandir(folder) as found:
                return [
                    (
                        entry.name,
                        (s := entry.stat(follow_symlinks=False)).st_mode,
                        s.st_size,
                        s.st_mtime_ns,
                        s.st_ctime_ns,
                        s.st_ino,
                        s.st_uid,
                        s.st_gid,
                    )
                    for entry in found
                ]
        except (FileNotFoundError, NotADirectoryError):
            pass  # something went away meanwhile
    rows = []
    with suppress(FileNotFoundError, NotADirectoryError):
        for name in os.listdir(folder):
            with suppress(FileNotFoundError):
                rows.append(row_of(folder + name, name))
    return rows


def _list_root(root: str) -> list[Row]:
    """The root is listed among its own contents, so that it too can be brought back."""
    if os.path.islink(root) or not os.path.isdir(root):
        return []
    return [row_of(root, ROOT), *_list(os.path.join(root, ""))]


def row_of(path: str, name: str) -> Row:
    s = os.lstat(path)
    is_junction = getattr(s, "st_reparse_tag", 0) == 0xA0000003
    mode = 0 if is_junction else s.st_mode
    changed = max(s.st_ctime_ns, s.st_mtime_ns) if os.name == "nt" else s.st_ctime_ns
    return name, mode, s.st_size, s.st_mtime_ns, changed, s.st_ino, s.st_uid, s.st_gid
