"""The policy's lists of commands, held against each command that a reader found."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from ..readers.footprint import Footprint, Hazard, Target, shown
from .codes import hazard


def denials(patterns: Sequence[str], footprint: Footprint, parameter: str) -> Iterator[Hazard]:
    """Yield an error for each pattern that some command matches, however it is spelt."""
    for pattern in patterns:
        spellings = (words for ran in footprint.commands for words in ran.spellings + ran.aliases)
        if words := next((words for words in spellings if _matches(words, pattern)), None):
            message = f"The policy forbids {shown(' '.join(words))}: it matches {pattern!r}"
            yield hazard("policy.denied", f"{message} in deny_commands", parameter)


def excused(patterns: Sequence[str], footprint: Footprint) -> tuple[set[Hazard | Target], bool]:
    """Return what only allowed commands reported, and whether they are all that there is."""
    allowed: set[Hazard | Target] = set()
    others: set[Hazard | Target] = set()
    is_all = bool(footprint.commands)
    for ran in footprint.commands:
        is_allowed = _any_match(ran.spellings, patterns)
        (allowed if is_allowed else others).update(ran.own)
        is_all &= is_allowed or ran.only_starts
    allowed -= others
    # A redirect, or text that was not understood, belongs to no command.
    changes = [target for target in footprint.targets if target.access != "read"]
    return allowed, is_all and allowed.issuperset([*footprint.hazards, *changes])


def _any_match(spellings: Iterable[list[str]], patterns: Sequence[str]) -> bool:
    return any(_matches(words, pattern) for words in spellings for pattern in patterns)


def _matches(words: list[str], pattern: str) -> bool:
    """The first word of a pattern is for the program alone. A last ` *` may stand for nothing."""
    program, _, rest = " ".join(pattern.split()).partition(" ")
    if not words or not fnmatchcase(words[0], program):
        return False
    text = " ".join(words[1:])
    if not rest:
        return not text or program.endswith("*")
    return fnmatchcase(text, rest) or (rest.endswith(" *") and fnmatchcase(text, rest[:-2]))
