"""What many tests share: a temp folder, short step dicts, and an executor that leaves a trace."""

import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

from task_planner import OutcomeUnknown, PermanentError, TaskPlanner, current_step

ROOT = Path(__file__).resolve().parent.parent
# For tests that make thousands of syncs, which cost nothing there. It may forbid programs to run,
# and the check takes a path under /dev for a device.
MEMORY = os.path.abspath("/dev/shm") if os.access("/dev/shm", os.W_OK) else None
ERRORS = {
    "error": RuntimeError,
    "permanent": PermanentError,
    "unknown": OutcomeUnknown,
    "timeout": TimeoutError,
    "ctrl-c": KeyboardInterrupt,
}


def step(name, parameters=None, **fields):
    """A step whose id is `name`, and whose action is too unless `fields` names another."""
    base = {"step_id": name, "description": f"Do {name}", "action": name}
    return {**base, "parameters": parameters or {}, **fields}


def undo(name, parameters=None, **fields):
    return {"action": f"undo_{name}", "parameters": parameters or {}, **fields}


def statuses(plan):
    return [str(step.status) for step in plan.steps]


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("waited in vain")
        time.sleep(0.002)


def no_timeout_until(condition):
    """Hold the driver's clock, so that a step is not given up before it is ready for that."""
    began = []

    def monotonic():
        if not began and condition():
            began.append(time.monotonic())
        return time.monotonic() - began[0] if began else 0

    return mock.patch("task_planner.engine.driver.monotonic", monotonic)


class Tomorrow(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz) + timedelta(days=1)


class Scripted:
    """An executor that obeys its parameters, and logs to a file so that any process can use it.

    `raises` names an error for each call in turn, `touch` creates a file, `wait_for` waits for
    one, and `returns` is the result.
    """

    def __init__(self, folder):
        self.folder = Path(folder)

    def __call__(self, action, parameters):
        earlier = self.begin(action, parameters)
        if "wait_for" in parameters:
            wait_for((self.folder / parameters["wait_for"]).exists)
        return self.end(action, parameters, earlier)

    def begin(self, action, parameters):
        earlier, current = self.actions.count(action), current_step()
        call = {
            "action": action,
            "parameters": parameters,
            "step_id": current.step_id,
            "attempt": current.attempt,
            "key": current.idempotency_key,
        }
        with open(self.folder / "calls.log", "a", encoding="utf-8") as log:
            log.write(json.dumps(call) + "\n")
        if "touch" in parameters:
            (self.folder / parameters["touch"]).touch()
        return earlier

    def end(self, action, parameters, earlier):
        raises = parameters.get("raises", [])
        if earlier < len(raises):
            raise ERRORS[raises[earlier]](parameters.get("message", f"{action} broke"))
        return parameters.get("returns", f"{action} done")

    @property
    def calls(self):
        log = self.folder / "calls.log"
        lines = log.read_text(encoding="utf-8").split("\n")[:-1] if log.exists() else []
        return [json.loads(line) for line in lines]

    @property
    def actions(self):
        return [call["action"] for call in self.calls]


class PlanTest(unittest.TestCase):
    temp_root = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory(dir=self.temp_root)
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.path = self.folder / "plan.json"
        self.journal = self.folder / "plan.json.journal"
        self.executor = Scripted(self.folder)
        self.planner = TaskPlanner(backoff=0)

    def pending(self, *steps):
        return self.planner.create_plan("A title", "A description", list(steps))

    def approved(self, *steps):
        plan = self.pending(*steps)
        self.assertTrue(self.planner.approve_plan(plan), self.planner.validate_plan(plan))
        return plan

    def saved(self, *steps):
        self.planner.save_plan(self.approved(*steps), self.path)
        return self.path

    def edit_file(self, change):
        data = json.loads(self.path.read_text(encoding="utf-8"))
        change(data)
        self.path.write_text(json.dumps(data), encoding="utf-8")

    def let_a_day_pass(self):
        """From now on, approvals are judged by tomorrow's time."""
        patch = mock.patch("task_planner.lifecycle.tally.datetime", Tomorrow)
        patch.start()
        self.addCleanup(patch.stop)

    def assertRefused(self, outcome, code):
        self.assertEqual((tuple(outcome), outcome.code), ((False, []), code), outcome.reason)

    def python(self, source, *arguments, **options):
        """Start Python on `source` in the temp folder."""
        process = subprocess.Popen(
            [sys.executable, "-c", source, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "PYTHONPATH": str(ROOT)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def run_python(self, source, *arguments):
        process = self.python(source, *arguments)
        out, errors = process.communicate(timeout=60)
        self.assertEqual(process.returncode, 0, errors)
        return out
