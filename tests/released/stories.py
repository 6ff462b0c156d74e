"""One plan, left in each state and then continued, by whichever `task_planner` is on the path.

    python stories.py leave FOLDER      writes FOLDER/STATE.json and its journal
    python stories.py go_on FOLDER      continues them, and prints what happened

`files/` is what the released commit left, and `continued.json` is how it went on from a copy.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from task_planner import PermanentError, TaskPlanner, current_step

STATES = ["pending", "signed", "paused", "killed", "revised", "completed"]
TOKEN = "opensesame-4711"
STEPS = [
    {"step_id": "login", "action": "get_token", "secret": True, "idempotent": True},
    {
        "step_id": "book",
        "action": "book_room",
        "parameters": {"city": "Zürich", "session": "${login.result}", "note": "${as.written}"},
        "literal": ["note"],
        "expect": {"type": "object", "required": ["id"]},
        "undo": {"action": "release_room", "parameters": {"booking": "${book.result.id}"}},
    },
    {
        "step_id": "push",
        "action": "shell",
        "parameters": {"command": "git push --force origin main"},
        "depends_on": ["book"],
    },
    {
        "step_id": "mail",
        "action": "send_mail",
        "parameters": {"text": "Booked ${book.result.id}", "session": "${login.result}"},
        "max_retries": 1,
        "undo": {"action": "recall_mail", "on_failure": True, "idempotent": True},
    },
]
PAUSES = {"step_id": "tidy", "action": "shell", "parameters": {"command": "${book.result.tidy}"}}
REPLACES = {"step_id": "post", "action": "send_letter", "parameters": {"of": "${book.result.id}"}}


def described(steps):
    return [{"description": f"Do {step['step_id']}", "undo": "keep", **step} for step in steps]


def planner_for(state):
    return TaskPlanner(backoff=0, signing_key=None if state in ("pending", "revised") else "key")


class Executor:
    """Runs nothing. It notes each call, and brings the plan into `state`."""

    def __init__(self, state=None):
        self.state, self.calls = state, []

    def __call__(self, action, parameters):
        step = current_step()
        self.calls.append([step.step_id, action, parameters, step.attempt, step.idempotency_key])
        if (self.state, step.step_id) == ("killed", "push"):
            os._exit(0)
        if (self.state, step.step_id) == ("revised", "mail"):
            raise PermanentError("no such address")
        booking = {"id": 7, "tidy": "rm -r /srv/rooms/old"}
        return {"get_token": TOKEN, "book_room": booking}.get(action, "ok")


def leave(folder, state):
    planner, path = planner_for(state), Path(folder, f"{state}.json")
    steps = [*STEPS[:-1], PAUSES, STEPS[-1]] if state == "paused" else STEPS
    plan = planner.create_plan("A trip", "Book, and tell everyone", described(steps))
    plan.metadata["ticket"] = 12
    planner.save_plan(plan, path)
    if state != "pending":
        planner.approve_plan(path, "admin")
    if state not in ("pending", "signed"):
        planner.execute_plan(path, Executor(state))
    if state == "revised":
        planner.revise_plan(path, described([REPLACES]))


def go_on(folder, state):
    """Finish a plan as a person would, roll it back, and return all that was seen."""
    planner, path, executor = planner_for(state), Path(folder, f"{state}.json"), Executor()
    plan = planner.load_plan(path)
    has_run = any(step.attempts for step in plan.steps)
    seen = {
        "plan": [plan.status, plan.revision, plan.verify_integrity(), plan.metadata],
        "steps": [[step.step_id, step.status, step.result] for step in plan.steps],
        "codes": [planner.execute_plan(path, executor).code],
    }
    if state == "killed":
        planner.resolve_step(path, "push", done=False)
    elif state in ("pending", "paused", "revised"):
        planner.approve_plan(path)
    seen["codes"] += [
        method(path, executor).code for method in (planner.execute_plan, planner.rollback_plan)
    ]
    # A first run draws its id, and so its keys, at random.
    return seen | {"calls": [call if has_run else call[:-1] for call in executor.calls]}


if __name__ == "__main__":
    verb, folder, *only = sys.argv[1:]
    if verb == "go_on":
        print(json.dumps({state: go_on(folder, state) for state in STATES}))
    elif only:
        leave(folder, *only)
    else:
        subprocess.run([sys.executable, __file__, verb, folder, "killed"], check=True)
        for state in set(STATES) - {"killed"}:
            leave(folder, state)
