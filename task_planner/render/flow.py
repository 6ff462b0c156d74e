"""A step's `for_each` and `when`, in words."""

import json
from collections.abc import Mapping
from typing import Any

from ..base.credentials import mask_parameters
from ..base.placeholders import INPUTS, Reference, is_one_reference, references_in
from ..plan.binding import as_written
from ..plan.conditions import OPERATORS, comparison
from ..plan.step import Step
from .lines import counted


def loop_text(step: Step, numbers: Mapping[str, int]) -> str:
    """Return such as "for each of step 1's results, at most 300". The step is bound."""
    what = str(step.for_each)
    if isinstance(step.for_each, list):
        what = counted(len(step.for_each), "item")
    elif reference := next(references_in(step.for_each), None):
        owner = f"step {numbers.get(reference.step_id, reference.step_id)}'s"
        owner = "the input" if reference.step_id == INPUTS else owner
        what = f"{owner} {_path(reference) or 'results'}"
    return f"for each of {what}, at most {step.max_items:,}"


def condition_text(when: str | dict[str, Any], numbers: Mapping[str, int]) -> str:
    """Return such as "only when count > 0 (from step 1)". The condition is bound."""
    value = when if isinstance(when, str) else when["value"]
    name, source = value, ""
    if reference := next(references_in(value), None):
        name = _path(reference) or reference.step_id
        source = f" (from step {numbers.get(reference.step_id, reference.step_id)})"
        source = " (an input)" if reference.step_id == INPUTS else source
    if isinstance(when, str):
        return f"only when {name} is true or has items{source}"
    operator, other = comparison(when)
    shown = json.dumps(mask_parameters({name: as_written(other)})[name], ensure_ascii=False)
    shown = as_written(other) if is_one_reference(other) else shown
    return f"only when {name} {OPERATORS[operator][0]} {shown}{source}"


def _path(reference: Reference) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in reference.path)
    return "".join(parts).removeprefix(".")
