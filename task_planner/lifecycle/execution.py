"""From the arguments of `execute_plan` or `rollback_plan` to an `Outcome`.

These are coroutines so that a plain run and one under asyncio share them. Only the driver for
asyncio ever waits, so a plain run needs no event loop.
"""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from ..base.text import visible
from ..errors import PlanLockedError, Refusal, Verdict
from ..plan.calls import owed_undos
from ..plan.inputs import settle_inputs
from ..plan.plan import live
from ..plan.step import is_done
from ..storage.store import check_not_behind, open_store
from . import approval, progress
from .cancelling import Listener
from .context import Context
from .forks import fork
from .outcome import Outcome, conclude, verdict_of
from .preview import rehearse, rehearse_rollback
from .rollback import backward
from .run import Options, Run
from .statuses import require_allowed
from .transaction import PlanOrPath

logger = logging.getLogger(__name__)


async def execute(context: Context, target: PlanOrPath, options: Options) -> Outcome:
    if options.dry_run:
        return _logged(rehearse(context, target, options))
    origin = None
    if options.save_as is not None:
        place = open_store(options.save_as)
        try:
            origin, target = fork(context, target, place, options.inputs), place
        except (Refusal, PlanLockedError) as refusal:
            return _logged(
                conclude(False, [], context.view(target, checked=False), refusal.verdict)
            )
    return _logged(await _locked(context, target, options, partial(_forward, origin=origin)))


async def roll_back(context: Context, target: PlanOrPath, options: Options) -> Outcome:
    if options.dry_run:
        return _logged(rehearse_rollback(context, target, options))
    return _logged(await _locked(context, target, options, backward))


async def _locked(
    context: Context,
    target: PlanOrPath,
    options: Options,
    work: Callable[[Run], Awaitable[Outcome]],
) -> Outcome:
    """Do `work` on the locked plan. A refusal becomes an outcome."""
    plan, opening = None, context.begin(target)
    try:
        with opening as transaction:
            plan = transaction.plan
            if transaction.in_memory:
                check_not_behind(plan)
            listener = Listener(context, transaction, target, options.stop)
            listener.obey()  # a request that outlasted the run that it was meant for
            run = Run(context, transaction, replace(options, stop=listener.stop))
            outcome = await work(run)
            if cancelled := listener.obey():
                outcome = conclude(False, outcome.results, plan, cancelled)
    except (Refusal, PlanLockedError) as refusal:
        return conclude(False, [], plan or context.view(target, checked=False), refusal.verdict)
    finally:
        opening.close()  # now, and not once a traceback of Ctrl-C lets go of it
    has_ended = plan.status in ("completed", "rolled_back")
    if has_ended:
        live(plan).checked = None, None  # a second copy of every step
    if context.supplied and has_ended and not owed_undos(plan.steps):
        context.supplied.pop(run.run_id, None)  # no call is left that could need them
    return outcome


async def _forward(run: Run, origin: approval.Grant | None) -> Outcome:
    run.assessment.require_valid()
    calls = run.assessment.calls
    run.inputs = settle_inputs(run.assessment.inputs, run.options.inputs, run.standing.inputs)
    if run.plan.status == "completed" and all(is_done(call.state) for call in calls):
        verdict = Verdict("already_completed", "every step had completed, so none was run")
        return run.outcome(True, verdict, is_done)
    require_allowed("execute", run.plan, run.standing)
    approval.approve_automatically(run.transaction, run.assessment)
    grant = approval.require_approved(run.assessment, run.standing, origin=origin)
    todo = progress.calls_to_run(calls, run.results.is_lost, run.options.stop_on_error)
    verdict = await run.perform(todo, grant, partial(progress.after_run, calls))
    if verdict.code == "failed" and run.options.rollback_on_error:
        verdict = progress.followed_by(verdict, await _roll_back_failure(run))
    return run.outcome(verdict.code == "completed", verdict, is_done)


async def _roll_back_failure(run: Run) -> Verdict:
    try:
        return verdict_of(await backward(run))
    except Refusal as refusal:
        cause = f"it was not rolled back: {refusal.verdict.cause}"
        return refusal.verdict._replace(code="failed", cause=cause)


def _logged(outcome: Outcome) -> Outcome:
    if not outcome:
        verdict, task_id = verdict_of(outcome), visible(outcome.plan.task_id)
        # A failure is told by the results, and the caller may well go on.
        failed = verdict.code == "failed"
        level, text = (logging.INFO, verdict.account) if failed else (logging.WARNING, verdict)
        logger.log(level, "Plan %s: %s", task_id, text, extra={"in_outcome": True})
    return outcome
