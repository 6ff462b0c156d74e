"""A plan: its steps, its checksum and its form as a dict."""

import hashlib
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ..base.text import brief
from ..base.values import batches, canonical, clone, no_collection, stored_form, strict_json
from ..errors import PlanFormatError, Refusal
from . import fields
from .legacy import upgrade
from .step import Step, StringEnum

FORMAT_VERSION = 1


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


def now() -> str:
    """Return the time as ISO 8601. A run asks twice a step, and `datetime` takes thrice as long."""
    digits = str(time.time_ns())
    return f"{_second(digits[:-9])}.{digits[-9:-3]}+00:00"


@lru_cache(maxsize=1)
def _second(seconds: str) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(int(seconds)))


def random_id() -> str:
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"


class Live:
    """What belongs to one plan object, and is never saved, copied or pickled."""

    __slots__ = ("lock", "secrets", "source", "well_formed")

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.secrets: dict[str, Any] = {}  # step id to the result that is stored masked
        self.source: Any = None  # the store that it was loaded from
        self.well_formed: str | None = None  # a checksum under which every field was checked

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


@no_collection()
def checksum_of(plan: TaskPlan, steps: list[Step]) -> str:
    """Hash the canonical JSON of the intent, in pieces, so that a long plan needs little memory."""
    try:
        before = canonical({"description": plan.description, "revision": plan.revision})
        after = canonical({"task_id": plan.task_id, "title": plan.title})
        sha = hashlib.sha256(f'{before[:-1]},"steps":['.encode())
        for number, batch in enumerate(batches(steps)):
            text = canonical([fields.intent_of(step) for step in batch])[1:-1]
            sha.update((f",{text}" if number else text).encode())
        sha.update(f"],{after[1:]}".encode())
        return sha.hexdigest()
    except (AttributeError, TypeError, ValueError, RecursionError) as error:
        raise PlanFormatError(f"the plan was edited into something not JSON: {error}") from None


def require_steps(plan: TaskPlan) -> None:
    if set(map(type, plan.steps)) - {Step}:
        raise Refusal("edited", "plan.steps was edited, and holds what is no Step; use revise_plan")


def header_of(plan: TaskPlan) -> dict[str, Any]:
    """Return every stored field but the steps and the history."""
    return {
        "format_version": FORMAT_VERSION,
        "task_id": plan.task_id,
        "title": plan.title,
        "description": plan.description,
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


def _read_history(events: Any, steps: list[Step]) -> list[dict[str, Any]]:
    if not isinstance(events, list | Iterator):
        raise PlanFormatError(f"history must be a list of events, not {brief(events)}")
    history = []
    by_id = {step.step_id: step for step in steps}
    for seq, event in enumerate(events, 1):
        if not (
            type(event) is dict
            and event.get("seq") == seq
            and type(event.get("type")) is type(event.get("at")) is str
        ):
            raise PlanFormatError(f"history is damaged at event {seq}")
        # As in a live plan, what an event and its step both hold is in memory once.
        event["type"] = sys.intern(event["type"])
        if step := by_id.get(str(event.get("step_id"))):
            event["step_id"] = step.step_id
            for at in (step.started_at, step.completed_at):
                event["at"] = at if at == event["at"] else event["at"]
            if (
                step.result
                and event["at"] is step.completed_at
                and event.get("result") == step.result
            ):
                event["result"] = step.result
        history.append(event)
    return history


_HEADER: dict[str, fields.Check] = {
    "format_version": fields.count,
    "task_id": fields.name,
    "title": fields.text,
    "description": fields.text,
    "revision": fields.count,
    "checksum": fields.optional(fields.text),
    "status": fields.member(TaskStatus),
    "created_at": fields.text,
    "approved_by": fields.optional(fields.text),
    "approved_at": fields.optional(fields.text),
    "completed_at": fields.optional(fields.text),
    "metadata": _metadata,
    "last_event": fields.count,
    "signature": fields.optional(fields.text),
    "steps": lambda steps: steps,
    "history": lambda events: events,
}


@no_collection()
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
    elif data["format_version"] != FORMAT_VERSION:
        raise PlanFormatError(
            f"format_version is {brief(data['format_version'])}, but this version of "
            f"task_planner reads {FORMAT_VERSION}; upgrade it to open newer files"
        )
    problems: list[str] = []
    found_fields = fields.read_fields(data, _HEADER, ("title", "description", "steps"), problems)
    try:
        steps = fields.read_steps(data.get("steps", []), stored=True)
        history = _read_history(data.get("history", []), steps)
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
    plan._live.well_formed = plan.checksum
    if plan.status == "approved" and not any(e["type"] == "approved" for e in plan.history):
        plan.status = TaskStatus.PENDING  # somebody typed it
    return plan
