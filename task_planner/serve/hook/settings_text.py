"""Adding to and taking from JSON with comments, so that every other character stays as it is."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...base.jsontext import parse_json

Place = Sequence[str | int]  # the keys and indexes that lead to a value

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?'
_COMMENT = rf"(?s){_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*"
_LAST_COMMA = rf"{_STRING}|[\[{{,]\s*,|(,)(?=\s*[\]}}])"
_BETWEEN = re.compile(r"[\s,:]*")


class _Item(NamedTuple):
    key: str | int
    start: int  # of its key, if it has one
    value: int
    end: int


class SettingsText:
    """Raises `PlanFormatError`, with the line and the cause, for what it cannot read."""

    def __init__(self, text: str, source: str) -> None:
        self._source = source
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indent = re.search(r'(?m)^[ \t]+(?=")', text)
        self._step = indent[0] if indent else "  "
        self._take(text)

    def _take(self, text: str) -> None:
        # Each of these has the length of the text, so that a position means the same in all.
        self._bare = _blanked(_COMMENT, re.sub("^\ufeff", " ", text))
        self._json = _blanked(_LAST_COMMA, self._bare)
        self.value: Any = parse_json(self._json, self._source)
        self.text = text

    @property
    def has_comments(self) -> bool:
        return self._bare[1:] != self.text[1:]

    def at(self, place: Place) -> Any:
        value = self.value
        for key in place:
            value = value[key]
        return value

    def append(self, place: Place, value: object, key: str | None = None) -> None:
        """Add a last item to the list at `place`, or with a key to the object."""
        start, end = self._span(place)
        items, text = list(self._items(start)), self.text
        outer = self._indent(start)
        lines = json.dumps(value, indent=self._step, ensure_ascii=False).split("\n")
        lines[0] = f"{json.dumps(key)}: {lines[0]}" if key else lines[0]
        new = "".join(f"{self._newline}{outer}{self._step}{line}" for line in lines)
        last = len(text[: end - 1].rstrip())  # after any comment
        if not items:
            new += "" if "\n" in text[last:end] else self._newline + outer
        elif "," in self._bare[items[-1].end : end]:
            new += ","
        else:
            text, last = f"{text[: items[-1].end]},{text[items[-1].end :]}", last + 1
        self._take(text[:last] + new + text[last:])

    def remove(self, place: Place) -> None:
        """Take a value out, with its comma and the space before it."""
        start, end = self._span(place[:-1])
        items, text = list(self._items(start)), self.text
        index = [item.key for item in items].index(place[-1])
        item = items[index]
        first = len(text[: item.start].rstrip())
        if text[first - 1] != self._bare[first - 1] and not re.match(",?\r?\n", text[item.end :]):
            first = item.start  # the line break ends a comment
        cuts = [(first, item.end)]
        after = self._bare.find(",", item.end, end)
        if after >= 0 or index:
            comma = after if after >= 0 else self._bare.index(",", items[index - 1].end)
            cuts.append((comma, comma + 1))
        if len(items) == 1 and not (text[start + 1 : first] + text[item.end : end - 1]).strip():
            cuts = [(start + 1, end - 1)]
        for begin, stop in sorted(cuts, reverse=True):
            text = text[:begin] + text[stop:]
        self._take(text)

    def _span(self, place: Place) -> tuple[int, int]:
        start, end = len(self._json) - len(self._json.lstrip()), len(self._json.rstrip())
        for key in place:
            start, end = next(item[2:] for item in self._items(start) if item.key == key)
        return start, end

    def _items(self, start: int) -> Iterator[_Item]:
        text, decode = self._json, json.JSONDecoder().raw_decode
        index, position = 0, self._next(start + 1)
        while text[position] not in "]}":
            key, value = index, position
            if text[start] == "{":
                key, value = decode(text, position)
                value = self._next(value)
            end = decode(text, value)[1]
            yield _Item(key, position, value, end)
            index, position = index + 1, self._next(end)

    def _next(self, position: int) -> int:
        match = _BETWEEN.match(self._json, position)
        return match.end() if match else position

    def _indent(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]


def _blanked(pattern: str, text: str) -> str:
    """Put spaces in place of what the pattern's group matches, but for line breaks."""
    return re.sub(pattern, lambda m: re.sub(r"[^\r\n]", " ", m[1]) if m[1] else m[0], text)
