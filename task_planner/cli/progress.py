"""Following a run: a line for each outcome, and on a terminal a live bar below them."""

import threading
from time import monotonic
from typing import Any

from ..engine.attempt import StopEvent
from ..plan.calls import call_of, owed_undos
from ..plan.events import Event, type_of
from ..plan.items import with_items
from ..plan.masking import masker_of
from ..plan.plan import TaskPlan
from ..plan.step import is_done
from ..render.lines import GUTTER, Line
from ..render.values import name_text
from .console import Stream

_TICK = 0.1
_BAR = 20
_OUTCOMES = {
    "completed": ("completed", "good"),
    "retrying": ("failed, and will be retried", "warning"),
    "failed": ("failed", "bad"),
    "unknown": ("outcome unknown", "bad"),
    "skipped": ("skipped", "note"),
    "omitted": ("omitted", "note"),
    "withdrawn": ("not started after all", "note"),
}


class Progress:
    """An `on_event` function. Inside `with`, it also keeps the bar's clock going."""

    def __init__(self, stream: Stream, plan: TaskPlan, stop: StopEvent) -> None:
        self.errors: dict[str, str] = {}  # the last one that was shown of each step
        self._stream = stream
        self._stop = stop
        self._masker = masker_of(plan)
        self._steps = {step.step_id: step for step in plan.steps}
        self._done = {step.step_id for step in with_items(plan.steps) if is_done(step)}
        self._total = len(with_items(plan.steps))
        self._owed = {undo.step_id for undo in owed_undos(plan.steps)}
        self._running: dict[str, tuple[str, float]] = {}  # with what to call it, and since when
        self._ended = threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> "Progress":
        self._ticker.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self._ended.set()
        self._ticker.join()
        self._stream.flash("")

    def __call__(self, event: Event) -> None:
        move = type_of(event).move
        if event["type"] == "rollback_started":
            self._stream.say("Rolling back.")
            self._total, self._done = len(self._owed), set()
        elif event["type"] == "step_expanded":
            self._total += event["count"] - 1
        elif move and (step := self._steps.get(event["step_id"].partition("[")[0])):
            if move.what == "completed" and not move.undo and call_of(step).reverse():
                self._owed.add(event["step_id"])
            call = (move.undo and call_of(step).reverse()) or call_of(step)
            name = f"{'undo of ' * move.undo}{event['step_id']} ({name_text(call.action)})"
            if move.what == "started":
                self._started(event, name)
            elif move.what in _OUTCOMES:
                self._settled(event, name, move.what)

    def _started(self, event: Event, name: str) -> None:
        attempt = f"attempt {event['attempt']}"
        self._running[event["step_id"]] = (f"{name}, {attempt}", monotonic())
        if not self._stream.is_terminal:
            self._stream.say(f"{self._count()} {name}: started, {attempt}")

    def _settled(self, event: Event, name: str, what: str) -> None:
        step_id, (words, tone) = event["step_id"], _OUTCOMES[what]
        if what in ("completed", "omitted"):
            self._done.add(step_id)
        started = self._running.pop(step_id, None)
        took = f" ({duration(monotonic() - started[1])})" if started else ""
        lines = [Line(f"{self._count()} {name}: {words}{took}", tone=tone)]
        if (error := event.get("error")) and error != self.errors.get(step_id):
            self.errors[step_id] = error
            first, _, rest = self._masker(error).partition("\n")
            lines.append(Line(first, 4))
            lines += [Line(row, 4, GUTTER) for row in rest.split("\n") if rest]
        self._stream.show(lines)

    def _count(self) -> str:
        return f"[{len(self._done)}/{max(self._total, len(self._done))}]"

    def _tick(self) -> None:
        told = False
        while not self._ended.wait(_TICK):
            if self._stop.is_set() and not told:
                told = True
                notice = "Stopping once the running steps have ended. Ctrl-C again abandons them."
                self._stream.say(notice, "warning")
            if self._stream.is_terminal:
                self._stream.flash(self._bar())

    def _bar(self) -> str:
        filled = min(_BAR * len(self._done) // max(self._total, 1), _BAR)
        text = f"{self._count()} [{'#' * filled:-<{_BAR}}]"
        if running := list(self._running.values()):
            name, since = running[0]
            others = f" and {len(running) - 1} more" if len(running) > 1 else ""
            text += f" {duration(monotonic() - since)}  {name}{others}"
        return text


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{seconds:.1f}s"
