"""The review screen as Markdown for a pull request, with the steps as a Mermaid graph."""

import re
from collections.abc import Iterator
from itertools import groupby

from ..base.text import visible
from .graph import edges_of
from .lines import GUTTER, Line, counted, plain
from .screen import MOST_STEPS, Screen

_MOST_EDGES = 400  # Mermaid draws nothing at all past 500
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_MARKUP = re.compile(r"[&<>\\`*\[\]~|#$!]|(?<![^\W_])_|_(?![^\W_])|:(?=[\w+-])")
# Forges turn these into links and mentions whatever is escaped, except in code.
_LINKED = re.compile(r"(?i)@|://|www\.")


def as_markdown(screen: Screen) -> str:
    title, *header = screen.header()
    blocks = [f"# {_prose(title.text)}", "\n".join(_items([Line(title.right), *header], ""))]
    for heading, steps in screen.sections():
        blocks.append(f"## {_prose(heading or 'Steps')}")
        blocks += ["\n".join(_step(card)) for card in screen.cards_of(steps)]
    blocks += [f"**{_prose(line.label + line.text)}**" for line in screen.totals()]
    if screen.steps:
        blocks.append(_graph(screen))
    return "\n\n".join(blocks)


def _step(card: list[Line]) -> Iterator[str]:
    head, *details = card
    number = " ".join(head.label.split())
    yield f"- **{number}** {_code(head.text)} **{_prose(head.right)}**"
    yield from _items(details, "  ")


def _items(lines: list[Line], margin: str) -> Iterator[str]:
    for is_block, group in groupby(lines, lambda line: line.label == GUTTER):
        if is_block:
            rows = [plain(line.text) for line in group]
            fence = _fence("\n".join(rows), 3)
            yield from (f"{margin}  {row}" for row in (fence + "text", *rows, fence))
            continue
        for line in group:
            label = _prose(line.label)
            if line.tone in ("warning", "error") and label:
                label = f"**{label.strip()}** "
            text = _code(line.text) if line.code and line.text else _prose(line.text)
            yield f"{margin}- {label}{text}" + (f" ({_prose(line.right)})" if line.right else "")


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    text = plain(text)
    fence = _fence(text, 1)
    pad = " " * (len(fence) > 1)
    return f"{fence}{pad}{text}{pad}{fence}"


def _prose(text: str) -> str:
    return " ".join(
        _code(word)
        if _LINKED.search(word)
        else _MARKUP.sub(lambda match: _ENTITIES.get(match[0], "\\" + match[0]), word)
        for word in plain(text).split(" ")
    )


def _graph(screen: Screen) -> str:
    steps, numbers = screen.steps, screen.cards.numbers
    edges = list(edges_of(steps, numbers)) if len(steps) <= MOST_STEPS else []
    if len(steps) > MOST_STEPS or len(edges) > _MOST_EDGES:
        return f"The graph of these {counted(len(steps), 'step')} is too large to draw."
    rows = []
    for number, step in enumerate(steps, 1):
        action = visible(step.action[:60]) + "..." * (len(step.action) > 60)
        label = f"{number}: {_mermaid(action)}<br>{_mermaid(screen.cards.verdict(step))}"
        rows.append(f's{number}["{label}"]' + ":::risky" * bool(screen.cards.alarm(step)))
    rows += [f"s{before} --> s{after}" for before, after in edges]
    rows.append("classDef risky stroke:#d1242f,stroke-width:3px")
    return "\n".join(["```mermaid", "flowchart TD", *(f"  {row}" for row in rows), "```"])


def _mermaid(text: str) -> str:
    unsafe = r"[^A-Za-z0-9 ,_]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])"
    return re.sub(unsafe, lambda match: f"#{ord(match[0])};", text)
