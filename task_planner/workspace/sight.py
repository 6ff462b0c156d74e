"""A plan as it looks against the tree now: what a review shows, and an approval records."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from ..base.placeholders import INPUTS, ITEM, Reference
from ..base.text import size_text
from ..errors import PlanError
from ..plan.calls import Call
from ..plan.events import Event, Standing
from ..plan.references import UnresolvedReference, follow, is_literal, substitute
from ..plan.step import is_completed, is_done
from ..readers.footprint import Footprint, ScriptSource
from ..safety.findings import Finding, Reach
from ..safety.validator import SafetyValidator
from . import approved, coverage
from .reach import Losses, Surveyor, Touch
from .scripts import Scripts
from .settings import Settings


class Sight:
    """Files and rows are counted only when they are asked for.

    A step that is done is judged as it was approved, whatever became of its files since. With
    `as_approved` so are the others, for a run, which checks each again when its turn comes.
    """

    def __init__(
        self,
        settings: Settings,
        validator: SafetyValidator,
        calls: list[Call],
        history: list[Event],
        *,
        as_approved: bool,
    ) -> None:
        self._settings, self._validator, self._calls = settings, validator, calls
        self._states = {call.step_id: call.state for call in calls}
        self._scripts = Scripts(settings)
        standing = Standing(history)
        self._inputs = standing.inputs
        self._earlier = approved.entries(next((e for e in history[::-1] if "reach" in e), {}))
        self._open: set[str] = set()  # the steps of which something only shows in their turn
        self._touches = dict(self._follow())
        self._is_bound = as_approved and standing.approval is not None
        settled = {
            step_id: self._earlier[step_id]
            for step_id in self._states.keys() & self._earlier.keys()
            if self._is_bound or step_id not in self._touches
        }
        self._hashes: dict[str, set[str | None]] = {}
        for entry in settled.values():
            for path, hash in [*entry.scripts.items(), *entry.undo_scripts.items()]:
                self._hashes.setdefault(path, set()).add(hash)
        self._due = {path for call in calls for path in self._undo_scripts(call)}
        self._due.update(path for step_id in self._touches for path in self._own_scripts(step_id))
        self.covered = {c.step_id for c in calls if self._is_covered(c)}
        self.covered.update(step_id for step_id, entry in settled.items() if entry.covered)

    def scripts(self, path: str) -> str | None:
        """Return a script's text, unless that is no longer the text that counts."""
        is_due = path in self._due and not self._is_bound
        if is_due or self._hashes.get(path) == {self._scripts.hash(path)}:
            return self._scripts.text(path)
        return None

    @cached_property
    def findings(self) -> list[Finding]:
        return [
            finding
            for call in self._calls
            if call.step_id in self._losses
            for finding in self._validator.findings_of(
                self._losses[call.step_id].hazards, call.step
            )
        ]

    @cached_property
    def reach(self) -> dict[str, Reach]:
        return {
            step_id: self._losses[step_id].reach(step_id in self.covered)
            if step_id in self._losses
            else Reach(covered=step_id in self.covered)
            for step_id in self._states
        }

    def shown(self) -> object:
        """Sizes count as they are shown, or a log that is being written could never be approved."""
        record = self.record([])
        for step_id, entry in record.items():
            entry.update(bytes=size_text(entry.get("bytes", 0)), paths=self.reach[step_id].paths)
        return [self._settings.root, record]

    def record(self, findings: Collection[Finding]) -> dict[str, Any]:
        """Return what an approval holds each step to, given the `findings` that were shown."""
        warnings: dict[str | None, list[Finding]] = {}
        for finding in findings:
            warnings.setdefault(finding.step_id, []).append(finding)
        record = {}
        for call in self._calls:
            step_id, entry = call.step_id, self._earlier.get(call.step_id, approved.Entry())
            if step_id in self._losses:
                entry = approved.entry_of(
                    self._losses[step_id],
                    self._hashed(self._own_scripts(step_id)),
                    warnings.get(step_id, []),
                    is_open=step_id in self._open,
                )
            undo_scripts = self._hashed(self._undo_scripts(call))
            entry = entry._replace(covered=step_id in self.covered, undo_scripts=undo_scripts)
            record[step_id] = approved.to_json(entry)
        return record

    @cached_property
    def _losses(self) -> dict[str, Losses]:
        surveyor = Surveyor(self._settings)
        return {step_id: surveyor.measure(touches) for step_id, touches in self._touches.items()}

    def _is_covered(self, call: Call) -> bool:
        if call.step.undo is not None or call.step_id not in self._touches:
            return call.step.undo == "workspace"
        touches = self._touches[call.step_id]
        return all(coverage.is_covered(self._settings, touch.footprint) for touch in touches)

    def _own_scripts(self, step_id: str) -> list[str]:
        return [each.path for touch in self._touches[step_id] for each in touch.footprint.scripts]

    def _undo_scripts(self, call: Call) -> list[str]:
        undo = call.reverse()
        return (
            [each.path for each in self._written(undo, self._scripts.text).scripts] if undo else []
        )

    def _hashed(self, paths: list[str]) -> dict[str, str | None]:
        return {path: self._scripts.hash(path) for path in paths}

    def _follow(self) -> Iterator[tuple[str, list[Touch]]]:
        """Yield the calls that each step has still to make, as far as its values are known."""
        written: set[str] = set()
        scripts = self._scripts.without(written)
        for call in self._calls:
            if is_done(call.state) or call.state.status == "rolled_back":
                continue
            try:
                touches = [
                    Touch(self._validator.footprint(call.action, values, scripts=scripts), values)
                    for values in self._values(call)
                ]
            except PlanError:
                touches = [Touch(self._written(call, scripts), {})]
                if not touches[0].footprint.complete or touches[0].footprint.effect != "read":
                    self._open.add(call.step_id)
            paths = [each.path for touch in touches for each in touch.footprint.scripts]
            if any(path in written or self._scripts.hash(path) is None for path in paths):
                self._open.add(call.step_id)
            written.update(path for touch in touches for path in touch.footprint.texts)
            yield call.step_id, touches

    def _written(self, call: Call, scripts: ScriptSource) -> Footprint:
        literal = call.step.literal
        return self._validator.footprint(
            call.action, call.parameters, literal=literal, scripts=scripts
        )

    def _values(self, call: Call) -> Iterator[dict[str, Any]]:
        """Yield the parameters of each call. Raise `PlanError` if one needs what is not there."""
        items = [None]
        if call.is_loop:
            items = substitute(call.step.for_each, partial(self._look_up, None))
            if not isinstance(items, list) or len(items) > call.step.max_items:
                raise PlanError("the loop will fail")
        for reference in call.references:
            if reference.step_id != ITEM:
                self._look_up(None, reference)
        done = {item.order for item in call.state.items if is_done(item)}
        for item in (item for order, item in enumerate(items) if order not in done):
            look_up = partial(self._look_up, item)
            with suppress(UnresolvedReference):  # an item that lacks a field is never called
                yield {
                    name: value
                    if is_literal(name, call.step.literal)
                    else substitute(value, look_up)
                    for name, value in call.parameters.items()
                }

    def _look_up(self, item: Any, reference: Reference) -> Any:
        if reference.step_id == ITEM:
            return follow(reference, item)
        if reference.step_id == INPUTS and self._inputs is not None:
            return follow(reference, self._inputs)
        source = self._states.get(reference.step_id)
        if source is None or not is_completed(source) or source.secret or source.masked:
            raise UnresolvedReference(reference.text)
        return follow(reference, source.result)
