"""The driver for asyncio. Importing it imports asyncio, so it is imported only when used."""

import asyncio
import inspect
from contextlib import suppress

from .attempt import perform, perform_async
from .core import Attempt
from .driver import UNWIND, Driver
from .replies import Reply


class AsyncDriver(Driver):
    """Awaits async executors in the running loop, and calls plain ones in threads."""

    async def run_async(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        self._tasks: dict[Attempt, asyncio.Task[Reply]] = {}
        try:
            while self._turn() or await self._unwind():
                timer = self._loop.call_later(max(0, self._patience()), self._news.set)
                await self._news.wait()
                self._news.clear()
                timer.cancel()
        except BaseException as error:
            self._interrupt(error)
            with suppress(Exception):
                self._commit()
            if not isinstance(error, GeneratorExit):
                await self._unwind()
            self._take_last_replies()
            raise
        finally:
            self._returned = True
        if self._error:
            raise self._error

    async def _unwind(self) -> bool:
        """Wait for the cancelled tasks to end. Say whether there are replies to take in."""
        tasks, self._tasks = self._tasks, {}
        if tasks:
            await asyncio.wait(tasks.values(), timeout=UNWIND)
        return not self._replies.empty()

    def _launch(self, attempt: Attempt) -> None:
        if inspect.iscoroutinefunction(attempt.job.executor):
            self._start_clock(attempt)
            self._replies.put((attempt, perform(attempt.job, can_await=True)))
        else:
            self._launch_elsewhere(attempt, can_await=True)

    def _receive(self, attempt: Attempt, reply: Reply) -> None:
        if reply.kind != "awaitable":
            self._tasks.pop(attempt, None)
            super()._receive(attempt, reply)
            return
        self._track(attempt)
        task = self._loop.create_task(perform_async(attempt.job, reply.original))
        task.add_done_callback(lambda _: self._deliver(attempt, _reply_of(task, reply.original)))
        self._tasks[attempt] = task
        if attempt not in self.core.running:
            self._cancel(attempt)

    def _deliver(self, attempt: Attempt, reply: Reply) -> None:
        super()._deliver(attempt, reply)
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._news.set)

    def _abandon(self, attempt: Attempt, why: str) -> None:
        super()._abandon(attempt, why)
        if attempt in self._tasks:
            self._cancel(attempt)

    def _cancel(self, attempt: Attempt) -> None:
        self._given_up.pop(attempt, None)  # `_unwind` waits for a task
        if self._tasks[attempt].cancel():
            attempt.job.current._told = True


def _reply_of(task: "asyncio.Task[Reply]", awaitable: object) -> Reply:
    if not task.cancelled():
        return task.result()
    if inspect.iscoroutine(awaitable):
        awaitable.close()  # the task was cancelled before its first turn
    return Reply("unknown", "cancelled")
