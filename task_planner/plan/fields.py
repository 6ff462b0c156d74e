"""Steps to dicts and back: the fields, what each may hold, and their defaults."""

import dataclasses
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from ..base.placeholders import STEP_ID
from ..base.text import brief
from ..base.values import no_collection, stored_form, strict_json
from ..errors import PlanFormatError, did_you_mean
from ..schema.check import schema_problems
from .step import Step, StepStatus

MAX_STEPS = 1_000_000
_TOO_MANY = f"too many steps: a plan has at most {MAX_STEPS:,} steps"

# A check returns a private copy of the value, or raises ValueError with the end of a sentence.
Check = Callable[[Any], Any]


def _wrong(value: Any, wanted: str) -> ValueError:
    return ValueError(f"must be {wanted}, not {brief(value)}")


def text(value: Any) -> str:
    if type(value) is str:
        return value
    if isinstance(value, str):
        return str.__str__(value)
    raise _wrong(value, "text")


def name(value: Any) -> str:
    if isinstance(value, str) and value.strip():
        return str.__str__(value)
    raise _wrong(value, "text that is not empty")


def count(value: Any) -> int:
    if type(value) is int and 0 <= value < 2**53:
        return value
    raise _wrong(value, "a whole number, 0 or more")


def optional(check: Check) -> Check:
    return lambda value: None if value is None else check(value)


def member(members: Iterable[str]) -> Check:
    by_value = {str(item): item for item in members}

    def check(value: Any) -> str:
        if isinstance(value, str) and value in by_value:
            return by_value[value]
        raise _wrong(value, f"one of {', '.join(by_value)}")

    return check


def _flag(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    raise _wrong(value, "true or false")


def _step_id(value: Any) -> str:
    if isinstance(value, str) and STEP_ID.fullmatch(value):
        return str.__str__(value)
    raise _wrong(value, "text of letters, digits, _ and -")


def _object(value: Any) -> Any:
    if type(value) is dict or isinstance(value, Mapping):
        return strict_json(value)
    raise _wrong(value, "a dict")


def _names(value: Any) -> list[str]:
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return [str.__str__(item) for item in value]
    raise _wrong(value, "a list of names")


def _seconds(value: Any) -> float:
    if type(value) in (int, float) and 0 < value <= 1e9:
        # Tools that rewrite JSON turn 5.0 into 5, which must not change the checksum.
        return int(value) if value == int(value) else float(value)
    raise _wrong(value, "a number of seconds above 0")


def _schema(value: Any) -> Any:
    schema = _object(value)
    if problems := schema_problems(schema):
        raise ValueError(f"is no JSON Schema: {'; '.join(problems)}")
    return schema


def _undo(value: Any) -> Any:
    if isinstance(value, str) and value == "keep":
        return "keep"
    if not isinstance(value, Mapping):
        raise _wrong(value, '"keep" or a dict with an action')
    problems: list[str] = []
    fields = read_fields(value, _UNDO, ("action",), problems)
    if problems:
        raise ValueError(f"is not valid: {'; '.join(problems)}")
    return {"action": "", "parameters": {}} | {k: v for k, v in fields.items() if v is not False}


def _literal(value: Any) -> bool | list[str]:
    try:
        return value if isinstance(value, bool) else _names(value)
    except ValueError:
        raise _wrong(value, "true, false or a list of parameter names") from None


def _result(value: Any) -> Any:
    return None if value is None else stored_form(value, room=2**31)[0]


_UNDO: dict[str, Check] = {
    "action": name,
    "parameters": _object,
    "idempotent": _flag,
    "on_failure": _flag,
}
INTENT: dict[str, Check] = {
    "step_id": _step_id,
    "description": text,
    "action": name,
    "max_retries": count,
    "parameters": _object,
    "expected_output": text,
    "safety_check": _flag,
    "rollback_possible": _flag,
    "depends_on": optional(_names),
    "idempotent": _flag,
    "timeout": optional(_seconds),
    "expect": optional(_schema),
    "undo": optional(_undo),
    "secret": _flag,
    "literal": _literal,
}
STATE: dict[str, Check] = {
    "order": count,
    "status": member(StepStatus),
    "result": _result,
    "error": optional(text),
    "started_at": optional(text),
    "completed_at": optional(text),
    "retry_count": count,
    "attempts": count,
    "held": _flag,
    "masked": _flag,
    "repeating": _flag,
    "undoing": optional(member(StepStatus)),
}
STORED = INTENT | STATE
REQUIRED = ("description", "action")

_DEFAULTS = dataclasses.asdict(Step("", "", ""))
_ALWAYS_HASHED = ("step_id", "description", "action", "max_retries")
_OPTIONAL = tuple(key for key in INTENT if key not in _ALWAYS_HASHED and key != "parameters")
_RARE = (*_OPTIONAL[3:], "held", "masked", "repeating", "undoing")
_optional_values = operator.attrgetter(*_OPTIONAL)
_optional_defaults = tuple(_DEFAULTS[key] for key in _OPTIONAL)
_intent_values = operator.attrgetter(*(key for key in _DEFAULTS if key in INTENT))
_rare_values = operator.attrgetter(*_RARE)
_rare_defaults = tuple(_DEFAULTS[key] for key in _RARE)


def read_fields(
    data: Mapping[Any, Any], checks: dict[str, Check], required: Iterable[str], problems: list[str]
) -> dict[str, Any]:
    """Return checked copies of the fields of `data`, and add what is wrong to `problems`."""
    fields = {}
    for key, value in data.items():
        check = checks.get(key)
        if check is None:
            hint = did_you_mean(key, checks) if len(problems) < 100 else ""
            problems.append(f"unknown field {brief(key)}{hint}")
            continue
        try:
            fields[key] = check(value)
        except ValueError as error:
            problems.append(f"{key} {error}")
    for key in required:
        if key not in data:
            problems.append(f"{key} is missing")
    return fields


@no_collection()
def read_steps(
    items: Any,
    *,
    stored: bool = False,
    earlier: Collection[str] = (),
    retired: Collection[str] = (),
) -> list[Step]:
    """Turn dicts into steps, or raise `PlanFormatError` with every problem.

    `earlier` has the ids of the steps that will precede these. A generated id is none of
    those, and none of the `retired` ones. `stored` items have an id and run state, and may come
    one at a time.
    """
    if not (isinstance(items, list | tuple) or (stored and isinstance(items, Iterator))):
        raise PlanFormatError(f"steps must be a list of dicts, not {brief(items)}")
    if operator.length_hint(items) + len(earlier) > MAX_STEPS:
        raise PlanFormatError(_TOO_MANY)
    steps = []
    checks, required = (STORED, ("step_id", *REQUIRED)) if stored else (INTENT, REQUIRED)
    problems: list[str] = []
    known = dict.fromkeys(earlier)
    taken: set[str] | None = None
    number = len(earlier) + len(retired)
    for position, item in enumerate(items, 1):
        if type(item) is not dict and not isinstance(item, Mapping):
            problems.append(f"Step {position}: must be a dict, not {brief(item)}")
            continue
        first = len(problems)
        fields = read_fields(item, checks, required, problems)
        number += 1
        if position > MAX_STEPS:
            raise PlanFormatError(_TOO_MANY)
        if "step_id" not in fields:
            taken = taken or {"", *earlier, *retired, *_given_ids(() if stored else items)}
            fields["step_id"] = _free_id(number, taken)
        step_id = fields["step_id"]
        if step_id in known:
            problems.append(f"duplicate step_id {step_id!r}: an earlier step has it")
        for needed in fields.get("depends_on") or ():
            if needed not in known:
                hint = did_you_mean(needed, known) if len(problems) < 100 else ""
                problems.append(f"depends_on names {brief(needed)}, which is no earlier step{hint}")
        known[step_id] = None
        if len(problems) > first:
            problems[first:] = [f"Step {position}: {problem}" for problem in problems[first:]]
        else:
            fields["order"] = len(earlier) + position
            steps.append(Step(**fields))
    if problems:
        raise PlanFormatError(*problems)
    return steps


def _given_ids(items: Iterable[Any]) -> list[str]:
    ids = (item.get("step_id") for item in items if isinstance(item, Mapping))
    return [step_id for step_id in ids if isinstance(step_id, str)]


def _free_id(number: int, taken: set[str]) -> str:
    step_id, clashes = f"step{number}", 1
    while step_id in taken:
        clashes += 1
        step_id = f"step{number}_{clashes}"
    return step_id


def intent_of(step: Step) -> dict[str, Any]:
    """Return what the checksum covers. Fixed defaults are left out, so fields can be added."""
    intent: dict[str, Any] = {
        "step_id": step.step_id,
        "description": step.description,
        "action": step.action,
        "max_retries": step.max_retries,
    }
    if step.parameters != {}:
        intent["parameters"] = step.parameters
    if (values := _optional_values(step)) != _optional_defaults:
        for key, value, default in zip(_OPTIONAL, values, _optional_defaults, strict=True):
            if value != default:
                intent[key] = value
    return intent


def copy_intent(step: Step) -> Step:
    """Copy a step that is known to be well formed, without its run state."""
    copy = Step(*_intent_values(step))
    copy.order, copy.parameters = step.order, strict_json(step.parameters)
    if (step.depends_on, step.expect, step.undo, step.literal) != (None, None, None, False):
        for key in ("depends_on", "expect", "undo", "literal"):
            setattr(copy, key, INTENT[key](getattr(step, key)))
    return copy


def step_to_dict(step: Step) -> dict[str, Any]:
    """Return a step as it is stored. The values are the step's own, not copies."""
    data = {
        "step_id": step.step_id,
        "order": step.order,
        "description": step.description,
        "action": step.action,
        "parameters": step.parameters,
        "expected_output": step.expected_output,
        "safety_check": step.safety_check,
        "rollback_possible": step.rollback_possible,
        "max_retries": step.max_retries,
        "status": str.__str__(step.status),
        "result": _result(step.result),
        "error": step.error,
        "started_at": step.started_at,
        "completed_at": step.completed_at,
        "retry_count": step.retry_count,
        "attempts": step.attempts,
    }
    if (values := _rare_values(step)) != _rare_defaults:
        for key, value, default in zip(_RARE, values, _rare_defaults, strict=True):
            if value != default:
                data[key] = str(value) if key == "undoing" else value
    return data
