"""The front door, in memory."""

import copy
import gc
import json
import logging
import pickle
from concurrent.futures import Future
from datetime import datetime, timedelta

from task_planner import PlanError, StepStatus, TaskPlan, TaskPlanner, TaskStatus, current_step
from task_planner.lifecycle.statuses import ALLOWED
from tests.support import ROOT, PlanTest, statuses, step, undo


def plain(action, **parameters):
    return {
        "description": action,
        "action": action,
        "parameters": parameters,
        "expected_output": "ok",
    }


class OrdinaryUse(PlanTest):
    def test_ordinary_plans_validate_without_a_warning_and_run(self):
        plans = [
            [plain("authenticate", api_key="abc123"), plain("fetch_data", endpoint="/api/process")],
            [plain("extract", source="a.csv"), plain("transform"), plain("load", table="sales")],
            [plain("backup_database", to="/backups/a.db"), plain("migrate"), plain("verify")],
        ]
        for steps in plans:
            plan = self.pending(*steps)
            self.assertEqual(self.planner.validate_plan(plan), (True, []))
            self.assertIs(self.planner.approve_plan(plan, approved_by="admin"), True)
            self.assertIs(self.planner.execute_plan(plan, self.executor)[0], True)
            self.assertEqual((plan.approved_by, plan.status), ("admin", TaskStatus.COMPLETED))
            self.assertEqual(datetime.fromisoformat(plan.completed_at).utcoffset(), timedelta(0))

    def test_a_deletion_that_cannot_be_rolled_back_is_valid_with_two_warnings(self):
        plan = self.pending(step("delete_files", {"path": "/data/old"}, rollback_possible=False))
        valid, warnings = self.planner.validate_plan(plan)
        self.assertTrue(valid)
        self.assertEqual(len(warnings), 2, warnings)
        self.assertRegex(warnings[0], "^Step 1: Dangerous operation")
        self.assertIn("cannot be rolled back", warnings[1])

    def test_summary(self):
        plan = self.approved(step("a"), step("b", {"raises": ["permanent"]}), step("c"), step("d"))
        self.planner.execute_plan(plan, self.executor)
        counts = dict.fromkeys(map(str, StepStatus), 0) | {
            "completed": 1,
            "failed": 1,
            "pending": 2,
        }
        expected = {"task_id": plan.task_id, "title": "A title", "status": "failed", **counts}
        expected |= {"total_steps": 4, "progress_percentage": 25, "completed_at": None}
        expected |= {"needs": None, "reason": None}
        summary = self.planner.get_execution_summary(plan)
        self.assertEqual(summary, {**expected, "created_at": plan.created_at})

    def test_keep_going_is_no_success_when_every_step_fails(self):
        plan = self.approved(step("a"), step("b"))
        outcome = self.planner.execute_plan(plan, lambda *_: 1 / 0, stop_on_error=False)
        self.assertEqual((bool(outcome), outcome[0], plan.status), (False, False, "failed"))

    def test_a_dry_run_changes_nothing_and_a_real_run_follows(self):
        plan = self.pending(step("a", {"password": "hunter2!"}), step("b", {"x": "${a.result}"}))
        before = plan.to_dict()
        outcome = TaskPlanner(True).execute_plan(plan, self.executor, dry_run=True)
        self.assertEqual((outcome.success, outcome.code, plan.to_dict()), (True, "dry_run", before))
        self.assertEqual([row["result"]["action"] for row in outcome.results], ["a", "b"])
        self.assertNotIn("hunter2", repr(outcome.results))
        self.assertTrue(TaskPlanner(True).execute_plan(plan, self.executor))
        self.assertEqual(self.executor.actions, ["a", "b"])

    def test_an_invalid_plan_is_not_approved_or_run_even_dry(self):
        plan = self.pending(step("a", {"x": "${b.result}"}), step("b"))
        with self.assertLogs("task_planner", "WARNING") as logs:
            self.assertIs(self.planner.approve_plan(plan), False)
        self.assertIn("${b.result}", logs.output[0])
        self.assertRefused(self.planner.execute_plan(plan, dry_run=True), "invalid")
        self.assertRefused(TaskPlanner(True).execute_plan(plan, self.executor), "invalid")

    def test_a_coroutine_that_nobody_awaits_fails_its_step(self):
        async def execute(action, parameters):
            return 1

        outcome = self.planner.execute_plan(self.approved(step("a")), execute)
        self.assertEqual(
            (outcome.results[0]["status"], outcome.results[0]["attempts"]), ("failed", 1)
        )
        self.assertIn("execute_plan_async", outcome.reason)

    def test_work_that_has_not_happened_is_not_completed(self):
        def generator(action, parameters):
            yield

        async def stream(action, parameters):
            yield

        async def coroutine(action, parameters):
            pass

        plan = self.approved(step("send_mail"))
        for executor in (generator, stream, coroutine):  # none ran, so none needs resolving
            self.assertEqual(self.planner.execute_plan(plan, executor).code, "failed")
        self.planner.execute_plan(plan, lambda *_: Future())
        self.assertEqual(statuses(plan), ["unknown"])

    def test_each_attempt_gets_its_own_parameters_and_results_are_not_shared(self):
        seen = []

        def execute(action, parameters):
            seen.append(copy.deepcopy(parameters))
            parameters["x"].append(9)
            if len(seen) == 2:
                raise OSError
            return parameters["x"]

        plan = self.approved(step("a", {"x": [1]}), step("b", {"x": "${a.result}"}))
        self.planner.execute_plan(plan, execute).results[0]["result"].clear()
        self.assertEqual(seen, [{"x": [1]}, {"x": [1, 9]}, {"x": [1, 9]}])
        self.assertEqual((plan.steps[0].result, plan.verify_integrity()), ([1, 9], True))

    def test_functions_as_tools_need_no_executor(self):
        def add(a: int, b: int):
            return a + b

        planner = TaskPlanner(True, tools=[add])
        plan = planner.create_plan("t", "d", [step("add", {"a": 1, "b": 2})])
        self.assertEqual(planner.execute_plan(plan).results[0]["result"], 3)
        self.assertRefused(self.planner.execute_plan(self.approved(step("a"))), "no_executor")

    def test_events_are_the_history_and_a_listener_can_do_no_harm(self):
        events = []

        def listen(event):
            events.append(dict(event))
            event.clear()
            raise RuntimeError("a broken listener")

        self.planner = TaskPlanner(on_event=listen)
        with self.assertLogs("task_planner", "ERROR"):
            plan = self.approved(step("a"))
            self.assertTrue(self.planner.execute_plan(plan, self.executor))
        self.assertEqual(events, plan.history)
        kinds = "created approved run_started step_started step_completed run_ended"
        self.assertEqual([event["type"] for event in events], kinds.split())

    def test_current_step_is_none_outside_an_executor(self):
        self.planner.execute_plan(self.approved(step("a")), self.executor)
        self.assertEqual((self.executor.calls[0]["step_id"], current_step()), ("a", None))

    def test_a_copy_is_a_new_unapproved_plan_with_keys_of_its_own(self):
        plan = self.approved(step("a", max_retries=7, undo=undo("a")))
        self.planner.execute_plan(plan, self.executor)
        twin = self.planner.copy_plan(plan)
        self.assertNotEqual(twin.task_id, plan.task_id)
        self.assertEqual((statuses(twin), twin.steps[0].max_retries), (["pending"], 7))
        self.assertRefused(self.planner.execute_plan(twin, self.executor), "not_approved")
        TaskPlanner(True).execute_plan(twin, self.executor)
        self.assertEqual(len({call["key"] for call in self.executor.calls}), 2)

    def test_plans_and_outcomes_can_be_copied_and_pickled_without_their_secrets(self):
        plan = self.approved(step("a", secret=True))
        outcome = self.planner.execute_plan(plan, lambda *_: "top-secret")
        self.assertEqual(TaskPlan.from_dict(json.loads(json.dumps(plan.to_dict()))), plan)
        self.assertEqual(copy.deepcopy(plan), plan)
        self.assertNotIn(b"top-secret", pickle.dumps(plan))
        self.assertEqual(pickle.loads(pickle.dumps(outcome)).code, "completed")

    def test_the_root_logger_is_left_alone(self):
        source = "import logging, task_planner as t; t.TaskPlanner(); r = logging.root"
        out = self.run_python(source + "; print(r.handlers, r.level)")
        self.assertEqual(out.split(), ["[]", str(logging.WARNING)])

    def test_bad_settings_name_their_cause(self):
        plan = self.approved(step("a"))
        calls = {
            "auto_approve": lambda: TaskPlanner("no"),
            "backoff": lambda: TaskPlanner(backoff=-1),
            "signing_key": lambda: TaskPlanner(signing_key=""),
            "title": lambda: self.planner.create_plan(None, "", []),
            "expires_in": lambda: self.planner.approve_plan(plan, expires_in="1h"),
            "max_workers": lambda: self.planner.execute_plan(plan, print, max_workers=0),
            "executor_func": lambda: self.planner.execute_plan(plan, "run"),
            "a plan, a path": lambda: self.planner.execute_plan([], print),
            "did you mean 'a'": lambda: self.planner.resolve_step(plan, "aa", done=True),
            "nothing to resolve": lambda: self.planner.resolve_step(plan, "a", done=True),
        }
        for cause, call in calls.items():
            self.assertRaisesRegex(PlanError, cause, call)


class Approval(PlanTest):
    def test_nothing_runs_without_one(self):
        plan = self.pending(step("a"))
        self.assertRefused(self.planner.execute_plan(plan, self.executor), "not_approved")
        plan.status = TaskStatus.APPROVED
        self.assertRefused(self.planner.execute_plan(plan, self.executor), "not_approved")

    def test_any_edit_voids_it_even_with_a_new_checksum(self):
        edits = {"action": "b", "parameters": {"x": 1}, "max_retries": 9, "idempotent": True}
        edits |= {"undo": "keep", "timeout": 1, "literal": True, "secret": True, "depends_on": []}
        edits |= {"expect": {}, "description": "", "safety_check": False, "step_id": "z"}
        for field, value in edits.items():
            with self.subTest(field):
                plan = self.approved(step("a"))
                setattr(plan.steps[0], field, value)
                self.assertFalse(plan.verify_integrity())
                self.assertRefused(self.planner.execute_plan(plan, self.executor), "edited")
                plan.checksum = plan.calculate_checksum()
                self.assertRefused(TaskPlanner(True).execute_plan(plan, self.executor), "edited")
                plan.status = TaskStatus.PENDING
                self.assertRefused(TaskPlanner(True).execute_plan(plan, self.executor), "edited")

    def test_an_edit_into_nonsense_is_reported_and_not_raised(self):
        for field, value in {"parameters": {"x": object()}, "max_retries": "many"}.items():
            plan = self.approved(step("a"))
            setattr(plan.steps[0], field, value)
            self.assertFalse(plan.verify_integrity())
            self.assertIn(f"Step 1: {field}", self.planner.validate_plan(plan)[1][1])
            self.assertRefused(self.planner.execute_plan(plan, self.executor), "edited")

    def test_a_dict_among_the_steps_or_a_typed_completion_is_an_edit(self):
        grown, finished = self.approved(step("a")), self.approved(step("a"))
        grown.steps.append(step("b"))
        finished.status = TaskStatus.COMPLETED
        for plan in (grown, finished):
            self.assertRefused(self.planner.execute_plan(plan, self.executor), "edited")

    def test_nonsense_is_refused_even_under_a_new_checksum(self):
        plan = self.approved(step("a"))
        plan.steps[0].max_retries = "many"
        plan.checksum = plan.calculate_checksum()
        self.assertFalse(self.planner.approve_plan(plan))

    def test_the_cycle_collector_is_left_as_it_was(self):
        self.addCleanup(gc.enable)
        for switch, expected in ((gc.disable, False), (gc.enable, True)):
            switch()
            self.assertRaises(ValueError, self.pending, {})
            outcome = self.planner.execute_plan(self.saved(step("a")), lambda *_: gc.isenabled())
            self.assertEqual((outcome.results[0]["result"], gc.isenabled()), (expected, expected))

    def test_what_runs_is_a_snapshot(self):
        plan = self.approved(step("a"), step("b", {"x": [1]}))

        def meddle(action, parameters):
            plan.steps[1].parameters["x"].append(2)
            plan.steps[1].action = "c"
            return self.executor(action, parameters)

        self.planner.execute_plan(plan, meddle)
        self.assertEqual(self.executor.actions, ["a", "b"])
        self.assertEqual(self.executor.calls[1]["parameters"], {"x": [1]})

    def test_metadata_is_outside_the_checksum(self):
        plan = self.approved(step("a"))
        plan.metadata["ticket"] = datetime(2030, 1, 2)
        self.assertTrue(self.planner.execute_plan(plan, self.executor))
        self.assertEqual(plan.to_dict()["metadata"], {"ticket": "2030-01-02T00:00:00"})

    def test_seen_refuses_other_findings(self):
        plan = self.pending(step("frobnicate"))
        digest = self.planner.assess_plan(plan).digest
        self.planner.safety_validator.dangerous_operations.append("frobnicate")
        self.assertFalse(self.planner.approve_plan(plan, seen=digest))
        self.assertTrue(TaskPlanner().approve_plan(plan, seen=digest))
        self.assertRefused(self.planner.execute_plan(plan, self.executor), "needs_review")

    def test_expiry_is_checked_before_each_step_and_only_a_person_renews_it(self):
        plan = self.pending(step("a", undo=undo("a")), step("b"))
        self.planner.approve_plan(plan, expires_in=timedelta(hours=1))
        outcome = self.planner.execute_plan(plan, lambda *_: self.let_a_day_pass())
        self.assertEqual((outcome.code, statuses(plan)), ("expired", ["completed", "pending"]))
        self.assertRefused(TaskPlanner(True).execute_plan(plan, self.executor), "expired")
        self.assertTrue(self.planner.rollback_plan(copy.deepcopy(plan), self.executor))
        self.planner.approve_plan(plan)
        self.assertTrue(self.planner.execute_plan(plan, self.executor))

    def test_auto_approve_can_be_a_function_of_the_report(self):
        planner = TaskPlanner(lambda report: report.read_only)
        self.assertTrue(planner.execute_plan(self.pending(step("list_files")), self.executor))
        refused = planner.execute_plan(self.pending(step("write_file")), self.executor)
        self.assertRefused(refused, "not_approved")

    def test_a_cancelled_plan_stays_cancelled(self):
        plan = self.planner.cancel_plan(self.approved(step("a")), "not today")
        self.assertEqual((plan.status, plan.history[-1]["reason"]), ("cancelled", "not today"))
        for status in TaskStatus.CANCELLED, TaskStatus.APPROVED, TaskStatus.PENDING:
            plan.status = status
            self.assertFalse(self.planner.approve_plan(plan))
            self.assertRefused(TaskPlanner(True).execute_plan(plan, self.executor), "cancelled")

    def test_a_completed_plan_cannot_be_cancelled(self):
        plan = self.approved(step("a"))
        self.planner.execute_plan(plan, self.executor)
        self.assertRaisesRegex(PlanError, "is completed", self.planner.cancel_plan, plan)

    def test_the_documented_status_table_is_the_one_in_the_code(self):
        lines = (ROOT / "docs" / "running.md").read_text("utf-8").splitlines()
        start = next(n for n, line in enumerate(lines) if line.startswith("| plan status |"))
        head, _, *rows = (
            [cell.strip(" `") for cell in line.strip("|").split("|")]
            for line in lines[start : start + 2 + len(TaskStatus)]
        )
        documented = {m: {row[0] for row in rows if row[n]} for n, m in enumerate(head) if n}
        self.assertEqual(documented, {method: set(value) for method, value in ALLOWED.items()})


class Rollback(PlanTest):
    def test_a_cancelled_revision_can_be_approved_for_its_rollback_alone(self):
        plan = self.approved(step("a", undo=undo("a")), step("get_b", {"raises": ["permanent"]}))
        self.planner.execute_plan(plan, self.executor)
        self.planner.cancel_plan(self.planner.revise_plan(plan, [step("c")]))
        self.assertRefused(self.planner.rollback_plan(plan, self.executor), "not_approved")
        self.assertEqual([self.planner.approve_plan(plan) for _ in "12"], [True, False])
        self.assertRefused(self.planner.execute_plan(plan, self.executor), "cancelled")
        self.assertTrue(self.planner.rollback_plan(plan, self.executor))

    def test_a_step_that_only_seemed_to_read_is_named_as_left(self):
        plan = self.approved(
            step("get_flag", {"returns": "-delete"}),
            step("shell", {"command": ["find", ".", "${get_flag.result}"]}),
        )
        self.assertEqual(self.planner.execute_plan(plan, self.executor).code, "needs_review")
        self.planner.approve_plan(plan)
        self.assertTrue(self.planner.execute_plan(plan, self.executor))
        self.assertIn("not undone: shell", self.planner.rollback_plan(plan, self.executor).reason)


class Revising(PlanTest):
    def test_generated_ids_are_never_reused(self):
        plan = self.approved(plain("a"), plain("b", raises=["permanent"]), plain("c"))
        self.planner.execute_plan(plan, self.executor)
        self.planner.revise_plan(plan, [plain("d")])
        self.planner.revise_plan(plan, [plain("e"), plain("f")])
        numbered = [(step.step_id, step.order) for step in plan.steps]
        self.assertEqual(numbered, [("step1", 1), ("step5", 2), ("step6", 3)])

    def test_bad_steps_or_an_edit_leave_the_plan_as_it_was(self):
        plan = self.approved(step("a"))
        before = plan.to_dict()
        self.assertRaises(ValueError, self.planner.revise_plan, plan, [{"action": "b"}])
        self.assertEqual(plan.to_dict(), before)
        plan.title = "Another"
        self.assertRaisesRegex(PlanError, "edited", self.planner.revise_plan, plan, [step("b")])

    def test_a_rollback_does_not_forget_a_replaced_step_that_may_have_acted(self):
        plan = self.approved(step("upload", {"raises": ["permanent"]}))
        self.planner.execute_plan(plan, self.executor)
        self.planner.revise_plan(plan, [step("b", undo=undo("b"))])
        TaskPlanner(True).execute_plan(plan, self.executor)
        self.assertIn("not undone: upload", self.planner.rollback_plan(plan, self.executor).reason)
