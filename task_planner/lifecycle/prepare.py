"""The last checks before an attempt, and the job that passes them."""

from dataclasses import dataclass, replace
from hashlib import pbkdf2_hmac
from typing import Any

from ..base.credentials import mask_parameters
from ..base.text import brief
from ..base.values import clone
from ..engine.attempt import CurrentStep, ExecutorFunc, Job
from ..errors import PlanError
from ..plan.calls import Call
from ..plan.references import as_text, is_literal, substitute
from ..readers.effects import Effect
from ..safety.findings import Finding
from . import approval
from .assessment import Assessment
from .results import Results
from .transaction import Transaction


@dataclass(frozen=True)
class Preparer:
    """The engine calls this before each attempt."""

    assessment: Assessment
    transaction: Transaction
    results: Results
    grant: approval.Grant
    executor: ExecutorFunc
    run_id: str

    def __call__(self, call: Call, attempt: int) -> tuple[Job, bool]:
        """Return the job, and whether it only reads."""
        self.grant.require_unexpired()
        parameters = call.parameters
        effect = "unknown" if call.undo else self.assessment.effects[call.step_id]
        if call.references:
            parameters, effect = self._resolve(call)
        # The template, not its values: a token that was fetched again must not change the key.
        identity = (self.run_id, call.step_id, call.undo, call.action, call.parameters)
        current = CurrentStep(call.step_id, attempt, identity, self.assessment.context.folder)
        job = Job(self.executor, call.action, clone(parameters), current, call.step.secret)
        return job, effect == "read"

    def _resolve(self, call: Call) -> tuple[dict[str, Any], Effect]:
        """Fill in the references and check again: fail on an error, and pause on a new warning."""
        validator, results = self.assessment.context.validator, self.results
        parameters, findings, effect = validator.resolve(call.step, results.lookup, undo=call.undo)
        findings = [finding for finding in findings if finding.severity != "note"]
        if not findings:
            return parameters, effect
        masked = {
            name: value
            if is_literal(name, call.step.literal)
            else substitute(value, results.lookup_masked)
            for name, value in call.parameters.items()
        }
        if errors := [finding for finding in findings if finding.severity == "error"]:
            told = [self._showable(finding, parameters, masked) for finding in errors]
            raise PlanError(" ".join(f"{f.message.rstrip('.')}. {f.hint}".strip() for f in told))
        keys = [self._key(finding, parameters, masked) for finding in findings]
        if self.grant.accepted.issuperset(keys):
            return parameters, effect
        shown = mask_parameters(masked)
        warnings = [_with_value(self._showable(f, parameters, masked), shown) for f in findings]
        raise approval.pause(self.transaction, call, shown, effect, warnings, keys)

    def _key(self, finding: Finding, real: dict[str, Any], masked: dict[str, Any]) -> str:
        """A secret value may change between runs, but not what the warning says it would hit."""
        key = approval.warning_key(finding, masked)
        if not _is_about_secret(finding, real, masked):
            return key
        message = finding.message.encode("utf-8", "replace")  # slow to guess from its hash
        return f"{key} {pbkdf2_hmac('sha256', message, self.run_id.encode(), 100_000, 16).hex()}"

    def _showable(self, finding: Finding, real: dict[str, Any], masked: dict[str, Any]) -> Finding:
        """Drop a message about a secret, since it may quote a part that no mask would match."""
        if not _is_about_secret(finding, real, masked):
            return finding
        place = brief(_name_of(finding) or "the parameters")
        message = f"{finding.code} in {place}, which holds a secret"
        return replace(finding, message=message, hint=self.results.masker.mask(finding.hint))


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
