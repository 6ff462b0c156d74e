"""The changes that a person makes between runs: resolving a step, and revising."""

from dataclasses import replace
from typing import Any

from ..base.masking import Masker
from ..base.text import MASK, brief, listing
from ..base.values import clone, find_unstorable, stored_form
from ..errors import PlanFormatError, Refusal, did_you_mean
from ..plan.calls import call_of, each_call
from ..plan.continuing import carried_over, continued
from ..plan.events import kind_of
from ..plan.fields import intent_of, step_to_dict
from ..plan.plan import checksum_of
from ..plan.step import Step, is_completed
from .assessment import Assessment
from .context import Context
from .defaults import Steps
from .progress import left_over
from .results import masker_for
from .statuses import require_allowed
from .survivors import survivors, warn_of
from .transaction import Transaction


def resolve(
    context: Context, transaction: Transaction, step_id: str, done: bool, result: Any, by: str
) -> None:
    """Settle a step or its undo, or supply a result that was not stored."""
    plan, standing = transaction.plan, transaction.standing
    require_allowed("resolve", plan, standing)
    secrets = context.secrets(plan, in_memory=transaction.in_memory)
    if not isinstance(done, bool):
        raise PlanFormatError(f"done must be True or False, not {brief(done)}")
    if not isinstance(step_id, str) or step_id not in transaction.steps:
        hint = did_you_mean(step_id, transaction.steps)
        raise PlanFormatError(f"the plan has no step {brief(step_id)}{hint}")
    step = transaction.steps[step_id]
    if step.items:
        item = next((i for i in step.items if i.status in ("unknown", "failed")), step.items[0])
        raise Refusal("invalid", f"step {step_id} has items, so name one, such as {item.step_id}")
    is_settled = is_completed(step) and not (step.undoing and step.held)
    is_partial = step.masked or find_unstorable(step.result) is not None
    supplies = is_partial and is_settled and done and result is not None
    undo = step.undoing is not None and not supplies
    if not (step.status in ("unknown", "failed") or step.masked or supplies or undo) or (
        step.status == "rolled_back"
    ):
        rest = (
            "only its result can be supplied"
            if is_partial and is_settled
            else "there is nothing to resolve"
        )
        raise Refusal("invalid", f"step {step_id} is {step.status}, so {rest}")
    details: dict[str, Any] = {"resolved": True, "by": by}
    if done and not undo:
        details |= _result_of(
            step, result, secrets, masker_for(transaction.steps.values(), secrets)
        )
    elif not undo:
        secrets.pop(step_id, None)  # or the next run would use it, and not repeat the step
    warn_of(survivors(plan, [step]))
    if context.workspace:
        context.workspace.settled(plan, step_id)
    transaction.record(kind_of("completed" if done else "reset", undo), details, step_id)
    waiting = standing.pause or any(other.status in ("unknown", "failed") for other in plan.steps)
    has_ended = plan.status == "completed" or standing.rolling_back or standing.cancelled
    if standing.approval and not (waiting or has_ended):
        transaction.record("resumable", {"status": "approved"})


def _result_of(step: Step, result: Any, secrets: dict[str, Any], masker: Masker) -> dict[str, Any]:
    if result is None and (step.result is not None or not step.secret):
        return {"result": step.result, "masked": step.masked}  # kept from an unmet `expect`
    form = stored_form(result)[0]
    shown = MASK if step.secret or step.masked else masker.mask(form)
    if shown != form:
        secrets[step.step_id] = form
    return {"result": shown, "masked": shown != form}


def revise(context: Context, transaction: Transaction, items: Steps) -> None:
    """Replace the steps that are not completed, as the next revision."""
    plan, standing = transaction.plan, transaction.standing
    require_allowed("revise", plan, standing)
    new_steps = context.read_steps(items, plan)
    assessment = Assessment(context, plan, as_approved=True)
    assessment.require_intact()
    kept = [call for call in assessment.calls if is_completed(call.state)]
    replaced = [call for call in assessment.calls if not is_completed(call.state)]
    if unknown := [call.step_id for call in each_call(replaced) if call.state.status == "unknown"]:
        cause = f"the outcome of step {listing(unknown)} is unknown; resolve it first"
        raise Refusal("needs_review", cause)
    gone = {call.step_id for call in replaced}
    for call in kept:
        if needed := sorted(gone.intersection(call_of(call.step).needs)):
            raise Refusal(
                "invalid",
                f"{call.name} is completed, but step {listing(needed)}, which it depends "
                "on, is not and would be replaced; run the plan first",
            )
    loops = continued(plan.steps, new_steps)
    staying = {item.step_id for loop in loops for item in carried_over(*loop) if is_completed(item)}
    dropped = [call for call in each_call(replaced) if call.step_id not in staying]
    revised = replace(plan, revision=plan.revision + 1)
    details = {
        "status": "pending",
        "revision": revised.revision,
        "checksum": checksum_of(revised, [call.state for call in kept] + new_steps),
        "steps": [intent_of(step) for step in new_steps],
        "replaced": [clone(step_to_dict(call.state)) for call in replaced],
        "left_behind": left_over(dropped, assessment.only_reading(standing)),
    }
    if loops:
        details["continued"] = [new.step_id for _, new in loops]
    transaction.record("revised", details)
