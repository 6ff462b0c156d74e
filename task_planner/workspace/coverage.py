"""Whether a checkpoint would hold what is at a path. It reads the tree, and not the store."""

import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, reduce
from pathlib import Path

from ..readers.footprint import Footprint, Target, Transfer
from .entries import ROOT, folded, parents
from .patterns import TooMany, expand
from .settings import Rules, Settings, relative

_INVALID_NAME = 123  # what Windows says of a name that no file can have, such as `*.txt`


def locate(settings: Settings, path: str, *, follow: bool = True) -> str | None:
    """Return the path from the root that a write would reach, or None if it is outside.

    `follow=False` is for a deletion or a move, which takes a link itself.
    """
    return relative(settings.root, resolved(settings, path, follow=follow))


def absolute(settings: Settings, path: str) -> str:
    return os.path.join(settings.root, os.path.expanduser(path))


def resolved(settings: Settings, path: str, *, follow: bool) -> str:
    """Return the real path that a call's path leads to, spelt as a checkpoint lists it."""
    path = absolute(settings, path)
    folder, name = os.path.split(path)
    # Windows takes `.GIT`, `.git.` and `GIT~1` for `.git`, and only `realpath` tells.
    if follow or name in ("", ".", "..") or (os.name == "nt" and not os.path.islink(path)):
        real = os.path.realpath(path)
    else:
        real = os.path.join(os.path.realpath(folder), name)
    place = relative(settings.root, real)
    if place is None or place == ROOT:
        return real
    return reduce(_as_listed, place.split("/"), settings.root)


def _as_listed(folder: str, name: str) -> str:
    """Where names have no case, as on macOS, `.GIT` is `.git`, and `realpath` does not tell."""
    path, swapped = os.path.join(folder, name), os.path.join(folder, name.swapcase())
    if swapped != path and os.path.lexists(swapped) and os.path.lexists(path):
        with suppress(OSError):
            names = _spellings(folder, os.stat(folder).st_mtime_ns)
            return os.path.join(folder, names.get(name) or names.get(folded(name), name))
    return path


@lru_cache(maxsize=32)
def _spellings(folder: str, mtime: int) -> dict[str, str]:
    """Return a folder's names, by themselves and folded. `mtime` keeps the cache fresh."""
    names = os.listdir(folder)
    return {folded(name): name for name in names} | {name: name for name in names}


def survey(
    settings: Settings, path: str, rules: Rules | None = None
) -> Iterator[tuple[str, int, bool]]:
    """Yield each file at or below a located path, with its size and whether it is covered."""
    rules = rules or Rules(settings)
    todo = [(path, _is_excluded(rules, path))]
    while todo:
        path, left_out = todo.pop()
        real = os.path.join(settings.root, path)
        try:
            found = os.lstat(real)
            names = os.listdir(real) if stat.S_ISDIR(found.st_mode) else None
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            if getattr(error, "winerror", None) != _INVALID_NAME:
                yield path, 0, False
            continue
        if names is None:
            fits = stat.S_ISREG(found.st_mode) and found.st_size <= rules.max_file_bytes
            can_keep = stat.S_ISLNK(found.st_mode) or (fits and os.access(real, os.R_OK))
            yield path, found.st_size, can_keep and not left_out
        for name in sorted(names or (), reverse=True):
            child = name if path == ROOT else f"{path}/{name}"
            todo.append((child, left_out or rules.excludes(child, name)))


def _is_excluded(rules: Rules, path: str) -> bool:
    lineage = [path, *parents(path)][:-1]
    return any(rules.excludes(part, part.rpartition("/")[2]) for part in lineage)


def is_watched(settings: Settings, place: str) -> bool:
    """Say whether checkpoints look at a located path, or an absolute one, which is outside."""
    return not (os.path.isabs(place) or _is_excluded(Rules(settings), place))


def covers(settings: Settings, paths: Iterable[str], *, follow: bool = True) -> bool:
    """Say whether an undo could take back anything that is done at or below these paths."""
    rules = Rules(settings)
    for path in paths:
        place = locate(settings, path, follow=follow)
        if place is None or _is_excluded(rules, place):
            return False
        if not all(covered for _, _, covered in survey(settings, place, rules)):
            return False
    return True


def scope_of(settings: Settings, footprint: Footprint) -> list[str] | None:
    """Return the paths in the tree at or below which a call changes things; None if not known."""
    places = (
        locate(settings, path, follow=follow)
        for target in footprint.targets
        if target.access != "read"
        for path in expand(settings, target)
        for follow in (False, True)
    )
    try:
        return sorted(set(filter(None, places))) if _is_certain(settings, footprint) else None
    except (TooMany, ValueError):  # no path can hold a NUL
        return None


def is_covered(settings: Settings, footprint: Footprint) -> bool:
    """Say whether all of a call's effects are understood, and an undo would take them all back."""
    moves = [each for each in footprint.transfers if each.moves]
    moved = {end.path for each in moves for end in (each.source, each.destination)}
    edited: list[str] = []
    try:
        if not _is_certain(settings, footprint):
            return False
        for target in (each for each in footprint.targets if each.access != "read"):
            paths, is_write = list(_reached(settings, footprint, target)), target.access != "delete"
            if not covers(settings, paths, follow=is_write):
                return False
            edited += paths if is_write and target.path not in moved else ()
        return not _has_name_elsewhere(settings, edited)
    except (TooMany, ValueError):  # no path can hold a NUL
        return False


def _has_name_elsewhere(settings: Settings, paths: list[str]) -> bool:
    """An edit shows under each hard link of a file, and an undo reaches only the covered ones."""
    places = filter(None, (locate(settings, path) for path in paths))
    edited = {file for place in places for file in _hard_links(settings, place)}
    names = Counter(_hard_links(settings, ROOT) if edited else ())
    return any(names[device, inode, count] < count for device, inode, count in edited)


def _hard_links(settings: Settings, place: str) -> Iterator[tuple[int, int, int]]:
    """Yield the device, inode and number of names of each covered file that has several."""
    for path, _, covered in survey(settings, place):
        with suppress(OSError):
            if covered and (found := os.lstat(os.path.join(settings.root, path))).st_nlink > 1:
                yield found.st_dev, found.st_ino, found.st_nlink


def brought_in(settings: Settings, footprint: Footprint) -> list[str]:
    """Return where a call will move what exists now, and what no checkpoint holds."""
    paths: set[str] = set()
    with suppress(TooMany, ValueError):
        for transfer in (each for each in footprint.transfers if each.moves):
            destination = transfer.destination.path
            enters = is_folder(settings, destination) and not transfer.onto
            for source in expand(settings, transfer.source):
                place, name = locate(settings, source, follow=False), Path(source).name
                is_held = place is not None and is_watched(settings, place)
                moves_on = place is not None and not paths.isdisjoint([place, *parents(place)])
                if moves_on or (not is_held and os.path.lexists(absolute(settings, source))):
                    path = os.path.join(destination, name) if enters else destination
                    paths.update(filter(None, [locate(settings, path, follow=False)]))
    return sorted(paths)


def _is_certain(settings: Settings, footprint: Footprint) -> bool:
    """A Python file is read, but not the modules that it imports, which may lie beside it."""
    is_python = (s.language == "python" or s.path.endswith(".py") for s in footprint.scripts)
    if any(is_python) or not is_known(settings, footprint):
        return False
    return not (footprint.transfers and _writes_through_own_link(settings, footprint))


def _writes_through_own_link(settings: Settings, footprint: Footprint) -> bool:
    """A link that a call makes, copies or moves is not there before it, and may be gone after."""
    arrivals: dict[Path, list[tuple[Path, Transfer]]] = {}
    for transfer in footprint.transfers:
        destination = _place(settings, transfer.destination.path)
        for source in (_place(settings, path) for path in expand(settings, transfer.source)):
            if not transfer.onto:  # the destination may be a folder by then
                arrivals.setdefault(destination / source.name, []).append((source, transfer))
            if transfer.onto or not os.path.isdir(destination):
                arrivals.setdefault(destination, []).append((source, transfer))
    for target in (each for each in footprint.targets if each.access != "read"):
        for written in _reached(settings, footprint, target):
            path = _place(settings, written)
            for place in (path, *path.parents):
                arrived = arrivals.get(place, [])
                is_arrival = len(arrived) == 1 and arrived[0][1].destination == target
                is_removal = target.access == "delete" and not written.endswith(("/", "/."))
                if place == path and (is_arrival or is_removal):
                    continue
                for source, transfer in arrived:
                    origin = source / path.relative_to(place)
                    if transfer.links or Path(os.path.realpath(origin)) != origin:
                        return True
    return False


def _place(settings: Settings, path: str) -> Path:
    return Path(resolved(settings, path, follow=False))


def is_known(settings: Settings, footprint: Footprint) -> bool:
    """After a `cd` that fails, the paths of a footprint are not those that are touched."""
    made = {os.path.normpath(path) for path in footprint.writes}
    return footprint.complete and all(
        is_folder(settings, folder) or os.path.normpath(folder) in made
        for folder in footprint.folders
    )


def _reached(settings: Settings, footprint: Footprint, target: Target) -> Iterator[str]:
    """Yield a target's paths. What is put into a folder leaves the rest of that folder alone."""
    sources = [each.source for each in footprint.transfers if each.destination == target]
    for path in expand(settings, target):
        if target.access == "delete" or not is_folder(settings, path):
            yield path
        elif sources:
            names = (os.path.basename(p.rstrip("/")) for s in sources for p in expand(settings, s))
            yield from (os.path.join(path, name) for name in names)
        else:
            yield path if target.recursive else os.path.join(path, "new file")


def is_folder(settings: Settings, path: str) -> bool:
    return os.path.isdir(absolute(settings, path))
