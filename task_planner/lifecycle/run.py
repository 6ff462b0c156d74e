"""From the caller's arguments to an `Outcome`, the same for every driver."""

import logging
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from ..base.text import listing, visible
from ..base.values import no_collection
from ..engine.attempt import ExecutorFunc, StopEvent, ToolCaller
from ..engine.core import Core
from ..engine.driver import Driver, still_at_work
from ..errors import PlanLockedError, Refusal
from ..plan.events import event_types
from ..plan.plan import random_id
from ..plan.standing import expiry_of
from ..plan.step import Step
from ..safety.findings import Report
from ..safety.validator import SafetyValidator
from ..storage.store import check_not_behind
from . import progress, review
from .outcome import Outcome, result_row
from .prepare import Preparer, call_of
from .results import Results
from .transaction import PlanOrPath, Transaction, view

if TYPE_CHECKING:
    from concurrent.futures import Executor

logger = logging.getLogger(__name__)

AnyDriver = TypeVar("AnyDriver", bound=Driver)


@dataclass
class Run:
    """One call. Its work is a generator of drivers, which `drive` and `drive_async` share."""

    target: PlanOrPath
    begin: Callable[[PlanOrPath], AbstractContextManager[Transaction]]
    validator: SafetyValidator
    executor: ExecutorFunc
    auto_approve: bool | Callable[[Report], object]
    supplied_secrets: dict[str, dict[str, Any]]  # by run id, then step id
    backoff: float
    rollback: bool = False
    stop_on_error: bool = True
    max_workers: int = 1
    pool: "Executor | None" = None
    rollback_on_error: bool = False
    stop: StopEvent | None = None
    outcome: Outcome = field(init=False)

    def drive(self) -> Outcome:
        with closing(self._drivers(Driver)) as drivers:
            for driver in drivers:
                driver.run()
        return self.outcome

    async def drive_async(self) -> Outcome:
        from ..engine.asyncio_driver import AsyncDriver

        with closing(self._drivers(AsyncDriver)) as drivers:
            for driver in drivers:
                await driver.run_async()
        return self.outcome

    def _drivers(self, kind: type[AnyDriver]) -> Generator[AnyDriver, None, None]:
        plan = None
        try:
            with self.begin(self.target) as transaction:
                plan = transaction.plan
                self._open(transaction)
                if self.rollback:
                    yield from self._backward(kind)
                else:
                    yield from self._forward(kind)
        except (Refusal, PlanLockedError) as error:
            code = error.code if isinstance(error, Refusal) else "locked"
            self.outcome = Outcome(False, [], plan or view(self.target, None), code, str(error))
        task_id, reason = visible(self.outcome.plan.task_id), self.outcome.reason
        if self.outcome.code == "failed":  # the results tell it, and the caller may well go on
            logger.info("Plan %s: %s", task_id, reason.partition(progress.ADVICE)[0])
        elif not self.outcome:
            logger.warning("Plan %s: %s", task_id, reason)

    def _open(self, transaction: Transaction) -> None:
        plan = transaction.plan
        if transaction.in_memory:
            check_not_behind(plan)
        self._transaction = transaction
        self._run_id = transaction.standing().run_id or random_id()
        self._assessment = review.Assessment(plan, self.validator, snapshot=transaction.in_memory)
        self._assessment.require_valid(undo=self.rollback)
        steps = {step.step_id: step for step in self._assessment.steps}
        supplied = self.supplied_secrets.get(self._run_id, {})
        secrets = plan._live.secrets if transaction.in_memory else dict(supplied)
        self._results = Results(transaction, steps, secrets)

    def _snapshot(self) -> list[Step]:
        """Return the steps as they were checked, in the state that they are in now."""
        for step in self._assessment.steps:
            state = self._transaction.steps[step.step_id]
            if state.status == step.status == "pending" and not state.attempts:
                continue
            step.status, step.attempts, step.held = state.status, state.attempts, state.held
            step.undoing, step.repeating, step.error = state.undoing, state.repeating, state.error
        return self._assessment.steps

    def _final_steps(self, *, undo: bool) -> list[Step]:
        """Ctrl-C can fall between the core's books and the record, and leave a step running."""
        steps = self._transaction.steps
        for step_id in [step_id for step_id, step in steps.items() if step.status == "running"]:
            kind = event_types(undo=undo)["unknown"]
            self._transaction.record(kind, {"error": "interrupted"}, step_id)
        # What a rollback leaves depends on the approved undo actions, so it needs the snapshot.
        return self._snapshot() if undo else list(steps.values())

    def _forward(self, kind: type[AnyDriver]) -> Iterator[AnyDriver]:
        transaction, steps = self._transaction, self._snapshot()
        if transaction.plan.status == "completed" and all(s.status == "completed" for s in steps):
            self._conclude(True, "already_completed", "every step had completed, so none was run")
            return
        transaction.standing().require("execute")
        if transaction.plan.status == "pending":
            self._auto_approve()
        approval = review.require_approval(transaction, self._assessment)
        todo = progress.steps_to_run(steps, self._results.is_lost, self.stop_on_error)
        core = self._core(todo, approval, undo=False)
        try:
            yield self._start(kind, core, "run_started")
        finally:
            status, code, reason = progress.after_run(self._final_steps(undo=False), core.halted)
            transaction.record("run_ended", {"status": status, "code": code})
        self._conclude(code == "completed", code, reason)
        if code == "failed" and self.rollback_on_error:
            try:
                yield from self._backward(kind)
                code, more = self.outcome.code, self.outcome.reason
            except Refusal as refusal:
                more = f"it was not rolled back: {refusal}"
            self._conclude(False, code, f"{reason.partition(progress.ADVICE)[0]}; {more}")

    def _auto_approve(self) -> None:
        decide = self.auto_approve
        # An approval that is there was edited or reset, which only a person may clear.
        if not decide or self._transaction.standing().approval:
            return
        if decide is True or decide(self._assessment.report()) is True:
            review.approve(self._transaction, self._assessment, "auto_approve")

    def _backward(self, kind: type[AnyDriver]) -> Iterator[AnyDriver]:
        transaction = self._transaction
        standing = transaction.standing()
        if transaction.plan.status == "rolled_back":
            self._conclude(True, "already_rolled_back", "the plan was rolled back before", left=[])
            return
        standing.require("rollback")
        approval = review.require_approval(transaction, self._assessment, undo=True)
        core = self._core(progress.steps_to_undo(self._snapshot()), approval, undo=True)
        try:
            yield self._start(kind, core, "rollback_started")
        finally:
            steps = self._final_steps(undo=True)
            left = standing.left_behind + progress.left_over(steps, self._assessment.only_reading())
            status, code, reason = progress.after_rollback(steps, left, core.halted)
            transaction.record("run_ended", {"status": status, "code": code})
        self._conclude(code == "rolled_back", code, reason, left=left)

    def _core(self, todo: list[Step], approval: dict[str, Any], *, undo: bool) -> Core:
        if busy := sorted(still_at_work(self._run_id)):
            raise Refusal(
                "needs_review",
                f"an earlier attempt of step {listing(busy)} is still running in this process; "
                "try again when it has ended",
            )
        if isinstance(self.executor, ToolCaller):
            actions = {call_of(step, undo=undo)[0] for step in todo}
            if missing := sorted(actions - self.executor.functions.keys()):
                names = visible(listing(missing))
                raise Refusal("no_executor", f"no tool is a function for {names}; pass an executor")
        prepare = Preparer(
            self.executor,
            self.validator,
            self._results,
            self._assessment.effects,
            run_id=self._run_id,
            accepted=review.accepted_by(approval),
            expiry=None if undo else expiry_of(approval),
            undo=undo,
        )
        return Core(
            todo,
            self._results.record,
            prepare,
            undo=undo,
            max_workers=self.max_workers,
            stop_on_error=self.stop_on_error,
            backoff=self.backoff,
            jitter=lambda: 1 + os.urandom(1)[0] / 1024,  # leaves the caller's `random` alone
        )

    def _start(self, kind: type[AnyDriver], core: Core, event: str) -> AnyDriver:
        transaction = self._transaction
        transaction.record(event, {"status": "running", "run_id": self._run_id})
        transaction.commit()
        if not transaction.in_memory:
            transaction.save()
        return kind(core, self._run_id, transaction.commit, self.pool, self.stop)

    def _conclude(
        self, success: bool, code: str, reason: str, left: list[str] | None = None
    ) -> None:
        plan, results, not_undone = self._transaction.plan, self._results, set(left or ())
        with no_collection():
            rows = [
                result_row(
                    step,
                    step.status == "completed" if left is None else step.step_id not in not_undone,
                    results.for_caller(step),
                )
                for step in self._transaction.steps.values()
                if step.status != "pending" or step.attempts
            ]
        self.outcome = Outcome(success, rows, plan, code, reason)
