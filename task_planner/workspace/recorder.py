"""Standing between a run and its engine: a checkpoint around each attempt, and the restores."""

import logging
import math
import time
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, NamedTuple

from ..base.text import listing, visible
from ..engine.attempt import Job
from ..engine.core import Prepare
from ..engine.replies import Reply
from ..errors import Refusal, Verdict
from ..lifecycle.workspace import Watched
from ..plan.calls import Call, owed_undos
from ..plan.plan import live
from ..readers.footprint import Footprint
from ..safety.validator import SafetyValidator
from . import coverage, pruning, records
from .calls import begin_in
from .checkpoint import checkpoint
from .ledger import Ledger, checkpoints_of
from .records import Record
from .relative import require_no_stray_path, require_right_folder
from .restoring import restore
from .scripts import Scripts
from .settings import Settings, has_store
from .store import opened

logger = logging.getLogger(__name__)

_ENDS = ("completed", "failed", "retrying", "withdrawn")
_THIS_MACHINE = ("tcp://127.0.0.1:", "tcp://localhost:", "tcp://[::1]:", "inproc://")


class _Open(NamedTuple):
    record: Record
    footprint: Footprint
    sign_of_life: ExitStack


class Recorder:
    def __init__(
        self,
        settings: Settings,
        validator: SafetyValidator,
        run: Watched,
        calls: list[Call],
        prepare: Prepare,
        *,
        undo: bool,
    ) -> None:
        self._settings, self._run, self._prepare, self._undo = settings, run, prepare, undo
        self._validator = validator
        self._open: dict[str, _Open] = {}  # by step
        self._file: str = getattr(live(run.plan).source, "path", "")
        self._is_local = _is_on_this_machine(run.options.pool)
        self._restores = undo and bool(checkpoints_of(run.plan))
        self._owed: list[int] = []  # the records that are still to be restored
        self._last_of: dict[str | None, int] = {}
        self._lost: list[str] = []
        self._left_alone: list[str] = []
        self._unrestored: set[str | None] = set()  # the steps whose files stay as they left them
        if not self._is_local:
            logger.warning(
                "The pool may run steps on other machines, so the workspace does not cover them: "
                "only what changes in %s is recorded",
                visible(settings.root),
            )
        require_right_folder(settings, validator, run.options.executor, calls)
        if self._restores:
            with opened(settings) as store:
                ledger = Ledger(store, run.plan, look=True)
                whole = ledger.undo(ledger.owed)
                whole.require(force=run.options.force)
                whole.require_copies()
                pruning.pin(store, run.run_id, self._file)
            run.restored |= {record.step_id or "": False for record in ledger.owed}
            self._owed, self._last_of = [record.id for record in ledger.owed], ledger.last_of

    def prepare(self, call: Call, attempt: int) -> tuple[Job, bool]:
        if call.undo and self._owed and self._owed[-1] > self._last_of.get(call.step_id, math.inf):
            self._restore(after=self._last_of[call.step_id])
        job, only_reads = self._prepare(call, attempt)
        if only_reads:
            return job, True
        settings, run, undo = self._settings, self._run, call.step.undo
        scripts = Scripts(settings).text
        footprint = self._validator.footprint(call.action, job.parameters, scripts=scripts)
        require_no_stray_path(settings, run.options.executor, call, footprint)
        is_covered = undo == "workspace" or coverage.is_covered(settings, footprint)
        how = "action" if isinstance(undo, dict) else "keep" if undo == "keep" else "restore"
        details = {
            "plan": run.run_id,
            "step_id": call.step_id,
            "undo": None if call.undo else how,
            "covered": is_covered and self._is_local,
            "scope": None if undo == "workspace" else coverage.scope_of(settings, footprint),
            "brought": coverage.brought_in(settings, footprint),
        }
        self._release(call.step_id)
        try:
            with opened(settings) as store:
                pruning.pin(store, run.run_id, self._file)
                record = begin_in(store, f"{run.plan.title}: {call.name}", **details)
                self._open[call.step_id] = _Open(record, footprint, stack := ExitStack())
                stack.enter_context(records.at_work(settings, record))
        except Refusal as refusal:
            raise Refusal(refusal.code, f"{call.name} was not started: {refusal}") from refusal
        return job, False

    def record(
        self, what: str, call: Call, details: dict[str, Any], reply: Reply | None = None
    ) -> None:
        attempt = self._open.get(call.step_id)
        if attempt and what == "started" and not call.undo:
            details["checkpoint"] = attempt.record.id
        self._run.results.record(what, call, details, reply)
        # A step that was given up without a reply may still be at work.
        if attempt and (what in _ENDS or (what == "unknown" and reply)):
            try:
                self._end(attempt.record, attempt.footprint)
            except Refusal as refusal:
                logger.warning("What %s changed could not be recorded: %s", call.name, refusal)
            self._release(call.step_id)

    def _end(self, record: Record, footprint: Footprint) -> None:
        settings, details = self._settings, record.details
        details["ended"] = time.time()
        if details["scope"] is not None:  # the step may have made a link, and written through it
            places = [coverage.locate(settings, path, follow=False) for path in footprint.writes]
            record.widen(filter(None, places))
            details["covered"] &= None not in places
        with opened(settings) as store:
            records.close(store, record, checkpoint(store, record.rules(settings)))

    def _release(self, step_id: str) -> None:
        if step_id in self._open:
            self._open.pop(step_id).sign_of_life.close()

    def finish(self) -> Refusal | None:
        try:
            # If an undo action failed, what came before it waits.
            if self._restores and not owed_undos(self._run.plan.steps):
                self._restore(after=0)
        except Refusal as refusal:
            return refusal
        return None

    def _restore(self, after: int) -> None:
        """Restore the owed records that are later than that one."""
        run = self._run
        with opened(self._settings) as store:
            ledger = Ledger(store, run.plan, look=True)
            if chosen := [record for record in ledger.owed if record.id > after]:
                undo = ledger.undo(chosen)
                undo.require(force=run.options.force)
                restore(store, undo, ledger.rules, f"{run.plan.title}: rollback", plan=run.run_id)
                self._left_alone += undo.left + undo.brought
                ledger = Ledger(store, run.plan)
            restored = ledger.restored()
            whole, self._lost = ledger.whole_after([]), ledger.lost(restored)
        self._unrestored = {record.step_id for record in {*ledger.attempts} - {*restored}}
        self._owed = [record.id for record in ledger.owed]
        for step_id in sorted(whole):
            step = run.transaction.steps.get(step_id)
            if step and step.status in ("completed", "failed"):
                run.transaction.record("undo_completed", {"restored": True}, step_id)
        run.restored = {r.step_id or "": False for r in ledger.owed} | dict.fromkeys(whole, True)

    def amend(self, verdict: Verdict) -> Verdict:
        if not self._restores:
            return verdict
        code, cause = verdict.code, verdict.cause
        if code == "failed" and verdict.remedy is None and all(self._run.restored.values()):
            code, cause = "partly_rolled_back", self._what_is_left(verdict.steps)
        if self._lost:
            cause += f"; not covered, so not restored: {visible(listing(self._lost))}"
        if self._left_alone:
            cause += f"; left alone, as not the plan's own: {visible(listing(self._left_alone))}"
        return verdict._replace(code=code, cause=cause)

    def _what_is_left(self, steps: tuple[str, ...]) -> str:
        parts = []
        if beyond := [step_id for step_id in steps if step_id not in self._unrestored]:
            parts.append(
                f"files were restored, but effects of step {listing(beyond, 50)} may be left, "
                "which the workspace does not cover"
            )
        if staying := [step_id for step_id in steps if step_id in self._unrestored]:
            parts.append(
                f"the files of step {listing(staying, 50)} were not restored, since it overlapped "
                "a step that stays, or has an undo action that does not apply"
            )
        return "; ".join([*parts, "put that right by hand"])

    def close(self) -> None:
        for step_id in list(self._open):
            self._release(step_id)
        last = self._run.plan.history[-1]
        has_ended = last.get("code") in ("completed", "rolled_back", "partly_rolled_back")
        if has_ended and checkpoints_of(self._run.plan) and has_store(self._settings.store):
            try:
                with opened(self._settings) as store:
                    pruning.pin(store, self._run.run_id, None)
            except Refusal as refusal:
                logger.warning("The plan's checkpoints stay safe from pruning: %s", refusal)


def _is_on_this_machine(pool: Executor | None) -> bool:
    if pool is None or isinstance(pool, ThreadPoolExecutor | ProcessPoolExecutor):
        return True
    dask_scheduler = getattr(getattr(pool, "_client", pool), "scheduler", None)
    return str(getattr(dask_scheduler, "address", "")).startswith(_THIS_MACHINE)
