"""The plan file's text."""

import json
import re
from contextlib import suppress
from typing import Any

from ..base.jsontext import parse_json
from ..errors import PlanFormatError
from ..plan.fields import step_to_dict
from ..plan.plan import TaskPlan, header_of, read_plan

# Nobody reads a longer plan field by field, and a line for each step is far quicker to write.
_MOST_STEPS_INDENTED = 100
_SURROGATE = re.compile(r"\\\\|\\u(d[89a-f][0-9a-f]{2})")

_on_one_line = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode
_indented = json.JSONEncoder(ensure_ascii=False, allow_nan=False, indent=2).encode


def parse_plan(text: str, source: str) -> TaskPlan:
    data = _parse(text, source)
    try:
        return read_plan(data)
    except PlanFormatError as error:
        raise PlanFormatError(*(f"{source}: {problem}" for problem in error.problems)) from None


def _parse(text: str, source: str) -> Any:
    """The first release wrote a surrogate pair and its character as two keys, which JSON joins."""
    try:
        return parse_json(text, source)
    except PlanFormatError:
        apart = _SURROGATE.sub(lambda found: chr(int(found[1], 16)) if found[1] else found[0], text)
        if apart != text:
            with suppress(PlanFormatError):
                return parse_json(apart, source)
        raise


def format_plan(plan: TaskPlan) -> str:
    """Return the plan as JSON, with a line for each event."""
    try:
        head, steps = header_of(plan), list(map(step_to_dict, plan.steps))
        if len(steps) <= _MOST_STEPS_INDENTED:
            text = _indented(head | {"steps": steps})[:-2]
        else:
            text = _indented(head)[:-2] + _lines("steps", steps, first_key="step_id")
        text += _lines("history", plan.history, first_key="seq") + "\n}\n"
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise PlanFormatError(f"the plan was edited into something not JSON: {error}") from None
    # UTF-8 has no lone surrogates, but their escapes are valid JSON.
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def _lines(name: str, items: list[Any], first_key: str) -> str:
    """Write a list with a dict on each line. No string holds the bare quotes that mark a break."""
    text = _on_one_line(items)[1:-1].replace(f'}},{{"{first_key}":', f'}},\n{{"{first_key}":')
    return f',\n  "{name}": [\n{text}\n  ]'
