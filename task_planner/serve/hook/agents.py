"""What each coding agent sends and expects, and how its settings name a hook. Data only."""

REASON = "<reason>"  # where the reason goes in an answer
COMMAND = "<command>"  # where the hook's command goes in a settings file
TIMEOUT = 30  # seconds that an agent is told to wait

Shape = dict[str, object]

# The tools that run a command line.
SHELL_TOOLS = "Bash PowerShell Shell bash powershell run_shell_command".split()
# The tools that only read files, and so need no closing event.
READING_TOOLS = """Read Grep Glob read_file read_many_files list_directory grep_search glob
    view""".split()
# The tools that change files, and the fields of which one must say which.
WRITING_TOOLS = """Write Edit MultiEdit NotebookEdit Delete write_file replace create edit
    str_replace_editor apply_patch""".split()
WRITING_FIELDS = "file_path notebook_path path command patch input".split()
# The tools that only steer the agent. One that starts a subagent lasts for all of that one's
# calls, so a record of it would make a single change of them.
STEERING_TOOLS = """Agent Task TaskCreate TaskUpdate TaskStop TodoWrite KillShell KillBash Skill
    AskUserQuestion EnterPlanMode ExitPlanMode spawn_agent wait_agent close_agent update_plan
    invoke_agent write_todos ask_user task report_intent update_todo stop_bash""".split()
# The tools of our own MCP server whose steps are only checked or saved. Each agent puts the
# server's name before them in its own way, so a field tells them from another server's namesakes.
DRAFTING_TOOLS = {"check_call": "action", "propose_plan": "steps", "revise_plan": "steps"}
# The fields that name a command's folder, and those that let it outlast its call.
FOLDER_FIELDS = ("cwd", "workdir", "working_directory", "dir_path")
BACKGROUND_FIELDS = ("run_in_background", "is_background", "detach", "async")
# With one of these, a call asks to leave the agent's sandbox, which is never the hook's to allow.
ESCAPE_FIELDS = ("dangerouslyDisableSandbox", "sandbox_permissions")

# The events before and after a call. Some name no tool, but stand for one.
OPENING_EVENTS = """PreToolUse BeforeTool preToolUse beforeShellExecution beforeMCPExecution
    beforeReadFile""".split()
CLOSING_EVENTS = """PostToolUse PostToolUseFailure AfterTool postToolUse postToolUseFailure
    afterShellExecution afterMCPExecution afterFileEdit""".split()
EVENT_TOOLS = {
    "beforeShellExecution": ("Shell", "command"),
    "afterShellExecution": ("Shell", "command"),
    "beforeReadFile": ("Read", "file_path"),
    "afterFileEdit": ("Write", "file_path"),
}


def _nested(decision: str) -> Shape:
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **_flat(decision)}}


def _flat(decision: str) -> Shape:
    return {"permissionDecision": decision, "permissionDecisionReason": REASON}


def _cursor(decision: str) -> Shape:
    return {"permission": decision, "user_message": REASON, "agent_message": REASON}


# How each kind of sender is answered. Without "ask" it cannot ask, or lets the call through if
# told to. Without "allow" it cannot be told so. Without "pass", silence is no opinion.
_ALL = ("deny", "ask", "allow")
_GEMINI: dict[str, Shape] = {
    "deny": {"decision": "deny", "reason": REASON},
    "allow": {"decision": "allow"},
    "pass": {},
}
ANSWERS: dict[str, dict[str, Shape]] = {
    "claude": {decision: _nested(decision) for decision in _ALL},
    "codex": {"deny": _nested("deny")},
    "gemini": _GEMINI | {"ask": {"decision": "ask", "reason": REASON, "systemMessage": REASON}},
    "gemini, unattended": _GEMINI,  # it would wait for an answer for ever
    "cursor": {"deny": _cursor("deny"), "allow": {"permission": "allow"}, "pass": {}},
    "cursor, before a command": {**{each: _cursor(each) for each in _ALL}, "pass": {}},
    "copilot": {decision: _flat(decision) for decision in _ALL},
    "copilot, as claude": {decision: _flat(decision) | _nested(decision) for decision in _ALL},
}
# Agents load each other's settings, so the event says who sent it, and `--agent` only where none
# of these fits. Each row has a field, the values that count (none: any), and the sender.
SENDERS = (
    ("hook_event_name", ("beforeShellExecution", "beforeMCPExecution"), "cursor, before a command"),
    ("cursor_version", (), "cursor"),
    ("toolName", (), "copilot"),
    ("conversation_id", (), "cursor"),
    ("hook_event_name", ("BeforeTool", "AfterTool"), "gemini"),
    ("turn_id", (), "codex"),
)


class Agent:
    """The settings file of a project, what a new one holds, and the entries by their event.

    `shell` is what runs the hook's command on Windows. `note` is what is left to do by hand.
    """

    def __init__(
        self,
        file: str,
        opening: dict[str, Shape],
        closing: dict[str, Shape],
        shell: str,
        blank: Shape | None = None,
        note: str = "",
    ) -> None:
        self.file, self.opening, self.closing = file, opening, closing
        self.shell, self.blank, self.note = shell, blank or {}, note
        self.is_own_file = "task-planner" in file


def _group(matcher: str, **more: object) -> Shape:
    handler = {"type": "command", "command": COMMAND, "timeout": TIMEOUT, **more}
    return {"matcher": matcher, "hooks": [handler]}


def _all_but(*tools: str) -> str:
    """Cursor splits the matchers of Claude Code at each `|`, so this pattern has none."""
    return "^" + "".join(f"(?!{tool}$)" for tool in tools) + ".*"


_CURSOR: Shape = {"command": COMMAND, "timeout": TIMEOUT}
_COPILOT: Shape = {"type": "command", "bash": COMMAND, "powershell": COMMAND, "timeoutSec": TIMEOUT}

AGENTS = {
    "claude": Agent(
        ".claude/settings.json",
        {"PreToolUse": _group("*", onFailure="block")},
        dict.fromkeys(
            ["PostToolUse", "PostToolUseFailure"], _group(_all_but("Read", "Grep", "Glob"))
        ),
        "posix",
    ),
    "codex": Agent(
        ".codex/hooks.json",
        {"PreToolUse": _group("*", onFailure="block")},
        {"PostToolUse": _group("*")},
        "cmd",
        note="Codex skips a new or changed hook until you trust it: type /hooks in Codex.",
    ),
    "gemini": Agent(
        ".gemini/settings.json",
        {"BeforeTool": _group("*", timeout=TIMEOUT * 1000)},
        {"AfterTool": _group(_all_but("read_file", "grep_search", "glob"), timeout=TIMEOUT * 1000)},
        "powershell",
        note="Gemini CLI runs a project's hooks only in a folder that you have trusted.",
    ),
    # Only the event for commands can ask, so the general one leaves commands to it.
    "cursor": Agent(
        ".cursor/hooks.json",
        {
            "beforeShellExecution": _CURSOR | {"failClosed": True},
            "preToolUse": _CURSOR | {"matcher": _all_but("Shell"), "failClosed": True},
        },
        {"afterShellExecution": _CURSOR}
        | dict.fromkeys(
            ["postToolUse", "postToolUseFailure"],
            _CURSOR | {"matcher": _all_but("Shell", "Read", "Grep")},
        ),
        "powershell",
        blank={"version": 1},
    ),
    "copilot": Agent(
        ".github/hooks/task-planner.json",
        {"preToolUse": _COPILOT},
        dict.fromkeys(["postToolUse", "postToolUseFailure"], _COPILOT),
        "posix",
        blank={"version": 1},
    ),
}
# Any of these can turn a hook off, in a project or in a home folder.
SETTINGS_FILES = (
    *(agent.file for agent in AGENTS.values()),
    *".claude/settings.local.json .codex/config.toml .copilot/hooks/task-planner.json".split(),
    "etc/gemini-cli/settings.json",
)


def filled(shape: object, texts: dict[str, str], key: str = "") -> object:
    """Return a shape with a text at each of its marks. One under the mark's key comes first."""
    if isinstance(shape, dict):
        return {name: filled(value, texts, name) for name, value in shape.items()}
    if isinstance(shape, list):
        return [filled(item, texts) for item in shape]
    return texts.get(key, texts[shape]) if isinstance(shape, str) and shape in texts else shape
