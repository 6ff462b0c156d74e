"""What a plan has done so far, in all its revisions, and which new calls would do it again."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...base.credentials import mask_parameters
from ...base.placeholders import ITEM, Reference
from ...base.values import canonical
from ...lifecycle.assessment import Assessment
from ...lifecycle.context import Context
from ...plan.binding import bind
from ...plan.events import Standing
from ...plan.fields import step_to_dict
from ...plan.plan import TaskPlan
from ...plan.references import UnresolvedReference, follow, substitute
from ...plan.step import Step, is_completed

Item = dict[str, Any]  # a step as a dict


class _Ledger:
    """Single calls, each with the id of the step or the item that made it."""

    def __init__(self) -> None:
        self._ids: dict[str, dict[str | None, str]] = {}  # by action; None is a hidden item's call

    def add(self, action: str, call: str | None, made_by: str) -> None:
        self._ids.setdefault(action, {})[call] = made_by

    def find(self, action: str, calls: list[str] | None) -> str | None:
        """Return who made one of the calls. What is not known, on either side, may be the same."""
        ids = self._ids.get(action, {})
        wanted = ids if calls is None else [*calls, None] if calls else []
        return next((ids[call] for call in wanted if call in ids), None)


class Past:
    def __init__(self, context: Context, plan: TaskPlan | None) -> None:
        self._tools = context.tools
        self.steps = plan.steps if plan else []
        self.completed = {step.step_id: step for step in self.steps if is_completed(step)}
        self._revisions = {
            step["step_id"]: event["revision"]
            for event in (plan.history if plan else ())
            if event["type"] == "revised"
            for step in event["steps"]
        }
        self.reading: set[str] = set()
        if plan:
            assessment = Assessment(context, plan, as_approved=True)
            self.reading = assessment.only_reading(Standing(plan.history))
        self.twins: dict[str, list[Step]] = {}  # the completed steps, by `name`
        self.owed: Counter[str] = Counter()  # the others
        self._begun = {s.step_id: s for s in self.steps if s.items and not is_completed(s)}
        self._changes, self._held = _Ledger(), _Ledger()
        for old in replaced_steps(plan):
            reads = context.validator.assess_call(old["action"], old["parameters"])[1] == "read"
            self._enter(old, may_repeat=reads or old.get("idempotent", False))
        for step in self.steps:
            stored = step_to_dict(step)
            self._enter(stored, may_repeat=self.may_repeat(step))
            # The model was shown the masked form, so it may repeat either.
            masked = stored | {"parameters": mask_parameters(step.parameters)}
            for name in {self.name(stored), self.name(masked)}:
                if is_completed(step):
                    self.twins.setdefault(name, []).append(step)
                else:
                    self.owed[name] += 1

    def revision_of(self, step: Step) -> int:
        return int(self._revisions.get(step.step_id, 1))

    def may_repeat(self, step: Step) -> bool:
        return step.idempotent or step.step_id in self.reading

    def name(self, item: Item, stands_for: Mapping[str, str | None] | None = None) -> str:
        """Name what a step does, the same whether it refers to a result or spells that out.

        `stands_for` maps the ids of new steps to those of their completed twins, or to None.
        """
        call = [item["action"], item.get("parameters", {}), item.get("for_each")]
        return self._named(*substitute(call, lambda found: self._value(found, stands_for or {})))

    def _named(self, action: str, parameters: Item, for_each: Any = None) -> str:
        """To spell out a default makes no other call."""
        tool = self._tools.get(action)
        return canonical([action, tool.filled(parameters) if tool else parameters, for_each])

    def repeated_by(self, item: Item) -> tuple[str | None, str | None]:
        """Return the ids of a completed change and of a held one that the step may make again."""
        calls = self._calls_of(item)
        begun = self._begun.get(item.get("step_id", ""))
        if begun and (begun.action, begun.for_each) == (item["action"], item.get("for_each")):
            # The revision goes on with that loop, and leaves out its completed items.
            done = {each.order for each in begun.items if is_completed(each)}
            if calls is None:
                return None, self._held.find(item["action"], None)
            calls = [call for index, call in enumerate(calls) if index not in done]
        return self._changes.find(item["action"], calls), self._held.find(item["action"], calls)

    def _enter(self, stored: Item, *, may_repeat: bool) -> None:
        calls, step_id = self._calls_of(stored), stored["step_id"]
        is_loop = stored.get("for_each") is not None
        for index, state in enumerate(stored.get("items", ()) if is_loop else [stored]):
            call = calls[index] if calls and index < len(calls) else None
            made_by = f"{step_id}[{index}]" if is_loop else step_id
            if state.get("held"):
                self._held.add(stored["action"], call, made_by)
            elif state["status"] == "completed" and not may_repeat:
                self._changes.add(stored["action"], call, made_by)

    def _calls_of(self, item: Item) -> list[str] | None:
        """Name each call of a step, or return None for a loop whose list is not known yet."""
        if item.get("for_each") is None:
            return [self.name(item)]
        values = substitute(item["for_each"], lambda found: self._value(found, {}))
        if not isinstance(values, list):
            return None
        [loop] = bind([Step("", "", item["action"], item.get("parameters", {}), for_each=[])], ())

        def call_for(value: Any) -> str:
            def lookup(reference: Reference) -> Any:
                if reference.step_id == ITEM:
                    with suppress(UnresolvedReference):
                        return follow(reference, value)
                return self._value(reference, {})

            return self._named(loop.action, substitute(loop.parameters, lookup))

        return list(map(call_for, values))

    def _value(self, reference: Reference, stands_for: Mapping[str, str | None]) -> Any:
        """Return what a reference leads to, or else a text that only its like would give."""
        source = self.completed.get(stands_for.get(reference.step_id, reference.step_id) or "")
        if source and not source.masked:
            with suppress(UnresolvedReference):
                return follow(reference, source.result)
        return repr((source.step_id if source else [reference.step_id], reference.path))


def latest_steps(plan: TaskPlan) -> list[Step]:
    """Return the steps that the latest revision added."""
    revised = [event for event in plan.history if event["type"] == "revised"]
    return plan.steps[len(plan.steps) - len(revised[-1]["steps"]) :] if revised else plan.steps


def replaced_steps(plan: TaskPlan | None) -> list[Item]:
    """Return the steps that revisions removed, as they were stored."""
    history = plan.history if plan else []
    return [step for event in history if event["type"] == "revised" for step in event["replaced"]]
