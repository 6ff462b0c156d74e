"""A dry run says `would_run` of just the steps that the real run then calls."""

from task_planner import TaskPlanner
from task_planner.cli.undoing import rehearsal_lines
from task_planner.workspace import Workspace
from tests.support import PlanTest, step, undo


class DryRun(PlanTest):
    def assertForetold(self, plan, expected, **options):
        before = len(self.executor.calls)
        dry = self.planner.execute_plan(plan, dry_run=True, **options)
        said = [row["step_id"] for row in dry.results if row["result"]["would_run"]]
        self.planner.execute_plan(plan, self.executor, **options)
        called = [call["step_id"] for call in self.executor.calls[before:]]
        self.assertEqual((dry.code, said, called), ("dry_run", expected, expected))
        return dry

    def tried(self, *steps, **options):
        self.saved(*steps)
        self.planner.execute_plan(self.path, self.executor, **options)
        return self.path

    def test_nothing_would_run_while_a_step_is_unknown(self):
        dry = self.assertForetold(self.tried(step("a", {"raises": ["unknown"]}), step("b")), [])
        self.assertIn("the outcome of step a is unknown", dry.reason)

    def test_every_item_of_a_loop_is_looked_at(self):
        plan = self.approved(step("a", {"to": "${item.to}"}, for_each=[{"to": 1}, {}]), step("b"))
        dry = self.planner.execute_plan(plan, dry_run=True)
        self.assertEqual([row["result"]["would_run"] for row in dry.results], [True, False])
        self.assertIn("has no field 'to'", dry.reason)

    def test_an_unknown_step_that_is_idempotent_would(self):
        plan = self.tried(step("a", {"raises": ["unknown"]}, idempotent=True), step("b"))
        self.assertForetold(plan, ["a", "b"])

    def test_a_held_step_stops_all_or_only_what_needs_it(self):
        held = step("a", {"raises": ["error"]}, max_retries=0)
        plan = self.tried(held, step("b", depends_on=["a"]), step("c"))
        self.assertForetold(plan, [])
        self.assertForetold(plan, ["c"], stop_on_error=False)

    def test_a_step_whose_reference_leads_nowhere_would_not(self):
        plan = self.tried(step("a", {"returns": {}}), step("b", {"x": "${a.result.id}"}), step("c"))
        self.assertIn("no field 'id'", self.assertForetold(plan, []).reason)

    def test_a_step_whose_value_would_be_syntax_would_not(self):
        command = step("shell", {"command": "echo ${a.result}"})
        self.assertForetold(self.tried(step("a", {"returns": "x; touch y"}), command), [])

    def test_a_lost_secret_stops_its_user_unless_it_can_be_fetched_again(self):
        for idempotent, expected in ((False, []), (True, ["login", "use"])):
            self.setUp()
            login = step("login", secret=True, idempotent=idempotent)
            use = step("use", {"x": "${login.result}", "raises": ["permanent"]})
            self.assertForetold(self.tried(login, use), expected)

    def test_nothing_would_run_once_cancelled_or_rolled_back(self):
        plan = self.approved(step("a"))
        self.assertForetold(self.planner.cancel_plan(plan), [])
        self.tried(step("a", undo=undo("a")), step("get_b", {"raises": ["permanent"]}))
        self.planner.rollback_plan(self.path, self.executor)
        self.assertForetold(self.path, [])

    def test_nothing_would_run_if_one_tool_is_no_function(self):
        planner = TaskPlanner(tools=[self.setUp, {"name": "b"}])
        plan = planner.create_plan("t", "", [step("setUp"), step("b")])
        for executor, expected in ((None, False), (print, True)):
            rows = planner.execute_plan(plan, executor, dry_run=True).results
            self.assertEqual([row["result"]["would_run"] for row in rows], [expected] * 2)

    def test_nothing_would_run_of_an_object_whose_file_has_run(self):
        self.saved(step("a"))
        plan = self.planner.load_plan(self.path)
        self.planner.execute_plan(self.path, self.executor)
        self.assertIn("has progressed", self.assertForetold(plan, []).reason)

    def test_with_save_as_the_approved_plan_is_looked_at_too(self):
        for end, said in (
            (TaskPlanner.reject_plan, "rejected"),
            (TaskPlanner.cancel_plan, "cancelled"),
            (lambda planner, plan: planner.execute_plan(plan, lambda *_: 1), "has not been run"),
        ):
            self.setUp()
            plan = self.approved(step("get_a", {"raises": ["permanent"]}, idempotent=True))
            run = self.folder / "run.json"
            self.assertForetold(plan, ["get_a"], save_as=run)
            end(self.planner, plan)
            self.assertIn(said, self.assertForetold(plan, [], save_as=run).reason)

    def test_a_value_that_makes_a_path_relative_is_seen(self):
        (root := self.folder / "project").mkdir()
        self.planner = TaskPlanner(True, workspace=Workspace(root, store=self.folder / "store"))
        steps = [step("write_file", {"path": "${inputs.to}"})]
        plan = self.planner.create_plan("t", "", steps, inputs={"to": {}})
        for path, expected in (("a", False), (str(root / "a"), True)):
            dry = self.planner.execute_plan(plan, print, dry_run=True, inputs={"to": path})
            self.assertEqual(dry.results[0]["result"]["would_run"], expected, dry.reason)


class DryRollback(PlanTest):
    def foretold(self, steps, code, executor=None):
        plan = self.approved(*steps)
        self.planner.execute_plan(plan, self.executor)
        dry = self.planner.rollback_plan(plan, executor, dry_run=True)
        self.assertEqual(self.planner.rollback_plan(plan, executor).code, code)
        return dry.reason

    def test_an_undo_whose_reference_leads_nowhere(self):
        lost = {"action": "recall", "parameters": {"id": "${a.result.id}"}}
        for loop in ({}, {"for_each": [1]}):
            steps = [step("a", {"returns": {}}, undo=lost, **loop)]
            self.assertIn("no field 'id'", self.foretold(steps, "failed", self.executor))

    def test_an_undo_that_is_no_function(self):
        self.planner = TaskPlanner(tools=[self.setUp, {"name": "recall"}])
        steps = [step("setUp", undo={"action": "recall"})]
        self.assertIn("no tool is a function", self.foretold(steps, "no_executor"))

    def test_an_undo_that_writes_to_a_relative_path(self):
        (root := self.folder / "project").mkdir()
        self.planner = TaskPlanner(workspace=Workspace(root, store=self.folder / "store"))
        steps = [step("a", undo={"action": "delete_file", "parameters": {"path": "a"}})]
        self.assertIn("relative path", self.foretold(steps, "invalid", self.executor))

    def test_nothing_is_in_the_way_of_a_rollback_that_is_done(self):
        plan = self.approved(step("a", undo=undo("a")))
        self.planner.execute_plan(plan, self.executor)
        for _ in range(2):
            dry = self.planner.rollback_plan(plan, self.executor, dry_run=True)
            self.assertEqual(dry.reason, "nothing was called")
            self.assertTrue(self.planner.rollback_plan(plan, self.executor))

    def assertWouldUndo(self, plan, expected):
        before = len(self.executor.calls)
        dry = self.planner.rollback_plan(plan, self.executor, dry_run=True)
        said = [row["step_id"] for row in reversed(dry.results) if row["result"]["would_run"]]
        self.planner.rollback_plan(plan, self.executor)
        called = [call["step_id"] for call in self.executor.calls[before:]]
        self.assertEqual((said, called), (expected, expected))
        return dry

    def ran(self, *steps):
        self.saved(*steps)
        self.planner.execute_plan(self.path, self.executor)
        return self.path

    def test_no_undo_would_run_after_one_that_would_fail(self):
        broken = step("b", {"returns": {}}, undo=undo("b", {"id": "${b.result.id}"}))
        plan = self.ran(step("a", undo=undo("a")), broken, step("c", undo=undo("c"), for_each=[1]))
        lines = rehearsal_lines(self.assertWouldUndo(plan, ["c[0]"]).results)
        marked = [line.text for line in lines if line.right == "its undo would not run"]
        self.assertEqual(marked, ["step b", "step a"])

    def test_no_undo_would_run_while_a_step_is_unknown(self):
        self.assertWouldUndo(
            self.ran(step("a", undo=undo("a")), step("b", {"raises": ["unknown"]})), []
        )

    def test_no_undo_would_run_of_an_object_whose_file_has_moved_on(self):
        plan = self.planner.load_plan(self.ran(step("a", undo=undo("a"))))
        self.assertWouldUndo(self.path, ["a"])
        self.assertIn("has progressed", self.assertWouldUndo(plan, []).reason)

    def test_no_undo_would_run_while_files_are_in_conflict(self):
        (root := self.folder / "project").mkdir()
        self.planner = TaskPlanner(workspace=Workspace(root, store=self.folder / "store"))
        writes = step("a", {"touch": str(root / "new")}, undo="workspace")
        plan = self.ran(writes, step("b", undo=undo("b")))
        (root / "new").write_text("by hand")
        self.assertIn("changed since: new", self.assertWouldUndo(plan, []).reason)

    def test_a_missing_approval_is_only_named(self):
        plan = self.ran(step("a", undo=undo("a")))
        self.planner.revise_plan(plan, [step("b")])
        dry = self.planner.rollback_plan(plan, self.executor, dry_run=True)
        self.assertTrue(dry.results[0]["result"]["would_run"])
        self.assertIn("cannot rollback a plan that is pending", dry.reason)
        self.planner.approve_plan(plan, approved_by="admin")
        self.assertWouldUndo(plan, ["a"])
