"""An operating-system lock on a side file. It dies with its process."""

import errno
import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..errors import PlanLockedError, Refusal

# Windows has no shared locks, so a writer locks all of these bytes and a watcher any one.
_WINDOWS_BYTES = 64
_BUSY = (errno.EACCES, errno.EAGAIN, errno.EDEADLK)

_open_files: set[int] = set()
_fork_hook_set = False


@contextmanager
def file_lock(path: str, *, shared: bool = False) -> Iterator[None]:
    """Hold the lock at `path`, or raise `PlanLockedError` at once.

    The exclusive holder creates the file and removes it. A shared holder creates nothing, so it
    learns that no writer is there but does not keep one out.
    """
    system, pid = _system(), os.getpid()
    try:
        file, span = _acquire(system, path, shared)
    except FileNotFoundError:
        if not shared:
            raise
        file, span = -1, 0
    try:
        yield
    finally:
        if file >= 0 and os.getpid() == pid:
            _release(system, file, span, None if shared else path)


def _system() -> Any:
    for name in ("fcntl", "msvcrt"):
        with suppress(ImportError):
            return importlib.import_module(name)
    raise Refusal("no_lock", "this system has neither fcntl nor msvcrt, so files cannot be locked")


def _acquire(system: Any, path: str, shared: bool) -> tuple[int, int]:
    _close_in_forks()
    while True:
        file = os.open(path, os.O_RDONLY if shared else os.O_RDWR | os.O_CREAT, 0o600)
        _open_files.add(file)
        try:
            span = _try_lock(system, file, shared)
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(file), os.stat(path)):
                    return file, span
        except BaseException:
            _close(file)
            raise
        _release(system, file, span, None)  # its last holder removed it meanwhile: start again


def _try_lock(system: Any, file: int, shared: bool) -> int:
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
    raise PlanLockedError("the plan is locked: another process or thread is working on it")


def _release(system: Any, file: int, span: int, remove: str | None) -> None:
    # POSIX must remove the file while it is locked. Windows can only remove it once nobody has it
    # open, which is just as safe.
    posix = os.name != "nt"
    with suppress(OSError):
        if remove and posix:
            os.unlink(remove)
    with suppress(OSError):
        if hasattr(system, "flock"):
            system.flock(file, system.LOCK_UN)
        else:
            system.locking(file, system.LK_UNLCK, span)
    _close(file)
    with suppress(OSError):
        if remove and not posix:
            os.unlink(remove)


def _close(file: int) -> None:
    _open_files.discard(file)
    os.close(file)


def _close_in_forks() -> None:
    """A forked child shares its parent's locks, and would keep them after the parent's death."""
    global _fork_hook_set
    if not _fork_hook_set and hasattr(os, "register_at_fork"):
        _fork_hook_set = True
        os.register_at_fork(after_in_child=_close_all)


def _close_all() -> None:
    while _open_files:
        os.close(_open_files.pop())
