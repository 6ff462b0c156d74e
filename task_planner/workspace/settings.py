"""Where a workspace is, where its store is, and what it leaves out."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from fnmatch import translate

from ..base.arguments import require, require_count
from ..base.places import state_folder
from ..base.text import visible
from ..errors import PlanFormatError

REBUILDABLE = (
    "node_modules",
    "__pycache__",
    ".venv",
    "venv",
    ".tox",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
)
STORE_FILE = "store.sqlite"


class Settings:
    """The arguments of a `Workspace`, checked. Making one writes nothing."""

    # Called about a long checkpoint, with the files that it has done and has to do.
    on_progress: Callable[[int, int], None] | None = None

    def __init__(
        self,
        root: str | os.PathLike[str],
        *,
        store: str | os.PathLike[str] | None = None,
        exclude: Iterable[str] | None = None,
        max_file_bytes: int = 256 * 2**20,
        max_store_bytes: int = 5 * 2**30,
    ) -> None:
        self.root = _real("root", root)
        self.store = store_of(self.root, None if store is None else _real("store", store))
        # A root that a step deleted can still be opened, so that it can be brought back.
        if not os.path.isdir(self.root) and not has_store(self.store):
            raise PlanFormatError(f"the workspace {visible(os.fspath(root))} is not a folder")
        is_list = isinstance(exclude, Iterable) and not isinstance(exclude, str | bytes)
        require(exclude is None or is_list, "exclude", "a list of globs", exclude)
        self.exclude = REBUILDABLE if exclude is None else tuple(exclude)
        for glob in self.exclude:
            require(isinstance(glob, str) and glob.strip("/"), "each of exclude", "a glob", glob)
        require_count("max_file_bytes", max_file_bytes, 0)
        require_count("max_store_bytes", max_store_bytes, 0)
        self.max_file_bytes = max_file_bytes
        self.max_store_bytes = max_store_bytes


class Rules:
    """What a checkpoint leaves out. A change is ended and undone by the rules it began with."""

    def __init__(self, settings: Settings, stated: tuple[Iterable[str], int] | None = None) -> None:
        exclude, self.max_file_bytes = stated or (settings.exclude, settings.max_file_bytes)
        self.stated = (list(exclude), self.max_file_bytes)
        self._names, self._paths = {".git"}, set()
        name_globs, path_globs = [], []
        for glob in exclude:
            glob = glob.removeprefix(settings.root.replace(os.sep, "/") + "/").rstrip("/")
            if "/" in glob:
                glob = glob.removeprefix("./").lstrip("/").removesuffix("/**")
                path_globs += [glob, glob.replace("**/", "")]
            elif any(sign in glob for sign in "*?["):
                name_globs.append(glob)
            else:
                self._names.add(glob)
        # The stores of other workspaces lie beside this one's.
        for folder in (settings.store, os.path.dirname(settings.store)):
            if path := relative(settings.root, folder):
                self._paths.add(path)
        self._name_glob, self._path_glob = _matcher(name_globs), _matcher(path_globs)

    def excludes(self, path: str, name: str) -> bool:
        return bool(
            name in self._names
            or path in self._paths
            or (self._name_glob and self._name_glob(name))
            or (self._path_glob and self._path_glob(path))
        )


def _matcher(globs: list[str]) -> Callable[[str], object] | None:
    return re.compile("|".join(map(translate, globs))).match if globs else None


def _real(name: str, path: object) -> str:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    require(isinstance(text, str) and text and "\0" not in text, name, "a path", path)
    return os.path.realpath(os.path.expanduser(str(text)))


def relative(root: str, path: str) -> str | None:
    """Return an absolute path from the root, with `/`; "." for the root, and None if outside."""
    prefix = os.path.join(root, "")
    if not os.path.normcase(os.path.join(path, "")).startswith(os.path.normcase(prefix)):
        return None
    return path[len(prefix) :].replace(os.sep, "/") or "."


def store_of(root: str, base: str | None = None) -> str:
    """Return the folder of the store for a real path."""
    digest = hashlib.sha256(os.fsencode(os.path.normcase(root))).hexdigest()
    return os.path.join(base or state_folder(), f"workspace-{digest[:24]}")


def has_store(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, STORE_FILE))


def find_root(folder: str) -> str | None:
    """Return the nearest folder, from this one upwards, that has a store in the usual place."""
    folder = os.path.realpath(folder)
    while not has_store(store_of(folder)):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder
