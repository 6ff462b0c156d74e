"""SQLite databases are recorded and restored by content, whoever has them open."""

import os
import sqlite3
import threading
from contextlib import closing
from unittest import mock

from task_planner.workspace import Workspace, databases, descriptors
from tests.systems import needs
from tests.workspace.support import TreeTest, dump, sql

FILL = """
CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 500)
INSERT INTO t SELECT i, hex(randomblob(100)) FROM n;
"""
TRY_TO_WRITE = """
import sqlite3
try:
    sqlite3.connect("project/app.db", timeout=0, isolation_level=None).execute("BEGIN IMMEDIATE")
except sqlite3.OperationalError as error:
    print(error)
"""


class Rollback(TreeTest):
    mode = "delete"

    def setUp(self):
        super().setUp()
        patch = mock.patch.object(databases, "_PATIENCE", 0.05)
        patch.start()
        self.addCleanup(patch.stop)
        self.file = self.root / "app.db"
        self.db = sqlite3.connect(self.file, isolation_level=None)
        self.addCleanup(self.db.close)
        self.db.executescript(f"PRAGMA journal_mode = {self.mode}; {FILL}")
        self.rows = list(self.db.iterdump())

    def test_an_open_connection_sees_the_rows_come_back(self):
        with self.workspace.record("migrate"):
            self.db.executescript("DELETE FROM t WHERE id > 9; ALTER TABLE t ADD COLUMN x")
        self.assertEqual(self.latest(), {"app.db": "modified"})
        self.workspace.undo()
        self.assertEqual(list(self.db.iterdump()), self.rows)
        self.assertEqual(self.db.execute("PRAGMA journal_mode").fetchone(), (self.mode,))
        self.workspace.undo()
        self.assertEqual(self.db.execute("SELECT count(*) FROM t").fetchone(), (9,))

    def test_reading_or_closing_it_is_no_change(self):
        with self.workspace.record("read"):
            self.db.execute("SELECT * FROM t").fetchall()
            self.db.close()
        self.assertEqual(self.latest(), {})
        self.assertEqual(os.listdir(self.root), ["app.db"])

    def test_only_other_rows_are_a_conflict(self):
        with self.workspace.record("first") as first:
            self.db.execute("DELETE FROM t WHERE id % 2")
        self.db.execute("INSERT INTO t VALUES (999, 'by hand')")
        with self.assertRaisesRegex(Exception, "changed since: app.db"):
            self.workspace.undo()
        self.db.executescript("DELETE FROM t WHERE id = 999; VACUUM")
        self.workspace.undo(first)
        self.assertEqual(dump(self.file), self.rows)

    def test_a_transaction_that_is_left_open_is_no_part_of_the_change(self):
        with self.workspace.record("half a migration"):
            self.db.execute("DELETE FROM t WHERE id < 100")
            self.db.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE t SET name = name || name")
        with self.assertRaisesRegex(Exception, "transaction of another connection: app.db"):
            self.workspace.undo(force=True)
        self.db.execute("ROLLBACK")
        self.workspace.undo()
        self.assertEqual(list(self.db.iterdump()), self.rows)

    def test_the_locks_of_this_process_outlive_a_checkpoint(self):
        self.db.executescript("BEGIN IMMEDIATE; DELETE FROM t")
        for _ in range(3):
            with self.workspace.record("other work"):
                self.write("note")
        self.assertEqual(self.run_python(TRY_TO_WRITE), "database is locked\n")
        self.assertLess(len(descriptors._parked), 8)

    @needs("open files that can be deleted")
    def test_a_deleted_or_spoilt_database_comes_back(self):
        for spoil in (self.file.unlink, lambda: self.file.write_text("oops")):
            with self.workspace.record("spoil"):
                spoil()
            self.db.close()
            self.workspace.undo()
            self.assertEqual(dump(self.file), self.rows)

    def test_a_new_database_goes_with_its_side_files(self):
        self.db.close()
        with self.workspace.record("create"):
            sql(self.root / "new.db", f"PRAGMA journal_mode = {self.mode}; {FILL}")
            self.write("new.db-shm", "")
        self.assertEqual(self.latest(), {"new.db": "added"})
        self.workspace.undo()
        self.assertEqual(os.listdir(self.root), ["app.db"])

    def test_the_side_files_of_a_database_over_the_limit_are_not_restored(self):
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.workspace = Workspace(self.root, max_file_bytes=50_000)
        with self.workspace.record("delete"):
            self.db.execute("DELETE FROM t WHERE id = 1")
        self.assertTrue(self.workspace.undo()["not_covered"])
        self.assertEqual(self.db.execute("SELECT count(*) FROM t").fetchone(), (499,))

    def test_one_that_never_rests_is_copied_whole(self):
        stop = threading.Event()

        def churn():
            with closing(sqlite3.connect(self.file, isolation_level=None)) as db:
                db.execute("PRAGMA synchronous = OFF")
                while not stop.wait(0.002):
                    db.execute("UPDATE t SET name = ?", (os.urandom(100).hex(),))

        writer = threading.Thread(target=churn)
        self.db.execute("UPDATE t SET name = 'same'")
        writer.start()
        try:
            with mock.patch.object(databases, "_PATIENCE", 20):
                databases.copy(str(self.file), str(self.folder / "copy"))
        finally:
            stop.set()
            writer.join()
        with closing(sqlite3.connect(self.folder / "copy")) as copy:
            counts = copy.execute("SELECT count(*), count(DISTINCT name) FROM t").fetchone()
        self.assertEqual(counts, (500, 1))


class WriteAheadLog(Rollback):
    mode = "wal"
