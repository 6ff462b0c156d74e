"""The changes that a person makes between runs: resolving a step, and revising the plan."""

from dataclasses import replace
from typing import Any

from ..base.masking import Masker
from ..base.text import MASK, brief, listing
from ..base.values import clone, stored_form
from ..errors import PlanFormatError, Refusal, did_you_mean
from ..plan.events import event_types
from ..plan.fields import intent_of, step_to_dict
from ..plan.graph import dependencies
from ..plan.plan import checksum_of
from ..plan.step import Step
from .progress import left_over
from .results import masker_for
from .review import Assessment
from .transaction import Transaction


def resolve(
    transaction: Transaction, step_id: str, done: bool, result: Any, secrets: dict[str, Any]
) -> None:
    """Settle a step, or its undo. A secret result goes into `secrets` and nowhere else."""
    plan, standing = transaction.plan, transaction.standing()
    standing.require("resolve")
    if not isinstance(done, bool):
        raise PlanFormatError(f"done must be True or False, not {brief(done)}")
    ids = [step.step_id for step in plan.steps]
    if step_id not in ids:
        raise PlanFormatError(f"the plan has no step {brief(step_id)}{did_you_mean(step_id, ids)}")
    step = transaction.steps[step_id]
    is_settled = step.status == "completed" and not (step.undoing and step.held)
    supplies_secret = step.masked and is_settled and result is not None
    undo = step.undoing is not None and not supplies_secret
    if not (step.status in ("unknown", "failed") or step.masked or undo) or (
        step.status == "rolled_back"
    ):
        raise Refusal("invalid", f"step {step_id} is {step.status}, so there is nothing to resolve")
    details: dict[str, Any] = {"resolved": True}
    if done and not undo:
        details |= _result_of(step, result, secrets, masker_for(plan.steps, secrets))
    elif not done and not undo and step.status == "completed" and standing.rolling_back:
        raise Refusal("rolled_back", f"a rollback has begun, so step {step_id} cannot run again")
    elif not undo:
        secrets.pop(step_id, None)  # or the next run would use it, and not repeat the step
    transaction.record(event_types(undo=undo)["completed" if done else "reset"], details, step_id)
    waiting = standing.pause or any(other.status in ("unknown", "failed") for other in plan.steps)
    if standing.approval and not (waiting or standing.rolling_back or standing.cancelled):
        transaction.record("resumable", {"status": "approved"})


def _result_of(step: Step, result: Any, secrets: dict[str, Any], masker: Masker) -> dict[str, Any]:
    if result is None and (step.result is not None or not step.secret):
        return {"result": step.result, "masked": step.masked}  # kept from an unmet `expect`
    form = stored_form(result)[0]
    shown = MASK if step.secret or step.masked else masker.mask(form)
    if shown != form:
        secrets[step.step_id] = form
    return {"result": shown, "masked": shown != form}


def revise(transaction: Transaction, assessment: Assessment, new_steps: list[Step]) -> None:
    """Replace the steps that are not completed, as the next revision."""
    plan = transaction.plan
    if not assessment.intact:
        assessment.require_valid()
    kept = [step for step in plan.steps if step.status == "completed"]
    replaced = [step for step in plan.steps if step.status != "completed"]
    if unknown := [step.step_id for step in replaced if step.status == "unknown"]:
        raise Refusal(
            "needs_review", f"the outcome of step {listing(unknown)} is unknown; resolve it first"
        )
    gone = {step.step_id for step in replaced}
    for step in kept:
        if needed := sorted(gone.intersection(dependencies(step))):
            raise Refusal(
                "invalid",
                f"step {step.step_id} is completed, but step {listing(needed)}, which it depends "
                "on, is not and would be replaced; run the plan first",
            )
    revision = plan.revision + 1
    details = {
        "status": "pending",
        "revision": revision,
        "checksum": checksum_of(replace(plan, revision=revision), kept + new_steps),
        "steps": [intent_of(step) for step in new_steps],
        "replaced": [clone(step_to_dict(step)) for step in replaced],
        "left_behind": left_over(replaced, assessment.only_reading()),
    }
    transaction.record("revised", details)
