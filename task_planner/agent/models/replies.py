"""Finding the JSON in a model's reply: among prose, in fences, or slightly off."""

import json
import re
from collections.abc import Collection
from typing import Any

from ...base.lenient import mend
from ...base.text import brief
from ...errors import PlanFormatError

MAX_REPLY_LENGTH = 2_000_000
_MOST_BROKEN = 200  # each costs a pass over the reply

ACTION_KEYS = ("action", "tool", "tool_name", "function", "function_name", "name")
_LIST_KEYS = ("steps", "plan", "tool_calls", "calls", "actions", "tasks")

_ENDINGS = ("answer", "cannot")

_START = re.compile(r"""</?think(?:ing)?>|(?:\[\s*)?\{(?=\s*(?:["']|/[/*]))""")
_THINKING = re.compile(r"\s*<(think(?:ing)?)>.*?(?:</\1>|\Z)", re.DOTALL)
_CALL_KEY = re.compile(rf"""["'](?:{"|".join(ACTION_KEYS)})["']\s*:""")
_LIST_KEY = re.compile(rf"""["'](?:{"|".join(_LIST_KEYS)})["']\s*:(?!\s*\[\s*(?:\.\.\.|…))""")
_DECISION = re.compile(r"""["'](?:steps|tool_calls|progress|reasoning|answer|cannot)["']\s*:""")
_ARGUMENTS = re.compile(r"""["'](?:parameters|arguments|args)["']\s*:""")
_NAMED_CALL = re.compile(rf"""["']({"|".join(ACTION_KEYS)})["']\s*:\s*["']([^"'\n]{{1,200}})""")
_decoder = json.JSONDecoder(strict=False)  # models put real line breaks in strings


def find_plan(reply: str) -> dict[str, Any]:
    """Return the reply's plan as a dict whose "steps" is a list, or raise `PlanFormatError`.

    Reasoning comes first, so the last plan counts. If that one is broken or cut off, neither
    a piece of it nor an earlier sketch stands in for it. An object with an "answer" or "cannot"
    is a plan of no steps, unless there are steps anywhere.
    """
    plan: dict[str, Any] | None = None
    listed: list[Any] = []
    calls: list[Any] = []  # in an object each, as in JSON Lines
    ending = broken = None
    for value in _values_in(reply):
        if isinstance(value, PlanFormatError):
            broken = value
        elif found := _as_plan(value):
            plan, broken = found, None
        elif isinstance(value, list) and any(map(_is_call, value)):
            listed, broken = value, broken if plan else None
        elif _is_call(value):
            calls.append(value)
        elif isinstance(value, dict) and not value.keys().isdisjoint(_ENDINGS):
            ending = value
    if broken:
        raise broken
    if not (plan or listed or calls):
        if ending and not ending.get("steps"):
            return {**ending, "steps": []}
        raise PlanFormatError('the reply holds no plan: JSON such as {"steps": [...]} is missing')
    return plan or {"steps": listed or calls}


def after_thinking(reply: str) -> str:
    """Return a reply without the block of thoughts that it may start with."""
    thoughts = _THINKING.match(reply)
    return reply[thoughts.end() if thoughts else 0 :].strip()


def is_prose(reply: str, tools: Collection[str]) -> bool:
    """Say whether a reply is just words. They may quote JSON, but no plan, ending or call."""
    any_name = not tools or _ARGUMENTS.search(reply)  # the tool may be one that the model made up
    return not _DECISION.search(reply) and not any(
        name in tools or (any_name and key in ("action", "tool"))
        for key, name in _NAMED_CALL.findall(reply)
    )


def find_object(reply: str, key: str) -> dict[str, Any]:
    """Return the reply's last JSON object with that key, or raise `PlanFormatError`."""
    for value in reversed(_values_in(reply)):
        if isinstance(value, dict) and key in value:
            return value
    raise PlanFormatError(f'the reply holds no JSON object with "{key}": {brief(reply)}')


def _is_call(value: Any) -> bool:
    return isinstance(value, dict) and any(key in value for key in ACTION_KEYS)


def _as_plan(value: Any) -> dict[str, Any] | None:
    for key in _LIST_KEYS if isinstance(value, dict) else ():
        if isinstance(value.get(key), list):
            return {**value, "steps": value[key]}
        if isinstance(value.get(key), dict) and isinstance(value[key].get("steps"), list):
            return {**value, **value[key]}
    return None


def _values_in(text: str) -> list[Any]:
    """Return the outermost JSON values, and an error for each broken one that was a plan."""
    if len(text) > MAX_REPLY_LENGTH:
        raise PlanFormatError(f"the reply has more than {MAX_REPLY_LENGTH:,} characters")
    values: list[Any] = []
    position = failures = 0
    thinking = False
    while start := _START.search(text, position):
        position = start.end()
        if start[0].startswith("<"):
            thinking = not start[0].startswith("</")
            values = values if thinking else []  # some templates leave the opening tag out
            continue
        try:
            value, position = _decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            failures += 1
            if failures > _MOST_BROKEN:
                raise PlanFormatError("the reply holds too many pieces of broken JSON") from None
            value, position = _read_broken(text, start.start(), error)
        if not thinking:
            values.append(value)
    return values


def _read_broken(text: str, start: int, error: Exception) -> tuple[Any, int]:
    """Return a value that is not quite JSON, or an error if it was a plan, and where it ends."""
    mended, end, is_closed = mend(text, start)
    try:
        return _decoder.decode(mended), end
    except (ValueError, RecursionError):
        if not (_CALL_KEY.search(text, start, end) or _LIST_KEY.search(text, start, end)):
            return None, end
    cause = "it is nested too deep" if isinstance(error, RecursionError) else str(error)
    state = "is not valid" if is_closed else "is cut off, or lacks a closing bracket"
    return PlanFormatError(f"the JSON of the plan {state} ({cause})"), end
