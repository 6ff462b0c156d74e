"""The JavaScript packages of a project: its workspaces, and what each `package.json` offers."""

import re
from functools import cache
from typing import Any

from ..ignore import Ignores
from ..paths import upwards
from .project import Project, join, match, strings, table

_ENTRY_FIELDS = ("source", "types", "typings", "module", "main")
_DEPENDENCY_FIELDS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_PNPM_PACKAGES = r"""(?m)^["']?packages["']?[ \t]*:(.*(?:\n(?:[ \t\]#-].*)?)*)"""
_YAML_ITEM = r"""#.*|"([^"\n]*)"|'([^'\n]*)'|-\s|([^\s,\[\]]+)"""


def split_name(name: str) -> tuple[str, str]:
    """Return the package and the subpath of an import: "@a/b/c" is "@a/b" and "./c"."""
    parts, length = name.split("/"), 1 + name.startswith("@")
    return "/".join(parts[:length]), "/".join([".", *parts[length:]])


class Packages:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._members = cache(self._read_members)
        self.above = cache(self._above)

    def manifest(self, folder: str) -> dict[str, Any]:
        return self._project.json(f"{folder}/package.json")

    def _above(self, folder: str) -> list[str]:
        """Return the packages and workspaces that a folder is in, the nearest first."""
        marks = ("package.json", "pnpm-workspace.yaml", "lerna.json")
        return [at for at in upwards(folder) if any(m in self._project.names_in(at) for m in marks)]

    def version(self, folder: str, package: str) -> tuple[str, str] | None:
        """Return what the nearest package that depends on another asks for, and its folder."""
        for home in self.above(folder):
            for field in _DEPENDENCY_FIELDS:
                for version in strings(table(self.manifest(home).get(field)).get(package)):
                    return version, home
        return None

    def local(self, folder: str, package: str) -> str | None:
        """Return the folder of a package, if it is one of the project's own."""
        version, home = self.version(folder, package) or ("", "")
        if link := re.fullmatch(r"(?:file:|link:|portal:|workspace:(?=\.))(.+)", version):
            return None if version.endswith("gz") else join(home, link[1])
        if alias := re.match(r"workspace:(.+)@", version):
            package = alias[1]
        for home in self.above(folder):
            if package in self._members(home):
                return self._members(home)[package]
            manifest = self.manifest(home)
            if manifest.get("name") == package and ("exports" in manifest or not version):
                return home
        return None

    def entries(self, home: str, subpath: str) -> list[str]:
        """Return where a package may keep a subpath. Any condition of `exports` will do."""
        manifest = self.manifest(home)
        exports = manifest.get("exports")
        if not any(key.startswith(".") for key in table(exports)):
            exports = {".": exports} if exports else {}
        key, targets = match(table(exports), subpath)
        if key and not targets:  # null, which hides it
            return []
        if subpath == ".":
            targets += strings([manifest.get(field) for field in _ENTRY_FIELDS])
        return [join(home, target) for target in (*targets, subpath, f"src/{subpath}")]

    def places(self, folder: str, name: str) -> list[str]:
        """Return where a file of a package may be, be that the project's own or installed."""
        package, subpath = split_name(name)
        installed = [f"{at}/node_modules/{package}" for at in upwards(folder)]
        homes = filter(None, [self.local(folder, package), *installed])
        return [place for home in homes for place in self.entries(home, subpath)]

    def _read_members(self, root: str) -> dict[str, str]:
        """Map the names of a workspace's packages to their folders."""
        globs = self.manifest(root).get("workspaces")
        globs = strings(globs.get("packages") if isinstance(globs, dict) else globs)
        globs += strings(self._project.json(f"{root}/lerna.json").get("packages"))
        for block in re.findall(_PNPM_PACKAGES, self._project.text(f"{root}/pnpm-workspace.yaml")):
            globs += filter(None, map("".join, re.findall(_YAML_ITEM, block)))
        if not globs:
            return {}
        lines = (re.sub(r"^(!?)(?:\./)?", r"\1/", glob) for glob in globs)
        chosen = Ignores().plus("\n".join(lines), root)
        folders = {path.rpartition("/")[0] for path in self._project.files}
        return {
            name: home
            for home in sorted({home for folder in folders for home in self.above(folder)})[::-1]
            if home.startswith(f"{root}/") and "/node_modules/" not in home[len(root) :]
            if chosen.hides(home, is_folder=True)
            for name in strings(self.manifest(home).get("name"))
        }
