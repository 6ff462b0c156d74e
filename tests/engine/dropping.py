"""A server on loopback that takes each request and then drops the line, and tests for a client."""

import socket
import struct
import threading
from contextlib import contextmanager, suppress
from unittest import mock

from tests.support import statuses, step

OK = b"HTTP/1.1 200 OK\r\n"
ENDINGS = {
    "no reply": b"",
    "reset": None,
    "half a status line": b"HTTP/1.1 2",
    "half a body": OK + b"Content-Length: 100\r\n\r\nhalf",
    "half a chunk": OK + b"Transfer-Encoding: chunked\r\n\r\n64\r\nhalf",
}


@contextmanager
def dropping(ending):
    """Yield the server's URL, and the list of the requests that it took."""
    taken = []

    def serve():
        while True:
            with server.accept()[0] as line, suppress(OSError):
                request = b""
                while b"order" not in request and (chunk := line.recv(4096)):
                    request += chunk
                if not request:
                    return
                taken.append(request)
                if ending is None:
                    line.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                else:
                    line.sendall(ending)

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.getsockname()[1]}/", taken
        finally:
            socket.create_connection(server.getsockname()).close()
            thread.join(10)


class Client:
    """A subclass has `post(url, body)`, which reads the whole reply and uses no proxy."""

    def run_step(self, url, action="create_invoice", body=b"order", **fields):
        plan = self.approved(step(action, max_retries=2, **fields))
        self.planner.execute_plan(plan, lambda *_: self.post(url, body))
        self.assertNotIn("timed out", plan.steps[0].error)  # that would be unknown too
        return statuses(plan)[0], plan.steps[0].attempts

    def test_a_write_whose_connection_drops_is_made_once(self):
        for name, ending in ENDINGS.items():
            with self.subTest(name), dropping(ending) as (url, taken):
                self.assertEqual((self.run_step(url), len(taken)), (("unknown", 1), 1))

    def test_so_is_one_that_is_cut_off_while_it_is_sent(self):
        with dropping(b"") as (url, taken):
            outcome = self.run_step(url, body=b"order" * 4_000_000)
            self.assertEqual((outcome, len(taken)), (("unknown", 1), 1))

    def test_a_read_and_an_idempotent_step_are_retried(self):
        with dropping(b"") as (url, _):
            self.assertEqual(self.run_step(url, "get_invoice"), ("failed", 3))
            self.assertEqual(self.run_step(url, idempotent=True), ("failed", 3))

    def test_a_refused_connection_and_a_failed_lookup_are_retried(self):
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            port = deaf.getsockname()[1]
            self.assertEqual(self.run_step(f"http://127.0.0.1:{port}/"), ("failed", 3))
            error = socket.gaierror(socket.EAI_NONAME, "no such name")
            with mock.patch("socket.getaddrinfo", side_effect=error) as lookup:
                self.assertEqual(self.run_step(f"http://localhost:{port}/"), ("failed", 3))
            self.assertTrue(lookup.called)
