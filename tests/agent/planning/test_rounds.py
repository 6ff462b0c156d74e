from task_planner import TaskPlanner
from task_planner.agent import ModelError
from tests.support import step

from .support import BROKEN, SolveTest, fixed, steps

LOOK = step("read_file", {"returns": "port=80"})


class InMemory(SolveTest):
    def test_a_look_then_a_plan_and_each_is_approved(self):
        solution = self.solve(steps(LOOK), steps(step("fix")), {"answer": "Raised."}, max_replans=0)
        self.assertEqual((solution.code, solution.answer), ("completed", "Raised."))
        self.assertEqual([plan.revision for plan, _ in self.shown], [1, 2])
        self.assertRegex(self.prompt(1), "(?s)<data>.*port=80.*</data>")

    def test_a_later_round_can_be_refused(self):
        solution = self.solve(steps(LOOK), steps(step("fix")), verdicts=[True, False])
        self.assertEnded(solution, "rejected", "not True", ["read_file"])

    def test_rounds_end(self):
        solution = self.solve(*[steps(LOOK)] * 9, max_rounds=3)
        self.assertEnded(solution, "unfinished", "max_rounds=3", ["read_file"] * 3)

    def test_the_last_round_may_still_be_answered(self):
        self.assertTrue(self.solve(steps(LOOK), "It is 80.", max_rounds=1))

    def test_a_goal_that_cannot_be_reached_is_no_success(self):
        self.solve(steps(LOOK), "Done.")
        for reply in (
            {"cannot": "No such port."},
            {"answer": "Sorry.", "cannot": "No such port."},
            steps(reasoning="No such port."),
        ):
            solution = self.solve(*[steps(LOOK)] * (not self.durable), reply)
            self.assertEqual((solution.success, solution.code), (False, "gave_up"))
            self.assertIn("No such port.", solution.answer)

    def test_plain_text_is_the_answer_even_if_it_quotes_json(self):
        self.solve(steps(LOOK), "Done.")
        for reply in "It is 80.", 'I found {"name": "Bo"}.', '{"tasks": []}', '[{"name": "a"':
            solution = self.solve(*[steps(LOOK)] * (not self.durable), reply)
            self.assertEqual((solution.code, solution.answer), ("completed", reply))

    def test_thoughts_are_no_answer_and_no_part_of_one(self):
        replies = "<think>Next I must", '<think>No {"steps": []} are left.</think>\nIt is 80.'
        self.assertEqual(self.solve(steps(step("first")), *replies).answer, "It is 80.")

    def test_steps_in_any_spelling_are_no_answer(self):
        replies = '{"tool": "second"} {"answer": "Done."}', steps(step("third"), answer="Done.")
        self.assertTrue(self.solve(steps(step("first")), *replies, "Done."))
        self.assertEqual(self.executor.actions, ["first", "second", "third"])

    def test_nor_are_broken_ones(self):
        solution = self.solve(steps(step("first")), *['{"steps": [{"action": "fix"'] * 3)
        self.assertEnded(solution, "no_plan", "cut off", ["first"])

    def test_nor_is_a_made_up_tool_or_a_reply_that_decides_nothing(self):
        self.planner = TaskPlanner(tools=[{"name": "first"}])
        replies = {"action": "mend", "parameters": {}}, {"progress": "Half."}
        solution = self.solve(steps(step("first")), *replies, {"answer": "Done.", "cannot": False})
        self.assertEqual((solution.answer, len(self.model.calls)), ("Done.", 4))

    def test_nor_is_silence_after_bad_steps(self):
        solution = self.solve(steps(step("first")), steps("fix"), ModelError("server", "down"))
        self.assertEnded(solution, "model_error", "down", ["first"])

    def test_a_look_alone_is_no_success_without_an_answer(self):
        solution = self.solve(steps(LOOK), ModelError("server", "down"))
        self.assertEnded(solution, "model_error", "down", ["read_file"])

    def test_an_answer_does_not_make_up_for_a_failed_step(self):
        solution = self.solve(steps(BROKEN), {"answer": "It worked!"})
        self.assertEnded(solution, "gave_up", "disk is full", ["broken"])

    def test_a_look_before_the_checks_can_pass_costs_no_replan(self):
        replies = steps(LOOK), steps(LOOK), steps(step("fix")), "Done."
        self.assertTrue(self.solve(*replies, checks=[fixed], max_replans=0))

    def test_but_it_costs_a_round(self):
        solution = self.solve(*[steps(LOOK)] * 9, checks=[fixed], max_replans=0, max_rounds=2)
        self.assertEnded(solution, "checks_failed", "fixed", ["read_file"] * 2)

    def test_a_reference_that_a_result_does_not_hold_goes_back(self):
        wrong, right = (step("fix", {"with": f"${{read_file.result{p}}}"}) for p in (".port", ""))
        self.assertTrue(self.solve(steps(LOOK), steps(wrong), steps(right), "Done."))
        self.assertIn("no field 'port'", self.prompt(2))

    def test_a_question_that_needs_no_tool(self):
        solution = self.solve(steps(reasoning="2 + 2", answer="Four."))
        self.assertEqual((solution.success, solution.answer, solution.plan), (True, "Four.", None))
        self.assertEqual((len(self.model.calls), self.shown, self.path.exists()), (1, [], False))

    def test_such_an_answer_must_pass_the_checks_too(self):
        replies = {"answer": "Done."}, steps(step("fix")), "Now it is."
        self.assertEqual(self.solve(*replies, checks=[fixed]).answer, "Now it is.")

    def test_a_first_reply_may_give_up_but_not_say_nothing(self):
        self.assertEnded(self.solve({"cannot": "No tool mails."}), "gave_up", "No tool mails", [])
        self.assertEnded(self.solve(*[steps(reasoning="Hm.")] * 3), "no_plan", "no steps", [])


class OnDisk(InMemory):
    durable = True
