"""What is left to do, and what a run or a rollback came to. Pure functions of the steps."""

from collections.abc import Callable

from ..base.placeholders import Reference
from ..base.text import listing, visible
from ..errors import Refusal
from ..plan.events import needs_undo
from ..plan.graph import references_of
from ..plan.step import Step, is_idempotent

ADVICE = ". To go on, "


def steps_to_run(
    steps: list[Step], is_lost: Callable[[Reference], bool], stop_on_error: bool
) -> list[Step]:
    """Return the steps of the next run, or raise `Refusal` if a person must decide first."""
    todo = [step for step in steps if step.status != "completed"]
    if unknown := [step for step in todo if step.status == "unknown" and not step.idempotent]:
        raise Refusal("needs_review", _unknown(unknown))
    if len(todo) < len(steps) and any(step.secret for step in steps):
        todo = _with_repeats(steps, is_lost)
    if stop_on_error and (held := [step for step in todo if step.held]):
        raise Refusal("needs_review", _failed(held))
    return todo


def _with_repeats(steps: list[Step], is_lost: Callable[[Reference], bool]) -> list[Step]:
    """Add the steps that may run again for a lost secret. They can need such a secret too."""
    lost: set[str] = set()
    todo = []
    for step in reversed(steps):
        may_repeat = (step.secret and step.idempotent) or step.repeating
        if step.status != "completed" or (step.step_id in lost and may_repeat):
            todo.append(step)
            lost.update(ref.step_id for ref in references_of(step) if is_lost(ref))
    return todo[::-1]


def steps_to_undo(steps: list[Step]) -> list[Step]:
    """Return the steps to undo, last first, or raise `Refusal` if a person must decide first."""
    unsafe = [step for step in steps if not (step.undoing and is_idempotent(step, undo=True))]
    if unknown := [step for step in unsafe if step.status == "unknown"]:
        raise Refusal("needs_review", _unknown(unknown))
    if held := [step for step in steps if step.undoing and step.held]:
        raise Refusal("needs_review", _failed(held))
    return [step for step in reversed(steps) if needs_undo(step)]


def left_over(steps: list[Step], only_reading: set[str]) -> list[str]:
    """Return the ids of the steps that may have changed something, and were not undone."""
    return [
        step.step_id
        for step in steps
        if needs_undo(step)
        or (
            (step.status in ("completed", "unknown") or step.status == "failed" and step.attempts)
            and step.undo != "keep"
            and step.step_id not in only_reading
        )
    ]


def after_run(steps: list[Step], halted: Refusal | None) -> tuple[str, str, str]:
    """Return the plan's status, and the outcome's code and reason."""
    open_steps = [step for step in steps if step.status != "completed"]
    if not open_steps:
        return "completed", "completed", "every step completed"
    if halted and halted.code != "stopped":
        return "needs_review", halted.code, halted.reason
    if unknown := [step for step in open_steps if step.status == "unknown"]:
        return "needs_review", "needs_review", _unknown(unknown)
    failed = [step for step in steps if step.status == "failed" or (step.repeating and step.error)]
    if halted or not failed:
        reason = halted.reason if halted else "the run ended early; run the plan again to resume"
        return "failed" if failed else "approved", "stopped", reason
    return "failed", "failed", _failed(failed)


def after_rollback(
    steps: list[Step], left: list[str], halted: Refusal | None
) -> tuple[str, str, str]:
    """Return the plan's status, and the outcome's code and reason."""
    if not left:
        return "rolled_back", "rolled_back", "every change was undone, or was to be kept"
    named = f"not undone: {listing(left, most=50)}"
    if unknown := [step for step in steps if step.status == "unknown"]:
        return "needs_review", "needs_review", f"{named}; {_unknown(unknown)}"
    if halted:
        return "needs_review", halted.code, f"{named}; {halted.reason}"
    if waiting := [step for step in steps if needs_undo(step)]:
        return "failed", "failed", f"{named}; {_failed(waiting[-1:], undo=True)}"
    return "failed", "failed", f"{named} (no undo applies); put that right by hand"


def _unknown(steps: list[Step]) -> str:
    first, names = steps[0], listing([step.step_id for step in steps])
    what = "the undo of step" if first.undoing else "step"
    advice = "check whether it took effect, and say so with resolve_step"
    if all(is_idempotent(step, undo=bool(step.undoing)) for step in steps):
        advice = "call again, which repeats it"
    return f"the outcome of {what} {names} is unknown ({_error(first)}){ADVICE}{advice}"


def _failed(steps: list[Step], *, undo: bool = False) -> str:
    first, names = steps[0], listing([step.step_id for step in steps])
    what = "the undo of step" if first.undoing or undo else "step"
    advice = "fix the cause and call again"
    if any(step.held for step in steps):
        advice = "check what it did and call resolve_step, since it is not safe to repeat"
    return f"{what} {names} failed ({_error(first)}){ADVICE}{advice}"


def _error(step: Step) -> str:
    error = step.error or "no cause was recorded"
    return visible(error[:300]) + ("..." if len(error) > 300 else "")
