"""Putting a record into a prompt: with its secrets masked, bounded, and marked as data."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from ...base.text import visible

MOST_ROWS = 60
_DATA_ROOM = 24_000  # characters in one block of data
_LONGEST_CREDENTIAL = 4000


def clip(text: str, room: int, mask: Callable[[str], str] = str) -> str:
    """Keep both ends of a long text, since an error's cause is often last, and `mask` them."""
    if len(text) <= room:
        return mask(text)
    reach = room + _LONGEST_CREDENTIAL  # one that was cut in two would not be recognised
    head, tail = mask(text[:reach])[: room // 2], mask(text[-reach:])[room // 2 - room :]
    return f"{head} [{len(text) - room:,} characters cut] {tail}"


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def as_data(heading: str, rows: Iterable[Any], spell: Callable[[Any], str] = as_json) -> str:
    """Return the last rows, one a line, between marks that no row can forge."""
    rows = list(rows)
    shown = rows[-MOST_ROWS:]
    lines = [visible(spell(row)).replace("</", "<\\/") for row in shown]
    room = _fair_share([len(line) for line in lines])
    lines = [clip(line, room) for line in lines]
    if len(shown) < len(rows):
        lines.insert(0, f"[{len(rows) - len(shown):,} earlier lines cut]")
    return "\n".join([heading, "<data>", *lines, "</data>"])


def _fair_share(lengths: list[int]) -> int:
    """Return the room for one line, such that short lines leave what they spare to long ones."""
    room = _DATA_ROOM
    for index, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - index)):
            return share
        room -= length
    return _DATA_ROOM
