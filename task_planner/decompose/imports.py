"""Finding which files import which, from their text alone.

The readers are lexers, not parsers: they are many times faster, and they also read a file that
has a syntax error or was written for another version of its language.
"""

import posixpath
import re
import sys
from collections.abc import Iterator, Mapping

from .paths import upwards

PYTHON = (".py", ".pyi", ".pyw")
# In the order in which they are tried for an import that names no extension.
SCRIPT = tuple(".ts .tsx .d.ts .js .jsx .mts .cts .mjs .cjs .vue .svelte".split())
# TypeScript imports a module by the name that it has once it is compiled.
_COMPILED_FROM = {
    ".js": (".ts", ".tsx", ".d.ts"),
    ".jsx": (".tsx",),
    ".mjs": (".mts", ".d.mts"),
    ".cjs": (".cts", ".d.cts"),
}

# Closing marks are optional throughout, so that no text is searched twice for a missing one.
_STRING = r""" "[^"\\\n]*(?:\\.[^"\\\n]*)*"? | '[^'\\\n]*(?:\\.[^'\\\n]*)*'? """
_PYTHON_PROSE = rf'''(?xs)
      \#[^\n]*
    | """[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*(?:""")?
    | \'\'\'[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*(?:\'\'\')?
    | {_STRING}'''
_PYTHON_IMPORT = r"""(?x) [\n;:][ \t\f]*
    (?: from\b([\w. \t]+?)\bimport\b[ \t]*(\([^()]*|[^\n;]*) | import[ \t]([^\n;]*) )"""
_SCRIPT_TOKEN = rf"""(?xs)
      //[^\n]* | /\*.*?(?:\*/|\Z)
    | \b(?<!\$)(?<![^.]\.)(?:from|import|require)  # not a method, but it may follow `...`
      \s*(?:\(\s*(?:/\*[^*]*\*/\s*)*)?["'`](\.[^"'`\n]*)["'`]
    | {_STRING}
    | `[^`\\]*(?:\\.[^`\\]*)*`?
    | (?:[=(,:!&|?;]|\breturn)\s*/(?![/*])(?:[^/\\\n[]|\\.|\[(?:[^]\\\n]|\\.)*\]?)*/?  # a regex
"""


def imports_in(path: str, text: str) -> set[str]:
    """Return what a source file imports, as it spells it."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if path.endswith(PYTHON):
        return set(_python_imports(text))
    return set(re.findall(_SCRIPT_TOKEN, text)) - {""}


def _python_imports(text: str) -> Iterator[str]:
    """Yield "a.b:" for `import a.b`, and "..a:b" for `from ..a import b`."""
    code = re.sub(_PYTHON_PROSE, "~", _up_to_last_import(text)).replace("\\\n", " ")
    for source, members, modules in re.findall(_PYTHON_IMPORT, "\n" + code):
        source = "".join(source.split())
        for item in (members or modules).replace("~", " ").lstrip("(").split(","):
            if words := item.split():
                yield f"{source}:{words[0]}" if source else f"{words[0]}:"


def _up_to_last_import(text: str) -> str:
    """Drop the text that can hold no import, which in most files is nearly all."""
    start = text.rfind("import")
    if start < 0:
        return ""
    definition = re.compile(r"\n[ \t]*(?:def|class) ").search(text, start)
    return text[: definition.start()] if definition else text


def resolve(imports: Mapping[str, set[str]]) -> Iterator[tuple[str, str]]:
    """Yield (importer, imported) among the given files, whose paths are absolute, with `/`."""
    modules = _Modules(imports)
    for path, names in imports.items():
        folder = posixpath.dirname(path)
        for name in names:
            if path.endswith(PYTHON):
                target = modules.find(folder, name)
            else:
                target = next((p for p in _script_paths(folder, name) if p in imports), None)
            if target:
                yield path, target


def _script_paths(folder: str, name: str) -> Iterator[str]:
    """Yield the files that a relative import may mean, the likeliest first."""
    name = name.partition("?")[0]
    if name.partition("/")[0] not in (".", ".."):
        return
    path = posixpath.normpath(posixpath.join(folder, name))
    if posixpath.basename(name) not in ("", ".", ".."):
        stem, extension = posixpath.splitext(path)
        yield from (stem + source for source in _COMPILED_FROM.get(extension, ()))
        yield path
        yield from (path + extension for extension in (*SCRIPT, ".json"))
    yield from (f"{path}/index{extension}" for extension in SCRIPT)


class _Modules:
    """The Python modules of a project, whose `sys.path` has to be guessed."""

    def __init__(self, paths: Mapping[str, object]) -> None:
        self.files: dict[str, str] = {}  # by the path of the module, which has no extension
        self.packages: set[str] = set()
        for path in sorted(path for path in paths if path.endswith(PYTHON)):
            module = path.rpartition(".")[0]
            if module.endswith("/__init__"):
                module = module.removesuffix("/__init__")
                if module not in self.packages:  # a package hides a module of its name
                    self.packages.add(module)
                    self.files[module] = path
            self.files.setdefault(module, path)
        self.installed = self._installed()
        self.roots: dict[str, list[str]] = {}

    def _installed(self) -> dict[str, str]:
        """Map the names that any file could import to their folder; the shallowest wins."""
        folders: dict[str, str] = {}
        for module in sorted(self.files, key=lambda module: module.count("/")):
            folder, _, name = module.rpartition("/")
            above, source, below = module.rpartition("/src/")
            if module in self.packages and folder not in self.packages:
                folders.setdefault(name, folder)
            if source and f"{above}/src" not in self.packages:
                folders.setdefault(below.partition("/")[0], f"{above}/src")
        return {name: at for name, at in folders.items() if name not in sys.stdlib_module_names}

    def _roots(self, folder: str) -> list[str]:
        """Return the folders at or above `folder` that are no packages, the nearest first."""
        if folder not in self.roots:
            self.roots[folder] = [root for root in upwards(folder) if root not in self.packages]
        return self.roots[folder]

    def find(self, folder: str, name: str) -> str | None:
        """Return the file that an import in `folder` means, if it is one of the project's."""
        source, _, member = name.partition(":")
        parts = source.lstrip(".").split(".")
        if dots := len(source) - len(source.lstrip(".")):
            roots = [folder.rsplit("/", dots - 1)[0]]
        elif parts[0] in self.installed:
            roots = [*self._roots(folder), self.installed[parts[0]]]
        else:
            roots = self._roots(folder)
        for root in roots:
            module = "/".join([root, *parts]).rstrip("/")
            if found := self.files.get(f"{module}/{member}") or self.files.get(module):
                return found
        return None
