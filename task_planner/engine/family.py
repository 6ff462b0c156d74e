"""Finding and ending all the processes that a command started, in whatever group or session.

This file is also a program, which a command's guard runs once the runner has died. So it imports
nothing from the package.
"""

import os
import re
import signal
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

MARK_VARIABLE = "TASK_PLANNER_COMMAND"
GRACE = 1.0  # seconds from asking a process to end until it is killed
POLL = 0.02


class _Process(NamedTuple):
    parent: int
    session: int
    words: str  # its arguments and its environment, as far as they may be read
    outputs: set[str]


class Family:
    """The processes of a command, or with the first part of a mark, of several.

    A process belongs if its environment has the mark, if it writes to one of the command's
    `pipes`, if its parent or its session's leader belongs, or if the command's guard names it.
    """

    def __init__(self, mark: str, pipes: Iterable[int] = ()) -> None:
        self._marked = re.compile(rf"{MARK_VARIABLE}=\S*{mark}")
        self._named = re.compile(rf" --end={mark}\w*((?: \d+)+)")
        self.known: set[int] = set()
        self._pipes = {f"pipe:[{os.fstat(pipe).st_ino}]" for pipe in pipes}

    def look(self, table: dict[int, _Process]) -> set[int]:
        """Return the ids of the members that are alive."""
        for pid, process in table.items():
            if self._marked.search(process.words) or self._pipes & process.outputs:
                self.known.add(pid)
            elif pid != os.getpid() and (named := self._named.search(process.words)):
                self.known.update(map(int, named[1].split()))
        while more := {
            pid
            for pid, process in table.items()
            if pid not in self.known and self.known & {process.parent, process.session}
        }:
            self.known |= more
        # An id that is no longer in use is forgotten, since a stranger may get it next.
        self.known &= table.keys() | {process.session for process in table.values()}
        return self.known & table.keys()

    def end(self) -> set[int]:
        """Ask the members to end, then kill them. Return those that are still alive."""
        left = self.look(_processes())
        self._send(left, signal.SIGTERM)
        for number in (0, signal.SIGKILL):
            deadline = time.monotonic() + GRACE
            while left and time.monotonic() < deadline:
                self._send(left, number)
                time.sleep(POLL)
                left = self.look(_processes())
        return left

    def _send(self, pids: set[int], number: int) -> None:
        """Signal whole groups where they belong, which reaches a child that was just forked."""
        targets = set()
        for pid in pids:
            with suppress(OSError):
                targets.add(-group if (group := os.getpgid(pid)) in self.known else pid)
        # As a rule parents come first, or a shell would go on to its next command.
        for target in sorted(targets, key=abs):
            with suppress(OSError):
                os.kill(target, number)


def families(marks: Collection[str]) -> dict[str, set[int]]:
    """Return the living members for each mark that has any."""
    table = _processes()
    words = " ".join(process.words for process in table.values())
    return {mark: pids for mark in marks if mark in words and (pids := Family(mark).look(table))}


def _processes() -> dict[int, _Process]:
    """List the processes that have not ended. Windows has no such list here."""
    if sys.platform == "win32":
        return {}
    return dict(_from_proc() if os.path.exists("/proc/self/stat") else _from_ps())


def _from_proc() -> Iterator[tuple[int, _Process]]:
    for pid in filter(str.isdigit, os.listdir("/proc")):
        fields = _read(f"/proc/{pid}/stat").rpartition(")")[2].split()
        if not fields or fields[0] in "ZX":
            continue
        outputs = set()
        for link in (f"/proc/{pid}/fd/1", f"/proc/{pid}/fd/2"):
            with suppress(OSError):
                if os.lstat(link).st_mode & 0o200:  # open for writing
                    outputs.add(os.readlink(link))
        words = _read(f"/proc/{pid}/cmdline") + _read(f"/proc/{pid}/environ")
        yield int(pid), _Process(int(fields[1]), int(fields[3]), words, outputs)


def _read(path: str) -> str:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.read().decode("latin-1").replace("\0", " ")
    return ""


def _from_ps() -> Iterator[tuple[int, _Process]]:
    import subprocess

    command = ["/bin/ps", "axeww", "-o", "pid,ppid,stat,command"]
    listing = subprocess.run(command, capture_output=True, check=False).stdout
    for line in listing.decode("latin-1").split("\n"):
        with suppress(OSError, ValueError):  # it has just ended, or this is the heading
            pid, parent, state, words = line.split(None, 3)
            if not state.startswith("Z"):
                yield int(pid), _Process(int(parent), os.getsid(int(pid)), words, set())


def guard_program(mark: str) -> list[str]:
    """Return the words that run this file, to which the ids of known members can be added."""
    return [sys.executable, "-I", "-S", os.path.abspath(__file__), f"--end={mark}"]


def _guard(mark: str, known: set[int]) -> None:
    """End a family, whose pipes are open as 3 and 4.

    A member that cannot be ended is another user's, whose mark cannot be read either. So the guard
    stays for as long as that lives, and names it in its own arguments.
    """
    family = Family(mark, pipes=(3, 4))
    family.known |= known
    while left := family.end():
        if left != known:
            os.execv(sys.executable, [*guard_program(mark), *map(str, left)])
        time.sleep(GRACE)


if __name__ == "__main__":
    _guard(sys.argv[1].removeprefix("--end="), set(map(int, sys.argv[2:])))
