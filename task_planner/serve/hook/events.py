"""One event of any agent, in one form."""

import json
import os

from ...base.hints import Any
from ...base.text import brief
from ...errors import PlanFormatError
from . import agents

MAX_EVENT_BYTES = 2**26


class Event:
    """Raises `PlanFormatError` if it cannot be read. No message quotes it, as it may hold keys."""

    def __init__(self, data: bytes, agent: str) -> None:
        self._fields = fields = _parse(data)
        name = self._text("hook_event_name")
        self.sender = _sender(fields, agent)
        self.tool = self._text("tool_name", "toolName")
        # Copilot names no event.
        is_over = not name and any(fields.get(each) is not None for each in ("toolResult", "error"))
        self.closes = is_over or name in agents.CLOSING_EVENTS
        self.opens = not self.closes and (not name or name in agents.OPENING_EVENTS)
        self.parameters: dict[str, Any] = {}
        self.folder = self._folder()
        if name in agents.EVENT_TOOLS:
            self.tool, field = agents.EVENT_TOOLS[name]
            self.parameters = {field: fields.get(field)}
        elif self.tool and not (self.opens or self.closes):
            raise PlanFormatError(f"the hook does not know the event {brief(name)}")
        elif self.opens or self.closes:
            self.parameters = self._parameters()
        if self.opens:
            self._require_whole()

    @property
    def command(self) -> str:
        """The command line, if the call is one."""
        command = self.parameters["command"] if self.tool in agents.SHELL_TOOLS else ""
        return " ".join(command) if isinstance(command, list) else str(command)

    @property
    def project(self) -> str:
        """The folder that the agent was opened in, as far as can be told."""
        roots = self._fields.get("workspace_roots")
        if isinstance(roots, list) and roots and isinstance(roots[0], str):
            return roots[0]
        folder, project = self._text("cwd") or os.getcwd(), os.environ.get("CLAUDE_PROJECT_DIR")
        return project if project and folder.startswith(os.path.join(project, "")) else folder

    @property
    def escapes_record(self) -> bool:
        """The call runs on another machine, or may go on after its closing event."""
        elsewhere = self._fields.get("tool_target_is_remote") or self.tool == "Monitor"
        flags = map(self.parameters.get, agents.BACKGROUND_FIELDS)
        return bool(elsewhere) or any(flags) or self.parameters.get("mode") == "async"

    @property
    def session(self) -> str:
        return self._text("session_id", "sessionId", "conversation_id")

    @property
    def call_id(self) -> str:
        return self._text("tool_use_id")

    def _text(self, *names: str) -> str:
        values = map(self._fields.get, names)
        return next((value for value in values if value and isinstance(value, str)), "")

    def _folder(self) -> str:
        return os.path.abspath(self._text("cwd") or self.project).replace(os.sep, "/")

    def _parameters(self) -> dict[str, Any]:
        given = self._fields.get("tool_input", self._fields.get("toolArgs"))
        if isinstance(given, str) and given.lstrip().startswith("*** Begin Patch"):
            return {"patch": given}
        if isinstance(given, str) and given.lstrip().startswith("{"):
            return _parse(given.encode(errors="replace"), "the tool's input")
        if given is None or isinstance(given, dict):
            return given or {}
        if isinstance(given, str) and self.tool not in agents.SHELL_TOOLS:
            return {"input": given}  # a tool that takes free text
        raise PlanFormatError("the tool's input is no JSON object")

    def _require_whole(self) -> None:
        """A call whose fields have other names than expected must not pass as an empty one."""
        if not self.tool:
            raise PlanFormatError("the event names no tool")
        if self.tool in agents.SHELL_TOOLS:
            command = self.parameters.get("command")
            words = command if isinstance(command, list) else [command]
            if not all(isinstance(word, str) for word in words):
                raise PlanFormatError(f"the call of {self.tool} has no command")
        elif self.tool in agents.WRITING_TOOLS:
            values = map(self.parameters.get, agents.WRITING_FIELDS)
            if not any(value and isinstance(value, str) for value in values):
                raise PlanFormatError(f"the call of {self.tool} names no file")


def _parse(data: bytes, what: str = "the event") -> dict[str, Any]:
    if len(data) > MAX_EVENT_BYTES:
        raise PlanFormatError(f"{what} is larger than the limit of 64 MiB")
    if not data.strip():
        raise PlanFormatError(f"{what} is empty; an agent sends it as JSON on standard input")
    try:
        found = json.loads(data)  # which also takes UTF-16 and a byte order mark
    except (ValueError, RecursionError) as error:
        raise PlanFormatError(f"{what} is not valid JSON: {error}") from None
    if not isinstance(found, dict):
        raise PlanFormatError(f"{what} is no JSON object")
    return found


def _sender(fields: dict[str, Any], agent: str) -> str:
    for field, values, sender in agents.SENDERS:
        if field in fields and (not values or fields[field] in values):
            return "gemini, unattended" if sender == "gemini" and _is_unattended() else sender
    # From the settings of Claude Code, Copilot sends that one's fields, and adds the time.
    is_copilot = agent == "copilot" or (agent == "claude" and "timestamp" in fields)
    return "copilot, as claude" if is_copilot else agent


def _is_unattended() -> bool:
    """Say whether Gemini CLI started this process, and has nobody to ask."""
    if "GEMINI_SESSION_ID" not in os.environ:
        return False
    try:
        os.close(os.open("CONIN$" if os.name == "nt" else "/dev/tty", os.O_RDONLY))
    except OSError:
        return True
    return "true" in (os.environ.get("CI"), os.environ.get("GITHUB_ACTIONS"))
