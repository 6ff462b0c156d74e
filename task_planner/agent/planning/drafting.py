"""Asking a model for steps, and finding what is wrong with them."""

import os
from dataclasses import dataclass, field
from typing import Any

from ...base.arguments import require, require_count
from ...base.coroutines import finish
from ...base.masking import Masker
from ...base.text import MASK, brief
from ...base.values import strings_in
from ...errors import PlanFormatError
from ...lifecycle.assessment import assess
from ...lifecycle.limits import within_limits
from ...plan.plan import TaskPlan
from ...plan.references import as_text
from ...planner import TaskPlanner, context_of
from ..models.calling import Caller, directly
from ..models.protocol import Model, ModelError
from ..models.repairs import Unusable, ask_and_repair
from ..models.replies import after_thinking, find_plan, is_prose
from ..team.lessons import Lessons
from . import prompts
from .outputs import reference_problems
from .past import Past
from .prompts import Turn
from .repeats import fit
from .spellings import read_step

MAX_REPAIRS = 2


def draft_plan(
    planner: TaskPlanner,
    goal: str,
    model: Model,
    *,
    max_repairs: int = MAX_REPAIRS,
    lessons: str | os.PathLike[str] | None = None,
) -> TaskPlan:
    """Return a valid, unapproved plan for `goal` that `model` made from the planner's tools.

    An unusable reply goes back with its problems, `max_repairs` times. After that, and for a bad
    argument, it raises `PlanFormatError`. What the model raises is passed on. `lessons` names
    a file that `solve` wrote, to read from.
    """
    drafter = Drafter(planner, goal, model, max_repairs)
    notes = Lessons(lessons).for_prompt(drafter.redact)
    return drafter.create(finish(drafter.draft(Turn.PLAN, notes)))


@dataclass
class Draft:
    """Steps, or an answer, or with neither the model's word that the goal cannot be reached."""

    steps: list[dict[str, Any]] = field(default_factory=list)
    answer: str = ""
    reason: str = ""
    lesson: str = ""
    left_out: list[str] = field(default_factory=list)  # completed steps that it only restated


@dataclass
class Drafter:
    """Gets valid steps for one goal. It changes no plan."""

    planner: TaskPlanner
    goal: str
    model: Model
    max_repairs: int = MAX_REPAIRS
    call: Caller = directly
    redact: Masker = field(default_factory=Masker)
    has_replied: bool = False  # to the latest question

    def __post_init__(self) -> None:
        require(isinstance(self.planner, TaskPlanner), "planner", "a TaskPlanner", self.planner)
        require(isinstance(self.goal, str) and self.goal.strip(), "goal", "some text", self.goal)
        require(callable(self.model), "model", "a function of messages", self.model)
        require_count("max_repairs", self.max_repairs, 0)
        self._context = context_of(self.planner)
        self._tools = self._context.tools
        self.redact.learn(self.goal)

    def create(self, draft: Draft) -> TaskPlan:
        title = " ".join(self.redact(self.goal).split())
        title = title if len(title) <= 72 else f"{title[:69]}..."
        return self.planner.create_plan(title, self.goal, draft.steps)

    async def draft(
        self, turn: Turn, *notes: str, plan: TaskPlan | None = None, lesson: bool = False
    ) -> Draft:
        """Return what the model makes of this turn. Its steps go on from `plan`."""
        said = prompts.last_said(plan, self.redact) if plan else ""
        messages = prompts.messages_for(turn, self.goal, self._tools, said, [*notes], lesson=lesson)
        schema = prompts.schema_of(turn, self._tools, lesson=lesson)
        self.has_replied = False

        def read(reply: str) -> Draft:
            return self._read(reply, turn, plan)

        try:
            return await ask_and_repair(
                self.call, self.model, messages, schema, read, self.max_repairs, self.redact
            )
        except Unusable as error:
            replies = f"{error.replies} replies" if error.replies > 1 else "its reply"
            problems = (f"no valid plan in {replies}: {problem}" for problem in error.problems)
            raise PlanFormatError(*problems) from None

    def _read(self, reply: str, turn: Turn, plan: TaskPlan | None) -> Draft:
        if turn.may_close and not reply.strip():
            raise ModelError("empty", "its reply was empty")
        self.has_replied = True
        if turn.may_close and (said := after_thinking(reply)) and is_prose(said, self._tools):
            return Draft(answer=said)
        found = find_plan(reply)
        reasoning, answer, cannot, lesson = (
            _words(found.get(key)) for key in ("reasoning", "answer", "cannot", "lesson")
        )
        cannot = cannot if found.get("cannot") else ""  # it may be false
        if found["steps"]:
            past = Past(self._context, plan)
            items, left_out = fit(past, self._spelled(found["steps"]))
            return Draft(self._checked(items, past, plan), lesson=lesson, left_out=left_out)
        if turn is Turn.PLAN or (turn is Turn.START and not (answer or cannot)):
            words = cannot or reasoning or answer
            said = f" (the model said: {brief(self.redact(words), 300)})" if words else ""
            other = '; give steps, or else "answer" or "cannot"' * (turn is Turn.START)
            raise PlanFormatError(f"the plan has no steps{said}{other}")
        if answer and not cannot and turn.may_answer:
            return Draft(answer=answer)
        return Draft(reason=cannot or answer or reasoning)

    def _spelled(self, items: list[Any]) -> list[dict[str, Any]]:
        steps, problems = [], []
        for position, item in enumerate(items, 1):
            try:
                steps.append(read_step(item, self._tools))
                self.redact.learn(steps[-1]["parameters"])
            except PlanFormatError as error:
                problems.append(f"Step {position}: {error}")
        if problems:
            raise PlanFormatError(*problems)
        return steps

    def _checked(
        self, given: list[dict[str, Any]], past: Past, plan: TaskPlan | None
    ) -> list[dict[str, Any]]:
        """Return the steps within a model's limits, or raise with all that is wrong with them."""
        items = within_limits(self._context, given, plan)
        whole = [*past.completed.values(), *self._context.read_steps(items, plan)]
        bound, findings, _ = assess(self._context, whole, plan.inputs or () if plan else ())
        steps = bound[len(past.completed) :]
        problems = [
            f"Step {f.step_id}: {f.message.rstrip('.')}. {f.hint}".strip()
            for f in findings
            if f.severity == "error"
            or (f.code == "reference.malformed" and f.step_id not in past.completed)
        ]
        problems += reference_problems(past.completed, steps, self._tools)
        problems += [
            f"Step {step.step_id}: {MASK} only stands for a hidden value; refer to its source"
            for step in steps
            if MASK not in self.goal and any(MASK in text for text in strings_in(step.parameters))
        ]
        if problems:
            raise PlanFormatError(*problems)
        return items


def _words(value: Any) -> str:
    return "" if value is None else as_text(value).strip()
