"""The fold that turns events into run state, for a live run and a replay alike."""

from typing import Any

from ..errors import PlanFormatError
from .calls import call_of, each_call
from .checks import MOST_ITEMS
from .continuing import carried_over
from .events import Event, Standing, kind_of, type_of
from .fields import read_steps
from .items import Totals, new_item
from .plan import TaskPlan, TaskStatus, now
from .step import Step, StepStatus, is_completed, is_done

_RUNNING, _COMPLETED, _UNKNOWN = StepStatus.RUNNING, StepStatus.COMPLETED, StepStatus.UNKNOWN


class Fold:
    """Applies events to one plan. Nothing else changes run state."""

    def __init__(self, plan: TaskPlan, *, trusted: bool = True) -> None:
        self.plan = plan
        self.standing = Standing(plan.history, trusted=trusted)
        self.steps: dict[str, Step] = {}  # and items, by id
        self._totals: dict[str, Totals] = {}  # by the id of an item
        self._index()

    def _index(self) -> None:
        self.steps.clear()
        self._totals.clear()
        for step in self.plan.steps:
            self.steps[step.step_id] = step
            if step.items:
                self._index_items(step)

    def _index_items(self, step: Step) -> Totals:
        totals = Totals(step)
        for item in step.items:
            self.steps[item.step_id], self._totals[item.step_id] = item, totals
        return totals

    def record(
        self, kind: str, details: dict[str, Any], step_id: str | None = None, at: str | None = None
    ) -> None:
        seq = len(self.plan.history) + 1
        event = {"seq": seq, "at": at or now(), "type": kind, "step_id": step_id, **details}
        if step_id is None:
            del event["step_id"]
        self.apply(event)

    def apply(self, event: Event) -> None:
        move = type_of(event).move
        if move is None:
            self.plan.history.append(event)
            self.standing.read(event)
            self._apply_to_plan(event)
            return
        undo, what, before, after = move
        step = self.steps[event["step_id"]]
        if step.status not in before:
            raise PlanFormatError(f"{event['type']} cannot happen to a {step.status} step")
        self.plan.history.append(event)
        step.held, was = event.get("held", False), step.status
        step.status = (_apply_to_undo if undo else _apply_to_step)(step, what, after, event)
        if self._totals and (totals := self._totals.get(step.step_id)):
            totals.update(step, was, event["at"])

    def _apply_to_plan(self, event: Event) -> None:
        plan, kind = self.plan, event["type"]
        if kind == "approved":
            plan.approved_by, plan.approved_at = event["by"], event["at"]
        elif kind in ("rejected", "voted"):
            plan.approved_by = plan.approved_at = None
        elif kind == "step_expanded":
            step = self.steps[event["step_id"]]
            step.items = [new_item(step, index) for index in range(min(event["count"], MOST_ITEMS))]
            self._index_items(step).sum_up(event["at"])
        elif kind == "revised":
            self._revise(event)
            plan.revision, plan.checksum = event["revision"], event["checksum"]
            plan.approved_by = plan.approved_at = None
        if "status" in event:
            plan.status = TaskStatus(event["status"])
            if plan.status == "completed":
                plan.completed_at = event["at"]
            elif kind == "revised":
                plan.completed_at = None

    def _revise(self, event: Event) -> None:
        """Keep the completed steps, and the completed items of each loop that goes on."""
        kept = list(filter(is_completed, self.plan.steps))
        new = read_steps(event["steps"], earlier=[step.step_id for step in kept])
        continued = set(event.get("continued", ()))
        for step in (step for step in new if step.step_id in continued):
            step.items = carried_over(self.steps[step.step_id], step)
            if step.items:  # none may be left to do
                Totals(step).sum_up(event["at"])
        self.plan.steps = kept + new
        for order, step in enumerate(self.plan.steps, 1):
            step.order = order
        self._index()


def _apply_to_step(step: Step, what: str, after: StepStatus, event: Event) -> StepStatus:
    step.repeating = after is not _COMPLETED and (step.repeating or step.status is _COMPLETED)
    if what == "started":
        step.retry_count = step.attempts
        step.attempts += 1
        step.started_at = step.started_at or event["at"]
        return after
    if what == "withdrawn":
        step.attempts -= 1
        step.retry_count = max(0, step.attempts - 1)
        step.started_at = step.started_at if step.attempts else None
        return _COMPLETED if step.repeating else StepStatus(event["status"])
    step.error = event.get("error")
    if step.repeating:  # a repeat that goes wrong does not take back what the step did before
        return after if after is _UNKNOWN else _COMPLETED
    step.result = event.get("result")
    step.masked = event.get("masked", False)
    step.completed_at = event["at"] if what in ("completed", "failed") else None
    return after


def _apply_to_undo(step: Step, what: str, after: StepStatus, event: Event) -> StepStatus:
    step.undoing, step.repeating = step.undoing or step.status, False
    step.error = event.get("error", step.error if step.undoing is StepStatus.FAILED else None)
    if after is _COMPLETED:
        return StepStatus.ROLLED_BACK
    return after if after is _RUNNING or after is _UNKNOWN else step.undoing


def recover(plan: TaskPlan, *, journalled: bool) -> None:
    """Close a run whose process died. Without its journal, any unfinished step may have run.

    The events carry the time of the last one, so that every reader derives the same history.
    """
    at = plan.history[-1]["at"] if plan.history else plan.created_at
    cause = "the run ended abruptly" + ("" if journalled else ", and its journal is missing")
    fold = Fold(plan)
    rolling_back = fold.standing.rolling_back
    for call in each_call(list(map(call_of, plan.steps))):
        step = call.state
        unfinished = call.owed_undo() if rolling_back else step.repeating or not is_done(step)
        if step.status == _RUNNING or (unfinished and not journalled):
            is_repeat = step.repeating and step.status == _RUNNING  # for an undo's secret
            kind = kind_of("unknown", rolling_back and not is_repeat)
            fold.record(kind, {"error": cause}, step.step_id, at)
    fold.record("run_ended", {"status": "needs_review", "code": "interrupted"}, at=at)
