"""Holding all the processes of a command together on Windows, which has job objects for that."""

import struct
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

# CREATE_SUSPENDED and CREATE_NEW_PROCESS_GROUP, which Ctrl-C misses.
CREATION_FLAGS = 0x4 | 0x200

_ACCESS = 0x1 | 0x100 | 0x800  # to terminate a process, set its quota, and resume it
_EXTENDED_LIMITS = 9
_KILL_ON_CLOSE = 0x2000


class ProcessTree:
    """A process that was created suspended, and all that it starts. They die with this one."""

    def __init__(self, pid: int) -> None:
        self._job = _call("CreateJobObjectW", None, None)
        try:
            self._limit(_KILL_ON_CLOSE)
            process = _call("OpenProcess", _ACCESS, 0, pid)
            try:
                _call("AssignProcessToJobObject", self._job, process)
                if _function("ntdll", "NtResumeProcess", 1)(process):
                    raise OSError("it could not be resumed")
            finally:
                _call("CloseHandle", process)
        except BaseException:
            _call("CloseHandle", self._job)
            raise

    def end(self) -> None:
        if self._job:
            _call("TerminateJobObject", self._job, 1)

    def leave(self) -> None:
        """Let what is still running live on by itself."""
        with suppress(OSError):
            self._limit(0)
        job, self._job = self._job, 0
        _call("CloseHandle", job)

    def _limit(self, flags: int) -> None:
        limits = struct.pack("qqIPPIPII6Q4P", 0, 0, flags, *[0] * 16)
        _call("SetInformationJobObject", self._job, _EXTENDED_LIMITS, limits, len(limits))


def _call(name: str, *arguments: object) -> int:
    if not (result := _function("kernel32", name, len(arguments))(*arguments)):
        ctypes: Any = import_module("ctypes")
        raise ctypes.WinError(ctypes.get_last_error())
    return int(result)


@cache
def _function(library: str, name: str, count: int) -> Any:
    """Each argument is as wide as a pointer, and each result, even a handle, fits in an int."""
    ctypes: Any = import_module("ctypes")
    function = getattr(ctypes.WinDLL(library, use_last_error=True), name)
    function.argtypes = [ctypes.c_void_p] * count
    return function
