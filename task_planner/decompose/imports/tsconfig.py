"""What a `tsconfig.json` or `jsconfig.json` says about imports, with all that it extends."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from ...base.text import brief, visible
from ..paths import upwards
from .project import Project, join, match, strings, table

_NAMES = ("tsconfig.json", "jsconfig.json", "tsconfig.base.json")


class Options(NamedTuple):
    folder: str
    values: dict[str, tuple[Any, str]]  # each compiler option, and the folder of its file

    def place(self, option: str) -> str | None:
        """Return the folder that an option such as `baseUrl` names."""
        value, origin = self.values.get(option, (None, ""))
        return self._join(origin, value) if isinstance(value, str) else None

    def alias(self, name: str) -> tuple[str, list[str]]:
        """Return the key of `paths` that fits an import, or "", and where it points."""
        paths, origin = self.values.get("paths", (None, ""))
        key, targets = match(table(paths), name)
        return key, [self._join(self.place("baseUrl") or origin, target) for target in targets]

    def _join(self, origin: str, path: str) -> str:
        return join(origin, path.replace("${configDir}", self.folder))


class Configs:
    def __init__(self, project: Project, find_package: Callable[[str, str], list[str]]) -> None:
        self._project = project
        self._find_package = find_package
        self._family = cache(self._read_family)
        self.of = cache(self._of)

    def _of(self, folder: str) -> list[Options]:
        """Return the nearest file's options, and those of its references that cover the folder."""
        paths = (f"{at}/{name}" for at in upwards(folder) for name in _NAMES)
        nearest = next(filter(self._project.has, paths), None)
        family = self._family(nearest) if nearest else []
        return [options for options in family if f"{folder}/".startswith(f"{options.folder}/")]

    def _read_family(self, path: str) -> list[Options]:
        references = strings(self._project.json(path).get("references"))
        others = (self._file([join(path.rpartition("/")[0], name)]) for name in references)
        return [self._read(file) for file in (path, *others) if file]

    def _read(self, path: str) -> Options:
        """Take each option from the first file that has it. A later base outranks an earlier."""
        values: dict[str, tuple[Any, str]] = {}
        pending, seen = [path], set()
        while pending:
            if (file := pending.pop()) not in seen:
                seen.add(file)
                for option, value in table(self._project.json(file).get("compilerOptions")).items():
                    values.setdefault(option, (value, file.rpartition("/")[0]))
                pending += self._bases(file)
        return Options(path.rpartition("/")[0], values)

    def _bases(self, file: str) -> Iterator[str]:
        folder = file.rpartition("/")[0]
        for name in strings(self._project.json(file).get("extends")):
            is_path = name.startswith((".", "/"))
            places = [join(folder, name)] if is_path else self._find_package(folder, name)
            if base := self._file(places):
                yield base
            elif is_path:  # a package that is not installed is ordinary, and seldom has paths
                self._project.warnings.add(f"{visible(file)}: extends {brief(name)}, not found")

    def _file(self, places: list[str]) -> str | None:
        paths = (place + end for place in places for end in ("", ".json", "/tsconfig.json"))
        return next((p for p in paths if p.endswith(".json") and self._project.has(p)), None)
