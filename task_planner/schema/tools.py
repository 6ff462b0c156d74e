"""The tools that a plan may call: Python functions, or OpenAI, Anthropic or MCP definitions."""

import enum
import os
import types
from collections import abc
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import (
    Annotated,
    Any,
    Literal,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

from ..base.text import brief
from ..base.values import strict_json
from ..errors import PlanFormatError
from .keywords import schema_problems

_SCHEMA_FIELDS = ("inputSchema", "input_schema", "parameters", "params_json_schema")
_JSON_TYPES: dict[Any, str] = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    **dict.fromkeys([list, tuple, set, frozenset, abc.Sequence, abc.Collection], "array"),
    **dict.fromkeys([dict, abc.Mapping, abc.MutableMapping], "object"),
}


@dataclass(frozen=True)
class Tool:
    """One tool, in the same form wherever it came from."""

    name: str
    description: str
    schema: dict[str, Any]
    function: Callable[..., Any] | None = None
    idempotent: bool = False
    # What its author says it does. "unknown": it changes something, which may be to destroy it.
    effect: Literal["read", "write", "destroy", "unknown"] | None = None
    output: dict[str, Any] | None = None  # the schema of its result, if it declares one


def load_tools(tools: Any) -> dict[str, Tool]:
    """Return the tools by name. Raise `PlanFormatError`, listing every one that is unusable.

    `tools` is a list, an MCP `tools/list` result, or a dict from names to functions.
    """
    if isinstance(listed := _field(tools, "tools"), list):
        tools = listed
    entries: list[tuple[Any, Any]]
    if isinstance(tools, Mapping) and all(callable(t) or type(t) is Tool for t in tools.values()):
        entries = list(tools.items())
    elif isinstance(tools, Iterable) and not isinstance(tools, str | bytes | Mapping):
        entries = [(None, tool) for tool in tools]
    else:
        raise PlanFormatError(
            f"tools must be a list of functions or definitions, not {brief(tools)}"
        )
    loaded: dict[str, Tool] = {}
    problems = []
    for number, (name, entry) in enumerate(entries, 1):
        try:
            tool = _load(entry, name)
        except ValueError as error:
            problems.append(f"tool {number}: {error}")
            continue
        label = f"tool {number} ({brief(tool.name)})"
        problems += [f"{label}: {problem}" for problem in schema_problems(tool.schema)]
        if loaded.setdefault(tool.name, tool) is not tool:
            problems.append(f"{label}: an earlier tool has the same name")
    if problems:
        raise PlanFormatError(*problems)
    return loaded


def _field(source: Any, *names: str) -> Any:
    """Return the first of these fields that a dict or an SDK object has set."""
    for name in names:
        value = source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)
        if value is not None:
            return value
    return None


def _load(entry: Any, name: Any) -> Tool:
    if isinstance(entry, Tool):
        return entry
    if callable(entry) and _field(entry, *_SCHEMA_FIELDS) is None:
        return _from_function(entry, name)
    definition = _field(entry, "function", "custom") if _field(entry, "name") is None else entry
    name = _checked_name(name or _field(definition, "name"), entry)
    schema = _field(definition, *_SCHEMA_FIELDS)
    if schema is None:
        # A provider's built-in tool, such as "bash_20250124", takes parameters that go unlisted.
        built_in = _field(entry, "type") not in (None, "function")
        schema = {"type": "object", "properties": {}, "additionalProperties": built_in}
    if not isinstance(schema, Mapping):
        raise ValueError(f"the schema of {brief(name)} must be an object, not {brief(schema)}")
    description = str(_field(definition, "description") or "")
    output = _field(definition, "outputSchema", "output_schema")
    output = strict_json(output) if isinstance(output, Mapping) else None
    return Tool(name, description, strict_json(schema), None, *_hints(definition), output=output)


def _checked_name(name: Any, entry: Any) -> str:
    if not isinstance(name, str) or not name.strip() or name == "<lambda>":
        raise ValueError(
            f"{brief(entry)} has no name; give a named function, a definition with a 'name', "
            "or a dict from names to functions"
        )
    return name


def _hints(source: Any) -> tuple[bool, Any]:
    """Return `idempotent` and `effect` from MCP annotations."""
    hints = _field(source, "annotations")
    reads = _field(hints, "readOnlyHint", "read_only_hint")
    destroys = _field(hints, "destructiveHint", "destructive_hint")
    effect = None
    if reads is True:
        effect = "read"
    elif isinstance(destroys, bool):
        effect = "destroy" if destroys else "write"
    elif reads is False:
        effect = "unknown"
    return _field(hints, "idempotentHint", "idempotent_hint") is True, effect


def _from_function(function: Callable[..., Any], name: Any) -> Tool:
    import functools
    import inspect

    inner = function.func if isinstance(function, functools.partial) else function
    name = _checked_name(
        name or _field(function, "__name__") or _field(inner, "__name__"), function
    )
    schema: dict[str, Any] = {"type": "object", "properties": {}, "required": []}
    schema["additionalProperties"] = False
    scope = getattr(inspect.unwrap(inner), "__globals__", {})
    signature = inspect.signature(function)
    for parameter in signature.parameters.values():
        required = parameter.default is parameter.empty
        if parameter.kind is parameter.VAR_KEYWORD:
            schema["additionalProperties"] = _annotated(parameter.annotation, scope) or True
        elif parameter.kind is parameter.POSITIONAL_ONLY and required:
            raise ValueError(f"{name} takes {parameter.name} by position only; steps pass names")
        elif parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            part = _annotated(parameter.annotation, scope)
            if parameter.default is None and part:
                part = _either([part, {"type": "null"}])
            schema["properties"][parameter.name] = part
            schema["required"] += [parameter.name] if required else []
    output = _annotated(signature.return_annotation, scope) or None
    return Tool(
        name, inspect.getdoc(inner) or "", schema, function, *_hints(function), output=output
    )


def _annotated(annotation: Any, scope: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of an annotation. One that cannot be evaluated allows any value."""
    holder = types.SimpleNamespace(__annotations__={"value": annotation})
    try:
        return _schema_of(get_type_hints(holder, scope, include_extras=True)["value"], ())
    except Exception:  # a quoted annotation is an expression, and can raise anything
        return {}


def _schema_of(kind: Any, parents: tuple[Any, ...]) -> dict[str, Any]:
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if origin is Annotated:
        notes = [note for note in arguments[1:] if isinstance(note, str)]
        return _schema_of(arguments[0], parents) | ({"description": notes[0]} if notes else {})
    if origin is Union or origin is types.UnionType:
        return _either([_schema_of(argument, parents) for argument in arguments])
    if origin is Literal:
        return {"enum": strict_json(arguments)}
    if is_typeddict(kind) and kind not in parents:
        fields = {n: _schema_of(k, (*parents, kind)) for n, k in get_type_hints(kind).items()}
        return {"type": "object", "properties": fields, "required": sorted(kind.__required_keys__)}
    if isinstance(origin, type) and issubclass(origin, enum.Enum):
        return {"enum": strict_json([member.value for member in origin])}
    if isinstance(origin, type) and issubclass(origin, os.PathLike):
        return {"type": "string"}
    if origin not in _JSON_TYPES:
        return {}
    schema: dict[str, Any] = {"type": _JSON_TYPES[origin]}
    parts = [_schema_of(argument, parents) for argument in arguments]
    if origin is tuple and parts and arguments[-1] is not Ellipsis:
        schema |= {"prefixItems": parts, "minItems": len(parts), "maxItems": len(parts)}
    elif parts and schema["type"] == "array":
        schema["items"] = parts[0]
    elif parts:
        schema["additionalProperties"] = parts[-1]
    return schema


def _either(options: list[dict[str, Any]]) -> dict[str, Any]:
    flat = [part for option in options for part in option.get("anyOf", [option])]
    distinct = [part for index, part in enumerate(flat) if part not in flat[:index]]
    return {"anyOf": distinct} if all(distinct) else {}
