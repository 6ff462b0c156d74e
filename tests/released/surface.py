"""Describes what a program can use of whichever `task_planner` is on the path.

`surface.json` is what this script prints for the released commit.
"""

import argparse
import dataclasses
import enum
import importlib
import inspect
import json
from unittest import mock

PACKAGES = [f"task_planner{name}" for name in ("", ".agent", ".cli", ".decompose")]
_PROTOCOLS = {"__bool__", "__call__", "__iter__", "__len__"}


def names():
    """Map each public name, and each of its attributes, to what is known about it."""
    found = {}
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            value, place = getattr(package, name), f"{package.__name__}.{name}"
            found[place] = _describe(value)
            if inspect.isclass(value):
                found |= _attributes(place, value, value)
    for place, sample in _samples().items():
        found |= _attributes(f"task_planner.{place}", type(sample), sample)
    return found


def _samples():
    """Objects with attributes that their class does not show, or whose class has no public name."""
    from task_planner import PlanFormatError, TaskPlanner, agent, current_step, decompose

    planner, steps = TaskPlanner(True), []
    plan = planner.create_plan("Title", "", [{"description": "Look", "action": "read_page"}])
    return {
        "TaskPlanner": planner,
        "Outcome": planner.execute_plan(plan, lambda *_: steps.append(current_step())),
        "current_step()": steps[0],
        "PlanFormatError": PlanFormatError("problem"),
        "agent.AnthropicModel": agent.AnthropicModel("name", api_key="key"),
        "agent.OpenAIModel": agent.OpenAIModel("name", api_key="key"),
        "agent.GatedMemory": agent.GatedMemory(print),
        "agent.ModelError": agent.ModelError("code", "reason"),
        "agent.ModelLeader": agent.ModelLeader(print),
        "agent.ModelWorker": agent.ModelWorker(print),
        "agent.Monitor": agent.Monitor(),
        "agent.Orchestrator": agent.Orchestrator(planner, print, {"worker": print}),
        "agent.PlanRefiner": agent.PlanRefiner(print),
        "agent.ScriptedModel": agent.ScriptedModel([]),
        "decompose.compute_closure()": decompose.compute_closure({"a": []}, ["a"]),
    }


def _attributes(place, cls, holder):
    if issubclass(cls, enum.Enum):
        return {f"{place}.{member.name}": {"value": member.value} for member in cls}
    builtin = {name for base in cls.__mro__ if _is_builtin(base) for name in dir(base)}
    fields = [f.name for f in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    return {
        f"{place}.{name}": _describe(method) if inspect.isroutine(method) else {}
        for name in sorted({*dir(holder), *fields} - builtin)
        if not name.startswith("_") or name in _PROTOCOLS
        for method in [getattr(cls, name, None)]
    }


def _is_builtin(cls):
    return cls.__module__ == "builtins"


def _describe(value):
    if not inspect.isclass(value):
        return {"async": inspect.iscoroutinefunction(value), "arguments": _arguments(value)}
    bases = [b.__name__ for b in value.__mro__[1:-1] if _is_builtin(b) or "Error" in b.__name__]
    constructors = (value.__init__, value.__new__)
    is_made_by_call = not (issubclass(value, enum.Enum) or getattr(value, "_is_protocol", False))
    if is_made_by_call and any(map(inspect.isfunction, constructors)):
        return {"bases": bases, "arguments": _arguments(value)}
    return {"bases": bases}


def _arguments(function):
    """Return `[name, kind]` for each argument, followed by its default if it has one."""
    return [
        [p.name, p.kind.name.lower(), *([] if p.default is p.empty else [_plain(p.default)])]
        for p in inspect.signature(function).parameters.values()
        if p.name != "self"
    ]


def _plain(value):
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, str) and "\n" in value:
        return "<a prompt>"  # its wording may improve
    if value is None or isinstance(value, str | int | float):
        return value
    return f"<{value.__name__}>" if hasattr(value, "__name__") else repr(value)


def commands():
    """Map each command, and each spelling of each of its flags, to what it takes."""
    top, found = _actions(), {}
    verbs = next(action.choices for action in top if action.nargs == argparse.PARSER)
    for verb in ["", *verbs]:
        actions = _actions(verb) if verb else top
        positional = [a for a in actions if not a.option_strings and a.nargs != argparse.PARSER]
        found[verb] = {
            "positional": [a.nargs or "1" for a in positional],
            "required": [a.option_strings[-1] for a in actions if a.option_strings and a.required],
        }
        for action in actions:
            for flag in action.option_strings:
                takes = {"values": action.nargs, "choices": action.choices and list(action.choices)}
                found[f"{verb} {flag}".strip()] = takes
    return found


def _actions(*words):
    from task_planner.cli import main

    with mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help:
        main([*words, "--help"])
    return print_help.call_args.args[0]._actions


def _lines(table):
    return ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())


if __name__ == "__main__":
    print(f'{{"names": {{\n{_lines(names())}\n}}, "commands": {{\n{_lines(commands())}\n}}}}')
