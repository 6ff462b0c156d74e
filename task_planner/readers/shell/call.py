"""The words of one command as a program, options and operands, and what wrappers start."""

import re
from functools import cache

from ..words import word_set
from . import programs
from .parser import Command

_VERSIONED = re.compile(r"(python|pypy|pip|ruby|perl|php|lua)[0-9.]+")
_STANDARD_FOLDERS = word_set(
    "/bin /sbin /usr/bin /usr/sbin /usr/local/bin /opt/homebrew/bin c:/windows/system32"
)
WRAPPING = {"docker compose", *(name.split()[0] for name in programs.WRAPPERS)}
MAX_WRAPPERS = 16


def program_name(word: str) -> str:
    """Return the name under which the tables know a program: `/usr/bin/python3.12` is `python`."""
    name = word.lower()
    if not name.isalpha():
        name = name.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").lstrip("@")
        if versioned := _VERSIONED.fullmatch(name):
            name = versioned[1]
        elif name.startswith(("mkfs.", "newfs_")) and name not in programs.ALIASES:
            name = "mkfs"
    return programs.ALIASES.get(name, name)


def is_standard(word: str) -> bool:
    """Say whether a program is the system's own. `./ls` could be anything."""
    folder, slash, _ = word.replace("\\", "/").rpartition("/")
    return not slash or folder.lower() in _STANDARD_FOLDERS


def is_cmdlet(name: str) -> bool:
    """Say whether a lower-case name has the form of a PowerShell cmdlet."""
    verb, _, noun = name.partition("-")
    return verb in programs.CMDLET_VERBS and noun.isalnum()


_split = cache(word_set)


class Call:
    """A command's arguments, sorted into options and operands."""

    __slots__ = ("command", "name", "args", "options", "operands", "leading", "is_windows")

    def __init__(self, command: Command, name: str, valued: str = "") -> None:
        self.command = command
        self.name, self.args = name, command.words[1:]
        if name == "docker compose":
            self.name, self.args = "docker", ["compose", *self.args]
        self.options: dict[str, list[str]] = {}  # each with the values that it was given
        self.operands: list[str] = []
        self.leading = 0  # how many operands come before the first option that follows one
        self.is_windows = name in programs.WINDOWS or ("-" in name and is_cmdlet(name))
        if self.args:
            self._sort(_split(valued or programs.VALUE_OPTIONS.get(self.name, "")))

    def _sort(self, valued: frozenset[str]) -> None:
        words = iter(self.args)
        for word in words:
            if word[:1] != "-" or word == "-":
                if self.is_windows and re.fullmatch(r"(/[a-zA-Z?][\w-]*(:.*)?)+", word):
                    self._slashed(word)
                else:
                    self.operands.append(word)
                continue
            self.leading = self.leading or len(self.operands)
            if word == "--":
                self.options[word] = []
                self.operands += words
                break
            name, equals, value = word.partition(":" if self.is_windows else "=")
            if self.is_windows:
                name = name.lower()
            elif word[1] != "-" and name not in valued and len(word) > 2:
                self.options.setdefault(name, []).extend([value] if equals else [])
                name, value = self._cluster(word, valued)
                equals = value
            values = self.options.setdefault(name, [])
            if equals or name in valued:
                values.append(value if equals else next(words, ""))
        self.leading = self.leading or len(self.operands)

    def _cluster(self, word: str, valued: frozenset[str]) -> tuple[str, str]:
        """Note each letter of `-xvf`. Return the last option, and the value joined to it."""
        option = word
        for index, letter in enumerate(word[1:40], 2):
            if not letter.isalnum():
                break
            option = "-" + letter
            self.options.setdefault(option, [])
            if option in valued:
                return option, word[index:]
        return option, ""

    def _slashed(self, word: str) -> None:
        """Note `/s`, `/s/q` or `/grant:r`. `rmdir /srv/old` names a folder."""
        names = word.lower().partition(":")[0].split("/")[1:]
        takes_paths = self.name in programs.DELETERS or self.name == "dir" or "-" in self.name
        if (takes_paths or len(names) > 1) and any(len(name) > 1 for name in names):
            self.operands.append(word)
        else:
            self.options.update(("/" + name, []) for name in names)

    def has(self, *names: str) -> bool:
        """Say whether one of these options is given, perhaps shortened as in `--in-pl`."""
        for option in self.options:
            if option in names:
                return True
            can_be_short = option[:2] == "--" or (self.is_windows and option[0] == "-")
            if can_be_short and option != "--" and any(name.startswith(option) for name in names):
                return True
        return False

    def values(self, *names: str) -> list[str]:
        """Return the values given to these options."""
        return [value for name in names for value in self.options.get(name, ())]

    def after(self, *names: str) -> list[str]:
        """Return the word after each of these lower-case options, whatever their case."""
        pairs = zip(self.args, self.args[1:], strict=False)
        return [value for option, value in pairs if option.lower() in names]


def peel(name: str, words: list[str]) -> tuple[str, list[str], list[str]] | None:
    """If `words` start another command, return the wrapper, its own words and the other's."""
    if name not in WRAPPING:
        return None
    program, index = name.partition(" ")[0], 1
    while name not in programs.WRAPPERS:
        valued = programs.VALUE_OPTIONS.get(program, "") + " -f"
        index = _skip_options(words, index, _split(valued))
        if index >= len(words) or name.count(" ") == 2:
            return None
        name += " " + words[index]
        index += 1
    valued, operands, _ = programs.WRAPPERS[name]
    index = _skip_options(words, index, _split(valued))
    if operands:
        index = _skip_options(words, index + operands, _split(valued))
    if name in ("env", "sudo"):
        while index < len(words) and (words[index] == "-" or re.match(r"\w+=", words[index])):
            index += 1
    own = words[1:index]
    if index >= len(words) or (name == "command" and ("-v" in own or "-V" in own)):
        return None
    return name, own, words[index:]


def _skip_options(words: list[str], index: int, valued: frozenset[str]) -> int:
    while index < len(words) and words[index].startswith("-"):
        word = words[index]
        index += 1
        if word == "--":
            break
        if word in valued:
            index += 1
        elif word[1:2] != "-":  # in `-iu root` the last letter takes the value; in `-uroot` not
            taking = [at for at, letter in enumerate(word[:8]) if "-" + letter in valued]
            index += taking[:1] == [len(word) - 1]
    return index


def unwrapped(words: list[str]) -> list[str]:
    """Return the words of the command that is run in the end."""
    for _ in range(MAX_WRAPPERS):
        peeled = peel(program_name(words[0]), words) if words else None
        if not peeled:
            break
        words = peeled[2]
    return words
