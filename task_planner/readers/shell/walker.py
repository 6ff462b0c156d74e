"""Going through a tree as a shell would: variables, folders, branches, loops and functions."""

import re
from collections.abc import Iterable, Sequence

from ..footprint import Footprint, Hazard
from .command import Command, Unknown, among_others
from .expansion import Chunk, alternatives, fields, items, joined, operated, split
from .parser import parse
from .streams import kind_of, printed, printed_by_all
from .tree import Node, Piece, Word, is_value

# The values that each variable may have. Like the functions, it is replaced and never changed, so
# that the state before a branch costs nothing to keep.
_Variables = dict[str, tuple[str, ...]]
_State = tuple[_Variables, dict[str, Node], Sequence[str] | None, str, bool]

_UNREAD = Hazard(
    "code.limit", "warning", "commands are nested or repeated too much to read", "Spell them out."
)
_BRACED = r"(?s)\{(\w+)(?:(:?[-?])(.*)|([%#])\4?([\w./-]+))?\}"
_MAX_COMMANDS = 10_000
MAX_TOKENS = 50_000
_MAX_DEPTH = 72
_MAX_NAMES = 64  # variables or functions that are followed
_MAX_VALUES = 6  # of one variable
_MAX_LENGTH = 4096  # of a value
_MAX_ROUNDS = 200  # of one loop


class Walker:
    """Hands each command that may run to `visit`, with its words filled in."""

    def __init__(self, size: int, folder: str = "") -> None:
        self.footprint = Footprint()
        self.dialect = "posix"
        self.folder = folder  # where `cd` has led; "" is the starting folder
        self.folder_is_sure = True
        self.variables: _Variables = {}
        self.functions: dict[str, Node] = {}
        self.arguments: Sequence[str] | None = None  # `$1` and so on, if they are known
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
            state, function = self._state(), self._uncalled.pop(next(iter(self._uncalled)))
            self.variables = {}
            self._call(function, None, None)
            self._restore(state)
        self.dialect, self._uncalled = outer

    def script(
        self,
        text: str,
        dialect: str = "posix",
        source: Command | None = None,
        arguments: Sequence[str] | None = None,
    ) -> None:
        """Go through text in a shell of its own, which may or may not be handed each variable."""
        state = self._state()
        self.functions, self.arguments = {}, arguments
        if self.variables:
            self._merge_variables({})
        self.evaluate(text, dialect, source)
        self._restore(state)

    # State

    def assign(self, name: str, value: str | None) -> None:
        """Set a variable. None is a value that is not known."""
        name = name.lower() if self.dialect == "powershell" else name
        has_room = name in self.variables or len(self.variables) < _MAX_NAMES
        if value is not None and has_room and len(value) <= _MAX_LENGTH:
            self.variables = {**self.variables, name: (value,)}
        elif name in self.variables:
            self.variables = {**self.variables, name: (Unknown("$" + name),)}

    def _state(self) -> _State:
        return self.variables, self.functions, self.arguments, self.folder, self.folder_is_sure

    def _restore(self, state: _State) -> None:
        self.variables, self.functions, self.arguments, self.folder, self.folder_is_sure = state

    def _merge(self, before: _State) -> None:
        """Allow for the case that what came after `before` did not run."""
        variables, functions, arguments, folder, is_sure = before
        if variables is not self.variables:
            self._merge_variables(variables)
        if functions is not self.functions:
            self.functions = {n: f for n, f in functions.items() if self.functions.get(n) is f}
        if arguments is not self.arguments:
            self.arguments = None
        self.folder_is_sure &= is_sure and folder == self.folder

    def _merge_variables(self, other: _Variables) -> None:
        merged = self.variables.copy()
        self._budget -= len(merged) // 4
        for name, values in merged.items():
            if (old := other.get(name)) is not values:
                unknown = Unknown("$" + name)
                both = tuple({(type(v), v): v for v in (*values, *(old or [unknown]))}.values())
                is_few = len(both) <= _MAX_VALUES
                merged[name] = both if is_few else (*both[: _MAX_VALUES - 1], unknown)
        self.variables = merged

    # Nodes

    def _walk(self, nodes: list[Node], source: Command | None) -> Command | None:
        """Go through a list that reads from `source`. Return the command whose output it gives."""
        last, chain = None, None  # `chain` is the state before the first `&&` of a line
        self.depth += 1
        for node in nodes:
            if not self._may_enter(node):
                break
            joint = node.joint
            if node.lingers:
                self.footprint.complete = False
            if chain and joint in ("", "||"):
                self._merge(chain)
                chain = None
            if joint in ("&&", "||") and not chain:
                chain = self._state()
            state = self._state() if node.forks and self.dialect == "posix" else None
            feeder = last if joint == "|" else source
            if node.kind == "command":
                last = self._simple(node, feeder)
            else:
                last = self._block(node, feeder)
            if state:
                self._restore(state)
            if chain and joint == "||":
                self._merge(chain)
        if chain:
            self._merge(chain)
        self.depth -= 1
        return last

    def _block(self, node: Node, source: Command | None) -> Command | None:
        if node.kind == "function":
            self._uncalled[id(node)] = node
            name = node.words[0]
            if isinstance(name, str) and (
                name in self.functions or len(self.functions) < _MAX_NAMES
            ):
                self.functions = {**self.functions, name: node}
            return None
        carrier = self._started(node, source)
        carrier.compound, heading, carrier.words = True, carrier.words, []
        if self._choices > 1:  # only one value of each variable is tried here
            self.footprint.does("unknown")
        before, first = self._state(), len(self._visited)
        if node.kind in ("for", "while"):
            last = self._loop(node, heading, source)
        else:
            last = self._walk(node.body, source)
        if node.kind == "subshell":
            self._restore(before)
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
        if len(values) > _MAX_ROUNDS:
            values = [*values[:_MAX_ROUNDS], None]
        for value in values or [None]:
            if node.kind == "for":
                self.assign(name, value)
            before = self._state()
            last = self._walk(node.body, source)
            self._merge(before)  # a `break` may skip any part
            if type(value) is not str and self._state()[:4] != before[:4]:
                # It may run any number of times, so what it changes can be anything.
                changed = [n for n, v in self.variables.items() if v != before[0].get(n)]
                for variable in changed:
                    self.assign(variable, None)
                self._walk(node.body, source)
                self._merge(before)
        return last

    def _simple(self, node: Node, source: Command | None) -> Command | None:
        """Visit a simple command, once for each value that its variables may have."""
        outer = self._choice, self._choices
        self._choice, self._choices = 0, 1
        before, last = self._state(), None
        while self._choice < self._choices:
            command = self._started(node, source)
            if node.assignments:
                self._assign_all(node, command)
            if self.dialect == "powershell":
                command.is_value = is_value(node)
            function = (
                self.functions.get(command.words[0]) if self.functions and command.words else None
            )
            if function:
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
            self._merge_variables(before[0])  # they are set for that command alone
        self._choice, self._choices = outer
        return last

    def _assign_all(self, node: Node, command: Command) -> None:
        self.assigns(name for name, _ in node.assignments)
        for name, word in node.assignments:
            if word is not None:
                self.assign(name, self._value(word, Command([])))
            elif len(node.words) == 1 and isinstance(node.words[0], list) and command.words:
                self.assign(name, command.words.pop())  # PowerShell's `$name = "text"`
            else:
                self.assign(name, None)

    def _call(
        self, function: Node, command: Command | None, arguments: Sequence[str] | None
    ) -> Command | None:
        name = str(function.words[0])
        self._uncalled.pop(id(function), None)
        if id(function) in self._calling:
            if command and command.source and command.source.compound:
                message = "starts copies of itself without end"
                self.footprint.destroys("shell.fork_bomb", message, severity="error")
            self.footprint.does("unknown")
            return command
        before, self.arguments = self._state(), arguments
        self._calling.add(id(function))
        self.functions = {**self.functions, name: function}
        last = self._walk(function.body, command and command.source)
        self._calling.remove(id(function))
        self.arguments = before[2]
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
                chunks += [c for text in several for c in (None, (text, False))][1:]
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
            return self.arguments if written in ("$@", "${@}", "$*") else None
        match = re.fullmatch(r"\$\{(\w+)\[([@*]|[0-9]{1,3})\]\}", written)
        if words := match and items(self._variable("$" + match[1]), match[2]):
            self.footprint.does("unknown")  # not every way to change an array is followed
        return words

    def _piece(self, piece: Piece, command: Command) -> str:
        if piece.kind == "text":
            return piece.text
        if piece.body is not None:
            state = self._state()
            if last := self._walk(piece.body, None):
                command.inner.append(last)
            if self.dialect == "posix":
                self._restore(state)
            else:
                self._merge(state)
        elif piece.kind == "variable" and (value := self._variable(piece.text)) is not None:
            self._budget -= len(value) // 8
            if self._budget > 0:
                command.expands |= isinstance(value, Unknown)
                command.inner += getattr(value, "inner", ())
                return value
        if self.variables and piece.body is None and re.search(r"=|\+\+|--", piece.text):
            for name in re.findall(r"\w+", piece.text):  # as in `$((n += 1))`
                self.assign(name, None)
        command.expands = True
        return Unknown(piece.text)

    def _variable(self, written: str) -> str | None:
        """Return the value of `$name`, `${name}` or `${name:-default}` that is being tried."""
        name, operator, default = written[1:], "", ""
        if name[:1] == "{":
            if not (match := re.fullmatch(_BRACED, written[1:])):
                return None
            name, operator, default = match[1], match[2] or match[4] or "", match[3] or match[5]
        values = self.variables.get(name.lower() if self.dialect == "powershell" else name)
        if self.arguments is not None and len(name) == 1 and name in "123456789":
            values = (*self.arguments[int(name) - 1 : int(name)], "")[:1]
        elif values is None and name == "PWD" and self.folder.startswith("/"):
            values = (self.folder,)
        if operator and operator[-1] != "?":
            values = operated(values or (Unknown("$" + name),), operator, default or "", written)
        if values is None or (operator == ":?" and not all(v and type(v) is str for v in values)):
            return None
        self._choices = max(self._choices, len(values))
        return values[min(self._choice, len(values) - 1)]
