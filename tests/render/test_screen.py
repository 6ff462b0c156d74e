import random
import re

from task_planner import PlanFormatError, TaskPlanner
from task_planner.plan.fields import INTENT
from task_planner.render import render_plan
from task_planner.render.lines import Line, Page, width_of
from tests.render.support import RenderTest, shell
from tests.support import step, undo

FORMATS = ("text", "markdown")


class WhatIsShown(RenderTest):
    def test_every_field_of_the_checksum_changes_the_screen(self):
        base = {"parameters": {"a": 1}, "max_retries": 0, "undo": undo("b", {"x": 1})}
        changes = [
            {"step_id": "other"},
            {"description": "Other"},
            {"action": "other"},
            {"max_retries": 2},
            {"parameters": {"a": "1"}},
            {"expected_output": "Rows"},
            {"safety_check": False},
            {"rollback_possible": False},
            {"depends_on": []},
            {"depends_on": ["a"]},
            {"idempotent": True},
            {"timeout": 5},
            {"expect": {}},
            {"secret": True},
            {"literal": True},
            {"literal": ["a"]},
            {"for_each": [1]},
            {"for_each": [2]},
            {"for_each": "${a.result}"},
            {"for_each": "${a.result.rows}"},
            {"for_each": "${a.result}", "max_items": 5},
            {"when": "${a.result}"},
            {"when": {"value": "${a.result}", "equals": 1}},
            {"when": {"value": "${a.result}", "equals": "1"}},
            {"when": {"value": "${a.result}", "less_than": 1}},
            {"confirm": True},
            {"undo": None},
            {"undo": "keep"},
            {"undo": undo("b", {"x": 2})},
            {"undo": undo("b", {"x": 1}, idempotent=True)},
            {"undo": undo("b", {"x": 1}, on_failure=True)},
        ]
        self.assertEqual({name for change in changes for name in change}, set(INTENT))
        for format in FORMATS:
            screens = {
                re.sub(r"revision 1, \w+", "", self.screen(step("a"), second, format=format))
                for second in (step("b") | base | change for change in [{}, *changes])
            }
            self.assertEqual(len(screens), len(changes) + 1)

    def test_an_edited_plan_shows_its_checksum_broken_and_its_approval_void(self):
        plan = self.approved(step("a"))
        plan.steps[0].action = "b"
        screen = self.planner.render_plan(plan)
        for words in ("BROKEN CHECKSUM", "approval is void", "error plan.checksum", "is invalid"):
            self.assertIn(words, screen)
        plan.checksum = plan.calculate_checksum()
        self.assertIn("approval is void", self.planner.render_plan(plan))

    def test_steps_edited_into_nonsense_give_findings(self):
        plan = self.pending(step("a"))
        plan.steps[0].parameters = {"x": object()}
        for format in FORMATS:
            self.assertIn("plan.malformed", self.planner.render_plan(plan, format=format))

    def test_an_expired_approval(self):
        plan = self.pending(step("a"))
        self.planner.approve_plan(plan, expires_in=-1)
        self.assertIn("EXPIRED", self.planner.render_plan(plan))

    def test_a_pause_shows_the_real_value(self):
        plan = self.approved(
            step("find", {"returns": "/etc/hosts"}), step("write_file", {"path": "${find.result}"})
        )
        with self.assertLogs("task_planner"):
            self.planner.execute_plan(plan, self.executor)
        screen = self.planner.render_plan(plan)
        self.assertRegex(
            screen,
            r"\nStatus: needs_review; paused before step write_file, for a new approval"
            r"\n  needs review: step write_file ",
        )
        self.assertIn("resolved: path=/etc/hosts", screen)

    def test_a_long_status_has_a_line_for_each_part(self):
        plan = self.pending(step("a"))
        self.planner.approve_plan(plan, approved_by="ann", expires_in=-1)
        self.assertRegex(
            self.planner.render_plan(plan),
            r"\nStatus: approved\n  approval by ann at .*, EXPIRED .*\n  needs approval: ",
        )
        self.assertEqual(self.planner.render_plan(plan, format="html").count("approval by ann"), 1)

    def test_a_bad_format(self):
        with self.assertRaisesRegex(PlanFormatError, "did you mean 'markdown'"):
            self.screen(step("a"), format="markdwn")


class WhatIsHidden(RenderTest):
    def test_credentials_and_their_echoes(self):
        plan = self.approved(
            step("a", {"password": "hunter22"}, description="Log in with hunter22"),
            step("b", {"returns": {"auth": {"value": "opensesame"}}}, max_retries=0),
            step("c", {"raises": ["permanent"]}),
            step("d", {"x": "${b.result.auth.value}"}, undo=undo("d", {"api_key": "k3y-k3y"})),
        )
        with self.assertLogs("task_planner"):
            self.planner.execute_plan(plan, self.executor)
        plan.steps[0].result = "welcome, hunter22"
        for format in FORMATS:
            screen = self.planner.render_plan(plan, format=format)
            self.assertNotRegex(screen, "hunter22|opensesame|k3y")
            self.assertIn("welcome, ••••", screen)

    def test_a_password_cannot_hide_the_command_of_another_step(self):
        screen = self.screen(step("a", {"password": "rm -r data"}), shell("b", "rm -r data"))
        self.assertIn("command=rm -r data", screen)

    def test_code_is_never_cut(self):
        long = "echo " + "word " * 2000 + "END"
        steps = [
            shell("a", long),
            shell("a", long.split()),
            shell("a", "true\n" * 500 + "echo END"),
            step("run_sql", {"query": "select " + "a, " * 2000 + "END from t"}),
            step("a", undo={"action": "shell", "parameters": {"command": long}}),
            step("delete_files", {"paths": ["some/file"] * 500 + ["END"]}),
        ]
        for one in steps:
            for format in FORMATS:
                screen = self.screen(one, format=format)
                self.assertIn("END", screen)
                self.assertNotIn("not shown", screen)

    def test_what_a_policy_declares_as_code_is_never_cut(self):
        job = step("job", {"body": "echo " + "a " * 999 + "END"})
        self.assertNotIn("END", self.screen(job))
        self.planner = TaskPlanner(policy={"actions": {"job": {"parameters": {"body": "shell"}}}})
        for format in FORMATS:
            self.assertIn("END", self.screen(job, format=format))

    def test_long_data_is_counted(self):
        plan = self.pending(step("write_file", {"path": "a", "content": "x" * 10_600}))
        self.assertIn("10,000 more characters not shown", self.planner.render_plan(plan))

    def test_a_large_plan_leads_with_its_risky_steps_and_counts_the_rest(self):
        steps = [step(f"s{n}", {"path": f"f{n}"}, action="read_file") for n in range(5000)]
        steps[4321] = shell("late", "rm -r build")
        steps[4000] = step("frobnicate")
        plan = self.pending(*steps)
        report = self.planner.assess_plan(plan)
        for format in FORMATS:
            screen = render_plan(plan, report, format)
            self.assertLess(screen.index("rm -r build"), screen.index("path=f0"))
            self.assertIn("frobnicate", screen)
            self.assertIn("4,979 more steps not shown: 4,979 read_file (read)", screen)
            self.assertLess(screen.count("\n"), 120)


class TextStaysText(RenderTest):
    def test_no_place_lets_a_control_character_through(self):
        bad = "a\x1b[2J\r\x07\x9b\u202e\u200b\u2028\ud800<script>b"
        parameters = {bad: bad, "nested": [{bad: bad}], "block": f"{bad}\n{bad}"}
        fields = {"description": bad, "expected_output": bad, "literal": [bad]}
        one = step("a", parameters, action=bad, undo=undo(bad, parameters), **fields)
        plan = self.planner.create_plan(bad, bad, [one | {"expect": {"title": bad}}])
        self.planner.approve_plan(plan, bad)
        plan.steps[0].result = plan.steps[0].error = bad
        texts = [self.planner.render_plan(plan, format=format) for format in FORMATS]
        for text in [*texts, self.planner.diff_plans(self.pending(), plan)]:
            self.assertTrue(text.replace("\n", "").isprintable())
        self.assertNotIn("<script", re.sub(r"(?s)(`+).*?\1", "", texts[1]))

    def test_folding_keeps_every_character_within_the_width(self):
        chance = random.Random(5)
        for _ in range(300):
            text = "x" + "".join(chance.choices("ab/日é\u0301  ", k=chance.randrange(300))) + "x"
            text, width = re.sub(" +", " ", text), chance.randrange(20, 90)
            folded = Page(width).format([Line(text, 2)])
            self.assertLessEqual(max(map(width_of, folded.split("\n"))), width)
            self.assertEqual(folded[2:].replace("\\\n      ", "").replace("\n      ", " "), text)

    def test_with_a_width_no_text_reaches_the_edge_where_it_could_pass_for_a_step(self):
        forger = step("a", description="word " * 13 + "  2  read_file  path=a")
        rows = self.screen(forger, width=80).split("\n")
        self.assertLessEqual(max(map(len, rows)), 80)
        self.assertRegex(next(row for row in rows if "path=a" in row), "^ {11}")
        with self.assertRaisesRegex(PlanFormatError, "40 columns or more"):
            self.screen(forger, width=0)

    def test_the_graph_has_an_edge_for_each_wait(self):
        steps = [
            step("a"),
            step("b", depends_on=[]),
            step("c", {"x": "${a.result}"}, depends_on=[]),
            step("d"),
        ]
        edges = re.findall(r"s(\d) --> s(\d)", self.screen(*steps, format="markdown"))
        self.assertEqual(edges, [("1", "3"), ("2", "4"), ("3", "4")])
