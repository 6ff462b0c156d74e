"""Putting one file's content into the store, and telling what kind of file it is."""

import json
import os
import sqlite3
from collections.abc import Iterable

from . import databases, descriptors
from .store import CHUNK, Store

_PLAN_KEYS = {"task_id", "title", "steps", "status"}
_JSON_STARTS = b"{ \t\r\n\xef\xff\xfe"


def keep(store: Store, path: str, size: int, in_use: bool) -> tuple[str, int, bytes]:
    """Return the file's kind, size and hashes. `in_use` says that this process has it open."""
    kind = "plan" if _is_side_file(path, size) else "file"
    if not size:
        return kind, 0, b""
    file = descriptors.open_file(path)
    try:
        data = os.read(file, min(size + 1, CHUNK))
        if data.startswith(databases.MAGIC):
            in_use = True
        else:
            kind = "plan" if data[:1] in _JSON_STARTS and _is_plan(data) else kind
            if len(data) == size < CHUNK:
                return kind, size, store.put(data)
            return kind, *_keep_rest(store, file, data)
    finally:
        (descriptors.park if in_use else os.close)(file)
    return "database", *_keep_database(store, path)


def _keep_rest(store: Store, file: int, data: bytes) -> tuple[int, bytes]:
    size, hashes = 0, []
    while data:
        size += len(data)
        hashes.append(store.put(data))
        data = os.read(file, CHUNK)
    return size, b"".join(hashes)


def _keep_database(store: Store, path: str) -> tuple[int, bytes]:
    copy = store.scratch("database")
    try:
        databases.copy(path, copy)
    except sqlite3.DatabaseError as error:
        raise OSError(f"the database {path} could not be read ({error}); exclude it") from error
    with open(copy, "rb", buffering=0) as file:
        return _keep_rest(store, file.fileno(), file.read(CHUNK))


def _is_side_file(path: str, size: int) -> bool:
    """Say whether a file is a plan's lock, or a request to cancel its run."""
    if not path.endswith((".lock", ".cancel")):
        return False
    plan = path.rpartition(".")[0]
    return (size < 100 and plan.endswith(".json")) or os.path.exists(plan + ".journal")


def _is_plan(start: bytes) -> bool:
    """Say whether a file that begins so is a plan or a journal, whatever its name and age."""
    if start.removeprefix(b"\xef\xbb\xbf").startswith(b'{"seq":1,"at":'):
        return b'"plan":"' in start and b'"hash":"' in start
    if b'"task_id"' not in start and "task_id".encode("utf-16-le")[:-1] not in start:
        return False
    if len(start) == CHUNK:
        return b'"task_id"' in start[:200] and b'"title"' in start[:400]
    try:
        data = json.loads(start)
    except (ValueError, RecursionError):
        return False
    return isinstance(data, dict) and data.keys() >= _PLAN_KEYS


def extract(store: Store, chunks: Iterable[bytes], name: str) -> str:
    """Write stored content to a private file, and return its path."""
    path = store.scratch(name)
    with open(path, "xb", opener=databases.private) as file:
        file.writelines(chunks)
    return path
