"""From a goal to an answer: draft, approve, run, and replan from what failed."""

import copy
import logging
import os
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from ...base.arguments import require, require_count
from ...base.text import brief, listing, visible
from ...base.values import clone, stored_form
from ...engine.attempt import ExecutorFunc
from ...errors import PlanError, PlanFormatError, PlanLockedError, Refusal
from ...lifecycle.assessment import Assessment
from ...lifecycle.outcome import Outcome, result_row
from ...lifecycle.progress import after_run, calls_to_run
from ...lifecycle.statuses import require_allowed
from ...plan.calls import call_of
from ...plan.events import Standing
from ...plan.plan import TaskPlan
from ...planner import TaskPlanner, context_of, private_copy
from ...safety.findings import Report
from ...storage import store
from ...storage.planfile import format_plan
from ..models.protocol import Model, ask
from ..models.quoting import as_data, clip
from ..team.lessons import Lessons
from . import prompts
from .drafting import Draft, Drafter
from .repeats import Past

MAX_FEEDBACK = 5  # texts from the approver that one call passes on

logger = logging.getLogger(__name__)

Approver = Callable[[TaskPlan, Report], bool | str]
Check = Callable[[list[dict[str, Any]]], object]


@dataclass(frozen=True)
class Solution:
    """What `solve` came to. It is falsy unless every step completed and every check passed.

    `answer` is the model's if `code` is "completed", and else says what happened instead.
    `plan` is None if no valid one was drafted.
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
    approver: Approver,
    max_replans: int = 2,
    path: store.Location | None = None,
    checks: Iterable[Check] | None = None,
    lessons: str | os.PathLike[str] | None = None,
) -> Solution:
    """Draft a plan, have it approved, run it, replan after a failure, and write an answer.

    `approver(plan, report)` sees every revision and every pause. Only `True` approves, whatever
    the planner's `auto_approve`; a text goes back to the model. `checks` are functions of the
    results, and one that fails causes a replan. With `path` the run is durable, and a file that
    holds this goal's plan is resumed. `lessons` names a file for what made fewer checks fail.

    A bad argument or file raises `PlanFormatError` before the model is called. A failure of the
    model or of a step is in the `Solution`. What the approver raises is passed on.
    """
    drafter = Drafter(planner, goal, model)
    require(callable(approver), "approver", "a function of a plan and a report", approver)
    require_count("max_replans", max_replans, 0)
    listed = list(checks or ()) if isinstance(checks, Iterable | None) else [None]
    require(all(map(callable, listed)), "checks", "a list of functions", checks)
    has_functions = any(tool.function for tool in context_of(planner).tools.values())
    can_run = callable(executor_func) or (executor_func is None and has_functions)
    require(can_run, "executor_func", "a function, unless the tools are", executor_func)
    kept_in = None if path is None else store.open_store(path)
    solver = _Solver(drafter, executor_func, approver, listed, Lessons(lessons), kept_in)
    try:
        solver.reach_goal(max_replans)
    except (Refusal, PlanLockedError) as error:
        code = error.verdict.code
        logger.warning("The goal was not reached: %s", error)
        return Solution(False, f"The goal was not reached: {error}", solver.plan, code)
    return solver.answer()


class _Solver:
    """One call of `solve`. Whatever ends it early is raised as a `Refusal`."""

    def __init__(
        self,
        drafter: Drafter,
        executor: ExecutorFunc | None,
        approver: Approver,
        checks: list[Check],
        lessons: Lessons,
        kept_in: store.PlanStore | None,
    ) -> None:
        self._planner = private_copy(drafter.planner)
        self._context = context_of(self._planner)
        self._drafter = drafter
        self._redact = drafter.redact
        self._executor = executor
        self._approver = approver
        self._checks = checks
        self._lessons = lessons
        self._store = kept_in
        self._notes = lessons.for_prompt(self._redact)
        self._results: dict[str, Any] = {}  # as the executor returned them, secrets included
        self._feedback: list[str] = []
        self._failing: list[str] = []  # the checks, after the last run
        self._trouble = ""  # what the last run came to, if that was not the goal
        self._lesson = ""  # provisional, until the next run
        self.plan = self._stored_plan()

    def reach_goal(self, max_replans: int) -> None:
        if self.plan is None:
            self._start()
        else:
            self._check_resumable(self.plan)
        for replans in range(max_replans + 1):
            if replans:
                logger.info("Replanning: %s", self._trouble)
                self._replan()
            while self._current.status not in ("completed", "failed"):
                if self._review():
                    self._run()
            self._judge()
            if not self._trouble:
                return
        code = "failed" if self._current.status == "failed" else "checks_failed"
        raise Refusal(code, f"{self._trouble}, and no replan is left (max_replans={max_replans})")

    def answer(self) -> Solution:
        progress = prompts.progress_of(self._current, self._redact)
        messages = [
            {"role": "system", "content": prompts.ANSWER},
            {"role": "user", "content": f"The goal: {self._drafter.goal}\n\n{progress}"},
        ]
        try:
            answer, cause = ask(self._drafter.model, messages).strip(), "its reply was empty"
        except Exception as error:
            answer, cause = "", self._describe(error)
        if answer:
            return Solution(True, answer, self.plan, "completed")
        # Still a success: whoever took it for a failure might have it all done again.
        answer = f"Every step completed, but the model wrote no answer: {cause}"
        return Solution(True, answer, self.plan, "no_answer")

    @property
    def _current(self) -> TaskPlan:
        assert self.plan is not None
        return self.plan

    @property
    def _target(self) -> TaskPlan | store.PlanStore:
        return self._current if self._store is None else self._store

    # Drafting

    def _stored_plan(self) -> TaskPlan | None:
        if self._store is None:
            return None
        if not _is_taken(self._store):
            with store.writing(self._store):  # a missing folder shows before the model is paid
                return None
        plan = self._planner.load_plan(self._store)
        if plan.description != self._drafter.goal:
            raise PlanFormatError(
                f"path holds the plan {brief(plan.title)} ({plan.status}), which has another "
                "goal; give another path, or move that file"
            )
        return plan

    def _start(self) -> None:
        self.plan = self._drafter.create(self._draft())
        if self._store is not None:
            with store.writing(self._store):
                if _is_taken(self._store):
                    raise Refusal("stale", "another plan was saved at the path meanwhile")
                self._store.save(format_plan(self.plan))

    def _check_resumable(self, plan: TaskPlan) -> None:
        if plan.status == "running":
            raise PlanLockedError("the plan is being run by another thread or process")
        require_allowed("revise", plan, Standing(plan.history))
        assessment = Assessment(self._context, plan)
        assessment.require_valid()
        if plan.status != "failed":
            calls_to_run(assessment.calls, lambda reference: False, stop_on_error=False)

    def _draft(self) -> Draft:
        notes = [self._notes]
        if self.plan:
            notes.append(prompts.progress_of(self.plan, self._redact))
        if self._failing:
            notes.append(as_data(prompts.CHECKS, self._failing))
        notes += [f"{prompts.FEEDBACK} {text}" for text in self._feedback]
        wants_lesson = bool(self._failing and self._lessons.are_kept)
        try:
            return self._drafter.draft(*notes, plan=self.plan, lesson=wants_lesson)
        except Exception as error:  # a model is any callable, so it can raise anything
            code = "no_plan" if isinstance(error, PlanFormatError) else "model_error"
            raise self._stop(code, self._describe(error)) from error

    def _replan(self) -> None:
        draft = self._draft()
        if not draft.steps:
            why = f": {brief(self._redact(draft.reasoning), 1000)}" if draft.reasoning else ""
            raise self._stop("gave_up", f"the model saw no way to go on{why}")
        if self._store is not None:
            drafted_from, self.plan = self._current, self._planner.load_plan(self._store)
            if self.plan.history != drafted_from.history:
                raise Refusal("stale", "the plan's file changed while the model was replanning")
        self.plan = self._planner.revise_plan(self._target, draft.steps)
        self._lesson = draft.lesson.strip() or self._plain_lesson(draft)

    def _plain_lesson(self, draft: Draft) -> str:
        calls = [f"{step['action']} {self._redact(step['parameters'])}" for step in draft.steps]
        helped = listing([clip(call, 120) for call in calls], most=4)
        goal, trouble = self._current.title, clip(self._trouble, 400)
        return f'For "{goal}": {trouble}. This then helped: {helped}.'

    # Approving and running

    def _review(self) -> bool:
        """Return True once the plan is approved, or False once feedback has revised it."""
        plan = self._current
        report = self._planner.assess_plan(plan)
        repeats = list(Past(plan).warnings())
        shown = copy.deepcopy(plan)
        verdict = self._approver(shown, replace(report, findings=report.findings + repeats))
        if shown.checksum != plan.checksum or not shown.verify_integrity():
            raise Refusal("edited", "the approver edited the plan; return a text to change it")
        if isinstance(verdict, str) and verdict.strip():
            if len(self._feedback) == MAX_FEEDBACK:
                raise self._stop(
                    "rejected", f"not approved after {MAX_FEEDBACK} rounds of feedback"
                )
            self._feedback.append(clip(self._redact(verdict), 4000))
            self._replan()
            return False
        if verdict is not True:
            raise self._stop("rejected", f"the approver returned {brief(verdict)}, not True")
        if not self._planner.approve_plan(self._target, "approver", seen=report.digest):
            raise Refusal("edited", "the plan changed, or was in use, while it was under review")
        return True

    def _run(self) -> None:
        """Run until the plan completes, fails or pauses for review."""
        outcome = self._planner.execute_plan(self._target, self._executor)
        self.plan = outcome.plan
        self._keep_results(outcome)
        unknown = any(step.status == "unknown" for step in self.plan.steps)
        paused = (
            outcome.code == "needs_review" and Standing(self.plan.history).pause and not unknown
        )
        if not (outcome or outcome.code == "failed" or paused):
            raise Refusal(outcome.code, self._redact(outcome.reason))

    def _keep_results(self, outcome: Outcome) -> None:
        """A run of a file forgets its secrets, but the next revision may refer to them."""
        secrets = self._context.secrets(outcome.plan, in_memory=False)
        steps = {step.step_id: step for step in outcome.plan.steps}
        for row in outcome.results:
            step = steps[row["step_id"]]
            if step.status == "completed":
                self._results.setdefault(step.step_id, row["result"])
            if step.masked and (form := stored_form(row["result"])[0]) != step.result:
                if step.secret:
                    self._redact.add(form)
                if step.status == "completed":
                    secrets[step.step_id] = form

    def _judge(self) -> None:
        """Run the checks, settle the provisional lesson, and note what is still wrong."""
        plan, before = self._current, len(self._failing)
        for step in plan.steps:
            self._redact.learn([step.parameters, step.undo, step.result])
        verdicts = (self._failure(n, check) for n, check in enumerate(self._checks, 1))
        self._failing = [self._redact(verdict) for verdict in verdicts if verdict]
        if self._lesson and before:
            self._lessons.offer(self._redact(self._lesson), before, len(self._failing))
        troubles = [f"failing checks: {visible(listing(self._failing))}"] if self._failing else []
        if plan.status == "failed":
            _, verdict = after_run(list(map(call_of, plan.steps)), None)
            troubles.insert(0, self._redact(verdict.account))
        self._trouble = "; ".join(troubles)

    def _failure(self, number: int, check: Check) -> str | None:
        """Return what is known of a check, if it fails. One that raises has not passed."""
        results = [
            result_row(s, s.status == "completed", self._results.get(s.step_id, clone(s.result)))
            for s in self._current.steps
            if s.status != "pending" or s.attempts
        ]
        try:
            passed = check(results)
            if isinstance(passed, Coroutine):  # which would count as true
                passed.close()
                raise TypeError("a check cannot be async")
            if passed:
                return None
            cause = ""
        except Exception as error:
            cause = f", which raised {self._describe(error)}"
        name = getattr(check, "__name__", "<lambda>")
        if name == "<lambda>":
            return f"check {number}{cause}"
        purpose = " ".join((check.__doc__ or "").split())
        return name + (f" ({purpose})" if purpose else "") + cause

    def _stop(self, code: str, reason: str) -> Refusal:
        return Refusal(code, f"{self._trouble}; then {reason}" if self._trouble else reason)

    def _describe(self, error: Exception) -> str:
        kind = "" if isinstance(error, PlanError) else f"{type(error).__name__}: "
        return visible(clip(" ".join(self._redact(f"{kind}{error}").split()), 1000))


def _is_taken(place: store.PlanStore) -> bool:
    """An empty file, as a temp file starts out, holds nothing to lose."""
    return bool((place.load()[0] or "").strip())
