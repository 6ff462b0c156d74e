"""Eighteen ways in which the checkpoints of coding agents have failed their users."""

import os
import shutil
import stat
import subprocess
import sys
import time
import unittest
from pathlib import Path
from unittest import mock

from task_planner import PlanError
from task_planner.workspace import Workspace, calls, settings
from tests.systems import SH, WINDOWS, needs, needs_links
from tests.workspace.support import TreeTest, changes, picture


class Cases(TreeTest):
    def git(self, *arguments):
        who = ("-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false")
        return subprocess.check_output(["git", *who, *arguments], cwd=self.root, text=True)

    def test_01_nested_repositories_are_covered_and_no_git_folder_is_written(self):
        for name in (".git/HEAD", "lib/.git/HEAD", "lib/a.c", "module/.git", "module/b.c"):
            self.write(name)
        before = self.picture()
        with self.workspace.record("edit"):
            self.assertEqual(self.picture(), before)
            for name in before:
                if (self.root / name).is_file():
                    self.write(name, "new")
        self.assertEqual(self.workspace.undo()["not_covered"], ["module/.git"])
        self.assertEqual([self.read("lib/a.c"), self.read("module/b.c")], ["text", "text"])
        for name in (".git/HEAD", "lib/.git/HEAD", "module/.git"):
            self.assertEqual(self.read(name), "new")

    def test_02_a_failed_checkpoint_stops_the_work_and_no_older_one_stands_in(self):
        with self.workspace.record("first"):
            self.write("a", "old")
        self.write("a", "newer")
        broken = mock.patch("os.read", side_effect=OSError(5, "Input/output error"))
        with broken, self.assertRaisesRegex(PlanError, "Input/output"), self.workspace.record("x"):
            self.fail("the block ran")
        self.assertEqual([row["label"] for row in self.workspace.history()], ["first"])
        with self.workspace.record("third"):
            self.write("a", "newest")
        self.workspace.undo()
        self.assertEqual(self.read("a"), "newer")

    def test_03_what_was_left_out_is_never_taken_for_new(self):
        self.workspace = Workspace(self.root, max_file_bytes=10)
        for name in ("shrinks", "moves", "stays", "node_modules/a.js"):
            self.write(name, "x" * 50)
        with self.workspace.record("shuffle"):
            self.write("shrinks", "small")
            self.write("made", "small")
            (self.root / "moves").rename(self.root / "moved")
            (self.root / "node_modules").rename(self.root / "modules")
            self.write("modules/a.js", "small")
        self.write("of another program")
        lost = self.workspace.undo()["not_covered"]
        self.assertEqual(sorted(lost), ["moved", "moves", "node_modules", "shrinks"])
        left = ["modules", "modules/a.js", "moved", "of another program", "shrinks", "stays"]
        self.assertEqual(sorted(self.picture()), left)

    def test_04_ignored_files_are_covered_by_the_exclusions_of_their_time(self):
        self.write(".gitignore", ".env\n")
        self.write(".env", "A=1")
        self.write("build/out")
        self.write("node_modules/a.js")
        with Workspace(self.root, exclude=["build"]).record("clean"):
            self.write(".gitignore", "")
            self.write(".env", "")
            self.write("build/more")
            self.write("node_modules/a.js", "patched")
        self.workspace.undo()
        self.assertEqual([self.read(".env"), self.read("node_modules/a.js")], ["A=1", "text"])
        self.assertEqual(sorted(os.listdir(self.root / "build")), ["more", "out"])

    def test_05_an_edit_by_someone_else_is_a_conflict(self):
        self.write("a", "uncommitted work")
        with self.workspace.record("edit") as edit:
            self.write("a", "by the step")
            self.write("b", "by the step")
        with self.workspace.record("nothing"):
            pass
        self.write("b", "by hand")
        self.write("c", "by hand")
        self.assertEqual(self.workspace.undo()["changes"], [])
        self.assertUndoRefused("conflict", "changed since: b", edit)
        self.workspace.undo(edit, force=True)
        self.assertEqual(sorted(self.picture()), ["a", "c"])
        self.assertEqual(self.read("a"), "uncommitted work")

    @needs_links
    def test_06_any_name_of_the_root_finds_its_store_and_nothing_outside_is_touched(self):
        self.write("deep/a", "old")
        sibling = self.folder / "project2"
        with self.workspace.record("edit"):
            self.write("deep/a", "new")
            sibling.write_text("outside")
        (self.folder / "alias").symlink_to(self.root)
        self.assertEqual(settings.find_root(str(self.folder / "alias/deep")), str(self.root))
        self.assertIsNone(settings.find_root(str(self.folder)))
        Workspace(f"{self.folder}/alias/deep/../").undo()
        self.assertEqual([self.read("deep/a"), sibling.read_text()], ["old", "outside"])

    @unittest.skipUnless(shutil.which("git"), "needs git")
    def test_07_commits_made_since_stay(self):
        self.git("init", "-q")
        with self.workspace.record("edit and commit"):
            self.write("a")
            self.git("add", "a")
            self.git("commit", "-qm", "in the step")
        self.git("commit", "-qm", "later", "--allow-empty")
        before = picture(self.root / ".git")
        self.workspace.undo()
        self.assertEqual(picture(self.root / ".git"), before)
        self.assertEqual(self.git("log", "--format=%s"), "later\nin the step\n")
        self.assertFalse((self.root / "a").exists())

    @needs(SH)
    def test_08_what_a_shell_command_does_is_covered_even_if_it_fails(self):
        for name in ("gone/a", "one", "two", "emptied"):
            self.write(name, name)
        before = self.picture()
        command = "rm -r gone; mv one two; : > emptied; echo hi > new; exit 1"
        with self.assertRaises(subprocess.CalledProcessError), self.workspace.record(command):
            subprocess.run(command, shell=True, cwd=self.root, check=True)
        deleted = dict.fromkeys(["gone/a", "one"], "deleted")
        modified = dict.fromkeys(["two", "emptied"], "modified")
        self.assertEqual(self.latest(), {**deleted, **modified, "new": "added"})
        self.workspace.undo()
        self.assertEqual(self.picture(), before)

    def test_09_content_is_shared_and_the_store_keeps_to_its_budget(self):
        self.workspace = Workspace(self.root, max_store_bytes=3_500_000)
        content = os.urandom(10**6)
        for name in "abc":
            with self.workspace.record("copy"):
                self.write(name, content)
        self.assertLess(self.store_file.stat().st_size, 1_200_000)
        for _ in range(3):
            with self.workspace.record("rewrite"):
                self.write("a", os.urandom(10**6))
        with self.assertRaisesRegex(PlanError, "seven days"), self.workspace.record("too much"):
            self.fail("the block ran")
        next_week = mock.patch("time.time", return_value=time.time() + 8 * 86400)
        with next_week, self.workspace.record("fits now"):
            pass
        self.assertLess(self.store_file.stat().st_size, 3_500_000)
        self.assertEqual([row["id"] for row in self.workspace.history()], [6, 7])

    def test_10_a_missing_checkpoint_is_an_error_and_work_in_hand_is_not_pruned(self):
        self.write("a", os.urandom(100))
        before, tiny = self.picture(), Workspace(self.root, max_store_bytes=1)
        with self.workspace.record("edit"):
            self.write("a", "new")
            self.assertEqual(tiny.prune(), 0)
        self.workspace.undo()
        self.assertEqual(self.picture(), before)
        self.assertEqual(tiny.prune(), 2)
        self.assertUndoRefused("no_checkpoint", "no change")
        shutil.rmtree(self.state)
        self.assertUndoRefused("no_checkpoint", "no change")

    @needs_links
    def test_11_links_are_restored_as_links_and_never_written_through(self):
        outside = self.folder / "outside"
        outside.mkdir()
        (outside / "a").write_text("precious")
        self.write("file")
        self.write("folder/a")
        (self.root / "link").symlink_to("file")
        before, untouched = self.picture(), picture(outside)
        with self.workspace.record("swap"):
            shutil.rmtree(self.root / "folder")
            (self.root / "folder").symlink_to(outside)
            (self.root / "file").unlink()
            (self.root / "file").symlink_to(outside / "a")
            (self.root / "link").unlink()
            self.write("link")
        self.workspace.undo()
        self.assertEqual(self.picture(), before)
        with self.workspace.record("delete"):
            (self.root / "folder/a").unlink()
        (self.root / "folder").rmdir()
        (self.root / "folder").symlink_to(outside)
        self.assertUndoRefused("conflict", "folder")
        self.workspace.undo(force=True)
        self.assertEqual((self.read("folder/a"), picture(outside)), ("text", untouched))

    def test_12_modes_come_back(self):
        for name, mode in (("run.sh", 0o755), ("keys/id", 0o600), ("fixed", 0o444)):
            self.write(name).chmod(mode)
        (self.root / "keys").chmod(0o700)
        before = self.picture()
        with self.workspace.record("spoil"):
            (self.root / "run.sh").chmod(0o644)
            (self.root / "fixed").chmod(0o644)  # or Windows would not delete it
            (self.root / "fixed").unlink()
            shutil.rmtree(self.root / "keys")
        self.workspace.undo()
        self.assertEqual(self.picture(), before)

    def test_13_bytes_come_back_exactly(self):
        samples = [bytes(range(256)) * 2049, b"a\r\nb\rc\n", "é".encode("utf-16"), b"\0" * 2**18]
        paths = [self.write(f"file{n}", content) for n, content in enumerate(samples)]
        with self.workspace.record("spoil"):
            for path in paths:
                path.write_text("text")
        self.workspace.undo()
        self.assertEqual([path.read_bytes() for path in paths], samples)

    def test_14_odd_names_come_back(self):
        names = [" leading", "naïve/文件", "-rf", "'[x]"]
        names += [] if WINDOWS else ["a\nb", "q\"'*[x]", "a\\b", "dot.", "n" * 255]
        names += [os.fsdecode(b"\xff/\xfe")] if sys.platform == "linux" else []
        paths = [self.write(name) for name in names]
        before = self.picture()
        with self.workspace.record("delete \udcff"):
            for path in paths:
                path.unlink()
        self.assertEqual(self.latest(), dict.fromkeys(names, "deleted"))
        self.workspace.undo()
        self.assertEqual(self.picture(), before)

    def test_15_empty_is_not_absent(self):
        self.write("was empty", "")
        (self.root / "empty folder").mkdir()
        before = self.picture()
        with self.workspace.record("fill"):
            self.write("was empty", "full")
            self.write("new/empty", "")
            (self.root / "empty folder").rmdir()
        expected = {"was empty": "modified", "new/empty": "added", "empty folder": "deleted"}
        self.assertEqual(self.latest(), expected)
        self.workspace.undo()
        self.assertEqual(self.picture(), before)

    def test_16_no_git_and_no_other_program_is_needed(self):
        self.write("a")
        program = (
            "import os, sys\n"
            "from task_planner.workspace import Workspace\n"
            "os.environ.update(PATH='', LANG='tr_TR.UTF-8')\n"
            "with Workspace('project').record('delete'): os.remove('project/a')\n"
            "Workspace('project').undo()\n"
            "print('subprocess' in sys.modules)"
        )
        self.assertEqual((self.run_python(program), self.read("a")), ("False\n", "text"))

    def test_17_an_undo_can_be_undone(self):
        self.workspace = Workspace(self.root, max_file_bytes=20)
        self.write("a", "first")
        with self.workspace.record("edit"):
            self.write("a", "second")
            self.write("b", "second")
        self.write("a", "by hand, and over the size limit")
        edited = self.picture()
        undone = self.workspace.undo(force=True)
        self.assertEqual(changes(undone["changes"]), {"a": "modified", "b": "deleted"})
        self.workspace.undo()
        self.assertEqual(self.picture(), edited)

    @needs("modes")
    def test_18_the_store_is_private_and_holds_no_leftovers(self):
        self.addCleanup(os.umask, os.umask(0))
        self.write(".env", "KEY=hunter2hunter2")
        calls.begin(self.workspace, "never ended")
        (self.root / ".env").unlink()
        Path(self.workspace.store, "scratch-database").write_text("left by a kill")
        self.workspace.history()
        for path in (self.state, *self.state.rglob("*")):
            self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0, path)
        self.assertEqual(list(self.state.rglob("scratch*")), [])
        self.assertIn(b"hunter2", self.store_file.read_bytes())
        Workspace(self.root, max_store_bytes=0).prune()
        for path in Path(self.workspace.store).iterdir():
            self.assertNotIn(b"hunter2", path.read_bytes())
