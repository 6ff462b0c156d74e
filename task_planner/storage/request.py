"""`plan.json.cancel`: how a process that lacks the lock asks its holder to cancel the plan."""

import hmac
import json
import os
from contextlib import suppress

from .disk import BINARY, sync, write
from .files import FileStore

_MOST_CHARACTERS = 2**20


class CancelRequest:
    """It stays until it is withdrawn, so it outlasts both its writer and a run that is killed."""

    def __init__(self, store: FileStore, task_id: str, key: bytes | None) -> None:
        self._plan_path, self._path = store.path, store.path + ".cancel"
        self._task_id = task_id
        self._key = key

    def leave(self, by: str, reason: str) -> None:
        if self.read():
            return
        self.withdraw()  # one that is torn, or is about a plan that had this path before
        said = [self._task_id, by, reason[: _MOST_CHARACTERS // 16]]
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY
        with suppress(FileExistsError):  # somebody else asks just now
            file = os.open(self._path, flags, os.stat(self._plan_path).st_mode & 0o666)
            try:
                write(file, json.dumps([*said, self._sign(said)]))
                sync(file)
            finally:
                os.close(file)

    def read(self) -> tuple[str, str] | None:
        """Return who asks and why. Anybody may, but a name without the key is only a claim."""
        if not os.access(self._path, os.F_OK):  # asked before each step, and this is quickest
            return None
        try:
            with open(self._path, encoding="ascii") as file:
                task_id, by, reason, mac = map(str, json.loads(file.read(_MOST_CHARACTERS)))
        except (OSError, ValueError, TypeError, RecursionError):
            return None
        if self._key and not hmac.compare_digest(
            ascii(mac), ascii(self._sign([task_id, by, reason]))
        ):
            by += " (without the key)"
        return (by, reason) if task_id == self._task_id else None

    def withdraw(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)

    def _sign(self, said: list[str]) -> str:
        text = f"cancel {json.dumps(said)}".encode()
        return hmac.digest(self._key, text, "sha256").hex() if self._key else ""
