"""What one call would do, from its action's name and its parameters."""

import re
import shlex
from collections.abc import Callable, Container, Iterable
from functools import cache
from typing import Any

from ..base.credentials import CLUE, is_credential_name
from ..base.placeholders import REFERENCE
from ..base.text import listing
from ..plan.references import as_text
from ..readers.effects import Effect, worst
from ..readers.paths import reach
from ..readers.reading import Reading, shown, shown_all
from ..readers.words import DESTROYS, split_words, word_set
from ..schema.tools import Tool
from .codes import DANGER, finding
from .findings import Finding
from .names import Vocabulary, pays_or_sends
from .parts import CODE_KINDS, SHELLS, Layout, Part
from .places import Places, is_output, working_folder
from .policy import Policy
from .references import PLACEHOLDER

_HTTP: dict[str, Effect] = {
    **dict.fromkeys(["GET", "HEAD", "OPTIONS"], "read"),
    **dict.fromkeys(["POST", "PUT", "PATCH"], "write"),
    "DELETE": "destroy",
}
_ADDRESSES = word_set("endpoint uri url")
_BODIES = word_set("body data form json payload")
_OPERATION = re.compile(r"[A-Za-z][\w .:-]{0,60}")
_TARGETS = _ADDRESSES | word_set(
    "branch bucket container database id ids key name pid resource service table target user"
)
# With one of these, an option such as `allow_delete` or `no_overwrite` destroys nothing itself.
_SPARES = word_set("allow can dry has include is keep never no not on prevent show skip")
# These may as well be said of a value or of an output: `truncate: true`, `mode: "clear"`.
_MILD = word_set("clear discard drop format remove truncate")
_PICKS_CODE = re.compile(r"^(?:LD|DYLD|GIT|BASH)_|(?:PATH|PAGER|EDITOR|^ENV|_OPTIONS|_COMMAND)$")
_CHANGING_QUERY = DESTROYS | word_set("create insert merge mutation set update upsert")


class Action:
    """All that is known of an action before its parameters are seen."""

    def __init__(
        self, name: str, tool: Tool | None, policy: Policy, vocabulary: Vocabulary, places: Places
    ) -> None:
        self.name = name
        self.tool = tool
        self.vocabulary = vocabulary
        self.places = places
        self.words = split_words(name)
        self.refusal = policy.refusal(name)
        named = vocabulary.effect(self.words)
        self.layout = Layout(self.words, named, policy.kinds.get(name, {}))
        stated = policy.effects.get(name)
        if stated is None and tool and not vocabulary.is_listed(self.words):
            stated = tool.effect if tool.effect != "unknown" else None
            named = "write" if tool.effect == "unknown" and named == "read" else named
        self.effect = stated or named
        self.is_stated = stated is not None
        self.is_declared_dangerous = stated == "destroy" != named
        self.sends = self.effect != "read" and pays_or_sends(self.words)
        self.posts = self.effect != "read" and not {"post", "put", "patch"}.isdisjoint(self.words)
        self._is_calm = not (
            self.effect == "destroy" or self.sends or self.posts or self.layout.needs_code
        )
        self._inert: dict[str, bool] = {}

    def filled(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """A tool's default counts as if it were written out."""
        return self.tool.filled(parameters) if self.tool else parameters

    def is_ordinary(self, parameters: dict[str, Any], earlier: Container[str] = ()) -> bool:
        """Say True only if there is nothing to find: most steps are so, and it is quick to tell.

        A value may be a whole reference to one of the `earlier` steps.
        """
        if not self._is_calm:
            return False
        for name, value in self.filled(parameters).items():
            if (inert := self._inert.get(name)) is None:
                inert = self._is_inert(name)
                if len(self._inert) < 1000:
                    self._inert[name] = inert
            if not inert:
                return False
            if not self._is_plain(value):
                reference = type(value) is str and REFERENCE.fullmatch(value)
                if not reference or reference[1] not in earlier:
                    return False
        return True

    def _is_inert(self, name: str) -> bool:
        words = split_words(name)
        return (
            self.layout.declared.get(name, self.layout.role(name)) in ("other", "text", "path")
            and not (is_credential_name(name) or is_output(words) or self.places.names_folder(name))
            and not (name in _BODIES and (self.effect == "read" or self.layout.is_web))
            and DESTROYS.isdisjoint(words)
        )

    def _is_plain(self, value: Any) -> bool:
        if type(value) is str:
            if "$" in value or "{" in value or CLUE.search(value.lower()):
                return False
            return self.places.is_ordinary(value)
        if type(value) is list:
            # An option in one item could name a credential in the next.
            return all(self._is_plain(item) and str(item)[:1] != "-" for item in value)
        return type(value) is not dict


class Call:
    """One call, checked. Its findings belong to no step yet."""

    def __init__(self, action: Action, parameters: dict[str, Any]) -> None:
        self.action = action
        self.parameters = parameters = action.filled(parameters)
        self.parts = action.layout.parts(parameters)
        self.findings: list[Finding] = []
        self._code: Effect | None = None  # what its commands, queries and source do
        self._picked: Effect | None = None  # what the operation that it picks does
        self._options: Effect = "read"  # what its other options add
        self._sends = action.sends
        self._does_more = action.posts and self._has_address()  # than read, by HTTP or code
        self._aim: str | None = None
        paths = []
        for part in self.parts:
            if part.kind in CODE_KINDS:
                self._check_code(part)
            elif part.kind in ("path", "other"):
                paths.append(part)
            elif part.kind == "op":
                self._check_operation(part)
            elif part.kind == "flag":
                self._check_flag(part)
            elif part.kind == "query":
                self._check_query(part)
        own = self._own_effect()
        if paths:
            found, writes = action.places.check_parameters(paths, own, action.words, parameters)
            self.findings += found
            own = worst(own, "write" if writes else "read")
        self.effect = worst(worst(own, self._options), self._code or "read")
        if action.effect == "destroy":
            why = ", which is declared destructive" if action.is_declared_dangerous else ""
            message = f"{DANGER}{shown(action.name)}{self._target()}{why}"
            self.findings.insert(0, finding("action.destructive", message))

    @property
    def repeat_risk(self) -> str | None:
        """Why a repeat is known to be unsafe, if it is."""
        if self.effect == "destroy":
            return "it destroys"
        if self._sends:
            return "it pays or sends"
        if self._does_more or self._code not in (None, "read"):
            return "its command, query or request does more than read"
        return None

    def _own_effect(self) -> Effect:
        """Return what the action does, apart from the code in it."""
        action, layout, picked = self.action, self.action.layout, self._picked
        if picked is None and self._has_address() and self._has_body():
            # With a body and no method, a request is most likely a POST.
            self._does_more |= layout.is_web and not action.is_stated
            return worst(action.effect, "unknown") if action.effect == "read" else action.effect
        if not action.is_stated and action.effect != "destroy":
            if layout.is_conduit and (picked or self._code):
                return picked or "read"
            if picked and (layout.dispatches or (action.effect == "unknown" and picked != "read")):
                return picked
        return action.effect if picked in (None, "unknown") else worst(action.effect, picked)

    def _has_address(self) -> bool:
        return self.action.layout.is_web or not _ADDRESSES.isdisjoint(self.parameters)

    def _has_body(self) -> bool:
        return not self.action.is_stated and any(map(self.parameters.get, _BODIES))

    def _check_code(self, part: Part) -> None:
        if len(self.parameters) > 1 and part.kind in SHELLS:
            part = self._in_context(part)
        reading, parameter = read_code(part), str(part.place[0])
        if part.is_guess and reading.effect != "destroy":
            self._does_more |= reading.effect != "read"
            return
        self._code = worst(self._code or "read", reading.effect)
        for code, severity, message, hint in reading.hazards:
            message = message if severity == "note" else DANGER + message
            self.findings.append(Finding(code, severity, None, parameter, message, hint))
        if reading.reads or reading.writes:
            self.findings += self.action.places.check_reading(reading, parameter, self.parameters)

    def _in_context(self, part: Part) -> Part:
        """Take in the environment and the folder that other parameters give a command."""
        variables = self.parameters.get("env") or self.parameters.get("environment")
        if isinstance(variables, dict) and any(map(_PICKS_CODE.search, variables)):
            self._options = worst(self._options, "unknown")
        folder = working_folder(self.parameters)
        if folder is None or part.kind != "shell" or reach(folder) is None:
            return part
        command = _command(part)
        line = command if isinstance(command, str) else _join(command)
        return part._replace(
            value=f"cd {shlex.quote(folder)}\n{line}", head=(), tail=None, stdin=None
        )

    def _check_operation(self, part: Part) -> None:
        value, name = part.value.strip(), part.name.lower()
        picks = len(part.place) == 1 and not name.endswith("mode")
        is_request = name.endswith(("method", "verb")) and (self._has_address() or value in _HTTP)
        words = split_words(value) if _OPERATION.fullmatch(value) else []
        effect = self.action.vocabulary.effect(words)
        code, what = "action.operation", f"{shown(self.action.name)} with {part.name}={value}"
        if PLACEHOLDER.search(value):
            effect = "unknown"
            self._options = worst(self._options, "unknown" if picks else "read")
            self._does_more |= is_request
        elif is_request and value.upper() in _HTTP:
            effect, code, what = _HTTP[value.upper()], "http.delete", "HTTP DELETE"
            self._does_more |= effect != "read"
        elif not picks and words in (["format"], ["clear"]):
            return
        if effect == "destroy" and self.action.effect != "destroy":
            message = f"{DANGER}{what}{self._target()}"
            self.findings.append(finding(code, message, str(part.place[0])))
        if picks:
            self._picked = worst(self._picked or "read", effect)
            self._sends |= effect != "read" and pays_or_sends(words)
        elif effect != "unknown":
            self._options = worst(self._options, effect)

    def _check_flag(self, part: Part) -> None:
        """Look at an option that is turned on, such as `overwrite` or `delete_source`."""
        words, action = split_words(part.name), self.action
        if DESTROYS.isdisjoint(words) or not _SPARES.isdisjoint(words):
            return
        if words[0] in _MILD and (action.effect == "read" or words == ["truncate"]):
            return
        if action.effect != "destroy" and action.vocabulary.effect(words) == "destroy":
            what = f"{shown(action.name)} with {shown(part.name)}=true{self._target()}"
            self.findings.append(finding("action.operation", DANGER + what, str(part.place[0])))
            self._options = "destroy"

    def _check_query(self, part: Part) -> None:
        """A query in a language that has no reader is not called read-only if it has such verbs."""
        if not {"query", "graphql", "cypher"}.isdisjoint(self.action.words):
            changes = not _CHANGING_QUERY.isdisjoint(split_words(part.value))
            if changes or PLACEHOLDER.fullmatch(part.value):
                self._options = worst(self._options, "unknown")

    def _target(self) -> str:
        """Return " on x", naming what the call is aimed at."""
        if self._aim is None:
            paths = [part.value for part in self.parts if part.kind == "path"]
            targets = [shown_all(paths)] if paths else []
            targets += [
                f"{shown(name)}={shown(as_text(value))}"
                for name, value in self.parameters.items()
                if not _TARGETS.isdisjoint(split_words(name)[-1:]) and not isinstance(value, dict)
                if not is_credential_name(name)
            ]
            others = [p for p in self.parts[:3] if p.kind == "other" and len(p.place) == 1]
            targets = targets or [shown(p.value) for p in others if not is_credential_name(p.name)]
            self._aim = f" on {listing(targets, 4)}" if targets else ""
        return self._aim


def read_code(part: Part) -> Reading:
    """Read a part with the reader of its language."""
    if part.kind in SHELLS:
        return _reader("shell")(_command(part), "posix" if part.kind == "shell" else part.kind)
    if part.kind == "code":
        return Reading("unknown")
    return _reader(part.kind)(part.value if isinstance(part.value, str) else "\n".join(part.value))


@cache
def _reader(language: str) -> Callable[..., Reading]:
    """The readers hold large tables, so they are imported when first needed."""
    if language == "sql":
        from ..readers.sql import read_sql

        return read_sql
    if language == "python":
        from ..readers.python import read_python

        return read_python
    from ..readers.shell import read_shell

    return read_shell


def _command(part: Part) -> str | list[str]:
    """Join a command with the program, arguments and input that other parameters give it."""
    if isinstance(part.value, str) and not (part.head or part.tail or part.stdin):
        return part.value
    pieces = [piece for piece in (part.head, part.value, part.tail) if piece]
    if not part.stdin and not any(isinstance(piece, str) for piece in pieces):
        return [as_text(word) for piece in pieces for word in piece]
    line = " ".join(piece if isinstance(piece, str) else _join(piece) for piece in pieces)
    return f"{line} <<< {shlex.quote(part.stdin)}" if part.stdin else line


def _join(words: Iterable[Any]) -> str:
    return shlex.join(map(as_text, words))
