"""The front door. It checks arguments, and `lifecycle/` does the work."""

import copy
import logging
import math
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from .base.arguments import require
from .base.coroutines import finish
from .base.values import clone, stored_form
from .engine.attempt import ExecutorFunc, StopEvent
from .errors import PlanFormatError, PlanLockedError, Refusal
from .lifecycle import approval, cancelling, changes, execution
from .lifecycle.assessment import Assessment, as_strings, assess_call
from .lifecycle.context import Context
from .lifecycle.defaults import Steps, declared_undos
from .lifecycle.needs import outlook_of, summary_of
from .lifecycle.outcome import Outcome
from .lifecycle.run import Options
from .lifecycle.transaction import OnEvent, PlanOrPath, notify
from .plan import checks, fields
from .plan.fold import Fold
from .plan.inputs import read_inputs
from .plan.plan import TaskPlan, random_id
from .safety.findings import Report
from .safety.validator import SafetyValidator
from .schema.tools import load_tools
from .storage import store

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from .lifecycle.workspace import Workspace

logger = logging.getLogger(__name__)


class TaskPlanner:
    """Creates, checks, approves, runs and stores plans.

    Given a `TaskPlan`, a method changes that object and writes nothing. Given a path, it locks,
    loads, acts and saves. Bad steps, files and settings raise `PlanFormatError`.
    """

    def __init__(
        self,
        auto_approve: bool | Callable[[Report], bool] = False,
        *,
        tools: Iterable[Any] | None = None,
        policy: Mapping[str, Any] | None = None,
        signing_key: str | bytes | None = None,
        backoff: float = 0.1,
        on_event: OnEvent | None = None,
        workspace: "Workspace | None" = None,
    ) -> None:
        require(
            isinstance(auto_approve, bool) or callable(auto_approve),
            "auto_approve",
            "True, False or a function",
            auto_approve,
        )
        require(_is_seconds(backoff), "backoff", "a number of seconds, 0 or more", backoff)
        require(on_event is None or callable(on_event), "on_event", "a function", on_event)
        is_workspace = workspace is None or hasattr(workspace, "for_plans")
        require(is_workspace, "workspace", "a Workspace", workspace)
        if signing_key is not None and not (isinstance(signing_key, str | bytes) and signing_key):
            raise PlanFormatError("signing_key must be text or bytes, and not empty")
        self.auto_approve = auto_approve
        self.backoff = backoff
        self.on_event = on_event
        self.workspace = workspace
        self._tools = None if tools is None else load_tools(tools)
        self.safety_validator = SafetyValidator(policy, self._tools)
        self._undos = declared_undos(self._tools or {}, self.safety_validator.policy.undos)
        self._key = (
            signing_key.encode("utf-8", "surrogatepass")
            if isinstance(signing_key, str)
            else signing_key
        )
        self._supplied_secrets: dict[str, dict[str, Any]] = {}

    # Making and changing plans

    def create_plan(
        self, title: str, description: str, steps: Steps, *, inputs: Mapping[str, Any] | None = None
    ) -> TaskPlan:
        """Return a pending plan. The error for bad steps lists every problem.

        `inputs` has a JSON Schema for each value that a run is given.
        """
        require(isinstance(title, str), "title", "text", title)
        require(isinstance(description, str), "description", "text", description)
        plan = TaskPlan(random_id(), title, description, context_of(self).read_steps(steps))
        plan.inputs = read_inputs({} if inputs is None else inputs)
        plan.checksum = plan.calculate_checksum()
        Fold(plan).record("created", {"checksum": plan.checksum}, at=plan.created_at)
        if self.on_event:
            notify(self.on_event, plan, plan.history[0])
        return plan

    def copy_plan(self, plan: PlanOrPath) -> TaskPlan:
        """Return the same steps and metadata as a new plan: new id, not run, not approved."""
        source = context_of(self).view(plan)
        steps = [fields.intent_of(step) for step in source.steps]
        fresh = self.create_plan(source.title, source.description, steps, inputs=source.inputs)
        fresh.metadata = stored_form(source.metadata, room=2**31)[0]
        return fresh

    def revise_plan(self, plan: PlanOrPath, steps: Steps) -> TaskPlan:
        """Replace every step that is not completed. The new revision needs its own approval.

        `steps` may hold the plan's own, as objects or from `to_dict()`.
        Raises `PlanError` while a step is running or unknown.
        """
        context = context_of(self)
        with context.begin(plan) as transaction:
            changes.revise(context, transaction, steps)
        return transaction.plan

    def cancel_plan(
        self,
        plan: PlanOrPath,
        reason: str = "",
        *,
        by: str | None = None,
        wait: float | None = None,
    ) -> TaskPlan:
        """End a plan for good; it can still be rolled back. Raises `PlanLockedError` while it runs.

        With `wait`, a run of its path starts nothing more, and has that many seconds to end.
        """
        require(isinstance(reason, str), "reason", "text", reason)
        require(wait is None or _is_seconds(wait), "wait", "a number of seconds, 0 or more", wait)
        return cancelling.cancel(context_of(self), plan, reason, _person(by), wait)

    def resolve_step(
        self,
        plan: PlanOrPath,
        step_id: str,
        *,
        done: bool,
        result: Any = None,
        by: str | None = None,
    ) -> TaskPlan:
        """Settle an unknown or failed step or undo: it took effect, or it may run again."""
        context = context_of(self)
        with context.begin(plan) as transaction:
            changes.resolve(context, transaction, step_id, done, result, _person(by))
        return transaction.plan

    # Checking and approving

    def assess_plan(self, plan: PlanOrPath) -> Report:
        """Return what the plan would do, and every finding."""
        context = context_of(self)
        return Assessment(context, context.view(plan)).report()

    def validate_plan(self, plan: PlanOrPath) -> tuple[bool, list[str]]:
        """Return whether the plan has no error, and its warnings and errors as text."""
        plan = context_of(self).view(plan)
        report = self.assess_plan(plan)
        return report.valid, as_strings(plan, report.findings)

    def assess_call(self, action: str, parameters: Mapping[str, Any] | None = None) -> Report:
        """Check one tool call. Its parameters are taken literally."""
        problems: list[str] = []
        given = {"action": action, "parameters": {} if parameters is None else parameters}
        call = checks.read_fields(given, fields.INTENT, (), problems)
        if problems:
            raise PlanFormatError(*problems)
        keeper = self.workspace.for_plans() if self.workspace else None
        return assess_call(self.safety_validator, keeper, call["action"], call["parameters"])

    def approve_plan(
        self,
        plan: PlanOrPath,
        approved_by: str = "user",
        *,
        seen: str | None = None,
        expires_in: float | timedelta | None = None,
        ssh_key: approval.SshKey | None = None,
    ) -> bool:
        """Approve the plan as it is now, or log why not and return False.

        With `seen`, the digest of a report, it is refused if anything in that report changed.
        Where the policy asks for several people, True says that this vote counts.
        """
        _require_name("approved_by", approved_by)
        require(isinstance(ssh_key, str | os.PathLike | None), "ssh_key", "a path", ssh_key)
        try:
            approval.approve(
                context_of(self),
                plan,
                approved_by,
                seen=seen,
                expires_in=expires_in,
                ssh_key=ssh_key,
            )
        except (Refusal, PlanLockedError) as refusal:
            logger.warning("Not approved: %s", refusal)
            return False
        return True

    def reject_plan(
        self, plan: PlanOrPath, rejected_by: str = "user", comment: str = ""
    ) -> TaskPlan:
        """Void the approvals so far. The plan waits until it is revised, or a person approves it.

        Raises `PlanLockedError` while it runs, and `PlanError` once it has ended.
        """
        _require_name("rejected_by", rejected_by)
        require(isinstance(comment, str), "comment", "text", comment)
        with context_of(self).begin(plan) as transaction:
            approval.reject(transaction, rejected_by, comment)
        return transaction.plan

    # Running

    def execute_plan(
        self,
        plan: PlanOrPath,
        executor_func: ExecutorFunc | None = None,
        dry_run: bool = False,
        stop_on_error: bool = True,
        *,
        max_workers: int = 1,
        pool: "Executor | None" = None,
        rollback_on_error: bool = False,
        stop: StopEvent | None = None,
        inputs: Mapping[str, Any] | None = None,
        save_as: store.Location | None = None,
    ) -> Outcome:
        """Run or resume an approved plan through `executor_func(action, parameters)`.

        With `save_as`, the plan stays unrun, and this run of it lives there.
        A refusal is `(False, [])`. Ctrl-C and a failed write are recorded, then raised.
        """
        options = Options(
            executor=executor_func,
            dry_run=dry_run,
            stop_on_error=stop_on_error,
            max_workers=max_workers,
            pool=pool,
            rollback_on_error=rollback_on_error,
            stop=stop,
            inputs=inputs,
            save_as=save_as,
        )
        return finish(execution.execute(context_of(self), plan, options))

    async def execute_plan_async(
        self,
        plan: PlanOrPath,
        executor_func: ExecutorFunc | None = None,
        dry_run: bool = False,
        stop_on_error: bool = True,
        *,
        max_workers: int = 1,
        pool: "Executor | None" = None,
        rollback_on_error: bool = False,
        stop: StopEvent | None = None,
        inputs: Mapping[str, Any] | None = None,
        save_as: store.Location | None = None,
    ) -> Outcome:
        """Like `execute_plan`. An async executor is awaited, and a plain one runs in a thread."""
        options = Options(
            executor=executor_func,
            dry_run=dry_run,
            stop_on_error=stop_on_error,
            max_workers=max_workers,
            pool=pool,
            rollback_on_error=rollback_on_error,
            stop=stop,
            inputs=inputs,
            save_as=save_as,
            in_asyncio=True,
        )
        return await execution.execute(context_of(self), plan, options)

    def rollback_plan(
        self,
        plan: PlanOrPath,
        executor_func: ExecutorFunc | None = None,
        *,
        stop: StopEvent | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> Outcome:
        """Take the steps back, last first. It succeeds only if nothing is left.

        With a workspace, `force` also restores paths that have changed since the plan left them.
        """
        options = Options(executor=executor_func, stop=stop, force=force, dry_run=dry_run)
        return finish(execution.roll_back(context_of(self), plan, options))

    async def rollback_plan_async(
        self,
        plan: PlanOrPath,
        executor_func: ExecutorFunc | None = None,
        *,
        stop: StopEvent | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> Outcome:
        """Like `rollback_plan`, for asyncio."""
        options = Options(
            executor=executor_func, stop=stop, force=force, dry_run=dry_run, in_asyncio=True
        )
        return await execution.roll_back(context_of(self), plan, options)

    # Showing and keeping

    def render_plan(
        self, plan: PlanOrPath, *, format: str = "text", width: int | None = None
    ) -> str:
        """Return the review screen, as "text", "markdown" or "html". Text is folded to `width`."""
        from . import render

        is_wide = width is None or (isinstance(width, int) and width >= 40)
        require(is_wide, "width", "40 columns or more", width)
        context = context_of(self)
        plan = context.view(plan)
        assessment = Assessment(context, plan)
        outlook = outlook_of(context, plan, assessment)
        return render.render_plan(plan, assessment.report(), format, width, context, outlook)

    def diff_plans(self, old: PlanOrPath, new: PlanOrPath) -> str:
        """Return what differs between two plans, as text."""
        from . import render

        return render.diff_plans(context_of(self).view(old), context_of(self).view(new))

    def get_changes(self, plan: PlanOrPath) -> list[dict[str, Any]]:
        """Return the paths that each step changed. Raises `PlanError` without a workspace."""
        context = context_of(self)
        if not context.workspace:
            raise PlanFormatError("get_changes needs a TaskPlanner with the plan's workspace")
        return context.workspace.changes(context.view(plan))

    def get_execution_summary(self, plan: PlanOrPath) -> dict[str, Any]:
        """Return the plan's status, what it `needs` and the `reason`, and how far its steps are."""
        context = context_of(self)
        return summary_of(context, context.view(plan))

    def save_plan(self, plan: PlanOrPath, filepath: store.Location) -> None:
        """Write the plan atomically. Raises `PlanError` rather than lose that plan's progress."""
        store.save(context_of(self).view(plan), store.open_store(filepath))

    def load_plan(self, filepath: store.Location) -> TaskPlan:
        """Read a plan and its journal, even while it runs. Raises `FileNotFoundError` if absent."""
        return store.watch(store.open_store(filepath), self._key)


def _is_seconds(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < math.inf


def _require_name(argument: str, name: object) -> None:
    require(isinstance(name, str) and name.strip(), argument, "a name", name)


def _person(by: str | None) -> str:
    _require_name("by", by := "user" if by is None else by)
    return by


def context_of(planner: TaskPlanner) -> Context:
    """Return a planner's settings as they are now. It is for `lifecycle/` and the wings."""
    return Context(
        validator=planner.safety_validator,
        tools=planner._tools or {},
        undos=planner._undos,
        key=planner._key,
        auto_approve=planner.auto_approve,
        backoff=planner.backoff,
        on_event=planner.on_event,
        supplied=planner._supplied_secrets,
        workspace=planner.workspace.for_plans() if planner.workspace else None,
    )


def private_copy(planner: TaskPlanner) -> TaskPlanner:
    """Return a planner that never approves by itself, and whose secrets end with it."""
    own = copy.copy(planner)
    own.auto_approve, own._supplied_secrets = False, clone(planner._supplied_secrets)
    return own
