"""The results of a run: what is stored of them, what stays in memory, and what references get."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from ..base.masking import Masker
from ..base.placeholders import Reference
from ..base.text import MASK
from ..base.values import UNSTORABLE, clone, find_unstorable, stored_form
from ..engine.attempt import Reply
from ..errors import Refusal, Remedy
from ..plan.calls import Call
from ..plan.events import kind_of
from ..plan.fold import Fold
from ..plan.masking import masker_of
from ..plan.references import UnresolvedReference, as_text, follow
from ..plan.step import Step

# The plan file holds each result twice, in its step and in its event, and must stay readable.
MAX_PLAN_RESULT_BYTES = 128 * 2**20
_MAX_ERROR_LENGTH = 10_000


def masker_for(steps: Iterable[Step], secrets: dict[str, Any]) -> Masker:
    """Return a masker of the results in `secrets` that are hidden whole, and not just in part."""
    hidden = (step for step in steps if step.secret or step.result == MASK) if secrets else ()
    return Masker(secrets.get(step.step_id) for step in hidden)


class Results:
    """Every event of a run passes through here, so that none can carry a secret."""

    def __init__(self, fold: Fold, calls: list[Call], secrets: dict[str, Any]) -> None:
        self._fold = fold
        self._secret_steps = {call.step_id for call in calls if call.step.secret}
        self._secrets = secrets
        self._originals: dict[str, Any] = {}
        self._room = MAX_PLAN_RESULT_BYTES - sum(
            stored_form(step.result)[1] for step in fold.plan.steps if step.result
        )
        self.masker = masker_for(fold.plan.steps, secrets)

    def record(
        self, what: str, call: Call, details: dict[str, Any], reply: Reply | None = None
    ) -> None:
        if reply is not None and (reply.kind == "returned" or reply.result is not None):
            self._keep(call, reply, details)
        if error := details.get("error"):
            error = self.mask_error(error)
            cut = len(error) - _MAX_ERROR_LENGTH
            details["error"] = error if cut <= 0 else f"{error[:-cut]}... ({cut} more characters)"
        self._fold.record(kind_of(what, call.undo), details, call.step_id)

    def mask_error(self, error: str) -> str:
        return self._credentials.mask_error(self.masker.mask(error))

    @cached_property
    def _credentials(self) -> Masker:
        """These are not masked in results, since the plan's file holds them anyway."""
        return masker_of(self._fold.plan)

    def _keep(self, call: Call, reply: Reply, details: dict[str, Any]) -> None:
        stored, secret = reply.result, call.step.secret
        if secret or self.masker:
            stored = self._hide(call, reply, details)
        if reply.size > 1000 and reply.size > self._room and not secret:
            stored = {UNSTORABLE: "the plan's results are too large to store one more"}
        else:
            self._room -= reply.size
        details["result"] = stored
        if not call.undo:
            self._originals[call.step_id] = reply.original

    def _hide(self, call: Call, reply: Reply, details: dict[str, Any]) -> Any:
        """Return a result as it may be stored. If that is masked, keep the real one in memory."""
        if secret := call.step.secret:
            self.masker.add(reply.original if find_unstorable(reply.result) else reply.result)
        stored = MASK if secret else self.masker.mask(reply.result)
        if not secret and stored == reply.result:
            return stored
        details["masked"] = True
        failed = "error" in details
        if failed and reply.kind == "returned":  # the error may quote part of a secret
            details["error"] = "the result does not meet expect"
        if not call.undo and not (failed and call.state.repeating):
            self._secrets[call.step_id] = reply.result
        return stored

    def is_lost(self, reference: Reference) -> bool:
        """Say whether a reference needs a secret that only an earlier run had."""
        source = self._fold.steps[reference.step_id]
        if not source.masked or source.step_id in self._secrets:
            return False
        try:
            return source.secret or MASK in as_text(follow(reference, source.result))
        except UnresolvedReference:
            return True  # its key may be what was masked

    def require_kept(self, reference: Reference) -> None:
        if self.is_lost(reference):
            step_id = reference.step_id
            cause = f"the result of step {step_id} is needed, but held a secret and was not stored"
            raise Refusal("needs_review", cause, Remedy.SUPPLY, (step_id,))

    def require_all_kept(self, todo: list[Call]) -> None:
        """Refuse if one of these calls needs a lost secret that none of them fetches again."""
        repeated = {call.step_id for call in todo if not call.undo}
        for call in todo:
            for reference in call.references:
                if reference.step_id not in repeated:
                    self.require_kept(reference)

    def lookup(self, reference: Reference) -> Any:
        self.require_kept(reference)
        source = self._fold.steps[reference.step_id]
        result = self._secrets[source.step_id] if self._holds(source) else source.result
        return clone(follow(reference, result))

    def lookup_masked(self, reference: Reference) -> Any:
        if reference.step_id in self._secret_steps:
            return MASK
        return self.masker.mask(self.lookup(reference))

    def for_caller(self, step: Step) -> Any:
        """Return the very object that the executor returned, if that was in this run."""
        if step.step_id in self._originals:
            return self._originals[step.step_id]
        return clone(self._secrets[step.step_id] if self._holds(step) else step.result)

    def _holds(self, step: Step) -> bool:
        return step.masked and step.step_id in self._secrets
