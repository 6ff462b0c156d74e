"""Carrying out an undo. Cut off anywhere, it leaves each path in a state to resume from."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..base.text import visible
from ..errors import Refusal, Remedy
from ..storage.disk import sync, sync_folder
from . import contents, databases, descriptors, records
from .checkpoint import checkpoint, unfinished_name
from .entries import ROOT, WITH_CONTENT, Entry, kind_of, pack, parents
from .records import Record
from .settings import Rules
from .store import DAMAGE, Store, key_of, require_space
from .undoing import Undo, depth, real_path


def restore(store: Store, undo: Undo, rules: Rules, label: str, **details: Any) -> Record:
    """Do an undo that has no conflict. It is recorded like any change, so it can be undone."""
    present = _keep_what_is_replaced(store, undo)
    targets = {path: undo.targets[path] for path in present}
    ids = [record.id for record in undo.chosen]
    mark = store.fact("mark")
    record = records.add(store, mark, rules, label, undoes=ids, scope=list(targets), **details)
    undo.require_copies()  # last, since a write to a damaged index can hide a chunk
    store.commit()
    with _failing_as("the restore stopped half-way"):
        _Writer(store, present).apply(targets)
    with _failing_as("the files were restored, but that could not be recorded"):
        records.close(store, record, checkpoint(store, rules))
        for other in records.load(store):
            if other.end is None and set(other.undoes or ()) & set(ids):
                records.close(store, other, other.until)
        store.commit()
    return record


@contextmanager
def _failing_as(what: str) -> Iterator[None]:
    """Once a path is touched, no fault may pass for `no_checkpoint`, which says that none was."""
    try:
        yield
    except (OSError, Refusal, *DAMAGE) as error:
        raise Refusal("failed", visible(f"{what}: {error}"), Remedy.RETRY) from error


def _keep_what_is_replaced(store: Store, undo: Undo) -> dict[str, Entry | None]:
    """Store each file that will go once more: it may be over the limit, or its copy damaged."""
    present: dict[str, Entry | None] = {}
    growth = largest = 0
    store.renewing = True
    for path, target in undo.targets.items():
        entry = store.entry(path)
        if entry and entry.kind in (*WITH_CONTENT, "large"):
            kind, size, hashes = contents.keep(store, real_path(store, path), entry.size, True)
            descriptors.release()
            entry = entry._replace(kind=kind, size=size, content=hashes)
            query = "UPDATE entries SET entry = ? WHERE folder = ? AND name = ?"
            store.db.execute(query, (pack(*entry), *key_of(path)))
        if kind_of(entry) != "plan":
            present[path] = entry
            growth += (target.size if target else 0) - (entry.size if entry else 0)
            largest = max(largest, target.size if target else 0)
    store.flush()
    store.renewing = False
    if largest and os.path.isdir(store.settings.root):
        require_space(store.settings.root, max(growth, 0) + largest)
    return present


class _Writer:
    def __init__(self, store: Store, present: dict[str, Entry | None]) -> None:
        self._store = store
        self._present = present
        self._unfinished = unfinished_name(store.settings.root)
        self._entered: dict[str, int] = {}  # the folders written in, with the mode that they had

    def apply(self, targets: dict[str, Entry | None]) -> None:
        order = sorted(targets, key=depth)
        try:
            for path in reversed(order):
                present, target = self._present[path], targets[path]
                if present and (not target or _is_folder(present) != _is_folder(target)):
                    self._remove(path, present)
            for path in order:
                if target := targets[path]:
                    self._write(path, target)
        finally:
            for folder, mode in self._entered.items():
                if ~mode & stat.S_IRWXU:
                    os.chmod(real_path(self._store, folder), stat.S_IMODE(mode))
        for folder in self._entered:
            sync_folder(real_path(self._store, folder))
        for path in reversed(order):
            if (target := targets[path]) and target.kind == "folder":
                _set_facts(real_path(self._store, path), target)

    def _enter(self, path: str) -> str:
        """Return a path's real name, once its folder is known to be writable and behind no link."""
        folder = next(parents(path), None)
        if folder and folder not in self._entered:
            real = real_path(self._store, folder)
            if os.path.normcase(os.path.realpath(real)) != os.path.normcase(real):
                raise OSError(f"{real} has become a link")
            mode = self._entered[folder] = os.lstat(real).st_mode
            if ~mode & stat.S_IRWXU:
                os.chmod(real, stat.S_IMODE(mode) | stat.S_IRWXU)
            _unlink(os.path.join(real, self._unfinished))
        return real_path(self._store, path)

    def _remove(self, path: str, present: Entry) -> None:
        real = self._enter(path)
        if present.kind == "folder":
            _unlink(os.path.join(real, self._unfinished))
            os.rmdir(real)
            self._entered.pop(path, None)
        else:
            _require_as_kept(real, present)
            if present.kind == "database":
                databases.settle(real)
            _unlink(real)
        self._present[path] = None

    def _write(self, path: str, target: Entry) -> None:
        real, present = self._enter(path), self._present[path]
        if target.kind == "folder":
            if present is None:
                os.makedirs(real, 0o700) if path == ROOT else os.mkdir(real, 0o700)
            return
        same = present and (present.kind, present.content) == (target.kind, target.content)
        if same or kind_of(present) == "unreadable" or self._overwrite(path, real, target):
            _set_facts(real, target)
            return
        unfinished = os.path.join(os.path.dirname(real), self._unfinished)
        try:
            self._create(unfinished, path, target)
            _require_as_kept(real, present)
            if kind_of(present) == "database":
                databases.settle(real)
            elif target.kind == "database":
                databases.remove_side_files(real)  # SQLite would apply them to it
            if os.name == "nt" and kind_of(present) in WITH_CONTENT:
                os.chmod(real, stat.S_IWRITE)
            os.replace(unfinished, real)
        except BaseException:
            with suppress(OSError):
                _unlink(unfinished)
            raise

    def _overwrite(self, path: str, real: str, target: Entry) -> bool:
        if not kind_of(self._present[path]) == target.kind == "database":
            return False
        copy = contents.extract(self._store, self._store.read(target, path), "database")
        return databases.overwrite(real, copy)

    def _create(self, real: str, path: str, target: Entry) -> None:
        if target.kind == "link":
            os.symlink(os.fsdecode(target.content), real)
            _set_facts(real, target)
            return
        with open(real, "xb", opener=databases.private) as file:
            file.writelines(self._store.read(target, path))
            file.flush()
            _set_facts(real, target)
            sync(file.fileno())


def _require_as_kept(real: str, present: Entry | None) -> None:
    """A large restore takes a while, and what somebody saves meanwhile is not in the store."""
    if os.path.lexists(real) and kind_of(present) in ("absent", "file"):
        found = os.lstat(real)
        if not present or (found.st_mtime_ns, found.st_size) != (present.mtime, present.size):
            raise OSError(f"{real} was changed just now")


def _is_folder(entry: Entry) -> bool:
    return stat.S_ISDIR(entry.mode)


def _unlink(real: str) -> None:
    with suppress(FileNotFoundError):
        if os.name == "nt" and stat.S_ISREG(os.lstat(real).st_mode):
            os.chmod(real, stat.S_IWRITE)  # Windows does not delete a read-only file
        os.unlink(real)


def _set_facts(real: str, entry: Entry) -> None:
    """Give a path its owner, mode and time, as far as the system and this user's rights allow."""
    found, is_link = os.lstat(real), entry.kind == "link"
    if hasattr(os, "lchown") and (found.st_uid, found.st_gid) != (entry.uid, entry.gid):
        with suppress(PermissionError):
            os.lchown(real, -1, entry.gid)
            os.lchown(real, entry.uid, -1)
    if not is_link and os.lstat(real).st_mode != entry.mode:
        os.chmod(real, stat.S_IMODE(entry.mode))
    if entry.uid >= 0 and (not is_link or os.utime in os.supports_follow_symlinks):
        with suppress(PermissionError):
            os.utime(real, ns=(time.time_ns(), entry.mtime), follow_symlinks=not is_link)
