"""Git's ignore rules, translated into regular expressions."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Set
from itertools import count, groupby
from typing import NamedTuple

from .paths import upwards

_TOKEN = r"(?s)\\.|\[[!^]?\]?(?:\[:[a-z]+:\]|\\.|[^]\\])*\]?|."
_CLASS_MEMBER = r"(?s)(\[:[a-z]+:\])|\\?(.)(?:-\\?(.))?"
_CLASSES = {
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:blank:]": r" \t",
    "[:cntrl:]": r"\x01-\x1f\x7f",
    "[:digit:]": "0-9",
    "[:graph:]": "!-~",
    "[:lower:]": "a-z",
    "[:print:]": " -~",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:space:]": r" \t-\r",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9A-Fa-f",
}
_NEVER = "(?!)"


class Rule(NamedTuple):
    """One or more neighbouring lines of an ignore file."""

    ignores: bool  # false after `!`
    folder: str | None  # where its paths start; None if it looks at the last name alone
    pattern: re.Pattern[str]


class Ignores(NamedTuple):
    """What git ignores in one folder. Paths are absolute, with `/`."""

    rules: tuple[Rule, ...] = ()
    tracked: Set[str] = frozenset()  # with the folders above; git ignores none of these
    any_case: bool = False
    all_untracked: bool = False  # a rule names this folder, or one above it

    def hides(self, path: str, is_folder: bool) -> bool:
        return path not in self.tracked and self._matches(path, is_folder)

    def inside(self, folder: str) -> "Ignores":
        return self._replace(all_untracked=self._matches(folder, is_folder=True))

    def plus(self, text: str, folder: str) -> "Ignores":
        """Add the text of an ignore file that applies to `folder`, and outranks those before."""
        return self._replace(rules=(*self.rules, *_parse(text, folder, self.any_case)))

    def _matches(self, path: str, is_folder: bool) -> bool:
        if self.all_untracked:
            return True
        # Patterns expect a slash after every name, and then a NUL after a folder.
        subject = path + ("/\0" if is_folder else "/")
        for ignores, folder, pattern in reversed(self.rules):
            if pattern.match(subject, path.rfind("/") + 1 if folder is None else len(folder) + 1):
                return ignores
        return False


class Globs:
    """Patterns for relative names, such as the user's `exclude`. Git has no say in them."""

    def __init__(self, patterns: Iterable[str]) -> None:
        lines = (re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns)
        self._ignores = Ignores().plus("\n".join(lines), "")

    def cover(self, name: str, is_folder: bool = False) -> bool:
        """Say whether a pattern names this, or a folder above it."""
        if not self._ignores.rules:
            return False
        path = "/" + posixpath.normpath(name.replace(os.sep, "/")).lstrip("/")
        return any(self._ignores.hides(at, is_folder or at != path) for at in upwards(path) if at)


def _parse(text: str, folder: str, any_case: bool) -> Iterator[Rule]:
    numbers = count()
    lines = [_parse_line(line, numbers) for line in re.split("\r?\n", text) if line[:1] != "#"]
    for (ignores, anchored), run in groupby(filter(None, lines), key=lambda line: line[:2]):
        pattern = re.compile("|".join(line[2] for line in run), re.IGNORECASE if any_case else 0)
        yield Rule(ignores, folder if anchored else None, pattern)


def _parse_line(line: str, numbers: Iterator[int]) -> tuple[bool, bool, str] | None:
    """Return whether a line ignores, whether it is anchored to its folder, and its pattern."""
    tokens = re.findall(_TOKEN, line.removeprefix("!"))
    while tokens and tokens[-1] == " ":
        tokens.pop()
    plain = "".join(tokens)
    names = [list(name) for is_slash, name in groupby(tokens, key="/".__eq__) if not is_slash]
    if not names or "//" in plain:
        return None
    only_folders = tokens[-1] == "/"
    anchored = "/" in plain.removesuffix("/")
    pieces = [None if set(name) == {"*"} and name[1:] else _name(name, numbers) for name in names]
    if pieces[-1] is None:  # a final ** stands for at least one name
        pieces.append("[^/]+/")
    pieces.append(r"\x00" if only_folders else r"\x00?\Z")
    return not line.startswith("!"), anchored, _join(pieces, "(?:[^/]+/)*?", numbers)


def _name(tokens: list[str], numbers: Iterator[int]) -> str:
    pieces = [None if token == "*" else _character(token) for token in tokens]
    return _join([*pieces, "/"], "[^/]*?", numbers)


def _join(pieces: list[str | None], wildcard: str, numbers: Iterator[int]) -> str:
    """Join patterns, where None is a wildcard.

    Each wildcard but the last keeps its shortest match. That loses no match, and without it
    `*a*a*a*a*b` would take exponential time.
    """
    runs = [""]
    for piece in pieces:
        if piece is None:
            runs.append(wildcard)
        else:
            runs[-1] += piece
    for index, number in zip(range(1, len(runs) - 1), numbers, strict=False):
        runs[index] = f"(?=(?P<g{number}>{runs[index]}))(?P=g{number})"
    return "".join(runs)


def _character(token: str) -> str:
    if token == "?":
        return "[^/]"
    if token[0] != "[":
        return _NEVER if token == "\\" else re.escape(token[-1])
    negated = token[1:2] in ("!", "^")
    body = token[1 + negated : -1]
    if not body or token[-1] != "]":
        return _NEVER
    members = "".join(
        _CLASSES.get(name, r"\x00") if name else f"{re.escape(low)}-{re.escape(max(low, high))}"
        for name, low, high in re.findall(_CLASS_MEMBER, body)
    )
    return f"(?!/)[{'^' * negated}{members}]"
