"""Events as each agent sends them, and answers as each agent takes them."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

from task_planner.cli import main
from tests.support import ROOT, PlanTest

AGENTS = ("claude", "codex", "gemini", "cursor", "copilot")
SHELLS = dict(zip(AGENTS, ("Bash", "Bash", "run_shell_command", "Shell", "bash"), strict=True))


def event(agent, folder, tool, given, *, after=False, call="call1"):
    named = {"cwd": str(folder), "tool_name": tool, "tool_input": given}
    claude = {"session_id": "s", "hook_event_name": "PostToolUse" if after else "PreToolUse"}
    if agent == "copilot":
        copilot = {"sessionId": "s", "timestamp": 1, "cwd": str(folder), "toolName": tool}
        text = given if isinstance(given, str) else json.dumps(given)
        return copilot | {"toolArgs": text} | ({"toolResult": {}} if after else {})
    if agent == "gemini":
        return named | claude | {"hook_event_name": "AfterTool" if after else "BeforeTool"}
    named["tool_use_id"] = call
    if agent == "cursor":
        name = "postToolUse" if after else "preToolUse"
        return named | {"conversation_id": "s", "cursor_version": "3", "hook_event_name": name}
    return named | claude | ({"turn_id": "t"} if agent == "codex" else {})


class Done(NamedTuple):
    code: int
    out: str
    err: str

    def heard_by(self, agent):
        """Return the decision and the reason that this agent would take from the answer."""
        if self.code:
            return ("deny", self.err) if self.code == 2 and self.err else ("broken", "")
        answer = json.loads(self.out or "{}")
        if agent in ("claude", "codex"):
            answer = answer.get("hookSpecificOutput", {})
        names = {"gemini": ("decision", "reason"), "cursor": ("permission", "user_message")}
        kind, reason = names.get(agent, ("permissionDecision", "permissionDecisionReason"))
        return answer.get(kind, "pass"), answer.get(reason, "")


class HookTest(PlanTest):
    def setUp(self):
        super().setUp()
        self.folder = self.folder.resolve()
        self.project, self.state = self.folder / "my project", self.folder / "state"
        self.project.mkdir()
        home = str(self.folder / "home")
        places = {"TASK_PLANNER_STATE": str(self.state), "HOME": home, "USERPROFILE": home}
        patch = mock.patch.dict(os.environ, places)
        patch.start()
        self.addCleanup(patch.stop)
        os.environ.pop("GEMINI_SESSION_ID", None)

    def cli(self, *words, sends=b""):
        data = sends if isinstance(sends, bytes) else json.dumps(sends).encode()
        out, err, stdin = io.StringIO(), io.StringIO(), io.TextIOWrapper(io.BytesIO(data))
        with mock.patch("sys.stdin", stdin), redirect_stdout(out), redirect_stderr(err):
            code = main(list(map(str, words)))
        return Done(code, out.getvalue(), err.getvalue())

    def process(self, *words, sends):
        done = subprocess.run(
            [sys.executable, *map(str, words)],
            input=json.dumps(sends),
            cwd=ROOT,
            capture_output=True,
            text=True,
        )
        return Done(done.returncode, done.stdout, done.stderr)

    def call(self, tool, given, *options, agent="claude", folder=None, **more):
        sends = event(agent, folder or self.project, tool, given, **more)
        return self.cli("hook", "--agent", agent, *options, sends=sends).heard_by(agent)

    def shell(self, command, *options, agent="claude", **more):
        return self.call(SHELLS[agent], {"command": command}, *options, agent=agent, **more)

    def expect(self, kind, commands, *options):
        found = {command: self.shell(command, *options)[0] for command in commands}
        self.assertEqual(found, dict.fromkeys(commands, kind))

    def write(self, name, text="text"):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def policy(self, **policy):
        return "--policy", self.write("rules", json.dumps(policy))
