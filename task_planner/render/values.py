"""Showing values: without their credentials, and so that two different ones look different."""

import json
import re
from collections.abc import Collection
from itertools import accumulate, takewhile
from typing import Any

from ..base.credentials import mask_parameters
from ..base.text import visible
from .lines import COLUMNS, GUTTER, Line, counted, width_of

_MOST_CHARACTERS = 600
_MOST_LINES = 12
_NAME = re.compile(r"[\w.:/-]+")
_LOOKS_LIKE_JSON = re.compile(r'(?s)true|false|null|-?[0-9][0-9.eE+-]*|".*"|\[.*\]|\{.*\}')


def name_text(name: str) -> str:
    return name if _NAME.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def value_text(value: Any) -> str:
    """Return text as it is where that cannot mislead, and anything else as JSON."""
    is_bare = (
        isinstance(value, str)
        and value
        and value == value.strip() == visible(value)
        and not _LOOKS_LIKE_JSON.fullmatch(value)
    )
    return value if is_bare else json.dumps(value, ensure_ascii=False)


def value_lines(line: Line, value: Any, *, whole: bool = True) -> list[Line]:
    """Return `line` with a value after it, or below it. What is left out is counted."""
    if isinstance(value, str) and "\n" in value.rstrip("\n"):
        return prose_lines(line, value, whole=whole)
    if isinstance(value, list) and not whole and len(value) > _MOST_LINES:
        sizes = accumulate(len(json.dumps(item, ensure_ascii=False)) + 2 for item in value)
        kept = sum(1 for _ in takewhile(lambda n: n <= _MOST_CHARACTERS, sizes))
        if 0 < kept < len(value):
            note = f"{counted(len(value) - kept, 'more item')} not shown"
            rest = Line(note, line.indent + 2, "... ", tone="note", omits=True)
            return [*value_lines(line, value[:kept]), rest]
    return prose_lines(line._replace(code=True), value_text(value), whole=whole)


def prose_lines(line: Line, text: str, *, whole: bool = True) -> list[Line]:
    """Like `value_lines`, for text that needs no quotes."""
    kept = text if whole else "\n".join(text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    below = Line(indent=line.indent + 2, tone=line.tone)
    if "\n" in text:
        rows = [below._replace(text=row, label=GUTTER) for row in kept.split("\n")]
        lines = [line._replace(text=line.text.rstrip()), *rows]
    else:
        lines = [line._replace(text=line.text + kept)]
    if hidden := len(text) - len(kept):
        note = f"{counted(hidden, 'more character')} not shown"
        lines.append(below._replace(label="... ", text=note, tone="note", omits=True))
    return lines


def call_lines(
    head: Line, action: str, parameters: dict[str, Any], whole: Collection[str], indent: int
) -> list[Line]:
    """Return an action and its masked parameters: on one line if that is short and clear."""
    head = head._replace(text=name_text(action), code=True)
    below = [
        line
        for name, value in mask_parameters(parameters).items()
        for line in value_lines(
            Line(f"{name_text(name)}=", indent, code=True), value, whole=name in whole
        )
    ]
    texts = [line.text for line in below]
    joined = "  ".join([head.text, *texts])
    is_clear = len(texts) == len(parameters) and not any(
        re.search(r"\s\S*=", text) for text in texts
    )
    if is_clear and fits(head, joined):
        return [head._replace(text=joined)]
    return [head, *below]


def fits(line: Line, text: str) -> bool:
    """Say whether a line with this text would fit a terminal of the usual width."""
    taken = line.indent + len(line.label) + (len(line.right) + 2 if line.right else 0)
    return taken + width_of(text) <= COLUMNS
