"""JSON as people type it and models reply it.

It may have a code fence, comments, trailing commas, or Python's quotes and constants.
"""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from ..errors import PlanFormatError
from .jsontext import parse_json
from .text import visible

# Unclosed strings and comments match too, so that the text is scanned only once.
_TOKEN = re.compile(
    r"""(?sx) (?P<space>\s*) (?:
        (?P<comment> (?://|\#)[^\n]* | /\*.*?\*/ )
      | "[^"\\]*(?:\\.[^"\\]*)*"(?=\s*[,:\]}])  # only one that ends well may span lines
      | "[^"\\\n]*(?:\\.[^"\\\n]*)*"?
      | '(?P<quoted>[^'\\\n]*(?:\\.[^'\\\n]*)*)' | '[^\n]*
      | /\*.* | ``` | \\. | [\w.+-]+ | \S | \Z
    )"""
)
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_REQUOTED = {"\\'": "'", '"': '\\"'}
_FENCE = r"(?m)^[ \t]*(?:```|~~~)(.*)$"


class Mended(NamedTuple):
    json: str  # what is no JSON is blanked, so that a message still has the true place
    end: int
    is_closed: bool


def parse_lenient(text: str, source: str) -> Any:
    """Like `parse_json`, for a text that holds one value."""
    with suppress(PlanFormatError):
        return parse_json(text, source)
    text = _unfence(re.sub(r"\r\n?", "\n", text), source)
    pieces, position = [], 0
    while position < len(text):
        piece, position, _ = mend(text, position)
        pieces.append(piece)
    return parse_json("".join(pieces), source)


def mend(text: str, start: int) -> Mended:
    """Respell the value at `start` as JSON, up to its closing bracket or a code fence."""
    pieces: list[str] = []
    depth, previous, comma = 0, "", None
    for match in _TOKEN.finditer(text, start):
        token = text[match.end("space") : match.end()]
        pieces += match["space"], _as_json(token, match)
        if not match["comment"]:
            if token in ("}", "]") and comma is not None:
                pieces[comma] = " "
            follows_value = previous not in ("{", "[", ",")
            comma = len(pieces) - 1 if token == "," and follows_value else None
            depth += (token in ("{", "[")) - (token in ("}", "]"))
            previous = token
        if depth <= 0 or token == "```":
            break
    return Mended("".join(pieces), match.end(), depth <= 0)


def _as_json(token: str, match: re.Match[str]) -> str:
    if match["comment"]:
        return _blank(token)
    if match["quoted"] is not None:
        inner = re.sub(r'\\.|"', lambda part: _REQUOTED.get(part[0], part[0]), match["quoted"])
        return f'"{inner}"'
    return _PYTHON_WORDS.get(token, token)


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
