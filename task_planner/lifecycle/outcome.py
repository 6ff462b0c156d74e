"""What a run returns, and a dry run."""

import logging
from typing import Any

from ..base.text import visible
from ..errors import Refusal
from ..plan.plan import TaskPlan
from ..plan.standing import Standing
from ..plan.step import Step
from .review import Assessment

logger = logging.getLogger(__name__)


class Outcome(tuple[bool, list[dict[str, Any]]]):
    """The pair `(success, results)`. It is falsy unless it succeeded.

    `code` is stable, `reason` says what to do, and `plan` is the plan as the call left it.
    """

    plan: TaskPlan
    code: str
    reason: str

    def __new__(
        cls, success: bool, results: list[dict[str, Any]], plan: TaskPlan, code: str, reason: str
    ) -> "Outcome":
        outcome = super().__new__(cls, (success, results))
        outcome.plan, outcome.code, outcome.reason = plan, code, reason
        return outcome

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (*self, self.plan, self.code, self.reason)

    def __bool__(self) -> bool:
        return self[0]

    def __repr__(self) -> str:
        return f"<Outcome {self.code}: {self.reason}>"  # no results, which may be secret

    @property
    def success(self) -> bool:
        return self[0]

    @property
    def results(self) -> list[dict[str, Any]]:
        return self[1]


def result_row(step: Step, success: bool, result: Any) -> dict[str, Any]:
    return {
        "step_id": step.step_id,
        "order": step.order,
        "success": success,
        "result": result,
        "error": step.error,
        "status": str.__str__(step.status),
        "attempts": step.attempts,
    }


def rehearse(assessment: Assessment) -> Outcome:
    """The dry run: say what would be called. References stay as they are written."""
    from ..base.credentials import mask_parameters

    plan = assessment.plan
    try:
        assessment.require_valid()
    except Refusal as refusal:
        logger.warning("Plan %s: %s", visible(plan.task_id), refusal)
        return Outcome(False, [], plan, refusal.code, refusal.reason)
    rows, standing = [], Standing(plan)
    is_open = not (standing.cancelled or standing.rolling_back)
    for step in plan.steps:
        call = {
            "would_run": is_open and step.status != "completed",
            "action": step.action,
            "parameters": mask_parameters(step.parameters),
        }
        rows.append(result_row(step, True, call))
    return Outcome(True, rows, plan, "dry_run", "nothing was called")
