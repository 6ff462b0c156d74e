"""What an import is resolved against: the files that were read, and the settings around them."""

import json
import os
import posixpath
from collections.abc import Collection
from typing import Any, NamedTuple

from ...base.lenient import mend, parse_lenient
from ...base.text import visible
from ...errors import PlanFormatError
from ..reading import read_file

# Closing marks are optional throughout, so that no text is searched twice for a missing one.
STRING = r""" "[^"\\\n]*(?:\\.[^"\\\n]*)*"? | '[^'\\\n]*(?:\\.[^'\\\n]*)*'? """


class Found(NamedTuple):
    """Where an import leads. One of a third party, or of a file left out, has no files."""

    files: Collection[str] = ()
    missing: str = ""  # its name, if it points into the project and nothing is there


class Project:
    """Paths are absolute, with `/`.

    Settings come from the disk, since they also hold when they are excluded or lie above the scan.
    """

    def __init__(self, files: Collection[str]) -> None:
        self.files = files
        self.warnings: set[str] = set()
        self._objects: dict[str, dict[str, Any]] = {}
        self._listings: dict[str, Collection[str]] = {}

    def names_in(self, folder: str) -> Collection[str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = set(os.listdir(folder + "/"))
            except (OSError, ValueError):
                self._listings[folder] = ()
        return self._listings[folder]

    def has(self, path: str) -> bool:
        """Say whether a file is on the disk, be it read or not."""
        folder, _, name = path.rpartition("/")
        return name in self.names_in(folder) and os.path.isfile(path)

    def text(self, path: str) -> str:
        """Return the text of a settings file, which is empty if there is none."""
        try:
            content = read_file(path, whole=True) if self.has(path) else None
        except OSError as error:
            self.warnings.add(f"{visible(path)}: {error.strerror}")
            return ""
        return content[0].replace("\r\n", "\n").replace("\r", "\n") if content else ""

    def json(self, path: str) -> dict[str, Any]:
        """Return the object in a settings file. As in TypeScript, a repeated key is no error."""
        if path not in self._objects:
            text = self.text(path)
            try:
                value = parse_lenient(text or "{}", path)
            except PlanFormatError as error:
                try:  # the brackets make one value of the object and the comments around it
                    value = next(iter(json.loads(mend(f"[{text}\n]", 0).json)), None)
                except (ValueError, RecursionError):
                    value = None
                    self.warnings.add(str(error))
            self._objects[path] = table(value)
        return self._objects[path]


def join(folder: str, path: str) -> str:
    path = path.replace("\\", "/")
    if not os.path.isabs(path):  # which on Windows may start with a drive
        path = posixpath.join(folder + "/", path)
    return posixpath.normpath(path).rstrip("/")


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Return the texts in a setting, in order: it may be one, or nest lists and conditions."""
    found, pending = [], [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, list | dict):
            pending += reversed(value.values() if isinstance(value, dict) else value)
    return found


def match(patterns: dict[str, Any], name: str) -> tuple[str, list[str]]:
    """Return the key that fits a name best, or "", and its targets with the `*` filled in."""
    if name in patterns:
        return name, strings(patterns[name])
    fits = [
        (len(start), len(end), key)
        for key in patterns
        for start, star, end in [key.partition("*")]
        if star and name.startswith(start) and name[len(start) :].endswith(end)
    ]
    if not fits:
        return "", []
    before, after, key = max(fits)
    middle = name[before : len(name) - after]
    return key, [target.replace("*", middle) for target in strings(patterns[key])]
