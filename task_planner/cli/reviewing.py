"""The commands up to an approval, and those that change a plan between runs."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..base.credentials import mask_parameters
from ..errors import PlanFormatError, Refusal, Remedy
from ..lifecycle import approval
from ..lifecycle.assessment import Assessment
from ..plan.calls import call_of
from ..plan.events import Standing
from ..plan.masking import masked_inputs, masker_of
from ..plan.plan import TaskPlan
from ..render.diff import compare, diff_lines
from ..render.lines import Line, counted
from ..render.markdown import as_markdown
from ..render.screen import Screen, standing_lines
from ..safety.findings import Finding, Report
from . import exits
from .inputs import Invalid, is_plan, name_of, naming, read_json, step_file
from .invocation import Invocation


def new(call: Invocation) -> int:
    data = read_json(call.arguments.steps)
    plan = _plan_from(call, call.arguments.steps, data)
    if is_plan(data):
        plan = call.planner.copy_plan(plan)
    call.console.report({"success": True, **call.save_new(plan)})
    return exits.SUCCESS


def _plan_from(call: Invocation, path: str, data: Any) -> TaskPlan:
    """Return the plan that a file holds, or the plan that its steps make."""
    if is_plan(data):
        if path != "-" and os.path.isfile(path):
            return call.planner.load_plan(path)  # with its journal
        with naming(path):
            return TaskPlan.from_dict(data)
    with naming(path, Invalid):
        given = step_file(data)
        stem = "Untitled" if path == "-" else os.path.splitext(os.path.basename(path))[0]
        title, description = given.title or stem, given.description or ""
        return call.planner.create_plan(title, description, given.steps, inputs=given.inputs)


def check(call: Invocation) -> int:
    given = call.arguments
    if not given.files and given.command is None:
        raise Refusal("usage", "give a file to check, or --command TEXT")
    checked, code = [], exits.SUCCESS
    if given.command is not None:
        report = call.planner.assess_call("shell", {"command": given.command})
        checked.append(("command", report))
    reports: list[dict[str, Any]] = []
    for path in given.files:
        try:
            checked.append((name_of(path), call.assess(_plan_from(call, path, read_json(path)))))
        except Invalid as error:
            problems = [problem.removeprefix(f"{name_of(path)}: ") for problem in error.problems]
            findings = [Finding("plan.malformed", "error", message=text) for text in problems]
            checked.append((name_of(path), Report(findings, {}, "")))
        except (OSError, PlanFormatError, Refusal) as error:
            failure = exits.tell_failure(error, call.console.err)
            reports.append({"file": path, "valid": False, **failure})
            code = max(code, exits.for_code(failure["code"]))
    failing = ("error", "warning") if given.strict else ("error",)
    if any(f.severity in failing for _, report in checked for f in report.findings):
        code = code or exits.FAILED
    reports += [{"file": name, **report.to_dict()} for name, report in checked]
    lines = (line for name, report in checked for line in _check_lines(name, report))
    call.console.report({"success": not code, "reports": reports}, lines)
    return code


def _check_lines(name: str, report: Report) -> Iterator[Line]:
    numbers = {step_id: number for number, step_id in enumerate(report.effects, 1)}
    for finding in report.findings:
        step = finding.step_id if name != "command" else None
        place = f"{name}: step {numbers.get(step, '?')} ({step})" if step else name
        text = f"{place}: {finding.severity} {finding.code}: {finding.message}"
        yield Line(text, tone=finding.severity)
        if finding.hint:
            yield Line(finding.hint, 2, "hint: ", tone="note")
    severities = [finding.severity for finding in report.findings]
    parts = ["valid" if report.valid else "invalid"]
    parts += [counted(severities.count(s), s) for s in ("error", "warning") if s in severities]
    effects = list(report.effects.values())
    counts = [f"{effects.count(effect):,} {effect}" for effect in dict.fromkeys(effects)]
    listed = (
        f"; effect: {effects[0] if len(effects) == 1 else ', '.join(counts)}" if effects else ""
    )
    yield Line(f"{name}: {', '.join(parts)}{listed}", tone="title")


def show(call: Invocation) -> int:
    plan = call.planner.load_plan(call.arguments.plan)
    report = call.assess(plan)
    if call.console.wants_json:
        known = {"trusted": call.context.trusts(plan), "summary": call.summary(plan)}
        call.console.report(_as_json(plan, report) | known | {"defaults": _defaults(call, plan)})
    elif call.arguments.format == "markdown":
        call.console.out.write(as_markdown(call.screen(plan, report)) + "\n")
    elif call.arguments.format == "html":
        from ..render.html import as_html

        call.console.out.write(as_html(call.screen(plan, report)) + "\n")
    else:
        call.console.out.show(_review(call.screen(plan, report)))
    return exits.SUCCESS


def _as_json(plan: TaskPlan, report: Report) -> dict[str, Any]:
    masker, standing, stored = masker_of(plan), Standing(plan.history), plan.to_dict()
    del stored["history"], stored["signature"]
    events = {
        "approval": standing.approval,
        "pause": standing.pause,
        "rejection": standing.rejection,
    }
    events = {name: event and masker.record(event) for name, event in events.items()}
    inputs = {"inputs": masked_inputs(plan, masker)} if plan.inputs else {}
    return {"plan": masker.record(stored) | inputs, **events, "report": report.to_dict()}


def _defaults(call: Invocation, plan: TaskPlan) -> dict[str, dict[str, Any]]:
    """Return, by step, what the defaults of its tools add to its `parameters` and to its `undo`."""
    tools, found = call.context.tools, dict[str, dict[str, Any]]()
    for step in map(call_of, plan.steps):
        for name, side in (("parameters", step), ("undo", step.reverse())):
            tool = side and tools.get(side.action)
            if side and tool and (added := tool.defaulted(side.parameters)):
                found.setdefault(step.step_id, {})[name] = mask_parameters(added)
    return found


def _review(screen: Screen) -> list[Line]:
    lines = screen.lines()
    if any(line.omits for line in lines):
        lines.append(Line("Pass --all to see what is not shown.", tone="note"))
    return lines


def approve(call: Invocation) -> int:
    given, console, plan = call.arguments, call.console, call.load_to_change()
    context, report = call.context, call.assess(plan)
    if plan.status == "running":
        raise Refusal("locked", "the plan is being run")
    lines = _review(call.screen(plan, report))
    if not console.wants_json:
        console.out.show(lines)
    is_unseen = console.wants_json or (console.err.is_terminal and not console.out.is_terminal)
    if is_unseen and not given.yes:
        console.err.show(lines)
    with _not_approved():
        assessment, standing = Assessment(context, plan), context.standing(plan)
        approval.require_approvable(assessment, standing, given.seen, given.ssh_key)
        if not given.yes:
            _ask(call)
        options = {"expires_in": given.expires_in, "ssh_key": given.ssh_key}
        approval.approve(context, given.plan, call.person, seen=report.digest, **options)
    plan = call.planner.load_plan(given.plan)
    return call.report_change(
        plan, standing_lines(plan, call.outlook(plan)), report=report.to_dict()
    )


@contextmanager
def _not_approved() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        verdict = refusal.verdict
        code = "invalid" if verdict.remedy is Remedy.COPY else verdict.code  # as `check` calls it
        raise Refusal(code, f"not approved: {verdict.cause}") from None


def _ask(call: Invocation) -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise Refusal("not_approved", "there is no terminal to ask on; pass --yes")
    try:
        call.console.err.write("Type yes to approve: ")
        answer = sys.stdin.readline()
    except (KeyboardInterrupt, UnicodeError):
        answer = ""
    if not answer.endswith("\n"):
        call.console.err.write("\n")
    if answer.strip() != "yes":
        raise Refusal("not_approved", "the answer was not yes")


def reject(call: Invocation) -> int:
    if call.load_to_change().status == "running":
        raise Refusal("locked", "the plan is being run; cancel --wait TIME would stop it")
    plan = call.planner.reject_plan(call.arguments.plan, call.person, call.arguments.comment)
    return call.report_change(plan, standing_lines(plan, call.outlook(plan)))


def revise(call: Invocation) -> int:
    given, old = call.arguments, call.load_to_change()
    data = read_json(given.steps)
    with naming(given.steps, Invalid):
        revision = step_file(data)
        plan = call.planner.revise_plan(given.plan, revision.steps)
    changes = compare(old, plan)
    data = {"success": True, "changes": changes, "summary": call.summary(plan)}
    call.console.report(data, diff_lines(old, plan, changes))
    texts = (
        (revision.title, old.title),
        (revision.description, old.description),
        (revision.inputs, old.inputs),
    )
    if any(wanted not in (None, kept) for wanted, kept in texts):
        call.console.err.say(
            "A revision keeps the plan's title, description and inputs.", "warning"
        )
    call.sum_up(plan, given.plan)
    return exits.SUCCESS


def diff(call: Invocation) -> int:
    old, new = (call.planner.load_plan(path) for path in (call.arguments.old, call.arguments.new))
    changes = compare(old, new)
    call.console.report({"changes": changes}, diff_lines(old, new, changes))
    return exits.SUCCESS


def cancel(call: Invocation) -> int:
    given = call.arguments
    if call.load_to_change().status == "running" and given.wait is None:
        raise Refusal("locked", "the plan is being run; pass --wait TIME to stop that too")
    plan = call.planner.cancel_plan(given.plan, given.reason, by=call.person, wait=given.wait)
    return call.report_change(plan, [Line("The plan is cancelled. It can still be rolled back.")])
