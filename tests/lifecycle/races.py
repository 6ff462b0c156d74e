"""Rejecting or cancelling a plan at a random moment of its run in another process."""

import os
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from task_planner import PlanError, PlanLockedError, TaskPlanner
from tests.support import ROOT, step

STEPS = 12
# It runs the plan whose path it reads. Each step first adds a byte to a file beside the plan.
RUNNER = """
import logging, sys, time
from task_planner import TaskPlanner
logging.disable()
for line in sys.stdin:
    path, workers, delay = line.rstrip().rsplit(" ", 2)
    def execute(action, parameters):
        with open(path + ".starts", "ab") as starts:
            starts.write(b".")
        time.sleep(0.002)
    time.sleep(float(delay))
    print(TaskPlanner().execute_plan(path, execute, max_workers=int(workers)).code, flush=True)
"""


def race(folder, races, seed):
    """Return how often each ending came, and the number of steps that started too late."""
    chance, planner, endings, late = random.Random(seed), TaskPlanner(), Counter(), 0
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    with subprocess.Popen([sys.executable, "-c", RUNNER], env=environment, **pipes) as runner:

        def start(name, workers, delay):
            steps = [step(f"s{number}", depends_on=[]) for number in range(STEPS)]
            plan, path = planner.create_plan("A race", "", steps), Path(folder, f"{name}.json")
            assert planner.approve_plan(plan)
            planner.save_plan(plan, path)
            Path(f"{path}.starts").touch()
            print(path, workers, delay, file=runner.stdin, flush=True)
            return path

        for name in ("cold", "warm"):  # the moments are spread over the length of a run
            start(name, 1, 0)
            began = time.monotonic()
            assert runner.stdout.readline() == "completed\n"
            length = time.monotonic() - began
        for number in range(races):
            verb = ("cancel", "reject")[number % 2]
            # A rejection can win only before the run has the lock.
            lead = chance.uniform(-0.2, 0.9 if verb == "cancel" else 0.1) * length
            path = start(number, chance.choice([1, 1, 3]), max(0, -lead))
            time.sleep(max(0, lead))
            answer = _decide(planner, verb, path)
            started = os.path.getsize(f"{path}.starts")
            code = runner.stdout.readline().strip()
            if answer == "returned":
                print(path, 1, 0, file=runner.stdin, flush=True)  # nor does a second try start one
                assert runner.stdout.readline().strip() in ("cancelled", "rejected")
                late += os.path.getsize(f"{path}.starts") - started
            endings[verb, answer, code, "midway" if 0 < started < STEPS else "not midway"] += 1
    return endings, late


def _decide(planner, verb, path):
    try:
        planner.cancel_plan(path, wait=60) if verb == "cancel" else planner.reject_plan(path)
    except PlanLockedError:
        return "locked"
    except PlanError:
        return "too late"
    return "returned"
