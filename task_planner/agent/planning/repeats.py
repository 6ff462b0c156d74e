"""Fitting a model's new steps onto those that ran, so that none runs twice by accident."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...base.credentials import mask_parameters
from ...base.placeholders import REFERENCE, Reference
from ...base.values import canonical
from ...plan.plan import TaskPlan
from ...plan.references import UnresolvedReference, follow, is_literal, substitute
from ...safety.findings import Finding
from .spellings import as_id

_REPEAT_NOTICE = "REPEATS A FAILED STEP THAT MAY HAVE TAKEN EFFECT: "


class Past:
    """What a plan has done so far, in all its revisions."""

    def __init__(self, plan: TaskPlan | None, repeatable: frozenset[str] = frozenset()) -> None:
        """`repeatable` has the ids of the steps that only read, or are idempotent."""
        self.plan = plan
        steps = plan.steps if plan else []
        self.completed = {step.step_id: step for step in steps if step.status == "completed"}
        self._repeatable = repeatable
        self._done: dict[str, list[str]] = {}
        self._owed: dict[str, list[str]] = {}
        self._held: dict[str, str] = {}
        for step in steps:
            calls = self._done if step.status == "completed" else self._owed
            # The model was shown the masked form, so it may repeat either.
            forms = (step.parameters, mask_parameters(step.parameters))
            for call in {self._call(step.action, form) for form in forms}:
                calls.setdefault(call, []).append(step.step_id)
            if step.held:
                self._held[self._call(step.action, step.parameters)] = step.step_id
        for old in replaced_steps(plan):
            if old.get("held"):
                self._held[self._call(old["action"], old["parameters"])] = old["step_id"]

    def new_steps(self, steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Return the steps without those that have completed, under ids that are free."""
        new: list[dict[str, Any]] = []
        renamed: dict[str, str] = {}
        seen: Counter[str] = Counter()
        taken = {*self.completed, *(step.get("step_id", "") for step in steps)}
        for given in steps:
            step, step_id = _relinked(given, renamed, taken), given.get("step_id")
            call = self._call(step["action"], step["parameters"])
            seen[call] += 1
            if twin := self._twin(call, step_id, seen[call], after_new=bool(new)):
                renamed[step_id or twin] = twin
                continue
            if step_id in self.completed:
                step["step_id"] = renamed[step_id] = _free(step_id, taken)
            if "undo" in step:  # it may refer to its own step
                step["undo"] = _relinked(step["undo"], renamed, taken, step.get("literal"))
            if call in self._held:
                own = step["description"].removeprefix(_REPEAT_NOTICE)
                step["description"] = _REPEAT_NOTICE + own
            new.append(step)
        return new

    def warnings(self) -> Iterator[Finding]:
        """Yield a warning for each waiting step that repeats one which was unsafe to repeat."""
        for step in self.plan.steps if self.plan and self._held else ():
            old = self._held.get(self._call(step.action, step.parameters))
            if old and step.status == "pending":
                message = f"This repeats step {old}, which failed and may have taken effect"
                hint = "Check what that attempt did before you approve."
                yield Finding("replan.repeat", "warning", step.step_id, None, message, hint)

    def _twin(self, call: str, step_id: str | None, count: int, *, after_new: bool) -> str | None:
        """Return the id of the completed step that this one only restates."""
        done, owed = self._done.get(call, []), self._owed.get(call, [])
        if not done or step_id in done:
            return step_id if done else None
        if step_id in owed or len(done) < count <= len(done) + len(owed):
            return None  # the plan made this call more than once, and some are still to do
        looks_again = after_new and step_id and done[-1] in self._repeatable
        return None if looks_again else done[-1]

    def _call(self, action: str, parameters: dict[str, Any]) -> str:
        """Name a call, the same whether it refers to a result or spells that out."""
        return canonical([action, substitute(parameters, self._value)])

    def _value(self, reference: Reference) -> Any:
        source = self.completed.get(reference.step_id)
        if source and not source.masked:
            with suppress(UnresolvedReference):
                return follow(reference, source.result)
        return reference.text


def replaced_steps(plan: TaskPlan | None) -> list[dict[str, Any]]:
    """Return the steps that revisions removed, as they were stored."""
    history = plan.history if plan else []
    return [step for event in history if event["type"] == "revised" for step in event["replaced"]]


def _free(step_id: str, taken: set[str]) -> str:
    number = 2
    while f"{step_id}_{number}" in taken:
        number += 1
    taken.add(f"{step_id}_{number}")
    return f"{step_id}_{number}"


def _relinked(
    call: dict[str, Any], renamed: dict[str, str], known: set[str], literal: Any = None
) -> dict[str, Any]:
    """Return a copy of a step or an undo that refers to steps by the ids that they have now."""

    def target(name: str) -> str:
        name = name if name in known else as_id(name)
        return renamed.get(name, name)

    def relink(value: Any) -> Any:
        if isinstance(value, str):
            return REFERENCE.sub(lambda m: f"${{{target(m[1])}.result{m[2]}}}", value)
        if isinstance(value, dict):
            return {key: relink(item) for key, item in value.items()}
        return [relink(item) for item in value] if isinstance(value, list) else value

    literal = call.get("literal", literal)
    literal = literal if isinstance(literal, bool | list) else False
    parameters = {
        name: value if is_literal(name, literal) else relink(value)
        for name, value in call["parameters"].items()
    }
    needs = {"depends_on": list(map(target, call["depends_on"]))} if "depends_on" in call else {}
    return {**call, "parameters": parameters, **needs}
