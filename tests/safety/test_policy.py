import unittest
from pathlib import Path

from task_planner import Finding, PlanFormatError, TaskPlanner

from .support import alarms, assess, call, effect, only, step


class Policy(unittest.TestCase):
    def test_every_problem_is_listed(self):
        policy = {
            "alow_actions": [],
            "deny_actions": "rm",
            "workspace": 3,
            "severity": {"shell.delete": "warn", "path.sensitve": "note", "ours.budget": "note"},
            "actions": {"run": {"efect": "read", "parameters": {"script": "shel"}}, "x": []},
        }
        with self.assertRaises(PlanFormatError) as caught:
            TaskPlanner(policy=policy)
        self.assertEqual(len(caught.exception.problems), 8)
        for word in ("allow_actions", "warning", "path.sensitive", "effect", "shell"):
            self.assertIn(f"did you mean '{word}'", str(caught.exception))
        self.assertRaises(PlanFormatError, TaskPlanner, policy="policy.json")

    def test_allow_and_deny(self):
        policy = {"allow_actions": ["get_*", "git.*"], "deny_actions": ["*secret*"]}
        self.assertEqual(alarms(assess(step("get_page"), step("git.log"), policy=policy)), [])
        for refused in (
            step("put_page"),
            step("get_SECRET"),
            step("get_page", undo={"action": "put_page"}),
        ):
            report = assess(refused, policy=policy)
            self.assertEqual(only(report, "policy.denied").severity, "error")
        self.assertFalse(call("get_page", policy={"allow_actions": []}).valid)

    def test_severity(self):
        policy = {"severity": {"action.destructive": "error", "rollback.none": "note"}}
        report = assess(step("drop_table"), policy=policy)
        self.assertEqual((report.valid, alarms(report)), (False, ["action.destructive"]))

    def test_integrity_errors_cannot_be_lowered(self):
        policy = {"severity": {"reference.dangling": "note", "plan.checksum": "note"}}
        self.assertFalse(assess(step("use", {"x": "${no.result}"}), policy=policy).valid)
        planner = TaskPlanner(policy=policy)
        plan = planner.create_plan("t", "", [step("get")])
        plan.steps[0].action = "put"
        self.assertFalse(planner.assess_plan(plan).valid)

    def test_declared_actions(self):
        kinds = {"a": "shell", "b": "sql", "c": "python", "d": "path", "command": "text"}
        policy = {
            "workspace": Path("/srv/app"),
            "actions": {
                "go": {"effect": "write", "parameters": kinds},
                "drop_pin": {"effect": "read"},
                "settle": {"effect": "destroy"},
            },
        }
        for name, value, codes in [
            ("a", "rm x", ["shell.delete"]),
            ("b", "DROP TABLE t", ["sql.drop"]),
            ("c", "import os; os.remove('x')", ["python.delete"]),
            ("d", "..", ["path.workspace"]),
            ("command", "rm -rf /", []),
        ]:
            self.assertEqual(alarms(call("go", {name: value}, policy=policy)), codes)
        self.assertEqual(effect("go", {"a": "ls"}, policy=policy), "write")
        self.assertTrue(call("drop_pin", policy=policy).read_only)
        self.assertEqual(effect("drop_pin", {"command": "rm x"}, policy=policy), "destroy")
        self.assertEqual(alarms(call("settle", policy=policy)), ["action.destructive"])


class Rules(unittest.TestCase):
    def assess(self, rule, *steps):
        planner = TaskPlanner()
        planner.safety_validator.rules.append(rule)
        return assess(*steps, planner=planner)

    def test_a_rule_sees_steps_and_undos(self):
        def rule(step):
            if step.action == "pay":
                yield Finding("ours.pay", "warning", message="pays\nnow")

        report = self.assess(rule, step("pay"), step("work", undo={"action": "pay"}))
        found = [(f.step_id, f.parameter, f.message) for f in report.findings]
        expected = [("step1", None, "pays\\nnow"), ("step2", "undo", "pays\\nnow (in the undo)")]
        self.assertEqual(found, expected)

    def test_a_broken_rule_makes_the_plan_invalid(self):
        for rule in (lambda s: 1 / 0, lambda s: ["bad"], lambda s: Finding("a.b", "fatal")):
            report = self.assess(rule, step("get"))
            self.assertEqual((report.valid, alarms(report)), (False, ["rule.failed"]))

    def test_a_rule_cannot_edit_the_step(self):
        report = self.assess(lambda s: s.parameters.clear(), step("get", {"x": 1}))
        self.assertEqual(report.findings, [])
