"""The built-in executor, for steps whose action is `shell`."""

import os
import sys
from collections.abc import Iterable
from typing import Any

from ..base.system import installed
from ..base.text import brief
from ..base.values import digest
from ..errors import OutcomeUnknown, PermanentError
from ..plan.references import as_text
from .attempt import Summarised, step_called_with
from .command import Command
from .command import end_commands as end_commands
from .family import families
from .replies import was_killed

KEY_VARIABLE = "TASK_PLANNER_KEY"  # holds the signing key, which no command may see

_QUOTED_CHARACTERS = 2000  # of each output, in an error


class CommandFailed(Summarised):
    """A command exited with another code than 0. `result` has its output."""

    def __init__(self, result: dict[str, Any], quoting: tuple[str, ...] = ("stderr",)) -> None:
        super().__init__(result, quoting)
        self.result, code = result, result["exit_code"]
        self.summary = f"exit code {code}" if code > 0 else f"ended by signal {-code}"
        if code > 0 and was_killed(code):
            self.summary += ", which says that the command was killed"

    def __str__(self) -> str:
        parts = [self.summary]
        for text in filter(None, map(self.result.get, self.args[1])):
            lines = text[-_QUOTED_CHARACTERS:]
            if len(lines) < len(text):
                lines = lines.partition("\n")[2] or lines  # half a line could be half a credential
                lines = f"[{len(text) - len(lines):,} characters left out]\n{lines}"
            parts.append(lines)
        return "\n".join(parts)


class CommandKilled(CommandFailed, OutcomeUnknown):
    """A signal ended the command, at any point of its work."""


def shell_executor(action: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Run `command`, in the folder `cwd` if given, and return `exit_code`, `stdout` and `stderr`.

    Text goes to a POSIX shell; a list is a program and its arguments. Relative paths start in the
    run's workspace, if it has one. Raises `PlanError` for an exit code other than 0, and
    `PermanentError` if nothing could be started. If a signal ends the command, or the run gives
    the attempt up, it ends all that the command started and raises `OutcomeUnknown`.
    """
    if problem := problem_with(action, parameters):
        raise PermanentError(problem)
    step = step_called_with(parameters)
    given, folder = parameters["command"], parameters.get("cwd")
    words = [_find_sh(), "-c", given] if isinstance(given, str) else given
    if step and step._folder:
        folder = os.path.join(step._folder, folder or "")
    with Command(
        [as_text(word) for word in words],
        folder,
        {name: value for name, value in os.environ.items() if name != KEY_VARIABLE},
        mark=_step_mark(step._identity[0], step.step_id) if step else "",
        is_cancelled=lambda: bool(step and step.cancelled),
    ) as command:
        code = command.wait()
        if was_killed(code):
            command.end()
        result = {"exit_code": code, **command.outputs()}
    if code:
        raise (CommandKilled if was_killed(code) else CommandFailed)(result)
    return result


def problem_with(action: str, parameters: dict[str, Any]) -> str | None:
    """Say why a call cannot be made. An ignored parameter would run what nobody approved."""
    if action != "shell":
        return f"the shell executor runs only the action 'shell', not {brief(action)}"
    if unknown := sorted(parameters.keys() - {"command", "cwd"}):
        return f"shell takes the parameters command and cwd, not {brief(unknown[0])}"
    if not isinstance(command := parameters.get("command"), str | list) or not command:
        return f"command must be text or a list of arguments, and not empty; it is {brief(command)}"
    if isinstance(command, str) and not _find_sh():
        return "a command given as text needs sh on the PATH; give it as a list of arguments"
    if not isinstance(folder := parameters.get("cwd"), str | None):
        return f"cwd must be the path of a folder, not {brief(folder)}"
    return None


def _find_sh() -> str | None:
    """Text is checked by the rules of sh. To cmd.exe, `echo 'a & del b'` is two commands."""
    return installed("sh") if sys.platform == "win32" else "/bin/sh"


def _step_mark(run_id: str, step_id: str) -> str:
    return digest([run_id, step_id])[:24]


def still_running(run_id: str, step_ids: Iterable[str]) -> dict[str, list[int]]:
    """Return, by step, the ids of the processes on this machine that its commands have left."""
    steps = {_step_mark(run_id, step_id): step_id for step_id in step_ids}
    return {steps[mark]: sorted(pids) for mark, pids in families(steps).items()}
