"""Recording call by call: overlaps, lost ends, plans in the tree, limits, and the store itself."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

from task_planner import PlanError, PlanFormatError
from task_planner.workspace import Workspace, calls, checkpoint, coverage, restoring, walk
from task_planner.workspace.entries import folded
from tests.support import step
from tests.systems import needs, needs_links
from tests.workspace.support import TreeTest, changes, dump, sql

FORMAT_1 = Path(__file__).parent / "format1" / "store.sql"


class Calls(TreeTest):
    def test_one_process_opens_a_change_and_another_closes_it(self):
        start = "from task_planner.workspace import Workspace, calls; w = Workspace('project'); "
        self.run_python(start + "calls.begin(w, 'write')")
        self.write("a")
        self.run_python(start + "calls.end(w, 1); calls.end(w, 99)")
        (row,) = self.workspace.history()
        self.assertEqual((row["label"], row["ended"]), ("write", True))
        self.assertEqual(row["changes"], [{"path": "a", "change": "added"}])
        self.workspace.undo(row)
        self.assertEqual(self.picture(), {})

    def test_calls_that_overlap_are_undone_together(self):
        first = calls.begin(self.workspace, "first")
        self.write("a")
        second = calls.begin(self.workspace, "second")
        calls.end(self.workspace, first.id)
        self.write("b")
        calls.end(self.workspace, second.id)
        shared = [row["shared_with"] for row in self.workspace.history()]
        self.assertEqual(shared, [[second.id], [first.id]])
        self.workspace.undo(first.id)
        self.assertEqual(self.picture(), {})

    def test_a_call_whose_end_nobody_saw_is_a_conflict_and_holds_up_no_other(self):
        self.write("a", "old")
        lost = calls.begin(self.workspace, "lost")
        self.write("a", "new")
        with self.workspace.record("later"):
            self.write("b")
        calls.begin(self.workspace, "denied, and so never made")
        self.workspace.undo()
        self.assertEqual(sorted(self.picture()), ["a"])
        self.assertUndoRefused("conflict", "end nobody saw: a", lost.id)
        self.workspace.undo(lost.id, force=True)
        self.assertEqual(self.read("a"), "old")

    def test_a_change_that_is_still_being_made_is_a_conflict(self):
        with self.workspace.record("running"):
            self.write("a")
            self.assertUndoRefused("conflict", "end nobody saw: a")

    def test_all_since_one_are_undone_and_the_work_between_them_stays(self):
        ids = []
        for name in "abc":
            with self.workspace.record(name) as change:
                self.write(name)
                self.write("log", name)
            self.write(f"after {name}")
            ids.append(change)
        calls.undo(self.workspace, ids[1], since=True)
        self.assertEqual(sorted(self.picture()), ["a", "after a", "after b", "after c", "log"])
        self.assertEqual(self.read("log"), "a")

    def test_an_empty_change_can_be_forgotten(self):
        calls.end(self.workspace, calls.begin(self.workspace, "ls").id, keep_empty=False)
        self.assertEqual(self.workspace.history(), [])

    def test_a_checkpoint_past_its_deadline_fails_and_the_next_goes_on_from_there(self):
        for number in range(20):
            self.write(f"file{number}", str(number))
        before = self.picture()
        with mock.patch("time.time_ns", return_value=time.time_ns() + 10**10):
            clock = mock.patch("time.monotonic", side_effect=range(1000))
            with clock, self.assertRaisesRegex(PlanError, "not finished in time"):
                calls.begin(self.workspace, "slow", deadline=12)
            self.assertEqual(self.workspace.history(), [])
            with mock.patch("os.read", wraps=os.read) as reads, self.workspace.record("again"):
                self.assertIn(reads.call_count, range(1, 15))
                shutil.rmtree(self.root)
        self.workspace.undo()
        self.assertEqual(self.picture(), before)

    def test_two_processes_share_a_store(self):
        program = (
            "import sys, pathlib; from task_planner.workspace import Workspace\n"
            "for n in range(8):\n"
            "    with Workspace('project').record(sys.argv[1]):\n"
            "        pathlib.Path('project', sys.argv[1] + str(n)).write_text('x')"
        )
        for process in [self.python(program, name) for name in "ab"]:
            self.assertEqual(process.communicate(timeout=60), ("", ""))
        self.assertEqual((len(self.workspace.history()), len(self.picture())), (16, 16))
        calls.undo(self.workspace, 1, since=True)
        self.assertEqual(self.picture(), {})


class Trees(TreeTest):
    @needs("the time at which an inode changed")
    def test_a_rewrite_that_keeps_size_and_time_is_seen(self):
        path = self.write("a", "one")
        for text, wait in (("two", 0), ("six", 0.05)):  # within a tick of the clock, and after it
            time.sleep(wait)
            old, facts = self.read("a"), path.stat()
            with self.workspace.record("rewrite"):
                path.write_text(text)
                os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))
            self.workspace.undo()
            self.assertEqual(self.read("a"), old)

    def test_a_folder_that_was_long_quiet_is_still_watched(self):
        self.write("quiet/deep/a", "old")
        for change in (
            lambda: self.write("quiet/deep/b"),
            lambda: self.write("quiet/deep/a", "new"),
        ):
            time.sleep(0.05)
            before = self.picture()
            with self.workspace.record("one change"):
                facts = (self.root / "quiet/deep").stat()
                change()
                os.utime(self.root / "quiet/deep", ns=(facts.st_atime_ns, facts.st_mtime_ns))
            self.assertEqual(len(self.latest()), 1)
            self.workspace.undo()
            self.assertEqual(self.picture(), before)

    def test_a_new_folder_stays_if_it_holds_what_is_not_the_changes(self):
        with self.workspace.record("create"):
            self.write("new/deep/a")
        self.write("new/deep/mine")
        self.assertEqual(self.workspace.undo()["left_alone"], ["new/deep", "new"])
        self.assertEqual(sorted(self.picture()), ["new", "new/deep", "new/deep/mine"])

    def test_a_root_that_was_brought_back_stays_for_what_was_put_there_since(self):
        self.write("old")
        with self.workspace.record("wipe"):
            shutil.rmtree(self.root)
        self.workspace.undo()
        self.write("by hand")
        self.assertEqual(self.workspace.undo()["left_alone"], ["."])
        self.assertEqual(os.listdir(self.root), ["by hand"])

    def test_what_is_saved_while_a_restore_runs_is_not_overwritten(self):
        self.write("a")
        with self.workspace.record("edit"):
            self.write("a", "by the step")
        save = mock.patch("os.fsync", lambda _: self.write("a", "by hand"))
        with save, self.assertRaisesRegex(PlanError, "changed just now"):
            self.workspace.undo()
        self.assertUndoRefused("conflict", "changed since: a")
        self.assertEqual(os.listdir(self.root), ["a"])

    def test_force_does_not_replace_what_cannot_be_kept(self):
        path = self.write("a")
        with self.workspace.record("swap"):
            path.unlink()
            self.write("a/.git/HEAD")
        self.assertUndoRefused("conflict", "not covered: a/.git", force=True)

    @needs("named pipes among files")
    def test_a_pipe_is_not_read_and_not_removed(self):
        with self.workspace.record("mkfifo"):
            os.mkfifo(self.root / "pipe")
        (row,) = self.workspace.history()[0]["changes"]
        self.assertEqual(row, {"path": "pipe", "change": "added", "covered": False})
        self.assertEqual(self.workspace.undo()["not_covered"], ["pipe"])

    @needs("modes")
    def test_modes_that_lock_the_user_out_are_dealt_with(self):
        program = """if True:
            import encodings.ascii, os, pathlib  # before the rights to read them may go
            from task_planner.workspace import Workspace, restoring
            from tests.workspace.support import picture
            if os.geteuid() == 0:
                for path in (".", "project"):
                    os.chown(path, 65534, 65534)
                os.setgid(65534), os.setuid(65534)
            os.chdir("project")
            for name in ("fixed/a", "closed/a", "shut"):
                os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
                pathlib.Path(name).write_text(name)
            os.chmod("fixed", 0o555)
            before, workspace = picture("."), Workspace(".")
            with workspace.record("lock"):
                os.chmod("fixed", 0o755), os.remove("fixed/a"), os.chmod("fixed", 0o555)
                os.chmod("closed", 0o644), os.chmod("shut", 0)
            workspace.undo()
            print(picture(".") == before)
        """
        self.assertEqual(self.run_python(program), "True\n")

    def test_globs_match_a_name_anywhere_or_a_path_from_the_root(self):
        globs = ["*.log", "build/", "docs/out/**", "/top", "**/gen/*.c"]
        self.workspace = Workspace(self.root, exclude=globs, store=self.root / "undo")
        out = ["a/b.log", "a/build/x", "docs/out/x", "top", "gen/a.c", "x/gen/a.c", "undo/x"]
        kept = ["a/b.txt", "a/top", "out/x", "node_modules/x", "gen/a.h"]
        paths = [self.write(name) for name in out + kept]
        self.assertEqual([n for n in out + kept if coverage.covers(self.workspace, [n])], kept)
        with self.workspace.record("delete"):
            for path in paths:
                path.unlink()
        self.assertEqual(changes(self.workspace.undo()["changes"]), dict.fromkeys(kept, "added"))

    @needs_links
    def test_a_path_is_covered_if_all_that_it_leads_to_is(self):
        self.write("app/node_modules/x")
        self.write("src/a")
        (self.root / "out").symlink_to(self.folder)
        paths = ["src", "new/file", str(self.root / "src/a"), "app", "../x", "out", "out/x", ".git"]
        self.assertEqual([p for p in paths if coverage.covers(self.workspace, [p])], paths[:3])
        self.assertTrue(coverage.covers(self.workspace, ["out"], follow=False))

    def test_where_names_have_no_case_a_path_is_judged_as_it_is_listed(self):
        self.write(".git/HEAD")
        self.write("app/node_modules/x")
        self.write("app/notes")
        paths = ["APP/Notes", "App/new", ".GIT", ".Git/new", "app/Node_Modules/x"]
        exists, root = os.path.lexists, str(self.root)
        with mock.patch("os.path.lexists", lambda p: exists(root + p[len(root) :].lower())):
            self.assertEqual([p for p in paths if coverage.covers(self.workspace, [p])], paths[:2])
            self.assertEqual(coverage.locate(self.workspace, "App/New"), "app/New")

    def test_a_name_in_another_case_or_unicode_form_is_in_the_way_where_they_are_one(self):
        def all_folded():
            return {folded(str(path)) for path in self.folder.rglob("*")}

        for old, other in (
            ("Notes", "notes"),
            ("caf\u00e9", "cafe\u0301"),
            ("a/\u00c9", "a/e\u0301"),
        ):
            self.write(old, "old")
            with self.workspace.record("delete"):
                (self.root / old).unlink()
            self.write(other, "mine")
            self.write("bystander")
            with mock.patch("os.path.lexists", lambda path: folded(path) in all_folded()):
                self.assertUndoRefused("conflict", f"in the way: {other}\\. To go ahead")
                self.workspace.undo(force=True)
            self.assertEqual(self.latest(), {old: "added", other: "deleted"})

    def test_where_they_have_one_it_tells_them_apart(self):
        self.write("venv/x")
        if (self.root / "VENV").exists():
            self.skipTest("needs names that have a case")
        self.assertTrue(coverage.covers(self.workspace, ["VENV"]))
        self.write("VENV/x")
        self.assertTrue(coverage.covers(self.workspace, ["VENV"]))
        self.assertFalse(coverage.covers(self.workspace, ["venv"]))

    def test_a_root_that_is_too_large_is_refused_before_anything_is_read(self):
        for number in range(30):
            self.write(f"downloads/{number}", "x" * 100)
        self.write("notes")
        for limit, workspace in (
            (20, self.workspace),
            (99, Workspace(self.root, max_store_bytes=999)),
        ):
            with (
                mock.patch.object(walk, "MOST_PATHS", limit),
                mock.patch("os.read", side_effect=AssertionError),
                self.assertRaisesRegex(PlanError, "too large.*exclude.*: downloads$"),
            ):
                calls.begin(workspace, "x")

    def test_too_many_names_are_refused_without_a_look_at_each_and_also_later(self):
        for number in range(30):
            self.write(f"downloads/node_modules/{number}")
        with mock.patch.object(walk, "MOST_PATHS", 20):
            with (
                mock.patch.object(walk, "_list", side_effect=AssertionError),
                self.assertRaisesRegex(PlanError, "over 20 files.*: downloads$"),
            ):
                calls.begin(Workspace(self.root, exclude=[]), "all")
            calls.begin(self.workspace, "the rest")
            os.rename(self.root / "downloads/node_modules", self.root / "mail")
            with self.assertRaisesRegex(PlanError, "over 20 files.*: mail$"):
                calls.begin(self.workspace, "grown")

    def test_a_long_checkpoint_tells_its_progress(self):
        self.write("a/b")
        told = []
        self.workspace.on_progress = lambda *counts: told.append(counts)
        calls.begin(self.workspace, "quick")
        self.assertEqual(told, [])
        with mock.patch.object(checkpoint, "_QUIET_FOR", -1):
            calls.begin(Workspace(self.root, exclude=[]), "to make it look again")
            calls.begin(self.workspace, "slow")
        self.assertEqual(told, [(2, 3), (3, 3)])

    def test_bad_arguments_are_named(self):
        for name, value in (
            ("exclude", "*.log"),
            ("exclude", [1]),
            ("max_file_bytes", "1"),
            ("store", 3),
        ):
            with self.assertRaisesRegex(PlanFormatError, name):
                Workspace(self.root, **{name: value})
        with self.assertRaisesRegex(PlanFormatError, "not a folder"):
            Workspace(self.root / "missing")
        calls.begin(self.workspace, "x")
        self.assertRaisesRegex(PlanFormatError, "no change 7", self.workspace.undo, 7)


class PlansInTheTree(TreeTest):
    def test_none_is_rewound_or_removed_and_a_deleted_one_comes_back_as_last_seen(self):
        old, new = self.root / "old.plan", self.root / "jobs" / "new.json"
        self.planner.save_plan(self.approved(step("a")), old)
        with self.workspace.record("run") as run:
            new.parent.mkdir()
            self.planner.save_plan(self.approved(step("b")), new)
            for path in (old, new):
                self.assertTrue(self.planner.execute_plan(path, self.executor))
            self.write("jobs/new.json.lock", "")
        self.assertEqual(self.latest(), {"jobs": "added"})
        ran = self.picture(times=False)
        self.workspace.undo(run, force=True)
        self.assertEqual(self.picture(times=False), ran)
        with self.workspace.record("delete"):
            shutil.rmtree(new.parent)
            old.write_text("")
        calls.undo(self.workspace, run, since=True)
        self.assertEqual(self.picture(times=False), ran)

    def test_other_json_that_mentions_tasks_is_an_ordinary_file(self):
        with self.workspace.record("write"):
            self.write("data.json", '{"task_id": 1, "steps": []}')
            self.write("my.journal", "Dear diary")
        self.workspace.undo()
        self.assertEqual(self.picture(), {})


class TheStore(TreeTest):
    def test_a_damaged_copy_is_found_before_anything_is_restored(self):
        self.write("a", "sound")
        self.write("z", "precious words")
        with self.workspace.record("spoil"):
            self.write("a", "")
            self.write("z", "")
        self.store_file.write_bytes(self.store_file.read_bytes().replace(b"precious", b"Precious"))
        self.assertUndoRefused("no_checkpoint", "copy of z .* does not match its hash", force=True)
        self.store_file.write_bytes(b"no database" * 100)
        self.assertUndoRefused("no_checkpoint", "is damaged")

    def test_a_damaged_list_of_paths_is_found_too(self):
        self.write("precious")
        with self.workspace.record("spoil"):
            (self.root / "precious").unlink()
        self.store_file.write_bytes(self.store_file.read_bytes().replace(b"precious", b"Precious"))
        self.assertUndoRefused("no_checkpoint", "change 1 does not match its hash", force=True)

    def spoil_page_of(self, table):
        """Let the page's list of free space begin past its end. Reading it still works."""
        with closing(sqlite3.connect(self.store_file)) as db:
            query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
            (page,) = db.execute(query, (table,)).fetchone()
        with open(self.store_file, "r+b") as file:
            file.seek((page - 1) * 8192 + 1)
            file.write(b"\x80")

    def test_a_damaged_page_that_only_a_write_would_meet_is_found_first(self):
        with self.workspace.record("write"):
            self.write("a")
        self.spoil_page_of("deltas")
        self.assertUndoRefused("no_checkpoint", "is damaged", force=True)

    def test_an_entry_that_is_none_is_called_damage(self):
        with self.workspace.record("write"):
            self.write("a")
        for value in ("7", "'text'", "x'ff'"):
            sql(self.store_file, f"UPDATE entries SET entry = {value}; DELETE FROM seals")
            self.assertUndoRefused("no_checkpoint", "is damaged")

    def test_a_fault_after_the_restore_does_not_say_that_nothing_was_touched(self):
        with self.workspace.record("write"):
            self.write("a")
        with (
            mock.patch.object(restoring, "checkpoint", side_effect=sqlite3.OperationalError),
            self.assertRaisesRegex(PlanError, "files were restored, but") as caught,
        ):
            self.workspace.undo()
        self.assertEqual((caught.exception.code, self.picture()), ("failed", {}))
        self.workspace.undo()
        self.assertEqual([row["ended"] for row in self.workspace.history()], [True] * 3)

    def test_a_damaged_copy_of_what_is_replaced_is_mended(self):
        with self.workspace.record("write"):
            self.write("a", "precious words")
        self.store_file.write_bytes(self.store_file.read_bytes().replace(b"precious", b"Precious"))
        self.workspace.undo()
        self.workspace.undo()
        self.assertEqual(self.read("a"), "precious words")

    def test_a_newer_format_is_refused(self):
        calls.begin(self.workspace, "x")
        with closing(sqlite3.connect(self.store_file)) as db:
            db.execute("PRAGMA user_version = 2")
        self.assertUndoRefused("no_checkpoint", "format 2")

    @needs_links
    def test_a_store_of_format_1_still_restores(self):
        self.store_file.parent.mkdir(parents=True)
        with closing(sqlite3.connect(self.store_file)) as db:
            db.executescript(FORMAT_1.read_text("ascii"))
        self.assertEqual([row["label"] for row in self.workspace.history()], ["clear"])
        self.workspace.undo()
        self.assertEqual((self.read("link"), self.read("bin/run")), ("echo hi\n", "echo hi\n"))
        self.assertEqual((self.root / "bin/run").stat().st_mode, 0o100755)
        self.assertIn("INSERT INTO \"t\" VALUES('row');", dump(self.root / "app.db"))
