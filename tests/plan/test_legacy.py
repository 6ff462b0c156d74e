import hashlib
import json

from task_planner import TaskPlanner
from tests.support import PlanTest, statuses

NOT_RUN = {"status": "pending", "retry_count": 0, "result": None, "error": None}
NOT_RUN |= {"started_at": None, "completed_at": None}


def legacy(status="pending", ran=0, hashed_after_run=False):
    """A file as the earlier tool wrote it, of whose two steps `ran` have completed."""
    steps = [
        {"step_id": f"6f1c-{order}", "order": order, "description": "Wäsche", "action": action}
        | {"parameters": {"text": "${x.result}", "kg": 3.0}, "expected_output": ""}
        | {"safety_check": True, "rollback_possible": True, "max_retries": 7, **NOT_RUN}
        for order, action in enumerate(["wash", "dry"], 1)
    ]
    data = {"task_id": "0b7e", "title": "Laundry", "steps": steps}
    fresh = json.dumps(data, sort_keys=True)
    for done in steps[:ran]:
        done.update(status="completed", result=[1], started_at="2024-05-01T10:00:00")
    hashed = json.dumps(data, sort_keys=True) if hashed_after_run else fresh
    data |= {"description": "", "created_at": "2024-05-01T09:00:00", "status": status}
    data |= {
        "approved_by": "admin",
        "approved_at": None,
        "completed_at": None,
        "metadata": {"a": 1},
    }
    return data | {"checksum": hashlib.sha256(hashed.encode()).hexdigest()}


class LegacyFiles(PlanTest):
    def load(self, data):
        self.path.write_text(json.dumps(data))
        return self.planner.load_plan(self.path)

    def test_both_forms_of_the_checksum_verify_also_after_saving(self):
        for hashed_after_run in (False, True):
            plan = self.load(legacy("completed", 2, hashed_after_run))
            self.planner.save_plan(plan, self.path)
            self.assertEqual(self.planner.load_plan(self.path), plan)
            self.assertTrue(plan.verify_integrity())
            kept = (plan.status, plan.metadata, plan.steps[1].result, plan.steps[1].max_retries)
            self.assertEqual(kept, ("completed", {"a": 1}, [1], 7))

    def test_an_edited_one_loads_and_never_verifies(self):
        data = legacy()
        data["steps"][0]["parameters"]["kg"] = 30
        self.planner.save_plan(self.load(data), self.path)
        self.assertFalse(self.planner.load_plan(self.path).verify_integrity())
        self.assertFalse(self.planner.approve_plan(self.path))

    def test_its_approval_counts_for_nothing(self):
        for status, ran in (("approved", 0), ("failed", 1)):
            self.journal.unlink(missing_ok=True)
            plan = self.load(legacy(status, ran))
            self.assertEqual(plan.status, "failed" if ran else "needs_review")
            self.assertRefused(TaskPlanner(True).execute_plan(self.path, print), "not_approved")
            self.assertTrue(self.planner.approve_plan(self.path))
            self.assertTrue(self.planner.execute_plan(self.path, self.executor))
        self.assertEqual(self.executor.actions, ["wash", "dry", "dry"])
        self.assertEqual(self.executor.calls[0]["parameters"]["text"], "${x.result}")

    def test_one_that_was_running_has_unknown_steps(self):
        self.assertEqual(statuses(self.load(legacy("in_progress", 1))), ["completed", "unknown"])
