"""`save_as`: one run of an approved plan, in a file of its own. The plan itself stays unrun."""

from collections.abc import Mapping
from typing import Any

from ..errors import PlanFormatError, Refusal
from ..plan.events import Standing
from ..plan.inputs import settle_inputs
from ..plan.plan import TaskPlan, has_progress
from ..storage import store
from ..storage.files import FileStore, plan_stamp
from ..storage.store import PlanStore
from . import approval
from .assessment import Assessment
from .context import Context
from .statuses import require_allowed
from .transaction import PlanOrPath


def fork(
    context: Context, target: PlanOrPath, place: PlanStore, inputs: Mapping[str, Any] | None
) -> approval.Grant:
    """Check the approved plan again, see that `place` holds a run of it, and return its grant."""
    recheck = _Recheck(context, target)
    plan = context.view(target)
    if context.auto_approve and plan.status == "pending":
        with context.begin(target) as transaction:
            plan = transaction.plan
            approval.approve_automatically(transaction, require_forkable(context, plan))
    grant = _grant(context, plan)
    recheck.checksum = plan.checksum
    if run_in(context, plan, place) is None:
        settle_inputs(plan.inputs, inputs, None)  # a mistake leaves no file behind
        run = TaskPlan.from_dict(plan.to_dict())
        with context.begin(run) as transaction:
            transaction.record("forked", {"checksum": plan.checksum})
        store.create(run, place)
    return grant._replace(recheck=recheck)


def _grant(context: Context, plan: TaskPlan) -> approval.Grant:
    return approval.require_approved(require_forkable(context, plan), context.standing(plan))


class _Recheck:
    """The approved plan is not locked during its runs, so each step looks whether it changed."""

    def __init__(self, context: Context, target: PlanOrPath) -> None:
        self._context = context
        self._target = target if isinstance(target, TaskPlan) else store.open_store(target)
        self._stamp = self._stamp_now()  # before it is read
        self.checksum: str | None = None

    def _stamp_now(self) -> object:
        if isinstance(self._target, TaskPlan):
            return len(self._target.history)
        return plan_stamp(self._target.path) if isinstance(self._target, FileStore) else None

    def __call__(self) -> None:
        if (stamp := self._stamp_now()) == self._stamp:
            return
        try:
            plan = self._context.view(self._target)
        except (OSError, PlanFormatError) as error:
            raise Refusal("not_approved", f"the approved plan cannot be read: {error}") from None
        _grant(self._context, plan)
        if plan.checksum != self.checksum:
            raise Refusal("edited", "the approved plan was revised during this run of it")
        self._stamp = stamp


def require_forkable(context: Context, plan: TaskPlan) -> Assessment:
    """Raise `Refusal` unless a run of the plan can be made, once it is approved."""
    assessment = Assessment(context, plan, as_approved=True)
    standing = context.standing(plan)
    assessment.require_valid()
    if has_progress(plan) or standing.run_id or standing.origin:
        raise Refusal(
            "invalid", "save_as takes a plan that has not been run; make one with copy_plan"
        )
    require_allowed("execute", plan, standing)
    return assessment


def run_in(context: Context, plan: TaskPlan, place: PlanStore) -> TaskPlan | None:
    """Return the run of `plan` that `place` holds, or None if it is empty. Refuse all else."""
    try:
        if store.is_empty(place):
            return None
        run = context.view(place)
    except PlanFormatError as error:
        raise Refusal("invalid", f"save_as holds something that is no run: {error}") from None
    origin = Standing(run.history).origin
    if origin is None or run.task_id != plan.task_id:
        raise Refusal("invalid", "save_as holds something else than a run of this plan")
    if origin.get("checksum") != plan.checksum:
        raise Refusal(
            "edited", "the plan was revised after the run in save_as began; use a new name"
        )
    return run
