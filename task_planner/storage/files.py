"""The store for a path: `plan.json`, with its journal and its lock beside it."""

import errno
import json
import os
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ..base.jsontext import check_size, decode, read_bytes
from ..base.text import visible
from ..errors import PlanFormatError, PlanLockedError
from .lock import file_lock

_BINARY = getattr(os, "O_BINARY", 0)
_PIECE = 2**20  # characters to encode at a time, so that a long text is not in memory twice


class FileStore:
    """A `PlanStore` on three files at the real path, so that all links to a plan share them."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self.path = os.path.realpath(path)
        self._journal: int | None = None
        self._journal_size = 0

    def __str__(self) -> str:
        return visible(self.name)

    @contextmanager
    def lock(self, *, shared: bool = False) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                stack.enter_context(file_lock(self.path + ".lock", shared=shared))
            except FileNotFoundError:
                raise FileNotFoundError(errno.ENOENT, "No such folder", self.name) from None
            except PermissionError:
                if not shared:
                    raise
                raise PlanLockedError("another user holds the plan's lock") from None
            if not shared:
                stack.callback(self._close_journal)
            yield

    def load(self) -> tuple[str | None, str]:
        # In this order, the journal is never older than the plan file.
        plan = _read(self.path)
        return None if plan is None else decode(plan, self.name), self.load_journal()

    def load_journal(self) -> str:
        return (_read(self.path + ".journal") or b"").decode("utf-8-sig", "replace")

    def save(self, text: str) -> None:
        write_atomically(self.path, text)

    def append(self, text: str) -> None:
        if self._journal is None:
            self._journal = self._open_journal()
        data = text.encode()
        self._journal_size += len(data)
        check_size(self._journal_size, self.name + ".journal")
        _write(self._journal, data)
        os.fsync(self._journal)

    def _open_journal(self) -> int:
        path = self.path + ".journal"
        old = _read(path) or b""
        tail = old[old.rfind(b"\n") + 1 :]
        self._journal_size = len(old)
        file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | _BINARY, 0o600)
        try:
            if not old:
                _sync_folder(path)
            elif is_torn(tail.decode("utf-8-sig", "replace")):
                os.ftruncate(file, len(old) - len(tail))
            elif tail:
                _write(file, b"\n")
        except BaseException:
            os.close(file)
            raise
        return file

    def _close_journal(self) -> None:
        file, self._journal = self._journal, None
        if file is not None:
            os.close(file)


def is_torn(tail: str) -> bool:
    """Say whether the text after a journal's last newline is a record that was cut off."""
    try:
        return bool(tail) and not isinstance(json.loads(tail), dict)
    except (ValueError, RecursionError):
        return True


def write_atomically(path: str, text: str) -> None:
    """Replace a file, or leave it as it was. The caller holds its lock."""
    folder, name = os.path.split(path)
    scratch = os.path.join(folder, f".{name}.tmp")
    with suppress(FileNotFoundError):
        os.unlink(scratch)  # left by a writer that was killed
    file = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o600)
    try:
        try:
            _copy_owner_and_mode(path, scratch)
            for start in range(0, len(text), _PIECE):
                _write(file, text[start : start + _PIECE].encode())
            check_size(os.fstat(file).st_size, path)
            os.fsync(file)
        finally:
            os.close(file)
        _replace(scratch, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(scratch)
        raise
    _sync_folder(path)


def _read(path: str) -> bytes | None:
    try:
        return read_bytes(path)
    except FileNotFoundError:
        return None


def _write(file: int, data: bytes) -> None:
    written = os.write(file, data)
    while written < len(data):
        written += os.write(file, data[written:])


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


def _replace(source: str, target: str) -> None:
    for _ in range(200 if os.name == "nt" else 0):  # Windows refuses while a watcher reads
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.025)
    return os.replace(source, target)


def _sync_folder(path: str) -> None:
    """Make a new name in a folder durable, where the system can."""
    try:
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
    except PermissionError:
        return
    try:
        os.fsync(folder)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(folder)
