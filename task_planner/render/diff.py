"""What differs between the intent of two plans."""

from bisect import bisect
from collections import Counter, deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..base.credentials import credentials_in, mask_parameters
from ..base.masking import Masker
from ..base.values import canonical
from ..plan.fields import INTENT, intent_of, read_steps
from ..plan.masking import masked_inputs, masker_of
from ..plan.plan import TaskPlan
from ..plan.step import Step
from .lines import Line
from .screen import version_of
from .values import name_text, value_lines

# JSON values. It has `change`, `step_id`, `action`, `old_order`, `new_order`, and `fields`:
# for each that differs, `old` and `new` (masked, and left out if absent) and `masked_change`.
Change = dict[str, Any]

_SIGNS = {"added": ("+", "good"), "removed": ("-", "bad")}


class _Field(NamedTuple):
    real: Any
    shown: Any


Fields = dict[str, _Field]


def _content(step: Step) -> str:
    return canonical({**intent_of(step), "step_id": None})


# A revision gives its steps new ids, and an inserted step shifts generated ones, so the content
# comes first in telling which step is which.
_IDENTITIES: tuple[Callable[[Step], object], ...] = (
    lambda step: (step.step_id, _content(step)),
    _content,
    lambda step: (step.action, step.description, step.step_id),
    lambda step: (step.action, step.description),
    lambda step: step.step_id,
)


def compare(old: TaskPlan, new: TaskPlan) -> list[Change]:
    """Return the changes to the title, description and inputs, and then those to the steps."""
    masker = masker_of(old, new)
    before, after = (read_steps([intent_of(step) for step in plan.steps]) for plan in (old, new))
    texts = ({"title": plan.title, "description": plan.description} for plan in (old, new))
    heads = ({name: _Field(text, masker(text)) for name, text in head.items()} for head in texts)
    changes: list[Change] = []
    if fields := _differences(*heads) | _differences(_inputs(old, masker), _inputs(new, masker)):
        changes.append({"change": "plan", "fields": fields})
    pairs = _pair(before, after)
    in_order = _longest_rise([pairs[step.order].order for step in after if step.order in pairs])
    for step in after:
        was = pairs.get(step.order)
        if was is None:
            changes.append(_change("added", None, step, masker))
        elif canonical(intent_of(was)) != canonical(intent_of(step)):
            changes.append(_change("changed", was, step, masker))
        elif was.order not in in_order:
            changes.append(_change("moved", was, step, masker))
    kept = {step.order for step in pairs.values()}
    return changes + [_change("removed", s, None, masker) for s in before if s.order not in kept]


def _inputs(plan: TaskPlan, masker: Masker) -> Fields:
    shown = masked_inputs(plan, masker)
    return {f"inputs.{name}": _Field(plan.inputs[name], shown[name]) for name in shown}


def _pair(before: list[Step], after: list[Step]) -> dict[int, Step]:
    """Return the old step that each new one stands for, by the new one's order."""
    pairs: dict[int, Step] = {}
    for identity in _IDENTITIES:
        taken = {step.order for step in pairs.values()}
        free: dict[object, deque[Step]] = {}
        for step in before:
            if step.order not in taken:
                free.setdefault(identity(step), deque()).append(step)
        for step in after:
            if step.order not in pairs and (same := free.get(identity(step))):
                pairs[step.order] = same.popleft()
    return pairs


def _longest_rise(numbers: list[int]) -> set[int]:
    """Return the most numbers that are in rising order already. The others have moved."""
    ends: list[int] = []
    previous: dict[int, int] = {}
    for number in numbers:
        length = bisect(ends, number)
        previous[number] = ends[length - 1] if length else 0
        ends[length : length + 1] = [number]
    rise, number = set(), ends[-1] if ends else 0
    while number:
        rise.add(number)
        number = previous[number]
    return rise


def _change(kind: str, old: Step | None, new: Step | None, masker: Masker) -> Change:
    step = new or old
    assert step
    fields = _differences(_fields(old, masker), _fields(new, masker))
    if not (old and new):  # of a whole step, only what says something
        said = intent_of(step).keys() - {"step_id", "action"}
        fields = {n: field for n, field in fields.items() if n in said or n not in INTENT}
    return {
        "change": kind,
        "step_id": step.step_id,
        "action": step.action,
        "old_order": old and old.order,
        "new_order": new and new.order,
        "fields": fields,
    }


def _fields(step: Step | None, masker: Masker) -> Fields:
    if step is None:
        return {}
    real = {name: getattr(step, name) for name in INTENT if name != "parameters"}
    fields = {name: _Field(real[name], shown) for name, shown in masker.record(real).items()}
    for name, shown in mask_parameters(step.parameters).items():
        fields[f"parameters.{name_text(name)}"] = _Field(step.parameters[name], shown)
    return fields


def _differences(old: Fields, new: Fields) -> dict[str, dict[str, Any]]:
    differences = {}
    for name in old | new:
        was, now = old.get(name), new.get(name)
        if was and now and canonical(was.real) == canonical(now.real):
            continue
        sides = {side: field.shown for side, field in (("old", was), ("new", now)) if field}
        differences[name] = {**sides, "masked_change": bool(was and now and _hides(name, was, now))}
    return differences


def _hides(name: str, old: _Field, new: _Field) -> bool:
    """Say whether a part of the change lies under a mask."""
    was, now = (credentials_in({name: field.real}) for field in (old, new))
    return canonical(old.shown) == canonical(new.shown) or bool(was and now and was != now)


def diff_lines(old: TaskPlan, new: TaskPlan, changes: list[Change]) -> Iterator[Line]:
    yield Line(version_of(old), label="--- ", tone="title")
    yield Line(version_of(new), label="+++ ", tone="title")
    for change in changes:
        yield Line()
        yield _heading(change)
        for name, field in change["fields"].items():
            for side, label, tone in (("old", "- ", "bad"), ("new", "+ ", "good")):
                if side in field:
                    yield from value_lines(Line(f"{name}=", 4, label, tone=tone), field[side])
            if field["masked_change"]:
                yield Line("a masked value changed", 4, "! ", tone="warning")
    counts = Counter(change["change"] for change in changes if change["change"] != "plan")
    counts["unchanged"] = len(new.steps) - counts.total() + counts["removed"]
    totals = ", ".join(f"{number:,} {kind}" for kind, number in counts.items())
    yield Line()
    yield Line(f"Steps: {totals}." if changes else "No differences.", tone="title")


def _heading(change: Change) -> Line:
    kind = change["change"]
    if kind == "plan":
        return Line("the plan", label="~ ", tone="warning")
    sign, tone = _SIGNS.get(kind, ("~", "warning"))
    was, order = change["old_order"], change["new_order"] or change["old_order"]
    text = f"step {order}  {name_text(change['action'])}  ({change['step_id']})"
    right = f"{kind}, was step {was}" if was and was != order else kind
    return Line(text, label=f"{sign} ", right=right, tone=tone)
