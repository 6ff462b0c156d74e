"""A tree and a store in a temp folder, and an independent picture of a tree."""

import os
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from unittest import mock

from task_planner import PlanError
from task_planner.workspace import Workspace
from tests.support import MEMORY, PlanTest


def picture(root, *, times=True):
    """Map each path to its mode, its time, and its bytes or its link's target."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            facts = path.lstat()
            if path.is_symlink():
                content = os.readlink(path)
            else:
                content = path.read_bytes() if stat.S_ISREG(facts.st_mode) else None
            name = path.relative_to(root).as_posix()
            found[name] = (facts.st_mode, facts.st_mtime_ns if times else 0, content)
    return found


def sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


def changes(rows):
    return {row["path"]: row["change"] for row in rows}


class TreeTest(PlanTest):
    temp_root = MEMORY

    def setUp(self):
        super().setUp()
        self.folder = self.folder.resolve()
        self.root, self.state = self.folder / "project", self.folder / "state"
        self.root.mkdir()
        patch = mock.patch.dict(os.environ, TASK_PLANNER_STATE=str(self.state))
        patch.start()
        self.addCleanup(patch.stop)
        self.workspace = Workspace(self.root)

    def write(self, name, content="text"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return (self.root / name).read_text("utf-8")

    def picture(self, **options):
        return picture(self.root, **options)

    def latest(self):
        return changes(self.workspace.history()[-1]["changes"])

    @property
    def store_file(self):
        return Path(self.workspace.store, "store.sqlite")

    def assertUndoRefused(self, code, text, *change, **options):
        before = self.picture()
        with self.assertRaisesRegex(PlanError, text) as caught:
            self.workspace.undo(*change, **options)
        self.assertEqual(caught.exception.code, code)
        self.assertEqual(self.picture(), before)
