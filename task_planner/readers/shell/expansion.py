"""From the pieces of a word to the words that a program gets: braces, splitting and patterns."""

import re
from collections.abc import Sequence

from .command import Glob, Unknown, escaped

# Text, and whether the shell acts on what is in it. None stands between two words.
Chunk = tuple[str, bool] | None

_MAX_ALTERNATIVES = 64


def fields(chunks: list[Chunk]) -> list[str]:
    """Return the words that `chunks` make up."""
    words: list[str] = []
    word: list[tuple[str, bool]] = []
    for chunk in (*chunks, None):
        if chunk is not None:
            word.append(chunk)
        elif word:
            words.append(joined(word))
            word = []
    return words


def joined(chunks: list[tuple[str, bool]]) -> str:
    """Return one word, which is unknown or a pattern if a part of it is."""
    parts = [text for text, _ in chunks if text]
    if len(parts) == 1 and type(parts[0]) is not str:
        return parts[0]
    whole = "".join(parts)
    if any(type(part) is not str for part in parts):
        return Unknown(whole)
    if not any(is_bare and _has_wildcard(text, whole) for text, is_bare in chunks):
        return whole
    pattern = "".join(text if is_bare else escaped(text) for text, is_bare in chunks)
    return Glob(whole, re.sub(r"\*\*+", "*", pattern).replace("[^", "[!"))


def _has_wildcard(text: str, whole: str) -> bool:
    return "*" in text or "?" in text or ("[" in text and "]" in whole)


def split(value: str) -> list[Chunk]:
    """Return what the value of a variable becomes outside quotes."""
    if type(value) is not str:
        return [(value, False)]
    chunks: list[Chunk] = []
    for part in re.split(r"[ \t\n]+", value):
        chunks += [(part, True), None] if part else [None]
    return chunks[:-1]


def spread(values: Sequence[str], is_quoted: bool, as_one: bool) -> list[Chunk]:
    """Return what the values of `$@` become, or with `as_one` those of `$*`."""
    if is_quoted and as_one:
        return [(joined([(text, False) for value in values for text in (" ", value)][1:]), False)]
    chunks: list[Chunk] = []
    for value in values:
        chunks += [None, (value, False)] if is_quoted else [None, *split(value)]
    return chunks[1:]


def items(array: str | None, index: str) -> list[str] | None:
    """Return the words of `${array[index]}`. The parser makes `(a b)` the command `: a b`."""
    parts = getattr(array, "inner", ())
    if not parts or any(part.words[:1] != [":"] for part in parts):
        return None
    words = [word for part in parts for word in part.words[1:]]
    return (words[int(index) :][:1] if index.isdigit() else words) or None


def alternatives(chunks: list[Chunk]) -> list[Chunk]:
    """Return the chunks of all the words that `/{usr,etc}/lib` stands for."""
    done: list[Chunk] = []
    waiting = [chunks]
    for _ in range(_MAX_ALTERNATIVES if len(chunks) < _MAX_ALTERNATIVES else 0):
        if not waiting:
            break
        word = waiting.pop()
        for at, chunk in enumerate(word):
            if chunk and chunk[1] and (match := re.search(r"\{([^{},]*,[^{}]*)\}", chunk[0][:400])):
                before, after = chunk[0][: match.start()], chunk[0][match.end() :]
                choices = [before + choice + after for choice in match[1].split(",")]
                waiting += ([*word[:at], (c, True), *word[at + 1 :]] for c in reversed(choices))
                break
        else:
            done += [*word, None]
    return done + [chunk for word in reversed(waiting) for chunk in (*word, None)]
