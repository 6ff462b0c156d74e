"""From a call to a decision, and the reason for it."""

import os
import re

from ...base.hints import Any, NamedTuple
from ...base.text import visible
from ...base.words import split_words
from ...errors import PlanFormatError
from ...readers.footprint import Footprint, Hazard, ScriptSource, Surroundings
from ...readers.paths import below
from ...safety.calls import Checker
from ...safety.codes import DANGER
from ...safety.policy import Policy
from . import agents
from .events import Event
from .labels import masked
from .options import Options

_MOST_STAKES = 3
_VARIABLE = r"(?:[$]\{?|%)(\w+)"
# All variables at once, or one whose name is not written as a shell's.
_ENVIRONMENT = r"""(?x) [$]\{! | \bps\ +[a-z]*e
    | (?<![\w-]) (?:env|environb?|getenvb?|expandvars|declare|typeset) (?![\w/-])"""
# Without one of these neither pattern can match, and compiling them would slow each call.
_CLUES = ("$", "%", "ps ", "env", "expandvars", "declare", "typeset")
_ADVICE = {
    "error": "Do not try it another way. Narrow it to what the task needs, or tell the user.",
    "person": "That is for a person to do: tell the user what you need, and go on without it.",
    "ask": "If that is not wanted, do without this part, or narrow it.",
    "cannot ask": "It needs a person's consent: do without it, or ask the user to run it.",
}


class Decision(NamedTuple):
    kind: str  # "deny", "ask", "allow", or "pass" for no opinion
    reason: str = ""


class Judgement:
    """A call, checked."""

    def __init__(self, event: Event, options: Options) -> None:
        self._event, self._options = event, options
        self._checker = Checker(read_policy(options.policy))
        drafts = any(
            event.tool.endswith(tool) and field in event.parameters
            for tool, field in agents.DRAFTING_TOOLS.items()
        )
        self._steers = drafts or event.tool in agents.STEERING_TOOLS
        self._errors: list[str] = []
        self._reserved: list[str] = []  # what only a person may do
        self.footprint = self._deepest = self._check()
        self.may_write = self.footprint.effect != "read" and not self._steers
        self.warnings = [h for h in self._hazards(self.footprint) if h.severity == "warning"]
        self.may_hit_guard = False

    def _check(self, scripts: ScriptSource | None = None) -> Footprint:
        event = self._event
        parameters, folder = _call(event)
        may_order = "install" in event.command or "--force" in event.command
        context = Surroundings(folder, scripts=scripts, itemize=may_order or bool(scripts))
        footprint = self._checker.check(event.tool, parameters, context).footprint
        hazards = self._hazards(footprint)
        self._errors += [h.message for h in hazards if h.severity == "error"]
        self._reserved += [h.message for h in hazards if h.code == "shell.approval"]
        return footprint

    def _hazards(self, footprint: Footprint) -> list[Hazard]:
        return [h for h in footprint.hazards if not self._steers or h.code == "policy.denied"]

    def read_scripts(self, scripts: ScriptSource) -> None:
        """Forbid in a script what is forbidden in a command. Its warnings would only be noise."""
        self._deepest = self._check(scripts)

    def protect(self) -> None:
        """Forbid changes to the hook's settings, its policy and the store of checkpoints."""
        footprint, policy = self._deepest, self._options.policy
        if not (self.may_write and (footprint.writes or footprint.commands)):
            return
        from .protection import Protected, gives_order, stores_beside

        folders = [self._event.folder, os.path.abspath(self._event.project)]
        own = dict.fromkeys(stores_beside(self._event.project), "the store of checkpoints")
        own |= {os.path.abspath(policy): "the hook's policy"} if policy else {}
        for what, is_sure in Protected(folders, own).hit_by(footprint):
            self.may_hit_guard = True
            self._reserved += [f"changes {what}"] * is_sure
        if not self._reserved and gives_order(footprint):
            self._reserved.append("changes the hook's settings, or forces an undo")

    @property
    def is_forbidden(self) -> bool:
        return bool(self._errors or self._reserved)

    def decide(self, no_undo: str = "") -> Decision:
        """Return the decision if nothing can be undone. `no_undo` says why that is so."""
        if self.is_forbidden:
            advice = "error" if self._errors else "person"
            return Decision("deny", self._reason(self._errors or self._reserved, advice))
        if self.warnings:
            stakes = [warning.message for warning in self.warnings]
            if "ask" in agents.ANSWERS[self._event.sender]:
                return Decision("ask", self._reason(stakes, "ask", no_undo))
            return Decision("deny", self._reason(stakes, "cannot ask", no_undo))
        is_quiet = self.footprint.effect == "read" and not (self.footprint.hazards or self._steers)
        escapes = any(map(self._event.parameters.get, agents.ESCAPE_FIELDS))
        if self._options.allow_reads and is_quiet and not (escapes or _may_show_key(self._event)):
            return Decision("allow", "task-planner: this call only reads.")
        return Decision("pass")

    def _reason(self, stakes: list[str], advice: str, no_undo: str = "") -> str:
        stakes = list(dict.fromkeys(stake.removeprefix(DANGER) for stake in stakes))
        if (more := len(stakes) - _MOST_STAKES) > 0:
            stakes[_MOST_STAKES:] = [f"and {more} more"]
        text = "; ".join(stakes)
        if len(self._event.folder) > 1:
            text = text.replace(f" {self._event.folder}/", " ")
        text = masked(text + (f" (no undo: {no_undo})" if no_undo else ""), self._event.parameters)
        return f"task-planner: {visible(text)}\n{_ADVICE[advice]}"


def _call(event: Event) -> tuple[dict[str, Any], str]:
    """Return what to check, and where it runs. Of a shell tool, only the command has effects."""
    parameters = event.parameters
    if event.tool not in agents.SHELL_TOOLS:
        return parameters, event.folder
    named = (parameters.get(name) for name in agents.FOLDER_FIELDS)
    folder = next((each for each in named if each and isinstance(each, str)), ".")
    return {"command": parameters["command"]}, below(event.folder, folder)


def _may_show_key(event: Event) -> bool:
    """Say whether a call uses a variable that is named like a credential, or could be any."""
    if event.tool in agents.READING_TOOLS:
        return False
    text = " ".join(map(str, _call(event)[0].values()))
    if not any(clue in text.lower() for clue in _CLUES):
        return False
    if names := set(re.findall(_VARIABLE, text)) - {"PWD"}:
        from ...base.credentials import is_credential_name

        if any(w == "key" or is_credential_name(w) for name in names for w in split_words(name)):
            return True
    return bool(re.search(_ENVIRONMENT, text.lower()))


def read_policy(path: str | None) -> Policy:
    if path is None:
        return Policy(None)
    from ...base.jsontext import parse_json, read_text

    text = read_text(path)
    try:
        policy = parse_json(text, path)
    except PlanFormatError:
        from ...base.lenient import parse_lenient  # late: it is slow to load

        policy = parse_lenient(text, path)
    if policy is None:  # which would be taken for "no limits"
        raise PlanFormatError(f"{visible(path)}: holds null, and no policy")
    return Policy(policy)
