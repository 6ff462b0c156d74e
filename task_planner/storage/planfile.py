"""The plan file's text."""

import json
from collections.abc import Iterator

from ..errors import PlanFormatError
from ..plan.fields import step_to_dict
from ..plan.plan import TaskPlan, header_of, read_plan
from .jsontext import parse_json

# Nobody reads a longer plan field by field, and a line for each step is far quicker to write.
_MOST_STEPS_INDENTED = 100

_on_one_line = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode
_indented = json.JSONEncoder(ensure_ascii=False, allow_nan=False, indent=2).encode


def parse_plan(text: str, source: str) -> TaskPlan:
    data = parse_json(text, source)
    try:
        return read_plan(data)
    except PlanFormatError as error:
        raise PlanFormatError(*(f"{source}: {problem}" for problem in error.problems)) from None


def format_plan(plan: TaskPlan) -> str:
    try:
        text = "".join(_pieces(plan))
    except (TypeError, ValueError, RecursionError) as error:
        raise PlanFormatError(f"the plan was edited into something not JSON: {error}") from None
    # UTF-8 has no lone surrogates, but their escapes are valid JSON.
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def _pieces(plan: TaskPlan) -> Iterator[str]:
    yield _indented(header_of(plan)).removesuffix("\n}")
    yield ',\n  "steps": ['
    indent = len(plan.steps) <= _MOST_STEPS_INDENTED
    for position, step in enumerate(map(step_to_dict, plan.steps)):
        text = _indented(step).replace("\n", "\n    ") if indent else _on_one_line(step)
        yield f",\n    {text}" if position else f"\n    {text}"
    yield '\n  ],\n  "history": ['
    for position, text in enumerate(map(_on_one_line, plan.history)):
        yield f",\n    {text}" if position else f"\n    {text}"
    yield "\n  ]\n}\n"
