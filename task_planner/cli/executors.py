"""What runs the steps, by the options `--shell`, `--executor` and `--tools`, and what stops it."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any

from ..engine import shell
from ..engine.attempt import ExecutorFunc, ToolCaller
from ..errors import Refusal, Verdict
from ..lifecycle.outcome import Outcome, conclude
from ..plan.calls import Call, call_of, owed_undos
from ..plan.plan import TaskPlan
from ..plan.step import is_done
from ..planner import TaskPlanner
from .inputs import import_function
from .invocation import Invocation


def manner_of(call: Invocation) -> dict[str, Any]:
    """Return the arguments of `execute_plan` that say how a run goes forward."""
    given = call.arguments
    return {
        "stop_on_error": not given.keep_going,
        "max_workers": given.workers or 1,
        "rollback_on_error": given.rollback_on_error,
    }


class Runner:
    def __init__(self, call: Invocation) -> None:
        self._given, self._tools = call.arguments, call.context.tools
        self._functions = {name: t.function for name, t in self._tools.items() if t.function}

    def require_executor(self, plan: TaskPlan, *, undo: bool) -> None:
        """Refuse at the start what would otherwise fail half way."""
        given, functions = self._given, self._functions
        due = owed_undos(plan.steps) if undo else _due(plan, given.rollback_on_error)
        if given.executor or (undo and not due):
            return
        if not given.shell:
            if functions:
                return
            cause = "say what runs the steps: --shell, or --executor MODULE:FUNCTION"
            raise Refusal("usage", cause)
        for each in due:
            if each.action in functions and each.action != "shell":
                continue
            if problem := shell.problem_with(each.action, each.parameters):
                more = "; add --executor for the other actions" if each.action != "shell" else ""
                raise Refusal(
                    "no_executor", f"nothing was run, because of {each.name}: {problem}{more}"
                )

    def choose(self) -> tuple[ExecutorFunc | None, bool]:
        """Return the executor, or None for the tools, and whether it needs asyncio."""
        from inspect import iscoroutinefunction

        own = _import_executor(self._given.executor) if self._given.executor else None
        executor = _with_shell(own, self._functions) if self._given.shell else own
        if own:
            return executor, any(map(iscoroutinefunction, (own, type(own).__call__)))
        return executor, any(tool.is_async for tool in self._tools.values())

    def drive(self, planner: TaskPlanner, path: str, *, undo: bool, **options: Any) -> Outcome:
        """Run a plan or roll it back. Ctrl-C, and an executor that exits, give an outcome too."""
        try:
            executor, is_async = self.choose()
            if is_async:
                import asyncio

                awaited = planner.rollback_plan_async if undo else planner.execute_plan_async
                return asyncio.run(awaited(path, executor, **options))
            method = planner.rollback_plan if undo else planner.execute_plan
            return method(path, executor, **options)
        except (KeyboardInterrupt, SystemExit) as error:
            saved_as = options.get("save_as")
            plan = planner.load_plan(saved_as if saved_as and os.path.exists(saved_as) else path)
            code = "needs_review" if plan.status == "needs_review" else "stopped"
            cause = "the executor exited" if isinstance(error, SystemExit) else "it was interrupted"
            return conclude(False, [], plan, Verdict(code, f"the run ended early: {cause}"))
        finally:
            shell.end_commands()


def _due(plan: TaskPlan, with_undos: bool) -> list[Call]:
    calls = list(map(call_of, plan.steps))
    due = [call for call in calls if not is_done(call.state) and call.state.status != "rolled_back"]
    return due + [undo for call in calls if with_undos and (undo := call.reverse())]


def _import_executor(spelling: str) -> ExecutorFunc:
    """Check its parameters here, or the mistake would fail a step that must then be resolved."""
    from inspect import signature

    function = import_function(spelling, "--executor")
    try:
        with suppress(ValueError):  # some built-in functions have no signature
            signature(function, follow_wrapped=False).bind("action", {})
    except TypeError:
        raise Refusal("usage", f"--executor: {spelling} must take (action, parameters)") from None
    return function


def _with_shell(
    other: ExecutorFunc | None, functions: dict[str, Callable[..., Any]]
) -> ExecutorFunc:
    @wraps(shell.shell_executor)  # so a workspace knows that commands run at its root
    def execute(action: str, parameters: dict[str, Any]) -> Any:
        if action != "shell" and (other or action in functions):
            return (other or ToolCaller(functions))(action, parameters)
        try:
            return shell.shell_executor(action, parameters)
        except shell.CommandFailed as failure:
            raise type(failure)(failure.result, ("stdout", "stderr")) from None

    return execute


class Stop:
    """Unlike an `Event`, it has no lock, for which one signal's handler could wait in another's."""

    requested = False

    def is_set(self) -> bool:
        return self.requested


@contextmanager
def stopping_on_signals(stop: Stop) -> Iterator[None]:
    """Let a signal set `stop`. Only Ctrl-C after that interrupts the steps that are running."""

    def handle(number: int, _: object) -> None:
        if not stop.requested:
            stop.requested = True
        elif number == signal.SIGINT:
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handle) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
