"""The commands of a workspace, `changes` and `undo`."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ..base.masking import Masker
from ..base.places import require_wing
from ..base.text import listing, visible
from ..errors import Refusal
from ..plan.items import with_items
from ..plan.masking import masker_of
from ..plan.plan import TaskPlan
from ..render.lines import Line, counted
from ..render.screen import time_text
from ..render.values import call_lines
from . import exits
from .invocation import Invocation

if TYPE_CHECKING:
    from ..workspace import Workspace

_MOST_PATHS = 20
_TONES = {"added": "good", "deleted": "bad"}


def changes(call: Invocation) -> int:
    require_wing("workspace")
    given = call.arguments
    plan = call.planner.load_plan(given.plan) if given.plan else None
    workspace = call.adopt_workspace(plan) if plan else _nearest(call)
    if workspace is None:
        raise Refusal(
            "usage", f"{given.plan} was not run with --workspace, so nothing is on record"
        )
    masker = masker_of(plan) if plan else Masker()
    if plan:
        rows = call.planner.get_changes(plan)
        data: dict[str, Any] = {"changes": rows}
        lines = list(_step_lines(rows))
    else:
        history = [row | {"label": masker(row["label"])} for row in workspace.history()]
        data = {"history": history}
        lines = [line for row in history for line in _history_lines(row, full=given.all)]
    if given.patch:
        data["patch"] = "".join(f"{line}\n" for line in _patch(workspace, plan, masker))
    nothing = [] if lines else [Line(f"No change is on record yet in {workspace.root}.")]
    if given.patch and not given.json:
        call.console.out.write(data["patch"])
        call.console.err.show(nothing)
    else:
        call.console.report(data, lines or nothing)
    return exits.SUCCESS


def undo(call: Invocation) -> int:
    require_wing("workspace")
    from ..workspace import calls

    given = call.arguments
    if given.since and given.id is None:
        raise Refusal("usage", "--since needs the ID of the first change to take back")
    row = calls.undo(_nearest(call), given.id, force=given.force, since=given.since)
    call.console.report({"success": not row["not_covered"], **row}, _history_lines(row, full=False))
    if row["left_alone"]:
        call.console.err.say(f"Left alone, as someone else's: {listing(row['left_alone'])}.")
    if row["not_covered"]:
        call.console.err.say(f"Not covered, so not restored: {listing(row['not_covered'])}.", "bad")
    call.console.err.say(f"What it replaced is kept: undo {row['id']} brings that back.")
    return exits.FAILED if row["not_covered"] else exits.SUCCESS


def _nearest(call: Invocation) -> "Workspace":
    from ..workspace.settings import find_root

    return call.workspace or call.use_workspace(find_root(os.curdir) or os.curdir)


def _history_lines(row: dict[str, Any], *, full: bool) -> Iterator[Line]:
    yield Line(row["label"], label=f"{row['id']:>4}  ", right=time_text(row["at"]), tone="title")
    if not row["ended"]:
        yield Line("Its end was not seen, so these may be someone else's.", 6, tone="warning")
    if shared := row["shared_with"]:
        yield Line(f"It overlapped {listing(list(map(str, shared)))}, and is undone with that.", 6)
    yield from _path_lines(row["changes"], full=full)
    if not row["changes"]:
        yield Line("It changed no file.", 6, tone="note")


def _step_lines(rows: list[dict[str, Any]]) -> Iterator[Line]:
    steps: dict[str | None, list[dict[str, Any]]] = {}
    for row in rows:
        steps.setdefault(row["step_id"], []).append(row)
    for step_id, its_rows in steps.items():
        yield Line(f"step {step_id}" if step_id else "by someone else, meanwhile", tone="title")
        yield from _path_lines(its_rows, full=True)


def _path_lines(rows: list[dict[str, Any]], *, full: bool) -> Iterator[Line]:
    for row in rows if full else rows[:_MOST_PATHS]:
        note, tone = (
            "" if row.get("covered", True) else "not covered",
            _TONES.get(row["change"], ""),
        )
        yield Line(row["path"], 6, f"{row['change']:<10}", note, tone)
    if not full and len(rows) > _MOST_PATHS:
        yield Line(f"and {counted(len(rows) - _MOST_PATHS, 'more path')}", 6, omits=True)


def rehearsal_lines(results: list[dict[str, Any]]) -> Iterator[Line]:
    for row in reversed(results):
        said, right = row["result"], "" if row["success"] else "not wholly undone"
        if said["action"] and not said["would_run"]:
            right = "its undo would not run"
        if said["action"] or said["changes"] or right:
            yield Line(f"step {row['step_id']}", right=right, tone="title")
        if said["action"]:
            head = Line("", 6, "undo: ")
            yield from call_lines(head, said["action"], said["parameters"], said["parameters"], 8)
        yield from _path_lines(said["changes"], full=False)


def evidence(call: Invocation, plan: TaskPlan, lines: list[Line]) -> list[dict[str, Any]]:
    """Return what differs from the checkpoints of the unknown steps, and add it to `lines`."""
    unknown = {step.step_id for step in with_items(plan.steps) if step.status == "unknown"}
    unknown &= {event["step_id"] for event in plan.history if "checkpoint" in event}
    if not (unknown and call.workspace):
        return []
    try:
        found = [row for row in call.planner.get_changes(plan) if row["step_id"] in unknown]
    except Refusal as refusal:
        lines += [Line(), Line(f"What differs cannot be shown: {refusal}", tone="warning")]
        return []
    for step_id in sorted(unknown):
        rows = [row for row in found if row["step_id"] == step_id]
        heading = f"{'This' if rows else 'Nothing'} differs from the checkpoint of step {step_id}"
        lines += [Line(), Line(heading + (":" if rows else "."), tone="title")]
        lines += _path_lines(rows, full=call.arguments.all)
    return found


def _patch(workspace: "Workspace", plan: TaskPlan | None, masker: Masker) -> Iterable[str]:
    from ..workspace.patches import patch

    for line in patch(workspace, plan, masker):
        yield "\t".join(map(visible, line.split("\t")))
