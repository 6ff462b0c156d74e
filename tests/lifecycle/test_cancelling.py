"""Cancelling a plan that another process runs."""

import asyncio

from task_planner import PlanError, PlanFormatError, PlanLockedError, TaskPlanner
from tests.lifecycle.races import race
from tests.support import PlanTest, statuses, step, undo, wait_for

RUN = """
import sys
from task_planner import TaskPlanner
from tests.support import Scripted
print(TaskPlanner().execute_plan("plan.json", Scripted(".")).code)
"""
WAITING = step("a", {"touch": "begun", "wait_for": "go"}, undo=undo("a"))


class Cancelling(PlanTest):
    def start(self, *steps):
        self.saved(*steps)
        process = self.python(RUN)
        wait_for((self.folder / "begun").exists)
        return process

    def ask(self, planner=None, **options):
        with self.assertRaisesRegex(PlanLockedError, "starts nothing more"):
            (planner or self.planner).cancel_plan(self.path, "enough", wait=0, **options)

    def assertNoRequest(self):
        self.assertFalse((self.folder / "plan.json.cancel").exists())

    def test_the_step_in_flight_finishes_and_no_other_starts(self):
        process = self.start(WAITING, step("b"))
        self.assertRaises(PlanLockedError, self.planner.cancel_plan, self.path)
        self.assertNoRequest()
        self.ask(by="ann")
        (self.folder / "go").touch()
        plan = self.planner.cancel_plan(self.path, wait=30)
        self.assertEqual((plan.status, statuses(plan)), ("cancelled", ["completed", "pending"]))
        self.assertEqual((plan.history[-1]["by"], plan.history[-1]["reason"]), ("ann", "enough"))
        self.assertEqual(process.communicate()[0], "cancelled\n")
        self.assertNoRequest()
        self.assertTrue(self.planner.rollback_plan(self.path, self.executor))

    def test_the_request_outlasts_a_run_that_is_killed(self):
        process = self.start(WAITING | {"idempotent": True}, step("b"))
        self.ask()
        process.kill()
        process.wait()
        self.assertRefused(self.planner.execute_plan(self.path, self.executor), "cancelled")
        self.assertNoRequest()

    def test_it_does_not_reach_another_plan_at_that_path(self):
        process = self.start(WAITING, step("b"))
        self.ask()
        process.kill()
        process.wait()
        self.assertTrue(self.planner.execute_plan(self.saved(step("c")), self.executor))

    def test_a_plan_whose_last_step_was_in_flight_is_completed(self):
        self.assertTrue(self.planner.execute_plan(self.saved(step("a")), lambda *_: self.ask()))
        self.assertNoRequest()
        self.assertRaisesRegex(PlanError, "completed", self.planner.cancel_plan, self.path, wait=1)

    def test_under_asyncio_and_between_the_items_of_a_loop(self):
        async def execute(*_):
            self.ask()

        self.saved(step("a", {"n": "${item}"}, for_each=[1, 2]))
        outcome = asyncio.run(self.planner.execute_plan_async(self.path, execute))
        self.assertEqual((outcome.code, outcome.plan.status), ("cancelled", "cancelled"))
        self.assertEqual([item.status for item in outcome.plan.steps[0].items][1], "pending")

    def test_the_runners_key_does_not_vouch_for_a_name_that_came_without_it(self):
        self.planner = TaskPlanner(signing_key="k")
        for asking, name in ((self.planner, "ann"), (TaskPlanner(), "ann (without the key)")):
            self.saved(step("a"), step("b"))
            self.planner.execute_plan(self.path, lambda *_, p=asking: self.ask(p, by="ann"))
            self.assertEqual(self.planner.load_plan(self.path).history[-1]["by"], name)

    def test_a_running_object_cannot_be_asked(self):
        def cancel(*_):
            self.assertRaises(PlanLockedError, self.planner.cancel_plan, plan, wait=30)

        plan = self.approved(step("a"))
        self.assertTrue(self.planner.execute_plan(plan, cancel))

    def test_every_decision_says_who_made_it(self):
        plan = self.approved(step("a", {"raises": ["unknown"]}))
        self.planner.execute_plan(plan, self.executor)
        self.planner.resolve_step(plan, "a", done=False, by="ann")
        self.planner.reject_plan(plan, "bob")
        self.planner.cancel_plan(plan)
        self.assertEqual(
            [(event["type"], event["by"]) for event in plan.history if "by" in event],
            [
                ("approved", "user"),
                ("step_reset", "ann"),
                ("rejected", "bob"),
                ("cancelled", "user"),
            ],
        )

    def test_bad_arguments(self):
        for name, value in (("wait", -1), ("wait", "5"), ("wait", float("nan")), ("by", "")):
            with self.assertRaisesRegex(PlanFormatError, name):
                self.planner.cancel_plan(self.pending(step("a")), **{name: value})

    def test_no_step_starts_once_a_decision_has_returned(self):
        endings, late = race(self.folder, races=12, seed=1)
        self.assertEqual(late, 0, endings)
        self.assertIn(("cancel", "returned"), [ending[:2] for ending in endings])
