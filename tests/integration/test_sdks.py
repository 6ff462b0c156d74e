"""The clients beside the makers' SDKs: the same settings must give the same requests."""

import os
import unittest
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from unittest import mock

from task_planner.agent import AnthropicModel, ModelError, OpenAIModel
from tests.agent.loopback import anthropic_message, completion, serve

ASK = [{"role": "user", "content": "hi"}]
HEADERS = """Authorization X-Api-Key X-Title OpenAI-Organization OpenAI-Project anthropic-version
    anthropic-workspace-id anthropic-user-profile-id""".split()
KEY = {"api_key": "a-key"}


class BothSdks:
    def compare(self, *answers, client=KEY, call=None, environment=None):
        """Return the requests, which must be the same from both."""
        call = {"max_tokens": 9, **(call or {})}
        ours, theirs = (serve(self, *answers, self.reply) for _ in range(2))
        sdk = import_module(self.package)
        with mock.patch.dict(os.environ, environment or {}, clear=True):
            with suppress(ModelError):
                self.client("m", base_url=ours.url, **client, **call)(ASK)
            with suppress(sdk.APIStatusError):
                self.call_sdk(sdk, theirs.url, client, {"model": "m", "messages": ASK, **call})
        seen = [
            [(r.path, r.body, [r.headers.get_all(name) for name in HEADERS]) for r in s.requests]
            for s in (ours, theirs)
        ]
        self.assertEqual(*seen)
        return ours.requests

    def test_headers_query_and_body(self):
        client = {**KEY, "default_headers": {"X-Title": "a"}, "default_query": {"v": "1&2"}}
        self.compare(client=client)
        more = {"extra_headers": {"x-title": "b"}, "extra_query": {"w": 3}, "extra_body": {"k": 4}}
        self.compare(client=client, call=more)

    def test_what_is_retried(self):
        for status, hint, requests in [
            *((status, "", 2) for status in (408, 409, 429, 500, 529)),
            *((status, "", 1) for status in (400, 401, 404, 422)),
            (400, "true", 2),
            (500, "false", 1),
        ]:
            with self.subTest(status=status, hint=hint):
                answer = status, {}, {"x-should-retry": hint, "retry-after-ms": "1"}
                self.assertEqual(len(self.compare(answer)), requests)


@unittest.skipUnless(find_spec("openai"), "needs the openai package")
class OpenAI(BothSdks, unittest.TestCase):
    package, client, reply = "openai", OpenAIModel, completion()

    def call_sdk(self, sdk, url, client, call):
        with sdk.OpenAI(base_url=f"{url}/v1", **client) as made:
            made.chat.completions.create(**call)

    def test_organisation_and_project(self):
        names = {"OPENAI_API_KEY": "k", "OPENAI_ORG_ID": "o", "OPENAI_PROJECT_ID": "p"}
        self.compare(client={}, environment=names)
        self.compare(client={"organization": "own", "project": "mine"}, environment=names)


@unittest.skipUnless(find_spec("anthropic"), "needs the anthropic package")
class Anthropic(BothSdks, unittest.TestCase):
    package, client, reply = "anthropic", AnthropicModel, anthropic_message()

    def call_sdk(self, sdk, url, client, call):
        with sdk.Anthropic(base_url=url, **client) as made:
            made.messages.create(**call)

    def test_keys_and_tokens(self):
        token = {"ANTHROPIC_AUTH_TOKEN": "t"}
        for environment in token, {**token, "ANTHROPIC_API_KEY": "k"}:
            for client in {}, KEY, {"auth_token": "own"}:
                self.compare(client=client, environment=environment)

    def test_workspace_and_profile(self):
        self.compare(call={"workspace_id": "w", "user_profile_id": "u"})
