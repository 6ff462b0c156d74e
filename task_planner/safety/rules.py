"""The checks that a user supplies: tool definitions, and rules written as functions."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, get_args

from ..errors import did_you_mean
from ..plan.binding import as_written
from ..plan.fields import INTENT
from ..plan.step import Step
from ..readers.effects import Severity
from ..readers.footprint import Hazard, shown
from ..schema.check import check_parameters
from ..schema.tools import INCOMPLETE, Tool
from .codes import hazard
from .findings import Finding

Rule = Callable[[Step], Iterable[Finding] | Finding | None]

_TOOL_CODES = {
    "required": "tool.missing_parameter",
    "additionalProperties": "tool.unknown_parameter",
}


def tool_findings(
    tools: dict[str, Tool], step: Step, unresolved: frozenset[str], hints: bool
) -> Iterator[Hazard]:
    """Yield the ways in which a step does not fit its tool."""
    if (tool := tools.get(step.action)) is None:
        hint = did_you_mean(step.action, tools) if hints else ""
        if getattr(tools, "is_partial", False):
            hint = f", but {INCOMPLETE}"
        message = f"Unknown action {shown(step.action)}: no tool has that name{hint}"
        yield hazard("tool.unknown", message)
        return
    for violation in check_parameters(step.parameters, tool.schema, unresolved, hints=hints):
        place = violation.place
        code = _TOOL_CODES.get(violation.keyword, "tool.invalid_parameter")
        message = f"{shown(step.action)}: {'parameter ' if place else ''}{violation.describe()}"
        yield hazard(code, message, str(place[0]) if place else None)


def rule_findings(rules: list[Rule], step: Step, has_references: bool) -> Iterator[Hazard]:
    """Yield what the rules find. One that fails gives a finding too."""
    for rule in rules:
        # A rule gets a copy of the intent: it can neither edit the step nor see its run state.
        copy = Step(**{name: as_written(getattr(step, name)) for name in INTENT}, order=step.order)
        try:
            found = _checked(rule(copy))
        except Exception as error:
            name = getattr(rule, "__name__", type(rule).__name__)
            message = f"The rule {name} failed with {type(error).__name__}: {error}"
            found = [hazard("rule.failed", message)]
            if has_references:  # it may have met a reference where it expects a number
                message += "; it runs again once the references are resolved"
                found = [hazard("rule.failed", message, severity="warning")]
        yield from found


def _checked(result: Any) -> list[Hazard]:
    found = [result] if isinstance(result, Finding) else list(result or ())
    for item in found:
        if not isinstance(item, Finding):
            raise TypeError(f"it returned a {type(item).__name__} where a Finding belongs")
        texts = (item.code, item.message, item.hint, item.parameter or "")
        if item.severity not in get_args(Severity) or not all(isinstance(t, str) for t in texts):
            raise ValueError("a Finding holds text, and its severity is note, warning or error")
    return [Hazard(f.code, f.severity, f.message, f.hint, f.parameter) for f in found]
