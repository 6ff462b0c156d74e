"""How a reference such as `${fetch.result.rows[0].id}` is spelt. `plan/` gives it its meaning."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .values import strings_in

STEP_ID = re.compile(r"[\w-]+")
_PART = re.compile(
    r"""\.([\w-]+)|\[(-?[0-9]{1,18})\]|\[("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")\]"""
)
REFERENCE = re.compile(rf"\$\{{({STEP_ID.pattern})\.result((?:{_PART.pattern})*)\}}")


class Reference(NamedTuple):
    text: str
    step_id: str
    path: tuple[str | int, ...]


def parse_reference(match: re.Match[str]) -> Reference:
    parts = _PART.findall(match[2])
    path = tuple(name or (int(index) if index else json.loads(key)) for name, index, key in parts)
    return Reference(match[0], match[1], path)


def references_in(value: Any) -> Iterator[Reference]:
    """Yield the references in one JSON value. Keys hold none."""
    for text in strings_in(value):
        if "${" in text:
            yield from map(parse_reference, REFERENCE.finditer(text))
