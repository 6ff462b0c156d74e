"""Recording and restoring, cut off at every write or by a full disk, and then resumed."""

import errno
import itertools
import os
import shutil
import sqlite3
import sys
from contextlib import contextmanager
from unittest import mock

from task_planner import PlanError
from task_planner.workspace import Workspace, calls, databases, store
from tests.systems import WINDOWS, needs
from tests.workspace.support import TreeTest, dump, sql

# Each of these is cut off before it happens. The store's own writes are SQLite's commits.
NEED_SPACE = {"fsync", "mkdir", "symlink", "writelines", "backup", "executemany", "executescript"}
WRITES = NEED_SPACE | {"rmdir", "unlink", "replace", "chmod", "utime"}


@contextmanager
def at_write(number, fault, writes):
    """Call `fault` in place of the nth write. The block's value says whether it came to that."""
    counter, hit = itertools.count(), []

    def watch(frame, event, function):
        if event == "c_call" and not hit:
            name, caller = function.__name__, frame.f_code.co_name
            commits = name == "execute" and caller in ("commit", "opened")
            on_text = isinstance(function.__self__, str)
            if (commits or (name in writes and not on_text)) and next(counter) == number:
                hit.append(True)
                fault()

    sys.setprofile(watch)
    try:
        yield hit
    finally:
        sys.setprofile(None)


def killed_at(number, work):
    """Do the work in a child that dies at a write, with no clean-up. Say whether it died."""
    if not (child := os.fork()):
        try:
            with at_write(number, lambda: os._exit(9), WRITES):
                work()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9), f"the work raised, at write {number}"
    return code == 9


def disk_full_at(number, work):
    def fault():
        raise OSError(errno.ENOSPC, "No space left on device")

    with at_write(number, fault, NEED_SPACE) as hit:
        try:
            work()
        except PlanError as error:
            assert "No space left" in str(error), error
    return bool(hit)


CUTS = (disk_full_at,) if WINDOWS else (killed_at, disk_full_at)  # a kill needs fork


@mock.patch.object(databases, "_TICK", 0)
class Faults(TreeTest):
    def build(self):
        for folder in (self.root, self.state):
            shutil.rmtree(folder, ignore_errors=True)
        for name in ("edited", "same/a", "gone/a", "file", "folder/a"):
            self.write(name, name)
        (self.root / "gone").chmod(0o750)
        sql(self.root / "app.db", "CREATE TABLE t (x); INSERT INTO t VALUES (1)")
        return self.state_of_tree()

    def spoil(self):
        self.write("edited", "new")
        self.write("new/a")
        self.write("same/a", "in place")
        for name in ("gone", "folder"):
            shutil.rmtree(self.root / name)
        if WINDOWS:
            self.write("folder")
        else:
            (self.root / "folder").symlink_to("edited")
        (self.root / "file").unlink()
        self.write("file/a")
        sql(self.root / "app.db", "DELETE FROM t")

    def state_of_tree(self):
        return {**self.picture(), "app.db": dump(self.root / "app.db")}

    def test_an_undo_is_resumed(self):
        for cut_off in CUTS:
            for number in itertools.count():
                before = self.build()
                with self.workspace.record("spoil"):
                    self.spoil()
                was_cut = cut_off(number, self.workspace.undo)
                self.workspace.undo(1 if self.workspace.history()[-1]["ended"] else None)
                self.assertEqual(self.state_of_tree(), before, (cut_off, number))
                if not was_cut:
                    break
            self.assertGreater(number, 20)

    def test_a_checkpoint_leaves_the_tree_alone_and_the_store_sound(self):
        for cut_off in CUTS:
            for number in itertools.count():
                before = self.build()
                was_cut = cut_off(number, lambda: calls.begin(self.workspace, "first"))
                self.assertEqual(self.state_of_tree(), before)
                change = calls.begin(self.workspace, "spoil").id
                self.spoil()
                was_cut |= cut_off(number, lambda: calls.end(self.workspace, change))  # noqa: B023
                self.workspace.undo(change, force=True)
                self.assertEqual(self.state_of_tree(), before, (cut_off, number))
                if not was_cut:
                    break
            self.assertGreater(number, 5)

    @needs("fork")
    def test_an_edit_after_a_killed_undo_is_not_overwritten_by_the_next(self):
        self.build()
        with self.workspace.record("spoil") as change:
            self.spoil()
        for number in itertools.count(10):
            self.assertTrue(killed_at(number, lambda: self.workspace.undo(change)))
            if self.read("edited") == "edited":
                break
        self.write("edited", "by hand")
        self.assertUndoRefused("conflict", "changed since: edited")

    def test_a_store_that_fills_its_disk_fails_the_checkpoint_and_recovers(self):
        def cramped(folder, connect=store._connect):
            db = connect(folder)
            db.execute("PRAGMA max_page_count = 30")
            return db

        self.write("big", os.urandom(10**6))
        before = self.picture()
        with mock.patch.object(store, "_connect", cramped), self.assertRaises(PlanError) as caught:
            calls.begin(self.workspace, "x")
        self.assertIsInstance(caught.exception.__cause__, sqlite3.OperationalError)
        with self.workspace.record("delete"):
            (self.root / "big").unlink()
        nearly_full = os.statvfs_result((4096, 4096, 10**6, 10, 10, 0, 0, 0, 0, 255))
        with mock.patch("os.statvfs", return_value=nearly_full, create=True):
            self.assertUndoRefused("no_checkpoint", "too little space")
        Workspace(self.root).undo()
        self.assertEqual(self.picture(), before)
