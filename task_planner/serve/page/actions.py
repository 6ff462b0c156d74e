"""The decisions that the page takes. Each raises `PlanError` with the reason why not."""

from collections.abc import Callable

from ...base.jsontext import parse_json
from ...base.text import brief
from ...errors import PlanFormatError, Refusal
from ...lifecycle import approval, cancelling, changes
from ...lifecycle.context import Context
from .desk import Person
from .door import Fields, number_in

_PATIENCE = 2.0  # seconds for a run to end; the request to cancel it stays in force after them


def _approve(context: Context, path: str, person: Person, fields: Fields) -> None:
    seen = fields.get("seen", "")  # never None, which would approve whatever is there
    span = number_in(fields, "expires_in") if "expires_in" in fields else None
    approval.approve(context, path, person.name, seen=seen, expires_in=span, ssh_key=person.ssh_key)


def _reject(context: Context, path: str, person: Person, fields: Fields) -> None:
    with context.begin(path) as transaction:
        approval.reject(transaction, person.name, fields.get("comment", ""))


def _cancel(context: Context, path: str, person: Person, fields: Fields) -> None:
    cancelling.cancel(context, path, fields.get("reason", ""), person.name, _PATIENCE)


def _resolve(context: Context, path: str, person: Person, fields: Fields) -> None:
    step_id, done, text = (fields.get(name, "").strip() for name in ("step", "done", "result"))
    if done not in ("yes", "no"):
        raise PlanFormatError("done must be yes or no")
    if text and done == "no":
        raise PlanFormatError("a result goes only with a step that took effect")
    result, seq = parse_json(text, "the result") if text else None, number_in(fields, "seq")
    with context.begin(path) as transaction:  # `seq` is how many events there were on show
        if any(event.get("step_id") == step_id for event in transaction.plan.history[seq:]):
            raise Refusal("edited", f"step {brief(step_id)} has moved on since it was shown")
        changes.resolve(context, transaction, step_id, done == "yes", result, person.name)


ACTIONS: dict[str, Callable[[Context, str, Person, Fields], None]] = {
    "approve": _approve,
    "reject": _reject,
    "cancel": _cancel,
    "resolve": _resolve,
}
