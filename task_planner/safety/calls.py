"""What one call would do, from its action's name and its parameters.

A hook starts here, so this module and what it imports must be quick to load.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache

from ..base.hints import TYPE_CHECKING, Any
from ..base.text import as_text, listing
from ..base.words import DESTROYS, split_words, word_set
from ..readers.effects import Effect, worst
from ..readers.footprint import (
    NOTHING_AROUND,
    Footprint,
    Hazard,
    Query,
    Surroundings,
    Target,
    shown,
    shown_all,
)
from ..readers.paths import below
from ..readers.queries import graphql_deletion
from .actions import Action
from .codes import DANGER, hazard
from .names import DANGEROUS_OPERATIONS, Vocabulary, pays_or_sends
from .operands import FOLDER_NAMES, read_paths, working_folder
from .parts import CODE_KINDS, SHELLS, Part
from .places import SENSITIVE_PATHS, Places
from .policy import Policy

if TYPE_CHECKING:
    from ..schema.tools import Tool

_HTTP: dict[str, Effect] = {
    **dict.fromkeys(["GET", "HEAD", "OPTIONS"], "read"),
    **dict.fromkeys(["POST", "PUT", "PATCH"], "write"),
    "DELETE": "destroy",
}
_ADDRESSES = word_set("endpoint uri url")
BODIES = word_set("body data form json payload")
_OPERATION = r"[A-Za-z][\w .:-]{0,60}"
_TARGETS = _ADDRESSES | word_set(
    "branch bucket container database id ids key name pid resource service table target user"
)
# With one of these, an option such as `allow_delete` or `no_overwrite` destroys nothing itself.
_SPARES = word_set("allow can dry has include is keep never no not on prevent show skip")
# These may as well be said of a value or of an output: `truncate: true`, `mode: "clear"`.
_MILD = word_set("clear discard drop format remove truncate")
_PICKS_CODE = r"^(?:LD|DYLD|GIT|BASH)_|(?:PATH|PAGER|EDITOR|^ENV|_OPTIONS|_COMMAND)$"
_CHANGING_QUERY = DESTROYS | word_set("create insert merge mutation set update upsert")
TRASHES = word_set("deleted trash trashed")
_STATES = word_set("label labels state status")
# Beside a command, these name the folder that it runs in.
_COMMAND_FOLDERS = (*FOLDER_NAMES, "dir_path", "directory", "dir", "folder", "exec_dir")
_DATABASE_NAMES = ("db_path", "database_path", "db_file", "database_file", "database", "db")
_SQLITE_ENDINGS = (".db", ".db3", ".sqlite", ".sqlite3")
_SCRIPT_NAMES = word_set("file filename filepath name path script")
_STARTERS = {"python": ["python"], "sql": ["psql", "-f"]}  # any client would read the same file
_MOST_CACHED = 10_000


class Checker:
    """Checks single calls under one policy, and one state of the lists of words and paths."""

    def __init__(
        self,
        policy: Policy | Mapping[str, Any] | None = None,
        tools: "Mapping[str, Tool] | None" = None,
        dangerous: Iterable[str] = DANGEROUS_OPERATIONS,
        sensitive: Iterable[str] = SENSITIVE_PATHS,
    ) -> None:
        self.policy = policy if isinstance(policy, Policy) else Policy(policy)
        self._tools = tools or {}
        self._vocabulary = Vocabulary(dangerous)
        self._places = Places(sensitive, self.policy.workspace)
        self._actions: dict[str, Action] = {}

    def action(self, name: str) -> Action:
        """Return what is known of an action."""
        if (action := self._actions.get(name)) is None:
            tool = self._tools.get(name)
            action = Action(name, tool, self.policy, self._vocabulary, self._places)
            if len(self._actions) < _MOST_CACHED:
                self._actions[name] = action
        return action

    def check(
        self,
        action: str,
        parameters: dict[str, Any],
        context: Surroundings = NOTHING_AROUND,
        stem: str = "",
        results: Collection[str] = (),
    ) -> "CallCheck":
        """Check a call. Messages are not masked.

        Words that hold `stem` stand for references. `results` are parameters that held some.
        """
        return CallCheck(self.action(action), parameters, context, stem, results)


class CallCheck:
    """One call, checked. The hazards of its `footprint` are rated by the policy."""

    def __init__(
        self,
        action: Action,
        parameters: dict[str, Any],
        context: Surroundings,
        stem: str,
        results: Collection[str],
    ) -> None:
        self.action, self._context, self._stem = action, context, stem
        self.parameters = parameters = action.filled(parameters)
        self.parts = action.layout.parts(parameters)
        self.footprint = Footprint()
        self._allowances: list[bool] = []  # for each piece of code
        self._code: Effect | None = None  # what its commands, queries and source do
        self._picked: Effect | None = None  # what the operation that it picks does
        self._options: Effect = "read"  # what its other options add
        self._sends = action.sends
        self._does_more = action.posts and self._has_address()  # than read, by HTTP or code
        self._aim: str | None = None
        paths = []
        for part in self.parts:
            if part.kind in CODE_KINDS or part.kind == "patch":
                self._check_code(part)
            elif part.kind in ("path", "other"):
                paths.append(part)
                if action.effect == "write" and part.value.lower() in TRASHES:
                    self._check_state(part)
            elif part.kind == "op":
                self._check_operation(part)
            elif part.kind == "flag":
                self._check_flag(part)
            elif part.kind == "query":
                self._check_query(part)
        if paths and action.layout.runs_files and self._code is None:
            self._check_scripts(paths)
        own, footprint = self._own_effect(), self.footprint
        if paths:
            named = read_paths(action, parameters, paths, own, stem, results, context.folder)
            named.hazards = action.policy.rated(named.hazards)
            footprint.include(named)
            footprint.complete &= named.effect == "read" or action.is_file_tool
        if action.is_file_tool and own != "unknown" and footprint.writes:
            footprint.effect, own = worst(footprint.effect, own), "read"
        if own != "read" or self._options != "read":
            footprint.does(worst(own, self._options))
        self.effect = footprint.effect
        if action.effect == "destroy":
            why = ", which is declared destructive" if action.is_declared_dangerous else ""
            self._report("action.destructive", f"{DANGER}{shown(action.name)}{self._target()}{why}")
            footprint.hazards.insert(0, footprint.hazards.pop())
        if action.caution:
            from ..readers.shell.verdicts import CAUTIONS

            item = CAUTIONS[action.caution][1]
            item = item._replace(message=f"{DANGER}{item.message}: {shown(action.name)}")
            footprint.hazards += action.policy.rated([item])
        if action.refusal:
            self._report(
                "policy.denied", f"The policy forbids {shown(action.name)}: {action.refusal}"
            )

    @property
    def allowed(self) -> bool:
        """The call holds commands, and the policy's `allow_commands` match every part of them."""
        is_quiet = all(item.severity == "note" for item in self.footprint.hazards)
        return bool(self._allowances) and all(self._allowances) and is_quiet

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
        return self.action.layout.is_web or not self.parameters.keys().isdisjoint(_ADDRESSES)

    def _has_body(self) -> bool:
        return not self.action.is_stated and any(map(self.parameters.get, BODIES))

    def _report(self, code: str, message: str, parameter: str | None = None) -> None:
        self.footprint.hazards += self.action.policy.rated([hazard(code, message, parameter)])

    def _check_code(self, part: Part) -> None:
        policy, context, name = self.action.policy, self._context, str(part.place[0])
        if len(self.parameters) > 1:
            context = self._in_context(part, context)
        if policy.allowed_commands or policy.denied_commands:
            context = context._replace(itemize=True)
        code = _command(part) if part.kind in SHELLS else part.value
        text = code if isinstance(code, str) or part.kind in SHELLS else "\n".join(code)
        found = _reader()(text, part.kind, context)
        denied: list[Hazard] = []
        excuses: Collection[Hazard | Target] = ()
        if context.itemize:
            from .commands import denials, excused

            denied = policy.rated(denials(policy.denied_commands, found, name))
            excuses, is_all = excused(policy.allowed_commands, found)
            self._allowances.append(is_all and part.kind in SHELLS)
            self.footprint.hazards += denied
        if part.is_guess and found.effect != "destroy":
            self._does_more |= found.effect != "read"
            self.footprint.roles += found.roles
            self.footprint.scripts += found.scripts
            return
        if part.kind == "sql" and not context.database:
            database = working_folder(self.parameters, _DATABASE_NAMES)
            found.queries = [Query(database, query.sql) for query in found.queries]
        self._code = worst(self._code, found.effect) if self._code else found.effect
        if found.hazards or found.targets:
            found.hazards = self._rated(found, name, excuses)
        if len(self.parameters) == len(self.parts) == 1 and not denied:
            self.footprint = found  # the usual call: a command and nothing else
        else:
            self.footprint.include(found)

    def _check_scripts(self, paths: list[Part]) -> None:
        """Read the file that a tool such as `run_script` is given, as if a command ran it."""
        starter = _STARTERS.get(self.action.layout.language, [])
        for part in paths:
            if part.kind == "path" and _SCRIPT_NAMES.issuperset(split_words(part.name)):
                words = [
                    *starter,
                    part.value if re.search(r"[/\\]", part.value) else "./" + part.value,
                ]
                self._check_code(Part(part.place, "shell", part.name, words, is_guess=True))
                self._options = worst(self._options, "unknown")  # the tool may do more

    def _rated(
        self, found: Footprint, name: str, excuses: Collection[Hazard | Target]
    ) -> list[Hazard]:
        """Return the hazards of code and of its paths. An allowed command's warnings are notes."""
        hazards, targets = found.hazards, found.targets
        lowered: list[Hazard] = []
        if excuses:
            allowed = Footprint()
            allowed.hazards = [item for item in hazards if item in excuses]
            allowed.targets = [target for target in targets if target in excuses]
            for item in self._rated(allowed, name, ()):
                lowered.append(
                    item._replace(severity="note") if item.severity == "warning" else item
                )
            hazards = [item for item in hazards if item not in excuses]
            targets = [target for target in targets if target not in excuses]
        hazards = [_named(item, name) for item in hazards]
        if targets:
            hazards += self.action.places.in_code(targets, name, self._stem)
        return self.action.policy.rated(hazards) + lowered

    def _in_context(self, part: Part, context: Surroundings) -> Surroundings:
        """Take in the environment, the folder and the database that other parameters give."""
        parameters = self.parameters
        variables = parameters.get("env") or parameters.get("environment")
        if isinstance(variables, dict) and any(re.search(_PICKS_CODE, name) for name in variables):
            self._options = worst(self._options, "unknown")
        database = working_folder(parameters, _DATABASE_NAMES) if part.kind == "sql" else ""
        is_file = database.endswith(_SQLITE_ENDINGS) or "sqlite" in self.action.words
        if not parameters.keys().isdisjoint({"host", "hostname", "container", "server"}):
            self.footprint.complete = is_file = False  # its paths are on another machine
        given = working_folder(parameters, _COMMAND_FOLDERS)
        folder = below(context.folder, given) if given else context.folder
        return context._replace(folder=folder, database=database if is_file else "")

    def _check_operation(self, part: Part) -> None:
        value, name = part.value.strip(), part.name.lower()
        picks = (len(part.place) == 1 or name == "type") and not name.endswith("mode")
        is_request = name.endswith(("method", "verb")) and (self._has_address() or value in _HTTP)
        words = split_words(value) if re.fullmatch(_OPERATION, value) else []
        effect = self.action.vocabulary.effect(words)
        code, what = "action.operation", f"{shown(self.action.name)} with {part.name}={value}"
        if self._stem and self._stem in value:
            effect = "unknown"
            self._options = worst(self._options, "unknown" if picks else "read")
            self._does_more |= is_request
        elif is_request and value.upper() in _HTTP:
            effect, code, what = _HTTP[value.upper()], "http.delete", "HTTP DELETE"
            self._does_more |= effect != "read"
        elif not picks and words in (["format"], ["clear"]):
            return
        if effect == "destroy" and self.action.effect != "destroy":
            self._report(code, f"{DANGER}{what}{self._target()}", str(part.place[0]))
        if picks:
            self._picked = worst(self._picked or "read", effect)
            self._sends |= effect != "read" and pays_or_sends(words)
        elif effect != "unknown":
            self._options = worst(self._options, effect)

    def _check_flag(self, part: Part) -> None:
        """Look at an option that is turned on, such as `overwrite` or `delete_source`."""
        words, action = split_words(part.name), self.action
        # For Notion's pages and blocks, `archived` is the older name of `in_trash`.
        is_page = words == ["archived"] and not {"notion", "page"}.isdisjoint(action.words)
        trashes = (is_page or not TRASHES.isdisjoint(words)) and action.effect != "read"
        if (DESTROYS.isdisjoint(words) and not trashes) or _SPARES & {*words} - {"is" * trashes}:
            return
        if words[0] in _MILD and (action.effect == "read" or words == ["truncate"]):
            return
        if action.effect != "destroy" and (trashes or action.vocabulary.effect(words) == "destroy"):
            self._destroys_with(part)

    def _check_state(self, part: Part) -> None:
        """Look at a value that may put something in the trash, such as `status: "trash"`."""
        words = split_words(part.name)
        if not _STATES.isdisjoint(words) and {"remove", "from", "old"}.isdisjoint(words):
            self._destroys_with(part)

    def _destroys_with(self, part: Part) -> None:
        what = f"{shown(self.action.name)} with {shown(part.name)}={shown(as_text(part.value))}"
        self._report("action.operation", DANGER + what + self._target(), str(part.place[0]))
        self._options = "destroy"

    def _check_query(self, part: Part) -> None:
        """A query in a language that has no reader is not called read-only if it has such verbs."""
        is_sent = "graphql" in self.action.words or self._has_address()
        if is_sent and self.action.effect != "destroy" and (field := graphql_deletion(part.value)):
            what = f"{shown(self.action.name)} with the mutation {shown(field)}"
            self._report("action.operation", DANGER + what, str(part.place[0]))
            self._options = "destroy"
        elif not {"query", "graphql", "cypher"}.isdisjoint(self.action.words):
            changes = not _CHANGING_QUERY.isdisjoint(split_words(part.value))
            if changes or (self._stem and part.value.startswith(self._stem)):
                self._options = worst(self._options, "unknown")

    def _target(self) -> str:
        """Return " on x", naming what the call is aimed at."""
        if self._aim is None:
            from ..base.credentials import is_credential_name  # late: it is slow to load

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


@cache
def _reader() -> Callable[[Any, str, Surroundings], Footprint]:
    """Most actions hold no code, so the readers are imported when they are first needed."""
    from ..readers.code import read_code

    return read_code


def _named(item: Hazard, parameter: str) -> Hazard:
    code, severity, message, hint, _ = item
    return Hazard(
        code, severity, message if severity == "note" else DANGER + message, hint, parameter
    )


def _command(part: Part) -> str | list[str]:
    """Join a command with the program, arguments and input that other parameters give it."""
    if isinstance(part.value, str) and not (part.head or part.tail or part.stdin):
        return part.value
    pieces = [piece for piece in (part.head, part.value, part.tail) if piece]
    if not part.stdin and not any(isinstance(piece, str) for piece in pieces):
        return [as_text(word) for piece in pieces for word in piece]
    line = " ".join(piece if isinstance(piece, str) else _join(piece) for piece in pieces)
    return f"{line} <<< {_join([part.stdin])}" if part.stdin else line


def _join(words: Iterable[Any]) -> str:
    import shlex

    return shlex.join(map(as_text, words))
