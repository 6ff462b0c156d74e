"""Standard output for results, and standard error for the rest."""

import errno
import json
import os
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TextIO

from ..render.lines import COLUMNS, Line, Page, plain, width_of


class Stream:
    """Writes lines as the other end can show them. A terminal also has one passing line."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._lock = threading.RLock()
        self._passing = 0  # the columns that it takes now
        self.is_terminal = file.isatty()
        term = os.environ.get("TERM")
        has_colours = term != "dumb" and (os.name != "nt" or term or "WT_SESSION" in os.environ)
        colour = self.is_terminal and bool(has_colours) and not os.environ.get("NO_COLOR")
        self.page = Page(self._width(), file.encoding or "utf-8", colour)

    def _width(self) -> int | None:
        with suppress(OSError, ValueError):
            return os.get_terminal_size(self._file.fileno()).columns or COLUMNS
        return COLUMNS if self.is_terminal else None

    def show(self, lines: Iterable[Line], *, fold: bool = True) -> None:
        page = self.page if fold else replace(self.page, width=None)
        if text := page.format(lines):
            self.write(text + "\n")

    def say(self, text: str, tone: str = "") -> None:
        self.show([Line(text, tone=tone)])

    def flash(self, text: str) -> None:
        """Replace the passing line. It needs no escape code, so any terminal can do it."""
        if not self.is_terminal:
            return
        room = (self._width() or COLUMNS) - 1
        text = self.page.encodable(plain(text[: room * 2]))[:room]
        while width_of(text) > room:
            text = text[:-1]
        with self._lock:
            if text or self._passing:
                before, self._passing = self._passing, width_of(text)
                self._send(f"\r{text}{' ' * (before - self._passing)}" + "\r" * (not text))

    def write(self, text: str) -> None:
        with self._lock:
            self.flash("")
            self._send(self.page.encodable(text))

    def _send(self, text: str) -> None:
        try:
            self._file.write(text)
            self._file.flush()
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:  # or every later flush would fail again
                os.dup2(nowhere.fileno(), self._file.fileno())
            # A reader that has gone, as `head` does, is no failure. A full disk is.
            is_closed_on_windows = os.name == "nt" and error.errno == errno.EINVAL
            if not (isinstance(error, BrokenPipeError) or is_closed_on_windows or self.is_terminal):
                raise


class Console:
    def __init__(self, wants_json: bool) -> None:
        self.out = Stream(sys.stdout)
        self.err = Stream(sys.stderr)
        self.wants_json = wants_json

    def report(self, data: dict[str, Any], lines: Iterable[Line] = ()) -> None:
        """Give a command's result in the form that was asked for. Both must be masked."""
        if self.wants_json:
            self.out.write(json.dumps(data, indent=2) + "\n")
        else:
            self.out.show(lines)
