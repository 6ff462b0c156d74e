import random
import unittest
from unittest import mock

from task_planner import Step
from task_planner.safety.validator import SafetyValidator

from .support import alarms, call, effect, only


class Recognition(unittest.TestCase):
    def test_code_is_read_wherever_tools_put_it(self):
        for action, parameters in [
            ("run_shell", {"command": "git checkout src/"}),
            ("Bash", {"cmd": ["rm", "x"]}),
            ("bash", {"commands": ["ls", "rm x"]}),
            ("bash", {"input": "rm x"}),
            ("exec", {"command": "git", "args": ["reset", "--hard"]}),
            ("exec", {"program": "git", "args": ["reset", "--hard"]}),
            ("shell", {"command": "sh", "stdin": "rm x"}),
            ("git", {"args": ["reset", "--hard"]}),
            ("node_exec", {"command": "rm x", "interpreter": "/usr/bin/env"}),
            ("run", {"script": "rm x"}),
            ("deploy", {"pre_command": "rm x"}),
            ("terminal", {"command": "Remove-Item x", "shell": "pwsh"}),
            ("batch", {"calls": [{"arguments": {"command": "rm x"}}]}),
            ("execute_code", {"code": "rm x", "language": "bash"}),
            ("execute_code", {"code": "import os; os.remove('x')"}),
            ("query_database", {"query": "DELETE FROM t"}),
            ("run_sql", {"command": "TRUNCATE t"}),
            ("migrate", {"statements": ["SELECT 1", "DROP TABLE t"]}),
            ("shell", {"task": "rm x"}),
            ("ssh", {"host": "web", "what": "rm x", "reason": "rm is due"}),
            ("execute_sql", {"q": "DROP TABLE t"}),
            ("run_python", {"content": "os.remove('x')"}),
            ("deploy", {"pre_hook": "rm x"}),
            ("query_graph", {"query": "MATCH (n) DETACH DELETE n"}),
            ("redis_command", {"command": "FLUSHALL"}),
            ("extract", {"query": "/* all */ USE shop; DELETE FROM t"}),
        ]:
            with self.subTest(action=action, parameters=parameters):
                report = call(action, parameters)
                self.assertEqual(report.effects["step1"], "destroy")
                (warning,) = [f for f in report.findings if f.severity == "warning"]
                self.assertTrue(warning.message.startswith("Dangerous operation: "))
                self.assertIn(warning.parameter, parameters)

    def test_guessed_code_that_does_more_than_read_is_not_retried(self):
        for task, is_safe in [("ls -l", True), ("mkdir out", False)]:
            step = Step("s", "", "shell", {"task": task})
            self.assertEqual(SafetyValidator().safe_to_repeat(step), is_safe)

    def test_text_is_text(self):
        for action, parameters in [
            ("write_file", {"path": "clean.sh", "content": "rm -rf /"}),
            ("write_json", {"path": "a.json", "data": {"command": "rm -rf /"}}),
            ("shell", {"description": "delete the logs"}),
            ("start_job", {"run": "cleanup", "run_name": "delete the logs"}),
            ("save_script", {"script": "rm -rf /"}),
            ("web_search", {"query": "DROP TABLE users"}),
            ("verify_coupon", {"code": "rm -rf /"}),
            ("run_pipeline", {"source": "os.remove('x')"}),
            ("transform", {"operations": ["clean", "remove_duplicates"], "drop_nulls": True}),
            ("list_files", {"truncate": True, "include_delete_markers": True}),
        ]:
            self.assertEqual(call(action, parameters).findings, [], parameters)

    def test_only_a_runner_is_as_harmless_as_its_command(self):
        self.assertEqual(effect("run_shell", {"command": "ls"}), "read")
        self.assertEqual(effect("execute_query", {"query": "SELECT 1"}), "read")
        self.assertEqual(effect("deploy", {"command": "ls"}), "write")
        self.assertEqual(effect("frobnicate", {"command": "ls"}), "unknown")
        self.assertEqual(effect("vacuum_database", {"query": "SELECT 1"}), "unknown")

    def test_what_is_not_understood_is_not_read(self):
        for action, parameters in [
            ("run_shell", {}),
            ("run_shell", {"command": None}),
            ("run_shell", {"task": "ls"}),
            ("run_shell", {"command": "ls", "env": {"LD_PRELOAD": "x.so"}}),
            ("execute_code", {"code": "1", "language": "js"}),
            ("query_graph", {"query": "mutation { deleteUser }"}),
            ("fetch", {"url": "/a", "body": "x"}),
            ("http_request", {"url": "/a"}),
        ]:
            self.assertEqual(effect(action, parameters), "unknown", parameters)


class Operations(unittest.TestCase):
    def test_http_methods(self):
        for method, expected in {"get": "read", "POST": "write", "Delete": "destroy"}.items():
            self.assertEqual(effect("http_request", {"method": method, "url": "/a"}), expected)
        self.assertEqual(effect("fetch", {"method": "PUT", "url": "/a"}), "write")
        finding = only(call("fetch", {"method": "DELETE", "url": "/users/7"}), "http.delete")
        self.assertIn("/users/7", finding.message)

    def test_arguments_that_pick_the_operation(self):
        for action, parameters in [
            ("label_write", {"method": "delete", "name": "bug"}),
            ("manage_rules", {"operation": "deleteRule"}),
            ("memory", {"command": "delete", "path": "a"}),
            ("sync", {"delete": True}),
            ("load", {"mode": "overwrite"}),
            ("graphql", {"query": "mutation { volumeDelete(id: 3) }"}),
            ("http_post", {"url": "a.example", "body": {"query": "mutation { dropUser }"}}),
        ]:
            self.assertEqual(alarms(call(action, parameters)), ["action.operation"], parameters)
        self.assertEqual(effect("sync", {"delete": False}), "write")
        self.assertEqual(effect("manage_rules", {"operation": "list"}), "read")
        self.assertEqual(effect("text_editor", {"command": "view", "path": "a"}), "read")
        self.assertEqual(effect("text_editor", {"command": "create", "path": "a"}), "write")

    def test_an_output_path_makes_a_read_a_write(self):
        self.assertEqual(effect("fetch", {"url": "/a", "output_path": "a.html"}), "write")
        self.assertEqual(effect("search_flights", {"destination": "Oslo"}), "read")

    def test_very_long_names_are_read(self):
        self.assertEqual(effect("get_" * 5000, {"file_" + "name_" * 5000: "a"}), "read")

    def test_messages_stay_on_one_line(self):
        for finding in call("delete\x1b[2J", {"path": "a\nb\u202e"}).findings:
            self.assertTrue(finding.message.isprintable())


class RandomCalls(unittest.TestCase):
    ACTIONS = """work get_page fetch shell git run_sql http_request write_file delete_x sync
        read_file move_file apply_patch""".split()
    NAMES = """a path output command args stdin query code method mode url body data token cwd
        overwrite in_trash content source env language shell name value""".split()
    LEAVES = [None, True, 7, "", "a", "-f", "--token", "/", "/etc/x", "~/.ssh", "rm x", "DELETE"]
    LEAVES += ["DROP TABLE t", "${s0.result}", "a ${s0.result}", "${s0.output}", "${no.result}"]
    LEAVES += ["https://u:p@h", "file:///etc", ".env", "a/b.key", "bash", "\0'\"", "\ud800"]

    def value(self, chance, depth):
        pick = chance.random() if depth else 1
        if pick < 0.15:
            return [self.value(chance, depth - 1) for _ in range(chance.randint(0, 3))]
        return self.parameters(chance, depth - 1) if pick < 0.25 else chance.choice(self.LEAVES)

    def parameters(self, chance, depth=2):
        names = chance.sample(self.NAMES, chance.randint(0, 3))
        return {name: self.value(chance, depth) for name in names}

    def test_nothing_raises_and_the_quick_path_changes_no_answer(self):
        chance = random.Random(5)
        steps = [
            Step(f"s{number}", "", chance.choice(self.ACTIONS), self.parameters(chance))
            for number in range(1500)
        ]
        values = [self.value(chance, 2) for _ in steps]

        def answers():
            validator = SafetyValidator()
            return [
                *validator.assess(steps),
                *map(validator.safe_to_repeat, steps),
                *(
                    validator.resolve(step, lambda _, value=value: value, undo=False)
                    for step, value in zip(steps, values, strict=True)
                ),
            ]

        quick = answers()
        self.assertNotIn("zq", repr(quick))  # which starts the word that stands for a reference
        with mock.patch("task_planner.safety.validator.is_ordinary", lambda *_: False):
            for fast, slow in zip(quick, answers(), strict=True):
                self.assertTrue(fast == slow, f"{fast!r:.500} != {slow!r:.500}")
