"""A plan's inputs: how they are declared, and the values that one run has."""

from collections.abc import Mapping
from typing import Any

from ..base.placeholders import STEP_ID
from ..base.text import brief, listing
from ..base.values import canonical, strict_json
from ..errors import PlanFormatError, Refusal, did_you_mean
from ..schema.check import violations
from . import checks


def read_declaration(value: Any) -> dict[str, Any]:
    """Return a private copy, or raise `ValueError` with the end of a sentence."""
    declared: dict[str, Any] = checks.mapping(value)
    for name, schema in declared.items():
        if not STEP_ID.fullmatch(name):
            raise ValueError(f"has the name {brief(name)}; use letters, digits, _ and -")
        try:
            checks.schema(schema)
        except ValueError as error:
            raise ValueError(f"has {name}, which {error}") from None
        if "default" in schema and (faults := violations(schema["default"], schema, name)):
            raise ValueError(f"has a default that does not fit: {faults[0]}")
    return declared


def read_inputs(value: Any) -> dict[str, Any]:
    """Like `read_declaration`, but raises `PlanFormatError`."""
    try:
        return read_declaration(value)
    except ValueError as error:
        raise PlanFormatError(f"inputs {error}") from None


def settle_inputs(
    declared: dict[str, Any], given: Mapping[str, Any] | None, earlier: dict[str, Any] | None
) -> dict[str, Any]:
    """Return a run's values, or raise `Refusal`. A run that resumes keeps its `earlier` ones."""
    values = {name: schema["default"] for name, schema in declared.items() if "default" in schema}
    values |= earlier or {}
    problems = []
    for name, value in (given or {}).items():
        if name not in declared:
            problems.append(f"the plan has no input {brief(name)}{did_you_mean(name, declared)}")
            continue
        try:
            values[name] = strict_json(value)
        except ValueError as error:
            problems.append(f"the input {name} {error}")
            continue
        if earlier and canonical(earlier.get(name)) != canonical(values[name]):
            problems.append(f"this run began with another value of {name}, and keeps that")
    for name in filter(values.__contains__, declared):
        problems += violations(values[name], declared[name], f"the input {name}")
    missing = declared.keys() - values.keys() - (given or {}).keys()
    problems += [f"the input {name} is missing" for name in sorted(missing)]
    if problems:
        raise Refusal("invalid", listing(problems, most=5))
    return values
