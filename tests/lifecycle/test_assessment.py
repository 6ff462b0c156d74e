"""A plan object is not checked twice for nothing, and never once too seldom."""

from task_planner import Finding, TaskPlanner
from tests.support import PlanTest, step


class CheckingAgain(PlanTest):
    def setUp(self):
        super().setUp()
        self.plan = self.approved(step("polish", {"path": "/srv/shop/a"}))

    def assertNeedsReview(self, planner):
        self.assertRefused(planner.execute_plan(self.plan, self.executor), "needs_review")

    def test_after_a_word_was_added(self):
        self.planner.safety_validator.dangerous_operations.append("polish")
        self.assertNeedsReview(self.planner)

    def test_after_a_path_was_added(self):
        self.planner.safety_validator.sensitive_paths.append("/srv/shop")
        self.assertNeedsReview(self.planner)

    def test_by_another_planner(self):
        self.assertNeedsReview(TaskPlanner(policy={"actions": {"polish": {"effect": "destroy"}}}))

    def test_whenever_there_is_a_rule(self):
        found = []
        self.planner.safety_validator.rules.append(lambda step: found)
        self.planner.assess_plan(self.plan)
        found.append(Finding("frozen", "warning", message="no changes on Fridays"))
        self.assertNeedsReview(self.planner)

    def test_a_report_can_be_changed_without_harm(self):
        self.planner.assess_plan(self.plan).effects["polish"] = "read"
        self.assertFalse(self.planner.assess_plan(self.plan).read_only)
