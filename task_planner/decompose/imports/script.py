"""The imports of JavaScript and TypeScript."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache

from .packages import Packages, split_name
from .project import STRING, Found, Project, join, match, table
from .tsconfig import Configs

EXTENSIONS = tuple(".ts .tsx .js .jsx .mts .cts .mjs .cjs .vue .svelte .astro".split())
# In the order in which they are tried for an import that names no extension.
_TRIED = (".ts", ".tsx", ".d.ts", *EXTENSIONS[2:], ".json")
# TypeScript imports a module by the name that it has once it is compiled.
_COMPILED_FROM = {
    ".js": (".ts", ".tsx", ".d.ts"),
    ".jsx": (".tsx",),
    ".mjs": (".mts", ".d.mts"),
    ".cjs": (".cts", ".d.cts"),
}
_BUILT = r"(?:dist|build|lib|out|esm?|cjs)(?:/(?:esm?|cjs|mjs|commonjs|types|src))*(?=/|$)"
_NO_PACKAGE = ("@/", "~/", "#", "$lib")  # no published name starts so

_TOKEN = rf"""(?xs)
      //[^\n]* | /\*.*?(?:\*/|\Z)
    | \b(?<!\$)(?<![^.]\.)(?:from(?!\s*\()|import|require)  # not a method, but it may follow `...`
      \s*(?:\(\s*(?:/\*[^*]*\*/\s*)*)?["'`]([^"'`\n]*)["'`]([ ]*\+)?
    | {STRING}
    | `[^`\\]*(?:\\.[^`\\]*)*`?
    | (?:[=(,:!&|?;]|\breturn)\s*/(?![/*])(?:[^/\\\n[]|\\.|\[(?:[^]\\\n]|\\.)*\]?)*/?  # a regex
"""


def imports_in(text: str) -> Iterator[str]:
    """A name that is computed when the program runs is left out."""
    for name, plus in re.findall(_TOKEN, text):
        if name and not plus and "${" not in name:
            yield name


class Resolver:
    """Tries what TypeScript tries, in its order: a path, `paths`, `baseUrl`, a package."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._packages = Packages(project)
        self._configs = Configs(project, self._packages.places)
        self._file = cache(self._find_file)

    def find(self, folder: str, name: str) -> Found:
        plain = name.partition("?")[0]
        if is_path := plain.partition("/")[0] in (".", ".."):
            places = self._at(join(folder, plain), posixpath.basename(plain) in ("", ".", ".."))
        else:
            places = self._named(folder, plain)
        for place in places:
            if file := self._file(place):
                return Found([file] if file in self._project.files else ())
        return Found(missing=name if is_path or self._looks_local(folder, plain) else "")

    def _at(self, place: str, is_folder: bool = False) -> Iterator[str]:
        yield place + "/" * is_folder
        if self._packages.manifest(place):
            yield from self._with_sources(place, self._packages.entries(place, "."))

    def _named(self, folder: str, name: str) -> Iterator[str]:
        for options in self._configs.of(folder):
            for place in options.alias(name)[1]:
                yield from self._at(place)
            if base := options.place("baseUrl"):
                yield join(base, name)
        package, subpath = split_name(name)
        if name.startswith("#"):
            for own in self._packages.above(folder)[:1]:
                targets = match(table(self._packages.manifest(own).get("imports")), name)[1]
                yield from self._with_sources(own, (join(own, target) for target in targets))
        elif home := self._packages.local(folder, package):
            yield from self._with_sources(home, self._packages.entries(home, subpath))

    def _with_sources(self, home: str, places: Iterable[str]) -> Iterator[str]:
        """A package names its built files, so put the source of each before it."""
        configs = self._configs.of(home)
        for place in places:
            stem = re.sub(r"(?:\.d)?\.[cm]?[jt]s$", "", place)
            for options in configs:
                for built in filter(None, map(options.place, ("outDir", "declarationDir"))):
                    if stem.startswith(f"{built}/"):
                        yield (options.place("rootDir") or f"{home}/src") + stem[len(built) :]
            if usual := re.match(_BUILT, stem.removeprefix(f"{home}/")):
                yield f"{home}/src{usual.string[usual.end() :]}"
            yield place

    def _find_file(self, place: str) -> str | None:
        """Return the file that a path means. One that ends in `/` means a folder."""
        stem, extension = posixpath.splitext(place)
        paths = [stem + source for source in _COMPILED_FROM.get(extension, ())]
        paths += [place, *(place + ending for ending in _TRIED)]
        paths += [f"{place.rstrip('/')}/index{ending}" for ending in _TRIED]
        read = next((path for path in paths if path in self._project.files), None)
        return read or next(filter(self._project.has, paths), None)

    def _looks_local(self, folder: str, name: str) -> bool:
        """Say whether a name that led nowhere was meant for the project, not for a third party."""
        package = split_name(name)[0]
        homes = self._packages.above(folder)
        if name.startswith("#") and homes:
            targets = match(table(self._packages.manifest(homes[0]).get("imports")), name)[1]
            return not targets or targets[0].startswith(".")
        if name.startswith(_NO_PACKAGE) or self._packages.local(folder, package):
            return True
        if self._packages.version(folder, package):
            return False
        configs = self._configs.of(folder)
        for key, places in (options.alias(name) for options in configs):
            if key.strip("*") and not any("/node_modules/" in place for place in places):
                return True
        # An alias from a bundler's settings, which are code, mostly bears the name of a folder.
        first, slash, _ = name.lstrip("@").partition("/")
        bases = [options.place("baseUrl") for options in configs]
        roots = filter(None, [*bases, *homes[:1], *(f"{home}/src" for home in homes[:1])])
        return bool(slash) and any(first in self._project.names_in(root) for root in roots)
