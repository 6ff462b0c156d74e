"""The protocol, in its handshake revisions and its stateless one.

One thread reads, so that a ping or a cancellation is always heard. A second makes the quick tool
calls, in order. It hands runs to the main thread, where signals arrive, and they take turns.
"""

import json
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, Queue, SimpleQueue
from typing import Any

from ... import __version__
from ...base.masking import Masker
from ...base.text import brief
from ...engine.attempt import StopEvent
from ...engine.replies import describe
from ...errors import did_you_mean
from . import wire as rpc
from .catalog import INSTRUCTIONS, RUNS
from .request import Batch, Deliver, Request
from .tools import Caller, Tools
from .wire import Fault, Json, Wire

logger = logging.getLogger(__name__)

_HANDSHAKE = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_WITH_BATCHES = "2025-03-26"
_STATELESS = ["2026-07-28"]
_META = "io.modelcontextprotocol/"
_IDENTITY = {"name": "task-planner", "version": __version__}
_OFFER = {"capabilities": {"tools": {}}, "instructions": INSTRUCTIONS}
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}

_POLL = 0.1  # a signal's handler only sets a flag
_REMINDER = 5  # seconds; clients give up a call that shows no progress
_MOST_WAITING = 64  # quick calls; after that the client has to wait with its writing

_Job = Callable[[], None]


class Server:
    def __init__(self, wire: Wire, tools: Tools, stop: StopEvent) -> None:
        self._wire = wire
        self._tools = tools
        self._stop = stop
        self._version: str | None = None  # as agreed in a handshake
        self._open: dict[str | int, Request] = {}
        self._quick: Queue[_Job | None] = Queue(_MOST_WAITING)
        self._runs: SimpleQueue[_Job | None] = SimpleQueue()
        self._is_abandoned = False

    def serve(self) -> None:
        """Answer until the input ends or `stop` is set. A run first ends its steps in flight."""
        for work in (self._read, self._do_quick_calls, self._remind):
            threading.Thread(target=work, daemon=True).start()
        while not (self._stop.is_set() or self._wire.is_broken):
            try:
                job = self._runs.get(timeout=_POLL)
            except Empty:
                continue
            if job is None:
                return
            job()

    def _read(self) -> None:
        try:
            with suppress(OSError):  # as good as the end
                for message in self._wire.messages():
                    self._take_line(message)
        finally:
            # A client that leaves during a run wants it stopped. A pipe ends before any begins.
            if any(request.has_begun for request in self._open.copy().values()):
                self._is_abandoned = True
                logger.warning("The input has ended, so no further step is started.")
            self._quick.put(None)

    def _do_quick_calls(self) -> None:
        try:
            while job := self._quick.get():
                job()
        finally:
            self._runs.put(None)

    def _remind(self) -> None:
        never = threading.Event()
        while not never.wait(_REMINDER):
            for request in self._open.copy().values():
                request.remind()

    def _take_line(self, message: Any) -> None:
        if isinstance(message, list) and message and self._version == _WITH_BATCHES:
            batch = Batch(self._wire, len(message))
            for each in message:
                self._take(each, batch)
        else:
            self._take(message, lambda reply: self._wire.send(reply) if reply else None)

    def _take(self, message: Any, deliver: Deliver) -> None:
        if not isinstance(message, dict):
            fault = Fault(rpc.INVALID_REQUEST, "a message must be one JSON object")
            return deliver((message if isinstance(message, Fault) else fault).reply_to(None))
        if "method" not in message and ("result" in message or "error" in message):
            return deliver(None)  # the server asks nothing, and a reply is never answered
        request_id = message["id"] if _is_id(message.get("id")) else None
        try:
            method, params = message.get("method"), message.get("params")
            if message.get("jsonrpc") != "2.0" or not isinstance(method, str):
                raise Fault(rpc.INVALID_REQUEST, 'a message needs "jsonrpc": "2.0" and a method')
            if "id" not in message:
                self._hear(method, params)
                deliver(None)
            elif request_id is None:
                raise Fault(rpc.INVALID_REQUEST, "an id must be text or a whole number")
            else:
                self._answer(request_id, method, _object(params, "params"), deliver)
        except Fault as fault:
            deliver(fault.reply_to(request_id))

    def _hear(self, method: str, params: Any) -> None:
        if method == "notifications/cancelled" and isinstance(params, dict):
            request_id: Any = params.get("requestId")
            if _is_id(request_id) and (request := self._open.pop(request_id, None)):
                request.close(None)

    def _answer(self, request_id: str | int, method: str, params: Json, deliver: Deliver) -> None:
        meta = _object(params.get("_meta"), "_meta")
        is_stateless = self._is_stateless(method, meta)
        reply = partial(_reply, request_id, is_stateless)
        if method == "initialize":
            deliver(reply(self._shake_hands(params)))
        elif method == "ping" and not is_stateless:
            deliver(reply({}))
        elif method == "server/discover":
            deliver(reply({"supportedVersions": _STATELESS, **_OFFER, **_UNCACHED}))
        elif method == "tools/list":
            tools = {"tools": list(self._tools.catalog.values())}
            deliver(reply(tools | _UNCACHED if is_stateless else tools))
        elif method == "tools/call":
            token = meta.get("progressToken")
            request = Request(self._wire, token if _is_id(token) else None, deliver)
            self._accept(request_id, request, params, reply)
        else:
            raise Fault(rpc.METHOD_NOT_FOUND, f"there is no method {brief(method)}")

    def _is_stateless(self, method: str, meta: Json) -> bool:
        version = meta.get(_META + "protocolVersion")
        if method == "initialize":
            return False
        if version is None and method not in ("server/discover", "tools/list", "tools/call"):
            return False
        if self._version and version in (None, self._version) and method != "server/discover":
            return False
        if isinstance(version, str) and version not in _STATELESS:
            data = {"supported": _STATELESS, "requested": version}
            raise Fault(rpc.UNSUPPORTED_VERSION, "that protocol version is not supported", data)
        if not (isinstance(version, str) and type(meta.get(_META + "clientCapabilities")) is dict):
            raise Fault(
                rpc.INVALID_PARAMS,
                f"send initialize first, or give {_META}protocolVersion and "
                f"{_META}clientCapabilities in _meta",
            )
        return True

    def _shake_hands(self, params: Json) -> Json:
        if not isinstance(wanted := params.get("protocolVersion"), str):
            raise Fault(rpc.INVALID_PARAMS, "initialize needs a protocolVersion")
        self._version = wanted if wanted in _HANDSHAKE else _HANDSHAKE[-1]
        return {"protocolVersion": self._version, "serverInfo": _IDENTITY, **_OFFER}

    def _accept(
        self, request_id: str | int, request: Request, params: Json, reply: Callable[[Json], Json]
    ) -> None:
        name, arguments = params.get("name"), _object(params.get("arguments"), "arguments")
        if not isinstance(name, str) or name not in self._tools.catalog:
            hint = did_you_mean(name, self._tools.catalog) if isinstance(name, str) else ""
            raise Fault(rpc.INVALID_PARAMS, f"there is no tool {brief(name)}{hint}")
        if self._open.setdefault(request_id, request) is not request:
            raise Fault(rpc.INVALID_REQUEST, "a request with this id is still open")

        def is_unwanted() -> bool:
            is_gone = self._is_abandoned or self._wire.is_broken
            return is_gone or self._stop.is_set() or not request.is_open

        def job() -> None:
            if not request.is_open:
                return
            try:
                data = self._tools.call(name, arguments, Caller(is_unwanted, request.report))
                message = reply(_tool_result(data))
            except Exception as error:  # a fault of ours must not end the other calls
                cause = f"{name} failed: {Masker()(describe(error))}"
                logger.error("%s", cause)
                message = Fault(rpc.INTERNAL_ERROR, cause).reply_to(request_id)
            if request.is_open:
                self._open.pop(request_id, None)  # first, since the client may use the id again
            request.close(message)

        self._quick.put(partial(self._runs.put, job) if name in RUNS else job)


def _is_id(value: object) -> bool:
    return type(value) in (str, int)


def _object(value: Any, name: str) -> Json:
    if not isinstance(value, dict | None):
        raise Fault(rpc.INVALID_PARAMS, f"{name} must be an object")
    return value or {}


def _reply(request_id: str | int, is_stateless: bool, result: Json) -> Json:
    if is_stateless:
        result = {"resultType": "complete", **result, "_meta": {_META + "serverInfo": _IDENTITY}}
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def _tool_result(data: Json) -> Json:
    """Many clients show a model only the text, so that holds all of it."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False)
    content = [{"type": "text", "text": text}]
    return {"content": content, "structuredContent": data, "isError": not data["success"]}
