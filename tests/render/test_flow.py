from task_planner import TaskPlanner
from tests.support import PlanTest, step


class Prose(PlanTest):
    def screen(self, *steps, **options):
        return self.planner.render_plan(self.planner.create_plan("t", "", list(steps), **options))

    def test_loops_and_conditions_read_as_prose(self):
        when = {"value": "${get.result.count}", "greater_than": 0}
        screen = self.screen(
            step("get"), step("a", for_each="${get.result}", max_items=300, when=when)
        )
        self.assertIn("for each of step 1's results, at most 300\n", screen)
        self.assertIn("only when count > 0 (from step 1)\n", screen)

    def test_a_target_that_is_not_known_is_said_to_be_so(self):
        said, delete = "confirm would show it", step("delete_files", {"paths": "${get.result}"})
        self.assertIn(said, self.screen(step("get"), delete))
        self.assertIn(
            said, self.screen(step("delete_file", {"path": "${inputs.a}"}), inputs={"a": {}})
        )
        self.assertNotIn(said, self.screen(step("get"), delete | {"confirm": True}))
        self.assertNotIn(
            said, self.screen(step("delete_file", {"path": "${item}"}, for_each=["a"]))
        )
        self.planner = TaskPlanner(policy={"confirm": ["destroy"]})
        self.assertNotIn(said, self.screen(step("get"), delete))

    def test_credentials_in_the_declaration_of_an_input_are_masked(self):
        inputs = {
            "day": {"description": "Log in with password=tr0ub4dor, as hunter2hunter2"},
            "api_token": {"type": "string", "default": "opensesame", "examples": ["abracadabra"]},
        }
        steps = [step("a", {"password": "hunter2hunter2"}, description="Say opensesame")]
        plan = self.planner.create_plan("t", "", steps, inputs=inputs)
        views = [self.planner.render_plan(plan, format=f) for f in ("text", "markdown", "html")]
        views.append(self.planner.diff_plans(self.planner.create_plan("t", "", steps), plan))
        for view in views:
            self.assertNotRegex(view, "tr0ub4dor|hunter2|opensesame|abracadabra")
            self.assertIn("Log in with", view)
            self.assertIn("string", view)

    def test_a_long_list_is_counted_unless_it_says_what_is_destroyed(self):
        names = [f"name-{n}" for n in range(500)]
        self.assertRegex(
            self.screen(step("greet", {"to": "${item}"}, for_each=names)),
            r"4\d\d more items not shown",
        )
        self.assertIn(
            "name-499", self.screen(step("delete_file", {"path": "${item}"}, for_each=names))
        )

    def test_like_steps_are_grouped_but_no_warning_and_no_written_value_is_hidden(self):
        def files(action):
            paths = [f"f{n}.txt" for n in range(40)]
            paths[20] = "/etc/shadow"
            return self.screen(
                *(step(f"s{n}", {"path": p}, action=action) for n, p in enumerate(paths))
            )

        reads, writes = files("read_file"), files("create_file")
        for screen in (reads, writes):
            self.assertIn("19 more steps like this one", screen)
            self.assertRegex(screen, r"! 21 .*/etc/shadow")
        self.assertEqual(("f39.txt" in reads, "f39.txt" in writes), (False, True))

    def test_a_diff_shows_a_changed_declaration(self):
        old, new = (
            self.planner.create_plan("t", "", [step("a")], inputs={"n": {"maximum": n}})
            for n in (1, 9)
        )
        self.assertIn('+ inputs.n={"maximum": 9}', self.planner.diff_plans(old, new))
