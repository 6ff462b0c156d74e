"""Cancelling a plan, also while another process runs it."""

import time
from contextlib import suppress

from ..base.text import brief
from ..engine.attempt import StopEvent
from ..errors import PlanLockedError, Refusal, Verdict
from ..plan.plan import TaskPlan, live
from ..storage.files import FileStore
from ..storage.request import CancelRequest
from .context import Context
from .statuses import require_allowed
from .transaction import PlanOrPath, Transaction

_POLL = 0.02


def cancel(
    context: Context, target: PlanOrPath, reason: str, by: str, wait: float | None
) -> TaskPlan:
    """Cancel the plan. With `wait`, ask a run of its file to end, and wait that many seconds."""
    deadline, request = time.monotonic() + (wait or 0), None
    while True:
        try:
            with context.begin(target) as transaction:
                pending = _request_for(context, transaction.plan, target)
                _record(context, transaction, by, reason, pending)
            return transaction.plan
        except PlanLockedError:
            if wait is not None and request is None:
                request = _request_for(context, context.view(target), target)
            if request is None:
                raise
        request.leave(by, reason)  # each time, since a step may have deleted it
        if time.monotonic() >= deadline:
            raise PlanLockedError(
                f"the run has not ended after {wait:g} seconds. It starts nothing more, and is "
                "cancelled when its steps in flight have finished"
            )
        time.sleep(_POLL)


def _request_for(context: Context, plan: TaskPlan, target: PlanOrPath) -> CancelRequest | None:
    store = None if target is plan else live(plan).source
    return CancelRequest(store, plan.task_id, context.key) if isinstance(store, FileStore) else None


def _record(
    context: Context, transaction: Transaction, by: str, reason: str, request: CancelRequest | None
) -> None:
    try:
        if transaction.plan.status != "cancelled":
            require_allowed("cancel", transaction.plan, transaction.standing)
            transaction.record("cancelled", {"status": "cancelled", "reason": reason, "by": by})
    finally:
        if request:
            transaction.commit()  # first: a kill must not lose both the request and the event
            request.withdraw()
    if context.workspace:
        context.workspace.settled(transaction.plan, None)


class Listener:
    """A run's `stop` event, which a request to cancel its file sets too."""

    def __init__(
        self,
        context: Context,
        transaction: Transaction,
        target: PlanOrPath,
        stop: StopEvent | None,
    ) -> None:
        self._context = context
        self._transaction = transaction
        self._request = _request_for(context, transaction.plan, target)
        self._stop = stop
        self._asked: tuple[str, str] | None = None

    @property
    def stop(self) -> StopEvent | None:
        return self if self._request else self._stop

    def is_set(self) -> bool:
        return bool(self._hear() or (self._stop and self._stop.is_set()))

    def _hear(self) -> tuple[str, str] | None:
        if self._request and not self._asked:
            self._asked = self._request.read()
        return self._asked

    def obey(self) -> Verdict | None:
        """Cancel the plan, while no step runs, if that was asked for and it has not ended."""
        if asked := self._hear():
            self._asked = None
            with suppress(Refusal):
                _record(self._context, self._transaction, *asked, self._request)
                return Verdict("cancelled", f"it was cancelled by {brief(asked[0])}")
        return None
