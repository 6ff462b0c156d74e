"""Counting rows on a private copy."""

import shlex
import sqlite3
from contextlib import closing
from unittest import mock

from task_planner.workspace import rows
from tests.workspace.support import picture, sql
from tests.workspace.test_reach import ReachTest

SCHEMA = """
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, note TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, user REFERENCES users ON DELETE CASCADE);
CREATE TABLE "odd "" name" (key PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE cache (id);
CREATE TABLE audit (id);
CREATE TRIGGER forget AFTER DELETE ON "odd "" name" BEGIN
    DELETE FROM cache WHERE id = old.key; INSERT INTO audit VALUES (old.key);
END;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
INSERT INTO users SELECT i, 'user', '' FROM n;
INSERT INTO orders (user) SELECT id FROM users UNION ALL SELECT id FROM users;
INSERT INTO "odd "" name" SELECT id FROM users WHERE id <= 7;
INSERT INTO cache SELECT id FROM users;
"""


def query(text, **more):
    parameters = {"database": "app.db", "sql": text, **more}
    return {"description": "", "action": "run_sql", "parameters": parameters}


class Rows(ReachTest):
    def setUp(self):
        super().setUp()
        sql(self.root / "app.db", SCHEMA)

    def rows(self, text, **more):
        before = picture(self.folder)
        found = self.review(query(text, **more)).reach["step1"]
        self.assertEqual(picture(self.folder), before)
        return found.rows

    def test_rows_that_exist_and_would_go_or_change(self):
        for text, expected in [
            ("DELETE FROM orders", 200),
            ("UPDATE users SET name = 'user' WHERE id > 60", 40),
            ("DELETE FROM users WHERE id <= 10", 30),
            ('DELETE FROM "odd "" name"', 14),
            ("DROP TABLE cache", 100),
            ("ALTER TABLE users DROP COLUMN note", 100),
            ("ALTER TABLE users ADD COLUMN age; ALTER TABLE orders RENAME TO sales", 0),
            ("INSERT INTO users VALUES (101, 'new', '')", 0),
            ("REPLACE INTO orders VALUES (1, 1), (2, 1), (999, 1)", 2),
            ("INSERT INTO users VALUES (1, '', '') ON CONFLICT (id) DO UPDATE SET name = 'x'", 1),
            (
                "BEGIN; -- a; b\nUPDATE users SET name = ';'; DELETE FROM cache; COMMIT",
                200,
            ),
            ("DELETE FROM cache WHERE id < 4 RETURNING id; /* ; */ VACUUM;;", 3),
            ("DELETE FROM cache; CREATE UNIQUE INDEX once ON users (name)", 100),
            ("UPDATE cache SET id = 1;" * 2, 200),
            ("DELETE FROM cache WHERE id = '\0'; SELECT 1", None),
            ("DELETE FROM nothing", None),
            ("DELETE FROM cache WHERE its_own_function(id)", None),
            ("DELETE FROM nothing; DELETE FROM cache", None),
            ("BEGIN; DELETE FROM cache; ROLLBACK", None),
            ("DELETE FROM cache WHERE id = ?", None),
        ]:
            with self.subTest(text):
                self.assertEqual(self.rows(text), expected)
        self.assertEqual(self.rows("DELETE FROM cache WHERE id <= ?", params=[5]), 5)

    def test_the_client_cascades_only_if_it_is_told_to(self):
        self.write("x.sql", ".bail on\nPRAGMA foreign_keys = ON;\nDELETE FROM users;\n")
        self.write("x.py", "import sqlite3\nsqlite3.connect('app.db').execute('DROP TABLE cache')")
        for command, expected in [
            ("sqlite3 app.db " + shlex.quote("DELETE FROM users"), 100),
            ("sqlite3 app.db < x.sql", 300),
            ("python x.py", 100),
            ("psql -c 'DELETE FROM users'", None),
        ]:
            self.assertEqual(self.call(command).reach["step1"].rows, expected, command)

    def test_a_database_is_known_by_its_parameter_whatever_its_name(self):
        (self.root / "app.db").rename(self.root / "data")
        report = self.planner.assess_call(
            "run_query", {"db_path": "data", "query": "DROP TABLE cache"}
        )
        self.assertEqual((report.reach["step1"].rows, report.reach["step1"].paths), (100, ["data"]))

    def test_a_step_that_needs_an_earlier_one_is_counted_after_it(self):
        steps = ["ALTER TABLE users ADD age", "UPDATE users SET age = 1 WHERE id < 6"]
        found = self.review(*map(query, steps)).reach
        self.assertEqual([found["step1"].rows, found["step2"].rows], [0, 5])

    def test_what_is_committed_counts_while_a_connection_holds_the_database(self):
        with closing(sqlite3.connect(self.root / "app.db", isolation_level=None)) as db:
            db.executescript("PRAGMA journal_mode = WAL; DELETE FROM cache WHERE id > 50")
            db.executescript("BEGIN IMMEDIATE; DELETE FROM cache")
            found = self.review(query("DELETE FROM cache")).reach["step1"]
        self.assertEqual(found.rows, 50)

    def test_the_trial_reaches_no_other_file(self):
        other = self.folder / "other.db"
        for text in (f"ATTACH '{other}' AS o; CREATE TABLE o.t (a)", f"VACUUM INTO '{other}'"):
            self.assertIsNone(self.rows(text))
        self.assertIsNone(self.rows(f"ATTACH '{self.root}/app.db' AS o; DELETE FROM o.cache"))

    def test_past_a_limit_the_count_is_none(self):
        endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
        with mock.patch.object(rows, "SECONDS", 0.05):
            self.assertIsNone(self.rows(f"DELETE FROM cache WHERE id IN ({endless})"))
            self.assertIsNone(self.rows(f"INSERT INTO cache {endless}"))
        grow = "UPDATE users SET note = zeroblob(10000)"
        self.assertIsNotNone(self.rows(grow))
        with mock.patch.object(rows, "MOST_BYTES", 100_000):
            self.assertIsNone(self.rows(grow))
        with mock.patch.object(rows, "MOST_BYTES", 1000):
            self.assertIsNone(self.rows("DELETE FROM cache"))

    def test_a_database_that_is_not_covered_is_unrestorable(self):
        (self.root / "app.db").rename(self.folder / "app.db")
        found = self.review(query("DELETE FROM cache", database="../app.db")).reach["step1"]
        self.assertEqual((found.rows, found.unrestorable), (None, 1))
        adding = query("INSERT INTO cache VALUES (1)", database="../app.db")
        self.assertEqual(self.review(adding).reach["step1"].unrestorable, 0)

    def test_a_database_on_a_server_is_not_taken_for_a_file(self):
        self.assertEqual(
            self.review(query("DELETE FROM cache", host="db")).reach["step1"].paths, []
        )

    def test_a_file_that_is_no_database_has_no_count(self):
        self.write("app.db", "text " * 100)
        self.assertIsNone(self.rows("DELETE FROM cache"))
