"""Pools whose `submit` raises. Dask has its own tests, in tests/integration."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from tests.support import PlanTest, statuses, step, wait_for


class Submit(PlanTest):
    def test_a_job_that_the_pool_took_before_it_raised_is_not_repeated(self):
        class Flaky(ThreadPoolExecutor):
            def submit(self, *arguments):
                super().submit(*arguments).result()
                raise ConnectionError("no answer")

        plan = self.approved(step("a", max_retries=3))
        with Flaky(1) as pool:
            self.planner.execute_plan(plan, self.executor, pool=pool)
        self.assertRefused(self.planner.execute_plan(plan, self.executor), "needs_review")
        self.assertEqual((statuses(plan), self.executor.actions), (["unknown"], ["a"]))

    def test_a_job_that_was_queued_without_a_thread_does_not_run_later(self):
        plan, error = self.approved(step("a")), RuntimeError("can't start new thread")
        with ThreadPoolExecutor(1) as pool:
            with mock.patch.object(threading.Thread, "start", side_effect=error):
                self.planner.execute_plan(plan, self.executor, pool=pool)
            wait_for(pool.submit(int).done)
        self.assertEqual((statuses(plan), self.executor.actions), (["unknown"], []))

    def test_a_pool_that_was_shut_down_fails_the_step_without_needing_a_person(self):
        plan, pool = self.approved(step("a", max_retries=0)), ThreadPoolExecutor(1)
        pool.shutdown()
        self.assertEqual(self.planner.execute_plan(plan, self.executor, pool=pool).code, "failed")
        self.assertTrue(self.planner.execute_plan(plan, self.executor))
