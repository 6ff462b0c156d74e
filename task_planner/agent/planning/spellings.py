"""One step as a model spells it, turned into a step dict."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...base.text import brief
from ...base.values import strict_json
from ...errors import PlanFormatError
from ...plan.fields import INTENT
from ...schema.tools import Tool
from ..models.replies import ACTION_KEYS

_PARAMETER_KEYS = "parameters params args arguments input inputs tool_input action_input".split()
_ID_KEYS = ("step_id", "id", "step", "step_number")
_DEPENDENCY_KEYS = ("depends_on", "dependencies", "deps", "dependsOn")
_PROSE_KEYS = "description title task thought reasoning reason rationale note comment".split()
# These say nothing about what to do. Any other unknown key may (a condition), so it is an error.
_IGNORED = ("type", "index")
_STEP_KEYS = {*INTENT, *_ID_KEYS, *_DEPENDENCY_KEYS, *_PROSE_KEYS, "type"}


def read_step(item: Any, tools: Mapping[str, Tool]) -> dict[str, Any]:
    """Return a step in the planner's spelling, or raise `PlanFormatError`."""
    if not isinstance(item, dict):
        raise PlanFormatError(f"must be an object with an action, not {brief(item)}")
    rest, step = _read_call(item, tools)
    ids = _take(rest, _ID_KEYS)
    prose = [text for text in _take(rest, _PROSE_KEYS) if isinstance(text, str) and text.strip()]
    step["description"] = prose[0] if prose else step["action"]
    if ids and ids[0] != "":
        step["step_id"] = as_id(ids[0])
    if needs := _take(rest, _DEPENDENCY_KEYS):
        step["depends_on"] = [as_id(x) for n in needs for x in (n if isinstance(n, list) else [n])]
    if isinstance(rest.get("undo"), dict):
        step["undo"] = _read_undo(rest["undo"], tools)
    _take(rest, _IGNORED)
    return rest | step


def as_id(value: Any) -> str:
    """Return a step id for what a model used as one: 2, "2" and "step 2" all give "step2"."""
    if type(value) not in (int, str):
        raise PlanFormatError(f"a step's id must be text or a whole number, not {brief(value)}")
    if number := re.fullmatch(r"(?:[Ss]tep )?([0-9]+)", str(value)):
        return f"step{number[1]}"
    return re.sub(r"[^\w-]", "_", str(value))


def _take(item: dict[str, Any], keys: Any) -> list[Any]:
    return [item.pop(key) for key in keys if key in item]


def _read_undo(undo: dict[str, Any], tools: Mapping[str, Tool]) -> dict[str, Any]:
    rest, call = _read_call(undo, tools)
    _take(rest, _PROSE_KEYS)
    return rest | call


def _read_call(
    item: dict[str, Any], tools: Mapping[str, Tool]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the item's other fields, and its action and parameters."""
    rest = {key: value for key, value in item.items() if value is not None}
    for key in ACTION_KEYS:
        if isinstance(rest.get(key), dict):  # as in OpenAI's tool calls
            rest |= rest.pop(key)
    named = [key for key in ACTION_KEYS if isinstance(rest.get(key), str)]
    if not named:
        raise PlanFormatError("action is missing: it must be the name of a tool")
    action = rest.pop(next((key for key in named if rest[key] in tools), named[0]))
    schema = tools[action].schema if action in tools else {}
    given = _take(rest, _PARAMETER_KEYS)
    if any(other != given[0] for other in given):
        raise PlanFormatError("has two sets of parameters; give one, as parameters")
    beside = [key for key in schema.get("properties", ()) if key in rest and key not in _STEP_KEYS]
    parameters = _as_parameters(given[0], schema) if given else {k: rest.pop(k) for k in beside}
    for label in _take(rest, ACTION_KEYS):
        rest.setdefault("description", label)
    try:
        return rest, {"action": action, "parameters": strict_json(parameters)}
    except ValueError as error:
        raise PlanFormatError(f"parameters {error}") from None


def _as_parameters(value: Any, schema: dict[str, Any]) -> dict[str, Any]:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            value = json.loads(value, strict=False)
    if isinstance(value, dict):
        return value
    if value in ("", []):
        return {}
    names = schema.get("required") or list(schema.get("properties", ()))
    # Text that looks like an object is broken JSON, not a value.
    if len(names) == 1 and not (isinstance(value, str) and re.match(r"""\s*\{\s*["']""", value)):
        return {names[0]: value}
    raise PlanFormatError(f"parameters must be an object of names and values, not {brief(value)}")
