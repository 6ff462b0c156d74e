"""The Markdown in which a memory is kept. A note is a list item, and all else is a person's."""

import re
import sys
from collections.abc import Mapping

from ...base.text import brief, visible
from ...errors import PlanFormatError

_NEW_FILE = """\
<!-- task_planner memory, format 1 -->
# Memory

Each list item that starts with a bold key and a colon is a note, and its further lines are
indented. Edit, add or delete notes as you like. All other text is kept, and no agent reads it.
"""
_VERSION = re.compile(r"<!-- task_planner memory, format (\w+) -->")
_NOTE = re.compile(r"[-*+][ \t]+\*\*((?:\\.|[^\\*]|\*(?!\*))+)(?:\*\*:|:\*\*)(.*)")
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
_COMMENT = re.compile(" {0,3}<!--")

# What Markdown would read as an escape, a tag, an entity, a link or the start of a block.
_PUNCTUATION = r"[!-/:-@\[-`{-~]"
_MARKUP = re.compile(
    rf"\\(?![A-Za-z0-9])|<|&(?=#|\w+;)|(?<=\])\(|^(?![\"'(/.]){_PUNCTUATION}|^[0-9]+[.)](?=\s|$)"
)
_ESCAPE = re.compile(rf"\\({_PUNCTUATION})|&#([0-9]{{1,7}});")


class NoteFile:
    """The notes in a text, and the lines that each takes up. Raises `PlanFormatError`."""

    def __init__(self, text: str, source: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self.notes: dict[str, str] = {}
        self._source = visible(source)
        self._lines = re.split(r"\r\n|\r|\n", text if text.strip() else _NEW_FILE)
        self._spans: dict[str, range] = {}
        if text.lstrip().startswith("{"):
            raise self._error(0, "this looks like JSON; give the memory a Markdown file of its own")
        if not self._lines[-1]:
            self._lines.pop()
        at = 0
        while at < len(self._lines):
            at = self._read_block(at)

    def holding(self, notes: Mapping[str, str]) -> str:
        """Return the text with these notes in place of its own, and every other line as it was."""
        pieces = [[line] for line in self._lines]
        for key, span in self._spans.items():
            if notes.get(key) != self.notes[key]:
                pieces[span.start : span.stop] = [[] for _ in span]
                pieces[span.start] = _item(key, notes[key]) if key in notes else []
        added = [line for key in notes if key not in self.notes for line in _item(key, notes[key])]
        if added and not self._spans and self._lines[-1].strip():
            added.insert(0, "")
        pieces.insert(max((s.stop for s in self._spans.values()), default=len(pieces)), added)
        return "".join(line + self._newline for piece in pieces for line in piece)

    def _read_block(self, at: int) -> int:
        """Read what starts at a line, and return the line after it."""
        line = self._lines[at]
        if (version := _VERSION.match(line)) and version[1] != "1":
            raise self._error(at, f"format {brief(version[1])} needs a later task_planner")
        if _COMMENT.match(line):
            return self._skip(at, at, ".*-->", "comment")
        if fence := _FENCE.match(line):
            return self._skip(at, at + 1, rf" {{0,3}}{fence[1]}+\s*$", "code block")
        if note := _NOTE.match(line):
            return self._read_note(at, _unescape(note[1].strip()), note[2])
        return at + 1

    def _skip(self, start: int, first: int, closer: str, name: str) -> int:
        for at in range(first, len(self._lines)):
            if re.match(closer, self._lines[at]):
                return at + 1
        raise self._error(start, f"this {name} is never closed, so it would hide the notes below")

    def _read_note(self, start: int, key: str, first_line: str) -> int:
        if key in self._spans:
            first = self._spans[key].start + 1
            raise self._error(start, f"the key {brief(key)} is on line {first} too; keep one")
        stop = start + 1
        for at in range(stop, len(self._lines)):
            if self._lines[at].strip():
                if not self._lines[at].startswith(("  ", "\t")):
                    break
                stop = at + 1
        lines = [first_line, *self._lines[start + 1 : stop]]
        self.notes[key] = _unescape("\n".join(line.strip() for line in lines).strip())
        self._spans[key] = range(start, stop)
        return stop

    def _error(self, at: int, problem: str) -> PlanFormatError:
        return PlanFormatError(f"{self._source}: line {at + 1}: {problem}")


def _item(key: str, text: str) -> list[str]:
    name = re.sub(r"(\\.)|\*", lambda match: match[1] or "\\*", _escape(key))
    # Line breaks at either end stay inside their line, where a reader does not trim them.
    start, stop = len(text) - len(text.lstrip("\n")), len(text.rstrip("\n"))
    lines = text[start:stop].split("\n")
    lines[0] = text[:start] + lines[0]
    lines[-1] += text[max(start, stop) :]
    first, *rest = map(_escape, lines)
    return [f"- **{name}**: {first}".rstrip(), *(f"  {line}".rstrip() for line in rest)]


def _escape(line: str) -> str:
    """Write text as one line that shows all of it, with Markdown's own escapes."""
    line = _MARKUP.sub(lambda match: f"{match[0][:-1]}\\{match[0][-1]}", line)
    line = "".join(c if visible(c) == c else f"&#{ord(c)};" for c in line)
    return re.sub("^ | $", "&#32;", line)


def _unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        return match[1] or (chr(int(match[2])) if int(match[2]) <= sys.maxunicode else match[0])

    return _ESCAPE.sub(character, text)
