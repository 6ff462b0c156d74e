"""One run of the hook: an event in, and an answer out before the agent stops waiting."""

import _thread  # `threading` takes a tenth of a call's time to load
import json
import os
import sys
import time

from ...base.hints import TYPE_CHECKING
from ...base.places import require_wing
from ...base.text import visible
from ...errors import PlanError, PlanFormatError
from .agents import ANSWERS, READING_TOOLS, REASON, STEERING_TOOLS, filled
from .events import MAX_EVENT_BYTES, Event
from .labels import masked
from .options import Options

if TYPE_CHECKING:
    from .judging import Judgement

# Agents let a call through when a hook takes too long, so it keeps deadlines of its own.
DEADLINE = 10.0
_CHECKPOINT_SHARE = 0.8  # of that, so that an unfinished checkpoint can save its progress
_BLOCKED = 2  # with text on standard error, this exit code denies a call in every agent

Answer = tuple[int, str, str]  # the exit code, standard output and standard error


def run(options: Options) -> int:
    """Answer the event on standard input, and return the exit code."""
    return _Run(options).to_the_end()


class _Run:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._checkpoint_by = time.monotonic() + DEADLINE * _CHECKPOINT_SHARE
        self._if_late = _failure(f"it had no answer after {DEADLINE:g} seconds")
        self._working, self._turn = _thread.allocate_lock(), _thread.allocate_lock()

    def to_the_end(self) -> int:
        with self._working:
            try:
                _thread.start_new_thread(self._watch, ())
                answer = self._answer()
            except BaseException as error:  # any other way to end would let the call through
                answer = _failure(_cause(error))
            with self._turn:
                return _send(answer)

    def _watch(self) -> None:
        if not self._working.acquire(timeout=DEADLINE) and self._turn.acquire(blocking=False):
            os._exit(_send(self._if_late))

    def _answer(self) -> Answer:
        options = self._options
        event = Event(sys.stdin.buffer.read(MAX_EVENT_BYTES + 1), options.agent)
        if event.opens:
            return self._open(event)
        is_recorded = event.closes and event.tool not in (*READING_TOOLS, *STEERING_TOOLS)
        if options.workspace is None or not is_recorded:
            return _shaped(event, "pass")
        from . import recording

        # The call is over, so there is nothing to deny. Its record stays open, and loses nothing.
        self._if_late = _shaped(event, "pass", remark="the call's end was not recorded in time")
        try:
            require_wing("workspace", "--workspace")
            recording.end(recording.settings_of(options, event.project), event, self._checkpoint_by)
        except (PlanError, OSError) as error:
            return _shaped(event, "pass", remark=f"the call's end is not on record: {error}")
        return _shaped(event, "pass")

    def _open(self, event: Event) -> Answer:
        from .judging import Judgement

        judgement = Judgement(event, self._options)
        if self._options.workspace is not None:
            require_wing("workspace", "--workspace")
            if judgement.may_write and not judgement.is_forbidden:
                try:
                    return self._record(event, judgement)
                except (PlanError, OSError) as error:
                    judgement.protect()
                    return _without_undo(event, judgement, str(error))
        judgement.protect()
        return _shaped(event, *judgement.decide())

    def _record(self, event: Event, judgement: "Judgement") -> Answer:
        from . import recording

        settings = recording.settings_of(self._options, event.project)
        recording.read_scripts(settings, judgement)
        judgement.protect()
        kind, reason = judgement.decide("the workspace cannot restore all of it")
        if not judgement.is_forbidden:
            self._if_late = _without_undo(event, judgement, "the checkpoint took too long")
            if kind != "pass" and recording.can_restore(settings, event, judgement):
                kind, reason = "pass", ""
        if kind != "deny":
            recording.begin(settings, event, judgement, self._checkpoint_by)
        return _shaped(event, kind, reason)


def _without_undo(event: Event, judgement: "Judgement", cause: str) -> Answer:
    kind, reason = judgement.decide(cause)
    return _shaped(event, kind, reason, remark=f"this call cannot be undone: {cause}")


def _shaped(event: Event, kind: str, reason: str = "", remark: str = "") -> Answer:
    shapes = ANSWERS[event.sender]
    shape = shapes.get(kind, shapes.get("pass"))
    out = "" if shape is None else json.dumps(filled(shape, {REASON: reason})) + "\n"
    return 0, out, remark and f"task-planner: {visible(remark)}\n"


def _cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, PlanFormatError):
        return masked("; ".join(error.problems[:5]), {})
    return str(error) if isinstance(error, PlanError) else type(error).__name__


def _failure(cause: str) -> Answer:
    advice = "Tell the user, who can mend or remove the hook."
    return _BLOCKED, "", f"task-planner: the hook denies the call: {visible(cause)}.\n{advice}\n"


def _send(answer: Answer) -> int:
    code, out, err = answer
    try:
        for stream, text in ((sys.stdout, out), (sys.stderr, err)):
            if text:
                if hasattr(stream, "reconfigure"):  # on Windows a pipe has a legacy code page
                    stream.reconfigure(encoding="utf-8", errors="backslashreplace")
                stream.write(text)
                stream.flush()
    except (OSError, AttributeError):  # closed, so a denial may not have been heard
        return _BLOCKED
    return code
