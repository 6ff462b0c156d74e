"""A JSON Schema itself: whether it is well formed, and which of its keywords go unchecked."""

from collections.abc import Callable, Iterator
from typing import Any

from ..base.text import brief, visible
from ..errors import did_you_mean
from .patterns import compile_pattern

TYPES: dict[str, Any] = {
    "null": type(None),
    "boolean": bool,
    "integer": int,
    "number": (int, float),
    "string": str,
    "array": list,
    "object": dict,
}
_ANNOTATIONS = frozenset(
    "title description default example examples deprecated readOnly writeOnly discriminator "
    "$schema $id $comment".split()
)
_ONE_SCHEMA = "additionalProperties additionalItems propertyNames contains not if then else".split()
_SCHEMA_LISTS = "allOf anyOf oneOf prefixItems".split()
_SCHEMA_MAPS = "properties patternProperties dependentSchemas $defs definitions".split()
_COUNTS = [
    bound + what
    for bound in ("min", "max")
    for what in ("Length", "Items", "Properties", "Contains")
]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _of(kind: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind)


# Each keyword that is checked: a test of its own value, and what that test asks for.
_FORMS: dict[str, tuple[Callable[[Any], bool], str]] = {
    **dict.fromkeys(_ONE_SCHEMA, (_of(dict | bool), "a schema")),
    **dict.fromkeys(
        _SCHEMA_LISTS, (lambda v: isinstance(v, list) and v != [], "a list of schemas")
    ),
    **dict.fromkeys([*_SCHEMA_MAPS, "dependencies"], (_of(dict), "an object")),
    **dict.fromkeys(_COUNTS, (lambda v: _is_number(v) and v >= 0, "a count")),
    **dict.fromkeys(["minimum", "maximum"], (_is_number, "a number")),
    **dict.fromkeys(["exclusiveMinimum", "exclusiveMaximum"], (_of(int | float), "a number")),
    **dict.fromkeys(["uniqueItems", "nullable"], (_of(bool), "true or false")),
    **dict.fromkeys(["pattern", "$ref"], (_of(str), "a string")),
    "multipleOf": (lambda v: _is_number(v) and v > 0, "a number above 0"),
    "type": (lambda v: isinstance(v, str) or _is_names(v), "a type or a list of types"),
    "items": (_of(dict | bool | list), "a schema"),
    "enum": (_of(list), "a list"),
    "const": (_of(object), "a value"),
    "required": (lambda v: isinstance(v, bool) or _is_names(v), "a list of names"),
    "dependentRequired": (
        lambda v: isinstance(v, dict) and all(map(_is_names, v.values())),
        "an object of lists of names",
    ),
}


def follow_ref(ref: Any, root: Any) -> Any:
    """Return the schema that a local `$ref` points to, or None. Nothing is ever fetched."""
    if not isinstance(ref, str) or not (ref == "#" or ref.startswith("#/")):
        return None
    if "%" in ref:
        from urllib.parse import unquote

        ref = unquote(ref)
    target = root
    for part in ref.split("/")[1:]:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        if not isinstance(target, dict):
            return None
        target = target.get(part.replace("~1", "/").replace("~0", "~"))
    return target if isinstance(target, dict | bool) else None


def schema_problems(schema: Any) -> list[str]:
    """Return what is malformed in a schema, each with its place."""
    problems = []
    for place, part in _walk(schema, schema):
        if not isinstance(part, dict | bool):
            problems.append(f"{place or 'the schema'} must be an object, not {brief(part)}")
        elif isinstance(part, dict):
            problems += [f"{place}.{text}".lstrip(".") for text in _faults(part, schema)]
    return [visible(problem) for problem in problems]


def subschemas(schema: Any) -> Iterator[dict[str, Any]]:
    """Yield a schema and every schema in it."""
    return (part for _, part in _walk(schema, schema) if isinstance(part, dict))


def drop_nulls(schema: Any) -> None:
    """Remove keywords such as `required: null`, which is how some languages write "none"."""
    for part in subschemas(schema):
        for keyword in [k for k, v in part.items() if v is None and k in _FORMS and k != "const"]:
            del part[keyword]


def unchecked_keywords(schema: Any, root: Any = None) -> list[str]:
    """Return the keywords of a well-formed schema that the check passes over, sorted."""
    found: set[str] = set()
    root = root or schema
    for _, part in _walk(schema, root):
        if isinstance(part, dict):
            found |= part.keys() - _FORMS.keys() - _ANNOTATIONS
            if "$ref" in part and follow_ref(part["$ref"], root) is None:
                found.add("$ref")
            if "pattern" in part and not compile_pattern(part["pattern"]):
                found.add("pattern")
            if not all(map(compile_pattern, part.get("patternProperties", ()))):
                found.add("patternProperties")
            if part.get("required") is True:
                found.add("required")
    return sorted(found)


def _faults(schema: dict[str, Any], root: Any) -> Iterator[str]:
    for keyword, value in schema.items():
        if keyword in _FORMS and not _FORMS[keyword][0](value):
            yield f"{keyword} must be {_FORMS[keyword][1]}, not {brief(value)}"
        elif keyword == "type":
            for name in [value] if isinstance(value, str) else value:
                if name not in TYPES:
                    hint = did_you_mean(name.lower(), TYPES) or f"; use one of {', '.join(TYPES)}"
                    yield f"type {brief(name)} is unknown{hint}"
        elif keyword == "$ref" and value.startswith("#/") and follow_ref(value, root) is None:
            yield f"$ref {brief(value)} points to no schema"


def _walk(start: Any, root: Any) -> Iterator[tuple[str, Any]]:
    """Yield each part of a schema that should itself be a schema, with its place."""
    queue, seen = [("", start)], set()
    for place, schema in queue:
        if isinstance(schema, dict):
            if id(schema) in seen:
                continue
            seen.add(id(schema))
            queue += [(f"{place}.{name}".lstrip("."), part) for name, part in _parts(schema)]
            if target := follow_ref(schema.get("$ref"), root):
                queue.append((schema["$ref"], target))
        yield place, schema


def _parts(schema: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for keyword, value in schema.items():
        if isinstance(value, list) and keyword in (*_SCHEMA_LISTS, "items"):
            yield from ((f"{keyword}[{index}]", part) for index, part in enumerate(value))
        elif isinstance(value, dict) and keyword in (*_ONE_SCHEMA, "items"):
            yield keyword, value
        elif isinstance(value, dict) and keyword in (*_SCHEMA_MAPS, "dependencies"):
            for name, part in value.items():
                if keyword != "dependencies" or not _is_names(part):
                    yield f"{keyword}.{name}", part
