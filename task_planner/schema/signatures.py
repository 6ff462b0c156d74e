"""A Python function as a tool: the schema of its signature, and values of the types it names."""

import dataclasses
import datetime
import enum
import functools
import inspect
import json
import os
import sys
import types
from collections import abc
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from ..base.text import brief
from ..base.values import find_unstorable, stored_form, strict_json
from ..errors import PermanentError
from .check import Schema, violations
from .keywords import subschemas

_JSON_TYPES: dict[Any, str] = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    **dict.fromkeys([list, tuple, set, frozenset, abc.Sequence, abc.Collection], "array"),
    **dict.fromkeys([dict, abc.Mapping, abc.MutableMapping], "object"),
}
# The classes of these modules are made from their text.
_FROM_TEXT = ("pathlib", "uuid", "decimal", "fractions", "ipaddress")
_EXTRA = "**"  # in place of the name of `**kwargs`


@dataclasses.dataclass
class Signature:
    schema: Schema
    defaults: dict[str, Any]  # not in the schema, which is sent to models
    kinds: dict[str, Any]
    output: Schema | None = None


def read_signature(function: Callable[..., Any], name: str) -> Signature:
    """Raise `ValueError` if a step cannot call the function."""
    inner = function.func if isinstance(function, functools.partial) else function
    scope = getattr(inspect.unwrap(inner), "__globals__", {})
    schema: Schema = {"type": "object", "properties": {}, "required": []}
    schema["additionalProperties"] = False
    signature, builder = Signature(schema, {}, {}), _Builder()
    declared = inspect.signature(function)
    for parameter in declared.parameters.values():
        required, kind = parameter.default is parameter.empty, _kind(parameter.annotation, scope)
        if parameter.kind is parameter.VAR_KEYWORD:
            schema["additionalProperties"] = builder.build(kind) or True
            signature.kinds[_EXTRA] = kind
        elif parameter.kind is parameter.POSITIONAL_ONLY and required:
            raise ValueError(f"{name} takes {parameter.name} by position only; steps pass names")
        elif parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            schema["properties"][parameter.name] = builder.build(kind, parameter.default)
            signature.kinds[parameter.name] = kind
            if required:
                schema["required"].append(parameter.name)
            elif (default := _as_json(parameter.default)) is not None:
                signature.defaults[parameter.name] = default
    if builder.definitions:
        schema["$defs"] = builder.definitions
    signature.output = _schema_for(_kind(declared.return_annotation, scope), is_result=True) or None
    return signature


def _schema_for(kind: Any, *, is_result: bool = False) -> Schema:
    builder = _Builder(is_result)
    schema = builder.build(kind)
    return schema | {"$defs": builder.definitions} if builder.definitions else schema


def model_schema(model: Any, **options: Any) -> Schema:
    """Return the schema of a Pydantic model, of version 2 or 1."""
    make = getattr(model, "model_json_schema", None) or model.schema
    schema: Schema = strict_json(make(**options))
    return schema


def _kind(annotation: Any, scope: dict[str, Any]) -> Any:
    try:
        return _unquoted(_evaluated(annotation, scope), scope)
    except Exception:  # a quoted annotation is an expression, and can raise anything
        return Any


def _evaluated(annotation: Any, scope: dict[str, Any]) -> Any:
    holder = types.SimpleNamespace(__annotations__={"value": annotation})
    return get_type_hints(holder, scope, include_extras=True)["value"]


def _unquoted(kind: Any, scope: dict[str, Any], seen: tuple[str, ...] = ()) -> Any:
    """Evaluate what Python 3.10's `get_type_hints` leaves as text: the name in `list["Name"]`."""
    if isinstance(kind, str):
        return Any if kind in seen else _unquoted(_evaluated(kind, scope), scope, (*seen, kind))
    if get_origin(kind) in (None, Literal):
        return kind
    before = getattr(kind, "__args__", ())
    parts = tuple(_unquoted(part, scope, seen) for part in before)
    if parts == before:
        return kind
    if isinstance(kind, types.GenericAlias):
        return types.GenericAlias(get_origin(kind), parts)
    return Union[parts] if isinstance(kind, types.UnionType) else kind.copy_with(parts)  # noqa: UP007


def _as_json(default: Any) -> Any:
    form = stored_form(default)[0]
    return None if find_unstorable(form) else form


def _is_model(kind: Any) -> bool:
    return hasattr(kind, "model_json_schema") or hasattr(kind, "parse_obj")


def _is_typed_dict(kind: Any) -> bool:
    return hasattr(kind, "__required_keys__")  # also that of typing_extensions


def _is_a(kind: Any, base: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, base)


def _fields_of(kind: Any) -> dict[str, Any]:
    """Return the types of a class's fields. One that cannot be evaluated allows any value."""
    try:
        notes = get_type_hints(kind)
    except Exception:
        notes = kind.__annotations__
    return {name: _kind(note, _scope_of(kind, name)) for name, note in notes.items()}


def _scope_of(kind: Any, field: str) -> dict[str, Any]:
    """Return the names that a field's annotation can use, where its class declares it."""
    owner = next((base for base in kind.__mro__ if field in inspect.get_annotations(base)), kind)
    return {**vars(owner), **getattr(sys.modules.get(owner.__module__), "__dict__", {})}


class _Builder:
    """Makes the schemas of one function's parameters, which share their `definitions`."""

    def __init__(self, is_result: bool = False) -> None:
        self.is_result = is_result  # which also has the fields that its class computes
        self.definitions: Schema = {}
        self._recursive: dict[Any, str] = {}  # the classes that hold themselves, and their names

    def build(self, kind: Any, default: Any = ..., parents: tuple[Any, ...] = ()) -> Schema:
        """A type that has no schema allows any value."""
        try:
            schema = self._schema_of(kind, parents)
        except Exception:  # a model makes its own schema
            return {}
        return _either([schema, {"type": "null"}]) if default is None and schema else schema

    def _schema_of(self, kind: Any, parents: tuple[Any, ...]) -> Schema:
        origin, arguments = get_origin(kind) or kind, get_args(kind)
        if origin is Annotated:
            notes = [{"description": note} for note in arguments[1:] if isinstance(note, str)]
            return self._schema_of(arguments[0], parents) | (notes[0] if notes else {})
        if origin is Literal:
            return {"enum": strict_json(arguments)}
        if _is_a(origin, enum.Enum):
            return {"enum": strict_json([member.value for member in origin])}
        if _is_a(origin, os.PathLike):
            return {"type": "string"}
        if _is_model(origin):
            return self._embed(origin)
        if _is_typed_dict(origin) or dataclasses.is_dataclass(origin):
            if origin in parents:
                name = self._recursive.setdefault(origin, f"record{len(self._recursive) + 1}")
                return {"$ref": f"#/$defs/{name}"}
            record = self._record(origin, (*parents, origin))
            if origin in self._recursive:
                self.definitions[self._recursive[origin]] = record
            return record
        parts = [self.build(argument, parents=parents) for argument in arguments]
        if origin is Union or origin is types.UnionType:
            return _either(parts)
        schema: Schema = {"type": _JSON_TYPES[origin]} if origin in _JSON_TYPES else {}
        if origin is tuple and parts and arguments[-1] is not Ellipsis:
            schema |= {"prefixItems": parts, "minItems": len(parts), "maxItems": len(parts)}
        elif parts and schema.get("type") == "array":
            schema["items"] = parts[0]
        elif parts and schema:
            schema["additionalProperties"] = parts[-1]
        return schema

    def _record(self, kind: Any, parents: tuple[Any, ...]) -> Schema:
        kinds = _fields_of(kind)
        if _is_typed_dict(kind) or self.is_result:
            fields = {name: self.build(part, parents=parents) for name, part in kinds.items()}
            return {
                "type": "object",
                "properties": fields,
                "required": sorted(getattr(kind, "__required_keys__", ())),
            }
        schema: Schema = {"type": "object", "properties": {}, "required": []}
        for name, field in inspect.signature(kind).parameters.items():
            part = self.build(kinds.get(name), field.default, parents) if name in kinds else {}
            if field.default is field.empty:
                schema["required"].append(name)
            elif (default := _as_json(field.default)) is not None:
                part = part | {"default": default}
            schema["properties"][name] = part
        return schema | {"additionalProperties": False}

    def _embed(self, model: Any) -> Schema:
        """A model's references start at its own root, so they move with it."""
        as_dumped = {"mode": "serialization", "by_alias": False} if self.is_result else {}
        schema = model_schema(model, **as_dumped)
        referring = [part for part in subschemas(schema) if str(part.get("$ref"))[0] == "#"]
        if not referring:
            return schema
        name = f"model{len(self.definitions) + 1}"
        for part in referring:
            part["$ref"] = f"#/$defs/{name}{part['$ref'][1:]}"
        self.definitions[name] = schema
        return {"$ref": f"#/$defs/{name}"}


def _either(options: list[Schema]) -> Schema:
    flat = [part for option in options for part in option.get("anyOf", [option])]
    distinct = [part for index, part in enumerate(flat) if part not in flat[:index]]
    return {"anyOf": distinct} if all(distinct) else {}


def call_converted(function: Callable[..., Any], kinds: dict[str, Any], /, **given: Any) -> Any:
    """Call a function with values of the types that it names."""
    converted = {}
    for name, value in given.items():
        try:
            converted[name] = _convert(value, kinds.get(name, kinds.get(_EXTRA)))
        except Exception as error:  # a class's own checks can raise anything
            raise PermanentError(
                f"parameter {brief(name)} does not fit its type: {error}"
            ) from None
    return function(**converted)


def _convert(value: Any, kind: Any) -> Any:
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if value is None:
        return None
    if origin is Annotated:
        return _convert(value, arguments[0])
    if origin is Union or origin is types.UnionType:
        return _convert_choice(value, arguments)
    if _is_model(origin):
        # From JSON, where even a strict model takes a date as text.
        return (getattr(origin, "model_validate_json", None) or origin.parse_raw)(json.dumps(value))
    if _is_typed_dict(origin) or dataclasses.is_dataclass(origin):
        kinds = _fields_of(origin)
        return origin(**{name: _convert(item, kinds.get(name)) for name, item in value.items()})
    if _JSON_TYPES.get(origin) == "array":
        is_fixed = origin is tuple and arguments and arguments[-1] is not Ellipsis
        each = arguments if is_fixed else (arguments or (Any,))[:1] * len(value)
        items = list(map(_convert, value, each))
        return origin(items) if origin in (tuple, set, frozenset) else items
    if _JSON_TYPES.get(origin) == "object" and arguments:
        return {_convert(k, arguments[0]): _convert(v, arguments[1]) for k, v in value.items()}
    if _is_a(origin, datetime.date | datetime.time):
        return origin.fromisoformat(value.replace("Z", "+00:00"))
    if origin in (int, float) or _is_a(origin, enum.Enum):
        return origin(value)
    return origin(str(value)) if _module_of(origin) in _FROM_TEXT else value


def _module_of(kind: Any) -> str:
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def _convert_choice(value: Any, options: tuple[Any, ...]) -> Any:
    """Return the value as the first type of a union that takes it."""
    if type(value) in options and not isinstance(value, list | dict):
        return value
    options = tuple(option for option in options if option is not type(None))
    for option in options[:-1]:
        if not violations(value, _schema_for(option)):
            with suppress(Exception):
                return _convert(value, option)
    return _convert(value, options[-1])
