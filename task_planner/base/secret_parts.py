"""Taking a secret result apart: which texts in it must not be echoed, and which are harmless."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

from .credentials import (
    AUTHORIZATION,
    CLUE,
    cookies_in,
    credentials_in,
    is_credential_name,
    looks_random,
)
from .values import MAX_RESULT_BYTES, UNSTORABLE, stored_form
from .words import split_words, word_set

# Where a text is masked: any long piece of it, only the whole, or only a whole that stands alone.
Extent = Literal["pieces", "whole", "alone"]
# "wrapper" is a text whose credential was found in it; "field" is one of unknown meaning.
_Role = Literal["credential", "content", "field", "harmless", "wrapper"]

# Fields that say where, who or when, by their last word before `id` or `name`.
_HARMLESS = word_set("""
    account algorithm api app arn at aud audience az branch bucket client cloud cluster country
    created customer database datacenter db dialect domain driver duration endpoint engine env
    environment expiration expires expiry folder format group groups host hostname hosts id
    identifier ids in index instance iss issuer kind label language lease locale location login
    mode name namespace network org organisation organization owner partition port prefix profile
    project protocol provider queue realm region regions repo repository resource role roles schema
    scheme scope scopes server service site sslmode stage stages state status subdomain subnet
    subscription table team tenant tier timezone topic ttl type uri url user username version vpc
    warehouse workspace zone zones
    """)
_CONTENT = word_set("body code content data output payload result stdout text value")
_PLAIN = re.compile(r"[\w.+/-]*=*")
LARGE = 100_000  # characters; a larger secret is searched and indexed more coarsely
_SHORT_FIELD = 16
_SETTING = (
    r"(?:export |set )?\s*([A-Za-z_][\w.-]*)\s*(?:=(?!=)|:\s)\s*"
    r"""(?:"(.+)"|'(.+)'|(.+?))(?:\s#.*)?"""
)
# Wider than the shapes of `credentials`, since here a mask cannot hide a command.
_PASSWORDS = (
    r"://[^\s/:@]*:(\S{1,500})@",
    r"(?i)\bpassword (\S+)$",
    r"(?i)(?:password|passwd|pwd)(?: ?= ?|>)"
    r"""(?:"([^"]+)"|'([^']+)'|\{([^}]{1,500})\}|([^\s;<]+))""",
    r"(?m)^[^\s:]+:[\d*]+:[^\s:]+:[^\s:]+:(.+)",  # a line of .pgpass
    r"^[\w.@-]+:(?!//)(\S+)$",  # user:password
    r"^[\w.-]+:(?!//)(\S{1,500})@(?:\w+\([^()]*\))?/",  # a DSN of Go's MySQL driver
    r"^(?:jdbc:oracle:\w+:)?[\w.-]+/([^\s/]{1,500})@/*[\w.-]+:\d+[/:]",  # and of Oracle
    AUTHORIZATION,
)


def secret_parts(secret: Any) -> Iterator[tuple[str, Extent]]:
    """Yield the texts of a secret, and how far each is masked.

    The surer it is which part is the secret, the less the other parts hide.
    """
    parts = list(_parts(stored_form(secret, 4 * MAX_RESULT_BYTES, _reveal)[0], "content"))
    roles = {role for text, role in parts if len(text) > 3}
    is_found = bool(roles & {"credential", "content"}) or any(
        role == "field" and looks_random(text) for text, role in parts
    )
    for text, role in parts:
        if role == "wrapper":
            yield text, "whole"
        elif role == "field" and "credential" in roles and len(text) < _SHORT_FIELD:
            yield text, "alone"
        elif role != "harmless" or roles == {"harmless"}:
            yield text, "pieces"
        elif not is_found:
            yield text, "alone"


def _reveal(value: Any) -> Any:
    """Return the texts of a value that is not stored, but that an error may still quote."""
    if not isinstance(value, bytes | bytearray | memoryview):
        return value.get_secret_value()
    from base64 import b64encode

    raw = bytes(value)
    texts = [raw[:LARGE].hex(), b64encode(raw[:LARGE]).decode()]
    try:
        return [raw.decode(), *texts]
    except UnicodeDecodeError:
        return [repr(raw[:LARGE])[2:-1], raw[:LARGE].decode("utf-8", "replace"), *texts]


def _parts(value: Any, role: _Role) -> Iterator[tuple[str, _Role]]:
    if isinstance(value, dict) and UNSTORABLE not in value:
        label = value.get("name", value.get("Name"))  # as in {"name": "API_KEY", "value": ...}
        for key, item in value.items():
            if len(key) >= 12 and any(map(str.isdigit, key)):
                yield key, "content"
            name = label if key.lower() == "value" and isinstance(label, str) else key
            yield from _parts(item, _role_of(name[:200], role, isinstance(item, dict)))
    elif isinstance(value, list):
        for item in value:
            yield from _parts(item, role)
    elif isinstance(value, str) and not _PLAIN.fullmatch(value):
        inner = list(_inside(value, role))
        has_form = "\n" in value or "://" in value or value.lstrip().startswith(("{", "["))
        is_wrapper = has_form and len(value) <= LARGE and any(r == "credential" for _, r in inner)
        yield value, "wrapper" if is_wrapper and role != "harmless" else role
        yield from inner
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value), role


@lru_cache(maxsize=1024)
def _role_of(name: str, outer: _Role, is_object: bool = False) -> _Role:
    words = split_words(name)
    if len(words) > 1 and words[-1] in ("id", "ids", "name"):
        words.pop()
    if is_credential_name(name):
        return "credential"
    if not _HARMLESS.isdisjoint(words[-1:]) and not is_object:
        return "harmless"
    if outer == "credential":
        return outer
    return "field" if _CONTENT.isdisjoint(words[-1:]) else "content"


def _inside(text: str, role: _Role) -> Iterator[tuple[str, _Role]]:
    """Yield the parts of JSON, of lines of settings, or of a connection string."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            yield from _parts(json.loads(text, strict=False), role)
            return
    lines = text.strip().splitlines()
    for line in map(str.strip, lines):
        if len(line) > LARGE or (len(text) > LARGE and not CLUE.search(line.lower())):
            continue
        if not _PLAIN.fullmatch(line):
            yield from _credentials(line)
            for name, value in cookies_in(line):
                yield value, role if role == "credential" else _role_of(name, role)
        if setting := re.fullmatch(_SETTING, line):
            value = setting[2] or setting[3] or setting[4]
            kind = _role_of(setting[1], role)
            if len(lines) > 1 or kind == "credential":
                yield value, kind
            if looks_random(setting[1]):
                yield line, role
        elif len(lines) > 1 and not re.fullmatch(r"[#;].*|\[.*\]|-*|[\w-]+ ?[:=]", line):
            yield line, role


def _credentials(line: str) -> Iterator[tuple[str, _Role]]:
    from urllib.parse import unquote

    found = credentials_in({"text": line})
    found += [value for text in found for _, value in cookies_in(text)]
    found += [m[m.lastindex or 0] for shape in _PASSWORDS for m in re.finditer(shape, line)]
    if "://" in line:  # a webhook's address holds its token under no name
        found += filter(looks_random, re.findall(r"(?<=[/=])\w{16,}", line))
    for text in found:
        yield from ((form, "credential") for form in {text, unquote(text)})
