"""The built-in executor, for steps whose action is `shell`."""

import atexit
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any

from ..base.text import brief
from ..errors import OutcomeUnknown, PermanentError, PlanError
from ..plan.references import as_text
from .attempt import current_step

if TYPE_CHECKING:
    from subprocess import Popen

KEY_VARIABLE = "TASK_PLANNER_KEY"  # holds the signing key, which no command may see

_KEPT_BYTES = 32 * 1024  # of the start of each output, and of its end
_QUOTED_CHARACTERS = 2000  # of each output, in an error
_GRACE = 1.0  # seconds from asking a command to end until it is killed
_POLL = 0.02

_running: set["Popen[bytes]"] = set()
_lock = threading.Lock()  # so that the program cannot exit between a start and its entry here


class CommandFailed(PlanError):
    """A command exited with another code than 0. `result` has its output.

    The message has no standard output, since for a secret step that is the secret.
    """

    def __init__(self, result: dict[str, Any], quoting: tuple[str, ...] = ("stderr",)) -> None:
        super().__init__(result, quoting)
        self.result = result

    def __str__(self) -> str:
        code = self.result["exit_code"]
        parts = [f"exit code {code}" if code > 0 else f"ended by signal {-code}"]
        for text in filter(None, map(self.result.get, self.args[1])):
            lines = text[-_QUOTED_CHARACTERS:]
            if len(lines) < len(text):
                lines = lines.partition("\n")[2] or lines  # half a line could be half a credential
                lines = f"[{len(text) - len(lines):,} characters left out]\n{lines}"
            parts.append(lines)
        return "\n".join(parts)


def shell_executor(action: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Run `command`, in the folder `cwd` if given, and return `exit_code`, `stdout` and `stderr`.

    Text goes to a POSIX shell; a list is a program and its arguments. Raises `PlanError` for
    an exit code other than 0, and `PermanentError` if nothing could be started. When the run gives
    the attempt up, it ends the command's process group and raises `OutcomeUnknown`.
    """
    if problem := problem_with(action, parameters):
        raise PermanentError(problem)
    process = _start(parameters["command"], parameters.get("cwd"))
    try:
        outputs = {"stdout": _Output(process.stdout), "stderr": _Output(process.stderr)}
        _wait(process)
    except BaseException:
        _end([process])
        raise
    finally:
        _running.discard(process)
    # What the command left in the background may keep the pipes open for ever.
    deadline = time.monotonic() + _GRACE
    result = {"exit_code": process.returncode, **{n: o.text(deadline) for n, o in outputs.items()}}
    if process.returncode:
        raise CommandFailed(result)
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
    from shutil import which

    return which("sh") if sys.platform == "win32" else "/bin/sh"


def end_commands() -> None:
    """End every command that still runs. The threads that watch them die with the program."""
    with _lock:
        processes = list(_running)
        _running.clear()
    _end(processes)


def _start(command: str | list[Any], folder: str | None) -> "Popen[bytes]":
    import subprocess

    words = [_find_sh(), "-c", command] if isinstance(command, str) else command
    with _lock:
        _require_wanted()
        atexit.unregister(end_commands)
        atexit.register(end_commands)
        try:
            process = subprocess.Popen(
                [as_text(word) for word in words],
                cwd=folder,
                env={name: value for name, value in os.environ.items() if name != KEY_VARIABLE},
                bufsize=0,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # A group of its own can be ended as one, and the terminal's Ctrl-C misses it.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except (OSError, ValueError) as error:
            raise PermanentError(f"the command could not be started: {error}") from None
        _running.add(process)
    return process


def _require_wanted() -> None:
    if (step := current_step()) and step.cancelled:
        raise OutcomeUnknown("the command was ended, since the run no longer waits for it")


def _wait(process: "Popen[bytes]") -> None:
    from subprocess import TimeoutExpired

    while process.returncode is None:
        _require_wanted()
        with suppress(TimeoutExpired):
            process.wait(_POLL)
    if process not in _running:
        raise OutcomeUnknown("the command was ended, since the program is about to exit")


def _end(processes: list["Popen[bytes]"]) -> None:
    deadline = time.monotonic() + _GRACE
    try:
        processes = [process for process in processes if _signal_group(process, signal.SIGTERM)]
        while processes and time.monotonic() < deadline:
            time.sleep(_POLL)
            processes = [process for process in processes if _signal_group(process, 0)]
    finally:
        for process in processes:
            _signal_group(process, getattr(signal, "SIGKILL", signal.SIGTERM))


def _signal_group(process: "Popen[bytes]", number: int) -> bool:
    """Signal a command and all that it started, and say whether any of that was left."""
    has_ended = process.poll() is not None  # which also reaps it
    if sys.platform == "win32":
        import subprocess

        if number and not has_ended:
            tree = ["taskkill", "/F", "/T", "/PID", str(process.pid)]
            subprocess.run(tree, capture_output=True, check=False)
        return not has_ended
    try:
        os.killpg(process.pid, number)
    except OSError:
        return not has_ended
    return True


class _Output:
    """Drains a pipe, and keeps its start and its end."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        self._kept = bytearray()
        self._dropped = 0
        self._reader = threading.Thread(target=self._read, args=(pipe,), daemon=True)
        self._reader.start()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := pipe.read(2**16):
                self._kept += chunk
                if (excess := len(self._kept) - 2 * _KEPT_BYTES) > 0:
                    del self._kept[_KEPT_BYTES : _KEPT_BYTES + excess]
                    self._dropped += excess

    def text(self, deadline: float) -> str:
        """Return it without its last line breaks, as `$(...)` does, so references can use it."""
        self._reader.join(max(deadline - time.monotonic(), 0.05))
        kept = bytes(self._kept)
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        whole = kept[:_KEPT_BYTES] + gap + kept[_KEPT_BYTES:]
        return whole.decode("utf-8", "replace").rstrip("\r\n")
