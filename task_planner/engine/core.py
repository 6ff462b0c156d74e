"""The one place that decides what starts, retries and is skipped. No I/O, and no clock."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from ..errors import PlanError, Refusal
from ..plan.calls import Call
from ..plan.graph import Schedule
from ..plan.step import StepStatus
from ..schema.check import violations
from .attempt import Job
from .replies import Reply

MAX_BACKOFF = 30.0


class Record(Protocol):
    """Records that `what`, such as "started", happened to a call."""

    def __call__(
        self, what: str, call: Call, details: dict[str, Any], reply: Reply | None = None
    ) -> None: ...


# Takes a call and the number of its attempt. Returns the job, and whether it only reads.
# A `Refusal` halts the run; any other `PlanError` fails the call.
Prepare = Callable[[Call, int], tuple[Job, bool]]


# Takes a step that is ready, and returns the calls that it comes to: none, its own, or its items'.
# It raises like `Prepare`.
Unfold = Callable[[Call], list[Call]]

Place = tuple[int, int]  # a step's position, and which of its calls it is


@dataclass(slots=True, eq=False)
class Attempt:
    place: Place
    call: Call
    job: Job
    only_reads: bool
    timeout: float | None
    status_before: StepStatus
    launched: bool = False


class Core:
    """Works through `calls`, in that order.

    A driver calls `start`, makes the recorded events durable, launches the attempts, and calls
    `settle` with each reply, until `idle`.
    """

    def __init__(
        self,
        calls: list[Call],
        record: Record,
        prepare: Prepare,
        *,
        unfold: Unfold | None = None,
        max_workers: int = 1,
        stop_on_error: bool = True,
        backoff: float = 0.0,
        jitter: Callable[[], float] = lambda: 1.0,
    ) -> None:
        self.max_workers = max_workers
        self.running: dict[Attempt, None] = {}
        self.halted: Refusal | None = None
        self._calls = calls
        self._record = record
        self._prepare = prepare
        self._stop_on_error = stop_on_error
        self._backoff = backoff
        self._jitter = jitter
        self._schedule = Schedule(calls)
        self._unfold = unfold
        self._open: dict[Place, Call] = {}  # the calls whose turn has come, until they have ended
        self._left: dict[int, int] = {}  # how many of them each step has
        self._tries: dict[Place, int] = {}  # in this run
        self._due: list[Place] = []  # a heap of those that can start
        self._retries: list[tuple[float, Place]] = []  # a heap of those that wait, by their time
        self._troubled: set[Place] = set()  # failed for good, or unknown
        self._failed: set[int] = set()  # the steps that have a call which failed for good

    @property
    def idle(self) -> bool:
        """Nothing is in flight, and nothing more will start."""
        return not self.running and self.next_start() is None

    def next_start(self) -> float | None:
        """Return when `start` would have something, if no reply comes first."""
        if self.halted or (self._troubled and self._stop_on_error):
            return None
        if len(self.running) >= self.max_workers:
            return None
        # One worker means plan order, so a step that waits for its retry keeps its place.
        is_waiting = self._retries and self.max_workers == 1
        if (self._due or self._schedule.ready) and not is_waiting:
            return 0.0
        return self._retries[0][0] if self._retries else None

    def start(self, now: float) -> list[Attempt]:
        """Record the start of all that can start, and return those attempts."""
        ready, due, attempts = self._schedule.ready, self._due, []
        while self._retries and self._retries[0][0] <= now:
            heapq.heappush(due, heapq.heappop(self._retries)[1])
        while (ready or due) and self.next_start() == 0:
            if ready and not (due and due[0][0] < ready[0]):
                self._take_turn(heapq.heappop(ready))
            elif attempt := self._start(heapq.heappop(due)):
                attempts.append(attempt)
        return attempts

    def _take_turn(self, position: int) -> None:
        call = self._calls[position]
        try:
            calls = self._unfold(call) if self._unfold else [call]
        except PlanError as error:
            self._left[position] = 1
            self._turn_away((position, 0), call, error)
            return
        self._left[position] = len(calls)
        for index, each in enumerate(calls):
            self._open[position, index] = each
            heapq.heappush(self._due, (position, index))
        if not calls:
            self._schedule.complete(position)

    def _start(self, place: Place) -> Attempt | None:
        call, tries = self._open[place], self._tries.get(place, 0)
        if call.is_held:
            self._end(place, failed=True)
            return None
        number = 1 + (tries if call.undo else call.state.attempts)
        try:
            job, only_reads = self._prepare(call, number)
        except PlanError as error:
            self._turn_away(place, call, error)
            return None
        before = StepStatus.FAILED if tries else call.state.status
        attempt = Attempt(place, call, job, only_reads, call.step.timeout, before)
        self._tries[place] = tries + 1
        self._record("started", call, {"attempt": number})
        self.running[attempt] = None
        return attempt

    def _turn_away(self, place: Place, call: Call, error: PlanError) -> None:
        if isinstance(error, Refusal):
            self.halt(error)
        else:
            self._record("failed", call, {"error": str(error)})
            self._end(place, failed=True)

    def settle(self, attempt: Attempt, reply: Reply, now: float) -> None:
        """Record what came of an attempt, also of one that was given up as unknown."""
        call = attempt.call
        unmet = _unmet(call.expect, reply) if call.expect and reply.kind == "returned" else None
        if reply.kind != "returned" or unmet:
            self._settle_failure(attempt, reply, unmet, now)
            return
        self.running.pop(attempt, None)
        self._troubled.discard(attempt.place)
        self._record("completed", call, {}, reply)
        self._end(attempt.place, failed=False)

    def _settle_failure(
        self, attempt: Attempt, reply: Reply, unmet: str | None, now: float
    ) -> None:
        call, place, kind = attempt.call, attempt.place, reply.kind
        late = attempt not in self.running
        if kind == "timed_out":
            kind = "raised" if (call.idempotent or attempt.only_reads) and not late else "unknown"
        if kind == "unknown":
            if not late:
                self.abandon(attempt, reply.error or "", reply)
            elif reply.result is not None:
                error = f"{call.state.error}; {reply.error or 'it returned later'}"
                self._record("unknown", call, {"error": error}, reply)
            return
        self.running.pop(attempt, None)
        details: dict[str, Any] = {"error": unmet or reply.error}
        retries = 0 if late else call.max_retries
        if kind == "raised" and self._tries[place] <= retries:
            doublings = min(self._tries[place] - 1, 64)
            delay = min(self._backoff * 2**doublings, max(MAX_BACKOFF, self._backoff))
            delay *= self._jitter()
            self._record("retrying", call, details | {"delay": round(delay, 3)})
            heapq.heappush(self._retries, (now + delay, place))
        else:
            repeatable = call.idempotent or kind == "not_started" or (retries > 0 and not unmet)
            self._record("failed", call, details | {"held": not repeatable}, reply)
            self._end(place, failed=True)

    def abandon(self, attempt: Attempt, why: str, reply: Reply | None = None) -> None:
        """Stop waiting for an attempt. Unless it was never launched, its outcome is unknown."""
        attempt.job.current.cancelled = True
        del self.running[attempt]
        if attempt.launched:
            self._troubled.add(attempt.place)
            self._record("unknown", attempt.call, {"error": why}, reply)
        else:
            self._record("withdrawn", attempt.call, {"status": str(attempt.status_before)})

    def halt(self, why: Refusal) -> None:
        """Start nothing more."""
        self.halted = self.halted or why

    def _end(self, place: Place, *, failed: bool) -> None:
        """End a call for this run, and with its last call a step."""
        position = place[0]
        self._open.pop(place, None)
        self._left[position] -= 1
        if failed:
            self._troubled.add(place)
            self._failed.add(position)
        if self._left[position]:
            return
        if position not in self._failed:
            self._schedule.complete(position)
        elif not self._stop_on_error:
            for skipped, cause in self._schedule.fail(position):
                error = f"skipped: step {self._calls[cause].step_id} did not complete"
                if self._calls[skipped].state.status in ("pending", "skipped"):
                    self._record("skipped", self._calls[skipped], {"error": error})


def _unmet(expect: dict[str, Any], reply: Reply) -> str | None:
    found = violations(reply.result, expect)
    return f"the result does not meet expect: {'; '.join(found[:5])}" if found else None
