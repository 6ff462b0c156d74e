"""Clients for the two chat APIs that most servers speak: OpenAI's and Anthropic's."""

import json
import os
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

from ...base.arguments import require
from ...base.values import strict_json
from ...errors import PlanFormatError
from .protocol import Messages, ModelError, Schema, Usage
from .transport import Endpoint, parse_address

_KEY_VARIABLES = {"openrouter.ai": "OPENROUTER_API_KEY"}
_ANTHROPIC_VERSION = "2026-10-21"
_ANTHROPIC_MAX_TOKENS = 8192  # the API wants a limit

# Why a model stopped short, in the words of either API, and the code of the error.
_STOPS = {
    "length": "cut_off",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "pause_turn": "cut_off",
    "content_filter": "refused",
    "refusal": "refused",
    "schema_enforcement_failed": "refused",
    "error": "server",
}
_STOP_MESSAGES = {
    "cut_off": "the reply was cut off ({}); raise max_tokens or ask for less",
    "refused": "the model refused, or its reply was withheld ({})",
    "server": "the server broke off the reply ({})",
}
# The keywords that both APIs can enforce while the model writes.
_STRICT_KEYWORDS = frozenset(
    "type properties required additionalProperties items anyOf enum const description title "
    "$defs $ref".split()
)
_SCHEMA_COMPLAINT = re.compile("schema|response_format|output_config|grammar", re.IGNORECASE)
_counting = threading.Lock()


class _Client(ABC):
    _prefix: str  # of the environment variables
    _default_url: str
    _path: str
    _headers: Mapping[str, str] = {}
    _input_counts: tuple[str, ...]
    _output_count: str

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = 600,
        max_retries: int = 2,
        headers: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        require(isinstance(model, str) and model.strip(), "model", "a model's name", model)
        if not isinstance(api_key, str | None) or not isinstance(headers, Mapping | None):
            raise PlanFormatError("api_key must be a string, and headers a dict of strings")
        if base_url is None:
            base_url = os.environ.get(f"{self._prefix}_BASE_URL") or self._default_url
        address = parse_address(base_url, self._path)
        # A key that the caller never named does not cross a network in the clear.
        if api_key is None and (address.encrypted or address.loopback):
            api_key = os.environ.get(_KEY_VARIABLES.get(address.host, f"{self._prefix}_API_KEY"))
        sent = dict(self._headers)
        if api_key and api_key.strip():
            sent["Authorization"] = f"Bearer {api_key.strip()}"
        self._endpoint = Endpoint(address, {**sent, **(headers or {})}, timeout, max_retries)
        self._options = _checked(options)
        self.model = model
        self.usage = Usage()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.model!r} at {self._endpoint.address.shown}>"

    def __call__(self, messages: Messages, schema: Schema | None = None) -> str:
        """Return the model's whole reply, or raise `ModelError`. `schema` is not checked."""
        try:
            reply = self._ask(messages, schema)
        except ModelError as error:
            if not (schema and error.status in (400, 422) and _SCHEMA_COMPLAINT.search(str(error))):
                raise
            reply = self._ask(_with_schema_in_words(messages, schema), None)
        self._count(reply.get("usage"))
        try:
            text, stop, detail = self._read(reply)
            code = _STOPS.get(stop)
        except (LookupError, TypeError, AttributeError):
            found = self._endpoint.quote(json.dumps(reply, ensure_ascii=False))
            raise ModelError("bad_reply", f"{self!r} got no chat reply: {found}") from None
        if code:
            why = self._endpoint.quote(str(detail or stop))
            raise ModelError(code, _STOP_MESSAGES[code].format(why))
        if not text.strip():
            raise ModelError("empty", "the model's reply holds no text")
        return text

    def _count(self, usage: Any) -> None:
        counts = usage if isinstance(usage, dict) else {}
        counts = {name: count for name, count in counts.items() if type(count) is int}
        with _counting:
            self.usage = Usage(
                self.usage.replies + 1,
                self.usage.input_tokens + sum(counts.get(name, 0) for name in self._input_counts),
                self.usage.output_tokens + counts.get(self._output_count, 0),
            )

    @abstractmethod
    def _ask(self, messages: Messages, schema: Schema | None) -> dict[str, Any]:
        """Send one request in this API's form."""

    @abstractmethod
    def _read(self, reply: dict[str, Any]) -> tuple[str, str, Any]:
        """Return a reply's text, why the model stopped, and any explanation of that."""


class OpenAIModel(_Client):
    """A model behind a chat-completions API: OpenAI, OpenRouter, Ollama, llama.cpp and others.

    `base_url` and `api_key` default to OPENAI_BASE_URL and OPENAI_API_KEY (OPENROUTER_API_KEY
    for OpenRouter). Other keywords become fields of each request, and `usage` counts tokens.
    A bad setting raises `PlanFormatError`; a call raises `ModelError`.
    """

    _prefix = "OPENAI"
    _default_url = "https://api.openai.com/v1"
    _path = "/chat/completions"
    _input_counts = ("prompt_tokens",)
    _output_count = "completion_tokens"
    _renames_limit = False

    def _ask(self, messages: Messages, schema: Schema | None) -> dict[str, Any]:
        body = {"model": self.model, "messages": messages, **self._options}
        if schema:
            strict = schema.get("type") == "object" and _is_strict(schema, all_required=True)
            form = {"name": "reply", "schema": schema, "strict": strict}
            body.setdefault("response_format", {"type": "json_schema", "json_schema": form})
        # Reasoning models reject `max_tokens` and name the other spelling. Ollama silently
        # ignores that one, so it is used only once a server has asked for it.
        if self._renames_limit:
            body["max_completion_tokens"] = body.pop("max_tokens")
        try:
            return self._endpoint.post(body)
        except ModelError as error:
            asked = error.status == 400 and "max_completion_tokens" in error.reason
            if not (asked and "max_tokens" in body):
                raise
        self._renames_limit = True
        return self._ask(messages, schema)

    def _read(self, reply: dict[str, Any]) -> tuple[str, str, Any]:
        choice = reply["choices"][0]
        message = choice["message"]
        refusal = message.get("refusal")
        text = _text_or_calls(message.get("content"), message.get("tool_calls"))
        return text, "refusal" if refusal else choice.get("finish_reason"), refusal


class AnthropicModel(_Client):
    """A model behind Anthropic's Messages API.

    `base_url` and `api_key` default to ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY. Other
    keywords become fields of each request, and `usage` counts tokens.
    A bad setting raises `PlanFormatError`; a call raises `ModelError`.
    """

    _prefix = "ANTHROPIC"
    _default_url = "https://api.anthropic.com"
    _path = "/v1/messages"
    _headers = {"anthropic-version": _ANTHROPIC_VERSION}
    _input_counts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    _output_count = "output_tokens"

    def _ask(self, messages: Messages, schema: Schema | None) -> dict[str, Any]:
        body = {"model": self.model, "max_tokens": _ANTHROPIC_MAX_TOKENS, **self._options}
        if schema and _is_strict(schema, all_required=False):
            form = {"type": "json_schema", "schema": schema}
            body["output_config"] = {"format": form, **body.get("output_config", {})}
        elif schema:  # this API has no lenient mode
            messages = _with_schema_in_words(messages, schema)
        system = [body.get("system"), *(m["content"] for m in messages if m["role"] == "system")]
        if any(system):
            parts = [part for part in system if part]
            plain = all(isinstance(part, str) for part in parts)
            body["system"] = "\n\n".join(parts) if plain else [b for p in parts for b in _blocks(p)]
        body["messages"] = [message for message in messages if message["role"] != "system"]
        return self._endpoint.post(body)

    def _read(self, reply: dict[str, Any]) -> tuple[str, str, Any]:
        blocks = _blocks(reply["content"])
        text = _text_or_calls(blocks, [block for block in blocks if block["type"] == "tool_use"])
        details = reply.get("stop_details") or {}
        return text, reply.get("stop_reason") or "", details.get("explanation")


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    if isinstance(options.get("extra_body"), Mapping):  # the SDKs' name for further fields
        options.update(options.pop("extra_body"))
    if options.get("stream") or "messages" in options:
        raise PlanFormatError("stream and messages cannot be set: a call returns one whole reply")
    try:
        return {name: strict_json(value) for name, value in options.items() if value is not None}
    except ValueError as error:
        raise PlanFormatError(f"a request field {error}") from None


def _blocks(content: Any) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())


def _text_or_calls(content: Any, calls: Any) -> str:
    """Join the text blocks. A reply of tool calls alone is given as their JSON."""
    text = "".join(block["text"] for block in _blocks(content) if block["type"] == "text")
    return json.dumps(calls) if calls and not text.strip() else text


def _with_schema_in_words(messages: Messages, schema: Schema) -> Messages:
    note = f"Reply with JSON that meets this JSON Schema:\n{json.dumps(schema)}"
    first = messages[0] if messages else {}
    # Many chat templates allow one system message only.
    if first.get("role") == "system" and isinstance(first["content"], str):
        return [{**first, "content": f"{first['content']}\n\n{note}"}, *messages[1:]]
    return [{"role": "system", "content": note}, *messages]


def _is_strict(schema: Any, *, all_required: bool) -> bool:
    """Tell whether a server can enforce the schema: all is typed, and no object is free-form."""
    if not isinstance(schema, dict) or not schema.keys() <= _STRICT_KEYWORDS:
        return False
    if schema.keys().isdisjoint(("type", "anyOf", "$ref", "enum", "const")):
        return False
    kinds = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    if "array" in kinds and "items" not in schema:
        return False
    if "object" in kinds:
        optional = set(schema.get("properties", ())) - set(schema.get("required", ()))
        if schema.get("additionalProperties") is not False or (all_required and optional):
            return False
    return all(_is_strict(part, all_required=all_required) for part in _subschemas(schema))


def _subschemas(schema: Schema) -> Iterator[Any]:
    yield from schema.get("properties", {}).values()
    yield from schema.get("$defs", {}).values()
    yield from schema.get("anyOf", ())
    if "items" in schema:
        yield schema["items"]
