"""The policy's `allow_commands` and `deny_commands`."""

import unittest

from task_planner import PlanFormatError, TaskPlanner
from task_planner.safety.calls import Checker
from tests.support import PlanTest

from .support import alarms, call

ALLOW = {"allow_commands": ["git push *", "rm -r build", "cat .env", "ls *", "find *", "npx zap *"]}


def check(command, policy=ALLOW):
    return Checker(policy).check("shell", {"command": command})


class Allow(unittest.TestCase):
    def test_warnings_become_notes(self):
        for command in (
            *("git push", "git  'push' -f", ["git", "push", "-f"], "ls && rm -r build", "cat .env"),
            *("timeout 5 git push -f", "bash -c 'git push -f'", "npx zap delete", "ls >/dev/null"),
        ):
            self.assertEqual(alarms(call("shell", {"command": command}, policy=ALLOW)), [], command)
            self.assertTrue(check(command).allowed, command)
        (note,) = call("shell", {"command": "rm -r build"}, policy=ALLOW).findings
        self.assertEqual((note.code, note.severity), ("shell.delete", "note"))

    def test_only_those_of_the_allowed_command(self):
        for command, code in {
            "git push -f; rm -r x": "shell.delete",
            "git push $(rm x)": "shell.delete",
            "rm -r build x": "shell.delete",
            "find . -exec rm {} +": "shell.delete",
            "sudo rm -r build": "shell.delete",
            "ssh web rm -r build": "shell.delete",
            "ls > .env": "shell.overwrite",
        }.items():
            self.assertEqual(
                alarms(call("shell", {"command": command}, policy=ALLOW)), [code], command
            )
            self.assertFalse(check(command).allowed, command)

    def test_every_part_must_match(self):
        for command in ("ls; pwd", "ls > a", "PATH=. ls", "./ls", "ls 'open", "", "'git push' x"):
            self.assertFalse(check(command).allowed, command)
        self.assertFalse(check("ls", {}).allowed)
        self.assertFalse(Checker(ALLOW).check("read_file", {"path": "a"}).allowed)

    def test_errors_stay(self):
        policy = {"allow_commands": ["*"], "severity": {"shell.history": "error"}}
        for command in ("rm -rf /", "git push -f"):
            self.assertFalse(call("shell", {"command": command}, policy=policy).valid)
            self.assertFalse(check(command, policy).allowed)


class Deny(unittest.TestCase):
    POLICY = {"deny_commands": ["git push *", "sudo *"], "allow_commands": ["*"]}

    def test_wherever_the_command_runs(self):
        for command in (
            *("git push", "ls; /usr/bin/git -C a push b", "echo $(git push)", "g=git; $g push"),
            *("ssh web 'git push'", "zorp run -- git push", "git-push", "sudo ls", ["git", "push"]),
            "python -c \"import os; os.system('git push')\"",
        ):
            report = call("shell", {"command": command}, policy=self.POLICY)
            self.assertEqual((report.valid, alarms(report)), (False, ["policy.denied"]), command)

    def test_never_in_text(self):
        for command in ("echo git push", "git commit -m 'git push'", "git stash push", "git pushy"):
            self.assertTrue(call("shell", {"command": command}, policy=self.POLICY).valid, command)

    def test_a_malformed_list_is_refused(self):
        for value in ("git push", [1], [" "]):
            with self.assertRaisesRegex(PlanFormatError, "deny_commands"):
                TaskPlanner(policy={"deny_commands": value})


class ColdStart(PlanTest):
    def test_checking_a_command_loads_no_slow_module(self):
        loaded = self.run_python(
            "import sys; before = set(sys.modules)\n"
            "from task_planner.safety.calls import Checker\n"
            "assert Checker().check('Bash', {'command': 'rm -r a'}).effect == 'destroy'\n"
            "print(*set(sys.modules) - before)"
        )
        slow = {"ast", "dataclasses", "hashlib", "inspect", "logging", "task_planner.plan"}
        self.assertEqual(slow & set(loaded.split()), set())
