"""One suite for every driver and every store. A subclass picks them with `place` and `drive`."""

import asyncio
import threading

from task_planner import PlanError, TaskPlanner
from task_planner.engine import driver
from tests.engine.scenarios import Replies
from tests.lifecycle.loops import LoopScenarios
from tests.lifecycle.scenarios import Secrets
from tests.support import statuses, step, undo, wait_for

TOKEN = "tok-9f8e7d6c5b4a"


class Scenarios(Replies, Secrets, LoopScenarios):
    def place(self, plan):
        """Return what the methods are given for this plan: itself, a path or a store."""
        return plan

    def drive(self, target, **options):
        return self.planner.execute_plan(target, self.executor, **options)

    def drive_back(self, target):
        return self.planner.rollback_plan(target, self.executor)

    def placed(self, *steps):
        return self.place(self.approved(*steps))

    def test_steps_run_once_in_order_and_pass_results_on(self):
        target = self.placed(
            step("a", {"returns": {"rows": [{"id": 7}]}}),
            step("b", {"whole": "${a.result.rows}", "text": "id ${a.result.rows[0].id}"}),
        )
        success, results = outcome = self.drive(target)
        self.assertIs(success, True)
        self.assertEqual((outcome.code, outcome.plan.status), ("completed", "completed"))
        self.assertEqual(
            self.executor.calls[1]["parameters"], {"whole": [{"id": 7}], "text": "id 7"}
        )
        row = {"step_id": "b", "order": 2, "success": True, "result": "b done", "error": None}
        self.assertEqual(results[1], {**row, "status": "completed", "attempts": 1})
        self.assertTrue(outcome.plan.verify_integrity())
        again = self.drive(target)
        self.assertEqual((again.code, again.results), ("already_completed", results))
        self.assertEqual(self.executor.actions, ["a", "b"])

    def test_a_retry_repeats_only_the_step_that_failed(self):
        target = self.placed(step("a"), step("b", {"raises": ["error"] * 5}, max_retries=5))
        outcome = self.drive(target)
        self.assertTrue(outcome)
        self.assertEqual(self.executor.actions, ["a"] + ["b"] * 6)
        self.assertEqual([call["attempt"] for call in self.executor.calls], [1, 1, 2, 3, 4, 5, 6])
        self.assertEqual(len({call["key"] for call in self.executor.calls}), 2)
        self.assertEqual(
            (outcome.results[1]["attempts"], outcome.plan.steps[1].retry_count), (6, 5)
        )

    def test_a_later_run_goes_on_from_the_failed_step_with_the_same_key(self):
        target = self.placed(
            step("a"), step("b", {"raises": ["error"] * 2}, max_retries=1), step("c")
        )
        first = self.drive(target)
        self.assertEqual((first.code, first.plan.status), ("failed", "failed"))
        self.assertEqual(statuses(first.plan), ["completed", "failed", "pending"])
        self.assertEqual([row["error"] for row in first.results], [None, "RuntimeError: b broke"])
        self.assertTrue(self.drive(target))
        self.assertEqual(self.executor.actions, ["a", "b", "b", "b", "c"])
        self.assertEqual(len({call["key"] for call in self.executor.calls[1:4]}), 1)

    def test_a_failed_step_without_retries_waits_for_a_person(self):
        target = self.placed(step("a", {"raises": ["error"]}, max_retries=0))
        self.assertEqual(self.drive(target).code, "failed")
        self.assertRefused(self.drive(target), "needs_review")
        self.assertEqual(self.drive(target, stop_on_error=False).code, "failed")
        self.assertEqual(self.executor.actions, ["a"])
        self.planner.resolve_step(target, "a", done=False)
        self.assertTrue(self.drive(target))

    def test_permanent_errors_and_mcp_errors_are_not_retried(self):
        error = {"isError": True, "content": [{"type": "text", "text": "no such branch"}]}
        target = self.placed(step("a", {"raises": ["permanent"]}), step("b", {"returns": error}))
        success, results = self.drive(target, stop_on_error=False)
        self.assertFalse(success)
        self.assertEqual([(row["status"], row["attempts"]) for row in results], [("failed", 1)] * 2)
        self.assertIn("no such branch", results[1]["error"])

    def test_an_unmet_expect_keeps_the_result_and_is_not_repeated(self):
        target = self.placed(step("a", {"returns": 3}, expect={"type": "string"}), step("b"))
        outcome = self.drive(target)
        self.assertEqual((outcome.code, outcome.plan.steps[0].result), ("failed", 3))
        self.assertRefused(self.drive(target), "needs_review")
        self.planner.resolve_step(target, "a", done=True)
        self.assertEqual([row["result"] for row in self.drive(target).results], [3, "b done"])
        self.assertEqual(self.executor.actions, ["a", "b"])

    def test_keep_going_skips_only_dependents_and_a_resume_runs_them(self):
        target = self.placed(
            step("a", {"raises": ["permanent"]}),
            step("b", {"x": "${a.result}"}),
            step("c", depends_on=["b"]),
            step("d"),
        )
        outcome = self.drive(target, stop_on_error=False)
        self.assertFalse(outcome)
        self.assertEqual(statuses(outcome.plan), ["failed", "skipped", "skipped", "completed"])
        self.assertTrue(self.drive(target))
        self.assertEqual(self.executor.actions, ["a", "d", "a", "b", "c"])

    def test_a_reference_to_nothing_fails_before_the_executor_is_called(self):
        target = self.placed(
            step("none", {"returns": None}),
            step("some", {"returns": {"rows": []}}),
            step("b", {"x": "${none.result}"}),
            step("c", {"x": "${some.result.row}"}),
            step("d", {"x": "${some.result.rows[0]}"}),
        )
        errors = [row["error"] for row in self.drive(target, stop_on_error=False).results]
        self.assertEqual(self.executor.actions, ["none", "some"])
        self.assertIn("has no result", errors[2])
        self.assertIn("did you mean 'rows'", errors[3])
        self.assertIn("no item 0", errors[4])

    def test_an_unknown_step_waits_for_a_person_and_approval_does_not_settle_it(self):
        for cause in ("unknown", "timeout"):
            target = self.placed(
                step(cause, {"raises": [cause]}), step("b", {"x": f"${{{cause}.result}}"})
            )
            outcome = self.drive(target)
            self.assertEqual((outcome.code, outcome.plan.status), ("needs_review",) * 2)
            self.assertTrue(self.planner.approve_plan(target))
            self.assertRefused(self.drive(target), "needs_review")
            self.assertRefused(self.drive_back(target), "needs_review")
            self.assertRaises(PlanError, self.planner.revise_plan, target, [])
            self.planner.resolve_step(target, cause, done=True, result=42)
            self.assertTrue(self.drive(target))
            self.assertEqual(self.executor.calls[-1]["parameters"], {"x": 42})
            self.assertEqual(self.executor.actions.count(cause), 1)

    def test_an_unknown_step_that_is_idempotent_is_repeated_by_the_next_run(self):
        target = self.placed(step("a", {"raises": ["unknown"]}, idempotent=True))
        self.assertEqual(self.drive(target).code, "needs_review")
        self.assertTrue(self.drive(target))
        self.assertEqual(self.executor.actions, ["a", "a"])

    def test_a_timeout_error_is_retried_where_that_is_safe(self):
        target = self.placed(
            step("a", {"raises": ["timeout"]}, idempotent=True),
            step("get_weather", {"raises": ["timeout"]}),
        )
        self.assertTrue(self.drive(target))
        self.assertEqual(self.executor.actions, ["a", "a", "get_weather", "get_weather"])

    def test_a_step_past_its_timeout_is_unknown_and_not_retried(self):
        target = self.placed(step("a", {"wait_for": "go"}, timeout=0.05, max_retries=3), step("b"))
        outcome = self.drive(target)
        (self.folder / "go").touch()
        wait_for(lambda: not driver._at_work)
        self.assertEqual(statuses(outcome.plan), ["unknown", "pending"])
        self.assertRefused(self.drive(target), "needs_review")
        self.assertLessEqual(self.executor.actions, ["a"])

    def test_independent_steps_run_at_the_same_time(self):
        target = self.placed(
            step("a", {"touch": "a", "wait_for": "b"}, depends_on=[]),
            step("b", {"touch": "b", "wait_for": "a"}, depends_on=[]),
            step("c"),
        )
        self.assertTrue(self.drive(target, max_workers=2))
        self.assertEqual(self.executor.actions[2:], ["c"])

    def test_after_a_failure_steps_in_flight_are_awaited_and_none_starts(self):
        def release(event):
            if event["type"] == "step_failed":
                (self.folder / "go").touch()

        self.planner = TaskPlanner(on_event=release)
        target = self.placed(
            step("a", {"wait_for": "go"}, depends_on=[]),
            step("b", {"raises": ["permanent"]}, depends_on=[]),
            step("c", depends_on=[]),
        )
        outcome = self.drive(target, max_workers=2)
        self.assertEqual(statuses(outcome.plan), ["completed", "failed", "pending"])

    def test_stop_leaves_the_plan_resumable(self):
        stop = threading.Event()
        self.planner = TaskPlanner(on_event=lambda e: e["type"] == "step_completed" and stop.set())
        target = self.placed(step("a"), step("b"))
        outcome = self.drive(target, stop=stop)
        self.assertEqual((outcome.success, outcome.code), (False, "stopped"))
        self.assertEqual(
            (statuses(outcome.plan), len(outcome.results)), (["completed", "pending"], 1)
        )
        self.assertEqual(self.drive(target).results[1]["attempts"], 1)
        self.assertEqual(self.executor.actions, ["a", "b"])

    def test_after_ctrl_c_no_run_reports_complete_with_work_left(self):
        target = self.placed(step("a"), step("b", {"raises": ["ctrl-c"]}), step("c"))
        self.assertRaises(KeyboardInterrupt, self.drive, target)
        summary = self.planner.get_execution_summary(target)
        self.assertEqual((summary["status"], summary["unknown"]), ("needs_review", 1))
        self.assertRefused(self.drive(target), "needs_review")
        self.planner.resolve_step(target, "b", done=False)
        self.assertTrue(self.drive(target))
        self.assertEqual(self.executor.actions, ["a", "b", "b", "c"])

    def test_a_second_caller_is_locked_out(self):
        seen = []

        def intrude(event):
            if event["type"] == "step_started":
                seen.append(TaskPlanner().execute_plan(target, self.executor).code)
                seen.append(TaskPlanner().get_execution_summary(target)["status"])

        self.planner = TaskPlanner(on_event=intrude)
        target = self.placed(step("a"))
        self.assertTrue(self.drive(target))
        self.assertEqual((seen, self.executor.actions), (["locked", "running"], ["a"]))

    def test_a_resolved_value_that_the_approver_did_not_see_pauses_the_run(self):
        target = self.placed(
            step("a", {"returns": "/etc"}), step("delete_files", {"path": "${a.result}"})
        )
        before = self.planner.assess_plan(target)
        self.assertEqual(self.drive(target).code, "needs_review")
        self.planner.auto_approve = True
        self.assertRefused(self.drive(target), "needs_review")
        report = self.planner.assess_plan(target)
        self.assertTrue(any("/etc" in finding.message for finding in report.findings))
        self.assertFalse(self.planner.approve_plan(target, seen=before.digest))
        self.assertEqual(self.executor.actions, ["a"])
        self.assertTrue(self.planner.approve_plan(target, seen=report.digest))
        self.assertTrue(self.drive(target))

    def test_an_old_approval_does_not_cover_a_revision(self):
        target = self.placed(step("a"), step("b", {"raises": ["permanent"]}))
        self.drive(target)
        plan = self.planner.revise_plan(target, [step("b", {"x": "${a.result}"})])
        self.assertEqual(
            (plan.revision, plan.approved_by, plan.verify_integrity()), (2, None, True)
        )
        self.assertEqual(plan.history[-1]["replaced"][0]["error"], "PermanentError: b broke")
        self.assertRefused(self.drive(target), "not_approved")
        self.planner.approve_plan(target)
        self.assertTrue(self.drive(target))
        self.assertEqual(self.executor.actions, ["a", "b", "b"])
        self.assertEqual(len({call["key"] for call in self.executor.calls}), 3)

    def test_a_secret_reaches_the_next_step_and_nothing_else(self):
        events = []
        self.planner = TaskPlanner(on_event=events.append)
        halves = {"returns": TOKEN[:8]}
        target = self.placed(
            step("half", halves),
            step("login", {"returns": {"token": "${half.result}" + TOKEN[8:]}}, secret=True),
            step("echo", {"returns": "got ${login.result.token}"}),
            step("b", {"raises": ["permanent"], "message": "bad ${echo.result}"}),
        )
        with self.assertLogs("task_planner") as logs:
            outcome = self.drive(target)
        self.assertEqual(self.executor.calls[3]["parameters"]["message"], f"bad got {TOKEN}")
        self.assertEqual(outcome.results[1]["result"], {"token": TOKEN})
        files = [path.read_text("utf-8") for path in self.folder.glob("plan.json*")]
        shown = [events, logs.output, outcome, outcome.plan, outcome.plan.to_dict(), files]
        shown += [outcome.results[3]["error"], self.planner.assess_plan(target)]
        self.assertNotIn(TOKEN, repr(shown))
        self.assertIn("bad got ••••", outcome.results[3]["error"])

    def test_rollback_undoes_dependents_first_and_never_runs_forward_again(self):
        target = self.placed(
            step("a", undo=undo("a", {"x": "${a.result}"})),
            step("list_files"),
            step("b", undo="keep"),
            step("c", {"raises": ["permanent"]}, undo=undo("c", on_failure=True)),
            step("d", undo=undo("d")),
        )
        self.drive(target)
        outcome = self.drive_back(target)
        self.assertEqual((outcome.success, outcome.plan.status), (True, "rolled_back"))
        self.assertEqual(self.executor.actions[4:], ["undo_c", "undo_a"])
        self.assertEqual(self.executor.calls[-1]["parameters"], {"x": "a done"})
        self.assertEqual(len({call["key"] for call in self.executor.calls}), 6)
        self.assertEqual(outcome.results[3]["error"], "PermanentError: c broke")
        self.assertRefused(self.drive(target), "rolled_back")
        self.assertEqual(self.drive_back(target).code, "already_rolled_back")

    def test_rollback_names_what_is_left(self):
        target = self.placed(step("a", undo=undo("a")), step("send_mail"))
        self.drive(target)
        outcome = self.drive_back(target)
        self.assertEqual((outcome.success, outcome.plan.status), (False, "failed"))
        self.assertIn("not undone: send_mail", outcome.reason)
        self.assertEqual(statuses(outcome.plan), ["rolled_back", "completed"])

    def test_rollback_stops_at_a_failed_undo_and_resumes(self):
        target = self.placed(
            step("a", undo=undo("a", {"raises": ["unknown"]})),
            step("b", undo=undo("b", {"raises": ["error"]})),
            step("c", undo=undo("c", {"raises": ["error"]}, idempotent=True)),
        )
        self.drive(target)
        self.assertEqual([self.drive_back(target).code for _ in "12"], ["failed", "failed"])
        self.assertRefused(self.drive_back(target), "needs_review")
        self.assertRefused(self.drive(target), "rolled_back")
        self.planner.resolve_step(target, "b", done=False)
        self.assertEqual(statuses(self.drive_back(target).plan)[0], "unknown")
        self.planner.resolve_step(target, "a", done=True)
        self.assertTrue(self.drive_back(target))
        undone = ["undo_c", "undo_c", "undo_b", "undo_b", "undo_a"]
        self.assertEqual(self.executor.actions[3:], undone)

    def test_rollback_on_error(self):
        target = self.placed(step("a", undo=undo("a")), step("get_b", {"raises": ["permanent"]}))
        outcome = self.drive(target, rollback_on_error=True)
        self.assertEqual((outcome.success, outcome.code), (False, "rolled_back"))
        self.assertIn("get_b broke", outcome.reason)
        self.assertEqual(statuses(outcome.plan), ["rolled_back", "failed"])


class InAsyncio:
    """Drives the scenarios with `execute_plan_async` and a plain executor."""

    def async_executor(self):
        return self.executor

    def drive(self, target, **options):
        return asyncio.run(
            self.planner.execute_plan_async(target, self.async_executor(), **options)
        )

    def drive_back(self, target):
        return asyncio.run(self.planner.rollback_plan_async(target, self.async_executor()))
