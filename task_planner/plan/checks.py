"""What a field may hold."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..base.placeholders import STEP_ID, is_one_reference
from ..base.text import brief
from ..base.values import stored_form, strict_json
from ..errors import did_you_mean
from ..schema.keywords import schema_problems

MOST_ITEMS = 1_000_000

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
    if type(value) in (int, float) and 0 <= value < 2**53 and value == int(value):
        return int(value)  # a spreadsheet saves 2 as 2.0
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


def flag(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    raise _wrong(value, "true or false")


def step_id(value: Any) -> str:
    if isinstance(value, str) and STEP_ID.fullmatch(value):
        return str.__str__(value)
    raise _wrong(value, "text of letters, digits, _ and -")


def mapping(value: Any) -> Any:
    if type(value) is dict or isinstance(value, Mapping):
        return strict_json(value)
    raise _wrong(value, "a dict")


def mappings(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return value
    raise _wrong(value, "a list of dicts")


def names(value: Any) -> list[str]:
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return [str.__str__(item) for item in value]
    raise _wrong(value, "a list of names")


def seconds(value: Any) -> float:
    if type(value) in (int, float) and 0 < value <= 1e9:
        # Tools that rewrite JSON turn 5.0 into 5, which must not change the checksum.
        return int(value) if value == int(value) else float(value)
    raise _wrong(value, "a number of seconds above 0")


def schema(value: Any) -> Any:
    copy = mapping(value)
    if problems := schema_problems(copy):
        raise ValueError(f"is no JSON Schema: {'; '.join(problems)}")
    return copy


def undo(value: Any) -> Any:
    if isinstance(value, str) and value in ("keep", "workspace"):
        return str(value)
    if not isinstance(value, Mapping):
        raise _wrong(value, '"keep", "workspace" or a dict with an action')
    problems: list[str] = []
    fields = read_fields(value, UNDO, ("action",), problems)
    if problems:
        raise ValueError(f"is not valid: {'; '.join(problems)}")
    return {"action": "", "parameters": {}} | {k: v for k, v in fields.items() if v is not False}


def literal(value: Any) -> bool | list[str]:
    try:
        return value if isinstance(value, bool) else names(value)
    except ValueError:
        raise _wrong(value, "true, false or a list of parameter names") from None


def items(value: Any) -> str | list[Any]:
    if is_one_reference(value):
        return str.__str__(value)
    if isinstance(value, list | tuple):
        return list(strict_json(value))
    raise _wrong(value, "a list, or a reference to one")


def item_count(value: Any) -> int:
    if type(value) in (int, float) and 1 <= value <= MOST_ITEMS and value == int(value):
        return int(value)
    raise _wrong(value, f"a whole number from 1 to {MOST_ITEMS:,}")


def result(value: Any) -> Any:
    return None if value is None else stored_form(value, room=2**31)[0]


UNDO: dict[str, Check] = {
    "action": name,
    "parameters": mapping,
    "idempotent": flag,
    "on_failure": flag,
}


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
