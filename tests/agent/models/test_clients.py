import json
import os
import pickle
import socket
import threading
import time
import traceback
import unittest
from email.utils import formatdate
from unittest import mock

from task_planner.agent import AnthropicModel, ModelError, OpenAIModel, ScriptedModel
from task_planner.agent.models import transport
from task_planner.agent.models.transport import MAX_REPLY_BYTES, parse_address
from task_planner.errors import PlanFormatError

from ..loopback import anthropic_message, completion, serve

KEY = "test-key-0123456789"
ASK = [{"role": "user", "content": "hi"}]
CLOSED = {
    "type": "object",
    "properties": {"path": {"type": "string"}},
    "required": ["path"],
    "additionalProperties": False,
}
FREE_FORM = {**CLOSED, "properties": {"path": {"type": "array", "items": {"type": "object"}}}}


class BothClients:
    """What holds for either API."""

    def setUp(self):
        ours = ("OPENAI_", "ANTHROPIC_")
        clean = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.waits = []
        clock = mock.Mock(wraps=time, sleep=self.waits.append)
        for patch in (
            mock.patch.dict(os.environ, clean, clear=True),
            mock.patch("task_planner.agent.models.transport.time", clock),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def model(self, *answers, **settings):
        self.server = serve(self, *(answers or [self.reply()]))
        self.requests = self.server.requests
        return self.client("m", **{"base_url": self.server.url, "api_key": KEY, **settings})

    def failure(self, code, *answers, **settings):
        with self.assertRaises(ModelError) as caught:
            self.model(*answers, **settings)(ASK)
        self.assertEqual(caught.exception.code, code)
        return caught.exception

    def test_a_plain_call_sends_nothing_that_was_not_asked_for(self):
        self.assertEqual(self.model(self.reply("grüß 你"))(ASK), "grüß 你")
        request = self.requests[0]
        self.assertEqual(request.path, self.path)
        self.assertEqual(request.headers["Authorization"], f"Bearer {KEY}")
        self.assertEqual(request.body, {"model": "m", "messages": ASK, **self.defaults})

    def test_extra_fields_and_headers_pass_through(self):
        fields = {"top_k": 5, "seed": None, "extra_body": {"metadata": {"a": 1}}}
        self.model(**fields, headers={"X-Title": "t"})(ASK)
        self.assertEqual(self.requests[0].body["top_k"], 5)
        self.assertEqual(self.requests[0].body["metadata"], {"a": 1})
        self.assertNotIn("seed", self.requests[0].body)
        self.assertEqual(self.requests[0].headers["X-Title"], "t")

    def test_the_sdks_settings_go_where_the_sdk_puts_them(self):
        model = self.model(
            (401, {"error": f"neither {KEY} nor gate-0123456 nor query-0123456"}),
            api_key=None,
            auth_token=KEY,
            default_headers={"X-Title": "default", "X-Gate-Key": "gate-0123456"},
            extra_headers={"x-title": "extra"},
            default_query={"version": 2},
            extra_query={"key": "query-0123456"},
        )
        with self.assertRaisesRegex(ModelError, "neither •••• nor •••• nor ••••"):
            model(ASK)
        [request] = self.requests
        self.assertEqual(request.body, {"model": "m", "messages": ASK, **self.defaults})
        self.assertEqual(request.path, f"{self.path}?version=2&key=query-0123456")
        self.assertEqual(request.headers["Authorization"], f"Bearer {KEY}")
        self.assertEqual(request.headers.get_all("X-Title"), ["extra"])

    def test_base_url_may_be_the_server_the_api_or_the_endpoint(self):
        server = serve(self, self.reply())
        for tail in "", "/", "/v1", "/v1/", self.path:
            self.client("m", base_url=server.url + tail)(ASK)
        self.assertEqual({request.path for request in server.requests}, {self.path})

    def test_a_query_is_sent_but_never_shown(self):
        server = serve(self, self.reply())
        model = self.client("m", base_url=f"{server.url}/v1?key=hidden")
        model(ASK)
        self.assertEqual(server.requests[0].path, f"{self.path}?key=hidden")
        self.assertNotIn("hidden", repr(model))

    def test_the_key_comes_from_the_environment_unless_one_is_given(self):
        os.environ[self.variable] = "from-env\n"
        for given, sent in (None, "Bearer from-env"), ("", None), ("own", "Bearer own"):
            self.model(api_key=given)(ASK)
            self.assertEqual(self.requests[0].headers["Authorization"], sent)

    def test_tokens_are_counted_also_for_a_reply_that_is_cut_off(self):
        model = self.model(
            self.reply(), {**self.reply(), "usage": None}, self.reply('{"steps": []}', self.cut)
        )
        model(ASK), model(ASK)
        with self.assertRaisesRegex(ModelError, "cut off"):
            model(ASK)
        usage = model.usage
        self.assertEqual((usage.replies, usage.input_tokens, usage.total_tokens), (3, 14, 20))

    def test_passing_failures_are_retried_and_others_are_not(self):
        for status in 408, 409, 429, 500, 503, 529:
            self.assertEqual(self.model((status, {}), self.reply())(ASK), "hello")
        for status in 400, 401, 403, 404, 422:
            error = self.failure("server", (status, {"error": {"message": "because"}}))
            self.assertEqual((error.status, len(self.requests)), (status, 1))
            self.assertIn("because", str(error))

    def test_retries_back_off_and_end(self):
        self.failure("server", (502, b"<html>Bad gateway</html>"), max_retries=3)
        self.assertEqual(len(self.requests), 4)
        self.assertTrue(0 < self.waits[0] < self.waits[1] < self.waits[2] <= 2, self.waits)

    def test_a_server_can_forbid_the_retry(self):
        self.failure("server", (500, {}, {"x-should-retry": "false"}))
        self.assertEqual(len(self.requests), 1)

    def test_a_server_can_ask_for_the_retry(self):
        self.assertEqual(
            self.model((400, {}, {"x-should-retry": "true"}), self.reply())(ASK), "hello"
        )

    def test_to_connect_may_take_less_time_than_to_reply(self):
        def slow(handler):
            time.sleep(0.3)
            handler.answer(200, self.reply())

        with mock.patch.object(transport, "CONNECT_TIMEOUT", 0.1):
            self.assertEqual(self.model(slow)(ASK), "hello")
            with socket.create_server(("127.0.0.1", 0)) as mute:  # it never shakes hands
                url = f"https://127.0.0.1:{mute.getsockname()[1]}"
                error = self.failure("connection", base_url=url, max_retries=0)
        self.assertIn("timed out after 0.1 s", str(error))

    def test_retry_after_is_honoured(self):
        for headers, least, most in [
            ({"Retry-After": "7"}, 7, 7),
            ({"Retry-After": "7", "retry-after-ms": "6500"}, 6.5, 6.5),
            ({"Retry-After": formatdate(time.time() + 100, usegmt=True)}, 40, 100),
            ({"Retry-After": formatdate(0, usegmt=True)}, 0, 0),
            *(({"Retry-After": odd}, 0.3, 0.5) for odd in ("soon", "nan", "-5", "")),
        ]:
            self.model((429, {}, headers), self.reply())(ASK)
            self.assertTrue(least <= self.waits.pop() <= most, headers)

    def test_a_very_long_wait_is_left_to_the_caller(self):
        error = self.failure("server", (429, {}, {"Retry-After": "3600"}))
        self.assertIn("3600 s", str(error))
        self.assertEqual(self.waits, [])

    def test_an_error_inside_a_200_is_an_error(self):
        error = self.failure("server", {"error": {"code": 402, "message": "no credit"}})
        self.assertEqual((error.status, len(self.requests)), (402, 1))
        self.assertIn("not found", str(self.failure("server", {"error": "model not found"})))
        self.assertEqual(self.model({"error": {"code": 502}}, self.reply())(ASK), "hello")

    def test_a_redirect_is_not_followed(self):
        other = serve(self, self.reply())
        for status in 301, 302, 303, 307, 308:
            error = self.failure("server", (status, b"", {"Location": other.url}))
            self.assertIn("redirects", str(error))
        self.assertEqual(other.requests, [])

    def test_loopback_does_not_go_through_a_proxy(self):
        proxy = serve(self, self.reply("from the proxy"))
        os.environ.update(http_proxy=proxy.url, HTTP_PROXY=proxy.url, no_proxy="", NO_PROXY="")
        self.assertEqual(self.model()(ASK), "hello")

    def test_an_echoed_key_reaches_no_message_log_or_repr(self):
        for echo in {"error": {"message": f"bad {KEY}\x1b[2J"}}, ("x" * 490 + KEY).encode():
            with self.assertLogs("task_planner", "DEBUG") as logs:
                error = self.failure("server", (500, echo))
            trace = traceback.format_exception(error)
            shown = "".join([repr(error), repr(self.model()), *trace, *logs.output])
            self.assertNotIn(KEY[:8], shown)
            self.assertNotIn("\x1b", shown)

    def test_nor_does_a_password_or_any_cookie_in_a_header(self):
        headers = {"X-Proxy-Password": "Lantern-77", "Cookie": "id=Walnut-31; theme=dark"}
        echo = {"error": f"no session Walnut-31 in {headers}"}
        error = self.failure("server", (401, echo), default_headers=headers)
        self.assertIn("X-Proxy-Password", str(error))
        self.assertNotRegex(str(error), "Lantern|Walnut")

    def test_bad_settings_are_refused_without_quoting_secrets(self):
        for settings in [
            {"api_key": f"{KEY}\nX: y"},
            {"api_key": f"{KEY}é"},
            {"api_key": KEY.encode()},
            {"headers": {f"X-Key: {KEY}": ""}},
            {"base_url": f"http://me:{KEY}@127.0.0.1"},
            *({"base_url": url} for url in ("", "localhost:80", "file:///x", "http://[", KEY)),
            *({"base_url": url} for url in ("http://127.0.0.1:x", "http://a..b", "http://a b")),
            *({"timeout": value} for value in (0, None, "5", float("nan"))),
            {"max_retries": -1},
            {"api_key": KEY, "auth_token": KEY},
            *({name: KEY} for name in ("default_headers", "extra_query", "admin_api_key")),
            {"stream": True},
            {"seed": object()},
        ]:
            with self.subTest(settings), self.assertRaises(PlanFormatError) as caught:
                self.client("m", **{"base_url": "http://127.0.0.1", **settings})
            self.assertNotIn(KEY, str(caught.exception))

    def test_what_is_no_chat_reply_is_named(self):
        odd = [{"choices": c, "content": 5} for c in ([], [None], [{"message": {"content": [1]}}])]
        for payload in b"", b"<html>", b"\xff\xfe", b"[" * 100_000, [], {}, *odd:
            self.failure("bad_reply", payload)

    def test_a_reply_is_bounded(self):
        self.assertIn("16 MiB", str(self.failure("bad_reply", b" " * (MAX_REPLY_BYTES + 1))))

    def test_a_broken_connection_is_retried(self):
        torn = (200, b'{"cho', {"Content-Length": 99})
        self.assertEqual(self.model(lambda handler: None, torn, self.reply())(ASK), "hello")

    def test_silence_and_a_trickle_time_out(self):
        over = threading.Event()
        self.addCleanup(over.set)

        def trickle(handler):
            handler.answer(200, b"", {"Content-Length": 10**6})
            while not over.wait(0.005):
                handler.wfile.write(b" ")

        for answer in (lambda handler: over.wait()), trickle:
            error = self.failure("connection", answer, timeout=0.05, max_retries=0)
            self.assertIn("timed out after 0.05 s", str(error))

    def test_no_text_is_no_reply(self):
        self.failure("empty", self.reply(" \n"))

    def test_a_schema_that_the_server_rejects_is_given_in_words(self):
        model = self.model((400, {"error": {"message": "Invalid schema"}}), self.reply())
        self.assertEqual(model([{"role": "system", "content": "Be brief."}, *ASK], CLOSED), "hello")
        body = self.requests[1].body
        system = body.get("system") or body["messages"][0]["content"]
        self.assertTrue(system.startswith("Be brief.") and system.endswith(json.dumps(CLOSED)))
        self.assertFalse({"response_format", "output_config"} & body.keys())
        model([{"role": "system", "content": "Be brief."}, *ASK], CLOSED)
        self.assertEqual([request.body for request in self.requests[2:]], [body])
        model(ASK, {**CLOSED, "title": "Another"})
        self.assertTrue({"response_format", "output_config"} & self.requests[3].body.keys())

    def test_a_full_context_that_names_the_schema_gets_no_longer_prompt(self):
        full = "The maximum context length is 8 tokens, and you sent 9, with 5 in the schema"
        with self.assertRaisesRegex(ModelError, "context length"):
            self.model((400, {"error": {"message": full}}), self.reply())(ASK, CLOSED)
        self.assertEqual(len(self.requests), 1)


class OpenAITest(BothClients, unittest.TestCase):
    client, reply = OpenAIModel, staticmethod(completion)
    path, variable, cut, defaults = "/v1/chat/completions", "OPENAI_API_KEY", "length", {}

    def test_the_token_limit_is_renamed_only_for_a_server_that_asks(self):
        complaint = (400, {"error": {"message": "max_tokens: use max_completion_tokens"}})
        model = self.model(complaint, completion(), max_tokens=9, api_key="x")
        model(ASK), model(ASK)
        limits = [{k: v for k, v in r.body.items() if "max" in k} for r in self.requests]
        self.assertEqual(limits, [{"max_tokens": 9}, *[{"max_completion_tokens": 9}] * 2])
        self.failure("server", complaint, max_tokens=9)
        self.assertEqual(len(self.requests), 2)

    def test_null_refused_and_broken_off_replies(self):
        self.failure("empty", completion(None))
        self.failure("cut_off", completion(None, "length"))
        self.failure("refused", completion("part", "content_filter"))
        self.failure("server", completion("part", "error"))
        self.assertIn("I won't", str(self.failure("refused", completion(None, refusal="I won't"))))
        broken = completion("part")
        broken["choices"][0]["error"] = {"code": 403, "message": "flagged"}
        self.assertEqual(self.failure("server", broken).status, 403)

    def test_content_in_parts_and_tool_calls(self):
        parts = [{"type": "thinking"}, {"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
        self.assertEqual(self.model(completion(parts))(ASK), "ab")
        calls = [{"type": "function", "function": {"name": "ls", "arguments": "{}"}}]
        text = self.model(completion(None, "tool_calls", tool_calls=calls))(ASK)
        self.assertEqual(json.loads(text), calls)

    def test_strict_mode_only_for_a_schema_that_it_can_express(self):
        variants = {**CLOSED, "properties": {"path": {"anyOf": [CLOSED, CLOSED]}}}
        untyped = {**CLOSED, "properties": {"path": {}}}
        loose = FREE_FORM, untyped, {**CLOSED, "required": []}, {**CLOSED, "minProperties": 1}
        model = self.model()
        for schema in CLOSED, variants, *loose:
            model(ASK, schema=schema)
            sent = self.requests[-1].body["response_format"]["json_schema"]
            self.assertEqual((sent["schema"], sent["strict"]), (schema, schema not in loose))

    def test_organisation_and_project_are_headers(self):
        os.environ.update(OPENAI_ORG_ID="org-env", OPENAI_PROJECT_ID="proj-env")
        for settings, organisation in ({}, "org-env"), ({"organization": "own"}, "own"):
            self.model(**settings)(ASK)
            [request] = self.requests
            sent = request.headers["OpenAI-Organization"], request.headers["OpenAI-Project"]
            self.assertEqual(sent, (organisation, "proj-env"))
            self.assertEqual(request.body, {"model": "m", "messages": ASK})

    def test_which_key_a_host_would_get(self):
        os.environ.update(OPENAI_API_KEY="openai", OPENROUTER_API_KEY="router")
        for url, key in [
            ("https://openrouter.ai/api/v1", "Bearer router"),
            ("https://models.invalid/v1", "Bearer openai"),
            ("http://models.invalid/v1", None),
        ]:
            with mock.patch("task_planner.agent.models.clients.Endpoint") as endpoint:
                OpenAIModel("m", base_url=url)
            self.assertEqual(endpoint.call_args.args[1].get("Authorization"), key)


class AnthropicTest(BothClients, unittest.TestCase):
    client, reply = AnthropicModel, staticmethod(anthropic_message)
    path, variable, cut = "/v1/messages", "ANTHROPIC_API_KEY", "max_tokens"
    defaults = {"max_tokens": 8192}

    def test_a_token_from_the_environment_stands_in_for_a_key(self):
        for key, sent in ("", "Bearer token"), ("key", "Bearer key"):
            os.environ.update(ANTHROPIC_API_KEY=key, ANTHROPIC_AUTH_TOKEN="token")
            self.model(api_key=None)(ASK)
            self.assertEqual(self.requests[0].headers["Authorization"], sent)

    def test_system_messages_move_to_their_field(self):
        messages = [{"role": "system", "content": "two"}, *ASK]
        self.model(system="one")(messages)
        request = self.requests[0]
        self.assertEqual((request.body["system"], request.body["messages"]), ("one\n\ntwo", ASK))
        self.assertRegex(request.headers["anthropic-version"], r"^\d{4}-\d\d-\d\d$")
        self.model(system=[{"type": "text", "text": "one"}])(messages)
        self.assertEqual([b["text"] for b in self.requests[0].body["system"]], ["one", "two"])

    def test_thinking_is_left_out_and_cached_tokens_count(self):
        content = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "yes"}]
        usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "output_tokens": None}
        model = self.model(anthropic_message(content=content, usage=usage))
        self.assertEqual((model(ASK), model.usage.input_tokens), ("yes", 21))

    def test_replies_that_stopped_short(self):
        self.failure("empty", anthropic_message(content=None))
        self.failure("cut_off", anthropic_message("{}", "model_context_window_exceeded"))
        self.failure("cut_off", anthropic_message("{}", "pause_turn"))
        self.failure("refused", anthropic_message("{}", "schema_enforcement_failed"))
        refusal = anthropic_message("", "refusal", stop_details={"explanation": "policy"})
        self.assertIn("policy", str(self.failure("refused", refusal)))

    def test_only_a_closed_schema_is_enforced(self):
        model = self.model(output_config={"effort": "low"})
        model(ASK, CLOSED), model(ASK, FREE_FORM)
        closed, free = (request.body for request in self.requests)
        form = {"type": "json_schema", "schema": CLOSED}
        self.assertEqual(closed["output_config"], {"effort": "low", "format": form})
        self.assertEqual(free["output_config"], {"effort": "low"})
        self.assertIn(json.dumps(FREE_FORM), free["system"])


class ScriptedTest(unittest.TestCase):
    def test_it_plays_its_replies_and_records_the_calls(self):
        model = ScriptedModel(["a", {"steps": []}, KeyError("k")])
        messages = [dict(ASK[0])]
        self.assertEqual([model(messages), model(messages, CLOSED)], ["a", '{"steps": []}'])
        messages[0]["content"] = "changed"
        self.assertEqual((model.calls[1].messages, model.calls[1].schema), (ASK, CLOSED))
        self.assertRaises(KeyError, model, ASK)
        self.assertRaisesRegex(ModelError, "no reply for call 4", model, ASK)

    def test_one_text_is_one_reply(self):
        self.assertEqual(ScriptedModel("whole")(ASK), "whole")


class TransportTest(unittest.TestCase):
    def test_loopback_names(self):
        for host in "localhost", "LOCALHOST", "127.9.0.1", "[::1]", "llm.localhost":
            self.assertTrue(parse_address(f"http://{host}:1", "/x").loopback, host)
        for host in "localhost.invalid", "127.0.0.1.invalid":
            self.assertFalse(parse_address(f"http://{host}", "/x").loopback, host)

    def test_an_error_crosses_a_process_boundary(self):
        error = pickle.loads(pickle.dumps(ModelError("server", "why", 500)))
        self.assertEqual((error.code, str(error), error.status), ("server", "why", 500))
