"""Loops and inputs on the command line."""

import json

from tests.cli.support import CliTest
from tests.support import step

APPEND = [
    "sh",
    "-c",
    'echo "$1" >> log.txt; test ! -e "$2"',
    "sh",
    "${inputs.day}-${item}",
    "${item}",
]


class Jobs(CliTest):
    def setUp(self):
        super().setUp()
        inputs = {"day": {"type": "string"}, "names": {"type": "array", "default": ["a", "b"]}}
        steps = [step("shell", {"command": APPEND}, for_each="${inputs.names}")]
        (self.folder / "steps.json").write_text(json.dumps({"inputs": inputs, "steps": steps}))
        self.cli("new", "steps.json", "-o", "plan.json")
        self.approval = self.cli("approve", "plan.json", "--yes")

    def night(self, day, *more, code=0):
        words = "--shell", "--input", f"day={day}", "--as", f"{day}.json"
        return self.cli("run", "plan.json", *words, *more, code=code)

    def test_it_runs_each_night_with_values_of_the_declared_types(self):
        self.assertIn("for each of the input names, at most 1,000", self.approval.out)
        self.assertIn("--as RUN.json --input=day=VALUE", self.approval.err)
        self.assertIn("would run", self.night("1", "--dry-run").out)
        self.assertIn("[2/2] shell[1] (shell): completed", self.night("1").err)
        self.night("2", "--input", 'names=["c"]')
        self.assertEqual((self.folder / "log.txt").read_text().split(), ["1-a", "1-b", "2-c"])
        self.assertIn(
            "names must be of type array", self.night("3", "--input", "names=c", code=1).err
        )
        self.night("3", "--input", "names", code=2)

    def test_advice_names_the_item_and_the_file_of_the_run(self):
        (self.folder / "b").touch()
        self.assertIn("resolve 1.json 'shell[1]' --not-done", self.night("1", code=1).err)
        self.assertIn("2 items: 1 completed, 1 failed", self.cli("status", "1.json").out)
        (self.folder / "b").unlink()
        self.cli("resolve", "1.json", "shell[1]", "--not-done")
        self.night("1")
        self.assertEqual((self.folder / "log.txt").read_text().split(), ["1-a", "1-b", "1-b"])
