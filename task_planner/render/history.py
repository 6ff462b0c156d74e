"""What a plan's history holds: its events as lines, and the revision before this one."""

from collections.abc import Iterator
from dataclasses import replace

from ..errors import PlanFormatError
from ..plan.events import Event
from ..plan.fields import read_steps, step_to_dict
from ..plan.plan import TaskPlan
from .lines import Line
from .screen import time_text
from .values import name_text, value_lines, value_text

_MOST_INLINE = 40  # characters of a value on an event's own line


def previous_revision(plan: TaskPlan) -> TaskPlan | None:
    """Return the plan as it was before it was last revised, if its history tells."""
    versions = [e for e in plan.history if e["type"] in ("created", "revised")]
    if not versions or (last := versions[-1])["type"] != "revised":
        return None
    try:
        steps = list(map(step_to_dict, plan.steps[: len(plan.steps) - len(last["steps"])]))
        for step in last["replaced"]:
            steps.insert(step["order"] - 1, step)
        old = replace(plan, steps=read_steps(steps, stored=True), revision=plan.revision - 1)
    except (KeyError, TypeError, PlanFormatError):  # the history was edited
        return None
    old.checksum = versions[-2].get("checksum") if versions[1:] else old.calculate_checksum()
    return old


def event_lines(event: Event, chained: int, full: bool) -> Iterator[Line]:
    """Yield a masked event. It is marked unless a journal holds it, as the first `chained`."""
    words, below = [time_text(event["at"]), name_text(event["type"])], {}
    for name, value in event.items():
        if name in ("seq", "at", "type") or value is None or value is False or value == []:
            continue
        if name in ("signature", "after") and not full:
            continue
        if name in ("checksum", "run_id") and not full:
            value = str(value)[:8]
        text = value if name in ("checksum", "run_id") else value_text(value)
        if name == "step_id":
            words.append(text)
        elif len(str(text)) <= _MOST_INLINE and " " not in str(text):
            words.append(f"{name_text(name)}={text}")
        else:
            below[name] = value
    yield Line(
        "  ".join(words), label=f"{' ' if event['seq'] <= chained else '?'}{event['seq']:>3}  "
    )
    for name, value in below.items():
        # These hold commands, which are never cut short.
        whole = full or name in ("steps", "replaced", "parameters")
        yield from value_lines(Line(f"{name_text(name)}=", 8, tone="note"), value, whole=whole)
