"""Values that were not stored, and tools that are Python functions."""

import sys

from tests.cli.support import CliTest, shell
from tests.support import step, undo
from tests.systems import SH, needs

TOKEN = "tok-9f8e7d6c5b4a"
TOOLS = ("--tools", "cloud:TOOLS")
CLOUD = f"""
from pathlib import Path

print("loading")

def login():
    return "{TOKEN}"

def make_vm(token: str, size: int = 1):
    return b"an id"

def undo_vm(given):
    Path("undone").write_text(given)

async def get_later():
    return "awaited"

TOOLS = [login, make_vm, undo_vm]
MIXED = [get_later, {{"type": "shell"}}]
NOTHING = None
"""


class Cloud(CliTest):
    def setUp(self):
        super().setUp()
        self.write("cloud.py", CLOUD)
        self.addCleanup(sys.modules.pop, "cloud", None)

    def run_with_an_undo_that_needs(self, reference, **login):
        self.saved(
            step("login", secret=True, undo="keep", **login),
            step("make_vm", {"token": "${login.result}"}, undo=undo("vm", {"given": reference})),
        )
        self.cli("run", "plan.json", *TOOLS)

    def assertUndoneWith(self, value):
        self.assertEqual((self.folder / "undone").read_text(), value)
        self.assertEqual(self.stored().status, "rolled_back")
        self.assertNotIn(b"tok-", self.path.read_bytes() + self.journal.read_bytes())


class Secrets(Cloud):
    def test_a_rollback_fetches_one_again(self):
        self.run_with_an_undo_that_needs("${login.result}", idempotent=True)
        self.cli("rollback", "plan.json", *TOOLS)
        self.assertUndoneWith(TOKEN)

    def test_or_says_how_to_go_on(self):
        self.run_with_an_undo_that_needs("${login.result}")
        err = self.cli("rollback", "plan.json", *TOOLS, code=3).err
        self.assertIn("resolve plan.json login --not-done", err)
        self.assertIn("rollback plan.json --tools cloud:TOOLS --secret=login=FILE", err)
        self.cli("resolve", "plan.json", "login", "--not-done")
        self.cli("rollback", "plan.json", *TOOLS)
        self.assertUndoneWith(TOKEN)

    def test_one_is_given_from_a_file(self):
        self.run_with_an_undo_that_needs("${login.result}")
        for bad in ("login", "login=tok-typed", "nobody=-", "make_vm=-", "login=-"):
            done = self.cli("rollback", "plan.json", *TOOLS, "--secret", bad, code=2)
            self.assertNotIn("tok-", done.err)
        self.write("token", "\ufefftok-by-hand\n")
        self.cli("rollback", "plan.json", *TOOLS, "--secret", "1=token")
        self.assertUndoneWith("tok-by-hand")

    def test_or_as_json_from_standard_input(self):
        self.run_with_an_undo_that_needs("${login.result.id}")
        self.cli("rollback", "plan.json", *TOOLS, "--secret=login=-", stdin=b'{"id": "tok-json"}')
        self.assertUndoneWith("tok-json")

    def test_a_result_that_could_not_be_stored_is_supplied(self):
        self.run_with_an_undo_that_needs("${make_vm.result}")
        err = self.cli("rollback", "plan.json", *TOOLS, code=1).err
        self.assertIn("resolve step make_vm as done", " ".join(err.split()))
        self.cli("resolve", "plan.json", "make_vm", "--done", "--result", '"vm-1"')
        self.cli("rollback", "plan.json", *TOOLS)
        self.assertUndoneWith("vm-1")


class PythonTools(Cloud):
    def test_they_check_a_plan_and_show_their_defaults(self):
        self.write("steps.json", [step("make_vm", {"token": 1})])
        done = self.cli("check", "steps.json", "--tools", "cloud.py:make_vm", "--json", code=1)
        self.assertIn("tool.invalid_parameter", str(done.json))
        self.saved(step("make_vm", {"token": "a"}))
        self.assertIn("defaults:  size=1", self.cli("show", "plan.json", *TOOLS).out)
        shown = self.cli("show", "plan.json", "--json", *TOOLS).json
        self.assertEqual(shown["defaults"], {"make_vm": {"parameters": {"size": 1}}})
        self.assertIn("run plan.json --tools", self.cli("status", "plan.json", *TOOLS).err)

    @needs(SH)
    def test_async_ones_beside_the_shell(self):
        self.saved(step("get_later"), shell("b", "echo ${get_later.result}"))
        mixed = ("run", "plan.json", "--tools", "cloud:MIXED")
        self.assertIn("no tool is a function for shell", self.cli(*mixed, code=2).err.lower())
        self.cli(*mixed, "--shell")
        self.assertEqual(self.stored().steps[1].result["stdout"], "awaited")

    def test_what_holds_no_tools_is_refused(self):
        self.saved(step("login"))
        for spelling, words in (("cloud:TOOL", "mean 'TOOLS'"), ("cloud:NOTHING", "is None")):
            self.assertIn(words, self.cli("run", "plan.json", "--tools", spelling, code=2).err)

    @needs("POSIX file names")
    def test_a_file_with_a_colon_in_its_name_is_still_a_file(self):
        self.saved(step("other"))
        self.cli("check", "plan.json", "--tools", self.write("cloud:TOOLS", [{"name": "other"}]))
