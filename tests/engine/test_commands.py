"""What a command starts ends with it, at a timeout and at its runner's death, and only then."""

import os
import signal
import sys
import unittest
from unittest import mock

from task_planner import OutcomeUnknown, PlanError
from task_planner.engine import family, shell
from tests.cli.support import CliTest
from tests.support import PlanTest, no_timeout_until, statuses, step, wait_for

# Each child notes its id, and then waits. It ends by itself if a test fails.
CHILD = "sh -c 'echo $$ >> pids; exec sleep 60'"
ESCAPES = [
    CHILD,
    f"timeout 60 {CHILD}",
    f"setsid {CHILD}",
    f"(setsid {CHILD} >/dev/null 2>&1 &)",  # only its environment tells
    f"(env -i setsid {CHILD} &)",  # only its output
    f"(env -i timeout 60 {CHILD} >/dev/null 2>&1 &)",  # only its session
    f"env -i setsid {CHILD} >/dev/null 2>&1",  # only its parent
]
ALL = " & ".join(ESCAPES) + " & wait"
RUN = """
import multiprocessing, sys
from concurrent.futures import ProcessPoolExecutor
from task_planner import TaskPlanner
from task_planner.cli import shell_executor
pool = ProcessPoolExecutor(1, multiprocessing.get_context(sys.argv[1])) if sys.argv[1:] else None
TaskPlanner().execute_plan("plan.json", shell_executor, pool=pool)
"""
TWO_SIGNALS = """
import signal, sys

def interrupt(frame, event, _):
    if event == "return" and frame.f_code.co_name in ("__enter__", "handle"):
        signal.raise_signal(signal.SIGTERM)

def run(action, parameters):
    sys.setprofile(interrupt)
    signal.raise_signal(signal.SIGTERM)
    sys.setprofile(None)
"""


def is_alive(pid):
    try:
        with open(f"/proc/{pid}/stat", encoding="utf-8") as file:
            return file.read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@unittest.skipUnless(sys.platform == "linux", "needs setsid, timeout and /proc")
class Processes(PlanTest):
    def command(self, text, **fields):
        parameters = {"command": text, "cwd": str(self.folder)}
        return self.saved(step("a", parameters, action="shell", **fields))

    def have_started(self, count):
        file = self.folder / "pids"
        return file.exists() and file.read_text().count("\n") >= count

    def pids(self, count=0):
        wait_for(lambda: self.have_started(count))
        return list(map(int, (self.folder / "pids").read_text().split()))

    def give_up(self, text, children):
        self.command(text, timeout=0.01)
        with no_timeout_until(lambda: self.have_started(children)):
            self.planner.execute_plan(self.path, shell.shell_executor)

    def assertAllEnd(self, count):
        pids = self.pids(count)
        wait_for(lambda: not any(map(is_alive, pids)), 10)

    def test_giving_a_step_up_ends_every_child(self):
        self.give_up(ALL, len(ESCAPES))
        self.assertAllEnd(len(ESCAPES))
        self.assertEqual(statuses(self.planner.load_plan(self.path)), ["unknown"])

    def test_so_does_the_runners_death(self):
        self.command(ALL)
        runner = self.python(RUN, start_new_session=True)
        self.pids(len(ESCAPES))
        os.killpg(runner.pid, signal.SIGKILL)
        self.assertAllEnd(len(ESCAPES))

    def test_also_in_a_pools_worker_that_lives_on(self):
        for method in ("fork", "forkserver"):
            self.command(f"setsid {CHILD}; true")
            runner = self.python(RUN, method, start_new_session=True)
            self.addCleanup(os.killpg, runner.pid, signal.SIGKILL)
            self.pids(1)
            runner.kill()
            self.assertAllEnd(1)
            (self.folder / "pids").unlink()

    def test_a_command_that_is_killed_takes_its_children_along(self):
        command = f"setsid {CHILD} & until [ -s pids ]; do sleep 0.01; done; kill -9 $$"
        with self.assertRaisesRegex(OutcomeUnknown, "ended by signal 9"):
            shell.shell_executor("shell", {"command": command, "cwd": str(self.folder)})
        self.assertFalse(is_alive(*self.pids()))

    def test_other_exit_codes_are_plain_failures(self):
        for code in (1, 127, 128, 255):
            with self.assertRaises(PlanError) as caught:
                shell.shell_executor("shell", {"command": f"exit {code}"})
            self.assertNotIsInstance(caught.exception, OutcomeUnknown)

    def test_a_background_job_outlives_the_run_and_can_go_on_writing(self):
        waits = "for n in $(seq 600); do [ -e go ] || sleep 0.05; done"
        self.command(f"({waits}; seq 50000 && seq 50000 >&2 && touch lived) & echo started")
        self.run_python(RUN)
        (self.folder / "go").touch()
        wait_for((self.folder / "lived").exists, 10)
        self.assertEqual(self.planner.load_plan(self.path).steps[0].result["stdout"], "started")

    def test_ps_lists_what_proc_does(self):
        process = self.python("import time; time.sleep(60)", start_new_session=True)
        listed = dict(family._from_ps())[process.pid]
        self.assertEqual((listed.parent, listed.session), (os.getpid(), process.pid))
        self.assertIn("PYTHONPATH=", listed.words)

    def test_the_guard_takes_over_what_the_runner_could_not_end(self):
        with mock.patch.object(family.Family, "_send"), mock.patch.object(family, "GRACE", 0.05):
            self.give_up(f"exec env -i {CHILD}", 1)
        self.assertAllEnd(1)


@unittest.skipUnless(sys.platform == "linux", "needs /proc")
class OnTheCommandLine(CliTest):
    def test_status_and_resolve_name_a_survivor(self):
        self.saved(step("a", {"command": f"exec {CHILD}"}, action="shell"))
        runner = self.start("run", "plan.json", "--shell")
        wait_for(lambda: os.path.exists("pids") and os.path.getsize("pids"))
        pid = int((self.folder / "pids").read_text())
        (guard,) = {p for p, each in family._from_proc() if each.parent == runner.pid} - {pid}
        os.kill(guard, signal.SIGKILL)
        runner.kill()
        runner.wait()
        self.assertIn("still runs", self.cli("run", "plan.json", "--shell", code=3).err)
        for words in (["status", "plan.json"], ["resolve", "plan.json", "a", "--not-done"]):
            done = self.cli(*words, "--json")
            self.assertEqual(done.json["still_running"], {"a": [pid]})
            self.assertIn(f"step a still runs (process {pid})", done.err)
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not is_alive(pid))
        self.assertNotIn("still runs", self.cli("status", "plan.json").err)

    def test_a_signal_inside_the_handler_of_another(self):
        self.write("signals.py", TWO_SIGNALS)
        self.saved(step("a"), step("b"))
        self.finish(self.start("run", "plan.json", "--executor", "signals:run"), 1)
        self.assertEqual(statuses(self.stored()), ["completed", "pending"])
