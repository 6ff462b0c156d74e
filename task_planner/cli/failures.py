"""What to tell the user when a command raises."""

from ..errors import PlanFormatError, PlanLockedError, Refusal
from ..safety.credentials import mask_parameters
from .advice import reword
from .inputs import Invalid

_MOST_PROBLEMS = 100


def describe_failure(error: BaseException) -> tuple[str, list[str]]:
    """Return a code, and the causes. They are masked, since they may quote a file."""
    code, reasons = "failed", [str(error)]
    if isinstance(error, Refusal):
        code = error.code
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
    return code, [mask_parameters({"text": reword(reason)})["text"] for reason in reasons]
