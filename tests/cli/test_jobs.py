"""Loops and inputs on the command line."""

import json
import sys

from tests.cli.support import CliTest
from tests.support import step
from tests.systems import WINDOWS

APPEND = [
    sys.executable,
    "append.py",
    "${inputs.day}-${item}",
    "${item}",
]
SCRIPT = """
import os, sys
with open("log.txt", "a") as log:
    print(sys.argv[1], file=log)
sys.exit(os.path.exists(sys.argv[2]))
"""


class Jobs(CliTest):
    def setUp(self):
        super().setUp()
        self.write("append.py", SCRIPT)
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
        item = '"shell[1]"' if WINDOWS else "'shell[1]'"
        self.assertIn(f"resolve 1.json {item} --not-done", self.night("1", code=1).err)
        self.assertIn("2 items: 1 completed, 1 failed", self.cli("status", "1.json").out)
        (self.folder / "b").unlink()
        self.cli("resolve", "1.json", "shell[1]", "--not-done")
        self.night("1")
        self.assertEqual((self.folder / "log.txt").read_text().split(), ["1-a", "1-b", "1-b"])


class WayBack(CliTest):
    TOOLS = "def make(): pass\ndef fail(): raise ValueError\nALL = [make, fail, {'type': 'shell'}]"

    def failed(self, undo, *more):
        self.write("way_back.py", self.TOOLS)
        self.write("steps.json", [step("make", undo=undo), step("fail", max_retries=0)])
        tools = "--tools", "way_back:ALL"
        self.addCleanup(sys.modules.pop, "way_back", None)
        self.cli("new", "steps.json", "-o", "plan.json", "--force")
        self.cli("approve", "plan.json", "--yes", *tools)
        return self.cli("run", "plan.json", *tools, *more, code=1).err

    def test_a_failed_run_offers_a_rollback_with_what_its_undos_need(self):
        offer = "Or, to take back what it did:\n  task-planner rollback plan.json"
        self.assertIn(f"{offer} --tools way_back:ALL\n", self.failed({"action": "make"}))
        by_shell = {"action": "shell", "parameters": {"command": "true"}}
        self.assertIn(f"{offer} --shell --tools", self.failed(by_shell))
        self.assertNotIn("rollback", self.failed(None))

    def test_a_rollback_that_failed_goes_on_in_the_file_of_its_run(self):
        said = self.failed({"action": "fail"}, "--as", "night.json", "--rollback-on-error")
        self.cli("resolve", "night.json", "make", "--not-done")
        said += self.cli(
            "run", "plan.json", "--as", "night.json", "--tools", "way_back:ALL", code=1
        ).err
        self.assertIn("task-planner rollback night.json --tools way_back:ALL\n", said)
