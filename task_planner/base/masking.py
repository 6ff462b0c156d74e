"""Keeping secrets and credentials out of what is stored, shown or sent to a model."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Any

from .credentials import AUTHORIZATION, cookies_in, credentials_in, mask_parameters
from .secret_parts import LARGE, Extent, secret_parts
from .text import MASK

# A word or number below this length, such as "read" or 3600, is masked only where it stands alone.
_WORD = 8
# A long secret is known by overlapping pieces, because error messages often cut a value short.
# Those of prose and addresses are twice as long, since other text shares parts with them.
_PIECE = 16
_MOST_PIECES = 200_000  # of one secret; past that they lie further apart, except at its two ends
_END = 4096
_UNQUOTED = re.compile(r"[A-Za-z0-9_.~-]*")
# The fields of a plan, a step or an event that may echo a credential.
_PROSE = ("title", "description", "expected_output", "result", "error", "reason", "comment")


class Masker:
    """Hides the secrets that it was told, also where they are quoted or inside other text.

    `mask` hides only those. Calling the masker also hides whatever looks like a credential.
    Text under `shortest` characters occurs everywhere by chance, and is not hidden.
    """

    def __init__(self, secrets: Iterable[Any] = (), *, shortest: int = 4) -> None:
        self._shortest = shortest
        self._pieces: dict[str, tuple[str, int, Extent]] = {}  # in which text, and where in it
        self._starts: set[str] = set()  # of the pieces
        self._lengths: set[int] = set()
        self._heads: list[str] = []  # the first piece of each text
        self._sorted = 0  # how many of them there were when they were last sorted
        self._index(part for secret in secrets for part in secret_parts(secret))

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def add(self, secret: Any) -> None:
        """Remember a secret result and its parts."""
        self._index(secret_parts(secret))

    def learn(self, value: Any) -> "Masker":
        """Remember the credentials in a JSON value, to hide them where nothing names them."""
        found = credentials_in({"value": value})
        self._index((part, "pieces") for text in found for part in _with_inner_values(text))
        return self

    def __call__(self, value: Any) -> Any:
        return mask_parameters({"value": self.mask(value)})["value"]

    def mask_error(self, error: str) -> str:
        """Also hide what is surely a credential. The cause in `token: expired` stays."""
        error = self.mask(error)
        found = credentials_in({"error": error})
        sure = (text for text in found if len(text) >= _WORD and any(map(str.isdigit, text)))
        return str(Masker(sure).mask(error))

    def record(self, record: dict[str, Any]) -> dict[str, Any]:
        """Mask a plan, a step or an event that is given as a dict.

        Parameters are masked by their own names and shapes alone. Otherwise one step could hide
        the command of another by calling it a password.
        """
        masked = mask_parameters(record)
        masked |= {key: self(record[key]) for key in _PROSE if record.get(key)}
        for key in ("steps", "replaced"):
            if isinstance(record.get(key), list):
                masked[key] = [self.record(s) if type(s) is dict else self(s) for s in record[key]]
        return masked

    def mask(self, value: Any) -> Any:
        """Return a JSON value without the secrets."""
        if not self._pieces:
            return value
        if isinstance(value, str):
            return self._mask_text(value)
        if isinstance(value, list):
            return [self.mask(item) for item in value]
        if isinstance(value, dict):
            masked: dict[str, Any] = {}
            for key, item in value.items():
                key = key if len(key) < _WORD and key.isalpha() else self._mask_text(key)
                masked[f"{key} {len(masked)}" if key in masked else key] = self.mask(item)
            return masked
        return MASK if type(value) in (int, float) and str(value) in self._pieces else value

    def _index(self, texts: Iterable[tuple[str, Extent]]) -> None:
        distinct = dict.fromkeys(texts)
        total = sum(len(text) for text, _ in distinct)
        forms = {
            (form, extent): 2 * _PIECE if " " in text or "://" in text else _PIECE
            for text, extent in distinct
            if len(text) >= self._shortest
            for form in _forms(text, is_large=total > 10 * LARGE)
            if len(form) >= self._shortest
        }
        stride = sum(len(form) for form, _ in forms) // _MOST_PIECES
        for (form, extent), size in forms.items():
            self._heads.append(form[:size])
            for start in _offsets(len(form), size, stride) if extent == "pieces" else [0]:
                piece = form[start : start + size]
                if piece not in self._pieces or self._pieces[piece][2] != "pieces":
                    self._pieces[piece] = form, start, extent
                    self._starts.add(piece[: self._shortest])
                    self._lengths.add(len(piece))

    def _mask_text(self, text: str) -> str:
        parts: list[str] = []
        end = 0
        for start, stop in sorted([*self._echoes(text), *self._cut_short(text)]):
            if start > end or not parts:
                parts += text[end:start], MASK
            end = max(end, stop)
        return "".join(parts) + text[end:]

    def _echoes(self, text: str) -> Iterator[tuple[int, int]]:
        starts, width = self._starts, self._shortest
        if len(starts) < 100 and not any(start in text for start in starts):
            return
        position = end = 0
        while position < len(text):
            if text[position : position + width] in starts:
                for start, stop in self._spans_at(text, position, end):
                    yield start, stop
                    end = max(end, stop)
                position = max(position, end - 2 * _PIECE)  # another secret may overlap its end
            position += 1

    def _spans_at(self, text: str, position: int, floor: int) -> Iterator[tuple[int, int]]:
        """Find the pieces at a position, and follow each for as long as its secret goes on."""
        for length in self._lengths:
            if found := self._pieces.get(text[position : position + length]):
                form, offset, extent = found
                reach = max(0, min(offset, position - floor))
                before = text[position - reach : position][::-1]
                start = position - _common(before, 0, form[offset - reach : offset][::-1], 0)
                stop = position + _common(text, position, form, offset)
                is_enough = extent == "pieces" or stop - start == len(form)
                if is_enough and not _is_chance(text, start, stop, extent):
                    yield start, stop

    def _cut_short(self, text: str) -> Iterator[tuple[int, int]]:
        """Find the beginning of a secret before `...`, even if it is less than a piece."""
        for dots in re.finditer(r"\.{3,}", text) if "..." in text else ():
            if self._sorted < len(self._heads):
                self._heads, self._sorted = sorted(self._heads), len(self._heads)
            cut = dots.start()
            for start in range(max(0, cut - 2 * _PIECE), cut - max(self._shortest, 3) + 1):
                index = bisect_left(self._heads, head := text[start:cut])
                is_head = any(known.startswith(head) for known in self._heads[index : index + 1])
                if is_head and not _is_chance(text, start, cut, "pieces"):
                    yield start, cut


def _with_inner_values(credential: str) -> list[str]:
    """An echo may have a header's token without its scheme, or one cookie's value."""
    tokens = re.findall(AUTHORIZATION, credential)
    return [credential, *tokens, *(value for _, value in cookies_in(credential))]


def _offsets(length: int, size: int, stride: int) -> list[int]:
    last, close = max(0, length - size), size // 4
    offsets = [*range(0, last, max(close, stride)), last]
    if stride > close and length > LARGE:
        offsets += [*range(0, _END, close), *range(last - _END, last, close)]
    return offsets


def _common(one: str, at: int, other: str, other_at: int) -> int:
    """Return how many characters two texts share from these places on."""
    count, step = 0, 16
    while step:
        chunk = one[at + count : at + count + step]
        if len(chunk) == step and other.startswith(chunk, other_at + count):
            count, step = count + step, step * 2
        else:
            step //= 2
    return count


def _is_chance(text: str, start: int, stop: int, extent: Extent) -> bool:
    """Say whether a short match is just a part of a longer word, number or id."""
    before, after = text[max(0, start - 2) : start], text[stop : stop + 2]
    if extent == "alone":
        return bool(re.search(r"\w[:/.@-]?\Z", before) or re.match(r"[:/.@-]?\w", after))
    if stop - start >= _WORD:
        return False
    match, neighbours = text[start:stop], (before.removesuffix("-p")[-1:], after[:1])
    kinds = (str.isalpha, str.isdigit) if len(match) > 3 else (str.isalnum,)
    return any(alike(match) and any(map(alike, neighbours)) for alike in kinds)


def _forms(text: str, *, is_large: bool) -> set[str]:
    """Return a text as it is, and as JSON, Python and a URL would quote it."""
    if _UNQUOTED.fullmatch(text):
        return {text}
    forms = {text, json.dumps(text, ensure_ascii=False)[1:-1]}
    if is_large:
        return forms
    from urllib.parse import quote, quote_plus

    raw = text.encode("utf-8", "replace")
    forms |= {text.strip(), json.dumps(text)[1:-1], repr(text)[1:-1], repr(raw)[2:-1]}
    return forms | {quote(raw), quote(raw, safe=""), quote_plus(raw)}
