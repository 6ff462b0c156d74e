"""Command text to a flat list of simple commands. It knows syntax, and no program.

Text that a shell would refuse is read as far as it goes, because a shell runs the lines before the
fault.
"""

import re

from ..words import word_set
from .tokens import token_pattern, unescape


class Command:
    """One simple command. Quotes are removed from `words`; expansions stay as written."""

    __slots__ = (
        "words", "writes", "appends", "reads", "variables", "stdin", "source", "inner", "expands",
        "compound",
    )  # fmt: skip

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.writes: list[str] = []  # targets of output redirects
        self.appends: list[str] = []  # those of them that keep what the file held
        self.reads: list[str] = []  # targets of input redirects
        self.variables: list[str] = []  # names assigned before the first word
        self.stdin: str | None = None  # a heredoc or here-string
        self.source: Command | None = None  # the command piped into this one
        self.inner: list[Command] = []  # the last command of each substitution in it
        self.expands = False  # some word is only known at run time
        self.compound = False  # stands for a whole loop or group, to carry its redirects

    def running(self, words: list[str]) -> "Command":
        """Return the command that this one starts, with the same input."""
        child = Command(words)
        child.stdin, child.source = self.stdin, self.source
        child.inner, child.expands = self.inner, self.expands
        return child


# These two stand in the list of commands around each subshell, where a `cd` ends.
ENTER, LEAVE = Command([]), Command([])


_OPENERS = word_set("if then elif else while until do ! { coproc")
_CLOSERS = word_set("fi done esac }")
_KEYWORDS = _OPENERS | _CLOSERS
_HEADINGS = ("case", "for", "select", "function", "[[")
_MAX_BRACKETS = 200
_MAX_DEPTH = 8  # of backticks and heredocs inside each other, which are scanned again


def parse(text: str, dialect: str = "posix") -> "Script":
    """Find the simple commands of `text`, those in substitutions included. Never raises."""
    parser = Script(text, dialect, 0)
    parser.run()
    return parser


def _is_program(word: str) -> bool:
    return word not in _KEYWORDS and word not in _HEADINGS and "=" not in word


class _Level:
    """What is being collected at one depth of parentheses."""

    __slots__ = ("command", "parts", "bare", "quoting", "redirect", "start", "in_pattern", "cases")

    def __init__(self, start: int) -> None:
        self.command = Command([])
        self.parts: list[str] = []  # of the current word
        self.bare = True  # nothing in the current word was quoted
        self.quoting = False  # between double quotes
        self.redirect = ""  # the operator that waits for its target
        self.start = start  # where the substitution began; -1 for a plain subshell
        self.in_pattern = False  # before the `)` of a branch of `case`
        self.cases = 0


class Script:
    """The commands in a text, found in one pass. Each kind of token has a method `on_<kind>`."""

    def __init__(self, text: str, dialect: str, depth: int) -> None:
        self.text, self.dialect, self.depth = text, dialect, depth
        self.position = 0
        self.level = _Level(-1)
        self.outer: list[_Level] = []
        self.commands: list[Command] = []  # in the order in which they start
        self.last: Command | None = None
        self.heredocs: list[tuple[Command, str, str, bool]] = []
        self.functions: set[str] = set()
        self.is_heredoc = False
        self.fault = ""  # why the text was not fully understood

    def run(self) -> None:
        text, bare = self.text, token_pattern(self.dialect)
        while self.position < len(text):
            tokens = token_pattern(self.dialect + " quoted") if self.level.quoting else bare
            match = tokens.match(text, self.position)
            assert match  # each pattern ends by taking any character
            self.position, kind = match.end(), match.lastgroup or ""
            _HANDLERS[kind](self, match[kind])
        if "[$(" in text or "[`" in text:
            self.fault = "an array index can run commands, even in quotes"
        if self.outer or self.level.cases or (self.level.quoting and not self.is_heredoc):
            self.fault = "a quote or bracket is not closed"
        while self.outer:
            self.leave()
        if not self.is_heredoc:
            self.end_command()

    # Pieces of words

    def on_words(self, text: str) -> None:
        """Take plain words in a row at once, since most of any command is just that."""
        level, words = self.level, text.split()
        if text[0] == " ":
            self.end_word()
        for at, word in enumerate(words):
            begun = level.command.words
            is_free = not (level.parts or level.redirect or level.in_pattern)
            is_simple = begun[0] not in _HEADINGS if begun else _is_program(word)
            if is_free and is_simple:
                begun += words[at:]
                return
            level.parts.append(word)
            self.end_word()

    def on_space(self, _: str) -> None:
        self.end_word()

    def on_plain(self, text: str) -> None:
        self.level.parts.append(text)
        if "{" in text and ("," in text or ".." in text or "}" not in text):
            self.level.command.expands = True

    def on_quoted(self, text: str) -> None:
        self.level.parts.append(text)
        self.level.bare = False

    on_string = on_quoted

    def on_quote(self, _: str) -> None:
        if self.outer or not self.is_heredoc:  # in a heredoc, a quote is a plain character
            self.level.quoting = not self.level.quoting
            self.on_quoted("")

    def on_escaped(self, text: str) -> None:
        if not text.endswith("\n"):
            self.on_quoted(text)
        elif text == "\r\n" and self.dialect == "posix":
            self.fault = "shells differ on a backslash before a Windows line end"

    def on_ansi(self, text: str) -> None:
        self.on_quoted(unescape(text))

    def on_expansion(self, text: str) -> None:
        level = self.level
        if text.startswith("(("):  # a sum as a command, or the head of a counting loop
            self.end_command()
            return
        level.parts.append(text)
        level.command.expands = True

    def on_odd(self, text: str) -> None:
        self.on_expansion(text)
        self.fault = "an expansion is too intricate" if "$" in text else "a quote is not closed"

    def on_hash(self, text: str) -> None:
        before = self.text[self.position - 2 : self.position - 1]
        if self.level.parts or (before.isspace() and before not in " \t\n"):
            self.level.parts.append(text)
        else:
            self.position = self.line_end(self.position)

    def on_backticks(self, text: str) -> None:
        self.on_expansion(f"`{text}`" if len(text) < 80 else "`...`")
        self.scan_again(re.sub(r"\\([\\`$])", r"\1", text), self.level.command, heredoc=False)

    # Structure

    def on_redirect(self, text: str) -> None:
        if text[0] not in "<>&" and self.level.parts:
            self.level.parts.append(text[0])
        self.end_word()
        if not self.in_test():
            self.level.redirect = text.lstrip("0123456789*")

    def on_operator(self, text: str) -> None:
        self.end_word()
        level = self.level
        if text in ("&&", "||", "|") and self.in_test():
            # A shell without `[[` would run what follows, so it must look like a comparison.
            ahead = self.text[self.position : self.position + 8].lstrip()
            if ahead.startswith(("-", "$", '"$', "!", "(")):
                return
        is_pipe = text in ("|", "|&") and not level.in_pattern
        self.end_command()
        if is_pipe:
            level.command.source = self.last
        elif text == "\n" and self.heredocs:
            self.read_heredocs()
        elif level.cases and text.startswith((";;", ";&")):
            level.in_pattern = True

    def on_substitution(self, text: str) -> None:
        if text == "(" and self.level.parts:
            self.fault = "it calls a method"
        self.enter(self.position - len(text))

    on_open_word = on_substitution

    def on_open(self, text: str) -> None:
        level = self.level
        if level.parts and level.parts[-1].endswith(("=", "@", "?", "*", "+")):
            self.enter(self.position - 1)  # an array or a pattern: words, not a command
            self.level.command.words.append(":")
            return
        self.end_word()
        words = level.command.words
        if level.in_pattern or self.in_test():
            return
        if words and self.text[self.position : self.position + 8].lstrip().startswith(")"):
            self.functions.add(words[-1])
            self.position = self.text.index(")", self.position) + 1
            if len(words) == 1 or words[0] == "function":
                words.clear()
            self.end_command()
        elif words and words != ["time"]:
            if self.dialect == "posix":
                self.fault = "a bracket is out of place"
            self.on_substitution(text)
        else:
            self.enter(-1)
            self.level.command.source = level.command.source

    def on_close(self, _: str) -> None:
        self.end_word()
        if self.level.in_pattern:
            self.level.in_pattern = False
        elif self.in_test():
            return
        elif self.outer:
            self.leave()
        else:
            self.fault = "a bracket is out of place"

    def enter(self, start: int) -> None:
        if len(self.outer) >= _MAX_BRACKETS:  # the commands are still found, without their level
            self.end_command()
            self.fault, self.level.quoting = "it is nested too deeply", False
            return
        self.outer.append(self.level)
        self.level = _Level(start)
        self.commands.append(ENTER)

    def leave(self) -> None:
        self.end_command()
        self.commands.append(LEAVE)
        start, self.level = self.level.start, self.outer.pop()
        if start < 0:
            self.level.command.compound = True
            return
        # Long text is not copied, or deep nesting would copy it once for each level.
        is_short = self.position - start < 80
        self.on_plain(self.text[start : self.position] if is_short else "$(...)")
        self.level.command.expands = True
        if self.last:
            self.level.command.inner.append(self.last)

    def in_test(self) -> bool:
        """Inside `[[ ]]`, operators compare."""
        words = self.level.command.words
        if not words or words[0] != "[[" or words[-1] == "]]":
            return False
        return self.dialect == "posix"

    def end_word(self) -> None:
        level = self.level
        parts = level.parts
        if not parts:
            return
        word, bare, command = "".join(parts), level.bare, level.command
        level.parts, level.bare = [], True
        if level.redirect:
            self.end_redirect(word, bare)
        elif level.in_pattern and word != "esac":
            return
        elif command.words:
            command.words.append(word)
            if len(command.words) == 3 and bare:
                self.end_heading(command.words)
        elif bare and word in _KEYWORDS:
            command.compound = word in _CLOSERS
            if word == "esac" and level.cases:
                level.cases -= 1
                level.in_pattern = False
        elif "=" in parts[0] and (name := word.partition("=")[0].rstrip("+")).isidentifier():
            command.variables.append(name)
        else:
            is_disguised = word in _HEADINGS and (not bare or bool(command.variables))
            command.words.append(f"'{word}'" if is_disguised else word)

    def end_heading(self, words: list[str]) -> None:
        """Drop three words that only lead up to a command."""
        first, name, third = words
        if first == "case" and third == "in":
            self.level.cases += 1
            self.level.in_pattern = True
        elif first == "function" and third == "{":
            self.functions.add(name)
        elif first in ("for", "select") and third in ("in", "do") and self.dialect == "posix":
            self.level.command.variables.append(name)
            if third == "in":
                return
        elif first.startswith("$") and name == "=" and self.dialect == "powershell":
            del words[:2]
            return
        else:
            return
        words.clear()

    def end_redirect(self, target: str, bare: bool) -> None:
        operator, self.level.redirect = self.level.redirect, ""
        command = self.level.command
        if operator == "<<<":
            command.stdin = target
        elif operator.startswith("<<") and self.dialect == "posix":
            self.heredocs.append((command, operator, target, bare))
        elif operator.endswith("&") and (target.isdigit() or target == "-"):
            return
        elif ">" not in operator:
            command.reads.append(target)
        elif not target.startswith(">("):
            command.writes.append(target)
            if operator.endswith((">>", "<>")):
                command.appends.append(target)

    def end_command(self) -> None:
        level = self.level
        if level.parts:
            self.end_word()
        command = level.command
        if level.redirect:
            self.fault, level.redirect = "a redirect has no target", ""
        has_heredoc = bool(self.heredocs) and self.heredocs[-1][0] is command
        if command.words or command.writes or command.reads or command.variables or has_heredoc:
            self.commands.append(command)
            level.command = Command([])
            if command.words:
                self.last = command
        elif command.compound or command.expands:
            level.command = Command([])

    # Heredocs

    def line_end(self, start: int) -> int:
        end = self.text.find("\n", start)
        return len(self.text) if end < 0 else end

    def read_heredocs(self) -> None:
        for command, operator, delimiter, expands in self.heredocs:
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
            command.stdin = body = "\n".join(lines)
            if expands and ("$" in body or "`" in body):
                command.expands = True
                command.stdin = re.sub(r"\\([\\`$])", r"\1", body)
                if "$(" in body or "`" in body:
                    self.scan_again(body, command, heredoc=True)
        self.heredocs = []

    def scan_again(self, text: str, owner: Command, heredoc: bool) -> None:
        if self.depth >= _MAX_DEPTH:
            self.fault = "it is nested too deeply"
            return
        parser = Script(text, self.dialect, self.depth + 1)
        parser.is_heredoc = parser.level.quoting = heredoc
        parser.run()
        self.commands += [ENTER, *parser.commands, LEAVE]
        self.fault = self.fault or parser.fault
        if parser.last:
            owner.inner.append(parser.last)


_HANDLERS = {name[3:]: method for name, method in vars(Script).items() if name.startswith("on_")}
