"""The page's door: who may ask, how much and for how long. It knows nothing of plans."""

import hmac
import json
import logging
import re
import secrets
import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from ...errors import PlanFormatError

logger = logging.getLogger(__name__)

MOST_BYTES = 2**16  # of a request's body
MOST_SECONDS = 10.0  # to send a whole request, and again to take its answer
MOST_CONNECTIONS = 64
# Any port, since a tunnel may have another. No other name, since DNS can point one here.
_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

Fields = dict[str, str]


class Answer(NamedTuple):
    body: str | dict[str, Any]  # HTML, or what is sent as JSON
    status: int = HTTPStatus.OK


Routes = Mapping[tuple[str, str], Callable[[Fields], Answer]]  # by method and path


def number_in(fields: Fields, name: str) -> int:
    if not re.fullmatch("[0-9]{1,11}", text := fields.get(name, "0")):
        raise PlanFormatError(f"{name} must be a whole number")
    return int(text)


class Door(socketserver.ThreadingTCPServer):
    """Listens on loopback. `policy` is the content security policy of every answer."""

    allow_reuse_address = sys.platform != "win32"  # where it would let another take the port
    daemon_threads = True
    request_queue_size = MOST_CONNECTIONS

    def __init__(self, port: int, routes: Routes, policy: str) -> None:
        self.token = secrets.token_urlsafe(32)
        self.policy = f"{policy}; frame-ancestors 'none'"
        self.routes = routes
        self._room = threading.BoundedSemaphore(MOST_CONNECTIONS)
        super().__init__(("127.0.0.1", port), _Visit)

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/?token={self.token}"

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._room.acquire(blocking=False)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._room.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(error := sys.exc_info()[1], OSError):  # or the browser has gone
            logger.warning("A request failed: %s", type(error).__name__)


class _Turned(Exception):
    """A request is turned away, with a status and the reason."""


class _Visit(BaseHTTPRequestHandler):
    server: Door
    timeout = MOST_SECONDS

    def handle(self) -> None:
        # The socket's own timeout starts anew with each byte.
        self._clock = threading.Timer(MOST_SECONDS, self._hang_up)
        self._clock.daemon = True
        self._clock.start()
        try:
            self.handle_one_request()
        finally:
            self._clock.cancel()

    def _hang_up(self) -> None:
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def do_GET(self) -> None:
        try:
            route, fields = self._admit()
        except _Turned as turned:
            return self.send_error(*turned.args)
        self._clock.cancel()
        try:
            body, status = route(fields)
        except Exception as error:  # its text may hold a credential, so only its kind is told
            logger.warning("The page failed with %s", type(error).__name__)
            return self.send_error(500, f"The page failed with {type(error).__name__}.")
        if isinstance(body, str):
            return self._send(status, "text/html; charset=utf-8", body)
        return self._send(status, "application/json", json.dumps(body))

    do_POST = do_GET

    def _admit(self) -> tuple[Callable[[Fields], Answer], Fields]:
        is_post, hosts = self.command == "POST", self.headers.get_all("Host", [])
        if len(hosts) != 1 or not _HOST.fullmatch(hosts[0]):
            raise _Turned(403, "This page answers only to 127.0.0.1 and localhost.")
        origins, own = self.headers.get_all("Origin", []), [f"http://{hosts[0]}"]
        if origins != own and (origins or is_post):
            raise _Turned(403, "This page takes requests only from itself.")
        path, _, query = self.path.partition("?")
        fields = _fields(query)
        if not hmac.compare_digest(ascii(fields.get("token", "")), ascii(self.server.token)):
            raise _Turned(403, "Open the address that serve printed, with its token.")
        if (self.command, path) not in self.server.routes:
            if any(path == known for _, known in self.server.routes):
                raise _Turned(405, "A change is made by POST, and anything else by GET.")
            raise _Turned(404, "There is no such page.")
        return self.server.routes[self.command, path], (self._form() if is_post else {}) | fields

    def _form(self) -> Fields:
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch("[0-9]{1,20}", length):
            raise _Turned(411, "The request must state its length.")
        if int(length) > MOST_BYTES:
            raise _Turned(413, f"A request can have at most {MOST_BYTES:,} bytes.")
        if len(body := self.rfile.read(int(length))) < int(length):
            raise _Turned(400, "The request was cut off.")
        return _fields(body.decode("utf-8", "replace"))

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        self._send(code, "text/plain; charset=utf-8", message or HTTPStatus(code).phrase)

    def _send(self, status: int, kind: str, text: str) -> None:
        data = text.encode()
        self.send_response_only(status)
        headers = {"Content-Type": kind, "Content-Length": str(len(data)), **_HEADERS}
        for name, value in {**headers, "Content-Security-Policy": self.server.policy}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since each address holds the token."""


def _fields(text: str) -> Fields:
    """A file's name need not be UTF-8."""
    try:
        return dict(parse_qsl(text, errors="surrogateescape", max_num_fields=20))
    except ValueError:
        raise _Turned(400, "The request has too many fields.") from None
