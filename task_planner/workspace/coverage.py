"""Whether a checkpoint would hold what is at a path. It reads the tree, and not the store."""

import os
import stat
from collections.abc import Iterable, Iterator

from .entries import ROOT, parents
from .settings import Rules, Settings, relative


def locate(settings: Settings, path: str, *, follow: bool = True) -> str | None:
    """Return the path from the root that a write would reach, or None if it is outside.

    `follow=False` is for a deletion or a move, which takes a link itself.
    """
    path = os.path.join(settings.root, path)
    folder, name = os.path.split(path)
    if follow or name in ("", ".", ".."):
        return relative(settings.root, os.path.realpath(path))
    return relative(settings.root, os.path.join(os.path.realpath(folder), name))


def survey(settings: Settings, path: str) -> Iterator[tuple[str, int, bool]]:
    """Yield each file at or below a located path, with its size and whether it is covered."""
    rules = Rules(settings)
    todo = [(path, _is_excluded(rules, path))]
    while todo:
        path, left_out = todo.pop()
        real = os.path.join(settings.root, path)
        try:
            found = os.lstat(real)
            names = os.listdir(real) if stat.S_ISDIR(found.st_mode) else None
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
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


def covers(settings: Settings, paths: Iterable[str], *, follow: bool = True) -> bool:
    """Say whether an undo could take back anything that is done at or below these paths."""
    rules = Rules(settings)
    for path in paths:
        place = locate(settings, path, follow=follow)
        if place is None or _is_excluded(rules, place):
            return False
        if not all(covered for _, _, covered in survey(settings, place)):
            return False
    return True
