"""What to type next, and the library's reasons in the words of the command line."""

import os
import shlex
import sys
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import TYPE_CHECKING

from ..lifecycle.progress import ADVICE
from ..plan.events import needs_undo
from ..plan.graph import references_of
from ..plan.plan import TaskPlan
from ..plan.standing import Standing, expiry_of
from ..plan.step import Step, is_idempotent

if TYPE_CHECKING:
    from argparse import Namespace

_MOST_STEPS = 5
# Where the library ends a reason with what to call in Python, and what is said instead.
_ENDINGS = {
    "Take the edit back, or accept it as a new plan with copy_plan.": (
        "Take the edit back, or make a new plan of this file with the new command."
    ),
    ". Call resolve_step: done=False repeats the step, and done=True with the result "
    "supplies it": "",
    "; call again to resume": "",
}


def reword(reason: str) -> str:
    """Change only the end of a reason, since the rest may quote a step or a file."""
    for theirs, ours in _ENDINGS.items():
        if reason.endswith(theirs):
            return reason.removesuffix(theirs) + ours
    return reason


def sentence(reason: str) -> str:
    """Return the reason for an outcome without its advice, which `next_commands` gives."""
    text = reword(reason.rpartition(ADVICE)[0] or reason).removesuffix(".")
    return f"{text[:1].upper()}{text[1:]}."


def program() -> str:
    """Return how the program was called."""
    if os.path.basename(sys.argv[0]) != "__main__.py":
        return "task-planner"
    python = os.path.basename(sys.executable).removesuffix(".exe")
    return f"{python} -m {__name__.rsplit('.', 2)[0]}"


def next_commands(
    arguments: "Namespace", plan: TaskPlan, path: str, approve: bool
) -> Iterator[tuple[str, str]]:
    """Yield a purpose and a command, for each way in which the plan can go on."""
    if plan.status in ("running", "rolled_back") or not plan.verify_integrity():
        return
    standing = Standing(plan)
    backward = standing.rolling_back or arguments.verb == "rollback"
    path = f"./{path}" if path.startswith("-") else path
    settings = _options(arguments, "policy", "tools", "key_file")
    executor = _options(arguments, "shell", "executor") or _likely_executor(plan)
    go_on = "To go on, once the cause is fixed:" if plan.status == "failed" else "To go on:"
    if waiting := _to_resolve(standing, backward):
        for step in waiting[:_MOST_STEPS]:
            yield from _resolutions(step, [path, *settings])
    elif plan.status in ("completed", "cancelled") and not backward:
        return
    elif approve or _needs_approval(standing, backward):
        yield "To review and approve it:", _command("approve", path, *settings)
    elif not backward:
        purpose = go_on if standing.run_id else "To run it:"
        manner = _options(arguments, "keep_going", "workers", "rollback_on_error")
        yield purpose, _command("run", path, *executor, *settings, *manner)
    elif any(map(needs_undo, plan.steps)):
        yield go_on, _command("rollback", path, *executor, *settings)


def _needs_approval(standing: Standing, backward: bool) -> bool:
    approval = standing.approval
    if not approval or standing.pause or approval.get("checksum") != standing.plan.checksum:
        return True
    expiry = None if backward else expiry_of(approval)
    return expiry is not None and expiry <= datetime.now(timezone.utc)


def _to_resolve(standing: Standing, backward: bool) -> list[Step]:
    """Return the steps that wait for a person to say what happened."""

    def waits(step: Step) -> bool:
        if backward and not step.undoing:  # a rollback neither repeats a step nor waits for one
            return step.status == "unknown"
        repeats = is_idempotent(step, undo=bool(step.undoing))
        return step.held or (step.status == "unknown" and not repeats)

    plan = standing.plan
    waiting = list(filter(waits, plan.steps))
    if waiting or backward or standing.pause or plan.status != "needs_review":
        return waiting
    needed = {r.step_id for s in plan.steps if s.status != "completed" for r in references_of(s)}
    lost = [step for step in plan.steps if step.masked and step.step_id in needed]
    return [step for step in lost if not ((step.secret and step.idempotent) or step.repeating)]


def _resolutions(step: Step, words: list[str]) -> Iterator[tuple[str, str]]:
    def resolve(flag: str) -> str:
        if step.step_id.startswith("-"):
            return _command("resolve", flag, *words[1:], "--", words[0], step.step_id)
        return _command("resolve", words[0], step.step_id, flag, *words[1:])

    what = f"{'the undo of ' * bool(step.undoing)}step {step.step_id}"
    if step.status == "completed" and not step.undoing:
        yield f"To repeat {what}, whose secret result was not stored:", resolve("--not-done")
    else:
        yield f"If {what} took effect:", resolve("--done")
        yield "If it did not, and may run again:", resolve("--not-done")


def _likely_executor(plan: TaskPlan) -> list[str]:
    if all(step.action == "shell" for step in plan.steps):
        return ["--shell"]
    return ["--executor", "MODULE:FUNCTION"]


def _options(arguments: "Namespace", *names: str) -> list[str]:
    """Repeat those of these options that were given."""
    words = []
    for name in names:
        if value := getattr(arguments, name, None):
            words += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    return words


def _command(*words: str) -> str:
    if os.name == "nt":
        return " ".join([program(), *(w if shlex.quote(w) == w else f'"{w}"' for w in words)])
    return f"{program()} {shlex.join(words)}"
