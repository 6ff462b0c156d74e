"""The risk check: every rule, applied to steps, to single calls and to resolved references."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from ..errors import did_you_mean
from ..plan.references import REFERENCE, Lookup, find_references, is_literal, substitute
from ..plan.schema import check_parameters, unchecked_keywords
from ..plan.step import Step
from ..plan.text import listing, visible
from ..plan.tools import Tool
from ..plan.values import clone, strings_in
from .calls import PLACEHOLDER, Action, Call
from .codes import DANGER, finding
from .credentials import credentials_in, scrub
from .findings import Effect, Finding, Severity
from .injection import check_references
from .names import DANGEROUS_OPERATIONS, Vocabulary
from .places import SENSITIVE_PATHS, Places
from .policy import FIXED_CODES, Policy
from .reading import shown
from .rollback import rollback_risk

Rule = Callable[[Step], Iterable[Finding] | Finding | None]

_MOST_HINTS = 100  # a "did you mean" is a search, and a plan can be wrong a million times
_MOST_CACHED = 10_000
_NEAR_REFERENCE = re.compile(
    r"(\$\{\{?|\{\{|\$|\{) ?([\w-]+)(\.[^\s{}$]{0,100}|\[[^\s{}$]{0,100})?( ?\}*)"
)
_TOOL_CODES = {
    "required": "tool.missing_parameter",
    "additionalProperties": "tool.unknown_parameter",
}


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
        self._refresh()
        findings: list[Finding] = [] if steps else [finding("plan.empty", "The plan has no steps")]
        effects: dict[str, Effect] = {}
        noted: set[str] = set()
        ids = {step.step_id for step in steps}
        for step in steps:
            found, effect = self._check_step(step, effects, ids, len(findings) < _MOST_HINTS)
            if self._tools or step.expect:
                found += self._unchecked_notes(step, noted)
            if found:
                findings += self._finish(found, step)
            effects[step.step_id] = effect
        if "destroy" in effects.values():
            findings += [self._rated(item) for item in rollback_risk(steps, effects)]
            positions = {step_id: position for position, step_id in enumerate(effects)}
            findings.sort(key=lambda item: positions.get(item.step_id or "", -1))
        return findings, effects

    def assess_call(self, action: str, parameters: dict[str, Any]) -> tuple[list[Finding], Effect]:
        """Return the findings on one call whose parameters are literal, and its effect."""
        self._refresh()
        step = Step("step1", "", action, parameters, max_retries=0, literal=True, order=1)
        found, call = self._check_call(action, parameters, frozenset())
        found += self._credential_notes(parameters)
        if self._tools:
            found += self._unchecked_notes(step, set())
        if self.rules:
            found += self._apply_rules(step, False)
        return self._finish(found, step) if found else [], call.effect

    def resolve(
        self, step: Step, lookup: Lookup, *, undo: bool
    ) -> tuple[dict[str, Any], list[Finding], Effect]:
        """Fill in the references of a step or of its undo, and check it again.

        Return the parameters, the findings that are new, and the effect.
        Raise `UnresolvedReference` if `lookup` does.
        """
        self._refresh()
        if undo:
            step = _undo_step(step)
        names = frozenset(name for name, _ in find_references(step.parameters, step.literal))
        template = {name: step.parameters[name] for name in names}
        parameters = {
            name: substitute(value, lookup) if name in names else clone(value)
            for name, value in step.parameters.items()
        }
        resolved = replace(step, parameters=parameters, literal=True)
        seen, before = self._check_action(step, names)
        found, after = self._check_action(resolved, frozenset())
        old = {_identity(item) for item in seen if item.parameter not in names}
        found = [_for_review(item) for item in found if _identity(item) not in old]
        parts = {(part.place, part.kind): part for part in (*before.parts, *after.parts)}
        nested = after.action.effect != "read"
        found += dict.fromkeys(check_references(list(parts.values()), template, lookup, nested))
        if before.effect == "read" != after.effect and all(f.severity == "note" for f in found):
            message = f"With its references filled in, {shown(step.action)} no longer only reads"
            found.append(finding("reference.effect", message))
        found = self._finish(map(_of_undo, found) if undo else found, resolved)
        return parameters, found, after.effect

    def safe_to_repeat(self, step: Step) -> bool:
        """Say False where a repeat is known to be unsafe, so that `max_retries` defaults to 0."""
        if step.idempotent:
            return True
        self._refresh()
        names = _unresolved(step)
        hidden = _hide_references(step.parameters, names)[0] if names else step.parameters
        return _repeat_risk(step, Call(self._action(step.action), hidden, self._places)) is None

    def _refresh(self) -> None:
        """Forget what was derived from the public lists, if they have changed."""
        if self._lists != (self.dangerous_operations, self.sensitive_paths):
            self._vocabulary = Vocabulary(self.dangerous_operations)
            self._places = Places(self.sensitive_paths, self._policy.workspace)
            self._actions = {}
            self._lists = (self.dangerous_operations[:], self.sensitive_paths[:])

    def _action(self, name: str) -> Action:
        action = self._actions.get(name)
        if action is None:
            tool, policy = (self._tools or {}).get(name), self._policy
            declared, kinds = policy.effects.get(name), policy.kinds.get(name, {})
            action = Action(name, self._vocabulary, declared, tool.effect if tool else None, kinds)
            if len(self._actions) < _MOST_CACHED:
                self._actions[name] = action
        return action

    def _check_step(
        self, step: Step, earlier: Collection[str], ids: set[str], hints: bool
    ) -> tuple[list[Finding], Effect]:
        found, call = self._check_action(step, _unresolved(step), hints)
        found += _reference_findings(step, earlier, ids, hints, None)
        found += self._credential_notes(step.parameters)
        effect = call.effect
        if step.max_retries and not step.idempotent and (risk := _repeat_risk(step, call)):
            message = f"{shown(step.action)} may run {step.max_retries + 1} times, but {risk}"
            found.append(finding("retry.unsafe", message))
        if isinstance(step.undo, dict):
            undo = _undo_step(step)
            more, undo_call = self._check_action(undo, _unresolved(undo), hints)
            more += _reference_findings(undo, earlier, ids, hints, step.step_id)
            found += map(_of_undo, more + self._credential_notes(undo.parameters))
            if effect == "read" and undo_call.effect != "read":
                effect = "unknown"  # or approving a read-only plan would approve this undo
        return found, effect

    def _check_action(
        self, step: Step, unresolved: frozenset[str], hints: bool = True
    ) -> tuple[list[Finding], Call]:
        """Apply the checks that are made again once references are resolved."""
        found, call = self._check_call(step.action, step.parameters, unresolved, hints)
        if not step.safety_check and (
            call.effect == "destroy" or any(item.message.startswith(DANGER) for item in found)
        ):
            message = f"{DANGER}{shown(step.action)} needs its safety check, which is turned off"
            found.append(finding("action.unchecked", message))
        if self.rules:
            found += self._apply_rules(step, bool(unresolved))
        return found, call

    def _check_call(
        self, name: str, parameters: dict[str, Any], unresolved: frozenset[str], hints: bool = True
    ) -> tuple[list[Finding], Call]:
        if unresolved:
            hidden, references = _hide_references(parameters, unresolved)
            call = Call(self._action(name), hidden, self._places)
            found = [_show_references(item, references) for item in call.findings]
        else:
            call = Call(self._action(name), parameters, self._places)
            found = call.findings
        if reason := self._policy.refusal(name):
            found.append(finding("policy.denied", f"The policy forbids {shown(name)}: {reason}"))
        if self._tools is not None:
            found += _tool_findings(self._tools, name, parameters, unresolved, hints)
        return found, call

    def _apply_rules(self, step: Step, has_references: bool) -> Iterator[Finding]:
        for rule in self.rules:
            # A copy of the intent alone, so that a rule can neither edit the step nor see its state.
            try:
                yield from _rule_findings(rule(_intent(step)))
            except Exception as error:
                name = getattr(rule, "__name__", type(rule).__name__)
                message = f"The rule {name} failed with {type(error).__name__}: {error}"
                if has_references:  # it may have met a reference where it expects a number
                    message += "; it runs again once the references are resolved"
                yield finding(
                    "rule.failed", message, severity="warning" if has_references else None
                )

    def _unchecked_notes(self, step: Step, noted: set[str]) -> Iterator[Finding]:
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

    @staticmethod
    def _credential_notes(parameters: dict[str, Any]) -> list[Finding]:
        return [
            finding("credential.literal", f"{name} holds a credential, which is saved as is", name)
            for name, value in parameters.items()
            if credentials_in({name: value})
        ]

    def _finish(self, findings: Iterable[Finding], step: Step) -> list[Finding]:
        """Tie findings to their step, rate them by the policy, and make them safe to show."""
        secrets = credentials_in(step.parameters)
        if isinstance(step.undo, dict):
            secrets += credentials_in(step.undo["parameters"])
        finished = []
        for item in findings:
            prefix = DANGER if item.message.startswith(DANGER) else ""
            message, hint = item.message[len(prefix) :], item.hint
            if secrets:
                message, hint = scrub(message, secrets), scrub(hint, secrets)
            severity, text = self._severity(item), visible(prefix + message)
            finished.append(
                Finding(item.code, severity, step.step_id, item.parameter, text, visible(hint))
            )
        return finished

    def _severity(self, item: Finding) -> Severity:
        if item.code in FIXED_CODES:
            return item.severity
        return self._policy.severity.get(item.code, item.severity)

    def _rated(self, item: Finding) -> Finding:
        severity = self._severity(item)
        return item if severity == item.severity else replace(item, severity=severity)


def _unresolved(step: Step) -> frozenset[str]:
    return frozenset(name for name, _ in find_references(step.parameters, step.literal))


def _repeat_risk(step: Step, call: Call) -> str | None:
    if risk := call.repeat_risk:
        return risk
    if isinstance(step.undo, dict):
        return "its undo takes back only one run"
    return None if step.rollback_possible else "it is marked as final (rollback_possible is false)"


def _intent(step: Step) -> Step:
    return Step(
        *(step.step_id, step.description, step.action, clone(step.parameters)),
        *(step.expected_output, step.safety_check, step.rollback_possible, step.max_retries),
        *(clone(step.depends_on), step.idempotent, step.timeout, clone(step.expect)),
        *(clone(step.undo), step.secret, clone(step.literal), step.order),
    )


def _undo_step(step: Step) -> Step:
    """Return a step's undo as a step of its own, which is checked like any other."""
    assert isinstance(step.undo, dict)
    action, parameters = step.undo["action"], step.undo["parameters"]
    return replace(step, action=action, parameters=parameters, undo=None, expect=None)


def _of_undo(item: Finding) -> Finding:
    parameter = "undo" if item.parameter is None else f"undo.{item.parameter}"
    return replace(item, parameter=parameter, message=f"{item.message} (in the undo)")


def _identity(item: Finding) -> tuple[Any, ...]:
    """Messages name their target, so a built-in one differs once a reference is resolved."""
    by_code = item.code in ("action.destructive", "action.operation", "http.delete")
    return (item.code, item.severity, item.parameter, None if by_code else item.message)


def _for_review(item: Finding) -> Finding:
    """A path parameter that turns out to be a system folder pauses the run for a person."""
    if item.code == "path.wipe" and item.message.endswith("a system folder"):
        return replace(item, severity="warning")
    return item


def _hide_references(
    parameters: dict[str, Any], names: frozenset[str]
) -> tuple[dict[str, Any], list[str]]:
    numbers: dict[str, int] = {}

    def placeholder(reference: Any) -> str:
        return f"zqref{numbers.setdefault(reference.text, len(numbers))}zq"

    hidden = {n: substitute(v, placeholder) if n in names else v for n, v in parameters.items()}
    return hidden, list(numbers)


def _show_references(item: Finding, references: list[str]) -> Finding:
    def reference(match: re.Match[str]) -> str:
        known = len(match[1]) < 9 and int(match[1]) < len(references)
        return references[int(match[1])] if known else match[0]

    return replace(item, message=PLACEHOLDER.sub(reference, item.message))


def _reference_findings(
    step: Step, earlier: Collection[str], ids: set[str], hints: bool, own: str | None
) -> Iterator[Finding]:
    for name, value in step.parameters.items():
        if is_literal(name, step.literal):
            continue
        texts = [text for text in strings_in(value) if "$" in text or "{" in text]
        matches = {match[0]: match[1] for text in texts for match in REFERENCE.finditer(text)}
        for text, step_id in matches.items():
            if step_id not in earlier and step_id != own:
                hint = did_you_mean(step_id, earlier) if hints and len(matches) < 20 else ""
                cause = f"{step_id} does not come before this one" if step_id in ids else hint[2:]
                message = f"{shown(text)} refers to no earlier step{'; ' * bool(cause)}{cause}"
                yield finding("reference.dangling", message, name)
        near = (m for text in texts for m in _NEAR_REFERENCE.finditer(REFERENCE.sub("", text)))
        if match := next((m for m in near if _is_near_miss(m, ids)), None):
            message = (
                f"{shown(match[0])} is no reference and would be passed on as text; "
                f"a reference looks like ${{{shown(match[2])}.result.field}}"
            )
            yield finding("reference.malformed", message, name)


def _is_near_miss(match: re.Match[str], ids: set[str]) -> bool:
    opening, step_id, path = match[1], match[2], match[3] or ""
    if opening == "${":
        # A bare ${name} may be a shell variable, unless it is named as only steps are.
        if step_id in ids:
            return bool(path) or re.fullmatch(r"step\d+", step_id) is not None
        return re.match(r"\.result\b", path) is not None
    return step_id in ids and re.match(r"\.(result|output)s?\b", path) is not None


def _tool_findings(
    tools: dict[str, Tool],
    name: str,
    parameters: dict[str, Any],
    unresolved: frozenset[str],
    hints: bool,
) -> Iterator[Finding]:
    if name not in tools:
        hint = did_you_mean(name, tools) if hints else ""
        yield finding("tool.unknown", f"Unknown action {shown(name)}: no tool has that name{hint}")
        return
    for violation in check_parameters(parameters, tools[name].schema, unresolved=unresolved):
        place = violation.place
        code = _TOOL_CODES.get(violation.keyword, "tool.invalid_parameter")
        message = f"{shown(name)}: {'parameter ' * bool(place)}{violation.describe()}"
        yield finding(code, message, str(place[0]) if place else None)


def _rule_findings(result: Any) -> list[Finding]:
    found = [result] if isinstance(result, Finding) else list(result or ())
    for item in found:
        if not isinstance(item, Finding):
            raise TypeError(f"it returned a {type(item).__name__} where a Finding belongs")
        texts = (item.code, item.message, item.hint, item.parameter or "")
        if item.severity not in get_args(Severity) or not all(isinstance(t, str) for t in texts):
            raise ValueError("a Finding holds text, and its severity is note, warning or error")
    return found
