"""The one table of programs, which is written in `programs/`. That folder explains the entries."""

import re
from functools import cache, lru_cache

from ...base.hints import NamedTuple
from .programs import development, files, services, system

NONE: frozenset[str] = frozenset()
TEXT = files.ENTRIES + system.ENTRIES + development.ENTRIES + services.ENTRIES
READERS = ("read", "list", "show", "search")  # the kinds of program that change nothing
_LOOKUPS = ("$(which ", "`which ", "$(command -v ")
_FOLLOWED = ("data", "code", "source", "script", "outputs")


class Wrapper(NamedTuple):
    """One way in which a program starts another."""

    subcommands: list[list[str]]  # the choices for each word
    operands: int  # how many come before the command
    values: frozenset[str]
    traits: list[str]  # its own effect first


class Program:
    """What is known of one program. Of one that no entry names, that is nothing."""

    def __init__(self, name: str, entry: str) -> None:
        self.name = name
        self.kind, *clauses = (clause.strip() for clause in entry.split(";"))
        self.rules = [clause for clause in clauses if "-> " in clause]
        self.lists: dict[str, frozenset[str]] = {}
        for keyword, *words in (c.split() for c in clauses if "-> " not in c and "=> " not in c):
            self.lists[keyword] = self[keyword].union(words)
        # The options whose values are followed up, and all that take a value.
        self.followed = NONE.union(*(self[keyword] for keyword in _FOLLOWED))
        self.values = self.followed | self["values"]
        self.wrappers = [self._wrapper(clause) for clause in clauses if "=> " in clause]
        self.is_windows = "windows" in self.lists or is_cmdlet(name)
        self.is_tool = self.kind in ("tool", "cloud", "git")

    @property
    def language(self) -> str:
        """What its `source` and `script` options take."""
        return "".join(self["language"]) or ("sql" if self.kind == "database" else "code")

    def __getitem__(self, keyword: str) -> frozenset[str]:
        return self.lists.get(keyword, NONE)

    def _wrapper(self, clause: str) -> Wrapper:
        words, traits = (half.split() for half in clause.split("=>"))
        subcommands = [word.split("|") for word in words if word[0] not in "-_"]
        values = self.values.union(word for word in words if word[0] == "-")
        return Wrapper(subcommands, words.count("_"), values, traits)


def entries() -> list[tuple[str, str]]:
    """Return the names and the text of each entry."""
    lines = TEXT.replace("\n    ", " ").replace("\n  ", ";").split("\n")
    return [line.partition(": ")[::2] for line in lines if line]


@cache
def index() -> dict[str, tuple[str, str]]:
    """Return, by each spelling, a program's first name and its entry. Parsing waits for a use."""
    return {
        spelling: (group.partition("|")[0], entry)
        for names, entry in entries()
        for group in names.split()
        for spelling in group.split("|")
    }


@lru_cache(maxsize=2048)
def _program(word: str) -> Program:
    name = word.lower()
    if name not in index():
        name = name.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").lstrip("@")
        name = name.partition("@")[0].partition("==")[0].removeprefix("npm:")
        if name.startswith(_LOOKUPS):
            name = name.rstrip(")`").rpartition(" ")[2]
        if name not in index() and name.startswith(("mkfs.", "newfs_")):
            name = "mkfs"
        stem = name.rstrip("0123456789.")
        if name not in index() and stem in index() and "versioned" in index()[stem][1]:
            name = stem
    return Program(*index().get(name, (name, "")))


def program(word: str) -> Program:
    """Return the program that a word names: `/usr/bin/python3.12` is `python`."""
    return _program(word[-200:])


_CMDLET = r"""(?x)(?:add|clear|compare|compress|convertfrom|convertto|copy|disable|dismount|enable
    |expand|export|foreach|format|get|group|import|initialize|install|invoke|join|measure|move|new
    |out|publish|remove|rename|reset|resolve|restart|select|set|sort|split|start|stop|test
    |uninstall|unregister|update|where|write)-[a-z0-9]+"""


def is_cmdlet(name: str) -> bool:
    """Say whether a lower-case name has the form of a PowerShell cmdlet."""
    return "-" in name and re.fullmatch(_CMDLET, name) is not None
