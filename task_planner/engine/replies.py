"""What came of a call: the meaning of each value that it can return, and each error it raises."""

import signal
import sys
from collections.abc import AsyncGenerator, Generator
from dataclasses import dataclass
from typing import Any, Literal

from ..base.values import stored_form, strict_json
from ..errors import OutcomeUnknown, PermanentError

# "timed_out" is any request without an answer, also a dropped connection or a killed command.
Kind = Literal[
    "returned", "raised", "timed_out", "permanent", "unknown", "not_started", "awaitable"
]

_PLAIN = {dict, list, str, int, float, bool, type(None)}
_MOST_CAUSES = 1000
_WINDOWS_CRASH = 0xC0000000  # the lowest exit code with which Windows ends a program

# Errors by the name of their class, since no client is imported. The nearest base class decides.
_NEVER_SENT = {"NewConnectionError", "ClientConnectorError"}  # their bases say otherwise
_DROPPED = {
    *("ConnectionResetError", "ConnectionAbortedError", "BrokenPipeError"),
    *("SSLEOFError", "SSLZeroReturnError", "IncompleteReadError"),
    *("BadStatusLine", "IncompleteRead", "ContentTooShortError"),  # http.client and urllib
    *("ChunkedEncodingError", "RemoteProtocolError", "ConnectionClosedError"),
    *("ServerDisconnectedError", "ClientPayloadError", "ClientConnectionError"),  # aiohttp
}
# These names mean something else in other packages, such as `tarfile`.
_DROPPED_IN = {
    "ReadError": ("httpx", "httpcore"),
    "WriteError": ("httpx", "httpcore"),
    "ProtocolError": ("urllib3",),
}

# Classes that stand for work to come, and have no method that tells.
_DEFERRED = {
    "map": "a generator",
    "starmap": "a generator",
    "filter": "a generator",
    "_GeneratorContextManagerBase": "a generator",
    "ApplyResult": "a future",
    "AsyncResult": "a future",
}
_UNFINISHED_MCP: dict[str, tuple[Kind, str]] = {
    "input_required": ("permanent", "the tool did not finish: its result is input_required"),
    "task": ("unknown", "the tool only began a task; wait for it, and return its result"),
}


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


def describe(error: BaseException) -> str:
    name = type(error).__name__
    try:
        return f"{name}: {error!s}" if str(error) else name
    except Exception:
        return name


def raised(error: BaseException) -> Reply:
    """Call this outside the `except` block, where the error at hand is that of the run's caller."""
    text = describe(error)
    if not issubclass(type(error), Exception):
        return Reply("unknown", f"interrupted by {text}", interrupt=error)
    if issubclass(type(error), PermanentError):
        return Reply("permanent", text)
    causes = _causes(error, implicit=True)
    if _has(causes, OutcomeUnknown):
        return Reply("unknown", text)
    if any(_is_unanswered(type(cause)) or _tells_of_signal(cause) for cause in causes):
        return Reply("timed_out", text)
    is_permanent = _has(_causes(error, implicit=False), PermanentError)
    return Reply("permanent" if is_permanent else "raised", text)


def _has(errors: list[BaseException], kind: type) -> bool:
    return any(issubclass(type(error), kind) for error in errors)


def _causes(error: BaseException, *, implicit: bool) -> list[BaseException]:
    """Return an error with its causes, arguments, members and `reason`.

    With `implicit`, also of the errors that were being handled when it was raised.
    """
    found, seen = [error], {id(error), id(sys.exc_info()[1])}
    for outer in found:
        # A subclass may have put anything in the place of its own `args`.
        arguments = vars(BaseException)["args"].__get__(outer)
        inner: list[Any] = [outer.__cause__, outer.__context__ if implicit else None, *arguments]
        inner += [item for group in arguments if type(group) in (list, tuple) for item in group]
        inner.append(vars(outer).get("reason"))
        for other in inner:
            is_new = issubclass(type(other), BaseException) and id(other) not in seen
            if is_new and len(found) < _MOST_CAUSES:
                seen.add(id(other))
                found.append(other)
    return found


def was_killed(exit_code: int) -> bool:
    """A shell reports the signal n that ended its command as 128 + n."""
    return exit_code < 0 or 128 < exit_code < 128 + signal.NSIG or exit_code >= _WINDOWS_CRASH


def _tells_of_signal(error: BaseException) -> bool:
    """Say whether this is how `subprocess` reports a command that was killed."""
    code = vars(error).get("returncode")
    return type(code) is int and was_killed(code)


def _is_unanswered(kind: type) -> bool:
    """Say whether an error of this class leaves open that the request arrived."""
    for base in kind.__mro__:
        name = base.__name__
        if name in _NEVER_SENT:
            return False
        if "Timeout" in name or name in _DROPPED:  # every client has a timeout class of its own
            return True
        if any(package in base.__module__ for package in _DROPPED_IN.get(name, ())):
            return True
    return False


def returned(value: Any) -> Reply:
    odd: set[type] = set()  # the classes of the parts that have no JSON form

    def note(part: Any) -> Any:
        odd.add(type(part))
        return strict_json(part)

    if what := _deferred(type(value)):
        return _unfinished(what)
    result, size = stored_form(value, other=note)
    if odd and (what := min(filter(None, map(_deferred, odd)), default=None)):
        return _unfinished(f"a {type(value).__name__} that holds {what}")
    kind, problem = _as_mcp(value, result) if type(result) is dict else ("returned", None)
    return Reply(kind, problem, value, result, size)


def _unfinished(what: str) -> Reply:
    error = f"the executor returned {what}; see its work to the end, and return the result"
    return Reply("unknown", error)


def _deferred(kind: type) -> str | None:
    """Name a class that stands for work which may not have happened yet."""
    if kind in _PLAIN:
        return None
    if hasattr(kind, "__await__") or hasattr(kind, "add_done_callback"):
        return "a future"
    if issubclass(kind, Generator | AsyncGenerator):
        return "a generator"
    return next((_DEFERRED[b.__name__] for b in kind.__mro__ if b.__name__ in _DEFERRED), None)


def _as_mcp(value: Any, result: dict[str, Any]) -> tuple[Kind, str | None]:
    """Tell an MCP result that is an error or unfinished, as JSON or as an object of the SDK."""
    # The object itself is asked, because one that is too large has no JSON form.
    try:
        fields = value if type(value) is dict else {**result, **vars(value)}
    except Exception:
        fields = result
    if fields.get("isError") is True or (fields.get("is_error") is True and "content" in fields):
        content = result.get("content")
        blocks = content if isinstance(content, list) else []
        texts = [str(block.get("text", "")) for block in blocks if isinstance(block, dict)]
        return "permanent", " ".join(["the tool reported an error:", *texts]).removesuffix(":")
    stated = fields.get("resultType", fields.get("result_type"))
    if "task" in result and _is_bare_task(result):
        stated = "task"
    return _UNFINISHED_MCP.get(stated if type(stated) is str else "", ("returned", None))


def _is_bare_task(result: dict[str, Any]) -> bool:
    """Before results had a type, a task came as the only field."""
    task = result["task"]
    if type(task) is not dict or result.keys() - {"task", "meta", "_meta"}:
        return False
    return "ttl" in task and ("taskId" in task or "task_id" in task)
