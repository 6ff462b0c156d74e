"""What is left to do, and what a run or a rollback came to. Pure functions of the calls."""

from collections.abc import Callable

from ..base.placeholders import Reference
from ..base.text import listing, visible
from ..errors import Refusal, Remedy, Verdict
from ..plan.calls import Call, each_call, sources_of
from ..plan.step import is_done


def calls_to_run(
    calls: list[Call], is_lost: Callable[[Reference], bool], stop_on_error: bool
) -> list[Call]:
    """Return the calls of the next run, or raise `Refusal` if a person must decide first."""
    todo = [call for call in calls if not is_done(call.state)]
    if unknown := [c for c in each_call(todo) if c.state.status == "unknown" and not c.idempotent]:
        raise Refusal(*_unknown(unknown))
    if len(todo) < len(calls) and any(call.step.secret for call in calls):
        todo = _with_repeats(calls, is_lost, set())
    if stop_on_error and (held := [call for call in each_call(todo) if call.is_held]):
        raise Refusal(*_failed(held)._replace(code="needs_review"))
    return todo


def _with_repeats(
    calls: list[Call], is_lost: Callable[[Reference], bool], lost: set[str]
) -> list[Call]:
    """Add the steps that may run again for a lost secret. They can need such a secret too."""
    todo: list[Call] = []
    for call in reversed(calls):
        is_needed = call.step_id in lost or call.step.step_id in lost
        if not is_done(call.state) or (is_needed and call.may_repeat):
            if not todo or todo[-1].step is not call.step:  # one item speaks for its loop
                lost.update(ref.step_id for ref in sources_of([call]) if is_lost(ref))
            todo.append(call)
    return todo[::-1]


def calls_to_undo(calls: list[Call], is_lost: Callable[[Reference], bool]) -> list[Call]:
    """Return the undo actions, last first, or raise `Refusal` if a person must decide first.

    Before them come the steps that fetch again a secret which they need.
    """
    calls = each_call(calls)
    latest = [call.latest() for call in calls]
    unknown = [c for c in latest if c.state.status == "unknown" and not (c.undo and c.idempotent)]
    if unknown:
        raise Refusal(*_unknown(unknown)._replace(remedy=Remedy.RESOLVE))
    if held := [call for call in latest if call.undo and call.is_held]:
        raise Refusal(*_failed(held)._replace(code="needs_review"))
    undos = [undo for call in reversed(calls) if (undo := call.owed_undo())]
    lost = {ref.step_id for ref in sources_of(undos) if is_lost(ref)}
    standing = [call for call in calls if is_done(call.state) and not call.state.undoing]
    return _with_repeats(standing, is_lost, lost) + undos


def left_over(calls: list[Call], only_reading: set[str]) -> list[str]:
    """Return the ids of the steps that may have changed something, and were not undone."""
    return [
        call.step_id
        for call in each_call(calls)
        if call.owed_undo()
        or (
            _was_called(call) and call.step.undo != "keep" and call.step.step_id not in only_reading
        )
    ]


def _was_called(call: Call) -> bool:
    status = call.state.status
    if call.is_loop and call.state.result == []:
        return False
    return status in ("completed", "unknown") or (status == "failed" and call.state.attempts > 0)


def after_run(calls: list[Call], halted: Verdict | None) -> tuple[str, Verdict]:
    """Return the plan's status, and the outcome's verdict."""
    if all(is_done(call.state) for call in calls):
        omitted = " or was omitted" * any(call.state.status == "omitted" for call in calls)
        return "completed", Verdict("completed", f"every step completed{omitted}")
    calls = each_call(calls)
    if halted and halted.code != "stopped":
        return "needs_review", halted
    if unknown := [call for call in calls if call.state.status == "unknown"]:
        return "needs_review", _unknown(unknown)
    failed = [
        c for c in calls if c.state.status == "failed" or (c.state.repeating and c.state.error)
    ]
    if halted or not failed:
        ended = halted or Verdict("stopped", "the run ended early", Remedy.RESUME)
        return "failed" if failed else "approved", ended
    return "failed", _failed(failed)


def after_rollback(
    calls: list[Call], left: list[str], halted: Verdict | None
) -> tuple[str, Verdict]:
    """Return the plan's status, and the outcome's verdict."""
    if not left:
        return "rolled_back", Verdict("rolled_back", "every change was undone, or was to be kept")
    calls = each_call(calls)
    named = Verdict("failed", f"not undone: {listing(left, most=50)}")
    if unknown := [call.latest() for call in calls if call.state.status == "unknown"]:
        return "needs_review", followed_by(named, _unknown(unknown))
    if halted:
        return "needs_review", followed_by(named, halted)
    if repeats := [call for call in calls if call.state.repeating and call.state.error]:
        return "failed", followed_by(named, _failed(repeats))
    if waiting := [undo for call in calls if (undo := call.owed_undo())]:
        return "failed", followed_by(named, _failed(waiting[-1:]))
    cause = f"{named.cause} (no undo applies); put that right by hand"
    return "failed", Verdict("failed", cause, steps=tuple(left))


def followed_by(first: Verdict, then: Verdict) -> Verdict:
    """Return the verdict `then`, which also tells what came first."""
    return then._replace(cause=f"{first.account}; {then.cause}")


def _unknown(calls: list[Call]) -> Verdict:
    waiting = [call for call in calls if not call.idempotent]
    remedy = Remedy.RESOLVE if waiting else Remedy.REPEAT
    cause = f"the outcome of {_names(calls)} is unknown"
    return Verdict("needs_review", cause, remedy, _ids(waiting or calls), _error(calls[0]))


def _failed(calls: list[Call]) -> Verdict:
    held = [call for call in calls if call.is_held]
    remedy = Remedy.RELEASE if held else Remedy.RETRY
    return Verdict(
        "failed", f"{_names(calls)} failed", remedy, _ids(held or calls), _error(calls[0])
    )


def _ids(calls: list[Call]) -> tuple[str, ...]:
    return tuple(call.step_id for call in calls)


def _names(calls: list[Call]) -> str:
    return listing([calls[0].name, *_ids(calls[1:])])


def _error(call: Call) -> str:
    error = call.state.error or "no cause was recorded"
    return visible(error[:300]) + ("..." if len(error) > 300 else "")
