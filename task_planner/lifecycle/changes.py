"""The changes that a person makes between runs: resolving a step, and revising."""

from dataclasses import replace
from typing import Any

from ..base.masking import Masker
from ..base.text import MASK, brief, listing
from ..base.values import canonical, clone, find_unstorable, stored_form
from ..errors import PlanFormatError, Refusal, did_you_mean
from ..plan.calls import Call, call_of, each_call, results_in
from ..plan.events import kind_of
from ..plan.fields import intent_of, step_to_dict
from ..plan.items import carried_over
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
    continued = _continued(replaced, new_steps)
    staying = {item.step_id for items in continued.values() for item in items}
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
    transaction.record("revised", details | ({"continued": [*continued]} if continued else {}))


def _continued(replaced: list[Call], new_steps: list[Step]) -> dict[str, list[Step]]:
    """Return the loops that go on in the new revision, each with the completed items it keeps."""
    begun = {call.step_id: call.state for call in replaced if call.state.items}
    continued = {}
    for new in new_steps:
        old = begun.get(new.step_id)
        if old is None or old.action != new.action:
            continue
        lists = old.for_each, new.for_each
        if old.for_each == new.for_each or all(map(_stands_in_plan, lists)):
            continued[new.step_id] = kept = list(filter(is_completed, carried_over(old, new)))
            _require_fit(old, new, kept)
    return continued


def _stands_in_plan(for_each: Any) -> bool:
    return isinstance(for_each, list) and not results_in(for_each)


def _require_fit(old: Step, new: Step, kept: list[Step]) -> None:
    """Refuse a revision that would repeat a completed item, or undo what the item never did."""
    if (
        kept
        and isinstance(new.undo, dict)
        and new.undo != old.undo
        and new.parameters != old.parameters
    ):
        raise Refusal(
            "invalid",
            f"{kept[0].step_id} is completed, and an undo for other parameters would not take it "
            "back; keep its undo or its parameters, or give the rest to a step with a new id",
        )
    if isinstance(old.for_each, list) and isinstance(new.for_each, list):
        places = {item.order for item in kept}
        due = {canonical(value) for place, value in enumerate(new.for_each) if place not in places}
        for item, value in zip(old.items, old.for_each, strict=False):
            if is_completed(item) and item.order not in places and canonical(value) in due:
                raise Refusal(
                    "invalid",
                    f"{item.step_id} is completed, and would run again at another place in the "
                    "list; keep its place, or leave it out",
                )
