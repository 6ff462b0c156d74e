"""The two ways to call a user's function, so that one `async def` serves plain and async code."""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

Caller = Callable[..., Awaitable[Any]]


async def directly(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call it here and now. This never suspends, so `finish` can run it without an event loop."""
    result = function(*arguments)
    if inspect.iscoroutine(result):  # which would count as true
        result.close()
        raise TypeError("it cannot be async; solve_async takes async functions")
    return result


async def awaiting(function: Callable[..., Any], *arguments: Any) -> Any:
    """Await an async function. A plain one may block, so it runs in a thread."""
    import asyncio

    if is_async(function):
        result = function(*arguments)
    else:
        result = await asyncio.to_thread(_in_thread, function, *arguments)
    return await result if inspect.isawaitable(result) else result


def is_async(function: object) -> bool:
    while isinstance(function, partial):
        function = function.func
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


def _in_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except StopIteration as error:  # a future cannot hold it, and would never end
        raise RuntimeError("the function raised StopIteration") from error
