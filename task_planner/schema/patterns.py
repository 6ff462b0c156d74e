"""The regular expressions of JSON Schema, which are those of JavaScript (ECMA-262)."""

import re
from functools import lru_cache

_SPACE = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_NOT_SPACE = (
    r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e"
    r"\u2060-\u2fff\u3001-\ufefe\uff00-\U0010ffff"
)
# What Python spells differently: outside a class of characters, and inside one.
_OUTSIDE = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    r"\s": f"[{_SPACE}]",
    r"\S": f"[^{_SPACE}]",
    "[]": "(?!)",
    "[^]": r"[\s\S]",
    "(?<": "(?P<",
    "{,": r"\{,",
}
_INSIDE = {r"\s": _SPACE, r"\S": _NOT_SPACE, **{c: f"\\{c}" for c in "[&|~"}}
_ESCAPE = r"\\u\{\w{1,6}\}|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\c[A-Za-z]|\\k<\w+>|\\."
_TOKEN = rf"(?s){_ESCAPE}|\[(?:\\.|[^\]\\])*\]?|\(\?<(?=\w)|\{{,|."


@lru_cache(maxsize=512)
def compile_pattern(pattern: str) -> re.Pattern[str] | None:
    """Compile a pattern, or return None if Python has no such syntax."""
    # Flags in front are not JavaScript, but authors write them, and they change these two.
    flags = re.match(r"(?:\(\?([a-z]+)\))?", pattern)
    kept = {sign for flag, sign in ("m$", "s.") if flags and flag in (flags[1] or "")}
    try:
        tokens = re.findall(_TOKEN, pattern)
        return re.compile("".join(t if t in kept else _translate(t) for t in tokens), re.ASCII)
    except (re.error, ValueError, OverflowError, RecursionError):
        return None


def _translate(token: str) -> str:
    if token in _OUTSIDE or token[0] != "[":
        return _OUTSIDE.get(token) or _escape(token)
    # Beside an escape such as \w, or as the end of a range, a hyphen is itself.
    inner = re.sub(r"(-?\\[dDwWsS]-?)|(?<=[^^])(--)|\\.", _plain_hyphen, token[1:])
    return "[" + re.sub(rf"(?s){_ESCAPE}|.", lambda m: _INSIDE.get(m[0]) or _escape(m[0]), inner)


def _plain_hyphen(match: re.Match[str]) -> str:
    return match[1].replace("-", r"\-") if match[1] else r"-\-" if match[2] else match[0]


def _escape(token: str) -> str:
    if len(token) <= 2:
        return token
    if token[1] == "k":
        return f"(?P={token[3:-1]})"
    if token[1] == "c":
        return f"\\x{ord(token[2]) % 32:02x}"
    if token[2] == "{":
        return f"\\U{int(token[3:-1], 16):08x}"
    return bytes.fromhex(token.replace(r"\u", "")).decode("utf-16-be")
