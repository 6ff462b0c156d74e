"""The scripts in a workspace, which the check reads like the commands that run them."""

import os
import stat
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Collection
from contextlib import suppress
from hashlib import sha256

from ..readers.footprint import ScriptSource
from . import descriptors
from .coverage import locate
from .settings import Settings

MOST_TEXT = 2**20  # bytes; a longer script is only hashed


class Scripts:
    """Reads each script once, so that its hash is that of the text which was checked."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._seen: dict[str, tuple[str | None, str | None]] = {}

    def text(self, path: str) -> str | None:
        return self._look(path)[0]

    def hash(self, path: str) -> str | None:
        """Return None for what is no file in the workspace."""
        return self._look(path)[1]

    def without(self, hidden: Collection[str]) -> ScriptSource:
        return lambda path: None if path in hidden else self.text(path)

    def _look(self, path: str) -> tuple[str | None, str | None]:
        if path not in self._seen:
            self._seen[path] = None, None
            with suppress(OSError, ValueError):
                if place := locate(self._settings, path):
                    self._seen[path] = self._read(os.path.join(self._settings.root, place))
        return self._seen[path]

    def _read(self, path: str) -> tuple[str | None, str | None]:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            return None, None
        digest, start = sha256(), b""
        with descriptors.reading(path) as file:
            while data := os.read(file, MOST_TEXT):
                digest.update(data)
                start += data if len(start) <= MOST_TEXT else b""
        return _decoded(start) if len(start) <= MOST_TEXT else None, digest.hexdigest()


def _decoded(data: bytes) -> str | None:
    is_wide = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    return None if "\0" in text[:1000] else text
