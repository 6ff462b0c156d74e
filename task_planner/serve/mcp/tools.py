"""The six tools. None of them approves, resolves or forces."""

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from ...base.masking import Masker
from ...base.text import MASK, brief, listing
from ...base.values import strict_json
from ...errors import PlanError, PlanFormatError, Refusal, Verdict, did_you_mean
from ...lifecycle.assessment import Assessment
from ...lifecycle.limits import within_limits
from ...lifecycle.needs import need_of, outlook_of
from ...lifecycle.outcome import Outcome, verdict_of
from ...plan.calls import owed_undos
from ...plan.events import Event, Standing, type_of
from ...plan.items import with_items
from ...plan.masking import masked_inputs, masker_of
from ...plan.plan import TaskPlan
from ...plan.step import is_done
from ...planner import TaskPlanner, context_of, private_copy
from ...safety.findings import Finding
from ...schema.check import violations
from ...storage import store
from . import answers, names
from .answers import MOST_ROWS, limited
from .catalog import catalog_of
from .wire import Json


class Host(Protocol):
    """What the server is handed by the command that starts it."""

    planner: TaskPlanner
    has_shell: bool

    def load_to_change(self, path: str) -> TaskPlan:
        """Return the plan, or raise `Refusal` if a change would void its signature."""

    def require_executor(self, plan: TaskPlan, *, undo: bool) -> None:
        """Raise `Refusal` if nothing here can make one of the plan's calls."""

    def drive(
        self, planner: TaskPlanner, plan: TaskPlan, path: str, *, undo: bool, **options: Any
    ) -> Outcome:
        """Run the plan or roll it back."""

    def commands(
        self, plan: TaskPlan, path: str, *, undo: bool, force: bool
    ) -> Iterable[tuple[str, str]]:
        """Yield a purpose and a command for each way in which a person can let the plan go on."""


class Caller(NamedTuple):
    """A run's `stop` event, and where its progress goes."""

    is_set: Callable[[], bool]
    report: Callable[[int, int | None, str], None]


class Tools:
    def __init__(self, folder: str, host: Host) -> None:
        self._folder = folder
        self._host = host
        self._planner = private_copy(host.planner)
        self._context = context = context_of(self._planner)
        root = context.workspace.root if context.workspace else None
        self.catalog = catalog_of(context.tools, shell=host.has_shell, root=root)

    def call(self, name: str, arguments: Json, caller: Caller) -> Json:
        """Return a tool's masked answer, in which `success` says whether it did what was asked."""
        # Models send null for what they mean to leave out.
        given = {key: value for key, value in arguments.items() if value is not None}
        schema = self.catalog[name]["inputSchema"]
        try:
            strict_json(given)
        except ValueError as error:
            return answers.failure_of(Refusal("invalid", f"an argument {error}"), Masker())
        try:
            # The planner says better what is wrong with a step.
            shallow = given | {"steps": []} if isinstance(given.get("steps"), list) else given
            if problems := violations(shallow, schema, "arguments"):
                raise Refusal("invalid", listing(problems))
            tool: Callable[..., Json] = getattr(self, f"_{name}")
            return tool(caller, **given)
        except (PlanError, OSError) as error:
            return answers.failure_of(error, Masker().learn(given))

    def _check_call(self, _: Caller, action: str, parameters: Json | None = None) -> Json:
        try:
            report = self._planner.assess_call(action, parameters)
        except PlanFormatError as error:
            raise Refusal("invalid", str(error)) from None
        [effect] = report.effects.values()
        said: Json = {"valid": report.valid, "read_only": report.read_only, "effect": effect}
        said |= answers.reach_of(report, "step1")
        return {"success": True, **said, **answers.findings_of(report.findings)}

    def _propose_plan(
        self, _: Caller, title: str, steps: Any, description: str = "", inputs: Json | None = None
    ) -> Json:
        try:
            allowed = within_limits(self._context, steps)
            plan = self._planner.create_plan(title, description, allowed, inputs=inputs)
        except PlanFormatError as error:
            return answers.malformed(error, Masker().learn(steps))
        name = names.name_for(plan)
        store.create(plan, store.open_store(names.path_in(self._folder, name)))
        return self._drafted(name, plan)

    def _revise_plan(self, _: Caller, name: str, steps: Any) -> Json:
        path = names.find(self._folder, name)
        plan = self._host.load_to_change(path)
        try:
            allowed = within_limits(self._context, steps, plan)
        except PlanFormatError as error:
            return answers.malformed(error, masker_of(plan).learn(steps))
        if masker_of(plan) and MASK in json.dumps(allowed, ensure_ascii=False):
            raise Refusal("invalid", f"a step holds {MASK}, which only stands for a hidden value")
        return self._drafted(name, self._planner.revise_plan(path, allowed))

    def _drafted(self, name: str, plan: TaskPlan) -> Json:
        """Also say now, before a person is asked in vain, if this server could not run it."""
        unrunnable = []
        try:
            self._host.require_executor(plan, undo=False)
        except Refusal as refusal:
            if refusal.code == "no_executor":
                message = masker_of(plan)(refusal.verdict.cause)
                unrunnable = [Finding("no_executor", "error", message=message)]
        state = self._state(name, plan, errors=unrunnable)
        return {
            "success": state["valid"],
            **({} if state["valid"] else {"code": "invalid"}),
        } | state

    def _get_plan(self, _: Caller, name: str, offset: int = 0, step_id: str | None = None) -> Json:
        plan = self._planner.load_plan(names.find(self._folder, name))
        masker = masker_of(plan)
        if step_id is None:
            about = {"description": masker(plan.description), "inputs": masked_inputs(plan, masker)}
            return {"success": True, **self._state(name, plan, offset=int(offset)), **about}
        steps = {step.step_id: step for step in (*with_items(plan.steps), *plan.steps)}
        if step_id not in steps:
            hint = did_you_mean(step_id, steps)
            raise Refusal("not_found", f"the plan has no step {brief(step_id)}{hint}")
        report = self._planner.assess_plan(plan)
        row = answers.step_row(steps[step_id], report, masker, intent=True, whole=True)
        return {"success": True, "name": name, "steps": [row]}

    def _run_plan(
        self, caller: Caller, name: str, inputs: Json | None = None, dry_run: bool = False
    ) -> Json:
        return self._drive(caller, name, undo=False, inputs=inputs or {}, dry_run=dry_run)

    def _rollback_plan(self, caller: Caller, name: str, dry_run: bool = False) -> Json:
        return self._drive(caller, name, undo=True, dry_run=dry_run)

    def _drive(self, caller: Caller, name: str, *, undo: bool, **options: Any) -> Json:
        path = names.find(self._folder, name)
        plan, planner = self._host.load_to_change(path), private_copy(self._planner)
        planner.on_event = _Progress(caller, plan, undo=undo)
        try:
            if caller.is_set():  # a rollback that has begun is final, even if it undid nothing
                raise Refusal("stopped", "the server is ending, so nothing was started")
            outcome = self._host.drive(planner, plan, path, undo=undo, stop=caller, **options)
        except Refusal as refusal:
            verdict, success, rows = refusal.verdict, False, []
        else:
            verdict, success, rows = verdict_of(outcome), outcome.success, outcome.results
        # An outcome holds the secrets of its run, and the file does not.
        plan = self._planner.load_plan(path)
        masker = masker_of(plan).learn(options.get("inputs"))
        answer = {"success": success, "code": verdict.code, "reason": masker(verdict.account)}
        if verdict.code == "dry_run":
            would = [masker({"step_id": row["step_id"], **row["result"]}) for row in rows]
            for row in would:
                row |= limited("changes", row["changes"]) if "changes" in row else {}
            return answer | {"name": name, **limited("steps", would)}
        state = self._state(name, plan, undo=undo, verdict=verdict)
        return answer | {key: value for key, value in state.items() if key not in answer}

    def _state(
        self,
        name: str,
        plan: TaskPlan,
        *,
        undo: bool = False,
        verdict: Verdict | None = None,
        errors: Iterable[Finding] = (),
        offset: int | None = None,
    ) -> Json:
        """Say where a plan stands after a call that ended in `verdict`, and what comes next."""
        assessment, standing = Assessment(self._context, plan), Standing(plan.history)
        report, outlook = assessment.report(), outlook_of(self._context, plan, assessment)
        masker, undo = masker_of(plan), standing.rolling_back or (undo and bool(standing.run_id))
        needs, reason = outlook.needs, outlook.reason
        for error in errors:
            needs, reason = "revision", error.message
        code = verdict.code if verdict else ""
        if undo and verdict:  # the outlook is of the way forward, until a rollback has begun
            needs = code if code == "conflict" else need_of(verdict) or needs
        findings = [*errors, *report.findings]
        state: Json = {
            "name": name,
            "title": masker(plan.title),
            "revision": plan.revision,
            "status": str(plan.status),
            "needs": needs,
            "reason": reason,
        }
        if rejection := standing.rejection:
            state["rejection"] = masker({key: rejection.get(key) for key in ("by", "comment")})
        if advice := answers.next_step(needs, code, str(plan.status), undo=undo):
            state["next"] = advice
        if needs and needs != "revision":
            path = names.path_in(self._folder, name)
            commands = self._host.commands(plan, path, undo=undo, force=needs == "conflict")
            state["commands"] = [{"purpose": why, "command": text} for why, text in commands]
        state["valid"] = all(finding.severity != "error" for finding in findings)
        first = _page_of(plan) if offset is None else offset
        rows = [
            answers.step_row(step, report, masker, intent=offset is not None)
            for step in plan.steps[first : first + MOST_ROWS]
        ]
        page = {"total_steps": len(plan.steps), "offset": first, "steps": rows}
        return state | answers.findings_of(findings) | page


def _page_of(plan: TaskPlan) -> int:
    """Return the offset of the page on which a run has got stuck, or else of the last."""
    stuck = (n for n, step in enumerate(plan.steps) if not is_done(step))
    return next(stuck, max(len(plan.steps) - 1, 0)) // MOST_ROWS * MOST_ROWS


class _Progress:
    """An `on_event` function that counts the calls of one request."""

    def __init__(self, caller: Caller, plan: TaskPlan, *, undo: bool) -> None:
        self._caller = caller
        self._done = 0
        due = sum(not is_done(step) for step in with_items(plan.steps))
        self._total: int | None = len(owed_undos(plan.steps)) if undo else due
        self._undo = undo

    def __call__(self, event: Event) -> None:
        if event["type"] == "step_expanded" and self._total:
            self._total += event["count"] - 1
        elif event["type"] == "rollback_started":
            self._total = self._total if self._undo else None  # a failure has turned the run
            self._caller.report(self._done, self._total, "rolling back")
        elif move := type_of(event).move:
            self._done += move.what in ("completed", "omitted")
            message = f"{'undo of ' * move.undo}{event['step_id']}: {move.what}"
            self._caller.report(self._done, self._total, message)
