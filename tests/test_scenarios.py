import asyncio
import multiprocessing
import sqlite3
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager

from task_planner import PlanLockedError, TaskPlanner
from tests.scenarios import InAsyncio, Scenarios
from tests.support import MEMORY, PlanTest


class InFile(Scenarios):
    temp_root = MEMORY

    def place(self, plan):
        self.planner.save_plan(plan, self.path)
        return self.path


class Inline(Scenarios, PlanTest):
    pass


class InlineFile(InFile, PlanTest):
    temp_root = None  # a real disk


class SignedFile(InFile, PlanTest):
    def pending(self, *steps):
        self.planner = TaskPlanner(
            backoff=0, signing_key="a key", on_event=self.planner.on_event, policy=self.policy
        )
        return super().pending(*steps)


class Threads(InFile, PlanTest):
    def drive(self, target, max_workers=4, **options):
        return super().drive(target, max_workers=max_workers, **options)


class ThreadPool(Scenarios, PlanTest):
    @classmethod
    def setUpClass(cls):
        cls.pool = cls.make_pool()
        cls.addClassCleanup(cls.pool.shutdown)

    @staticmethod
    def make_pool():
        return ThreadPoolExecutor(2)

    def drive(self, target, **options):
        return super().drive(target, pool=self.pool, **options)


class ProcessPool(InFile, ThreadPool):
    @staticmethod
    def make_pool():
        return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


class AsyncioPlainExecutor(InAsyncio, InFile, PlanTest):
    pass


class AsyncioAsyncExecutor(InAsyncio, Scenarios, PlanTest):
    # A task that waits always sees its cancellation.
    test_a_late_return_settles_a_step_that_never_saw_the_signal = None

    def async_executor(self):
        async def execute(action, parameters):
            earlier = self.executor.begin(action, parameters)
            while "wait_for" in parameters and not (self.folder / parameters["wait_for"]).exists():
                await asyncio.sleep(0.002)
            return self.executor.end(action, parameters, earlier)

        return execute


class SqliteStore:
    """A store that has no files of its own kind: its lock is a transaction in a second database."""

    def __init__(self, path):
        self.path = str(path)
        self.sql("CREATE TABLE IF NOT EXISTS texts (kind TEXT, text TEXT)")

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            return db.execute(statement, values).fetchall()

    @contextmanager
    def lock(self, *, shared=False):
        with closing(sqlite3.connect(self.path + "-lock", timeout=0)) as db:
            try:
                db.execute("BEGIN" if shared else "BEGIN EXCLUSIVE")
                db.execute("SELECT * FROM sqlite_master").fetchall()
            except sqlite3.OperationalError:
                raise PlanLockedError("the plan is locked") from None
            yield

    def load(self):
        rows = self.sql("SELECT kind, text FROM texts ORDER BY rowid")
        return dict(rows).get("plan"), "".join(text for kind, text in rows if kind == "journal")

    def append(self, text):
        self.sql("INSERT INTO texts VALUES ('journal', ?)", text)

    def save(self, text):
        self.sql("INSERT INTO texts VALUES ('plan', ?)", text)


class OwnStore(Scenarios, PlanTest):
    temp_root = MEMORY

    def place(self, plan):
        store = SqliteStore(self.folder / "plans.db")
        self.planner.save_plan(plan, store)
        return store
