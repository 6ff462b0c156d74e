import json
import unittest
from unittest import mock

from task_planner import OutcomeUnknown, PlanFormatError, TaskPlan, TaskPlanner
from task_planner.plan.plan import now
from task_planner.planner import context_of
from task_planner.storage.journal import Journal
from tests.support import PlanTest, step


class UnknownTypes(PlanTest):
    """A newer copy may have recorded that the plan must not run."""

    def event(self, history):
        return {"seq": len(history) + 1, "at": history[-1]["at"], "type": "vetoed"}

    def test_in_the_file(self):
        data = self.approved(step("a")).to_dict()
        data["history"].append(self.event(data["history"]))
        data["last_event"] += 1
        self.assertRaisesRegex(PlanFormatError, "unknown type 'vetoed'", TaskPlan.from_dict, data)
        self.path.write_text(json.dumps(data), "utf-8")
        with self.assertRaisesRegex(PlanFormatError, "event 3 has the unknown type .* upgrade"):
            self.planner.execute_plan(self.path, self.executor)
        self.assertEqual(self.executor.calls, [])

    def test_in_the_journal(self):
        plan = self.planner.load_plan(self.saved(step("a")))
        lines = Journal("", plan.task_id, None, "").extend(
            [*plan.history, self.event(plan.history)]
        )
        self.journal.write_text(lines, "utf-8")
        with self.assertRaisesRegex(PlanFormatError, "unknown type 'vetoed'"):
            self.planner.execute_plan(self.path, self.executor)

    def test_in_memory(self):
        plan = self.approved(step("a"))
        plan.history.append(self.event(plan.history))
        self.assertRaises(PlanFormatError, self.planner.execute_plan, plan, self.executor)
        self.assertEqual(self.executor.calls, [])


class Listening(PlanTest):
    def test_an_event_names_its_plan_and_equals_the_one_in_the_history(self):
        events = []
        self.planner = TaskPlanner(on_event=events.append)
        plans = [self.approved(step("a")), self.approved(step("b"))]
        for plan in plans:
            self.planner.execute_plan(plan, self.executor)
            self.assertEqual([e for e in events if e.task_id == plan.task_id], plan.history)


class Reasons(PlanTest):
    def test_an_error_that_sounds_like_advice_is_told_whole(self):
        said = "quota used up. To go on, buy more"
        plan = self.approved(step("get_a", {"raises": ["permanent"], "message": said}))
        with self.assertLogs("task_planner", "INFO") as logs:
            outcome = self.planner.execute_plan(plan, self.executor, rollback_on_error=True)
        self.assertIn(said, outcome.reason)
        self.assertIn(said, logs.output[0])

    def test_a_supplied_secret_is_dropped_once_no_call_can_need_it(self):
        def executor(action, parameters):
            if action == "login":
                raise OutcomeUnknown

        self.saved(step("login", secret=True), step("use", {"x": "${login.result}"}))
        self.planner.execute_plan(self.path, executor)
        self.planner.resolve_step(self.path, "login", done=True, result="tok-12345678")
        self.assertIn("tok-12345678", str(context_of(self.planner).supplied))
        self.assertTrue(self.planner.execute_plan(self.path, executor))
        self.assertEqual(context_of(self.planner).supplied, {})


class Spreadsheets(PlanTest):
    def test_a_whole_number_may_have_a_decimal_point(self):
        plan = self.pending(step("a", max_retries=2.0))
        self.assertEqual(repr(plan.steps[0].max_retries), "2")
        for wrong in (2.5, float("inf"), float("nan"), True, -1.0):
            self.assertRaises(PlanFormatError, self.pending, step("a", max_retries=wrong))
        self.planner.save_plan(plan, self.path)
        self.edit_file(lambda data: data["steps"][0].update(max_retries=2.0))
        self.assertTrue(self.planner.load_plan(self.path).verify_integrity())


class Times(unittest.TestCase):
    def test_now_is_iso_8601_in_utc_with_microseconds(self):
        for nanoseconds, text in [
            (0, "1970-01-01T00:00:00.000000+00:00"),
            (1_798_761_599_999_999_999, "2026-12-31T23:59:59.999999+00:00"),
            (1_798_761_600_000_042_000, "2027-01-01T00:00:00.000042+00:00"),
        ]:
            with mock.patch("time.time_ns", return_value=nanoseconds):
                self.assertEqual(now(), text)
