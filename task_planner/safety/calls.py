"""What one call would do, from its action's name and its parameters."""

import re
import shlex
from collections.abc import Iterable
from typing import Any

from ..plan.references import as_text
from ..plan.text import listing
from .codes import DANGER, finding
from .findings import Effect, Finding, worst
from .names import Vocabulary, pays_or_sends
from .parts import CODE_KINDS, SHELLS, Layout, Part
from .places import Places
from .reading import Reading, shown, shown_all
from .words import DESTROYS, WRITES, split_words

# While a call is checked, this stands for a reference: a plain word to every reader.
PLACEHOLDER = re.compile(r"zqref([0-9]+)zq")

_HTTP: dict[str, Effect] = {
    **dict.fromkeys(["GET", "HEAD", "OPTIONS"], "read"),
    **dict.fromkeys(["POST", "PUT", "PATCH"], "write"),
    "DELETE": "destroy",
}
_OPERATION = re.compile(r"\s*[A-Za-z][\w .:-]{0,60}")
_PICKERS = frozenset("action command method op operation subcommand verb".split())
_TARGETS = frozenset(
    "branch bucket container database endpoint id ids key name pid resource service table target "
    "uri url user".split()
)
_SPARES = frozenset("allow can dry has include is keep never no not on prevent show skip".split())
_BODIES = frozenset("body data form json payload".split())
_CHANGING_QUERY = DESTROYS | {"create", "insert", "merge", "mutation", "set", "update", "upsert"}


class Action:
    """All that is known of an action before its parameters are seen."""

    def __init__(
        self,
        name: str,
        vocabulary: Vocabulary,
        declared: Effect | None,
        hint: Effect | None,
        kinds: dict[str, str],
    ) -> None:
        self.name = name
        self.words = split_words(name)
        self.vocabulary = vocabulary
        named = vocabulary.effect(self.words)
        self.layout = Layout(self.words, named, kinds)
        self.effect = named
        if declared:
            self.effect = declared
        elif hint == "unknown":
            self.effect = "write" if named == "read" else named
        elif hint and not vocabulary.is_listed(self.words):
            self.effect = hint
        self.is_conduit = self.layout.is_conduit and not declared and hint in (None, "unknown")
        self.is_web = self.layout.is_web and not declared
        self.sends = self.effect != "read" and pays_or_sends(self.words)


class Call:
    """One call, checked. Its findings belong to no step yet."""

    def __init__(self, action: Action, parameters: dict[str, Any], places: Places) -> None:
        self.action = action
        self.parameters = parameters
        self.findings: list[Finding] = []
        self.parts = list(action.layout.parts(parameters))
        self.acts_through_code = False  # it holds shell, SQL, code or HTTP that does more than read
        self._own: Effect = action.effect  # what is done to the call's paths
        self._told: Effect | None = None  # what its code and operations do
        self._explained = False
        for part in self.parts:
            if part.kind in CODE_KINDS:
                self._check_code(part, places)
            elif part.kind == "op":
                self._check_operation(part)
            elif part.kind == "flag":
                self._check_flag(part)
            elif part.kind == "query":
                self._check_query(part)
        self._check_web()
        if self._explained and action.is_conduit and self._own == "unknown":
            self._own = "read"
        paths = [part for part in self.parts if part.kind in ("path", "other")]
        if paths:
            found, writes = places.check_parameters(paths, self._own, action.words, parameters)
            self.findings += found
            self._own = worst(self._own, "write" if writes else "read")
        self.effect = worst(self._own, self._told or "read")
        if action.effect == "destroy":
            message = f"{DANGER}{shown(action.name)}{self._target()}"
            self.findings.insert(0, finding("action.destructive", message))

    @property
    def repeat_risk(self) -> str | None:
        """Why a repeat is known to be unsafe, if it is."""
        if self.effect == "destroy":
            return "it destroys"
        if self.action.sends:
            return "it pays or sends"
        return (
            "it runs code or a request that does more than read" if self.acts_through_code else None
        )

    def _tell(self, effect: Effect) -> None:
        self._told = worst(self._told or "read", effect)

    def _check_code(self, part: Part, places: Places) -> None:
        reading = read_code(part)
        parameter = str(part.place[0])
        self._tell(reading.effect)
        self._explained = True
        self.acts_through_code |= reading.effect != "read"
        for code, severity, message, hint in reading.hazards:
            prefix = "" if severity == "note" else DANGER
            self.findings.append(Finding(code, severity, None, parameter, prefix + message, hint))
        if reading.reads or reading.writes:
            self.findings += places.check_reading(reading, parameter, self.parameters)

    def _check_operation(self, part: Part) -> None:
        value, parameter = part.value.strip(), str(part.place[0])
        picks = not _PICKERS.isdisjoint(split_words(part.name)[:1]) or "http" in part.name.lower()
        if PLACEHOLDER.search(value):
            self._tell("unknown" if picks else "read")
            self.acts_through_code |= picks and self._is_request(part)
            return
        if not _OPERATION.fullmatch(value):
            return
        words = split_words(value)
        effect = self.action.vocabulary.effect(words)
        code, what = "action.operation", f"{shown(self.action.name)} with {part.name}={value}"
        if value.upper() in _HTTP and self._is_request(part):
            effect, code, what = _HTTP[value.upper()], "http.delete", "HTTP DELETE"
            self.acts_through_code |= effect != "read"
        elif not picks and words in (["format"], ["clear"]):
            return
        if effect == "destroy" and self.action.effect != "destroy":
            self.findings.append(finding(code, f"{DANGER}{what}{self._target()}", parameter))
        self._explained |= picks
        if effect != "unknown" and picks and self._own == "unknown" and len(part.place) == 1:
            self._own = "unknown" if effect == "read" else effect
        self._own = worst(self._own, effect if effect != "unknown" else "read")
        if effect == "unknown" and picks and self.action.effect == "unknown":
            self._tell("unknown")

    def _is_request(self, part: Part) -> bool:
        if not part.name.lower().endswith(("method", "verb")):
            return False
        has_address = not self.parameters.keys().isdisjoint(("url", "uri", "endpoint"))
        return self.action.layout.is_web or has_address or part.value.strip() in _HTTP

    def _check_flag(self, part: Part) -> None:
        """An option such as `delete_source: true` or `overwrite: true`."""
        words = split_words(part.name)
        if self.action.effect == "destroy" or words in (["truncate"], ["clear"], ["format"]):
            return
        verbs = DESTROYS.intersection(words[:2])
        if (
            verbs
            and _SPARES.isdisjoint(words)
            and self.action.vocabulary.effect(words) == "destroy"
        ):
            if self.action.effect == "read" and words[0] in (
                "remove",
                "truncate",
                "drop",
                "discard",
            ):
                return  # of what it returns
            what = f"{shown(self.action.name)} with {shown(part.name)}=true{self._target()}"
            self.findings.append(finding("action.operation", DANGER + what, str(part.place[0])))
            self._tell("destroy")
            self._own = worst(self._own, "write")

    def _check_query(self, part: Part) -> None:
        """A query in a language that has no reader cannot be called read-only if it has such verbs."""
        if {"query", "graphql", "cypher"}.isdisjoint(self.action.words):
            return
        if PLACEHOLDER.fullmatch(part.value) or not _CHANGING_QUERY.isdisjoint(
            split_words(part.value)
        ):
            self._tell("unknown")

    def _check_web(self) -> None:
        """An action that names its HTTP method, or that sends a body without naming one."""
        if not self.action.is_web and "url" not in self.parameters:
            return
        if not {"post", "put", "patch"}.isdisjoint(self.action.words):
            self.acts_through_code |= self.action.effect != "read"
        elif not self._explained and any(self.parameters.get(name) for name in _BODIES):
            if WRITES.isdisjoint(self.action.words):
                self._tell("unknown")
                self.acts_through_code = True

    def _target(self) -> str:
        """Return " on x", naming what the call is aimed at."""
        paths = [part.value for part in self.parts if part.kind == "path"]
        named = [
            f"{shown(name)}={shown(as_text(value))}"
            for name, value in self.parameters.items()
            if not _TARGETS.isdisjoint(split_words(name)[-1:]) and not isinstance(value, dict)
        ]
        targets = [shown_all(paths)] if paths else []
        targets += [] if paths and len(named) > 2 else named
        targets = targets or [shown(p.value) for p in self.parts[:3] if p.kind == "other"]
        return f" on {listing(targets, 4)}" if targets else ""


def read_code(part: Part) -> Reading:
    """Read a part with the reader of its language, which is imported when first needed."""
    if part.kind in SHELLS:
        from .shell import read_shell

        dialect: Any = "posix" if part.kind == "shell" else part.kind
        return read_shell(_command(part), dialect)
    if part.kind == "sql":
        from .sql import read_sql

        return read_sql(part.value)
    if part.kind == "python":
        from .python import read_python

        return read_python(part.value if isinstance(part.value, str) else "\n".join(part.value))
    return Reading("unknown")


def _command(part: Part) -> str | list[str]:
    """Join a command with the program, arguments and input that other parameters give it."""
    pieces = [piece for piece in (part.head, part.value, part.tail) if piece]
    if part.stdin is None and not any(isinstance(piece, str) for piece in pieces):
        return [as_text(word) for piece in pieces for word in piece]
    line = " ".join(piece if isinstance(piece, str) else _join(piece) for piece in pieces)
    return line if part.stdin is None else f"{line} <<< {shlex.quote(part.stdin)}"


def _join(words: Iterable[Any]) -> str:
    return shlex.join(map(as_text, words))
