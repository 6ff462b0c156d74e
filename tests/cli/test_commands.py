import json
import os
import shlex
import sys
from unittest import mock

from task_planner import PermanentError, PlanError, __version__
from task_planner.cli import shell_executor
from task_planner.cli.arguments import _COMMANDS, parse
from tests.cli.support import CliTest, shell
from tests.support import ROOT, Scripted, statuses, step, undo
from tests.systems import SH, needs

EXECUTOR = ("--executor", f"{__name__}:execute")


def execute(action, parameters):
    print("noise from the executor")
    return Scripted(".")(action, parameters)


async def execute_async(action, parameters):
    return f"awaited {action}"


def leave(action, parameters):
    sys.exit(0)


class Usage(CliTest):
    def test_version_and_help(self):
        self.assertEqual(self.cli("--version").out, f"task-planner {__version__}\n")
        self.assertIn("examples:", self.cli(code=2).err)
        page = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
        for function, (_, examples, _) in _COMMANDS.items():
            name = function.__name__
            self.assertIn(examples[0], self.cli(name, "--help").out)
            self.assertIn(f"| `{name} ", page)
            for example in examples:
                self.assertIs(parse([name, *shlex.split(example)]).function, function)

    def test_mistakes_get_a_message(self):
        self.saved(step("a"))
        self.write("null.json", "null")
        self.write("policy.json", {"deny_action": []})
        self.write("broken_module.py", "1 / 0")
        cases = {
            "stauts plan.json": "did you mean 'status'",
            "run plan.json --dryrun": "did you mean '--dry-run'",
            "run plan.json": "--shell, or --executor",
            "run plan.json --shell": "not 'a'; add --executor",
            "run plan.json --executor json": "module:function",
            "run plan.json --executor json:lods": "did you mean 'loads'",
            "run plan.json --executor broken_module.py:f": "ZeroDivisionError",
            "run plan.json --shell --workers 0": "above 0",
            "approve plan.json --expires-in soon": "such as 90s",
            "resolve plan.json a": "pass --done if",
            "resolve plan.json a --done --not-done": "pass --done if",
            "run plan.json --executor os:getlogin": "must take (action, parameters)",
            "approve plan.json --expires-in 999999999d": "such as 90s",
            "--json status plan.json": "the command comes first",
            "show copy_plan.json": "copy_plan.json: No such plan",
            "resolve plan.json aa --done": "did you mean 'a'",
            "resolve plan.json a --done --result text": "takes JSON",
            "show missing.json": "missing.json: No such plan",
            "show policy.json": "this is not a plan",
            "show .": "error: ",
            "show plan.json --policy policy.json": "did you mean 'deny_actions'",
            "show plan.json --policy null.json": "holds only null",
            "new plan.json -o nowhere/plan.json": "No such folder",
            "check": "give a file",
        }
        for line, message in cases.items():
            done = self.cli(*line.split(), code=2)
            self.assertIn(message, done.err)
            self.assertEqual(done.out, "")
        self.assertEqual(self.stored().status, "approved")

    def test_an_error_is_json_too(self):
        data = self.cli("status", "missing.json", "--json", code=2).json
        self.assertEqual((data["success"], data["code"]), (False, "unreadable"))


class Reviewing(CliTest):
    def test_new_loses_nothing(self):
        self.write("steps.json", {"title": "Mine", "description": "Why", "steps": [step("a")]})
        for _ in range(2):
            self.cli("new", "steps.json", "-o", "plan.json")
        self.assertEqual((self.stored().title, self.stored().description), ("Mine", "Why"))
        self.cli("approve", "plan.json", "--yes")
        self.cli("run", "plan.json", *EXECUTOR)
        for output in ("plan.json", "steps.json"):
            self.assertIn("--force", self.cli("new", "steps.json", "-o", output, code=1).err)
        self.assertEqual(self.stored().status, "completed")
        self.cli("new", "plan.json", "-o", "plan.json", "--force")
        self.assertEqual((self.stored().title, statuses(self.stored())), ("Mine", ["pending"]))

    def test_check(self):
        self.write("calm.json", [step("read_file")])
        self.write("risky.json", [shell("a", "rm -r build")])
        self.write("bad.json", [{"action": "a"}])
        self.write("policy.json", {"deny_actions": ["read_*"]})
        self.write("tools.json", [{"name": "write_file"}])
        cases = [
            ("calm.json --strict", 0, "calm.json: valid; effect: read"),
            ("calm.json risky.json", 0, "risky.json: step 1 (a): warning shell.delete"),
            ("risky.json --strict", 1, "hint: "),
            ("bad.json", 1, "error plan.malformed: Step 1: description is missing"),
            ("missing.json bad.json calm.json", 2, "calm.json: valid"),
            ("calm.json --policy policy.json", 1, "policy.denied"),
            ("calm.json --tools tools.json", 1, "tool.unknown"),
            ("--command 'ls -l' --strict", 0, "command: valid; effect: read"),
            ("--command 'git reset --hard' --strict", 1, "effect: destroy"),
        ]
        for line, code, text in cases:
            self.assertIn(text, self.cli("check", *shlex.split(line), code=code).out)
            data = self.cli("check", *shlex.split(line), "--json", code=code).json
            self.assertEqual(data["success"], not code)

    def test_show_is_the_librarys_screen(self):
        self.saved(step("a"), shell("b", "rm -r build"))
        for format in ("text", "markdown"):
            screen = self.planner.render_plan(self.path, format=format)
            self.assertEqual(self.cli("show", "plan.json", "--format", format).out, screen + "\n")

    def test_all_shows_what_was_counted(self):
        self.saved(step("write_file", {"content": "x" * 1000 + "END"}))
        self.assertNotIn("END", out := self.cli("show", "plan.json").out)
        self.assertIn("--all", out)
        self.assertIn("END", self.cli("show", "plan.json", "--all").out)

    def test_approve_without_a_terminal(self):
        self.planner.save_plan(self.pending(step("a")), self.path)
        self.assertIn("--yes", self.cli("approve", "plan.json", code=3, stdin=b"yes\n").err)
        self.cli("approve", "plan.json", "--yes", "--seen", "other", code=3)
        self.assertEqual(self.stored().status, "pending")
        digest = self.cli("show", "plan.json", "--json").json["report"]["digest"]
        self.cli("approve", "plan.json", "--yes", "--seen", digest, "--expires-in", "0.001s")
        done = self.cli("run", "plan.json", *EXECUTOR, code=3)
        self.assertEqual(done.err.count("has expired"), 1)
        self.assertIn("task-planner approve plan.json", done.err)

    def test_an_edited_plan_is_neither_approved_nor_run(self):
        self.saved(step("a"))
        self.edit_file(lambda data: data["steps"][0].update(action="b"))
        for words in (["approve", "--yes"], ["run", *EXECUTOR], ["run", "--dry-run"], ["check"]):
            done = self.cli(*words, "plan.json", code=1)
            self.assertEqual((done.out + done.err).count("with the new command"), 1)
        self.assertIn("it was edited", self.cli("log", "plan.json").out)
        self.assertEqual(self.executor.calls, [])

    def test_revise_diff_and_cancel(self):
        self.saved(step("a"), step("b", {"raises": ["permanent"]}))
        self.cli("run", "plan.json", *EXECUTOR, code=1)
        self.planner.save_plan(self.path, "old.json")
        revised = self.cli("revise", "plan.json", self.write("steps.json", [step("c")]))
        self.assertIn("1 added, 1 removed, 1 unchanged", revised.out)
        self.assertEqual(self.cli("diff", "old.json", "plan.json").out, revised.out)
        self.cli("run", "plan.json", *EXECUTOR, code=3)
        self.cli("cancel", "plan.json", "--reason", "not needed")
        self.assertIn("reason=not needed", self.cli("log", "plan.json").out)
        self.assertIn("cancelled", self.cli("run", "plan.json", *EXECUTOR, code=1).err)

    def test_an_invalid_revision_says_so(self):
        self.saved(step("a"))
        self.write("steps.json", [step("b", {"x": "${a.result}"})])
        err = self.cli("revise", "plan.json", "steps.json").err
        self.assertIn("The plan is invalid", err)
        self.assertNotIn("approve", err)


class Running(CliTest):
    def test_a_dry_run_calls_and_changes_nothing(self):
        self.planner.save_plan(self.pending(step("a", {"n": 1})), self.path)
        before = self.path.read_bytes()
        self.assertRegex(self.cli("run", "plan.json", "--dry-run").out, r"a  n=1 +would run")
        self.assertEqual((self.path.read_bytes(), self.journal.exists()), (before, False))

    def test_results_go_to_standard_output_and_the_rest_to_standard_error(self):
        self.saved(step("a", {"returns": [1, 2]}))
        done = self.cli("run", "plan.json", *EXECUTOR, "--json")
        self.assertEqual(
            (done.json["code"], done.json["results"][0]["result"]), ("completed", [1, 2])
        )
        self.assertIn("[0/1] a (a): started, attempt 1\nnoise from the executor\n", done.err)
        self.assertIn("result: [1, 2]", self.cli("run", "plan.json", *EXECUTOR).out)
        self.assertEqual(self.executor.actions, ["a"])

    def test_keep_going_and_workers(self):
        self.saved(
            step("a", {"wait_for": "b-ran", "raises": ["permanent"]}, depends_on=[]),
            step("b", {"touch": "b-ran"}, depends_on=[]),
            step("c", depends_on=["a"]),
            step("d"),
        )
        done = self.cli("run", "plan.json", *EXECUTOR, "--keep-going", "--workers", "2", code=1)
        self.assertEqual(statuses(self.stored()), ["failed", "completed", "skipped", "completed"])
        self.assertEqual((done.out + done.err).count("a broke"), 1)
        self.saved(step("e", {"raises": ["error"] * 2}, max_retries=1))
        done = self.cli("run", "plan.json", *EXECUTOR, "--keep-going", "--workers", "2", code=1)
        self.assertIn("execute --keep-going --workers 2\n", done.err)

    def test_rollback(self):
        steps = step("a", undo=undo("a")), step("read_b", {"raises": ["permanent"]})
        self.saved(*steps)
        done = self.cli("run", "plan.json", *EXECUTOR, "--rollback-on-error", code=1)
        self.assertIn("[1/1] undo of a (undo_a): completed", done.err)
        self.saved(steps[0])
        self.cli("run", "plan.json", *EXECUTOR)
        self.cli("rollback", "plan.json", *EXECUTOR)
        self.assertEqual(self.executor.actions, ["a", "read_b", "undo_a", "a", "undo_a"])

    def test_the_advice_can_be_typed_as_it_stands(self):
        name = "-my plan's $(x).json"
        plan = self.approved(step("-a", {"raises": ["unknown"]}), step("b", {"x": "${-a.result}"}))
        self.planner.save_plan(plan, name)
        err = self.cli("run", *EXECUTOR, "--", name, code=3).err
        self.assertNotIn("resolve_step", err)
        _, verb, *words = shlex.split(next(row for row in err.split("\n") if "--done" in row))
        err = self.cli(verb, "--result", '{"id": 7}', *words).err
        self.assertIn("--executor MODULE:FUNCTION", err)
        self.cli(*shlex.split(err.split("\n")[1])[1:3], *EXECUTOR)
        self.assertEqual(self.executor.calls[-1]["parameters"], {"x": {"id": 7}})

    def test_a_steps_own_words_are_never_reworded(self):
        message = "use copy_plan; call again to resume"
        self.saved(step("a", {"raises": ["permanent"], "message": message}, max_retries=0))
        done = self.cli("run", "plan.json", *EXECUTOR, "--json", code=1)
        self.assertIn(message, done.json["reason"])
        self.assertIn(message, self.cli("run", "plan.json", *EXECUTOR, code=3).err)

    def test_a_step_is_resolved_by_its_id_or_else_its_number(self):
        fields = {"parameters": {"raises": ["unknown"]}, "depends_on": []}
        self.saved(step("a") | fields, step("1") | fields)
        self.cli("run", "plan.json", *EXECUTOR, "--workers", "2", code=3)
        self.cli("resolve", "plan.json", "1", "--not-done")
        self.assertEqual(statuses(self.stored()), ["unknown", "pending"])
        self.saved(step("a") | fields)
        self.write("calls.log", "")
        self.cli("run", "plan.json", *EXECUTOR, code=3)
        self.assertIn("Step a is completed", self.cli("resolve", "plan.json", "1", "--done").out)

    def test_a_rollback_waits_even_for_a_step_that_a_run_would_repeat(self):
        self.saved(step("a", {"raises": ["unknown"]}, idempotent=True, max_retries=0))
        self.assertIn("run plan.json", self.cli("run", "plan.json", *EXECUTOR, code=3).err)
        self.assertIn("a --done", self.cli("rollback", "plan.json", *EXECUTOR, code=3).err)

    def test_a_warning_that_the_approver_did_not_get_asks_for_a_new_approval(self):
        self.saved(step("a", undo=undo("a")))
        for verb, action in (("run", "a"), ("rollback", "undo_a")):
            self.write("policy.json", {"actions": {action: {"effect": "destroy"}}})
            words = "plan.json", "--policy", "policy.json"
            err = self.cli(verb, *words, *EXECUTOR, code=3).err
            self.assertIn("approve plan.json --policy policy.json", err)
            self.cli("approve", *words, "-y")
            self.cli(verb, *words, *EXECUTOR)

    def test_a_pause_is_reviewed_and_resumed(self):
        find = step("find", {"returns": "/etc/hosts"})
        self.saved(find, step("write_file", {"path": "${find.result}"}))
        self.assertIn("approve plan.json", self.cli("run", "plan.json", *EXECUTOR, code=3).err)
        self.assertIn("resolved: path=/etc/hosts", self.cli("approve", "plan.json", "--yes").out)
        self.cli("run", "plan.json", *EXECUTOR)

    def test_a_lost_secret_is_fetched_again(self):
        use = step("b", {"x": "${a.result}", "raises": ["unknown"]}, idempotent=True)
        self.saved(step("a", secret=True), use)
        self.cli("run", "plan.json", *EXECUTOR, code=3)
        err = self.cli("run", "plan.json", *EXECUTOR, code=3).err
        self.assertIn("was not stored.\nTo repeat step a", err)
        self.assertIn("a --not-done", err)
        self.cli("resolve", "plan.json", "a", "--done", "--result", "1", code=2)
        done = self.cli("resolve", "plan.json", "a", "--not-done")
        self.assertIn("may be called again", done.out)
        self.assertIn("run plan.json", done.err)
        self.cli("run", "plan.json", *EXECUTOR)

    def test_an_async_executor(self):
        self.saved(step("a"))
        self.cli("run", "plan.json", "--executor", f"{__name__}:execute_async")
        self.assertEqual(self.stored().steps[0].result, "awaited a")

    def test_an_executor_that_exits_is_no_success(self):
        self.saved(step("a"))
        self.cli("run", "plan.json", "--executor", f"{__name__}:leave", code=3)

    def test_no_command_shows_a_secret_or_a_control_character(self):
        steps = [
            step("a", {"password": "hunter22"}, description="Use hunter22\x1b[2J"),
            step("b", secret=True),
            step("c", {"x": "${b.result}", "raises": ["permanent"], "message": "no\r\x1b[2J"}),
        ]
        self.write("steps.json", {"title": "hunter22\x07", "steps": steps})
        self.write("more.json", [step("d", {"api_key": "hunter33"})])
        run = f"run plan.json {' '.join(EXECUTOR)}"
        for form in ([], ["--json"]):
            self.write("calls.log", "")
            for line, code in [
                ("new steps.json -o plan.json --force", 0),
                ("new steps.json -o old.json", 0),
                ("check steps.json", 0),
                ("approve plan.json --yes", 0),
                ("run plan.json --dry-run", 0),
                (run, 1),
                (run, 3),
                ("status plan.json", 0),
                ("show plan.json --format markdown", 0),
                ("revise plan.json more.json", 0),
                ("diff old.json plan.json", 0),
                ("log plan.json --all", 0),
            ]:
                done = self.cli(*line.split(), *form, code=code)
                self.assertNotRegex(done.out + done.err, "hunter|b done|[\x1b\r\x07]", line)
                if form:
                    self.assertIsInstance(done.json, dict)


class Log(CliTest):
    def test_only_what_a_journal_holds_is_called_verified(self):
        self.saved(step("a"))
        out = self.cli("log", "plan.json").out
        self.assertIn("Not verified: 2 events", out)
        self.assertNotIn("is verified", out)
        self.cli("run", "plan.json", *EXECUTOR)
        self.assertIn("is verified for 6 events", self.cli("log", "plan.json").out)
        lines = self.journal.read_text().splitlines(keepends=True)
        self.journal.write_text("".join(lines[:4]))
        data = self.cli("log", "plan.json", "--json").json
        self.assertEqual((data["verified"], data["verified_events"]), (False, 4))
        self.journal.write_text("".join(lines).replace("a done", "a gone"))
        self.assertIn("damaged at line 5", self.cli("log", "plan.json", code=2).err)


@needs(SH)
class Shell(CliTest):
    def call(self, command, **more):
        return shell_executor("shell", {"command": command, **more})

    def test_text_goes_to_a_shell_and_a_list_does_not(self):
        result = self.call("echo $((6 * 7)); printf '\\377' >&2")
        self.assertEqual(result, {"exit_code": 0, "stdout": "42", "stderr": "\ufffd"})
        self.assertEqual(self.call(["echo", "$(touch x); *", 7])["stdout"], "$(touch x); * 7")

    def test_on_windows_text_goes_to_sh_or_nowhere(self):
        with mock.patch("sys.platform", "win32"), mock.patch("shutil.which") as which:
            which.return_value = "/bin/sh"
            self.assertEqual(self.call("echo 'a & b'")["stdout"], "a & b")
            which.return_value = None
            self.assertEqual(self.call(["echo", "a"])["stdout"], "a")
            with self.assertRaisesRegex(PermanentError, "list of arguments"):
                self.call("echo a")

    def test_its_folder_input_and_environment(self):
        os.mkdir("inner")
        os.environ.update(TASK_PLANNER_KEY="the key", OTHER="kept")
        command = 'cat; echo "$TASK_PLANNER_KEY,$OTHER,${PWD##*/}"'
        self.assertEqual(self.call(command, cwd="inner")["stdout"], ",kept,inner")

    def test_output_is_bounded_and_keeps_both_ends(self):
        out = self.call("echo first; head -c 3000000 /dev/zero; echo last")["stdout"]
        self.assertRegex(out, r"(?s)\Afirst.*\[2,934,475 bytes left out\].*last\Z")
        self.assertLess(len(out), 66_000)

    def test_failures(self):
        with self.assertRaisesRegex(PlanError, r"\Aexit code 3\nwhy\Z"):
            self.call("echo result; echo why >&2; exit 3")
        for command, more in [(["no-such-program"], {}), ("", {}), (7, {}), ("true", {"env": {}})]:
            with self.assertRaises(PermanentError):
                self.call(command, **more)

    def test_the_error_quotes_the_output_unless_it_is_secret(self):
        for secret in (False, True):
            self.saved(shell("a", "echo $((6000 * 7))x; false", secret=secret, max_retries=0))
            done = self.cli("run", "plan.json", "--shell", code=1)
            self.assertEqual("42000x" in done.err + json.dumps(self.stored().to_dict()), not secret)

    def test_with_an_executor_for_the_other_actions(self):
        self.saved(shell("a", "echo hello"), step("b", {"x": "${a.result.stdout}"}))
        self.cli("run", "plan.json", "--shell", *EXECUTOR)
        self.assertEqual([call["parameters"] for call in self.executor.calls], [{"x": "hello"}])
