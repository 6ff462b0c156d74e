"""A running command: its output, and its end, which must come even if the runner is killed."""

import atexit
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from ..errors import OutcomeUnknown, PermanentError
from .family import GRACE, MARK_VARIABLE, POLL, Family, guard_program
from .windows import CREATION_FLAGS, ProcessTree

if TYPE_CHECKING:
    from subprocess import Popen

_KEPT_BYTES = 32 * 1024  # of the start of each output, and of its end

# Each command has a guard: a shell that waits for the runner's word. It holds the reading ends of
# the command's pipes, which it is handed as its own outputs. `drain` reads on for a job that was
# left in the background, which would otherwise die at its first output after the runner's exit.
# If the input ends without a word, the runner has died. In a zipped or frozen copy there is no
# file to run then, and only the process group is ended.
_GUARD = """
exec 3<&1 4<&2 >/dev/null 2>&1
while read -r line; do
    case $line in
        leave) exit ;;
        drain) cat <&3 & cat <&4 & exit ;;
        *) known=$line ;;
    esac
done
[ -f "$4" ] && exec "$@" $known
[ -n "$known" ] && kill -s KILL -- "-${known%% *}"
"""

_running: set["Command"] = set()
_lock = threading.Lock()  # so that the program cannot exit between a start and its entry here


class Command:
    """A program that runs inside `with`. An exception there ends it, and all that it started."""

    def __init__(
        self,
        words: list[str],
        folder: str | None,
        environment: dict[str, str],
        *,
        mark: str,
        is_cancelled: Callable[[], bool],
    ) -> None:
        self._is_cancelled = is_cancelled
        self._is_exiting = False
        self._guard: Popen[bytes] | None = None
        self._tree: ProcessTree | None = None  # on Windows, in place of the guard
        self._outputs: dict[str, _Output] = {}
        self._survivors: set[int] | None = None  # once it was ended
        self._ending = threading.Lock()
        with _lock:
            self._require_wanted()
            _install_hooks()
            try:
                self._start(words, folder, environment, mark + os.urandom(8).hex())
            except (OSError, ValueError) as error:
                self._dismiss_guard("leave")
                raise PermanentError(f"the command could not be started: {error}") from None
            _running.add(self)

    def _start(
        self, words: list[str], folder: str | None, environment: dict[str, str], mark: str
    ) -> None:
        marks = f"{environment.get(MARK_VARIABLE, '')}:{mark}".lstrip(":")  # runs can be nested
        ends: list[int] = []
        try:
            ends += os.pipe()
            ends += os.pipe()
            readers, writers = ends[::2], ends[1::2]
            self._outputs = {"stdout": _Output(readers[0]), "stderr": _Output(readers[1])}
            self._family = Family(mark, readers)
            if os.name == "posix":  # first, so that the command is never without one
                guard = ["/bin/sh", "-c", _GUARD, "guard", *guard_program(mark)]
                self._guard = _spawn(guard, "/", environment, readers, has_input=True)
            self._process = _spawn(words, folder, environment | {MARK_VARIABLE: marks}, writers)
            if os.name == "nt":
                try:
                    self._tree = ProcessTree(self._process.pid)
                except BaseException:
                    self._process.kill()
                    raise
            self._family.known.add(self._process.pid)
            self._tell_guard(str(self._process.pid))
        finally:
            for end in ends:
                os.close(end)

    def __enter__(self) -> "Command":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        word = None  # if the ending is interrupted or leaves a survivor, the guard takes over
        try:
            if kind is not None:
                self.end()
            if not self._survivors:
                word = "drain" if any(o.is_open for o in self._outputs.values()) else "leave"
        finally:
            _running.discard(self)
            self._dismiss_guard(word)
            if self._tree and word:
                with self._ending:
                    self._tree.leave()

    def wait(self) -> int:
        """Return the exit code. Raise `OutcomeUnknown` as soon as nobody waits for that."""
        from subprocess import TimeoutExpired

        while self._process.returncode is None:
            self._require_wanted()
            with suppress(TimeoutExpired):
                self._process.wait(POLL)
        if self._is_exiting:
            raise OutcomeUnknown("the command was ended, since the program is about to exit")
        return self._process.returncode

    def outputs(self) -> dict[str, str]:
        # What the command left in the background may keep the pipes open for ever.
        deadline = time.monotonic() + GRACE
        return {name: output.text(deadline) for name, output in self._outputs.items()}

    def end(self) -> None:
        """End the command and all that it started."""
        with self._ending:
            if self._survivors is None and self._tree:
                self._tree.end()
                self._process.wait()
                self._survivors = set()
            elif self._survivors is None:
                self._survivors = self._family.end()
                self._process.poll()  # which reaps it
                self._tell_guard(" ".join(map(str, self._survivors)))

    def _require_wanted(self) -> None:
        if self._is_exiting or self._is_cancelled():
            raise OutcomeUnknown("the command was ended, since the run no longer waits for it")

    def _tell_guard(self, line: str) -> None:
        if self._guard and self._guard.stdin:
            with suppress(OSError, ValueError):  # someone has killed it, or it was dismissed
                self._guard.stdin.write(f"{line}\n".encode())

    def _dismiss_guard(self, word: str | None) -> None:
        if word:
            self._tell_guard(word)
        if self._guard and self._guard.stdin:
            self._guard.stdin.close()
            if word:
                self._guard.wait()
            else:
                for process in (self._guard, self._process):  # each is reaped whenever it ends
                    threading.Thread(target=process.wait, daemon=True).start()


def end_commands() -> None:
    """End every command that still runs. The threads that watch them die with the program."""
    with _lock:
        commands = list(_running)
    for command in commands:
        command._is_exiting = True  # so that their own threads end them all at the same time
    for command in commands:
        command.end()


@cache
def _install_hooks() -> None:
    atexit.register(end_commands)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_disown_commands)


def _disown_commands() -> None:
    """A forked child must not end its parent's commands, nor hide its death from their guards."""
    global _lock
    _lock = threading.Lock()
    while _running:
        if (guard := _running.pop()._guard) and guard.stdin:
            guard.stdin.close()


def _spawn(
    words: list[str],
    folder: str | None,
    environment: dict[str, str],
    outputs: list[int],
    *,
    has_input: bool = False,
) -> "Popen[bytes]":
    import subprocess

    return subprocess.Popen(
        words,
        cwd=folder,
        env=environment,
        bufsize=0,
        stdin=subprocess.PIPE if has_input else subprocess.DEVNULL,
        stdout=outputs[0],
        stderr=outputs[1],
        # The terminal's Ctrl-C misses it, and so does a signal to the runner's process group.
        start_new_session=True,
        creationflags=CREATION_FLAGS if os.name == "nt" else 0,
    )


class _Output:
    """Drains a copy of a pipe, and keeps its start and its end."""

    def __init__(self, pipe: int) -> None:
        self._kept = bytearray()
        self._dropped = 0
        self._reader = threading.Thread(target=self._read, args=(os.dup(pipe),), daemon=True)
        self._reader.start()

    @property
    def is_open(self) -> bool:
        return self._reader.is_alive()

    def _read(self, number: int) -> None:
        with open(number, "rb", buffering=0) as pipe:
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
