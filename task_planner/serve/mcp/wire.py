"""JSON-RPC, one message a line, on standard streams that nothing else in the process can reach."""

import json
import os
import re
import threading
from collections.abc import Iterator
from typing import Any

MOST_BYTES = 16 * 2**20  # of one message

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
UNSUPPORTED_VERSION = -32022

Json = dict[str, Any]

_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")  # JSON allows them, but some readers split there


class Fault(Exception):
    """A message that gets an error instead of a result."""

    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        super().__init__(message)
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})

    def reply_to(self, request_id: object) -> Json:
        return {"jsonrpc": "2.0", "id": request_id, "error": self.error}


class Wire:
    """Takes standard input and output for the rest of the process's life.

    All other code, and every child, then reads an empty input and prints to standard error. The
    streams are never given back, since a step's thread or exit handler may print at any time.
    """

    def __init__(self) -> None:
        self._input = open(os.dup(0), "rb")  # noqa: SIM115
        self._output = os.dup(1)
        self._lock = threading.Lock()
        self.is_broken = False  # nobody reads the output any more
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    def messages(self) -> Iterator[Any]:
        """Yield each line's JSON value, or a `Fault` for a line that has none."""
        while line := self._input.readline(MOST_BYTES + 1):
            if len(line) > MOST_BYTES and not line.endswith(b"\n"):
                while line and not line.endswith(b"\n"):
                    line = self._input.readline(2**16)
                yield Fault(INVALID_REQUEST, f"a message may have {MOST_BYTES >> 20} MiB at most")
            elif line.strip():
                yield _parse(line)

    def send(self, message: Json | list[Json]) -> None:
        """Write one whole line, from any thread."""
        text = json.dumps(message, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        text = _LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
        # Half a surrogate pair, even if escaped, makes a strict client drop the whole message.
        data = memoryview(text.encode("utf-8", "replace") + b"\n")
        with self._lock:
            try:
                while data:
                    data = data[os.write(self._output, data) :]
            except OSError:
                self.is_broken = True


def _parse(line: bytes) -> Any:
    try:
        return json.loads(line.decode("utf-8-sig"))
    except RecursionError:
        return Fault(PARSE_ERROR, "the message is nested too deeply")
    except ValueError as error:
        return Fault(PARSE_ERROR, f"the line is not JSON in UTF-8: {error}")
