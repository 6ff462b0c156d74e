"""The plan of one goal, in memory or in a file: each revision is kept, reviewed and run."""

import copy
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from ...base.arguments import require
from ...base.text import brief
from ...base.values import stored_form
from ...engine.attempt import ExecutorFunc
from ...errors import PlanFormatError, PlanLockedError, Refusal, Remedy, Verdict
from ...lifecycle.assessment import Assessment
from ...lifecycle.outcome import Outcome, verdict_of
from ...lifecycle.preview import waits_for
from ...lifecycle.progress import calls_to_run
from ...lifecycle.statuses import require_allowed
from ...plan.events import Standing
from ...plan.plan import TaskPlan
from ...planner import context_of, private_copy
from ...safety.findings import Report
from ...schema.tools import Tool
from ...storage import store
from ...storage.planfile import format_plan
from ..models.calling import directly
from .drafting import Draft, Drafter
from .past import Past, latest_steps
from .repeats import repeat_findings

MAX_FEEDBACK = 5  # texts from the approver that one call passes on

Approver = Callable[[TaskPlan, Report], bool | str | Awaitable[bool | str]]


class Revisions:
    """What keeps a revision from ending as completed or failed is raised as a `Refusal`."""

    def __init__(
        self,
        drafter: Drafter,
        executor: ExecutorFunc | None,
        approver: Approver | None,
        path: store.Location | None,
        results: dict[str, Any],
    ) -> None:
        """`results` gets what each completed step returned."""
        self._planner = private_copy(drafter.planner)
        self._context = context_of(self._planner)
        has_reviewer = callable(approver) or (approver is None and path is not None)
        wanted = "a function of a plan and a report, unless there is a path"
        require(has_reviewer, "approver", wanted, approver)
        require_executor(executor, self._context.tools)
        self._drafter = drafter
        self._redact = drafter.redact
        self._executor = executor
        self._approver = approver
        self._results = results
        self._store = None if path is None else store.open_store(path)
        self._left_out: list[str] = []
        self.plan = self._stored_plan()
        history = self.plan.history if self.plan else []
        comments = (str(e.get("comment") or "") for e in history if e["type"] == "rejected")
        self.feedback = [text for text in comments if text.strip()][-MAX_FEEDBACK:]
        self._texts = 0
        self.has_run = False  # in this call

    @property
    def _current(self) -> TaskPlan:
        assert self.plan is not None
        return self.plan

    @property
    def _target(self) -> TaskPlan | store.PlanStore:
        return self._current if self._store is None else self._store

    # Keeping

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

    def require_resumable(self) -> None:
        if (plan := self.plan) is None:
            return
        if plan.status == "running":
            raise PlanLockedError("the plan is being run by another thread or process")
        require_allowed("revise", plan, Standing(plan.history))
        assessment = Assessment(self._context, plan)
        assessment.require_valid()
        if plan.status != "failed":
            calls_to_run(assessment.calls, lambda reference: False, stop_on_error=False)

    def adopt(self, draft: Draft) -> TaskPlan:
        """Make the draft the first or the next revision."""
        self._left_out = draft.left_out
        if self.plan is None:
            self.plan = self._drafter.create(draft)
            if self._store is not None:
                with store.writing(self._store):
                    if _is_taken(self._store):
                        raise Refusal("stale", "another plan was saved at the path meanwhile")
                    self._store.save(format_plan(self.plan))
            return self.plan
        if self._store is not None:
            drafted_from, self.plan = self.plan, self._planner.load_plan(self._store)
            if self.plan.history != drafted_from.history:
                raise Refusal("stale", "the plan's file changed while the model was replanning")
        self.plan = self._planner.revise_plan(self._target, draft.steps)
        return self.plan

    def only_looked(self) -> bool:
        """Say whether the latest revision completed, and did nothing but read."""
        if (plan := self.plan) is None or plan.status != "completed":
            return False
        reading = Past(self._context, plan).reading
        return all(s.step_id in reading or s.status == "omitted" for s in latest_steps(plan))

    # Reviewing and running

    async def run(self) -> bool:
        """Return True once the revision has completed or failed, or False if it got feedback."""
        while self.plan and self.plan.status not in ("completed", "failed"):
            if rejection := Standing(self.plan.history).rejection:
                if str(rejection.get("comment") or "").strip():  # which is in `feedback`
                    return False
                raise Refusal("rejected", "the plan was rejected, with no comment to go by")
            if self._approver is None:
                self._wait_for_a_person(waits_for(self._context, self.plan))
            elif not await self._review(self._approver):
                return False
            await self._execute()
        return True

    def _wait_for_a_person(self, verdict: Verdict | None) -> None:
        if self._store and verdict and verdict.remedy in (Remedy.APPROVE, Remedy.REVIEW):
            cause = f"revision {self._current.revision} waits: {self._redact(verdict.account)}"
            raise Refusal("awaiting_approval", f"{cause}. Approve or reject it, and call again")

    async def _review(self, approver: Approver) -> bool:
        plan = self._current
        report = self._planner.assess_plan(plan)
        own = list(repeat_findings(Past(self._context, plan), self._left_out))
        shown = copy.deepcopy(plan)
        verdict = await self._drafter.call(
            approver, shown, replace(report, findings=report.findings + own)
        )
        if shown.checksum != plan.checksum or not shown.verify_integrity():
            raise Refusal("edited", "the approver edited the plan; return a text to change it")
        if isinstance(verdict, str) and verdict.strip():
            if self._texts == MAX_FEEDBACK:
                raise Refusal("rejected", f"not approved after {MAX_FEEDBACK} rounds of feedback")
            self.feedback.append(verdict)
            self._texts += 1
            return False
        if verdict is not True:
            raise Refusal("rejected", f"the approver returned {brief(verdict)}, not True")
        if Standing(self._context.view(self._target).history).rejection:  # approving would clear it
            raise Refusal("rejected", "someone rejected the plan while it was under review")
        if not self._planner.approve_plan(self._target, "approver", seen=report.digest):
            raise Refusal("edited", "the plan changed, or was in use, while it was under review")
        return True

    async def _execute(self) -> None:
        """Run until the plan completes, fails or pauses for the approver."""
        if self._drafter.call is directly:
            outcome = self._planner.execute_plan(self._target, self._executor)
        else:
            outcome = await self._planner.execute_plan_async(self._target, self._executor)
        self.plan, self.has_run = outcome.plan, True
        self._keep_results(outcome)
        verdict = verdict_of(outcome)
        standing = Standing(self.plan.history)
        # Once the approver has voted on a pause, it waits for other people.
        is_new_pause = standing.pause and not standing.rounds[-1].votes
        is_paused = outcome.code == "needs_review" and is_new_pause
        is_unknown = any(step.status == "unknown" for step in self.plan.steps)
        if outcome or outcome.code == "failed" or (is_paused and self._approver and not is_unknown):
            return
        self._wait_for_a_person(None if is_unknown else verdict)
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


def require_executor(executor: object, tools: Mapping[str, Tool]) -> None:
    has_functions = any(tool.function for tool in tools.values())
    can_run = callable(executor) or (executor is None and has_functions)
    require(can_run, "executor_func", "a function, unless the tools are", executor)


def _is_taken(place: store.PlanStore) -> bool:
    """An empty file, as a temp file starts out, holds nothing to lose."""
    return bool((place.load()[0] or "").strip())
