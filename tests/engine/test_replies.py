"""What errors and odd values mean. tests/scenarios.py has a case of each kind for every driver."""

import contextlib
import sqlite3
import subprocess
import tarfile
import urllib.request
from concurrent.futures import Future
from multiprocessing.pool import ThreadPool
from types import SimpleNamespace

from task_planner import PermanentError
from tests.engine.dropping import Client
from tests.support import PlanTest, statuses, step


class Urllib(Client, PlanTest):
    def post(self, url, body):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        # Under Wine, a send that has no timeout can miss the reset, and block for ever.
        with opener.open(url, body, timeout=30) as reply:
            return reply.read()


class Meanings(PlanTest):
    def outcome_of(self, function):
        plan = self.approved(step("create_invoice", max_retries=1))
        self.planner.execute_plan(plan, lambda *_: function())
        return statuses(plan)[0], plan.steps[0].attempts

    def raising(self, error, during=None):
        def function():
            error.__context__ = during
            raise error

        return self.outcome_of(function)

    def test_the_error_that_was_being_handled_counts(self):
        for first in (BrokenPipeError(), ConnectionAbortedError(), TimeoutError()):
            self.assertEqual(self.raising(ConnectionRefusedError(), first), ("unknown", 1))
        self.assertEqual(self.raising(PermanentError(), BrokenPipeError()), ("failed", 1))
        self.assertEqual(self.raising(ValueError(), PermanentError()), ("failed", 2))

    def test_one_that_the_runs_caller_is_handling_does_not(self):
        try:
            raise ConnectionResetError
        except ConnectionResetError:
            self.assertEqual(self.raising(ValueError()), ("failed", 2))

    def test_an_executors_own_command_that_a_signal_ended_is_unknown(self):
        for code, meaning in ((-9, ("unknown", 1)), (143, ("unknown", 1)), (1, ("failed", 2))):
            error = subprocess.CalledProcessError(code, "bill")
            self.assertEqual(self.raising(error), meaning)
            self.assertEqual(self.raising(RuntimeError(), error), meaning)

    def test_other_errors_are_retried(self):
        circular = ValueError()
        circular.__cause__ = circular
        for error in (ConnectionError(), OSError("reset"), tarfile.ReadError(), circular):
            self.assertEqual(self.raising(error), ("failed", 2))

    def test_more_forms_of_work_that_has_not_happened(self):
        @contextlib.contextmanager
        def decorated():
            yield

        with ThreadPool(1) as pool:
            forms = [decorated(), map(print, "a"), pool.apply_async(int), [(n for n in "a")]]
            forms += [{Future()}, {Future(): "a"}, {"a": Future()}, filter(print, "a")]
            for value in forms:
                self.assertEqual(self.outcome_of(lambda value=value: value), ("unknown", 1))

    def test_such_work_counts_among_other_values_and_at_any_depth(self):
        for value in (
            [1, Future()],
            {"count": 2, "rows": (n for n in "ab")},
            {"jobs": [{"id": 1, "done": Future()}]},
            SimpleNamespace(sent=map(print, "a")),
        ):
            self.assertEqual(self.outcome_of(lambda value=value: value), ("unknown", 1))
        self.assertEqual(self.outcome_of(lambda: [1, object()]), ("completed", 1))

    def test_look_alikes_are_results(self):
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            values = [database.execute("SELECT 1"), [], {"resultType": "complete"}]
            values += [{"resultType": ["task"]}, {"task": {"task_id": 1, "status": "open"}}]
            for value in values:
                self.assertEqual(self.outcome_of(lambda value=value: value), ("completed", 1))
