"""The results of a run: what is stored of them, what stays in memory, and what references get."""

from collections.abc import Iterable
from typing import Any

from ..base.credentials import credentials_in
from ..base.masking import Masker
from ..base.placeholders import Reference
from ..base.text import MASK
from ..base.values import UNSTORABLE, clone, stored_form
from ..engine.attempt import Reply
from ..errors import Refusal
from ..plan.references import UnresolvedReference, as_text, follow
from ..plan.step import Step
from .transaction import Transaction

# The plan file holds each result twice, in its step and in its event, and must stay readable.
MAX_PLAN_RESULT_BYTES = 128 * 2**20
_MAX_ERROR_LENGTH = 10_000


def masker_for(steps: Iterable[Step], secrets: dict[str, Any]) -> Masker:
    """Return a masker of the results in `secrets` that are hidden whole, and not just in part."""
    hidden = (step for step in steps if step.secret or step.result == MASK) if secrets else ()
    return Masker(secrets.get(step.step_id) for step in hidden)


class Results:
    """Every event of a run passes through here, so that none can carry a secret."""

    def __init__(
        self, transaction: Transaction, steps: dict[str, Step], secrets: dict[str, Any]
    ) -> None:
        self._transaction = transaction
        self._steps = steps
        self._secrets = secrets
        self._originals: dict[str, Any] = {}
        self._room = MAX_PLAN_RESULT_BYTES - sum(
            stored_form(step.result)[1] for step in transaction.plan.steps if step.result
        )
        self.masker = masker_for(transaction.plan.steps, secrets)

    def record(
        self, kind: str, step: Step, details: dict[str, Any], reply: Reply | None = None
    ) -> None:
        if reply is not None and (reply.kind == "returned" or reply.result is not None):
            self._keep(step, reply, details, undo=kind.startswith("undo"))
        if error := details.get("error"):
            undo = step.undo["parameters"] if isinstance(step.undo, dict) else {}
            credentials = Masker(credentials_in(step.parameters) + credentials_in(undo))
            error = credentials.mask(self.masker.mask(error))
            cut = len(error) - _MAX_ERROR_LENGTH
            details["error"] = error if cut <= 0 else f"{error[:-cut]}... ({cut} more characters)"
        self._transaction.record(kind, details, step.step_id)

    def _keep(self, step: Step, reply: Reply, details: dict[str, Any], *, undo: bool) -> None:
        stored = reply.result
        if step.secret or self.masker:
            stored = self._hide(step, reply, details, undo=undo)
        if reply.size > 1000 and reply.size > self._room and not step.secret:
            stored = {UNSTORABLE: "the plan's results are too large to store one more"}
        else:
            self._room -= reply.size
        details["result"] = stored
        if not undo:
            self._originals[step.step_id] = reply.original

    def _hide(self, step: Step, reply: Reply, details: dict[str, Any], *, undo: bool) -> Any:
        """Return a result as it may be stored. If that is masked, keep the real one in memory."""
        if step.secret:
            self.masker.add(reply.result)
        stored = MASK if step.secret else self.masker.mask(reply.result)
        if not step.secret and stored == reply.result:
            return stored
        details["masked"] = True
        failed = "error" in details
        if failed and reply.kind == "returned":  # the error may quote part of a secret
            details["error"] = "the result does not meet expect"
        if not undo and not (failed and self._transaction.steps[step.step_id].repeating):
            self._secrets[step.step_id] = reply.result
        return stored

    def is_lost(self, reference: Reference) -> bool:
        """Say whether a reference needs a secret that only an earlier run had."""
        source = self._transaction.steps[reference.step_id]
        if not source.masked or source.step_id in self._secrets:
            return False
        try:
            return source.secret or MASK in as_text(follow(reference, source.result))
        except UnresolvedReference:
            return True  # its key may be what was masked

    def lookup(self, reference: Reference) -> Any:
        source = self._transaction.steps[reference.step_id]
        if self.is_lost(reference):
            raise Refusal(
                "needs_review",
                f"the result of step {source.step_id} is needed, but it held a secret and was not "
                "stored. Call resolve_step: done=False repeats the step, and done=True with the "
                "result supplies it",
            )
        result = self._secrets[source.step_id] if self._holds(source) else source.result
        return clone(follow(reference, result))

    def lookup_masked(self, reference: Reference) -> Any:
        if self._steps[reference.step_id].secret:
            return MASK
        return self.masker.mask(self.lookup(reference))

    def for_caller(self, step: Step) -> Any:
        """Return the very object that the executor returned, if that was in this run."""
        if step.step_id in self._originals:
            return self._originals[step.step_id]
        return clone(self._secrets[step.step_id] if self._holds(step) else step.result)

    def _holds(self, step: Step) -> bool:
        return step.masked and step.step_id in self._secrets
