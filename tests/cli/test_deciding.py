"""Rejecting, voting, signing and cancelling on the command line, and the status of a folder."""

import os

from tests.cli.support import CliTest
from tests.lifecycle.test_cancelling import RUN
from tests.lifecycle.test_signatures import make_keys
from tests.lifecycle.test_votes import DELETE, READ, TWO
from tests.support import step, wait_for

EXECUTOR = ("--executor", "builtins:print")


class Deciding(CliTest):
    def test_reject(self):
        self.saved(READ)
        done = self.cli("reject", "plan.json", "--by", "ann", "--comment", "Not\x1b[2J today")
        self.assertIn(r"needs revision: it was rejected by 'ann': Not\x1b[2J today", done.out)
        self.assertIn("task-planner revise plan.json", done.err)
        done = self.cli("run", "plan.json", *EXECUTOR, "--json", code=3)
        self.assertEqual(
            (done.json["code"], done.json["summary"]["needs"]), ("rejected", "revision")
        )
        self.assertEqual(self.cli("show", "plan.json", "--json").json["rejection"]["by"], "ann")

    def test_an_expired_plan_does_not_show_as_plain_approved(self):
        self.planner.approve_plan(self.saved(READ), expires_in=-1)
        for command in (["status", "plan.json"], ["show", "plan.json"], ["status", "."]):
            done = self.cli(*command, code=3 if "." in command else 0)
            self.assertIn("needs approval: the approval has expired", " ".join(done.out.split()))

    def test_two_people_sign(self):
        keys = make_keys(type(self), "ann", "bob")
        lines = [f"{name} {(keys / f'{name}.pub').read_text()}" for name in ("ann", "bob")]
        signers = self.write("signers", "".join(lines))
        policy = ("--policy", self.write("policy.json", TWO | {"allowed_signers": signers}))
        self.planner.save_plan(self.pending(DELETE), self.path)
        self.assertIn("SSH key", self.cli("approve", "plan.json", *policy, "-y", code=3).err)
        for name, code in (("ann", 3), ("bob", 0)):
            signing = ("--by", name, "--ssh-key", str(keys / name))
            done = self.cli("approve", "plan.json", *policy, "-y", *signing)
            self.assertIn(f"signed approval by {name}", " ".join(done.out.split()))
            self.assertEqual("--ssh-key KEY" in done.err, bool(code))
            self.cli("run", "plan.json", *EXECUTOR, *policy, code=code)

    def test_cancel_waits_for_a_run(self):
        self.saved(step("a", {"touch": "begun", "wait_for": "plan.json.cancel"}), step("b"))
        self.python(RUN)
        wait_for((self.folder / "begun").exists)
        self.assertIn("--wait", self.cli("cancel", "plan.json", code=3).err)
        self.cli("cancel", "plan.json", "--wait", "30s", "--by", "ann")
        self.assertEqual((self.stored().history[-1]["by"], self.executor.actions), ("ann", ["a"]))

    def test_resolve_says_who(self):
        self.planner.execute_plan(self.saved(step("a", {"raises": ["unknown"]})), self.executor)
        self.cli("resolve", "plan.json", "a", "--done", "--by", "ann")
        self.assertRegex(self.cli("log", "plan.json").out, "step_completed .* by=ann")

    def test_a_folder_judges_each_plan_under_its_own_workspace(self):
        os.environ["TASK_PLANNER_STATE"] = str(self.folder / "state")
        for name in ("a", "b"):
            os.mkdir(name)
            self.planner.save_plan(self.pending(READ), f"{name}.json")
            self.cli("approve", f"{name}.json", "-y", "--workspace", name)
        self.cli("status", ".")
        self.assertIn("1 needs a person", self.cli("status", ".", "--workspace", "a", code=3).out)

    def test_the_status_of_a_folder(self):
        self.assertIn("0 plans", self.cli("status", ".").out)
        self.write("cut.json", self.saved(READ).read_text()[:200])
        self.assertIn("unreadable", self.cli("status", ".").out)
        self.planner.save_plan(self.pending(READ), "waiting.json")
        listed = self.cli("status", ".", "--json", code=3).json
        self.assertEqual([plan["needs"] for plan in listed["plans"]], ["approval", None])
        self.assertEqual(len(listed["unreadable"]), 1)
