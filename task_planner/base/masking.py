"""Keeping secret results out of everything that is stored or shown."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from .text import MASK

# Shorter values occur everywhere by chance, so masking them would only destroy other results.
_SHORTEST = 4
# A word or number below this length, such as "read" or 3600, is masked only where it stands alone.
_WORD = 8
# A long secret is known in overlapping pieces, because error messages often cut a value short.
# Those of prose and addresses are twice as long, since other text shares parts with them.
_PIECE = 16


class Masker:
    """Replaces the secrets that it was told, also where they are quoted or inside other text."""

    def __init__(self, secrets: Iterable[Any] = ()) -> None:
        self._pieces: set[str] = set()
        self._lengths: dict[str, set[int]] = {}  # of the pieces, by how they start
        for secret in secrets:
            self.add(secret)

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def add(self, secret: Any) -> None:
        for text in _leaves(secret):
            for form in _forms(text) if len(text) >= _SHORTEST else ():
                size = 2 * _PIECE if " " in text or "://" in text else _PIECE
                last = max(0, len(form) - size)
                for start in (*range(0, last, size // 4), last):
                    piece = form[start : start + size]
                    self._pieces.add(piece)
                    self._lengths.setdefault(piece[:_SHORTEST], set()).add(len(piece))

    def mask(self, value: Any) -> Any:
        """Return a copy of a JSON value without the secrets."""
        if isinstance(value, str):
            return self._mask_text(value)
        if isinstance(value, list):
            return [self.mask(item) for item in value]
        if isinstance(value, dict):
            masked: dict[str, Any] = {}
            for key, item in value.items():
                key = key if _is_word(key) else self._mask_text(key)
                masked[f"{key} {len(masked)}" if key in masked else key] = self.mask(item)
            return masked
        return MASK if type(value) in (int, float) and str(value) in self._pieces else value

    def _mask_text(self, text: str) -> str:
        if len(self._lengths) < 100 and not any(start in text for start in self._lengths):
            return text
        parts: list[str] = []
        end = 0
        for start in range(len(text)):
            lengths = self._lengths.get(text[start : start + _SHORTEST])
            if lengths and (stop := self._match(text, start, lengths)) > end:
                if start > end or not parts:
                    parts += text[end:start], MASK
                end = stop
        return "".join(parts) + text[end:]

    def _match(self, text: str, start: int, lengths: set[int]) -> int:
        """Return where the longest piece at `start` ends, or 0."""
        for stop in sorted((start + length for length in lengths), reverse=True):
            if (piece := text[start:stop]) in self._pieces:
                alike = str.isdigit if piece.isdigit() else str.isalpha
                touches = alike(text[max(0, start - 1) : start]) or alike(text[stop : stop + 1])
                if not (touches and len(piece) < _WORD and alike(piece)):
                    return start + len(piece)
        return 0


def _is_word(text: str) -> bool:
    return len(text) < _WORD and text.isalpha()


def _forms(text: str) -> set[str]:
    from urllib.parse import quote, quote_plus

    raw = text.encode("utf-8", "replace")
    quoted = (json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text), repr(raw)[1:])
    forms = {text, text.strip(), quote(raw), quote(raw, safe=""), quote_plus(raw)}
    return {form for form in forms | {q[1:-1] for q in quoted} if len(form) >= _SHORTEST}


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (key for key in value if len(key) >= 12 and any(map(str.isdigit, key)))
        yield from _leaves(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
