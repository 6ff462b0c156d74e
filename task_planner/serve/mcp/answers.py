"""Plans, findings and failures as an agent gets them: masked, and small enough for its context."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from ...base.masking import Masker
from ...base.text import as_text
from ...errors import PlanFormatError, PlanLockedError, Refusal
from ...plan.fields import intent_of
from ...plan.step import Step, is_done
from ...safety.findings import Finding, Report
from .wire import Json

MOST_ROWS = 50  # of steps, findings, items or paths
_MOST_CHARACTERS = 2000  # of a result or an error, unless its step is asked for
_BY_SEVERITY = ("error", "warning", "note")

_ASK = "Show the person the commands, and never run them yourself."
_CANNOT = "This server cannot run it. Tell the person the reason, or call revise_plan."
_NEXT = {
    "approval": f"A person must approve the plan. {_ASK} Then call {{tool}}.",
    "review": f"A person must review the plan and approve it again. {_ASK} Then call {{tool}}.",
    "resolution": f"A person must settle a step. {_ASK} Then call {{tool}}. "
    "A step that failed can also be replaced, with revise_plan.",
    "conflict": f"Files have changed since, and only a person may overwrite them. {_ASK}",
    "revision": "Mend what the reason and the findings name, and call revise_plan.",
    "usage": _CANNOT,
    "no_executor": _CANNOT,
    "invalid": "Mend what the reason names, and call {tool} again.",
    "approved": "Call {tool}.",
    "needs_review": "Call {tool}.",
    "running": "It is being run. Call get_plan later.",
    "failed": "Fix the cause and call run_plan again, or else revise_plan or rollback_plan.",
}
_LEFT = "Tell the person what is not undone. If an undo failed, rollback_plan tries it again."


def next_step(needs: str | None, code: str, status: str, *, undo: bool) -> str | None:
    """Say what the agent should do: by what the plan needs, how the call ended, or its status."""
    key = needs or (code if code in ("usage", "no_executor", "invalid") else status)
    advice = _LEFT if undo and key == "failed" else _NEXT.get(key)
    return advice and advice.format(tool="rollback_plan" if undo else "run_plan")


def limited(key: str, rows: list[Any]) -> Json:
    """Return the first rows under `key`, and how many more there are."""
    more = len(rows) - MOST_ROWS
    return {key: rows[:MOST_ROWS]} | ({f"more_{key}": more} if more > 0 else {})


def findings_of(findings: Iterable[Finding]) -> Json:
    ordered = sorted(findings, key=lambda finding: _BY_SEVERITY.index(finding.severity))
    return limited("findings", list(map(asdict, ordered)))


def reach_of(report: Report, step_id: str) -> Json:
    """Return what a step would delete or overwrite in the workspace, if anything."""
    reach = report.reach.get(step_id)
    if not (reach and (reach.files != 0 or reach.rows)):
        return {}
    return {"reach": Masker()(asdict(reach, dict_factory=_told))}


def _told(fields: list[tuple[str, Any]]) -> Json:
    """Nulls would fill an agent's context. Only that of `files` stays, to say it is not known."""
    return {name: value for name, value in fields if value is not None or name == "files"}


def failure_of(error: Exception, masker: Masker) -> Json:
    if isinstance(error, Refusal | PlanLockedError):
        code, reason = error.verdict.code, error.verdict.account
    elif isinstance(error, PlanFormatError):
        code, reason = "unreadable", str(error)
    else:
        code, reason = "failed", str(error)
    return {"success": False, "code": code, "reason": masker(reason)}


def malformed(error: PlanFormatError, masker: Masker) -> Json:
    findings = [Finding("plan.malformed", "error", message=masker(p)) for p in error.problems]
    reason = "the steps cannot be read, so nothing was saved; mend them and call again"
    return {"success": False, "code": "invalid", "reason": reason, **findings_of(findings)}


def step_row(
    step: Step, report: Report, masker: Masker, *, intent: bool, whole: bool = False
) -> Json:
    """Return a step's state, and with `intent` what it is to do."""
    row: Json = {"step_id": step.step_id, "action": step.action}
    row |= intent_of(step) if intent else {}
    row |= {"status": str(step.status), "effect": report.effects.get(step.step_id)}
    row |= reach_of(report, step.step_id) if step.status == "pending" else {}
    row = masker.record(row | {"result": step.result, "error": step.error})
    for key in ("result", "error"):
        if row[key] is None:
            del row[key]
        elif not whole:
            row[key] = _shortened(row[key])  # only now: half a credential would not be known
    if step.items:
        troubled = [item for item in step.items if item.error or item.status == "unknown"]
        row |= {"total_items": len(step.items), "done_items": sum(map(is_done, step.items))}
        rows = [step_row(item, report, masker, intent=False) for item in troubled[:5]]
        row |= {"troubled_items": rows} if rows else {}
    return row


def _shortened(value: Any) -> Any:
    if len(text := as_text(value)) <= _MOST_CHARACTERS:
        return value
    half = _MOST_CHARACTERS // 2
    gap = f"[{len(text) - 2 * half:,} characters left out; get_plan with step_id has them]"
    return f"{text[:half]}\n{gap}\n{text[-half:]}"
