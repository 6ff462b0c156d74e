"""A plan as it was checked: its steps, its checksum and its findings."""

from functools import cached_property
from typing import Any

from ..base.text import listing
from ..base.values import digest
from ..errors import PlanFormatError, Refusal, Remedy
from ..plan.calls import Call, call_of
from ..plan.events import Standing
from ..plan.fields import intent_of, read_steps
from ..plan.plan import TaskPlan, checksum_of, require_steps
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
        self.checksum: str | None = None
        self.findings: list[Finding] = []
        self.effects: dict[str, Effect] = {}
        self._states = plan.steps[:]
        try:
            steps = read_steps([intent_of(step) for step in self._states])
            self.steps, self.checksum = steps, checksum_of(plan, steps)
        except PlanFormatError as error:
            self.findings = [Finding("plan.malformed", "error", message=p) for p in error.problems]
        else:
            self.findings, self.effects = context.validator.assess(self.steps)
        self.intact = self.checksum is not None and self.checksum == plan.checksum
        if not self.intact:
            cause = "does not match: the plan was edited" if plan.checksum else "is missing"
            message = f"Integrity check failed: the checksum {cause}"
            hint = "Take the edit back, or accept it as a new plan with copy_plan."
            self.findings.insert(0, Finding("plan.checksum", "error", None, None, message, hint))

    @cached_property
    def calls(self) -> list[Call]:
        """The call of each step, in order."""
        return list(map(call_of, self.steps, self._states))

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
        values = [self._referred_results(), pause and pause.get("parameters")]
        return Report(
            findings, effects, digest([self.checksum, shown, [*effects.values()], values])
        )

    def _referred_results(self) -> dict[str, Any]:
        results = {s.step_id: s.result for s in self.plan.steps if s.result is not None}
        return {
            reference.step_id: results[reference.step_id]
            for call in (self.calls if results else ())
            for side in filter(None, (call, call.reverse()))
            for reference in side.references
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


def as_strings(plan: TaskPlan, findings: list[Finding]) -> list[str]:
    """Return the warnings and errors as `Step 2: ...`."""
    shown = [finding for finding in findings if finding.severity != "note"]
    orders = {step.step_id: order for order, step in enumerate(plan.steps, 1)} if shown else {}
    return [
        f"Step {orders[f.step_id]}: {f.message}" if f.step_id in orders else f.message
        for f in shown
    ]
