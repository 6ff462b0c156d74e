"""The results of a run: what is stored of them, what stays in memory, and what references get."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from ..base.masking import Masker
from ..base.placeholders import Reference
from ..base.text import MASK
from ..base.values import UNSTORABLE, clone, find_unstorable, stored_form
from ..engine.replies import Reply
from ..errors import Refusal, Remedy
from ..plan.calls import Call, sources_of
from ..plan.events import kind_of
from ..plan.fold import Fold
from ..plan.items import with_items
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
        self.fold = fold
        self._secret_steps = {call.step_id for call in calls if call.step.secret}
        self._secrets = secrets
        self._originals: dict[str, Any] = {}
        self._joined: dict[str, tuple[bool, list[Any]]] = {}  # see `_join`
        self._room = MAX_PLAN_RESULT_BYTES - sum(
            stored_form(step.result)[1] for step in with_items(fold.plan.steps) if step.result
        )
        self.masker = masker_for(fold.steps.values(), secrets)

    def record(
        self, what: str, call: Call, details: dict[str, Any], reply: Reply | None = None
    ) -> None:
        if reply is not None and (reply.kind == "returned" or reply.result is not None):
            self._keep(call, reply, details)
        if error := details.get("error"):
            error = self.mask_error(error)
            cut = len(error) - _MAX_ERROR_LENGTH
            details["error"] = error if cut <= 0 else f"{error[:-cut]}... ({cut} more characters)"
        self.fold.record(kind_of(what, call.undo), details, call.step_id)

    def mask_error(self, error: str) -> str:
        return self._credentials.mask_error(self.masker.mask(error))

    @cached_property
    def _credentials(self) -> Masker:
        """These are not masked in results, since the plan's file holds them anyway."""
        return masker_of(self.fold.plan)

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
            self._joined.pop(call.step.step_id, None)
        return stored

    def lacks(self, step: Step) -> bool:
        """Say whether a step's result, or that of one of its items, was masked and is not here."""
        if step.items:
            return step.masked and self._join(step)[0]
        return step.masked and step.step_id not in self._secrets

    def is_lost(self, reference: Reference) -> bool:
        """Say whether a reference needs a secret that only an earlier run had."""
        source = self.fold.steps[reference.step_id]
        if not self.lacks(source):
            return False
        try:
            return source.secret or MASK in as_text(follow(reference, source.result))
        except UnresolvedReference:
            return True  # its key may be what was masked

    def require_kept(self, reference: Reference) -> None:
        if self.is_lost(reference):
            step_id = reference.step_id
            cause = f"the result of step {step_id} is needed, but held a secret and was not stored"
            lost = filter(self.lacks, with_items([self.fold.steps[step_id]]))
            raise Refusal("needs_review", cause, Remedy.SUPPLY, tuple(s.step_id for s in lost))

    def require_all_kept(self, todo: list[Call]) -> None:
        """Refuse if one of these calls needs a lost secret that none of them fetches again."""
        repeated = {name for c in todo if not c.undo for name in (c.step_id, c.step.step_id)}
        for reference in sources_of(todo):
            if reference.step_id not in repeated:
                self.require_kept(reference)

    def lookup(self, reference: Reference) -> Any:
        self.require_kept(reference)
        return clone(follow(reference, self._real(self.fold.steps[reference.step_id])))

    def lookup_masked(self, reference: Reference) -> Any:
        if reference.step_id in self._secret_steps or self.fold.steps[reference.step_id].secret:
            return MASK
        return self.masker.mask(self.lookup(reference))

    def for_caller(self, step: Step) -> Any:
        """Return the very object that the executor returned, if that was in this run."""
        if step.step_id in self._originals:
            return self._originals[step.step_id]
        if step.items and step.result is not None:
            return list(map(self.for_caller, step.items))
        return clone(self._real(step))

    def _real(self, step: Step) -> Any:
        if step.masked and step.items:
            return self._join(step)[1]
        return self._secrets.get(step.step_id, step.result) if step.masked else step.result

    def _join(self, loop: Step) -> tuple[bool, list[Any]]:
        """Return whether a masked loop lacks a result, and the real ones. Many items may ask."""
        if loop.step_id not in self._joined:
            items = loop.items
            self._joined[loop.step_id] = any(map(self.lacks, items)), list(map(self._real, items))
        return self._joined[loop.step_id]
