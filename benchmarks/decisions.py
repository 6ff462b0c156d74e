"""Race rejections and cancellations with runs, and time the listing of a folder of plans."""

import logging
import tempfile
import time
from pathlib import Path

from task_planner import TaskPlanner
from task_planner.lifecycle.folder import Folder
from task_planner.planner import context_of
from tests.lifecycle.races import race
from tests.support import step

RACES = 200  # of each kind
PLANS = 1000


def races():
    with tempfile.TemporaryDirectory() as folder:
        endings, late = race(folder, 2 * RACES, seed=0)
    for (verb, answer, code, moment), count in sorted(endings.items()):
        print(f"{count:4}  {verb} {answer}, {moment}; the run: {code}")
    print(f"{late} steps started after a decision had returned")
    return late


def listing():
    planner = TaskPlanner()
    steps = [step(f"s{n}", {"command": f"rm logs/{n}.log"}, action="shell") for n in range(5)]
    with tempfile.TemporaryDirectory() as path:
        for number in range(PLANS):
            planner.save_plan(planner.create_plan("Tidy", "", steps), Path(path, f"{number}.json"))
        folder, seconds = Folder(context_of(planner), path), []
        for _ in range(4):
            began = time.process_time()
            assert len(folder.refresh()) == PLANS
            seconds.append(time.process_time() - began)
    first, again = seconds[0], min(seconds[1:])
    print(
        f"{PLANS} plans: first {first:.2f} s, again {again:.3f} s, {first / again:.0f} times less"
    )


if __name__ == "__main__":
    logging.disable()
    listing()
    raise SystemExit(bool(races()))
