"""One call of the executor, wherever it runs, and what came of it."""

import contextvars
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from types import CoroutineType
from typing import Any, Literal, Protocol

from ..base.values import digest, stored_form
from ..errors import OutcomeUnknown, PermanentError

ExecutorFunc = Callable[[str, dict[str, Any]], Any]

_PLAIN = {dict, list, str, int, float, bool, type(None)}


class StopEvent(Protocol):
    def is_set(self) -> bool: ...


@dataclass
class ToolCaller:
    """The executor of a planner whose tools are functions."""

    functions: dict[str, Callable[..., Any]]

    def __call__(self, action: str, parameters: dict[str, Any]) -> Any:
        return self.functions[action](**parameters)


class CurrentStep:
    """The attempt that the executor is working on."""

    __slots__ = ("step_id", "attempt", "cancelled", "_identity")

    def __init__(self, step_id: str, attempt: int, identity: tuple[Any, ...]) -> None:
        self.step_id = step_id
        self.attempt = attempt
        self.cancelled = False  # becomes true once the run no longer waits for this attempt
        self._identity = identity

    @property
    def idempotency_key(self) -> str:
        """The same over retries and resumes; different for another run, step or undo."""
        return digest(self._identity)[:32]


_current: contextvars.ContextVar[CurrentStep | None] = contextvars.ContextVar("step", default=None)


def current_step() -> CurrentStep | None:
    """Return the running step's `step_id`, `attempt`, `cancelled` and `idempotency_key`.

    Outside an executor, return None.
    """
    return _current.get()


@dataclass(slots=True)
class Job:
    """All that a worker needs, perhaps in another process."""

    executor: ExecutorFunc
    action: str
    parameters: dict[str, Any]
    current: CurrentStep


Kind = Literal[
    "returned", "raised", "timed_out", "permanent", "unknown", "not_started", "awaitable"
]


@dataclass(slots=True)
class Reply:
    kind: Kind
    error: str | None = None
    original: Any = None  # what the executor returned
    result: Any = None  # its JSON form
    size: int = 0
    interrupt: BaseException | None = None  # to raise again once it is recorded

    def __reduce__(self) -> tuple[Any, ...]:
        # A result that cannot travel between processes must not take the outcome down with it.
        import pickle

        try:
            original = pickle.dumps(self.original)
        except Exception:
            original = b""
        ctrl_c = isinstance(self.interrupt, KeyboardInterrupt)
        return _unpickle_reply, (self.kind, self.error, original, self.result, self.size, ctrl_c)


def _unpickle_reply(
    kind: Kind, error: str | None, pickled: bytes, result: Any, size: int, ctrl_c: bool
) -> Reply:
    import pickle

    try:
        original = pickle.loads(pickled)
    except Exception:
        original = stored_form(result)[0]
    return Reply(kind, error, original, result, size, KeyboardInterrupt() if ctrl_c else None)


def perform(job: Job, can_await: bool = False) -> Reply:
    """Call the executor. Whatever it does becomes a reply."""
    if job.current.cancelled:
        return Reply("not_started", "cancelled before it started")
    # A context of its own, as it would have in a thread or a task.
    context = contextvars.copy_context()
    context.run(_current.set, job.current)
    try:
        value = context.run(job.executor, job.action, job.parameters)
    except BaseException as error:
        return _raised(error)
    return _returned(value) if type(value) in _PLAIN else _unfinished(job, value, can_await)


def _unfinished(job: Job, value: Any, can_await: bool) -> Reply:
    """Look for a value that stands for work which has not happened yet."""
    is_awaitable = hasattr(type(value), "__await__")
    if is_awaitable and can_await:
        return Reply("awaitable", original=value)
    executor = job.executor
    function = executor.functions[job.action] if isinstance(executor, ToolCaller) else executor
    if isinstance(value, CoroutineType):
        never_began = value.cr_code is getattr(function, "__code__", None)
        value.close()
        error = "the executor's coroutine was never awaited; use execute_plan_async"
        return Reply("not_started" if never_began else "permanent", error)
    if is_awaitable or hasattr(type(value), "add_done_callback"):
        return Reply(
            "unknown", "the executor returned a future; wait for it, and return its result"
        )
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        return Reply("not_started", "the executor has a yield, so its body never ran")
    return _returned(value)


async def perform_async(awaitable: Awaitable[Any], current: CurrentStep) -> Reply:
    """Await what the executor returned. Run this as a task, so that it has its own context."""
    _current.set(current)
    try:
        value = await awaitable
        while hasattr(type(value), "__await__"):
            value = await value
    except BaseException as error:
        reply = _raised(error)
        if type(error).__name__ == "CancelledError":
            reply.interrupt = None  # it ends this step, not the run
        if current.cancelled:
            reply.kind = "unknown"  # whatever error a client makes of being cancelled
        return reply
    return _returned(value)


def describe(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def _raised(error: BaseException) -> Reply:
    text = describe(error)
    if not isinstance(error, Exception):
        return Reply("unknown", f"interrupted by {text}", interrupt=error)
    if isinstance(error, PermanentError):
        return Reply("permanent", text)
    causes = _causes(error)
    if any(isinstance(cause, OutcomeUnknown) for cause in causes):
        return Reply("unknown", text)
    # Every HTTP client has a timeout class of its own.
    if any("Timeout" in kind.__name__ for cause in causes for kind in type(cause).__mro__):
        return Reply("timed_out", text)
    return Reply(
        "permanent" if any(isinstance(c, PermanentError) for c in causes) else "raised", text
    )


def _causes(error: BaseException) -> list[BaseException]:
    """Return an error and those that it wraps: as a cause, an argument, a group or a `reason`."""
    found = [error]
    for outer in found:
        inner = [outer.__cause__, vars(outer).get("reason"), *outer.args]
        inner += [item for group in outer.args if isinstance(group, list | tuple) for item in group]
        if isinstance(outer.__context__, OutcomeUnknown):
            inner.append(outer.__context__)
        found += [e for e in inner if isinstance(e, BaseException) and len(found) < 1000]
    return found


def _returned(value: Any) -> Reply:
    result, size = stored_form(value)
    if type(result) is dict and _is_mcp_error(value, result):
        content = result.get("content")
        blocks = content if isinstance(content, list) else []
        texts = [str(block.get("text", "")) for block in blocks if isinstance(block, dict)]
        error = " ".join(["the tool reported an error:", *texts]).removesuffix(":")
        return Reply("permanent", error, value, result, size)
    return Reply("returned", None, value, result, size)


def _is_mcp_error(value: Any, result: dict[str, Any]) -> bool:
    # The object itself is asked, because one that is too large has no JSON form.
    try:
        fields = value if isinstance(value, dict) else vars(value)
        return fields.get("isError") is True or (
            fields.get("is_error") is True and "content" in fields
        )
    except Exception:
        return result.get("isError") is True
