"""The commands, their options and their help. Only `dispatch` imports this, as argparse is slow."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from .. import __version__
from ..base.text import brief, visible
from ..engine.shell import KEY_VARIABLE
from ..errors import did_you_mean
from . import agents, hooking, mcp, reviewing, running, serving, splitting, undoing, watching
from .advice import program
from .invocation import Invocation

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_CENTURY = 36_500 * _UNITS["d"]


def _seconds(text: str) -> float:
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([smhd]?)", text)
    if not match or not 0 < float(match[1]) * _UNITS[match[2]] < _CENTURY:
        raise argparse.ArgumentTypeError(f"{brief(text)} is no time such as 90s, 15m, 2h or 7d")
    return float(match[1]) * _UNITS[match[2]]


def _count(text: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,17}", digits := re.sub("[,_]", "", text)):
        raise argparse.ArgumentTypeError(f"{brief(text)} is no whole number above 0")
    return int(digits)


def _port(text: str) -> int:
    if not re.fullmatch("[0-9]{1,5}", text) or int(text) > 65_535:
        raise argparse.ArgumentTypeError(f"{brief(text)} is no port from 0 to 65535")
    return int(text)


def _name(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("must not be empty")
    return text


def _output(text: str) -> str:
    if text == "-":
        raise argparse.ArgumentTypeError("a plan needs a file, to keep its journal beside it")
    return _name(text)


Argument = tuple[list[str], dict[str, Any]]


def _value(spelling: str, help: str, **more: Any) -> Argument:
    """Take "PLAN", "--by NAME" or "-o --output PLAN"."""
    *names, placeholder = spelling.split()
    return names or [placeholder.lower()], {"metavar": placeholder, "help": help, **more}


def _flag(names: str, help: str) -> Argument:
    return names.split(), {"action": "store_true", "help": help}


_PLAN = _value("PLAN", "the plan file", type=_name)
_STEPS = _value("STEPS", "a JSON list of steps, or {title, description, steps}; - reads stdin")
_ALL = _flag("--all", "leave nothing out: show long values, and every step of a large plan")
_FORCE = _flag("--force", "replace the file even if it has been run, or is no plan")
_FORCE_UNDO = _flag("--force", "also restore paths that have changed since; they are kept")
_OUTPUT = _value("-o --output PLAN", "the plan file to write", type=_output, required=True)
_BY = _value("--by NAME", "who decides (default: your login name)", type=_name)
_SSH_KEY = _value(
    "--ssh-key FILE", "sign with this private key, or public key in the agent", type=_name
)
_JSON = _flag("--json", "print the result as JSON")
_POLICY = _value("--policy FILE", "a policy, as JSON")
_HERE = {"nargs": "?", "const": ".", "type": _name}
_SETTINGS = [
    _POLICY,
    _value("--tools FILE", "tool definitions as JSON, or Python tools as MODULE:NAME"),
    _value("--key-file FILE", f"the signing key; without this, it is {KEY_VARIABLE} if set"),
    _value("--workspace DIR", "record what steps change in this folder, so that it can be undone"),
    _value(
        "--workspace-exclude GLOB", "leave this out too; may repeat", action="append", default=[]
    ),
]
_EXECUTORS = [
    _flag("--shell", "run steps whose action is shell"),
    _value("--executor MODULE:FUNCTION", "call function(action, parameters) for each step"),
]
_SECRET = _value(
    "--secret STEP=FILE",
    "the result of a secret step that an earlier run had; - reads stdin",
    action="append",
)
_RUNNING = [
    *_EXECUTORS,
    _flag("--dry-run", "say what would be called, and call nothing"),
    _flag("--keep-going", "after a failure, run the steps that do not depend on it"),
    _value("--workers N", "run this many independent steps at once", type=_count),
    _value("--input NAME=VALUE", "the value of one of the plan's inputs", action="append"),
    _flag("--rollback-on-error", "undo what was done if a step fails"),
]
_MODEL = [
    _value("--model MODEL", "openai:NAME, anthropic:NAME, or module:function"),
    _value("--base-url URL", "the server, such as Ollama, llama.cpp or OpenRouter"),
    _value("--config FILE", "JSON with the model, its options and the refiner's template"),
]

# For each command: what it does, its examples, and its arguments.
_COMMANDS: dict[Callable[[Invocation], int], tuple[str, list[str], list[Argument]]] = {
    reviewing.new: (
        "make a plan from steps, or a fresh copy of a plan",
        ["steps.json -o plan.json"],
        [_STEPS, _OUTPUT, _FORCE, *_SETTINGS],
    ),
    reviewing.check: (
        "list the findings on plans, step files or a command",
        ["steps.json plan.json --strict", "--command 'git push --force'"],
        [
            (["files"], {"metavar": "FILE", "nargs": "*", "help": "a plan or a step file"}),
            _value("--command TEXT", "check one shell command, without running it"),
            _flag("--strict", "fail on warnings too"),
            *_SETTINGS,
        ],
    ),
    reviewing.show: (
        "show the review screen",
        ["plan.json", "plan.json --format markdown", "plan.json --format html"],
        [
            _PLAN,
            _value(
                "--format FORMAT", "text, markdown or html", choices=["text", "markdown", "html"]
            ),
            _ALL,
            *_SETTINGS,
        ],
    ),
    reviewing.approve: (
        "show the plan, and approve it if yes is typed",
        [
            "plan.json",
            "plan.json --yes --by ci --expires-in 2h",
            "plan.json --ssh-key ~/.ssh/id_ed25519",
        ],
        [
            _PLAN,
            _flag("-y --yes", "do not ask"),
            _BY,
            _SSH_KEY,
            _value("--expires-in TIME", "seconds, or such as 15m, 2h or 7d", type=_seconds),
            _value("--seen DIGEST", "refuse unless the report has this digest, from show --json"),
            _ALL,
            *_SETTINGS,
        ],
    ),
    reviewing.reject: (
        "void a plan's approvals, until it is revised or approved again",
        ["plan.json --comment 'keep the logs of May'"],
        [_PLAN, _value("--comment TEXT", "why, for its author", default=""), _BY, *_SETTINGS],
    ),
    serving.serve: (
        "review and decide on the plans of a folder in a browser",
        ["plans/", "plans/ --port 8765 --policy policy.json --ssh-key ~/.ssh/id_ed25519"],
        [
            _value("FOLDER", "the folder of plan files", type=_name),
            _value("--port N", "on 127.0.0.1 (default: any free one)", type=_port, default=0),
            _BY,
            _SSH_KEY,
            *_SETTINGS,
        ],
    ),
    running.run: (
        "run an approved plan, or resume it",
        ["plan.json --shell", "plan.json --executor tools:execute --workers 4"],
        [
            _PLAN,
            *_RUNNING,
            _SECRET,
            _value(
                "--as FILE",
                "keep the plan unrun, and this run in FILE",
                type=_output,
                dest="save_as",
            ),
            *_SETTINGS,
        ],
    ),
    watching.status: (
        "show how far a plan is, or which plans of a folder need a person",
        ["plan.json", "plans/"],
        [_value("PLAN", "the plan file, or a folder of them", type=_name), _ALL, *_SETTINGS],
    ),
    watching.log: (
        "show the audit trail, and verify its chain",
        ["plan.json --json"],
        [_PLAN, _ALL, *_SETTINGS],
    ),
    running.resolve: (
        "say whether an unknown or failed step took effect",
        ["plan.json step2 --done --result '{\"id\": 7}'", "plan.json step2 --not-done"],
        [
            _PLAN,
            _value("STEP", "the step's id, or its number"),
            _flag("--done", "it took effect, and never runs again"),
            _flag("--not-done", "it did not, and may run again"),
            _value("--result JSON", "the result that later steps refer to"),
            _BY,
            *_SETTINGS,
        ],
    ),
    running.rollback: (
        "take the steps back, last step first",
        ["plan.json --shell", "plan.json --workspace . --dry-run"],
        [
            _PLAN,
            *_EXECUTORS,
            _SECRET,
            _flag("--dry-run", "say what would be called and restored, and do neither"),
            _FORCE_UNDO,
            *_SETTINGS,
        ],
    ),
    undoing.changes: (
        "list what a plan changed in its workspace, or all changes on record",
        ["plan.json --patch", "--workspace project"],
        [
            _value("PLAN", "the plan file", type=_name, nargs="?"),
            _flag("--patch", "show a unified diff, with credentials masked"),
            _flag("--all", "list every path of each change"),
            *_SETTINGS,
        ],
    ),
    undoing.undo: (
        "take back a change of the workspace",
        ["", "12 --since --workspace project"],
        [
            _value(
                "ID", "the number that the changes command shows (default: the latest)", nargs="?"
            ),
            _flag("--since", "take back all later changes too"),
            _FORCE_UNDO,
            *_SETTINGS,
        ],
    ),
    reviewing.cancel: (
        "end a plan for good",
        ["plan.json --reason 'no longer needed'", "plan.json --wait 5m"],
        [
            _PLAN,
            _value("--reason TEXT", "for the audit trail", default=""),
            _value("--wait TIME", "stop a run too, and wait this long for it", type=_seconds),
            _BY,
            *_SETTINGS,
        ],
    ),
    reviewing.revise: (
        "replace the steps that are not completed",
        ["plan.json better-steps.json"],
        [_PLAN, _STEPS, *_SETTINGS],
    ),
    reviewing.diff: (
        "show what differs between two plans",
        ["old.json new.json"],
        [_value("OLD", "a plan file"), _value("NEW", "a plan file"), *_SETTINGS],
    ),
    hooking.hook: (
        "guard the tool calls of a coding agent, and record what they change",
        ["--agent claude --workspace --install", "--agent claude --uninstall"],
        [
            _value("--agent NAME", "claude, codex, gemini, cursor or copilot", required=True),
            _value("--install FOLDER", "add the hook to this project's settings", **_HERE),
            _value("--uninstall FOLDER", "take it out again", **_HERE),
            _value(
                "--workspace DIR",
                "record each call's changes in this folder (default: the project), for undo",
                nargs="?",
                const="",
                dest="root",
            ),
            _value(
                "--workspace-exclude GLOB",
                "leave this out too; may repeat",
                action="append",
                default=[],
                dest="excluded",
            ),
            _flag("--allow-reads", "let calls that only read pass without the agent's own prompt"),
            _POLICY,
        ],
    ),
    mcp.mcp: (
        "serve an agent over stdio: it proposes plans, and runs approved ones",
        ["plans/ --shell --workspace .", "plans/ --tools tools:TOOLS --policy policy.json"],
        [_value("FOLDER", "where the plans are kept", type=_name), *_RUNNING, *_SETTINGS],
    ),
    agents.draft: (
        "have a model draft a plan for a goal",
        ["'Tidy the logs' -o plan.json --tools tools.json --model openai:NAME"],
        [
            _value("GOAL", "what the plan is to do", type=_name),
            _OUTPUT,
            *_MODEL,
            _FORCE,
            *_SETTINGS,
        ],
    ),
    agents.replay: (
        "show the phases and signals of an agent's recorded run",
        ["run.traj.json --verbose", "run.traj.json --model anthropic:NAME --min-steps 10"],
        [
            _value("FILE", "a run of mini-swe-agent, SWE-agent or OpenHands"),
            _value("--min-steps N", "steps between two refinements (default: 5)", type=_count),
            _flag("-v --verbose", "show every step, and each refinement's analysis"),
            *_MODEL,
        ],
    ),
    splitting.decompose: (
        "split a folder into subplans that each fit a context",
        ["src --max-tokens 50000", "src -o plan.json --action review_files"],
        [
            _value("DIR", "the folder to split", type=_name),
            _value("-o --output PLAN", "write a plan with a step for each leaf", type=_output),
            _value("--action NAME", "the steps' action (default: review_files)", type=_name),
            _flag("--with-imports", "also give each step the files that it imports from others"),
            _value("--exclude PATTERN", "leave out, as in .gitignore; may repeat", action="append"),
            _value("--strategy NAME", "dependency, directory, language or size"),
            _value("--max-tokens N", "in a subplan (default: 100,000)", type=_count),
            _value("--max-files N", "in a subplan (default: 500)", type=_count),
            _value("--min-files N", "fewer that fit are not split (default: 10)", type=_count),
            _value("--max-depth N", "of the tree (default: 4)", type=_count),
            _flag("--all", "list each leaf's files and imports, and all that was left out"),
            _FORCE,
            *_SETTINGS,
        ],
    ),
}

_EPILOG = """\
examples:
  {0} new steps.json -o plan.json
  {0} approve plan.json
  {0} run plan.json --shell
  {0} run --help

exit codes:
  0 success, 1 invalid or failed, 2 usage or unreadable input,
  3 a person is needed (approval, review, lock)"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # With abbreviations, `--key SECRET` would be taken for `--key-file`.
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, formatter_class=formatter, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {visible(message)}\nSee {self.prog} --help.\n")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Raise `SystemExit` after help, or after a mistake."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = _Parser(
        prog=program(),
        description="Check, approve, run, resume and undo the plans that AI agents propose.",
        epilog=_EPILOG.format(program()),
    )
    parser.add_argument("--version", action="version", version=f"task-planner {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    named = [function for function in _COMMANDS if [function.__name__] == words[:1]]
    for function in named or _COMMANDS:  # setting up all of them is slow
        purpose, examples, arguments = _COMMANDS[function]
        name = function.__name__
        epilog = "".join(f"\n  {program()} {name} {example}" for example in examples)
        command = commands.add_parser(
            name, help=purpose, description=f"{purpose.capitalize()}.", epilog=f"examples:{epilog}"
        )
        command.set_defaults(function=function, verb=name)
        for names, settings in [*arguments, _JSON]:
            command.add_argument(*names, **settings)
    if not words:
        parser.exit(2, parser.format_help())
    if words[0] not in commands.choices and not words[0].startswith("-"):
        parser.error(f"no command {brief(words[0])}{did_you_mean(words[0], commands.choices)}")
    given, unknown = parser.parse_known_args(words)
    if unknown:
        # Only the first is named, and without its value, which may be a key.
        word = unknown[0].partition("=")[0]
        if words[0] not in commands.choices:
            parser.error(f"the command comes first, and {brief(word)} after it")
        command = commands.choices[words[0]]
        options = re.findall(r"--[\w-]+", command.format_usage())
        command.error(f"unexpected argument {brief(word)}{did_you_mean(word, options)}")
    return given
