"""The commands that call an executor, `run` and `rollback`, and `resolve` between them."""

import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from ..engine.attempt import ExecutorFunc, current_step
from ..errors import PlanFormatError, Refusal
from ..plan.events import needs_undo
from ..plan.plan import TaskPlan
from ..plan.text import visible
from ..render.lines import Line
from ..render.values import Veil, call_lines
from ..run.outcome import Outcome
from ..run.prepare import call_of
from ..storage.jsontext import parse_json
from . import advice, exits, shell
from .inputs import import_function
from .invocation import Invocation
from .progress import Progress
from .watching import result_rows, status_lines


def run(call: Invocation) -> int:
    given = call.arguments
    if given.dry_run:
        return _rehearse(call)
    options = {
        "stop_on_error": not given.keep_going,
        "max_workers": given.workers or 1,
        "rollback_on_error": given.rollback_on_error,
    }
    return _drive(call, "execute_plan", options)


def rollback(call: Invocation) -> int:
    return _drive(call, "rollback_plan", {})


def resolve(call: Invocation) -> int:
    given, plan, result = call.arguments, call.load_to_change(), None
    if given.result is not None:
        if not given.done:
            raise Refusal("usage", "--result goes with --done")
        if any(s.step_id == given.step and (s.secret or s.masked) for s in plan.steps):
            raise Refusal(
                "usage",
                f"the result of step {given.step} is secret, so it is not stored and no later "
                "run would have it; leave --result out, or pass --not-done to repeat the step",
            )
        try:
            result = parse_json(given.result, "--result")
        except PlanFormatError:
            raise Refusal("usage", """--result takes JSON, such as 7 or '"text"'""") from None
    plan = call.planner.resolve_step(given.plan, given.step, done=given.done, result=result)
    status = next(str(step.status) for step in plan.steps if step.step_id == given.step)
    lines = [Line(f"Step {given.step} is {status} now.")]
    return call.report_change(plan, lines, step_id=given.step, status=status)


def _drive(call: Invocation, method: str, options: dict[str, Any]) -> int:
    import inspect

    if not (call.arguments.shell or call.arguments.executor):
        raise Refusal("usage", "say what runs the steps: --shell, or --executor MODULE:FUNCTION")
    path, plan, stop = call.arguments.plan, call.load_to_change(), threading.Event()
    progress = call.planner.on_event = Progress(call.console.err, plan, stop)
    try:
        # What an executor prints is no result, and would spoil the JSON.
        with redirect_stdout(sys.stderr), _stopping_on_signals(stop), progress:
            own = call.arguments.executor and import_function(call.arguments.executor, "--executor")
            if not own:
                _require_only_shell(plan, method, options)
            executor = _with_shell(plan, own) if call.arguments.shell else own
            if own and any(map(inspect.iscoroutinefunction, (own, type(own).__call__))):
                import asyncio

                drive = getattr(call.planner, f"{method}_async")
                outcome = asyncio.run(drive(path, executor, stop=stop, **options))
            else:
                outcome = getattr(call.planner, method)(path, executor, stop=stop, **options)
    except (KeyboardInterrupt, SystemExit) as error:
        plan = call.planner.load_plan(path)
        code = "needs_review" if plan.status == "needs_review" else "stopped"
        cause = (
            "the executor called exit" if isinstance(error, SystemExit) else "it was interrupted"
        )
        outcome = Outcome(False, [], plan, code, f"the run ended early: {cause}")
    finally:
        shell.end_commands()
    return _conclude(call, outcome, progress.errors)


def _require_only_shell(plan: TaskPlan, method: str, options: dict[str, Any]) -> None:
    """Refuse at the start what would otherwise fail half way."""
    calls = []
    for step in plan.steps:
        if method == "execute_plan" and step.status not in ("completed", "rolled_back"):
            calls.append((step, False))
        may_undo = options.get("rollback_on_error") or (
            method == "rollback_plan" and needs_undo(step)
        )
        if may_undo and isinstance(step.undo, dict):
            calls.append((step, True))
    for step, undo in calls:
        action, parameters = call_of(step, undo=undo)
        if problem := shell.problem_with(action, parameters):
            more = "; add --executor for the other actions" if action != "shell" else ""
            what = f"{'the undo of ' * undo}step {step.step_id}"
            raise Refusal("no_executor", f"nothing was run, because of {what}: {problem}{more}")


def _with_shell(plan: TaskPlan, other: ExecutorFunc | None) -> ExecutorFunc:
    secret = {step.step_id for step in plan.steps if step.secret}

    def execute(action: str, parameters: dict[str, Any]) -> Any:
        if other and action != "shell":
            return other(action, parameters)
        try:
            return shell.shell_executor(action, parameters)
        except shell.CommandFailed as failure:
            is_secret = (step := current_step()) is None or step.step_id in secret
            quoting = () if is_secret else ("stdout", "stderr")
            raise shell.CommandFailed(failure.result, quoting) from None

    return execute


@contextmanager
def _stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """Let a signal set `stop`. Only Ctrl-C after that interrupts the steps that are running."""

    def handle(number: int, _: object) -> None:
        if not stop.is_set():
            stop.set()
        elif number == signal.SIGINT:
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handle) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _conclude(call: Invocation, outcome: Outcome, errors_shown: dict[str, str]) -> int:
    """Report from the plan as it is stored, since the outcome's own results hold the secrets."""
    plan, veil = outcome.plan, Veil(outcome.plan)
    reason = veil(outcome.reason)
    data = {"success": outcome.success, "code": outcome.code, "reason": advice.reword(reason)}
    success = {row["step_id"]: row["success"] for row in outcome.results}
    results = [
        row | {"success": success[row["step_id"]]}
        for row in result_rows(plan, veil)
        if row["step_id"] in success
    ]
    lines = status_lines(plan, veil, full=call.arguments.all, errors=False) if results else []
    call.console.report(data | {"results": results, "summary": call.summary(plan)}, lines)
    reason = outcome.reason
    for error in errors_shown.values():
        reason = re.sub(rf" \({re.escape(visible(error[:300]))}(?:\.\.\.)?\)", "", reason)
    call.console.err.say(advice.sentence(veil(reason)), "good" if outcome else "bad")
    if outcome:
        return exits.SUCCESS
    if outcome.code == "invalid" or not plan.verify_integrity():
        return exits.FAILED
    if outcome.code != "locked":
        call.advise(plan, approve=reason.startswith("the approval does not cover"))
    return exits.for_code(outcome.code)


def _rehearse(call: Invocation) -> int:
    plan = call.load()
    outcome = call.planner.execute_plan(plan, dry_run=True)
    if not outcome:
        raise Refusal("invalid", outcome.reason)
    veil, lines = Veil(plan), []
    for step, row in zip(plan.steps, outcome.results, strict=True):
        verdict = "would run" if row["result"]["would_run"] else f"[{step.status}]"
        head = Line(label=f"{step.order:>3}  ", right=verdict)
        lines += call_lines(head, step.action, step.parameters, step.parameters, 7)
    results = [row | {"error": veil(row["error"])} for row in outcome.results]
    data = {"success": True, "code": outcome.code, "reason": outcome.reason, "results": results}
    call.console.report(data, lines)
    call.console.err.say("This was a dry run: nothing was called, and nothing changed.")
    return exits.SUCCESS
