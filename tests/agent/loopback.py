"""A model server on loopback that plays prepared answers."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def completion(content="hello", finish_reason="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    return {
        "choices": [{"index": 0, "finish_reason": finish_reason, "message": message}],
        "usage": {"prompt_tokens": 7, "completion_tokens": 3},
    }


def anthropic_message(text="hello", stop_reason="end_turn", **fields):
    return {
        "type": "message",
        "content": [{"type": "text", "text": text}],
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 7, "output_tokens": 3},
        **fields,
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        server = self.server
        server.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        answer = server.answers[min(len(server.requests), len(server.answers)) - 1]
        with suppress(OSError):  # a client may hang up on an answer that it refuses
            if callable(answer):
                answer(self)
            else:
                self.answer(*(answer if isinstance(answer, tuple) else (200, answer)))

    do_GET = do_POST

    def answer(self, status, payload, headers=None):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


def serve(test, *answers):
    """Serve until the test ends, and return an object with `url` and `requests`.

    An answer is a payload, `(status, payload[, headers])`, or a function of the request
    handler. The last one repeats.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.answers, server.requests = answers, []
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.002,), daemon=True).start()
    test.addCleanup(server.server_close)
    test.addCleanup(server.shutdown)
    return server
