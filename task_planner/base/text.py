"""Showing untrusted text, so that it stays text."""

import json
import re

MASK = "••••"

# Letters and marks that count as printable but draw nothing.
_BLANK = (
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


def visible(text: str) -> str:
    """Return `text` on one line, with control, bidirectional and blank characters escaped."""
    if text.isprintable() and (text.isascii() or not re.search(_BLANK, text)):
        return text
    is_blank = re.compile(_BLANK).match
    return "".join(c if c.isprintable() and not is_blank(c) else ascii(c)[1:-1] for c in text)


def as_text(value: object) -> str:
    """Return what a value becomes when it is referred to inside text."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def brief(value: object, width: int = 60) -> str:
    """Return a short, visible description of a value, for a message."""
    if isinstance(value, str):
        return visible(repr(value[:width])) + ("..." if len(value) > width else "")
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    if value is None or isinstance(value, int | float):
        return repr(value)
    return f"a value of type {visible(type(value).__name__)}"


def listing(names: list[str], most: int = 10) -> str:
    """Join names with commas, and count those past the first few."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def size_text(size: int) -> str:
    """Return a number of bytes as a person reads it, such as "3.1 MB"."""
    for power, unit in ((4, "TB"), (3, "GB"), (2, "MB"), (1, "kB")):
        if (amount := size / 1000**power) >= 1 or (power > 1 and amount >= 0.9995):
            return f"{amount:.{int(amount < 9.95)}f} {unit}"
    return f"{size} byte{'s' * (size != 1)}"
