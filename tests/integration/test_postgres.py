"""Needs TASK_PLANNER_TEST_POSTGRES: the DSN of a server on which it may create databases."""

import os
import unittest
import uuid
from concurrent.futures import ThreadPoolExecutor

from task_planner.storage.store import is_locked
from tests.integration.recipes import recipe, require, source
from tests.scenarios import InAsyncio, Scenarios
from tests.support import PlanTest, statuses, step, wait_for

RUNNER = """
import sys
from pathlib import Path
from task_planner import TaskPlanner
from tests.support import Scripted, wait_for

Path(f"ready {sys.argv[3]}").touch()
wait_for(Path("start").exists)
print(TaskPlanner().execute_plan(PostgresStore(*sys.argv[1:3]), Scripted(".")).code)
"""

dsn = None


def sql(where, statement):
    import psycopg

    with psycopg.connect(where, autocommit=True) as db:
        return db.execute(statement).rowcount


def setUpModule():
    global dsn
    require("psycopg")
    from psycopg.conninfo import make_conninfo

    server, name = os.environ.get("TASK_PLANNER_TEST_POSTGRES"), f"test_{uuid.uuid4().hex}"
    if not server:
        raise unittest.SkipTest("needs TASK_PLANNER_TEST_POSTGRES; .ci/integration sets it")
    sql(server, f"CREATE DATABASE {name}")
    unittest.addModuleCleanup(sql, server, f"DROP DATABASE {name} WITH (FORCE)")
    dsn = make_conninfo(server, dbname=name)
    sql(dsn, recipe("PostgreSQL", "SCHEMA"))


class InPostgres:
    def store(self):
        return recipe("PostgreSQL", "PostgresStore")(dsn, self.id())

    def place(self, plan):
        self.planner.save_plan(plan, store := self.store())
        return store


class Inline(InPostgres, Scenarios, PlanTest):
    pass


class Asyncio(InPostgres, InAsyncio, Scenarios, PlanTest):
    pass


class Runners(InPostgres, PlanTest):
    def runners(self, count):
        code = source("PostgreSQL") + RUNNER
        processes = [self.python(code, dsn, self.id(), n) for n in range(count)]
        wait_for(lambda: len(list(self.folder.glob("ready *"))) == count)
        (self.folder / "start").touch()
        return processes

    def stuck_in_b(self):
        slow = step("b", {"touch": "began", "wait_for": "go"})
        return self.place(self.approved(step("a"), slow, step("c")))

    def test_a_killed_runner_frees_the_lock_and_its_step_is_unknown(self):
        store = self.stuck_in_b()
        [runner] = self.runners(1)
        wait_for((self.folder / "began").exists)
        self.assertEqual(statuses(self.planner.load_plan(store))[1], "running")
        runner.kill()
        wait_for(lambda: not is_locked(store))
        self.assertRefused(self.planner.execute_plan(store, self.executor), "needs_review")
        self.planner.resolve_step(store, "b", done=True)
        self.assertTrue(self.planner.execute_plan(store, self.executor))
        self.assertEqual(self.executor.actions, ["a", "b", "c"])

    def test_of_racing_runners_one_runs(self):
        self.stuck_in_b()
        runners = self.runners(6)
        wait_for(lambda: sum(runner.poll() is not None for runner in runners) == 5)
        (self.folder / "go").touch()
        codes = sorted(runner.communicate(timeout=60)[0].strip() for runner in runners)
        self.assertEqual(codes, ["completed"] + ["locked"] * 5)
        self.assertEqual(self.executor.actions, ["a", "b", "c"])

    def test_a_runner_that_lost_its_connection_starts_and_writes_nothing_more(self):
        import psycopg

        store, other = self.stuck_in_b(), self.store()
        with ThreadPoolExecutor(1) as thread:
            first = thread.submit(self.planner.execute_plan, store, self.executor)
            try:
                wait_for((self.folder / "began").exists)
                sql(dsn, f"SELECT pg_terminate_backend({store.writer.info.backend_pid})")
                wait_for(lambda: not is_locked(other))
                # Taking the lock again through the same object would revive the first runner.
                self.assertRefused(self.planner.execute_plan(store, self.executor), "locked")
                self.planner.resolve_step(other, "b", done=True, result="by hand")
                written = other.load()
            finally:
                (self.folder / "go").touch()
            self.assertRaises(psycopg.OperationalError, first.result, 60)
        self.assertEqual((self.executor.actions, other.load()), (["a", "b"], written))
        results = self.planner.execute_plan(store, self.executor).results
        self.assertEqual([row["result"] for row in results], ["a done", "by hand", "c done"])

    def test_watching_never_makes_a_run_fail(self):
        store, seen = self.place(self.approved(*(step(f"s{n}") for n in range(100)))), set()
        [runner] = self.runners(1)
        while runner.poll() is None:
            seen.add(str(self.planner.load_plan(store).status))
        self.assertEqual(runner.communicate()[0], "completed\n")
        self.assertLessEqual(seen, {"approved", "running", "completed"})

    def test_any_text_is_kept(self):
        text = "'; -- %s \x00 \ud800 \u2028 é 🙂 \\"
        store = self.place(self.approved(step("a", {"returns": text})))
        self.assertTrue(self.planner.execute_plan(store, self.executor))
        self.assertEqual(self.planner.load_plan(store).steps[0].result, text)

    def test_a_missing_plan(self):
        self.assertRaises(FileNotFoundError, self.planner.load_plan, self.store())
