"""From a goal to an answer: draft, approve, run, look at what came of it, and go on."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...base.arguments import require, require_count
from ...base.coroutines import finish
from ...base.text import brief
from ...engine.attempt import ExecutorFunc
from ...errors import PlanFormatError, PlanLockedError, Refusal
from ...plan.plan import TaskPlan
from ...planner import TaskPlanner, context_of
from ...storage import store
from ..models.calling import awaiting, directly, is_async
from ..models.protocol import Model
from ..models.quoting import as_data, clip
from ..team.lessons import Lessons
from . import prompts
from .drafting import Draft, Drafter
from .judging import Check, Judge
from .prompts import Turn
from .revisions import Approver, Revisions

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Solution:
    """What `solve` came to. It is falsy unless every step completed and every check passed.

    `answer` is the model's if `code` is "completed", and else says what happened instead.
    `plan` is None if none was needed, or no valid one was drafted.
    """

    success: bool
    answer: str
    plan: TaskPlan | None = field(repr=False)
    code: str

    def __bool__(self) -> bool:
        return self.success


def solve(
    planner: TaskPlanner,
    goal: str,
    model: Model,
    executor_func: ExecutorFunc | None = None,
    *,
    approver: Approver | None = None,
    max_replans: int = 2,
    max_rounds: int = 10,
    path: store.Location | None = None,
    checks: Iterable[Check] | None = None,
    lessons: str | os.PathLike[str] | None = None,
) -> Solution:
    """Draft a plan, have it approved, run it, and go on until the model can answer or gives up.

    `approver(plan, report)` sees every revision and every pause. Only `True` approves, whatever
    the planner's `auto_approve`; a text goes back to the model. `checks` are functions of the
    results, and one that fails causes a replan. With `path` the run is durable, a file that holds
    this goal's plan is resumed, and without an approver a person approves that file between
    calls. `lessons` names a file for what made fewer checks fail.

    A bad argument or file raises `PlanFormatError` before the model is called. A failure of the
    model or of a step is in the `Solution`. What the approver raises is passed on.
    """
    drafter = Drafter(planner, goal, model, call=directly)
    tools = context_of(planner).tools.values() if executor_func is None else ()
    functions = {"the model": model, "the approver": approver, "executor_func": executor_func}
    functions |= {f"the tool {tool.name}": tool.function for tool in tools}
    for name, function in functions.items():
        if is_async(function):
            raise PlanFormatError(f"{name} is async; use solve_async")
    solver = _Solver(drafter, executor_func, approver, path, checks, lessons)
    return finish(solver.solve(max_replans, max_rounds))


async def solve_async(
    planner: TaskPlanner,
    goal: str,
    model: Model,
    executor_func: ExecutorFunc | None = None,
    *,
    approver: Approver | None = None,
    max_replans: int = 2,
    max_rounds: int = 10,
    path: store.Location | None = None,
    checks: Iterable[Check] | None = None,
    lessons: str | os.PathLike[str] | None = None,
) -> Solution:
    """Like `solve`. A model, tool, approver or check may be async; plain ones run in threads."""
    drafter = Drafter(planner, goal, model, call=awaiting)
    solver = _Solver(drafter, executor_func, approver, path, checks, lessons)
    return await solver.solve(max_replans, max_rounds)


class _Solver:
    """One call of `solve`. Whatever ends it early is raised as a `Refusal`."""

    def __init__(
        self,
        drafter: Drafter,
        executor: ExecutorFunc | None,
        approver: Approver | None,
        path: store.Location | None,
        checks: Iterable[Check] | None,
        lessons: str | os.PathLike[str] | None,
    ) -> None:
        listed = list(checks or ()) if isinstance(checks, Iterable | None) else [None]
        require(all(map(callable, listed)), "checks", "a list of functions", checks)
        kept = Lessons(lessons)
        self._drafter = drafter
        self._notes = kept.for_prompt(drafter.redact)
        self._judge = Judge(listed, kept, drafter.call, drafter.redact)
        self._work = Revisions(drafter, executor, approver, path, self._judge.results)

    async def solve(self, max_replans: int, max_rounds: int) -> Solution:
        require_count("max_replans", max_replans, 0)
        require_count("max_rounds", max_rounds, 1)
        try:
            answer = await self._reach_goal(max_replans, max_rounds)
        except _NoAnswer as error:
            answer = f"Every step completed, but the model wrote no answer: {error}"
            return Solution(True, answer, self._work.plan, "no_answer")
        except (Refusal, PlanLockedError) as error:
            code = error.verdict.code
            level = logging.INFO if code == "awaiting_approval" else logging.WARNING
            logger.log(level, "The goal was not reached: %s", error)
            return Solution(False, f"The goal was not reached: {error}", self._work.plan, code)
        return Solution(True, answer, self._work.plan, "completed")

    async def _reach_goal(self, max_replans: int, max_rounds: int) -> str:
        work, judge = self._work, self._judge
        work.require_resumable()
        draft = Draft() if work.plan else await self._draft(Turn.START)
        replans, rounds = 0, 1
        while True:
            await self._carry_out(draft)
            await judge.weigh(work.plan)
            if not judge.trouble:
                draft = await self._look() if work.plan else draft
                if draft.answer:
                    return draft.answer
                if rounds == max_rounds:
                    cause = f"the model has more steps, and no round is left ({max_rounds=})"
                    raise Refusal("unfinished", cause)
                rounds += 1
                continue
            has_failed = work.plan is not None and work.plan.status == "failed"
            # After a mere look nothing has gone wrong yet, though the checks cannot pass.
            if work.only_looked() and rounds < max_rounds:
                rounds += 1
            elif replans < max_replans:
                replans += 1
            else:
                code = "failed" if has_failed else "checks_failed"
                raise Refusal(code, f"{judge.trouble}, and no replan is left ({max_replans=})")
            logger.info("Replanning: %s", judge.trouble)
            draft = await self._draft(Turn.FAILED if has_failed else Turn.REVISE)

    async def _carry_out(self, draft: Draft) -> None:
        """Make the draft a revision, and see that through review and run, with any feedback."""
        while True:
            if draft.steps:
                plan = self._work.adopt(draft)
                self._judge.expect_help_from(draft, plan.title)
            try:
                if await self._work.run():
                    return
            except Refusal as refusal:
                raise self._stop(refusal.code, refusal.reason) from None
            draft = await self._draft(Turn.REVISE)

    async def _look(self) -> Draft:
        """Ask whether the goal is reached."""
        only_looked = self._work.only_looked()
        try:
            return await self._draft(Turn.LOOKED if only_looked else Turn.CHANGED)
        except Refusal as refusal:
            # Whoever took finished work for a failure might have it all done again. But if nothing
            # was changed or checked, or the model has asked for more, it is not known as finished.
            # Nor is a plan that was found completed: an earlier call may have given up on it.
            is_silent = refusal.code == "model_error" and not self._drafter.has_replied
            if is_silent and (self._judge.checks or (self._work.has_run and not only_looked)):
                raise _NoAnswer(refusal) from refusal
            raise

    async def _draft(self, turn: Turn) -> Draft:
        """Return steps or an answer."""
        judge, plan, redact = self._judge, self._work.plan, self._drafter.redact
        notes = [self._notes]
        if plan:
            notes.append(prompts.progress_of(plan, redact))
        if judge.failing:
            notes.append(as_data(prompts.CHECKS, judge.failing))
        notes += [f"{prompts.FEEDBACK} {clip(redact(text), 4000)}" for text in self._work.feedback]
        try:
            draft = await self._drafter.draft(turn, *notes, plan=plan, lesson=judge.wants_lesson)
        except Exception as error:  # a model is any callable, so it can raise anything
            code = "no_plan" if isinstance(error, PlanFormatError) else "model_error"
            raise self._stop(code, judge.describe(error)) from error
        if not (draft.steps or draft.answer):
            why = f": {brief(redact(draft.reason), 1000)}" if draft.reason else ""
            raise self._stop("gave_up", f"the model saw no way to go on{why}")
        return draft

    def _stop(self, code: str, reason: str) -> Refusal:
        trouble = self._judge.trouble
        return Refusal(code, f"{trouble}; then {reason}" if trouble else reason)


class _NoAnswer(Exception):
    """The work is done, but the model could not be asked about it."""
