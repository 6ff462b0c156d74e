"""A plan as it was checked: its steps, its checksum and its findings."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from ..base.placeholders import ITEM, references_in
from ..base.text import listing
from ..base.values import digest
from ..errors import PlanError, PlanFormatError, Refusal, Remedy
from ..plan.binding import bind
from ..plan.calls import Call, call_of
from ..plan.events import Standing
from ..plan.fields import intent_of, read_steps
from ..plan.inputs import read_inputs
from ..plan.plan import TaskPlan, checksum_of, require_steps
from ..plan.references import follow
from ..plan.step import Step
from ..readers.effects import Effect, worst
from ..safety.findings import Finding, Report
from .context import Context


class Assessment:
    """`steps` are copies, which later edits to the plan cannot reach. Only they are ever run."""

    def __init__(self, context: Context, plan: TaskPlan) -> None:
        require_steps(plan)
        self.context = context
        self.plan = plan
        self.steps: list[Step] = []
        self.inputs: dict[str, Any] = {}
        self.checksum: str | None = None
        self.findings: list[Finding] = []
        self.effects: dict[str, Effect] = {}
        self.covered: set[str] = set()  # the steps that the workspace would wholly take back
        self._states = plan.steps[:]
        try:
            self.inputs = read_inputs(plan.inputs)
            steps = read_steps([intent_of(step) for step in self._states])
            self.checksum = checksum_of(replace(plan, inputs=self.inputs), steps)
        except PlanFormatError as error:
            self.findings = [Finding("plan.malformed", "error", message=p) for p in error.problems]
        else:
            if context.workspace:
                self.covered = context.workspace.covered(
                    context.validator, bind(steps, self.inputs)
                )
            checked = assess(context, steps, self.inputs, self.covered)
            self.steps, self.findings, self.effects = checked
        self.intact = self.checksum is not None and self.checksum == plan.checksum
        if not self.intact:
            cause = "does not match: the plan was edited" if plan.checksum else "is missing"
            message = f"Integrity check failed: the checksum {cause}"
            hint = "Take the edit back, or accept it as a new plan with copy_plan."
            self.findings.insert(0, Finding("plan.checksum", "error", None, None, message, hint))

    @cached_property
    def calls(self) -> list[Call]:
        """The call of each step, in order."""
        calls = list(map(call_of, self.steps, self._states))
        if "destroy" in self.effects.values():
            backups = self.context.validator.backups(self.steps, self.effects)
            for call in calls:
                call.backup = backups.get(call.step_id)
        return calls

    @cached_property
    def foreseen(self) -> set[tuple[str, bool]]:
        """The loops, as a step's id and whether it is the undo, whose every item was checked."""
        return {(call.step_id, call.undo) for call in foreseen_calls(self.steps)}

    def report(self) -> Report:
        """Return the findings, with those that paused the run, and the digest of it all."""
        findings, effects = list(self.findings), dict(self.effects)
        if pause := Standing(self.plan.history).pause:
            try:
                findings += [Finding(**finding) for finding in pause["findings"]]
                if not pause["undo"] and pause["step_id"] in effects:
                    effects[pause["step_id"]] = worst(effects[pause["step_id"]], pause["effect"])
            except (KeyError, TypeError):
                raise PlanFormatError(f"history is damaged at event {pause['seq']}") from None
        shown = [[f.code, f.severity, f.step_id, f.parameter, f.message] for f in findings]
        values = [self._referred_results(), pause and pause.get("parameters", pause.get("items"))]
        return Report(
            findings, effects, digest([self.checksum, shown, [*effects.values()], values])
        )

    def _referred_results(self) -> dict[str, Any]:
        results = {s.step_id: s.result for s in self.plan.steps if s.result is not None}
        return {
            reference.step_id: results[reference.step_id]
            for call in (self.calls if results else ())
            for side in filter(None, (call, call.reverse()))
            for reference in side.sources
            if reference.step_id in results
        }

    def only_reading(self, standing: Standing) -> set[str]:
        """Return the ids of the steps that change nothing, whatever their references became."""
        reading = {step_id for step_id, effect in self.effects.items() if effect == "read"}
        return reading - standing.acting

    def require_intact(self) -> None:
        if not self.intact:
            raise Refusal("edited", self.findings[0].message, Remedy.COPY)

    def require_valid(self, *, undo: bool = False) -> None:
        """Raise `Refusal` for an error; with `undo`, only for one that a rollback would meet."""
        self.require_intact()
        if errors := self.select("error", undo=undo):
            raise Refusal("invalid", f"the plan is invalid: {self.listing(errors)}")

    def select(self, severity: str, *, undo: bool = False) -> list[Finding]:
        return [
            finding
            for finding in self.findings
            if finding.severity == severity
            and (not undo or (finding.parameter or "").partition(".")[0] == "undo")
        ]

    def listing(self, findings: list[Finding]) -> str:
        return listing(as_strings(self.plan, findings), most=5)


def assess(
    context: Context, steps: list[Step], inputs: Collection[str], covered: Collection[str] = ()
) -> tuple[list[Step], list[Finding], dict[str, Effect]]:
    """Return the steps, bound, with their findings and effects. A list that is given is checked."""
    bound = bind(steps, inputs)
    findings, effects = context.validator.assess(bound, covered=covered)
    if bound is steps:
        return steps, findings, effects
    for call in foreseen_calls(bound):
        for item in call.step.for_each or ():
            with suppress(PlanError):  # an item that lacks a field fails in its turn
                lookup = partial(follow, result=item)
                _, found, effect = context.validator.resolve(call.step, lookup, undo=call.undo)
                findings += found
                if not call.undo:
                    effects[call.step_id] = worst(effects[call.step_id], effect)
    positions = {step_id: position for position, step_id in enumerate(effects)}
    findings.sort(key=lambda finding: positions.get(finding.step_id or "", -1))
    return bound, list(dict.fromkeys(findings)), effects


def foreseen_calls(steps: list[Step]) -> list[Call]:
    """Return the calls of loops whose values all stand in the plan, as the items of a list."""
    loops = [call_of(step) for step in steps if isinstance(step.for_each, list)]
    return [
        side
        for call in loops
        if not any(references_in(call.step.for_each))
        for side in filter(None, (call, call.reverse()))
        if {reference.step_id for reference in side.references} == {ITEM}
    ]


def as_strings(plan: TaskPlan, findings: list[Finding]) -> list[str]:
    """Return the warnings and errors as `Step 2: ...`."""
    shown = [finding for finding in findings if finding.severity != "note"]
    orders = {step.step_id: order for order, step in enumerate(plan.steps, 1)} if shown else {}
    return [
        f"Step {orders[f.step_id]}: {f.message}" if f.step_id in orders else f.message
        for f in shown
    ]
