"""Events, and the fold that turns them into run state, for a live run and a replay alike."""

from typing import Any

from ..errors import PlanFormatError
from .fields import read_steps
from .plan import TaskPlan, TaskStatus, now
from .standing import Standing
from .step import Step, StepStatus

Event = dict[str, Any]

_PENDING, _RUNNING, _COMPLETED, _FAILED, _SKIPPED, _UNKNOWN, _ROLLED_BACK = StepStatus
_WAITING = {_PENDING, _FAILED, _SKIPPED, _UNKNOWN, _COMPLETED}  # completed: an undo, a lost secret

# What can happen to a step or to its undo: the statuses it can happen in, and the one after.
_TRANSITIONS = {
    "started": (_WAITING, _RUNNING),
    "withdrawn": ({_RUNNING}, _PENDING),
    "completed": ({_RUNNING, _UNKNOWN, _FAILED, _COMPLETED}, _COMPLETED),
    "retrying": ({_RUNNING}, _FAILED),
    "failed": ({_RUNNING, *_WAITING}, _FAILED),
    "skipped": (_WAITING, _SKIPPED),
    "unknown": ({_RUNNING, *_WAITING}, _UNKNOWN),
    "reset": ({_FAILED, _UNKNOWN, _COMPLETED}, _PENDING),
}


def event_types(*, undo: bool) -> dict[str, str]:
    """Map what can happen, such as "started", to its event's type."""
    return {what: f"{'undo' if undo else 'step'}_{what}" for what in _TRANSITIONS}


_STEP_EVENTS = {
    kind: (undo, what, *_TRANSITIONS[what])
    for undo in (False, True)
    for what, kind in event_types(undo=undo).items()
}


class Fold:
    """Applies events to one plan. Nothing else changes run state."""

    def __init__(self, plan: TaskPlan) -> None:
        self.plan = plan
        self.steps = {step.step_id: step for step in plan.steps}

    def record(
        self, kind: str, details: dict[str, Any], step_id: str | None = None, at: str | None = None
    ) -> None:
        seq = len(self.plan.history) + 1
        event = {"seq": seq, "at": at or now(), "type": kind, "step_id": step_id, **details}
        if step_id is None:
            del event["step_id"]
        self.apply(event)

    def apply(self, event: Event) -> None:
        if (entry := _STEP_EVENTS.get(event["type"])) is None:
            self.plan.history.append(event)
            self._apply_to_plan(event)
            return
        is_undo, what, before, after = entry
        step = self.steps[event["step_id"]]
        if step.status not in before:
            raise PlanFormatError(f"{event['type']} cannot happen to a {step.status} step")
        self.plan.history.append(event)
        step.held = event.get("held", False)
        step.status = (_apply_to_undo if is_undo else _apply_to_step)(step, what, after, event)

    def _apply_to_plan(self, event: Event) -> None:
        plan, kind = self.plan, event["type"]
        if kind == "approved":
            plan.approved_by, plan.approved_at = event["by"], event["at"]
        elif kind == "revised":
            kept = [step for step in plan.steps if step.status == _COMPLETED]
            plan.steps = kept + read_steps(event["steps"], earlier=[s.step_id for s in kept])
            for order, step in enumerate(plan.steps, 1):
                step.order = order
            self.steps.clear()
            self.steps.update((step.step_id, step) for step in plan.steps)
            plan.revision, plan.checksum = event["revision"], event["checksum"]
            plan.approved_by = plan.approved_at = None
        if "status" in event:
            plan.status = TaskStatus(event["status"])
            if plan.status == "completed":
                plan.completed_at = event["at"]
            elif kind == "revised":
                plan.completed_at = None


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
    step.undoing = step.undoing or step.status
    step.error = event.get("error", step.error if step.undoing is _FAILED else None)
    if after is _COMPLETED:
        return _ROLLED_BACK
    return after if after is _RUNNING or after is _UNKNOWN else step.undoing


def needs_undo(step: Step) -> bool:
    """Say whether a rollback calls this step's undo."""
    if not isinstance(step.undo, dict) or step.status == _ROLLED_BACK:
        return False
    if step.undoing or step.status == _COMPLETED:
        return True
    return step.status == _FAILED and step.attempts > 0 and "on_failure" in step.undo


def recover(plan: TaskPlan, *, journalled: bool) -> None:
    """Close a run whose process died. Without its journal, any unfinished step may have run.

    The events carry the time of the last one, so that every reader derives the same history.
    """
    at = plan.history[-1]["at"] if plan.history else plan.created_at
    rolling_back = Standing(plan).rolling_back
    cause = "the run ended abruptly" + ("" if journalled else ", and its journal is missing")
    fold = Fold(plan)
    for step in plan.steps:
        unfinished = (
            needs_undo(step) if rolling_back else step.status != _COMPLETED or step.repeating
        )
        if step.status == _RUNNING or (unfinished and not journalled):
            kind = "undo_unknown" if rolling_back else "step_unknown"
            fold.record(kind, {"error": cause}, step.step_id, at)
    fold.record("run_ended", {"status": "needs_review", "code": "interrupted"}, at=at)
