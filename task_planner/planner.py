"""The front door. Every method that takes a plan takes a path or a `PlanStore` too.

The risk rules, the engine and the screens are imported by the first method that needs them: a
pool's worker needs none of them, and a gate for single calls only the rules.
"""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from .base.arguments import require
from .base.values import digest, stored_form
from .engine.attempt import ExecutorFunc, StopEvent, ToolCaller
from .errors import PlanFormatError, PlanLockedError, Refusal
from .lifecycle import changes, review
from .lifecycle.outcome import Outcome, rehearse
from .lifecycle.transaction import OnEvent, PlanOrPath, Transaction, begin, notify, view
from .plan import fields
from .plan.events import Fold
from .plan.plan import TaskPlan, random_id
from .plan.standing import Standing
from .plan.step import Step, StepStatus
from .safety.findings import Report
from .storage import store

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from .lifecycle.run import Run

logger = logging.getLogger(__name__)

Steps = Sequence[Mapping[str, Any]]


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
    ) -> None:
        from .safety.validator import SafetyValidator
        from .schema.tools import load_tools

        require(
            isinstance(auto_approve, bool) or callable(auto_approve),
            "auto_approve",
            "True, False or a function",
            auto_approve,
        )
        require(
            isinstance(backoff, int | float) and 0 <= backoff < math.inf,
            "backoff",
            "a number of seconds, 0 or more",
            backoff,
        )
        require(on_event is None or callable(on_event), "on_event", "a function", on_event)
        if signing_key is not None and not (isinstance(signing_key, str | bytes) and signing_key):
            raise PlanFormatError("signing_key must be text or bytes, and not empty")
        self.auto_approve = auto_approve
        self.backoff = backoff
        self.on_event = on_event
        self._tools = None if tools is None else load_tools(tools)
        self.safety_validator = SafetyValidator(policy, self._tools)
        self._key = (
            signing_key.encode("utf-8", "surrogatepass")
            if isinstance(signing_key, str)
            else signing_key
        )
        self._supplied_secrets: dict[str, dict[str, Any]] = {}

    # Making and changing plans

    def create_plan(self, title: str, description: str, steps: Steps) -> TaskPlan:
        """Return a pending plan. The error for bad steps lists every problem."""
        require(isinstance(title, str), "title", "text", title)
        require(isinstance(description, str), "description", "text", description)
        plan = TaskPlan(random_id(), title, description, self._read_steps(steps))
        plan.checksum = plan._live.well_formed = plan.calculate_checksum()
        Fold(plan).record("created", {"checksum": plan.checksum}, at=plan.created_at)
        if self.on_event:
            notify(self.on_event, plan.history[0])
        return plan

    def copy_plan(self, plan: PlanOrPath) -> TaskPlan:
        """Return the same steps and metadata as a new plan: new id, not run, not approved."""
        source = view(plan, self._key)
        steps = [fields.intent_of(step) for step in source.steps]
        copy = self.create_plan(source.title, source.description, steps)
        copy.metadata = stored_form(source.metadata, room=2**31)[0]
        return copy

    def revise_plan(self, plan: PlanOrPath, steps: Steps) -> TaskPlan:
        """Replace every step that is not completed. The new revision needs its own approval.

        Raises `PlanError` while a step is running or unknown.
        """
        with self._begin(plan) as transaction:
            transaction.standing().require("revise")
            new_steps = self._read_steps(steps, transaction.plan)
            changes.revise(transaction, self._assess(transaction.plan), new_steps)
        return transaction.plan

    def cancel_plan(self, plan: PlanOrPath, reason: str = "") -> TaskPlan:
        """End a plan for good; it can still be rolled back. Raises `PlanError` while it runs."""
        require(isinstance(reason, str), "reason", "text", reason)
        with self._begin(plan) as transaction:
            if transaction.plan.status != "cancelled":
                transaction.standing().require("cancel")
                transaction.record("cancelled", {"status": "cancelled", "reason": reason})
        return transaction.plan

    def resolve_step(
        self, plan: PlanOrPath, step_id: str, *, done: bool, result: Any = None
    ) -> TaskPlan:
        """Settle an unknown or failed step or undo: it took effect, or it may run again."""
        with self._begin(plan) as transaction:
            secrets = transaction.plan._live.secrets
            run_id = transaction.standing().run_id or ""
            if not transaction.in_memory:
                secrets = self._supplied_secrets.get(run_id, {})
            changes.resolve(transaction, step_id, done, result, secrets)
            if secrets and not transaction.in_memory:
                self._supplied_secrets[run_id] = secrets
        return transaction.plan

    # Checking and approving

    def assess_plan(self, plan: PlanOrPath) -> Report:
        """Return what the plan would do, and every finding."""
        return self._assess(view(plan, self._key)).report()

    def validate_plan(self, plan: PlanOrPath) -> tuple[bool, list[str]]:
        """Return whether the plan has no error, and its warnings and errors as text."""
        plan = view(plan, self._key)
        report = self.assess_plan(plan)
        return report.valid, review.as_strings(plan, report.findings)

    def assess_call(self, action: str, parameters: Mapping[str, Any] | None = None) -> Report:
        """Check one tool call. Its parameters are taken literally."""
        problems: list[str] = []
        given = {"action": action, "parameters": {} if parameters is None else parameters}
        call = fields.read_fields(given, fields.INTENT, (), problems)
        if problems:
            raise PlanFormatError(*problems)
        findings, effect = self.safety_validator.assess_call(call["action"], call["parameters"])
        return Report(findings, {"step1": effect}, digest([call, [f.code for f in findings]]))

    def approve_plan(
        self,
        plan: PlanOrPath,
        approved_by: str = "user",
        *,
        seen: str | None = None,
        expires_in: float | timedelta | None = None,
    ) -> bool:
        """Approve the plan as it is now, or log why not and return False.

        With `seen`, the digest of a report, it is refused if anything in that report changed.
        """
        named = isinstance(approved_by, str) and approved_by.strip()
        require(named, "approved_by", "a name", approved_by)
        expires_at = review.expiry_after(expires_in)
        try:
            with self._begin(plan) as transaction:
                assessment = self._assess(transaction.plan)
                review.approve(transaction, assessment, approved_by, seen, expires_at)
        except (Refusal, PlanLockedError) as refusal:
            logger.warning("Not approved: %s", refusal)
            return False
        return True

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
    ) -> Outcome:
        """Run or resume an approved plan through `executor_func(action, parameters)`.

        A refusal is `(False, [])`. Ctrl-C and a failed write are recorded, then raised.
        """
        if dry_run:
            return rehearse(self._assess(view(plan, self._key)))
        options = (stop_on_error, max_workers, pool, rollback_on_error, stop)
        return self._run(plan, executor_func, False, *options).drive()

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
    ) -> Outcome:
        """Like `execute_plan`. An async executor is awaited, and a plain one runs in a thread."""
        if dry_run:
            return self.execute_plan(plan, dry_run=True)
        options = (stop_on_error, max_workers, pool, rollback_on_error, stop)
        return await self._run(plan, executor_func, False, *options).drive_async()

    def rollback_plan(
        self,
        plan: PlanOrPath,
        executor_func: ExecutorFunc | None = None,
        *,
        stop: StopEvent | None = None,
    ) -> Outcome:
        """Run the approved undo actions, last step first. It succeeds only if nothing is left."""
        return self._run(plan, executor_func, True, stop=stop).drive()

    async def rollback_plan_async(
        self,
        plan: PlanOrPath,
        executor_func: ExecutorFunc | None = None,
        *,
        stop: StopEvent | None = None,
    ) -> Outcome:
        """Like `rollback_plan`, for asyncio."""
        return await self._run(plan, executor_func, True, stop=stop).drive_async()

    # Showing and keeping

    def render_plan(
        self, plan: PlanOrPath, *, format: str = "text", width: int | None = None
    ) -> str:
        """Return the review screen, as "text" or "markdown". Text is folded to `width` columns."""
        from . import render

        is_wide = width is None or (isinstance(width, int) and width >= 40)
        require(is_wide, "width", "40 columns or more", width)
        plan, kinds = view(plan, self._key), self.safety_validator._policy.kinds
        return render.render_plan(plan, self.assess_plan(plan), format, width, kinds)

    def diff_plans(self, old: PlanOrPath, new: PlanOrPath) -> str:
        """Return what differs between two plans, as text."""
        from . import render

        return render.diff_plans(view(old, self._key), view(new, self._key))

    def get_execution_summary(self, plan: PlanOrPath) -> dict[str, Any]:
        """Return the plan's status, its progress, and a count for each step status."""
        plan = view(plan, self._key)
        counts, total = Counter(str(step.status) for step in plan.steps), len(plan.steps)
        share = counts["completed"] / total if total else float(plan.status == "completed")
        return {
            "task_id": plan.task_id,
            "title": plan.title,
            "status": str(plan.status),
            "total_steps": total,
            **{status.value: counts[status.value] for status in StepStatus},
            "progress_percentage": share * 100,
            "created_at": plan.created_at,
            "completed_at": plan.completed_at,
        }

    def save_plan(self, plan: PlanOrPath, filepath: store.Location) -> None:
        """Write the plan atomically. Raises `PlanError` rather than lose that plan's progress."""
        store.save(view(plan, self._key), store.open_store(filepath))

    def load_plan(self, filepath: store.Location) -> TaskPlan:
        """Read a plan and its journal, even while it runs. Raises `FileNotFoundError` if absent."""
        return store.watch(store.open_store(filepath), self._key)

    def _begin(self, plan: PlanOrPath) -> AbstractContextManager[Transaction]:
        return begin(plan, self._key, self.on_event)

    def _assess(self, plan: TaskPlan) -> review.Assessment:
        return review.Assessment(plan, self.safety_validator)

    def _read_steps(self, items: Steps, revising: TaskPlan | None = None) -> list[Step]:
        """Read steps, and settle the defaults that depend on what each one does."""
        old = revising.steps if revising else []
        kept = [step.step_id for step in old if step.status == "completed"]
        retired = [step.step_id for step in old if step.status != "completed"]
        retired += Standing(revising).retired if revising else []
        steps = fields.read_steps(items, earlier=kept, retired=retired)
        for step, item in zip(steps, items, strict=True):
            if self._tools and step.action in self._tools and "idempotent" not in item:
                step.idempotent = self._tools[step.action].idempotent
            if "max_retries" not in item and not self.safety_validator.safe_to_repeat(step):
                step.max_retries = 0
        return steps

    def _run(
        self,
        plan: PlanOrPath,
        executor: ExecutorFunc | None,
        rollback: bool,
        stop_on_error: bool = True,
        max_workers: int = 1,
        pool: "Executor | None" = None,
        rollback_on_error: bool = False,
        stop: StopEvent | None = None,
    ) -> "Run":
        from .lifecycle.run import Run

        if executor is None:
            tools = self._tools or {}
            executor = ToolCaller({n: tool.function for n, tool in tools.items() if tool.function})
        require(callable(executor), "executor_func", "a function", executor)
        at_least_one = isinstance(max_workers, int) and max_workers >= 1
        require(at_least_one, "max_workers", "1 or more", max_workers)
        require(pool is None or hasattr(pool, "submit"), "pool", "an Executor", pool)
        require(stop is None or hasattr(stop, "is_set"), "stop", "an Event", stop)
        return Run(
            plan,
            self._begin,
            self.safety_validator,
            executor,
            self.auto_approve,
            self._supplied_secrets,
            self.backoff,
            rollback,
            stop_on_error,
            max_workers,
            pool,
            rollback_on_error,
            stop,
        )
