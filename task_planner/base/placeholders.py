"""How a reference such as `${fetch.result.rows[0].id}` is spelt. `plan/` gives it its meaning."""

import json
import re
from collections.abc import Iterator

from .hints import Any, NamedTuple
from .values import strings_in

STEP_ID = re.compile(r"[\w-]+")
_PART = re.compile(
    r"""\.([\w-]+)|\[(-?[0-9]{1,18})\]|\[("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")\]"""
)
PATH = rf"((?:{_PART.pattern})*)"

# `${item}` and `${inputs.x}` are plain text until `plan/binding.py` has marked them as BOUND.
BOUND = "\ue000"
BOUND_SOURCES = ITEM, INPUTS = BOUND + "item", BOUND + "inputs"  # as a reference's `step_id`
UNBOUND = re.compile(rf"\$\{{(item|inputs){PATH}\}}")
REFERENCE = re.compile(rf"\$\{{(?:({STEP_ID.pattern})\.result|({ITEM}|{INPUTS})){PATH}\}}")


class Reference(NamedTuple):
    text: str
    step_id: str
    path: tuple[str | int, ...]


def parse_reference(match: re.Match[str]) -> Reference:
    text = match[0].replace(BOUND, "", 1) if match[2] else match[0]
    return Reference(text, match[1] or match[2], path_of(match[3]))


def path_of(text: str) -> tuple[str | int, ...]:
    parts = _PART.findall(text)
    return tuple(name or (int(index) if index else json.loads(key)) for name, index, key in parts)


def is_one_reference(value: Any) -> bool:
    """Say whether a value is spelt as one whole reference, of whatever kind."""
    return isinstance(value, str) and bool(REFERENCE.fullmatch(value) or UNBOUND.fullmatch(value))


def references_in(value: Any) -> Iterator[Reference]:
    """Yield the references in one JSON value. Keys hold none."""
    for text in strings_in(value):
        if "${" in text:
            yield from map(parse_reference, REFERENCE.finditer(text))
