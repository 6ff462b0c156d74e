"""One step on the review screen: its call, all that changes how it runs, and its findings."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from ..base.credentials import mask_parameters
from ..base.masking import Masker
from ..base.placeholders import INPUTS, Reference, references_in
from ..base.text import MASK, listing
from ..base.values import canonical, strict_json
from ..base.words import split_words
from ..lifecycle.context import Context
from ..plan.binding import as_written, bind
from ..plan.calls import Call, call_of
from ..plan.events import Standing
from ..plan.fields import intent_of
from ..plan.plan import TaskPlan, has_progress
from ..plan.references import UnresolvedReference, find_references, follow, substitute
from ..plan.step import Step, is_completed, is_done
from ..safety.findings import Finding, Reach, Report
from ..safety.parts import Layout
from .flow import condition_text, loop_text
from .lines import Line, counted
from .reach import reach_lines
from .values import call_lines, fits, name_text, prose_lines, value_lines, value_text

TROUBLED = ("running", "failed", "unknown")
_MOST_READS = 3  # of a run of like steps
_CLAIM = "the plan claims that this step changes nothing but the workspace's files"
_NO_WORKSPACE = "the plan counts on a workspace, and there is none"
_USUAL = Step("", "", "")


class StepCards:
    """Makes the lines of each step of one plan."""

    def __init__(
        self,
        plan: TaskPlan,
        steps: list[Step],
        report: Report,
        masker: Masker,
        full: bool,
        context: Context | None,
    ) -> None:
        self.numbers = {step.step_id: number for number, step in enumerate(steps, 1)}
        self._steps = {step.step_id: step for step in steps}
        self._effects, self._reach = report.effects, report.reach
        self._masker = masker
        self._full = full
        self._kinds = context.validator.policy.kinds if context else {}
        self._tools = context.tools if context else {}
        self._confirmed = context.validator.policy.confirm if context else ()
        standing = Standing(plan.history)
        self._pause, self._inputs = standing.pause or {}, standing.inputs
        self._bound = {step.step_id: step for step in bind(steps, plan.inputs if steps else ())}
        self._with_state = bool(steps) and has_progress(plan)
        self._digits = len(str(len(steps)))
        self._indent = self._digits + 6
        self._results: dict[str, tuple[Any, Any]] = {}  # as it is, and masked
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
        return f"[{step.status}] " * self._with_state + self.consequence(step)

    def consequence(self, step: Step) -> str:
        """Return what a step does, and whether that can be taken back."""
        effect = self._effects[step.step_id]
        return effect if effect == "read" else f"{effect}, {self._undo_text(step)}"

    def _undo_text(self, step: Step) -> str:
        if call_of(step).reverse():
            return "undo"
        if step.undo == "keep":
            return "kept"
        if step.step_id not in self._reach:
            return "no undo"
        if self._reach[step.step_id].covered:
            return "undo: automatic" + " (claimed)" * (step.undo == "workspace")
        return "undo: files only"

    def is_final(self, step: Step) -> bool:
        """Say whether a rollback would leave something of a step, which is not meant to stay."""
        is_covered = step.step_id in self._reach and self._reach[step.step_id].covered
        has_undo = is_covered or step.undo not in (None, "workspace")
        return self._effects[step.step_id] != "read" and not has_undo

    def reach_of(self, step: Step) -> Reach | None:
        """Return a step's reach, if it may still change something."""
        is_over = is_done(step) or step.status == "rolled_back"
        is_idle = is_over or self._effects[step.step_id] == "read"
        return None if is_idle else self._reach.get(step.step_id)

    def lines(self, step: Step) -> list[Line]:
        call = call_of(self._bound[step.step_id], step)
        lines = self._call(call, self._head(step)._replace(right=self.verdict(step)))
        lines += self._flow(call)
        lines += self._notes(step)
        if reach := self.reach_of(step):
            lines += reach_lines(reach, self._indent, whole=self._full)
        if step.undo == "workspace":
            lines.append(Line(_CLAIM if self._reach else _NO_WORKSPACE, self._indent, "undo: "))
        if undo := call.reverse():
            flags = [flag for flag in ("idempotent", "on_failure") if flag in (step.undo or ())]
            head = Line("", self._indent, f"undo ({', '.join(flags)}): " if flags else "undo: ")
            lines += self._call(undo, head)
        if step.expect is not None:
            lines += self._value("expect: ", mask_parameters(step.expect))
        if step.result is not None:
            lines += self._value("result: ", self.result(step))
        if step.error:
            lines += self._value("last error: ", self._masker(step.error), "bad")
        for finding in self._findings.get(step.step_id, ()):
            is_said = reach and (finding.code, finding.severity) == ("path.overwrite", "note")
            lines += finding_lines(finding, self._indent) if self._full or not is_said else []
        return lines

    def likeness(self, step: Step) -> str | None:
        """Return what steps share that differ only in values, or None if it must stand alone."""
        has_news = step.step_id in self._findings or step.error or step.result is not None
        if (reach := self.reach_of(step)) and reach.paths:
            return None
        if self._full or has_news or self.alarm(step) or step.for_each or call_of(step).references:
            return None
        rest = intent_of(step) | {"step_id": None, "description": None, "parameters": None}
        said = canonical([rest, sorted(step.parameters), self.verdict(step)])
        return said.replace(f"${{{step.step_id}.result", "${own.result")

    def group_lines(self, steps: list[Step]) -> list[Line]:
        """Return a run of like steps: the first in full, and of the others only the call."""
        first, *rest = steps
        shown = rest[:_MOST_READS] if self._effects[first.step_id] == "read" else rest
        text = f"{counted(len(rest), 'more step')} like this one:"
        lines = [*self.lines(first), Line(text, self._indent, tone="note")]
        for step in shown:
            lines += self._call(call_of(step), self._head(step)._replace(indent=self._indent))
        if hidden := len(rest) - len(shown):
            text = f"{counted(hidden, 'more read')} not shown"
            lines.append(Line(text, self._indent + 2, "... ", tone="note", omits=True))
        return lines

    def _head(self, step: Step) -> Line:
        tone = self.alarm(step)
        number = f"{self.numbers[step.step_id]:>{self._digits}}"
        return Line(label=f"{'!' if tone else ' '} {number}  ", tone=tone)

    def _flow(self, call: Call) -> list[Line]:
        """Return whether and how often a step is called, and what of it is still open."""
        step, state, texts = call.step, call.state, []
        destroys = self._effects[step.step_id] == "destroy"
        if step.when is not None:
            texts.append(condition_text(step.when, self.numbers))
        if step.for_each is not None:
            texts.append(loop_text(step, self.numbers))
        elif step.max_items != _USUAL.max_items:
            texts.append(f"max_items {step.max_items:,}, which needs for_each")
        if state.items:
            texts.append(items_text(state))
        if step.confirm or (self._effects[step.step_id] in self._confirmed and call.references):
            texts.append("waits for a person to confirm its real values")
        elif destroys and not is_done(state) and self._has_open_values(call):
            texts.append("its target is not yet known; confirm would show it before it runs")
        lines = [Line(text, self._indent) for text in texts]
        if step.for_each is not None and not (
            is_done(state) or self._is_paused(call) and call.references
        ):
            items = self.item_values(step)
            if items is not None:
                whole = destroys or bool(self._never_cut(step, step.action, step.parameters))
                lines += value_lines(Line("", self._indent, "items: "), items, whole=whole)
        return lines

    def item_values(self, step: Step) -> list[Any] | None:
        """Return what a loop goes through, masked, if that is known."""
        for_each = self._bound[step.step_id].for_each
        items = as_written(for_each)
        with suppress(UnresolvedReference):
            items = substitute(for_each, self._look_up)
        return mask_parameters({"items": items})["items"] if isinstance(items, list) else None

    def call_lines(self, step: Step, *, undo: bool) -> list[Line]:
        """Return only the call of a step, or of its undo."""
        call = call_of(self._bound[step.step_id], step)
        return self._call((undo and call.reverse()) or call, Line())

    def _has_open_values(self, call: Call) -> bool:
        """Say whether a call takes a value, a secret aside, that is not there yet."""
        for reference in [*call.references, *references_in(call.step.for_each)]:
            source = self._steps.get(reference.step_id)
            if source and not source.secret and not is_completed(source):
                return True
            if reference.step_id == INPUTS and self._inputs is None:
                return True
        return False

    def _value(self, label: str, value: Any, tone: str = "note") -> list[Line]:
        return value_lines(Line("", self._indent, label, tone=tone), value, whole=self._full)

    def _call(self, call: Call, head: Line) -> list[Line]:
        action, parameters = call.action, as_written(strict_json(call.parameters))
        defaults = self._tools[action].defaulted(parameters) if action in self._tools else {}
        whole = self._never_cut(call.step, action, parameters | defaults)
        indent = self._indent + 2 * call.undo
        lines = call_lines(head, action, parameters, whole, indent)
        if defaults:
            lines += call_lines(Line(indent=indent), "defaults:", defaults, whole, indent + 2)
        for label, values in self._resolved(call).items():
            for name, value in mask_parameters(values).items():
                line = Line(f"{label}{name_text(name)}=", indent, "resolved: ", code=True)
                lines += value_lines(line, value, whole=name in whole or self._is_paused(call))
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

    def _is_paused(self, call: Call) -> bool:
        return (self._pause.get("step_id"), self._pause.get("undo")) == (call.step_id, call.undo)

    def _resolved(self, call: Call) -> dict[str, dict[str, Any]]:
        """Return the values that references have taken, in a call that is still to be made.

        They come under a label for each item of a paused loop, and else under "".
        """
        names = dict.fromkeys(n for n, _ in find_references(call.parameters, call.step.literal))
        if self._is_paused(call):
            shown = {f"{name}: ": values for name, values in self._pause.get("items", {}).items()}
            return {
                label: {n: values[n] for n in names if isinstance(values, dict) and n in values}
                for label, values in (shown or {"": self._pause.get("parameters")}).items()
            }
        resolved = {}
        if call.state.status != "rolled_back" and (call.undo or not is_done(call.state)):
            for name in () if call.is_loop else names:
                with suppress(UnresolvedReference):
                    resolved[name] = substitute(call.parameters[name], self._look_up)
        return {"": resolved}

    def _look_up(self, reference: Reference) -> Any:
        if reference.step_id == INPUTS and self._inputs is not None:
            return follow(reference, self._masker(mask_parameters(self._inputs)))
        source = self._steps.get(reference.step_id)
        if source is None or not is_completed(source):
            raise UnresolvedReference(reference.text)
        return MASK if source.secret else follow(reference, self.result(source))

    def result(self, step: Step) -> Any:
        """Return the result of a step or an item, masked."""
        known = self._results.get(step.step_id)
        if known is None or known[0] is not step.result:  # a run that is watched moves on
            shown = MASK if step.secret else self._masker(step.result)
            known = self._results[step.step_id] = step.result, shown
        return known[1]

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


def items_text(step: Step) -> str:
    """Return such as "300 items: 150 completed, 1 unknown, 149 pending"."""
    counts = Counter(str(item.status) for item in step.items)
    parts = [f"{number:,} {status}" for status, number in counts.items()]
    return f"{counted(len(step.items), 'item')}: {', '.join(parts)}"


def finding_lines(finding: Finding, indent: int) -> list[Line]:
    """Return a finding, with its hint if the plan cannot go on without a change."""
    text = f"{finding.code}: {finding.message}"
    lines = [Line(text, indent, f"{finding.severity} ", tone=finding.severity)]
    if finding.severity == "error" and finding.hint:
        lines.append(Line(finding.hint, indent + 2, "hint: "))
    return lines
