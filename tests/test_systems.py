"""What Windows does in a way of its own, asked of every system without a shell or signals."""

import json
import os
import shlex
import subprocess
import sys
import time
import unittest

from task_planner import PlanError, PlanFormatError, PlanLockedError
from task_planner.base.system import installed
from task_planner.storage.lock import file_lock
from tests.cli.support import CliTest, shell
from tests.serve.hook.support import Done, HookTest, event
from tests.support import ROOT, statuses, step, wait_for
from tests.systems import WINDOWS
from tests.workspace.support import TreeTest

# It holds a lock for as long as it lives, which is until it is told to go, or for a minute.
ORPHAN = """
import os, time
from task_planner.storage.lock import file_lock
with file_lock(os.path.abspath("alive")):
    open("started", "w").close()
    for _ in range(3000):
        os.path.exists("go") or time.sleep(0.02)
    os.chdir(os.sep)  # Windows does not remove the folder that a process is in
"""
LEAVE = f"import subprocess, sys; subprocess.Popen([sys.executable, '-c', {ORPHAN!r}])"
LEAVE_AND_WAIT = (
    f"import subprocess, sys, time; subprocess.run([sys.executable, '-c', {LEAVE!r}])\n"
    "time.sleep(60)"
)
CONTEND = """
import contextlib, os
from task_planner import PlanLockedError
from task_planner.storage import disk, lock
path = os.path.abspath("shared")
for _ in range(60):
    assert disk.read(path) in (None, b"whole")
    with contextlib.suppress(PlanLockedError), lock.file_lock(path + ".lock"):
        disk.write_atomically(path, "whole")
"""


class Processes(CliTest):
    def has_ended(self):
        try:
            with file_lock(str(self.folder / "alive"), shared=True):
                return True
        except PlanLockedError:
            return False

    def running(self, source):
        self.saved(shell("a", [sys.executable, "-c", source]))
        runner = self.start("run", "plan.json", "--shell")
        wait_for((self.folder / "started").exists)
        self.assertFalse(self.has_ended())
        return runner

    def test_a_command_that_is_given_up_ends_with_its_orphans(self):
        command = [sys.executable, "-c", LEAVE_AND_WAIT]
        self.run_python(
            "import _thread, threading; from pathlib import Path\n"
            "from task_planner.cli import shell_executor; from tests.support import wait_for\n"
            "def interrupt(): wait_for(Path('started').exists); _thread.interrupt_main()\n"
            "threading.Thread(target=interrupt).start()\n"
            f"try: shell_executor('shell', {{'command': {command}}})\n"
            "except KeyboardInterrupt: pass"
        )
        wait_for(self.has_ended, 10)

    def test_so_does_one_whose_runner_is_killed(self):
        self.running(LEAVE_AND_WAIT).kill()
        wait_for(self.has_ended, 10)
        self.assertEqual(statuses(self.stored()), ["unknown"])

    def test_what_a_finished_command_left_in_the_background_lives_on(self):
        self.finish(self.running(LEAVE.replace("])", "], stdout=-3, stderr=-3)")), 0)
        time.sleep(0.1)
        self.assertFalse(self.has_ended())
        self.write("go", "")
        wait_for(self.has_ended, 10)

    def test_a_reader_that_leaves_is_no_failure(self):
        self.saved(step("a"))
        process = self.start("show", "plan.json")
        process.stdout.close()
        self.assertEqual((process.stderr.read().count("error"), process.wait(30)), (0, 0))

    def test_readers_and_writers_do_not_trip_over_each_other(self):
        for process in [self.python(CONTEND) for _ in range(3)]:
            self.assertEqual((process.communicate(timeout=120)[1], process.returncode), ("", 0))

    @unittest.skipUnless(WINDOWS, "only Windows looks in the current folder")
    def test_a_file_in_the_current_folder_does_not_pass_for_a_program(self):
        os.mkdir("bin")
        for name in ("sh.exe", "sh.bat", "bin/sh.bat"):
            self.write(name, "")
        os.environ["PATH"] = f".;;{self.folder / 'bin'}"
        self.assertIsNone(installed("sh"))
        self.assertEqual(self.folder / self.write("bin/sh.exe", ""), self.folder / installed("sh"))


class Hook(HookTest):
    def test_the_installed_command_runs_in_the_shell_of_the_system(self):
        rules = self.write("zoë's & co (1)/rules", json.dumps({"deny_commands": ["git push"]}))
        self.cli("hook", "--agent", "codex", "--policy", rules, "--install", self.project)
        settings = json.loads((self.project / ".codex/hooks.json").read_bytes())
        line = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        for command, decision in (("ls", "pass"), ("git push", "deny")):
            sends = json.dumps(event("codex", self.project, "Bash", {"command": command}))
            done = subprocess.run(line, shell=True, input=sends, capture_output=True, text=True)
            heard = Done(done.returncode, done.stdout, done.stderr).heard_by("codex")
            self.assertEqual((heard[0], done.stderr), (decision, ""))

    def test_it_speaks_utf_8_whatever_the_code_page(self):
        os.environ["PYTHONIOENCODING"] = "cp1252"
        command = [sys.executable, "-m", "task_planner", "hook", "--agent", "claude"]
        command += ["--policy", "é文"]
        sends = json.dumps(event("claude", self.project, "Bash", {"command": "ls"})).encode()
        done = subprocess.run(command, input=sends, cwd=ROOT, capture_output=True)
        self.assertIn("é文", done.stderr.decode("utf-8"))

    def test_paths_as_the_system_writes_them(self):
        settings = self.write(".claude/settings.json", "{}")
        notes = self.write("notes.txt")
        others = [lambda path: str(path).upper(), lambda path: f"{path}."] if WINDOWS else []
        for spell in (str, lambda path: path.as_posix(), *others):
            edit = {"file_path": spell(settings), "content": ""}
            self.assertEqual(self.call("Write", edit)[0], "deny", edit)
            for path, decision in ((notes, "pass"), (self.folder / "outside", "ask")):
                command = shlex.join(["rm", spell(path)])
                self.assertEqual(self.shell(command, "--workspace")[0], decision, command)


class Files(TreeTest):
    @unittest.skipUnless(WINDOWS, "only Windows has such names")
    def test_no_plan_is_kept_in_a_device_or_a_stream(self):
        for name in ("nul", "10:00.json"):
            with self.assertRaisesRegex(PlanFormatError, "device or a stream"):
                self.planner.save_plan(self.pending(step("a")), self.root / name)
        self.assertEqual(self.picture(), {})

    @unittest.skipUnless(WINDOWS, "only Windows holds on to an open file")
    def test_an_undo_that_meets_an_open_file_is_resumed(self):
        path = self.write("a", "old")
        with self.workspace.record("edit"):
            self.write("a", "newer")
        with open(path, "rb"):
            self.assertRaisesRegex(PlanError, "stopped half-way", self.workspace.undo)
        self.workspace.undo()
        self.assertEqual((os.listdir(self.root), self.read("a")), (["a"], "old"))

    def test_names_whose_case_changed_come_back(self):
        self.write("Notes.txt")
        self.write("Docs/a")
        before = self.picture()
        with self.workspace.record("rename"):
            for name in ("Notes.txt", "Docs"):
                os.rename(self.root / name, self.root / name.lower())
        self.workspace.undo()
        self.assertEqual(self.picture(), before)

    @unittest.skipUnless(WINDOWS, "needs names that have no case")
    def test_a_newer_file_in_another_case_is_in_the_way(self):
        path = self.write("Notes", "old")
        with self.workspace.record("delete"):
            path.unlink()
        self.write("notes", "by hand")
        self.assertUndoRefused("conflict", "in the way: notes")
        self.workspace.undo(force=True)
        self.assertEqual((os.listdir(self.root), self.read("Notes")), (["Notes"], "old"))
        self.workspace.undo()
        self.assertEqual((os.listdir(self.root), self.read("notes")), (["notes"], "by hand"))

    def test_read_only_files_are_replaced_and_removed(self):
        path = self.write("kept", "old")
        before = self.picture()
        with self.workspace.record("lock"):
            for each in (self.write("kept", "newer"), self.write("new")):
                each.chmod(0o444)
        self.workspace.undo()
        self.assertEqual((self.picture(), path.read_text()), (before, "old"))
