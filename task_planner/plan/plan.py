"""A plan: its steps, its checksum and its form as a dict."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ..base.text import brief
from ..base.values import clone, digest, stored_form, strict_json
from ..errors import PlanFormatError, Refusal
from . import checks, fields
from .events import Event, Standing, needs_format_2
from .inputs import read_declaration
from .legacy import upgrade
from .step import Step, StringEnum, has_begun

FORMATS = (1, 2)


class TaskStatus(StringEnum):
    """Where a plan stands."""

    PENDING = "pending"
    APPROVED = "approved"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    NEEDS_REVIEW = "needs_review"
    ROLLED_BACK = "rolled_back"
    REJECTED = "rejected"


def now() -> str:
    """Return the time as ISO 8601. A run asks twice a step, and `datetime` takes thrice as long."""
    seconds, microseconds = divmod(time.time_ns() // 1000, 10**6)
    return f"{_second(seconds)}.{microseconds:06}+00:00"


@lru_cache(maxsize=1)
def _second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def random_id() -> str:
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"


class Live:
    """What belongs to one plan object, and is never saved, copied or pickled."""

    __slots__ = ("_holder", "checked", "saved_in", "secrets", "signer", "source")

    def __init__(self) -> None:
        self._holder: dict[str, object] = {}
        self.signer: Callable[[TaskPlan], str | None] | None = None  # while it is being changed
        self.secrets: dict[str, Any] = {}  # step id to the result that is stored masked
        self.checked: tuple[object, Any] = None, None  # the last check, after what it rests on
        self.source: Any = None  # the store that it was loaded from
        self.saved_in: dict[str, Any] = {}  # the stores that it was saved in, by their place

    def lock(self, token: object) -> bool:
        """Unlike with a `threading.Lock`, a caller that is interrupted can tell if it has it."""
        return self._holder.setdefault("token", token) is token

    def unlock(self, token: object) -> None:
        if self._holder.get("token") is token:
            self.signer = None
            self._holder.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return Live, ()


@dataclass
class TaskPlan:
    """Steps, their state and their history. Change one through `TaskPlanner`."""

    task_id: str
    title: str
    description: str
    steps: list[Step]
    created_at: str = field(default_factory=now)
    status: TaskStatus = TaskStatus.PENDING
    approved_by: str | None = None
    approved_at: str | None = None
    completed_at: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    checksum: str | None = None
    revision: int = 1
    history: list[dict[str, Any]] = field(default_factory=list, repr=False)
    signature: str | None = field(default=None, repr=False)
    inputs: dict[str, Any] = field(default_factory=dict)  # a JSON Schema for each

    def __post_init__(self) -> None:
        self._live = Live()

    def calculate_checksum(self) -> str:
        """Return the SHA-256 of the intent. Raises `PlanFormatError` if that is not JSON."""
        return checksum_of(self, self.steps)

    def verify_integrity(self) -> bool:
        """Say whether the intent is what it was when `checksum` was set."""
        try:
            return self.checksum == self.calculate_checksum()
        except PlanFormatError:
            return False

    def to_dict(self) -> dict[str, Any]:
        """Return a copy of the plan as JSON values, as in its file."""
        steps = [fields.step_to_dict(step) for step in self.steps]
        copy: dict[str, Any] = clone({**header_of(self), "steps": steps, "history": self.history})
        return copy

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "TaskPlan":
        """Read what `to_dict` returned. Raises `PlanFormatError` with every problem."""
        if isinstance(data, Mapping) and "history" in data:
            try:  # an event holds parameters and results a few levels down
                data = {**data, "history": strict_json(data["history"], depth=-6)}
            except ValueError as error:
                raise PlanFormatError(f"history {error}") from None
        return read_plan(data)


def checksum_of(plan: TaskPlan, steps: list[Step]) -> str:
    """Return the hash of a plan's intent, if it had these steps."""
    names = ("task_id", "revision", "title", "description")
    try:
        intent = {name: getattr(plan, name) for name in names}
        intent |= {"inputs": plan.inputs} if plan.inputs else {}
        return digest(intent | {"steps": [fields.intent_of(step) for step in steps]})
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise PlanFormatError(f"the plan was edited into something not JSON: {error}") from None


def require_steps(plan: TaskPlan) -> None:
    if set(map(type, plan.steps)) - {Step}:
        raise Refusal("edited", "plan.steps was edited, and holds what is no Step; use revise_plan")


def live(plan: TaskPlan) -> Live:
    return plan._live


def has_progress(plan: TaskPlan) -> bool:
    return any(map(has_begun, plan.steps)) or any("step_id" in event for event in plan.history)


def format_of(plan: TaskPlan) -> int:
    """Return the oldest format that holds the plan, so that older copies can share it."""
    is_new = plan.inputs or fields.are_format_2(plan.steps) or needs_format_2(plan.history)
    return 2 if is_new else 1


def header_of(plan: TaskPlan) -> dict[str, Any]:
    """Return every stored field but the steps and the history."""
    return {
        "format_version": format_of(plan),
        "task_id": plan.task_id,
        "title": plan.title,
        "description": plan.description,
        **({"inputs": plan.inputs} if plan.inputs else {}),
        "revision": plan.revision,
        "checksum": plan.checksum,
        "status": str(plan.status),
        "created_at": plan.created_at,
        "approved_by": plan.approved_by,
        "approved_at": plan.approved_at,
        "completed_at": plan.completed_at,
        "metadata": _metadata(plan.metadata),
        "last_event": len(plan.history),
        "signature": plan.signature,
    }


def _metadata(value: Any) -> Any:
    if not isinstance(value, Mapping):
        raise PlanFormatError(f"metadata must be a dict, not {brief(value)}")
    return stored_form(value, room=2**31)[0]


def _read_history(events: Any) -> list[Event]:
    if not isinstance(events, list):
        raise PlanFormatError(f"history must be a list of events, not {brief(events)}")
    for seq, event in enumerate(events, 1):
        if not (
            type(event) is dict
            and event.get("seq") == seq
            and type(event.get("type")) is type(event.get("at")) is str
        ):
            raise PlanFormatError(f"history is damaged at event {seq}")
    Standing(events)  # refuses an event that it cannot read
    return events


_HEADER: dict[str, checks.Check] = {
    "format_version": checks.count,
    "task_id": checks.name,
    "title": checks.text,
    "description": checks.text,
    "inputs": read_declaration,
    "revision": checks.count,
    "checksum": checks.optional(checks.text),
    "status": checks.member(TaskStatus),
    "created_at": checks.text,
    "approved_by": checks.optional(checks.text),
    "approved_at": checks.optional(checks.text),
    "completed_at": checks.optional(checks.text),
    "metadata": _metadata,
    "last_event": checks.count,
    "signature": checks.optional(checks.text),
    "steps": lambda steps: steps,
    "history": lambda events: events,
}


def read_plan(data: Any) -> TaskPlan:
    """Like `TaskPlan.from_dict`, but the plan takes over the events in `data`."""
    if not isinstance(data, Mapping) or "task_id" not in data:
        found = "a dict without a task_id" if isinstance(data, Mapping) else brief(data)
        raise PlanFormatError(
            f"this is not a plan, but {found}; make one with create_plan or the command new"
        )
    verified_legacy = False
    if "format_version" not in data:
        data, verified_legacy = upgrade(data)
    elif data["format_version"] not in FORMATS:
        raise PlanFormatError(
            f"format_version is {brief(data['format_version'])}, but this version of "
            f"task_planner reads up to {FORMATS[-1]}; upgrade it to open newer files"
        )
    problems: list[str] = []
    found_fields = checks.read_fields(data, _HEADER, ("title", "description", "steps"), problems)
    try:
        steps = fields.read_steps(data.get("steps", []), stored=True)
        history = _read_history(data.get("history", []))
    except PlanFormatError as error:
        problems += error.problems
    if problems:
        raise PlanFormatError(*problems)
    found_fields.pop("format_version", None)
    if (last := found_fields.pop("last_event", len(history))) != len(history):
        raise PlanFormatError(f"last_event is {last}, but the history has {len(history)} events")
    found_fields.update(steps=steps, history=history)
    plan = TaskPlan(**found_fields)
    if verified_legacy:
        plan.checksum = plan.calculate_checksum()
    if plan.status == "approved" and not any(e["type"] == "approved" for e in plan.history):
        plan.status = TaskStatus.PENDING  # somebody typed it
    return plan
