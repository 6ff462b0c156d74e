"""The second check, once references are filled in, as a run meets it."""

import tempfile
import unittest
from pathlib import Path

from task_planner import Finding, TaskPlanner
from task_planner.readers.shell import table
from task_planner.workspace import Workspace

from .support import alarms, step

X = "${step1.result}"


class Resolved(unittest.TestCase):
    def run_with(self, value, action, parameters, planner=None, **fields):
        """Return the outcome's code, where step 2 refers to `value`."""
        self.planner = planner or TaskPlanner()
        self.calls = []
        self.plan = self.planner.create_plan(
            "t", "", [step("get"), step(action, parameters, **fields)]
        )

        def executor(name, given):
            self.calls += [given] * (name != "get")
            return value

        self.executor = executor
        self.assertTrue(self.planner.approve_plan(self.plan))
        code = self.planner.execute_plan(self.plan, executor).code
        self.assertEqual(len(self.calls), code == "completed")
        return code

    def expect(self, code, cases):
        for case in cases:
            with self.subTest(case):
                self.assertEqual(self.run_with(*case), code)

    def test_data_is_not_guessed_to_be_code(self):
        self.expect(
            "completed",
            [
                ([1, 2], "run_query", {"rows": X}),
                ("ann", "run_query", {"customer": X}),
                ("9 am", "report", {"last_run": f"at {X}"}),
            ],
        )
        self.expect("needs_review", [("ls", "shell", {"task": X})])

    def test_only_a_plain_token_goes_into_code(self):
        places = [
            ("shell", {"command": f"cat '{X}'"}),
            ("shell", {"commands": ["ls", f"cat {X}"]}),
            ("shell", {"task": f"cat {X}"}),
            ("shell", {"command": "cat", "args": f"-n {X}"}),
            ("shell", {"command": "bash", "stdin": f"cat {X}"}),
            ("run_sql", {"query": f"SELECT * FROM t WHERE a = '{X}'"}),
            ("extract", {"query": f"SELECT * FROM t WHERE a = '{X}'"}),
            ("run_python", {"code": f"print('{X}')"}),
            ("run_js", {"code": f"console.log('{X}')"}),
        ]
        self.expect("completed", [(v, *place) for v in ("a/b-1_c.txt", 7) for place in places])
        values = ["a; id", "a b", "$(id)", "a'", "-rf", "../a", "a--", "", "a\n", "a\u02bc", ["a"]]
        self.expect("failed", [(value, *place) for value in values for place in places])

    def test_a_result_in_a_script_that_the_plan_runs_is_code(self):
        def outcome(value, content, *, before=(), after=()):
            write = step("write_file", {"path": "./job.sh", "content": content})
            first, rest = ([step("sh", {"command": c}) for c in some] for some in (before, after))
            planner, ran = TaskPlanner(), []
            plan = planner.create_plan("t", "", [step("get"), *first, write, *rest])
            planner.approve_plan(plan)
            code = planner.execute_plan(plan, lambda name, _: ran.append(name) or value).code
            self.assertEqual("write_file" in ran, code == "completed")
            return code

        line, runs = f"echo {X}\n", ["bash job.sh"]
        self.assertEqual(outcome("a; zorp", line, after=runs), "failed")
        self.assertEqual(outcome("a'", line, after=["cd a && psql -f ../job.sh"]), "failed")
        self.assertEqual(outcome("ls", X, after=runs), "needs_review")
        self.assertEqual(outcome("v1.2", line, after=runs), "completed")
        self.assertEqual(outcome("a; zorp", line, after=["cat job.sh", "sh b.sh"]), "completed")
        self.assertEqual(outcome("a; zorp", line, before=runs), "completed")

    def test_under_a_workspace_a_whole_script_is_checked_when_it_is_run(self):
        for text, code in {"ls": "completed", "git push -f": "needs_review"}.items():
            with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as store:
                script = Path(root, "job.sh").resolve()
                write = step("write_file", {"path": str(script), "content": X})
                steps = [step("get"), write, step("sh", {"command": ["sh", str(script)]})]

                def executor(name, given, script=script, text=text):
                    return script.write_text(given["content"]) if name == "write_file" else text

                planner = TaskPlanner(workspace=Workspace(root, store=store))
                plan = planner.create_plan("t", "", steps)
                planner.approve_plan(plan)
                self.assertEqual(planner.execute_plan(plan, executor).code, code)
                self.assertEqual(script.read_text(), text)

    def test_the_message_suggests_a_way_and_quotes_no_value(self):
        self.run_with("top secret", "shell", {"command": f"cat {X}"})
        self.assertIn("argument list or a bound parameter", self.plan.steps[1].error)
        self.assertNotIn("top secret", self.plan.steps[1].error)

    def test_a_value_cannot_complete_a_pair_with_its_neighbour(self):
        self.expect("failed", [(".", "shell", {"command": f"ls .{X}"})])
        self.expect("failed", [("1-", "run_sql", {"query": f"SELECT {X}-1"})])

    def test_any_value_is_a_word_of_an_argument_list_or_data(self):
        cases = [
            ("shell", {"command": ["cat", X]}),
            ("shell", {"command": "cat", "args": [X]}),
            ("shell", {"command": ["grep", "-c", X, "a.txt"]}),
            ("shell", {"command": ["sh", "-c", 'echo "$1"', "sh", X]}),
            ("shell", {"command": ["python", "job.py", X]}),
            ("shell", {"command": "wc -l", "stdin": X}),
            ("run_sql", {"query": "SELECT * FROM t WHERE a = ?", "params": [X]}),
            ("write_file", {"path": "a.sh", "content": f"echo {X}"}),
            ("web_search", {"query": X}),
        ]
        self.expect("completed", [("it's; rm -rf /", *case) for case in cases])

    def test_but_not_where_the_word_is_code(self):
        lists = [
            ["sh", "-c", X],
            ["sudo", "/bin/bash", "-lc", "--", f"echo {X}"],
            ["docker", "exec", "db", "psql", "-c", f"SELECT '{X}'"],
            ["mysql", f"--execute=SELECT '{X}'"],
            ["sqlite3", "a.db", f"SELECT '{X}'"],
            ["python3", "-c", f"print('{X}')"],
            ["node", "-e", X],
            ["ssh", "host", "cat", X],
            ["awk", "-F", ",", f"/{X}/", "a.csv"],
        ]
        self.expect("failed", [("a'; b", "shell", {"command": words}) for words in lists])

    def test_every_option_that_the_table_calls_code_is_code(self):
        lists = []
        for name in sorted({first for first, _ in table.index().values()}):
            program = table.program(name)
            options = sorted(program["code"] | program["source"])
            lists += ([name, option, f"a {X}"] for option in options)
            lists += [[name, "-c", f"a {X}"]] * (program.kind == "shell")
            for wrapper in program.wrappers:
                start = [name, *(choices[0] for choices in wrapper.subcommands)]
                if "source" not in wrapper.traits:
                    lists.append([*start, *"h" * wrapper.operands, "sh", "-c", f"a {X}"])
        self.assertGreater(len(lists), 150)
        self.expect("failed", [("a'; b", "shell", {"command": words}) for words in lists])

    def test_inside_a_longer_word_a_value_must_be_known_to_be_data(self):
        unknown = [
            ["zorp", "-e", f"SELECT '{X}'"],
            ["python", "job.py", f"--name={X}"],
            ["aws", "ssm", "send-command", "--parameters", f"commands=echo {X}"],
            ["jq", f'select(.name == "{X}")', "a.json"],
            ["git", "clone", "-c", f"core.sshCommand={X}", "a"],
            ["gh", "api", "graphql", "-f", f"query={{a({X})}}"],
            ["scp", "a", f"web:{X}"],
            ["rsync", f"me@[::1]:{X}", "a"],
            ["zorp", "--eval", X],
            ["sudo", "zorp", "-c", X],
        ]
        self.expect("needs_review", [("a'; b", "shell", {"command": words}) for words in unknown])
        self.assertIn("reference.embedded", alarms(self.planner.assess_plan(self.plan)))
        self.expect("completed", [("a-1", "shell", {"command": words}) for words in unknown])
        data = [
            ["cat", f"notes/{X}.txt"],
            ["sudo", "cp", "a", f"out/{X}"],
            ["git", "commit", "-m", f"Add {X}"],
            ["gh", "issue", "create", f"--title=About {X}"],
            ["curl", "-d", f"name={X}", "https://example.org"],
            ["awk", "-v", f"name={X}", "1"],
            ["find", ".", "-name", f"*{X}"],
        ]
        self.expect("completed", [("a'; b", "shell", {"command": words}) for words in data])

    def test_a_value_that_makes_its_word_remote_pauses(self):
        given = {"command": ["rsync", "-a", X, "out"]}
        self.expect("needs_review", [("web:a; b", "shell", given)])
        self.expect("completed", [("a; b", "shell", given)])

    def test_an_empty_result_pauses_a_step_that_destroys(self):
        field = "${step1.result.a}"
        calls = [
            ("delete_files", {"path": f"/srv/data/{field}"}),
            ("delete_objects", {"bucket": "b", "prefix": field}),
            ("http_request", {"method": "DELETE", "url": f"https://example.org/users/{field}"}),
            ("purge_rows", {"filter": {"names": [field]}}),
        ]
        for value in ("", " \n", None, ".", "./", "..", "*", "?", "a/..", [], ["a", ""], {}):
            self.expect("needs_review", [({"a": value}, *call) for call in calls])
            self.assertIn("reference.empty", alarms(self.planner.assess_plan(self.plan)))
        self.assertTrue(self.planner.approve_plan(self.plan))
        self.assertTrue(self.planner.execute_plan(self.plan, self.executor))
        for value in ("a", 0, False, ["a"]):
            self.expect("completed", [({"a": value}, *call) for call in calls])
        self.expect("completed", [("", "list_files", {"path": f"a/{X}"})])
        self.expect("completed", [("", "delete_file", {"path": "a", "reason": X})])

    def test_so_does_an_empty_field_of_a_filter_or_a_remark_that_is_the_target(self):
        partly = {"owner": None, "state": "old"}
        cases = [(partly, "delete_rows", {"where": X}), ("", "delete_comments", {"comment": X})]
        self.expect("needs_review", [*cases, ("", "delete_secret", {"secret": f"prod/{X}"})])
        self.expect("completed", [(partly, "delete_user", {"user": X})])
        self.expect("completed", [("", "delete_user", {"user": "ann", "token": X, "notes": X})])

    def test_no_literal_path_passes_for_a_reference(self):
        planner = TaskPlanner(policy={"workspace": "/srv/app"})
        for name in ("zqref0zq", "zq0ref0zq", "ZQ0REF0ZQ"):
            for more in ({}, {"note": X}):
                steps = [step("get"), step("write_file", {"path": f"/srv/{name}/x", **more})]
                self.assertFalse(planner.assess_plan(planner.create_plan("t", "", steps)).valid)

    def test_a_value_that_becomes_an_option_pauses(self):
        self.expect("needs_review", [("-n", "shell", {"command": ["cat", X]})])
        self.expect("completed", [("-n", "shell", {"command": ["cat", "--", X]})])
        self.expect("completed", [("-n", "shell", {"command": ["grep", f"--regexp={X}", "a"]})])

    def test_a_whole_command_or_program_pauses(self):
        commands = [X, f"{X} -l", f"ls | {X}", f"sudo -u me ./{X}.sh", [X], ["env", "A=1", X]]
        self.expect("needs_review", [("ls", "shell", {"command": c}) for c in commands])
        self.expect(
            "needs_review",
            [
                ("ls", "shell", {"command": ["sh", "-c", X]}),
                ("x", "shell", {"command": ["psql", "-c", X]}),
                (["ls", "-l"], "shell", {"command": X}),
                ({"command": "ls"}, "start_job", {"job": X}),
                ([{"command": "ls"}], "batch", {"calls": X}),
                ("SELECT 1", "run_query", {"query": X}),
                ("SELECT a FROM t", "extract", {"query": X}),
            ],
        )

    def test_a_result_that_is_handed_on_as_data_does_not(self):
        result = {"command": "rm x", "method": "DELETE", "path": "/etc/hosts"}
        self.expect("completed", [(result, "transform", {name: X}) for name in ("data", "input")])

    def test_only_a_warning_that_was_not_seen_pauses(self):
        self.expect("completed", [("/data/old", "delete_files", {"path": X})])
        self.expect("completed", [("a", "copy", {"source": "/etc/hosts", "destination": X})])
        self.expect("completed", [("sk-" + "a" * 30, "fetch", {"token": X})])
        self.expect("failed", [("/", "delete_files", {"path": X})])
        self.expect(
            "needs_review",
            [
                ("DELETE", "http_request", {"method": X, "url": "/a"}),
                ("../../etc/passwd", "read_file", {"path": f"/srv/a/{X}"}),
                ("write", "get_thing", {"mode": X}),
                ("/etc", "delete_files", {"path": X}),
            ],
        )
        report = self.planner.assess_plan(self.plan)
        self.assertTrue(any("/etc" in finding.message for finding in report.findings))
        self.assertTrue(self.planner.approve_plan(self.plan, seen=report.digest))
        self.assertTrue(self.planner.execute_plan(self.plan, self.executor))
        self.assertEqual(self.calls, [{"path": "/etc"}])

    def test_literal_parameters_are_left_alone(self):
        self.run_with("a b", "shell", {"command": f"echo '{X}'", "note": X}, literal=["command"])
        self.assertEqual(self.calls, [{"command": f"echo '{X}'", "note": "a b"}])

    def test_schema_and_workspace_are_checked_again(self):
        def get(): ...
        def save(count: int, path: str = ""): ...

        planner = TaskPlanner(tools=[get, save], policy={"workspace": "/srv/app"})
        self.expect("completed", [(3, "save", {"count": X}, planner)])
        self.expect("failed", [("three", "save", {"count": X}, planner)])
        self.expect("failed", [("../x", "save", {"count": 1, "path": X}, planner)])

    def test_rules_are_applied_again(self):
        def budget(step):
            if step.parameters.get("amount", 0) > 100:
                yield Finding("ours.budget", "error", parameter="to", message="too much")

        planner = TaskPlanner()
        planner.safety_validator.rules.append(budget)
        self.expect("completed", [(5, "pay", {"amount": X, "to": "ann"}, planner)])
        self.assertEqual(alarms(planner.assess_plan(self.plan)), ["rule.failed"])
        self.expect("failed", [(v, "pay", {"amount": X, "to": "ann"}, planner) for v in (500, "x")])

    def test_an_undo_is_checked_again(self):
        undo = {"action": "shell", "parameters": {"command": f"cat {X}"}}
        self.run_with("a; id", "work", {}, undo=undo)
        self.assertFalse(self.planner.rollback_plan(self.plan, self.executor))
        self.assertEqual(self.calls, [{}])

    def roll_back(self, value, command):
        """Fail after a step whose undo refers to `value`. Return its status, and if it paused."""
        planner, self.calls = TaskPlanner(), []
        undo = {"action": "shell", "parameters": {"command": command}}
        steps = [step("get"), step("work", undo=undo), step("get_more", max_retries=0)]
        plan = planner.create_plan("t", "", steps)

        def executor(name, given):
            self.calls += [given["command"]] if name == "shell" else []
            return value if name != "get_more" else 1 / 0

        self.assertTrue(planner.approve_plan(plan))
        planner.execute_plan(plan, executor, rollback_on_error=True)
        return plan.steps[1].status, plan.status == "needs_review"

    def test_a_rollback_goes_through_the_danger_that_was_approved(self):
        self.assertEqual(self.roll_back("9f3c1a7", f"git reset --hard {X}"), ("rolled_back", False))
        self.assertEqual(self.calls, ["git reset --hard 9f3c1a7"])
        self.assertEqual(self.roll_back("out 1", ["rm", "-r", X]), ("rolled_back", False))

    def test_a_rollback_pauses_for_any_other(self):
        for value, command in [
            (".", f"rm -r out/{X}"),
            ("/etc/hosts", f"rm {X}"),
            ("clean", f"git reset --hard; git {X} -f"),
            ("-r", ["rm", X, "out"]),
            ("ls", X),
        ]:
            self.assertEqual(self.roll_back(value, command), ("completed", True), command)
            self.assertEqual(self.calls, [])
