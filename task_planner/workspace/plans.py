"""A workspace as plans use it: the wing's side of `lifecycle/workspace.py`."""

from contextlib import closing

from ..base.masking import Masker
from ..engine.attempt import ExecutorFunc
from ..engine.core import Prepare
from ..errors import Refusal, Verdict
from ..lifecycle.workspace import Changes, Watched
from ..plan.calls import Call
from ..plan.events import Event, Standing
from ..plan.plan import TaskPlan
from ..safety.validator import SafetyValidator
from . import pruning, records, relative
from .checkpoint import checkpoint
from .entries import describe
from .ledger import Ledger, checkpoints_of
from .recorder import Recorder
from .settings import Settings, has_store
from .sight import Sight
from .store import opened
from .turn import Turns


class Plans:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.root = settings.root

    def sight(
        self,
        validator: SafetyValidator,
        calls: list[Call],
        history: list[Event],
        *,
        as_approved: bool = False,
    ) -> Sight:
        return Sight(self.settings, validator, calls, history, as_approved=as_approved)

    def turns(self, validator: SafetyValidator, plan: TaskPlan, votes: list[Event]) -> Turns:
        return Turns(self.settings, validator, plan, votes)

    def require_right_folder(
        self, validator: SafetyValidator, executor: ExecutorFunc | None, calls: list[Call]
    ) -> None:
        relative.require_right_folder(self.settings, validator, executor, calls)

    def recording(
        self,
        validator: SafetyValidator,
        run: Watched,
        calls: list[Call],
        prepare: Prepare,
        *,
        undo: bool,
    ) -> closing[Recorder]:
        return closing(Recorder(self.settings, validator, run, calls, prepare, undo=undo))

    def rehearse(
        self, plan: TaskPlan, *, force: bool
    ) -> tuple[set[str], dict[str, Changes], Verdict | None]:
        whole: set[str] = set()
        changes: dict[str, Changes] = {}
        try:
            if checkpoints_of(plan):
                with opened(self.settings) as store:
                    ledger = Ledger(store, plan, look=True)
                    undo, whole = ledger.undo(ledger.owed), ledger.whole_after(ledger.owed)
                    first = {d.path: s for s, d in reversed(ledger.deltas(ledger.owed)) if s}
                    for delta in undo.changes():
                        changes.setdefault(first.get(delta.path, ""), []).append(describe(delta))
                    undo.require(force=force)
                    undo.require_copies()
        except Refusal as refusal:
            return whole, changes, refusal.verdict
        return whole, changes, None

    def changes(self, plan: TaskPlan) -> Changes:
        if not checkpoints_of(plan):
            return []
        with opened(self.settings) as store:
            changes = Ledger(store, plan).changes()
        return [{"step_id": s, **describe(d)} for s, deltas in changes.items() for d in deltas]

    def patches(self, plan: TaskPlan, changes: Changes, masker: Masker) -> list[list[str]]:
        from .patches import hunks

        return hunks(self.settings, plan, changes, masker) if changes else []

    def settled(self, plan: TaskPlan, step_id: str | None) -> None:
        run_id = Standing(plan.history).run_id
        if not (run_id and has_store(self.settings.store)):
            return
        with opened(self.settings) as store:
            if step_id is None:
                pruning.pin(store, run_id, None)
            found = [r for r in records.load(store) if (r.plan, r.step_id) == (run_id, step_id)]
            if step_id and found and found[-1].end is None:
                records.close(store, found[-1], checkpoint(store, found[-1].rules(self.settings)))
