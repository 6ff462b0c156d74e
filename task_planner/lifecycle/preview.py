"""What a run would do now, without doing it: the dry run, and what a plan waits for."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ..base.credentials import mask_parameters
from ..base.placeholders import references_in
from ..base.text import listing
from ..errors import PlanError, PlanLockedError, Refusal, Verdict
from ..plan.binding import as_written
from ..plan.calls import Call, call_of, each_call
from ..plan.events import Standing
from ..plan.fields import read_steps
from ..plan.fold import Fold
from ..plan.inputs import settle_inputs
from ..plan.items import new_item, with_items
from ..plan.plan import TaskPlan, live
from ..plan.step import Step, has_begun, is_done
from ..storage.store import check_not_behind, open_store
from . import progress
from .assessment import Assessment
from .context import Context
from .forks import require_forkable, run_in
from .outcome import Outcome, conclude, result_row
from .results import Results
from .run import Options, executor_for
from .sources import Sources
from .statuses import require_allowed
from .tally import Tally, count
from .transaction import PlanOrPath
from .unfolding import is_omitted

NOTHING_CALLED = Verdict("dry_run", "nothing was called")


def rehearse(context: Context, target: PlanOrPath, options: Options) -> Outcome:
    """Say which steps an approved run would call. References stay as they are written."""
    plan = given = context.view(target)
    try:
        if options.save_as is not None:
            plan = run_in(context, plan, open_store(options.save_as)) or plan
        assessment = Assessment(context, plan, as_approved=True)
        assessment.require_valid()
        inputs = settle_inputs(assessment.inputs, options.inputs, Standing(plan.history).inputs)
    except Refusal as refusal:
        return conclude(False, [], plan, refusal.verdict)
    rehearsal = _Rehearsal(assessment, options, inputs)
    obstacle, due = rehearsal.forward(given, in_memory=given is target), rehearsal.due
    rows = []
    for call in assessment.calls:
        parameters = mask_parameters(call.state.parameters)
        said = {"would_run": call.step_id in due, "action": call.action, "parameters": parameters}
        rows.append(result_row(call.state, True, said))
    return conclude(True, rows, plan, _foretold("run", obstacle) if obstacle else NOTHING_CALLED)


def rehearse_rollback(context: Context, target: PlanOrPath, options: Options) -> Outcome:
    """Say which undo actions a rollback would call, what it would restore, and what is left."""
    plan = context.view(target)
    assessment = Assessment(context, plan, as_approved=True)
    standing = Standing(plan.history)
    try:
        assessment.require_valid(undo=True)
    except Refusal as refusal:
        return conclude(False, [], plan, refusal.verdict)
    obstacle, whole, changes = None, set[str](), dict[str, Any]()
    rehearsal = _Rehearsal(assessment, options, standing.inputs or {})
    if plan.status != "rolled_back":
        if context.workspace:
            whole, changes, obstacle = context.workspace.rehearse(plan, force=options.force)
        obstacle = rehearsal.backward(obstacle, in_memory=plan is target)
        obstacle = obstacle or _waits_for(assessment, undo=True)  # by now, only an approval
    calls = [call for call in each_call(assessment.calls) if has_begun(call.state)]
    without_undo = [call for call in calls if not call.owed_undo()]
    left = progress.left_over(without_undo, assessment.only_reading(standing))
    left = [each for each in dict.fromkeys(standing.left_behind + left) if each not in whole]
    untold = {*changes, *left} - {call.step_id for call in calls}
    replaced = {step.step_id: step for step in _replaced(plan) if step.step_id in untold}
    rows = []
    for state, undo in [
        *((step, None) for step in replaced.values()),
        *((call.state, call.owed_undo()) for call in calls),
    ]:
        said = {
            "would_run": bool(undo) and state.step_id in rehearsal.due,
            "action": undo and undo.action,
            "parameters": undo and mask_parameters(as_written(undo.parameters)),
            "changes": changes.get(state.step_id, []),
        }
        rows.append(result_row(state, state.step_id not in left, said))
    if obstacle:
        return conclude(True, rows, plan, _foretold("rollback", obstacle))
    cause = f"a real rollback may leave effects of step {listing(left, most=50)}"
    return conclude(True, rows, plan, Verdict("dry_run", cause) if left else NOTHING_CALLED)


def _foretold(what: str, obstacle: Verdict) -> Verdict:
    cause = f"a real {what} would not get through: {obstacle.cause}"
    return obstacle._replace(code="dry_run", cause=cause)


def _replaced(plan: TaskPlan) -> Iterator[Step]:
    """Yield the steps and items that had begun when a revision replaced them."""
    for event in plan.history:
        for stored in event["replaced"] if event["type"] == "revised" else ():
            (step,) = read_steps([stored | {"depends_on": None}], stored=True)
            step.order = stored["order"]
            yield from filter(has_begun, with_items([step]))


def waits_for(context: Context, plan: TaskPlan, *, undo: bool = False) -> Verdict | None:
    """Return what would refuse a run, or with `undo` a rollback, or None if it would go ahead.

    Steps to resolve come before an approval, since the approver should see their outcome.
    """
    return _waits_for(Assessment(context, plan, as_approved=True), undo=undo)


def _waits_for(assessment: Assessment, *, undo: bool) -> Verdict | None:
    standing = assessment.context.standing(assessment.plan)
    return in_the_way(assessment, standing, count(assessment, standing, undo=undo), undo=undo)


def in_the_way(
    assessment: Assessment, standing: Standing, tally: Tally, *, undo: bool
) -> Verdict | None:
    """Like `waits_for`, for a caller that has checked the plan and counted its votes."""
    plan = assessment.plan
    try:
        assessment.require_valid(undo=undo)
        require_allowed("rollback" if undo else "execute", plan, standing)
        results = _results(assessment)
        if undo:
            todo = progress.calls_to_undo(assessment.calls, results.is_lost)
        else:
            todo = progress.calls_to_run(assessment.calls, results.is_lost, stop_on_error=True)
        if tally.objection:
            return tally.objection
        results.require_all_kept(todo)
    except Refusal as refusal:
        return refusal.verdict
    return None


def _results(assessment: Assessment) -> Results:
    plan = assessment.plan
    supplied = assessment.context.supplied.get(Standing(plan.history).run_id or "", {})
    return Results(Fold(plan), assessment.calls, supplied | live(plan).secrets)


class _Rehearsal:
    """Goes through the calls of a run or a rollback, as far as the results so far tell."""

    def __init__(self, assessment: Assessment, options: Options, inputs: dict[str, Any]) -> None:
        self.due: set[str] = set()  # the ids of the steps that would be called
        self._assessment = assessment
        self._context = assessment.context
        self._options = options
        self._results = _results(assessment)
        self._sources = Sources(self._results, inputs)
        # A dry run needs no executor, but one that it has is held to the rules.
        tools = self._context.tools.values()
        self._has_executor = bool(options.executor) or any(tool.function for tool in tools)

    def forward(self, given: TaskPlan, *, in_memory: bool) -> Verdict | None:
        """Return the first thing in the way. With `save_as`, `given` is the approved plan."""
        plan, stop_on_error = self._assessment.plan, self._options.stop_on_error
        try:
            if self._options.save_as is not None:
                require_forkable(self._context, given)
            elif in_memory:
                check_not_behind(plan)
            if plan.status != "completed":
                require_allowed("execute", plan, Standing(plan.history))
            todo = progress.calls_to_run(
                self._assessment.calls, self._results.is_lost, stop_on_error
            )
            self._require_executor(todo)
        except (Refusal, PlanLockedError) as refusal:
            return refusal.verdict
        return self._walk(todo, self._would_be_made)

    def backward(self, conflict: Verdict | None, *, in_memory: bool) -> Verdict | None:
        """Return the first thing in the way of a rollback. A `conflict` is one about files."""
        plan = self._assessment.plan
        try:
            if in_memory:
                check_not_behind(plan)
            if plan.status != "pending":  # which only lacks an approval
                require_allowed("rollback", plan, self._context.standing(plan))
            todo = progress.calls_to_undo(self._assessment.calls, self._results.is_lost)
            self._results.require_all_kept(todo)
            if fetches_a_secret := not all(call.undo for call in todo):
                self._assessment.require_valid()
            self._require_executor(todo)
        except (Refusal, PlanLockedError) as refusal:
            return refusal.verdict
        # Nobody knows yet the value of a secret that is to be fetched again.
        return conflict or self._walk(todo, lambda call: fetches_a_secret or self._passes(call))

    def _walk(self, todo: list[Call], would_be_made: Callable[[Call], bool]) -> Verdict | None:
        blocked, obstacle = set[str](), None
        for call in todo:
            try:
                if blocked.isdisjoint(call.needs) and would_be_made(call):
                    self.due.add(call.step_id)
                    continue
            except Refusal as refusal:
                return obstacle or refusal.verdict
            except PlanError as error:
                said = self._results.mask_error(str(error))
                obstacle = obstacle or Verdict("failed", f"{call.name} would fail", error=said)
                if self._options.stop_on_error:
                    break
            blocked.add(call.step_id)
        return obstacle

    def _would_be_made(self, call: Call) -> bool:
        """Raise what would keep a real run from the call."""
        if call.is_held:
            return self._passes(call)
        due, sources = self.due, self._sources
        known = [reference for reference in call.sources if reference.step_id not in due]
        is_decided = due.isdisjoint(each.step_id for each in references_in(call.step.when))
        if is_decided and is_omitted(call, self._results.fold, sources):
            return False
        if len(known) < len(call.sources):
            for reference in set(known).intersection(call.references):
                self._results.lookup(reference)
            return True
        calls = [call]
        if call.is_loop:
            indexes = range(len(sources.items_of(call)))
            calls = call.items() or [call_of(call.step, new_item(call.step, n)) for n in indexes]
        for each in calls:
            if (not is_done(each.state) or is_done(call.state)) and self._passes(each):
                due.add(call.step_id)  # now, since a later item may be in the way
        return call.step_id in due

    def _passes(self, call: Call) -> bool:
        if call.is_held:
            raise PlanError("it failed before, and waits to be resolved")
        if call.references:
            parameters, findings, effect = self._context.validator.resolve(
                call.step, self._sources.lookup(call), undo=call.undo, plan=self._assessment.scripts
            )
            if error := next((each for each in findings if each.severity == "error"), None):
                raise PlanError(error.code)
            if effect != "read":
                self._require_right_folder([replace(call, parameters=parameters)])
        return True

    def _require_executor(self, calls: list[Call]) -> None:
        if self._has_executor:
            executor_for(self._context, self._options, calls)
        self._require_right_folder(calls)

    def _require_right_folder(self, calls: list[Call]) -> None:
        if self._has_executor and (workspace := self._context.workspace):
            workspace.require_right_folder(self._context.validator, self._options.executor, calls)
