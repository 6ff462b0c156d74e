"""Writing HTML. Whatever is not made here is text, and is escaped as it is for a terminal."""

import base64
import hashlib
import pkgutil
from collections.abc import Iterable
from functools import cache
from html import escape

from .lines import GUTTER, Line, plain

_VOID = ("input", "link", "meta")
_BULLETS = ("# ", GUTTER)  # labels that the style draws


class Html(str):
    """Markup that `tag` made."""


Content = str | None | Iterable["Content"]


def joined(*parts: Content) -> Html:
    return Html("".join(map(_markup, parts)))


def _markup(part: Content) -> str:
    if isinstance(part, str):
        return part if isinstance(part, Html) else escape(plain(part))
    return joined(*part or ())


def tag(kind: str, /, *content: Content, **attributes: object) -> Html:
    """Return an element. `kind` is its name and its classes, and `aria_label` is `aria-label`."""
    name, *classes = kind.split()
    said = "".join(
        f' {key.replace("_", "-")}="{escape(plain(str(value)))}"'
        for key, value in {"class": " ".join(classes) or None, **attributes}.items()
        if value is not None and value is not False
    )
    return Html(f"<{name}{said}>" + ("" if name in _VOID else f"{joined(*content)}</{name}>"))


def rows(lines: Iterable[Line]) -> Html:
    """Return the lines of a screen, each as a row. One that belongs to another is set in."""
    lines = list(lines)
    margin = min((line.indent for line in lines), default=0)
    return joined(_row(line, line.indent > margin) for line in lines)


def _row(line: Line, is_inner: bool) -> Html:
    is_block = line.label == GUTTER
    kind = "block" if is_block else "words" if line.label in _BULLETS else ""
    label = line.label.strip() if line.label not in _BULLETS else ""
    return tag(
        f"div row {kind} {line.tone} {'inner' * is_inner}",
        label and [tag("b", label), " "],
        tag("code" if line.code or is_block else "span", line.text),
        line.right and [" ", tag("i", line.right)],
    )


def section(name: str, heading: str, *content: Content) -> Html:
    return tag("section", tag("h2", heading), *content, id=name)


@cache
def asset(module: str, name: str) -> str:
    """Return a file that lies beside a module, also in a zip, with newlines as a browser's."""
    return (pkgutil.get_data(module, name) or b"").decode("ascii").replace("\r\n", "\n")


@cache
def source_of(text: str) -> str:
    """Return how a content security policy allows just this style or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def document(title: str, body: Content, style: str, policy: str) -> str:
    """Return a whole page. It is ASCII, so that no encoding on its way can change it."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(style)),
    )
    page = "<!doctype html>\n" + tag("html", head, tag("body", body), lang="en")
    return page.encode("ascii", "xmlcharrefreplace").decode()
