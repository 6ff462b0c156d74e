"""Finding the rule of a program that a command matches."""

import re
from fnmatch import translate
from functools import cache

from .arguments import Arguments
from .table import NONE, program

_Term = tuple[str, frozenset[str], tuple[str, ...]]  # as written; plain choices; other choices
_Rule = tuple[list[_Term], str, frozenset[str]]  # and operands, of which it needs one
_WILD = frozenset("*?=[")


def _term(text: str) -> _Term:
    choices = text.lstrip("!^").split("|")
    special = tuple(choice for choice in choices if not _WILD.isdisjoint(choice))
    return text, frozenset(choices).difference(special), special


@cache
def _rules(name: str) -> dict[str, list[_Rule]]:
    """Return a program's rules by the subcommand that they may fit; under "", for any other."""
    table: dict[str, list[_Rule]] = {"": []}
    for line in program(name).rules:
        *words, _, verdict = line.split()
        pattern = list(map(_term, words))
        is_named = bool(pattern) and words[0][0].isalpha() and not pattern[0][2]
        needs = [plain for text, plain, special in pattern if text[0].isalpha() and not special]
        for subcommand in pattern[0][1] if is_named else list(table):
            table.setdefault(subcommand, table[""][:]).append(
                (pattern, verdict, (needs or [NONE])[-1])
            )
    return table


def by_rules(call: Arguments) -> str | None:
    """Return the verdict of the first rule that matches."""
    if not call.program.rules:
        return None
    table = _rules(call.name)
    operands = [operand[:200].lower() for operand in call.operands]
    for pattern, verdict, needs in table.get(operands[0] if operands else "", table[""]):
        if needs and needs.isdisjoint(operands):
            continue
        if verdict == "read" and "--no-dry-run" in call.options:
            continue
        if _matches(pattern, call, operands, verdict == "read"):
            return verdict
    return None


def _matches(pattern: list[_Term], call: Arguments, operands: list[str], exactly: bool) -> bool:
    """With `exactly`, doubt about a shortened option counts against the match, else for it."""
    at, may_skip = 0, False
    for term, plain, special in pattern:
        if term[0] == "!":
            if call.has(*plain) if exactly else not plain.isdisjoint(call.options):
                return False
        elif term[0] == "-" or (term[0] == "/" and call.program.is_windows):
            given = not plain.isdisjoint(call.options) if exactly else call.has(*plain)
            if not given and not (
                special and call.options and any(_has_value(call, choice) for choice in special)
            ):
                return False
        elif term[0] == "^":
            if len(call.options) != 1 or not _is_among(call.args[0], plain, special):
                return False
        elif term == "<":
            if not (call.command.source or call.command.stdin):
                return False
        elif term == "...":
            may_skip = True
        elif term == "$":
            if at < len(operands):
                return False
        else:
            for operand in operands[at:] if may_skip else operands[at : at + 1]:
                at += 1
                if operand in plain or (special and _is_among(operand, plain, special)):
                    break
            else:
                return False
            may_skip = False
    return True


def _is_among(word: str, plain: frozenset[str], special: tuple[str, ...]) -> bool:
    return word in plain or (bool(special) and _wildcards(special).match(word) is not None)


@cache
def _wildcards(choices: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, choices)))


def _has_value(call: Arguments, choice: str) -> bool:
    option, equals, value = choice.partition("=")
    if not equals:
        return any(map(_wildcards((option,)).match, call.options))
    given = call.values(option) + call.after(option)
    return any(_is_among(word[:500].lower(), NONE, (value.lower(),)) for word in given)
