"""What to type next, and the library's reasons in the words of the command line."""

import os
import shlex
import sys
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import TYPE_CHECKING

from ..engine.core import is_idempotent
from ..plan.events import needs_undo
from ..plan.graph import references_of
from ..plan.plan import TaskPlan
from ..plan.standing import Standing, expiry_of
from ..plan.step import Step

if TYPE_CHECKING:
    from argparse import Namespace

_MOST_STEPS = 5
_WORDS = {
    "Call resolve_step: done=False repeats the step, and done=True with the result supplies it": (
        "Resolve that step as not done, which repeats it"
    ),
    "call resolve_step": "resolve it",
    "resolve_step": "the resolve command",
    "revise_plan": "the revise command",
    "copy_plan": "the new command",
    "call again": "run again",
    "; copy it": "; the new command copies it",
}


def reword(reason: str) -> str:
    for theirs, ours in _WORDS.items():
        reason = reason.replace(theirs, ours)
    return reason


def sentence(reason: str) -> str:
    text = reword(reason).removesuffix(".")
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
    standing = Standing(plan)
    if plan.status in ("running", "rolled_back") or not plan.verify_integrity():
        return
    path = f"./{path}" if path.startswith("-") else path
    settings = _options(arguments, "policy", "tools", "key_file")
    if waiting := _to_resolve(plan):
        for step in waiting[:_MOST_STEPS]:
            yield from _resolutions(step, [path, *settings])
    elif plan.status in ("completed", "cancelled") and not standing.rolling_back:
        return
    elif approve or _needs_approval(standing):
        yield "To review and approve it:", _command("approve", path, *settings)
    else:
        verb = "rollback" if standing.rolling_back else "run"
        if verb == "run" or any(map(needs_undo, plan.steps)):
            executor = _options(arguments, "shell", "executor") or _likely_executor(plan)
            if verb == "run":
                settings += _options(arguments, "keep_going", "workers", "rollback_on_error")
            purpose = "To go on:" if standing.run_id else "To run it:"
            yield purpose, _command(verb, path, *executor, *settings)


def _needs_approval(standing: Standing) -> bool:
    approval = standing.approval
    if not approval or standing.pause or approval.get("checksum") != standing.plan.checksum:
        return True
    expiry = None if standing.rolling_back else expiry_of(approval)
    return expiry is not None and expiry <= datetime.now(timezone.utc)


def _to_resolve(plan: TaskPlan) -> list[Step]:
    """Return the steps that wait for a person to say what happened."""
    waiting = [
        step
        for step in plan.steps
        if step.held
        or (step.status == "unknown" and not is_idempotent(step, undo=bool(step.undoing)))
    ]
    if waiting or plan.status != "needs_review":
        return waiting
    needed = {r.step_id for s in plan.steps if s.status != "completed" for r in references_of(s)}
    return [
        s for s in plan.steps if s.masked and s.secret and s.step_id in needed and not s.idempotent
    ]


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
