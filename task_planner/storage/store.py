"""Loading, watching and saving a plan in any store."""

import errno
import logging
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple, Protocol

from ..base.text import brief
from ..errors import PlanFormatError, PlanLockedError, Refusal
from ..plan.events import VOTES, Event, Standing
from ..plan.fold import Fold, recover
from ..plan.plan import TaskPlan, TaskStatus, live
from ..plan.signing import check_signature, sign
from ..plan.step import Step
from .files import FileStore
from .journal import Journal
from .planfile import format_plan, parse_plan

logger = logging.getLogger(__name__)

_WAIT_FOR_WATCHERS = 30.0
_ALWAYS_READ_BACK = 1000  # steps; a longer plan is read back only if it was edited
_MOST_REMEMBERED = 1000

# The plans, by id and place, whose object has run in this process and has not been saved since.
_only_run_in_memory: dict[tuple[str, str], bool] = {}


class PlanStore(Protocol):
    """Where one plan is kept. Any object with these four methods can stand for a path."""

    def lock(self, *, shared: bool = False) -> AbstractContextManager[object]:
        """Hold the plan's lock, or raise `PlanLockedError` without waiting.

        Shared holders exclude only an exclusive one. The lock must end with its process.
        """

    def load(self) -> tuple[str | None, str]:
        """Return the saved plan (None if there is none), and the journal, read no earlier."""

    def append(self, text: str) -> None:
        """Add lines to the journal, all or nothing, and return once they are durable."""

    def save(self, text: str) -> None:
        """Replace the saved plan, all or nothing, and return once it is durable."""


Location = str | os.PathLike[str] | PlanStore


class Loaded(NamedTuple):
    plan: TaskPlan
    journal: Journal
    trusted: bool  # there is no key, or the plan is signed with it

    @property
    def journalled(self) -> bool:
        return self.journal.length == len(self.plan.history) and not self.journal.cut_short


def open_store(location: Location) -> PlanStore:
    if isinstance(location, str | os.PathLike):
        return FileStore(location)
    if isinstance(location, FileStore):
        return FileStore(location.name, location.path)  # the lock of one caller is not another's
    if all(hasattr(location, method) for method in ("lock", "load", "append", "save")):
        return location
    raise PlanFormatError(f"expected a plan, a path or a PlanStore, not {brief(location)}")


def _name(store: PlanStore) -> str:
    return str(store) if isinstance(store, FileStore) else type(store).__name__


def _place(store: PlanStore) -> str:
    return store.path if isinstance(store, FileStore) else _name(store)


def is_locked(store: PlanStore) -> bool:
    """Say whether a writer holds the lock, without getting in the way of one."""
    try:
        with store.lock(shared=True):
            return False
    except PlanLockedError:
        return True


@contextmanager
def writing(store: PlanStore) -> Iterator[None]:
    """Be the one writer. Another writer is refused at once, but watchers are waited for."""
    deadline = time.monotonic() + _WAIT_FOR_WATCHERS
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(store.lock())
                break
            except PlanLockedError:
                if is_locked(store) or time.monotonic() > deadline:
                    raise
                time.sleep(0.001)
        yield


def unlock(store: PlanStore) -> None:
    """Make sure that `writing` has ended, for a store that `open_store` gave to this caller."""
    if isinstance(store, FileStore):
        store.unlock()


def load(store: PlanStore, key: bytes | None) -> Loaded:
    """Read the plan, and apply the journal's later events."""
    name = _name(store)
    last = store.last_seal() if isinstance(store, FileStore) else ""  # read before the journal
    text, lines = store.load()
    if text is None:
        raise FileNotFoundError(errno.ENOENT, "No such plan", name)
    plan = parse_plan(text, name)
    live(plan).source = store
    trusted = check_signature(plan, key)
    journal = Journal(lines, plan.task_id, key, name, last)
    if later := journal.events_after(plan.history):
        if plan.status != "running" and any("step_id" in event for event in later):
            logger.warning(
                "%s is older than the run in its journal, which counts. To run a copy anew, give "
                "it a new name, or remove the journal",
                name,
            )
        fold = Fold(plan)
        for event in later:
            try:
                fold.apply(event)
            except (KeyError, TypeError, ValueError) as error:
                raise PlanFormatError(
                    f"{name}: event {event['seq']} of the journal does not fit the plan: {error}"
                ) from None
        trusted = trusted or any(event["type"] in VOTES for event in later)
        plan.signature = sign(plan, key) if key and trusted else plan.signature
    if journal.cut_short:  # even a plan file from before the run must then be recovered
        plan.status = TaskStatus.RUNNING
    return Loaded(plan, journal, trusted)


def watch(store: PlanStore, key: bytes | None) -> TaskPlan:
    """Load a plan without writing, even while it runs. A run whose process died is closed."""
    while True:
        loaded = load(store, key)
        plan = loaded.plan
        if plan.status != "running" or is_locked(store):
            return plan
        # The run may have ended in good order between the reading and the look at the lock.
        if load(store, key).plan.history == plan.history:
            recover(plan, journalled=loaded.journalled)
            plan.signature = sign(plan, key) if key and loaded.trusted else plan.signature
            return plan


def check_not_behind(plan: TaskPlan) -> None:
    """Refuse to run a loaded plan in memory if that could repeat what its file's run did."""
    store = live(plan).source
    if store is None:
        return
    if is_locked(store):
        raise PlanLockedError(f"{_name(store)}, where this plan was loaded from, is being run")
    if any(e.get("type") != "approved" for e in _unseen(_stored_history(plan, store), plan)):
        raise Refusal(
            "stale", f"{_name(store)} has progressed since this plan was loaded; run its path"
        )


def save(plan: TaskPlan, store: PlanStore) -> None:
    """Save a plan, unless the store knows more about that same plan."""
    original, plan = plan, _at_rest(plan)
    text = format_plan(plan)
    if len(plan.steps) <= _ALWAYS_READ_BACK or not plan.verify_integrity():
        parse_plan(text, "not saved")  # an edit must not replace a file with one that never loads
    with writing(store):
        if _unseen(_stored_history(plan, store), plan):
            raise Refusal(
                "stale",
                f"{_name(store)} or its journal holds progress of this plan that saving would "
                "lose; load it again, or save elsewhere",
            )
        store.save(text)
    live(original).saved_in[_place(store)] = store
    _only_run_in_memory.pop((plan.task_id, _place(store)), None)


def is_empty(store: PlanStore) -> bool:
    """An empty file, as a temp file starts out, holds nothing to lose."""
    return not (store.load()[0] or "").strip()


def create(plan: TaskPlan, store: PlanStore) -> None:
    """Save a plan where there is none, and nothing of an earlier run of it."""
    with writing(store):
        if not is_empty(store) or _unseen(_stored_history(plan, store), plan):
            raise Refusal("stale", f"{_name(store)} or its journal is in use; choose another name")
        store.save(format_plan(plan))


def _at_rest(plan: TaskPlan) -> TaskPlan:
    """A run signs its plan only when it ends. Meanwhile, return a signed copy of one moment."""
    while signer := live(plan).signer:
        history = plan.history[:]
        moment = replace(plan, history=history, steps=list(map(_copied, plan.steps)))
        if len(history) == len(plan.history):  # or another thread went on meanwhile
            moment.signature = signer(moment)
            return moment
    return plan


def _copied(step: Step) -> Step:
    return replace(step, items=list(map(_copied, step.items)))


def warn_of_second_run(plan: TaskPlan, *, in_memory: bool) -> None:
    """Warn, as a run begins, if the plan exists as an object and as a file and both may run."""
    source, saved_in = live(plan).source, live(plan).saved_in
    if not in_memory:
        if _only_run_in_memory.pop((plan.task_id, _place(source)), None):
            _warn(source, "does not record that this plan has run as an object")
        return
    for place in [*saved_in, *([_place(source)] if source is not None else [])]:
        _only_run_in_memory[plan.task_id, place] = True
    for key in list(_only_run_in_memory)[:-_MOST_REMEMBERED]:
        _only_run_in_memory.pop(key, None)
    for store in list(saved_in.values()):
        with suppress(Exception):  # this run does not need the store, which may be gone
            stored = _stored_history(plan, store)
            if any("step_id" in event for event in _unseen(stored, plan)):
                _warn(store, "has been run since this plan object was saved in it")
            elif Standing(stored).approval:
                _warn(store, "is approved, and will not record this run of the plan object")


def _warn(store: PlanStore, why: str) -> None:
    logger.warning("%s %s, so steps can run twice. Run a saved plan by its path", _name(store), why)


def _stored_history(plan: TaskPlan, store: PlanStore) -> list[Event]:
    name = _name(store)
    try:
        text, lines = store.load()
    except PlanFormatError:
        if not isinstance(store, FileStore):
            raise
        text, lines = None, store.load_journal()
    try:
        stored = parse_plan(text or "", name)
        history = stored.history if stored.task_id == plan.task_id else []
    except PlanFormatError:
        history = []  # not a plan, so only the journal can hold progress
    return history + Journal(lines, plan.task_id, None, name).events_after(history)


def _unseen(history: list[Event], plan: TaskPlan) -> list[Event]:
    """Return the events of `history`, from the first that `plan` lacks."""
    pairs = zip(history, plan.history, strict=False)
    same = next((n for n, (theirs, ours) in enumerate(pairs) if theirs != ours), len(plan.history))
    return history[same:]
