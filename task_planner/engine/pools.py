"""Handing a job to a `concurrent.futures.Executor`, and what differs between them."""

import contextvars
from collections.abc import Callable
from typing import TYPE_CHECKING

from .attempt import Job, Reply, describe, perform

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future


def size(pool: "Executor") -> int | None:
    """Return the pool's number of workers, if it tells: a job in its queue cannot be stopped."""
    workers = getattr(pool, "_max_workers", None)
    return workers if isinstance(workers, int) else None


def submit(
    pool: "Executor", job: Job, can_await: bool, deliver: Callable[[Reply], None]
) -> Callable[[], bool]:
    """Submit a job, whose reply goes to `deliver`. Return a function that says if it has started.

    If this raises, the job was not submitted. A future is never cancelled, because some pools
    report success for a job that goes on running.
    """
    import pickle
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

    if isinstance(pool, ThreadPoolExecutor):
        future = pool.submit(contextvars.copy_context().run, perform, job, can_await)
    else:
        if isinstance(pool, ProcessPoolExecutor):
            pickle.dumps(job.executor)  # later, this failure would look like a lost worker
        future = pool.submit(perform, job)
    future.add_done_callback(lambda done: deliver(_reply(done)))
    if isinstance(pool, ThreadPoolExecutor | ProcessPoolExecutor):
        return lambda: future.running() or future.done()
    return lambda: True  # other pools need not mark a future as running


def _reply(future: "Future[Reply]") -> Reply:
    try:
        return future.result()
    except BaseException as error:
        return Reply("unknown", f"the worker was lost: {describe(error)}")
