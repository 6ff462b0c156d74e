"""The way into the readers: code in, a footprint out. Nothing here runs it or opens a file."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module

from .effects import RANK
from .footprint import NOTHING_AROUND, Footprint, Surroundings, shown
from .shell.arguments import unwrapped
from .shell.command import Command
from .shell.judge import Handler, Judge
from .shell.rules import by_table
from .shell.table import is_cmdlet, program
from .shell.tokens import plain_words
from .shell.walker import MAX_TOKENS, Walker

# The kinds of program that have a handler `on_<kind>`, by the module that holds it.
HANDLERS = {
    "files": "cd copy dd declare delete forget move permissions tar tee",
    "finders": "awk fd find sed xargs",
    "interpreters": """crontab eval file interpreter login python shell start tool value
        windows_shell""",
    "clients": "database git http patch redis",
}
LANGUAGES = ("shell", "powershell", "cmd", "sql", "python", "javascript", "patch", "code")

_WINDOWS_PATH = r"""[\s"](?:[A-Za-z]:|%\w+%|\$env:\w+)\\|\s\w+\\\w+\\\w"""
_CMDLET_FIRST = r"\s*(?:\$\w+ = )?\(?[A-Z][a-z]+-[A-Z][^`\\#]*\Z"
_CMD_ONLY = ("del", "erase", "rd", "deltree", "xcopy", "robocopy", "reg", "taskkill", "icacls")


def read_code(
    code: str | Sequence[str], language: str = "shell", context: Surroundings = NOTHING_AROUND
) -> Footprint:
    """Return what code would do. Never raises; what is not understood is `unknown`.

    Shell text that looks like another language is read both ways, and the graver reading counts.
    A list is one command, whose words are never shell syntax.
    """
    if language not in LANGUAGES:
        footprint = read_code(code, "shell", context)
        footprint.doubts("shell.syntax", f"the language {shown(language)} is not known")
        return footprint
    footprint = _read(code, language, context)
    if language == "shell" and isinstance(code, str) and (guess := _other_language(code)):
        other = _read(code, guess, context)
        # What only PowerShell can parse is no riddle, if no quoting could hide a command from it.
        is_clear = (
            guess == "powershell"
            and re.match(_CMDLET_FIRST, code)
            and footprint.effect == "unknown"
        )
        return other if is_clear else max(other, footprint, key=_gravity)
    return footprint


def simple_commands(text: str) -> list[Command]:
    """Return each command that POSIX shell text may run, without wrappers such as `sudo`."""
    lister = _Lister(len(text))
    lister.found = []
    lister.evaluate(text)
    return lister.found


class _Lister(Walker):
    found: list[Command]

    def visit(self, command: Command) -> None:
        if command.words or command.writes:
            command.words = unwrapped(command.words)
            self.found.append(command)


@cache
def _handler(kind: str) -> Handler:
    """A hook checks one command and ends, so it loads only the handlers that it needs."""
    for module, kinds in HANDLERS.items():
        if kind in kinds.split():
            handler: Handler = getattr(import_module(f".shell.{module}", __package__), "on_" + kind)
            return handler
    return by_table


def _read(code: str | Sequence[str], language: str, context: Surroundings) -> Footprint:
    size = len(code) if isinstance(code, str) else sum(map(len, code)) + len(code)
    judge = Judge(_handler, size, context)
    footprint = judge.footprint
    if language == "shell" and isinstance(code, str):
        if words := plain_words(code):
            judge.visit(Command(words))
        else:
            judge.evaluate(code.removeprefix("\ufeff"))
    elif isinstance(code, str):
        judge.source(code, language, context.database)
        del footprint.roles[0]  # the whole is code, of course
    elif len(code) > MAX_TOKENS:
        footprint.refuses(f"it has over {MAX_TOKENS:,} words")
    else:
        judge.run(Command(list(code)))
    return footprint.without_repeats()


def _other_language(text: str) -> str | None:
    first = text[:40].lstrip("\ufeff \t\r\n(@").partition(" ")[0].lower().rstrip()
    if first in _CMD_ONLY or ("\\" in text and "windows" in program(first).lists):
        return "cmd"
    if (
        ("-" in first and is_cmdlet(first))
        or first in ("iex", "iwr", "irm", "gci")
        or (first[:1] == "$" and " = " in text)
    ):
        return "powershell"
    if first.startswith(("db.", "rs.", "sh.")) and "(" in first:
        return "mongo"
    if "-Item" in text or "-Object" in text or ("\\" in text and re.search(_WINDOWS_PATH, text)):
        return "powershell" if "<<" not in text else None
    return None


def _gravity(footprint: Footprint) -> tuple[int, bool, int]:
    severities = [hazard.severity for hazard in footprint.hazards]
    return RANK[footprint.effect], "error" in severities, severities.count("warning")
