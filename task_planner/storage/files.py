"""The store for a path: `plan.json`, with its journal and its lock beside it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..base.jsontext import decode
from ..base.system import real_file
from ..base.text import visible
from ..errors import PlanLockedError
from .disk import read
from .journal import is_damaged
from .lock import Lock, read_note
from .writer import Writer, stamp_at


def stamp_of(path: str) -> object:
    """Return what changes when a file is written, replaced or given another mode."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def plan_stamp(path: str) -> object:
    return stamp_of(path), stamp_of(path + ".journal")


class FileStore:
    """A `PlanStore` on three files at the real path, so that all links to a plan share them."""

    def __init__(self, path: str | os.PathLike[str], real_path: str | None = None) -> None:
        self.name = os.fspath(path)
        self.path = real_path or real_file(path)
        self._locks: list[Lock] = []
        self._writer: Writer | None = None

    def __str__(self) -> str:
        return visible(self.name)

    @contextmanager
    def lock(self, *, shared: bool = False) -> Iterator[None]:
        lock = Lock(self.path + ".lock", shared=shared)
        try:
            if not shared:
                self._locks.append(lock)
            self._acquire(lock, shared)
            if not shared:
                self._writer = Writer(self.path, lock)
            yield
        finally:
            try:
                self._release(lock)
            except BaseException:  # Ctrl-C
                self._release(lock)
                raise

    def unlock(self) -> None:
        """Give up the writer's lock, even if Ctrl-C kept `lock` from ending."""
        for lock in self._locks[:]:
            self._release(lock)

    def _release(self, lock: Lock) -> None:
        if (writer := self._writer) and writer.lock is lock:
            writer.close()
            self._writer = None
        lock.release()
        if lock in self._locks:
            self._locks.remove(lock)

    def _acquire(self, lock: Lock, shared: bool) -> None:
        try:
            lock.acquire()
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, "No such folder", self.name) from None
        except PermissionError:
            if not shared:
                raise
            raise PlanLockedError("another user holds the plan's lock") from None

    def load(self) -> tuple[str | None, str]:
        # In this order, the journal is never older than the plan file.
        writer, stamp, data = self._writer, stamp_at(self.path), read(self.path)
        text = None if data is None else decode(data, self.name)
        if writer:
            writer.has_read(text, stamp)
        return text, self.load_journal()

    def load_journal(self) -> str:
        path = self.path + ".journal"
        writer, stamp, data = self._writer, stamp_at(path), read(path)
        text = (data or b"").decode("utf-8-sig", "replace")
        if self.last_seal() not in text and is_damaged(text):
            stamp, text = None, ""  # it was overwritten during a run, and counts as missing
        if writer:
            writer.has_read_journal(text, stamp)
        return text

    def last_seal(self) -> str:
        """Return the seal of the last record of a writer that is at work, or was killed."""
        return read_note(self.path + ".lock")

    def save(self, text: str) -> None:
        assert self._writer, "needs the lock"
        self._writer.save(text)

    def append(self, text: str) -> None:
        assert self._writer, "needs the lock"
        self._writer.append(text)
