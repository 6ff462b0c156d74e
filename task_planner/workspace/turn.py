"""The check when a step's turn comes: is what it would do still what was approved?"""

import os
import time
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, reduce
from typing import Any

from ..lifecycle.workspace import Filled
from ..plan.events import Event
from ..plan.plan import TaskPlan
from ..readers.effects import Effect, worst
from ..readers.footprint import Hazard, shown, shown_all
from ..safety.codes import hazard
from ..safety.findings import Finding
from ..safety.validator import SafetyValidator
from . import approved, contents, rows
from .approved import Entry, name_of
from .coverage import is_watched, locate
from .entries import Delta, by_path, is_covered, kind_of, parents
from .ledger import Ledger, checkpoints_of
from .reach import Losses, Surveyor, Touch
from .scripts import Scripts
from .settings import Settings
from .store import opened

_TICK = 0.005  # the clock that stamps files may be this far behind


class Turns:
    """Checks the steps of one run against the votes that count."""

    def __init__(
        self, settings: Settings, validator: SafetyValidator, plan: TaskPlan, votes: list[Event]
    ) -> None:
        self._settings, self._validator, self._plan = settings, validator, plan
        self._votes = [approved.entries(vote) for vote in votes]

    def __call__(self, calls: list[Filled]) -> tuple[list[Finding], Effect]:
        """Return what must be accepted or mended before these calls of one step, and its effect."""
        call, validator, scripts = calls[0][0], self._validator, Scripts(self._settings)
        step, made = call.step, _Made(self._settings, self._plan)
        touches = [
            Touch(validator.footprint(call.action, values, scripts=scripts.text), values)
            for _, values in calls
        ]
        effect: Effect = reduce(worst, (touch.footprint.effect for touch in touches))
        hashes = {s.path: scripts.hash(s.path) for t in touches for s in t.footprint.scripts}
        entries = [vote.get(step.step_id, approved.UNSEEN) for vote in self._votes]
        seen = [entry.undo_scripts if call.undo else entry.scripts for entry in entries]
        changed = [
            hazard("script.changed", f"{shown(path)} {_fate(hash)} since it was approved")
            for path, hash in hashes.items()
            if any(each.get(path, hash) != hash for each in seen) and not made.wrote(path)
        ]
        if changed:  # the review reads it anew, and shows what it does now
            return validator.findings_of(changed, step, rated=False), effect
        found = []
        is_same = all(hashes.items() <= each.items() for each in seen)
        for touch in touches if any(hashes.values()) else ():
            for finding in self._in_scripts(call.action, touch.parameters, scripts):
                is_seen = all(name_of(finding.message) in entry.warnings for entry in entries)
                if finding.severity == "error" or not (is_seen or call.undo and is_same):
                    found.append(finding)
        if not call.undo and effect != "read":
            losses = Surveyor(self._settings).measure(touches)
            news = [item for entry in entries for item in _excess(losses, entry, made)]
            found += validator.findings_of(news, step, rated=False)
            pausing = _PAUSING if any(entry.is_open for entry in entries) else ()
            odd = validator.findings_of(losses.hazards, step)
            found += [each for each in odd if each.code in pausing or each.severity == "error"]
        return [finding for finding in found if finding.severity != "note"], effect

    def _in_scripts(self, action: str, values: dict[str, Any], scripts: Scripts) -> list[Finding]:
        own = self._validator.assess_call(action, values)[0]
        whole = self._validator.assess_call(action, values, scripts.text)[0]
        return [finding for finding in whole if finding not in own]


_PAUSING = ("path.link", "path.collision")  # in paths that the approver could not know


def _fate(hash: str | None) -> str:
    return f"has changed (its hash is now {hash[:12]})" if hash else "has gone"


def _excess(losses: Losses, entry: Entry, made: "_Made") -> Iterator[Hazard]:
    """Yield how far a step now goes past what was shown. The store is asked only if it does."""
    named, is_counted = set(entry.names), entry.unrestorable > len(entry.names)
    unseen = [path for path in losses.unrestorable if name_of(path) not in named]
    if len(unseen) > entry.unrestorable * is_counted:
        unseen = [path for path in unseen if not made.holds(path)]
    if (more := len(unseen) - entry.unrestorable * is_counted) > 0:
        what = f"{more:,} file{'s' * (more > 1)} that no undo brings back"
        where = f"{'among ' * is_counted}{shown_all(unseen)}"
        yield hazard("reach.unrestorable", f"would destroy {what}, and nobody saw: {where}")
    if _has_grown(len(losses.files), entry.files):
        files = sorted(path for path in losses.files if not made.holds(path))
        if _has_grown(len(files), entry.files):
            message = f"would destroy {len(files):,} files, and {entry.files:,} were approved"
            yield hazard("reach.grown", f"{message}: {shown_all(files)}")
    if _has_grown(losses.row_count, entry.rows):
        count = sum((lost - made.rows(path)).total() for path, lost in losses.rows.items())
        if _has_grown(count, entry.rows):
            message = f"would delete or change {count:,} rows, and {entry.rows:,} were approved"
            yield hazard("reach.grown", f"{message}: {shown_all([*losses.rows])}")
    uncounted = [path for path in losses.too_many_rows if entry.rows is not None]
    if any(not made.holds(path) for path in uncounted) or (
        losses.too_many_files and entry.files is not None
    ):
        yield hazard("reach.grown", "what it would destroy has become too much to count")


def _has_grown(now: int, then: int | None) -> bool:
    return then is not None and now > 2 * then and now >= then + 10


class _Made:
    """What the steps of a plan have made so far."""

    def __init__(self, settings: Settings, plan: TaskPlan) -> None:
        self._settings, self._plan = settings, plan

    @cached_property
    def _past(self) -> tuple[dict[str, list[Delta]], list[tuple[float, float]]]:
        """The plan's changes by path, and the times at which its steps were at work."""
        if not checkpoints_of(self._plan):
            return {}, []
        with opened(self._settings) as store:
            ledger = Ledger(store, self._plan)
            own = dict.fromkeys(d for step_id, d in ledger.deltas(ledger.attempts) if step_id)
        spans = [
            (r.details["at"] - _TICK, r.details.get("ended", 0) if r.end else time.time())
            for r in ledger.attempts
        ]
        return by_path(own), spans

    @cached_property
    def _moved(self) -> set[bytes]:
        """The inodes of what was there before the plan, is not covered, and has been moved."""
        first = (chain[0].before for chain in self._past[0].values())
        return {entry.content for entry in first if entry and not is_covered(entry)}

    def holds(self, place: str) -> bool:
        """Say whether the file at a located path is new."""
        for path in (place, *parents(place)):
            if chain := self._past[0].get(path):
                before, after = chain[0].before, chain[-1].after
                if after and not is_covered(after) and after.content not in self._moved:
                    return before is None or path != place
                if path == place and is_covered(after):
                    return before is None
        return self._is_recent(place)

    def wrote(self, script: str) -> bool:
        """Say whether a script is as a step left it."""
        place = locate(self._settings, script)
        if chain := self._past[0].get(place or ""):
            after, found = chain[-1].after, self._stat(place or "")
            return (after and (after.mtime, after.size)) == (
                found and (found.st_mtime_ns, found.st_size)
            )
        return place is not None and self._is_recent(place)

    def _is_recent(self, place: str) -> bool:
        """No checkpoint looks outside or into what is excluded, so there the time must tell."""
        if not (found := self._stat(place)) or is_watched(self._settings, place):
            return False
        moment = getattr(found, "st_birthtime", found.st_mtime)
        return any(start <= moment <= end for start, end in self._past[1])

    def _stat(self, place: str) -> os.stat_result | None:
        try:
            return os.lstat(os.path.join(self._settings.root, place))
        except OSError:
            return None

    def rows(self, place: str) -> Counter[str]:
        """Return by how many rows each table of a database has grown since the plan changed it."""
        if not (chain := self._past[0].get(place)):
            return Counter()
        now = rows.sizes(os.path.join(self._settings.root, place))
        if (before := chain[0].before) is None or kind_of(before) != "database":
            return now
        with opened(self._settings) as store:
            return now - rows.sizes(contents.extract(store, store.read(before, place), "before"))
