"""The basic flow. Run it alone with `python test_basic.py`; the other tests are in tests/."""

import tempfile
import unittest
from pathlib import Path

from task_planner import TaskPlanner, TaskStatus

STEPS = [
    {"description": "Count the rows", "action": "count_rows", "parameters": {"table": "users"}},
    {"description": "Report it", "action": "report", "parameters": {"rows": "${step1.result}"}},
]


class BasicFlow(unittest.TestCase):
    def setUp(self):
        self.planner = TaskPlanner()
        self.plan = self.planner.create_plan("Count users", "For the weekly report", STEPS)
        self.calls = []

    def executor(self, action, parameters):
        self.calls.append((action, parameters))
        return 42

    def test_create_validate_approve_run_save_and_load(self):
        self.assertEqual(self.planner.validate_plan(self.plan), (True, []))
        self.assertTrue(self.planner.approve_plan(self.plan, approved_by="admin"))
        success, results = self.planner.execute_plan(self.plan, self.executor)
        self.assertTrue(success)
        self.assertEqual([row["result"] for row in results], [42, 42])
        self.assertEqual(self.calls, [("count_rows", {"table": "users"}), ("report", {"rows": 42})])
        self.assertEqual(self.planner.get_execution_summary(self.plan)["progress_percentage"], 100)
        with tempfile.TemporaryDirectory() as folder:
            self.planner.save_plan(self.plan, Path(folder, "plan.json"))
            loaded = self.planner.load_plan(Path(folder, "plan.json"))
        self.assertTrue(loaded.verify_integrity())
        self.assertEqual(loaded.status, TaskStatus.COMPLETED)

    def test_only_what_was_approved_runs(self):
        with self.assertLogs("task_planner"):
            self.assertEqual(self.planner.execute_plan(self.plan, self.executor), (False, []))
            self.planner.approve_plan(self.plan)
            self.plan.steps[0].action = "drop_table"
            self.assertEqual(self.planner.execute_plan(self.plan, self.executor), (False, []))
        self.assertEqual(self.calls, [])

    def test_a_dangerous_step_is_flagged(self):
        report = self.planner.assess_call("shell", {"command": "git reset --hard"})
        self.assertEqual(report.effects, {"step1": "destroy"})
        self.assertIn("warning", [finding.severity for finding in report.findings])


if __name__ == "__main__":
    unittest.main()
