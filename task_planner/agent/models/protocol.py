"""What a model is, how one is asked, how it fails, and a scripted one for tests and examples."""

import inspect
import json
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...base.text import brief
from ...errors import PlanError

Messages = list[dict[str, Any]]
Schema = dict[str, Any]
# Called as `model(messages, schema=None)`. Not a Protocol, so that any lambda fits.
Model = Callable[..., str | Awaitable[str]]

TEXT: Schema = {"type": "string"}

# By how much a client multiplies its token limit. It is no argument, so that it also reaches a
# client inside a function of the user's.
room: ContextVar[int] = ContextVar("room", default=1)


class ModelError(PlanError):
    """A model gave no usable reply. The message never holds the key.

    `code` is "cut_off", "refused" or "empty" if the model answered, and "server",
    "connection" or "bad_reply" if it did not. `status` is the server's error status, if any.
    """

    def __init__(self, code: str, reason: str, status: int | None = None) -> None:
        super().__init__(code, reason, status)
        self.code = code
        self.reason = reason
        self.status = status

    def __str__(self) -> str:
        return self.reason


class OverLimit(ModelError):
    """The reply reached the token limit that the client sent, so more `room` may help."""


class NoRoom(ModelError):
    """The context is full, or the limit is the server's own. To ask again cannot help."""


class OffSchema(ModelError):
    """The server withheld a reply that missed the schema. The model may do better."""


def ask(model: Model, messages: Messages, schema: Schema | None = None) -> str:
    """Return a model's text."""
    return reply_text(question(model, messages, schema)())


def question(model: Model, messages: Messages, schema: Schema | None) -> Callable[[], object]:
    """Return the call of a model. It gets the schema by name or by position, if it takes one."""
    if _accepts(model, messages, schema=schema):
        return partial(model, list(messages), schema=schema)
    if _accepts(model, messages, schema):
        return partial(model, list(messages), schema)
    return partial(model, list(messages))


def reply_text(reply: object) -> str:
    if not isinstance(reply, str):
        code = "empty" if reply is None else "bad_reply"  # an SDK gives null content as None
        raise ModelError(code, f"a model must return text, not {brief(reply)}")
    return reply


def _accepts(model: Model, *arguments: Any, **keywords: Any) -> bool:
    try:
        with suppress(ValueError):  # a built-in may have no signature
            inspect.signature(model).bind(*arguments, **keywords)
    except TypeError:
        return False
    return True


def object_schema(required: Schema, optional: Schema | None = None) -> Schema:
    return {
        "type": "object",
        "properties": required | (optional or {}),
        "required": list(required),
        "additionalProperties": False,
    }


@dataclass(frozen=True)
class Usage:
    """What a client's replies have cost so far, cut-off and refused ones included."""

    replies: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class Asked:
    messages: Messages
    schema: Schema | None


class ScriptedModel:
    """A model that gives prepared replies in order, and records each request in `calls`.

    A reply is a text, a dict or list (given as JSON), or an exception (raised).
    Past the last one, a call raises `ModelError`.
    """

    def __init__(self, replies: Iterable[Any]) -> None:
        self._replies = [replies] if isinstance(replies, str | dict) else list(replies)
        self.calls: list[Asked] = []

    def __call__(self, messages: Messages, schema: Schema | None = None) -> str:
        self.calls.append(Asked([dict(message) for message in messages], schema))
        if len(self.calls) > len(self._replies):
            raise ModelError("empty", f"the script has no reply for call {len(self.calls)}")
        reply = self._replies[len(self.calls) - 1]
        if isinstance(reply, BaseException):
            raise reply
        return reply if isinstance(reply, str) else json.dumps(reply)
