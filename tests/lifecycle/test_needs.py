"""What a plan needs from a person, and the listing of a folder."""

import os
from unittest import mock

from task_planner import TaskPlanner
from task_planner.lifecycle.folder import Folder
from task_planner.planner import context_of
from tests.lifecycle.test_cancelling import RUN, WAITING
from tests.lifecycle.test_votes import CONFIRMED, DELETE, READ, TWO
from tests.support import PlanTest, step, wait_for
from tests.systems import needs


class Needs(PlanTest):
    def assertNeeds(self, plan, needs, words=None, planner=None):
        summary = (planner or self.planner).get_execution_summary(plan)
        self.assertEqual(summary["needs"], needs, summary["reason"])
        self.assertIn(words, summary["reason"]) if needs else self.assertIsNone(summary["reason"])

    def ran(self, *steps):
        return self.planner.execute_plan(self.approved(*steps), self.executor).plan

    def test_approval(self):
        plan = self.pending(DELETE)
        self.assertNeeds(plan, "approval", "no approval")
        self.planner.approve_plan(plan)
        self.assertNeeds(plan, None)
        self.assertNeeds(plan, "approval", "1 of 2", TaskPlanner(policy=TWO))
        self.planner.approve_plan(plan, expires_in=-1)
        self.assertNeeds(plan, "approval", "expired")

    def test_review(self):
        self.assertNeeds(self.ran(READ, CONFIRMED), "review", "confirm")

    def test_resolution(self):
        self.assertNeeds(self.ran(step("a", {"raises": ["unknown"]})), "resolution", "is unknown")
        held = step("b", {"raises": ["error"]}, max_retries=0)
        self.assertNeeds(self.ran(held), "resolution", "failed")

    def test_revision(self):
        plan = self.pending(READ)
        self.assertNeeds(plan, "revision", "invalid", TaskPlanner(policy={"deny_actions": ["*"]}))
        self.assertNeeds(self.planner.reject_plan(plan, "ann", "Too soon"), "revision", "Too soon")
        plan.title = "Another"
        self.assertNeeds(plan, "revision", "edited")

    def test_nothing_once_it_has_ended(self):
        self.assertNeeds(self.ran(READ), None)
        self.assertNeeds(self.planner.cancel_plan(self.pending(READ)), None)

    def test_the_reason_is_masked(self):
        plan = self.pending(step("a", {"password": "hunter2hunter2"}))
        self.planner.reject_plan(plan, comment="It holds hunter2hunter2")
        self.assertNotIn("hunter2", self.planner.get_execution_summary(plan)["reason"])


class Listing(PlanTest):
    def setUp(self):
        super().setUp()
        self.listing = Folder(context_of(self.planner), self.folder)

    def rows(self):
        return [(entry.name, entry.needs) for entry in self.listing.refresh()]

    def test_those_that_need_a_person_come_first_and_no_file_breaks_it(self):
        self.planner.save_plan(self.approved(READ), self.folder / "a.json")
        self.planner.save_plan(self.pending(READ), self.folder / "z.json")
        text = (self.folder / "z.json").read_text()
        (self.folder / "wide.json").write_text(text, "utf-16")
        (self.folder / "cut.json").write_text(text[:200])
        (self.folder / "folder.json").mkdir()
        for name, data in {"steps": b"[]", "empty": b"", "binary": bytes(range(256))}.items():
            (self.folder / f"{name}.json").write_bytes(data)
        waiting = [("wide.json", "approval"), ("z.json", "approval")]
        self.assertEqual(self.rows(), [*waiting, ("cut.json", None), ("a.json", None)])
        self.assertIn("cut.json", self.listing.refresh()[2].problem)

    @needs("pipes and links")
    def test_a_pipe_is_not_read_and_a_link_is_not_followed(self):
        os.mkfifo(self.folder / "pipe.json")
        (self.folder / "link.json").symlink_to(self.saved(READ))
        self.assertEqual(self.rows(), [("plan.json", None)])

    def test_only_what_changed_is_read_again(self):
        self.saved(READ)
        (self.folder / "other.json").write_text("{}")
        self.rows()
        with mock.patch("builtins.open", side_effect=AssertionError("a file was read")):
            self.assertEqual(self.rows(), [("plan.json", None)])
        self.planner.reject_plan(self.path)
        self.assertEqual(self.rows(), [("plan.json", "revision")])
        self.path.unlink()
        self.assertEqual(self.rows(), [])

    def test_an_expiry_and_a_kill_show_though_they_change_no_file(self):
        self.saved(WAITING)
        process = self.python(RUN)
        wait_for((self.folder / "begun").exists)
        plan = self.pending(READ)
        self.planner.approve_plan(plan, expires_in=3600)
        self.planner.save_plan(plan, self.folder / "short.json")
        self.assertIn(("plan.json", None), self.rows())
        process.kill()
        process.wait()
        self.let_a_day_pass()
        self.assertEqual(self.rows(), [("plan.json", "resolution"), ("short.json", "approval")])
