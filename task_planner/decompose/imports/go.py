"""The imports of Go, by `go.mod` and `go.work`."""

import re
from collections.abc import Iterator
from functools import cache

from ..paths import upwards
from .project import Found, Project, join

EXTENSIONS = (".go",)

_COMMENT = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_QUOTED = r"""["`]([^"`\n]*)["`]?"""


def imports_in(text: str) -> Iterator[str]:
    """Imports come before all declarations, and nothing else there is a string."""
    for token in re.finditer(rf"{_COMMENT}|{_QUOTED}|\b(func|var|const|type)\b", text):
        if token[2]:
            return
        if token[1]:
            yield token[1]


class Resolver:
    """An import names a package, and so leads to each of its files but the tests."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._packages: dict[str, list[str]] = {}
        for path in project.files:
            if path.endswith(".go") and not path.endswith("_test.go"):
                self._packages.setdefault(path.rpartition("/")[0], []).append(path)
        self._modules = cache(self._read_modules)

    def find(self, folder: str, name: str) -> Found:
        home = self._nearest(folder, "go.mod")
        modules = self._modules(home, self._nearest(folder, "go.work"))
        module = next((start for start in upwards(name) if start in modules), "")
        if name.startswith("."):
            package = join(folder, name)
        elif (root := modules.get(module)) is not None:
            package = root + name.removeprefix(module)
        else:
            return Found(self._packages.get(f"{home}/vendor/{name}", ()))
        if any(file.endswith(".go") for file in self._project.names_in(package)):
            return Found(self._packages.get(package, ()))
        return Found(missing=name)

    def _nearest(self, folder: str, name: str) -> str | None:
        return next((at for at in upwards(folder) if name in self._project.names_in(at)), None)

    def _read_modules(self, home: str | None, work: str | None) -> dict[str, str | None]:
        """Map the modules that one can see to their folders, or to None if they are fetched."""
        own = [] if home is None else [home]
        files = []
        if work is not None:
            used = [join(work, words[0]) for words in self._lines(f"{work}/go.work", "use")]
            if home is None or home in used:
                own, files = used, [f"{work}/go.work"]
        files = [f"{folder}/go.mod" for folder in own] + files  # the later outranks the earlier
        modules: dict[str, str | None] = {
            words[0]: None for file in files for words in self._lines(file, "require")
        }
        for file in files:
            for old, *_, new in (words for words in self._lines(file, "replace") if words[1:]):
                is_folder = re.match(r"\.\.?([/\\]|$)|/|\w:", new)
                modules[old] = join(file.rpartition("/")[0], new) if is_folder else None
        for folder in own:
            modules |= {words[0]: folder for words in self._lines(f"{folder}/go.mod", "module")}
        return modules

    def _lines(self, path: str, wanted: str) -> Iterator[list[str]]:
        """Yield the words of each directive of one kind, be it alone or in a block."""
        block: list[str] = []
        for line in self._project.text(path).split("\n"):
            tokens = re.findall(rf"//.*|{_QUOTED}|([()]|(?:(?!//)[^\s()])+)", line)
            words = block + [quoted or bare for quoted, bare in tokens if quoted or bare]
            if words[-1:] in (["("], [")"]):
                block = words[:1] if words[-1] == "(" else []
            elif words[1:] and words[0] == wanted:
                yield words[1:]
