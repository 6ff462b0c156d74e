"""The risk check: every rule, applied to steps, to single calls and to resolved references."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..base.credentials import holds_credential
from ..base.masking import Masker
from ..base.text import listing, visible
from ..base.values import clone
from ..plan.references import Lookup, substitute
from ..plan.step import Step
from ..readers.effects import Effect, Severity
from ..readers.reading import shown
from ..schema.check import unchecked_keywords
from ..schema.tools import Tool
from .calls import Action, Call
from .codes import CODES, DANGER, finding
from .findings import Finding
from .names import DANGEROUS_OPERATIONS, Vocabulary
from .places import SENSITIVE_PATHS, SYSTEM_FOLDER, Places
from .policy import FIXED_CODES, Policy
from .references import hide_references, reference_findings, show_references, unresolved_in
from .rules import Rule, rule_findings, tool_findings

_MOST_HINTS = 100  # a "did you mean" is a search, and a plan can be wrong a million times
_MOST_CACHED = 10_000
_NONE: frozenset[str] = frozenset()


class SafetyValidator:
    """Says what steps would do. Append to its three lists at any time.

    - `dangerous_operations`: words or phrases that make an action's name dangerous.
    - `sensitive_paths`: paths, matched by whole components.
    - `rules`: functions from a step to findings.
    """

    def __init__(
        self, policy: Mapping[str, Any] | None = None, tools: dict[str, Tool] | None = None
    ) -> None:
        self.dangerous_operations: list[str] = list(DANGEROUS_OPERATIONS)
        self.sensitive_paths: list[str] = list(SENSITIVE_PATHS)
        self.rules: list[Rule] = []
        self._policy = Policy(policy)
        self._tools = tools
        self._lists: tuple[list[str], list[str]] | None = None
        self._actions: dict[str, Action] = {}
        self._unchecked: dict[str, list[str]] = {}

    def assess(self, steps: Sequence[Step]) -> tuple[list[Finding], dict[str, Effect]]:
        """Return the findings on a plan, in step order, and each step's effect."""
        if not steps:
            return [self._rated(finding("plan.empty", "The plan has no steps"))], {}
        self._refresh()
        findings: list[Finding] = []
        effects: dict[str, Effect] = {}
        noted: set[str] = set()
        ids = {step.step_id for step in steps}
        for step in steps:
            action, hints = self._action(step.action), len(findings) < _MOST_HINTS
            is_simple = step.undo is None and (step.rollback_possible or not step.max_retries)
            if is_simple and action.is_ordinary(step.parameters, effects):
                names = unresolved_in(step) if self._tools or self.rules else _NONE
                found, effect = self._check_by_user(step, action, names, hints), action.effect
            else:
                found, effect = self._check_step(step, effects, ids, hints)
            if self._tools or step.expect:
                found += self._unchecked_notes(step, noted)
            if found:
                findings += self._finish(found, step)
            effects[step.step_id] = effect
        if "destroy" in effects.values():
            from .rollback import rollback_risk  # late: most plans never need it

            findings += map(self._rated, rollback_risk(steps, effects))
            positions = {step_id: position for position, step_id in enumerate(effects)}
            findings.sort(key=lambda item: positions[item.step_id or ""])
        return findings, effects

    def assess_call(self, action: str, parameters: dict[str, Any]) -> tuple[list[Finding], Effect]:
        """Return the findings on one call whose parameters are literal, and its effect."""
        self._refresh()
        step = Step("step1", "", action, parameters, max_retries=0, literal=True, order=1)
        found, call = self._check_call(step, _NONE)
        if self._tools:
            found += self._unchecked_notes(step, set())
        notes = _credential_notes(parameters)
        return self._finish(found + notes, step), call.effect

    def resolve(
        self, step: Step, lookup: Lookup, *, undo: bool
    ) -> tuple[dict[str, Any], list[Finding], Effect]:
        """Fill in the references of a step or of its undo, and check it again.

        Return the parameters, the findings that are new, and the effect.
        Raise `UnresolvedReference` if `lookup` does.
        """
        self._refresh()
        step = _undo_step(step) if undo else step
        names = unresolved_in(step)
        parameters = {
            name: substitute(value, lookup) if name in names else clone(value)
            for name, value in step.parameters.items()
        }
        action = self._action(step.action)
        if not (self._tools or self.rules) and action.is_ordinary(parameters):
            return parameters, [], action.effect
        from .injection import check_references  # late: most plans never need it

        resolved = replace(step, parameters=parameters, literal=True)
        seen, before = self._check_call(step, names)
        checked, after = self._check_call(resolved, _NONE)
        template = {name: step.parameters[name] for name in names}
        found = check_references(before, after, template, lookup)
        old = {_identity(item) for item in seen if item.parameter not in names}
        found += [_for_review(item) for item in checked if _identity(item) not in old]
        if _stops_reading(before, after) and all(item.severity == "note" for item in found):
            message = f"With its references filled in, {shown(step.action)} no longer only reads"
            found.append(finding("reference.effect", message))
        found = [_of_undo(item) for item in found] if undo else found
        return parameters, self._finish(found, resolved), after.effect

    def safe_to_repeat(self, step: Step) -> bool:
        """Say False where a repeat is known to be unsafe, so that `max_retries` defaults to 0."""
        if step.idempotent:
            return True
        self._refresh()
        action = self._action(step.action)
        if action.tool and action.tool.never_repeat:
            return False
        if action.is_ordinary(step.parameters):
            return _repeat_risk(step, None) is None
        hidden, _ = hide_references(step.parameters, unresolved_in(step))
        call = None if action.is_ordinary(hidden) else Call(action, hidden)
        return _repeat_risk(step, call) is None

    def _refresh(self) -> None:
        """Forget what was derived from the public lists, if they have changed."""
        if self._lists != (self.dangerous_operations, self.sensitive_paths):
            self._vocabulary = Vocabulary(self.dangerous_operations)
            self._places = Places(self.sensitive_paths, self._policy.workspace)
            self._actions = {}
            self._lists = (self.dangerous_operations[:], self.sensitive_paths[:])

    def _action(self, name: str) -> Action:
        if (action := self._actions.get(name)) is None:
            tool = self._tools.get(name) if self._tools else None
            action = Action(name, tool, self._policy, self._vocabulary, self._places)
            if len(self._actions) < _MOST_CACHED:
                self._actions[name] = action
        return action

    def _check_step(
        self, step: Step, earlier: Collection[str], ids: set[str], hints: bool
    ) -> tuple[list[Finding], Effect]:
        found, call = self._check_call(step, unresolved_in(step), hints)
        found += reference_findings(step, earlier, ids, hints=hints, undo=False)
        found += _credential_notes(step.parameters)
        effect = call.effect
        if step.max_retries and not step.idempotent and (risk := _repeat_risk(step, call)):
            message = f"{shown(step.action)} may run {step.max_retries + 1} times, but {risk}"
            found.append(finding("retry.unsafe", message))
        if isinstance(step.undo, dict):
            undo = _undo_step(step)
            more, undo_call = self._check_call(undo, unresolved_in(undo), hints)
            more += reference_findings(undo, earlier, ids, hints=hints, undo=True)
            found += map(_of_undo, more + _credential_notes(undo.parameters))
            if effect == "read" and undo_call.effect != "read":
                effect = "unknown"  # or approving a read-only plan would approve this undo
        return found, effect

    def _check_call(
        self, step: Step, unresolved: frozenset[str], hints: bool = True
    ) -> tuple[list[Finding], Call]:
        """Make the checks that are made again once references are resolved."""
        action = self._action(step.action)
        if unresolved:
            hidden, references = hide_references(step.parameters, unresolved)
            call = Call(action, hidden)
            found = [show_references(item, references) for item in call.findings]
        else:
            call = Call(action, step.parameters)
            found = call.findings
        if not step.safety_check and call.effect == "destroy":
            message = f"{DANGER}{shown(step.action)} must not turn off its safety_check"
            found.append(finding("action.unchecked", message))
        return found + self._check_by_user(step, action, unresolved, hints), call

    def _check_by_user(
        self, step: Step, action: Action, unresolved: frozenset[str], hints: bool
    ) -> list[Finding]:
        """Hold a step against the policy's lists, the tools and the custom rules."""
        found = []
        if action.refusal:
            message = f"The policy forbids {shown(step.action)}: {action.refusal}"
            found.append(finding("policy.denied", message))
        if self._tools is not None:
            found += tool_findings(self._tools, step, unresolved, hints)
        if self.rules:
            found += rule_findings(self.rules, step, bool(unresolved))
        return found

    def _unchecked_notes(self, step: Step, noted: set[str]) -> Iterator[Finding]:
        """A tool's unchecked keywords are noted at its first use in a plan."""
        undo = [step.undo["action"]] if isinstance(step.undo, dict) else []
        for name in (step.action, *undo):
            if self._tools and name in self._tools and name not in noted:
                noted.add(name)
                if name not in self._unchecked:
                    self._unchecked[name] = unchecked_keywords(self._tools[name].schema)
                if keywords := self._unchecked[name]:
                    message = f"Not checked in the schema of {shown(name)}: {listing(keywords)}"
                    yield finding("schema.unchecked", message)
        if step.expect and (keywords := unchecked_keywords(step.expect)):
            yield finding("schema.unchecked", f"Not checked in expect: {listing(keywords)}")

    def _finish(self, found: list[Finding], step: Step) -> list[Finding]:
        """Tie findings to their step, rate them by the policy, and make them safe to show."""
        masker = Masker(shortest=1)
        if found:
            masker.learn([self._action(step.action).filled(step.parameters), step.undo])
        finished = []
        for item in found:
            message, hint = item.message, item.hint
            if masker:
                prefix = DANGER if message.startswith(DANGER) else ""
                message = prefix + masker.mask(message.removeprefix(prefix))
                hint = hint if item.code in CODES else masker.mask(hint)
            texts = visible(message), visible(hint)
            finished.append(
                Finding(item.code, self._severity(item), step.step_id, item.parameter, *texts)
            )
        return finished

    def _severity(self, item: Finding) -> Severity:
        if item.code in FIXED_CODES:
            return item.severity
        return self._policy.severity.get(item.code, item.severity)

    def _rated(self, item: Finding) -> Finding:
        severity = self._severity(item)
        return item if severity == item.severity else replace(item, severity=severity)


def _credential_notes(parameters: dict[str, Any]) -> list[Finding]:
    message = "holds a credential: it is masked when shown, but saved with the plan"
    return [
        finding("credential.literal", f"{shown(name)} {message}", name)
        for name, value in parameters.items()
        if holds_credential(name, value)
    ]


def _repeat_risk(step: Step, call: Call | None) -> str | None:
    if call and (risk := call.repeat_risk):
        return risk
    if isinstance(step.undo, dict):
        return "its undo takes back only one run"
    return None if step.rollback_possible else "rollback_possible says that a run is final"


def _undo_step(step: Step) -> Step:
    """Return a step's undo as a step of its own, which is checked like any other."""
    assert isinstance(step.undo, dict)
    action, parameters = step.undo["action"], step.undo["parameters"]
    return replace(step, action=action, parameters=parameters, undo=None, expect=None)


def _of_undo(item: Finding) -> Finding:
    parameter = "undo" if item.parameter is None else f"undo.{item.parameter}"
    return replace(item, parameter=parameter, message=f"{item.message} (in the undo)")


def _identity(item: Finding) -> tuple[Any, ...]:
    """These codes name a target that another parameter holds, so their messages may differ."""
    by_code = item.code in ("action.destructive", "action.operation", "http.delete")
    return (item.code, item.severity, item.parameter, None if by_code else item.message)


def _for_review(item: Finding) -> Finding:
    """A path parameter that turns out to be a system folder pauses the run for a person."""
    if item.code == "path.wipe" and item.message.endswith(SYSTEM_FOLDER):
        return replace(item, severity="warning")
    return item


def _stops_reading(before: Call, after: Call) -> bool:
    """A reading action may be handed any data, so for it a doubt is not enough."""
    harmless = ("read", "unknown") if after.action.effect == "read" else ("read",)
    return before.effect == "read" and after.effect not in harmless
