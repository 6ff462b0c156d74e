"""What a run returns."""

from typing import Any

from ..errors import Verdict
from ..plan.plan import TaskPlan
from ..plan.step import Step


class Outcome(tuple[bool, list[dict[str, Any]]]):
    """The pair `(success, results)`. It is falsy unless it succeeded.

    `code` is stable, `reason` says what to do, and `plan` is the plan as the call left it.
    """

    plan: TaskPlan
    code: str
    reason: str
    _verdict: Verdict

    def __new__(
        cls, success: bool, results: list[dict[str, Any]], plan: TaskPlan, code: str, reason: str
    ) -> "Outcome":
        outcome = super().__new__(cls, (success, results))
        outcome.plan, outcome.code, outcome.reason = plan, code, reason
        outcome._verdict = Verdict(code, reason)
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


def conclude(
    success: bool, rows: list[dict[str, Any]], plan: TaskPlan, verdict: Verdict
) -> Outcome:
    outcome = Outcome(success, rows, plan, verdict.code, str(verdict))
    outcome._verdict = verdict
    return outcome


def verdict_of(outcome: Outcome) -> Verdict:
    """Return the values that an outcome's `reason` was made of."""
    return outcome._verdict
