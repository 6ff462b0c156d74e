"""The package's exceptions, and the verdict that says why a call ended as it did."""

from collections import namedtuple
from collections.abc import Iterable
from enum import Enum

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

    @property
    def verdict(self) -> "Verdict":
        return Verdict("locked", str(self))


class PermanentError(PlanError):
    """Raise this in an executor to fail the step at once, with no retry."""


class OutcomeUnknown(PlanError):
    """Raise this in an executor when the step may or may not have taken effect."""


class Remedy(Enum):
    """What lets a plan go on, in the words for a caller in Python."""

    APPROVE = "approve the plan first"
    REVIEW = "review the plan and approve it again"
    REVISE = "revise the plan, or have a person approve it"
    RESOLVE = "check whether it took effect, and say so with resolve_step"
    SUPPLY = "call resolve_step: done=False repeats the step, and done=True supplies it"
    RELEASE = "check what it did and call resolve_step, since it is not safe to repeat"
    REPEAT = "call again, which repeats it"
    RETRY = "fix the cause and call again"
    RESUME = "call again to resume"
    COPY = "take the edit back, or accept it as a new plan with copy_plan"


# Not made by `typing`, which is too slow to load for a hook.
class Verdict(namedtuple("Verdict", "code cause remedy steps error", defaults=(None, (), ""))):
    """Why a call ended as it did. Code reads these fields, and never the text that they make."""

    __slots__ = ()
    code: str
    cause: str
    remedy: Remedy | None
    steps: tuple[str, ...]  # the ids of those that the remedy is about
    error: str  # what the first of them reported

    @property
    def account(self) -> str:
        """What happened, without advice."""
        return f"{self.cause} ({self.error})" if self.error else self.cause

    def __str__(self) -> str:
        return f"{self.account}. To go on, {self.remedy.value}" if self.remedy else self.account


class Refusal(PlanError):
    """The plan is in no state for this call. It takes the fields of a `Verdict`."""

    def __init__(
        self,
        code: str,
        cause: str,
        remedy: Remedy | None = None,
        steps: tuple[str, ...] = (),
        error: str = "",
    ) -> None:
        self.verdict = Verdict(code, cause, remedy, steps, error)
        self.code, self.reason = code, str(self.verdict)
        super().__init__(*self.verdict)

    def __str__(self) -> str:
        return self.reason


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" for the closest choice, or "" if none is close."""
    from difflib import get_close_matches
    from itertools import islice

    # Both are bounded, so that a large plan full of mistakes is still refused quickly.
    close = get_close_matches(str(word)[:80], islice(choices, 300), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
