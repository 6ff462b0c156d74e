"""What one command hands to the next, as far as its text shows."""

import re
from collections.abc import Iterator

from .arguments import unwrapped
from .command import Command
from .table import program

MAX_UPSTREAM = 8


def upstream(command: Command | None) -> Iterator[list[str]]:
    """Yield the words of a command, and of the nearest that are piped into it."""
    for _ in range(MAX_UPSTREAM):
        if command is None:
            return
        if words := unwrapped(command.words[:64]):
            yield words
        command = command.source


def kind_of(command: Command) -> str:
    """Return the kind of a command's program, as the table has it."""
    return program(command.words[0]).kind if command.words else ""


def fed(command: Command) -> Command | None:
    """Return the command that gives this one its input."""
    if command.stdin is None:
        return command.source
    feeder = command.running(["cat"])
    feeder.source = None
    return feeder


def printed(command: Command | None) -> str | None:
    """Return what `echo`, `printf` or `cat` prints, where the command shows it."""
    for _ in range(MAX_UPSTREAM):
        if command and command.output:
            return command.output
        words = unwrapped(command.words) if command else []
        if not (command and words):
            return None
        name, args = program(words[0]).name, words[1:]
        if name in (":", "true") or words == ["cat", "/dev/null"]:
            return ""
        if name == "echo":
            options = [word for word in args[:2] if re.fullmatch(r"-[neE]+", word)]
            text = " ".join(args[len(options) :]).replace("\\n", "\n")
            return text if "n" in "".join(options) else text + "\n"
        if name == "printf" and args:
            return _formatted(args[0].replace("\\n", "\n"), args[1:])
        if not (name == "tee" or words in (["cat"], ["cat", "-"])) or command.reads:
            return None
        if command.stdin is not None:
            return command.stdin + "\n"
        command = command.source
    return None


def printed_by_all(commands: list[Command]) -> str | None:
    """Return what the commands of a block are shown to print, if that is more than space."""
    starts = (command for command in commands if not (command.writes or command.source))
    text = "".join(filter(None, map(printed, starts)))
    return text if text.strip() else None


def _formatted(layout: str, values: list[str]) -> str:
    parts = layout.split("%s")
    if len(parts) == 2 and len(layout) < 200:  # the layout is used again for each value
        return "".join(value.join(parts) for value in values or [""])
    filled = [*values[: len(parts) - 1], *[""] * len(parts)]
    return "".join(part + value for part, value in zip(parts, filled, strict=False))
