"""Rejection, and approvals by several people."""

import json
import time

from task_planner import PlanError, PlanFormatError, PlanLockedError, TaskPlan, TaskPlanner
from tests.released import release
from tests.support import MEMORY, PlanTest, step, undo

TWO = {"approvals": {"destroy": 2}}
READ = step("read_file", {"path": "a.txt", "returns": "/srv/old"})
DELETE = step("delete_file", {"path": "/srv/a.txt"})
CONFIRMED = step("delete_file", {"path": "${read_file.result}"}, confirm=True)


class DecisionTest(PlanTest):
    temp_root = MEMORY
    policy = None

    def setUp(self):
        super().setUp()
        self.planner = TaskPlanner(policy=self.policy, backoff=0)

    def save(self, *steps):
        self.planner.save_plan(self.pending(*steps), self.path)

    def approve(self, *names, planner=None, **options):
        for name in names:
            self.assertTrue((planner or self.planner).approve_plan(self.path, name, **options))

    def assertNoVote(self, words, name, planner=None, **options):
        before = self.path.read_bytes()
        with self.assertLogs("task_planner") as logs:
            self.assertFalse((planner or self.planner).approve_plan(self.path, name, **options))
        self.assertIn(words, logs.output[0])
        self.assertEqual(self.path.read_bytes(), before)

    def execute(self, planner=None, **options):
        return (planner or self.planner).execute_plan(self.path, self.executor, **options)

    def assertWaits(self, code, words="", planner=None, **options):
        calls, outcome = self.executor.calls, self.execute(planner, **options)
        self.assertRefused(outcome, code)
        self.assertIn(words, outcome.reason)
        self.assertEqual(self.executor.calls, calls)

    def rewrite(self, change):
        """Edit the history as anybody could who can write the files."""

        def edit(data):
            change(data["history"])
            for seq, event in enumerate(data["history"], 1):
                event["seq"] = seq
            data.update(last_event=len(data["history"]), status="approved")

        self.edit_file(edit)
        self.journal.unlink(missing_ok=True)

    def assertOldCopyRefuses(self):
        done = release.cli("run", self.path, "--executor", "builtins:print", cwd=self.folder)
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("upgrade", done.stderr)


class Rejection(DecisionTest):
    def test_it_voids_the_approval_and_says_who_and_why(self):
        self.saved(DELETE)
        plan = self.planner.reject_plan(self.path, "ann", "Wrong\x1b[2J folder")
        self.assertEqual((plan.status, plan.approved_by), ("rejected", None))
        self.assertEqual(plan.history[-1]["comment"], "Wrong\x1b[2J folder")
        self.assertWaits("rejected", r"rejected by 'ann': Wrong\x1b[2J folder")

    def test_a_person_or_a_revision_clears_it_and_auto_approve_does_not(self):
        automatic = TaskPlanner(True)
        self.save(DELETE)
        self.planner.reject_plan(self.path)
        self.assertWaits("rejected", planner=automatic)
        for status in ("pending", "approved"):
            self.edit_file(lambda data, status=status: data.update(status=status))
            self.assertWaits("rejected", planner=automatic)
        self.approve("ann")
        self.planner.reject_plan(self.path)
        self.assertEqual(self.planner.revise_plan(self.path, [READ]).status, "pending")
        self.assertWaits("not_approved")
        self.planner.reject_plan(self.path)
        self.approve("ann")
        self.assertTrue(self.execute())

    def test_only_whoever_was_shown_it_clears_it(self):
        self.planner = TaskPlanner(policy=TWO)
        self.save(DELETE)
        for _ in range(2):
            before = self.planner.assess_plan(self.path).digest
            self.planner.reject_plan(self.path, "ann", "No")
            self.assertNoVote("rejected since", "bob", seen=before)
        self.approve("bob", "cy", seen=self.planner.assess_plan(self.path).digest)
        self.assertTrue(self.execute())

    def test_a_running_or_ended_plan_cannot_be_rejected(self):
        def reject(*_):
            self.assertRaises(PlanLockedError, self.planner.reject_plan, self.path)

        self.assertTrue(self.planner.execute_plan(self.saved(READ), reject))
        self.assertRaisesRegex(PlanError, "is completed", self.planner.reject_plan, self.path)

    def test_a_rejected_pause_is_shown_again(self):
        self.saved(READ, CONFIRMED)
        self.assertEqual(self.execute().code, "needs_review")
        self.planner.reject_plan(self.path)
        self.assertWaits("rejected")
        self.assertIn(
            "step.confirm", [f.code for f in self.planner.assess_plan(self.path).findings]
        )
        self.approve("ann")
        self.assertTrue(self.execute())

    def test_its_undo_needs_an_approval_which_after_a_cancellation_serves_nothing_else(self):
        self.saved(step("a", undo=undo("a")), step("b", {"raises": ["permanent"]}, undo="keep"))
        self.execute()
        self.planner.reject_plan(self.path)
        self.assertRefused(self.planner.rollback_plan(self.path, self.executor), "rejected")
        self.planner.cancel_plan(self.path)
        self.assertRefused(self.planner.rollback_plan(self.path, self.executor), "rejected")
        self.approve("ann")
        self.assertWaits("cancelled")
        self.assertTrue(self.planner.rollback_plan(self.path, self.executor))

    def test_it_stops_runs_under_save_as_even_between_two_steps(self):
        def reject(action, parameters):
            self.planner.reject_plan(self.path, "ann")
            return self.executor(action, parameters)

        self.saved(step("a"), step("b"))
        night = self.folder / "night.json"
        self.assertEqual(
            self.planner.execute_plan(self.path, reject, save_as=night).code, "rejected"
        )
        self.assertWaits("rejected", save_as=night)
        self.approve("ann")
        self.assertTrue(self.execute(save_as=night))
        self.assertEqual(self.executor.actions, ["a", "b"])

    def test_the_release_does_not_run_it(self):
        self.planner.reject_plan(self.saved(READ))
        self.assertOldCopyRefuses()

    def test_bad_arguments(self):
        plan = self.pending(READ)
        self.assertRaisesRegex(PlanFormatError, "rejected_by", self.planner.reject_plan, plan, " ")
        self.assertRaisesRegex(PlanFormatError, "comment", self.planner.reject_plan, plan, "a", 1)


class Votes(DecisionTest):
    policy = TWO

    def test_two_different_people_must_approve(self):
        self.save(DELETE)
        self.assertWaits("not_approved", "2 of 2 approvals are missing")
        self.approve("ann")
        self.assertEqual(self.planner.load_plan(self.path).status, "pending")
        for spelling in ("ann", " ANN ", "\uff41nn", "\ufeffann\u200b"):
            self.assertNoVote("has approved already", spelling)
        self.assertWaits("not_approved", "1 of 2 approvals is missing")
        self.approve("bob")
        self.assertEqual(self.planner.load_plan(self.path).status, "approved")
        self.assertTrue(self.execute())

    def test_how_many_a_plan_needs(self):
        deleting = {"action": "delete_file", "parameters": {"path": "b"}}
        write = step("write_file", {"path": "b"})
        for approvals, item, people in [
            ({"destroy": 2}, READ, 1),
            ({"destroy": 2}, write, 1),
            ({"destroy": 2}, write | {"undo": deleting}, 2),
            ({"write": 3, "destroy": 2}, step("frobnicate"), 3),
            ({"write": 2}, DELETE, 2),
            ({"destroy": 2.0, "unknown": 4}, DELETE, 2),
        ]:
            with self.subTest(approvals=approvals, item=item):
                planner, plan = TaskPlanner(policy={"approvals": approvals}), self.pending(item)
                for number in range(people):
                    self.assertRefused(planner.execute_plan(plan, self.executor), "not_approved")
                    self.assertTrue(planner.approve_plan(plan, f"person {number}"))
                self.assertTrue(planner.execute_plan(plan, self.executor))

    def test_the_runner_counts_for_itself(self):
        self.save(READ, CONFIRMED)
        lacking = TaskPlanner()
        self.approve("ann", "ann", planner=lacking)
        self.assertWaits("not_approved", "1 of 2")
        self.approve("bob", planner=lacking)
        self.assertEqual(self.execute().code, "needs_review")
        self.approve("ann", planner=lacking)
        self.assertWaits("not_approved", "1 of 2", lacking)
        self.approve("bob", planner=lacking)
        self.assertTrue(self.execute())

    def test_a_vote_binds_those_who_lack_the_policy(self):
        self.save(DELETE)
        self.approve("ann")
        self.assertWaits("not_approved", "1 of 2", TaskPlanner(True))
        self.assertNoVote("has approved already", "ann", TaskPlanner())
        self.assertOldCopyRefuses()

    def test_auto_approve_is_no_vote(self):
        automatic = TaskPlanner(True, policy={"approvals": {"destroy": 1}})
        self.assertTrue(automatic.execute_plan(self.pending(READ), self.executor))
        self.save(DELETE)
        self.assertWaits("not_approved", planner=automatic)
        self.assertNoVote("is no vote", "auto_approve")
        self.approve("auto_approve", planner=TaskPlanner())
        self.assertWaits("not_approved", "is no vote", automatic)

    def test_a_pause_needs_all_votes_again_but_the_rollback_does_not(self):
        self.save(step("a", undo=undo("a")), READ, CONFIRMED)
        self.approve("ann", "bob")
        self.assertEqual(self.execute().code, "needs_review")
        self.assertWaits("needs_review", "2 of 2")
        self.approve("bob")
        self.assertWaits("not_approved", "1 of 2")
        self.assertIn(
            "step.confirm", [f.code for f in self.planner.assess_plan(self.path).findings]
        )
        copy = TaskPlan.from_dict(self.planner.load_plan(self.path).to_dict())
        self.assertTrue(self.planner.rollback_plan(copy, self.executor))
        self.approve("cy")
        self.assertTrue(self.execute())

    def test_a_reference_that_raises_the_effect_without_a_warning_raises_the_number(self):
        find = step("read_file", {"returns": "purge"})
        act = step("sync_files", {"mode": "${read_file.result}"})
        quiet = {"action.operation": "note"}
        for people in (1, 2):
            policy = {"approvals": {"destroy": people}, "severity": quiet}
            planner, plan = TaskPlanner(True, policy=policy), self.pending(find, act)
            self.assertEqual(planner.execute_plan(plan, self.executor).code, "needs_review")
            self.assertIn("more approvals", planner.assess_plan(plan).findings[-1].message)
            for name in ("ann", "bob")[:people]:
                self.assertFalse(planner.execute_plan(plan, self.executor))
                self.assertTrue(planner.approve_plan(plan, name))
            self.assertTrue(planner.execute_plan(plan, self.executor))

    def test_a_rejection_or_a_revision_voids_the_votes(self):
        self.save(DELETE)
        self.approve("ann")
        self.planner.reject_plan(self.path)
        self.approve("bob")
        self.assertWaits("not_approved", "1 of 2", TaskPlanner(True, policy=TWO))
        self.planner.revise_plan(self.path, [DELETE])
        self.approve("ann")
        self.assertWaits("not_approved", "1 of 2")

    def test_each_vote_expires_by_itself(self):
        self.save(DELETE)
        self.approve("ann", expires_in=0.2)
        self.approve("bob")
        time.sleep(0.2)
        self.assertWaits("expired", "1 of 2")
        self.approve("ann")
        self.assertTrue(self.execute())

    def test_runs_under_save_as_need_them_all(self):
        self.save(DELETE)
        self.approve("ann")
        self.assertWaits("not_approved", "1 of 2", save_as=self.folder / "night.json")
        self.approve("bob")
        self.assertTrue(self.execute(save_as=self.folder / "night.json"))

    def test_a_key_does_not_vouch_for_votes_that_were_typed_before_it(self):
        keyed = TaskPlanner(policy=TWO, signing_key="k")
        plan = self.pending(DELETE)
        self.assertTrue(all(self.planner.approve_plan(plan, name) for name in ("x", "y")))
        self.planner.save_plan(plan, self.path)
        self.approve("ann", planner=keyed)
        self.assertWaits("not_approved", "1 of 2", keyed)
        signed, lines = self.path.read_bytes(), self.journal.read_text().splitlines(True)
        self.edit_file(lambda data: data.update(history=data["history"][:1], last_event=1))
        self.journal.write_text("".join(lines[:-1]))
        self.assertWaits("unsigned", planner=keyed)
        self.path.write_bytes(signed)
        self.approve("bob", planner=keyed)
        self.assertTrue(self.execute(keyed))

    def test_a_plan_with_one_approval_stays_format_1(self):
        self.saved(READ)
        self.assertEqual(json.loads(self.path.read_text())["format_version"], 1)

    def test_bad_policies(self):
        for policy, words in [
            ({"approvals": 2}, "must be a dict"),
            ({"approvals": {"destory": 2}}, "did you mean 'destroy'"),
            ({"approvals": {"destroy": 0}}, "number of people"),
            ({"approvals": {"destroy": True}}, "number of people"),
            ({"allowed_signers": ""}, "path of a file"),
        ]:
            self.assertRaisesRegex(PlanFormatError, words, TaskPlanner, policy=policy)
