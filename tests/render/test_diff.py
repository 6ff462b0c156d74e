import copy

from task_planner.render.diff import compare
from tests.render.support import RenderTest, shell
from tests.support import step, undo


def unnamed(name):
    return {"description": name, "action": name}


class Diff(RenderTest):
    def kinds(self, old, new):
        return [(change["change"], change["action"]) for change in compare(old, new)]

    def test_run_state_is_no_difference(self):
        plan = self.approved(step("a"))
        old = copy.deepcopy(plan)
        self.planner.execute_plan(plan, self.executor)
        self.assertIn("No differences.", self.planner.diff_plans(old, plan))

    def test_an_inserted_step_changes_only_the_ids_of_the_others(self):
        old, new = (self.pending(*map(unnamed, names)) for names in ("abc", "xabc"))
        added, *others = compare(old, new)
        self.assertEqual((added["change"], added["action"]), ("added", "x"))
        self.assertEqual([list(change["fields"]) for change in others], [["step_id"]] * 3)

    def test_the_fewest_steps_are_said_to_have_moved(self):
        old, new = (self.pending(*map(step, names)) for names in ("abcde", "bcdea"))
        self.assertEqual(self.kinds(old, new), [("moved", "a")])

    def test_a_change_under_a_mask_is_told_but_not_shown(self):
        forms = [
            lambda secret, n: step("a", {"token": secret}),
            lambda secret, n: step("a", {"auth": {"user": f"u{n}", "value": secret}}),
            lambda secret, n: step("a", undo=undo("a", {"n": n, "password": secret})),
            lambda secret, n: shell("a", f"deploy --password={secret} --copies {n}"),
        ]
        for form in forms:
            old = self.pending(form("first-one", 1))
            text = self.planner.diff_plans(old, self.pending(form("second-one", 2)))
            self.assertIn("a masked value changed", text)
            self.assertNotRegex(text, "first-one|second-one")
            same = self.planner.diff_plans(old, self.pending(form("first-one", 2)))
            self.assertNotIn("a masked value changed", same)
