"""A loop that has begun and goes on in the next revision, which repeats no completed item."""

from typing import Any

from ..base.values import canonical
from ..errors import PlanFormatError
from .calls import results_in
from .items import new_item
from .step import Step, is_completed


def continued(old_steps: list[Step], new_steps: list[Step]) -> list[tuple[Step, Step]]:
    """Return each loop that goes on, as it was and as it will be."""
    begun = {step.step_id: step for step in old_steps if step.items and not is_completed(step)}
    return [
        (old, new)
        for new in new_steps
        if (old := begun.get(new.step_id)) and old.action == new.action
        if old.for_each == new.for_each or (_is_given(old.for_each) and _is_given(new.for_each))
    ]


def _is_given(for_each: Any) -> bool:
    return isinstance(for_each, list) and not results_in(for_each)


def carried_over(old: Step, new: Step) -> list[Step]:
    """Return the items of a revised loop. A completed one stays if its place has the same value."""
    before, after = old.for_each, new.for_each
    done = {item.order: item for item in old.items if is_completed(item)}
    count = len(old.items)
    if isinstance(before, list) and isinstance(after, list):
        pairs, count = enumerate(zip(before, after, strict=False)), len(after)
        done = {n: done[n] for n, (a, b) in pairs if n in done and canonical(a) == canonical(b)}
    return [done.get(index) or new_item(new, index) for index in range(count)]


def require_fit(old: Step, new: Step) -> None:
    """Refuse a revision that would repeat a completed item, or undo what the item never did."""
    kept = {item.order: item.step_id for item in carried_over(old, new) if is_completed(item)}
    has_new_undo = isinstance(new.undo, dict) and new.undo != old.undo
    if kept and has_new_undo and new.parameters != old.parameters:
        raise PlanFormatError(
            f"{kept[min(kept)]} is completed, and an undo for other parameters would not take it "
            "back; keep its undo or its parameters, or give the rest to a step with a new id"
        )
    if isinstance(old.for_each, list) and isinstance(new.for_each, list):
        due = {canonical(value) for place, value in enumerate(new.for_each) if place not in kept}
        for item, value in zip(old.items, old.for_each, strict=False):
            if is_completed(item) and item.order not in kept and canonical(value) in due:
                raise PlanFormatError(
                    f"{item.step_id} is completed, and would run again at another place in the "
                    "list; keep its place, or leave it out"
                )
