"""One step: what it is to do, and how far it got."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any


class StringEnum(str, Enum):
    """Prints as its value on every Python version."""

    def __str__(self) -> str:
        return str(self.value)


class StepStatus(StringEnum):
    """Where a step stands."""

    PENDING = "pending"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    SKIPPED = "skipped"
    UNKNOWN = "unknown"
    ROLLED_BACK = "rolled_back"


@dataclass(slots=True)
class Step:
    """A step of a plan. `TaskPlanner.create_plan` makes these from dicts."""

    # The intent, which the checksum covers.
    step_id: str
    description: str
    action: str
    parameters: dict[str, Any] = field(default_factory=dict)
    expected_output: str = ""
    safety_check: bool = True
    rollback_possible: bool = True
    max_retries: int = 3
    depends_on: list[str] | None = None
    idempotent: bool = False
    timeout: float | None = None
    expect: dict[str, Any] | None = None
    undo: dict[str, Any] | str | None = None  # a dict always has "action" and "parameters"
    secret: bool = False
    literal: bool | list[str] = False

    # The run state, which only events change.
    order: int = 0
    status: StepStatus = StepStatus.PENDING
    result: Any = None
    error: str | None = None
    started_at: str | None = None
    completed_at: str | None = None
    retry_count: int = 0
    attempts: int = 0
    held: bool = False  # it failed, and only `resolve_step` allows another attempt
    masked: bool = False  # `result` is, or echoes, a secret that was not stored
    repeating: bool = False  # it completed, and runs again because its secret result was lost
    undoing: StepStatus | None = None  # its status before its undo first started


def is_idempotent(step: Step, *, undo: bool) -> bool:
    return isinstance(step.undo, dict) and "idempotent" in step.undo if undo else step.idempotent
