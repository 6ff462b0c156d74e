"""Copying, comparing and restoring SQLite databases that may be in use."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from hashlib import sha256

from . import descriptors

MAGIC = b"SQLite format 3\0"
SIDE_FILES = ("-wal", "-journal", "-shm")

_PATIENCE = 2.0  # seconds to wait for another connection's lock
_TICK = 0.02  # longer than a step of the clock that stamps files


def copy(path: str, target: str) -> None:
    """Write what is committed in a database to one new file. Nothing beside `path` changes.

    Its files are copied as a crash would leave them, and recovered in private. That needs no lock,
    so it works while a transaction is open. Only a database that never rests is asked through SQL.
    """
    for _ in range(3):
        stamps = _stamps(path)
        if 0 <= (age := time.time() - max(s[0] for s in stamps.values()) / 1e9) < _TICK:
            time.sleep(_TICK - age)
        with suppress(FileNotFoundError):
            for suffix in stamps:
                _copy_file(path + suffix, target + suffix)
            if _stamps(path) == stamps:
                if len(stamps) > 1:
                    with suppress(sqlite3.DatabaseError), closing(_connect(target)) as db:
                        db.execute("SELECT count(*) FROM sqlite_master").fetchone()
                remove_side_files(target)
                return
        remove_side_files(target)
    os.truncate(target, 0)
    with closing(_connect(path, "ro")) as source, closing(_connect(target)) as destination:
        _backup(source, destination)


def _stamps(path: str) -> dict[str, tuple[int, int, int]]:
    stamps = {}
    for suffix in ("", *SIDE_FILES[:2]):
        try:
            found = os.lstat(path + suffix)
        except FileNotFoundError:
            if not suffix:
                raise
        else:
            # On Windows, ctime is when a file was made.
            changed = found.st_mtime_ns if os.name == "nt" else found.st_ctime_ns
            stamps[suffix] = (changed, found.st_mtime_ns, found.st_size)
    return stamps


def _copy_file(path: str, target: str) -> None:
    with descriptors.reading(path) as file, open(target, "wb", opener=private) as out:
        while data := os.read(file, 2**20):
            out.write(data)


def private(path: str, flags: int) -> int:
    """The `opener` of a file that only its owner may read."""
    return os.open(path, flags, 0o600)


def remove_side_files(path: str) -> None:
    for suffix in SIDE_FILES:
        with suppress(FileNotFoundError):
            os.unlink(path + suffix)


def settle(path: str) -> None:
    """Move all that is committed into the main file, so that it can go after its side files."""
    if len(_stamps(path)) > 1:
        with suppress(sqlite3.DatabaseError), closing(_connect(path)) as db:
            db.execute("PRAGMA wal_checkpoint(FULL)")
    remove_side_files(path)


def _connect(path: str, mode: str = "rw") -> sqlite3.Connection:
    from pathlib import Path

    uri = f"{Path(path).as_uri()}?mode={mode}"
    return sqlite3.connect(uri, timeout=_PATIENCE, isolation_level=None, uri=True)


def _backup(source: sqlite3.Connection, destination: sqlite3.Connection) -> None:
    def give_up_if_busy(status: int, *_: int) -> None:
        if status in (5, 6):  # the module would try again for ever
            raise sqlite3.OperationalError("database is locked")

    source.backup(destination, progress=give_up_if_busy)


def is_busy(path: str) -> bool:
    """Say whether another connection has a transaction open that keeps a writer out."""
    with descriptors.reading(path) as file:
        uses_log = os.read(file, 19)[18:] == b"\2"
    if uses_log and not os.path.exists(path + "-wal"):  # nobody has it open, so make no side files
        return False
    try:
        with closing(_connect(path)) as db:
            db.execute("BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:
        return _is_lock(error)
    return False


def _is_lock(error: sqlite3.DatabaseError) -> bool:
    return "locked" in str(error)  # errors have no code before Python 3.11


def overwrite(path: str, source: str) -> bool:
    """Give a database the content of `source` in one transaction, which open connections see.

    Return False if SQLite cannot, as when either is corrupt. The file must then be replaced.
    """
    try:
        with closing(_connect(source)) as old, closing(_connect(path)) as db:
            mode = old.execute("PRAGMA journal_mode").fetchone()[0]
            _backup(old, db)
            with suppress(sqlite3.OperationalError):  # it stays in WAL mode while it is open
                db.execute(f"PRAGMA journal_mode = {mode}")
    except sqlite3.DatabaseError as error:
        if _is_lock(error) or "disk is full" in str(error) or "I/O" in str(error):
            raise OSError(f"{path}: {error}") from error
        return False
    return True


def same_rows(one: str, other: str) -> bool:
    """Say whether two private copies hold the same schema and rows, however they are laid out."""
    try:
        return _digest(one) == _digest(other)
    except sqlite3.DatabaseError:
        return False


def _digest(path: str) -> bytes:
    digest = sha256()
    with closing(_connect(path)) as db:
        for row in _rows(db):
            digest.update(ascii(row).encode())
    return digest.digest()


def _rows(db: sqlite3.Connection) -> Iterator[object]:
    db.text_factory = lambda data: data.decode("utf-8", "surrogateescape")
    yield from db.execute("SELECT * FROM pragma_user_version, pragma_application_id")
    schema = db.execute("SELECT type, name, rootpage, sql FROM sqlite_master ORDER BY 1, 2")
    for kind, name, page, sql in schema.fetchall():
        yield sql
        if kind == "table" and page:  # a virtual table keeps its rows in others
            yield from db.execute(f"SELECT * FROM {quoted(name)} NOT INDEXED")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
