"""Kill real runs at random moments, harm their files, and race processes on one. Needs POSIX.

    python benchmarks/crash.py [--kills 1000] [--harms 1000] [--races 100] [--undos 500] [--seed 0]

Each step appends its name to a ledger, which is the truth that a person would look up.
It exits with 1 if an effect is missing or repeated, a file is unreadable, a second runner gets
in, or a step that was not in flight needed `resolve_step` although the journal was whole.

`--undos` kills runs under a workspace and their rollbacks. Each tree must come back byte for byte.
"""

import argparse
import logging
import os
import random
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from task_planner import TaskPlanner, current_step
from task_planner.workspace import Workspace, calls, recorder

STEPS = 12
RACERS = 8
COUNTS = {"kills": 1000, "harms": 1000, "races": 100, "undos": 500, "seed": 0}
planner = TaskPlanner(signing_key="benchmark")


class Trial:
    def __init__(self, folder, workers):
        self.path, self.ledger = Path(folder, "plan.json"), Path(folder, "ledger")
        self.workers = workers
        self.ledger.touch()
        steps = [{"description": "Pay", "action": "pay", "depends_on": []}] * STEPS
        planner.save_plan(planner.create_plan("Pay", "", steps), self.path)
        planner.approve_plan(self.path)
        self.journal, self.lock = Path(f"{self.path}.journal"), Path(f"{self.path}.lock")

    def pay(self, action, parameters):
        with open(self.ledger, "a") as ledger:
            ledger.write(current_step().step_id + "\n")
        time.sleep(0.0003)

    def start(self, gate=None):
        """Fork a runner, which first waits for a byte from `gate`. Return its process id."""
        if pid := os.fork():
            return pid
        try:
            if gate is not None:
                os.read(gate, 1)
            code = planner.execute_plan(self.path, self.pay, max_workers=self.workers).code
            os._exit({"completed": 0, "already_completed": 10, "locked": 11}.get(code, 1))
        except BaseException:
            traceback.print_exc()
        os._exit(1)

    def resolve(self, journal_is_whole=True):
        """Settle the unknown steps from the ledger, and return how many there were."""
        plan, paid = planner.load_plan(self.path), self.ledger.read_text().split()
        unknown = [step.step_id for step in plan.steps if step.status == "unknown"]
        check(
            len(unknown) <= self.workers or not journal_is_whole,
            f"{unknown} were not all in flight",
        )
        for step_id in unknown:
            planner.resolve_step(self.path, step_id, done=step_id in paid)
        return len(unknown)

    def check_finished(self):
        check(planner.load_plan(self.path).status == "completed", "the plan did not complete")
        paid = Counter(self.ledger.read_text().split())
        check(list(paid.values()) == [1] * STEPS, f"effects were lost or repeated: {paid}")


def check(holds, problem):
    if not holds:
        sys.exit(f"FAILED: {problem}")


def wait(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def kill_until_finished(trial, rng, span, totals):
    """Kill a run and its resumes. The span follows the machine, so that kills hit every phase."""
    while True:
        pid = trial.start()
        time.sleep(rng.uniform(0, span))
        os.kill(pid, signal.SIGKILL)
        if (code := wait(pid)) != -signal.SIGKILL:
            check(code in (0, 10), f"a resume ended with {code}")
            return span * 0.9
        totals["kills"] += 1
        totals["kills during a run"] += planner.load_plan(trial.path).status == "needs_review"
        totals["steps resolved"] += trial.resolve()
        span *= 1.03


def replace(path, data):
    path.with_name("new").write_bytes(data)
    os.replace(path.with_name("new"), path)


def older(path, rng):
    lines = path.read_bytes().splitlines(keepends=True)
    return b"".join(lines[: rng.randint(0, len(lines))])


# Between two writes, an older journal together with a lost lock file is past the stated limit.
HARMS = {
    "lock removed": lambda t, rng: t.lock.unlink(),
    "lock replaced": lambda t, rng: replace(t.lock, t.lock.read_bytes()),
    "journal removed": lambda t, rng: t.journal.unlink(),
    "journal replaced": lambda t, rng: replace(t.journal, t.journal.read_bytes()),
    "journal replaced by an older one": lambda t, rng: replace(t.journal, older(t.journal, rng)),
    "journal cut short in place": lambda t, rng: t.journal.write_bytes(older(t.journal, rng)),
    "lock and journal removed": lambda t, rng: (t.lock.unlink(), t.journal.unlink()),
    "plan file replaced": lambda t, rng: replace(t.path, t.path.read_bytes()),
}


def harm(trial, rng, totals):
    """Freeze a run at a random moment, harm its files, and send in a second runner.

    The run is then killed at once, killed a moment later, or left to finish.
    """
    pid, steps = trial.start(), rng.randrange(1, STEPS)
    while trial.ledger.read_text().count("\n") < steps:
        time.sleep(0.0002)
    time.sleep(rng.uniform(0, 0.001))
    os.kill(pid, signal.SIGSTOP)
    if not os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1]):
        return
    fate = rng.choice(["killed at once", "killed later", "left to finish"])
    if trial.lock.exists():
        kind = rng.choice(list(HARMS))
        HARMS[kind](trial, rng)
        check(wait(trial.start()) in (10, 11), f"a second runner got in: {kind}")
        totals.update(["harms", f"harms: {kind}", f"harmed runs {fate}"])
    if fate != "killed at once":
        os.kill(pid, signal.SIGCONT)
        time.sleep(rng.uniform(0, 0.002))
    if fate != "left to finish":
        os.kill(pid, signal.SIGKILL)
    check(wait(pid) in (0, -signal.SIGKILL), "a harmed run failed")
    totals["steps resolved after harm"] += trial.resolve(journal_is_whole=fate == "left to finish")
    check(wait(trial.start()) in (0, 10), "the resume of a harmed run failed")


def race(trial, totals):
    gate, opener = os.pipe()
    pids = [trial.start(gate) for _ in range(RACERS)]
    os.write(opener, bytes(RACERS))
    codes = Counter(map(wait, pids))
    os.close(gate)
    os.close(opener)
    check(codes[0] == 1 and codes.keys() <= {0, 10, 11}, f"not exactly one winner: {codes}")
    totals.update({"races": 1, "racers locked out": codes[11], "racers too late": codes[10]})


class UndoTrial:
    """A plan that wrecks a tree, and its rollback. The child notes its phase in a file."""

    def __init__(self, folder, rng):
        self.path, self.root = Path(folder, "plan.json"), Path(folder, "tree")
        self.phase = Path(folder, "phase")
        for number in range(60):
            file = self.root / f"part{number % 4}" / f"file{number}"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(rng.randbytes(rng.choice([0, 100, 5000, 300_000])))
            file.chmod(rng.choice([0o600, 0o644, 0o755]))
        self.sql("PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1), (2)")
        self.planner = TaskPlanner(workspace=Workspace(self.root, store=Path(folder, "store")))
        steps = [
            {"description": "Wreck", "action": "wreck", "parameters": {"n": n}, "undo": "workspace"}
            for n in range(4)
        ]
        self.planner.save_plan(self.planner.create_plan("Wreck", "", steps), self.path)
        self.planner.approve_plan(self.path)
        self.before = self.picture()

    def sql(self, script):
        with closing(sqlite3.connect(self.root / "app.db")) as db:
            db.executescript(script)
            return list(db.iterdump())

    def picture(self):
        rows = self.sql("")
        return rows, {
            path: (
                path.stat().st_mode,
                path.is_file() and (path.stat().st_mtime_ns, path.read_bytes()),
            )
            for path in self.root.rglob("*")
            if path.name != "app.db"
        }

    def wreck(self, action, parameters):
        part = self.root / f"part{parameters['n']}"
        for number, file in enumerate(sorted(part.iterdir())):
            file.write_bytes(b"wrecked") if number % 2 else file.rename(f"{file}.moved")
            time.sleep(0.001)
        self.sql("INSERT INTO t SELECT x + 1 FROM t")
        if parameters["n"] % 2:
            shutil.rmtree(part)
            part.write_text("a file now")

    def noting(self, phase, function):
        def noted(*arguments, **options):
            self.phase.write_text(phase)
            result = function(*arguments, **options)
            self.phase.write_text("")
            return result

        return noted

    def start(self, backward):
        self.phase.write_text("")
        if pid := os.fork():
            return pid
        try:
            calls.checkpoint = recorder.checkpoint = self.noting("a checkpoint", calls.checkpoint)
            recorder.restore = self.noting("a restore", recorder.restore)
            if backward:
                outcome = self.planner.rollback_plan(self.path)
            else:
                outcome = self.planner.execute_plan(self.path, self.noting("a step", self.wreck))
            if not outcome:
                print(outcome, flush=True)
            os._exit(0 if outcome else 1)
        except BaseException:
            traceback.print_exc()
        os._exit(1)


def kill_run_and_rollback(trial, rng, span, totals):
    for backward in (False, True):
        while True:
            pid = trial.start(backward)
            time.sleep(rng.uniform(0, span))
            os.kill(pid, signal.SIGKILL)
            if (code := wait(pid)) != -signal.SIGKILL:
                check(code == 0, "a run or a rollback under a workspace failed")
                span *= 0.85
                break
            span *= 1.03
            if phase := trial.phase.read_text():
                totals.update(["undos", f"undos: killed in {phase}"])
            else:
                totals["further kills, between those phases"] += 1
            for step in trial.planner.load_plan(trial.path).steps:
                if step.status == "unknown":
                    trial.planner.resolve_step(trial.path, step.step_id, done=True)
    check(trial.picture() == trial.before, "a rollback did not bring the tree back")
    totals["trees brought back byte for byte"] += 1
    return span


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in COUNTS.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    logging.getLogger("task_planner").setLevel(logging.ERROR)
    rng, totals, span = random.Random(options.seed), Counter(), 0.04
    while any(totals[name] < getattr(options, name) for name in ("kills", "harms", "races")):
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(folder, workers=rng.choice([1, 1, 3]))
            if totals["kills"] < options.kills:
                span = kill_until_finished(trial, rng, span, totals)
            elif totals["harms"] < options.harms:
                harm(trial, rng, totals)
            else:
                race(trial, totals)
            trial.check_finished()
            totals["trials, each effect exactly once"] += 1
    while totals["undos"] < options.undos:
        with tempfile.TemporaryDirectory() as folder:
            span = kill_run_and_rollback(UndoTrial(folder, rng), rng, span, totals)
    for name, count in sorted(totals.items()):
        print(f"{count:6} {name}")


if __name__ == "__main__":
    main()
