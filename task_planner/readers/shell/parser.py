"""Command text to a tree. It knows syntax, and no program.

Text that a shell would refuse is read as far as it goes, because a shell runs the lines before the
fault.
"""

import re

from .tokens import CLOSERS, KEYWORDS, OPENERS, SPECIAL, token_pattern, unescape
from .tree import Kind, Node, Piece, Word, as_assignment, simplest

_MAX_LEVELS = 48
_MAX_DEPTH = 8  # of backticks and heredocs inside each other, which are scanned again


def parse(text: str, dialect: str, room: int) -> tuple[list[Node], str, int]:
    """Return the tree of `text`, why it was not fully understood or "", and the room that is left.

    Each token takes up one of `room`. Below 0, the rest of the text goes unread. Never raises.
    """
    parser = _Parser(text, dialect, 0, dialect, room)
    parser.run()
    return parser.level.body, parser.fault, parser.room


class _Level:
    """What is being collected inside one block or pair of brackets."""

    __slots__ = ("kind", "body", "tokens", "start", "node", "pieces", "redirect", "awaits", "name")

    def __init__(self, kind: str, body: list[Node], tokens: str, start: int = 0) -> None:
        self.kind, self.body = kind, body
        self.tokens = tokens  # the name of the token pattern, which quotes change
        self.start = start  # where a substitution began
        self.node = Node()
        self.pieces: list[Piece] = []  # of the current word
        self.redirect = ""  # the operator that waits for its target
        self.awaits = ""  # "heading" after `for` or `case`; "pattern" before a branch of `case`
        self.name: Word = ""  # of the function whose body comes next


class _Parser:
    """Builds the tree in one pass. Each kind of token has a method `on_<kind>`."""

    def __init__(self, text: str, dialect: str, depth: int, tokens: str, room: int) -> None:
        self.text, self.dialect, self.depth, self.room = text, dialect, depth, room
        self.position = 0
        self.level = _Level("", [], tokens)
        self.outer: list[_Level] = []
        self.heredocs: list[tuple[list[Piece], str, str, bool]] = []
        self.fault = ""

    def run(self) -> None:
        text, size = self.text, len(self.text)
        while self.position < size and self.room >= 0:
            self.room -= 1
            match = token_pattern(self.level.tokens).match(text, self.position)
            assert match  # each pattern ends by taking any character
            self.position, kind = match.end(), match.lastgroup or ""
            _HANDLERS[kind](self, match[kind])
        if "[$(" in text or "[`" in text:
            self.fault = "an array index can run commands, even in quotes"
        if self.level.tokens == self.dialect:
            self.end_list()
        if self.outer or self.level.tokens.endswith("quoted"):
            self.fault = "a quote, bracket or block is not closed"
            while self.outer:
                self.leave()
            if self.level.tokens != "heredoc":
                self.end_list()

    # Pieces of words

    def on_words(self, text: str) -> None:
        """Take plain words in a row at once, since most of any command is just that."""
        words = text.split()
        self.room -= len(words) - 1
        if text[0] == " " and self.level.pieces:
            self.end_word()
        for at, word in enumerate(words):
            level = self.level
            begun = level.node.words
            if not (level.pieces or level.redirect or level.awaits or level.node.kind != "command"):
                first = begun[0] if begun else word
                if type(first) is list or not (first in SPECIAL or "=" in first):
                    begun += words[at:]
                    return
            self.on_plain(word)
            self.end_word()

    def on_space(self, _: str) -> None:
        self.end_word()

    def on_plain(self, text: str) -> None:
        self.level.pieces.append(Piece("text", text, False))

    def on_quoted(self, text: str) -> None:
        self.level.pieces.append(Piece("text", text, True))

    on_string = on_quoted

    def on_quote(self, _: str) -> None:
        is_open = self.level.tokens != self.dialect
        self.level.tokens = self.dialect if is_open else self.dialect + " quoted"
        if not is_open:
            self.on_quoted("")
        elif self.dialect == "powershell" and self.level.pieces[:1] == [Piece("text", "", True)]:
            self.end_word()  # there a word that starts with a quote ends with it

    def on_escaped(self, text: str) -> None:
        if not text.endswith("\n"):
            self.on_quoted(text)
        elif text == "\r\n" and self.dialect == "posix":
            self.fault = "shells differ on a backslash before a Windows line end"

    def on_ansi(self, text: str) -> None:
        self.on_quoted(unescape(text))

    def on_variable(self, text: str) -> None:
        self.level.pieces.append(Piece("variable", text, self.level.tokens != self.dialect))

    def on_opaque(self, text: str) -> None:
        self.level.pieces.append(Piece("opaque", text, False))

    def on_sum(self, text: str) -> None:
        if text[0] == "(" and not self.level.awaits:  # a sum as a command
            self.end_command()
            self.level.node.words.append(":")
        self.on_opaque(text)

    def on_odd(self, text: str) -> None:
        self.on_opaque(text)
        self.fault = "an expansion is too intricate" if "$" in text else "a quote is not closed"

    on_lone = on_odd

    def on_hash(self, text: str) -> None:
        before = self.text[self.position - 2 : self.position - 1]
        if self.level.pieces or (before.isspace() and before not in " \t\n"):
            self.on_plain(text)
        else:
            self.position = self.line_end(self.position)

    def on_backticks(self, text: str) -> None:
        body = self.scan_again(re.sub(r"\\([\\`$])", r"\1", text), self.dialect).body
        written = f"`{text}`" if len(text) < 80 else "`...`"
        self.level.pieces.append(Piece("substitution", written, False, body))

    # Structure

    def on_redirect(self, text: str) -> None:
        if text[0] not in "<>&" and self.level.pieces:
            self.on_plain(text[0])
        self.end_word()
        if not self.in_test():
            self.level.redirect = text.lstrip("0123456789*")

    def on_operator(self, text: str) -> None:
        self.end_word()
        level, joint = self.level, "|" if text == "|&" else text
        joins = joint in ("&&", "||", "|")
        if joins and self.in_test():
            # A shell without `[[` would run what follows, so it must look like a comparison.
            ahead = self.text[self.position : self.position + 8].lstrip()
            if ahead.startswith(("-", "$", '"$', "!", "(")):
                return
        if level.awaits != "pattern" and (level.kind, text) != ("array", "\n"):
            level.node.forks |= joint in ("|", "&")
            is_posix = self.dialect == "posix"
            level.node.lingers |= joint == "&" and is_posix
            if not self.end_command() and text != "\n" and is_posix:
                is_fine = text[0] == ";" and (text != ";" or level.kind in ("for", "branch"))
                self.fault = self.fault if is_fine else f"{text} follows no command"
            if joins or (joint == "&" and not is_posix):
                level.node = Node(joint)
        if text == "\n" and self.heredocs:
            self.read_heredocs()
        elif text.startswith((";;", ";&")):
            if level.kind == "branch" and self.outer[-1].kind == "case":
                self.leave()
                self.level.awaits = "pattern"
            else:
                self.fault = f"{text} is out of place"

    def on_substitution(self, text: str) -> None:
        if text == "(" and self.level.pieces:
            self.fault = "it calls a method"
        self.enter("substitution", [], self.position - len(text))

    on_open_word = on_substitution

    def on_open(self, text: str) -> None:
        level = self.level
        if level.pieces and level.pieces[-1].text.endswith(("=", "@", "?", "*", "+")):
            self.enter("array", [], self.position - 1)  # or a pattern: words, not a command
            self.level.node.words.append(":")
            return
        self.end_word()
        level = self.level
        words = level.node.words
        if level.awaits == "pattern" or self.in_test():
            return
        is_empty = self.text[self.position : self.position + 8].lstrip().startswith(")")
        if is_empty and (len(words) == 1 or words[:1] == ["function"]):
            self.position = self.text.index(")", self.position) + 1
            level.name = words[-1]
            words.clear()
        elif words and words != ["time"]:
            if self.dialect == "posix":
                self.fault = "a bracket is out of place"
            self.on_substitution(text)
        else:
            self.open_block("subshell")

    def on_close(self, _: str) -> None:
        self.end_word()
        if self.level.awaits == "pattern":
            self.level.awaits = ""
            self.open_block("branch")
        elif not self.in_test():
            self.close_block(("subshell", "substitution", "array"), "a bracket")

    def on_keyword(self, word: str) -> None:
        if self.dialect != "posix" or word == "!":
            return
        if word == "coproc":
            self.level.node.forks = self.level.node.lingers = True
            return
        if word in OPENERS:
            self.open_block(OPENERS[word])
            self.level.awaits = "heading" if word in ("for", "select", "case") else ""
            return
        self.end_list()
        if self.level.kind == "branch":
            self.leave()
        if word in CLOSERS:
            self.close_block(CLOSERS[word], word)
        elif self.level.kind not in (("for", "while") if word == "do" else ("if",)):
            self.fault = f"{word} is out of place"
        elif word != "do":
            self.open_block("branch")

    def open_block(self, kind: Kind) -> None:
        if self.level.node.kind != "command":
            self.end_command()
        node = self.level.node
        node.words.clear()
        node.kind = kind
        self.enter(kind, node.body)

    def close_block(self, kinds: tuple[str, ...], closer: str) -> None:
        if self.level.kind in kinds:
            self.leave()
        else:
            self.fault = f"{closer} is out of place"

    def enter(self, kind: str, body: list[Node], start: int = 0) -> None:
        if len(self.outer) >= _MAX_LEVELS:  # the commands are still found, without their level
            self.end_command()
            self.fault, self.level.tokens = "it is nested too deeply", self.dialect
            return
        self.outer.append(self.level)
        self.level = _Level(kind, body, self.dialect, start)

    def leave(self) -> None:
        self.end_list()
        inner, self.level = self.level, self.outer.pop()
        if inner.kind == "branch":
            self.end_command()
        elif inner.kind in ("substitution", "array"):
            # Long text is not copied, or deep nesting would copy it once for each level.
            is_short = self.position - inner.start < 80
            written = self.text[inner.start : self.position] if is_short else "$(...)"
            self.level.pieces.append(Piece("substitution", written, False, inner.body))

    def in_test(self) -> bool:
        """Inside `[[ ]]`, operators compare."""
        words = self.level.node.words
        return bool(words) and words[0] == "[[" and words[-1] != "]]" and self.dialect == "posix"

    def end_word(self) -> None:
        level = self.level
        pieces, node = level.pieces, level.node
        if not pieces:
            return
        level.pieces = []
        word = pieces if pieces[0].is_quoted else simplest(pieces)
        if level.redirect:
            self.end_redirect(word, pieces)
        elif level.awaits == "heading":
            self.add_to_heading(word)
        elif level.awaits == "pattern" and word != "esac":
            self.outer[-1].node.words.append(word)
        elif node.words and node.kind == "command":
            self.add_argument(node, word)
        elif type(word) is str and word in KEYWORDS and not node.assignments:
            self.on_keyword(word)
        elif node.kind != "command":
            self.fault = "a word follows the end of a block"
            self.end_command()
            level.node.words.append(word)
        elif assignment := as_assignment(pieces):
            node.assignments.append(assignment)
        else:
            node.words.append(pieces if word == "[[" and node.assignments else word)

    def add_argument(self, node: Node, word: Word) -> None:
        words = node.words
        first = words[0]
        if word == "{" and (words == ["time"] or (first == "function" and len(words) == 2)):
            self.level.name = words[1] if first == "function" else ""
            self.open_block("group")
        elif self.dialect == "powershell" and word == "=" and len(words) == 1:
            is_variable = isinstance(first, list) and first[0].kind == "variable"
            node.assignments += [(first[0][1][1:], None)] if is_variable else []
            words[:] = [] if is_variable else [first, word]
        else:
            words.append(word)

    def add_to_heading(self, word: Word) -> None:
        level, heading = self.level, self.outer[-1].node.words
        if len(heading) == 1 and word == ("in" if level.kind == "case" else "do"):
            level.awaits = "pattern" if level.kind == "case" else ""
        else:
            heading.append(word)

    def end_redirect(self, word: Word, pieces: list[Piece]) -> None:
        operator, self.level.redirect = self.level.redirect, ""
        if operator in ("<<", "<<-") and self.dialect == "posix":
            delimiter, word = "".join(piece.text for piece in pieces), []
            expands = not any(piece.is_quoted for piece in pieces)
            self.heredocs.append((word, operator, delimiter, expands))
        self.level.node.redirects.append((operator, word))

    def end_command(self) -> bool:
        """Add the current node to its block. Say whether there was one."""
        if self.level.pieces:
            self.end_word()
        level = self.level
        node = level.node
        if level.redirect:
            self.fault, level.redirect = "a redirect has no target", ""
        if level.awaits == "heading":
            level.awaits = ""
        if not (node.words or node.redirects or node.assignments or node.kind != "command"):
            return False
        if level.name and node.kind == "command":
            self.fault = "a call or a function without a body is no shell command"
        elif level.name:
            body, node = node, Node(node.joint)
            node.kind, node.words, node.body, body.joint = "function", [level.name], [body], ""
        level.body.append(node)
        level.node, level.name = Node(), ""
        return True

    def end_list(self) -> None:
        if not self.end_command() and (self.level.node.joint or self.level.name):
            self.fault = "it ends where a command or the body of a function should follow"

    # Heredocs

    def line_end(self, start: int) -> int:
        end = self.text.find("\n", start)
        return len(self.text) if end < 0 else end

    def read_heredocs(self) -> None:
        for word, operator, delimiter, expands in self.heredocs:
            lines = []
            while self.position < len(self.text):
                end = self.line_end(self.position)
                line = self.text[self.position : end]
                self.position = end + 1
                if operator == "<<-":
                    line = line.lstrip("\t")
                if line.removesuffix("\r") == delimiter:
                    break
                lines.append(line)
            body = "\n".join(lines)
            if expands and ("$" in body or "`" in body or "\\" in body):
                word += self.scan_again(body, "heredoc").pieces
            else:
                word.append(Piece("text", body, True))
        self.heredocs = []

    def scan_again(self, text: str, tokens: str) -> _Level:
        parser = _Parser(text, self.dialect, self.depth + 1, tokens, self.room - 2)
        if self.depth < _MAX_DEPTH:
            parser.run()
            self.fault, self.room = self.fault or parser.fault, parser.room
        else:
            self.fault = "it is nested too deeply"
        return parser.level


_HANDLERS = {name[3:]: method for name, method in vars(_Parser).items() if name.startswith("on_")}
