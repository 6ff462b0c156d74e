import json
import signal
import time

from task_planner.serve.mcp.wire import MOST_BYTES
from tests.cli.support import shell
from tests.serve.mcp.support import META, ServerTest
from tests.support import statuses, step
from tests.systems import SH, needs

TOOLS = ["check_call", "propose_plan", "get_plan", "revise_plan", "run_plan", "rollback_plan"]
CHECK = {"name": "check_call", "arguments": {"action": "shell", "parameters": {"command": "ls"}}}
WAIT = "touch begun; until [ -e go ]; do sleep 0.02; done; echo x >> waited"

NOISY = """
import atexit, os, subprocess, sys

def shout():
    print("NOISE", flush=True)
    sys.__stdout__.write("NOISE\\n"), sys.__stdout__.flush()
    os.write(1, b"NOISE\\n")
    child = "import sys; print('NOISE', sys.stdin.read())"
    subprocess.run([sys.executable, "-S", "-c", child], check=True)
    return sys.stdin.read() + os.read(0, 9).decode()

def leave():
    sys.exit(3)

shout()
atexit.register(print, "NOISE")
TOOLS = [shout, leave]
"""


class Revisions(ServerTest):
    def test_the_handshake(self):
        client = self.server()
        for wanted, agreed in [("2024-11-05",) * 2, ("2025-06-18",) * 2, ("1999", "2025-11-25")]:
            result = client.ask("initialize", protocolVersion=wanted, capabilities={})["result"]
            self.assertEqual(result["protocolVersion"], agreed)
        self.assertEqual(result["capabilities"], {"tools": {}})
        client.send(method="notifications/initialized")
        self.assertEqual(client.ask("ping")["result"], {})
        listed = client.ask("tools/list")["result"]
        self.assertEqual([tool["name"] for tool in listed.pop("tools")], TOOLS)
        self.assertEqual(listed, {})
        self.assertTrue(client.ask("tools/call", **CHECK)["result"]["structuredContent"]["valid"])

        ping, call = {"jsonrpc": "2.0", "method": "ping"}, {"method": "tools/call", "params": CHECK}
        batch = json.dumps([ping | call | {"id": "a"}, ping, ping | {"id": "b"}, 7]).encode()
        client.write(batch)
        self.assertEqual(client.reply()["error"]["code"], -32600)
        client.ask("initialize", protocolVersion="2025-03-26")
        client.write(batch)
        self.assertEqual(
            {reply["id"]: "result" in reply for reply in client.reply()},
            {"a": True, "b": True, None: False},
        )

    def test_the_stateless_one(self):
        client = self.server()
        found = client.ask("server/discover", _meta=META)["result"]
        self.assertEqual(found["supportedVersions"], ["2026-07-28"])
        listed = client.ask("tools/list", _meta=META)["result"]
        for result in (found, listed):
            self.assertEqual(
                [result["resultType"], result["ttlMs"], result["cacheScope"]],
                ["complete", 0, "private"],
            )
        called = client.ask("tools/call", _meta=META, **CHECK)["result"]
        self.assertEqual(called["resultType"], "complete")
        for missing in META:
            meta = {key: value for key, value in META.items() if key != missing}
            self.assertEqual(client.ask("tools/list", _meta=meta)["error"]["code"], -32602)
        self.assertEqual(client.ask("ping", _meta=META)["error"]["code"], -32601)
        later = META | {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
        error = client.ask("tools/list", _meta=later)["error"]
        self.assertEqual(error["code"], -32022)
        self.assertEqual(error["data"], {"supported": ["2026-07-28"], "requested": "2099-01-01"})


class Stream(ServerTest):
    def test_a_bad_message_gets_an_error_and_the_server_lives_on(self):
        client = self.server()
        client.ask("initialize", protocolVersion="2025-11-25")
        head = b'{"jsonrpc": "2.0", "id": 9, "method": '
        for line, request_id, code in [
            (b"{oops", None, -32700),
            (b'"\xff"', None, -32700),
            (b"[" * 200_000, None, -32700),
            (b"null", None, -32600),
            (b"[]", None, -32600),
            (head + b'"ping", "x": "' + b"x" * MOST_BYTES + b'"}', None, -32600),
            (b'{"id": 9, "method": "ping"}', 9, -32600),
            (b'{"jsonrpc": "2.0", "id": NaN, "method": "ping"}', None, -32600),
            (head + b"7}", 9, -32600),
            (head + b'"plans/approve"}', 9, -32601),
            (head + b'"tools/call", "params": [1]}', 9, -32602),
            (head + b'"tools/call", "params": {"name": "approve_plan"}}', 9, -32602),
            (head + b'"tools/call", "params": {"name": []}}', 9, -32602),
            (head + b'"tools/call", "params": {"name": "get_plan", "arguments": 1}}', 9, -32602),
        ]:
            client.write(line)
            reply = client.reply()
            self.assertEqual((reply["id"], reply["error"]["code"]), (request_id, code), line[:80])
        client.write(b"\r")
        client.send(id=1, result={})
        client.send(method="notifications/cancelled", params={"requestId": [1]})
        client.send(method="notifications/cancelled", params={"requestId": 77})
        client.write(b"\xef\xbb\xbf" + head + b'"ping"}\r')
        self.assertEqual(client.reply(), {"jsonrpc": "2.0", "id": 9, "result": {}})
        for odd in (float("nan"), json.loads("[" * 600 + "]" * 600)):
            self.assertFalse(client.propose(step("a", {"x": odd}))["success"])
        titled = client.call("propose_plan", title="a\u2028b\ud800", steps=[])
        self.assertIn("success", titled)
        self.assertEqual(len(client.lines[-1].splitlines()), 1)

    def test_what_was_asked_before_the_end_of_input_is_answered(self):
        client = self.server()
        for number in range(100):
            client.begin("check_call", number, **CHECK["arguments"])
        self.assertEqual(client.end(), 0)
        self.assertEqual([json.loads(line)["id"] for line in client.lines], list(range(100)))

    @needs(SH)
    def test_a_run_that_is_piped_in_is_made(self):
        name = self.ready(self.server("--shell"), shell("a", "sleep 0.1"), shell("b", "true"))
        client = self.server("--shell")
        client.begin("run_plan", 1, name=name)
        self.assertEqual(client.end(), 0)
        self.assertEqual(client.reply()["result"]["structuredContent"]["code"], "completed")

    def test_the_shell_is_offered_only_if_a_step_may_use_it(self):
        for tools, count in ([{"name": "get"}], 0), ([{"name": "get"}, {"type": "shell"}], 1):
            self.write("tools.json", json.dumps(tools))
            client = self.server("--shell", "--tools", "tools.json")
            listed = client.ask("tools/list", _meta=META)["result"]["tools"]
            self.assertEqual(listed[1]["description"].count("\nshell: "), count)
        self.assertEqual((self.folder / "server.log").read_text().count("has no effect"), 1)

    def test_steps_neither_write_to_it_nor_read_it_nor_end_it(self):
        self.write("noisy.py", NOISY)
        client = self.server("--tools", "noisy:TOOLS")
        name = self.ready(client, step("a", {}, action="shout"), step("b", {}, action="leave"))
        ran = client.call("run_plan", name=name)
        self.assertEqual(ran["steps"][0]["result"], "")
        self.assertEqual(ran["needs"], "resolution")
        self.assertEqual(client.call("get_plan", name=name)["steps"][1]["status"], "unknown")
        self.assertEqual(client.end(), 0)
        self.assertNotIn("NOISE", "".join(client.lines))
        self.assertEqual((self.folder / "server.log").read_text().count("NOISE"), 9)

    def test_a_mistake_in_the_options_is_told_on_standard_error(self):
        done = self.finish(self.start("mcp", "plans", "--executor", "absent:run", "--json"), 2)
        self.assertEqual(done.out, "")
        self.assertIn("cannot import absent", done.err)


@needs(SH)
class Stopping(ServerTest):
    def setUp(self):
        super().setUp()
        self.client = self.server("--shell")
        self.name = self.ready(self.client, shell("a", WAIT), shell("b", "touch second"))
        self.path = self.folder / "plans" / f"{self.name}.json"
        self.client.begin("run_plan", "run", name=self.name)
        self.assertEqual(self.client.next()["params"]["message"], "a: started")
        while not (self.folder / "begun").exists():
            self.assertTrue(self.client.call("get_plan", name=self.name)["success"])
        self.assertEqual(self.client.call("get_plan", name=self.name)["status"], "running")

    def assert_resumable(self):
        self.assertEqual(statuses(self.stored()), ["completed", "pending"])
        self.cli("run", str(self.path), "--shell")
        self.assertEqual((self.folder / "waited").read_text(), "x\n")
        self.assertTrue((self.folder / "second").exists())

    def test_by_a_cancellation(self):
        client = self.client
        client.begin("run_plan", "run", name=self.name)
        self.assertEqual(client.reply()["error"]["code"], -32600)
        client.begin("rollback_plan", "waiting", name=self.name)
        for request_id in ("waiting", "run"):
            client.send(method="notifications/cancelled", params={"requestId": request_id})
        client.ask("ping")
        heard = len(client.lines)
        self.write("go", "")
        self.assertEqual(client.call("run_plan", name=self.name, dry_run=True)["code"], "dry_run")
        self.assertEqual(len(client.lines), heard + 1)
        self.assert_resumable()

    def test_by_the_end_of_input(self):
        self.client.begin("rollback_plan", "waiting", name=self.name)
        self.client.process.stdin.close()
        log, deadline = self.folder / "server.log", time.monotonic() + 30
        while "input has ended" not in log.read_text():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)
        self.write("go", "")
        self.assertEqual(self.client.end(), 0)
        self.assert_resumable()

    def test_by_a_signal(self):
        self.client.process.send_signal(signal.SIGTERM)
        self.write("go", "")
        self.assertEqual(self.client.reply()["result"]["structuredContent"]["code"], "stopped")
        self.assertEqual(self.client.process.wait(30), 0)
        self.assert_resumable()

    def test_by_a_kill(self):
        self.client.process.kill()
        self.client.process.wait()
        client = self.server("--shell")
        refused = client.call("run_plan", name=self.name)
        self.assertEqual(refused["needs"], "resolution")
        self.assertFalse((self.folder / "second").exists())
        self.type(refused["commands"][0]["command"])
        self.assertEqual(client.call("run_plan", name=self.name)["code"], "completed")
