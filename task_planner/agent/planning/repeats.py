"""Fitting a model's new steps onto those that ran: none is dropped or repeated in silence."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...base.placeholders import REFERENCE, references_in
from ...base.text import listing
from ...base.values import map_strings, strings_in
from ...errors import PlanFormatError
from ...plan.fields import intent_of
from ...plan.references import is_literal
from ...plan.step import Step
from ...safety.findings import Finding
from .past import Item, Past
from .spellings import as_id

# These go into descriptions, for whoever reviews the plan's file and sees no report of `solve`.
_REPEATS_FAILED = "REPEATS A FAILED STEP THAT MAY HAVE TAKEN EFFECT: "
_REPEATS_COMPLETED = "REPEATS A COMPLETED STEP: "
_LEFT_OUT = " (The model also restated {}, which completed before and will not run again.)"


class _Proposal(NamedTuple):
    item: Item
    name: str
    twins: list[Step]  # the completed steps that did the same

    @property
    def namesake(self) -> Step | None:
        return next((s for s in self.twins if s.step_id == self.item.get("step_id")), None)


def fit(past: Past, items: list[Item]) -> tuple[list[Item], list[str]]:
    """Return the steps to run, under free ids, and the ids of those that were only restated.

    Raise `PlanFormatError` for any other repeat of a change, unless it says that it is one.
    """
    given_ids = {item.get("step_id", "") for item in items}
    taken = {*past.completed, *given_ids}
    proposals = _proposals(past, [_relinked(item, {}, taken) for item in items])
    head = _restated(past, proposals)
    new: list[Item] = []
    left_out, problems = [], []
    renamed: dict[str, str] = {}
    owed = past.owed.copy()
    for position, (given, name, twins) in enumerate(proposals):
        item, twin = _relinked(given, renamed, taken), head.get(position)
        if twin and not past.may_repeat(twin):
            renamed[item.get("step_id", twin.step_id)] = twin.step_id
            left_out.append(twin.step_id)
            continue
        completed, held = _repeats(past, item, twins)
        owed[name] -= 1  # an approved plan may have made the call more than once
        if item.pop("repeat", None) is not True and completed and not (twins and owed[name] >= 0):
            problems.append(_sent_back(position, item, completed))
        own = item["description"].removeprefix(_REPEATS_FAILED).removeprefix(_REPEATS_COMPLETED)
        item["description"] = (
            _REPEATS_COMPLETED if completed else _REPEATS_FAILED * bool(held)
        ) + own
        step_id = item.get("step_id")
        # Without an id it stands for its twin, so that what follows gets the fresh result.
        if step_id is None and twins and twins[-1].step_id not in given_ids:
            step_id = twins[-1].step_id
        if step_id in past.completed:
            item["step_id"] = renamed[step_id] = _free(step_id, taken)
        if isinstance(item.get("undo"), dict):  # it may refer to its own step
            item["undo"] = _relinked(item["undo"], renamed, taken, item.get("literal"))
        new.append(item)
    if not new:
        problems.append("all those steps have completed; give the ones still needed, if any")
    if problems:
        raise PlanFormatError(*problems)
    if left_out:
        new[0]["description"] += _LEFT_OUT.format(listing(left_out))
    return new, left_out


def repeat_findings(past: Past, left_out: list[str]) -> Iterator[Finding]:
    """Yield what the approver must know of the waiting steps, and of those `left_out`."""
    waiting = [intent_of(step) for step in past.steps if step.status == "pending"]
    for item, _, twins in _proposals(past, waiting):
        completed, held = _repeats(past, item, twins)
        repeats = "This repeats" if "for_each" not in item else "An item of this may repeat"
        if completed:
            message = f"{repeats} step {completed}, which has completed"
            hint = "Approve it only if it should take effect again."
        elif held:
            message = f"{repeats} step {held}, which failed and may have taken effect"
            hint = "Check what that attempt did before you approve."
        else:
            continue
        yield Finding("replan.repeat", "warning", item["step_id"], None, message, hint)
    for step_id in left_out:
        message = f"The model restated step {step_id}, which has completed: it is left out"
        hint = "If it must run again, say so in your feedback."
        yield Finding("replan.restated", "note", step_id, None, message, hint)


def _repeats(past: Past, item: Item, twins: list[Step]) -> tuple[str | None, str | None]:
    completed, held = past.repeated_by(item)
    return twins[-1].step_id if twins and not past.may_repeat(twins[-1]) else completed, held


def _sent_back(position: int, item: Item, completed: str) -> str:
    makes, way = "makes", "Leave it out"
    if item.get("for_each") is not None:
        makes = "may make"
        way = "List only the other items, or keep a failed loop's step_id and for_each to go on"
    return (
        f"Step {position + 1} {makes} the same call as {completed}, which has completed. "
        f'{way}, or add "repeat": true if it must run again'
    )


def _proposals(past: Past, items: list[Item]) -> list[_Proposal]:
    proposals = []
    stands_for: dict[str, str | None] = {}
    for item in items:
        name = past.name(item, stands_for)
        proposal = _Proposal(item, name, past.twins.get(name, []))
        twin = proposal.namesake or next(reversed(proposal.twins), None)
        stands_for[item.get("step_id", "")] = twin.step_id if twin else None
        proposals.append(proposal)
    return proposals


def _restated(past: Past, proposals: list[_Proposal]) -> dict[int, Step]:
    """Return, by position, the completed changes that the first proposals merely restate."""
    head: dict[int, Step] = {}
    to_come = Counter(proposal.name for proposal in proposals)
    order = 0
    for position, proposal in enumerate(proposals):
        item, name, twins = proposal
        if twins and twins[-1].step_id in past.reading:
            continue
        twin = proposal.namesake or next((s for s in twins if s.order > order), None)
        is_owed = not proposal.namesake and to_come[name] <= past.owed[name]
        if not twin or twin.order <= order or is_owed or item.get("repeat") is True:
            break
        head[position], order = twin, twin.order
        to_come[name] -= 1
    passed = past.reading | {step.step_id for step in head.values()}
    others = [step for step in past.completed.values() if step.step_id not in passed]
    fresh = {p.item.get("step_id") for n, p in enumerate(proposals) if n not in head}
    used = {source for proposal in proposals for source in _sources(proposal.item)}

    def still_holds(proposal: _Proposal, twin: Step) -> bool:
        """Say whether what a completed step did, and gave, can stand for doing it now."""
        since = [s for s in others if s.order > twin.order and s not in proposal.twins]
        if "step_id" in proposal.item and not proposal.namesake:  # it looks meant as a new step
            return not since and fresh.isdisjoint(_sources(proposal.item))
        return all(twin.step_id not in used and _is_unrelated(past, twin, s) for s in since)

    end = next((n for n, twin in head.items() if not still_holds(proposals[n], twin)), None)
    return {n: twin for n, twin in head.items() if end is None or n < end}


def _sources(item: Item) -> set[str]:
    return {reference.step_id for reference in references_in(item)}


def _is_unrelated(past: Past, step: Step, later: Step) -> bool:
    """Say whether two steps were planned together, and name different things to act on.

    One that names nothing, such as a build, may depend on anything.
    """
    named = set(strings_in(step.parameters))
    if not named or past.revision_of(step) != past.revision_of(later):
        return False
    return step.action != later.action and named.isdisjoint(strings_in(later.parameters))


def _free(step_id: str, taken: set[str]) -> str:
    number = 2
    while f"{step_id}_{number}" in taken:
        number += 1
    taken.add(f"{step_id}_{number}")
    return f"{step_id}_{number}"


def _relinked(call: Item, renamed: dict[str, str], known: set[str], literal: Any = None) -> Item:
    """Return a copy of a step or an undo that refers to steps by the ids that they have now."""

    def target(name: str) -> str:
        name = name if name in known else as_id(name)
        return renamed.get(name, name)

    def moved(match: re.Match[str]) -> str:
        return match[0].replace(match[1], target(match[1]), 1) if match[1] else match[0]

    def relink(value: Any) -> Any:
        return map_strings(value, lambda text: REFERENCE.sub(moved, text))

    literal = call.get("literal", literal)
    literal = literal if isinstance(literal, bool | list) else False
    parameters = {
        name: value if is_literal(name, literal) else relink(value)
        for name, value in call["parameters"].items()
    }
    others: Item = {name: relink(call[name]) for name in ("for_each", "when") if name in call}
    needs = {"depends_on": list(map(target, call["depends_on"]))} if "depends_on" in call else {}
    return {**call, "parameters": parameters, **others, **needs}
