"""JSON as people type it and models reply it: with a code fence, comments or trailing commas."""

import re
from contextlib import suppress
from typing import Any

from ..errors import PlanFormatError
from .jsontext import parse_json
from .text import visible

# Unclosed strings and comments match too, so that the text is scanned only once.
_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?'
_COMMENT = rf"{_STRING}|(//[^\n]*|#[^\n]*|/\*[\s\S]*?\*/)|/\*[\s\S]*"
_TRAILING_COMMA = rf"{_STRING}|[\[{{,]\s*,|(,)(?=\s*[\]}}])"
_FENCE = r"(?m)^[ \t]*(?:```|~~~)(.*)$"


def parse_lenient(text: str, source: str) -> Any:
    """Like `parse_json`. What is no JSON is blanked, so a message still has the true place."""
    with suppress(PlanFormatError):
        return parse_json(text, source)
    text = _unfence(re.sub(r"\r\n?", "\n", text), source)
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = re.sub(pattern, lambda match: _blank(match[0]) if match[1] else match[0], text)
    return parse_json(text, source)


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _unfence(text: str, source: str) -> str:
    """Keep the one fenced block of JSON, if the text has fences."""
    fences = list(re.finditer(_FENCE, text))
    ends = [fence.start() for fence in fences[1::2]] + [len(text)]
    blocks = [
        (opening.end(), end)
        for opening, end in zip(fences[::2], ends, strict=False)
        if re.fullmatch(r"(?i)[`~]*\s*(?:json\w*|js|javascript)?\s*", opening[1])
        and text[opening.end() : end].strip()
    ]
    if len(blocks) > 1:
        first, second = (text.count("\n", 0, start) + 1 for start, _ in blocks[:2])
        raise PlanFormatError(
            f"{visible(source)}: lines {first} and {second} both begin a code block; keep only one"
        )
    return _blank(text[: blocks[0][0]]) + text[slice(*blocks[0])] if blocks else text
