"""What running a plan and rolling it back share: taking calls through the engine."""

import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..base.arguments import require
from ..base.text import listing, visible
from ..engine.attempt import ExecutorFunc, StopEvent, ToolCaller
from ..engine.core import Core, Prepare
from ..engine.driver import Driver, still_at_work
from ..errors import Refusal, Verdict
from ..plan.calls import Call
from ..plan.events import kind_of
from ..plan.plan import live, random_id
from ..plan.step import Step, has_begun
from ..storage.store import Location, warn_of_second_run
from .approval import Grant
from .assessment import Assessment
from .context import Context
from .outcome import Outcome, conclude, result_row
from .prepare import Preparer
from .results import Results
from .sources import Sources
from .transaction import Transaction
from .unfolding import Unfolder

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from .workspace import Recorder

Judge = Callable[[Verdict | None], tuple[str, Verdict]]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `execute_plan` or `rollback_plan`."""

    executor: ExecutorFunc | None = None
    dry_run: bool = False
    stop_on_error: bool = True
    max_workers: int = 1
    pool: "Executor | None" = None
    rollback_on_error: bool = False
    force: bool = False
    stop: StopEvent | None = None
    inputs: Mapping[str, Any] | None = None
    save_as: Location | None = None
    in_asyncio: bool = False

    def __post_init__(self) -> None:
        executor, workers, pool, stop = self.executor, self.max_workers, self.pool, self.stop
        require(executor is None or callable(executor), "executor_func", "a function", executor)
        require(isinstance(workers, int) and workers >= 1, "max_workers", "1 or more", workers)
        require(pool is None or hasattr(pool, "submit"), "pool", "an Executor", pool)
        require(stop is None or hasattr(stop, "is_set"), "stop", "an Event", stop)
        require(isinstance(self.inputs, Mapping | None), "inputs", "a dict", self.inputs)


def executor_for(context: Context, options: Options, calls: list[Call]) -> ExecutorFunc:
    """Return the caller's executor, or else one of the tools. Refuse if they lack an action."""
    if options.executor is not None:
        return options.executor
    functions = {name: tool.function for name, tool in context.tools.items() if tool.function}
    if missing := sorted({call.action for call in calls} - functions.keys()):
        names = visible(listing(missing))
        raise Refusal("no_executor", f"no tool is a function for {names}; pass an executor")
    return ToolCaller(functions)


class Run:
    """A plan that is locked and has been checked, for the length of one call."""

    def __init__(self, context: Context, transaction: Transaction, options: Options) -> None:
        self.context = context
        self.transaction = transaction
        self.options = options
        self.plan, self.standing = transaction.plan, transaction.standing
        private = not transaction.in_memory
        self.assessment = Assessment(context, self.plan, as_approved=True, private=private)
        self.run_id = self.standing.run_id or random_id()
        secrets = live(self.plan).secrets
        if not transaction.in_memory:  # what a run of a file learns ends with the run
            secrets = dict(context.supplied.get(self.run_id, {}))
        self.inputs = self.standing.inputs or {}
        self.results = Results(transaction.fold, self.assessment.calls, secrets)
        self.restored: dict[str, bool] = {}  # by step: all is taken back, or files are still owed

    async def perform(
        self, calls: list[Call], grant: Grant, judge: Judge, *, undo: bool = False
    ) -> Verdict:
        """Make the calls, between the events that begin and end a run.

        `judge` is told what halted the run, if anything, and returns the status and the verdict.
        """
        steps = self.assessment.steps
        unfolds = not undo and any((s.for_each, s.when) != (None, None) for s in steps)
        context, sources = self.context, Sources(self.results, self.inputs)
        prepare = self._preparer(calls, grant, sources)
        recording = context.workspace and context.workspace.recording(
            context.validator, self, calls, prepare, undo=undo
        )
        with recording or nullcontext() as recorder:
            core = Core(
                calls,
                (recorder or self.results).record,
                recorder.prepare if recorder else prepare,
                unfold=Unfolder(self.transaction.fold, sources) if unfolds else None,
                max_workers=1 if undo else self.options.max_workers,
                stop_on_error=undo or self.options.stop_on_error,
                backoff=context.backoff,
                jitter=lambda: 1 + os.urandom(1)[0] / 1024,  # leaves the caller's `random` alone
            )
            return await self._perform(core, judge, undo, recorder)

    async def _perform(
        self, core: Core, judge: Judge, undo: bool, recorder: "Recorder | None"
    ) -> Verdict:
        transaction = self.transaction
        warn_of_second_run(self.plan, in_memory=transaction.in_memory)
        try:
            started: dict[str, Any] = {"status": "running", "run_id": self.run_id}
            if self.inputs and self.standing.inputs is None:
                started |= {"inputs": self.inputs}
            if recorder:
                started |= {"workspace": self.context.folder}
            transaction.record("rollback_started" if undo else "run_started", started)
            transaction.commit()
            if not transaction.in_memory:
                transaction.save()
            await self._drive(core)
            if recorder and not core.halted and (refusal := recorder.finish()):
                core.halt(refusal)
        finally:
            # Ctrl-C can fall between the core's books and the record, and leave a step running.
            for step in transaction.steps.values():
                if step.status == "running" and not step.items:
                    unknown = kind_of("unknown", undo and not step.repeating)
                    transaction.record(unknown, {"error": "interrupted"}, step.step_id)
            halted = core.halted.verdict if core.halted else None
            status, verdict = judge(halted)
            verdict = recorder.amend(verdict) if recorder else verdict
            ended = {"status": status, "code": verdict.code}
            if status == "needs_review" and halted and halted.code != "stopped":
                ended["reason"] = self.results.mask_error(halted.account)
            transaction.record("run_ended", ended)
        return verdict

    def _preparer(self, calls: list[Call], grant: Grant, sources: Sources) -> Prepare:
        if busy := sorted(still_at_work(self.run_id)):
            raise Refusal(
                "needs_review",
                f"an earlier attempt of step {listing(busy)} is still running in this process; "
                "try again when it has ended",
            )
        executor = executor_for(self.context, self.options, calls)
        workspace = self.context.workspace
        turn = (
            workspace.turns(self.context.validator, self.plan, grant.events) if workspace else None
        )
        return Preparer(
            self.assessment, self.transaction, sources, grant, executor, self.run_id, turn
        )

    async def _drive(self, core: Core) -> None:
        settings = core, self.run_id, self.transaction.commit, self.options.pool, self.options.stop
        if self.options.in_asyncio:
            from ..engine.asyncio_driver import AsyncDriver

            await AsyncDriver(*settings).run_async()
        else:
            Driver(*settings).run()

    def outcome(
        self, success: bool, verdict: Verdict, went_well: Callable[[Step], bool]
    ) -> Outcome:
        rows = [
            result_row(step, went_well(step), self.results.for_caller(step))
            for step in (call.state for call in self.assessment.calls)
            if has_begun(step)
        ]
        return conclude(success, rows, self.plan, verdict)
