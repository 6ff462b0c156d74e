"""What a run would do now, without doing it: the dry run, and what a plan waits for."""

from ..base.credentials import mask_parameters
from ..errors import PlanError, Refusal, Verdict
from ..plan.calls import Call
from ..plan.events import Standing
from ..plan.fold import Fold
from ..plan.plan import TaskPlan, live
from . import approval, progress
from .assessment import Assessment
from .context import Context
from .outcome import Outcome, conclude, result_row
from .results import Results
from .run import Options, executor_for
from .statuses import require_allowed

NOTHING_CALLED = Verdict("dry_run", "nothing was called")


def rehearse(context: Context, plan: TaskPlan, options: Options) -> Outcome:
    """Say which steps an approved run would call. References stay as they are written."""
    assessment = Assessment(context, plan)
    try:
        assessment.require_valid()
    except Refusal as refusal:
        return conclude(False, [], plan, refusal.verdict)
    due, obstacle = _due(assessment, options)
    rows = []
    for call in assessment.calls:
        parameters = mask_parameters(call.parameters)
        said = {"would_run": call.step_id in due, "action": call.action, "parameters": parameters}
        rows.append(result_row(call.state, True, said))
    if obstacle:
        cause = f"a real run would not get through: {obstacle.cause}"
        return conclude(True, rows, plan, obstacle._replace(code="dry_run", cause=cause))
    return conclude(True, rows, plan, NOTHING_CALLED)


def waits_for(context: Context, plan: TaskPlan, *, undo: bool = False) -> Verdict | None:
    """Return what would refuse a run, or with `undo` a rollback, or None if it would go ahead.

    Steps to resolve come before an approval, since the approver should see their outcome.
    """
    assessment, standing = Assessment(context, plan), context.standing(plan)
    try:
        assessment.require_valid(undo=undo)
        require_allowed("rollback" if undo else "execute", plan, standing)
        results = _results(assessment)
        if undo:
            todo = progress.calls_to_undo(assessment.calls, results.is_lost)
        else:
            todo = progress.calls_to_run(assessment.calls, results.is_lost, stop_on_error=True)
        approval.require_approved(assessment, standing, undo=undo)
        results.require_all_kept(todo)
    except Refusal as refusal:
        return refusal.verdict
    return None


def _results(assessment: Assessment) -> Results:
    plan = assessment.plan
    supplied = assessment.context.supplied.get(Standing(plan.history).run_id or "", {})
    return Results(Fold(plan), assessment.calls, supplied | live(plan).secrets)


def _due(assessment: Assessment, options: Options) -> tuple[set[str], Verdict | None]:
    """Return the ids of the steps that would be called, and the first thing in the way."""
    context, plan, results = assessment.context, assessment.plan, _results(assessment)
    try:
        if plan.status != "completed":
            require_allowed("execute", plan, Standing(plan.history))
        todo = progress.calls_to_run(assessment.calls, results.is_lost, options.stop_on_error)
        if any(tool.function for tool in context.tools.values()):  # else it needs no executor
            executor_for(context, options, todo)
    except Refusal as refusal:
        return set(), refusal.verdict
    due: set[str] = set()
    blocked: set[str] = set()
    obstacle = None
    for call in todo:
        if not blocked.isdisjoint(call.needs):
            blocked.add(call.step_id)
        elif found := _obstacle(assessment, results, call, due):
            obstacle = obstacle or found
            if options.stop_on_error or found.code != "failed":
                break
            blocked.add(call.step_id)
        else:
            due.add(call.step_id)
    return due, obstacle


def _obstacle(
    assessment: Assessment, results: Results, call: Call, due: set[str]
) -> Verdict | None:
    """Say why a call would not be made, as far as the results so far tell."""
    if call.is_held:
        return Verdict("failed", f"{call.name} failed, and waits to be resolved")
    references = call.references
    try:
        for reference in references:
            if reference.step_id not in due:
                results.lookup(reference)
        if references and due.isdisjoint(reference.step_id for reference in references):
            validator = assessment.context.validator
            _, findings, _ = validator.resolve(call.step, results.lookup, undo=False)
            if errors := [finding.code for finding in findings if finding.severity == "error"]:
                return Verdict("failed", f"{call.name} would be refused", error=errors[0])
    except Refusal as refusal:
        return refusal.verdict
    except PlanError as error:
        return Verdict("failed", f"{call.name} would fail", error=results.mask_error(str(error)))
    return None
