"""Handing a job to a `concurrent.futures.Executor`, and what differs between them."""

import contextvars
import os
import sys
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

from .attempt import Job, perform
from .core import Attempt
from .replies import Reply, describe

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future


def size(pool: "Executor") -> int | None:
    """Return the pool's number of workers, if it tells: a job in its queue cannot be stopped."""
    workers = getattr(pool, "_max_workers", None)
    return workers if isinstance(workers, int) else None


def submit(
    pool: "Executor", attempt: Attempt, can_await: bool, deliver: Callable[[Reply], None]
) -> Callable[[], bool]:
    """Submit a job, whose reply goes to `deliver`. Return a function that says if it has started.

    If this raises, the job was not submitted. A future is never cancelled, because some pools
    report success for a job that goes on running.
    """
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

    send = _sender(pool, attempt.job, attempt.timeout, can_await)
    try:
        future = send()
        future.add_done_callback(lambda done: deliver(_reply(done)))
    except Exception as error:
        if _is_closed(error):
            raise
        # The standard pools queue a job first, and only then try to start a worker for it.
        attempt.job.current.cancelled = True
        deliver(Reply("unknown", f"the pool failed, and may have the job: {describe(error)}"))
        return lambda: False
    if isinstance(pool, ThreadPoolExecutor | ProcessPoolExecutor):
        return lambda: future.running() or future.done()
    return lambda: True  # other pools need not mark a future as running


def _sender(
    pool: "Executor", job: Job, timeout: float | None, can_await: bool
) -> Callable[[], "Future[Reply]"]:
    """Return the call that submits the job. Raise if the job cannot travel."""
    import pickle
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

    submit: Callable[..., Future[Reply]] = pool.submit
    if isinstance(pool, ThreadPoolExecutor):
        return partial(submit, contextvars.copy_context().run, perform, job, can_await)
    if any(kind.__module__.startswith("distributed.") for kind in type(pool).__mro__):
        # Dask merges calls that look alike, unless each has a key of its own.
        key = f"step-{os.urandom(16).hex()}"
        pickled = sys.modules["cloudpickle"].dumps(job)
        return partial(submit, _perform_once, key, pickled, timeout, key=key)
    if isinstance(pool, ProcessPoolExecutor):
        pickle.dumps(job.executor)  # later, this failure would look like a lost worker
    return partial(submit, _perform_apart, job, timeout, os.getpid())


def _is_closed(error: Exception) -> bool:
    """Say whether this is how a pool that has ended turns a job away."""
    from concurrent.futures import BrokenExecutor

    signs = ("RuntimeError: cannot schedule new futures", "ClosedClientError")
    return isinstance(error, BrokenExecutor) or describe(error).startswith(signs)


def _reply(future: "Future[Reply]") -> Reply:
    try:
        return future.result()
    except BaseException as error:
        return Reply("unknown", f"the worker was lost: {describe(error)}")


def _perform_apart(job: Job, timeout: float | None, runner: int | None) -> Reply:
    """Perform a job where the run cannot cancel it, so the worker must tell when it is over."""
    from multiprocessing import parent_process

    began, parent, parent_id = monotonic(), parent_process(), os.getppid()

    def is_over() -> bool:
        if timeout is not None and monotonic() - began >= timeout:
            return True
        if parent is None or parent.pid != runner:
            return False
        # The first test misses the runner's death under `fork`, and the second under `forkserver`.
        return not parent.is_alive() or os.getppid() != parent_id

    job.current._is_over = is_over
    return perform(job)


def _perform_once(task: str, pickled: bytes, timeout: float | None) -> Reply:
    """Perform a job on a Dask worker, unless a worker has begun it before.

    Dask runs a task again when its worker dies, retires or loses the result, and no setting
    turns off all three. Its modules are loaded wherever this runs, so none is imported.
    """
    import pickle

    if not sys.modules["distributed"].get_client().run_on_scheduler(_claim, task):
        return Reply("unknown", "the worker was lost after it had begun the step")
    try:
        job = pickle.loads(pickled)
    except Exception as error:
        return Reply("not_started", f"the worker could not load the executor: {describe(error)}")
    return _perform_apart(job, timeout, None)


def _claim(task: str, dask_scheduler: Any) -> bool:
    """On the scheduler: say whether this is the task's first claim. The mark ends with the task."""
    state = dask_scheduler.tasks[task]
    metadata = state.metadata or {}
    state.metadata = {**metadata, "claimed": True}
    return "claimed" not in metadata
