"""What the command line is given: JSON files, step files, the signing key and Python functions."""

import importlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import reduce
from typing import Any, NamedTuple

from ..base.jsontext import MAX_FILE_BYTES, check_size, decode, parse_json, read_bytes, read_text
from ..base.lenient import parse_lenient
from ..base.text import brief
from ..engine.replies import describe
from ..engine.shell import KEY_VARIABLE
from ..errors import PlanFormatError, Refusal, did_you_mean
from ..plan import checks
from ..plan.inputs import read_declaration
from ..schema.check import violations
from ..schema.tools import is_tool

STEP_FILE: dict[str, checks.Check] = {
    "$schema": checks.text,
    "title": checks.text,
    "description": checks.text,
    "inputs": read_declaration,
    "steps": lambda steps: steps,
}


class Invalid(PlanFormatError):
    """A file could be read, but does not hold valid steps."""


class StepFile(NamedTuple):
    steps: Any
    title: str | None = None
    description: str | None = None
    inputs: dict[str, Any] | None = None


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


def read_json(path: str) -> Any:
    """Read a JSON file, or for "-" standard input."""
    return parse_lenient(_read(path), name_of(path))


def read_secret(path: str) -> Any:
    """Read a JSON object, list or string. Anything else is text, less its last line break."""
    if not (text := _read(path).rstrip("\r\n")):
        raise Refusal("usage", f"{name_of(path)} is empty, but should hold a secret result")
    with suppress(PlanFormatError):  # its message would quote the secret
        if isinstance(value := parse_json(text, path), dict | list | str):
            return value
    return text


def _read(path: str) -> str:
    if path != "-":
        return read_text(path)
    data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    check_size(len(data), name_of(path))
    return decode(data, name_of(path))


def is_plan(data: Any) -> bool:
    return isinstance(data, dict) and "task_id" in data


def step_file(data: Any) -> StepFile:
    """Take a list of steps, or an object with one. The planner checks the steps themselves."""
    if isinstance(data, list):
        return StepFile(data)
    if not isinstance(data, dict) or "action" in data or is_plan(data):
        found = "a plan" if is_plan(data) else "one step" if isinstance(data, dict) else brief(data)
        raise PlanFormatError(f"expected a list of steps, or an object with steps, not {found}")
    given = read_object(data, STEP_FILE, "steps")
    return StepFile(given["steps"], *map(given.get, ("title", "description", "inputs")))


def read_object(data: Any, known: dict[str, checks.Check], *required: str) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise PlanFormatError(f"expected an object with any of {', '.join(known)}")
    problems: list[str] = []
    given = checks.read_fields(data, known, required, problems)
    if problems:
        raise PlanFormatError(*problems)
    return given


@contextmanager
def naming(path: str, kind: type[PlanFormatError] = PlanFormatError) -> Iterator[None]:
    """Put a file's name before each problem that is found in what it held."""
    try:
        yield
    except PlanFormatError as error:
        raise kind(*(f"{name_of(path)}: {problem}" for problem in error.problems)) from None


def read_values(spellings: list[str], declared: dict[str, Any]) -> dict[str, Any]:
    """Read each `NAME=VALUE`. The value is text if its input takes that text, and else JSON."""
    values: dict[str, Any] = {}
    for spelling in spellings:
        name, equals, text = spelling.partition("=")
        if not equals or name in values:
            raise Refusal("usage", "--input takes NAME=VALUE, once for each name")
        values[name], schema = text, declared.get(name, {})
        if schema.get("type") != "string" and violations(text, schema):
            with suppress(PlanFormatError):
                values[name] = parse_json(text, name)
    return values


def read_key(path: str | None) -> str | bytes | None:
    """Return the signing key. An empty one is an error: a missing secret must not turn it off."""
    key: str | bytes | None = os.environ.get(KEY_VARIABLE)
    if path is not None:
        key = read_bytes(path)
        try:
            key = decode(key, path).rstrip("\r\n")
        except PlanFormatError:
            return key  # random bytes
    if key == "":
        raise Refusal("usage", f"{path or KEY_VARIABLE} is empty, but should hold the signing key")
    return key


def names_python(spelling: str) -> bool:
    """Tell `module:name` from the path of a file."""
    return not os.path.exists(spelling) and bool(re.fullmatch(r".+:[\w.]+(?<!\.json)", spelling))


def import_tools(spelling: str) -> Any:
    """Import a list, dict or toolset of tools, or a single one."""
    with redirect_stdout(sys.stderr):  # what a module prints would spoil the JSON
        found = _import(spelling, "--tools")
    if found is None:  # which the planner would take for "no limits"
        raise Refusal("usage", f"--tools: {spelling} is None")
    return [found] if is_tool(found) else found


def import_function(spelling: str, option: str) -> Callable[..., Any]:
    function: Callable[..., Any] = _import(spelling, option)
    if not callable(function):
        raise Refusal("usage", f"{option}: {spelling} is no function, but {brief(function)}")
    return function


def _import(spelling: str, option: str) -> Any:
    """Import `module:name`, looking in the current folder first, as `python -m` does."""
    name, _, attribute = spelling.rpartition(":")
    if not name or not attribute:
        raise Refusal("usage", f"{option} takes module:function, not {brief(spelling)}")
    folder = ""
    if name.endswith(".py"):
        folder, name = os.path.split(name.removesuffix(".py"))
    if (folder := os.path.abspath(folder)) not in sys.path:
        sys.path.insert(0, folder)
    try:
        module = importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise Refusal("usage", f"{option}: cannot import {name}: {describe(error)}") from None
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        hint = did_you_mean(attribute, dir(module))
        raise Refusal("usage", f"{option}: {name} has no {brief(attribute)}{hint}") from None
