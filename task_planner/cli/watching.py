"""The commands that look at a run and write nothing: `status` and `log`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

from ..base.masking import Masker
from ..lifecycle.folder import Entry, Folder
from ..lifecycle.outcome import result_row
from ..lifecycle.survivors import survivors, warn_of
from ..plan.masking import masker_of
from ..plan.plan import TaskPlan
from ..plan.step import Step, is_done
from ..render.history import event_lines
from ..render.lines import Line, counted
from ..render.screen import MOST_STEPS, progress_line, standing_lines, title_line
from ..render.steps import TROUBLED, items_text
from ..render.values import name_text, value_lines
from ..storage import store
from . import exits, undoing
from .invocation import Invocation
from .progress import duration

_TONES = {"completed": "good", "failed": "bad", "unknown": "error", "running": "warning"}
_SHELL_RESULT = {"exit_code", "stdout", "stderr"}


def status(call: Invocation) -> int:
    if os.path.isdir(call.arguments.plan):
        return _folder_status(call)
    plan = call.planner.load_plan(call.arguments.plan)
    call.adopt_workspace(plan)
    masker, trusted = masker_of(plan), call.context.trusts(plan)
    lines = [title_line(plan, masker), *standing_lines(plan, call.outlook(plan)), Line()]
    lines += status_lines(plan, masker, full=call.arguments.all, errors=True)
    data = {**call.summary(plan), "intact": plan.verify_integrity(), "trusted": trusted}
    if running := survivors(plan, plan.steps):
        data["still_running"] = running
    if evidence := undoing.evidence(call, plan, lines):
        data["changes"] = evidence
    call.console.report(data | {"steps": list(result_rows(plan, masker))}, lines)
    warn_of(running)
    call.advise(plan)
    return exits.SUCCESS


def _folder_status(call: Invocation) -> int:
    entries = Folder(call.context, call.arguments.plan, call.context_for).refresh()
    waiting = sum(bool(entry.needs) for entry in entries)
    total = f"{counted(len(entries), 'plan')}; {counted(waiting, 'needs', 'need')} a person."
    lines = [line for entry in entries for line in _entry_lines(entry)]
    plans = [{"file": e.path, **e.summary} for e in entries if e.summary]
    unreadable = [{"file": e.path, "reason": e.problem} for e in entries if e.problem]
    call.console.report(
        {"plans": plans, "unreadable": unreadable}, [*lines, Line(total, tone="title")]
    )
    return exits.PERSON_NEEDED if waiting else exits.SUCCESS


def _entry_lines(entry: Entry) -> Iterator[Line]:
    if (summary := entry.summary) is None:
        yield Line(entry.name, label=f"{'unreadable':<14}", tone="error")
        yield Line(str(entry.problem), 14, tone="note")
        return
    label, tone = f"{summary['status']:<14}", "warning" if entry.needs else ""
    done = f"{summary['progress_percentage']:.0f}%" if summary["progress_percentage"] else ""
    yield Line(f"{entry.name}: {summary['title'][:200]}", label=label, right=done, tone=tone)
    if entry.needs:
        yield Line(summary["reason"], 14, f"needs {entry.needs}: ")


def result_rows(plan: TaskPlan, masker: Masker) -> Iterator[dict[str, Any]]:
    for step in plan.steps:
        yield masker.record(result_row(step, is_done(step), step.result))


def status_lines(plan: TaskPlan, masker: Masker, *, full: bool, errors: bool) -> list[Line]:
    """Return each step's state and result; of a large plan, only the steps in trouble."""
    steps = plan.steps
    if len(steps) > MOST_STEPS and not full:
        steps = [step for step in steps if step.status in TROUBLED or step.held]
    resolved_at = {event["at"] for event in plan.history if event.get("resolved")}
    lines, digits = [], len(str(len(plan.steps))) + 2
    for step in steps:
        label = f"{step.order:>{digits}}  {step.status!s:<11}  "
        text, tone = f"{step.step_id} ({name_text(step.action)})", _TONES.get(step.status, "")
        # The times of a resolved step span the wait for a person.
        effort = "resolved" if step.completed_at in resolved_at else _effort(step)
        lines.append(Line(text, label=label, right=effort, tone=tone))
        details = _parts_of(masker(step.result))
        if step.items:
            lines.append(Line(items_text(step), digits + 4))
        troubled = [item for item in step.items if item.status in TROUBLED]
        for item in troubled if full else troubled[:MOST_STEPS]:
            error = f": {masker(item.error)}" if errors and item.error else ""
            lines.append(Line(f"{item.step_id} is {item.status}{error}", digits + 4, tone=tone))
        if errors and step.error and not step.items:
            details["error"] = masker(step.error)
        for name, value in details.items():
            lines += value_lines(Line("", digits + 4, f"{name}: "), value, whole=full)
    if hidden := len(plan.steps) - len(steps):
        text = f"{counted(hidden, 'step')} not shown; status --all shows them."
        lines.append(Line(text, tone="note", omits=True))
    return [*lines, Line(), progress_line(plan)]


def _parts_of(result: Any) -> dict[str, Any]:
    if isinstance(result, dict) and result.keys() == _SHELL_RESULT:
        return {name: value for name, value in result.items() if value}
    return {} if result is None else {"result": result}


def _effort(step: Step) -> str:
    parts = [f"{step.attempts:,} attempts"] if step.attempts > 1 else []
    with suppress(TypeError, ValueError):  # no times, or not such as this package writes
        end = datetime.now(timezone.utc)
        if step.status != "running":
            end = datetime.fromisoformat(step.completed_at or "")
        parts.append(
            duration((end - datetime.fromisoformat(step.started_at or "")).total_seconds())
        )
    return ", ".join(parts)


def log(call: Invocation) -> int:
    # Loading checks the chain. Unlike `load_plan`, this adds no event for a run that died.
    plan, journal, trusted = store.load(store.open_store(call.arguments.plan), call.context.key)
    masker, chained = masker_of(plan), journal.length
    events = [masker.record(event) for event in plan.history]
    signed = bool(call.context.key and trusted)
    data = {
        "verified": chained == len(events) > 0,
        "verified_events": chained,
        "signature_verified": signed,
        "intact": plan.verify_integrity(),
        "events": events,
    }
    lines = [line for event in events for line in event_lines(event, chained, call.arguments.all)]
    lines.append(Line())
    if chained:
        text = f"The journal's hash chain is verified for {counted(chained, 'event')}."
        lines.append(Line(text, tone="good"))
    if loose := len(events) - chained:
        text = f"Not verified: {counted(loose, 'event')} marked ?, which no journal holds."
        lines.append(Line(text, tone="warning"))
    if not data["intact"]:
        lines.append(Line("The plan does not match its checksum: it was edited.", tone="error"))
    if signed:
        lines.append(Line("The signature matches the key.", tone="good"))
    elif call.context.key:
        lines.append(Line("The plan is not signed with this key.", tone="warning"))
    elif plan.signature:
        lines.append(Line("The plan has a signature, which was not checked: there is no key."))
    call.console.report(data, lines)
    return exits.SUCCESS
