"""The tools that a plan may call: functions, tools of frameworks, and JSON definitions."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal

from ..base.text import brief
from ..base.values import strict_json
from ..errors import PlanFormatError
from .defaults import with_defaults
from .keywords import drop_nulls, schema_problems, subschemas

logger = logging.getLogger(__name__)

INCOMPLETE = "the list of tools is incomplete, since it has a nextCursor; fetch its other pages"
_SCHEMA_FIELDS = (
    *("inputSchema", "input_schema", "parameters"),
    *("params_json_schema", "parameters_json_schema"),
)


@dataclass(frozen=True)
class Tool:
    """One tool, in the same form wherever it came from."""

    name: str
    description: str
    schema: dict[str, Any]
    function: Callable[..., Any] | None = None
    is_async: bool = False
    defaults: dict[str, Any] = field(default_factory=dict)  # beside those in the schema
    idempotent: bool = False
    never_repeat: bool = False  # its author says that it is not idempotent
    # What its author says it does. "unknown": it changes something, which may be to destroy it.
    effect: Literal["read", "write", "destroy", "unknown"] | None = None
    undo: Any = None  # as its author declares it, unchecked
    output: dict[str, Any] | None = None  # the schema of its result, if it declares one

    def filled(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return the parameters that a call comes to, with the tool's defaults."""
        if self.defaults:
            parameters = parameters | {
                k: v for k, v in self.defaults.items() if k not in parameters
            }
        if self._has_schema_defaults:
            parameters = with_defaults(parameters, self.schema, self.schema)
        return parameters

    def defaulted(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return the parameters that the tool's defaults add or change."""
        filled = self.filled(parameters)
        return {name: value for name, value in filled.items() if value != parameters.get(name)}

    @cached_property
    def _has_schema_defaults(self) -> bool:
        return any(part.get("default") is not None for part in subschemas(self.schema))


class Catalog(dict[str, Tool]):
    """Tools by name."""

    is_partial = False  # it is one page of a longer list


def load_tools(tools: Any) -> Catalog:
    """Return the tools by name. Raise `PlanFormatError`, listing every one that is unusable.

    `tools` is a list, an MCP `tools/list` result, a toolset, or a dict from names to functions.
    """
    loaded = Catalog()
    if isinstance(listed := _field(tools, "tools"), list | dict):
        loaded.is_partial = bool(_field(tools, "nextCursor", "next_cursor"))
        tools = listed
    problems = []
    for number, (name, entry) in enumerate(_entries(tools), 1):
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
    if loaded.is_partial:
        logger.warning(INCOMPLETE)
    return loaded


def _entries(tools: Any) -> Iterator[tuple[Any, Any]]:
    """Yield each tool, after the name that it gets if that is not its own."""
    if isinstance(tools, Mapping) and all(map(is_tool, tools.values())):
        yield from tools.items()
        return
    if (
        not isinstance(tools, Iterable)
        or isinstance(tools, str | bytes | Mapping)
        or is_tool(tools)
    ):
        raise PlanFormatError(
            f"tools must be a list of functions or definitions, not {brief(tools)}"
        )
    members = []
    for entry in tools:
        inner = _field(entry, "tools")
        if isinstance(inner, list) and _field(entry, "type") == "namespace":
            members += [(_field(entry, "name"), member) for member in inner]
        elif isinstance(inner, dict) and not (isinstance(entry, Mapping) or is_tool(entry)):
            members += [(None, member) for member in inner.values()]  # a toolset
        else:
            members.append((_field(entry, "_tool_namespace"), entry))
    uses = Counter(str(_field(entry, "name")) for _, entry in members)
    for namespace, entry in members:
        name = _field(entry, "name")
        yield f"{namespace}.{name}" if namespace and name and uses[str(name)] > 1 else None, entry


def is_tool(entry: Any) -> bool:
    """Say whether this is one tool that Python can call, rather than a definition or a list."""
    return callable(entry) or type(entry) is Tool or _adapter(entry) is not None


def _adapter(entry: Any) -> Any:
    if isinstance(entry, dict | list | tuple):
        return None
    from .frameworks import adapter_for  # late: a gate for single calls reads only JSON

    return adapter_for(entry)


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
    if _adapter(entry):
        return _from_framework(entry, _checked_name(name or _field(entry, "name"), entry))
    if callable(entry) and _field(entry, *_SCHEMA_FIELDS) is None:
        return _from_function(entry, name)
    kind = _field(entry, "type")
    definition = _field(entry, "function", "custom") if _field(entry, "name") is None else entry
    name = name or _field(definition, "name")
    if name is None and kind not in ("function", "custom", "object", "namespace"):
        name, definition = _field(entry, "server_label") or kind, entry
    name = _checked_name(name, entry)
    schema = _field(definition, *_SCHEMA_FIELDS)
    if schema is None:
        # A provider's built-in tool, such as "bash_20250124", takes parameters that go unlisted.
        built_in = kind not in (None, "function")
        schema = {"type": "object", "properties": {}, "additionalProperties": built_in}
    description = str(_field(definition, "description") or "")
    hints = _declared(definition, _field(definition, "annotations"))
    output = _field(definition, "outputSchema", "output_schema")
    output = strict_json(output) if isinstance(output, Mapping) else None
    return Tool(name, description, _checked_schema(schema, name), output=output, **hints)


def _checked_name(name: Any, entry: Any) -> str:
    if not isinstance(name, str) or not name.strip() or name == "<lambda>":
        raise ValueError(
            f"{brief(entry)} has no name; give a named function, a definition with a 'name', "
            "or a dict from names to functions"
        )
    return name


def _checked_schema(schema: Any, name: str) -> dict[str, Any]:
    if not isinstance(schema, Mapping):
        raise ValueError(f"the schema of {brief(name)} must be an object, not {brief(schema)}")
    copy: dict[str, Any] = strict_json(schema)
    drop_nulls(copy)
    return copy


def _declared(source: Any, hints: Any) -> dict[str, Any]:
    """Return the fields of a tool that its `undo` and its MCP annotations give."""
    reads = _field(hints, "readOnlyHint", "read_only_hint")
    destroys = _field(hints, "destructiveHint", "destructive_hint")
    repeats = _field(hints, "idempotentHint", "idempotent_hint")
    effect = None
    if reads is True:
        effect = "read"
    elif isinstance(destroys, bool):
        effect = "destroy" if destroys else "write"
    elif reads is False:
        effect = "unknown"
    return {
        "idempotent": repeats is True,
        "never_repeat": repeats is False,
        "effect": effect,
        "undo": _field(source, "undo") or _field(hints, "undo"),
    }


def _from_framework(entry: Any, name: str) -> Tool:
    try:
        adapted = _adapter(entry)(entry)
    except Exception as error:  # the framework makes the schema
        raise ValueError(f"the schema of {brief(name)} cannot be made: {error}") from None
    hints = _declared(entry, adapted.hints)
    if adapted.wants_approval and hints["effect"] in (None, "read"):
        hints["effect"] = "unknown"  # so that it is not approved as one that only reads
    description, schema = str(_field(entry, "description") or ""), adapted.schema
    return Tool(
        name,
        description,
        _checked_schema(schema, name),
        adapted.function,
        adapted.is_async,
        **hints,
    )


def _from_function(function: Callable[..., Any], name: Any) -> Tool:
    import inspect

    from .signatures import call_converted, read_signature

    inner = function.func if isinstance(function, partial) else function
    name = _checked_name(
        name or _field(function, "__name__") or _field(inner, "__name__"), function
    )
    signature = read_signature(function, name)
    hints = _declared(function, _field(function, "annotations") or _field(inner, "annotations"))
    is_async = any(map(inspect.iscoroutinefunction, (inner, type(inner).__call__)))
    if _field(function, "convert") is True or _field(inner, "convert") is True:
        function = partial(call_converted, function, signature.kinds)
    description = inspect.getdoc(inner) or ""
    return Tool(
        name,
        description,
        signature.schema,
        function,
        is_async,
        signature.defaults,
        output=signature.output,
        **hints,
    )
