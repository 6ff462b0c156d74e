import json
import os

from task_planner import PlanFormatError, Step
from task_planner.base.lenient import parse_lenient
from task_planner.cli.inputs import STEP_FILE, step_file
from task_planner.plan import checks, fields
from task_planner.schema.check import violations
from tests.cli.support import CliTest
from tests.support import ROOT, step

TRICKY = 'http://a.test/*x*/ # ,] ``` " \\'
STEPS = [step("a", {"text": TRICKY, "city": "Zürich"}), step("b")]
CLEAN = json.dumps(STEPS, indent=2, ensure_ascii=False)


class StepFiles(CliTest):
    def test_as_people_save_them(self):
        commented = CLEAN.replace("[\n", "[ // it's \"one\n/* two\n*/ # three\n", 1)
        commas = CLEAN.replace("}\n", "}, // last\n").replace('"Zürich"', '"Zürich",')
        texts = [
            commented,
            commas,
            f"```json\n{commas}\n```\n",
            f"Here's the \"plan:\r\n\r\n~~~\r\n{CLEAN}\r\n~~~\r\nRun:\n```sh\nls\n```",
            f"```JSON\n{CLEAN}",
            commented.replace("\n", "\r"),
        ]
        files = [text.encode() for text in texts]
        files += [commas.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le")]
        for data in files:
            with self.subTest(data[:30]):
                self.cli("new", "-", "-o", "plan.json", stdin=data)
                found = [one.parameters for one in self.stored().steps]
                self.assertEqual(found, [one["parameters"] for one in STEPS])

    def test_a_fault_is_told_with_its_true_place(self):
        cases = {
            b'Hi\n```json\n/* a\nb */ [{"a": 1,\n "a": 2}]\n```': "line 5, column 2: duplicate key",
            b'// a\n[{"a": 1}\n {"b": 2}]': "line 3, column 2: not valid JSON",
            b'[{"action": "a", // b\n"descr': "line 2, column 7: the JSON ends too early",
            b"[1] /* open": "line 1, column 5: not valid JSON",
            b"[,]": "line 1, column 2: not valid JSON",
            b"```\n[]\n```\n```\n[]\n```": "lines 1 and 4 both begin a code block",
            '[\n"é"]'.encode("cp1252"): "line 2: byte 0xe9 is not UTF-8",
            b" \n": "the file is empty",
        }
        for data, message in cases.items():
            (self.folder / "steps.json").write_bytes(data)
            done = self.cli("new", "steps.json", "-o", "plan.json", code=2)
            self.assertIn(f"error: steps.json: {message}", done.err)
        self.assertFalse(self.path.exists())

    def test_endless_openings_are_refused(self):
        for piece in ("/*", '"\\', ", ", "```\n", "[ "):
            with self.assertRaises(PlanFormatError):
                parse_lenient(piece * 50_000, "steps.json")

    def test_every_problem_of_the_steps_is_listed(self):
        self.write("steps.json", [{"action": "a"}, step("b", paramters={})])
        err = self.cli("new", "steps.json", "-o", "plan.json", code=1).err
        self.assertIn("steps.json: Step 1: description is missing", err)
        self.assertIn("did you mean 'parameters'", err)

    def test_a_plan_file_saved_again_by_another_program(self):
        data = json.loads(self.saved(*STEPS).read_text(encoding="utf-8"))
        before = self.cli("show", "plan.json").out
        text = json.dumps(data, indent="\t", sort_keys=True).replace("\n", "\r\n")
        self.path.write_bytes(text.encode("utf-16"))
        self.assertEqual(sorted(self.cli("show", "plan.json").out), sorted(before))
        self.cli("check", "plan.json")


class Keys(CliTest):
    def test_a_signed_plan_is_not_changed_without_its_key(self):
        os.environ["TASK_PLANNER_KEY"] = "a long key"
        self.cli("new", self.write("steps.json", STEPS), "-o", "plan.json")
        self.cli("approve", "plan.json", "--yes")
        del os.environ["TASK_PLANNER_KEY"]
        before = self.path.read_bytes()
        for line in (
            "approve plan.json --yes",
            "run plan.json --shell",
            "rollback plan.json --shell",
            "cancel plan.json",
            "revise plan.json steps.json",
            "resolve plan.json a --done",
        ):
            self.assertIn("TASK_PLANNER_KEY", self.cli(*line.split(), code=3).err)
        self.assertEqual(self.path.read_bytes(), before)
        self.assertIn("was not checked", self.cli("log", "plan.json").out)
        (self.folder / "key").write_bytes("a long key\r\n".encode("utf-16"))
        self.assertIn("signature matches", self.cli("log", "plan.json", "--key-file", "key").out)
        done = self.cli("status", "plan.json", "--key-file", self.write("other", "wrong"))
        self.assertIn("void, since it is not signed with this key", done.out)
        self.assertIn("approve plan.json --key-file other", done.err)
        self.assertIn("is void", self.cli("show", "plan.json", "--key-file", "other").out)
        for verb in ("show", "status"):
            self.assertFalse(
                self.cli(verb, "plan.json", "--key-file", "other", "--json").json["trusted"]
            )

    def test_an_empty_key_or_one_in_an_argument_is_refused(self):
        self.saved(step("a"))
        for words in (["--key", "s3cret"], ["--key=s3cret"]):
            self.assertNotIn("s3cret", self.cli("show", "plan.json", *words, code=2).err)
        os.environ["TASK_PLANNER_KEY"] = ""
        self.assertIn("is empty", self.cli("show", "plan.json", code=2).err)


class PublishedSchema(CliTest):
    schema = json.loads((ROOT / "docs" / "steps.schema.json").read_text(encoding="utf-8"))

    def test_it_has_the_fields_and_defaults_of_the_code(self):
        parts = self.schema["$defs"]
        self.assertEqual(parts["step"]["properties"].keys(), fields.INTENT.keys())
        self.assertEqual(parts["step"]["required"], list(fields.REQUIRED))
        self.assertEqual(parts["undo"]["properties"].keys(), checks.UNDO.keys())
        self.assertEqual(parts["steps"]["maxItems"], fields.MAX_STEPS)
        self.assertEqual(self.schema["anyOf"][1]["properties"].keys(), STEP_FILE.keys())
        for name, field in parts["step"]["properties"].items():
            if "default" in field:
                self.assertEqual(field["default"], getattr(Step("", "", ""), name), name)

    def test_it_accepts_what_the_code_accepts(self):
        values = [
            None,
            True,
            0,
            -1,
            2,
            1.5,
            10**9 + 1,
            2**53,
            "",
            " ",
            "a b",
            "é-_1",
            "a.b",
            "keep",
        ]
        values += [[], ["first"], [1], {}, {"action": "a"}, {"action": "a", "other": 1}]
        files = [[step("first"), step("a") | {n: v}] for n in [*fields.INTENT, "x"] for v in values]
        files += [
            [step("a", undo={"action": "a", name: value})]
            for name in checks.UNDO
            for value in values
        ]
        files += [{"steps": [], name: value} for name in [*STEP_FILE, "x"] for value in values]
        for data in [*files, *values]:
            try:
                accepted = fields.read_steps(step_file(data).steps) is not None
            except PlanFormatError:
                accepted = False
            self.assertEqual(not violations(data, self.schema), accepted, data)
