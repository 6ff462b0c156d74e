"""Going through a tree as a shell would: branches, loops, functions and substitutions."""

import re
from collections.abc import Iterable, Sequence

from ..footprint import Footprint, Hazard
from .command import Command, Unknown, among_others
from .expansion import Chunk, alternatives, fields, items, joined, split, spread
from .parser import parse
from .scope import Scope
from .streams import kind_of, printed, printed_by_all
from .tree import Node, Piece, Word, is_text, is_value

_UNREAD = Hazard(
    "code.limit", "warning", "commands are nested or repeated too much to read", "Spell them out."
)
_MAX_COMMANDS = 10_000
MAX_TOKENS = 50_000
_MAX_DEPTH = 72
_MAX_ROUNDS = 200  # of one loop


class Walker:
    """Hands each command that may run to `visit`, with its words filled in."""

    def __init__(self, size: int, folder: str = "") -> None:
        self.footprint = Footprint()
        self.dialect = "posix"
        self.scope = Scope(folder)
        self._uncalled: dict[int, Node] = {}
        self._calling: set[int] = set()
        self._allowed_for: set[str] = set()
        self._visited: list[Command] = []
        self.depth = self._commands = 0
        self._room = MAX_TOKENS
        self._choice, self._choices = 0, 1  # which of the variables' values is tried, of how many
        # Loops and embedded code are gone through again, so a budget keeps the whole linear.
        self._budget = 3 * size + 200_000

    def visit(self, command: Command) -> None:
        """Deal with a command."""
        raise NotImplementedError

    def assigns(self, names: Iterable[str]) -> None:
        """Deal with the names of variables that are set."""

    def afford(self, size: int) -> bool:
        """Take `size` from the budget, or note that the rest goes unread."""
        self._budget -= size + 20
        if self._budget >= 0 and self.depth <= _MAX_DEPTH:
            return True
        if self.footprint.hazards[-1:] != [_UNREAD]:
            self.footprint.hazards.append(_UNREAD)
        self.footprint.does("unknown")
        return False

    def _may_enter(self, node: Node) -> bool:
        """Say whether a node is within the limits. Only going through it again takes budget."""
        self._commands += 1
        if self._commands > _MAX_COMMANDS:
            self.footprint.refuses(f"it may run over {_MAX_COMMANDS:,} commands")
            return False
        was_seen, node.is_seen = node.is_seen, True
        return not (was_seen or self.depth > _MAX_DEPTH) or self.afford(8 + 2 * len(node.words))

    def allow_for(self, name: str, script: str) -> str:
        """Return a script, and add to the budget for it the first time."""
        if name not in self._allowed_for:
            self._allowed_for.add(name)
            self._budget += 3 * len(script)
        return script

    def evaluate(self, text: str, dialect: str = "posix", source: Command | None = None) -> None:
        """Go through text in the present shell, as `eval` does."""
        if not self.afford(len(text)):
            return
        nodes, fault, self._room = parse(text, dialect, self._room)
        if self._room < 0:
            self.footprint.refuses(f"it has over {MAX_TOKENS:,} words, quotes and operators")
        elif fault:
            self.footprint.doubts("shell.syntax", f"cannot be read in full: {fault}")
        outer = self.dialect, self._uncalled
        self.dialect, self._uncalled = dialect, {}
        self._walk(nodes, source)
        while self._uncalled:  # another program or a later command may call them
            before, function = self.scope, self._uncalled.pop(next(iter(self._uncalled)))
            self.scope = before._replace(variables={})
            self._call(function, None, None)
            self.scope = before
        self.dialect, self._uncalled = outer

    def script(
        self,
        text: str,
        dialect: str = "posix",
        source: Command | None = None,
        arguments: Sequence[str] | None = None,
    ) -> None:
        """Go through text in a shell of its own, which may or may not be handed each variable."""
        before = self.scope
        self.scope = before._replace(functions={}, arguments=arguments)
        if before.variables:
            self._merge(self.scope._replace(variables={}))
        self.evaluate(text, dialect, source)
        self.scope = before

    def assign(self, name: str, value: str | None) -> None:
        """Set a variable. None is a value that is not known."""
        name = name.lower() if self.dialect == "powershell" else name
        self.scope = self.scope.with_variable(name, value)

    def _merge(self, before: Scope) -> None:
        """Allow for the case that what came after `before` did not run."""
        if before is not self.scope:
            self._budget -= len(self.scope.variables) // 4
            self.scope = self.scope.or_else(before)

    # Nodes

    def _walk(self, nodes: list[Node], source: Command | None) -> Command | None:
        """Go through a list that reads from `source`. Return the command whose output it gives."""
        last, chain = None, None  # `chain` is the scope before the first `&&` of a line
        self.depth += 1
        for node in nodes:
            if not self._may_enter(node):
                break
            joint = node.joint
            if node.lingers:
                self.footprint.detaches()
            if chain and joint in ("", "||"):
                self._merge(chain)
                chain = None
            if joint in ("&&", "||") and not chain:
                chain = self.scope
            before, feeder = self.scope, last if joint == "|" else source
            if node.kind == "command":
                last = self._simple(node, feeder)
            else:
                last = self._block(node, feeder)
            if node.forks and self.dialect == "posix":
                self.scope = before
            if chain and joint == "||":
                self._merge(chain)
        if chain:
            self._merge(chain)
        self.depth -= 1
        return last

    def _block(self, node: Node, source: Command | None) -> Command | None:
        if node.kind == "function":
            self._uncalled[id(node)] = node
            if isinstance(name := node.words[0], str):
                self.scope = self.scope.with_function(name, node)
            return None
        carrier = self._started(node, source)
        carrier.compound, heading, carrier.words = True, carrier.words, []
        if self._choices > 1:  # only one value of each variable is tried here
            self.footprint.does("unknown")
        before, first = self.scope, len(self._visited)
        if node.kind in ("for", "while"):
            last = self._loop(node, heading, source)
        else:
            last = self._walk(node.body, source)
        if node.kind == "subshell":
            self.scope = before
        elif node.kind == "branch":
            self._merge(before)
        if node.redirects or node.forks:
            carrier.output = printed_by_all(self._visited[first : first + _MAX_ROUNDS])
            self._budget -= len(carrier.output or "") // 8
            self.visit(carrier)
        whole = among_others(last, carrier)
        whole.output = carrier.output and printed(last) and carrier.output
        return whole

    def _loop(self, node: Node, heading: list[str], source: Command | None) -> Command | None:
        name, last = "".join(heading[:1]), None
        self.assigns(heading[:1])
        values: Sequence[str | None] = heading[2:] if heading[1:2] == ["in"] else [None]
        if len(heading) == 1 and name.isidentifier() and self.scope.arguments:  # `for name; do`
            values = self.scope.arguments
        if len(values) > _MAX_ROUNDS:
            values = [*values[:_MAX_ROUNDS], None]
        for value in values or [None]:
            if node.kind == "for":
                self.assign(name, value)
            before = self.scope
            last = self._walk(node.body, source)
            self._merge(before)  # a `break` may skip any part
            after = self.scope._replace(folder_is_sure=before.folder_is_sure)
            if type(value) is not str and after != before:
                # It may run any number of times, so what it changes can be anything.
                for variable, held in after.variables.items():
                    if held != before.variables.get(variable):
                        self.assign(variable, None)
                self._walk(node.body, source)
                self._merge(before)
        return last

    def _simple(self, node: Node, source: Command | None) -> Command | None:
        """Visit a simple command, once for each value that its variables may have."""
        outer = self._choice, self._choices
        self._choice, self._choices = 0, 1
        before, last = self.scope, None
        while self._choice < self._choices:
            command = self._started(node, source)
            if node.assignments:
                self._assign_all(node, command)
            if self.dialect == "powershell":
                command.is_value = is_value(node)
            if command.words and (function := self.scope.functions.get(command.words[0])):
                last = self._call(function, command, command.words[1:])
                command.words, command.compound = [], True
            elif command.words:
                last = command
            self.visit(command)
            self._visited.append(command)
            self._choice += 1
            if self._choices > 1:  # which value holds is not known
                self.footprint.complete = False
                self._merge(before)
                last = among_others(last, command)
        if node.assignments and node.words and self.dialect == "posix":
            # They are set for that command alone.
            self._merge(self.scope._replace(variables=before.variables))
        self._choice, self._choices = outer
        return last

    def _assign_all(self, node: Node, command: Command) -> None:
        self.assigns(name for name, _ in node.assignments)
        for name, word in node.assignments:
            if word is not None:
                self.assign(name, self._value(word, Command([])))
            elif len(node.words) == 1 and is_text(node.words[0]) and command.words:
                self.assign(name, command.words.pop())  # PowerShell's `$name = "text"`
            else:
                self.assign(name, None)

    def _call(
        self, function: Node, command: Command | None, arguments: Sequence[str] | None
    ) -> Command | None:
        self._uncalled.pop(id(function), None)
        if id(function) in self._calling:
            if command and command.source and command.source.compound:
                message = "starts copies of itself without end"
                self.footprint.destroys("shell.fork_bomb", message, severity="error")
            self.footprint.does("unknown")
            return command
        before, name = self.scope, str(function.words[0])
        self.scope = before.with_function(name, function)._replace(arguments=arguments)
        self._calling.add(id(function))
        last = self._walk(function.body, command and command.source)
        self._calling.remove(id(function))
        self.scope = self.scope._replace(arguments=before.arguments)
        self._merge(before)  # it may return early, and its variables may be local
        return last

    # Words

    def _started(self, node: Node, source: Command | None) -> Command:
        """Return a node's words and redirects, filled in."""
        command = Command([], source)
        words = command.words
        for word in node.words:
            if isinstance(word, str):
                words.append(word)
            elif len(word) == 1 and word[0].is_quoted and word[0].kind == "text":
                words.append(word[0].text)
            else:
                words += self._expand(word, command)
        for operator, word in node.redirects:
            # What a file is called does not change what the program does, but its input may.
            target = self._value(word, command if operator[:2] == "<<" else Command([]))
            if operator[:2] == "<<":
                command.stdin = target
            elif operator.endswith("&") and (target.isdigit() or target == "-"):
                continue
            elif ">" not in operator:
                command.reads.append(target)
                command.inner += getattr(target, "inner", ())
            elif not target.startswith(">("):
                command.writes.append(target)
                if operator.endswith((">>", "<>")):
                    command.appends.add(target)
        command.first_target = source.first_target if source else len(self.footprint.targets)
        return command

    def _value(self, word: Word, command: Command) -> str:
        """Return a word where the shell does not split it."""
        if isinstance(word, str):
            return word
        value = joined([(self._piece(piece, command), False) for piece in word])
        if isinstance(value, Unknown):
            value.inner = command.inner[:8]
        return value

    def _expand(self, word: list[Piece], command: Command) -> list[str]:
        chunks: list[Chunk] = []
        has_braces = False
        for piece in word:
            if piece.kind == "text":
                chunks.append((piece.text, not piece.is_quoted))
                has_braces |= not piece.is_quoted and "{" in piece.text and piece.text != "{}"
            elif (several := self._several(piece.text, command)) is not None:
                self._budget -= sum(5 + len(text) // 8 for text in several)
                chunks += spread(several, piece.is_quoted, "*" in piece.text)
            else:
                value = self._piece(piece, command)
                is_whole = piece.is_quoted or self.dialect != "posix"
                if not is_whole and " " in value and kind_of(command) == "declare":
                    value = Unknown(value)  # shells differ on whether it is split
                chunks += [(value, False)] if is_whole else split(value)
        if has_braces:  # not every shell expands them
            command.expands, chunks = True, alternatives(chunks)
            self._budget -= len(chunks)
        words = fields(chunks)
        command.expands |= any(type(word) is Unknown for word in words)
        return words

    def _several(self, written: str, command: Command) -> Sequence[str] | None:
        """Return the words of `$@` or `${name[@]}`, if they are known."""
        if self._budget < 0:
            return None
        if written[-2:] != "]}" or kind_of(command) in ("read", "list"):
            return self.scope.arguments if written in ("$@", "${@}", "$*", "${*}") else None
        match = re.fullmatch(r"\$\{(\w+)\[([@*]|[0-9]{1,3})\]\}", written)
        if words := match and items(self._variable("$" + match[1]), match[2]):
            self.footprint.does("unknown")  # not every way to change an array is followed
        return words

    def _piece(self, piece: Piece, command: Command) -> str:
        if piece.kind == "text":
            return piece.text
        if piece.body is not None:
            if piece.text.startswith(">("):
                self.footprint.detaches()
            before = self.scope
            if last := self._walk(piece.body, None):
                command.inner.append(last)
            if self.dialect == "posix":
                self.scope = before
            else:
                self._merge(before)
        elif piece.kind == "variable" and (value := self._variable(piece.text)) is not None:
            self._budget -= len(value) // 8
            if self._budget > 0:
                command.expands |= isinstance(value, Unknown)
                command.inner += getattr(value, "inner", ())
                return value
        if self.scope.variables and piece.body is None and re.search(r"=|\+\+|--", piece.text):
            for name in re.findall(r"\w+", piece.text):  # as in `$((n += 1))`
                self.assign(name, None)
        command.expands = True
        return Unknown(piece.text)

    def _variable(self, written: str) -> str | None:
        """Return the value of `$name`, `${name}` or `${name:-default}` that is being tried."""
        if (values := self.scope.values(written, self.dialect == "powershell")) is None:
            return None
        self._choices = max(self._choices, len(values))
        return values[min(self._choice, len(values) - 1)]
