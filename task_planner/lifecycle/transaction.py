"""One change to one plan: lock it, load it, record events, and save it."""

import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from ..base.masking import Masker
from ..base.values import clone
from ..errors import PlanLockedError
from ..plan.events import Event, needs_format_2
from ..plan.fold import Fold, recover
from ..plan.masking import masker_of
from ..plan.plan import TaskPlan, format_of, live, require_steps
from ..plan.signing import check_signature, sign
from ..storage import store as stores
from ..storage.journal import Journal
from ..storage.planfile import format_plan

logger = logging.getLogger(__name__)

PlanOrPath = TaskPlan | stores.Location
OnEvent = Callable[[Event], object]

_ECHOING = ("items", "result", "error", "reason", "comment", "parameters", "findings")


class _Notice(dict[str, Any]):
    """An event as `on_event` gets it: equal to the one in the history, and naming its plan."""

    task_id: str


def notify(on_event: OnEvent, plan: TaskPlan, event: Event) -> None:
    notice = _Notice(clone(event))
    notice.task_id = plan.task_id
    try:
        on_event(notice)
    except Exception:
        logger.exception("on_event raised for a %s event", event["type"])


class Transaction:
    """A plan that nobody else can change meanwhile. An `Opening` makes one."""

    def __init__(
        self,
        plan: TaskPlan,
        key: bytes | None,
        trusted: bool,
        on_event: OnEvent | None,
        durable: tuple[stores.PlanStore, Journal] | None = None,
    ) -> None:
        self.plan = plan
        self.in_memory = durable is None
        self.trusted = trusted  # false if there is a key, and the approval is not signed with it
        self._key = key
        self._on_event = on_event
        self._masker: Masker | None = None
        self._durable = durable
        self.fold = fold = Fold(plan, trusted=trusted)
        self.standing = fold.standing  # which each event keeps up to date
        self.record = fold.record  # applies an event, which is durable after the next `commit`
        self.steps = fold.steps  # the plan's own steps by id, in their present state
        self._saved = self._notified = len(plan.history)
        self._is_format_1 = durable is not None and format_of(plan) == 1  # as it is stored
        self._unsigned = 0 if trusted else len(plan.history)
        self._journal_broken = False
        self._pid = os.getpid()

    def commit(self) -> None:
        """Append the new events to the journal, with one sync, and then tell `on_event`."""
        history = self.plan.history
        if self._durable:
            store, journal = self._durable
            if os.getpid() != self._pid:
                raise PlanLockedError("the run belongs to the process that this one forked from")
            if self._journal_broken:
                return
            if self._is_format_1 and needs_format_2(history[journal.length :]):
                self.save()  # first, so that an older copy refuses the plan and misreads nothing
                self._is_format_1 = False
            if journal.length < len(history):
                # After a failed or interrupted write, nobody knows where the chain ends.
                self._journal_broken = True
                store.append(journal.extend(history, self._unsigned))
                self._journal_broken = False
        if self._on_event:
            self._notify(self._on_event)

    def _notify(self, on_event: OnEvent) -> None:
        while self._notified < len(self.plan.history):
            self._notified += 1
            notify(on_event, self.plan, self._masked(self.plan.history[self._notified - 1]))

    def _masked(self, event: Event) -> Event:
        """Return an event without the plan's credentials, since `on_event` often feeds a log."""
        if event["type"] == "revised" or "inputs" in event:  # they hold values as they were given
            self._masker = masker_of(self.plan)
            return self._masker.record(event)
        echoes = [name for name in _ECHOING if event.get(name)]
        if echoes and self._masker is None:
            self._masker = masker_of(self.plan)
        return event | {name: self._masker.mask(event[name]) for name in echoes if self._masker}

    def save(self) -> None:
        """Sign the plan, and replace the stored one."""
        plan = self.plan
        if plan.signature and not self._key:
            logger.warning("A signed plan was changed without a key, so it is no longer signed")
        plan.signature = self.signature_for(plan)
        if self._durable and os.getpid() == self._pid:
            self._durable[0].save(format_plan(plan))
        self._saved = len(plan.history)

    def signature_for(self, plan: TaskPlan) -> str | None:
        return sign(plan, self._key) if self._key and self.trusted else None

    def recover(self, *, journalled: bool) -> None:
        """Close the run of a process that died, if there was one."""
        if self.plan.status == "running":
            recover(self.plan, journalled=journalled)
            self.save()  # first: a journal that was half rebuilt would pass for a whole one
            self.commit()

    def finish(self) -> None:
        if self._saved == len(self.plan.history):
            return
        try:
            self.commit()
        finally:
            self.save()  # even if the journal failed, since either of them keeps the outcomes
            if self._on_event:
                self._notify(self._on_event)


class Opening:
    """Opens a transaction, or raises `PlanLockedError`. What it records is kept, come what may.

    Ctrl-C can fall between any two lines. So whatever is taken is noted before it is taken, and
    each part of closing can be repeated, and is repeated if it was interrupted.
    """

    def __init__(self, target: PlanOrPath, key: bytes | None, on_event: OnEvent | None) -> None:
        self._target = target if isinstance(target, TaskPlan) else stores.open_store(target)
        self._key = key
        self._on_event = on_event
        self._token = object()
        self._stack = ExitStack()
        self._transaction: Transaction | None = None

    def __enter__(self) -> Transaction:
        try:
            if isinstance(self._target, TaskPlan):
                return self._open_object(self._target)
            return self._open_store(self._target)
        except BaseException:
            self.close()
            raise

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if self._transaction and not failure:
                self._transaction.finish()
        finally:
            self.close()

    def close(self) -> None:
        try:
            self._finish_quietly()
        except BaseException:
            self._finish_quietly()
            raise
        finally:
            try:
                self._unlock()
            except BaseException:
                self._unlock()
                raise

    def __del__(self) -> None:
        """No `try` covers the first instruction of `__exit__`."""
        if getattr(self, "_transaction", None):
            self.close()

    def _open_object(self, plan: TaskPlan) -> Transaction:
        require_steps(plan)
        if not live(plan).lock(self._token):
            raise PlanLockedError("the plan is locked: it is being run or changed")
        if plan.status == "running":
            stores.check_not_behind(plan)
        trusted = check_signature(plan, self._key)
        self._transaction = transaction = Transaction(plan, self._key, trusted, self._on_event)
        live(plan).signer = transaction.signature_for
        transaction.recover(journalled=False)
        return transaction

    def _open_store(self, store: stores.PlanStore) -> Transaction:
        self._stack.enter_context(stores.writing(store))
        loaded = stores.load(store, self._key)
        durable = (store, loaded.journal)
        transaction = Transaction(loaded.plan, self._key, loaded.trusted, self._on_event, durable)
        transaction.recover(journalled=loaded.journalled)
        self._transaction = transaction  # not before: half a recovery must never be stored
        return transaction

    def _finish_quietly(self) -> None:
        if self._transaction:
            with suppress(Exception):  # the first error is the one to tell
                self._transaction.finish()

    def _unlock(self) -> None:
        self._transaction = None
        if isinstance(self._target, TaskPlan):
            live(self._target).unlock(self._token)
        else:
            self._stack.close()
            stores.unlock(self._target)
