"""The tree that shell text is parsed into."""

from ...base.hints import Literal, NamedTuple

Kind = Literal["command", "group", "subshell", "branch", "if", "case", "while", "for", "function"]


class Node:
    """A simple command, or a block of them. A `branch` is a part of an `if` or a `case`."""

    __slots__ = (
        "kind", "words", "assignments", "redirects", "body", "joint", "forks", "lingers", "is_seen",
    )  # fmt: skip

    def __init__(self, joint: str = "") -> None:
        self.kind: Kind = "command"
        self.words: list[Word] = []  # of a block, its heading: `f in a b`, or a function's name
        self.assignments: list[tuple[str, Word | None]] = []  # None where no word is the value
        self.redirects: list[tuple[str, Word]] = []  # a heredoc's word is its text
        self.body: list[Node] = []
        self.joint = joint  # what ties it to the node before: "&&", "||", "|", "&" or ""
        self.forks = joint == "|"  # it is piped or in the background, so it runs in a subshell
        self.lingers = False  # it is in the background, so it may outlast the call
        self.is_seen = False  # for whoever goes through the tree


class Piece(NamedTuple):
    """A part of a word. `text` is as written, without quotes. An `opaque` one is not followed."""

    kind: Literal["text", "variable", "substitution", "opaque"]
    text: str
    is_quoted: bool
    body: list[Node] | None = None  # of a substitution


# A word that is unquoted and means nothing to the shell is just its text.
Word = str | list[Piece]


def simplest(pieces: list[Piece]) -> Word:
    """Return a word as plain text, if the shell would do nothing to it."""
    kind, text, _, _ = pieces[0]
    if len(pieces) > 1 or kind != "text" or "*" in text or "?" in text:
        return pieces
    is_special = ("[" in text and "]" in text) or ("{" in text and ("," in text or ".." in text))
    return pieces if is_special else text


def as_assignment(pieces: list[Piece]) -> tuple[str, Word] | None:
    """Return the name and the value, if a word is `name=value` or `name+=value`."""
    name, equals, value = pieces[0].text.partition("=")
    if pieces[0].is_quoted or not equals or not name.removesuffix("+").isidentifier():
        return None
    old = [Piece("variable", "$" + name[:-1], True)] if name.endswith("+") else []
    return name.removesuffix("+"), [*old, Piece("text", value, True), *pieces[1:]]


def is_value(node: Node) -> bool:
    """Say whether a node of PowerShell is an expression, which starts no program."""
    first = node.words[0] if node.words and node.joint != "&" else "-"
    if isinstance(first, str):
        return first.isdigit()
    kind, text, is_quoted, _ = first[0]
    return is_quoted or kind != "text" or text == "[void]" or "]::" in text


def is_text(word: Word) -> bool:
    """Say whether a word of PowerShell is a value, and neither a command nor a method's call."""
    return isinstance(word, list) and all(piece.body is None for piece in word[1:])
