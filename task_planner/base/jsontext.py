"""Reading JSON as people really save it, with the place and the cause of what is wrong."""

import codecs
import json
import os
import re

from ..errors import PlanFormatError
from .hints import Any
from .system import patiently
from .text import brief, visible

MAX_FILE_BYTES = 2**30

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_KEY_OR_BRACE = r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]'


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    with patiently(lambda: open(path, "rb")) as file:
        size = os.fstat(file.fileno()).st_size
        check_size(size, path)
        data = file.read(-1 if size else MAX_FILE_BYTES + 1)  # a pipe has no size
    check_size(len(data), path)
    return data


def check_size(size: int, path: str | os.PathLike[str]) -> None:
    if size > MAX_FILE_BYTES:
        raise PlanFormatError(f"{visible(str(path))}: too large; the limit is 1 GiB a file")


def read_text(path: str | os.PathLike[str]) -> str:
    return decode(read_bytes(path), str(path))


def decode(data: bytes, source: str) -> str:
    """Decode UTF-8 or UTF-16, with or without a byte order mark."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8")
    if encoding == "utf-8" and data[:2].count(0) == 1 and len(data) > 1:
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        cut = error.end == len(data) and error.reason != "invalid start byte"
        cause = "the file is cut off" if cut else "save the file with the encoding UTF-8"
        raise PlanFormatError(
            f"{visible(source)}: line {line}: byte 0x{data[error.start]:02x} is not "
            f"{encoding.upper()}; {cause}"
        ) from None


def parse_json(text: str, source: str) -> Any:
    """Parse JSON, or raise `PlanFormatError`. A duplicate key is an error."""
    try:
        return json.loads(text, object_pairs_hook=_object)
    except _DuplicateKey:
        key, position = _find_duplicate(text)
        problem = f"{_place(text, position)}: duplicate key {brief(key)}; keep one of them"
    except json.JSONDecodeError as error:
        problem = _explain(text, error)
    except RecursionError:
        from .values import MAX_DEPTH  # late: it is slow to load

        problem = f"nested more than {MAX_DEPTH} deep"
    except ValueError:
        problem = "holds a number with too many digits"
    raise PlanFormatError(f"{visible(source)}: {problem}")


class _DuplicateKey(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) != len(pairs):
        raise _DuplicateKey
    return found


def _find_duplicate(text: str) -> tuple[str, int]:
    scopes: list[set[str]] = []
    for match in re.finditer(_KEY_OR_BRACE, text):
        if match[0] == "{":
            scopes.append(set())
        elif match[0] == "}":
            scopes.pop()
        elif match[2]:
            key = json.loads(match[1])
            if key in scopes[-1]:
                return key, match.start()
            scopes[-1].add(key)
    raise AssertionError("the parser saw a duplicate key")


def _explain(text: str, error: json.JSONDecodeError) -> str:
    if not text.strip():
        return "the file is empty"
    rest = text[error.pos : error.pos + 20]
    ends_here = error.pos + 20 >= len(text) and re.fullmatch(r"[\w.+\\-]*\s*", rest)
    if (
        error.pos
        and (ends_here or error.msg.startswith("Unterminated"))
        and "Extra" not in error.msg
    ):
        return f"{_place(text, len(text))}: the JSON ends too early; the file is cut off"
    cause = error.msg.removesuffix(" at")
    return f"{_place(text, error.pos)}: not valid JSON: {cause}, at {brief(rest)}"


def _place(text: str, position: int) -> str:
    line = text.count("\n", 0, position) + 1
    column = position - text.rfind("\n", 0, position)
    return f"line {line}, column {column}"
