import json
import os
from unittest import mock

from tests.agent.loopback import completion, serve
from tests.cli.support import CliTest
from tests.support import step

ADVICE = "<analysis>It repeats itself.</analysis><new_plan>1. [Phase=P] Edit it.</new_plan>"
PROMPTS = []


def planning(messages, schema=None):
    return json.dumps({"steps": [step("read_file", {"path": "notes.txt"})]})


def advising(messages, schema=None):
    PROMPTS.append(messages[-1]["content"])
    return ADVICE


def broken(messages, schema=None):
    raise RuntimeError("out of order")


def model(function):
    return "--model", f"{__name__}:{function.__name__}"


class Draft(CliTest):
    def test_it_writes_an_unapproved_plan(self):
        done = self.cli("draft", "Read the notes", "-o", "plan.json", *model(planning))
        self.assertIn("read_file  path=notes.txt", done.out)
        self.assertEqual((self.stored().title, self.stored().status), ("Read the notes", "pending"))

    def test_from_a_server_that_is_told_the_tools(self):
        server = serve(self, completion(planning([])))
        tool = {"name": "read_file", "input_schema": {"properties": {"path": {"type": "string"}}}}
        os.environ.pop("OPENAI_API_KEY", None)
        words = ["--model", "small:latest", "--base-url", server.url, "--json"]
        self.cli("draft", "Go", "-o", "plan.json", "--tools", self.write("t.json", [tool]), *words)
        (request,) = server.requests
        self.assertEqual(request.body["model"], "small:latest")
        self.assertIn("read_file", request.body["messages"][0]["content"])
        self.assertEqual(self.stored().steps[0].parameters, {"path": "notes.txt"})

    def test_no_plan_is_written_without_a_valid_one(self):
        policy = "--policy", self.write("policy.json", {"deny_actions": ["*"]})
        cases = [
            ([*model(planning), *policy], 1, "The policy forbids"),
            (model(advising), 1, "no valid plan"),
            (model(broken), 1, "out of order"),
            ([], 2, "needs a model"),
        ]
        for words, code, message in cases:
            self.assertIn(
                message, self.cli("draft", "Go", "-o", "plan.json", *words, code=code).err
            )
        self.assertFalse(self.path.exists())

    def test_how_a_model_is_named(self):
        local = "http://127.0.0.1:9/v1"
        config = self.write("config.json", {"model": "openai:m", "options": {"seed": 1}})
        cases = [
            (["--model", "anthropic:m"], "AnthropicModel", "m", {}),
            (["--model", "m:8b"], "OpenAIModel", "m:8b", {}),
            (
                ["--model", "m:new", "--base-url", local],
                "OpenAIModel",
                "m:new",
                {"base_url": local},
            ),
            (["--config", config], "OpenAIModel", "m", {"seed": 1}),
        ]
        for words, client, name, options in cases:
            with mock.patch(f"task_planner.agent.{client}", return_value=planning) as made:
                self.cli("draft", "Go", "-o", "plan.json", *words)
            made.assert_called_once_with(name, **options)


class Replay(CliTest):
    def setUp(self):
        super().setUp()
        PROMPTS.clear()
        actions = ["cat cart.py \x1b[2J", *["pytest --password=hunter22"] * 6]
        steps = [{"thought": "Again.", "action": one, "observation": "1 failed"} for one in actions]
        self.write("run.traj", {"trajectory": steps})

    def test_the_timeline(self):
        out = self.cli("replay", "run.traj").out
        self.assertRegex(out, r"1  L_navigate +#\n +2-7  L_reproduce +#{6}\n +step 4, stuck")
        self.assertIn("repeated_action fired 3 more times", out)
        out = self.cli("replay", "run.traj", "--verbose").out
        self.assertIn("step 7: pytest", out)
        self.assertNotRegex(out, "\x1b|hunter22")
        self.assertEqual(self.cli("replay", "run.traj", "--json").json["stuck_at"], [4, 5, 6, 7])

    def test_refinements_follow_the_config_and_the_options(self):
        config = {
            "model": model(advising)[1],
            "template": "Mine: {{STATE_SUMMARY}}",
            "refiner": {"min_steps": 9},
            "monitor": {"action_repeats": 4},
        }
        self.write("config.json", config)
        out = self.cli("replay", "run.traj", "--config", "config.json", "--min-steps", "2").out
        self.assertIn("step 5, new plan: 1. [Phase=P] Edit it.", out)
        self.assertEqual([prompt[:5] for prompt in PROMPTS], ["Mine:"] * 2)

    def test_a_failing_model_and_a_bad_config(self):
        self.assertIn("out of order", self.cli("replay", "run.traj", *model(broken), code=1).out)
        for config, message in [({"modle": "m"}, "did you mean"), ({"monitor": {"x": 1}}, "'x'")]:
            words = "--config", self.write("config.json", config)
            self.assertIn(message, self.cli("replay", "run.traj", *words, code=2).err)


class Decompose(CliTest):
    def setUp(self):
        super().setUp()
        for folder in ("src/a", "src/b"):
            os.makedirs(folder)
            for name in "xy":
                self.write(f"{folder}/{name}.txt", "1" * 76 + ".")

    def test_the_tree_and_its_plan(self):
        done = self.cli("decompose", "src", "--max-tokens", "200", "-o", "plan.json")
        self.assertRegex(
            done.out, r"src +4 files +400 tokens\n\|-- a #1 +2 files +200 tokens\n`-- b"
        )
        files = [one.parameters["files"] for one in self.stored().steps]
        self.assertEqual(files, [["a/x.txt", "a/y.txt"], ["b/x.txt", "b/y.txt"]])
        tree = self.cli("decompose", "src", "--max-files", "2", "--json").json["tree"]
        self.assertEqual([child["files"] for child in tree["children"]], files)

    def test_exclusions_imports_and_what_is_not_resolved(self):
        self.write("src/a/m.ts", 'import "../b/n"; import "@/gone"')
        self.write("src/b/n.ts", "")
        self.write("src/tsconfig.json", "{,")
        options = ["--exclude", "*.txt", "--exclude", "*.json", "--max-files", "1"]
        done = self.cli("decompose", "src", *options, "--all", "--with-imports", "-o", "plan.json")
        self.assertRegex(done.out, r"(?s)imports b/n.ts.*1 local import, of @/gone.*5 excluded")
        self.assertIn("tsconfig.json: line 1", done.err)
        self.assertEqual([s.parameters["imports"] for s in self.stored().steps], [[], ["b/n.ts"]])
        report = self.cli("decompose", "src", *options, "--json").json
        self.assertEqual(report["unresolved"], [["a/m.ts", "@/gone"]])

    def test_a_tiny_count_is_not_taken_for_padding(self):
        (self.folder / "tiny").mkdir()
        (self.folder / "tiny" / "a.txt").write_text("1")
        self.assertRegex(self.cli("decompose", "tiny").out, r"1 file +2 tokens\n")

    def test_a_long_scan_shows_progress(self):
        with mock.patch("task_planner.cli.splitting._PATIENCE_IN_A_PIPE", 0):
            self.assertIn("Read 4 files", self.cli("decompose", "src").err)

    def test_mistakes(self):
        self.assertIn("missing", self.cli("decompose", "missing", code=2).err)
        self.assertIn(
            "did you mean", self.cli("decompose", "src", "--strategy", "sise", code=2).err
        )
