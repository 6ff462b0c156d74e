"""One change to one plan: lock it, load it, record events, and save it."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ..base.credentials import mask_parameters
from ..base.values import clone
from ..errors import PlanLockedError
from ..plan.events import Event, needs_format_2
from ..plan.fold import Fold, recover
from ..plan.plan import TaskPlan, format_of, live, require_steps
from ..plan.signing import check_signature, sign
from ..storage import store as stores
from ..storage.journal import Journal
from ..storage.planfile import format_plan

logger = logging.getLogger(__name__)

PlanOrPath = TaskPlan | stores.Location
OnEvent = Callable[[Event], object]


class _Notice(dict[str, Any]):
    """An event as `on_event` gets it: equal to the one in the history, and naming its plan."""

    task_id: str


def notify(on_event: OnEvent, plan: TaskPlan, event: Event) -> None:
    if event["type"] == "revised":  # the one event that holds parameters as they were written
        event = mask_parameters(event)
    notice = _Notice(clone(event))
    notice.task_id = plan.task_id
    try:
        on_event(notice)
    except Exception:
        logger.exception("on_event raised for a %s event", event["type"])


class Transaction:
    """A plan that nobody else can change meanwhile. `begin` makes one."""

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
        self._durable = durable
        self.fold = fold = Fold(plan, trusted=trusted)
        self.standing = fold.standing  # which each event keeps up to date
        self.record = fold.record  # applies an event, which is durable after the next `commit`
        self.steps = fold.steps  # the plan's own steps by id, in their present state
        self._saved = self._notified = len(plan.history)
        self._is_format_1 = durable is not None and format_of(plan) == 1  # as it is stored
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
                store.append(journal.extend(history))
                self._journal_broken = False
        if self._on_event:
            self._notify(self._on_event)

    def _notify(self, on_event: OnEvent) -> None:
        while self._notified < len(self.plan.history):
            self._notified += 1
            notify(on_event, self.plan, self.plan.history[self._notified - 1])

    def save(self) -> None:
        """Sign the plan, and replace the stored one."""
        plan = self.plan
        if plan.signature and not self._key:
            logger.warning("A signed plan was changed without a key, so it is no longer signed")
        plan.signature = sign(plan, self._key) if self._key and self.trusted else None
        if self._durable and os.getpid() == self._pid:
            self._durable[0].save(format_plan(plan))
        self._saved = len(plan.history)

    def finish(self) -> None:
        if self._saved == len(self.plan.history):
            return
        try:
            self.commit()
        finally:
            self.save()  # even if the journal failed, since either of them keeps the outcomes
            if self._on_event:
                self._notify(self._on_event)


@contextmanager
def begin(target: PlanOrPath, key: bytes | None, on_event: OnEvent | None) -> Iterator[Transaction]:
    """Open a transaction, or raise `PlanLockedError`. What it records is kept, come what may."""
    with ExitStack() as stack:
        if isinstance(target, TaskPlan):
            require_steps(target)
            if not live(target).lock.acquire(blocking=False):
                raise PlanLockedError("the plan is locked: it is being run or changed")
            stack.callback(live(target).lock.release)
            if target.status == "running":
                stores.check_not_behind(target)
            transaction = Transaction(target, key, check_signature(target, key), on_event)
            journalled = False
        else:
            store = stores.open_store(target)
            stack.enter_context(stores.writing(store))
            loaded = stores.load(store, key)
            durable = (store, loaded.journal)
            transaction = Transaction(loaded.plan, key, loaded.trusted, on_event, durable)
            journalled = loaded.journalled
        if transaction.plan.status == "running":
            recover(transaction.plan, journalled=journalled)
            # Saved first: a journal that was half rebuilt would pass for a whole one.
            transaction.save()
            transaction.commit()
        try:
            yield transaction
        except BaseException:
            with suppress(Exception):  # the first error is the one to tell
                transaction.finish()
            raise
        transaction.finish()
