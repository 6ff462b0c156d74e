"""A client of the MCP server, over real pipes."""

import itertools
import json
import queue
import subprocess
import sys
import threading
from subprocess import PIPE

from tests.cli.support import CliTest

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Client:
    def __init__(self, process):
        self.process, self.lines, self.notices = process, [], []
        self._ids, self._incoming = itertools.count(1), queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.lines.append(line.decode("utf-8"))
            self._incoming.put(line)

    def write(self, data):
        self.process.stdin.write(data + b"\n")
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def next(self):
        return json.loads(self._incoming.get(timeout=30))

    def reply(self):
        while "method" in (message := self.next()):
            self.notices.append(message["params"])
        return message

    def ask(self, method, **params):
        self.send(id=(number := next(self._ids)), method=method, params=params)
        reply = self.reply()
        assert reply["id"] == number, reply
        return reply

    def begin(self, tool, request_id, **arguments):
        meta = META | {"progressToken": request_id}
        params = {"name": tool, "arguments": arguments, "_meta": meta}
        self.send(id=request_id, method="tools/call", params=params)

    def call(self, tool, **arguments):
        self.begin(tool, number := next(self._ids), **arguments)
        reply = self.reply()
        assert reply["id"] == number and "result" in reply, reply
        result = reply["result"]
        data = result["structuredContent"]
        assert json.loads(result["content"][0]["text"]) == data, result
        assert result["isError"] is not data["success"], result
        return data

    def propose(self, *steps, **more):
        return self.call("propose_plan", title="Tidy up", steps=steps, **more)

    def end(self):
        self.process.stdin.close()
        code = self.process.wait(30)
        self._reader.join(30)
        return code


class ServerTest(CliTest):
    def server(self, *options, program=("-m", "task_planner")):
        command = [sys.executable, *program, "mcp", "plans", *options]
        with open(self.folder / "server.log", "a") as log:
            process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=log)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return Client(process)

    def approve(self, name, *options):
        self.cli("approve", f"plans/{name}.json", "--yes", *options)

    def ready(self, client, *steps, **more):
        name = client.propose(*steps, **more)["name"]
        self.approve(name)
        return name

    def type(self, command):
        """Run a command that the server gave, as a person would: from some other folder."""
        done = subprocess.run(command, shell=True, cwd="/", capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
