"""The command line under a workspace."""

import os
import shutil
import subprocess
import unittest
from unittest import mock

from task_planner import TaskPlanner
from task_planner.workspace import checkpoint
from tests.cli.support import CliTest, shell
from tests.support import step
from tests.systems import SH, require
from tests.workspace.support import TreeTest
from tests.workspace.test_plans import DIE_IN_STEP

WORKSPACE = ("--workspace", "project")


class Commands(TreeTest, CliTest):
    def run_plan(self, command, *options):
        require(SH)
        self.planner.save_plan(self.pending(shell("a", command)), self.path)
        advice = self.cli("approve", "plan.json", "--yes", *WORKSPACE).err
        self.assertIn("run plan.json --shell --workspace project", advice)
        return self.cli("run", "plan.json", "--shell", *WORKSPACE, *options)

    def test_run_list_rehearse_and_roll_back(self):
        self.write("logs/a.log")
        before = self.picture()
        self.run_plan("rm -r logs; echo new > b")
        self.assertRegex(
            self.cli("changes", "plan.json").out, r"step a\n +added +b\n +deleted +logs/a"
        )
        rows = self.cli("changes", "plan.json", "--json").json["changes"]
        self.assertEqual(rows[0], {"step_id": "a", "path": "b", "change": "added"})
        self.assertIn("--workspace", self.cli("rollback", "plan.json", "--shell", code=3).err)
        self.assertIn("logs/a.log", self.cli("rollback", "plan.json", "--dry-run", *WORKSPACE).out)
        self.write("b", "by hand")
        self.assertIn("--force", self.cli("rollback", "plan.json", *WORKSPACE, code=3).err)
        self.cli("rollback", "plan.json", "--force", *WORKSPACE)
        self.assertEqual(self.picture(), before)

    def test_undo_finds_the_workspace_from_a_folder_inside_it(self):
        self.assertIn("no change of", self.cli("undo", code=1).err)
        self.write("deep/a", "0")
        for text in "123":
            with self.workspace.record(f"write {text} with token=ghp_{'a1' * 18}"):
                self.write("deep/a", text)
        os.chdir(self.root / "deep")
        listed = self.cli("changes").out
        self.assertRegex(listed, r"2  write 2 .*\n +modified +deep/a")
        self.assertNotIn("a1a1", listed)
        self.assertIn("changed since", self.cli("undo", "1", code=3).err)
        self.assertIn("no change", self.cli("undo", "nine", code=2).err)
        for words, text in ((["undo"], "2"), (["undo", "4"], "3"), (["undo", "2", "--since"], "1")):
            self.cli(*words)
            self.assertEqual(self.read("deep/a"), text)

    def test_a_patch_masks_credentials_and_control_characters(self):
        key = "-----BEGIN {0}-----\n{1}\nc2VjcmV0\n-----END {0}-----\n".format(
            "PRIVATE KEY", "MIIE0wIBAAKCAQE7" * 4
        )
        self.write(".env", "SETTING=hunter2\n")
        with self.workspace.record("edit"):
            self.write(".env", "SETTING=hunter3\n")
            self.write("a.py", 'password = "hunter4x9z"\nprint("\x1b[2J")\n')
            self.write("notes", f"first\n{key}last\n")
            self.write("image", b"\0\1")
        patch = self.cli("changes", "--patch", *WORKSPACE).out
        for shown in ("-SETTING=••••\n+SETTING=••••", r"\x1b[2J", "+last", "b/image (file) differ"):
            self.assertIn(shown, patch)
        self.assertNotRegex(patch, "hunter|MIIE|c2Vj|\x1b")

    @unittest.skipUnless(shutil.which("patch"), "needs patch")
    def test_a_patch_of_plain_text_applies(self):
        self.write("a", "".join(f"\tline {n}\n" for n in range(30)) + "no end")
        self.write("b c", "one\n")
        before = self.picture(times=False)
        self.run_plan("sed 's/line 2/row/; s/end/stop/' a > c; mv c a; rm 'b c'; echo x > 'd e'")
        patch = self.cli("changes", "plan.json", "--patch").out
        subprocess.run(["patch", "-Rsp1"], input=patch, text=True, cwd=self.root, check=True)
        self.assertEqual(self.picture(times=False), before)

    def test_status_shows_what_a_killed_step_left_and_resolve_fixes_it(self):
        self.write("notes")
        self.planner = TaskPlanner(workspace=self.workspace)
        self.saved(step("tidy", undo="workspace"))
        self.python(DIE_IN_STEP).wait(60)
        shown = self.cli("status", "plan.json").out
        self.assertNotIn("not approved", shown)
        self.assertRegex(shown, "checkpoint of step tidy:\n +deleted +notes")
        self.cli("resolve", "plan.json", "tidy", "--done")
        self.cli("rollback", "plan.json", *WORKSPACE)
        self.assertEqual(self.read("notes"), "text")

    def test_a_long_checkpoint_shows_progress_and_a_folder_can_be_excluded(self):
        self.write("data/set/big")
        self.write("src/a")
        with mock.patch.object(checkpoint, "_QUIET_FOR", -1):
            done = self.run_plan("touch b", "--workspace-exclude", "data")
        self.assertIn("Took a checkpoint of 4 files", done.err)
