"""Reading a file, and writes that survive a kill and a power cut."""

import errno
import os
import stat
import sys
from contextlib import suppress

from ..base.jsontext import check_size, read_bytes
from ..base.system import patiently
from ..base.text import visible
from ..errors import PlanFormatError

BINARY = getattr(os, "O_BINARY", 0)
_PIECE = 2**20  # characters to encode at a time, so that a long text is not in memory twice
_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY)


def read(path: str) -> bytes | None:
    try:
        return read_bytes(path)
    except FileNotFoundError:
        return None


def write_atomically(path: str, text: str) -> os.stat_result:
    """Replace a file, or leave it as it was, and describe the new one. Needs the file's lock."""
    folder, name = os.path.split(path)
    scratch = os.path.join(folder, f".{name}.tmp")
    with suppress(FileNotFoundError):
        _remove(scratch)  # left by a writer that was killed
    file = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, 0o600)
    try:
        try:
            _copy_owner_and_mode(path, scratch)
            write(file, text)
            written = os.fstat(file)
            check_size(written.st_size, path)
            sync(file)
        finally:
            os.close(file)
        patiently(lambda: os.replace(scratch, path), seconds=5)
    except BaseException:
        with suppress(OSError):
            _remove(scratch)
        raise
    sync_folder(folder)
    return written


def write(file: int, text: str) -> None:
    for start in range(0, len(text), _PIECE):
        data = text[start : start + _PIECE].encode()
        while data:
            data = data[os.write(file, data) :]


def sync(file: int) -> None:
    os.fsync(file)
    if sys.platform == "darwin":  # where `fsync` leaves the data in the drive's cache
        import fcntl

        try:
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in _CANNOT_SYNC:  # as on a network share
                raise


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except PermissionError:  # Windows does not remove a read-only file
        os.chmod(path, 0o600)
        os.unlink(path)


def _copy_owner_and_mode(source: str, target: str) -> None:
    try:
        old = os.stat(source)
    except FileNotFoundError:
        return
    if not stat.S_ISREG(old.st_mode):
        raise PlanFormatError(f"{visible(source)}: not a regular file, so it is not replaced")
    if hasattr(os, "chown"):
        with suppress(OSError):  # only root can give a file away
            os.chown(target, -1, old.st_gid)
            os.chown(target, old.st_uid, -1)
    os.chmod(target, stat.S_IMODE(old.st_mode))


def sync_folder(path: str) -> None:
    """Make a new name in a folder durable, where the system can."""
    try:
        folder = os.open(path, os.O_RDONLY)
    except PermissionError:
        return
    try:
        sync(folder)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise
    finally:
        os.close(folder)
