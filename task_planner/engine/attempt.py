"""One call of the executor, wherever it runs."""

import contextvars
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, Protocol

from ..base.coroutines import Deferred
from ..base.values import digest
from ..errors import PlanError
from .replies import Reply, describe, raised, returned

ExecutorFunc = Callable[[str, dict[str, Any]], Any]


class StopEvent(Protocol):
    def is_set(self) -> bool: ...


class Summarised(PlanError):
    """An error with a `summary` that quotes nothing, and so holds no secret."""

    summary: str


@dataclass
class ToolCaller:
    """The executor of a planner whose tools are functions."""

    functions: dict[str, Callable[..., Any]]

    def __call__(self, action: str, parameters: dict[str, Any]) -> Any:
        return self.functions[action](**parameters)


class CurrentStep:
    """The attempt that the executor is working on. Its private fields are the engine's."""

    __slots__ = ("step_id", "attempt", "_identity", "_folder", "_given_up", "_told", "_is_over")

    def __init__(
        self, step_id: str, attempt: int, identity: tuple[Any, ...], folder: str | None = None
    ) -> None:
        self.step_id = step_id
        self.attempt = attempt
        self._identity = identity  # it starts with the run's id
        self._folder = folder  # where relative paths start, if not in the process's folder
        self._given_up = False
        self._told = False  # the executor knows that it was given up, so it may have cut work short
        self._is_over: Callable[[], bool] | None = None  # for a worker that the run cannot reach

    @property
    def cancelled(self) -> bool:
        """True once the run no longer waits for this attempt."""
        if self._given_up or (self._is_over and self._is_over()):
            self._told = True
            return True
        return False

    @cancelled.setter
    def cancelled(self, value: bool) -> None:
        self._given_up = value

    @property
    def idempotency_key(self) -> str:
        """The same over retries and resumes; different for another run, step or undo."""
        return digest(self._identity)[:32]


_current: contextvars.ContextVar[CurrentStep | None] = contextvars.ContextVar("step", default=None)
_by_parameters: dict[int, CurrentStep] = {}  # the calls in progress


def current_step() -> CurrentStep | None:
    """Return the running step's `step_id`, `attempt`, `cancelled` and `idempotency_key`.

    Outside an executor, return None.
    """
    return _current.get()


def step_called_with(parameters: dict[str, Any]) -> CurrentStep | None:
    """Like `current_step`, also where a dispatcher handed the call to a thread of its own."""
    return _current.get() or _by_parameters.get(id(parameters))


@dataclass(slots=True)
class Job:
    """All that a worker needs, perhaps in another process."""

    executor: ExecutorFunc
    action: str
    parameters: dict[str, Any]
    current: CurrentStep
    secret: bool = False  # then its error may hold the secret too


def perform(job: Job, can_await: bool = False) -> Reply:
    """Call the executor. Whatever it does becomes a reply."""
    if job.current.cancelled:
        return Reply("not_started", "cancelled before it started")
    # A context of its own, as it would have in a thread or a task.
    context = contextvars.copy_context()
    context.run(_current.set, job.current)
    value = failure = None
    try:
        _by_parameters[id(job.parameters)] = job.current
        value = context.run(job.executor, job.action, job.parameters)
        if type(value) is Deferred and not can_await:
            value = context.run(value.wait)
    except BaseException as error:
        failure = error
    _by_parameters.pop(id(job.parameters), None)
    return _reply(job, value, failure, can_await)


async def perform_async(job: Job, awaitable: Awaitable[Any]) -> Reply:
    """Await what the executor returned. Run this as a task, so that it has its own context."""
    _current.set(job.current)
    value = failure = None
    try:
        _by_parameters[id(job.parameters)] = job.current
        value = await awaitable
        while hasattr(type(value), "__await__"):
            value = await value
    except BaseException as error:
        failure = error
    _by_parameters.pop(id(job.parameters), None)
    reply = _reply(job, value, failure, can_await=False)
    if type(failure).__name__ == "CancelledError":
        reply.interrupt = None  # it ends this step, not the run
    return reply


def _reply(job: Job, value: Any, failure: BaseException | None, can_await: bool) -> Reply:
    """This never raises, since the run would wait for ever for a worker that has died."""
    try:
        if failure is not None:
            reply = raised(failure)
        elif can_await and hasattr(type(value), "__await__"):
            return Reply("awaitable", original=value)
        else:
            reply = _never_driven(job, value) or returned(value)
        if job.secret and reply.error and (failure is not None or reply.result is not None):
            reply.error = _withheld(failure)
    except BaseException as error:  # the methods of a result or an error can do anything
        cause = _withheld(error) if job.secret else describe(error)
        text = f"the executor's reply could not be read: {cause}"
        ctrl_c = error if type(error) is KeyboardInterrupt else None
        return Reply("unknown", text, interrupt=ctrl_c)
    if job.current._told:
        reply.kind = "unknown"  # also whatever error a client makes of being cancelled
        reply.error = reply.error or "it returned after it was told to give up"
    return reply


def _withheld(failure: BaseException | None) -> str:
    """Name an error without its message."""
    name = "the tool reported an error" if failure is None else type(failure).__name__
    summary = f": {failure.summary}" if isinstance(failure, Summarised) else ""
    return f"{name}{summary} (the message is withheld, since the step is secret)"


def _never_driven(job: Job, value: Any) -> Reply | None:
    """Look for a coroutine, or for a generator that is known to be all of the executor."""
    if type(value) not in (CoroutineType, GeneratorType, AsyncGeneratorType):
        return None
    executor = job.executor
    function = executor.functions[job.action] if isinstance(executor, ToolCaller) else executor
    if type(value) is CoroutineType:
        never_began = value.cr_code is getattr(function, "__code__", None)
        value.close()
        error = "the executor's coroutine was never awaited; use execute_plan_async"
        return Reply("not_started" if never_began else "permanent", error)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        return Reply("not_started", "the executor has a yield, so its body never ran")
    return None
