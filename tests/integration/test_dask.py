import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
import types
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from unittest import addModuleCleanup, mock

from task_planner import TaskPlanner, current_step
from task_planner.cli import shell_executor
from task_planner.workspace import Workspace
from tests.integration.recipes import recipe, require
from tests.scenarios import InAsyncio
from tests.support import ROOT, PlanTest, Scripted, statuses, step, wait_for
from tests.test_scenarios import InFile

cluster = client = None


def setUpModule():
    """Start two workers with Dask's default settings, under which it repeats tasks."""
    global cluster, client
    require("distributed")
    from dask.distributed import Client, LocalCluster

    from tests.integration import dask_loopback

    stack = ExitStack()
    addModuleCleanup(stack.close)
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    shutil.copy(dask_loopback.__file__, Path(folder, "sitecustomize.py"))
    stack.enter_context(mock.patch.dict(os.environ, PYTHONPATH=f"{folder}{os.pathsep}{ROOT}"))
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=folder,
        silence_logs=logging.CRITICAL,
    )
    stack.enter_context(cluster)
    client = stack.enter_context(Client(cluster))


def workers():
    return set(client.nthreads())


class ExecutorScenarios(InFile, PlanTest):
    def drive(self, target, **options):
        return super().drive(target, pool=client.get_executor(), **options)


class ClientScenarios(InAsyncio, InFile, PlanTest):
    def drive(self, target, **options):
        return super().drive(target, pool=client, **options)


class UnderAWorkspace(PlanTest):
    def test_workers_on_this_machine_are_covered(self):
        notes = self.folder / "project" / "notes"
        notes.parent.mkdir()
        notes.write_text("text")
        self.planner = TaskPlanner(workspace=Workspace(notes.parent, store=self.folder / "store"))
        for pool in (client, client.get_executor()):
            plan = self.approved(step("shell", {"command": "rm notes"}))
            self.assertTrue(self.planner.execute_plan(plan, shell_executor, pool=pool))
            self.assertFalse(notes.exists())
            self.assertEqual(self.planner.rollback_plan(plan).code, "rolled_back")
            self.assertEqual(notes.read_text(), "text")


class Located(Scripted):
    """Also notes which worker it is on."""

    def begin(self, action, parameters):
        from distributed import get_worker

        (self.folder / action).write_text(f"{os.getpid()} {get_worker().address}")
        return super().begin(action, parameters)


class DiesWhenSent:
    """A result that takes its worker down, once the task has finished and the result is fetched."""

    def __reduce__(self):
        os._exit(1)


class Recipe(PlanTest):
    def setUp(self):
        super().setUp()
        self.executor = Located(self.folder)
        self.run_on_cluster = recipe("Dask", "run_on_cluster")
        wait_for(lambda: len(workers()) == 2)

    def run_saved(self, executor=None):
        return self.run_on_cluster(cluster.scheduler_address, self.path, executor or self.executor)

    def run_and(self, disturb, run=None):
        """Call `disturb(pid, address)` on the worker that is in the middle of step b."""
        self.saved(step("a"), step("b", {"touch": "began", "wait_for": "go"}), step("c"))
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(run or self.run_saved)
            try:
                wait_for((self.folder / "began").exists)
                pid, address = (self.folder / "b").read_text().split()
                disturb(int(pid), address)
                outcome = running.result(60)
            finally:
                (self.folder / "go").touch()
        wait_for(lambda: address not in workers())
        self.assertEqual(statuses(outcome.plan), ["completed", "unknown", "pending"])
        self.assertEqual(self.executor.actions, ["a", "b"])
        return outcome

    def test_the_cluster_stays_on_loopback(self):
        import psutil

        pinned = client.run(lambda: "sitecustomize" in sys.modules, nanny=False)
        self.assertEqual(list(pinned.values()), [True, True])
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        hosts = {each.laddr.ip for process in family for each in process.net_connections()}
        self.assertEqual(hosts, {"127.0.0.1"})

    def test_steps_run_side_by_side_in_other_processes(self):
        self.saved(
            step("a", {"touch": "in a", "wait_for": "in b"}, depends_on=[]),
            step("b", {"touch": "in b", "wait_for": "in a"}, depends_on=[]),
        )
        self.assertTrue(self.run_saved())
        pids = {int((self.folder / name).read_text().split()[0]) for name in "ab"}
        self.assertEqual(len(pids - {os.getpid()}), 2)

    def test_a_killed_workers_step_waits_for_a_person(self):
        outcome = self.run_and(lambda pid, _: os.kill(pid, signal.SIGKILL))
        self.assertIn("worker was lost", outcome.plan.steps[1].error)
        self.assertRefused(self.run_saved(), "needs_review")
        self.planner.resolve_step(self.path, "b", done=True)
        self.assertTrue(self.run_saved())
        self.assertEqual(self.executor.actions, ["a", "b", "c"])

    def test_a_killed_worker_under_no_allowed_failures(self):
        with mock.patch.object(cluster.scheduler, "allowed_failures", 0):
            outcome = self.run_and(lambda pid, _: os.kill(pid, signal.SIGKILL))
        self.assertIn("KilledWorker", outcome.plan.steps[1].error)

    def test_a_step_that_a_killed_worker_had_not_begun_runs_on_another(self):
        pids, go = client.run(os.getpid), (self.folder / "go").exists
        busy = [client.submit(wait_for, go, workers=[address], pure=False) for address in pids]
        self.addCleanup(client.cancel, busy)
        self.saved(step("a"))
        victim = min(pids)
        pool = client.get_executor(workers=[victim], allow_other_workers=True)
        wait_for(lambda: all(client.processing().values()))
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(self.planner.execute_plan, self.path, self.executor, pool=pool)
            wait_for(lambda: len(client.processing()[victim]) == 2)
            os.kill(pids[victim], signal.SIGKILL)
            (self.folder / "go").touch()
        wait_for(lambda: victim not in workers())
        self.assertEqual((running.result().code, self.executor.actions), ("completed", ["a"]))

    def test_a_retired_workers_step_is_not_run_again(self):
        def retire(pid, address):
            client.retire_workers([address], close_workers=False)
            os.kill(pid, signal.SIGKILL)  # so that its nanny brings a new one

        with mock.patch.object(cluster.scheduler, "allowed_failures", 0):
            outcome = self.run_and(retire)
        self.assertIn("after it had begun", outcome.plan.steps[1].error)

    def test_a_finished_step_whose_result_is_lost_is_not_run_again(self):
        def execute(action, parameters, log=self.executor):
            log(action, parameters)
            return DiesWhenSent() if log.actions == ["a"] else "a second result"

        self.saved(step("a"))
        outcome = self.run_saved(execute)
        self.assertEqual((statuses(outcome.plan), self.executor.actions), (["unknown"], ["a"]))
        self.assertIn("after it had begun", outcome.plan.steps[0].error)

    def test_identical_calls_all_run(self):
        # Two copies of one approved file, whose steps differ in nothing that Dask can see.
        self.saved(step("a", {"touch": "began", "wait_for": "go"}))
        pool = client.get_executor(pure=True, retries=5)
        with (
            mock.patch("task_planner.lifecycle.run.random_id", lambda: "one id"),
            mock.patch("task_planner.lifecycle.run.still_at_work", lambda _: set()),
            ThreadPoolExecutor(2) as threads,
        ):
            paths = [self.path, shutil.copy(self.path, self.folder / "copy.json")]
            execute = self.planner.execute_plan
            runs = [threads.submit(execute, path, self.executor, pool=pool) for path in paths]
            try:
                wait_for(lambda: self.executor.actions == ["a", "a"])
            finally:
                (self.folder / "go").touch()
        self.assertEqual([run.result().code for run in runs], ["completed"] * 2)

    def test_stolen_steps_run_once(self):
        # All go to one worker, which is stuck in the first until the other has taken the rest.
        names = [f"s{n}" for n in range(6)]
        first = step("first", {"wait_for": "go"}, depends_on=[])
        self.saved(first, *(step(name, {"touch": "go"}, depends_on=[]) for name in names))
        pool = client.get_executor(workers=[min(workers())], allow_other_workers=True)
        self.assertTrue(
            self.planner.execute_plan(self.path, self.executor, max_workers=7, pool=pool)
        )
        self.assertEqual(sorted(self.executor.actions), ["first", *names])

    def test_a_result_that_cannot_be_pickled_completes(self):
        self.saved(step("a"))
        outcome = self.run_saved(lambda *_: [current_step().step_id, threading.Lock()])
        self.assertEqual(outcome.results[0]["result"], ["a", {"$unstorable": "lock"}])

    def test_an_executor_that_cannot_travel_fails_without_needing_a_person(self):
        lock, module = threading.Lock(), types.ModuleType("only_here")
        exec("def execute(action, parameters): pass", vars(module))
        self.saved(step("a", max_retries=0))
        self.assertIn("could not be started", self.run_saved(lambda *_: lock).reason)
        with mock.patch.dict(sys.modules, only_here=module):
            self.assertIn("No module named 'only_here'", self.run_saved(module.execute).reason)
        self.assertTrue(self.run_saved())

    def test_a_closed_client_fails_without_needing_a_person(self):
        from dask.distributed import Client

        with Client(cluster, set_as_default=False) as closed:
            pool = closed.get_executor()
        outcome = self.planner.execute_plan(self.saved(step("a")), self.executor, pool=pool)
        self.assertEqual((outcome.code, self.executor.actions), ("failed", []))
