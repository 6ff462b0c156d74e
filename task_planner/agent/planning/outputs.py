"""Checking references before anything runs, against what their steps gave or declare to give."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...base.placeholders import Reference
from ...base.text import brief, listing
from ...base.values import strings_in
from ...plan.calls import call_of
from ...plan.references import UnresolvedReference, follow, is_literal
from ...plan.step import Step
from ...schema.tools import Tool

# An MCP client may return a call's whole result. The schema describes only one field of that.
_STRUCTURED = ("structuredContent", "structured_content")
_BESIDE_IT = ("content", "isError", "is_error")
_BARE = re.compile(r"<?(?:steps\.)?(step\d+)\.(?:result|output)(?:[.\[][\w.\[\]]+)?>?")


def reference_problems(
    completed: Mapping[str, Step], steps: list[Step], tools: Mapping[str, Tool]
) -> Iterator[str]:
    """Yield a problem for each reference of `steps` that cannot lead to a value."""
    new = {step.step_id: step for step in steps}
    for step in steps:
        yield from _bare_references(step)
        call = call_of(step)
        for side in filter(None, (call, call.reverse())):
            for reference in side.sources:
                problem = None
                if done := completed.get(reference.step_id):
                    # A condition may ask whether there is a result at all.
                    if done.result is not None or step.when is None:
                        problem = _against_result(reference, done)
                elif (source := new.get(reference.step_id)) and source.action in tools:
                    is_list = source.for_each is not None and source is not step
                    problem = _against_schema(reference, tools[source.action], is_list)
                if problem:
                    yield f"Step {step.step_id}: {problem}"


def _bare_references(step: Step) -> Iterator[str]:
    """From a model, a value that is just `step1.result` was meant as a reference."""
    for name, value in step.parameters.items():
        for text in () if is_literal(name, step.literal) else strings_in(value):
            if bare := _BARE.fullmatch(text):
                yield (
                    f"Step {step.step_id}: {brief(text)} is no reference and would be passed on "
                    f"as text; a reference looks like ${{{bare[1]}.result.field}}"
                )


def _against_result(reference: Reference, source: Step) -> str | None:
    try:
        if not source.masked:
            follow(reference, source.result)
    except UnresolvedReference as error:
        return str(error)
    return None


def _against_schema(reference: Reference, tool: Tool, is_list: bool) -> str | None:
    path = reference.path
    if is_list and (problem := _missing({"type": "array"}, path, None)):
        return f"{reference.text} does not fit a loop, whose result is a list: {problem}"
    if not tool.output:
        return None
    path = path[is_list:]
    if tool.function is None and path and path[0] not in tool.output.get("properties", ()):
        if path[0] in _BESIDE_IT:
            return None
        path = path[1:] if path[0] in _STRUCTURED else path
    problem = _missing(tool.output, path, tool.output)
    return problem and f"{reference.text} does not fit what {tool.name} returns: {problem}"


def _missing(schema: Any, path: tuple[str | int, ...], root: Any, hops: int = 0) -> str | None:
    """Say why no value of the schema has that path. What cannot be told is no problem."""
    if not path or not isinstance(schema, dict) or hops > 8:
        return None
    if "$ref" in schema:
        return _missing(_target(schema["$ref"], root), path, root, hops + 1)
    if isinstance(options := schema.get("anyOf") or schema.get("oneOf"), list):
        problems = [_missing(option, path, root, hops + 1) for option in options]
        return problems[0] if all(problems) and "properties" not in schema else None
    part, rest = path[0], path[1:]
    declared = schema.get("type", "object" if "properties" in schema else None)
    kinds = declared if isinstance(declared, list) else [declared]
    if declared is None or not schema.keys().isdisjoint(("allOf", "patternProperties", "if")):
        return None
    if "array" in kinds and re.fullmatch("-?[0-9]+", str(part)):
        return None if "prefixItems" in schema else _missing(schema.get("items"), rest, root)
    if "object" not in kinds:
        return f"a value of type {' or '.join(map(str, kinds))} has no part {brief(part)}"
    fields = schema.get("properties") or {}
    # Few authors close their objects, so a list of fields counts as complete unless it says not.
    others = schema.get("additionalProperties", not fields)
    if str(part) in fields or others is not False:
        return _missing(fields.get(str(part), others), rest, root)
    return f"there is no field {brief(part)}, only {listing(list(fields)) or 'an empty object'}"


def _target(pointer: Any, root: Any) -> Any:
    for name in str(pointer).removeprefix("#").split("/")[1:]:
        root = root.get(name) if isinstance(root, dict) else None
    return root if str(pointer).startswith("#") else None
