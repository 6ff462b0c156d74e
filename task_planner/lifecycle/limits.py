"""What a model may not grant itself. No bare claim removes a warning or allows more repeats."""

from collections.abc import Mapping
from typing import Any

from ..plan.fields import STATE
from ..plan.plan import TaskPlan
from .context import Context
from .defaults import Steps

# With either, a rollback could report success while the step's change is still in place.
_UNDO_CLAIMS = ("keep", "workspace")


def within_limits(
    context: Context, items: Steps, revising: TaskPlan | None = None
) -> list[dict[str, Any]]:
    """Return a model's step dicts without its claims. Raise `PlanFormatError` for bad ones."""
    if not isinstance(items, list | tuple) or not all(isinstance(i, Mapping) for i in items):
        context.read_steps(items, revising)  # which says what is wrong
    limited = [_without_claims(context, item) for item in items]
    for item, step in zip(limited, context.read_steps(limited, revising), strict=True):
        if "undo" in item and _only_reads(context, step.undo):
            del item["undo"]  # it takes nothing back, and would silence `rollback.none`
    # Read again, since an undo bears on the default number of retries.
    for given, item, step in zip(
        items, limited, context.read_steps(limited, revising), strict=True
    ):
        asked = given.get("max_retries")
        if type(asked) is int and 0 <= asked < step.max_retries:
            item["max_retries"] = asked
    return limited


def _without_claims(context: Context, given: Mapping[str, Any]) -> dict[str, Any]:
    dropped = ("safety_check", "max_retries", *STATE)
    item = {name: value for name, value in given.items() if name not in dropped}
    if "items" in given and "status" not in given:  # meant as `for_each`, so no run state
        item["items"] = given["items"]
    if item.get("idempotent") is not False:
        item.pop("idempotent", None)
    undo = item.get("undo")
    if undo is None or undo in _UNDO_CLAIMS or str(item.get("action")) in context.undos:
        item.pop("undo", None)
    elif isinstance(undo, Mapping):
        item["undo"] = {name: value for name, value in undo.items() if name != "idempotent"}
    return item


def _only_reads(context: Context, undo: Any) -> bool:
    _, effect = context.validator.assess_call(undo["action"], undo["parameters"])
    return effect == "read"
