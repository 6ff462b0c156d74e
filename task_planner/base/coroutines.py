"""One body of code for a plain function and its async twin."""

import contextvars
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, TypeVar

Result = TypeVar("Result")


def finish(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine that never waits for an event loop, and so needs none."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: Result = end.value
        return result
    coroutine.close()
    raise RuntimeError("this needs an event loop")


class Deferred:
    """A call that is still to be made: awaited where there is an event loop, else waited for."""

    def __init__(
        self, start: Callable[[], Awaitable[Any]], plain: Callable[[], Any] | None = None
    ) -> None:
        self._start = start
        self._plain = plain  # does the same without a loop

    def __await__(self) -> Generator[Any, None, Any]:
        return self._run().__await__()

    def wait(self) -> Any:
        if self._plain:
            return self._plain()
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        if asyncio._get_running_loop() is None:
            return asyncio.run(self._run())
        with ThreadPoolExecutor(1) as pool:  # as in a notebook, whose loop this call blocks
            return pool.submit(contextvars.copy_context().run, asyncio.run, self._run()).result()

    async def _run(self) -> Any:
        return await self._start()
