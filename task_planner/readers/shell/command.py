"""A simple command as it would run, and the kinds of word that are more than their text."""

import re
from collections.abc import Sequence


class Glob(str):
    """A word that stands for the names that match `pattern`, or for some of them if `partial`."""

    pattern: str
    partial: bool

    def __new__(cls, text: str, pattern: str, partial: bool = False) -> "Glob":
        word = super().__new__(cls, text)
        word.pattern, word.partial = pattern, partial
        return word


class Unknown(str):
    """A word that is only known at run time, as it was written."""

    inner: Sequence["Command"] = ()  # the commands whose output it holds


def escaped(text: str) -> str:
    """Return the pattern that matches just `text`."""
    return re.sub(r"[*?[]", r"[\g<0>]", text) if "*" in text or "?" in text or "[" in text else text


class Command:
    """Quotes are removed from `words`, and the variables that are known are filled in."""

    __slots__ = (
        "words", "writes", "appends", "reads", "stdin", "source", "inner", "expands", "compound",
        "first_target", "is_value", "output",
    )  # fmt: skip

    def __init__(self, words: list[str], source: "Command | None" = None) -> None:
        self.words = words
        self.writes: list[str] = []  # targets of output redirects
        self.appends: set[str] = set()  # those of them that keep what the file held
        self.reads: list[str] = []  # targets of input redirects
        self.stdin: str | None = None  # a heredoc or here-string
        self.source = source  # the command piped into this one
        self.inner: list[Command] = []  # the last command of each substitution in it
        self.expands = False  # some word is only known at run time
        self.compound = False  # stands for a whole block, to carry its redirects
        self.is_value = False  # an expression of PowerShell, which starts no program
        self.first_target = 0  # where the targets of its pipeline start in the footprint
        self.output: str | None = None  # what a block prints, as far as that is shown

    def running(self, words: list[str]) -> "Command":
        """Return the command that this one starts, with the same input."""
        child = Command(words, self.source)
        child.stdin, child.reads, child.first_target = self.stdin, self.reads, self.first_target
        child.inner, child.expands = self.inner, self.expands
        return child


def among_others(last: Command | None, whole: Command) -> Command:
    """Return a stand-in for output of which `last` gives only a part."""
    output = last.running(last.words) if last else Command([])
    output.expands, output.first_target = True, whole.first_target
    output.compound = bool(last and last.compound)
    return output
