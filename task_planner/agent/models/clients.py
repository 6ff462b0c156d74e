"""Clients for the two chat APIs that most servers speak: OpenAI's and Anthropic's."""

import json
import os
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

from ...base.arguments import require
from ...base.values import digest, strict_json
from ...errors import PlanFormatError
from .protocol import Messages, ModelError, NoRoom, OffSchema, OverLimit, Schema, Usage, room
from .transport import Endpoint, parse_address

_KEY_VARIABLES = {"openrouter.ai": ("OPENROUTER_API_KEY",)}
_LIMITS = ("max_tokens", "max_completion_tokens")
# What the SDKs take and these clients do not. As fields of a request, some would give a key away.
_SDK_ONLY = """admin_api_key config credentials data_residency http_client middleware
    on_call_finished on_retry open_telemetry profile webhook_key webhook_secret
    websocket_base_url workload_identity""".split()

# Why a model stopped short, in the words of either API, and the error for that.
_CUT_OFF = "the reply was cut off ({}); "
_OVER_LIMIT = OverLimit, "cut_off", _CUT_OFF + "raise max_tokens or ask for less"
_REFUSED = ModelError, "refused", "the model refused, or its reply was withheld ({})"
_STOPS: dict[str, tuple[type[ModelError], str, str]] = {
    "length": _OVER_LIMIT,
    "max_tokens": _OVER_LIMIT,
    "model_context_window_exceeded": (NoRoom, "cut_off", _CUT_OFF + "the context is full"),
    "pause_turn": (ModelError, "cut_off", _CUT_OFF + "the server paused it"),
    "content_filter": _REFUSED,
    "refusal": _REFUSED,
    "schema_enforcement_failed": (OffSchema, "refused", "the reply missed the schema ({})"),
    "error": (ModelError, "server", "the server broke off the reply ({})"),
}
# The keywords that both APIs can enforce while the model writes.
_STRICT_KEYWORDS = frozenset(
    "type properties required additionalProperties items anyOf enum const description title "
    "$defs $ref".split()
)
_SCHEMA_COMPLAINT = re.compile("schema|response_format|output_config|grammar", re.IGNORECASE)
_FULL_CONTEXT = re.compile("context.(length|size|window)|(prompt|input) is too long", re.IGNORECASE)
_counting = threading.Lock()


class _Client(ABC):
    _url_variable: str
    _key_variables: tuple[str, ...]
    _header_settings: Mapping[str, tuple[str, str]]  # an SDK's keyword: its header and variable
    _default_url: str
    _path: str
    _headers: Mapping[str, str] = {}
    _defaults: Mapping[str, Any] = {}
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
        options = {name: value for name, value in options.items() if value is not None}
        if api_key is not None and "auth_token" in options:
            raise PlanFormatError("give api_key or auth_token, not both")
        api_key = options.pop("auth_token", api_key)
        if not isinstance(api_key, str | None):
            raise PlanFormatError("api_key must be a string")
        if base_url is None:
            base_url = os.environ.get(self._url_variable) or self._default_url
        query = _merged(options, "default_query", "extra_query")
        address = parse_address(base_url, self._path, query)
        # What the caller never named does not cross a network in the clear.
        ambient: Mapping[str, str] = os.environ if address.encrypted or address.loopback else {}
        if api_key is None:
            names = _KEY_VARIABLES.get(address.host, self._key_variables)
            api_key = next(filter(None, (ambient.get(name, "").strip() for name in names)), "")
        sent = dict(self._headers)
        if api_key.strip():
            sent["Authorization"] = f"Bearer {api_key.strip()}"
        for keyword, (header, variable) in self._header_settings.items():
            if value := options.pop(keyword, ambient.get(variable, "").strip()):
                sent[header] = value
        options["headers"] = {} if headers is None else headers
        sent |= _merged(options, "default_headers", "headers", "extra_headers")
        self._endpoint = Endpoint(address, sent, timeout, max_retries)
        self._options = {**self._defaults, **_checked(options)}
        self._refused_schemas: set[str] = set()
        self.model = model
        self.usage = Usage()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.model!r} at {self._endpoint.address.shown}>"

    def __call__(self, messages: Messages, schema: Schema | None = None) -> str:
        """Return the model's whole reply, or raise `ModelError`. `schema` is not checked."""
        reply = self._ask_in_any_way(messages, schema)
        self._count(reply.get("usage"))
        try:
            text, stop, detail = self._read(reply)
            stopped = _STOPS.get(stop)
        except (LookupError, TypeError, AttributeError):
            found = self._endpoint.quote(json.dumps(reply, ensure_ascii=False))
            raise ModelError("bad_reply", f"{self!r} got no chat reply: {found}") from None
        if stopped:
            kind, code, message = stopped
            if kind is OverLimit and self._options.keys().isdisjoint(_LIMITS):
                kind = NoRoom
            raise kind(code, message.format(self._endpoint.quote(str(detail or stop))))
        if not text.strip():
            raise ModelError("empty", "the model's reply holds no text")
        return text

    def _ask_in_any_way(self, messages: Messages, schema: Schema | None) -> dict[str, Any]:
        """Have the server enforce the schema, or else give it in words, from then on."""
        if not schema:
            return self._ask(messages, None)
        name = digest(schema)
        if name not in self._refused_schemas:
            try:
                return self._ask(messages, schema)
            except ModelError as error:
                if not _is_about_the_schema(error):
                    raise
        reply = self._ask(_with_schema_in_words(messages, schema), None)
        self._refused_schemas.add(name)
        return reply

    def _body(self) -> dict[str, Any]:
        body = {"model": self.model, **self._options}
        return body | {name: body[name] * room.get() for name in _LIMITS if name in body}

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
    for OpenRouter). The SDK's keywords for headers and the query work as they do there. Others
    become fields of each request, and `usage` counts tokens.
    A bad setting raises `PlanFormatError`; a call raises `ModelError`.
    """

    _url_variable = "OPENAI_BASE_URL"
    _key_variables = ("OPENAI_API_KEY",)
    _header_settings = {
        "organization": ("OpenAI-Organization", "OPENAI_ORG_ID"),
        "project": ("OpenAI-Project", "OPENAI_PROJECT_ID"),
    }
    _default_url = "https://api.openai.com/v1"
    _path = "/chat/completions"
    _input_counts = ("prompt_tokens",)
    _output_count = "completion_tokens"
    _renames_limit = False

    def _ask(self, messages: Messages, schema: Schema | None) -> dict[str, Any]:
        body = {**self._body(), "messages": messages}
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

    `base_url` and `api_key` default to ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY, or else
    ANTHROPIC_AUTH_TOKEN. The SDK's keywords for headers and the query work as they do there.
    Others become fields of each request, and `usage` counts tokens.
    A bad setting raises `PlanFormatError`; a call raises `ModelError`.
    """

    _url_variable = "ANTHROPIC_BASE_URL"
    _key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    _header_settings = {
        "workspace_id": ("anthropic-workspace-id", ""),
        "user_profile_id": ("anthropic-user-profile-id", ""),
    }
    _default_url = "https://api.anthropic.com"
    _path = "/v1/messages"
    _headers = {"anthropic-version": "2026-10-21"}
    _defaults = {"max_tokens": 8192}  # the API wants a limit
    _input_counts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    _output_count = "output_tokens"

    def _ask(self, messages: Messages, schema: Schema | None) -> dict[str, Any]:
        body = self._body()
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


def _merged(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Take out several dicts as one. An error quotes no value, since that may be a key."""
    merged: dict[str, Any] = {}
    for name in names:
        if not isinstance(given := options.pop(name, {}), Mapping):
            raise PlanFormatError(f"{name} must be a dict of strings")
        merged |= given
    return merged


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    if foreign := [name for name in _SDK_ONLY if name in options]:
        raise PlanFormatError(
            f"{foreign[0]} is a setting of the SDK that this client lacks; wrap the SDK in a "
            "function, or use extra_body for a request field of that name"
        )
    if isinstance(options.get("extra_body"), Mapping):  # the SDKs' name for further fields
        options.update(options.pop("extra_body"))
    if options.get("stream") or "messages" in options:
        raise PlanFormatError("stream and messages cannot be set: a call returns one whole reply")
    try:
        return {name: strict_json(value) for name, value in options.items() if value is not None}
    except ValueError as error:
        raise PlanFormatError(f"a request field {error}") from None


def _is_about_the_schema(error: ModelError) -> bool:
    """A full context may name the schema as a part of it, and words would only add to that."""
    named = _SCHEMA_COMPLAINT.search(error.reason) and not _FULL_CONTEXT.search(error.reason)
    return error.status in (400, 422) and bool(named)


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
