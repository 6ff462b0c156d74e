"""JSON values: the strict form of parameters, the forgiving form of results, and hashes."""

import dataclasses
import datetime
import enum
import hashlib
import json
import math
import os
import re
from collections.abc import Callable, Iterator, KeysView, Mapping, Sequence, Set, ValuesView
from typing import Any

from .text import brief

MAX_DEPTH = 100
MAX_RESULT_BYTES = 16 * 2**20
UNSTORABLE = "$unstorable"
_MAX_INT_BITS = 14_000  # Python reads and writes at most 4,300 digits
# Classes whose text says all that they hold, by package and name. A subclass counts too.
_TEXTUAL = frozenset(
    "uuid.UUID decimal.Decimal fractions.Fraction builtins.complex ipaddress._IPAddressBase "
    "zoneinfo.ZoneInfo datetime.timezone collections.UserString bson.ObjectId bson.Decimal128 "
    "ulid.ULID pydantic.AnyUrl pydantic_core.Url yarl.URL httpx.URL packaging.Version".split()
)
_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")

canonical = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), allow_nan=False, check_circular=False
).encode


def digest(value: Any) -> str:
    """Return the SHA-256 of a value's canonical JSON."""
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def slow_digest(secret: str, salt: str) -> str:
    """Return a hash from which a secret is slow to guess."""
    data = secret.encode("utf-8", "replace")
    return hashlib.pbkdf2_hmac("sha256", data, salt.encode(), 100_000, 16).hex()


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


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    """Return a copy of a JSON value in which each string, keys aside, is changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    return value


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
            if (name := _as_read_back(key)) in copy:
                raise ValueError(f"has two keys that JSON reads as the same one, {brief(name)}")
            copy[name] = strict_json(item, depth + 1)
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


def _as_read_back(key: str) -> str:
    """JSON reads the two halves of a surrogate pair as one character, which may be a key too."""
    if key.isascii() or not _SURROGATE_PAIR.search(key):
        return str.__str__(key)
    return key.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def stored_form(
    value: Any, room: int = MAX_RESULT_BYTES, other: Callable[[Any], Any] = strict_json
) -> tuple[Any, int]:
    """Return the JSON form of any value, and about how many bytes it takes. Never raises.

    A part that JSON cannot hold becomes `{"$unstorable": description}`; so does the whole
    value if it needs more than `room` bytes. `other` converts a value of no known kind, or raises.
    """
    if type(value) is dict and (size := _flat_size(value)) <= room:
        return value.copy(), int(size)
    converter = _Converter(room, other)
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


def _flat_size(value: dict[Any, Any]) -> float:
    """Size up the usual result, a dict of scalars, as `_Converter` would. Any other is huge."""
    size = 8
    for key, item in value.items():
        kind = type(item)
        if not (type(key) is str and key.isascii() and key.isprintable()):
            return math.inf
        if kind is str and item.isascii() and item.isprintable():
            size += 8 + len(key) + len(item)
        elif kind is bool or item is None:
            size += 12 + len(key)
        elif kind is int and item.bit_length() <= _MAX_INT_BITS:
            size += 12 + len(key) + item.bit_length() // 3
        else:
            return math.inf
    return size


class _TooLarge(Exception):
    pass


class _Converter:
    __slots__ = ("room", "other", "parents")

    def __init__(self, room: int, other: Callable[[Any], Any]) -> None:
        self.room = room
        self.other = other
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
            copy = {self._key(k, value): self.convert(item, depth + 1) for k, item in value.items()}
            if len(copy) != len(value):
                raise ValueError("two keys have the same text")
            return copy
        if isinstance(value, list | tuple | KeysView | ValuesView) or _is_sequence(value):
            return [self.convert(item, depth + 1) for item in value]
        if isinstance(value, Set):
            items = [self.convert(item, depth + 1) for item in value]
            return sorted(items, key=lambda v: (0, v) if type(v) in (int, float) else (1, str(v)))
        if isinstance(value, int | float) and not isinstance(value, enum.Enum):
            return strict_json(value)
        return self.convert(_simpler(value, self.other), depth + 1)

    def _key(self, key: Any, others: Mapping[Any, Any]) -> str:
        form = self.convert(key, 0)
        if type(form) is str:
            name = _as_read_back(form)
            return ascii(form)[1:-1] if name != form and name in others else name
        if isinstance(form, dict | list):
            raise ValueError("a key has no text form")
        return json.dumps(form)


def _size(text: str) -> int:
    return len(json.dumps(text))


def _classes(value: Any) -> set[str]:
    """Name a value's classes, so that none of them has to be imported."""
    return {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(value).__mro__}


def _is_sequence(value: Any) -> bool:
    is_text = isinstance(value, str | bytes | bytearray | memoryview)
    is_listed = isinstance(value, Sequence) and not is_text
    return is_listed and _classes(value).isdisjoint(_TEXTUAL | {"sqlite3.Row"})


def _simpler(value: Any, other: Callable[[Any], Any]) -> Any:
    """Return a value that is one step closer to JSON, or raise."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        seconds = f"{abs(value).total_seconds():f}".rstrip("0").removesuffix(".")
        return f"{'-' * (value.days < 0)}PT{seconds}S"  # ISO 8601, like a date
    if isinstance(value, str | os.PathLike):
        return strict_json(value)
    classes = _classes(value)
    if classes & _TEXTUAL:
        return str(value)
    if "sqlite3.Row" in classes:
        return dict(value)
    if "types.SimpleNamespace" in classes:
        return vars(value)
    if classes & {"numpy.generic", "numpy.ndarray"}:
        return value.tolist()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "model_dump"):
        try:
            return value.model_dump(mode="json")
        except (TypeError, ValueError):
            return value.model_dump()
    return other(value)
