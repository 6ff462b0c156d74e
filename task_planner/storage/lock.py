"""An operating-system lock on a side file. It dies with its process."""

import errno
import hashlib
import importlib
import os
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..base.hints import Any
from ..base.system import patiently
from ..errors import PlanLockedError, Refusal

# Windows has no shared locks, so a writer locks all of these bytes and a watcher any one.
_WINDOWS_BYTES = 64
_BUSY = (errno.EACCES, errno.EAGAIN, errno.EDEADLK)
_TAKEN = "the plan is locked: another process or thread is working on it"
# The layout of `struct flock`.
_FLOCK = {
    "linux": ("hhqqi0q", ("type", "whence", "start", "length", "pid")),
    "darwin": ("qqihh", ("start", "length", "pid", "type", "whence")),
}

_open_locks: "set[Lock]" = set()
_fork_hook_set = False


@contextmanager
def file_lock(path: str, *, shared: bool = False, wait: float = 0.0) -> Iterator[None]:
    """Hold the lock at `path`, or raise `PlanLockedError` after trying for `wait` seconds."""
    lock, deadline = Lock(path, shared=shared), time.monotonic() + wait
    try:
        while True:
            try:
                lock.acquire()
                break
            except PlanLockedError:
                if time.monotonic() >= deadline:
                    raise
            lock.release()  # it may have got the file, and not the name
            time.sleep(0.005)
        yield
    finally:
        lock.release()


class Lock:
    """A lock on a file, and on its name in its folder, which holds even if the file is deleted.

    The exclusive holder creates the file and removes it. A shared holder creates nothing, so it
    learns that no writer is there but does not keep one out.
    """

    def __init__(self, path: str, *, shared: bool = False) -> None:
        self.path = path
        self._shared = shared
        self._system = _system()
        self._file: int | None = None
        self._folder: int | None = None
        self._locked: os.stat_result | None = None  # which file that is, once it is locked
        self._span = 0  # how many bytes of the file are locked
        self._noted = False
        self._pid = os.getpid()  # a forked child only closes, or it would unlock for its parent too

    def acquire(self) -> None:
        """Take the lock, or take it again once its file is gone. Whatever happens, `release` it."""
        _close_in_forks()
        _open_locks.add(self)
        while not self.is_in_place():  # its last holder may remove it while we lock it
            self._close_file()
            try:
                patiently(self._open_file)
            except FileNotFoundError:
                if self._shared:
                    break
                raise
            assert self._file is not None
            self._span = _lock_file(self._system, self._file, self._shared)
            self._locked = os.fstat(self._file)
        if sys.platform in _FLOCK and hasattr(self._system, "F_OFD_SETLK"):
            with suppress(OSError):  # not every file system locks folders
                self._lock_name()

    def is_in_place(self) -> bool:
        """Say whether the file that is locked is still the one at the path."""
        try:
            return self._locked is not None and os.path.samestat(self._locked, os.stat(self.path))
        except FileNotFoundError:
            return False

    def note(self, line: str) -> None:
        """Leave a line in the file, for `read_note` to find if this process is killed."""
        if self._file is not None and hasattr(os, "pwrite"):  # on Windows nobody could read it
            os.pwrite(self._file, f"{line}\n".encode(), 0)
            self._noted = True

    def release(self) -> None:
        """Give up whatever is held. After an interruption it can be called again."""
        self._close_folder()
        unneeded = False
        with suppress(OSError):  # an earlier holder's note stays until another replaces it
            unneeded = self.is_in_place() and (self._noted or not read_note(self.path))
        # POSIX must remove the file while it is locked. Windows can only remove it once nobody has
        # it open, which is just as safe.
        if os.name == "nt":
            self._close_file()
        if unneeded and not self._shared and self._pid == os.getpid():
            with suppress(OSError):
                os.unlink(self.path)
        self._close_file()
        _open_locks.discard(self)

    def _open_file(self) -> None:
        flags = os.O_RDONLY if self._shared else os.O_RDWR | os.O_CREAT
        self._file = os.open(self.path, flags, 0o600)  # kept at once, or Ctrl-C would lose it

    def _lock_name(self) -> None:
        """Lock the byte of the folder that stands for the file's name.

        A folder takes only shared locks, so a writer first asks whether anybody has one.
        """
        system, folder = self._system, os.path.dirname(self.path)
        if self._folder is not None and os.path.samestat(os.fstat(self._folder), os.stat(folder)):
            return
        self._close_folder()
        self._folder = os.open(folder, os.O_RDONLY)
        if self._control(system.F_OFD_GETLK, system.F_WRLCK) == system.F_RDLCK:
            self._close_folder()
            raise PlanLockedError(_TAKEN)
        if not self._shared:
            self._control(system.F_OFD_SETLK, system.F_RDLCK)

    def _control(self, command: int, kind: int) -> int:
        """Call `fcntl` about that byte, and return the kind of lock in its answer."""
        name_hash = hashlib.sha256(os.fsencode(os.path.basename(self.path))).digest()
        byte = int.from_bytes(name_hash[:7], "big")
        values = {"type": kind, "whence": os.SEEK_SET, "start": byte, "length": 1, "pid": 0}
        layout, fields = _FLOCK[sys.platform]
        question = struct.pack(layout, *(values[field] for field in fields))
        answer = struct.unpack(layout, self._system.fcntl(self._folder, command, question))
        return int(answer[fields.index("type")])

    def _close_file(self) -> None:
        self._locked = None
        if self._file is not None and self._span and self._pid == os.getpid():
            with suppress(OSError):
                if hasattr(self._system, "flock"):
                    self._system.flock(self._file, self._system.LOCK_UN)
                else:
                    self._system.locking(self._file, self._system.LK_UNLCK, self._span)
        file, self._file, self._span = self._file, None, 0
        if file is not None:
            os.close(file)

    def _close_folder(self) -> None:
        if self._folder is not None and self._pid == os.getpid():
            with suppress(OSError):
                self._control(self._system.F_OFD_SETLK, self._system.F_UNLCK)
        folder, self._folder = self._folder, None
        if folder is not None:
            os.close(folder)


def read_note(path: str) -> str:
    """Return the last line that a holder of the lock at `path` noted, or ""."""
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            return file.readline(2**16).strip()
    except OSError:
        return ""


def _system() -> Any:
    for name in ("fcntl", "msvcrt"):
        with suppress(ImportError):
            return importlib.import_module(name)
    raise Refusal("no_lock", "this system has neither fcntl nor msvcrt, so files cannot be locked")


def _lock_file(system: Any, file: int, shared: bool) -> int:
    """Lock the file, and return how many bytes from its position that took."""
    flock = hasattr(system, "flock")
    span = 1 if shared else _WINDOWS_BYTES
    for offset in range(_WINDOWS_BYTES if shared and not flock else 1):
        try:
            if flock:
                system.flock(file, (system.LOCK_SH if shared else system.LOCK_EX) | system.LOCK_NB)
            else:
                os.lseek(file, offset, os.SEEK_SET)
                system.locking(file, system.LK_NBLCK, span)
            return span
        except OSError as error:
            if error.errno not in _BUSY:
                raise
    raise PlanLockedError(_TAKEN)


def _close_in_forks() -> None:
    """A forked child shares its parent's locks, and would keep them after the parent's death."""
    global _fork_hook_set
    if not _fork_hook_set and hasattr(os, "register_at_fork"):
        _fork_hook_set = True
        os.register_at_fork(after_in_child=_release_all)


def _release_all() -> None:
    for lock in list(_open_locks):
        lock.release()
