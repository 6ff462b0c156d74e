"""Finding which files import which, from their text and their project's settings.

The readers are lexers, not parsers: they are many times faster, and they also read a file that
has a syntax error or was written for another version of its language.
"""

import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from . import go, python, script
from .project import Project

_LANGUAGES = {ending: module for module in (python, script, go) for ending in module.EXTENSIONS}
SOURCES = tuple(_LANGUAGES)


class Imports(NamedTuple):
    edges: set[tuple[str, str]]  # importer, imported
    unresolved: set[tuple[str, str]]  # importer, and the local name that leads to no file
    warnings: set[str]  # about settings that could not be read


def imports_in(path: str, text: str) -> set[str]:
    """Return what a source file imports, as it spells it."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return set(_LANGUAGES[path[path.rfind(".") :]].imports_in(text))


def resolve(imports: Mapping[str, set[str]], names: Mapping[str, str]) -> Imports:
    """Follow each file's imports. Paths are absolute, with `/`; the answer uses their `names`."""
    project = Project(names)
    resolvers = {module: module.Resolver(project) for module in set(_LANGUAGES.values())}
    result = Imports(set(), set(), project.warnings)
    for path, imported in imports.items():
        resolver = resolvers[_LANGUAGES[path[path.rfind(".") :]]]
        folder, importer = posixpath.dirname(path).rstrip("/"), names[path]
        for name in imported:
            found = resolver.find(folder, name)
            result.edges.update((importer, names[file]) for file in found.files if file != path)
            if found.missing:
                result.unresolved.add((importer, found.missing))
    return result
