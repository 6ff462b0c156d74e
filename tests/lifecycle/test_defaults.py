from task_planner import PlanFormatError, TaskPlanner
from tests.support import PlanTest, step, undo


class DeclaredUndo(PlanTest):
    def declare(self, declared):
        self.planner = TaskPlanner(policy={"actions": {"make": {"undo": declared}}})

    def test_a_tool_declares_it_and_a_rollback_calls_it(self):
        dropped = []

        def create_vm(name: str, zone: str = "eu"):
            return {"id": f"vm-{name}"}

        create_vm.undo = {
            "action": "drop_vm",
            "parameters": {"id": "${result.id}", "at": "${parameters.zone}/${parameters.name}"},
        }
        planner = TaskPlanner(
            True, tools={"create_vm": create_vm, "drop_vm": lambda id, at: dropped.append((id, at))}
        )
        plan = planner.create_plan(
            "t", "", [step("create_vm", {"name": "${item}"}, for_each=["a", "b"])]
        )
        self.assertEqual(plan.steps[0].max_retries, 0)
        self.assertTrue(planner.execute_plan(plan) and planner.rollback_plan(plan))
        self.assertEqual(dropped, [("vm-b", "eu/b"), ("vm-a", "eu/a")])

    def test_a_parameter_keeps_its_type_and_its_references(self):
        self.declare(undo("make", {"n": "${parameters.n}", "id": "${parameters.row.id}"}))
        plan = self.pending(step("get"), step("make", {"n": [1], "row": "${get.result[0]}"}))
        self.assertEqual(plan.steps[1].undo["parameters"], {"n": [1], "id": "${get.result[0].id}"})

    def test_a_step_keeps_its_own(self):
        self.declare("keep")
        plan = self.pending(step("make"), step("b", action="make", undo=undo("b")))
        self.assertEqual([s.undo for s in plan.steps], ["keep", undo("b")])

    def test_what_does_not_fit_is_refused(self):
        self.assertRaisesRegex(
            PlanFormatError, "the undo of 'make'", self.declare, {"parameters": {}}
        )
        self.declare({"action": "shell", "parameters": {"command": "rm -- ${parameters.path}"}})
        self.assertEqual(
            self.pending(step("make", {"path": "a"})).steps[0].undo["parameters"],
            {"command": "rm -- a"},
        )
        for cause, parameters in {
            "names no parameter": {},
            "become syntax": {"path": "my file"},
        }.items():
            self.assertRaisesRegex(PlanFormatError, cause, self.pending, step("make", parameters))

    def test_copying_turns_no_reference_on_or_off(self):
        made = step("make", {"text": "${item}", "n": "${item}"}, literal=["text"], for_each=[1])
        for cause, parameters in [
            ("text is literal", {"text": "${result.id}"}),
            ("text is literal", {"text": "${parameters.n}"}),
            ("would become a reference", {"n": "${parameters.text}"}),
        ]:
            self.declare(undo("make", parameters))
            self.assertRaisesRegex(PlanFormatError, cause, self.pending, made)
        self.declare(undo("make", {"text": "${parameters.text}"}))
        self.assertEqual(self.pending(made).steps[0].undo["parameters"], {"text": "${item}"})


class OwnSteps(PlanTest):
    def test_dropping_one_step_is_one_line(self):
        for own in (lambda plan: plan.steps, lambda plan: plan.to_dict()["steps"]):
            self.setUp()
            plan = self.approved(
                step("a"), step("b", {"raises": ["permanent"]}), step("c", timeout=5)
            )
            self.planner.execute_plan(plan, self.executor)
            self.planner.revise_plan(plan, own(plan)[::2])
            self.planner.approve_plan(plan)
            self.assertTrue(self.planner.execute_plan(plan, self.executor))
            self.assertEqual((self.executor.actions, plan.steps[1].timeout), (["a", "b", "c"], 5))

    def test_a_completed_step_cannot_be_changed_or_given_anew(self):
        plan = self.approved(step("a"))
        self.planner.execute_plan(plan, self.executor)
        for given in (plan.to_dict()["steps"][0] | {"action": "b"}, step("a")):
            self.assertRaisesRegex(
                PlanFormatError, "duplicate", self.planner.revise_plan, plan, [given]
            )
