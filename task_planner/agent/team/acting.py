"""A worker's tool calls. Each is a plan of one step, which is checked and approved like any."""

from collections.abc import Callable
from typing import Any

from ...base.arguments import require
from ...base.masking import Masker
from ...base.values import stored_form
from ...engine.attempt import ExecutorFunc
from ...errors import OutcomeUnknown, PlanFormatError
from ...lifecycle.limits import within_limits
from ...lifecycle.outcome import verdict_of
from ...plan.plan import TaskPlan
from ...planner import TaskPlanner, context_of
from ..planning.revisions import require_executor
from ..planning.spellings import read_step
from .orchestrator import put_to_review


class Toolbox:
    def __init__(
        self,
        planner: TaskPlanner,
        executor: ExecutorFunc | None,
        review: Callable[[TaskPlan], object] | None,
    ) -> None:
        require(isinstance(planner, TaskPlanner), "planner", "a TaskPlanner", planner)
        require(review is None or callable(review), "review", "a function of a plan", review)
        self.tools = context_of(planner).tools
        require_executor(executor, self.tools)
        self._planner, self._executor, self._review = planner, executor, review

    def read(self, calls: list[Any]) -> dict[str, Any]:
        """Return the step for a reply's one call, or raise `PlanFormatError`."""
        if len(calls) != 1:
            raise PlanFormatError("make one call at a time")
        # A worker quotes the results that it saw, and those must stay text.
        step = read_step(calls[0], self.tools) | {"literal": True}
        return within_limits(context_of(self._planner), [step])[0]

    def use(self, step: dict[str, Any], worker: str, task: str, redact: Masker) -> dict[str, Any]:
        """Return what the model may see of it. Raise `OutcomeUnknown` if a person must look."""
        plan = self._planner.create_plan(f"A call by {worker}", task, [step])
        put_to_review(self._planner, plan, self._review)
        outcome = self._planner.execute_plan(plan, self._executor)
        [ran] = plan.steps
        redact.learn([ran.parameters, ran.result])
        if outcome and ran.secret:
            redact.add(stored_form(outcome.results[0]["result"])[0])
        account = redact(verdict_of(outcome).account)
        if ran.status == "unknown":
            raise OutcomeUnknown(f"{ran.action}: {account}")
        if outcome:
            return {"result": redact(ran.result)}
        if ran.held:
            return {"error": account, "warning": "it may have taken effect"}
        return {"error" if ran.attempts else "not_run": account}
