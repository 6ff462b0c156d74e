"""A plan as one HTML file: the terminal's view, in which every text stays text."""

import itertools
import random
import re

from task_planner import TaskPlanner
from task_planner.render.graph import drawing, edges_of
from task_planner.render.history import previous_revision
from task_planner.render.markup import tag
from tests.cli.support import CliTest
from tests.render.support import RenderTest, shell
from tests.serve.page.support import Document
from tests.support import step

MARKUP = "</code></title></style><script>alert(1)</script><img src=x>\"' onfocus=a() &lt;"
HIDDEN = "\x1b[2J\u202e\ud800"
TOKEN = "ghp_" + "a1B2c3" * 6


def plan_with(text, planner):
    """Return a plan that was rejected, revised and run, with this text in every free field."""
    values = {text: text, "lines": f"{text}\n{text}", "raises": []}
    first = step("first", values, action=text, description=text, expected_output=text)
    first |= {"undo": {"action": text, "parameters": values}, "expect": {"title": text}}
    loop = step("loop", {"to": "${item}"}, for_each=[text, f"{text}!"], max_retries=0)
    loop["when"] = {"value": "${first.result}", "not_equals": f"{text}?"}
    inputs = {"day": {"type": "string", "default": text, "description": text}}
    plan = planner.create_plan(text, text, [step("old", values)], inputs=inputs)
    planner.reject_plan(plan, text, text)
    last = step("last", {"command": f"rm -r '{text.replace(chr(39), '')}'", "x": "${first.result}"})
    planner.revise_plan(plan, [first, loop, last | {"action": "shell"}])
    assert planner.approve_plan(plan, text), planner.validate_plan(plan)

    def execute(_, parameters):
        if parameters.get("to") == f"{text}!":
            raise TimeoutError(text)
        return text

    planner.execute_plan(plan, execute)
    return plan


class OneFile(RenderTest):
    def html(self, plan):
        return self.planner.render_plan(plan, format="html")

    def test_it_has_every_word_of_the_terminal(self):
        plan = plan_with("some words", self.planner)
        shown = set(re.findall(r"\w+", Document(self.html(plan).replace("<", " <")).text.lower()))
        said = set(re.findall(r"\w+", self.planner.render_plan(plan).lower()))
        self.assertEqual(said - shown - {"needs_review", "status"}, set())

    def test_markup_in_every_field_adds_no_element_and_no_attribute(self):
        def shape(text):
            elements = Document(self.html(plan_with(text, self.planner))).elements
            return {(name, attribute) for name, said in elements for attribute in ("", *said)}

        self.assertEqual(shape(MARKUP), shape("some words " * 7))
        self.assertGreater(
            Document(self.html(plan_with(MARKUP, self.planner))).text.count(MARKUP), 15
        )

    def test_hidden_characters_are_shown(self):
        html = self.html(plan_with(f"é{HIDDEN}", self.planner))
        self.assertTrue(html.isascii())
        self.assertIn(r"é\x1b[2J\u202e\ud800", Document(html).text)
        self.assertTrue(Document(html).text.replace("\n", "").isprintable())

    def test_credentials_and_their_echoes_are_masked_in_every_part(self):
        said = f"{TOKEN} and swordfish42"
        login = step("login", {"password": "swordfish42", "raises": []}, description=said)
        plan = self.planner.create_plan(said, said, [login])
        self.planner.reject_plan(plan, comment=said)
        loop = step("loop", {"to": "${item}"}, for_each="${list.result}", max_retries=0)
        self.planner.revise_plan(plan, [login | {"step_id": "list"}, loop])
        self.planner.approve_plan(plan)
        results = iter([[said, said], said])
        self.planner.execute_plan(plan, lambda *_: next(results, None) or {}[said])
        html = self.html(plan)
        self.assertEqual(re.findall("a1B2c3|swordfish", html), [])
        self.assertGreater(Document(html).text.count("•••• and ••••"), 10)

    def test_it_has_no_button_and_loads_nothing(self):
        page = Document(self.html(plan_with("words", self.planner)))
        names = {name for name, _ in page.elements}
        self.assertEqual(names & {"button", "form", "input", "script", "link", "img"}, set())
        self.assertEqual({a["href"][0] for _, a in page.elements if "href" in a}, {"#"})
        (policy,) = page.find("meta", **{"http-equiv": "Content-Security-Policy"})
        self.assertRegex(policy["content"], "^default-src 'none'; style-src 'sha256-")

    def test_a_danger_is_in_the_card_of_its_step(self):
        html = self.screen(step("read_file"), shell("clear", "rm -r logs"), format="html")
        calm, risky = re.findall(r'<li class="card.*?</li>', html)
        self.assertRegex(risky, "rm -r logs.*shell.delete")
        self.assertNotIn("warning", calm)

    def test_a_large_plan_has_a_map_and_all_of_its_risky_steps(self):
        steps = [shell(f"s{n}", "rm -r logs" if n % 400 == 0 else "ls") for n in range(1, 1001)]
        page = Document(self.screen(*steps, format="html"))
        cells = [a for a in page.find("a") if a["class"].startswith("cell")]
        risky = [cell["id"] for cell in cells if "warning" in cell["class"]]
        self.assertEqual((len(cells), risky), (200, ["cell-79", "cell-159"]))
        self.assertTrue(page.find("li", id="step-800"))

    def test_plans_that_are_empty_or_edited(self):
        self.assertIn("0 steps", self.screen(format="html"))
        plan = plan_with("words", self.planner)
        plan.steps[0].parameters = 7
        self.assertIn("BROKEN CHECKSUM", self.html(plan))

    def test_the_revision_before_is_rebuilt_from_the_history(self):
        steps = [step("a", {"raises": ["permanent"]}), step("b", depends_on=[]), step("c")]
        plan = self.approved(*steps)
        self.assertIsNone(previous_revision(plan))
        for replacement in ("d", "e"):
            self.planner.execute_plan(plan, self.executor, stop_on_error=False)
            before = plan.checksum
            self.planner.revise_plan(plan, [step(replacement)])
            self.assertEqual(previous_revision(plan).calculate_checksum(), before)
        self.assertIn("Changed since revision 2", self.html(plan))
        plan.history[-1]["replaced"] = [{"step_id": "x"}]
        self.assertIsNone(previous_revision(plan))


class Graph(RenderTest):
    def test_boxes_never_overlap_and_each_step_is_right_of_what_it_waits_for(self):
        chance = random.Random(1)
        for _ in range(40):
            names = [f"s{n}" for n in range(chance.randint(1, 25))]
            needs = [
                chance.sample(names[:n], min(n, chance.randint(0, 3))) for n in range(len(names))
            ]
            plan = self.pending(
                *(
                    step(s, depends_on=chance.choice([n, n, None]))
                    for s, n in zip(names, needs, strict=True)
                )
            )
            boxes = Document(drawing(plan.steps, lambda _: tag("a"))).find("foreignobject")
            places = [(int(box["x"]), int(box["y"])) for box in boxes]
            for (x, y), (other_x, other_y) in itertools.combinations(places, 2):
                self.assertTrue(abs(x - other_x) > 160 or abs(y - other_y) > 48)
            for before, after in edges_of(plan.steps, {s: n for n, s in enumerate(names, 1)}):
                self.assertLess(places[before - 1][0], places[after - 1][0])


class Command(CliTest):
    def test_show_gives_the_same_file(self):
        self.saved(shell("clear", "rm -r logs"))
        html = TaskPlanner().render_plan(self.path, format="html")
        self.assertEqual(self.cli("show", "plan.json", "--format", "html").out, html + "\n")
