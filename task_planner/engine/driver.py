"""Launching the core's attempts and waiting for them: inline, in threads or in a pool."""

import contextvars
import heapq
import logging
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from time import monotonic
from typing import TYPE_CHECKING

from ..errors import Refusal, Remedy
from . import pools
from .attempt import StopEvent, perform
from .core import Attempt, Core
from .replies import Reply, describe

if TYPE_CHECKING:
    from concurrent.futures import Executor

logger = logging.getLogger(__name__)

# A `stop` event cannot wake a queue, and on Windows neither can Ctrl-C.
_POLL = 0.05
# How long a run that is over waits for a step that it gave up: to notice that, and then to unwind.
_NOTICE = 0.2
UNWIND = 1.0

# The attempts of this process that are still at work, also those of runs that have returned.
_at_work: dict[Attempt, tuple[str, str]] = {}


def still_at_work(run_id: str) -> set[str]:
    """Return the steps of a run that have an attempt at work in this process."""
    return {step_id for run, step_id in list(_at_work.values()) if run == run_id}


class Driver:
    """Does what the core decides. `commit` makes the events so far durable."""

    def __init__(
        self,
        core: Core,
        run_id: str,
        commit: Callable[[], None],
        pool: "Executor | None",
        stop: StopEvent | None,
    ) -> None:
        self.core = core
        self._run_id = run_id
        self._commit = commit
        self._pool = pool
        self._stop = stop
        self._replies: SimpleQueue[tuple[Attempt, Reply]] = SimpleQueue()
        self._deadlines: list[tuple[float, int, Attempt]] = []  # a heap
        self._queued: dict[Attempt, Callable[[], bool]] = {}  # with "has it started?"
        self._given_up: dict[Attempt, float] = {}  # with when, until their replies are in
        self._error: BaseException | None = None  # a failed write, raised once all have ended
        self._returned = False
        if pool is not None:
            core.max_workers = min(core.max_workers, pools.size(pool) or core.max_workers)

    def run(self) -> None:
        try:
            while self._turn():
                if (seconds := self._patience()) > 0:
                    try:
                        self._receive(*self._replies.get(timeout=seconds))
                    except Empty:
                        continue
        except BaseException as error:
            self._interrupt(error)
            raise
        finally:
            self._returned = True
        if self._error:
            raise self._error

    def _turn(self) -> bool:
        """Take in the replies, then launch what can start. Say whether work is left."""
        core = self.core
        while not self._replies.empty():
            self._receive(*self._replies.get())
        if self._deadlines or self._queued:
            self._expire()
        self._must_stop()
        attempts = core.start(monotonic())
        try:
            self._commit()
        except Exception as error:
            self._error = self._error or error
            core.halt(Refusal("stopped", f"the journal could not be written: {error}"))
        for attempt in attempts:
            if self._error or self._must_stop():  # `on_event` may have set it just now
                core.abandon(attempt, "")
            else:
                attempt.launched = True
                self._launch(attempt)
        return not (self._replies.empty() and core.idle) or self._expects_last_words()

    def _expects_last_words(self) -> bool:
        return any(
            monotonic() < since + (UNWIND if attempt.job.current._told else _NOTICE)
            for attempt, since in self._given_up.items()
        )

    def _must_stop(self) -> bool:
        if self._stop is None or not self._stop.is_set():
            return False
        self.core.halt(Refusal("stopped", "it was stopped", Remedy.RESUME))
        return True

    def _patience(self) -> float:
        """Return how long to wait for a reply before the next turn."""
        if not self._replies.empty() or (start := self.core.next_start()) == 0:
            return 0
        now = monotonic()
        deadline = self._deadlines[0][0] if self._deadlines else None
        return min(when for when in (start, deadline, now + _POLL) if when is not None) - now

    def _launch(self, attempt: Attempt) -> None:
        if self._pool is None and self.core.max_workers == 1 and attempt.timeout is None:
            self._replies.put((attempt, perform(attempt.job)))
        else:
            self._launch_elsewhere(attempt, can_await=False)

    def _launch_elsewhere(self, attempt: Attempt, *, can_await: bool) -> None:
        def deliver(reply: Reply) -> None:
            self._deliver(attempt, reply)

        def work() -> None:
            self._track(attempt)
            deliver(perform(attempt.job, can_await))

        try:
            if self._pool is None:
                threading.Thread(
                    target=contextvars.copy_context().run,
                    args=(work,),
                    name=f"step {attempt.job.current.step_id}",
                    daemon=True,  # a step that hangs must not keep the program from ending
                ).start()
                self._start_clock(attempt)
            else:
                self._track(attempt)
                has_started = pools.submit(self._pool, attempt, can_await, deliver)
                if attempt.timeout is not None:
                    self._queued[attempt] = has_started
        except Exception as error:
            deliver(Reply("not_started", f"could not be started: {describe(error)}"))

    def _track(self, attempt: Attempt) -> None:
        _at_work[attempt] = (self._run_id, attempt.job.current.step_id)

    def _start_clock(self, attempt: Attempt) -> None:
        if attempt.timeout is not None:
            heapq.heappush(self._deadlines, (monotonic() + attempt.timeout, id(attempt), attempt))

    def _deliver(self, attempt: Attempt, reply: Reply) -> None:
        """Hand a reply over from any thread."""
        _at_work.pop(attempt, None)
        self._replies.put((attempt, reply))
        if self._returned:
            logger.warning(
                "Step %s ended (%s) after its run had returned; it stays unknown until resolved",
                attempt.job.current.step_id,
                reply.kind,
                extra={"in_outcome": True},
            )

    def _receive(self, attempt: Attempt, reply: Reply) -> None:
        self._queued.pop(attempt, None)
        if self._given_up.pop(attempt, None) is not None and self.core.idle:
            reply.kind = "unknown"  # the run waited only for its result, not to prolong a timeout
        self.core.settle(attempt, reply, monotonic())
        if reply.interrupt is not None:
            raise reply.interrupt

    def _expire(self) -> None:
        for attempt in [attempt for attempt, started in self._queued.items() if started()]:
            del self._queued[attempt]
            self._start_clock(attempt)
        while self._deadlines and self._deadlines[0][0] <= monotonic():
            attempt = heapq.heappop(self._deadlines)[2]
            if attempt in self.core.running:
                self._given_up[attempt] = monotonic()
                self._abandon(attempt, f"timeout: no outcome after {attempt.timeout} seconds")

    def _abandon(self, attempt: Attempt, why: str) -> None:
        self.core.abandon(attempt, why)

    def _interrupt(self, error: BaseException) -> None:
        """Record the outcomes that are in, and give up the attempts that are not."""
        self.core.halt(Refusal("stopped", f"interrupted by {type(error).__name__}"))
        self._take_last_replies()
        for attempt in list(self.core.running):
            self._abandon(attempt, f"interrupted by {type(error).__name__} while it ran")

    def _take_last_replies(self) -> None:
        while not self._replies.empty():
            attempt, reply = self._replies.get()
            reply.interrupt = None
            self._receive(attempt, reply)
