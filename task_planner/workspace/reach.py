"""What calls would delete or overwrite in the tree as it is now, and what is odd about it."""

import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from ..readers.effects import Severity
from ..readers.footprint import Footprint, Hazard, Query, Target, Transfer, shown, shown_all
from ..safety.codes import hazard
from ..safety.findings import Reach
from .coverage import absolute, covers, is_known, resolved, survey
from .entries import parents
from .patterns import MOST_INSIDE, MOST_OUTSIDE, TooMany, expand
from .settings import Rules, Settings, relative

if TYPE_CHECKING:
    from .rows import Sql

SAMPLE = 10  # paths
SECONDS = 15.0  # for all the SQL of a plan

_DATABASES = (".db", ".db3", ".sqlite", ".sqlite3")
_SERVERS = {"host", "hostname", "container", "server"}
_MAY_LOSE = r"(?i)\b(?:alter|delete|drop|replace|update)\b"
_VALUES = ("params", "parameters", "args", "values", "bindings")  # for a query's placeholders
_ODDITIES = {
    "path.collision": "More than one file is moved to the same name, and only the last stays",
    "path.link": "A link leads outside the workspace",
    "path.missing": "Does not exist",
    "path.overwrite": "Writes over what exists",
}


class Touch(NamedTuple):
    """A call as the check understands it."""

    footprint: Footprint
    parameters: dict[str, Any]


class Lost(NamedTuple):
    size: int
    is_covered: bool
    is_deleted: bool


class Losses:
    """What one step would destroy. A path is from the root, or absolute if it is outside."""

    def __init__(self) -> None:
        self.files: dict[str, Lost] = {}
        self.rows: dict[str, Counter[str]] = {}  # by database, then by table
        self.more_files = self.fewer_files = self.more_rows = False  # there may be
        self.awaits_moves = False  # files that exist now will be among its targets by then
        self.too_many_files = False
        self.too_many_rows: list[str] = []  # the databases whose count met a limit
        self.hazards: list[Hazard] = []

    @property
    def unrestorable(self) -> list[str]:
        return sorted(path for path, lost in self.files.items() if not lost.is_covered)

    @property
    def row_count(self) -> int:
        return sum(tables.total() for tables in self.rows.values())

    def reach(self, covered: bool) -> Reach:
        files, unrestorable = self.files.values(), self.unrestorable
        databases = [path for path, tables in self.rows.items() if tables]
        found = Reach(
            files=len(files),
            bytes=sum(lost.size for lost in files),
            unrestorable=len(unrestorable),
            paths=[*dict.fromkeys([*unrestorable, *sorted(self.files), *databases])][:SAMPLE],
            rows=self.row_count if self.rows else None,
            deleted=sum(lost.is_deleted for lost in files),
            covered=covered,
        )
        told = replace(found, rows=None) if self.more_rows else found
        if self.more_files or self.fewer_files:
            told = Reach(paths=found.paths, rows=told.rows, covered=covered)
        if self.fewer_files:
            return replace(told, at_most=found)
        return replace(told, at_least=found) if self.more_files or self.more_rows else told


class Surveyor:
    """Measures steps in order. Each is counted against the tree as it is now.

    What those before it would do decides only what is odd, and what cannot be told.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._rules = settings, Rules(settings)
        self._made: set[str] = set()  # paths that are written to
        self._above_made: set[str] = set()
        self._folders: set[str] = set()  # those of them that may be new folders
        self._gone: set[str] = set()
        self._arrived: dict[str, str] = {}  # where a move leads, and its source
        self._moved: set[str] = set()  # where the moves of earlier steps lead
        self._above_moved: set[str] = set()
        self._sql: dict[str, list[Sql]] = {}  # by database
        self._is_sure = True  # all that came before is understood
        self._seconds = SECONDS

    def measure(self, touches: list[Touch]) -> Losses:
        """Return what the calls of one step would destroy."""
        self._losses = losses = Losses()
        self._odd: dict[tuple[str, Severity], list[str]] = {}
        self._work: dict[str, list[Sql]] = {}
        self._left = {True: MOST_INSIDE, False: MOST_OUTSIDE}
        self._new_moves: set[str] = set()
        for touch in touches:
            try:
                self._follow(touch)
            except TooMany:
                losses.more_files = losses.too_many_files = True
            except ValueError:  # no path can hold a NUL
                losses.more_files = True
            self._is_sure &= touch.footprint.complete
        self._count_rows()
        self._moved |= self._new_moves
        self._above_moved.update(folder for path in self._new_moves for folder in parents(path))
        for (code, severity), names in self._odd.items():
            message = f"{_ODDITIES[code]}: {shown_all([*dict.fromkeys(names)])}"
            losses.hazards.append(hazard(code, message, severity=severity))
        return losses

    def _follow(self, touch: Touch) -> None:
        footprint, losses = touch.footprint, self._losses
        targets = [each for each in footprint.targets if each.known and not each.remote]
        # A tool that is named for deleting is taken at its word.
        deletes = not footprint.roles and any(each.access == "delete" for each in targets)
        is_whole = deletes and targets == footprint.targets or is_known(self._settings, footprint)
        losses.more_files |= not is_whole
        databases = {query.database for query in footprint.queries}
        for query in footprint.queries if footprint.effect != "read" else ():
            self._plan_query(query, touch)
        read = {each.path for each in targets if each.access == "read"}
        for change in _in_order(targets, footprint.transfers):
            if isinstance(change, Transfer):
                self._transfer(change)
                continue
            is_database = change.path in databases
            needs_file = change.access == "write" and change.path in read and not is_database
            if change.access != "delete" and not needs_file:
                for place in self._places(change):
                    self._make(place, is_folder=change.keeps)
            self._change(change, footprint, is_database)
        for folder in footprint.folders:  # after a `cd` that fails, commands run somewhere else
            if "$" not in folder:
                self._existing(Target(folder, "read"), "warning")
        named = {each.path for each in targets if each.access != "read"}
        for target in targets:
            if target.path not in named:
                self._existing(target, "note")

    def _change(self, target: Target, footprint: Footprint, is_database: bool) -> None:
        losses, deletes = self._losses, target.access == "delete"
        places = self._existing(target, "warning")
        is_edit = target.access == "write"
        if target.keeps or is_database:
            return
        if is_edit and target.path.endswith(_DATABASES):
            losses.more_rows = True  # by SQL that is not known yet
        elif is_edit and (target.recursive or footprint.effect == "unknown"):
            losses.more_files = True  # it is only a guess where the changes are
        else:
            losses.fewer_files |= target.partial
            for place in places:
                if deletes or place not in self._gone:
                    self._lose(place, deletes=deletes, deep=deletes and target.recursive)
                if deletes and not target.partial:
                    self._gone.add(place)
                    self._arrived.pop(place, None)

    def _transfer(self, transfer: Transfer) -> None:
        source, destination = transfer.source, transfer.destination
        if destination.remote or not destination.known:
            return
        if source.remote or not source.known:
            self._losses.more_files = True
            return
        self._losses.fewer_files |= source.partial
        sources = self._existing(source, "warning" if transfer.moves else "note", transfer.moves)
        for folder in self._places(destination)[-1:]:
            is_folder = folder in self._folders or os.path.isdir(self._real(folder))
            enters = (is_folder or destination.path.endswith("/")) and not transfer.onto
            if enters and transfer.moves and not any(map(os.path.isdir, map(self._real, sources))):
                self._existing(destination, "warning")
            for given, place in zip(expand(self._settings, source), sources, strict=False):
                name = os.path.basename(given.rstrip("/"))  # a link's own, and not its target's
                path = os.path.join(folder, name) if enters else destination.path
                self._arrive(place, self._place(path, follow=not transfer.moves), transfer)

    def _arrive(self, source: str, place: str, transfer: Transfer) -> None:
        if source == place:
            return
        is_folder = os.path.isdir(self._real(source))
        if not (transfer.destination.keeps or place in self._gone):
            if self._arrived.get(place, source) != source and transfer.moves:
                self._note("path.collision", "warning", place)
            if not is_folder:
                self._lose(place, deletes=False, deep=False)
            elif transfer.source.recursive and os.path.isdir(self._real(place)):
                for path, _, _ in self._survey(source):
                    below = os.path.relpath(self._real(path), self._real(source))
                    self._lose(self._place(os.path.join(place, below)), deletes=False, deep=False)
        self._make(place, is_folder=is_folder)
        self._gone.discard(place)
        if transfer.moves:
            self._arrived.pop(source, None)
            self._arrived[place] = source
            self._gone.add(source)
            self._new_moves.add(place)

    def _make(self, place: str, *, is_folder: bool) -> None:
        self._made.add(place)
        self._above_made.update(parents(place))
        self._folders.update([place] if is_folder else ())

    def _lose(self, place: str, *, deletes: bool, deep: bool) -> None:
        real, files = self._real(place), self._losses.files
        if _is_within(place, self._moved) or (deep and place in self._above_moved):
            self._losses.more_files = self._losses.awaits_moves = True
        if not (deep or os.path.isfile(real) or (deletes and os.path.islink(real))):
            return
        for path, size, is_covered in self._survey(place):
            if deletes or path not in files:
                files[path] = Lost(size, is_covered, deletes)
            if not deletes:
                self._note("path.overwrite", "note" if is_covered else "warning", path)

    def _survey(self, place: str) -> Iterator[tuple[str, int, bool]]:
        root, is_inside = self._settings.root, not os.path.isabs(place)
        for path, size, is_covered in survey(self._settings, place, self._rules):
            self._left[is_inside] -= 1
            if self._left[is_inside] < 0:
                raise TooMany
            if not is_inside:  # the folder may hold the workspace
                path = relative(root, path) or path
                is_covered = not os.path.isabs(path) and covers(
                    self._settings, [path], follow=False
                )
            yield path, size, is_covered

    def _existing(self, target: Target, severity: Severity, moves: bool = False) -> list[str]:
        """Return where a target leads, and note it if nothing is there."""
        places = self._places(target, moves)
        if not any(os.path.lexists(self._real(p)) or _is_within(p, self._made) for p in places):
            may_be_made = self._made and (target.glob or not self._above_made.isdisjoint(places))
            is_guess = target.access == "read" and not moves and os.path.isabs(target.path)
            if not (may_be_made or is_guess):
                self._note("path.missing", severity if self._is_sure else "note", target.path)
        return places

    def _places(self, target: Target, moves: bool = False) -> list[str]:
        follow = target.access != "delete" and not moves
        severity: Severity = "note" if target.access == "read" and not moves else "warning"
        paths = expand(self._settings, target)
        return [self._place(path, follow=follow, severity=severity) for path in paths]

    def _place(self, path: str, *, follow: bool = True, severity: Severity = "warning") -> str:
        """Return where a path really leads, and note it if a link takes it outside."""
        root, written = self._settings.root, absolute(self._settings, path)
        real = resolved(self._settings, path, follow=follow)
        if (place := relative(root, real)) is None and relative(root, os.path.normpath(written)):
            self._note("path.link", severity, f"{shown(path)} -> {real}")
        return place or real

    def _real(self, place: str) -> str:
        return os.path.join(self._settings.root, place)

    def _note(self, code: str, severity: Severity, name: str) -> None:
        self._odd.setdefault((code, severity), []).append(name)

    def _plan_query(self, query: Query, touch: Touch) -> None:
        from .rows import Sql

        place = self._place(query.database) if query.database else ""
        is_file = bool(place) and os.path.isfile(self._real(place))
        is_file &= _SERVERS.isdisjoint(touch.parameters)
        if not (is_file or any(t.path == query.database for t in touch.footprint.targets)):
            self._losses.more_rows = True  # it is on a server
            return
        given = touch.parameters
        lines = [v for v in given.values() if isinstance(v, list) and {*map(type, v)} == {str}]
        # Whether a tool turns foreign keys on cannot be seen, so the worse case is counted.
        by_tool = query.sql in [*given.values(), *map("\n".join, lines)]
        values = [given[name] for name in _VALUES if isinstance(given.get(name), list | dict)]
        sql = Sql(query.sql, values[0] if by_tool and values else (), by_tool)
        doubts = {each.code for each in touch.footprint.hazards if each.severity == "note"}
        only_sql = doubts and all(code.startswith("sql.") for code in doubts)  # the trial tells
        self._losses.more_rows |= not (touch.footprint.complete or by_tool or only_sql)
        self._work.setdefault(place, []).append(sql)

    def _count_rows(self) -> None:
        losses = self._losses
        for place, work in self._work.items():
            from . import rows

            real, start, found = self._real(place), time.monotonic(), rows.Rows(Counter(), False)
            if not os.path.isabs(place):  # what is outside is not opened
                found = rows.count(real, work, self._sql.get(place, []), self._seconds)
            self._seconds -= time.monotonic() - start
            self._sql.setdefault(place, []).extend(work)
            losses.rows[place] = found.lost
            losses.more_rows |= not found.is_all
            is_kept = not os.path.isabs(place) and covers(self._settings, [place])
            may_lose = any(re.search(_MAY_LOSE, sql.text) for sql in work)
            losses.too_many_rows += [place] if found.is_cut and may_lose else []
            if (found.lost or (may_lose and not found.is_all)) and not is_kept:
                self._lose(place, deletes=False, deep=False)


def _in_order(targets: list[Target], transfers: list[Transfer]) -> list[Target | Transfer]:
    """Return a call's changes as they come, each transfer in place of its two ends."""
    ends = {(each.destination.path, each.destination.access) for each in transfers}
    ends |= {(each.source.path, "write") for each in transfers if each.moves}
    positions = {target: position for position, target in enumerate(targets)}
    changes: list[tuple[int, Target | Transfer]] = [
        (position, target)
        for target, position in positions.items()
        if target.access != "read" and not (target.recursive and target[:2] in ends)
    ]
    latest = 0  # a target that is named twice is listed only once
    for transfer in transfers:
        latest = max(latest, positions.get(transfer.destination, 0))
        changes.append((latest, transfer))
    return [change for _, change in sorted(changes, key=lambda pair: pair[0])]


def _is_within(place: str, paths: set[str]) -> bool:
    return bool(paths) and (place in paths or not paths.isdisjoint(parents(place)))
