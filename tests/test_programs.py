"""The programs that ship beside the package, run as a user would run them."""

import io
import logging
import os
import runpy
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr
from unittest import mock

from tests.support import ROOT, PlanTest
from tests.systems import WINDOWS


class Programs(PlanTest):
    def output_of(self, program, *arguments):
        command = [sys.executable, ROOT / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, timeout=120)
        self.assertEqual((done.returncode, done.stderr, os.listdir(self.folder)), (0, b"", []))
        return done.stdout.decode(errors="replace")

    def test_the_tour(self):
        output = self.output_of("examples.py")
        first_part = (
            "516 files changed: 0 logs, 40 users, ['DEBUG=0'], from new_name import run",
            "Now: 214 logs, 100 users, ['DEBUG=1', 'REGION=north'], from old_name import run",
        )
        for line in (
            *(["This part needs a POSIX shell."] if WINDOWS else first_part),
            "success is True, 3 rows inserted",
            "rolled_back: step step3 failed (IntegrityError",
            "Rows now: [('first', 'Oslo'), ('second', 'Lima'), ('third', 'Oslo')]",
            "After the kill: ['completed', 'unknown', 'pending']",
            "Charged: ['A', 'B', 'C']",
            "It failed: OperationalError: no such table: people",
            "Approving revision 2",
            "The query gave [[3]]. The answer: There are 3 users.",
        ):
            self.assertIn(line, output)

    def test_the_demo_is_never_made_in_a_folder_that_exists(self):
        logger = logging.getLogger("task_planner")
        self.addCleanup(logger.setLevel, logger.level)
        words = mock.patch.object(sys, "argv", ["examples.py", str(self.folder)])
        with words, redirect_stderr(io.StringIO()) as said, self.assertRaises(SystemExit):
            runpy.run_path(str(ROOT / "examples.py"), run_name="__main__")
        self.assertIn("exists; delete it", said.getvalue())
        self.assertEqual(os.listdir(self.folder), [])

    @unittest.skipUnless(hasattr(os, "fork"), "needs fork")
    def test_real_kills_and_races(self):
        def crash(counts):
            none = "--kills 0 --harms 0 --races 0 --undos 0"
            return self.output_of("benchmarks/crash.py", *f"{none} {counts}".split())

        with ThreadPoolExecutor() as pool:
            output = "".join(pool.map(crash, ["--kills 30", "--harms 20 --races 4", "--undos 3"]))
        self.assertRegex(output, r"\b4 races")
        self.assertRegex(output, r"[1-9]\d* kills during a run")
