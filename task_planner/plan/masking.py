"""The credentials that a plan holds, which its prose, results and errors may echo."""

from typing import Any

from ..base.credentials import mask_parameters
from ..base.masking import Masker
from .plan import TaskPlan

_VALUES = ("default", "const", "enum", "examples")  # where a schema has values of its input


def masker_of(*plans: TaskPlan) -> Masker:
    """Return a masker of the credentials in these plans, their revisions and their inputs."""
    calls = [[step.parameters, step.undo, step.for_each] for plan in plans for step in plan.steps]
    events = [e for plan in plans for e in plan.history if "replaced" in e or "inputs" in e]
    declared = [value for plan in plans for value in _values(_declared(plan))]
    return Masker().learn([calls, events, declared])


def _values(schemas: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the values that these schemas spell out, each under its input's or field's name."""
    found = []
    for name, schema in schemas.items():
        if isinstance(schema, dict):
            found += [{name: schema[key]} for key in _VALUES if key in schema]
            if isinstance(fields := schema.get("properties"), dict):
                found += [{name: value} for value in _values(fields)]
    return found


def masked_inputs(plan: TaskPlan, masker: Masker) -> dict[str, Any]:
    """Return the declarations. Values are masked as parameters are, and the rest as prose."""
    return {
        name: masker(schema)
        | {key: mask_parameters({name: schema[key]})[name] for key in _VALUES if key in schema}
        for name, schema in _declared(plan).items()
    }


def _declared(plan: TaskPlan) -> dict[str, Any]:
    """A plan object may have been edited into anything."""
    inputs = plan.inputs if isinstance(plan.inputs, dict) else {}
    return {name: schema for name, schema in inputs.items() if isinstance(schema, dict)}
