"""Plans under a workspace: recording, rollback, and what is honestly left."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from unittest import mock

from task_planner import PlanError, TaskPlanner
from task_planner.cli import shell_executor
from task_planner.workspace import Workspace, coverage
from tests.cli.support import shell
from tests.support import statuses, step
from tests.systems import KILLED, SH, WINDOWS, needs, require
from tests.workspace.support import TreeTest, changes, dump

DIE_IN_STEP = """
import os
from task_planner import TaskPlanner
from task_planner.workspace import Workspace

def delete_and_die(action, parameters):
    os.remove("project/notes")
    os.kill(os.getpid(), 9)

TaskPlanner(workspace=Workspace("project")).execute_plan("plan.json", delete_and_die)
"""
DIE_WITH_A_LOG = """
import os, sqlite3
db = sqlite3.connect("app.db")
db.executescript("CREATE TABLE t (x); PRAGMA journal_mode = WAL; INSERT INTO t VALUES (1)")
os._exit(0)
"""


def undone_by(command):
    return {"action": "shell", "parameters": {"command": command}}


class WorkspacePlanTest(TreeTest):
    def setUp(self):
        super().setUp()
        self.planner = TaskPlanner(backoff=0, workspace=self.workspace)
        for name in ("logs/a.log", "logs/b.log", "notes"):
            self.write(name, name)
        self.before = self.picture()

    def run_plan(self, *steps, code="completed", **options):
        require(SH)
        outcome = self.planner.execute_plan(self.saved(*steps), shell_executor, **options)
        self.assertEqual(outcome.code, code, outcome.reason)
        return outcome

    def roll_back(self, code="rolled_back", executor=None, **options):
        outcome = self.planner.rollback_plan(self.path, executor, **options)
        self.assertEqual(outcome.code, code, outcome.reason)
        self.assertEqual(outcome.success, code in ("rolled_back", "already_rolled_back", "dry_run"))
        return outcome


class Recording(WorkspacePlanTest):
    def test_a_rollback_needs_no_undo_and_no_executor(self):
        self.run_plan(
            shell("clear", "rm -r logs"), shell("edit", "echo x > notes"), shell("l", "ls")
        )
        expected = [("clear", "logs/a.log", "deleted"), ("clear", "logs/b.log", "deleted")]
        expected += [("edit", "notes", "modified")]
        rows = [dict(zip(("step_id", "path", "change"), row, strict=True)) for row in expected]
        self.assertEqual(self.planner.get_changes(self.path), rows)
        plan = self.roll_back().plan
        self.assertEqual(statuses(plan), ["rolled_back", "rolled_back", "completed"])
        self.assertEqual(self.picture(), self.before)
        self.roll_back("already_rolled_back")

    @needs(SH)
    def test_every_driver_records(self):
        steps = [shell("a", "rm notes", depends_on=[]), shell("b", "mv logs old", depends_on=[])]
        with ThreadPoolExecutor(2) as threads, ProcessPoolExecutor(2) as processes:
            for options in ({}, {"pool": threads}, {"pool": processes}):
                for is_async in (False, True):
                    plan = self.approved(*steps)
                    run = self.planner.execute_plan_async if is_async else self.planner.execute_plan
                    outcome = run(plan, shell_executor, max_workers=2, **options)
                    self.assertTrue(asyncio.run(outcome) if is_async else outcome)
                    self.assertEqual(os.listdir(self.root), ["old"])
                    self.assertTrue(asyncio.run(self.planner.rollback_plan_async(plan)))
                    self.assertEqual(self.picture(), self.before)

    def test_steps_in_a_pool_that_may_be_elsewhere_are_not_covered(self):
        with ThreadPoolExecutor(1) as threads, self.assertLogs("task_planner") as logs:
            elsewhere = type("Cluster", (Executor,), {"submit": threads.submit})()
            self.run_plan(shell("a", "rm notes"), pool=elsewhere)
        self.assertIn("does not cover", logs.output[0])
        self.roll_back("partly_rolled_back")

    def test_a_step_that_only_reads_takes_no_checkpoint(self):
        self.run_plan(shell("look", "cat notes"))
        self.assertEqual(self.planner.get_changes(self.path), [])
        self.roll_back()
        self.assertFalse(self.state.exists())

    def test_without_a_checkpoint_the_step_does_not_start(self):
        self.state.write_text("in the way")
        outcome = self.run_plan(shell("a", "rm notes"), code="no_checkpoint")
        self.assertEqual((statuses(outcome.plan), self.picture()), (["pending"], self.before))
        self.state.unlink()
        self.assertTrue(self.planner.execute_plan(self.path, shell_executor))

    def test_a_change_spans_all_attempts_of_a_step_that_failed(self):
        flaky = shell("a", "echo more >> notes; false", max_retries=2)
        self.run_plan(flaky, code="rolled_back", rollback_on_error=True)
        self.assertEqual(self.picture(), self.before)
        self.assertEqual(changes(self.planner.get_changes(self.path)), {"notes": "modified"})

    def test_what_a_replaced_step_did_is_restored_too(self):
        self.run_plan(shell("a", "rm notes; false"), code="failed")
        self.planner.revise_plan(self.path, [shell("b", "rm -r logs")])
        self.planner.approve_plan(self.path)
        self.assertTrue(self.planner.execute_plan(self.path, shell_executor))
        self.roll_back()
        self.assertEqual(self.picture(), self.before)

    def test_each_item_of_a_loop_has_its_own_change(self):
        self.run_plan(shell("clear", "rm ${item}", for_each=["logs/a.log", "notes"]))
        rows = [(row["step_id"], row["path"]) for row in self.planner.get_changes(self.path)]
        self.assertEqual(rows, [("clear[0]", "logs/a.log"), ("clear[1]", "notes")])
        self.assertEqual(statuses(self.roll_back().plan), ["rolled_back"])
        self.assertEqual(self.picture(), self.before)

    def test_a_plan_inside_the_tree_is_no_change_and_survives_its_own_clean_up(self):
        self.path = self.root / "plan.json"
        self.run_plan(
            shell("a", "echo x > notes"), shell("b", "rm -r ./*"), shell("c", "touch new")
        )
        paths = {
            row["path"] for row in self.planner.get_changes(self.path) if row["step_id"] == "a"
        }
        self.assertEqual(paths, {"notes"})
        self.roll_back()
        now = {path: entry for path, entry in self.picture().items() if "plan.json" not in path}
        self.assertEqual(now, self.before)
        self.assertEqual(self.planner.load_plan(self.path).status, "rolled_back")


class Approval(WorkspacePlanTest):
    @needs(SH)
    def test_it_holds_only_under_the_same_root(self):
        self.saved(shell("a", "rm notes"))
        self.assertEqual(json.loads(self.path.read_text())["format_version"], 2)
        for planner in (TaskPlanner(), TaskPlanner(workspace=Workspace(self.root / "logs"))):
            outcome = planner.execute_plan(self.path, shell_executor)
            self.assertRefused(outcome, "needs_review")
            self.assertIn(str(self.root), outcome.reason)
        self.assertTrue(self.planner.execute_plan(self.path, shell_executor))
        self.assertRefused(TaskPlanner().rollback_plan(self.path), "needs_review")
        self.assertRaisesRegex(PlanError, "workspace", TaskPlanner().get_changes, self.path)

    def test_only_a_step_that_is_not_covered_cannot_be_rolled_back(self):
        self.write("app/node_modules/x")
        steps = [shell("a", "rm -r logs"), shell("b", "rm -r app"), shell("c", "rm ../x")]
        steps += [shell("d", "git clean -fd"), shell("e", "git clean -fd", undo="workspace")]
        for planner, expected in ((self.planner, "bcd"), (TaskPlanner(), "abcde")):
            findings = planner.assess_plan(self.pending(*steps)).findings
            final = [f.step_id for f in findings if f.code == "rollback.none"]
            self.assertEqual(final, list(expected))

    def test_a_file_that_the_plan_made_does_not_make_it_need_review(self):
        self.planner.workspace = Workspace(self.root, max_file_bytes=10)
        steps = shell("a", "cat notes notes notes > big"), shell("b", "cat ../go")
        self.run_plan(*steps, shell("c", "rm big"), code="failed")
        (self.folder / "go").touch()
        self.assertIsNone(self.planner.get_execution_summary(self.path)["needs"])
        self.assertNotIn("needs review", self.planner.render_plan(self.path))
        self.assertTrue(self.planner.execute_plan(self.path, shell_executor))

    def test_covered_means_understood_and_inside(self):
        self.write(".git/HEAD")
        self.write("node_modules/x.js")
        covered = ["cp notes .", "mkdir -p logs", "rm out", "rm -r *.txt", "mkdir a; cd a; touch b"]
        covered += ["find . -name '*.log' -delete", "sqlite3 a.db 'DELETE FROM t'", "mv logs/* ."]
        others = ["rm -r .", "rm -r *", "cd missing; rm x", "python x.py", "rm ~/x"]
        others += ["find . -name '*.js' -delete", "cp notes node_modules", "rm $X"]
        if WINDOWS:
            others += ["rm -r .GIT", "rm -r .git.", "rm Node_Modules/x.js", "rm -r NODE_MODULES"]
        else:
            (self.root / "out").symlink_to(self.folder)
            others += ["echo > out/x", "rm out/*"]
        footprint = self.planner.safety_validator.footprint
        found = [
            command
            for command in covered + others
            if coverage.is_covered(self.workspace, footprint("shell", {"command": command}))
        ]
        self.assertEqual(found, covered)


class RollingBack(WorkspacePlanTest):
    def test_a_conflict_touches_nothing_and_calls_no_undo_until_it_is_forced(self):
        self.run_plan(
            shell("a", "echo x > notes"), shell("b", "mkdir d", undo=undone_by("rmdir d"))
        )
        self.write("notes", "by hand")
        edited, history = self.picture(), self.planner.load_plan(self.path).history
        self.assertIn("notes", self.roll_back("conflict", shell_executor).reason)
        self.assertEqual(self.picture(), edited)
        self.assertEqual(self.planner.load_plan(self.path).history, history)
        self.roll_back(executor=shell_executor, force=True)
        self.assertEqual(self.picture(times=False).keys(), self.before.keys())
        self.assertEqual(self.read("notes"), "notes")
        self.workspace.undo()
        self.assertEqual(self.read("notes"), "by hand")

    def test_restores_and_undo_actions_take_turns_last_step_first(self):
        seen = self.folder / "seen"
        second = shell("b", "echo 2 >> notes", undo=undone_by(f"cp notes {seen}; echo u > notes"))
        self.run_plan(shell("a", "echo 1 > notes"), second, shell("c", "echo 3 >> notes"))
        self.roll_back(executor=shell_executor)
        self.assertEqual((seen.read_text(), self.picture()), ("1\n2\n", self.before))

    def test_a_kept_step_stays_and_so_does_one_that_overlapped_it(self):
        kept = shell("a", "touch kept", undo="keep", depends_on=[])
        later = shell("c", "rm -r logs", depends_on=["a", "b"])
        self.run_plan(kept, shell("b", "rm notes", depends_on=[]), later, max_workers=2)
        self.assertIn("step b were not restored", self.roll_back("partly_rolled_back").reason)
        self.assertEqual(sorted(os.listdir(self.root)), ["kept", "logs"])

    def test_a_failed_step_with_an_undo_action_is_not_said_to_be_restored(self):
        self.run_plan(shell("a", "rm notes; false", undo=undone_by("touch notes")), code="failed")
        reason = self.roll_back("partly_rolled_back", shell_executor).reason
        self.assertTrue(reason.startswith("the files of step a were not restored"), reason)

    def test_the_change_of_a_step_that_overlapped_is_not_called_someone_elses(self):
        made = shell("a", "touch new", undo=undone_by("rm new"), depends_on=[])
        self.run_plan(made, shell("b", "rm notes", depends_on=[]), max_workers=2)
        self.assertNotIn("left alone", self.roll_back(executor=shell_executor).reason)
        self.assertEqual(self.picture(), self.before)

    def test_the_other_name_of_a_file_that_was_edited_in_place_is_restored_too(self):
        os.link(self.root / "notes", self.root / "twin")
        before = self.picture()
        self.run_plan(shell("a", "echo more >> notes"))
        self.roll_back()
        self.assertEqual(self.picture(), before)

    def test_an_edit_of_a_file_with_a_name_that_is_not_covered_is_not_covered(self):
        os.link(self.root / "notes", self.folder / "outside")
        os.link(self.write("node_modules/x"), self.root / "logs/x")
        footprint = self.planner.safety_validator.footprint
        covered = ["rm notes", "mv notes logs", "mv logs/a.log notes", "cp notes copy"]
        for command in [*covered, "echo > notes", "cp logs/a.log logs/x", "chmod -R 700 logs"]:
            found = coverage.is_covered(self.workspace, footprint("shell", {"command": command}))
            self.assertEqual(found, command in covered, command)
        self.run_plan(shell("a", "echo more >> notes"))
        self.roll_back("partly_rolled_back")
        self.assertEqual(self.read("notes"), "notes")

    def test_a_copy_that_keeps_its_git_folder_is_not_called_rolled_back(self):
        self.write("logs/.git/HEAD")
        self.run_plan(shell("a", "cp -r logs copy"))
        self.assertRegex(self.roll_back("partly_rolled_back").reason, "not restored: copy/.git$")
        self.assertEqual(os.listdir(self.root / "copy"), [".git"])

    def test_what_was_moved_in_has_no_other_copy_and_stays(self):
        (self.folder / "report").write_text("only copy")
        self.write("venv/photos/a", "only photo")
        moves = "mv ../report logs; mv venv/photos kept; mv notes n2; echo > ../t; mv ../t new"
        self.run_plan(shell("a", moves))
        self.assertRegex(self.roll_back("partly_rolled_back").reason, "own: kept, logs/report$")
        self.assertEqual(
            self.picture().keys() - self.before.keys(), {"logs/report", "kept", "kept/a", "venv"}
        )

    def test_it_stays_also_if_it_was_moved_on(self):
        self.write("../report", "only copy")
        self.write("../photos/a", "only photo")
        self.run_plan(
            shell("a", "mv ../report r1 && mv r1 r2 && mv ../photos ."),
            shell("b", "mv r2 r3; mkdir new; mv photos/a new; rmdir photos; mv notes n2"),
        )
        self.assertRegex(self.roll_back("partly_rolled_back").reason, "own: new/a, r3$")
        self.assertEqual(self.picture().keys() ^ self.before.keys(), {"new", "new/a", "r3"})

    @needs(SH)
    def test_a_database_and_its_log_are_one_file_to_a_step(self):
        for command, change in (("rm app.db-wal", "modified"), ("rm app.db", "deleted")):
            with self.subTest(command):
                subprocess.run([sys.executable, "-c", DIE_WITH_A_LOG], cwd=self.root, check=True)
                plan = self.planner.create_plan("Tidy", "", [shell("a", command)])
                self.planner.approve_plan(plan)
                self.planner.execute_plan(plan, shell_executor)
                expected = [{"step_id": "a", "path": "app.db", "change": change}]
                self.assertEqual(self.planner.get_changes(plan), expected)
                self.assertEqual(self.planner.rollback_plan(plan).code, "rolled_back")
                self.assertIn('INSERT INTO "t" VALUES(1);', dump(self.root / "app.db"))
                os.remove(self.root / "app.db")

    def test_a_file_that_a_plan_replaced_is_named_as_not_restored(self):
        self.run_plan(shell("a", f"cp {self.path} new.json; cp {self.path} notes"))
        row = {"step_id": "a", "path": "notes", "change": "modified", "covered": False}
        self.assertEqual(self.planner.get_changes(self.path), [row])
        self.assertIn("not restored: notes", self.roll_back("partly_rolled_back").reason)

    def test_a_plan_that_went_on_under_more_exclusions_is_restored_whole(self):
        steps = shell("a", "touch logs/new"), shell("b", "cat ../go"), shell("c", "touch new")
        self.run_plan(*steps, code="failed")
        (self.folder / "go").touch()
        narrow = TaskPlanner(workspace=Workspace(self.root, exclude=["logs"]))
        self.assertTrue(narrow.execute_plan(self.path, shell_executor))
        self.roll_back()
        self.assertEqual(self.picture(), self.before)

    def test_a_look_under_other_exclusions_during_a_step_makes_nothing_new(self):
        self.run_plan(shell("a", "touch new"))
        other = Workspace(self.root, exclude=["logs"])
        with self.workspace.record("edit") as edit:
            self.write("notes", "edited")
            with other.record("look"):
                pass
        self.assertEqual(changes(self.workspace.history()[1]["changes"]), {"notes": "modified"})
        self.workspace.undo(edit)
        self.roll_back()
        self.assertEqual(self.picture(), self.before)

    def test_a_step_that_is_not_understood_is_only_partly_rolled_back(self):
        self.run_plan(shell("a", "rm notes"), shell("b", "$(echo rm) -r logs"))
        for _ in range(2):
            outcome = self.roll_back("partly_rolled_back")
            self.assertEqual(statuses(outcome.plan), ["rolled_back", "completed"])
            self.assertEqual([row["success"] for row in outcome.results], [True, False])
            self.assertEqual(self.picture(), self.before)

    def test_so_is_a_python_file_whose_imports_may_do_more_than_it_shows(self):
        self.write("migrate.py", "import shutil\nshutil.rmtree('logs')\n")
        self.write("shutil.py", "def rmtree(path):\n    open('notes', 'w').close()\n")
        before = self.picture()
        self.run_plan(shell("a", "python3 -B migrate.py"))
        self.roll_back("partly_rolled_back")
        self.assertEqual(self.picture(), before)

    def test_a_step_can_claim_to_be_covered_but_not_for_what_was_seen_to_be_lost(self):
        self.run_plan(shell("a", "$(echo rm) -r logs", undo="workspace"))
        self.roll_back()
        self.write("node_modules/x")
        self.path = self.folder / "second.json"
        self.run_plan(shell("a", "$(echo rm) -r node_modules", undo="workspace"))
        self.assertIn("not restored: node_modules", self.roll_back("partly_rolled_back").reason)

    def test_a_write_through_a_link_that_the_step_made_is_not_covered(self):
        self.run_plan(shell("a", "ln -s .. up && echo x > up/outside"))
        self.roll_back("partly_rolled_back")

    def test_nor_is_one_through_a_link_that_is_gone_again(self):
        outside = self.folder / "outside"
        (self.root / "logs/out").symlink_to(outside)
        for number, command in enumerate(
            (
                "ln -s ../outside l && echo x > l && rm l",
                "ln -sf ../outside l && cp notes l && rm l",
                "ln ../outside l && echo x >> l && rm l",
                "ln -s .. up && echo x > up/outside && rm up",
                "ln -s ../outside . && echo x > outside && rm outside",
                "ln -s ../outside l && mv l m && echo x > m && rm m",
                "mv logs/out l && echo x > l && rm l",
                "cp -a logs copy && echo x > copy/out && rm -r copy",
                "mkdir d && cp -a logs d && echo x > d/logs/out && rm -r d",
            )
        ):
            with self.subTest(command):
                outside.write_text("before")
                self.path = self.folder / f"{number}.json"
                self.run_plan(shell("a", command))
                self.assertNotEqual(outside.read_text(), "before")
                self.roll_back("partly_rolled_back")

    def test_what_such_a_link_led_to_in_the_tree_is_restored(self):
        self.run_plan(shell("a", "ln -s notes l && echo x > l && rm l"))
        self.roll_back("partly_rolled_back")
        self.assertEqual(self.picture(), self.before)

    def test_a_link_that_is_only_made_and_a_copy_that_is_edited_are_covered(self):
        links = shell("a", "ln -s notes l && ln -s notes m && rm m")
        self.run_plan(links, shell("b", "cp -r logs copy && echo x >> copy/a.log"))
        self.roll_back()
        self.assertEqual(self.picture(), self.before)

    def test_a_file_that_is_named_like_a_restores_own_is_kept(self):
        for name in (".task-planner-restore.tmp", "logs/.task-planner-restore.tmp"):
            self.write(name, "mine")
        before = self.picture()
        self.run_plan(shell("a", "rm -r logs notes"))
        self.roll_back()
        self.assertEqual(self.picture(), before)

    def test_a_checkpoint_that_failed_is_the_reason_for_a_review(self):
        self.planner.workspace = Workspace(self.root, max_store_bytes=5)
        self.run_plan(shell("a", "rm notes"), code="no_checkpoint")
        summary = self.planner.get_execution_summary(self.path)
        self.assertEqual((summary["status"], summary["needs"]), ("needs_review", "review"))
        self.assertRegex(summary["reason"], "step a was not started.*max_store_bytes")
        self.planner.workspace = self.workspace
        self.assertTrue(self.planner.execute_plan(self.path, shell_executor))
        self.assertIsNone(self.planner.get_execution_summary(self.path)["reason"])

    def test_a_dry_run_tells_of_the_steps_that_a_revision_replaced(self):
        self.run_plan(shell("a", "rm notes && cat gone"), code="failed")
        for number, new_id in enumerate("ab"):
            self.planner.revise_plan(self.path, [shell(new_id, f"mkdir d{number}")])
            self.planner.approve_plan(self.path)
            (row,) = self.roll_back("dry_run", dry_run=True).results
            self.assertEqual((row["step_id"], row["status"], row["success"]), ("a", "failed", True))
            self.assertEqual(row["result"]["changes"], [{"path": "notes", "change": "added"}])
        self.roll_back()
        self.assertEqual(self.picture(), self.before)

    def test_a_dry_run_does_not_count_a_new_undo_for_the_step_that_was_replaced(self):
        self.run_plan(shell("a", "touch ../outside && cat gone"), code="failed")
        self.planner.revise_plan(self.path, [shell("a", "mkdir d", undo=undone_by("rmdir d"))])
        self.planner.approve_plan(self.path)
        self.assertTrue(self.planner.execute_plan(self.path, shell_executor))
        self.assertIn("may leave effects of step a", self.roll_back("dry_run", dry_run=True).reason)
        self.roll_back("partly_rolled_back", shell_executor)

    def test_a_change_outside_a_known_footprint_is_listed_and_left_alone(self):
        def meanwhile(event):
            if event["type"] == "step_started":
                self.write("notes", "by hand")

        self.planner.on_event = meanwhile
        self.run_plan(shell("a", "rm -r logs"))
        row = {"step_id": None, "path": "notes", "change": "modified"}
        self.assertIn(row, self.planner.get_changes(self.path))
        self.assertIn("left alone", self.roll_back().reason)
        self.assertEqual([self.read("notes"), self.read("logs/a.log")], ["by hand", "logs/a.log"])

    def test_a_dry_run_tells_what_would_happen(self):
        self.run_plan(shell("a", "rm notes"), shell("b", "mkdir d", undo=undone_by("rmdir d")))
        ran, text = self.picture(), self.path.read_text()
        first, second = (row["result"] for row in self.roll_back("dry_run", dry_run=True).results)
        self.assertEqual(first["changes"], [{"path": "notes", "change": "added"}])
        self.assertEqual(
            (second["would_run"], second["parameters"]), (True, {"command": "rmdir d"})
        )
        self.assertEqual((self.picture(), self.path.read_text()), (ran, text))
        self.write("notes", "by hand")
        self.assertIn("changed since: notes", self.roll_back("dry_run", dry_run=True).reason)

    def test_a_dry_run_needs_no_workspace(self):
        self.planner = TaskPlanner()
        plan = self.approved(step("a", undo={"action": "u"}), step("b"))
        self.planner.execute_plan(plan, self.executor)
        outcome = self.planner.rollback_plan(plan, self.executor, dry_run=True)
        rows = [(row["success"], row["result"]["would_run"]) for row in outcome.results]
        self.assertEqual(
            (rows, self.executor.actions), ([(True, True), (False, False)], ["a", "b"])
        )
        self.assertIn("step b", outcome.reason)

    def test_a_rollback_whose_checkpoint_is_gone_touches_nothing(self):
        self.run_plan(shell("a", "rm notes"), shell("b", "mkdir d", undo=undone_by("rmdir d")))
        ran = self.picture()
        Workspace(self.root, max_store_bytes=1).prune()
        self.assertIn("gone", self.roll_back("no_checkpoint", shell_executor, force=True).reason)
        shutil.rmtree(self.state)
        for _ in range(3):  # a new store gives out the same numbers again
            with self.workspace.record("other work"):
                pass
        self.roll_back("no_checkpoint", shell_executor)
        self.assertEqual(self.picture(), ran)

    def test_a_store_that_was_begun_anew_does_not_stand_in_for_the_one_that_is_gone(self):
        steps = shell("a", "rm notes"), shell("b", "cat ../go"), shell("c", "rm -r logs")
        self.run_plan(*steps, code="failed")
        shutil.rmtree(self.workspace.store)
        (self.folder / "go").touch()
        self.assertTrue(self.planner.execute_plan(self.path, shell_executor))
        self.assertIn("step a is gone", self.roll_back("no_checkpoint").reason)
        self.assertEqual(os.listdir(self.root), [])

    def test_a_new_file_that_a_person_turned_into_a_folder_is_a_conflict(self):
        self.run_plan(shell("a", "touch new; rm notes"))
        os.remove(self.root / "new")
        self.write("new/mine")
        self.assertIn("changed since: new", self.roll_back("conflict").reason)
        self.roll_back(force=True)
        self.assertEqual((self.read("new/mine"), self.read("notes")), ("text", "notes"))

    def test_an_unfinished_plan_is_not_pruned_until_it_is_cancelled(self):
        self.run_plan(shell("a", "rm notes; false"), code="failed")
        with mock.patch("time.time", return_value=time.time() + 99 * 86400):
            self.assertEqual(Workspace(self.root, max_store_bytes=1).prune(), 0)
        self.planner.cancel_plan(self.path)
        self.assertEqual(Workspace(self.root, max_store_bytes=1).prune(), 1)


class AbsolutePaths(WorkspacePlanTest):
    temp_root = None  # the check takes a path under /dev for a device

    def test_another_executor_may_not_write_to_relative_paths_from_another_folder(self):
        def write_file(action, parameters):
            with open(parameters["path"], "w") as file:
                file.write("new")

        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        absolute = step("write_file", {"path": str(self.root / "one")})
        self.saved(absolute, step("b", {"path": "two"}, action="write_file"))
        outcome = self.planner.execute_plan(self.path, write_file)
        self.assertRefused(outcome, "invalid")
        self.assertIn(f"run from {self.root}", outcome.reason)
        for executor, would_run in ((write_file, False), (None, True)):
            dry = self.planner.execute_plan(self.path, executor, dry_run=True)
            self.assertEqual([row["result"]["would_run"] for row in dry.results], [would_run] * 2)
        os.chdir(self.root)
        self.assertTrue(self.planner.execute_plan(self.path, write_file))
        self.roll_back()
        self.assertEqual(self.picture(), self.before)

    def test_two_plans_at_once_each_take_back_their_own_or_else_conflict(self):
        def together(action, parameters):
            both.wait(30)
            (self.root / parameters["content"]).write_text("new")
            both.wait(30)

        for action, code in (("write_file", "rolled_back"), ("frobnicate", "conflict")):
            both = threading.Barrier(2)
            calls = [{"path": str(self.root / name), "content": name} for name in (action, "other")]
            plans = [self.approved(step(action, call)) for call in calls]
            with ThreadPoolExecutor(2) as pool:
                self.assertTrue(all(pool.map(self.planner.execute_plan, plans, [together] * 2)))
            self.assertEqual(self.planner.rollback_plan(plans[0]).code, code)
            self.assertEqual((self.root / action).exists(), code == "conflict")
            self.assertEqual(self.read("other"), "new")


class Killed(WorkspacePlanTest):
    def kill_during_step(self, **fields):
        self.saved(step("tidy", undo="workspace", **fields))
        self.assertEqual(self.python(DIE_IN_STEP).wait(60), KILLED)

    def test_resolve_fixes_what_now_differs_as_the_steps_change(self):
        self.kill_during_step()
        self.assertEqual(changes(self.planner.get_changes(self.path)), {"notes": "deleted"})
        self.roll_back("needs_review")
        self.planner.resolve_step(self.path, "tidy", done=False)
        self.write("later")
        self.roll_back()
        self.assertEqual(sorted(os.listdir(self.root)), ["later", "logs", "notes"])

    def test_without_resolve_its_change_is_a_conflict(self):
        self.kill_during_step(idempotent=True)
        self.assertTrue(self.planner.execute_plan(self.path, self.executor))
        self.assertIn("end nobody saw: notes", self.roll_back("conflict").reason)
        self.roll_back(force=True)
        self.assertEqual(self.picture(), self.before)
