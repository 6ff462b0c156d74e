"""A real job on a copy of Django: reviewed, run until it fails, and taken back."""

import os
import shutil
import sqlite3
import subprocess
import sys
import unittest
from importlib.util import find_spec

from task_planner import TaskPlanner
from task_planner.cli import shell_executor
from tests.workspace.support import TreeTest, changes, dump, picture
from tests.workspace.test_reach import shell

SET_UP = """
import django
from django.conf import settings
from django.core.management import call_command

apps = ["django.contrib.contenttypes", "django.contrib.auth"]
database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}
settings.configure(INSTALLED_APPS=apps, DATABASES={"default": database})
django.setup()
call_command("migrate", verbosity=0)
from django.contrib.auth.models import Group, User

users = User.objects.bulk_create(User(username=f"u{n}", is_active=n % 4 > 0) for n in range(2000))
Group.objects.create(name="all").user_set.add(*users)
"""
MIGRATION = '''
import sqlite3

sqlite3.connect("db.sqlite3").executescript("""
    ALTER TABLE auth_user ADD COLUMN plan TEXT;
    DELETE FROM auth_user_groups WHERE user_id IN (SELECT id FROM auth_user WHERE NOT is_active);
    DELETE FROM auth_user WHERE NOT is_active;
    UPDATE auth_user SET plan = 'free';
    DROP TABLE auth_permission;
    CREATE UNIQUE INDEX one_a_plan ON auth_user (plan);
""")
'''
ROWS = """SELECT
    (SELECT count(*) FROM auth_user) + (SELECT count(*) FROM auth_permission) + count(*)
    FROM auth_user_groups JOIN auth_user ON user_id = auth_user.id WHERE NOT is_active"""


@unittest.skipUnless(find_spec("django"), "needs Django")
class RealJob(TreeTest):
    temp_root = None  # a real disk

    def sizes(self, where):
        """Ask `find`, which shares no code with the check."""
        command = f"find {where} -type f -printf '%s\\n'"
        return list(map(int, subprocess.check_output(command, shell=True, cwd=self.root).split()))

    def files(self):
        """The database is left unread: closing it here would drop the connection's locks."""
        return picture(self.root / "django") | {
            path.name: (path.stat().st_mode, path.read_bytes())
            for path in self.root.iterdir()
            if path.is_file() and not path.name.startswith("db.")
        }

    def test_the_review_has_the_true_counts_and_the_rollback_brings_all_back(self):
        source = os.path.dirname(find_spec("django").origin)
        shutil.copytree(source, self.root / "django", ignore=shutil.ignore_patterns("__pycache__"))
        subprocess.run([sys.executable, "-B", "-c", SET_UP], cwd=self.root, check=True)
        self.write(".gitignore", ".env\n")
        self.write(".env", "DEBUG=1\nREGION=north\n").chmod(0o600)
        self.write("migrate.py", MIGRATION)
        db = sqlite3.connect(self.root / "db.sqlite3")
        self.addCleanup(db.close)
        db.executescript("PRAGMA journal_mode = WAL; UPDATE auth_user SET first_name = 'new'")
        files, rows = self.files(), list(db.iterdump())

        self.planner = TaskPlanner(workspace=self.workspace)
        plan = self.saved(
            shell("find django -name '*.py' -exec sed -i s/django/flask/g {} +"),
            shell("rm -r django/contrib/admin"),
            shell("echo DEBUG=0 > .env"),
            shell("python3 migrate.py", undo="workspace"),
        )
        reach = list(self.planner.assess_plan(plan).reach.values())
        places = ["django -name '*.py'", "django/contrib/admin", ".env"]
        expected = [(len(sizes), sum(sizes)) for sizes in map(self.sizes, places)]
        self.assertEqual([(each.files, each.bytes) for each in reach[:3]], expected)
        self.assertGreater(min(expected[:2])[0], 500)
        self.assertEqual(reach[3].rows, db.execute(ROWS).fetchone()[0])
        self.assertEqual({(each.unrestorable, each.covered) for each in reach}, {(0, True)})
        self.assertIn(f"deletes {expected[1][0]} files", self.planner.render_plan(plan))
        self.assertEqual(self.files(), files)

        outcome = self.planner.execute_plan(plan, shell_executor)
        self.assertEqual(outcome.code, "failed")
        self.assertIn("UNIQUE constraint failed", outcome[1][-1]["error"])
        self.assertEqual(db.execute("SELECT count(plan) FROM auth_user").fetchone(), (1500,))
        self.assertIn("from flask.utils", self.read("django/__init__.py"))
        changed = changes(self.planner.get_changes(plan))
        self.assertEqual([*changed.values()].count("deleted"), expected[1][0])
        self.assertEqual((changed[".env"], changed["db.sqlite3"]), ("modified", "modified"))

        self.assertEqual(self.planner.rollback_plan(plan).code, "rolled_back")
        self.assertEqual(self.files(), files)
        self.assertEqual(list(db.iterdump()), rows)  # through the connection that stayed open
        self.assertEqual(dump(self.root / "db.sqlite3"), rows)
