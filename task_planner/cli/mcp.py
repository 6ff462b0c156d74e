"""The command `mcp`, and what its server is handed."""

import glob
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..base.places import require_wing
from ..engine.shell import KEY_VARIABLE
from ..errors import Refusal
from ..lifecycle.outcome import Outcome
from ..plan.plan import TaskPlan
from ..planner import TaskPlanner
from ..render.commands import quoted
from . import advice, exits
from .executors import Runner, Stop, manner_of, stopping_on_signals
from .inputs import read_values
from .invocation import Invocation

if TYPE_CHECKING:
    from ..serve.mcp.wire import Wire

_PASSED_ON = ("PYTHONPATH", "TASK_PLANNER_STATE")  # a client may set them for the server alone


def take_streams() -> "Wire":
    """This comes before all else, since the module of `--tools` may print as it is imported."""
    require_wing("serve/mcp")
    from ..serve.mcp.wire import Wire

    return Wire()


def mcp(call: Invocation) -> int:
    from ..serve.mcp.server import Server
    from ..serve.mcp.tools import Tools

    folder, stop = os.path.realpath(os.path.expanduser(call.arguments.folder)), Stop()
    _keep_out_of_workspace(call, folder)
    host = _Host(call)
    if host.has_shell and (tools := call.context.tools) and "shell" not in tools:
        call.console.err.say(
            '--shell has no effect until --tools lists {"type": "shell"}.', "warning"
        )
    os.makedirs(folder, exist_ok=True)
    with stopping_on_signals(stop):
        Server(call.arguments.wire, Tools(folder, host), stop).serve()
    return exits.SUCCESS


def _keep_out_of_workspace(call: Invocation, folder: str) -> None:
    """Or a rollback would take back what was proposed, approved or rejected during a step."""
    if call.workspace and folder.startswith(os.path.join(root := call.workspace.root, "")):
        inside = os.path.relpath(folder, root).replace(os.sep, "/")
        call.arguments.workspace_exclude = [
            *call.arguments.workspace_exclude,
            f"./{glob.escape(inside)}",
        ]
        call.use_workspace(root)


class _Host:
    def __init__(self, call: Invocation) -> None:
        self.planner, self.has_shell = call.planner, call.arguments.shell
        self.load_to_change = call.load_to_change
        self._call, self._runner = call, Runner(call)
        self._program = _whole_program()
        self.require_executor = self._runner.require_executor
        self._runner.choose()  # a mistake in these options should show at the start
        read_values(call.arguments.input or [], {})

    def drive(
        self, planner: TaskPlanner, plan: TaskPlan, path: str, *, undo: bool, **options: Any
    ) -> Outcome:
        given = self._call.arguments
        options["dry_run"] |= given.dry_run
        if not undo:
            fixed = read_values(given.input or [], plan.inputs)
            for name in fixed.keys() & plan.inputs.keys():
                if options["inputs"].setdefault(name, fixed[name]) != fixed[name]:
                    raise Refusal("invalid", f"the server sets the input {name}; leave it out")
            options |= manner_of(self._call)
        if not options["dry_run"]:
            self.require_executor(plan, undo=undo)
        return self._runner.drive(planner, path, undo=undo, **options)

    def commands(
        self, plan: TaskPlan, path: str, *, undo: bool, force: bool
    ) -> Iterator[tuple[str, str]]:
        call = self._call
        ways = advice.next_commands(call.arguments, call.context, plan, path, undo=undo)
        for purpose, words in ways:
            if force and words[0] == "rollback":
                purpose, words = "To restore those paths too:", [*words, "--force"]
            if call.context.key and not call.arguments.key_file:
                purpose = f"{purpose.removesuffix(':')}, with {KEY_VARIABLE} set:"
            yield purpose, f"{self._program} {quoted(words)}"


def _whole_program() -> str:
    """Return what starts this program from any terminal, in the folder where its options hold."""
    words = [os.path.abspath(sys.argv[0])]
    as_module = getattr(sys.modules["__main__"].__spec__, "parent", None)
    if as_module or sys.argv[0] == "-c":
        words = [sys.executable, "-m", __name__.rsplit(".", 2)[0]]
    elif sys.argv[0].endswith(".py"):
        words.insert(0, sys.executable)
    variables = [f"{name}={os.environ[name]}" for name in _PASSED_ON if os.environ.get(name)]
    if variables and os.name == "posix":
        words = ["env", *variables, *words]
    return f"{quoted(['cd', os.getcwd()])} && {quoted(words)}"
