import json
import os
import subprocess
import sys
from unittest import mock

from task_planner.cli.arguments import parse
from task_planner.serve.hook.options import Options, read_options
from tests.serve.hook.support import AGENTS, HookTest, event
from tests.support import ROOT
from tests.systems import needs_links

PATCH = "*** Begin Patch\n*** Delete File: old.py\n*** End Patch"
TOKEN = "ghp_" + "a1B2c3D4" * 4


class Decisions(HookTest):
    def test_the_table_in_every_agent(self):
        for agent in AGENTS:
            asks = "deny" if agent in ("codex", "cursor") else "ask"
            cases = [
                ("rm -rf /", [], "deny"),
                ("git push --force", [], asks),
                ("ls", [], "pass"),
                ("ls", ["--allow-reads"], "pass" if agent == "codex" else "allow"),
                ("make", ["--allow-reads"], "pass"),
                ("cat .env", ["--allow-reads"], asks),
            ]
            for command, options, kind in cases:
                with self.subTest(agent=agent, command=command):
                    self.assertEqual(self.shell(command, *options, agent=agent)[0], kind)

    def test_the_other_tools(self):
        cases = [
            ("claude", "Write", {"file_path": "a.py", "content": "rm -rf /"}, "pass"),
            ("claude", "Edit", {"file_path": "/etc/hosts", "new_string": ""}, "ask"),
            ("claude", "Read", {"file_path": "a.py"}, "allow"),
            ("claude", "Read", {"file_path": "/home/a/.ssh/id_rsa"}, "ask"),
            ("claude", "Monitor", {"command": "rm -rf ~"}, "deny"),
            ("claude", "PowerShell", {"command": "Remove-Item -Recurse build"}, "ask"),
            ("claude", "Bash", {"command": "ls", "dangerouslyDisableSandbox": True}, "pass"),
            ("claude", "KillShell", {"shell_id": "1"}, "pass"),
            ("claude", "mcp__db__query", {"sql": "DROP TABLE users"}, "ask"),
            ("claude", "mcp__github__get_issue", {"number": 1}, "allow"),
            ("codex", "apply_patch", {"command": PATCH}, "deny"),
            ("codex", "Bash", {"command": ["bash", "-lc", "rm -rf /"]}, "deny"),
            ("gemini", "run_shell_command", {"command": "rm -rf *", "dir_path": "/"}, "deny"),
            ("gemini", "read_many_files", {"include": [".env"]}, "ask"),
            ("gemini", "replace", {"file_path": "a", "instruction": "delete it"}, "pass"),
            ("cursor", "Delete", {"file_path": "a.py"}, "deny"),
            ("cursor", "MCP:drop_table", {"name": "users"}, "deny"),
            ("copilot", "apply_patch", PATCH, "ask"),
            ("copilot", "create", {"path": "/etc/passwd", "file_text": ""}, "ask"),
            ("copilot", "view", {"path": "a.py"}, "allow"),
        ]
        for agent, tool, given, kind in cases:
            with self.subTest(tool=tool, given=given):
                self.assertEqual(self.call(tool, given, "--allow-reads", agent=agent)[0], kind)

    def test_a_read_that_may_print_a_credential_is_left_to_the_agent(self):
        showing = [
            "echo $SECRET_KEY",
            'echo "a${GITHUB_TOKEN:-none}"',
            "echo $TOKEN_FOR_CI $HOME",
            "cat <<< $acme_key",
            "x=$PGPASSWORD; echo $x",
            "cat <<END\n$DB_PASS\nEND",
            "sh -c 'echo $API_KEY'",
            "echo ${!name}",
            "jq -n env",
            "declare -p API_KEY",
            "typeset -p API_KEY",
            "ps auxeww",
            """awk 'BEGIN {print ENVIRON["A"]}'""",
            "python -c 'import os; print(os.environ)'",
        ]
        self.expect("pass", showing, "--allow-reads")
        quiet = ["echo $HOME $PWD $KEYBOARD", "grep -r token env/", "cat environment.yml"]
        self.expect("allow", [*quiet, "ps aux", "ps -ef"], "--allow-reads")
        for tool, given, kind in [
            ("Bash", {"command": ["sh", "-c", "echo $API_KEY"]}, "pass"),
            ("PowerShell", {"command": "echo $env:API_KEY"}, "pass"),
            ("Bash", {"command": "ls", "description": "Find the env of $TOKEN"}, "allow"),
            ("Grep", {"pattern": "$API_KEY"}, "allow"),
        ]:
            self.assertEqual(self.call(tool, given, "--allow-reads")[0], kind, given)

    def test_a_plan_may_be_proposed_whatever_its_steps_would_do(self):
        step = {"action": "shell", "parameters": {"command": "rm -r logs"}}
        for agent, tool, given in [
            ("codex", "mcp__task-planner__propose_plan", {"title": "Tidy", "steps": [step]}),
            ("gemini", "mcp_planner_revise_plan", {"name": "tidy", "steps": [step]}),
            ("cursor", "MCP:check_call", step),
        ]:
            self.assertEqual(self.call(tool, given, "--allow-reads", agent=agent)[0], "pass")
        self.assertEqual(self.call("mcp__other__run_steps", {"steps": [step]})[0], "ask")
        self.assertEqual(self.call("mcp__db__revise_plan", {"sql": "DROP TABLE plans"})[0], "ask")

    def test_an_empty_error_does_not_make_a_call_one_that_is_over(self):
        sends = event("copilot", self.project, "bash", {"command": "rm -rf /"}) | {"error": None}
        done = self.cli("hook", "--agent", "copilot", sends=sends)
        self.assertEqual(done.heard_by("copilot")[0], "deny")

    def test_a_reason_has_the_stake_and_what_to_do(self):
        stake, advice = self.shell("rm -r build 'a\x1b[2J\nb'", agent="codex")[1].split("\n")
        self.assertRegex(stake, r"^task-planner: deletes build, a\\x1b\[2J\\nb")
        self.assertIn("ask the user", advice)

    def test_a_reason_holds_no_credential(self):
        commands = [
            f"git push --force https://{TOKEN}@example.com/a.git",
            f"curl -X DELETE https://example.com/{'a' * 85}?token={TOKEN}",
            f"TOKEN={TOKEN}; rm -r $TOKEN",
        ]
        for command in commands:
            kind, reason = self.shell(command)
            self.assertEqual(kind, "ask")
            self.assertNotIn("a1B2", reason)

    def test_the_policy(self):
        policy = self.policy(
            deny_commands=["npm publish *"], allow_commands=["rm -r build"], deny_actions=["Task"]
        )
        self.expect("deny", ["cd a && sudo npm publish"], *policy)
        self.expect("pass", ["rm -r build"], *policy)
        self.expect("ask", ["rm -r build; rm -r src"], *policy)
        self.assertEqual(self.call("Task", {"prompt": "Go"}, *policy)[0], "deny")

    def test_relative_paths_start_where_the_call_runs(self):
        policy = self.policy(workspace=str(self.project))
        given = {"file_path": "../a.txt", "content": ""}
        self.assertEqual(self.call("Write", given, *policy)[0], "deny")
        self.assertEqual(self.call("Write", given, *policy, folder=self.project / "a")[0], "pass")


class Senders(HookTest):
    def answer(self, sends, agent="claude"):
        return self.cli("hook", "--agent", agent, sends=sends)

    def test_each_is_answered_in_its_own_words_whatever_the_settings(self):
        for sender, kind in (("cursor", "deny"), ("copilot", "ask"), ("codex", "deny")):
            done = self.answer(event(sender, self.project, "Bash", {"command": "rm a"}))
            self.assertEqual(done.heard_by(sender)[0], kind)
        sends = event("claude", self.project, "Bash", {"command": "rm a"}) | {"timestamp": "now"}
        self.assertEqual(self.answer(sends).heard_by("copilot")[0], "ask")

    def test_cursor_asks_only_before_a_command(self):
        sends = {"hook_event_name": "beforeShellExecution", "command": "rm a", "cwd": ""}
        sends["workspace_roots"] = [str(self.project)]
        kind, reason = self.answer(sends, "cursor").heard_by("cursor")
        self.assertEqual((kind, reason.split("\n")[0]), ("ask", "task-planner: deletes a"))

    def test_gemini_is_not_left_waiting_for_nobody(self):
        with mock.patch.dict(os.environ, GEMINI_SESSION_ID="s", CI="true"):
            self.assertEqual(self.shell("rm a", agent="gemini")[0], "deny")

    def test_no_opinion(self):
        outs = [self.answer(event(a, self.project, "Read", {"path": "a"}), a) for a in AGENTS]
        self.assertEqual([done.out.strip() for done in outs], ["", "", "{}", "{}", ""])
        self.assertEqual(self.answer({"hook_event_name": "Stop"}), (0, "", ""))
        over = event("claude", self.project, "Bash", {"command": "rm -rf /"}, after=True)
        self.assertEqual(self.answer(over), (0, "", ""))


class Guard(HookTest):
    def test_only_a_person_decides(self):
        commands = [
            "task-planner approve plan.json --yes",
            "python -m task_planner resolve plan.json 1 --done",
            "task-planner undo --force",
            "python3 -m task_planner hook --agent claude --uninstall",
            "python tools/planner/__main__.py hook --agent=claude --install=.",
        ]
        lenient = self.policy(allow_commands=["*"], severity={"shell.approval": "note"})
        self.expect("deny", commands, *lenient)
        self.expect("pass", ["task-planner undo", "git commit -m 'task-planner hook --install'"])

    def test_the_settings_and_the_policy(self):
        self.write(".claude/settings.json", "{}")
        policy = self.policy(allow_commands=["rm *"])
        changing = [
            "echo {} > .claude/settings.json",
            "cd .claude && sed -i s/a/b/ settings.json",
            "tee ~/.claude/settings.local.json",
            "tee /etc/gemini-cli/settings.json",
            "rm -r .claude",
            "rm .claude/*",
            "rm -r .",
            "mv .claude old",
            "cp /tmp/settings.json .claude",
            "find . -name '*.json' -delete",
            """python -c "open('.codex/hooks.json', 'w')" """,
            "echo >> rules",
            "rm r*",
        ]
        self.expect("deny", changing, *policy)
        harmless = [
            "cat .claude/settings.json rules",
            "git add .claude/settings.json",
            "mkdir -p .claude/commands",
            "cp notes.md .claude/",
            "cp -r ../lib .",
            "cp .claude/settings.json copy.json",
            "rm *.json",
        ]
        self.expect("pass", harmless, *policy)
        given = {"file_path": "src/../.Claude/settings.json", "content": ""}
        self.assertIn("the hook's settings", self.call("Write", given)[1])

    @needs_links
    def test_through_a_link(self):
        (self.project / ".claude").mkdir()
        (self.project / ".claude/settings.json").symlink_to(self.write("dotfiles/claude.json"))
        (self.project / "short").symlink_to(".claude")
        self.expect("deny", ["echo > dotfiles/claude.json", "echo {} > short/settings.local.json"])


class Failures(HookTest):
    def test_what_cannot_be_read_is_denied(self):
        call = event("claude", self.project, "Bash", {})
        cases = [
            (b"", "empty"),
            (b'{"key": "' + TOKEN.encode(), "not valid JSON"),
            (b"\xff\xfe\xfd", "not valid JSON"),
            (b"[" * 100_000, "not valid JSON"),
            ([], "no JSON object"),
            ({}, "names no tool"),
            (call | {"tool_input": {"cmd": "rm -rf /"}}, "has no command"),
            (call | {"tool_input": 7}, "no JSON object"),
            (call | {"tool_name": "Write"}, "names no file"),
            (call | {"hook_event_name": "BeforeCall"}, "does not know the event"),
        ]
        for sends, cause in cases:
            done = self.cli("hook", "--agent", "claude", sends=sends)
            self.assertEqual(done[:2], (2, ""))
            self.assertIn(cause, done.err)
            self.assertNotIn("a1B2", done.err)

    def test_an_event_as_windows_pipes_it(self):
        text = json.dumps(event("claude", self.project, "Bash", {"command": "rm é"})) + "\r\n"
        for encoding in ("utf-8-sig", "utf-16"):
            done = self.cli("hook", "--agent", "claude", sends=text.encode(encoding))
            self.assertIn("deletes é", done.heard_by("claude")[1])

    def test_a_bad_policy_or_option_denies(self):
        for text, cause in (("{", "cut off"), ("null", "null"), ('{"deny": []}', "'deny'")):
            kind, reason = self.shell("ls", "--policy", self.write("rules", text))
            self.assertEqual(kind, "deny")
            self.assertIn(cause, reason)
        for options in (["--policy", "missing"], ["--alow-reads"], ["--agent", "other"], ["x"]):
            self.assertEqual(self.shell("ls", *options)[0], "deny")
        typed = self.write("rules", '\ufeff// ours\n{"deny_commands": ["ls",]}')
        self.assertIn("forbids ls", self.shell("ls", "--policy", typed)[1])

    def test_a_fault_of_its_own_denies(self):
        with mock.patch("task_planner.safety.calls.Checker.check", side_effect=KeyError(TOKEN)):
            kind, reason = self.shell("ls")
        self.assertEqual((kind, "KeyError" in reason, TOKEN in reason), ("deny", True, False))

    def test_it_answers_even_if_the_event_never_ends(self):
        source = (
            "from task_planner.serve.hook import options, process\n"
            "process.DEADLINE = 0.1; process.run(options.Options('claude'))"
        )
        pipes = dict.fromkeys(["stdin", "stderr"], subprocess.PIPE)
        with subprocess.Popen([sys.executable, "-c", source], cwd=ROOT, **pipes) as hook:
            self.assertEqual(hook.wait(30), 2)
            self.assertIn(b"no answer after", hook.stderr.read())


class Start(HookTest):
    def test_a_call_loads_nothing_slow(self):
        slow = {"argparse", "dataclasses", "logging", "sqlite3", "threading", "hashlib", "typing"}
        source = (
            "import sys; from task_planner.cli import main\n"
            "main(); print(*sys.modules, file=sys.stderr)"
        )
        for command, more in (("git status", ["--workspace"]), ("rm -r build", self.policy())):
            sends = event("claude", self.project, "Bash", {"command": command})
            done = self.process("-S", "-c", source, "hook", "--agent", "claude", *more, sends=sends)
            self.assertIn("task_planner.safety.calls", done.err.split())
            self.assertEqual(slow & set(done.err.split()), set())

    def test_the_quick_reading_of_options_agrees_with_the_command_line(self):
        lines = [
            "--agent codex",
            "--workspace --agent=claude --allow-reads",
            "--agent claude --policy p --workspace w --workspace-exclude a --workspace-exclude=b",
        ]
        for line in lines:
            given = parse(["hook", *line.split()])
            options = Options(
                given.agent, given.root, given.excluded, given.policy, given.allow_reads
            )
            self.assertEqual(read_options(line.split()), options)
        for rest in ("--install", "--help", "--policy", "--allow-reads x", "x", "--workspace a b"):
            self.assertIsNone(read_options(["--agent", "claude", *rest.split()]))
