"""What every command starts from: its arguments, the console, and a planner set up by them."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..base.places import require_wing
from ..engine.shell import KEY_VARIABLE
from ..errors import PlanError, PlanFormatError, Refusal
from ..lifecycle.context import Context
from ..lifecycle.needs import Outlook, may_need_someone, outlook_of, summary_of
from ..plan.events import Standing
from ..plan.masking import masker_of
from ..plan.plan import TaskPlan, has_progress
from ..planner import TaskPlanner, context_of
from ..render.commands import quoted
from ..render.lines import Line
from ..render.screen import Screen
from ..safety.findings import Report
from ..storage import store
from ..storage.planfile import format_plan
from . import advice, exits
from .console import Console
from .inputs import import_tools, name_of, names_python, read_json, read_key

if TYPE_CHECKING:
    from argparse import Namespace

    from ..workspace import Workspace


class Invocation:
    def __init__(self, arguments: "Namespace", console: Console) -> None:
        self.arguments = arguments
        self.console = console
        given = vars(arguments)
        policy, tools = _settings(given.get("policy")), given.get("tools")
        tools = import_tools(tools) if tools and names_python(tools) else _settings(tools)
        key = read_key(arguments.key_file) if "key_file" in given else None
        self.planner = TaskPlanner(policy=policy, tools=tools, signing_key=key)
        self.workspace: Workspace | None = None
        self._outlook: tuple[TaskPlan, Outlook] | None = None
        if given.get("workspace"):
            self.use_workspace(arguments.workspace)
        elif given.get("workspace_exclude"):
            raise Refusal("usage", "--workspace-exclude goes with --workspace")

    def use_workspace(self, root: str) -> "Workspace":
        self.arguments.workspace = root  # for the advice
        workspace = self._workspace_at(root)
        workspace.on_progress = self._show_checkpoint
        self.workspace = self.planner.workspace = workspace
        return workspace

    def _workspace_at(self, root: str) -> "Workspace":
        require_wing("workspace", "--workspace")
        from ..workspace import Workspace
        from ..workspace.settings import REBUILDABLE

        return Workspace(root, exclude=[*REBUILDABLE, *self.arguments.workspace_exclude])

    def adopt_workspace(self, plan: TaskPlan) -> "Workspace | None":
        """Use the workspace that a plan last had, unless one was named. It runs nothing."""
        if not self.workspace and (root := _last_root(plan)):
            with suppress(PlanError):  # the plan is from another machine, or another copy
                self.use_workspace(root)
        return self.workspace

    def context_for(self, plan: TaskPlan) -> Context:
        """Like `adopt_workspace`, for one plan of many."""
        if not self.workspace and (root := _last_root(plan)):
            with suppress(PlanError):
                return replace(self.context, workspace=self._workspace_at(root).for_plans())
        return self.context

    def _show_checkpoint(self, done: int, total: int) -> None:
        stream = self.console.err
        if done == total:
            stream.say(f"Took a checkpoint of {total:,} files and folders.")
        else:
            stream.flash(f"Taking a checkpoint: {done:,} of {total:,} files and folders")

    @property
    def context(self) -> Context:
        return context_of(self.planner)

    def load_to_change(self, path: str | None = None) -> TaskPlan:
        """Return the plan, unless a change would cost it its signature."""
        plan = self.planner.load_plan(path := path or self.arguments.plan)
        if plan.signature and not self.context.key:
            raise Refusal(
                "unsigned",
                f"{path} is signed, and a change without the key would void that; "
                f"set {KEY_VARIABLE}, or pass --key-file",
            )
        if self.arguments.verb in ("resolve", "reject", "cancel"):
            self.adopt_workspace(plan)
        return plan

    def assess(self, plan: TaskPlan) -> Report:
        """Return the report, with hints that name commands instead of methods."""
        report = self.planner.assess_plan(plan)
        findings = [
            replace(f, hint=advice.AFTER_AN_EDIT) if f.code == "plan.checksum" else f
            for f in report.findings
        ]
        return replace(report, findings=findings)

    def screen(self, plan: TaskPlan, report: Report) -> Screen:
        full, context = getattr(self.arguments, "all", False), self.context
        return Screen(plan, report, full=full, context=context, outlook=self.outlook(plan))

    def outlook(self, plan: TaskPlan) -> Outlook:
        """A command does not change a plan object that it has loaded, so this is found once."""
        if self._outlook is None or self._outlook[0] is not plan:
            self._outlook = plan, outlook_of(self.context, plan)
        return self._outlook[1]

    @property
    def person(self) -> str:
        """Who decides: the name in `--by`, or else the login name."""
        from getpass import getuser

        try:
            return getattr(self.arguments, "by", None) or getuser()
        except (ImportError, KeyError, OSError):  # a container's user may have no name
            return "user"

    def summary(self, plan: TaskPlan) -> dict[str, Any]:
        outlook = self.outlook(plan) if may_need_someone(plan) else None
        return summary_of(self.context, plan, outlook) | {"title": masker_of(plan)(plan.title)}

    def path_of(self, plan: TaskPlan) -> str:
        """Return the file of the plan that was named, or of the run that `--as` keeps of it."""
        saved_as = getattr(self.arguments, "save_as", None)
        return str(saved_as if saved_as and Standing(plan.history).origin else self.arguments.plan)

    def advise(self, plan: TaskPlan, path: str | None = None) -> None:
        """Say what to type next."""
        path = path or self.path_of(plan)
        self.adopt_workspace(plan)
        given, undo = self.arguments, self.arguments.verb == "rollback"
        for purpose, words in advice.next_commands(given, self.context, plan, path, undo=undo):
            command = f"{advice.program()} {quoted(words)}"
            self.console.err.say(purpose)
            self.console.err.show([Line(command, 2, tone="title")], fold=False)

    def require_replaceable(self, path: str) -> None:
        """Raise `Refusal` if writing a new plan there would lose something."""
        if self.arguments.force or not os.path.isfile(path) or not os.path.getsize(path):
            return
        try:
            old = store.load(store.open_store(path), None).plan
        except PlanFormatError:
            why = "exists, and is not a plan that can be read"
        else:
            if not has_progress(old) and not Standing(old.history).run_id:
                return
            why = "holds a plan that has been run"
        raise Refusal("exists", f"{path} {why}; choose another name, or pass --force to replace it")

    def save_new(self, plan: TaskPlan) -> dict[str, Any]:
        """Write a new plan to the output path, and return what there is to say of it."""
        path = self.arguments.output
        target = store.open_store(path)
        with store.writing(target):  # so that no run can begin between the check and the write
            self.require_replaceable(path)
            target.save(format_plan(plan))
        self.console.err.say(f"Wrote {path}.")
        report = self.sum_up(plan, path)
        return {"plan": path, "task_id": plan.task_id, "report": report.to_dict()}

    def sum_up(self, plan: TaskPlan, path: str) -> Report:
        """Say what a new plan or revision would do, and how to approve it if it can be."""
        report = self.assess(plan)
        self.console.err.show(Screen(plan, report).totals())
        if report.valid:
            self.advise(plan, path)
        return report

    def report_change(self, plan: TaskPlan, lines: list[Line], **more: Any) -> int:
        summary = self.summary(plan)
        self.console.report({"success": True, **more, "summary": summary}, lines)
        self.advise(plan)
        return exits.SUCCESS


def _last_root(plan: TaskPlan) -> Any:
    return next((e["workspace"] for e in reversed(plan.history) if "workspace" in e), None)


def _settings(path: str | None) -> Any:
    if path is None:
        return None
    if (data := read_json(path)) is None:  # which the planner would take for "no limits"
        raise PlanFormatError(f"{name_of(path)}: holds only null")
    return data
