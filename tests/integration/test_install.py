"""Every way to get the package. These download build tools: set TASK_PLANNER_TEST_INSTALL=1."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

from task_planner import __version__
from tests.integration.recipes import python_blocks, require
from tests.support import ROOT, PlanTest
from tests.test_vendoring import JOB_DONE, MAIN_JOB


def setUpModule():
    if not os.environ.get("TASK_PLANNER_TEST_INSTALL"):
        raise unittest.SkipTest("needs TASK_PLANNER_TEST_INSTALL; .ci/integration sets it")
    require("build", "mypy")


def run(folder, *command, status=0):
    """Return the output of a command that does not see the checkout, or any test's settings."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "TASK_PLANNER"))}
    done = subprocess.run(
        command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode != status:
        raise AssertionError(f"{command} gave {done.returncode}:\n{done.stdout}\n{done.stderr}")
    return done.stdout


def copy_checkout(target):
    """Copy what git would commit, so that a build neither leaves nor finds anything here."""
    names = run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)
    return target


def new_environment(folder):
    run(folder, sys.executable, "-m", "venv", "--without-pip", "venv")
    return folder / "venv" / "bin" / "python"


class Installed(PlanTest):
    @classmethod
    def setUpClass(cls):
        temp = tempfile.TemporaryDirectory()
        cls.addClassCleanup(temp.cleanup)
        cls.source, dist = copy_checkout(Path(temp.name, "source")), Path(temp.name, "dist")
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for arguments in (["init"], ["add", "."], ["commit", "--message=All"]):
            run(cls.source, *git, *arguments)
        run(cls.source, sys.executable, "-m", "build", "--outdir", dist)
        [cls.wheel], [cls.sdist] = dist.glob("*.whl"), dist.glob("*.tar.gz")

    def install(self, what):
        python = new_environment(self.folder)
        run(self.folder, sys.executable, "-m", "pip", "--python", python, "install", what)
        return python

    def assertWorks(self, python):
        installed = "import importlib.metadata as m; print(*(d.name for d in m.distributions()))"
        self.assertEqual(run(self.folder, python, "-c", installed), "task-planner\n")
        self.assertEqual(run(self.folder, python, "-c", MAIN_JOB, "task_planner"), JOB_DONE)

        def command(*arguments, status=0):
            return run(self.folder, python.with_name("task-planner"), *arguments, status=status)

        steps = [
            {"description": "Note", "action": "shell", "parameters": {"command": "echo a >>b"}}
        ]
        (self.folder / "steps.json").write_text(json.dumps(steps))
        self.assertIn(__version__, command("--version"))
        command("new", "steps.json", "-o", "plan.json")
        command("run", "plan.json", "--shell", status=3)
        command("approve", "plan.json", "--yes")
        command("run", "plan.json", "--shell")
        command("run", "plan.json", "--shell")
        self.assertEqual((self.folder / "b").read_text(), "a\n")

    def test_the_wheel(self):
        self.assertWorks(self.install(self.wheel))

    def test_the_sdist(self):
        self.assertWorks(self.install(self.sdist))

    def test_from_git(self):
        self.assertWorks(self.install(f"git+{self.source.as_uri()}"))

    def test_the_wheel_holds_the_whole_folder_and_nothing_else(self):
        with zipfile.ZipFile(self.wheel) as wheel:
            held = [name for name in wheel.namelist() if ".dist-info/" not in name]
        self.assertCountEqual(held, run(self.source, "git", "ls-files", "task_planner").split())

    def test_a_users_strict_type_check_passes_on_the_readme(self):
        mypy = [sys.executable, "-m", "mypy", "--strict", "user.py"]
        mypy += ["--python-executable", self.install(self.wheel)]
        code = "\n".join(python_blocks((ROOT / "README.md").read_text(encoding="utf-8")))
        (self.folder / "user.py").write_text(code, encoding="utf-8")
        run(self.folder, *mypy)
        (self.folder / "user.py").write_text(code + "TaskPlanner(backoff='1')\n", encoding="utf-8")
        self.assertIn("[arg-type]", run(self.folder, *mypy, status=1))


def moved(line):
    """Replace the package's name where a line uses it as a folder or as a module, not in prose."""
    if "ROOT /" in line or "task_planner/" in line:
        return re.sub(r'task_planner(?=["/])', "host/vendor/plans", line)
    as_module = r'(?:(?<=import )|(?<=-m ))task_planner\b|\btask_planner(?=\.\w|"| import| as )'
    return re.sub(as_module, "host.vendor.plans", line)


class Renamed(PlanTest):
    def test_the_whole_suite_passes_against_a_renamed_nested_copy(self):
        project = copy_checkout(self.folder / "project")
        shutil.rmtree(project / "tests" / "integration")
        (project / "tests" / "released" / "test_surface.py").unlink()  # it pins the name itself
        copy = project / "host" / "vendor" / "plans"
        copy.parent.mkdir(parents=True)
        (project / "task_planner").rename(copy)
        for parent in copy.parents[:2]:
            (parent / "__init__.py").touch()
        # The copy is not touched. All that uses it learns its new place and its new name.
        for file in [*project.rglob("*.py"), *project.rglob("*.md")]:
            if copy not in file.parents:
                lines = file.read_bytes().decode().splitlines(keepends=True)
                file.write_bytes("".join(map(moved, lines)).encode())
        run(project, new_environment(self.folder), "-m", "unittest")
