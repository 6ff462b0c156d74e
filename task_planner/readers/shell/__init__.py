"""What a shell command would do, from its text alone. Nothing here runs a command."""

import re
from collections.abc import Sequence

from ..effects import RANK
from ..reading import Reading, shown
from . import files, interpreters, programs
from .call import is_cmdlet, unwrapped
from .judge import Judge
from .parser import Command, parse
from .tokens import DIALECTS

__all__ = ["read_shell", "simple_commands"]

_HANDLERS = {**files.HANDLERS, **interpreters.HANDLERS}
_FIRST_WORD = re.compile(r"[\s(@]*([\w.-]*)")
_WINDOWS_PATH = re.compile(r"""[\s"](?:[A-Za-z]:|%\w+%|\$env:\w+)\\|\s\w+\\\w+\\\w""")


def read_shell(command: str | Sequence[str], dialect: str = "posix") -> Reading:
    """Return what a command would do. Never raises; what is not understood is `unknown`.

    `dialect` is "posix", "powershell" or "cmd". Under the first, text that looks like one of the
    others is read both ways. A list is one command, whose words are never shell syntax.
    """
    if not isinstance(command, str):
        words = [str(word) for word in command]
        judge = Judge(_HANDLERS, sum(map(len, words)) + len(words))
        judge.run(Command(words))
        return judge.reading.without_repeats()
    if dialect not in DIALECTS:
        reading = read_shell(command)
        reading.doubts("shell.syntax", f"the dialect {shown(dialect)} is not known")
        return reading
    command = command.removeprefix("\ufeff")
    reading = _read(command, dialect)
    if dialect == "posix" and (guess := _windows_dialect(command)):
        return max(_read(command, guess), reading, key=_gravity)
    return reading


def simple_commands(command: str) -> list[Command]:
    """Return each simple command in POSIX shell text, without wrappers such as `sudo`.

    Each has `words`, and `writes`, the targets of its output redirects. Never raises.
    """
    found = []
    for simple in parse(command).commands:
        if simple.words[:1] not in (["for"], ["select"]) and (simple.words or simple.writes):
            simple.words = unwrapped(simple.words)
            found.append(simple)
    return found


def _read(text: str, dialect: str) -> Reading:
    judge = Judge(_HANDLERS, len(text))
    judge.script(text, dialect)
    return judge.reading.without_repeats()


def _windows_dialect(text: str) -> str | None:
    match = _FIRST_WORD.match(text)
    first = match[1].lower() if match else ""
    if first in programs.CMD_BUILTINS or (first in programs.WINDOWS and "\\" in text):
        return "cmd"
    if ("-" in first and is_cmdlet(first)) or first in ("iex", "iwr", "irm", "gci"):
        return "powershell"
    if "-Item" in text or "-Object" in text or ("\\" in text and _WINDOWS_PATH.search(text)):
        return "powershell" if "<<" not in text else None
    return None


def _gravity(reading: Reading) -> tuple[int, bool, int]:
    severities = [hazard.severity for hazard in reading.hazards]
    return RANK[reading.effect], "error" in severities, severities.count("warning")
