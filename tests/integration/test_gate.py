import unittest

from task_planner import TaskPlanner
from tests.integration.recipes import recipe, source

HEADING = "A gate for single tool calls"


class Gate(unittest.TestCase):
    def gate(self, action, parameters, answer, *planner):
        """Return the result, and the reasons of each question. No command is really run."""
        asked = []

        def confirm(action, parameters, reasons):
            asked.append(reasons)
            return answer

        gated = recipe(HEADING, "gated")
        return gated(lambda *_: "ran", action, parameters, confirm, *planner), asked

    def test_it_is_under_ten_lines(self):
        self.assertLess(len(source(HEADING).splitlines()), 10)

    def test_a_read_runs_without_a_question(self):
        self.assertEqual(self.gate("bash", {"command": "ls ${dir.result}"}, False), ("ran", []))

    def test_anything_else_runs_only_if_confirmed(self):
        for action, parameters in (
            ("bash", {"command": "rm -r /srv/logs"}),
            ("read_file", {"path": "~/.ssh/id_rsa"}),
            ("frobnicate", {}),
        ):
            with self.subTest(action):
                self.assertEqual(self.gate(action, parameters, True)[0], "ran")
                self.assertRegex(self.gate(action, parameters, False)[0], "^Not run: .")

    def test_the_person_and_the_model_are_told_the_target(self):
        result, [reasons] = self.gate("bash", {"command": "rm -r /srv/logs"}, False)
        self.assertIn("/srv/logs", reasons[0])
        self.assertIn("/srv/logs", result)

    def test_an_error_cannot_be_confirmed(self):
        planner = TaskPlanner(policy={"deny_actions": ["send_*"]})
        result, asked = self.gate("send_mail", {}, True, planner)
        self.assertRegex(result, "^Not run: .*send_mail")
        self.assertEqual(asked, [])
