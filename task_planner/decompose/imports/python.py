"""The imports of Python."""

import re
import sys
from collections.abc import Iterator

from ..paths import upwards
from .project import STRING, Found, Project

EXTENSIONS = (".py", ".pyi", ".pyw")

_PROSE = rf'''(?xs)
      \#[^\n]*
    | """[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*(?:""")?
    | \'\'\'[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*(?:\'\'\')?
    | {STRING}'''
_IMPORT = r"""(?x) [\n;:][ \t\f]*
    (?: from\b([\w. \t]+?)\bimport\b[ \t]*(\([^()]*|[^\n;]*) | import[ \t]([^\n;]*) )"""


def imports_in(text: str) -> Iterator[str]:
    """Yield "a.b:" for `import a.b`, and "..a:b" for `from ..a import b`."""
    code = re.sub(_PROSE, "~", _up_to_last_import(text)).replace("\\\n", " ")
    for source, members, modules in re.findall(_IMPORT, "\n" + code):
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


class Resolver:
    """The Python modules of a project, whose `sys.path` has to be guessed."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.files: dict[str, str] = {}  # by the path of the module, which has no extension
        self.packages: set[str] = set()
        for path in sorted(path for path in project.files if path.endswith(EXTENSIONS)):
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

    def find(self, folder: str, name: str) -> Found:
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
                return Found([found])
        if not dots:
            roots = [root for root in roots if f"{root}/{parts[0]}" in self.packages]
        is_missing = roots and not any(self._exists("/".join([root, *parts])) for root in roots)
        return Found(missing=source if is_missing else "")

    def _exists(self, module: str) -> bool:
        """Say whether a module that was not read is there: left out, compiled, or a folder."""
        folder, _, name = module.rstrip("/").rpartition("/")
        return any(entry.partition(".")[0] == name for entry in self.project.names_in(folder))
