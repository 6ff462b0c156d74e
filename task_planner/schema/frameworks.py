"""Tools of LangChain, Pydantic AI and the OpenAI Agents SDK, told by their attributes.

None of those packages is imported. Each can hand a tool's error to a model as if it were the
result, and here an error stays an error.
"""

import inspect
import json
import os
import sys
from collections.abc import Callable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

from ..base.coroutines import Deferred
from ..base.values import strict_json
from ..errors import OutcomeUnknown, PermanentError
from .check import Schema
from .keywords import subschemas
from .signatures import model_schema

# Older versions of the Agents SDK give no other sign that a tool raised.
_AGENTS_ERROR = "An error occurred while running the tool. Please try again."


class Adapted(NamedTuple):
    schema: Any
    function: Callable[..., Any] | None
    is_async: bool
    hints: Any
    wants_approval: bool = False


def adapter_for(tool: Any) -> Callable[[Any], Adapted] | None:
    """Return what adapts a framework's tool, or None for anything else."""
    found = (adapt for names, adapt in _ADAPTERS if all(hasattr(tool, name) for name in names))
    return next(found, None)


class _NoAgent:
    """Stands for what only an agent's run has. A tool may take it, but cannot read it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise PermanentError(
            f"the tool reads {name!r} from the context of an agent's run, and a plan has none; "
            "pass an executor that calls it"
        )


def _langchain(tool: Any) -> Adapted:
    schema = getattr(tool, "tool_call_schema", None) or tool.args_schema  # less injected arguments
    if tool.args_schema is None and (schema is None or hasattr(tool, "func")):
        schema = {"type": "object", "properties": tool.args, "required": list(tool.args)}
    handlers = ("handle_tool_error", "handle_validation_error")
    if any(getattr(tool, name, None) for name in handlers):
        tool = tool.model_copy(update=dict.fromkeys(handlers, False))
    overrides = sum("_arun" in vars(kind) for kind in type(tool).__mro__) > 1
    is_async = bool(getattr(tool, "coroutine", overrides))
    schema = schema if isinstance(schema, Mapping) else model_schema(schema)
    function = partial(_call_langchain, tool, is_async)
    return Adapted(schema, function, is_async, getattr(tool, "metadata", None))


def _call_langchain(tool: Any, is_async: bool, /, **given: Any) -> Any:
    # `invoke` would take such parameters for a whole call, and run the `args` in them.
    plain, awaited = ("run", "arun") if given.get("type") == "tool_call" else ("invoke", "ainvoke")
    call = partial(getattr(tool, plain), given)
    if not is_async:
        return call()
    has_plain = getattr(tool, "func", True) is not None
    return Deferred(partial(getattr(tool, awaited), given), call if has_plain else None)


def _pydantic_ai(tool: Any) -> Adapted:
    return Adapted(
        tool.function_schema.json_schema,
        partial(_call_pydantic_ai, tool),
        inspect.iscoroutinefunction(tool.function),
        getattr(tool, "annotations", None),
        bool(getattr(tool, "requires_approval", False)),
    )


def _call_pydantic_ai(tool: Any, /, **given: Any) -> Any:
    schema = tool.function_schema
    try:
        named = dict(schema.validator.validate_python(given))
        if validate := getattr(tool, "args_validator", None):
            _deferred(validate(_NoAgent(), **named)).wait()
    except ValueError as error:
        raise PermanentError(str(error)) from None
    ordered: list[Any] = [_NoAgent()] if tool.takes_ctx else []
    ordered += [named.pop(name) for name in getattr(schema, "positional_fields", ())]
    ordered += named.pop(getattr(schema, "var_positional_field", None), ())
    result = tool.function(*ordered, **named)
    return _deferred(result) if inspect.isawaitable(result) else result


def _deferred(value: Any) -> Deferred:
    return Deferred(lambda: value, None if inspect.isawaitable(value) else lambda: value)


def _openai_agents(tool: Any) -> Adapted:
    schema = strict_json(tool.params_json_schema)
    if getattr(tool, "strict_json_schema", False):
        _relax(schema, getattr(tool, "__wrapped__", None))
    is_enabled = getattr(tool, "is_enabled", True) is not False
    return Adapted(
        schema,
        partial(_call_openai_agents, tool) if is_enabled else None,
        True,
        getattr(tool, "mcp_annotations", None),
        bool(getattr(tool, "needs_approval", False)),
    )


def _relax(schema: Schema, function: Any) -> None:
    """A strict schema requires even what has a default, and does not mention a default of None."""
    parameters = inspect.signature(function).parameters if callable(function) else {}
    needed = {
        name for name, parameter in parameters.items() if parameter.default is parameter.empty
    }
    for part in subschemas(schema):
        for name, field in (part.get("properties") or {}).items():
            is_nullable = {"type": "null"} in field.get("anyOf", ())
            is_optional = "default" in field or (
                is_nullable and not (part is schema and name in needed)
            )
            if is_optional and name in (part.get("required") or ()):
                part["required"].remove(name)


def _call_openai_agents(tool: Any, /, **given: Any) -> Deferred:
    return Deferred(partial(_invoke_openai_agents, tool, json.dumps(given)))


async def _invoke_openai_agents(tool: Any, arguments: str) -> Any:
    module = sys.modules.get("agents.tool_context")  # loaded, since it made the tool
    context = getattr(module, "ToolContext", SimpleNamespace)(
        context=_NoAgent(),
        tool_name=tool.name,
        tool_call_id=f"call_{os.urandom(12).hex()}",
        tool_arguments=arguments,
    )
    data = SimpleNamespace(context=context, agent=_NoAgent())
    await _guard(getattr(tool, "tool_input_guardrails", None), data, PermanentError)
    invoke = getattr(tool.on_invoke_tool, "_invoke_tool_impl", tool.on_invoke_tool)  # which raises
    data.output = await invoke(context, arguments)
    if isinstance(data.output, str) and data.output.startswith(_AGENTS_ERROR):
        raise PermanentError(data.output)
    await _guard(getattr(tool, "tool_output_guardrails", None), data, OutcomeUnknown)
    return data.output


async def _guard(guardrails: Any, data: Any, refusal: type[Exception]) -> None:
    for guardrail in guardrails or ():
        try:
            behavior = (await guardrail.run(data)).behavior
        except Exception as error:
            raise refusal(f"the guardrail {guardrail.get_name()} failed: {error}") from None
        if behavior["type"] != "allow":
            reason = behavior.get("message", "it gave no reason")
            raise refusal(f"the guardrail {guardrail.get_name()} refused: {reason}")


_ADAPTERS = (
    (("invoke", "args_schema"), _langchain),
    (("function_schema", "function"), _pydantic_ai),
    (("on_invoke_tool", "params_json_schema"), _openai_agents),
)
