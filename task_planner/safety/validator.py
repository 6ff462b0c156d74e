"""The risk check: every rule, applied to steps, to single calls and to resolved references."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..base.credentials import holds_credential
from ..base.masking import Masker
from ..base.text import as_text, listing, visible
from ..base.values import clone
from ..plan.references import Lookup, substitute
from ..plan.step import Step
from ..readers.effects import Effect
from ..readers.footprint import (
    NOTHING_AROUND,
    Footprint,
    Hazard,
    ScriptSource,
    Surroundings,
    Texts,
    shown,
)
from ..schema.check import unchecked_keywords
from ..schema.tools import Tool
from .calls import CallCheck, Checker
from .codes import CODES, DANGER, hazard
from .findings import Finding
from .injection import SecondCheck
from .names import DANGEROUS_OPERATIONS
from .ordinary import is_ordinary
from .places import SENSITIVE_PATHS
from .policy import Policy
from .references import (
    Pending,
    branching_findings,
    expect_findings,
    reference_findings,
    unresolved_in,
    with_references,
)
from .rollback import rollback_risk
from .rules import Rule, rule_findings, tool_findings
from .scripts import PlanScripts

_MOST_HINTS = 100  # a "did you mean" is a search, and a plan can be wrong a million times
_NONE: frozenset[str] = frozenset()
# These name a target that another parameter holds, so their messages may differ.
_BY_CODE = ("action.destructive", "action.operation", "http.delete")


class SafetyValidator:
    """Says what steps would do. Append to its three lists at any time.

    - `dangerous_operations`: words or phrases that make an action's name dangerous.
    - `sensitive_paths`: paths, matched by whole components.
    - `rules`: functions from a step to findings.

    Where a method takes `scripts`, that gives the text of a script by its path, or None. A script
    that a step runs is then read like the command.
    """

    def __init__(
        self, policy: Mapping[str, Any] | None = None, tools: dict[str, Tool] | None = None
    ) -> None:
        self.dangerous_operations: list[str] = list(DANGEROUS_OPERATIONS)
        self.sensitive_paths: list[str] = list(SENSITIVE_PATHS)
        self.rules: list[Rule] = []
        self.policy = Policy(policy)
        self._tools = tools
        self._lists: tuple[list[str], list[str]] | None = None
        self._unchecked: dict[str, list[str]] = {}

    def assess(
        self,
        steps: Sequence[Step],
        scripts: ScriptSource | None = None,
        covered: Collection[str] = (),
    ) -> tuple[list[Finding], dict[str, Effect]]:
        """Return the findings on a plan, in step order, and each step's effect.

        `covered` has the ids of the steps that a workspace would take back.
        """
        if not steps:
            empty = self.policy.rated([hazard("plan.empty", "The plan has no steps")])
            return _finished(empty, None, None), {}
        self._refresh()
        findings: list[Finding] = []
        effects: dict[str, Effect] = {}
        noted: set[str] = set()
        ids = {step.step_id for step in steps}
        so_far = Footprint()
        context = Surroundings(scripts=scripts, written=so_far.texts)
        for step in steps:
            hints = len(findings) < _MOST_HINTS
            found, effect, texts = self._check_step(step, context, effects, ids, hints)
            if step.for_each or step.when:
                found += self.policy.rated(branching_findings(step, effects))
            if self._tools or step.expect:
                found += self.policy.rated(self._schema_notes(step, noted))
            findings += self._finish(found, step)
            effects[step.step_id] = effect
            for path, (text, replaces) in texts.items():
                so_far.puts(path, text, replaces)
        if "destroy" in effects.values():
            for step_id, item in rollback_risk(steps, effects, covered):
                findings += _finished(self.policy.rated([item]), step_id, None)
            positions = {step_id: position for position, step_id in enumerate(effects)}
            findings.sort(key=lambda item: positions[item.step_id or ""])
        return findings, effects

    def assess_call(
        self, action: str, parameters: dict[str, Any], scripts: ScriptSource | None = None
    ) -> tuple[list[Finding], Effect]:
        """Return the findings on one call whose parameters are literal, and its effect."""
        self._refresh()
        call = self._checker.check(
            action, parameters, Surroundings(scripts=scripts) if scripts else NOTHING_AROUND
        )
        found, more = call.footprint.hazards, _credential_notes(parameters)
        # Without a credential or a tool's defaults there is nothing to mask.
        shown_values = call.parameters if more or self._tools else None
        if self._tools is not None or self.rules:
            step = Step("step1", "", action, parameters, max_retries=0, literal=True, order=1)
            more[:0] = [
                *self._check_by_user(step, call.effect, _NONE, True),
                *self._schema_notes(step, set()),
            ]
        found = found + self.policy.rated(more) if more else found
        return _finished(found, "step1", shown_values) if found else [], call.effect

    def footprint(
        self,
        action: str,
        parameters: dict[str, Any],
        *,
        literal: bool | list[str] = True,
        scripts: ScriptSource | None = None,
    ) -> Footprint:
        """Return all that a call touches. A path with a reference in it is not `known`."""
        self._refresh()
        names = unresolved_in(Step("step1", "", action, parameters, literal=literal))
        pending = Pending(parameters, names)
        context = Surroundings(scripts=scripts)
        footprint = self._checker.check(action, pending.parameters, context, pending.stem).footprint
        return with_references(footprint, pending) if names else footprint

    def resolve(
        self,
        step: Step,
        lookup: Lookup,
        *,
        undo: bool,
        scripts: ScriptSource | None = None,
        plan: PlanScripts | None = None,
    ) -> tuple[dict[str, Any], list[Finding], Effect]:
        """Fill in the references of a step or of its undo, and check it again.

        Return the parameters, the findings that are new, and the effect.
        Raise `UnresolvedReference` if `lookup` does.
        """
        self._refresh()
        step = _undo_step(step) if undo else step
        names, context = unresolved_in(step), Surroundings(scripts=scripts)
        parameters = {
            name: substitute(value, lookup) if name in names else clone(value)
            for name, value in step.parameters.items()
        }
        action = self._checker.action(step.action)
        if self._tools is None and not self.rules and is_ordinary(action, parameters):
            return parameters, [], action.effect
        resolved = replace(step, parameters=parameters, literal=True)
        pending = Pending(step.parameters, names)
        before = self._checker.check(step.action, pending.parameters, context, pending.stem)
        after = self._checker.check(step.action, parameters, context, results=names)
        seen = self._hazards(step, before, names)
        checked = self._hazards(resolved, after, _NONE)
        second = SecondCheck(before, after, pending, lookup)
        found = self.policy.rated(second.hazards())
        if plan:
            found += self.policy.rated(second.in_scripts(plan, step))
        if undo:
            found += _unseen_in_undo(checked, seen, pending, lookup)
        else:
            old = {_identity(item) for item in seen if item.parameter not in names}
            found += [item for item in checked if _identity(item) not in old]
        if _stops_reading(before, after) and all(item.severity == "note" for item in found):
            message = f"With its references filled in, {shown(step.action)} no longer only reads"
            found += self.policy.rated([hazard("reference.effect", message)])
        found = [_of_undo(item) for item in found] if undo else found
        return parameters, self._finish(found, resolved), after.effect

    def findings_of(self, found: list[Hazard], step: Step, *, rated: bool = True) -> list[Finding]:
        """Return what others found in a step, safe to show and `rated` by the policy."""
        self._refresh()
        return self._finish(self.policy.rated(found) if rated else found, step)

    def safe_to_repeat(self, step: Step) -> bool:
        """Say False where a repeat is known to be unsafe, so that `max_retries` defaults to 0."""
        if step.idempotent:
            return True
        self._refresh()
        action = self._checker.action(step.action)
        if action.tool and action.tool.never_repeat:
            return False
        if is_ordinary(action, step.parameters):
            return _repeat_risk(step, None) is None
        pending = Pending(step.parameters, unresolved_in(step))
        call = self._checker.check(step.action, pending.parameters, stem=pending.stem)
        return _repeat_risk(step, call) is None

    def _refresh(self) -> None:
        """Forget what was derived from the public lists, if they have changed."""
        if self._lists != (self.dangerous_operations, self.sensitive_paths):
            self._lists = (self.dangerous_operations[:], self.sensitive_paths[:])
            self._checker = Checker(self.policy, self._tools, *self._lists)

    def _check_step(
        self,
        step: Step,
        context: Surroundings,
        earlier: Collection[str],
        ids: set[str],
        hints: bool,
    ) -> tuple[list[Hazard], Effect, Texts]:
        """Return a step's hazards, its effect, and the texts of the files that it writes."""
        action = self._checker.action(step.action)
        is_simple = step.undo is None and (step.rollback_possible or not step.max_retries)
        if is_simple and is_ordinary(action, step.parameters, earlier):
            if self._tools is None and not self.rules:
                return [], action.effect, {}
            found = self._check_by_user(step, action.effect, unresolved_in(step), hints)
            return self.policy.rated(found), action.effect, {}
        found, call = self._check_written(step, context, earlier, ids, hints, undo=False)
        effect = call.effect
        if step.max_retries and not step.idempotent and (risk := _repeat_risk(step, call)):
            message = f"{shown(step.action)} may run {step.max_retries + 1} times, but {risk}"
            found += self.policy.rated([hazard("retry.unsafe", message)])
        if isinstance(step.undo, dict):
            more, undo = self._check_written(_undo_step(step), context, earlier, ids, hints, True)
            found += map(_of_undo, more)
            if effect == "read" and undo.effect != "read":
                effect = "unknown"  # or approving a read-only plan would approve this undo
        return found, effect, call.footprint.texts

    def _check_written(
        self,
        step: Step,
        context: Surroundings,
        earlier: Collection[str],
        ids: set[str],
        hints: bool,
        undo: bool,
    ) -> tuple[list[Hazard], CallCheck]:
        """Check a step, or an undo, as the plan has it."""
        names = unresolved_in(step)
        pending = Pending(step.parameters, names)
        call = self._checker.check(step.action, pending.parameters, context, pending.stem)
        found = self._hazards(step, call, names, hints)
        if names:
            found = [item._replace(message=pending.written(item.message)) for item in found]
            texts = call.footprint.texts
            texts.update(
                {path: (pending.written(text), new) for path, (text, new) in texts.items()}
            )
        more = [*reference_findings(step, earlier, ids, hints=hints, undo=undo)]
        return found + self.policy.rated(more + _credential_notes(step.parameters)), call

    def _hazards(
        self, step: Step, call: CallCheck, unresolved: frozenset[str], hints: bool = True
    ) -> list[Hazard]:
        """Return the hazards that are looked for again once references are resolved."""
        more = self._check_by_user(step, call.effect, unresolved, hints)
        return call.footprint.hazards + self.policy.rated(more)

    def _check_by_user(
        self, step: Step, effect: Effect, unresolved: frozenset[str], hints: bool
    ) -> list[Hazard]:
        """Hold a step against its own claim, the tools and the custom rules."""
        found = []
        if not step.safety_check and effect == "destroy":
            message = f"{DANGER}{shown(step.action)} must not turn off its safety_check"
            found.append(hazard("action.unchecked", message))
        if self._tools is not None:
            found += tool_findings(self._tools, step, unresolved, hints)
        if self.rules:
            found += rule_findings(self.rules, step, bool(unresolved))
        return found

    def _schema_notes(self, step: Step, noted: set[str]) -> Iterator[Hazard]:
        """A tool's unchecked keywords are noted at its first use in a plan."""
        undo = [step.undo["action"]] if isinstance(step.undo, dict) else []
        for name in (step.action, *undo):
            if self._tools and name in self._tools and name not in noted:
                noted.add(name)
                if name not in self._unchecked:
                    self._unchecked[name] = unchecked_keywords(self._tools[name].schema)
                if keywords := self._unchecked[name]:
                    message = f"Not checked in the schema of {shown(name)}: {listing(keywords)}"
                    yield hazard("schema.unchecked", message)
        if step.expect:
            yield from expect_findings(step)
            if keywords := unchecked_keywords(step.expect):
                yield hazard("schema.unchecked", f"Not checked in expect: {listing(keywords)}")

    def _finish(self, found: list[Hazard], step: Step) -> list[Finding]:
        if not found:
            return []
        parameters = self._checker.action(step.action).filled(step.parameters)
        return _finished(found, step.step_id, [parameters, step.undo])


def _finished(found: list[Hazard], step_id: str | None, values: Any) -> list[Finding]:
    """Tie hazards to their step, and make them safe to show: `values` may hold credentials."""
    masker = Masker(shortest=1).learn(values) if values else None
    finished = []
    for code, severity, message, hint, parameter in dict.fromkeys(found):
        if masker:
            prefix = DANGER if message.startswith(DANGER) else ""
            message = prefix + masker.mask(message.removeprefix(prefix))
            hint = hint if code in CODES else masker.mask(hint)
        finished.append(
            Finding(code, severity, step_id, parameter, visible(message), visible(hint))
        )
    return finished


def _credential_notes(parameters: dict[str, Any]) -> list[Hazard]:
    message = "holds a credential: it is masked when shown, but saved with the plan"
    return [
        hazard("credential.literal", f"{shown(name)} {message}", name)
        for name, value in parameters.items()
        if holds_credential(name, value)
    ]


def _repeat_risk(step: Step, call: CallCheck | None) -> str | None:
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


def _of_undo(item: Hazard) -> Hazard:
    parameter = "undo" if item.parameter is None else f"undo.{item.parameter}"
    return item._replace(parameter=parameter, message=f"{item.message} (in the undo)")


def _identity(item: Hazard) -> tuple[Any, ...]:
    return (*item[:2], item.parameter, None if item.code in _BY_CODE else item.message)


def _unseen_in_undo(
    checked: list[Hazard], seen: list[Hazard], pending: Pending, lookup: Lookup
) -> Iterator[Hazard]:
    """A rollback goes on through each kind of danger that was approved, whatever it now names."""

    def kind(item: Hazard) -> tuple[Any, ...]:
        is_own = item.code.startswith(("shell.", "sql.", "python.", "patch.", *_BY_CODE))
        message = pending.filled(item.message, lambda reference: as_text(lookup(reference)))
        return (*item[:2], item.parameter, None if is_own else message)

    approved = Counter(map(kind, seen))
    for item in checked:
        approved[kind(item)] -= 1
        if approved[kind(item)] < 0:
            yield item


def _stops_reading(before: CallCheck, after: CallCheck) -> bool:
    """A reading action may be handed any data, so for it a doubt is not enough."""
    harmless = ("read", "unknown") if after.action.effect == "read" else ("read",)
    return before.effect == "read" and after.effect not in harmless
