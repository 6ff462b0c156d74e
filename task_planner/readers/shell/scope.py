"""What a shell remembers from one command to the next: variables, functions and its folder."""

import re
from collections.abc import Sequence

from ...base.hints import NamedTuple
from .command import Unknown
from .tree import Node

Values = tuple[str, ...]  # all that one variable may hold

_BRACED = r"(?s)\{(\w+)(?:(:?[-?])(.*)|([%#])\4?([\w./-]+))?\}"
_MAX_NAMES = 64  # variables or functions that are followed
_MAX_VALUES = 6  # of one variable
_MAX_LENGTH = 4096  # of a value


class Scope(NamedTuple):
    """It is replaced and never changed, so the one before a branch costs nothing to keep."""

    folder: str = ""  # where `cd` has led; "" is the starting folder
    folder_is_sure: bool = True
    variables: dict[str, Values] = {}
    functions: dict[str, Node] = {}
    arguments: Sequence[str] | None = None  # `$1` and so on, if they are known

    def with_variable(self, name: str, value: str | None) -> "Scope":
        """Set a variable. None is a value that is not known."""
        has_room = name in self.variables or len(self.variables) < _MAX_NAMES
        if value is not None and has_room and len(value) <= _MAX_LENGTH:
            return self._replace(variables={**self.variables, name: (value,)})
        if name in self.variables:
            return self._replace(variables={**self.variables, name: (Unknown("$" + name),)})
        return self

    def with_function(self, name: str, function: Node) -> "Scope":
        if name not in self.functions and len(self.functions) >= _MAX_NAMES:
            return self
        return self._replace(functions={**self.functions, name: function})

    def without_function(self, name: str) -> "Scope":
        return self._replace(functions={n: f for n, f in self.functions.items() if n != name})

    def or_else(self, before: "Scope") -> "Scope":
        """Allow for the case that what came after `before` did not run."""
        functions = before.functions
        if functions is not self.functions:
            functions = {n: f for n, f in functions.items() if self.functions.get(n) is f}
        return Scope(
            self.folder,
            self.folder_is_sure and before.folder_is_sure and self.folder == before.folder,
            _either(self.variables, before.variables),
            functions,
            self.arguments if self.arguments is before.arguments else None,
        )

    def values(self, written: str, ignores_case: bool) -> Values | None:
        """Return what `$name`, `${name}` or `${name:-default}` may be, if that is followed."""
        name, operator, operand = written[1:], "", ""
        if name[:1] == "{":
            if not (match := re.fullmatch(_BRACED, name)):
                return None
            name, operator, operand = match[1], match[2] or match[4] or "", match[3] or match[5]
        values = self.variables.get(name.lower() if ignores_case else name)
        if self.arguments is not None and len(name) == 1 and name in "123456789":
            values = (*self.arguments[int(name) - 1 : int(name)], "")[:1]
        elif values is None and name == "PWD" and self.folder.startswith("/"):
            values = (self.folder,)
        if operator == ":?" and not all(v and type(v) is str for v in values or ()):
            return None
        if operator in ("", "?", ":?"):
            return values
        return _operated(values or (Unknown("$" + name),), operator, operand or "", written)


def _either(new: dict[str, Values], old: dict[str, Values]) -> dict[str, Values]:
    """Return variables that may each have their new values or their old ones."""
    if new is old:
        return new
    merged = new.copy()
    for name, values in new.items():
        if old.get(name) is not values:
            unknown = Unknown("$" + name)
            both = tuple({(type(v), v): v for v in (*values, *old.get(name, [unknown]))}.values())
            merged[name] = both if len(both) <= _MAX_VALUES else (*both[: _MAX_VALUES - 1], unknown)
    return merged


def _operated(values: Values, operator: str, operand: str, written: str) -> Values:
    """Return what `${name:-operand}`, `${name%operand}` and their like make of some values."""
    if operator.endswith("-"):
        other = Unknown(operand) if "$" in operand else operand
        is_open = any(isinstance(value, Unknown) for value in values)
        return (*(v or other if operator == ":-" else v for v in values), *[other] * is_open)
    trim = str.removesuffix if operator == "%" else str.removeprefix
    return tuple(
        trim(v, operand) if type(v) is str else Unknown(v if operand == "/" else written)
        for v in values
    )
