"""Taking a plan back: its undo actions, last step first."""

from ..errors import Verdict
from ..plan.step import Step
from . import approval, progress
from .outcome import Outcome
from .run import Run
from .statuses import require_allowed


async def backward(run: Run) -> Outcome:
    run.assessment.require_valid(undo=True)
    if run.plan.status == "rolled_back":
        verdict = Verdict("already_rolled_back", "the plan was rolled back before")
        return run.outcome(True, verdict, lambda step: True)
    require_allowed("rollback", run.plan, run.standing)
    grant = approval.require_approved(run.assessment, run.standing, undo=True)
    calls = run.assessment.calls
    todo = progress.calls_to_undo(calls, run.results.is_lost)
    run.results.require_all_kept(todo)  # now, since a rollback that has begun is final
    if not all(call.undo for call in todo):
        run.assessment.require_valid()

    def judge(halted: Verdict | None) -> tuple[str, Verdict]:
        return progress.after_rollback(calls, _left(run), halted)

    verdict = await run.perform(todo, grant, judge, undo=True)
    left = set(_left(run))

    def is_undone(step: Step) -> bool:
        return all(each.step_id not in left for each in (step, *step.items))

    return run.outcome(not left, verdict, is_undone)


def _left(run: Run) -> list[str]:
    """Return the ids of the steps whose changes may still be there."""
    only_reading = run.assessment.only_reading(run.standing)
    left = run.standing.left_behind + progress.left_over(run.assessment.calls, only_reading)
    return [
        step_id
        for step_id in dict.fromkeys([*left, *run.restored])
        if not run.restored.get(step_id)
    ]
