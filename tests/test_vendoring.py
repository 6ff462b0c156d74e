"""A copy of the folder works under another name, inside another package, and without its wings."""

import shutil
import subprocess
import sys
from pathlib import Path

import task_planner
from tests.support import ROOT, PlanTest

WINGS = ("agent", "decompose", "workspace", "serve", "cli")

# Takes the package's name. It imports every module, then reviews, runs, fails and resumes a plan.
MAIN_JOB = """
import importlib, pkgutil, sys

package = importlib.import_module(sys.argv[1])
for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)

def execute(action, parameters):
    calls.append(action)
    if len(calls) == 2:
        raise package.OutcomeUnknown("no answer")
    return parameters

calls, planner = [], package.TaskPlanner()
plan = planner.create_plan("Clean up", "", [
    {"description": "Find", "action": "list_files", "parameters": {"path": "logs"}},
    {"description": "Delete", "action": "shell", "parameters": {"command": "rm -r logs"}},
])
planner.save_plan(plan, "job.json")
print(all("shell.delete" in planner.render_plan("job.json", format=f) for f in ("text", "html")))
print(planner.execute_plan("job.json", execute).code)
planner.approve_plan("job.json")
print(planner.execute_plan("job.json", execute).code)
planner.resolve_step("job.json", "step2", done=True)
print(planner.execute_plan("job.json", execute).code, *calls)
"""
JOB_DONE = "True\nnot_approved\nneeds_review\ncompleted list_files shell\n"
PAGE = """
import importlib, sys

sys.path.append("app.zip")
planner, desk, site = (
    importlib.import_module(f"{sys.argv[1]}.{name}")
    for name in ("planner", "serve.page.desk", "serve.page.site")
)
context = planner.context_of(planner.TaskPlanner())
html, status = site.Site(desk.Desk(context, ".", desk.Person("ada"))).page({"token": "t"})
print(int(status), "prefers-color-scheme" in html, "showModal" in html)
"""


class Vendored(PlanTest):
    def setUp(self):
        super().setUp()
        self.copy = self.folder / "shop" / "third_party" / "checked_plans"
        original = Path(task_planner.__file__).parent
        shutil.copytree(original, self.copy, ignore=shutil.ignore_patterns("__pycache__"))
        for parent in self.copy.parents[:2]:
            (parent / "__init__.py").touch()

    def alone(self, *arguments):
        """Run Python with nothing on its path but the standard library and the temp folder."""
        command = [sys.executable, "-E", "-S", "-B", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=60)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_it_does_the_main_job_while_the_original_cannot_be_imported(self):
        look = "import importlib.util, sys; print(importlib.util.find_spec(sys.argv[1]))"
        self.assertEqual(self.alone("-c", look, task_planner.__name__.split(".")[0]), "None\n")
        name = "shop.third_party.checked_plans"
        self.assertEqual(self.alone("-c", MAIN_JOB, name), JOB_DONE)
        self.assertIn("completed", self.alone("-m", name, "status", "job.json"))

    def test_it_does_the_main_job_without_its_wings(self):
        for wing in WINGS:
            shutil.rmtree(self.copy / wing)
        self.assertEqual(self.alone("-c", MAIN_JOB, "shop.third_party.checked_plans"), JOB_DONE)

    def test_the_page_finds_its_style_and_script_also_in_a_zip(self):
        shutil.make_archive(self.folder / "app", "zip", self.folder, "shop")
        shutil.rmtree(self.folder / "shop")
        self.assertEqual(
            self.alone("-c", PAGE, "shop.third_party.checked_plans"), "200 True True\n"
        )

    def test_it_carries_the_licence(self):
        self.assertEqual((self.copy / "LICENSE").read_bytes(), (ROOT / "LICENSE").read_bytes())
