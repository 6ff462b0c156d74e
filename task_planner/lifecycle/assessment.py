"""A plan as it was checked: its steps, its checksum and its findings."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from ..base.placeholders import ITEM, references_in
from ..base.text import listing
from ..base.values import digest
from ..errors import PlanError, PlanFormatError, Refusal, Remedy
from ..plan.binding import bind
from ..plan.calls import Call, call_of
from ..plan.events import Standing
from ..plan.fields import intent_of, read_steps
from ..plan.inputs import read_inputs
from ..plan.plan import TaskPlan, checksum_of, live, require_steps
from ..plan.references import follow
from ..plan.step import Step
from ..readers.effects import Effect, worst
from ..safety.findings import Finding, Report
from ..safety.rollback import needed_backups
from ..safety.scripts import PlanScripts
from ..safety.validator import SafetyValidator
from .context import Context

if TYPE_CHECKING:
    from .workspace import Keeper, Sight


class Assessment:
    """`steps` are copies, which later edits to the plan cannot reach. Only they are ever run.

    A run looks at a workspace `as_approved`, and checks what has changed in each step's turn.
    A `private` plan was just read from its store, so nobody can edit it, and it needs no copy.
    """

    def __init__(
        self, context: Context, plan: TaskPlan, *, as_approved: bool = False, private: bool = False
    ) -> None:
        require_steps(plan)
        self.context = context
        self.plan = plan
        self.steps: list[Step] = []
        self.inputs: dict[str, Any] = {}
        self.checksum: str | None = None
        self.findings: list[Finding] = []
        self.effects: dict[str, Effect] = {}
        self.sight: Sight | None = None
        self._states = plan.steps[:]
        if not self._recall():
            self._check(as_approved, private)
        self.intact = self.checksum is not None and self.checksum == plan.checksum
        if not self.intact:
            cause = "does not match: the plan was edited" if plan.checksum else "is missing"
            message = f"Integrity check failed: the checksum {cause}"
            hint = "Take the edit back, or accept it as a new plan with copy_plan."
            self.findings.insert(0, Finding("plan.checksum", "error", None, None, message, hint))

    def _check(self, as_approved: bool, private: bool) -> None:
        context, plan = self.context, self.plan
        try:
            self.inputs = read_inputs(plan.inputs)
            steps = self._states if private else read_steps(list(map(intent_of, self._states)))
            self.checksum = checksum_of(replace(plan, inputs=self.inputs), steps)
        except PlanFormatError as error:
            self.findings = [Finding("plan.malformed", "error", message=p) for p in error.problems]
            return
        if context.workspace:
            calls = list(map(call_of, bind(steps, self.inputs), self._states))
            self.sight = context.workspace.sight(
                context.validator, calls, plan.history, as_approved=as_approved
            )
        self.steps, self.findings, self.effects = assess(context, steps, self.inputs, self.sight)
        if not private:
            found = self.inputs, self.steps, tuple(self.findings), self.effects
            live(plan).checked = self._basis(self.checksum), found

    def _recall(self) -> bool:
        """Take over the last check of this plan object, if nothing that it rests on has changed."""
        basis, found = live(self.plan).checked
        with suppress(PlanFormatError):
            if basis and basis == self._basis(checksum := checksum_of(self.plan, self._states)):
                self.inputs, self.steps, findings, self.effects = found
                self.checksum, self.findings = checksum, list(findings)
                return True
        return False

    def _basis(self, checksum: str) -> object:
        """Return all that a check rests on, or None: a rule or a workspace can look at anything."""
        validator = self.context.validator
        if validator.rules or self.context.workspace:
            return None
        return checksum, validator, validator.dangerous_operations[:], validator.sensitive_paths[:]

    @cached_property
    def calls(self) -> list[Call]:
        """The call of each step, in order."""
        calls = list(map(call_of, self.steps, self._states))
        if "destroy" in self.effects.values():
            backups = needed_backups(self.steps, self.effects)
            for call in calls:
                call.backups = backups.get(call.step_id, ())
        return calls

    @cached_property
    def scripts(self) -> PlanScripts:
        """The files that the steps run."""
        return PlanScripts(self.steps, self.context.validator.footprint, self.sight is not None)

    @cached_property
    def foreseen(self) -> set[tuple[str, bool]]:
        """The loops, as a step's id and whether it is the undo, whose every item was checked."""
        return {(call.step_id, call.undo) for call in _foreseen(self.steps)}

    def report(self) -> Report:
        """Return the findings, with those that paused the run, and the digest of it all."""
        findings, effects, sight = list(self.findings), dict(self.effects), self.sight
        if sight:
            findings = _in_order(findings + sight.findings, effects)
        if pause := Standing(self.plan.history).pause:
            try:
                known = set(findings)
                paused = [Finding(**finding) for finding in pause["findings"]]
                findings += [finding for finding in paused if finding not in known]
                if not pause["undo"] and pause["step_id"] in effects:
                    effects[pause["step_id"]] = worst(effects[pause["step_id"]], pause["effect"])
            except (KeyError, TypeError):
                raise PlanFormatError(f"history is damaged at event {pause['seq']}") from None
        shown = [[f.code, f.severity, f.step_id, f.parameter, f.message] for f in findings]
        values = [self._referred_results(), pause and pause.get("parameters", pause.get("items"))]
        values += [sight.shown()] if sight else []
        # An approval clears a rejection. One that was answered counts too, or votes would race.
        values += [event for event in self.plan.history if event["type"] == "rejected"][-1:]
        seen = digest([self.checksum, shown, [*effects.values()], values])
        return Report(findings, effects, seen, sight.reach if sight else {})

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
        self.require_no_error(self.select("error", undo=undo))

    def require_no_error(self, findings: list[Finding]) -> None:
        if errors := [finding for finding in findings if finding.severity == "error"]:
            raise Refusal("invalid", f"the plan is invalid: {self.listing(errors)}")

    def select(self, severity: str, *, undo: bool) -> list[Finding]:
        return [
            finding
            for finding in self.findings
            if finding.severity == severity
            and (not undo or (finding.parameter or "").partition(".")[0] == "undo")
        ]

    def listing(self, findings: list[Finding]) -> str:
        return listing(as_strings(self.plan, findings), most=5)


def assess(
    context: Context, steps: list[Step], inputs: Collection[str], sight: "Sight | None" = None
) -> tuple[list[Step], list[Finding], dict[str, Effect]]:
    """Return the steps, bound, with their findings and effects. A list that is given is checked."""
    bound = bind(steps, inputs)
    validator, scripts = context.validator, sight.scripts if sight else None
    findings, effects = validator.assess(bound, scripts, sight.covered if sight else ())
    if bound is steps:
        return steps, findings, effects
    for call in _foreseen(bound):
        for item in call.step.for_each or ():
            with suppress(PlanError):  # an item that lacks a field fails in its turn
                lookup = partial(follow, result=item)
                _, found, effect = validator.resolve(
                    call.step, lookup, undo=call.undo, scripts=scripts
                )
                findings += found
                if not call.undo:
                    effects[call.step_id] = worst(effects[call.step_id], effect)
    return bound, _in_order(findings, effects), effects


def _in_order(findings: list[Finding], step_ids: Collection[str]) -> list[Finding]:
    positions = {step_id: position for position, step_id in enumerate(step_ids)}
    return sorted(dict.fromkeys(findings), key=lambda f: positions.get(f.step_id or "", -1))


def assess_call(
    validator: SafetyValidator, workspace: "Keeper | None", action: str, parameters: dict[str, Any]
) -> Report:
    """Check one call, whose parameters are literal."""
    sight = None
    if workspace:
        step = Step("step1", "", action, parameters, literal=True)
        sight = workspace.sight(validator, [call_of(step)], [])
    findings, effect = validator.assess_call(action, parameters, sight.scripts if sight else None)
    findings += sight.findings if sight else []
    shown = [{"action": action, "parameters": parameters}, [f.code for f in findings]]
    seen = digest([*shown, sight.shown()] if sight else shown)
    return Report(findings, {"step1": effect}, seen, sight.reach if sight else {})


def _foreseen(steps: list[Step]) -> list[Call]:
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
