"""Reading a folder or a list of files: their tokens, their imports, and what was left out."""

import os
import stat
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

from .git import Repository
from .ignore import Globs, Ignores
from .imports import SOURCES, Imports, imports_in, resolve
from .kinds import looks_generated
from .paths import upwards
from .reading import read_file
from .tokens import estimate_tokens

_VERSION_CONTROL = {".git", ".hg", ".svn"}


class Skipped(NamedTuple):
    """A file or folder that is in no subplan."""

    path: str
    reason: str  # "excluded", "ignored", "binary", "symlink", "special" or "unreadable"
    detail: str = ""  # what the system said, if it is unreadable


class Scan:
    """Collects files. Inside, a path is absolute and has `/`; a name is what the user sees."""

    def __init__(
        self,
        count_tokens: Callable[[str], int] | None = None,
        progress: Callable[[int, str], object] | None = None,
        exclude: Iterable[str] = (),
    ) -> None:
        self.tokens: dict[str, int] = {}
        self.skipped: list[Skipped] = []
        self.generated: set[str] = set()  # by their text
        self._exclude = Globs(exclude)
        self._count_tokens = count_tokens
        self._progress = progress
        self._names: dict[str, str] = {}
        self._imports: dict[str, set[str]] = {}

    def imports(self) -> Imports:
        """Return the imports among the files read."""
        return resolve(self._imports, self._names)

    def excludes(self, name: str, is_folder: bool = False) -> bool:
        """Skip a file or folder if the user's patterns name it, and say so."""
        if covered := self._exclude.cover(name, is_folder):
            self.skipped.append(Skipped(name + "/" * is_folder, "excluded"))
        return covered

    def add_files(self, names: Iterable[str]) -> None:
        """Read the named files, whatever git thinks of them. Of two spellings, one is kept."""
        for path, name in {_absolute(name): name for name in sorted(names, reverse=True)}.items():
            if self.excludes(name):
                continue
            try:
                is_file = stat.S_ISREG(os.stat(path).st_mode)
            except OSError as error:
                self._unreadable(name, error)
                continue
            if is_file:
                self._add_file(path, name)
            else:
                self.skipped.append(Skipped(name, "special"))

    def add_folder(self, folder: str) -> None:
        """Read all below a folder. Raise `OSError` only if the folder itself cannot be listed."""
        os.scandir(folder).close()
        top = _absolute(os.path.realpath(folder))
        pending = [(top, "", self._ignores_above(top))]
        while pending:
            path, prefix, ignores = pending.pop()
            try:
                with os.scandir(path + "/") as listing:
                    entries = {entry.name: entry for entry in listing}
            except OSError as error:
                self._unreadable(prefix, error)
                continue
            if ".git" in entries and prefix:  # another repository, with rules of its own
                ignores = self._ignores_of_repository(path)
            if ".gitignore" in entries:
                ignores = ignores.plus(
                    self._text(f"{path}/.gitignore", prefix + ".gitignore"), path
                )
            for name in sorted(entries.keys() - _VERSION_CONTROL):
                below = f"{path}/{name}"
                if self._visit(entries[name], below, prefix + name, ignores):
                    pending.append((below, f"{prefix}{name}/", ignores.inside(below)))

    def _visit(self, entry: os.DirEntry[str], path: str, name: str, ignores: Ignores) -> bool:
        """Read or skip one entry, or return true if it is a folder to enter."""
        try:
            is_folder = entry.is_dir(follow_symlinks=False)
            # A Windows junction is a folder that can form a loop, as a symlink can.
            is_link = entry.is_symlink() or (is_folder and os.name == "nt" and _is_link(path))
            is_file = entry.is_file(follow_symlinks=False)
        except OSError as error:
            self._unreadable(name, error)
            return False
        if self.excludes(name, is_folder):
            return False
        if ignores.hides(path, is_folder):
            self.skipped.append(Skipped(name + "/" * is_folder, "ignored"))
        elif is_link:
            self.skipped.append(Skipped(name, "symlink"))
        elif is_folder:
            return True
        elif is_file:
            self._add_file(path, name)
        else:
            self.skipped.append(Skipped(name, "special"))
        return False

    def _add_file(self, path: str, name: str) -> None:
        is_source = path.endswith(SOURCES)
        try:
            content = read_file(path, whole=is_source or self._count_tokens is not None)
        except OSError as error:
            self._unreadable(name, error)
            return
        if content is None:
            self.skipped.append(Skipped(name, "binary"))
            return
        text, share = content
        count = self._count_tokens
        self.tokens[name] = count(text) if count else int(estimate_tokens(text) / share)
        self._names[path] = name
        if looks_generated(name, text):
            self.generated.add(name)
        if is_source:
            self._imports[path] = imports_in(path, text)
        if self._progress:
            self._progress(len(self.tokens), name)

    def _ignores_above(self, folder: str) -> Ignores:
        """Return what reaches a folder from the repository that it is in, if any."""
        way = []
        for path in upwards(folder):
            way.append(path)
            if os.path.exists(f"{path}/.git"):
                break
        else:
            return Ignores()
        ignores = self._ignores_of_repository(way[-1])
        for parent, child in pairwise(reversed(way)):
            ignores = ignores.plus(self._text(f"{parent}/.gitignore"), parent)
            if ignores.hides(child, is_folder=True):  # whoever names it wants to see what is in it
                ignores = Ignores()
            ignores = ignores.inside(child)
        return ignores

    def _ignores_of_repository(self, top: str) -> Ignores:
        repository = Repository(top)
        try:
            tracked = {path for name in repository.tracked() for path in upwards(f"{top}/{name}")}
        except OSError as error:
            self._unreadable(repository.index, error)
            tracked = set()
        ignores = Ignores(tracked=tracked, any_case=repository.ignores_case)
        for path in repository.exclude_files:
            ignores = ignores.plus(self._text(path), top)
        return ignores

    def _text(self, path: str, name: str = "") -> str:
        try:
            content = read_file(path, whole=True) if os.path.isfile(path) else None
        except OSError as error:
            self._unreadable(name or path, error)
            return ""
        return content[0] if content else ""

    def _unreadable(self, name: str, error: OSError) -> None:
        self.skipped.append(Skipped(name, "unreadable", error.strerror or str(error)))


def _absolute(name: str) -> str:
    return os.path.abspath(name).replace(os.sep, "/").rstrip("/")


def _is_link(path: str) -> bool:
    return os.path.normcase(os.path.realpath(path)) != os.path.normcase(path)
