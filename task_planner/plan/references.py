"""References such as `${fetch.result.rows[0].id}`: finding them and filling them in."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..errors import PlanError, did_you_mean
from .values import find_unstorable, strings_in

STEP_ID = re.compile(r"[\w-]+")
_PART = re.compile(
    r"""\.([\w-]+)|\[(-?[0-9]{1,18})\]|\[("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")\]"""
)
REFERENCE = re.compile(rf"\$\{{({STEP_ID.pattern})\.result((?:{_PART.pattern})*)\}}")


class Reference(NamedTuple):
    text: str
    step_id: str
    path: tuple[str | int, ...]


class UnresolvedReference(PlanError):
    """A reference names something that the result does not hold."""


Lookup = Callable[[Reference], Any]


def _parse(match: re.Match[str]) -> Reference:
    parts = _PART.findall(match[2])
    path = tuple(name or (int(index) if index else json.loads(key)) for name, index, key in parts)
    return Reference(match[0], match[1], path)


def is_literal(name: str, literal: bool | list[str]) -> bool:
    """Say whether a step's `literal` field turns references off in the parameter `name`."""
    return literal if isinstance(literal, bool) else name in literal


def references_in(value: Any) -> Iterator[Reference]:
    """Yield the references in one JSON value. Keys hold none."""
    for text in strings_in(value):
        if "${" in text:
            yield from map(_parse, REFERENCE.finditer(text))


def find_references(
    parameters: dict[str, Any], literal: bool | list[str]
) -> list[tuple[str, Reference]]:
    """Return each reference in `parameters`, with the name of the parameter that holds it."""
    found: list[tuple[str, Reference]] = []
    for name, value in parameters.items():
        may_hold = "${" in value if isinstance(value, str) else isinstance(value, (list, dict))
        if may_hold and not is_literal(name, literal):
            found += ((name, reference) for reference in references_in(value))
    return found


def as_text(value: Any) -> str:
    """Return what a value becomes when it is referred to inside text."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def substitute(value: Any, lookup: Lookup) -> Any:
    """Return a copy of `value` with its references filled in, in one pass."""
    if isinstance(value, str):
        if whole := REFERENCE.fullmatch(value):
            return lookup(_parse(whole))
        return REFERENCE.sub(lambda match: as_text(lookup(_parse(match))), value)
    if isinstance(value, list):
        return [substitute(item, lookup) for item in value]
    if isinstance(value, dict):
        return {key: substitute(item, lookup) for key, item in value.items()}
    return value


def follow(reference: Reference, result: Any) -> Any:
    """Return the part of `result` that `reference` names, or raise `UnresolvedReference`."""
    if result is None:
        raise UnresolvedReference(f"{reference.text}: step {reference.step_id} has no result")
    value = result
    for part in reference.path:
        if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,18}", str(part)):
            if not -len(value) <= int(part) < len(value):
                raise UnresolvedReference(
                    f"{reference.text}: no item {part} in a list of {len(value)}"
                )
            value = value[int(part)]
        elif isinstance(value, dict) and str(part) in value:
            value = value[str(part)]
        elif isinstance(value, dict) and find_unstorable(value, deep=False):
            break
        else:
            hint = did_you_mean(part, value) if isinstance(value, dict) else ""
            raise UnresolvedReference(f"{reference.text}: the result has no field {part!r}{hint}")
    if description := find_unstorable(value):
        raise UnresolvedReference(
            f"{reference.text}: the value could not be stored as JSON ({description})"
        )
    return value
