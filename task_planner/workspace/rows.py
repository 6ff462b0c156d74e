"""Counting the rows that SQL would delete or change, by trying it on a private copy."""

import itertools
import os
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from . import databases

MOST_BYTES = 256 * 2**20  # of a database that is copied, and of what SQL may add to the copy
SECONDS = 3.0  # for the SQL of one step

# No other pragma is run: some name files, or set limits for the whole process.
_PRAGMAS = ("foreign_keys", "defer_foreign_keys", "recursive_triggers", "legacy_alter_table")
_WRITES = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
# With one of these a statement fails for real too, and not for want of something on the copy.
_REAL_FAILURES = ("no such table", "no such column", "duplicate column", "already exists")
_SHOWING = (".bail", ".echo", ".header", ".mode", ".print", ".schema", ".tables", ".timeout")


class Sql(NamedTuple):
    text: str
    values: Any = ()  # for its placeholders
    cascades: bool = False  # foreign keys may be on, though the text does not say so


class Rows(NamedTuple):
    lost: Counter[str]  # by table
    is_all: bool
    is_cut: bool = False  # by a limit


def count(path: str, work: Sequence[Sql], before: Sequence[Sql], seconds: float) -> Rows:
    """Count on the database as it is or, if that fails, after the SQL that comes `before`."""
    deadline = time.monotonic() + min(seconds, SECONDS)
    for earlier in ([], before) if before else ([],):
        rows = Rows(Counter(), False)
        with suppress(OSError, ValueError, sqlite3.Error), _copy(path, deadline) as db:
            trial = _Trial(db, deadline)
            for sql in earlier:
                trial.run([sql])
            rows = trial.run(work)
            if not trial.has_failed:
                break
    return rows._replace(is_cut=not rows.is_all and _is_past_limit(path, deadline))


def sizes(path: str) -> Counter[str]:
    """Return how many rows each table has, or nothing if that cannot be told."""
    with suppress(OSError, sqlite3.Error), _copy(path, time.monotonic() + SECONDS) as db:
        return Counter({name: _size(db, name) for name in _tables(db)})
    return Counter()


def _is_past_limit(path: str, deadline: float) -> bool:
    size = 0
    for suffix in ("", "-wal"):
        with suppress(OSError):
            size += os.path.getsize(path + suffix)
    return size > MOST_BYTES or time.monotonic() > deadline


@contextmanager
def _copy(path: str, deadline: float) -> Iterator[sqlite3.Connection]:
    if _is_past_limit(path, deadline):
        raise OSError("it is past a limit")
    with tempfile.TemporaryDirectory() as folder:
        copy = os.path.join(folder, "copy")
        if os.path.isfile(path):  # else SQLite would make it
            databases.copy(path, copy)
        with closing(sqlite3.connect(copy, isolation_level=None)) as db:
            db.execute("PRAGMA synchronous = OFF")
            (page,) = db.execute("PRAGMA page_size").fetchone()
            for schema in ("main", "temp"):
                db.execute(f"PRAGMA {schema}.max_page_count = {2 * MOST_BYTES // page}")
            if hasattr(db, "setlimit"):  # Python 3.11
                db.setlimit(0, 64 * 2**20)  # the length of one value
            db.set_progress_handler(lambda: time.monotonic() > deadline, 100)
            yield db


class _Trial:
    """A table loses the rows that were there or were inserted, and are gone; and those updated."""

    def __init__(self, db: sqlite3.Connection, deadline: float) -> None:
        self.has_failed = False
        self._db, self._deadline = db, deadline
        self._written: set[str] = set()
        self._altered: set[str] = set()
        self._takes_back = False
        self._numbers = itertools.count()
        self._events = Counter[tuple[int, str]]()
        db.create_function("task_planner_saw", 2, lambda *event: self._events.update([event]))
        db.set_authorizer(self._authorize)

    def _authorize(self, action: int, one: str | None, other: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_ATTACH:  # so is VACUUM INTO
            return sqlite3.SQLITE_DENY
        if action == sqlite3.SQLITE_FUNCTION and other in ("load_extension", "fts3_tokenizer"):
            return sqlite3.SQLITE_DENY
        if action == sqlite3.SQLITE_PRAGMA and str(one).lower() not in _PRAGMAS:
            return sqlite3.SQLITE_IGNORE if other else sqlite3.SQLITE_OK
        if action in _WRITES:
            self._written.add(str(one))
        elif action == sqlite3.SQLITE_ALTER_TABLE:
            self._altered.add(str(other))
        elif action in (sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT):
            self._takes_back |= one == "ROLLBACK"
        return sqlite3.SQLITE_OK

    def run(self, work: Sequence[Sql]) -> Rows:
        lost, is_all = Counter[str](), True
        self.has_failed = self._takes_back = False
        for sql in work:
            if sql.cascades:
                self._db.execute("PRAGMA foreign_keys = ON")
            for statement in _statements(sql.text, self._deadline):
                try:
                    more = self._try(statement, sql.values)
                except (sqlite3.Error, sqlite3.Warning, ValueError, OverflowError) as error:
                    self.has_failed = True
                    is_real = any(words in str(error) for words in _REAL_FAILURES)
                    if not (is_real or isinstance(error, sqlite3.IntegrityError)):
                        return Rows(lost, False)
                else:
                    # Some clients stop at a failure, and others go on.
                    is_all &= not (more and self.has_failed)
                    lost += Counter() if self.has_failed else more
        if self._takes_back:
            return Rows(Counter(), False)
        return Rows(lost, is_all and bool(lost or not self.has_failed))

    def _try(self, statement: str, values: Any) -> Counter[str]:
        db = self._db
        if statement.lower().rstrip("; \t\r\n") == "vacuum":  # it attaches, and changes no row
            return Counter()
        self._written, self._altered = set(), set()
        # The authorizer is told what a statement writes, unless the same text was compiled before.
        db.execute(f"EXPLAIN /* {next(self._numbers)} */ {statement}", values).close()
        written, altered, tables = set(self._written), set(self._altered), _tables(db)
        watched = sorted(written & tables.keys())
        before = {name: _size(db, name) for name in watched}
        widths = {name: _width(db, name) for name in altered & tables.keys()}
        self._events.clear()
        with self._watching([name if tables[name] else "" for name in watched]):
            for _ in db.execute(statement, values):
                pass
        lost, tables = Counter[str](), _tables(db)
        for number, name in enumerate(watched):
            left = _size(db, name) if name in tables else 0
            gone = before[name] + self._events[number, "INSERT"] - left
            # A trigger may update a row again, as for a column of modification times.
            lost[name] = min(before[name], max(gone, 0) + self._events[number, "UPDATE"])
        for name, width in widths.items():
            if name in tables and _width(db, name) < width:
                lost[name] = _size(db, name)
        return +lost

    @contextmanager
    def _watching(self, tables: list[str]) -> Iterator[None]:
        events = [(n, e) for n, name in enumerate(tables) if name for e in ("INSERT", "UPDATE")]
        for number, event in events:
            self._db.execute(
                f"CREATE TEMP TRIGGER task_planner_{event}{number} AFTER {event} "
                f"ON main.{databases.quoted(tables[number])} "
                f"BEGIN SELECT task_planner_saw({number}, '{event}'); END"
            )
        try:
            yield
        finally:
            for number, event in events:
                self._db.execute(f"DROP TRIGGER IF EXISTS temp.task_planner_{event}{number}")


def _tables(db: sqlite3.Connection) -> dict[str, bool]:
    """Map each table to whether it can have triggers, which a virtual one cannot."""
    query = "SELECT name, rootpage FROM main.sqlite_master WHERE type = 'table'"
    return {name: bool(page) for name, page in db.execute(query) if name[:7] != "sqlite_"}


def _size(db: sqlite3.Connection, table: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM main.{databases.quoted(table)}").fetchone()[0])


def _width(db: sqlite3.Connection, table: str) -> int:
    return len(db.execute(f"SELECT * FROM main.{databases.quoted(table)} LIMIT 0").description)


def _statements(text: str, deadline: float) -> Iterator[str]:
    """Split SQL as SQLite does, so that a `;` in a string or a trigger ends nothing."""
    start = end = _start(text, 0)
    while start < len(text):
        end = text.find(";", end) + 1 or len(text)
        if time.monotonic() > deadline:
            raise TimeoutError
        if end == len(text) or sqlite3.complete_statement(text[start:end]):
            yield text[start:end]
            start = end = _start(text, end)


def _start(text: str, at: int) -> int:
    """Skip space, comments, empty statements, and the client's commands that only show things."""
    while at < len(text):
        if text.startswith(("--", *_SHOWING), at):
            at = text.find("\n", at) + 1 or len(text)
        elif text.startswith("/*", at):
            at = end + 2 if (end := text.find("*/", at + 2)) >= 0 else len(text)
        elif text[at] in "; \t\r\n\f":
            at += 1
        else:
            break
    return at
