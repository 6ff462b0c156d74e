"""What runs is what was approved, whatever happens to the plan object or its approvals."""

from task_planner import TaskPlanner
from tests.support import PlanTest, step, undo


class EditsAfterTheCheck(PlanTest):
    def run_edited(self, steps, edit, **options):
        """Edit the last step in place, at the first moment that the caller's code runs."""
        plan = self.pending(*steps)

        def approve(report):
            edit(plan.steps[-1])
            return True

        return TaskPlanner(approve, backoff=0).execute_plan(plan, self.executor, **options)

    def test_do_not_reach_the_undo(self):
        last = step("a", {"raises": ["permanent"]}, undo=undo("a", {"id": 1}, on_failure=True))
        self.run_edited([last], lambda s: s.undo["parameters"].update(id=2), rollback_on_error=True)
        self.assertEqual(self.executor.calls[-1]["parameters"], {"id": 1})

    def test_do_not_reach_the_expected_result(self):
        last = step("a", expect={"type": "integer"}, max_retries=0)
        outcome = self.run_edited([last], lambda s: s.expect.update(type="string"))
        self.assertEqual(outcome.code, "failed")

    def test_do_not_reach_the_dependencies(self):
        steps = [step("a", {"raises": ["permanent"]}), step("b", depends_on=["a"])]
        self.run_edited(steps, lambda s: s.depends_on.clear(), stop_on_error=False)
        self.assertEqual(self.executor.actions, ["a"])

    def test_do_not_reach_the_literal_parameters(self):
        steps = [step("a"), step("b", {"x": "${a.result}", "y": "${a.result}"}, literal=["x"])]
        self.run_edited(steps, lambda s: s.literal.clear())
        self.assertEqual(self.executor.calls[-1]["parameters"], {"x": "${a.result}", "y": "a done"})


class AcceptedWarnings(PlanTest):
    def approved_twice(self, title):
        """One approver accepts a warning. The next one's policy does not show it."""
        plan = self.approved(step("a", {"command": "git push --force"}, action="shell"))
        warnings = [f.code for f in self.planner.assess_plan(plan).findings if f.severity != "note"]
        lenient = TaskPlanner(policy={"severity": dict.fromkeys(warnings, "note")})
        plan.title = title
        plan.checksum = plan.calculate_checksum()
        self.assertTrue(lenient.approve_plan(plan))
        return plan

    def test_stay_accepted_for_the_same_plan(self):
        self.assertTrue(self.planner.execute_plan(self.approved_twice("A title"), self.executor))

    def test_are_not_carried_over_to_another_checksum(self):
        plan = self.approved_twice("Another title")
        self.assertRefused(self.planner.execute_plan(plan, self.executor), "needs_review")
