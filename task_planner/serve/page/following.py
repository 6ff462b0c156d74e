"""Following a run at the cost of what is new: only the journal's later lines are read."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from ...errors import PlanError
from ...lifecycle.assessment import Assessment
from ...lifecycle.context import Context
from ...lifecycle.needs import outlook_of
from ...plan.fold import Fold
from ...plan.plan import TaskPlan
from ...plan.signing import sign
from ...render.screen import Screen
from ...storage import store
from ...storage.files import FileStore, stamp_of


def screen_of(context: Context, plan: TaskPlan, *, full: bool = False) -> Screen:
    assessment = Assessment(context, plan)
    outlook = outlook_of(context, plan, assessment)
    return Screen(plan, assessment.report(), outlook=outlook, full=full, context=context)


class _Marking(FileStore):
    """Remembers where the whole lines of the journal ended when it was loaded."""

    end = 0

    def load_journal(self) -> str:
        text = super().load_journal()
        self.end = len(text[: text.rfind("\n") + 1].encode())
        return text


class Follower:
    """A plan as it is stored. While it runs, `advance` keeps `plan` up to date."""

    def __init__(self, path: str, key: bytes | None) -> None:
        self._key = key
        self._screen: Screen | None = None
        self._store = _Marking(path)
        self.stamp = stamp_of(path)
        self.plan, self._journal, self._trusted = store.load(self._store, key)
        self.began = self._journal.length

    @cached_property
    def _fold(self) -> Fold:
        return Fold(self.plan)

    def screen(self, context_for: Callable[[TaskPlan], Context], *, full: bool = False) -> Screen:
        """Return a screen whose steps move on with the run. The plan is checked only once."""
        if self._screen and not full:
            return self._screen
        if self._key and self._trusted:  # as `load` does after the journal's events
            self.plan.signature = sign(self.plan, self._key)
        screen = screen_of(context_for(self.plan), self.plan, full=full)
        self._screen = self._screen if full else screen
        return screen

    def advance(self) -> bool:
        """Apply the new events. False says that more has changed than steps, so load it anew."""
        if self.plan.status == "running" and stamp_of(self._store.path) == self.stamp:
            # A journal that was replaced or damaged fails its chain, and a load then tells why.
            with suppress(OSError, PlanError, KeyError, TypeError, ValueError):
                return self._read_on() and store.is_locked(self._store)
        return False

    def _read_on(self) -> bool:
        with open(self._store.path + ".journal", "rb") as file:
            file.seek(self._store.end)
            data = file.read()
        whole = data[: data.rfind(b"\n") + 1]
        self._store.end += len(whole)
        self._journal.read(whole.decode())
        for event in self._journal.events_after(self.plan.history):
            if "step_id" not in event or event["type"] == "paused":
                return False
            self._fold.apply(event)
        return True
