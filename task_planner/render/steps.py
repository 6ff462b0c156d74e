"""One step on the review screen: its call, all that changes how it runs, and its findings."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ..base.credentials import mask_parameters
from ..base.masking import Masker
from ..base.placeholders import Reference
from ..base.text import MASK, listing
from ..base.values import strict_json
from ..plan.calls import Call, call_of
from ..plan.events import Standing
from ..plan.plan import TaskPlan, has_progress
from ..plan.references import UnresolvedReference, find_references, follow, substitute
from ..plan.step import Step, is_done
from ..readers.words import split_words
from ..safety.findings import Finding, Report
from ..safety.parts import Layout
from ..schema.tools import Tool
from .lines import Line, counted
from .values import call_lines, fits, name_text, prose_lines, value_lines, value_text

TROUBLED = ("running", "failed", "unknown")


class StepCards:
    """Makes the lines of each step of one plan."""

    def __init__(
        self,
        plan: TaskPlan,
        steps: list[Step],
        report: Report,
        masker: Masker,
        full: bool,
        kinds: Mapping[str, dict[str, str]],
        tools: Mapping[str, Tool],
    ) -> None:
        self.numbers = {step.step_id: number for number, step in enumerate(steps, 1)}
        self._steps = {step.step_id: step for step in steps}
        self._effects = report.effects
        self._masker = masker
        self._full = full
        self._kinds = kinds
        self._tools = tools
        self._pause = Standing(plan.history).pause or {}
        self._with_state = bool(steps) and has_progress(plan)
        self._digits = len(str(len(steps)))
        self._indent = self._digits + 6
        self._results: dict[str, Any] = {}  # masked
        self._findings: dict[str | None, list[Finding]] = {}
        for finding in report.findings:
            self._findings.setdefault(finding.step_id, []).append(finding)

    def severity(self, step: Step) -> str:
        """Return "error" or "warning" if the step has such a finding, and otherwise ""."""
        found = {finding.severity for finding in self._findings.get(step.step_id, ())}
        return next((severity for severity in ("error", "warning") if severity in found), "")

    def alarm(self, step: Step) -> str:
        """Like `severity`, but destruction stands out even if a policy calls it no warning."""
        return self.severity(step) or "warning" * (self._effects[step.step_id] == "destroy")

    def named(self, step_ids: list[str]) -> str:
        """Return "step 2" or "steps 1, 3"."""
        names = [str(self.numbers.get(step_id, step_id)) for step_id in dict.fromkeys(step_ids)]
        return f"step{'s' * (len(names) > 1)} {listing(names)}" if names else ""

    def verdict(self, step: Step) -> str:
        parts = [f"[{step.status}]"] if self._with_state else []
        effect = self._effects[step.step_id]
        undo = "undo" if call_of(step).reverse() else "kept" if step.undo else "no undo"
        return " ".join([*parts, effect if effect == "read" else f"{effect}, {undo}"])

    def lines(self, step: Step) -> list[Line]:
        tone = self.alarm(step)
        label = f"{'!' if tone else ' '} {self.numbers[step.step_id]:>{self._digits}}  "
        head = Line(label=label, right=self.verdict(step), tone=tone)
        call = call_of(step)
        lines = self._call(call, head)
        lines += self._notes(step)
        if undo := call.reverse():
            flags = [flag for flag in ("idempotent", "on_failure") if flag in (step.undo or ())]
            head = Line("", self._indent, f"undo ({', '.join(flags)}): " if flags else "undo: ")
            lines += self._call(undo, head)
        if step.expect is not None:
            lines += self._value("expect: ", mask_parameters(step.expect))
        if step.result is not None:
            lines += self._value("result: ", self._result(step))
        if step.error:
            lines += self._value("last error: ", self._masker(step.error), "bad")
        for finding in self._findings.get(step.step_id, ()):
            lines += finding_lines(finding, self._indent)
        return lines

    def _value(self, label: str, value: Any, tone: str = "note") -> list[Line]:
        return value_lines(Line("", self._indent, label, tone=tone), value, whole=self._full)

    def _call(self, call: Call, head: Line) -> list[Line]:
        action, parameters = call.action, strict_json(call.parameters)
        filled = self._tools[action].filled(parameters) if action in self._tools else parameters
        whole, indent = self._never_cut(call.step, action, filled), self._indent + 2 * call.undo
        lines = call_lines(head, action, parameters, whole, indent)
        if defaults := {n: value for n, value in filled.items() if value != parameters.get(n)}:
            lines += call_lines(Line(indent=indent), "defaults:", defaults, whole, indent + 2)
        for name, value in mask_parameters(self._resolved(call, parameters)).items():
            line = Line(f"{name_text(name)}=", indent, "resolved: ", code=True)
            lines += value_lines(line, value, whole=name in whole)
        return lines

    def _never_cut(self, step: Step, action: str, parameters: dict[str, Any]) -> Collection[str]:
        """Return the parameters that may be code, that a finding names or that say what goes."""
        if self._full:
            return parameters
        data = {"other"} if self._effects[step.step_id] == "destroy" else {"other", "path"}
        layout = Layout(split_words(action), "unknown", self._kinds.get(action, {}))
        names = {str(part.place[0]) for part in layout.parts(parameters) if part.kind not in data}
        return names | {
            (finding.parameter or "").removeprefix("undo.")
            for finding in self._findings.get(step.step_id, ())
            if finding.severity != "note"
        }

    def _resolved(self, call: Call, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return the values that references have taken, in a call that is still to be made."""
        step, undo = call.step, call.undo
        names = dict.fromkeys(name for name, _ in find_references(parameters, step.literal))
        if (self._pause.get("step_id"), self._pause.get("undo")) == (step.step_id, undo):
            values = self._pause.get("parameters")
            return {n: values[n] for n in names if isinstance(values, dict) and n in values}
        resolved = {}
        if step.status != "rolled_back" and (undo or not is_done(step)):
            for name in names:
                with suppress(UnresolvedReference):
                    resolved[name] = substitute(parameters[name], self._look_up)
        return resolved

    def _look_up(self, reference: Reference) -> Any:
        source = self._steps.get(reference.step_id)
        if source is None or source.status != "completed":
            raise UnresolvedReference(reference.text)
        return MASK if source.secret else follow(reference, self._result(source))

    def _result(self, step: Step) -> Any:
        if step.step_id not in self._results:
            self._results[step.step_id] = MASK if step.secret else self._masker(step.result)
        return self._results[step.step_id]

    def _notes(self, step: Step) -> list[Line]:
        """Return the author's words, marked as such, and the options."""
        lines = self._prose(step.step_id, step.description)
        if step.expected_output:
            lines += self._prose("expected", step.expected_output)
        options = ", ".join(self._options(step))
        if fits(beside := lines[0]._replace(right=options), beside.text):
            lines[0] = beside
        elif options:
            lines.append(Line(options, self._indent, "options: ", tone="note"))
        return lines

    def _prose(self, name: str, text: str) -> list[Line]:
        line = Line(f"{name}: " if text else name, self._indent, "# ", tone="note")
        return prose_lines(line, self._masker(text), whole=self._full)

    def _options(self, step: Step) -> Iterator[str]:
        if step.depends_on is not None:
            yield f"after {self.named(step.depends_on)}" if step.depends_on else "in any order"
        if references := call_of(step).references:
            yield f"input from {self.named([reference.step_id for reference in references])}"
        if step.max_retries:
            yield counted(step.max_retries, "retry", "retries")
        if step.timeout is not None:
            yield f"timeout {step.timeout}s"
        if step.literal:
            names = step.literal
            yield "literal" if isinstance(names, bool) else f"literal {value_text(names)}"
        if step.attempts > 1:
            yield f"{step.attempts:,} attempts made"
        flags = {
            "idempotent": step.idempotent,
            "secret result": step.secret,
            "safety_check off": not step.safety_check,
            "rollback_possible off": not step.rollback_possible,
        }
        yield from (name for name, is_set in flags.items() if is_set)


def finding_lines(finding: Finding, indent: int) -> list[Line]:
    """Return a finding, with its hint if the plan cannot go on without a change."""
    text = f"{finding.code}: {finding.message}"
    lines = [Line(text, indent, f"{finding.severity} ", tone=finding.severity)]
    if finding.severity == "error" and finding.hint:
        lines.append(Line(finding.hint, indent + 2, "hint: "))
    return lines
