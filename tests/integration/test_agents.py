"""The hook in the real Codex CLI and Gemini CLI, whose model is a script. Run by .ci/agents."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support import ROOT

AGENTS = os.environ.get("TASK_PLANNER_TEST_AGENTS")


class ScriptedModel(BaseHTTPRequestHandler):
    """Answers each request with the next call of the script, and then with "Done"."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.append(body)
        call = self.server.script.pop(0) if self.server.script and '"tools"' in body else None
        events = self.server.events(call, len(self.server.requests))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

    def log_message(self, *_):
        pass


class Scenarios:
    def setUp(self):
        self.assertEqual([name for _, name in socket.if_nameindex() if is_up(name)], ["lo"])
        temp = tempfile.TemporaryDirectory()
        self.addCleanup(temp.cleanup)
        self.folder = Path(temp.name).resolve()
        self.home, self.project = self.folder / "home", self.folder / "my project"
        self.home.mkdir()
        (self.project / "sub").mkdir(parents=True)
        (self.project / "notes.txt").write_text("needed after all")
        (self.folder / "outside.txt").write_text("not the agent's")
        self.model = ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel)
        self.model.requests, self.model.events = [], self.events
        threading.Thread(target=self.model.serve_forever, daemon=True).start()
        self.addCleanup(self.model.server_close)
        self.addCleanup(self.model.shutdown)
        self.address = f"http://127.0.0.1:{self.model.server_port}"
        path = f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"
        self.environment = {"PATH": path, "HOME": str(self.home)}
        self.vendor = self.folder / "my tools"
        shutil.copytree(ROOT / "task_planner", self.vendor / "guard")

    def ours(self, *words):
        environment = self.environment | {"PYTHONPATH": str(self.vendor)}
        command = [sys.executable, "-m", "guard", *words, "--json"]
        return json.loads(subprocess.check_output(command, cwd=self.project, env=environment))

    def drive(self, *calls):
        """Run the agent to its end, and return all that it last told its model."""
        self.model.script = list(calls)
        words, more = self.prepare()
        done = subprocess.run(
            [f"{AGENTS}/node_modules/.bin/{self.name}", *words],
            cwd=self.project,
            env=self.environment | more,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            start_new_session=True,  # with no terminal, as in CI
        )
        self.assertEqual((done.returncode, self.model.script), (0, []), done.stderr)
        return self.model.requests[-1]

    def test_one_call_is_denied_and_a_deletion_is_undone(self):
        (policy := self.folder / "policy.json").write_text('{"deny_commands": ["touch *"]}')
        self.ours("hook", "--agent", self.name, "--install", "--workspace", "--policy", policy)
        told = self.drive(
            self.shell("touch forbidden"),
            self.shell("cat notes.txt"),
            self.shell("rm notes.txt"),
            self.write("new.txt"),
        )
        self.assertIn("task-planner: The policy forbids touch forbidden", told)
        self.assertIn("needed after all", told)
        self.assertEqual(self.files(), ["new.txt"])
        deletion, writing = self.ours("changes")["history"]
        self.assertRegex(deletion["label"], r"^\w+: rm notes.txt$")
        self.assertEqual(deletion["changes"], [{"path": "notes.txt", "change": "deleted"}])
        self.assertEqual(writing["changes"], [{"path": "new.txt", "change": "added"}])
        self.ours("undo", str(deletion["id"]))
        self.assertEqual((self.project / "notes.txt").read_text(), "needed after all")
        self.assertEqual(self.files(), ["new.txt", "notes.txt"])

    def test_what_cannot_be_undone_does_not_run_unasked(self):
        self.ours("hook", "--agent", self.name, "--install", "--workspace")
        self.assertIn("needs a person's consent", self.drive(self.shell("rm ../outside.txt")))
        self.assertTrue((self.folder / "outside.txt").exists())

    def test_a_hook_that_fails_denies(self):
        (policy := self.folder / "policy.json").write_text("{}")
        self.ours("hook", "--agent", self.name, "--install", "--policy", policy)
        policy.write_text('{"deny_comands": []}')
        self.assertIn("deny_comands", self.drive(self.shell("touch made")))
        self.assertEqual(self.files(), ["notes.txt"])

    def files(self):
        return sorted(path.name for path in self.project.iterdir() if path.is_file())


def is_up(interface):
    shown = subprocess.check_output(["ip", "-json", "link", "show", interface])
    return "UP" in json.loads(shown)[0]["flags"]


@unittest.skipUnless(AGENTS, "run by .ci/agents")
class Codex(Scenarios, unittest.TestCase):
    name = "codex"

    def shell(self, command):
        arguments = json.dumps({"cmd": command, "login": False})
        return {"type": "function_call", "name": "exec_command", "arguments": arguments}

    def write(self, path):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+text\n*** End Patch\n"
        return {"type": "custom_tool_call", "name": "apply_patch", "input": patch}

    def events(self, call, number):
        text = [{"type": "output_text", "text": "Done"}]
        item = call or {"type": "message", "role": "assistant", "content": text}
        return [
            {"type": "response.output_item.done", "item": item | {"call_id": f"call{number}"}},
            {"type": "response.completed", "response": {"id": f"response{number}"}},
        ]

    def prepare(self):
        (self.home / ".codex").mkdir()
        (self.home / ".codex" / "config.toml").write_text(
            'model = "gpt-5.5"\nmodel_provider = "scripted"\n'
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{self.address}/v1"\n'
            f'[projects."{self.project}"]\ntrust_level = "trusted"\n'
        )
        # Its own guards are off, so that only the hook can stop a call.
        trusting = ["--dangerously-bypass-hook-trust", "--dangerously-bypass-approvals-and-sandbox"]
        return ["exec", "--skip-git-repo-check", *trusting, "Tidy up."], {}


@unittest.skipUnless(AGENTS, "run by .ci/agents")
class Gemini(Scenarios, unittest.TestCase):
    name = "gemini"

    def shell(self, command):
        return {"name": "run_shell_command", "args": {"command": command}}

    def write(self, path):
        return {"name": "write_file", "args": {"file_path": path, "content": "text"}}

    def events(self, call, number):
        content = {"role": "model", "parts": [{"functionCall": call} if call else {"text": "Done"}]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]

    def prepare(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        (self.home / ".gemini").mkdir()
        (self.home / ".gemini" / "settings.json").write_text(json.dumps(settings))
        trust = json.dumps({str(self.project): "TRUST_FOLDER"})
        (self.home / ".gemini" / "trustedFolders.json").write_text(trust)
        more = {"GEMINI_API_KEY": "scripted", "GOOGLE_GEMINI_BASE_URL": self.address}
        # Its own prompts are off, so that only the hook can stop a call.
        return ["--yolo", "--model", "gemini-2.5-pro", "--prompt", "Tidy up."], more
