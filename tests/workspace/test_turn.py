"""When its turn comes, a step is held to what its approver saw."""

import asyncio
import os
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

from task_planner import TaskPlanner
from task_planner.cli import shell_executor
from task_planner.workspace import Workspace, approved, rows
from tests.systems import SH, needs
from tests.workspace.support import sql
from tests.workspace.test_reach import ReachTest, shell
from tests.workspace.test_rows import SCHEMA, query


def tools(action, parameters):
    if action == "run_sql":
        return sql(parameters["database"], parameters["sql"])
    if action == "delete_file":
        return os.remove(parameters["path"])
    return parameters["names"] if action == "list_names" else shell_executor(action, parameters)


def tool(action, parameters, **fields):
    return {"description": "", "action": action, "parameters": parameters, **fields}


class TurnTest(ReachTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.root)

    def approve(self, *steps):
        self.plan = self.saved(*(shell(s) if isinstance(s, str) else s for s in steps))

    def execute(self, **options):
        return self.planner.execute_plan(self.plan, tools, **options)

    def assertCompletes(self, **options):
        outcome = self.execute(**options)
        self.assertEqual(outcome.code, "completed", outcome.reason)

    def assertPauses(self, code, outcome=None):
        outcome = self.execute() if outcome is None else outcome
        self.assertEqual(outcome.code, "needs_review", outcome.reason)
        events = [e for e in self.planner.load_plan(self.plan).history if e["type"] == "paused"]
        self.assertIn(code, [finding["code"] for finding in events[-1]["findings"]])
        self.assertIn(code, self.planner.render_plan(self.plan))
        return outcome

    def assertGoesOnOnceApproved(self):
        self.assertEqual(self.execute().code, "needs_review")
        self.assertTrue(self.planner.approve_plan(self.plan))
        self.assertCompletes()

    def old(self, name):
        os.utime(self.write(name), (0, 0))


class Growth(TurnTest):
    @needs(SH)
    def test_over_twice_as_many_and_ten_more_pauses(self):
        for shown, later, pauses in [(2, 11, 0), (2, 12, 1), (20, 40, 0), (20, 41, 1), (0, 10, 1)]:
            with self.subTest(shown=shown, later=later):
                self.setUp()
                self.fill("logs", shown)
                self.approve("echo x > first", "rm -r logs")
                self.fill("logs", later)
                if not pauses:
                    self.assertCompletes()
                    continue
                self.assertIn(
                    f"{later} files, and {shown}", self.assertPauses("reach.grown").reason
                )
                self.assertEqual((len(os.listdir("logs")), self.read("first")), (later, "x\n"))
                self.assertGoesOnOnceApproved()

    def test_it_pauses_on_every_driver(self):
        with ProcessPoolExecutor(1) as pool:
            for run in (
                lambda: self.execute(max_workers=3),
                lambda: self.execute(pool=pool),
                lambda: asyncio.run(self.planner.execute_plan_async(self.plan, tools)),
            ):
                self.setUp()
                self.approve("rm -rf logs")
                self.fill("logs", 10)
                self.assertPauses("reach.grown", run())

    @needs(SH)
    def test_the_items_of_a_loop_count_together(self):
        self.approve(shell(["rm", "-rf", "${item}"], for_each=["a", "b", "c"]))
        for name in "abc":
            self.fill(name, 4)
        self.assertPauses("reach.grown")
        self.assertEqual(sorted(os.listdir()), ["a", "b", "c"])
        self.assertGoesOnOnceApproved()

    @needs(SH)
    def test_what_earlier_steps_made_does_not_count_even_on_a_resume(self):
        make = "mkdir -p b/node_modules; for n in $(seq 30); do touch b/$n b/node_modules/$n; done"
        self.approve(make, "test -e ../go", "rm -r b")
        self.assertEqual(self.execute().code, "failed")
        self.write("../go")
        self.assertCompletes()

    @needs(SH)
    def test_nor_when_a_nightly_run_is_resumed(self):
        self.approve(
            "eval $(echo mkdir -p b/node_modules); touch b/node_modules/x",
            "test -e ../go",
            "rm -r b",
        )
        run = self.folder / "monday.json"
        self.assertEqual(self.execute(save_as=run).code, "failed")
        self.write("../go")
        self.assertCompletes(save_as=run)

    @needs(SH)
    def test_but_what_others_added_beside_it_does(self):
        self.approve("mkdir b; for n in $(seq 30); do touch b/$n; done", "test -e ../go", "rm -r b")
        self.execute()
        self.fill("b", 10)
        self.write("../go")
        self.assertIn("10 files", self.assertPauses("reach.grown").reason)

    def test_rows_count_but_not_those_of_earlier_steps(self):
        sql("app.db", SCHEMA)
        more = "INSERT INTO audit SELECT id FROM users"
        self.approve(query(more), query("DELETE FROM audit"))
        self.assertCompletes()
        self.plan = self.approved(query(more), query("DELETE FROM audit"))
        sql("app.db", more)
        self.assertIn("100 rows, and 0", self.execute().reason)
        self.assertGoesOnOnceApproved()

    def test_what_has_become_too_much_to_count_pauses(self):
        sql("app.db", SCHEMA)
        self.approve(query("DELETE FROM cache"))
        with mock.patch.object(rows, "MOST_BYTES", 1000):
            self.assertPauses("reach.grown")
            self.assertGoesOnOnceApproved()

    def test_a_lower_bound_that_was_shown_holds_too(self):
        self.write("logs/a")
        self.approve("rm -r logs; sh ../unread.sh")
        self.fill("logs", 10)
        self.assertPauses("reach.grown")

    @needs(SH)
    def test_each_nightly_run_is_held_to_the_one_approval(self):
        self.approve("rm -rf logs")
        self.assertCompletes(save_as=self.folder / "monday.json")
        self.fill("logs", 10)
        outcome = self.execute(save_as=self.folder / "tuesday.json")
        self.assertIn("10 files, and 0", outcome.reason)
        self.assertTrue(self.planner.approve_plan(self.folder / "tuesday.json"))
        self.assertCompletes(save_as=self.folder / "tuesday.json")

    def test_every_voter_is_asked(self):
        self.planner = TaskPlanner(policy={"approvals": {"destroy": 2}}, workspace=self.workspace)
        self.review("rm -rf logs")
        self.planner.approve_plan(self.plan, "first")
        self.fill("logs", 10)
        self.planner.approve_plan(self.plan, "second")
        self.assertIn("10 files, and 0", self.execute().reason)

    def test_an_unreadable_record_shows_nothing(self):
        record = {"a": {"files": "9"}, "b": [], "c": {"names": [[]]}, "d": {"x": 1}, "e": {}}
        self.assertEqual(approved.entries({"reach": record}), {"e": approved.Entry()})


class Unrestorable(TurnTest):
    @needs(SH)
    def test_one_that_was_not_shown_pauses_even_in_place_of_another(self):
        self.old("p/node_modules/seen")
        self.approve("rm -r p")
        os.rename("p/node_modules/seen", "p/node_modules/other")
        self.assertIn("p/node_modules/other", self.assertPauses("reach.unrestorable").reason)
        self.assertGoesOnOnceApproved()

    def test_a_file_that_outgrew_the_limit_pauses_a_step_that_was_covered(self):
        self.planner = TaskPlanner(workspace=Workspace(self.root, max_file_bytes=10))
        self.write("p/a")
        self.approve("rm -r p")
        self.write("p/a", "x" * 11)
        self.assertPauses("reach.unrestorable")

    @needs(SH)
    def test_what_a_step_moved_was_not_made_by_it(self):
        self.old("p/node_modules/m")
        self.approve("mv p q", "rm -r q")
        self.assertPauses("reach.unrestorable")

    @needs(SH)
    def test_what_a_step_made_where_no_checkpoint_looks_does_not_count(self):
        self.old("node_modules/m")
        self.approve("sleep 0.02; touch ../t node_modules/t", "rm ../t node_modules/t")
        self.assertCompletes()

    @needs(SH)
    def test_a_link_that_now_leads_outside_pauses(self):
        self.old("../outside/f")
        self.approve("echo x > d/f")
        os.symlink("../outside", "d")
        self.assertPauses("reach.unrestorable")
        self.assertEqual(self.read("d/f"), "text")

    def test_references_are_counted_once_they_are_resolved(self):
        self.fill("logs", 12)
        names = [f"logs/{name}" for name in os.listdir("logs")] + ["node_modules/m"]
        self.old(names[-1])
        each = tool("delete_file", {"path": "${item}"}, for_each="${step1.result}")
        self.approve(tool("list_names", {"names": names}), each)
        self.assertIsNone(self.planner.assess_plan(self.plan).reach["step2"].files)
        self.assertPauses("reach.unrestorable")
        found = self.planner.assess_plan(self.plan).reach["step2"]
        self.assertEqual((found.files, found.unrestorable, len(os.listdir("logs"))), (13, 1, 12))
        self.assertGoesOnOnceApproved()

    @needs(SH)
    def test_a_secret_path_is_not_shown(self):
        self.old("node_modules/hunter2hunter2")
        self.approve(
            shell(
                "printf node_modules/; printf hunter2; printf hunter2", secret=True, idempotent=True
            ),
            tool("delete_file", {"path": "${step1.result.stdout}"}),
        )
        reason = self.assertPauses("reach.unrestorable").reason
        texts = reason + self.planner.render_plan(self.plan) + self.plan.read_text()
        self.assertNotIn("hunter2hunter2", texts)
        self.assertGoesOnOnceApproved()


class Scripts(TurnTest):
    @needs(SH)
    def test_a_changed_script_pauses_in_its_turn_and_the_review_reads_it_anew(self):
        self.write("notes")
        self.write("job.sh", "sh inner.sh")
        self.write("inner.sh", "ls")
        self.approve("echo x > first", "sh job.sh")
        self.write("inner.sh", "rm notes")
        self.assertIn("inner.sh has changed", self.assertPauses("script.changed").reason)
        self.assertEqual((self.read("first"), self.read("notes")), ("x\n", "text"))
        self.assertEqual(self.planner.assess_plan(self.plan).reach["step2"].paths, ["notes"])
        self.assertGoesOnOnceApproved()
        self.assertEqual(self.planner.rollback_plan(self.plan).code, "rolled_back")
        self.assertEqual(self.read("notes"), "text")

    def test_a_script_that_came_or_a_program_that_changed_pauses(self):
        for before, after in [(None, "ls"), (b"\0a", b"\0b")]:
            self.setUp()
            if before:
                self.write("job", before)
            self.approve("./job")
            self.write("job", after)
            self.assertPauses("script.changed")

    @needs(SH)
    def test_a_script_that_a_step_wrote_is_checked_then(self):
        self.write("notes")
        self.write("template", "rm notes")
        self.approve("cp template job.sh", "sh job.sh")
        self.assertPauses("shell.delete")
        self.assertEqual(self.read("notes"), "text")
        self.assertGoesOnOnceApproved()

    @needs(SH)
    def test_it_runs_if_it_holds_nothing_that_was_not_shown(self):
        self.write("notes")
        self.write("job.sh", "ls")
        self.approve("echo 'rm notes' > job.sh", "sh job.sh")
        self.assertCompletes()

    def test_an_error_in_it_fails_the_step(self):
        self.planner = TaskPlanner(policy={"deny_commands": ["touch *"]}, workspace=self.workspace)
        self.write("template", "touch made")
        self.approve("cp template job.sh", "sh job.sh")
        self.assertEqual((self.execute().code, os.path.exists("made")), ("failed", False))

    @needs(SH)
    def test_one_that_only_read_and_was_rewritten_by_a_step_is_recorded(self):
        self.write("job.sh", "ls")
        self.write("template", "echo x > made")
        self.approve(shell("eval $(echo cp template job.sh)", undo="workspace"), "sh job.sh")
        self.assertCompletes()
        self.assertEqual(self.planner.rollback_plan(self.plan).code, "rolled_back")
        self.assertEqual((self.read("job.sh"), os.path.exists("made")), ("ls", False))

    @needs(SH)
    def test_a_step_that_is_done_is_not_judged_by_what_its_script_became(self):
        self.write("job.sh", "echo x > made")
        self.approve("sh job.sh", "test -e ../go")
        self.execute()
        self.write("job.sh", "kill 0")
        self.write("../go")
        self.assertNotIn("shell.kill", self.planner.render_plan(self.plan))
        self.assertCompletes()

    @needs(SH)
    def test_the_script_of_an_undo_is_held_to_its_hash_too(self):
        self.write("back.sh", "rm made")
        back = {"action": "shell", "parameters": {"command": "sh back.sh"}}
        self.approve(shell("touch made", undo=back))
        self.assertCompletes()
        self.write("back.sh", "rm made; touch more")
        self.assertPauses("script.changed", self.planner.rollback_plan(self.plan, tools))
        self.assertTrue(self.planner.approve_plan(self.plan))
        self.assertEqual(self.planner.rollback_plan(self.plan, tools).code, "rolled_back")

    def test_another_executor_must_run_a_script_from_the_root(self):
        self.write("job.sh", "ls")
        self.approve("sh job.sh")
        os.chdir(self.folder)
        self.assertEqual(self.execute().code, "invalid")

    @needs(SH)
    def test_an_approval_without_the_workspace_saw_no_script(self):
        self.write("job.sh", "rm job.sh")
        self.review("sh job.sh")
        TaskPlanner().approve_plan(self.plan)
        self.assertEqual(self.execute().code, "needs_review")
        self.assertGoesOnOnceApproved()
