"""The last checks before an attempt, and the job that passes them."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from ..base.credentials import mask_parameters
from ..base.text import brief
from ..base.values import clone, digest, slow_digest
from ..engine.attempt import CurrentStep, ExecutorFunc, Job
from ..errors import PlanError
from ..plan.calls import Call, call_of
from ..plan.references import as_text, is_literal, substitute
from ..plan.step import is_done
from ..readers.effects import Effect, worst
from ..safety.findings import Finding
from ..safety.references import confirmation, too_few_people
from . import approval
from .assessment import Assessment
from .sources import Sources
from .tally import people_for, warning_key
from .transaction import Transaction

if TYPE_CHECKING:
    from .workspace import Turn


class _Checked(NamedTuple):
    """A call with its references filled in."""

    call: Call
    parameters: dict[str, Any]
    effect: Effect
    warnings: dict[str, Finding]  # what an approver must have accepted, by key
    shown: dict[str, Any]  # the parameters, masked, if there are warnings


@dataclass(frozen=True)
class Preparer:
    """The engine calls this before each attempt."""

    assessment: Assessment
    transaction: Transaction
    sources: Sources
    grant: approval.Grant
    executor: ExecutorFunc
    run_id: str
    turn: "Turn | None" = None  # a workspace's own check
    _ahead: dict[str, dict[str, _Checked]] = field(default_factory=dict)  # by loop, then by item

    def __call__(self, call: Call, attempt: int) -> tuple[Job, bool]:
        """Return the job, and whether it only reads. Raises `PlanError` if the call must fail."""
        self.grant.require_in_force()
        if call.is_item:
            checked = self._look_ahead(call).pop(call.step_id, None) or self._check(call)
        else:
            checked = self._check(call)
        if self.turn:
            (checked,) = self._in_turn([checked])
        if checked.warnings:
            self._require_accepted([checked])
        # The template, not its values: a token that was fetched again must not change the key.
        identity = (self.run_id, call.step_id, call.undo, call.action, call.parameters)
        current = CurrentStep(call.step_id, attempt, identity, self.assessment.context.folder)
        job = Job(self.executor, call.action, clone(checked.parameters), current, call.step.secret)
        return job, checked.effect == "read"

    def _look_ahead(self, item: Call) -> dict[str, _Checked]:
        """Check a loop's items before the first is called, so that one pause shows them all."""
        if (ahead := self._ahead.get(item.step.step_id)) is None:
            ahead = self._ahead[item.step.step_id] = {}
            for call in call_of(item.step, self.transaction.steps[item.step.step_id]).items():
                due = call.owed_undo() if item.undo else None if is_done(call.state) else call
                with suppress(PlanError):  # it comes up again in that item's turn
                    ahead |= {call.step_id: self._check(due)} if due else {}
            self._require_accepted(self._in_turn(list(ahead.values()), ahead=True))
        return ahead

    def _in_turn(self, calls: list[_Checked], *, ahead: bool = False) -> list[_Checked]:
        """Add what the workspace finds in the calls of one step. `ahead`, an error fails none."""
        if not (self.turn and calls):
            return calls
        findings, effect = self.turn([(each.call, each.parameters) for each in calls])
        calls = [each._replace(effect=worst(each.effect, effect)) for each in calls]
        if not findings:
            return calls
        real = {"all": [each.parameters for each in calls]}
        masked = {"all": [self._masked(each.call) for each in calls]}
        told = [self._showable(finding, real, masked) for finding in findings]
        _require_no_error([] if ahead else told)
        hashed = digest if real == masked else partial(slow_digest, salt=self.run_id)
        warnings = {
            f"{warning_key(found, {})} {hashed(found.message)}": safe
            for found, safe in zip(findings, told, strict=True)
            if found.severity == "warning"
        }
        return [
            each._replace(warnings=each.warnings | warnings, shown=mask_parameters(values))
            for each, values in zip(calls, masked["all"], strict=True)
        ]

    def _require_accepted(self, calls: list[_Checked]) -> None:
        """Pause for a warning that the approver did not see."""
        warnings = {key: found for each in calls for key, found in each.warnings.items()}
        unseen = [
            found
            for each in calls
            for key, found in each.warnings.items()
            if not self.grant.covers(key, each.call, each.shown)
        ]
        if unseen:
            shown = {each.call.step_id: each.shown for each in calls if each.warnings}
            effect = reduce(worst, (each.effect for each in calls))
            findings = list(dict.fromkeys(unseen if calls[0].call.is_item else warnings.values()))
            raise approval.pause(
                self.transaction,
                self.assessment,
                calls[0].call,
                shown,
                effect,
                findings,
                [*warnings],
            )

    def _check(self, call: Call) -> _Checked:
        """Fill in the references and check again. An error raises `PlanError`."""
        context, parameters, confirm = self.assessment.context, call.parameters, call.step.confirm
        effect = "unknown" if call.undo else self.assessment.effects[call.step.step_id]
        findings: list[Finding] = []
        if call.references:
            lookup, expected = self.sources.lookup(call), effect
            parameters, found, effect = context.validator.resolve(
                call.step, lookup, undo=call.undo, plan=self.assessment.scripts
            )
            was_shown = (call.step.step_id, call.undo) in self.assessment.foreseen
            passing = ("note", "warning") if was_shown else ("note",)
            findings = [finding for finding in found if finding.severity not in passing]
            if not findings and people_for(self.assessment, effect) > self.grant.people:
                findings = [too_few_people(call.step.step_id, effect)]
            confirmed = context.validator.policy.confirm
            confirm = confirm or expected in confirmed or effect in confirmed
        confirm = confirm and not call.undo
        if not (findings or confirm):
            return _Checked(call, parameters, effect, {}, {})
        masked = self._masked(call)
        _require_no_error([self._showable(finding, parameters, masked) for finding in findings])
        shown = mask_parameters(masked)
        warnings = {
            self._key(found, parameters, masked): _with_value(
                self._showable(found, parameters, masked), shown
            )
            for found in findings
        }
        if confirm:
            asked = confirmation(call.step.step_id)
            warnings[warning_key(asked, masked)] = asked
        return _Checked(call, parameters, effect, warnings, shown)

    def _masked(self, call: Call) -> dict[str, Any]:
        lookup = self.sources.lookup(call, masked=True)
        return {
            name: value if is_literal(name, call.step.literal) else substitute(value, lookup)
            for name, value in call.parameters.items()
        }

    def _key(self, finding: Finding, real: dict[str, Any], masked: dict[str, Any]) -> str:
        """A secret value may change between runs, but not what the warning says it would hit."""
        key = warning_key(finding, masked)
        if not _is_about_secret(finding, real, masked):
            return key
        return f"{key} {slow_digest(finding.message, self.run_id)}"

    def _showable(self, finding: Finding, real: dict[str, Any], masked: dict[str, Any]) -> Finding:
        """Drop a message about a secret, since it may quote a part that no mask would match."""
        if not _is_about_secret(finding, real, masked):
            return finding
        place = brief(_name_of(finding) or "the parameters")
        message = f"{finding.code} in {place}, which holds a secret"
        return replace(
            finding, message=message, hint=self.sources.results.masker.mask(finding.hint)
        )


def _require_no_error(findings: list[Finding]) -> None:
    if errors := [finding for finding in findings if finding.severity == "error"]:
        raise PlanError(" ".join(f"{f.message.rstrip('.')}. {f.hint}".strip() for f in errors))


def _name_of(finding: Finding) -> str:
    return (finding.parameter or "").removeprefix("undo.")


def _is_about_secret(finding: Finding, real: dict[str, Any], masked: dict[str, Any]) -> bool:
    name = _name_of(finding)
    return bool(real.get(name, real) != masked.get(name, masked))


def _with_value(finding: Finding, shown: dict[str, Any]) -> Finding:
    value = as_text(shown.get(_name_of(finding), ""))
    if value in finding.message:
        return finding
    return replace(finding, message=f"{finding.message} (it is {brief(value, 2000)})")
