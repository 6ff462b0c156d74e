"""The commands that call an executor, `run` and `rollback`, and `resolve` between them."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import wraps
from typing import Any

from ..base.jsontext import parse_json
from ..engine import shell
from ..engine.attempt import ExecutorFunc, ToolCaller
from ..errors import PlanFormatError, Refusal, Verdict
from ..lifecycle.forks import run_in
from ..lifecycle.outcome import Outcome, conclude, verdict_of
from ..lifecycle.preview import NOTHING_CALLED
from ..lifecycle.survivors import survivors, warn_of
from ..plan.calls import Call, call_of, owed_undos
from ..plan.items import with_items
from ..plan.masking import masker_of
from ..plan.plan import TaskPlan
from ..plan.step import Step, is_done
from ..render.lines import Line
from ..render.values import call_lines, value_lines
from ..storage.store import open_store
from . import advice, exits, undoing
from .inputs import import_function, read_secret, read_values
from .invocation import Invocation
from .progress import Progress
from .watching import result_rows, status_lines


class _Stop:
    """Unlike an `Event`, it has no lock, for which one signal's handler could wait in another's."""

    requested = False

    def is_set(self) -> bool:
        return self.requested


def run(call: Invocation) -> int:
    given, planner = call.arguments, call.planner
    plan = planner.load_plan(given.plan) if given.dry_run else call.load_to_change()
    options: dict[str, Any] = {
        "stop_on_error": not given.keep_going,
        "inputs": read_values(given.input or [], plan.inputs),
        "save_as": given.save_as,
    }
    if given.dry_run:
        return _rehearse(call, planner.execute_plan(plan, dry_run=True, **options))
    if given.save_as:
        plan = run_in(call.context, plan, open_store(given.save_as)) or plan
    _require_executor(call, _due(plan, given.rollback_on_error))
    return _drive(
        call,
        plan,
        planner.execute_plan,
        planner.execute_plan_async,
        max_workers=given.workers or 1,
        rollback_on_error=given.rollback_on_error,
        **options,
    )


def rollback(call: Invocation) -> int:
    given, planner = call.arguments, call.planner
    if given.dry_run:
        outcome = planner.rollback_plan(given.plan, force=given.force, dry_run=True)
        return _tell_rehearsal(call, outcome, undoing.rehearsal_lines(outcome.results))
    plan = call.load_to_change()
    if undos := owed_undos(plan.steps):
        _require_executor(call, undos)
    return _drive(call, plan, planner.rollback_plan, planner.rollback_plan_async, force=given.force)


def resolve(call: Invocation) -> int:
    given = call.arguments
    if given.done == given.not_done:
        raise Refusal("usage", "pass --done if the step took effect, or else --not-done")
    plan = call.load_to_change()
    step = _step_named(plan, given.step)
    step_id, result = step.step_id if step else given.step, None
    if given.result is not None:
        if not given.done:
            raise Refusal("usage", "--result goes with --done")
        if step and (step.secret or step.masked):
            raise Refusal(
                "usage",
                f"the result of step {step_id} is secret, so it is not stored and no later "
                "run would have it; leave --result out and give it to run or rollback with "
                "--secret, or pass --not-done to repeat the step",
            )
        try:
            result = parse_json(given.result, "--result")
        except PlanFormatError:
            raise Refusal("usage", """--result takes JSON, such as 7 or '"text"'""") from None
    running = survivors(plan, [step] if step else [])
    more = {"still_running": running} if running else {}
    plan = call.planner.resolve_step(
        given.plan, step_id, done=given.done, result=result, by=call.person
    )
    status = next(str(step.status) for step in with_items(plan.steps) if step.step_id == step_id)
    text = f"Step {step_id} is {status} now."
    if status == "completed" and not given.done:
        text = f"Step {step_id} stays completed, and may be called again."
    return call.report_change(plan, [Line(text)], step_id=step_id, status=status, **more)


def _step_named(plan: TaskPlan, name: str) -> Step | None:
    ids = {step.step_id: step for step in (*plan.steps, *with_items(plan.steps))}
    return ({str(step.order): step for step in plan.steps} | ids).get(name)


def _supply_secrets(call: Invocation, plan: TaskPlan) -> None:
    """They come from files, since other users can see a program's arguments."""
    results = {}
    for spelling in call.arguments.secret or ():
        name, _, path = spelling.partition("=")
        if not path or not (step := _step_named(plan, name)):
            raise Refusal("usage", "--secret takes STEP=FILE, with a step's id or number")
        if not (step.masked or step.secret) or not is_done(step):
            raise Refusal("usage", f"--secret: step {name} has not completed with a secret result")
        if step.undoing and step.held:
            raise Refusal("usage", f"--secret: resolve the undo of step {name} first")
        try:
            results[step.step_id] = read_secret(path)
        except OSError as error:  # it may be the secret itself, typed in place of a file
            raise Refusal(
                "usage", f"--secret: cannot read the file of step {name}: {error.strerror}"
            ) from None
    for step_id, result in results.items():
        call.planner.resolve_step(
            call.path_of(plan), step_id, done=True, result=result, by=call.person
        )


def _functions(call: Invocation) -> dict[str, Callable[..., Any]]:
    return {name: tool.function for name, tool in call.context.tools.items() if tool.function}


def _due(plan: TaskPlan, with_undos: bool) -> list[Call]:
    calls = list(map(call_of, plan.steps))
    due = [call for call in calls if not is_done(call.state) and call.state.status != "rolled_back"]
    return due + [undo for call in calls if with_undos and (undo := call.reverse())]


def _require_executor(call: Invocation, due: list[Call]) -> None:
    """Refuse at the start what would otherwise fail half way."""
    if call.arguments.executor:
        return
    functions = _functions(call)
    if not call.arguments.shell:
        if functions:
            return
        raise Refusal("usage", "say what runs the steps: --shell, or --executor MODULE:FUNCTION")
    for each in due:
        if each.action in functions and each.action != "shell":
            continue
        if problem := shell.problem_with(each.action, each.parameters):
            more = "; add --executor for the other actions" if each.action != "shell" else ""
            raise Refusal(
                "no_executor", f"nothing was run, because of {each.name}: {problem}{more}"
            )


def _drive(
    call: Invocation,
    plan: TaskPlan,
    method: Callable[..., Outcome],
    async_method: Callable[..., Any],
    **options: Any,
) -> int:
    from inspect import iscoroutinefunction

    given, stop = call.arguments, _Stop()
    _supply_secrets(call, plan)
    progress = call.planner.on_event = Progress(call.console.err, plan, stop)
    try:
        with _output_diverted(), _stopping_on_signals(stop), progress:
            own = _import_executor(given.executor) if given.executor else None
            executor = _with_shell(own, _functions(call)) if given.shell else own
            if own:
                is_async = any(map(iscoroutinefunction, (own, type(own).__call__)))
            else:
                is_async = any(tool.is_async for tool in call.context.tools.values())
            if is_async:
                import asyncio

                outcome = asyncio.run(async_method(given.plan, executor, stop=stop, **options))
            else:
                outcome = method(given.plan, executor, stop=stop, **options)
    except (KeyboardInterrupt, SystemExit) as error:
        saved_as = options.get("save_as")
        plan = call.planner.load_plan(
            saved_as if saved_as and os.path.exists(saved_as) else given.plan
        )
        code = "needs_review" if plan.status == "needs_review" else "stopped"
        cause = "the executor exited" if isinstance(error, SystemExit) else "it was interrupted"
        outcome = conclude(False, [], plan, Verdict(code, f"the run ended early: {cause}"))
    finally:
        shell.end_commands()
    return _conclude(call, outcome, progress.errors)


def _import_executor(spelling: str) -> ExecutorFunc:
    """Check its parameters here, or the mistake would fail a step that must then be resolved."""
    from inspect import signature

    function = import_function(spelling, "--executor")
    try:
        with suppress(ValueError):  # some built-in functions have no signature
            signature(function, follow_wrapped=False).bind("action", {})
    except TypeError:
        raise Refusal("usage", f"--executor: {spelling} must take (action, parameters)") from None
    return function


def _with_shell(
    other: ExecutorFunc | None, functions: dict[str, Callable[..., Any]]
) -> ExecutorFunc:
    @wraps(shell.shell_executor)  # so a workspace knows that commands run at its root
    def execute(action: str, parameters: dict[str, Any]) -> Any:
        if action != "shell" and (other or action in functions):
            return (other or ToolCaller(functions))(action, parameters)
        try:
            return shell.shell_executor(action, parameters)
        except shell.CommandFailed as failure:
            raise type(failure)(failure.result, ("stdout", "stderr")) from None

    return execute


@contextmanager
def _output_diverted() -> Iterator[None]:
    """What an executor or its subprocesses print is no result, and would spoil the JSON."""
    standard_output = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(standard_output, 1)
        os.close(standard_output)


@contextmanager
def _stopping_on_signals(stop: _Stop) -> Iterator[None]:
    """Let a signal set `stop`. Only Ctrl-C after that interrupts the steps that are running."""

    def handle(number: int, _: object) -> None:
        if not stop.requested:
            stop.requested = True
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
    plan, masker = outcome.plan, masker_of(outcome.plan)
    data = {"success": outcome.success, "code": outcome.code, "reason": masker(outcome.reason)}
    success = {row["step_id"]: row["success"] for row in outcome.results}
    results = [
        row | {"success": success[row["step_id"]]}
        for row in result_rows(plan, masker)
        if row["step_id"] in success
    ]
    lines = status_lines(plan, masker, full=False, errors=False) if results else []
    call.console.report(data | {"results": results, "summary": call.summary(plan)}, lines)
    verdict = verdict_of(outcome)
    if errors_shown:  # the verdict would quote one of them again
        verdict = verdict._replace(error="")
    cause = masker(advice.cause_of(verdict)).removesuffix(".")
    call.console.err.say(f"{cause[:1].upper()}{cause[1:]}.", "good" if outcome else "bad")
    if outcome:
        return exits.SUCCESS
    if outcome.code == "invalid" or not plan.verify_integrity():
        return exits.FAILED
    if outcome.code != "locked":
        warn_of(survivors(plan, plan.steps))
        call.advise(plan)
    return exits.for_code(outcome.code)


def _rehearse(call: Invocation, outcome: Outcome) -> int:
    plan = outcome.plan
    if outcome and call.arguments.shell:
        _require_executor(call, _due(plan, call.arguments.rollback_on_error))
    masker, lines = masker_of(plan), []
    for step, row in zip(plan.steps, outcome.results, strict=False):
        verdict = "would run" if row["result"]["would_run"] else f"[{step.status}]"
        head = Line(label=f"{step.order:>3}  ", right=verdict)
        lines += call_lines(head, step.action, step.parameters, step.parameters, 7)
        for name in ("for_each", "when"):
            if (value := getattr(step, name)) is not None:
                lines += value_lines(Line("", 7, f"{name}: "), masker(value), whole=False)
    return _tell_rehearsal(call, outcome, lines)


def _tell_rehearsal(call: Invocation, outcome: Outcome, lines: Iterable[Line]) -> int:
    if not outcome:
        raise Refusal(*verdict_of(outcome)._replace(code="invalid"))
    masker = masker_of(outcome.plan)
    results = [row | {"error": masker(row["error"])} for row in outcome.results]
    data = {
        "success": True,
        "code": outcome.code,
        "reason": masker(outcome.reason),
        "results": results,
    }
    call.console.report(data, lines)
    call.console.err.say("This was a dry run: nothing was called, and nothing changed.")
    if (said := verdict_of(outcome)) != NOTHING_CALLED:
        call.console.err.say(f"Note that {masker(said.account)}.", "warning")
    return exits.SUCCESS
