"""The words of one command as a program, options and operands, and what wrappers start."""

import re

from .command import Command
from .table import NONE, Program, Wrapper, program

MAX_WRAPPERS = 16
_UNSORTED = ("find", "python", "windows_shell")  # their handlers go through the words in order
_HELP = ("--help", "--version", "-help", "-version", "/?", "-?", "-h", "-V", "-v")


class Arguments:
    """A command's arguments, sorted into options and operands."""

    __slots__ = ("command", "program", "name", "args", "options", "operands", "leading")

    def __init__(self, command: Command, known: Program, valued: frozenset[str] = NONE) -> None:
        self.command, self.program = command, known
        self.name, self.args = known.name, command.words[1:]
        self.options: dict[str, list[str]] = {}  # each with the values that it was given
        self.operands: list[str] = []
        self.leading = 0  # how many operands come before the first option that follows one
        if self.args:
            if known.kind in _UNSORTED:
                self.operands = self.args
            else:
                self._sort(valued or known.values)

    def with_args(self, args: list[str], valued: frozenset[str] = NONE) -> "Arguments":
        """Return the same program with other arguments."""
        return Arguments(self.command.running([self.command.words[0], *args]), self.program, valued)

    def first_operand(self) -> int:
        """Return how many arguments come before the first operand."""
        return self.args.index(self.operands[0]) if self.operands else len(self.args)

    def _sort(self, valued: frozenset[str]) -> None:
        words, is_windows = iter(self.args), self.program.is_windows
        has_clusters = "long" not in self.program.lists
        for word in words:
            if word[:1] != "-" or word == "-":
                # Git Bash turns `//s` into `/s`.
                if is_windows and re.fullmatch(r"/?(?:/[a-zA-Z?][\w-]*)+(?::.*)?", word):
                    self._slashed(word)
                else:
                    self.operands.append(word)
                continue
            self.leading = self.leading or len(self.operands)
            if word == "--":
                self.options[word] = []
                self.operands += words
                break
            name, equals, value = word.partition(":" if is_windows else "=")
            if is_windows:
                name = name.lower()
            elif len(word) > 2 and word[1] != "-" and name not in valued and has_clusters:
                self.options.setdefault(name, []).extend([value] if equals else [])
                name, value = self._cluster(word, valued)
                equals = value
            values = self.options.setdefault(name, [])
            if equals or name in valued:
                values.append(value if equals else next(words, ""))
        self.leading = self.leading or len(self.operands)

    def _cluster(self, word: str, valued: frozenset[str]) -> tuple[str, str]:
        """Note each letter of `-xvf`. Return the last option, and the value joined to it."""
        option, attached = word, self.program["attached"]
        for index, letter in enumerate(word[1:40], 2):
            if not letter.isalnum():
                break
            option = "-" + letter
            self.options.setdefault(option, [])
            if option in valued or option in attached:
                return option, word[index:]
        return option, ""

    def _slashed(self, word: str) -> None:
        """Note `/s`, `/s/q` or `/grant:r`. `rmdir /srv/old` names a folder."""
        names = word.lower().partition(":")[0].lstrip("/").split("/")
        takes_paths = self.program.kind in ("delete", "show") or "-" in self.name
        if (takes_paths or len(names) > 1) and any(len(name) > 1 for name in names):
            self.operands.append(word)
        else:
            self.options.update(("/" + name, []) for name in names)

    def has(self, *names: str) -> bool:
        """Say whether one of these options is given, perhaps shortened as in `--in-pl`."""
        for option in self.options:
            if option in names:
                return True
            can_be_short = option[:2] == "--" or (self.program.is_windows and option[0] == "-")
            if can_be_short and option != "--" and any(name.startswith(option) for name in names):
                return True
        return False

    def has_only(self, names: frozenset[str]) -> bool:
        """Say whether no other option is given. A cluster such as `-rf` counts by its letters."""
        others = self.options.keys() - names
        return all(len(o) > 2 and o[1] != "-" and not self.program.is_windows for o in others)

    def asks_for_help(self) -> bool:
        """Say whether the command only asks a known program for its help or version."""
        args, known = self.args, self.program
        if not args or args[-1] not in _HELP or (known.kind == "shell" and len(args[-1]) == 2):
            return False
        if len(args) == 1:
            return (
                known.is_tool if args == ["-v"] else len(args[0]) > 2 or "halts" not in known.lists
            )
        if args[-1] in ("--help", "-h") and known.is_tool:
            # Only straight after the subcommand: later it may be meant for another program.
            is_last = args[:-1] == self.operands and (args[-1] != "-h" or known.kind == "cloud")
            return is_last and self.operands[0] not in ("run", "exec", "x", "test", "start")
        return False

    def values(self, *names: str) -> list[str]:
        """Return the values given to these options."""
        return [value for name in names for value in self.options.get(name, ())]

    def after(self, *names: str) -> list[str]:
        """Return the word after each of these lower-case options, whatever their case."""
        pairs = zip(self.args, self.args[1:], strict=False)
        return [value for option, value in pairs if option.lower() in names]


def peel(known: Program, words: list[str]) -> tuple[Wrapper, list[str], list[str]] | None:
    """If `words` start another command, return how, the wrapper's own words and the other's."""
    for wrapper in known.wrappers:
        index = 1
        for choices in wrapper.subcommands:
            index = _skip_options(words, index, known.values | {"-f"})
            if index >= len(words) or words[index] not in choices:
                break
            index += 1
        else:
            index = _skip_options(words, index, wrapper.values)
            if wrapper.operands:
                index = _skip_options(words, index + wrapper.operands, wrapper.values)
            while "assigns" in wrapper.traits and index < len(words) and _is_setting(words[index]):
                index += 1
            own = words[1:index]
            starts = index < len(words) and known["idles"].isdisjoint(own)
            return (wrapper, own, words[index:]) if starts else None
    return None


def _is_setting(word: str) -> bool:
    return word == "-" or ("=" in word and word.partition("=")[0].isidentifier())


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
        peeled = peel(program(words[0]), words) if words else None
        if not peeled:
            break
        words = peeled[2]
    return words
