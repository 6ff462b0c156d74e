"""The paths that a call touches: sensitive ones, whole folders, and the workspace."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from ..base.hints import Any
from ..readers import paths
from ..readers.footprint import Hazard, Target, shown_all
from .codes import DANGER, hazard

SENSITIVE_PATHS = [*paths.SYSTEM_PATHS, *paths.STARTUP_PATHS, *paths.SECRET_PATHS]

_UNSETTLED = r"[$`]|%\w+%|^~[^/]|\{[^{}]*\.\."
_REACHES = {"root": "the whole disk", "home": "a home folder", "system": "a system folder"}


class Places:
    """Checks paths against a list of sensitive ones, and against a workspace.

    `stem` is how the words start that stand for references in the call, if it has any.
    """

    def __init__(self, sensitive: Iterable[Any], workspace: str | None) -> None:
        entries = [os.fsdecode(entry) for entry in sensitive]
        harmless_to_read = {*paths.SYSTEM_PATHS, *paths.STARTUP_PATHS}
        self._sensitive = paths.PathSet(entries)
        self._secret = paths.PathSet(entry for entry in entries if entry not in harmless_to_read)
        self._workspace = workspace

    def is_ordinary(self, path: str) -> bool:
        """Say True only if this path gives no finding here in a call that destroys nothing."""
        return self._workspace is None and not self._sensitive.may_hold(path)

    def in_code(self, targets: Sequence[Target], parameter: str, stem: str) -> list[Hazard]:
        """Code reads system files all the time, so only secrets count among what it reads."""
        if self.is_ordinary("/".join([target.path for target in targets])):
            return []
        written = [target.path for target in targets if target.access != "read"]
        read = [target.path for target in targets if target.access == "read"]
        read = [path for path in read if self._secret.find(path) and not paths.is_public(path)]
        return [
            *self.sensitive("is read", read, parameter),
            *self.sensitive("is changed", written, parameter),
            *self.outside(written, True, parameter, stem),
        ]

    def sensitive(self, verb: str, given: list[str], parameter: str) -> Iterator[Hazard]:
        """Yield the finding on those of the paths that are sensitive."""
        if found := [path for path in dict.fromkeys(given) if self._sensitive.find(path)]:
            yield hazard("path.sensitive", f"Sensitive path {verb}: {shown_all(found)}", parameter)

    def outside(self, written: list[str], sure: bool, name: str, stem: str) -> Iterator[Hazard]:
        """Yield the findings on paths that are written, or may be, outside the workspace."""
        if self._workspace is None:
            return
        outside: list[str] = []
        unclear: list[str] = []
        inside = self._workspace.rstrip("/") + "/"
        for path in dict.fromkeys(written):
            normal = paths.normalize(path)
            absolute = self._absolute(normal)
            if stem and stem in absolute and inside.startswith(absolute.partition(stem)[0]):
                continue  # it is checked again once it is known
            if not f"{absolute}/".startswith(inside):
                (outside if sure else unclear).append(path)
            elif re.search(_UNSETTLED, normal):
                unclear.append(path)
        where = f"outside the workspace {self._workspace}"
        if outside:
            yield hazard("path.workspace", f"Writes {where}: {shown_all(outside)}", name)
        if unclear:
            yield hazard("path.unconfined", f"May write {where}: {shown_all(unclear)}", name)

    def _absolute(self, path: str) -> str:
        if path == "~" or path.startswith("~/"):
            return paths.normalize(os.path.expanduser(path))
        return path if paths.is_absolute(path) else paths.normalize(f"{self._workspace}/{path}")


def wipes(given: list[str], parameter: str, filtered: bool, is_result: bool) -> Iterator[Hazard]:
    """Yield the findings on paths to be destroyed that are the root, a home or a system folder.

    A result that turns out to be a system folder pauses the run for a person, and does not fail it.
    """
    for reach, what in _REACHES.items():
        if found := [path for path in given if paths.reach(path) == reach]:
            message = f"{DANGER}{'deletes across' if filtered else 'wipes'} {shown_all(found)}"
            is_mild = filtered or (is_result and reach == "system")
            yield hazard(
                "path.wipe", f"{message}, {what}", parameter, "warning" if is_mild else None
            )
