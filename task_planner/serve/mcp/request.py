"""A tool call that is not answered yet: its progress, its cancellation and its one reply."""

import threading
from collections.abc import Callable
from typing import Any

from .wire import Json, Wire

Deliver = Callable[[Json | None], None]  # takes a message's reply, or None if it gets none


class Request:
    def __init__(self, wire: Wire, token: Any, deliver: Deliver) -> None:
        self.is_open = True  # neither answered nor cancelled
        self.has_begun = False  # to run or undo steps
        self._wire = wire
        self._token = token
        self._deliver = deliver
        self._lock = threading.RLock()  # so that nothing follows the reply or the cancellation
        self._done = self._notices = 0
        self._total: int | None = None
        self._message = "waiting for its turn"

    def close(self, reply: Json | None) -> None:
        with self._lock:
            if self.is_open:
                self._deliver(reply)
                self.is_open = False

    def report(self, done: int, total: int | None, message: str) -> None:
        with self._lock:
            if done > self._done:
                self._done, self._notices = done, 0
            self._total, self._message, self.has_begun = total, message, True
            self.remind()

    def remind(self) -> None:
        """Tell the progress again. It must rise each time, so it creeps towards the next step."""
        with self._lock:
            if self._token is None or not self.is_open:
                return
            progress = self._done + self._notices / (self._notices + 100)
            self._notices += 1
            params = {"progressToken": self._token, "progress": progress, "message": self._message}
            if self._total and progress <= self._total:
                params["total"] = self._total
            self._wire.send(
                {"jsonrpc": "2.0", "method": "notifications/progress", "params": params}
            )


class Batch:
    """Gathers the replies to a list of messages, and sends them as one."""

    def __init__(self, wire: Wire, size: int) -> None:
        self._wire = wire
        self._missing = size
        self._replies: list[Json] = []
        self._lock = threading.Lock()

    def __call__(self, reply: Json | None) -> None:
        with self._lock:
            self._replies += [reply] if reply else []
            self._missing -= 1
            if self._replies and not self._missing:
                self._wire.send(self._replies)
