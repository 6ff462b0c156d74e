"""The journal's text: one event a line, each chained to the line before it by a hash."""

import hashlib
import hmac
import json
import re
from typing import Any

from ..errors import PlanFormatError, Refusal
from ..plan.events import VOTES

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_SEAL = ',"hash":"'
_PLAN = ',"plan":'


def whole_lines(text: str) -> str:
    """Drop a last record that was cut off, and end a whole one with its newline."""
    end = text.rfind("\n") + 1
    try:
        return text + "\n" if isinstance(json.loads(text[end:]), dict) else text[:end]
    except (ValueError, RecursionError):
        return text[:end]


def last_seal(text: str) -> str:
    """Return the end of the last record, which names its plan and holds its hash."""
    return text[text.rfind(_PLAN) :].strip()


def seals(text: str) -> set[str]:
    """Return the hashes of the records, without checking them."""
    return set(re.findall(_SEAL + '([0-9a-f]{64})"', text))


def is_damaged(text: str) -> bool:
    try:
        Journal(text, "", None, "")
    except PlanFormatError:
        return True
    return False


class Journal:
    """The records of one plan in a journal, which may hold those of earlier plans too.

    `last` is the seal of a record that is known to have been written.
    """

    def __init__(
        self, text: str, task_id: str, key: bytes | None, source: str, last: str = ""
    ) -> None:
        self._key = key
        self._source = f"the journal of {source}"
        self._suffix = _PLAN + _encode(task_id)
        self._last_hash = ""
        self._lines: list[tuple[int, str]] = []
        self.length = 0  # how many of the plan's events it holds
        self.read(text)
        self.cut_short = last.startswith(self._suffix + _SEAL) and last not in text

    def read(self, text: str) -> None:
        """Take in the lines that follow those that it has, and check their chain."""
        for number, line in enumerate(whole_lines(text).split("\n"), 1):
            if line := line.strip():
                body, _, seal = line.rpartition(_SEAL)
                self._last_hash = self._chain(body)
                if seal[:65] != self._last_hash + '"' or not seal.endswith('"}'):
                    raise self._damaged(number, "its hash does not match")
                if body.endswith(self._suffix):
                    self._lines.append((number, line))
                    self.length += 1

    def events_after(self, history: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Check that `history` and the journal agree, and return the events that it lacks."""
        later = []
        lines, self._lines = self._lines, []
        for seq, (number, line) in enumerate(lines, self.length - len(lines) + 1):
            try:
                event = json.loads(line)
                seal, mac = event.pop("hash"), event.pop("hmac", "")
                del event["plan"]
            except (ValueError, KeyError, RecursionError):
                raise self._damaged(number, "it is no record") from None
            if event.get("seq") != seq:
                raise self._damaged(number, f"it should hold event {seq}")
            if seq > len(history):
                if self._key and not hmac.compare_digest(ascii(mac), ascii(self._sign(seal))):
                    raise Refusal(
                        "unsigned", f"line {number} of {self._source} is not signed with this key"
                    )
                later.append(event)
            elif event != (ours := history[seq - 1]) and event != json.loads(_encode(ours)):
                raise PlanFormatError(
                    f"event {seq} of the plan differs from line {number} of {self._source}: one "
                    "of them was edited, or the journal belongs to another copy of this plan"
                )
        return later

    def extend(self, history: list[dict[str, Any]], unsigned: int = 0) -> str:
        """Return the lines for the events of `history` that the journal does not hold yet.

        The key does not vouch for a vote among the first `unsigned`, which anybody may have typed.
        """
        text = []
        for event in history[self.length :]:
            body = _encode(event)[:-1] + self._suffix
            self._last_hash = seal = self._chain(body)
            vouches = self._key and not (event["seq"] <= unsigned and event["type"] in VOTES)
            mac = f',"hmac":"{self._sign(seal)}"' if vouches else ""
            text.append(f'{body}{_SEAL}{seal}"{mac}}}\n')
        self.length = len(history)
        return "".join(text)

    def _chain(self, body: str) -> str:
        return hashlib.sha256((self._last_hash + body).encode()).hexdigest()

    def _sign(self, seal: str) -> str:
        return hmac.digest(self._key or b"", f"journal {seal}".encode(), "sha256").hex()

    def _damaged(self, number: int, why: str) -> PlanFormatError:
        return PlanFormatError(
            f"{self._source} is damaged at line {number}: {why}. Restore it, or move it away "
            "and check the unfinished steps by hand"
        )
