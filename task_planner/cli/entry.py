"""The way in. A hook runs before every call of an agent, so it is reached before the rest loads."""

import gc
import sys
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line on `argv`, or on the program's arguments, and return the exit code."""
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["hook"] and (code := _hook(words[1:], is_all=argv is None)) is not None:
        return code
    from .dispatch import dispatch

    return dispatch(words)


def _hook(words: list[str], *, is_all: bool) -> int | None:
    """`is_all` says that the process ends after this, so that its garbage need not be collected."""
    try:
        from ..serve.hook.options import read_options
    except ModuleNotFoundError:
        return None  # the command says which folder is missing
    if (options := read_options(words)) is None:
        return None
    if is_all:
        gc.disable()
    from ..serve.hook.process import run

    code = run(options)
    if is_all:
        gc.freeze()
    return code
