"""Opening files and finding programs, where Windows does it differently."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from ..errors import PlanFormatError
from .hints import TYPE_CHECKING
from .text import visible

if TYPE_CHECKING:
    from typing import TypeVar

    _Result = TypeVar("_Result")

_PAUSE = 0.01


def patiently(work: "Callable[[], _Result]", seconds: float = 0.5) -> "_Result":
    """Windows neither opens a file that is being replaced or deleted, nor replaces an open one."""
    for _ in range(int(seconds / _PAUSE) if os.name == "nt" else 0):
        with suppress(PermissionError):
            return work()
        time.sleep(_PAUSE)
    return work()


def real_file(path: str | os.PathLike[str]) -> str:
    """Return the real path of a file to keep. Windows reads some names as no file at all."""
    if os.name == "nt":
        whole = os.path.abspath(path)
        if whole.startswith("\\\\.\\") or ":" in os.path.basename(whole):
            problem = "Windows takes this name for a device or a stream, so choose another"
            raise PlanFormatError(f"{visible(os.fspath(path))}: {problem}")
    return os.path.realpath(path)


def installed(name: str) -> str | None:
    """Return the word that starts a program, or None if Windows has no such program on its PATH.

    By itself Windows looks in the current folder first, where any step may have left a file of
    that name, and `which` would also take a batch file, whose arguments go through cmd.exe.
    """
    if sys.platform != "win32":
        return name
    from shutil import which

    folders = filter(os.path.isabs, os.get_exec_path())
    return next(filter(None, (which(os.path.join(each, f"{name}.exe")) for each in folders)), None)
