"""The plan file's text."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from ..base.jsontext import parse_json
from ..base.values import batches
from ..errors import PlanFormatError
from ..plan.fields import step_to_dict
from ..plan.plan import TaskPlan, header_of, read_plan

# Nobody reads a longer plan field by field, and a line for each step is far quicker to write.
_MOST_STEPS_INDENTED = 100
_PIECE = 2**17

_on_one_line = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode
_indented = json.JSONEncoder(ensure_ascii=False, allow_nan=False, indent=2).encode


def parse_plan(text: str, source: str) -> TaskPlan:
    if len(text) > _PIECE:
        with suppress(PlanFormatError):  # the plain way below reads any layout, and finds any fault
            return read_plan(_parse_in_pieces(text))
    data = parse_json(text, source)
    try:
        return read_plan(data)
    except PlanFormatError as error:
        raise PlanFormatError(*(f"{source}: {problem}" for problem in error.problems)) from None


def _parse_in_pieces(text: str) -> Any:
    """Read what `format_plan` wrote for a long plan, with few of its dicts in memory at a time."""
    first, second, last = '\n  "steps": [\n', '\n  ],\n  "history": [\n', "\n  ]\n}\n"
    steps, history = text.find(first), text.find(second)
    if not (0 < steps < history and text.endswith(last)):
        raise PlanFormatError("another layout")
    data = parse_json(text[:steps] + '"steps": [], "history": []}', "")
    data["steps"] = _items(text, steps + len(first), history)
    data["history"] = _items(text, history + len(second), len(text) - len(last))
    return data if "format_version" in data else None


def _items(text: str, start: int, end: int) -> Iterator[Any]:
    while start < end:
        cut = text.find(",\n{", start + _PIECE, end)
        cut = end if cut < 0 else cut
        yield from parse_json(f"[{text[start:cut]}]", "")
        start = cut + 1


def format_plan(plan: TaskPlan) -> str:
    text = ""
    try:
        for piece in _pieces(plan):  # `join` would hold the text twice
            # UTF-8 has no lone surrogates, but their escapes are valid JSON.
            text += piece if piece.isascii() else piece.encode("utf-8", "backslashreplace").decode()
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise PlanFormatError(f"the plan was edited into something not JSON: {error}") from None
    return text


def _pieces(plan: TaskPlan) -> Iterator[str]:
    header = header_of(plan)
    if len(plan.steps) <= _MOST_STEPS_INDENTED:
        yield _indented(header | {"steps": list(map(step_to_dict, plan.steps))})[:-2]
    else:
        yield _indented(header)[:-2]
        steps = (list(map(step_to_dict, batch)) for batch in batches(plan.steps))
        yield from _lines("steps", steps, first_key="step_id")
    yield from _lines("history", batches(plan.history), first_key="seq")
    yield "\n}\n"


def _lines(name: str, items: Iterable[list[Any]], first_key: str) -> Iterator[str]:
    """Write a list with a dict on each line. No string holds the bare quotes that mark a break."""
    yield f',\n  "{name}": ['
    for number, batch in enumerate(items):
        text = _on_one_line(batch)[1:-1].replace(f'}},{{"{first_key}":', f'}},\n{{"{first_key}":')
        yield f",\n{text}" if number else f"\n{text}"
    yield "\n  ]"
