"""What a repository's own files say. Git is not run, since its settings can name commands."""

import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

_SETTING = r"""(?mx) ^[ \t]* (?:\[([^]\n]*)\][ \t]*)?
    (?:([\w-]+) [ \t]* (?:=((?:\\.|"(?:\\.|[^"\\\n])*"|[^\\"\#;\r\n])*))?)?"""
_TRUE = ("true", "yes", "on", "1")
_STAT_BYTES = 40  # what an index entry starts with
_HAS_MORE_FLAGS = 0x4000


class Repository:
    """The work tree at `top`. A setting that cannot be read counts as absent."""

    def __init__(self, top: str) -> None:
        # In a submodule or a linked work tree, `.git` is a file that names the real folder.
        link = _text(f"{top}/.git").removeprefix("gitdir:").strip()
        own = os.path.join(top + "/", link or ".git")
        common = os.path.join(own, _text(f"{own}/commondir").strip())
        user = (os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")) + "/git"
        configs = [f"{user}/config", os.path.expanduser("~/.gitconfig")]
        if "GIT_CONFIG_GLOBAL" in os.environ:
            configs = [os.environ["GIT_CONFIG_GLOBAL"]]
        settings = dict(pair for path in (*configs, f"{common}/config") for pair in _settings(path))
        personal = os.path.expanduser(settings.get("core.excludesfile", f"{user}/ignore"))

        self.index = f"{own}/index"
        self.exclude_files = [os.path.join(top + "/", personal), f"{common}/info/exclude"]
        self.ignores_case = settings.get("core.ignorecase", "").lower() in _TRUE
        self._hash_bytes = 32 if settings.get("extensions.objectformat") == "sha256" else 20

    def tracked(self) -> list[str]:
        """Return the paths in the index. Raises `OSError` if it is there and cannot be read."""
        if not os.path.isfile(self.index):
            return []
        try:
            return list(_index_paths(Path(self.index).read_bytes(), self._hash_bytes))
        except (ValueError, IndexError, struct.error):
            raise OSError("not a git index of version 2, 3 or 4") from None


def _text(path: str) -> str:
    try:
        return Path(path).read_text("utf-8-sig", "surrogateescape") if os.path.isfile(path) else ""
    except OSError:
        return ""


def _settings(path: str) -> Iterator[tuple[str, str]]:
    """Yield ("section.key", value) from a file in the format of git-config(1)."""
    section = ""
    for match in re.finditer(_SETTING, _text(path)):
        section, key, value = match[1] or section, match[2], match[3]
        if key:
            value = "true" if value is None else re.sub(r'\\(.)|"', r"\1", value.strip())
            yield f"{section}.{key}".lower(), value


def _index_paths(data: bytes, hash_bytes: int) -> Iterator[str]:
    """Yield the paths from a file in the format of gitformat-index(5)."""
    signature, version, count = struct.unpack_from(">4sII", data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError
    entry, path = 12, b""
    for _ in range(count):
        at = entry + _STAT_BYTES + hash_bytes
        at += 4 if struct.unpack_from(">H", data, at)[0] & _HAS_MORE_FLAGS else 2
        if version == 4:  # how much to drop from the previous path, and what to add
            dropped, at = _number(data, at)
            end = data.index(0, at)
            path, entry = path[: len(path) - dropped] + data[at:end], end + 1
        else:  # the whole path, and NULs up to a multiple of eight bytes
            end = data.index(0, at)
            path, entry = data[at:end], end + 8 - (end - entry) % 8
        yield os.fsdecode(path)


def _number(data: bytes, at: int) -> tuple[int, int]:
    """Read a number of seven bits a byte. Return it, and where it ends."""
    number = 0
    while data[at] > 127:
        number, at = (number + data[at] - 127) << 7, at + 1
    return number + data[at], at + 1
