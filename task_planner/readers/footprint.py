"""What a reader makes of a command, a query, some source or a whole call."""

import posixpath
from collections.abc import Callable, Sequence

from ..base.hints import Literal, NamedTuple
from ..base.text import listing, visible
from .effects import Effect, Severity, worst
from .paths import PLACES, holds_secrets, reach

# `write` adds to a file or edits it, and `overwrite` replaces all that it held.
Access = Literal["read", "write", "overwrite", "delete"]
# What a word is to the program that gets it. A word that has none of these is not understood.
Role = Literal["data", "code", "program"]
# Gives the text of the script at a path, or None.
ScriptSource = Callable[[str], str | None]
# By path: what was put into a file as far as that is shown, and whether it replaced all before.
Texts = dict[str, tuple[str, bool]]

_MAX_TEXT = 200_000  # of a file that is written bit by bit
BACKUP_HINT = "Check the target, and back it up first."
WIPE_HINT = "Name the files to remove. If this is meant, lower this code in the policy."
SECRET_HINT = "What is read may reach a log or a model. Check that the step needs it."


class Hazard(NamedTuple):
    """A finding that is not yet tied to a step."""

    code: str
    severity: Severity
    message: str
    hint: str = ""
    parameter: str | None = None


class Target(NamedTuple):
    """A file or folder, as seen from where the call starts: each `cd` is applied."""

    path: str
    access: Access
    # `path` is a pattern as `glob` takes it. A `**` comes from a search such as `find`: it is any
    # number of folders, and wildcards after it match hidden names too.
    glob: bool = False
    recursive: bool = False  # with all that is below it
    partial: bool = False  # only some of what it matches, as with `find -mtime`
    known: bool = True  # False if a part of it is only known at run time
    remote: bool = False  # on another machine, or in a container
    keeps: bool = False  # a write after which the file still holds what it held


class Transfer(NamedTuple):
    """A copy or a move. If `destination` is a folder, the source goes into it."""

    source: Target
    destination: Target
    moves: bool
    onto: bool = False  # it takes the place of `destination` even if that is a folder
    links: bool = False  # what it makes is a link to `source`


class Script(NamedTuple):
    """A file that is run. `language` is "" where the file's `#!` line decides."""

    path: str
    language: str  # "shell", "powershell", "cmd", "python", "sql", "javascript", "npm", "patch" …
    entry: str = ""  # for "npm": the name of the script in that package.json


class Query(NamedTuple):
    """SQL, and the SQLite file that it runs on; "" if none is named."""

    database: str
    sql: str


class Ran(NamedTuple):
    """One command, for a policy that lists commands."""

    spellings: list[list[str]]  # with its wrappers, and without those that change nothing
    aliases: list[list[str]]  # looser ones: without any wrapper, path or leading option
    own: list[Hazard | Target]  # what it reported, apart from the commands that it started
    only_starts: bool  # it does nothing but start other commands


class Surroundings(NamedTuple):
    """What is known around a piece of code."""

    folder: str = ""  # where it starts
    database: str = ""  # the SQLite file that a query runs on
    scripts: ScriptSource | None = None
    written: Texts = {}  # `Footprint.texts` of the steps before
    itemize: bool = False  # fill in `Footprint.commands`


NOTHING_AROUND = Surroundings()


class Footprint:
    """The worst effect of some code, what is wrong with it, and all that it names."""

    __slots__ = (
        "effect", "complete", "hazards", "targets", "transfers", "scripts", "queries", "folders",
        "commands", "roles", "texts", "destroys_more", "lingers",
    )  # fmt: skip

    def __init__(self) -> None:
        self.effect: Effect = "read"
        # Every effect is understood, and is one on `targets`, provided that `folders` exist.
        self.complete = True
        self.destroys_more = False  # than what `targets` hold
        self.lingers = False  # a part of it may go on after the call has returned
        self.hazards: list[Hazard] = []
        self.targets: list[Target] = []
        self.transfers: list[Transfer] = []
        self.scripts: list[Script] = []
        self.queries: list[Query] = []
        self.folders: list[str] = []  # where each `cd` leads
        self.commands: list[Ran] = []  # wrapped ones too, if the context asks for them
        self.roles: list[tuple[Role, Sequence[str]]] = []  # a word may have several
        self.texts: Texts = {}  # for a later command that runs one of the files

    @property
    def reads(self) -> list[str]:
        """The paths that are read."""
        return [target.path for target in self.targets if target.access == "read"]

    @property
    def writes(self) -> list[str]:
        """The paths that are written, overwritten or deleted."""
        return [target.path for target in self.targets if target.access != "read"]

    def does(self, effect: Effect) -> None:
        """Record an effect on something else than `targets`."""
        if effect != "read":
            self.effect, self.complete = worst(self.effect, effect), False

    def detaches(self) -> None:
        """Record that something is started and not waited for, so no checkpoint sees its end."""
        self.complete, self.lingers = False, True

    def touches(self, target: Target) -> None:
        """Record what happens to a file."""
        self.targets.append(target)
        if target.access != "read":
            self.effect = worst(self.effect, "write")
            self.complete &= target.known and not target.remote

    def puts(self, path: str, text: str, replaces: bool) -> None:
        """Record text that goes into a file."""
        path = posixpath.normpath(path)
        old, was_replaced = ("", True) if replaces else self.texts.get(path, ("", False))
        self.texts[path] = (old + text if len(old) < _MAX_TEXT else old), was_replaced

    def reveals(self, path: str, parameter: str | None = None) -> None:
        """Record that what a file holds is passed on, which matters if that is a secret."""
        if holds_secrets(path):
            message = f"reads secrets from {shown(path)}"
            self.hazards.append(
                Hazard("credential.read", "warning", message, SECRET_HINT, parameter)
            )

    def loses(
        self, code: str, message: str, hint: str = "", severity: Severity = "warning"
    ) -> None:
        """Record that what one of `targets` holds is lost."""
        self.effect = "destroy"
        self.hazards.append(Hazard(code, severity, message, hint))

    def destroys(
        self, code: str, message: str, hint: str = "", severity: Severity = "warning"
    ) -> None:
        """Record anything else that cannot be taken back."""
        self.complete, self.destroys_more = False, True
        self.loses(code, message, hint, severity)

    def wipes(self, path: str, verb: str = "deletes") -> bool:
        """Record the loss of `path` as an error, if it is the root, a home or a system folder."""
        if place := reach(path):
            message = f"{verb} {shown(path)}, which is {PLACES[place]}"
            self.destroys("shell.wipe", message, WIPE_HINT, "error")
        return place is not None

    def doubts(self, code: str, message: str) -> None:
        """Record something that is not understood."""
        self.does("unknown")
        self.hazards.append(Hazard(code, "note", message))

    def refuses(self, limit: str) -> None:
        """Record that the code is past a limit, and that the rest of it goes unread."""
        self.does("unknown")
        hint = "Split it into several steps. If it is meant, lower this code in the policy."
        self.hazards.append(Hazard("code.limit", "error", f"is too long to check: {limit}", hint))

    def include(self, other: "Footprint") -> None:
        """Add what another piece of code does."""
        self.effect = worst(self.effect, other.effect)
        self.complete &= other.complete
        self.destroys_more |= other.destroys_more
        self.lingers |= other.lingers
        self.hazards += other.hazards
        self.targets += other.targets
        self.transfers += other.transfers
        self.scripts += other.scripts
        self.queries += other.queries
        self.folders += other.folders
        self.commands += other.commands
        self.roles += other.roles
        for path, (text, replaces) in other.texts.items():
            self.puts(path, text, replaces)

    def without_repeats(self) -> "Footprint":
        """Return this footprint with each hazard, target and script once, in order."""
        if len(self.hazards) > 1:
            self.hazards = list(dict.fromkeys(self.hazards))
        if len(self.targets) > 1:
            self.targets = list(dict.fromkeys(self.targets))
        if len(self.transfers) > 1 or len(self.scripts) > 1:
            self.transfers = list(dict.fromkeys(self.transfers))
            self.scripts = list(dict.fromkeys(self.scripts))
        return self


# What the reader of another language is handed: where a path is, and what a command does.
Locate = Callable[[str, Access], Target]
Run = Callable[[str | Sequence[str]], Footprint]


def shown(text: str, width: int = 120) -> str:
    """Return a target as a message may show it."""
    return visible(text[:width]) + ("..." if len(text) > width else "")


def shown_all(targets: Sequence[str]) -> str:
    """Return several targets as a message may show them."""
    first = [shown(target) for target in targets[:5]]
    return listing([*first, *targets[5:]], 5)
