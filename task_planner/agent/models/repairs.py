"""Asking until a reply can be used: what is wrong with one goes back to the model."""

from collections.abc import Callable
from typing import TypeVar

from ...errors import PlanFormatError
from .calling import Caller
from .protocol import (
    Messages,
    Model,
    ModelError,
    NoRoom,
    OffSchema,
    OverLimit,
    Schema,
    question,
    reply_text,
    room,
)
from .quoting import clip

_MOST_PROBLEMS = 20
_REPAIR = "That reply cannot be used:\n{problems}\nReply with the whole corrected JSON object."

Reading = TypeVar("Reading")


class Unusable(PlanFormatError):
    """The problems of the last reply, and how many `replies` there were."""

    replies = 0


async def ask_and_repair(
    call: Caller,
    model: Model,
    messages: Messages,
    schema: Schema,
    read: Callable[[str], Reading],
    repairs: int,
    redact: Callable[[str], str],
) -> Reading:
    """Return `read(reply)`, asking again after its `PlanFormatError`, or raise `Unusable`.

    A cut-off gets one more try, with twice the limit if that is a client's own. A full context
    gets none. Any other error of the model is passed on.
    """
    replies, was_cut = 0, False
    usual = room.set(1)
    try:
        while True:
            replies += 1
            hopeless = over_limit = False
            try:
                reply = reply_text(await call(question(model, messages, schema)))
            except ModelError as error:
                if error.code != "cut_off" and not isinstance(error, OffSchema):
                    raise
                reply, problems = "(withheld or cut off)", [str(error)]
                if error.code == "cut_off":
                    hopeless, was_cut = was_cut or isinstance(error, NoRoom), True
                    over_limit = isinstance(error, OverLimit)
            else:
                try:
                    return read(reply)
                except PlanFormatError as error:
                    problems = [redact(problem) for problem in error.problems[:_MOST_PROBLEMS]]
            if hopeless or replies > repairs:
                unusable = Unusable(*problems)
                unusable.replies = replies
                raise unusable
            if over_limit:  # the messages stay as they are, since they may be what took the room
                room.set(2)
            else:
                messages = [*messages, *_sent_back(redact(reply), problems)]
    finally:
        room.reset(usual)


def _sent_back(reply: str, problems: list[str]) -> Messages:
    listed = "\n".join(f"- {clip(problem, 500)}" for problem in problems)
    return [
        {"role": "assistant", "content": clip(reply, 16_000) or "-"},
        {"role": "user", "content": _REPAIR.format(problems=listed)},
    ]
