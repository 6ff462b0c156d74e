"""Steps to dicts and back. All of it follows from the table of fields in `Step`."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from operator import attrgetter
from typing import Any

from ..base.text import brief
from ..errors import PlanFormatError, did_you_mean
from .checks import Check, read_fields, result
from .items import new_item
from .step import Step

MAX_STEPS = 1_000_000

_TABLE = {field.name: field.metadata for field in dataclasses.fields(Step)}
_DEFAULTS = dataclasses.asdict(Step("", "", ""))
_NO_DEFAULT = object()

STORED: dict[str, Check] = {name: entry["check"] for name, entry in _TABLE.items()}
INTENT = {name: check for name, check in STORED.items() if _TABLE[name]["intent"]}
STATE = {name: check for name, check in STORED.items() if name not in INTENT}
_ITEM_STATE = {name: check for name, check in STATE.items() if name not in ("order", "items")}
REQUIRED = ("description", "action")

# Each field with the value at which it is left out, so that adding one changes no checksum or file.
_HASHED = [(n, _NO_DEFAULT if _TABLE[n]["always"] == "hashed" else _DEFAULTS[n]) for n in INTENT]
_ALWAYS = [name for name in STORED if _TABLE[name]["always"]]
_RARE = {name: _DEFAULTS[name] for name in STORED if name not in _ALWAYS}
_always_of, _rare_of, _USUAL = attrgetter(*_ALWAYS), attrgetter(*_RARE), tuple(_RARE.values())
_OFTEN_HASHED = [(name, usual) for name, usual in _HASHED if name in _ALWAYS]
_OPTIONAL = {name: _DEFAULTS[name] for name in STORED if name not in ("step_id", *REQUIRED)}
_NEW = [(name, entry["is_new"]) for name, entry in _TABLE.items() if entry["is_new"]]


def read_steps(
    items: Any,
    *,
    stored: bool = False,
    earlier: Collection[str] = (),
    retired: Collection[str] = (),
) -> list[Step]:
    """Turn dicts into steps, or raise `PlanFormatError` with every problem.

    `earlier` has the ids of the steps that will precede these. A generated id is none of
    those, and none of the `retired` ones. `stored` items have an id and run state.
    """
    if not isinstance(items, list | tuple):
        raise PlanFormatError(f"steps must be a list of dicts, not {brief(items)}")
    if len(items) + len(earlier) > MAX_STEPS:
        raise PlanFormatError(f"too many steps: a plan has at most {MAX_STEPS:,} steps")
    steps = []
    checks, required = (STORED, ("step_id", *REQUIRED)) if stored else (INTENT, REQUIRED)
    problems: list[str] = []
    known = dict.fromkeys(earlier)
    taken: set[str] | None = None
    number = len(earlier) + len(retired)
    for position, item in enumerate(items, 1):
        if not isinstance(item, (dict, Mapping)):
            problems.append(f"Step {position}: must be a dict, not {brief(item)}")
            continue
        if stored:  # most of its fields are at their default, and need no check
            item = {k: v for k, v in item.items() if v is not _OPTIONAL.get(k, _NO_DEFAULT)}
        first = len(problems)
        fields = read_fields(item, checks, required, problems)
        number += 1
        if "step_id" not in fields:
            taken = taken or {"", *earlier, *retired, *_given_ids(items)}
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
            steps.append(step := Step(**fields))
            if step.items:
                step.items = _read_items(step, fields["items"], problems)
    if problems:
        raise PlanFormatError(*problems)
    return steps


def _read_items(step: Step, stored: list[dict[str, Any]], problems: list[str]) -> list[Step]:
    items, found = [], list[str]()
    for index, state in enumerate(stored):
        items.append(item := new_item(step, index))
        for name, value in read_fields(state, _ITEM_STATE, (), found).items():
            setattr(item, name, value)
    problems += [f"Step {step.order}: in its items, {problem}" for problem in found]
    return items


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
    """Return what the checksum covers. The values are the step's own, not copies."""
    hashed = _OFTEN_HASHED if _rare_of(step) == _USUAL else _HASHED
    return {name: value for name, usual in hashed if (value := getattr(step, name)) != usual}


def step_to_dict(step: Step) -> dict[str, Any]:
    """Return a step as it is stored. The values are the step's own, not copies."""
    data = dict(zip(_ALWAYS, _always_of(step), strict=True))
    if _rare_of(step) != _USUAL:
        data |= {name: v for name, usual in _RARE.items() if (v := getattr(step, name)) != usual}
    return _as_json(step, data)


def _item_to_dict(item: Step) -> dict[str, Any]:
    state = {name: v for name in _ITEM_STATE if (v := getattr(item, name)) != _DEFAULTS[name]}
    return _as_json(item, state)


def _as_json(step: Step, data: dict[str, Any]) -> dict[str, Any]:
    data["status"], data["result"] = str.__str__(step.status), result(step.result)
    if step.undoing:
        data["undoing"] = str(step.undoing)
    if step.items:
        data["items"] = list(map(_item_to_dict, step.items))
    return data


def are_format_2(steps: Iterable[Step | Mapping[str, Any]]) -> bool:
    """Say whether steps, or their dicts, hold what a reader of format 1 would not understand."""
    return any(
        is_new(getattr(step, name) if isinstance(step, Step) else step.get(name, _DEFAULTS[name]))
        for step in steps
        if not (isinstance(step, Step) and _rare_of(step) == _USUAL)
        for name, is_new in _NEW
    )
