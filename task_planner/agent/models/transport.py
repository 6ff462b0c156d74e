"""Posting JSON to a model's server: bounded, retried, and with the key kept to that server."""

import json
import logging
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...base.arguments import require, require_count
from ...base.credentials import cookies_in
from ...base.text import MASK, visible
from ...errors import PlanFormatError
from .protocol import ModelError

MAX_REPLY_BYTES = 16 * 2**20
CONNECT_TIMEOUT = 5.0  # seconds; a reply may take minutes, but a host that is up answers at once
MAX_WAIT = 120.0  # seconds; if a server asks for more, the caller decides
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SECRET_NAME = re.compile("auth|key|token|secret|cookie|sig|pass|cred|jwt|session", re.IGNORECASE)

log = logging.getLogger(__name__)


class Address(NamedTuple):
    url: str
    shown: str  # without the query, which may hold a key
    host: str
    loopback: bool
    encrypted: bool


def parse_address(base_url: str, path: str, query: Mapping[str, Any] | None = None) -> Address:
    """Join a base URL and an API path. Errors do not quote the URL, which may hold a key."""
    from urllib.parse import urlencode, urlsplit

    problem = "base_url must be an http or https URL, such as http://localhost:11434/v1"
    if not isinstance(base_url, str) or not re.fullmatch("[!-~]+", base_url.strip()):
        raise PlanFormatError(problem)
    try:
        parts = urlsplit(base_url.strip())
        host = parts.hostname
        if parts.scheme not in ("http", "https") or not host or parts.port == 0:
            raise ValueError
        host.encode("idna")
    except ValueError:
        raise PlanFormatError(problem) from None
    if "@" in parts.netloc:
        raise PlanFormatError("base_url must not hold a user or password; use api_key or headers")
    # People paste the root of the server, of its API, or the whole endpoint.
    root = parts.path.rstrip("/").removesuffix(path)
    root = root.removesuffix("/v1") if path.startswith("/v1/") else root or "/v1"
    shown = f"{parts.scheme}://{parts.netloc}{root}{path}"
    asked = "&".join(filter(None, [parts.query, urlencode(query or {}, doseq=True)]))
    url = f"{shown}?{asked}" if asked else shown
    return Address(url, shown, host, _is_loopback(host), parts.scheme == "https")


def _is_loopback(host: str) -> bool:
    from ipaddress import ip_address

    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class Endpoint:
    """One URL, and the headers that go to it and nowhere else."""

    def __init__(
        self, address: Address, headers: Mapping[str, str], timeout: float, max_retries: int
    ) -> None:
        in_range = type(timeout) in (int, float) and 0 < timeout <= 86_400
        require(in_range, "timeout", "seconds, up to a day", timeout)
        require_count("max_retries", max_retries, 0)
        for name, value in headers.items():
            # http.client would refuse these too, but it quotes the value.
            if not (isinstance(name, str) and _HEADER_NAME.fullmatch(name)):
                raise PlanFormatError("headers has a name that HTTP does not allow")
            if not (isinstance(value, str) and value.isascii() and value.isprintable()):
                raise PlanFormatError(f"the {name} header must be one line of ASCII text")
        self.address = address
        self._headers = {"Content-Type": "application/json", "User-Agent": "task-planner"}
        self._headers.update(headers)
        self._timeout = timeout
        self._max_retries = max_retries

    def quote(self, text: str) -> str:
        """Return a server's words fit for a message: without keys, short and on one line."""
        from urllib.parse import parse_qsl

        query = parse_qsl(self.address.url.partition("?")[2])
        for name, value in (*self._headers.items(), *query):
            parts = value.split(";") if _SECRET_NAME.search(name) else ()  # cookies come in lists
            keys = [part.split()[-1] for part in parts if part.strip()]
            keys += [inner for key in keys for _, inner in cookies_in(key)]
            for key in map(re.escape, keys):
                # A stand-in such as "x", which local servers take, is also a part of words.
                text = re.sub(key if len(key) >= 8 else rf"(?<!\w){key}(?!\w)", MASK, text)
        text = " ".join(text.split())
        return visible(text[:500]) + ("..." if len(text) > 500 else "")

    def post(self, body: dict[str, Any]) -> dict[str, Any]:
        """Return the server's JSON object, retrying what may pass. Raise `ModelError`."""
        from random import uniform

        data = json.dumps(body).encode()
        retries = 0
        while True:
            headers: Mapping[str, str] = {}
            try:
                status, headers, raw = self._exchange(data)
                return self._read(status, raw)
            except ModelError as error:
                if retries == self._max_retries or not _may_pass(error, headers):
                    raise
                wait = _asked_wait(headers)
                if wait is None:
                    wait = 0.5 * 2 ** min(retries, 4) * uniform(0.75, 1)
                if wait > MAX_WAIT:
                    reason = f"{error}; it asks for a wait of {wait:.0f} s"
                    raise ModelError(error.code, reason, error.status) from None
                log.info("%s; trying again in %.1f s", error, wait)
            time.sleep(wait)
            retries += 1

    def _exchange(self, data: bytes) -> tuple[int, Mapping[str, str], bytes]:
        from http.client import HTTPException
        from urllib import request

        limit = min(CONNECT_TIMEOUT, self._timeout)

        def connected(socket: Any) -> None:
            nonlocal limit
            limit = self._timeout
            socket.settimeout(limit)

        # Built by hand, since the default opener follows redirects and takes the key along.
        opener = request.OpenerDirector()
        if not self.address.loopback:
            opener.add_handler(request.ProxyHandler())
        opener.add_handler(request.UnknownHandler())
        opener.add_handler(_handler(request.HTTPHandler, connected))
        if not self.address.loopback or self.address.encrypted:  # loading certificates is slow
            opener.add_handler(_handler(request.HTTPSHandler, connected))
        deadline = time.monotonic() + self._timeout
        post = request.Request(self.address.url, data, self._headers)
        try:
            with opener.open(post, timeout=limit) as response:
                return response.status, response.headers, self._receive(response, deadline)
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", None) or error
            late = isinstance(cause, TimeoutError)
            why = f"timed out after {limit:g} s" if late else self.quote(str(cause))
        raise ModelError("connection", f"no reply from {self.address.shown}: {why}")

    def _receive(self, response: Any, deadline: float) -> bytes:
        raw = bytearray()
        while chunk := response.read1(2**16):
            raw += chunk
            if len(raw) > MAX_REPLY_BYTES:
                reason = f"{self.address.shown} sent more than {MAX_REPLY_BYTES // 2**20} MiB"
                raise ModelError("bad_reply", reason)
            if time.monotonic() > deadline:  # a trickle never trips the socket's own timeout
                raise TimeoutError
        if response.length:
            raise ConnectionError("the connection closed in the middle of the reply")
        return bytes(raw)

    def _read(self, status: int, raw: bytes) -> dict[str, Any]:
        where = self.address.shown
        if 300 <= status < 400:
            reason = f"{where} redirects ({status}); set base_url to the final address"
            raise ModelError("server", reason, status)
        text = raw.decode("utf-8-sig", "replace")
        try:
            reply = json.loads(text)
        except (ValueError, RecursionError):
            reply = None
        error = _error_in(reply)
        if isinstance(error, dict):
            if status < 300 and re.fullmatch("[45][0-9][0-9]", str(error.get("code"))):
                status = int(error["code"])  # OpenRouter: the real status is inside a 200
            error = error.get("message") or json.dumps(error, ensure_ascii=False)
        if error or status >= 300:
            reason = f"{where} answered {status}: {self.quote(str(error or text)) or 'no reason'}"
            raise ModelError("server", reason, status)
        if not isinstance(reply, dict):
            raise ModelError("bad_reply", f"{where} sent no JSON object: {self.quote(text)!r}")
        return reply


def _handler(kind: Any, connected: Callable[[Any], None]) -> Any:
    """Return a urllib handler that hands over each socket once it is connected."""

    class Handler(kind):  # type: ignore[misc]
        def do_open(self, plain: Any, request: Any, **settings: Any) -> Any:
            class Connection(plain):  # type: ignore[misc]
                def connect(self) -> None:
                    super().connect()
                    connected(self.sock)

            return super().do_open(Connection, request, **settings)

    return Handler()


def _error_in(reply: Any) -> Any:
    """Find an error at the top of a reply, or in the choice that it broke off."""
    if not isinstance(reply, dict):
        return None
    choices = reply.get("choices")
    places = [reply, *(choices[:1] if isinstance(choices, list) else ())]
    return next((p["error"] for p in places if isinstance(p, dict) and p.get("error")), None)


def _may_pass(error: ModelError, headers: Mapping[str, str]) -> bool:
    if headers.get("x-should-retry") in ("true", "false"):
        return headers["x-should-retry"] == "true"
    status = error.status or 0
    return error.code == "connection" or status in (408, 409, 429) or status >= 500


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    for name, per_second in ("retry-after-ms", 1000), ("retry-after", 1):
        value = headers.get(name, "").strip()
        if re.fullmatch(r"[0-9]+(\.[0-9]*)?", value):
            return float(value) / per_second
    try:
        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None
