"""The paths that a glob names now, as a shell or `find` would list them."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from ..readers.footprint import Target
from .settings import Settings, relative

MOST_INSIDE = 500_000  # paths that one look lists
MOST_OUTSIDE = 20_000  # a command may name the whole disk

_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": " \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": " \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}


class TooMany(Exception):
    """Listing it all would take too long."""


def expand(settings: Settings, target: Target) -> list[str]:
    """Return the paths that a target names. As in a shell, a glob with no match is a name."""
    if not target.glob:
        return [target.path]
    import glob

    pattern = re.sub(r"\[:(\w+):\]", lambda m: _CLASSES.get(m[1], m[0]), target.path)
    start, searches, name = os.path.expanduser(pattern).partition("**/")
    found = glob.glob(start, root_dir=settings.root) if start else [""]
    if not searches:
        return sorted(found) or [target.path]
    return sorted(path for top in found for path in _search(settings, top, name))


def _search(settings: Settings, top: str, pattern: str) -> Iterator[str]:
    real = os.path.join(settings.root, top)
    left = MOST_INSIDE if relative(settings.root, os.path.realpath(real)) else MOST_OUTSIDE
    for folder, folders, files in os.walk(real):
        if (left := left - len(folders) - len(files)) < 0:
            raise TooMany
        for name in (*folders, *files):
            if fnmatchcase(name, pattern):
                yield top + os.path.join(folder, name)[len(real) :]
