"""A step's `when`: its form, and whether it holds."""

from collections.abc import Mapping
from typing import Any

from ..base.placeholders import is_one_reference
from ..base.text import brief
from ..base.values import strict_json
from ..errors import PlanError, did_you_mean
from ..schema.check import violations
from ..schema.keywords import TYPES
from .references import Lookup, substitute

# Each comparison: how it reads, and the types that it compares with.
OPERATORS: dict[str, tuple[str, Any]] = {
    "equals": ("=", object),
    "not_equals": ("!=", object),
    "greater_than": (">", int | float | str),
    "less_than": ("<", int | float | str),
    "in": ("is one of", list),
}


def read_condition(value: Any) -> str | dict[str, Any]:
    """Return a private copy of a condition, or raise `ValueError` with the end of a sentence."""
    if is_one_reference(value):
        return str.__str__(value)
    if not isinstance(value, Mapping):
        raise ValueError(
            'must be a reference, or a dict such as {"value": "${step1.result.count}", '
            f'"greater_than": 0}}, not {brief(value)}'
        )
    condition: dict[str, Any] = strict_json(value)
    names = [name for name in condition if name != "value"]
    if len(names) != 1 or names[0] not in OPERATORS:
        hint = did_you_mean(names[0], OPERATORS) if len(names) == 1 else ""
        raise ValueError(f"must have, beside value, just one of {', '.join(OPERATORS)}{hint}")
    if not is_one_reference(condition.get("value")):
        raise ValueError(f"must have a reference as its value, not {brief(condition.get('value'))}")
    name, other = comparison(condition)
    if not is_one_reference(other) and not _can_take(name, other):
        raise ValueError(f"cannot use {name} with {brief(other)}")
    return condition


def comparison(condition: dict[str, Any]) -> tuple[str, Any]:
    """Return the name of a condition's operator, and what it compares with."""
    return next((name, other) for name, other in condition.items() if name != "value")


def holds(condition: str | dict[str, Any], lookup: Lookup) -> bool:
    """Evaluate a condition. A value of the wrong type raises `PlanError`: "0" is not 0."""
    if isinstance(condition, str):
        value = substitute(condition, lookup)
        if not isinstance(value, bool | list | None):
            raise PlanError(f"when needs a boolean, a list or null, but got {kind_of_value(value)}")
        return bool(value)
    filled = substitute(condition, lookup)
    value, (name, other) = filled["value"], comparison(filled)
    if not _can_take(name, other):
        raise PlanError(f"when cannot use {name} with {kind_of_value(other)}")
    others = other if name == "in" else [other]
    kinds, is_order = set(map(kind_of_value, others)), name in ("greater_than", "less_than")
    # Anything may turn out to be null, and may be asked whether it is.
    if kind_of_value(value) not in kinds and (
        is_order or not (value is None or kinds <= {kind_of_value(None)})
    ):
        raise PlanError(f"when compares {' or '.join(sorted(kinds))} with {kind_of_value(value)}")
    if is_order:
        return bool(value > other if name == "greater_than" else value < other)
    is_among = not violations(value, {"enum": others})  # by JSON's rules, in which true is not 1
    return is_among != (name == "not_equals")


def _can_take(name: str, other: Any) -> bool:
    wanted = OPERATORS[name][1]
    return isinstance(other, wanted) and (wanted is object or not isinstance(other, bool))


def kind_of_value(value: Any) -> str:
    """Name a value by its type alone, since it may be a secret."""
    name = next(name for name, kind in TYPES.items() if isinstance(value, kind))
    return {"null": "null", "integer": "a number", "array": "a list", "object": "a dict"}.get(
        name, f"a {name}"
    )
