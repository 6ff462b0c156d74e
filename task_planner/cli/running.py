"""The commands that call an executor, `run` and `rollback`, and `resolve` between them."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from ..base.jsontext import parse_json
from ..errors import PlanFormatError, Refusal
from ..lifecycle.forks import run_in
from ..lifecycle.outcome import Outcome, verdict_of
from ..lifecycle.preview import NOTHING_CALLED
from ..lifecycle.survivors import survivors, warn_of
from ..plan.items import with_items
from ..plan.masking import masker_of
from ..plan.plan import TaskPlan
from ..plan.step import Step, is_done
from ..render.lines import Line
from ..render.values import call_lines, value_lines
from ..storage.store import open_store
from . import advice, exits, undoing
from .executors import Runner, Stop, manner_of, stopping_on_signals
from .inputs import read_secret, read_values
from .invocation import Invocation
from .progress import Progress
from .watching import result_rows, status_lines


def run(call: Invocation) -> int:
    given, planner = call.arguments, call.planner
    plan = planner.load_plan(given.plan) if given.dry_run else call.load_to_change()
    options: dict[str, Any] = {
        **manner_of(call),
        "inputs": read_values(given.input or [], plan.inputs),
        "save_as": given.save_as,
    }
    if given.dry_run:
        return _rehearse(call, planner.execute_plan(plan, dry_run=True, **options))
    if given.save_as:
        plan = run_in(call.context, plan, open_store(given.save_as)) or plan
    Runner(call).require_executor(plan, undo=False)
    return _drive(call, plan, undo=False, **options)


def rollback(call: Invocation) -> int:
    given, planner = call.arguments, call.planner
    if given.dry_run:
        outcome = planner.rollback_plan(given.plan, force=given.force, dry_run=True)
        return _tell_rehearsal(call, outcome, undoing.rehearsal_lines(outcome.results))
    plan = call.load_to_change()
    Runner(call).require_executor(plan, undo=True)
    return _drive(call, plan, undo=True, force=given.force)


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


def _drive(call: Invocation, plan: TaskPlan, *, undo: bool, **options: Any) -> int:
    stop = Stop()
    _supply_secrets(call, plan)
    progress = call.planner.on_event = Progress(call.console.err, plan, stop)
    with _output_diverted(), stopping_on_signals(stop), progress:
        outcome = Runner(call).drive(
            call.planner, call.arguments.plan, undo=undo, stop=stop, **options
        )
    return _conclude(call, outcome, progress.errors)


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
        Runner(call).require_executor(plan, undo=False)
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
