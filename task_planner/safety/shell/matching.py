"""Finding the line of the rulebook that a command matches."""

import re
from fnmatch import fnmatchcase
from functools import cache

from .call import Call
from .rulebook import RULES

_Term = tuple[str, frozenset[str], tuple[str, ...]]  # as written, and its `_choices`


@cache
def _index() -> dict[str, list[tuple[list[str], str]]]:
    index: dict[str, list[tuple[list[str], str]]] = {}
    for line in filter(None, RULES.splitlines()):
        names, *pattern, _, verdict = line.split()
        for name in names.split("|"):
            index.setdefault(name, []).append((pattern, verdict))
    return index


def _choices(term: str) -> tuple[frozenset[str], tuple[str, ...]]:
    """Return the plain alternatives of a term, and those with a wildcard or a value."""
    choices = term.lstrip("!^").split("|")
    special = tuple(choice for choice in choices if re.search(r"[*?=\[]", choice))
    return frozenset(choices).difference(special), special


@cache
def _rules(name: str) -> list[tuple[list[_Term], str]]:
    return [
        ([(term, *_choices(term)) for term in pattern], verdict)
        for pattern, verdict in _index()[name]
    ]


def has_rules(name: str) -> bool:
    """Say whether what a program does depends on its arguments."""
    return name in _index()


def by_rules(call: Call) -> str | None:
    """Return the verdict of the first line of the rulebook that matches."""
    if call.name not in _index():
        return None
    operands = [operand[:200].lower() for operand in call.operands]
    for pattern, verdict in _rules(call.name):
        if verdict == "read" and "--no-dry-run" in call.options:
            continue
        if _matches(pattern, call, operands, exactly=verdict == "read"):
            return verdict
    return None


def _matches(pattern: list[_Term], call: Call, operands: list[str], exactly: bool) -> bool:
    at, may_skip = 0, False
    for term, plain, special in pattern:
        if term[0] == "!":
            if call.has(*plain) if exactly else not plain.isdisjoint(call.options):
                return False
        elif term[0] == "-" or (term[0] == "/" and call.is_windows):
            given = not plain.isdisjoint(call.options) if exactly else call.has(*plain)
            if not given and not any(_has_value(call, choice) for choice in special):
                return False
        elif term[0] == "^":
            if len(call.options) != 1 or call.args[0] not in plain:
                return False
        elif term == "...":
            may_skip = True
        elif term == "$":
            if at < len(operands):
                return False
        else:
            for operand in operands[at:] if may_skip else operands[at : at + 1]:
                at += 1
                if operand in plain or (special and any(fnmatchcase(operand, s) for s in special)):
                    break
            else:
                return False
            may_skip = False
    return True


def _has_value(call: Call, choice: str) -> bool:
    option, _, value = choice.partition("=")
    given = call.values(option) + call.after(option)
    return value.lower() in map(str.lower, given)
