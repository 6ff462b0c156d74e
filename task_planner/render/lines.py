"""Lines of a screen, and fitting them to a page: its width, its encoding and its colours."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..base.text import MASK, visible

COLUMNS = 80
GUTTER = "| "  # the label of each line of a value that has several

_COLOURS = {"title": "1", "note": "2", "error": "1;31", "bad": "31", "good": "32", "warning": "33"}
# Padding could push the rest of a command out of sight, or make it pass for a line of its own.
_PADDING = re.compile(r" {41,}|(?<=\S) {9,}")


class Line(NamedTuple):
    """`label` is the package's own wording. `text` and `right` may hold anything."""

    text: str = ""
    indent: int = 0
    label: str = ""
    right: str = ""
    tone: str = ""
    code: bool = False  # every character of the text counts
    omits: bool = False  # it stands for something that is not shown


def plain(text: str) -> str:
    """Return text on one line, with nothing in it that hides or moves other text."""
    return _PADDING.sub(lambda run: f"<{len(run[0]):,} spaces>", visible(text))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def width_of(text: str) -> int:
    """Return how many columns of a terminal the text takes."""
    return len(text) if text.isascii() else sum(map(_columns, text))


def _columns(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


@dataclass(frozen=True)
class Page:
    """Where lines are shown. Without a `width` they are never folded, so they can be searched."""

    width: int | None = None
    encoding: str = "utf-8"
    colour: bool = False

    def format(self, lines: Iterable[Line]) -> str:
        return "\n".join(self._paint(row, line.tone) for line in lines for row in self._rows(line))

    def encodable(self, text: str) -> str:
        """Escape what the page's encoding lacks."""
        if text.isascii():
            return text
        if not MASK.encode(self.encoding, "ignore"):
            text = text.replace(MASK, "*" * len(MASK))
        return text.encode(self.encoding, "backslashreplace").decode(self.encoding)

    def _paint(self, row: str, tone: str) -> str:
        return f"\x1b[{_COLOURS[tone]}m{row}\x1b[0m" if self.colour and tone and row else row

    def _rows(self, line: Line) -> list[str]:
        lead = " " * line.indent + line.label
        text, right = self.encodable(plain(line.text)), self.encodable(plain(line.right))
        rows = [lead + text if text else lead.rstrip()]
        if self.width and width_of(rows[0]) > self.width:
            # Left to the terminal, a folded row would start at the edge and could pass for a step.
            hanging = " " * (line.indent + 4)
            first, *rest = _fold(text, self.width - len(lead), self.width - len(hanging))
            rows = [lead + first, *(hanging + piece for piece in rest)]
        if right:
            edge = min(self.width or COLUMNS, COLUMNS) - width_of(right)
            if width_of(rows[0]) + 2 <= edge:
                rows[0] += " " * (edge - width_of(rows[0])) + right
            else:
                rows.append(" " * edge + right)
        return rows


def _fold(text: str, room: int, later_room: int) -> Iterator[str]:
    """Fold at a space. A fold inside a word ends in a backslash: `/a /b` is not `/a/b`."""
    start = 0
    while True:
        end, left = start, max(room, 10)
        while end < len(text) and (left := left - _columns(text[end])) >= 0:
            end += 1
        if end == len(text):
            yield text[start:]
            return
        space = text.rfind(" ", start, end + 1)
        if space > start and text[space - 1] != "\\":
            yield text[start:space]
            start = space + 1
        else:
            end -= 1
            while not _columns(text[end]):  # the backslash needs a column
                end -= 1
            yield text[start:end] + "\\"
            start = end
        room = later_room
