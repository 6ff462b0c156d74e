"""Asking a model for steps, and sending back what is wrong with them."""

import os
from dataclasses import dataclass, field
from typing import Any

from ...base.arguments import require, require_count
from ...base.masking import Masker
from ...base.text import MASK, brief
from ...base.values import strings_in
from ...errors import PlanFormatError
from ...plan.plan import TaskPlan
from ...plan.step import Step
from ...planner import TaskPlanner, context_of
from ..models.protocol import Model, ModelError, ask
from ..models.quoting import clip
from ..models.replies import find_plan
from ..team.lessons import Lessons
from . import prompts
from .repeats import Past
from .spellings import read_step

MAX_REPAIRS = 2
_MOST_PROBLEMS = 20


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
    return drafter.create(drafter.draft(Lessons(lessons).for_prompt(drafter.redact)))


@dataclass
class Draft:
    steps: list[dict[str, Any]]
    reasoning: str
    lesson: str


@dataclass
class Drafter:
    """Gets valid steps for one goal. It changes no plan."""

    planner: TaskPlanner
    goal: str
    model: Model
    max_repairs: int = MAX_REPAIRS
    redact: Masker = field(default_factory=Masker)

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

    def draft(self, *notes: str, plan: TaskPlan | None = None, lesson: bool = False) -> Draft:
        """Return the first steps, or those that go on from `plan`, where none means giving up."""
        parts = [f"The goal: {self.goal}", *notes]
        parts += [prompts.REPLAN] * (plan is not None) + [prompts.ASK_LESSON] * lesson
        messages = [
            {"role": "system", "content": f"{prompts.PLAN}\n\n{prompts.catalog_of(self._tools)}"},
            {"role": "user", "content": "\n\n".join(filter(None, parts))},
        ]
        schema = prompts.schema_of(self._tools, lesson=lesson)
        for _ in range(self.max_repairs + 1):
            try:
                reply = ask(self.model, messages, schema)
            except ModelError as error:
                if error.code != "cut_off":
                    raise
                reply, problems = "(cut off)", [str(error)]
            else:
                try:
                    return self._read(reply, plan)
                except PlanFormatError as error:
                    problems = [self.redact(p) for p in error.problems[:_MOST_PROBLEMS]]
            listed = "\n".join(f"- {clip(problem, 500)}" for problem in problems)
            messages += [
                {"role": "assistant", "content": clip(self.redact(reply), 16_000) or "-"},
                {"role": "user", "content": prompts.REPAIR.format(problems=listed)},
            ]
        replies = f"{self.max_repairs + 1} replies" if self.max_repairs else "its reply"
        raise PlanFormatError(*(f"no valid plan in {replies}: {problem}" for problem in problems))

    def _read(self, reply: str, plan: TaskPlan | None) -> Draft:
        found = find_plan(reply)
        reasoning, lesson = (found.get(key) for key in ("reasoning", "lesson"))
        draft = Draft([], *(text if isinstance(text, str) else "" for text in (reasoning, lesson)))
        if found["steps"]:
            draft.steps = self._checked(self._spelled(found["steps"]), plan)
        elif plan is None:
            said = f" (the model said: {brief(self.redact(reasoning), 300)})" if reasoning else ""
            raise PlanFormatError(f"the plan has no steps{said}")
        return draft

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

    def _checked(self, given: list[dict[str, Any]], plan: TaskPlan | None) -> list[dict[str, Any]]:
        """Return the new steps, or raise with all that would make the plan invalid."""
        past = Past(plan, self._repeatable(plan))
        items = past.new_steps(given)
        if not items:
            raise PlanFormatError("all those steps have completed; give the ones still needed")
        steps = self._trimmed(items, past)
        findings, _ = self.planner.safety_validator.assess([*past.completed.values(), *steps])
        problems = [
            f"Step {f.step_id}: {f.message.rstrip('.')}. {f.hint}".strip()
            for f in findings
            if f.severity == "error"
        ]
        problems += [
            f"Step {step.step_id}: {MASK} only stands for a hidden value; refer to its source"
            for step in steps
            if MASK not in self.goal and any(MASK in text for text in strings_in(step.parameters))
        ]
        if problems:
            raise PlanFormatError(*problems)
        return items

    def _trimmed(self, items: list[dict[str, Any]], past: Past) -> list[Step]:
        """Take from the items what a model may not grant itself, and return them as steps."""
        asked = [item.pop("max_retries", None) for item in items]
        steps = self._context.read_steps(items, past.plan)
        if idle := [item for item in items if self._has_idle_undo(item)]:
            for item in idle:
                del item["undo"]
            # An undo bears on the default number of retries.
            steps = self._context.read_steps(items, past.plan)
        for item, step, retries in zip(items, steps, asked, strict=True):
            if type(retries) is int and 0 <= retries < step.max_retries:
                item["max_retries"] = step.max_retries = retries
        return steps

    def _has_idle_undo(self, item: dict[str, Any]) -> bool:
        """An undo that only reads takes nothing back, and would silence `rollback.none`."""
        if not (undo := item.get("undo")):
            return False
        _, effect = self.planner.safety_validator.assess_call(undo["action"], undo["parameters"])
        return effect == "read"

    def _repeatable(self, plan: TaskPlan | None) -> frozenset[str]:
        steps = plan.steps if plan else []
        _, effects = self.planner.safety_validator.assess(steps)
        return frozenset(s.step_id for s in steps if s.idempotent or effects[s.step_id] == "read")
