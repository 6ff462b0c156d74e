"""Other programs delete and replace a plan's files while it runs."""

import errno
import itertools
import os
import shutil
import signal
import stat
import sys
from contextlib import suppress
from unittest import mock

from task_planner import PlanFormatError
from tests.support import PlanTest, statuses, step, undo
from tests.systems import needs

NAMES = list("abcde")
UNREADABLE = (FileNotFoundError, PlanFormatError)


def replace(path, data):
    path.with_name("new").write_bytes(data)
    os.replace(path.with_name("new"), path)


HARMS = {
    "kept": lambda path, older: None,
    "deleted": lambda path, older: path.unlink(),
    "copied": lambda path, older: replace(path, path.read_bytes()),
    "older": replace,
    "older in place": lambda path, older: path.write_bytes(older),
    "junk": lambda path, older: replace(path, b"<<<<<<< ours\n"),
}


@needs("open files that can be deleted")
class Meddling(PlanTest):
    def setUp(self):
        super().setUp()
        self.move_to("run")
        patch = mock.patch("os.fsync")  # for speed: a kill does not need it
        patch.start()
        self.addCleanup(patch.stop)

    def move_to(self, name):
        (self.folder / name).mkdir()
        self.path, self.journal, self.lock = (
            self.folder / name / f"plan.json{suffix}" for suffix in ("", ".journal", ".lock")
        )

    def run_with(self, hooks, **fields):
        """Run the steps a to e, with a hook in some. Return the outcome."""
        self.older = {self.path: self.saved(*(step(n, **fields) for n in NAMES)).read_bytes()}
        self.ran = []

        def execute(action, parameters):
            self.ran.append(action)
            if action == "a":
                self.older |= {path: path.read_bytes() for path in (self.journal, self.lock)}
            hooks.pop(action, lambda: None)()

        self.execute = execute
        return self.planner.execute_plan(self.path, execute)

    def as_if_killed(self):
        """Return a copy of the files as they are now, and the steps that have run."""
        copy = shutil.copytree(self.path.parent, f"{self.path.parent} after {self.ran[-1]}")
        return os.path.join(copy, "plan.json"), list(self.ran)

    def finish(self, path, ran):
        for unknown in [s for s in self.planner.load_plan(path).steps if s.status == "unknown"]:
            self.planner.resolve_step(path, unknown.step_id, done=unknown.step_id in ran)
        self.assertTrue(self.planner.execute_plan(path, lambda action, _: ran.append(action)))
        self.assertEqual(ran, NAMES)

    def check(self, plan, journal, lock):
        kills = []

        def meddle():
            for path, harm in ((self.path, plan), (self.journal, journal), (self.lock, lock)):
                HARMS[harm](path, self.older[path])
            kills.append(self.as_if_killed())
            if lock == "kept" or sys.platform == "linux":
                with suppress(*UNREADABLE):
                    self.assertRefused(self.planner.execute_plan(self.path, self.execute), "locked")

        outcome = self.run_with({"c": meddle, "d": lambda: kills.append(self.as_if_killed())})
        self.assertEqual((outcome.code, self.ran), ("completed", NAMES), outcome.reason)
        self.assertEqual(self.planner.load_plan(self.path), outcome.plan)
        self.assertEqual(len(self.journal.read_text().splitlines()), len(outcome.plan.history))

        loaded = statuses(self.planner.load_plan(kills[1][0]))
        self.assertEqual(loaded, ["completed"] * 3 + ["unknown", "pending"])
        self.finish(*kills[1])

        # Killed before its next write, the runner has put nothing back.
        looks_whole = "older" in journal or (plan, journal) == ("older", "deleted")
        if plan in ("deleted", "junk") or (journal, lock) == ("junk", "deleted"):
            self.assertRaises(UNREADABLE, self.planner.execute_plan, kills[0][0], self.execute)
        elif not (looks_whole and lock == "deleted"):  # or no file is left that knows better
            self.finish(*kills[0])

    def test_any_harm_to_any_of_the_files_with_a_second_runner_and_with_a_kill(self):
        plans, locks = ["kept", "deleted", "older", "junk"], ["kept", "deleted", "copied"]
        for harms in itertools.product(plans, HARMS, locks):
            with self.subTest(harms):
                self.move_to(" ".join(harms))
                self.check(*harms)

    def test_a_real_kill_after_an_older_journal_was_put_back(self):
        self.saved(*map(step, NAMES))
        source = (
            "import os, shutil, sys; from task_planner import TaskPlanner\n"
            "def execute(action, _):\n"
            "    if action == 'a': shutil.copy(sys.argv[2], 'older')\n"
            "    if action == 'c': os.replace('older', sys.argv[2]); os.kill(os.getpid(), 9)\n"
            "TaskPlanner().execute_plan(sys.argv[1], execute)"
        )
        self.assertEqual(self.python(source, self.path, self.journal).wait(), -signal.SIGKILL)
        # A writer that gives up must leave the evidence for the next one.
        with mock.patch("os.replace", side_effect=OSError(errno.ENOSPC, "full")):
            self.assertRaises(OSError, self.planner.execute_plan, self.path, self.executor)
        self.assertEqual(statuses(self.planner.load_plan(self.path)), ["unknown"] * 5)
        self.finish(self.path, list("abc"))
        self.assertEqual(sorted(os.listdir(self.path.parent)), ["plan.json", "plan.json.journal"])

    def test_the_lock_file_of_a_killed_run_says_nothing_about_another_plan(self):
        kills = []
        self.run_with({"c": lambda: kills.append(self.as_if_killed())})
        path = kills[0][0]
        os.unlink(f"{path}.journal")
        self.planner.save_plan(self.approved(*map(step, NAMES)), self.folder / "other.json")
        shutil.copy(self.folder / "other.json", path)
        self.assertEqual(statuses(self.planner.load_plan(path)), ["pending"] * 5)

    def test_a_rollback_puts_its_files_back_too(self):
        self.run_with({}, undo=undo("it"))
        outcome = self.planner.rollback_plan(self.path, lambda *_: shutil.rmtree(self.path.parent))
        self.assertEqual(outcome.code, "rolled_back")
        self.assertEqual(self.planner.load_plan(self.path), outcome.plan)

    def test_files_that_are_moved_away_do_not_pass_for_the_whole_run(self):
        moved = self.folder / "moved"
        self.assertTrue(self.run_with({"b": lambda: self.path.parent.rename(moved)}))
        self.assertEqual(self.planner.load_plan(self.path).status, "completed")
        loaded = statuses(self.planner.load_plan(moved / "plan.json"))
        self.assertEqual(loaded, ["completed"] + ["unknown"] * 4)

    def test_what_was_put_in_their_place_is_kept_and_named(self):
        other = self.folder / "other.json"
        self.planner.save_plan(self.approved(step("x")), other)
        self.planner.execute_plan(other, self.executor)

        def overwrite():
            shutil.copy(other, self.path)
            shutil.copy(f"{other}.journal", self.journal)

        with self.assertLogs("task_planner", "WARNING") as logs:
            self.assertTrue(self.run_with({"b": overwrite}))
        for suffix, line in zip(("", ".journal"), logs.output, strict=True):
            kept = self.path.with_name(f"plan.json{suffix}.replaced")
            self.assertEqual(kept.read_bytes(), other.with_name(f"other.json{suffix}").read_bytes())
            self.assertIn(kept.name, line)

    def test_a_journal_that_is_emptied_in_the_middle_of_a_write(self):
        write, loaded = os.write, []

        def empty_first(file, data):
            if b'"step_started","step_id":"c"' in data and b'"created"' not in data:
                self.journal.write_bytes(b"")
            return write(file, data)

        with mock.patch("os.write", empty_first):
            self.run_with({"c": lambda: loaded.extend(statuses(self.planner.load_plan(self.path)))})
        self.assertEqual(loaded, ["completed"] * 2 + ["running"] + ["pending"] * 2)

    def test_where_folders_cannot_be_locked_the_first_runner_gives_way(self):
        def second_runner():
            self.lock.unlink()
            self.planner.resolve_step(self.path, "b", done=True)
            self.planner.execute_plan(self.path, self.execute)

        with mock.patch("fcntl.fcntl", side_effect=OSError(errno.ENOLCK, "No locks available")):
            outcome = self.run_with({"b": second_runner})
        self.assertEqual((outcome.code, self.ran), ("locked", NAMES))
        self.assertIn("took the plan over", outcome.reason)
        self.assertEqual(self.planner.load_plan(self.path).status, "completed")

    def test_plans_in_one_folder_do_not_lock_each_other(self):
        other, codes = self.path.with_name("other.json"), []
        self.planner.save_plan(self.approved(step("x")), other)
        self.run_with(
            {"b": lambda: codes.append(self.planner.execute_plan(other, self.executor).code)}
        )
        self.assertEqual(codes, ["completed"])


class OtherSystems(PlanTest):
    def test_a_read_only_plan_leaves_nothing_that_breaks_later_saves(self):
        """Windows neither replaces nor removes a read-only file."""

        def as_on_windows(function):
            def call(*paths):
                if os.path.exists(paths[-1]) and not os.stat(paths[-1]).st_mode & stat.S_IWUSR:
                    raise PermissionError(errno.EACCES, "Access is denied", paths[-1])
                return function(*paths)

            return mock.patch(f"os.{function.__name__}", call)

        self.saved(step("a")).chmod(0o400)
        with as_on_windows(os.unlink), as_on_windows(os.replace):
            self.assertRaises(PermissionError, self.saved, step("b"))
            self.assertEqual(os.listdir(self.folder), ["plan.json"])
            shutil.copy(self.path, self.folder / ".plan.json.tmp")  # as a kill would leave it
            self.path.chmod(0o600)
            self.saved(step("b"))
        self.assertEqual(os.listdir(self.folder), ["plan.json"])

    @needs("fcntl")
    def test_on_macos_each_sync_also_empties_the_cache_of_the_drive(self):
        import fcntl

        flushed = []

        def control(file, command, *argument):
            if command == 51:
                flushed.append(file)
            raise OSError(errno.ENOTSUP, "Operation not supported")  # as a network share says

        with (
            mock.patch("sys.platform", "darwin"),
            mock.patch.multiple(fcntl, create=True, F_FULLFSYNC=51, fcntl=control),
            mock.patch("os.fsync") as fsync,
        ):
            self.assertTrue(self.planner.execute_plan(self.saved(step("a")), self.executor))
        self.assertEqual(flushed, [call.args[0] for call in fsync.call_args_list])
        self.assertGreater(len(flushed), 4)
