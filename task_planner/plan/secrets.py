"""Keeping secret results out of everything that is stored or shown."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from .text import MASK

# Shorter values occur everywhere by chance, so masking them would only destroy other results.
_SHORTEST = 4


class Masker:
    """Replaces the secrets that it was told, also where they are quoted or inside other text."""

    def __init__(self, secrets: Iterable[Any] = ()) -> None:
        self._secrets: set[str] = set()
        self._lengths: set[int] = set()
        for secret in secrets:
            self.add(secret)

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def add(self, secret: Any) -> None:
        from urllib.parse import quote, quote_plus

        for text in _leaves(secret):
            raw = text.encode("utf-8", "replace")
            quoted = (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
            escaped = (repr(text)[1:-1], quote(raw), quote(raw, safe=""), quote_plus(raw))
            for form in (text, text.strip(), *quoted, *escaped):
                if len(text) >= _SHORTEST <= len(form):
                    self._secrets.add(form)
                    self._lengths.add(len(form))

    def mask(self, value: Any) -> Any:
        """Return a copy of a JSON value without the secrets."""
        if isinstance(value, str):
            return self._mask_text(value)
        if isinstance(value, list):
            return [self.mask(item) for item in value]
        if isinstance(value, dict):
            return {self._mask_text(key): self.mask(item) for key, item in value.items()}
        return MASK if type(value) in (int, float) and str(value) in self._secrets else value

    def _mask_text(self, text: str) -> str:
        candidates: Iterable[str] = self._secrets
        if len(text) * len(self._lengths) < len(self._secrets):  # many secrets: look them up
            pieces = (text[i : i + n] for n in self._lengths for i in range(len(text) - n + 1))
            candidates = self._secrets.intersection(pieces)
        for secret in sorted((s for s in candidates if s in text), key=lambda s: (-len(s), s)):
            text = text.replace(secret, MASK)
        return text


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
