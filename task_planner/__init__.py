"""Check, approve, run, resume and undo the plans that AI agents propose."""

from .base.exports import on_first_use

TYPE_CHECKING = False  # as in `typing`, which is slow to import
if TYPE_CHECKING:
    from .engine.attempt import current_step
    from .errors import OutcomeUnknown, PermanentError, PlanError, PlanFormatError, PlanLockedError
    from .lifecycle.outcome import Outcome
    from .plan.plan import TaskPlan, TaskStatus
    from .plan.step import Step, StepStatus
    from .planner import TaskPlanner
    from .safety.findings import Finding, Report
    from .storage.store import PlanStore
else:
    __getattr__ = on_first_use(
        globals(),
        {
            ".engine.attempt": "current_step",
            ".errors": "OutcomeUnknown PermanentError PlanError PlanFormatError PlanLockedError",
            ".lifecycle.outcome": "Outcome",
            ".plan.plan": "TaskPlan TaskStatus",
            ".plan.step": "Step StepStatus",
            ".planner": "TaskPlanner",
            ".safety.findings": "Finding Report",
            ".storage.store": "PlanStore",
        },
    )

__version__ = "0.1.0"

__all__ = [
    "Finding",
    "Outcome",
    "OutcomeUnknown",
    "PermanentError",
    "PlanError",
    "PlanFormatError",
    "PlanLockedError",
    "PlanStore",
    "Report",
    "Step",
    "StepStatus",
    "TaskPlan",
    "TaskPlanner",
    "TaskStatus",
    "current_step",
]
