"""Exit codes, and what to tell the user when a command raises."""

from typing import Any

from ..base.masking import Masker
from ..errors import PlanFormatError, PlanLockedError, Refusal
from ..render.lines import Line
from .advice import cause_of
from .console import Stream
from .inputs import Invalid

SUCCESS = 0
FAILED = 1  # or invalid
USAGE = 2  # or unreadable input
PERSON_NEEDED = 3
INTERRUPTED = 130

_BY_CODE = {
    **dict.fromkeys(["usage", "unreadable", "no_executor"], USAGE),
    **dict.fromkeys(
        ["not_approved", "edited", "expired", "needs_review", "locked", "unsigned", "stale"],
        PERSON_NEEDED,
    ),
    "conflict": PERSON_NEEDED,
    "rejected": PERSON_NEEDED,
    "interrupted": INTERRUPTED,
}
_MOST_PROBLEMS = 100


def for_code(code: str) -> int:
    """Return the exit code for the code of a refusal, or of an outcome that is no success."""
    return _BY_CODE.get(code, FAILED)


def tell_failure(error: BaseException, stream: Stream) -> dict[str, Any]:
    """Print the causes, and return `code` and `reason`. They may quote a file, so are masked."""
    code, reasons = "failed", [str(error)]
    if isinstance(error, Refusal):
        code, reasons = error.code, [cause_of(error.verdict)]
    elif isinstance(error, PlanLockedError):
        code = "locked"
    elif isinstance(error, PlanFormatError):
        code = "invalid" if isinstance(error, Invalid) else "unreadable"
        reasons = error.problems[:_MOST_PROBLEMS]
        if more := len(error.problems) - len(reasons):
            reasons.append(f"and {more:,} more problems")
    elif isinstance(error, KeyboardInterrupt):
        code, reasons = "interrupted", ["interrupted"]
    elif isinstance(error, OSError) and error.filename is not None:
        code, reasons = "unreadable", [f"{error.filename}: {error.strerror}"]
    reasons = list(map(Masker(), reasons))
    stream.show(Line(reason, label="error: ", tone="bad") for reason in reasons)
    return {"code": code, "reason": "\n".join(reasons)}
