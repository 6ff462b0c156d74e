"""The store: one private SQLite file with the tree as last seen, what changed, and the contents."""

import errno
import json
import os
import sqlite3
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from hashlib import sha256

from ..base.hints import Any
from ..base.text import visible
from ..errors import PlanLockedError, Refusal
from ..storage.lock import file_lock
from .entries import ROOT, WITH_CONTENT, Delta, Entry, unpack
from .settings import STORE_FILE, Settings

FORMAT = 1
CHUNK = 2**18
DAMAGE = (sqlite3.DatabaseError, struct.error, json.JSONDecodeError, UnicodeDecodeError)

_BATCH = 2**22  # bytes of chunks to write at a time
_LONGEST_WAIT = 600.0
_DELTAS = "SELECT * FROM deltas WHERE mark > ? AND mark <= ? ORDER BY mark, rowid"
_SCHEMA = f"""
PRAGMA page_size = 8192;
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
CREATE TABLE chunks (hash BLOB UNIQUE, data BLOB);
CREATE TABLE entries (
    folder BLOB, name BLOB, stamp INTEGER, entry BLOB, PRIMARY KEY (folder, name)
) WITHOUT ROWID;
CREATE TABLE seals (folder BLOB PRIMARY KEY, seal BLOB, stamp INTEGER, names BLOB);
CREATE TABLE deltas (mark INTEGER, path BLOB, before BLOB, after BLOB);
CREATE INDEX deltas_by_mark ON deltas (mark);
CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT, start INTEGER, end INTEGER, details TEXT
);
CREATE INDEX open_records ON records (id) WHERE end IS NULL;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Store:
    """An open store. Its holder has the lock, and is always inside a transaction."""

    def __init__(self, settings: Settings, db: sqlite3.Connection, deadline: float | None) -> None:
        self.settings = settings
        self.db = db
        self.deadline = deadline
        self.renewing = False  # write chunks again that are there, in case they are damaged
        self._waiting: list[tuple[bytes, bytes]] = []
        self._waiting_bytes = 0

    def commit(self) -> None:
        self.flush()
        self.db.execute("COMMIT")
        self.db.execute("BEGIN")

    def fact(self, name: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else default

    def set_fact(self, name: str, value: object) -> None:
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def put(self, data: bytes) -> bytes:
        """Keep a chunk, and return its hash."""
        digest = sha256(data).digest()
        self._waiting.append((digest, data))
        self._waiting_bytes += len(data)
        if self._waiting_bytes > _BATCH:
            self.flush()
            self.check_deadline()
        return digest

    def flush(self) -> None:
        if self._waiting:
            require_space(self.settings.store, self._waiting_bytes)
            verb = "REPLACE" if self.renewing else "INSERT OR IGNORE"
            self.db.executemany(f"{verb} INTO chunks VALUES (?, ?)", self._waiting)
            self._waiting, self._waiting_bytes = [], 0

    def read(self, entry: Entry, path: str) -> Iterator[bytes]:
        """Yield an entry's content, each chunk checked against its hash."""
        for digest in hashes(entry):
            row = self.db.execute("SELECT data FROM chunks WHERE hash = ?", (digest,)).fetchone()
            if not (row and isinstance(row[0], bytes) and sha256(row[0]).digest() == digest):
                raise Refusal(
                    "no_checkpoint",
                    f"the copy of {visible(path)} in {visible(self.settings.store)} is damaged: "
                    "it does not match its hash",
                )
            yield row[0]

    def require_intact(self) -> None:
        """Find a damaged page that a checkpoint would write to. Chunks have their hashes."""
        for table in ("facts", "entries", "seals", "deltas", "records"):
            if self.db.execute(f"PRAGMA quick_check({table})").fetchone() != ("ok",):
                raise sqlite3.DatabaseError(f"its table {table} is malformed")

    def entry(self, path: str) -> Entry | None:
        """Return what the latest checkpoint saw at a path."""
        query = "SELECT entry FROM entries WHERE folder = ? AND name = ?"
        row = self.db.execute(query, key_of(path)).fetchone()
        return unpack(row[0]) if row else None

    def children(self, path: str) -> list[str]:
        folder = "" if path == ROOT else path + "/"
        rows = self.db.execute("SELECT name FROM entries WHERE folder = ?", (os.fsencode(folder),))
        return [folder + os.fsdecode(name) for (name,) in rows if name != ROOT.encode()]

    def deltas(self, start: int, end: int) -> list[Delta]:
        """Return what changed after checkpoint `start`, up to checkpoint `end`, in order."""
        return [
            Delta(mark, _inside(os.fsdecode(path)), unpack(before), unpack(after))
            for mark, path, before, after in self.db.execute(_DELTAS, (start, end))
        ]

    def digest(self, start: int, end: int, scope: object) -> str:
        """Return a hash of a change's paths and entries, which in turn name their chunks."""
        digest = sha256(json.dumps(scope).encode())
        for row in self.db.execute(_DELTAS, (start, end)):
            digest.update(repr(row).encode())
        return digest.hexdigest()

    def scratch(self, name: str) -> str:
        """Return a free name for a private copy. All are removed when the store is closed."""
        path = os.path.join(self.settings.store, f"scratch-{name}")
        _remove_scratch(self.settings.store, os.path.basename(path))
        return path

    def check_deadline(self) -> None:
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise OutOfTime("no_checkpoint", "the checkpoint was not finished in time")


class OutOfTime(Refusal):
    """The deadline has passed."""


@contextmanager
def opened(settings: Settings, deadline: float | None = None) -> Iterator[Store]:
    """Lock and open the store, and commit unless the block raises. Every fault is a `Refusal`."""
    folder = settings.store
    try:
        os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
        os.makedirs(folder, 0o700, exist_ok=True)
        with _locked(folder, deadline), closing(_connect(folder)) as db:
            store = Store(settings, db, deadline)
            try:
                yield store
                store.flush()
                db.execute("COMMIT")
            finally:
                _remove_scratch(folder, "scratch-")
    except (OSError, sqlite3.OperationalError) as error:
        reason = f"the workspace or its store {folder} could not be used: {error}"
        raise Refusal("no_checkpoint", visible(reason)) from error
    except DAMAGE as error:
        reason = f"the workspace's store {folder} is damaged ({error}); move it away to start anew"
        raise Refusal("no_checkpoint", visible(reason)) from error


@contextmanager
def _locked(folder: str, deadline: float | None) -> Iterator[None]:
    wait = _LONGEST_WAIT if deadline is None else deadline - time.monotonic()
    with ExitStack() as stack:
        try:
            stack.enter_context(file_lock(os.path.join(folder, "lock"), wait=wait))
        except PlanLockedError:
            raise OutOfTime("no_checkpoint", "the workspace's store stayed busy") from None
        yield


def _connect(folder: str) -> sqlite3.Connection:
    path = os.path.join(folder, STORE_FILE)
    if not os.path.exists(path):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    db = sqlite3.connect(path, isolation_level=None)
    try:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version == 0:
            db.executescript(_SCHEMA)
        elif version != FORMAT:
            raise Refusal(
                "no_checkpoint",
                f"the store {visible(folder)} has format {version}, and this copy of the package "
                f"reads format {FORMAT}; use a newer copy",
            )
        db.executescript(
            "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "PRAGMA secure_delete = FAST; PRAGMA cache_size = -16000; BEGIN"
        )
    except BaseException:
        db.close()
        raise
    return db


def _remove_scratch(folder: str, prefix: str) -> None:
    for name in os.listdir(folder):
        if name.startswith(prefix):
            os.unlink(os.path.join(folder, name))


def _inside(path: str) -> str:
    if path != ROOT and not {"", ".", "..", ".git"}.isdisjoint(path.split("/")[:-1]):
        raise sqlite3.DatabaseError(f"it names the path {path}")
    return path


def key_of(path: str) -> tuple[bytes, bytes]:
    folder, slash, name = os.fsencode(path).rpartition(b"/")
    return folder + slash, name


def hashes(entry: Entry | None) -> list[bytes]:
    content = entry.content if entry and entry.kind in WITH_CONTENT else b""
    return [content[start : start + 32] for start in range(0, len(content), 32)]


def require_space(folder: str, size: int) -> None:
    """Refuse to fill a disk, which would stop other programs and the plan's own journal."""
    if hasattr(os, "statvfs"):
        disk = os.statvfs(folder)
        total, free = disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize
    else:
        from shutil import disk_usage

        total, _, free = disk_usage(folder)
    if total and free < size + min(total // 100, 2**26):
        raise OSError(errno.ENOSPC, "too little space is left on the disk", folder)
