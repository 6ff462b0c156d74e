"""The paths that a call touches: sensitive ones, whole folders, and the workspace."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..readers import paths
from ..readers.effects import Effect
from ..readers.reading import Reading, shown, shown_all
from ..readers.words import split_words, word_set
from .codes import DANGER, finding
from .findings import Finding
from .parts import Part
from .references import PLACEHOLDER

SENSITIVE_PATHS = [*paths.SYSTEM_PATHS, *paths.STARTUP_PATHS, *paths.SECRET_PATHS]
SYSTEM_FOLDER = "a system folder"

_FOLDER_NAMES = ("cwd", "workdir", "working_dir", "working_directory")
_OUTPUTS = word_set("dest destination dst out outfile output save to")
_INPUTS = word_set("attachment attachments config from input key source src template")
# These read the path that they are given, unless its name says that it is an output.
_COPIES = word_set("archive attach backup compress copy cp import load send upload")
_MOVES = word_set("move mv rename")
# With one of these, only some of what a folder holds is deleted.
_FILTERS = word_set("age before days extension filter glob match name older pattern suffix")
_SUBJECTS = word_set("device disk drive location root source target targets volume")
_PATH_LIKE = re.compile(r"[/\\~$%.]|[A-Za-z]:(?:[/\\]|$)|file:|(?=\S*$)[^/\\]*[/\\]")
_UNSETTLED = re.compile(r"[$`]|%\w+%|^~[^/]|\{[^{}]*\.\.")
_REACHES = {"root": "the whole disk", "home": "a home folder", "system": SYSTEM_FOLDER}


class Places:
    """Checks paths against a list of sensitive ones, and against a workspace."""

    def __init__(self, sensitive: Iterable[Any], workspace: str | None) -> None:
        entries = [os.fsdecode(entry) for entry in sensitive]
        harmless_to_read = {*paths.SYSTEM_PATHS, *paths.STARTUP_PATHS}
        self._sensitive = paths.PathSet(entries)
        self._secret = paths.PathSet(entry for entry in entries if entry not in harmless_to_read)
        self._workspace = workspace

    def is_ordinary(self, value: str) -> bool:
        """Say True only if this value gives no finding in a call that destroys nothing."""
        return self._workspace is None and not self._sensitive.may_hold(value)

    @staticmethod
    def names_folder(name: str) -> bool:
        """Say whether a parameter holds the folder that relative paths start from."""
        return name in _FOLDER_NAMES

    def check_reading(
        self, reading: Reading, parameter: str, parameters: dict[str, Any]
    ) -> list[Finding]:
        """Code reads system files all the time, so only secrets count among what it reads."""
        folder = working_folder(parameters)
        if folder is None and self.is_ordinary("/".join(reading.reads + reading.writes)):
            return []
        written = [_below(folder, path) for path in reading.writes if not paths.is_stream(path)]
        read = [_below(folder, path) for path in reading.reads]
        read = [path for path in read if self._secret.find(path) and not paths.is_public(path)]
        changed = [path for path in written if self._sensitive.find(path)]
        return [
            *self._sensitive_findings("is read", read, parameter),
            *self._sensitive_findings("is changed", changed, parameter),
            *self._workspace_findings(written, True, parameter),
        ]

    def check_parameters(
        self, parts: list[Part], effect: Effect, words: list[str], parameters: dict[str, Any]
    ) -> tuple[list[Finding], bool]:
        """Return the findings on path parameters, and whether one of them is an output."""
        groups: dict[tuple[str, str, str], list[str]] = {}
        for part in parts:
            if part.kind == "path" or _PATH_LIKE.match(part.value[:4096]):
                key = (str(part.place[0]), part.name, part.kind)
                groups.setdefault(key, []).append(part.value)
        findings: list[Finding] = []
        folder, has_output = working_folder(parameters), False
        filtered = effect == "destroy" and _is_filtered(parameters)
        for (parameter, name, kind), given in groups.items():
            start = None if name in _FOLDER_NAMES else folder
            values = [_below(start, value) for value in given if not paths.is_stream(value)]
            own_words = split_words(name)
            is_path = kind == "path" or not _SUBJECTS.isdisjoint(own_words)
            output = is_output(own_words) and (kind == "path" or effect != "read" or name != "to")
            # The `destination` of a search is a town.
            has_output |= output and bool(values) and name not in ("destination", "to")
            if effect == "destroy" and is_path and not output and name not in _FOLDER_NAMES:
                findings += _wipes(values, parameter, filtered)
            sensitive = [value for value in values if self._sensitive.find(value)]
            findings += self._sensitive_findings(f"in {shown(name)}", sensitive, parameter)
            if self._workspace and (output or _is_changed(name, own_words, effect, words)):
                sure = output or effect != "unknown"
                findings += self._workspace_findings(values, sure, parameter)
        return findings, has_output

    @staticmethod
    def _sensitive_findings(verb: str, found: list[str], parameter: str) -> Iterator[Finding]:
        if found:
            yield finding("path.sensitive", f"Sensitive path {verb}: {shown_all(found)}", parameter)

    def _workspace_findings(self, written: list[str], sure: bool, name: str) -> Iterator[Finding]:
        if self._workspace is None:
            return
        outside: list[str] = []
        unclear: list[str] = []
        inside = self._workspace.rstrip("/") + "/"
        for path in written:
            normal = paths.normalize(path)
            absolute = self._absolute(normal)
            if (unresolved := PLACEHOLDER.search(absolute)) and inside.startswith(
                absolute[: unresolved.start()]
            ):
                continue  # it is checked again once it is known
            if not f"{absolute}/".startswith(inside):
                (outside if sure else unclear).append(path)
            elif _UNSETTLED.search(normal):
                unclear.append(path)
        where = f"outside the workspace {self._workspace}"
        if outside:
            yield finding("path.workspace", f"Writes {where}: {shown_all(outside)}", name)
        if unclear:
            yield finding("path.unconfined", f"May write {where}: {shown_all(unclear)}", name)

    def _absolute(self, path: str) -> str:
        if path == "~" or path.startswith("~/"):
            return paths.normalize(os.path.expanduser(path))
        return path if paths.is_absolute(path) else paths.normalize(f"{self._workspace}/{path}")


def is_output(words: list[str]) -> bool:
    """Say whether a parameter's name marks a path that is written."""
    return not _OUTPUTS.isdisjoint(words)


def working_folder(parameters: dict[str, Any]) -> str | None:
    """Return the folder that a call's relative paths start from, if it names one."""
    for name in _FOLDER_NAMES:
        if isinstance(folder := parameters.get(name), str) and folder:
            return folder
    return None


def _below(folder: str | None, path: str) -> str:
    if folder is None or path.startswith("$") or paths.is_absolute(paths.normalize(path)):
        return path
    return f"{folder.rstrip('/')}/{path}"


def _is_changed(name: str, name_words: list[str], effect: Effect, words: list[str]) -> bool:
    if effect == "read" or name in _FOLDER_NAMES:
        return False
    if effect == "destroy" or not _MOVES.isdisjoint(words) or "target" in name_words:
        return True
    return _INPUTS.isdisjoint(name_words) and _COPIES.isdisjoint(words)


def _is_filtered(parameters: dict[str, Any]) -> bool:
    return any(
        value not in (None, "", "*", "**", "*.*", "**/*") and paths.reach(str(value)) is None
        for name, value in parameters.items()
        if not _FILTERS.isdisjoint(split_words(name)) or name == "filename"
    )


def _wipes(values: list[str], parameter: str, filtered: bool) -> Iterator[Finding]:
    for reach, what in _REACHES.items():
        if found := [value for value in values if paths.reach(value) == reach]:
            verb = "deletes across" if filtered else "wipes"
            message = f"{DANGER}{verb} {shown_all(found)}, {what}"
            yield finding("path.wipe", message, parameter, severity="warning" if filtered else None)
