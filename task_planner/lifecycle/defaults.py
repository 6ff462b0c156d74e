"""Reading new steps, and settling the defaults that depend on what each one does."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from ..base.placeholders import REFERENCE, UNBOUND, Reference
from ..base.text import brief
from ..base.values import map_strings
from ..errors import PlanError, PlanFormatError
from ..plan import checks, fields
from ..plan.continuing import continued, require_fit
from ..plan.declared import fill_in, own_value, require_same_meaning
from ..plan.events import Standing
from ..plan.plan import TaskPlan
from ..plan.step import Step, is_completed
from ..safety.validator import SafetyValidator
from ..schema.tools import Tool

Steps = Sequence[Any]  # dicts, or in a revision also a plan's own steps


class Known(NamedTuple):
    """What a planner knows of actions."""

    validator: SafetyValidator
    tools: Mapping[str, Tool]
    undos: Mapping[str, Any]  # that are declared, by action


def declared_undos(tools: Mapping[str, Tool], policy: Mapping[str, Any]) -> dict[str, Any]:
    """Return the undo that each action has by its tool or, above that, by the policy."""
    undos = {name: tool.undo for name, tool in tools.items() if tool.undo is not None} | {**policy}
    for action, undo in undos.items():
        try:
            undos[action] = checks.undo(undo)
        except ValueError as error:
            raise PlanFormatError(f"the undo of {brief(action)} {error}") from None
    return undos


def read_steps(known: Known, items: Steps, revising: TaskPlan | None = None) -> list[Step]:
    """Return the steps of a new plan, or those that would follow the completed ones of a plan."""
    old = revising.steps if revising else []
    kept = {step.step_id: step for step in old if is_completed(step)}
    retired = [step.step_id for step in old if not is_completed(step)]
    if revising:
        retired += Standing(revising.history).retired
        items = _without_state(items, kept)
    steps = fields.read_steps(items, earlier=kept, retired=retired)
    for step, item in zip(steps, items, strict=True):
        if step.action in known.tools and "idempotent" not in item:
            step.idempotent = known.tools[step.action].idempotent
        if step.undo is None and step.action in known.undos:
            step.undo = _declared_undo(known, step)
        if "max_retries" not in item and not known.validator.safe_to_repeat(step):
            step.max_retries = 0
    for before, after in continued(old, steps):
        require_fit(before, after)
    return steps


def _without_state(items: Any, kept: dict[str, Step]) -> Any:
    """Take a plan's own steps, as objects or as they are stored. A completed one stays as it is."""
    if not isinstance(items, list | tuple):
        return items
    plain = []
    for item in items:
        if isinstance(item, Step):
            item = {name: getattr(item, name) for name in fields.INTENT}
        elif isinstance(item, Mapping) and "status" in item and "order" in item:
            item = {"idempotent": False} | {k: v for k, v in item.items() if k not in fields.STATE}
        else:
            plain.append(item)
            continue
        done = kept.get(str(item.get("step_id")))
        if not done or any(getattr(done, name, item) != value for name, value in item.items()):
            plain.append(item)
    return plain


def _declared_undo(known: Known, step: Step) -> dict[str, Any] | str:
    declared = known.undos[step.action]
    if isinstance(declared, str):
        return declared
    tool = known.tools.get(step.action)
    own = tool.filled(step.parameters) if tool else step.parameters
    value_of = partial(own_value, step, own)
    try:
        require_same_meaning(step, own, declared["parameters"])
        parameters = fill_in(declared["parameters"], value_of)
        _require_data(known, declared, value_of)
        undo: dict[str, Any] = checks.undo(declared | {"parameters": parameters})
    except (PlanError, ValueError) as error:
        raise PlanFormatError(
            f"Step {step.order}: its declared undo does not fit: {error}; give it its own"
        ) from None
    return undo


def _require_data(known: Known, declared: dict[str, Any], value_of: Any) -> None:
    """A parameter that is copied into a command must not become syntax, any more than a result."""
    values: list[Any] = []

    def as_reference(match: re.Match[str]) -> str:
        values.append(value_of(match))
        return f"${{own.result[{len(values) - 1}]}}"

    def lookup(reference: Reference) -> Any:
        value = values[int(reference.path[0])] if reference.step_id == "own" else "x"
        # The references in it are checked when the undo runs.
        return map_strings(value, lambda text: UNBOUND.sub("x", REFERENCE.sub("x", text)))

    call = Step("undo", "", declared["action"], fill_in(declared["parameters"], as_reference))
    for finding in known.validator.resolve(call, lookup, undo=False)[1]:
        if finding.code == "reference.unsafe":
            raise PlanError(f"a parameter would become syntax in {finding.parameter}")
