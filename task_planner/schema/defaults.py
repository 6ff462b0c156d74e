"""The values that a tool takes where a call leaves them out."""

from typing import Any

from .check import Schema, same_level


def with_defaults(value: Any, schema: Any, root: Schema) -> Any:
    """Return a value with its schema's defaults, at any depth. A default of null adds nothing."""
    if not isinstance(value, dict | list):
        return value
    for part in same_level(schema, root, value):
        if isinstance(value, list):
            value = [with_defaults(item, part.get("items"), root) for item in value]
            continue
        value = dict(value)
        for name, field in part.get("properties", {}).items():
            if name in value:
                value[name] = with_defaults(value[name], field, root)
            elif isinstance(field, dict) and field.get("default") is not None:
                value[name] = field["default"]
    return value
