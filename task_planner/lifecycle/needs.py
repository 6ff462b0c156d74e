"""What a plan needs from a person, and its summary."""

from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

from ..base.text import visible
from ..errors import Refusal, Remedy, Verdict
from ..plan.events import Standing
from ..plan.items import share_done
from ..plan.masking import masker_of
from ..plan.plan import TaskPlan, live
from ..plan.step import StepStatus
from .assessment import Assessment
from .context import Context
from .preview import in_the_way
from .tally import NO_APPROVAL, UNSIGNED, Tally, count

# A verdict is looked up by its code, and then by its remedy.
_NEEDS: dict[str | Remedy | None, str] = {
    "expired": "approval",
    "invalid": "revision",
    "unsigned": "review",
    Remedy.APPROVE: "approval",
    Remedy.REVIEW: "review",
    Remedy.RESOLVE: "resolution",
    Remedy.RELEASE: "resolution",
    Remedy.SUPPLY: "resolution",
    Remedy.REVISE: "revision",
    Remedy.COPY: "revision",
}


class Outlook(NamedTuple):
    needs: str | None = None  # "approval", "review", "resolution" or "revision"
    reason: str | None = None  # masked
    tally: Tally = Tally([], [], 1, NO_APPROVAL, set())


def may_need_someone(plan: TaskPlan) -> bool:
    return plan.status not in ("running", "completed", "cancelled", "rolled_back")


def outlook_of(context: Context, plan: TaskPlan, assessment: Assessment | None = None) -> Outlook:
    """Say who has approved the plan, and what stands in the way of its run or its rollback."""
    standing = Standing(plan.history)
    if assessment is None or (assessment.sight and standing.approval):
        assessment = Assessment(context, plan, as_approved=True)  # as the run will see it
    undo = standing.rolling_back
    try:  # an object that is being run is signed only afterwards
        standing = standing if live(plan).signer else context.standing(plan)
    except Refusal as refusal:
        return _outlook(plan, refusal.verdict, Outlook().tally._replace(objection=UNSIGNED))
    tally = count(assessment, standing, undo=undo)
    if not may_need_someone(plan):
        return Outlook(None, None, tally)
    return _outlook(plan, in_the_way(assessment, standing, tally, undo=undo) or _halt(plan), tally)


def _halt(plan: TaskPlan) -> Verdict | None:
    """Return what has just halted a run. Some causes, such as a full store, show only in one."""
    last = plan.history[-1] if plan.history else {}
    if last.get("type") == "run_ended" and "reason" in last:
        return Verdict("needs_review", visible(str(last["reason"])), Remedy.REVIEW)
    return None


def need_of(verdict: Verdict | None) -> str | None:
    return verdict and (_NEEDS.get(verdict.code) or _NEEDS.get(verdict.remedy))


def _outlook(plan: TaskPlan, verdict: Verdict | None, tally: Tally) -> Outlook:
    needs = need_of(verdict)
    if not (verdict and needs):
        return Outlook(None, None, tally)
    return Outlook(needs, masker_of(plan)(verdict.account), tally)


def summary_of(context: Context, plan: TaskPlan, outlook: Outlook | None = None) -> dict[str, Any]:
    """Return what `get_execution_summary` does. Only a plan that may need something is checked."""
    if outlook is None and may_need_someone(plan):
        with suppress(Refusal):  # its steps are no steps
            outlook = outlook_of(context, plan)
    counts, total = Counter(str(step.status) for step in plan.steps), len(plan.steps)
    share = sum(map(share_done, plan.steps)) / total if total else float(plan.status == "completed")
    return {
        "task_id": plan.task_id,
        "title": plan.title,
        "status": str(plan.status),
        "needs": outlook and outlook.needs,
        "reason": outlook and outlook.reason,
        "total_steps": total,
        **{status.value: counts[status.value] for status in StepStatus},
        "progress_percentage": share * 100,
        "created_at": plan.created_at,
        "completed_at": plan.completed_at,
    }
