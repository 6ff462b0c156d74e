"""Reading the files in which mini-swe-agent, SWE-agent and OpenHands record a run.

Each format is turned into chat messages, and one function turns those into steps.
"""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from ...base.jsontext import parse_json, read_text
from ...base.text import brief, visible
from ...errors import PlanFormatError
from .trajectory import Trajectory, TrajectoryStep, commands_in, without_commands

Record = dict[str, Any]

_LISTS = ("trajectory", "messages", "history", "events")  # where a file keeps its run
_SOURCES = ("agent", "user", "environment")  # of an OpenHands event
_ROLES = ("assistant", "user", "tool", "function", "system", "developer", "exit")
_TASK_MARKS = (
    ("<pr_description>", "</pr_description>"),
    ("<issue_description>", "</issue_description>"),
    ("<issue>", "</issue>"),
    ("\nISSUE:\n", "\nINSTRUCTIONS:"),
)
_SHELL_TOOLS = frozenset("bash execute_bash run shell terminal".split())
_PYTHON_TOOLS = frozenset("execute_ipython_cell run_ipython".split())
_POSITIONAL = ("command", "path", "filename")
_REMARKS = frozenset("security_risk summary".split())  # they change nothing that a call does
_EDITOR_EVENTS = {"read": "view", "write": "create", "edit": "edit"}
_EDITOR_ARGUMENTS = frozenset(
    "command path file_text content old_str new_str insert_line view_range start end".split()
)
_BOOKKEEPING = frozenset(
    "system recall change_agent_state agent_state_changed condensation condensation_request "
    "null".split()
)
_WRITTEN_CALL = re.compile(r"<function=([\w.-]+)>")
_WRITTEN_ARGUMENT = re.compile(r"<parameter=(\w+)>(.*?)(?:</parameter>|\Z)", re.DOTALL)


def read_trajectory(path: str | os.PathLike[str]) -> Trajectory:
    """Read one recorded run of mini-swe-agent, SWE-agent or OpenHands, as JSON or JSON Lines.

    Steps are numbered from 1. A missing file raises `FileNotFoundError`, and one that holds
    no such run `PlanFormatError`.
    """
    source = visible(os.fsdecode(path))
    data = _parse(read_text(path), source)
    try:
        return _trajectory(data)
    except PlanFormatError as error:
        raise PlanFormatError(f"{source}: {error}") from None
    except RecursionError:
        raise PlanFormatError(f"{source}: it is nested too deep") from None


def _parse(text: str, source: str) -> Any:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) > 1 and all(line.lstrip().startswith("{") for _, line in lines):
        return [parse_json(line, f"{source}, line {number}") for number, line in lines]
    return parse_json(text, source)


def _trajectory(data: Any) -> Trajectory:
    if isinstance(data, list) and data and all(map(_run_in, data)):
        if len(data) > 1:
            raise PlanFormatError(f"it holds {len(data)} runs; put the one to read in its own file")
        data = data[0]
    if isinstance(data, dict) and not _run_in(data):
        keys = ", ".join(map(repr, _LISTS))
        raise PlanFormatError(f"it is no recorded run: it has no list under any of {keys}")
    records = _records(data[_run_in(data)] if isinstance(data, dict) else data)
    if any("role" in record for record in records):
        return _from_messages(records)
    if any("args" in record or record.get("source") in _SOURCES for record in records):
        return _from_messages(message for event in records for message in _event_messages(event))
    if not all("action" in record for record in records):
        raise PlanFormatError("it is no recorded run: its entries are no messages, events or steps")
    # SWE-agent keeps its steps apart, and the task in the chat that led to them.
    history = data.get("history") if isinstance(data, dict) else None
    steps = [
        TrajectoryStep(index, *(_text(r.get(key)) for key in ("thought", "action", "observation")))
        for index, r in enumerate(records, 1)
    ]
    return Trajectory(_from_messages(_records(history or [])).task, steps)


def _run_in(data: Any) -> str | None:
    """Return the key under which `data` holds a run: the first with entries, if any has."""
    keys = [key for key in _LISTS if isinstance(_record(data).get(key), list)]
    return max(keys, key=lambda key: bool(data[key]), default=None)


def _records(entries: Any) -> list[Record]:
    if not isinstance(entries, list):
        raise PlanFormatError(f"it is no recorded run: found {brief(entries)} in place of a list")
    records = []
    for number, entry in enumerate(entries, 1):
        # Early OpenHands pairs each action with its observation.
        for record in entry if isinstance(entry, list) else [entry]:
            if not isinstance(record, dict):
                raise PlanFormatError(f"entry {number} must be an object, not {brief(record)}")
            records.append(record)
    return records


def _record(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def _items(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _text(content: Any) -> str:
    """Return the words in a string, a content block or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        return _text(content.get("text") or content.get("content") or content.get("thinking"))
    return "" if content is None else str(content).strip()


def _speaker(record: Record, key: str, known: tuple[str, ...]) -> str:
    """Return who speaks, or "". An unknown name is refused: it might hide the agent's steps."""
    name = _text(record.get(key)).lower()
    if name and name not in known:
        raise PlanFormatError(f"the {key} {brief(name)} is none of {', '.join(known)}")
    return name


def _from_messages(messages: Iterable[Record]) -> Trajectory:
    prompt: list[str] = []
    turns: list[tuple[Record, list[str]]] = []  # each reply, and what came back
    for message in messages:
        role, extra = _speaker(message, "role", _ROLES), _record(message.get("extra"))
        if message.get("is_demo") or role in ("system", "developer"):
            continue
        if role == "assistant" or message.get("object") == "response":
            turns.append((message, []))
            continue
        if extra.get("interrupt_type") == "FormatError" and (not turns or turns[-1][1]):
            # mini-swe-agent 2 keeps only its complaint about a reply that it could not use.
            turns.append(({"content": extra.get("model_response")}, []))
        text = _text(message.get("content") or message.get("output"))
        if turns and not (role == "exit" and turns[-1][1]):
            turns[-1][1].append(text)
        elif role != "exit":
            prompt.append(text)
    steps = [
        _step(index, reply, "\n".join(answers).strip())
        for index, (reply, answers) in enumerate(turns, 1)
    ]
    return Trajectory(_task("\n\n".join(prompt)), steps)


def _task(prompt: str) -> str:
    """Return the issue, without the agent's standing instructions around it."""
    for opening, closing in _TASK_MARKS:
        task, closed, _ = prompt.partition(opening)[2].partition(closing)
        if closed:
            return task.strip().removeprefix("Consider the following PR description:").strip()
    return prompt.strip()


def _step(index: int, reply: Record, observation: str) -> TrajectoryStep:
    content = reply.get("content") or reply.get("output")
    said = _text(content) or _text(reply.get("reasoning_content"))
    if recorded := _recorded_action(reply, content):
        thought = _text(reply.get("thought")) or without_commands(said)
        return TrajectoryStep(index, thought, recorded, observation)
    if call := _WRITTEN_CALL.search(said):
        arguments = {key: value.strip("\n") for key, value in _WRITTEN_ARGUMENT.findall(said)}
        action = _command_line(call[1], arguments)
        return TrajectoryStep(index, said[: call.start()].strip(), action, observation)
    commands = commands_in(said)
    if len(commands) == 1:
        return TrajectoryStep(index, without_commands(said), commands[0], observation)
    if observation.startswith("<returncode>"):  # something ran, marked in a way of its own
        fenced = said.split("```")[1:-1:2]
        action = fenced[-1].split("\n", 1)[-1].strip() if fenced else said
        return TrajectoryStep(index, said, action, observation)
    return TrajectoryStep(index, said, "", observation)


def _recorded_action(reply: Record, content: Any) -> str:
    """Return the action that a reply holds apart from its text; several go on a line each."""
    if action := _text(reply.get("action")):
        return action
    parsed = _items(_record(reply.get("extra")).get("actions"))
    if action := _text([entry.get("command") for entry in parsed]):
        return action
    blocks = [item for item in _items(content) if item.get("type") in ("tool_use", "function_call")]
    calls = _items(reply.get("tool_calls")) or blocks
    return "\n".join(_call_line(_record(call.get("function")) or call) for call in calls)


def _call_line(call: Record) -> str:
    arguments = call.get("arguments") or call.get("input") or {}
    try:
        parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        parsed = None
    name = _text(call.get("name")) or "call"
    return _command_line(name, parsed if isinstance(parsed, dict) else {"arguments": arguments})


def _command_line(tool: str, arguments: Record) -> str:
    """Spell a tool call as SWE-agent does, so that one reader serves every agent."""
    if tool in _SHELL_TOOLS and _text(arguments.get("command")):
        command = arguments["command"]
        return shlex.join(map(str, command)) if isinstance(command, list) else _text(command)
    if tool in _SHELL_TOOLS and arguments.get("command") == "":
        return "wait"  # how OpenHands asks for more output of a command that still runs
    if tool in _PYTHON_TOOLS:
        code = _text(arguments.get("code"))
        return _editor_call(code) or shlex.join(["python", "-c", code])
    given = {key: value for key, value in arguments.items() if value not in (None, "")}
    words = [tool, *(str(given.pop(key)) for key in _POSITIONAL if key in given)]
    for key, value in given.items():
        if key not in _REMARKS:
            words += f"--{key}", str(value)
    return shlex.join(words)


def _editor_call(code: str) -> str:
    """Read the line of Python through which older OpenHands calls its editor."""
    from ast import literal_eval

    call = re.fullmatch(r"print\(file_editor\(\*\*(\{.*\})\)\)", code, re.DOTALL)
    try:
        return _command_line("str_replace_editor", literal_eval(call[1])) if call else ""
    except (ValueError, SyntaxError, TypeError, AttributeError, MemoryError):
        return ""


def _event_messages(event: Record) -> Iterator[Record]:
    """Turn an OpenHands event into a message, unless it is bookkeeping."""
    role = "assistant" if _speaker(event, "source", _SOURCES) in ("agent", "") else "user"
    action, observation = event.get("action"), event.get("observation")
    if "llm_message" in event:  # this branch and the next two: the SDK's events
        yield {"role": role, "content": event["llm_message"]}
    elif "tool_call" in event:
        thought = event.get("thought") or event.get("reasoning_content")
        yield {"role": "assistant", "content": thought, "tool_calls": [event["tool_call"]]}
    elif "tool_call_id" in event:
        result = observation or event.get("error") or event.get("rejection_reason")
        yield {"role": "tool", "content": result}
    elif isinstance(observation, str) and observation not in _BOOKKEEPING:
        yield {"role": "tool", "content": event.get("content")}
    elif isinstance(action, str) and action not in _BOOKKEEPING:
        arguments = _record(event.get("args"))
        if role == "assistant":
            said = arguments.get("content" if action == "message" else "thought")
            yield {"role": role, "content": said, "action": _event_action(action, arguments)}
        elif action == "message":
            yield {"role": role, "content": arguments.get("content") or event.get("message")}


def _event_action(action: str, arguments: Record) -> str:
    if action == "message":  # asking the user is an action; talking on is none
        asks = arguments.get("wait_for_response")
        return shlex.join([action, _text(arguments.get("content"))]) if asks else ""
    if action in _EDITOR_EVENTS:
        given = {key: value for key, value in arguments.items() if key in _EDITOR_ARGUMENTS}
        given["command"] = given.get("command") or _EDITOR_EVENTS[action]
        translated = _editor_call(_text(arguments.get("translated_ipython_code")))
        return translated or _command_line("str_replace_editor", given)
    if action != "think":
        arguments = {key: value for key, value in arguments.items() if key != "thought"}
    return _command_line(action, arguments)
