"""JSON values: the strict form of parameters, the forgiving form of results, and hashes."""

import dataclasses
import datetime
import enum
import gc
import hashlib
import json
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .text import brief

MAX_DEPTH = 100
MAX_RESULT_BYTES = 16 * 2**20
UNSTORABLE = "$unstorable"
_MAX_INT_BITS = 14_000  # Python reads and writes at most 4,300 digits

canonical = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), allow_nan=False, check_circular=False
).encode


def digest(value: Any) -> str:
    """Return the SHA-256 of a value's canonical JSON."""
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def batches(items: list[Any]) -> Iterator[list[Any]]:
    """Cut a list into pieces that are quick to encode, and small to hold."""
    return (items[start : start + 1000] for start in range(0, len(items), 1000))


@contextmanager
def no_collection() -> Iterator[None]:
    """Pause the cycle collector while many objects are made, none of which is garbage.

    It would scan them all again and again, which doubles the time for a step of a long plan.
    """
    was_on = gc.isenabled()
    try:
        if was_on:  # else another thread may be about to turn it on, and must have the last word
            gc.disable()
        yield
    finally:
        if was_on:
            gc.enable()


def clone(value: Any) -> Any:
    """Copy a value that is known to be JSON."""
    if type(value) is dict:
        copy = value.copy()
        for key, item in value.items():
            if type(item) is dict or type(item) is list:
                copy[key] = clone(item)
        return copy
    if type(value) is list:
        return [clone(item) for item in value]
    return value


def strings_in(value: Any) -> Iterator[str]:
    """Yield every string in a JSON value, keys aside."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def strict_json(value: Any, depth: int = 0) -> Any:
    """Copy a JSON value; tuples become lists and paths strings. Raise `ValueError` otherwise."""
    kind = type(value)
    if kind is str or kind is bool or value is None or (kind is int and abs(value) < 2**63):
        return value
    if kind is dict or isinstance(value, list | tuple | Mapping):
        if depth >= MAX_DEPTH:
            raise ValueError(f"is nested more than {MAX_DEPTH} deep, or contains itself")
        if kind is not dict and isinstance(value, list | tuple):
            return [strict_json(item, depth + 1) for item in value]
        copy = {}
        for key, item in value.items():
            if not isinstance(key, str):
                raise ValueError(f"has the key {brief(key)}, but keys must be strings")
            copy[key if type(key) is str else str.__str__(key)] = strict_json(item, depth + 1)
        return copy
    if isinstance(value, int) and value.bit_length() <= _MAX_INT_BITS:
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise ValueError(f"holds {brief(value)}, which JSON cannot hold")


def stored_form(value: Any, room: int = MAX_RESULT_BYTES) -> tuple[Any, int]:
    """Return the JSON form of any value, and about how many bytes it takes. Never raises.

    A part that JSON cannot hold becomes `{"$unstorable": description}`; so does the whole
    value if it needs more than `room` bytes.
    """
    converter = _Converter(room)
    try:
        return converter.convert(value, 0), room - converter.room
    except _TooLarge:
        return {UNSTORABLE: f"{type(value).__name__}, too large to store"}, 0


def find_unstorable(value: Any, *, deep: bool = True) -> str | None:
    """Return the description of the first part of a stored value that was not kept."""
    if isinstance(value, dict) and UNSTORABLE in value:
        return str(value[UNSTORABLE])
    if deep and isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return next(filter(None, map(find_unstorable, items)), None)
    return None


class _TooLarge(Exception):
    pass


class _Converter:
    __slots__ = ("room", "parents")

    def __init__(self, room: int) -> None:
        self.room = room
        self.parents: set[int] = set()

    def convert(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is str:
            plain = value.isascii() and value.isprintable()
            self.room -= 4 + (len(value) if plain or len(value) > self.room else _size(value))
        else:
            self.room -= 8 + (value.bit_length() // 3 if kind is int else 0)
        if self.room < 0:
            raise _TooLarge
        if kind is str or kind is bool or value is None:
            return value
        if kind is int and value.bit_length() <= _MAX_INT_BITS:
            return value
        if depth >= MAX_DEPTH - 1 or id(value) in self.parents:
            return {UNSTORABLE: "nested too deep, or inside itself"}
        self.parents.add(id(value))
        try:
            return self._convert_object(value, depth)
        except _TooLarge:
            raise
        except Exception:  # a result's own methods can raise anything
            return {UNSTORABLE: kind.__name__}
        finally:
            self.parents.discard(id(value))

    def _convert_object(self, value: Any, depth: int) -> Any:
        if type(value) is dict or isinstance(value, Mapping):
            copy = {self._key(key): self.convert(item, depth + 1) for key, item in value.items()}
            if len(copy) != len(value):
                raise ValueError("two keys have the same text")
            return copy
        if isinstance(value, list | tuple):
            return [self.convert(item, depth + 1) for item in value]
        if isinstance(value, set | frozenset):
            items = [self.convert(item, depth + 1) for item in value]
            return sorted(items, key=lambda v: (0, v) if type(v) in (int, float) else (1, str(v)))
        if isinstance(value, int | float) and not isinstance(value, enum.Enum):
            return strict_json(value)
        return self.convert(_simpler(value), depth + 1)

    def _key(self, key: Any) -> str:
        form = self.convert(key, 0)
        if type(form) is str:
            return form
        if isinstance(form, dict | list):
            raise ValueError("a key has no text form")
        return json.dumps(form)


def _size(text: str) -> int:
    return len(json.dumps(text))


def _simpler(value: Any) -> Any:
    """Return a value that is one step closer to JSON, or raise `ValueError`."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "model_dump"):
        try:
            return value.model_dump(mode="json")
        except (TypeError, ValueError):
            return value.model_dump()
    return strict_json(value)
