"""One plan's records: what its steps changed, and what a rollback still has to restore."""

from collections import Counter
from functools import cached_property

from ..base.text import listing, visible
from ..errors import Refusal
from ..plan.calls import call_of, each_call
from ..plan.events import Standing
from ..plan.plan import TaskPlan
from . import records
from .checkpoint import checkpoint
from .entries import Delta, net
from .records import Record
from .store import Store
from .undoing import Undo, not_covered


def checkpoints_of(plan: TaskPlan) -> list[tuple[int, str]]:
    """Return the records that the plan's history names, each with its step's id."""
    return [(e["checkpoint"], e["step_id"]) for e in plan.history if "checkpoint" in e]


class Ledger:
    """Raises `Refusal` if a checkpoint that the plan's history names is gone.

    A record's `undo` says who takes it back: "restore", "action" or "keep". An undo action's own
    record has None.
    """

    def __init__(self, store: Store, plan: TaskPlan, *, look: bool = False) -> None:
        self._store = store
        run_id, named = Standing(plan.history).run_id, checkpoints_of(plan)
        self._calls = {call.step_id: call for call in each_call(list(map(call_of, plan.steps)))}
        mine = self._load(run_id)
        # A store that was begun anew gives out the same numbers again.
        held = Counter((record.id, record.step_id or "") for record in mine.values())
        if gone := [step_id for _, step_id in Counter(named) - held]:
            raise Refusal(
                "no_checkpoint",
                f"the checkpoint of step {listing(sorted(set(gone)))} is gone from the store of "
                f"{visible(store.settings.root)}, so nothing was touched",
            )
        self.rules = records.widest_rules(store.settings, mine.values())
        if look or any(record.end is None for record in mine.values()):
            checkpoint(store, self.rules)
            mine = self._load(run_id)
        for record in {record.step_id: record for record in mine.values()}.values():
            call = self._calls.get(record.step_id or "")
            if record.end is None and call and call.state.status in ("unknown", "running"):
                record.until = store.fact("mark")
        # An attempt that was never journalled never started.
        journalled = dict(named)
        started = [r for r in mine.values() if r.end is not None or r.id in journalled]
        self.attempts = [record for record in started if record.details["undo"]]
        self._by_actions = [r for r in mine.values() if r.details["undo"] in ("action", None)]
        self._undone = self._find_undone()
        self.owed = [
            record
            for group in records.groups(self.attempts)
            if all(map(self._is_undone_by_rollback, group))
            for record in group
            if record.details["undo"] == "restore" and record.id not in self._undone
        ]

    def _load(self, run_id: str | None) -> dict[int, Record]:
        self._everything = records.load(self._store)
        return {r.id: r for r in self._everything if run_id and r.plan == run_id and r.step_id}

    def _find_undone(self) -> set[int]:
        undone: set[int] = set()
        for record in reversed(self._everything):
            if record.undoes and record.end is not None and record.id not in undone:
                undone.update(record.undoes)
        return undone

    def _is_undone_by_rollback(self, record: Record) -> bool:
        if record.details["undo"] != "action":
            return bool(record.details["undo"] == "restore")
        call = self._calls.get(record.step_id or "")
        return bool(call and (call.owed_undo() or call.state.status == "rolled_back"))

    @cached_property
    def last_of(self) -> dict[str | None, int]:
        """By step, the last record that overlaps it. Later ones are restored before its undo."""
        return {r.step_id: group[-1].id for group in records.groups(self.attempts) for r in group}

    def undo(self, chosen: list[Record]) -> Undo:
        return Undo(self._store, self._everything, chosen, self._by_actions)

    def deltas(self, attempts: list[Record]) -> list[tuple[str | None, Delta]]:
        """Return each delta with each step that it may be from, or else with None."""
        own, foreign = records.deltas_of(self._store, attempts)
        active = records.spanning(attempts, own)
        found = [(r.step_id, delta) for delta in own for r in active[delta.mark] if r.claims(delta)]
        return found + [(None, delta) for delta in foreign]

    def changes(self) -> dict[str | None, list[Delta]]:
        """Return each step's net changes, and under None those that others made meanwhile."""
        by_step: dict[str | None, list[Delta]] = {}
        for step_id, delta in self.deltas(self.attempts):
            by_step.setdefault(step_id, []).append(delta)
        return {step_id: net(deltas) for step_id, deltas in by_step.items()}

    def restored(self) -> list[Record]:
        return [record for record in self.attempts if record.id in self._undone]

    def whole_after(self, restoring: list[Record]) -> set[str]:
        """Return the steps of which nothing is left, once these records too are restored."""
        done = self._undone | {record.id for record in restoring}
        steps: dict[str, list[Record]] = {}
        for record in self.attempts:
            steps.setdefault(record.step_id or "", []).append(record)
        return {
            step_id
            for step_id, attempts in steps.items()
            if all(record.id in done and record.details["covered"] for record in attempts)
            and not self.lost(attempts)
        }

    def lost(self, attempts: list[Record]) -> list[str]:
        return not_covered(records.deltas_of(self._store, attempts)[0])
