"""The last checks before an attempt, and the job that passes them."""

from dataclasses import replace
from datetime import datetime
from hashlib import pbkdf2_hmac
from typing import Any

from ..base.credentials import mask_parameters
from ..base.text import brief
from ..base.values import clone
from ..engine.attempt import CurrentStep, ExecutorFunc, Job
from ..errors import PlanError
from ..plan.graph import references_of
from ..plan.references import as_text, is_literal, substitute
from ..plan.step import Step
from ..readers.effects import Effect
from ..safety.findings import Finding
from ..safety.validator import SafetyValidator
from . import review
from .results import Results


class Preparer:
    """The engine's `prepare_step`, for the steps of one run or for their undo actions."""

    def __init__(
        self,
        executor: ExecutorFunc,
        validator: SafetyValidator,
        results: Results,
        effects: dict[str, Effect],
        *,
        run_id: str,
        accepted: set[str],
        expiry: datetime | None,
        undo: bool,
    ) -> None:
        self._executor = executor
        self._validator = validator
        self._results = results
        self._effects = effects
        self._run_id = run_id
        self._accepted = accepted
        self._expiry = expiry
        self._undo = undo

    def __call__(self, step: Step, attempt: int) -> tuple[Job, bool]:
        if self._expiry:
            review.require_unexpired(self._expiry)
        action, template = call_of(step, undo=self._undo)
        effect = "unknown" if self._undo else self._effects[step.step_id]
        if template and references_of(step, undo=self._undo):
            parameters, effect = self._resolve(step, template)
        else:
            parameters = template
        # The template, not its values: a token that was fetched again must not change the key.
        identity = (self._run_id, step.step_id, self._undo, action, template)
        current = CurrentStep(step.step_id, attempt, identity)
        return Job(self._executor, action, clone(parameters), current), effect == "read"

    def _resolve(self, step: Step, template: dict[str, Any]) -> tuple[dict[str, Any], Effect]:
        lookup = self._results.lookup
        parameters, findings, effect = self._validator.resolve(step, lookup, undo=self._undo)
        findings = [finding for finding in findings if finding.severity != "note"]
        if not findings:
            return parameters, effect
        masked = {
            name: value
            if is_literal(name, step.literal)
            else substitute(value, self._results.lookup_masked)
            for name, value in template.items()
        }
        shown = mask_parameters(masked)
        if errors := [finding for finding in findings if finding.severity == "error"]:
            told = [self._showable(finding, parameters, masked) for finding in errors]
            raise PlanError(" ".join(f"{f.message.rstrip('.')}. {f.hint}".strip() for f in told))
        keys = [self._key(finding, parameters, masked) for finding in findings]
        if self._accepted.issuperset(keys):
            return parameters, effect
        warnings = [_with_value(self._showable(f, parameters, masked), shown) for f in findings]
        event = review.pause_event(self._undo, shown, warnings, effect)
        self._results.record("paused", step, {**event, "warnings": keys})
        raise review.paused(step.step_id)

    def _key(self, finding: Finding, real: dict[str, Any], masked: dict[str, Any]) -> str:
        """A secret value may change between runs, but not what the warning says it would hit."""
        key = review.warning_key(finding, masked)
        if not _is_about_secret(finding, real, masked):
            return key
        message = finding.message.encode("utf-8", "replace")  # slow to guess from its hash
        return f"{key} {pbkdf2_hmac('sha256', message, self._run_id.encode(), 100_000, 16).hex()}"

    def _showable(self, finding: Finding, real: dict[str, Any], masked: dict[str, Any]) -> Finding:
        """Drop a message about a secret, since it may quote a part that no mask would match."""
        if not _is_about_secret(finding, real, masked):
            return finding
        place = brief(_name_of(finding) or "the parameters")
        message = f"{finding.code} in {place}, which holds a secret"
        return replace(finding, message=message, hint=self._results.masker.mask(finding.hint))


def call_of(step: Step, *, undo: bool) -> tuple[str, dict[str, Any]]:
    if undo and isinstance(step.undo, dict):
        return step.undo["action"], step.undo["parameters"]
    return step.action, step.parameters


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
