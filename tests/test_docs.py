"""The README and the docs: their Python and their sessions run, and their links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support import ROOT, PlanTest
from tests.systems import SH, needs, require

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]*-->\n+)?^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
INSTALLED = """import sys
from task_planner.cli import main
sys.argv[0] = "task-planner"
sys.exit(main())"""


def run_blocks(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    for _, source in blocks:
        compile(source, page.name, "exec")
    if page.name == "workspace.md":
        require(SH)
    if program := "\n".join(source for excuse, source in blocks if not excuse):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "page.py").write_text(program, "utf-8")
            env = {**os.environ, "PYTHONPATH": str(ROOT)}
            command = [sys.executable, "page.py"]
            done = subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=60)
        assert done.returncode == 0, done.stderr.decode(errors="replace")


class Docs(unittest.TestCase):
    def test_the_blocks_of_each_page_run_from_top_to_bottom(self):
        with ThreadPoolExecutor(3) as pool:
            runs = {page.name: pool.submit(run_blocks, page) for page in PAGES}
        for name, run in runs.items():
            with self.subTest(name):
                run.result()

    def test_links_lead_to_files_and_the_readme_lists_every_page(self):
        links = {
            page: re.findall(r"\]\((?!https?:|#)([\w./-]+)[)#]", page.read_text("utf-8"))
            for page in PAGES
        }
        broken = [
            (p.name, link) for p in PAGES for link in links[p] if not (p.parent / link).exists()
        ]
        self.assertEqual(broken, [])
        self.assertEqual({f"docs/{page.name}" for page in PAGES[1:]} - set(links[PAGES[0]]), set())

    def test_links_to_headings_find_them(self):
        for page in PAGES:
            for name, anchor in re.findall(r"\]\(([\w./-]*)#([^)]*)\)", page.read_text("utf-8")):
                target = (page.parent / name if name else page).read_text("utf-8")
                headings = re.findall(r"(?m)^#+ (.*)", target.lower())
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                self.assertIn(anchor, anchors, page.name)


@needs(SH)
class Sessions(PlanTest):
    def replay(self, turns):
        """Type each command into one shell, and compare its output with what the page shows.

        A line of `...` stands for any lines, and `...` at a line's end for the rest of it.
        """
        python = shlex.quote(sys.executable)
        commands = self.folder / "bin"
        commands.mkdir()
        for name, words in ("python", ""), ("python3", ""), ("task-planner", f"-c '{INSTALLED}'"):
            (commands / name).write_text(f'#!/bin/sh\nexec {python} {words} "$@"\n')
            (commands / name).chmod(0o700)
        env = {**os.environ, "PYTHONPATH": str(ROOT), "TASK_PLANNER_STATE": f"{self.folder}/state"}
        env |= {"PATH": f"{commands}:{env['PATH']}", "PYTHONUNBUFFERED": "1"}
        script = "exec 2>&1\n" + "".join(f"{command}\nprintf '\\0'\n" for command, _ in turns)
        done = subprocess.run(
            ["sh", "-c", script], cwd=self.folder, env=env, stdout=subprocess.PIPE, timeout=120
        )
        outputs = done.stdout.decode().replace(str(self.folder.resolve()), "/...").split("\0")
        for (_, shown), output in zip(turns, outputs[:-1], strict=True):
            self.assertRegex(output, rf"\A{''.join(map(pattern_of, shown.splitlines()))}\Z")

    def test_the_readme(self):
        session = re.search(r"(?s)```console\n(.*?)```", PAGES[0].read_text("utf-8"))[1]
        turns = re.findall(r"(?m)^\$ (.*)\n((?:[^$\n].*\n|\n)*)", session)
        self.assertGreater(len(turns), 4)
        shutil.copy(ROOT / "examples.py", self.folder)
        self.replay(turns)

    def test_the_tutorial(self):
        page = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
        turns = re.findall(r"(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", page)
        self.assertGreater(len(turns), 8)
        self.replay(turns)


def pattern_of(line):
    if line == "...":
        return r"(?:.*\n)*"
    pattern = re.escape(line.removesuffix("...")) + (".*" if line.endswith("...") else "")
    any_checksum = re.sub(r"\b[0-9a-f]{8}\b", "[0-9a-f]{8}", pattern)
    return any_checksum + r"\n"
