"""The package's exceptions, and the wording that their messages share."""

from collections.abc import Iterable

_MOST_LISTED = 100


class PlanError(Exception):
    """The base of every error that this package raises."""


class PlanFormatError(PlanError, ValueError):
    """Steps, a file or a setting cannot be read. `problems` lists every cause."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        lines = [f"{len(self.problems)} problems:", *self.problems[:_MOST_LISTED]]
        if len(self.problems) > _MOST_LISTED:
            lines.append(f"and {len(self.problems) - _MOST_LISTED} more")
        return "\n  ".join(lines)


class PlanLockedError(PlanError):
    """Another thread or process is changing or running the plan."""


class PermanentError(PlanError):
    """Raise this in an executor to fail the step at once, with no retry."""


class OutcomeUnknown(PlanError):
    """Raise this in an executor when the step may or may not have taken effect."""


class Refusal(PlanError):
    """The plan is in no state for this call. `code` becomes the code of an `Outcome`."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(code, reason)
        self.code = code
        self.reason = reason

    def __str__(self) -> str:
        return self.reason


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" for the closest choice, or "" if none is close."""
    from difflib import get_close_matches
    from itertools import islice

    # Both are bounded, so that a large plan full of mistakes is still refused quickly.
    close = get_close_matches(str(word)[:80], islice(choices, 300), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
