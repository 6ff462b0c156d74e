"""From arguments to an exit code."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..errors import PlanError
from . import exits
from .console import Console
from .invocation import Invocation
from .mcp import take_streams

_PACKAGE = __name__.rsplit(".", 2)[0]


def dispatch(argv: Sequence[str]) -> int:
    from .arguments import parse

    # A closed stream is None, and the next file to be opened would get its number.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    try:
        arguments = parse(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    console = Console(arguments.json)
    try:
        if arguments.verb == "mcp":
            arguments.wire = take_streams()
        call = Invocation(arguments, console)
        with _printing_warnings(call):
            code: int = arguments.function(call)
    except (PlanError, OSError, KeyboardInterrupt) as error:
        failure = exits.tell_failure(error, console.err)
        console.report({"success": False, **failure})
        return exits.for_code(failure["code"])
    return code


class _Printer(logging.Handler):
    def __init__(self, call: Invocation) -> None:
        super().__init__(logging.WARNING)
        self._call = call

    def emit(self, record: logging.LogRecord) -> None:
        if not hasattr(record, "in_outcome"):  # the outcome is printed in any case
            self._call.console.err.say(record.getMessage(), "warning")


@contextmanager
def _printing_warnings(call: Invocation) -> Iterator[None]:
    """Print the library's warnings once, also if an executor sets up logging of its own."""
    logger, printer = logging.getLogger(_PACKAGE), _Printer(call)
    logger.addHandler(printer)
    propagates, logger.propagate = logger.propagate, False
    try:
        yield
    finally:
        logger.propagate = propagates
        logger.removeHandler(printer)
