"""Who gets in, and with how much. Every request goes to this test's own server."""

import os
import re
import signal
import socket
import time
from contextlib import ExitStack, suppress
from unittest import mock

from task_planner.serve.page import door
from tests.cli.support import CliTest
from tests.serve.page.support import PageTest
from tests.support import step, wait_for
from tests.systems import needs, needs_links


class Door(PageTest):
    def setUp(self):
        super().setUp()
        self.save(step("read_file"), title="Private")
        self.serve()
        self.own = f"http://127.0.0.1:{self.port}"

    def assertTurnedAway(self, reply, status):
        self.assertEqual(reply.status, status, reply.body)
        self.assertNotIn("Private", reply.body)
        self.assertTrue(status == 404 or self.door.token not in reply.body)
        self.assertEqual(self.stored().status, "pending")

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=10)

    def test_it_listens_on_loopback_with_a_new_token_each_time(self):
        first = self.door.token
        self.serve()
        self.assertEqual(self.door.socket.getsockname()[0], "127.0.0.1")
        self.assertNotEqual(self.door.token, first)
        self.assertGreaterEqual(len(first), 43)

    def test_every_address_needs_the_token(self):
        for method, path in [*self.door.routes, ("GET", "/other")]:
            for token in ("", "wrong", self.door.token[:-1], "%C3%A9%FF"):
                target = f"{path}?plan=plan.json&token={token}"
                self.assertTurnedAway(self.request(method, target, Origin=self.own), 403)

    def test_the_host_is_loopback_by_any_port_of_a_tunnel(self):
        for host in ("localhost:9", "127.0.0.1:8000", "[::1]:8000", "LOCALHOST"):
            self.assertIn("Private", self.request("GET", self.target(), Host=host).body)
        for host in ("a.example", "localhost.a.example", "127.0.0.1.a.example", "a@localhost", ""):
            self.assertTurnedAway(self.request("GET", self.target(), Host=host), 403)

    def test_a_change_comes_from_the_page_itself(self):
        target = self.target("/reject", plan="plan.json")
        self.assertTurnedAway(self.request("POST", target), 403)
        for origin in ("null", "http://a.example", "http://127.0.0.1:9", self.own + ".a.example"):
            self.assertTurnedAway(self.request("POST", target, Origin=origin), 403)
            self.assertTurnedAway(self.request("GET", self.target(), Origin=origin), 403)
        self.assertEqual(self.request("POST", target, Origin=self.own).status, 200)
        self.assertEqual(self.stored().status, "rejected")

    def test_a_change_is_made_only_by_post(self):
        for action in ("approve", "reject", "cancel", "resolve"):
            target = self.target(f"/{action}", plan="plan.json")
            self.assertTurnedAway(self.request("GET", target), 405)
            for method in ("PUT", "DELETE", "OPTIONS"):
                self.assertTurnedAway(self.request(method, target, Origin=self.own), 501)

    def test_every_answer_has_a_strict_policy(self):
        for reply in (self.get(), self.get("/news"), self.get("/no"), self.request("GET", "/")):
            policy = reply.headers["Content-Security-Policy"]
            sources = set(re.findall(r" ([^ ;]+)(?=;|$)", policy))
            self.assertEqual({s[:7] for s in sources}, {"'none'", "'self'", "'sha256"})
            for rule in ("default-src 'none'", "frame-ancestors 'none'", "script-src 'sha256-"):
                self.assertIn(rule, policy)
            self.assertEqual(reply.headers["Cache-Control"], "no-store")
            self.assertEqual(reply.headers["X-Content-Type-Options"], "nosniff")

    @needs_links
    def test_only_the_plans_of_the_folder_are_served_or_changed(self):
        inner = self.folder / "inner"
        (inner / "below").mkdir(parents=True)
        for name in ("below/plan.json", "linked.json"):
            self.save(step("read_file"), name=f"inner/{name}", title="Private")
        (inner / "notes.json").write_text('{"Private": 1')
        os.symlink(self.path, inner / "link.json")
        os.symlink(self.folder / "outside", inner / "linked.json.journal")
        self.serve(folder=inner)
        names = ["../plan.json", str(self.path), "below/plan.json", "link.json", "linked.json"]
        for name in [*names, "notes.json", "..", "a\0.json", "x" * 5000 + ".json"]:
            self.assertTurnedAway(self.get(plan=name), 404)
            self.assertTurnedAway(self.post("reject", plan=name), 404)
        for path in ("/../plan.json", "/plan.json", "/%2e%2e/plan.json"):
            self.assertTurnedAway(self.get(path), 404)
        self.assertFalse((self.folder / "outside").exists())

    def test_a_request_has_a_size(self):
        target = self.target("/reject", plan="plan.json")
        for length, status in ((door.MOST_BYTES + 1, 413), (10**15, 413), (-1, 411), ("x", 411)):
            headers = {"Origin": self.own, "Content-Length": str(length)}
            self.assertTurnedAway(self.request("POST", target, **headers), status)
        self.assertTurnedAway(self.get(**{f"field{n}": n for n in range(50)}), 400)

    def test_a_request_has_a_time_even_if_it_trickles(self):
        hurry = mock.patch.object(door, "MOST_SECONDS", 0.1)
        with hurry, self.connect() as slow, self.assertRaises(OSError):
            for _ in range(1000):
                slow.sendall(b"G")
                time.sleep(0.01)
        self.assertEqual(self.get().status, 200)

    def test_a_body_that_was_cut_off_changes_nothing(self):
        head = f"POST {self.target('/reject', plan='plan.json')} HTTP/1.1\r\nHost: localhost\r\n"
        with self.connect() as cut:
            cut.sendall(f"{head}Origin: http://localhost\r\nContent-Length: 9\r\n\r\nc".encode())
            cut.shutdown(socket.SHUT_WR)
            self.assertIn(b" 400 ", cut.recv(100))
        self.assertEqual(self.stored().status, "pending")

    def test_connections_are_counted_and_given_back(self):
        def is_answered():
            with suppress(OSError):
                return self.get().status == 200

        with mock.patch.object(door, "MOST_CONNECTIONS", 2):
            self.serve()
        with ExitStack() as stack:
            stack.enter_context(self.connect())
            stack.enter_context(self.connect())
            self.assertFalse(is_answered())
        wait_for(is_answered)


class Command(CliTest, PageTest):
    @needs("signals")
    def test_the_first_line_is_the_address_and_ctrl_c_ends_it(self):
        self.save(step("read_file"))
        process = self.start("serve", ".", "--by", "grace")
        line = process.stdout.readline()
        port, target = re.fullmatch(r"http://127\.0\.0\.1:(\d+)(/\?token=[\w-]+)\n", line).groups()
        self.port = int(port)
        self.assertIn("You are grace", self.request("GET", target).text)
        self.assertIn(f"port {port}", self.cli("serve", ".", "--port", port, code=2).err)
        process.send_signal(signal.SIGINT)
        self.assertNotIn(target[8:], self.finish(process, 0).err)

    def test_a_bad_folder_port_or_key(self):
        self.assertIn("nowhere", self.cli("serve", "nowhere", code=2).err)
        self.assertIn("no port", self.cli("serve", ".", "--port", "70000", code=2).err)
        self.assertIn("no-key", self.cli("serve", ".", "--ssh-key", "no-key", code=2).err)
