"""Whether a call would change what the hook rests on: its settings, its policy or its store."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

from ...base.places import state_folder
from ...readers.footprint import Footprint, Target
from ...readers.shell.table import program
from .agents import SETTINGS_FILES

# The hook's own commands that only a person may give, as words that such a command holds.
_ORDERS = ({"hook", "--install"}, {"hook", "--uninstall"}, {"undo", "--force"})
_PROGRAMS = {"task-planner", "task_planner", __name__.split(".")[-4].lower(), "__main__.py"}


def gives_order(footprint: Footprint) -> bool:
    """Say whether an itemized call starts this package, under any name, to lift the guard."""
    for ran in footprint.commands:
        words = {word.partition("=")[0] for word in ran.aliases[0]}
        names = {_plain(word).rpartition("/")[2].lower() for word in ran.aliases[0]}
        names |= {name.rpartition(".")[2] for name in names}
        is_ours = not _PROGRAMS.isdisjoint(names) and program(ran.aliases[0][0]).kind != "read"
        if is_ours and any(order <= words for order in _ORDERS):
            return True
    return False


def stores_beside(project: str) -> list[str]:
    """Return the state folder or, if the project itself lies in it, only the stores there."""
    state = state_folder()
    if _plain(state) not in map(_plain, _upwards(os.path.realpath(project))):
        return [state]
    names = os.listdir(state) if os.path.isdir(state) else []
    return [os.path.join(state, name) for name in names if name.startswith("workspace-")]


class Protected:
    """The settings of every agent, by their names anywhere, and the paths in `own`."""

    def __init__(self, folders: list[str], own: dict[str, str]) -> None:
        self._folders, self._own = folders, own

    def hit_by(self, footprint: Footprint) -> Iterator[tuple[str, bool]]:
        """Yield what would be changed, and whether that is sure."""
        for target, takes_all in _changed(footprint):
            path = os.path.expandvars(os.path.expanduser(target.path))
            spellings = {_plain(path), _plain(os.path.realpath(path))}
            for spelling in spellings:
                if file := _settings_file(spelling, takes_all):
                    yield f"the hook's settings in {file}", True
            for place, what in self._places(everywhere=takes_all or target.glob):
                loses_it = takes_all and os.path.lexists(place)
                if any(_reaches(each, _plain(place), target.glob, loses_it) for each in spellings):
                    yield what, not target.partial

    def _places(self, *, everywhere: bool) -> Iterator[tuple[str, str]]:
        """Yield the protected paths, also as their links lead."""
        places = dict(self._own)
        folders = {each for folder in self._folders for each in _upwards(folder)}
        for folder in sorted({*folders, os.path.expanduser("~")}):
            for file in SETTINGS_FILES:
                path = os.path.join(folder, file)
                if os.path.lexists(path) and (everywhere or os.path.realpath(path) != path):
                    places[path] = f"the hook's settings in {file}"
        for path, what in places.items():
            yield from ((each, what) for each in {path, os.path.realpath(path)})


def _changed(footprint: Footprint) -> Iterator[tuple[Target, bool]]:
    """Yield what is changed, and whether all that is below it goes too."""
    moved = [transfer.source.path for transfer in footprint.transfers if transfer.moves]
    for target in footprint.targets:
        if target.access != "read" and not target.remote:
            yield target, target.access == "delete" or target.path in moved
    for source, destination, _, onto, _ in footprint.transfers:
        if not destination.remote:
            name = "" if onto else os.path.basename(source.path.rstrip("/"))
            path = os.path.join(destination.path, name)
            if name not in ("", ".") or _plain(path).rpartition("/")[2].startswith("."):
                yield destination._replace(path=path, glob=source.glob), True


def _settings_file(path: str, takes_all: bool) -> str | None:
    for file in SETTINGS_FILES:
        if path.endswith(f"/{file}") or (takes_all and path.endswith(f"/{os.path.dirname(file)}")):
            return file
    return None


def _reaches(path: str, place: str, is_glob: bool, takes_all: bool) -> bool:
    """Say whether a path is a place, lies in it or, if all below it goes, holds it."""
    names, parts = path.rstrip("/").split("/"), place.split("/")
    for index, (name, part) in enumerate(zip(names, parts, strict=False)):
        if is_glob and "**" in name:  # a search, whose wildcards match hidden names too
            return any(fnmatchcase(each, names[-1]) for each in parts[index:])
        is_hidden = part.startswith(".") and not name.startswith(".")
        if name != part and not (is_glob and not is_hidden and fnmatchcase(part, name)):
            return False
    return takes_all or len(names) >= len(parts)


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def _plain(path: str) -> str:
    """In lower case, since many disks ignore case."""
    return os.path.normpath(path.replace("\\", "/")).replace("\\", "/").lower()
