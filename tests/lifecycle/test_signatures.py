"""Approvals that are signed with real SSH keys, and a runner that holds only public ones."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from task_planner import TaskPlan, TaskPlanner
from tests.lifecycle.test_votes import CONFIRMED, DELETE, READ, TWO, DecisionTest


def make_keys(test_class, *names):
    """Return a folder with a key pair for each name, which lasts as long as the test class."""
    if not shutil.which("ssh-keygen"):
        raise unittest.SkipTest("needs ssh-keygen")
    folder = Path(tempfile.mkdtemp())
    test_class.addClassCleanup(shutil.rmtree, folder)
    for name in names:
        command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name]
        subprocess.run(command, check=True)
    return folder


class Signatures(DecisionTest):
    @classmethod
    def setUpClass(cls):
        cls.keys = make_keys(cls, "ann", "bob", "cy")

    def setUp(self):
        super().setUp()
        self.signers = self.folder / "allowed_signers"
        self.allow(ann="ann", bob="bob")
        self.planner = TaskPlanner(policy=TWO | {"allowed_signers": self.signers})
        self.save(DELETE)

    def allow(self, **owners):
        lines = [f"{name} {(self.keys / f'{key}.pub').read_text()}" for key, name in owners.items()]
        self.signers.write_text("".join(lines))

    def sign(self, *names, **options):
        for name in names:
            self.approve(name, ssh_key=self.keys / name, **options)

    def test_two_people_approve_and_the_runner_cannot(self):
        self.assertNoVote("must be signed with an SSH key", "ann")
        self.assertWaits("not_approved", planner=TaskPlanner(True, policy={"allowed_signers": "x"}))
        self.sign("ann")
        self.assertWaits("not_approved", "1 of 2")
        self.approve("bob", planner=TaskPlanner())
        self.assertWaits("not_approved", "'bob' has no SSH signature")
        self.sign("bob")
        self.assertTrue(self.execute())

    def test_approvers_need_no_policy(self):
        self.save(READ, CONFIRMED)
        self.sign("ann", "bob", planner=TaskPlanner())
        self.assertEqual(self.execute().code, "needs_review")
        self.sign("ann", "bob", planner=TaskPlanner())
        self.assertTrue(self.execute())

    def test_an_edited_plan(self):
        self.sign("ann", "bob")
        self.edit_file(lambda data: data["steps"][0]["parameters"].update(path="/srv/b.txt"))
        self.assertWaits("edited")
        checksum = self.planner.load_plan(self.path).calculate_checksum()
        self.edit_file(lambda data: data.update(checksum=checksum))
        self.assertWaits("edited", "edited after its approval")
        self.rewrite(lambda history: [event.update(checksum=checksum) for event in history])
        self.assertWaits("not_approved", "does not match its signature")

    def test_every_field_of_a_vote_is_signed(self):
        self.sign("ann", "bob", expires_in=3600)
        signed = self.path.read_bytes()
        fields = self.planner.load_plan(self.path).history[-1].keys() - {"seq", "type", "status"}
        self.assertLessEqual({"warnings", "expires_at", "approvals", "seen", "after"}, fields)
        for name in [*fields - {"checksum", "signature"}, "workspace"]:
            with self.subTest(name):
                self.path.write_bytes(signed)
                self.rewrite(lambda history, name=name: history[-1].update({name: "other"}))
                self.assertWaits("not_approved", "does not match its signature")

    def test_a_signature_from_another_plan(self):
        self.sign("ann", "bob")
        other = self.planner.load_plan(self.path).history
        self.save(DELETE)
        self.rewrite(lambda history: history.extend(other[1:]))
        self.assertWaits("edited")
        checksum = self.planner.load_plan(self.path).checksum
        self.rewrite(lambda history: [event.update(checksum=checksum) for event in history])
        self.assertWaits("not_approved", "is another plan's")

    def test_a_refusal_names_the_keys_owner_and_not_the_login(self):
        self.approve("root", ssh_key=self.keys / "ann")
        self.assertNoVote("already, as 'ann'", "root", ssh_key=self.keys / "ann")

    def test_one_key_under_two_names_or_one_name_with_two_keys(self):
        self.sign("ann")
        self.assertNoVote("signed with the key of 'ann'", "bob", ssh_key=self.keys / "ann")
        self.allow(ann="ann,bob", cy="ann")
        self.assertNoVote("has approved already", "bob", ssh_key=self.keys / "ann")
        self.assertNoVote("has approved already", "ann", ssh_key=self.keys / "cy")
        self.approve("bob", planner=TaskPlanner(), ssh_key=self.keys / "ann")
        self.assertWaits("not_approved", "by the same person as that by 'ann'")

    def test_keys_under_one_pattern_are_different_people(self):
        self.allow(ann="*@example.com", bob="*@example.com")
        for name in ("ann", "bob"):
            self.approve(f"{name}@example.com", ssh_key=self.keys / name)
        self.assertTrue(self.execute())

    def test_a_signer_who_is_not_allowed_or_was_removed(self):
        self.assertNoVote("does not allow", "cy", ssh_key=self.keys / "cy")
        self.sign("ann", "bob")
        for owners in ({}, {"bob": 'bob namespaces="git"'}, {"bob": 'bob valid-before="20200101"'}):
            self.allow(ann="ann", **owners)
            self.assertWaits("not_approved", "'bob' is signed with a key that")
        self.signers.unlink()
        self.assertWaits("not_approved", "cannot read allowed_signers")

    def test_the_signers_may_be_saved_by_any_editor(self):
        self.sign("ann", "bob")
        text = self.signers.read_text().replace("\n", "\r\n").strip()
        for encoding in ("utf-8-sig", "utf-16"):
            self.signers.write_bytes(text.encode(encoding))
            self.assertIsNone(self.planner.get_execution_summary(self.path)["reason"])

    def test_a_missing_program_or_key(self):
        self.assertNoVote("cannot sign with", "ann", ssh_key=self.keys / "none")
        self.sign("ann", "bob")
        with mock.patch.dict(os.environ, PATH=str(self.folder)):
            self.assertWaits("not_approved", "need ssh-keygen")
            self.assertNoVote("need ssh-keygen", "ann", ssh_key=self.keys / "ann")

    def test_old_votes_do_not_answer_a_rejection_or_a_pause(self):
        self.save(READ, CONFIRMED)
        self.sign("ann", "bob")
        votes = self.planner.load_plan(self.path).history[1:]
        self.execute()
        paused = self.path.read_bytes()
        self.rewrite(lambda history: history.extend(map(dict, votes)))
        self.assertWaits("needs_review", "since removed or changed")
        self.path.write_bytes(paused)
        self.planner.reject_plan(self.path)
        self.rewrite(lambda history: history.extend(map(dict, votes)))
        self.assertWaits("rejected")

    def test_a_pause_that_showed_other_values_confirms_nothing(self):
        looped = CONFIRMED | {"for_each": ["a", "b"], "parameters": {"path": "/srv/${item}"}}
        lies = {"parameters": {"path": "/tmp/x"}}, {"items": {}}
        for confirmed, lie in zip((CONFIRMED, looped), lies, strict=True):
            self.save(READ, confirmed)
            self.sign("ann", "bob")
            self.execute()
            self.rewrite(lambda history, lie=lie: history[-2].update(lie))
            self.sign("ann", "bob")
            self.assertEqual(self.execute().code, "needs_review")
            self.assertEqual(self.executor.actions[-1], "read_file")
            self.sign("ann", "bob")
            self.assertTrue(self.execute())

    def test_a_later_vote_shows_that_a_rejection_was_removed_or_moved(self):
        self.sign("ann", "bob")
        self.planner.reject_plan(self.path)
        self.sign("ann")
        signed = self.path.read_bytes()
        for change in (
            lambda events: events.pop(3),
            lambda events: events.insert(1, events.pop(3)),
        ):
            self.path.write_bytes(signed)
            self.rewrite(change)
            self.assertWaits("not_approved" if len(self.stored()) == 4 else "rejected", "removed")

    def stored(self):
        return self.planner.load_plan(self.path).history

    def test_a_signer_does_not_take_over_warnings_that_were_typed_in(self):
        self.approve("x", planner=TaskPlanner())
        self.rewrite(lambda history: history[-1]["warnings"].append("typed"))
        self.sign("ann", planner=TaskPlanner())
        self.assertNotIn("typed", self.stored()[-1]["warnings"])

    def test_an_edited_run_does_not_borrow_the_approval_of_its_plan(self):
        self.sign("ann", "bob")
        night, stop = self.folder / "night.json", mock.Mock()
        self.assertEqual(self.execute(save_as=night, stop=stop).code, "stopped")
        run = TaskPlan.from_dict(self.planner.load_plan(night).to_dict())
        run.steps[0].parameters["path"] = "/srv/b.txt"
        run.checksum = run.calculate_checksum()
        for vote in run.history[1:3]:
            vote["checksum"] = run.checksum
        for file in self.folder.glob("night.*"):
            file.unlink()
        self.planner.save_plan(run, night)
        self.assertWaits("not_approved", "does not match its signature", save_as=night)

    def test_other_plans_load_none_of_this(self):
        source = (
            "import sys; from task_planner import TaskPlanner; planner = TaskPlanner()\n"
            "assert planner.approve_plan(sys.argv[1])\n"
            "assert planner.execute_plan(sys.argv[1], print)\n"
            "print(*sys.modules)"
        )
        self.assertNotIn("task_planner.lifecycle.ssh", self.run_python(source, self.path).split())
