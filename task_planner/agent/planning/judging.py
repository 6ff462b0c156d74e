"""What a run came to: its failure, the user's checks, and the lesson that they bear out."""

from collections.abc import Callable
from typing import Any

from ...base.masking import Masker
from ...base.text import listing, visible
from ...base.values import clone
from ...errors import PlanError
from ...lifecycle.outcome import result_row
from ...lifecycle.progress import after_run
from ...plan.calls import call_of
from ...plan.plan import TaskPlan
from ...plan.step import has_begun, is_done
from ..models.calling import Caller
from ..models.quoting import clip
from ..team.lessons import Lessons
from .drafting import Draft

Check = Callable[[list[dict[str, Any]]], object]


class Judge:
    """Keeps what is wrong after the latest run."""

    def __init__(self, checks: list[Check], lessons: Lessons, call: Caller, redact: Masker) -> None:
        self.checks = checks
        self.results: dict[str, Any] = {}  # as the executor returned them, secrets included
        self.failing: list[str] = []
        self.trouble = ""
        self._lessons = lessons
        self._call = call
        self._redact = redact
        self._lesson = ""  # provisional, until the next run

    @property
    def wants_lesson(self) -> bool:
        return bool(self.failing and self._lessons.are_kept)

    async def weigh(self, plan: TaskPlan | None) -> None:
        """Run the checks, settle the provisional lesson, and note what is still wrong."""
        steps, before = plan.steps if plan else [], len(self.failing)
        for step in steps:
            self._redact.learn([step.parameters, step.undo, step.result])
        self.failing = []
        for number, check in enumerate(self.checks, 1):
            results = [
                result_row(s, is_done(s), self.results.get(s.step_id, clone(s.result)))
                for s in filter(has_begun, steps)
            ]
            if failure := await self._failure(number, check, results):
                self.failing.append(self._redact(failure))
        if self._lesson and before:
            self._lessons.offer(self._redact(self._lesson), before, len(self.failing))
        self._lesson = ""
        troubles = [f"failing checks: {visible(listing(self.failing))}"] if self.failing else []
        if plan and plan.status == "failed":
            _, verdict = after_run(list(map(call_of, steps)), None)
            troubles.insert(0, self._redact(verdict.account))
        self.trouble = "; ".join(troubles)

    def expect_help_from(self, draft: Draft, title: str) -> None:
        """Note the model's lesson, or else a plain record, for the next run to bear out."""
        calls = [f"{step['action']} {self._redact(step['parameters'])}" for step in draft.steps]
        helped = listing([clip(call, 120) for call in calls], most=4)
        plain = f'For "{title}": {clip(self.trouble, 400)}. This then helped: {helped}.'
        self._lesson = draft.lesson or plain

    def describe(self, error: Exception) -> str:
        kind = "" if isinstance(error, PlanError) else f"{type(error).__name__}: "
        return visible(clip(" ".join(self._redact(f"{kind}{error}").split()), 1000))

    async def _failure(self, number: int, check: Check, results: list[Any]) -> str | None:
        """Return what is known of a check, if it fails. One that raises has not passed."""
        try:
            if await self._call(check, results):
                return None
            cause = ""
        except Exception as error:
            cause = f", which raised {self.describe(error)}"
        name = getattr(check, "__name__", "<lambda>")
        if name == "<lambda>":
            return f"check {number}{cause}"
        purpose = " ".join((check.__doc__ or "").split())
        return name + (f" ({purpose})" if purpose else "") + cause
