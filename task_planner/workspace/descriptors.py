"""Reading files without dropping this process's locks on them.

Closing any descriptor of a file ends all of the process's POSIX locks on it, and another process
could then corrupt a database that is in use here. So such a descriptor is parked, and used again.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_FLAGS = os.O_RDONLY | sum(getattr(os, f"O_{n}", 0) for n in ("NOFOLLOW", "NONBLOCK", "BINARY"))
_MOST_PARKED = 32

_parked: dict[int, int] = {}  # the inode of each descriptor


def open_file(path: str) -> int:
    if _parked:
        found = os.lstat(path)
        for file in [file for file, inode in list(_parked.items()) if inode == found.st_ino]:
            with suppress(KeyError, OSError):  # another thread has taken it
                if os.path.samestat(os.fstat(file), found):
                    del _parked[file]
                    os.lseek(file, 0, os.SEEK_SET)
                    return file
    return os.open(path, _FLAGS)


@contextmanager
def reading(path: str) -> Iterator[int]:
    """Lend a descriptor of a file that this process may have locked."""
    file = open_file(path)
    try:
        yield file
    finally:
        park(file)
        release()


def park(file: int) -> None:
    if os.name == "nt":
        os.close(file)
    else:
        _parked[file] = os.fstat(file).st_ino


def inodes_in_use() -> set[int] | None:
    """Return the inodes that the rest of this process has open, or None if that is not told."""
    try:
        files = set(map(int, os.listdir("/dev/fd"))) - _parked.keys()
    except OSError:
        return None
    inodes = set()
    for file in files:
        with suppress(OSError):
            inodes.add(os.fstat(file).st_ino)
    return inodes


def release() -> None:
    """Close the parked descriptors of files that nothing else here has open."""
    threading = sys.modules.get("threading")
    # Another thread could open and lock the file between the look and the closing.
    alone = threading is None or threading.active_count() == 1
    if len(_parked) > (0 if alone else _MOST_PARKED) and (in_use := inodes_in_use()) is not None:
        for file, inode in list(_parked.items()):
            if inode not in in_use and _parked.pop(file, None) is not None:
                os.close(file)
