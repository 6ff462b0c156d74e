"""What to type next, and a verdict in the words of the command line."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ..errors import Remedy, Verdict
from ..lifecycle.context import Context
from ..lifecycle.preview import waits_for
from ..plan.calls import Call, owed_undos
from ..plan.events import Standing
from ..plan.items import with_items
from ..plan.plan import TaskPlan
from ..plan.step import Step

if TYPE_CHECKING:
    from argparse import Namespace

_MOST_STEPS = 5
AFTER_AN_EDIT = "Take the edit back, or make a new plan of this file with the new command."


def cause_of(verdict: Verdict) -> str:
    """Return what happened. Advice for Python is left out, since `next_commands` gives its own."""
    return (
        f"{verdict.account}. {AFTER_AN_EDIT}" if verdict.remedy is Remedy.COPY else verdict.account
    )


def program() -> str:
    """Return how the program was called."""
    if os.path.basename(sys.argv[0]) != "__main__.py":
        return "task-planner"
    python = os.path.basename(sys.executable).removesuffix(".exe")
    return f"{python} -m {__name__.rsplit('.', 2)[0]}"


def next_commands(
    arguments: "Namespace", context: Context, plan: TaskPlan, path: str, *, undo: bool
) -> Iterator[tuple[str, list[str]]]:
    """Yield a purpose and a command's words, for each way in which the plan can go on."""
    standing = Standing(plan.history)
    backward = standing.rolling_back or undo
    verdict = waits_for(context, plan, undo=backward)
    path = f"./{path}" if path.startswith("-") else path
    settings = _options(arguments, "policy", "tools", "key_file", "workspace")
    settings += [f"--workspace-exclude={glob}" for glob in arguments.workspace_exclude]
    owed, executor = owed_undos(plan.steps), _options(arguments, "shell", "executor")
    undoer = (executor or _likely_executor(context, owed)) if owed else []
    back = ["rollback", path, *undoer, *settings]
    forward = [*(executor or _likely_executor(context, plan.steps)), *settings]
    again = back if backward else _run(arguments, plan, path, forward)
    go_on = "To go on, once the cause is fixed:" if plan.status == "failed" else "To go on:"
    can_undo = owed or (context.workspace and not _is_restored(plan))
    if verdict and verdict.remedy in (Remedy.APPROVE, Remedy.REVIEW):
        signing = ["--ssh-key", "KEY"] if context.validator.policy.allowed_signers else []
        yield "To review and approve it:", ["approve", path, *settings, *signing]
    elif verdict and verdict.remedy is Remedy.REVISE:
        yield "To revise it:", ["revise", path, "STEPS.json", *settings]
    elif verdict:
        steps = {step.step_id: step for step in (*plan.steps, *with_items(plan.steps))}
        for step_id in verdict.steps[:_MOST_STEPS]:
            yield from _resolutions(steps[step_id], verdict, [path, *settings], again)
    elif not backward:
        yield go_on if standing.run_id else "To run it:", again
    elif can_undo:
        yield go_on, back
    has_failed = plan.status == "failed" and not backward
    if has_failed and can_undo and not waits_for(context, plan, undo=True):
        yield "Or, to take back what it did:", back


def _run(arguments: "Namespace", plan: TaskPlan, path: str, options: list[str]) -> list[str]:
    standing = Standing(plan.history)
    manner = _options(arguments, "keep_going", "workers", "rollback_on_error")
    words = ["run", path, *options, *manner]
    if saved_as := getattr(arguments, "save_as", None):
        words[1:2] = [arguments.plan, "--as", saved_as]
    elif plan.inputs and not (standing.run_id or standing.origin):
        words += ["--as", "RUN.json"]
    if standing.inputs is None:
        needed = (name for name, schema in plan.inputs.items() if "default" not in schema)
        words += [f"--input={name}=VALUE" for name in needed]
    return words


def _is_restored(plan: TaskPlan) -> bool:
    return plan.history[-1].get("code") == "partly_rolled_back"


def _resolutions(
    step: Step, verdict: Verdict, words: list[str], again: list[str]
) -> Iterator[tuple[str, list[str]]]:
    def resolve(flag: str) -> list[str]:
        if step.step_id.startswith("-"):
            return ["resolve", flag, *words[1:], "--", words[0], step.step_id]
        return ["resolve", words[0], step.step_id, flag, *words[1:]]

    what = f"{'the undo of ' * bool(step.undoing)}step {step.step_id}"
    if verdict.remedy is Remedy.SUPPLY:
        yield f"To repeat {what}, whose secret result was not stored:", resolve("--not-done")
        yield "Or give that result, from a file:", [*again, f"--secret={step.step_id}=FILE"]
    else:
        yield f"If {what} took effect:", resolve("--done")
        yield "If it did not, and may run again:", resolve("--not-done")


def _likely_executor(context: Context, calls: Iterable[Step | Call]) -> list[str]:
    actions = {call.action for call in calls}
    if functions := {name for name, tool in context.tools.items() if tool.function}:
        return ["--shell"] if "shell" in actions - functions else []
    if actions <= {"shell"}:
        return ["--shell"]
    return ["--executor", "MODULE:FUNCTION"]


def _options(arguments: "Namespace", *names: str) -> list[str]:
    """Repeat those of these options that were given."""
    words = []
    for name in names:
        if value := getattr(arguments, name, None):
            words += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    return words
