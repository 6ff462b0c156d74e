"""What the core asks of a workspace. The wing of that name does the work."""

from collections.abc import Callable, Collection
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ..base.masking import Masker
from ..engine.attempt import ExecutorFunc, Job
from ..engine.core import Prepare
from ..engine.replies import Reply
from ..errors import Refusal, Verdict
from ..plan.calls import Call
from ..plan.events import Event
from ..plan.plan import TaskPlan
from ..readers.effects import Effect
from ..safety.findings import Finding, Reach
from ..safety.validator import SafetyValidator
from .results import Results
from .transaction import Transaction

Changes = list[dict[str, Any]]
Filled = tuple[Call, dict[str, Any]]  # with its references filled in
# From the calls of one step to the warnings and errors that nobody saw, and their effect.
Turn = Callable[[list[Filled]], tuple[list[Finding], Effect]]


class Sight(Protocol):
    """Steps as they look against the tree now."""

    covered: set[str]  # the ids of those whose every effect a rollback would take back

    @property
    def findings(self) -> list[Finding]: ...

    @property
    def reach(self) -> dict[str, Reach]: ...

    def scripts(self, path: str) -> str | None:
        """Return the text of a script in the workspace."""

    def shown(self) -> object:
        """Return, as JSON values, what must not change between a review and its approval."""

    def record(self, findings: Collection[Finding]) -> dict[str, Any]:
        """Return what an approval holds the steps to, as JSON values."""


class Options(Protocol):
    @property
    def executor(self) -> ExecutorFunc | None: ...

    @property
    def pool(self) -> Executor | None: ...

    @property
    def force(self) -> bool: ...


class Watched(Protocol):
    """A run or a rollback, as far as its recorder needs it."""

    plan: TaskPlan
    run_id: str
    transaction: Transaction
    results: Results
    restored: dict[str, bool]

    @property
    def options(self) -> Options: ...


class Recorder(Protocol):
    """Watches one pass through the engine."""

    def prepare(self, call: Call, attempt: int) -> tuple[Job, bool]:
        """Prepare an attempt, and take its checkpoint."""

    def record(
        self, what: str, call: Call, details: dict[str, Any], reply: Reply | None = None
    ) -> None:
        """Record an event, and the change of an attempt that it ends."""

    def finish(self) -> Refusal | None:
        """The engine is idle: restore what a rollback still owes, or return why not."""

    def amend(self, verdict: Verdict) -> Verdict:
        """Add what only the workspace knows."""


class Keeper(Protocol):
    """A workspace, as plans use it."""

    root: str

    def sight(
        self,
        validator: SafetyValidator,
        calls: list[Call],
        history: list[Event],
        *,
        as_approved: bool = False,
    ) -> Sight:
        """Look at steps. `as_approved` leaves what changed since the approval to their turns."""

    def turns(self, validator: SafetyValidator, plan: TaskPlan, votes: list[Event]) -> Turn:
        """Return the check that holds each step, when its turn comes, to what these votes saw."""

    def require_right_folder(
        self, validator: SafetyValidator, executor: ExecutorFunc | None, calls: list[Call]
    ) -> None:
        """Raise `Refusal` if the executor would start a relative path outside the root."""

    def recording(
        self,
        validator: SafetyValidator,
        run: Watched,
        calls: list[Call],
        prepare: Prepare,
        *,
        undo: bool,
    ) -> AbstractContextManager[Recorder]:
        """Watch a run. Raise `Refusal` if it cannot be recorded, or would meet a conflict."""

    def rehearse(
        self, plan: TaskPlan, *, force: bool
    ) -> tuple[set[str], dict[str, Changes], Verdict | None]:
        """Return what a rollback would wholly restore and change, and what is in its way."""

    def changes(self, plan: TaskPlan) -> Changes:
        """Return what each step changed."""

    def patches(self, plan: TaskPlan, changes: Changes, masker: Masker) -> list[list[str]]:
        """Return the hunks of a unified diff for each of these changes, masked."""

    def settled(self, plan: TaskPlan, step_id: str | None) -> None:
        """A person has resolved that step or, for None, cancelled the plan."""


class Workspace(Protocol):
    def for_plans(self) -> Keeper: ...
