"""One step: what it is to do, and how far it got."""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, field
from enum import Enum
from typing import Any

from . import checks
from .checks import Check, count, flag, member, optional, text
from .conditions import read_condition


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
    OMITTED = "omitted"


def _intent(
    check: Check,
    default: Any = MISSING,
    *,
    always: str = "",
    is_new: Callable[[Any], object] | None = None,
    intent: bool = True,
) -> Any:
    """A field that the checksum covers. A dict or a list as `default` stands for an empty one.

    At its default a field is left out, unless it is `always` "stored", or "hashed" as well.
    `is_new` says of a value whether it needs format 2.
    """
    entry = {"check": check, "intent": intent, "always": always, "is_new": is_new}
    if isinstance(default, dict | list):
        return field(default_factory=type(default), metadata=entry)
    return field(default=default, metadata=entry)


def _state(check: Check, default: Any, *, always: str = "") -> Any:
    """A field that only events change."""
    return _intent(check, default, always=always, intent=False)


def _is_set(value: Any) -> bool:
    return value is not None


@dataclass(slots=True)
class Step:
    """A step of a plan. `TaskPlanner.create_plan` makes these from dicts."""

    # This is the one table of fields. Add at its end, since a caller may pass them by position.
    step_id: str = _intent(checks.step_id, always="hashed")
    description: str = _intent(text, always="hashed")
    action: str = _intent(checks.name, always="hashed")
    parameters: dict[str, Any] = _intent(checks.mapping, {}, always="stored")
    expected_output: str = _intent(text, "", always="stored")
    safety_check: bool = _intent(flag, True, always="stored")
    rollback_possible: bool = _intent(flag, True, always="stored")
    max_retries: int = _intent(count, 3, always="hashed")
    depends_on: list[str] | None = _intent(optional(checks.names), None)
    idempotent: bool = _intent(flag, False)
    timeout: float | None = _intent(optional(checks.seconds), None)
    expect: dict[str, Any] | None = _intent(optional(checks.schema), None)
    undo: dict[str, Any] | str | None = _intent(
        optional(checks.undo), None, is_new=lambda undo: undo == "workspace"
    )
    secret: bool = _intent(flag, False)
    literal: bool | list[str] = _intent(checks.literal, False)

    order: int = _state(count, 0, always="stored")
    status: StepStatus = _state(member(StepStatus), StepStatus.PENDING, always="stored")
    result: Any = _state(checks.result, None, always="stored")
    error: str | None = _state(optional(text), None, always="stored")
    started_at: str | None = _state(optional(text), None, always="stored")
    completed_at: str | None = _state(optional(text), None, always="stored")
    retry_count: int = _state(count, 0, always="stored")
    attempts: int = _state(count, 0, always="stored")
    # It failed, and only `resolve_step` allows another attempt.
    held: bool = _state(flag, False)
    # `result` is, or echoes, a secret that was not stored.
    masked: bool = _state(flag, False)
    # It completed, and runs again because its secret result was lost.
    repeating: bool = _state(flag, False)
    # Its status before its undo first started.
    undoing: StepStatus | None = _state(optional(member(StepStatus)), None)

    for_each: str | list[Any] | None = _intent(optional(checks.items), None, is_new=_is_set)
    max_items: int = _intent(checks.item_count, 1000, is_new=lambda most: most != 1000)
    when: str | dict[str, Any] | None = _intent(optional(read_condition), None, is_new=_is_set)
    confirm: bool = _intent(flag, False, is_new=bool)
    # The state of each item of `for_each`, once a run has come to the step.
    items: list["Step"] = _state(checks.mappings, [])


def is_done(step: Step) -> bool:
    """Say whether a run has nothing left to do for this step."""
    return step.status in ("completed", "omitted")


def is_completed(step: Step) -> bool:
    return step.status == "completed"


def has_begun(step: Step) -> bool:
    """Say whether a run has come to this step."""
    return step.status != "pending" or step.attempts > 0
