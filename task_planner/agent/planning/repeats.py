"""Fitting a model's new steps onto those that ran: none is dropped or repeated in silence."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ...base.credentials import mask_parameters
from ...base.placeholders import REFERENCE, Reference, references_in
from ...base.text import listing
from ...base.values import canonical, strings_in
from ...errors import PlanFormatError
from ...lifecycle.assessment import Assessment
from ...lifecycle.context import Context
from ...plan.events import Standing
from ...plan.fields import intent_of
from ...plan.plan import TaskPlan
from ...plan.references import UnresolvedReference, follow, is_literal, substitute
from ...plan.step import Step, is_done
from ...safety.findings import Finding
from .spellings import as_id

# These go into descriptions, for whoever reviews the plan's file and sees no report of `solve`.
_REPEATS_FAILED = "REPEATS A FAILED STEP THAT MAY HAVE TAKEN EFFECT: "
_REPEATS_COMPLETED = "REPEATS A COMPLETED STEP: "
_LEFT_OUT = " (The model also restated {}, which completed before and will not run again.)"

Item = dict[str, Any]


class _Proposal(NamedTuple):
    item: Item
    call: str
    twins: list[Step]  # the completed steps that made the same call

    @property
    def namesake(self) -> Step | None:
        return next((s for s in self.twins if s.step_id == self.item.get("step_id")), None)


class Past:
    """What a plan has done so far, in all its revisions."""

    def __init__(self, context: Context, plan: TaskPlan | None) -> None:
        self._steps = plan.steps if plan else []
        self.completed = {step.step_id: step for step in self._steps if is_done(step)}
        self.reading: set[str] = set()
        if plan:
            self.reading = Assessment(context, plan).only_reading(Standing(plan.history))
        self._done: dict[str, list[Step]] = {}
        self._owed: Counter[str] = Counter()
        self._held: dict[str, str] = {}
        for step in self._steps:
            # The model was shown the masked form, so it may repeat either.
            forms = (step.parameters, mask_parameters(step.parameters))
            for call in {self._call(step.action, form) for form in forms}:
                if step.status == "completed":
                    self._done.setdefault(call, []).append(step)
                else:
                    self._owed[call] += 1
        for old in [*replaced_steps(plan), *(intent_of(s) | {"held": s.held} for s in self._steps)]:
            if old.get("held"):
                self._held[self._call(old["action"], old.get("parameters", {}))] = old["step_id"]

    def new_steps(self, items: list[Item]) -> tuple[list[Item], list[str]]:
        """Return the steps to run, under free ids, and the ids of those that were only restated.

        Raise `PlanFormatError` for any other repeat of a change, unless it says that it is one.
        """
        given_ids = {item.get("step_id", "") for item in items}
        taken = {*self.completed, *given_ids}
        proposals = self._proposals([_relinked(item, {}, taken) for item in items])
        head = self._restated(proposals)
        new: list[Item] = []
        left_out, problems = [], []
        renamed: dict[str, str] = {}
        owed = self._owed.copy()
        for position, (given, call, twins) in enumerate(proposals):
            item, twin = _relinked(given, renamed, taken), head.get(position)
            if twin and not self._may_repeat(twin):
                renamed[item.get("step_id", twin.step_id)] = twin.step_id
                left_out.append(twin.step_id)
                continue
            is_meant = item.pop("repeat", None) is True
            own = item["description"].removeprefix(_REPEATS_FAILED).removeprefix(_REPEATS_COMPLETED)
            if twins and not self._may_repeat(twins[-1]):
                item["description"] = _REPEATS_COMPLETED + own
                owed[call] -= 1  # an approved plan may have made the call more than once
                if not is_meant and owed[call] < 0:
                    problems.append(
                        f"Step {position + 1} makes the same call as {twins[-1].step_id}, which "
                        'has completed. Leave it out, or add "repeat": true if it must run again'
                    )
            elif call in self._held:
                item["description"] = _REPEATS_FAILED + own
            # Without an id it stands for its twin, so that what follows gets the fresh result.
            step_id = item.get("step_id")
            if step_id is None and twins and twins[-1].step_id not in given_ids:
                step_id = twins[-1].step_id
            if step_id in self.completed:
                item["step_id"] = renamed[step_id] = _free(step_id, taken)
            if isinstance(item.get("undo"), dict):  # it may refer to its own step
                item["undo"] = _relinked(item["undo"], renamed, taken, item.get("literal"))
            new.append(item)
        if not new:
            problems.append(
                'all those steps have completed; give those still needed, with "repeat": true '
                "on any that must run again"
            )
        if problems:
            raise PlanFormatError(*problems)
        if left_out:
            new[0]["description"] += _LEFT_OUT.format(listing(left_out))
        return new, left_out

    def findings(self, left_out: list[str]) -> Iterator[Finding]:
        """Yield what the approver must know of the waiting steps, and of those `left_out`."""
        waiting = [step for step in self._steps if step.status == "pending"]
        for item, call, twins in self._proposals(list(map(intent_of, waiting))):
            if twins and not self._may_repeat(twins[-1]):
                message = f"This repeats step {twins[-1].step_id}, which has completed"
                hint = "Approve it only if it should take effect again."
            elif call in self._held:
                message = f"This repeats step {self._held[call]}, which failed"
                message += " and may have taken effect"
                hint = "Check what that attempt did before you approve."
            else:
                continue
            yield Finding("replan.repeat", "warning", item["step_id"], None, message, hint)
        for step_id in left_out:
            message = f"The model restated step {step_id}, which has completed: it is left out"
            hint = "If it must run again, say so in your feedback."
            yield Finding("replan.restated", "note", step_id, None, message, hint)

    def _may_repeat(self, step: Step) -> bool:
        return step.idempotent or step.step_id in self.reading

    def _proposals(self, items: list[Item]) -> list[_Proposal]:
        proposals = []
        stands_for: dict[str, str | None] = {}
        for item in items:
            call = self._call(item["action"], item.get("parameters", {}), stands_for)
            proposal = _Proposal(item, call, self._done.get(call, []))
            twin = proposal.namesake or next(reversed(proposal.twins), None)
            stands_for[item.get("step_id", "")] = twin.step_id if twin else None
            proposals.append(proposal)
        return proposals

    def _restated(self, proposals: list[_Proposal]) -> dict[int, Step]:
        """Return, by position, the completed changes that the first proposals merely restate."""
        head: dict[int, Step] = {}
        to_come = Counter(proposal.call for proposal in proposals)
        order = 0
        for position, proposal in enumerate(proposals):
            item, call, twins = proposal
            if twins and twins[-1].step_id in self.reading:
                continue
            twin = proposal.namesake or next((s for s in twins if s.order > order), None)
            is_owed = not proposal.namesake and to_come[call] <= self._owed[call]
            if not twin or twin.order <= order or is_owed or item.get("repeat") is True:
                break
            head[position], order = twin, twin.order
            to_come[call] -= 1
        doubtful = (p for p in head if not self._still_holds(proposals, p, head))
        end = next(doubtful, len(proposals))
        return {position: twin for position, twin in head.items() if position < end}

    def _still_holds(
        self, proposals: list[_Proposal], position: int, head: dict[int, Step]
    ) -> bool:
        """Say whether what a completed step did, and gave, can stand for doing it now."""
        proposal, twin = proposals[position], head[position]
        passed = self.reading | {step.step_id for step in (*head.values(), *proposal.twins)}
        since = [s for s in self.completed.values() if s.order > twin.order]
        since = [step for step in since if step.step_id not in passed]
        if "step_id" in proposal.item and not proposal.namesake:  # it looks meant as a new step
            fresh = {p.item.get("step_id") for n, p in enumerate(proposals) if n not in head}
            return not since and fresh.isdisjoint(_sources(proposal.item))
        if since and any(twin.step_id in _sources(p.item) for p in proposals[position + 1 :]):
            return False
        return all(_marks(twin).isdisjoint(_marks(step)) for step in since)

    def _call(
        self, action: str, parameters: Item, stands_for: dict[str, str | None] | None = None
    ) -> str:
        """Name a call, the same whether it refers to a result or spells that out."""

        def value(reference: Reference) -> Any:
            step_id = (stands_for or {}).get(reference.step_id, reference.step_id)
            source = self.completed.get(step_id or "")
            if source and not source.masked:
                with suppress(UnresolvedReference):
                    return follow(reference, source.result)
            return f"${{{step_id or reference.step_id, bool(source), reference.path}}}"

        return canonical([action, substitute(parameters, value)])


def replaced_steps(plan: TaskPlan | None) -> list[Item]:
    """Return the steps that revisions removed, as they were stored."""
    history = plan.history if plan else []
    return [step for event in history if event["type"] == "revised" for step in event["replaced"]]


def _sources(item: Item) -> set[str]:
    return {reference.step_id for reference in references_in(item)}


def _marks(step: Step) -> set[str]:
    """Two steps that share one of these may be about the same thing."""
    return {step.action, *strings_in(step.parameters)}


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
