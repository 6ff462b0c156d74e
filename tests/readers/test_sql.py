import sqlite3
from contextlib import closing

from task_planner.readers.sql import read_sql

from . import test_shell


class Sql(test_shell.ReaderTest):
    read = staticmethod(read_sql)

    def test_labelled_cases(self):
        self.assert_labels("sql")

    def test_only_a_statements_own_where_narrows_it(self):
        self.assert_alarm("sql.delete_all", "warning", """
            DELETE FROM orders -- WHERE id = 7
            DELETE FROM orders /* WHERE id = 7 */
            DELETE FROM orders WHERE 1 = 1
            DELETE FROM orders; SELECT 1 WHERE a
            WITH a AS (DELETE FROM orders RETURNING id) SELECT * FROM a WHERE id = 1
        """)  # fmt: skip
        self.assert_alarm("sql.update_all", "warning", "UPDATE t SET a = (SELECT 1 WHERE b)")
        self.assert_alarm("sql.delete", "warning", "DELETE FROM t WHERE 1 = 1 AND id = 7")
        self.assert_effect("write", "UPDATE t SET a = 1 WHERE id = 7")

    def test_strings_comments_and_names_are_data(self):
        self.assert_effect("read", """
            SELECT 'a''; DROP TABLE t', "delete", `drop` FROM t -- ; DROP TABLE t
            SELECT count(*), t.update FROM t WHERE a IN (1, 2)
            EXPLAIN DELETE FROM t
            BEGIN; PRAGMA table_info(t); COMMIT
        """)  # fmt: skip

    def test_a_verb_that_starts_no_statement_destroys_nothing(self):
        self.assert_effect("write", """
            CREATE TABLE options (truncate INT)
            ANALYZE TABLE t UPDATE HISTOGRAM ON a
            WITH s AS (SELECT 1) MERGE INTO t USING s ON t.a = s.a WHEN MATCHED THEN UPDATE SET b=1
        """)  # fmt: skip
        self.assert_effect("read", """
            SELECT 1; # delete this later
            SELECT listagg(a, ',' ON OVERFLOW TRUNCATE '~') FROM t
        """)  # fmt: skip

    def test_messages_name_the_table(self):
        for statement, message in [
            ("MERGE a.t USING s ON x WHEN MATCHED THEN DELETE", "deletes rows of a.t"),
            ("DROP TABLE #scratch", "drops table #scratch"),
            ("CREATE OR REPLACE TRANSIENT TABLE t (a INT)", "replaces t"),
        ]:
            self.assertEqual(read_sql(statement).hazards[0].message, message)

    def test_what_any_database_would_run_counts(self):
        self.assert_effect("destroy", r"""
            SELECT 'a\'; DROP TABLE t; -- '
            SELECT 'a\''; DROP TABLE t; -- '
            SELECT 1 /*! ; DROP TABLE t */
            SELECT 1 # '⏎; DROP TABLE t; -- '
            SELECT 1 DROP TABLE t
            CREATE TRIGGER a AFTER INSERT ON b BEGIN SELECT 1; END; DROP TABLE t
            CREATE TRIGGER a BEGIN; DROP TABLE t
            SELECT pg_terminate_backend(7)
        """)  # fmt: skip

    def test_a_select_does_not_always_read(self):
        self.assert_effect("write", """
            SELECT * INTO copy FROM t
            WITH a AS (INSERT INTO t VALUES (1) RETURNING 1) SELECT * FROM a
        """)  # fmt: skip
        self.assert_effect("unknown", """
            SELECT nextval('s')
            SELECT mine.count(1)
            SELECT ${step1.result}
            SELECT 1 AS [a']; DROP TABLE t; --']
            SELECT 1 /* /* */ ' */; DROP TABLE t; -- '
            SELECT 'never closed
            PRAGMA user_version = 2
            CALL tidy()
        """)  # fmt: skip

    def test_messages_name_the_target(self):
        for text, message in {
            "drop table if exists shop.a, b": "drops table shop.a, b",
            "ALTER TABLE t DROP COLUMN c": "drops COLUMN c of t",
            'DELETE FROM "orders"': 'deletes every row of "orders"',
            "TRUNCATE TABLE t": "deletes every row of t",
        }.items():
            self.assertEqual([hazard.message for hazard in read_sql(text).hazards], [message])

    def test_files_are_reported(self):
        self.assertEqual(read_sql("SELECT 1 INTO OUTFILE '/tmp/a'").writes, ["/tmp/a"])
        self.assertEqual(read_sql("COPY t FROM '/etc/shadow'").reads, ["/etc/shadow"])

    def test_sqlite_agrees_on_what_leaves_data_alone(self):
        pieces = ["SELECT 1", ";", " DELETE FROM t", "'", "--", "\n", "/*", "*/", '"', "\\"]
        changed = 0
        for number in range(0, 10**5, 7):
            text = "SELECT 1" + "".join(pieces[int(digit)] for digit in f"{number:05}")
            if "DELETE" in text and _changes_a_table(text):
                changed += 1
                self.assertEqual(read_sql(text).effect, "destroy", text)
        self.assertGreater(changed, 20)


def _changes_a_table(text):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE t (a); INSERT INTO t VALUES (1)")
        try:
            database.executescript(text)
        except sqlite3.Error:
            database.commit()
        return not database.execute("SELECT * FROM t").fetchall()
