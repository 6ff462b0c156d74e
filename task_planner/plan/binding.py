"""`${item}` and `${inputs.x}`, which are references only where something declares them.

Binding marks those, in a copy of the step, so that all later code knows one kind of reference.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from ..base.placeholders import BOUND, REFERENCE, UNBOUND, path_of
from ..base.values import map_strings, strings_in
from .references import is_literal
from .step import Step


def bind(steps: list[Step], inputs: Collection[str]) -> list[Step]:
    """Return the steps, with their references to items and to these inputs marked."""
    if not inputs and all(step.for_each is None for step in steps):
        return steps
    ids = {step.step_id for step in steps}
    return [_bind_step(step, inputs, ids) for step in steps]


def _bind_step(step: Step, inputs: Collection[str], ids: Collection[str]) -> Step:
    def bound(value: Any, has_item: bool) -> Any:
        def mark(match: re.Match[str]) -> str:
            path = path_of(match[2])
            is_declared = has_item if match[1] == "item" else path and path[0] in inputs
            names_a_step = match[1] in ids and REFERENCE.fullmatch(match[0])
            return f"${{{BOUND}{match[0][2:]}" if is_declared and not names_a_step else match[0]

        return map_strings(value, lambda text: UNBOUND.sub(mark, text))

    def parameters(given: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value if is_literal(name, step.literal) else bound(value, has_item)
            for name, value in given.items()
        }

    has_item, undo = step.for_each is not None, step.undo
    if isinstance(undo, dict):
        undo = undo | {"parameters": parameters(undo["parameters"])}
    return replace(
        step,
        parameters=parameters(step.parameters),
        undo=undo,
        for_each=bound(step.for_each, False),
        when=bound(step.when, False),
    )


def as_written(value: Any) -> Any:
    """Return a JSON value without the marks of binding."""
    return map_strings(value, lambda text: text.replace("${" + BOUND, "${"))


def left_as_text(value: Any) -> Iterator[re.Match[str]]:
    """Yield each `${item}` or `${inputs.x}` in a bound value that nothing declares."""
    for text in strings_in(value):
        if "${i" in text:
            yield from (m for m in UNBOUND.finditer(text) if not REFERENCE.fullmatch(m[0]))
