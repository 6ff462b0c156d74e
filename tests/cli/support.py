"""Calling the command line: in this process, as a program, and on a pseudo-terminal."""

import io
import json
import os
import select
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import NamedTuple
from unittest import mock

from task_planner.cli import main
from tests.support import ROOT, PlanTest, step


def shell(name, command, **fields):
    return step(name, {"command": command}, action="shell", **fields)


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class CliTest(PlanTest):
    """The current folder is the temp folder, and the environment can be changed freely."""

    def setUp(self):
        super().setUp()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        for patch in (
            mock.patch.dict(os.environ, PYTHONPATH=str(ROOT), TERM="xterm"),
            mock.patch.object(sys, "path", sys.path[:]),
            mock.patch.object(sys, "argv", ["task-planner"]),
        ):
            patch.start()
            self.addCleanup(patch.stop)
        for name in ("TASK_PLANNER_KEY", "NO_COLOR"):
            os.environ.pop(name, None)

    def write(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def cli(self, *words, code=0, stdin=b""):
        out, err = io.StringIO(), io.StringIO()
        keyboard = mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with redirect_stdout(out), redirect_stderr(err), keyboard:
            done = Done(main(words), out.getvalue(), err.getvalue())
        self.assertEqual(done.code, code, done.out + done.err)
        return done

    def start(self, *words, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-m", "task_planner", *words]
        process = subprocess.Popen(command, text=True, **pipes | options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, code):
        out, err = process.communicate(timeout=60)
        self.assertEqual(process.returncode, code, f"{out}{err}")
        self.assertNotIn("Traceback", err or "")
        return Done(code, out, err)

    def on_terminal(self, *words):
        ours, theirs = os.openpty()
        self.addCleanup(os.close, ours)
        process = self.start(*words, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        return Terminal(ours, process)

    def stored(self):
        return self.planner.load_plan(self.path)


class Terminal:
    def __init__(self, file, process):
        self.file, self.process, self.shown = file, process, ""

    def read_until(self, text=None):
        """Return all that was shown, once it holds `text` or the program has ended."""
        with suppress(OSError):  # how Linux tells that the other end is closed
            while not (text and text in self.shown) and select.select([self.file], [], [], 30)[0]:
                if not (data := os.read(self.file, 2**16)):
                    break
                self.shown += data.decode(errors="replace")
        assert (text or "") in self.shown, self.shown
        return self.shown

    def type(self, text):
        os.write(self.file, text.encode())

    def exit_code(self):
        self.read_until()
        return self.process.wait(30)
