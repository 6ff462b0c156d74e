"""The program itself: its recipe, its prompt, its signals and its pipes."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

from tests.cli.support import CliTest, shell
from tests.support import ROOT, statuses, step, wait_for
from tests.systems import SH, needs

WAITS = "touch started; until [ -e go ]; do sleep 0.02; done"
# It ignores SIGTERM, as does its child, and both hold a pipe open for as long as they live.
STUBBORN = "trap '' TERM; exec 3> alive; sleep 30 & touch started; wait"


@needs(SH)
class Recipe(CliTest):
    def test_the_manuals_run_is_killed_and_resumed(self):
        page = (ROOT / "docs" / "recovery.md").read_text("utf-8")
        blocks = re.findall(r"(?s)```sh\n(.*?)```", page)
        (recipe,) = (block for block in blocks if "kill -9" in block)
        self.write("python", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        os.chmod("python", 0o700)
        os.environ["PATH"] = f"{self.folder}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(["sh", "-ec", recipe], capture_output=True, text=True, timeout=60)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"unknown +send")
        self.assertIn("-m task_planner resolve plan.json send --done", done.stderr)
        self.assertEqual((self.folder / "outbox.txt").read_text(), "all is well\n")
        plan = self.stored()
        self.assertEqual((plan.status, [s.attempts for s in plan.steps]), ("completed", [1, 1, 1]))
        self.assertTrue(self.cli("log", "plan.json", "--json").json["verified"])


@needs("pseudo-terminals")
class Prompt(CliTest):
    def ask(self):
        self.planner.save_plan(self.pending(shell("a", "rm -r " + "folder/" * 30)), self.path)
        terminal = self.on_terminal("approve", "plan.json", "--by", "reviewer")
        terminal.read_until("Type yes to approve: ")
        return terminal

    def test_yes_approves(self):
        terminal = self.ask()
        self.assertIn("\x1b[33m! 1  shell", terminal.shown)
        rows = re.sub("\x1b.*?m", "", terminal.shown).splitlines()
        self.assertLessEqual(max(map(len, rows)), 80)
        terminal.type("yes\n")
        self.assertEqual((terminal.exit_code(), self.stored().approved_by), (0, "reviewer"))

    def test_nothing_else_does(self):
        os.environ["NO_COLOR"] = "1"
        for answer in ("y\n", "\x04"):
            terminal = self.ask()
            terminal.type(answer)
            self.assertEqual((terminal.exit_code(), self.stored().status), (3, "pending"))
            self.assertNotIn("\x1b", terminal.shown)

    def test_a_plan_swapped_during_the_question_is_not_approved(self):
        terminal = self.ask()
        self.planner.revise_plan(self.path, [shell("b", "rm -r other")])
        terminal.type("yes\n")
        self.assertEqual((terminal.exit_code(), self.stored().status), (3, "pending"))
        self.assertEqual(terminal.shown.count("changed since they were shown"), 1)


@needs(SH)
class Running(CliTest):
    def running(self, *steps):
        self.saved(*steps)
        process = self.start("run", "plan.json", "--shell", start_new_session=True)
        wait_for((self.folder / "started").exists)
        return process

    def watch_for_survivors(self):
        """Return a function that says whether every process of STUBBORN has ended."""
        os.mkfifo("alive")
        pipe = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, pipe)

        def all_ended():
            try:
                return os.read(pipe, 1) == b""
            except BlockingIOError:
                return False

        return all_ended

    def wait_until_stopping(self, process):
        self.assertTrue(any("Stopping" in line for line in iter(process.stderr.readline, "")))

    def test_a_first_ctrl_c_or_sigterm_lets_the_command_finish(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.running(shell("a", WAITS), shell("b", "true"))
            os.killpg(process.pid, number)  # to the whole group, as a terminal sends it
            self.wait_until_stopping(process)
            self.write("go", "")
            err = self.finish(process, 1).err
            self.assertRegex(err, r"It was stopped.\nTo go on:\n.* run plan.json --shell")
            self.assertEqual(statuses(self.stored()), ["completed", "pending"])
            self.cli("run", "plan.json", "--shell")
            for name in ("go", "started"):
                os.remove(name)

    def test_a_second_ctrl_c_ends_the_command_and_leaves_it_unknown(self):
        all_ended = self.watch_for_survivors()
        process = self.running(shell("a", STUBBORN))
        process.send_signal(signal.SIGINT)
        self.wait_until_stopping(process)
        self.assertFalse(all_ended())
        process.send_signal(signal.SIGINT)
        self.assertIn("resolve plan.json a --not-done", self.finish(process, 3).err)
        wait_for(all_ended, 5)
        self.assertEqual(statuses(self.stored()), ["unknown"])

    def test_a_timeout_ends_the_group_even_if_the_program_exits_at_once(self):
        all_ended = self.watch_for_survivors()
        self.saved(shell("a", STUBBORN, timeout=0.01))
        self.run_python(
            "from task_planner import TaskPlanner; from task_planner.cli import shell_executor\n"
            "from pathlib import Path; from tests.support import no_timeout_until\n"
            "with no_timeout_until(Path('started').exists):\n"
            "    TaskPlanner().execute_plan('plan.json', shell_executor)"
        )
        self.assertTrue(os.path.exists("started"))
        wait_for(all_ended, 5)
        self.assertEqual(statuses(self.stored()), ["unknown"])

    def test_another_process_can_watch_but_not_join_and_a_terminal_gets_a_bar(self):
        self.saved(shell("a", "true"), shell("b", WAITS))
        terminal = self.on_terminal("run", "plan.json", "--shell")
        shown = terminal.read_until("b (shell), attempt 1")
        self.assertRegex(shown, r"\r\[1/2\] \[#{10}-{10}\] \d+\.\ds")
        wait_for((self.folder / "started").exists)
        status = self.cli("status", "plan.json", "--json").json
        self.assertEqual([row["status"] for row in status["steps"]], ["completed", "running"])
        for words in (["run", "--shell"], ["approve", "--yes"], ["cancel"]):
            self.assertEqual(self.cli(*words, "plan.json", "--json", code=3).json["code"], "locked")
        self.write("go", "")
        self.assertEqual(terminal.exit_code(), 0)

    def test_a_reader_that_leaves_does_not_disturb_the_run(self):
        process = self.running(shell("a", WAITS), shell("b", "echo hello"))
        process.stdout.close()
        process.stderr.close()
        self.write("go", "")
        self.assertEqual((process.wait(30), self.stored().status), (0, "completed"))

    def test_streams_that_are_closed_from_the_start(self):
        self.saved(shell("a", "echo hello"))
        program = f"{shlex.quote(sys.executable)} -m task_planner"
        line = f"{program} run plan.json --shell <&- >&- 2>&- && {program} check - <&-"
        done = subprocess.run(["sh", "-c", line], capture_output=True, text=True)
        self.assertEqual(done.stderr, "error: standard input: the file is empty\n")
        self.assertEqual(self.stored().steps[0].result["stdout"], "hello")

    def test_what_an_executors_subprocess_prints_stays_out_of_the_json(self):
        self.saved(step("a"))
        self.write("noisy.py", "import os\ndef run(*call): return os.system('echo noise')")
        done = self.finish(self.start("run", "plan.json", "--executor", "noisy:run", "--json"), 0)
        self.assertTrue(done.json["success"])
        self.assertIn("noise", done.err)


class Surroundings(CliTest):
    def test_an_ascii_terminal(self):
        self.saved(step("a", {"token": "s3cr3t-value", "city": "Zürich"}))
        os.environ["PYTHONIOENCODING"] = "ascii"
        out = self.finish(self.start("show", "plan.json"), 0).out
        self.assertIn(r"token=****  city=Z\xfcrich", out)

    def test_a_copy_without_its_wings(self):
        wings = shutil.ignore_patterns("agent", "decompose", "workspace", "serve")
        shutil.copytree(ROOT / "task_planner", "task_planner", ignore=wings)
        del os.environ["PYTHONPATH"]
        os.makedirs("task_planner/serve/page/__pycache__")  # as git leaves it
        self.saved(step("a"))
        self.cli("approve", "plan.json", "--yes", "--workspace", ".")
        source = """if True:
            from task_planner.cli import main
            words = ["show plan.json", "status plan.json"]
            words += ["replay run.json", "draft goal -o new.json", "decompose ."]
            words += ["changes", "undo", "show plan.json --workspace ."]
            words += ["serve .", "hook --agent claude", "mcp ."]
            print([main(line.split()) for line in words])"""
        done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
        self.assertIn(str([0, 0] + [2] * 9), done.stdout, done.stderr)
        missing = ["agent"] * 2 + ["decompose"] + ["workspace"] * 3
        missing += ["serve/page", "serve/hook", "serve/mcp"]
        self.assertEqual(re.findall(r"needs the folder ([\w/]+)", done.stderr), missing)
        shutil.rmtree("task_planner/cli")
        self.assertIn("no cli folder", self.finish(self.start("--help"), 2).err)
