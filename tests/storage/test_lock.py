import errno
import os
import sys
import threading
import unittest
from unittest import mock

from task_planner.errors import PlanLockedError
from task_planner.storage.files import FileStore
from task_planner.storage.lock import Lock, file_lock
from task_planner.storage.store import is_locked
from tests.support import PlanTest, statuses, step, wait_for


class FakeMsvcrt:
    """Byte-range locks from the file position, as Windows has them."""

    LK_UNLCK, LK_NBLCK = 0, 2

    def __init__(self):
        self.owners = {}

    def locking(self, file, mode, length):
        start = os.lseek(file, 0, os.SEEK_CUR)
        span = [(os.fstat(file).st_ino, byte) for byte in range(start, start + length)]
        wanted = None if mode == self.LK_NBLCK else file
        if any(self.owners.get(byte) != wanted for byte in span):
            raise OSError(errno.EACCES, "Permission denied")
        self.owners.update(dict.fromkeys(span, file if mode == self.LK_NBLCK else None))


class Locks(PlanTest):
    def test_only_who_may_wait_gets_a_lock_that_comes_free(self):
        holder = Lock(str(self.folder / "lock"))
        self.addCleanup(holder.release)
        holder.acquire()
        with mock.patch("time.sleep", lambda seconds: holder.release()):
            with self.assertRaises(PlanLockedError), file_lock(holder.path):
                pass
            with file_lock(holder.path, wait=60), self.assertRaises(PlanLockedError):
                holder.acquire()

    def check_writers_and_watchers(self):
        def look(*_):
            return [
                self.planner.execute_plan(self.path).code,
                self.planner.load_plan(self.path).status,
            ]

        outcome = self.planner.execute_plan(self.saved(step("a")), look)
        self.assertEqual(outcome.results[0]["result"], ["locked", "running"])
        store = FileStore(self.saved(step("b")))
        (self.folder / "plan.json.lock").touch()  # as a killed run leaves it
        runner = threading.Thread(target=self.planner.execute_plan, args=(self.path, self.executor))
        with store.lock(shared=True):
            self.assertFalse(is_locked(store))
            runner.start()
            runner.join(0.1)
            self.assertEqual(self.executor.actions, [])
        runner.join()
        self.assertEqual(self.executor.actions, ["b"])

    def test_a_writer_excludes_writers_and_waits_for_watchers(self):
        self.check_writers_and_watchers()

    def test_so_it_is_with_msvcrt(self):
        fake = FakeMsvcrt()
        with mock.patch.dict(sys.modules, fcntl=None, msvcrt=fake):
            self.check_writers_and_watchers()
        self.assertEqual(set(fake.owners.values()), {None})

    def test_with_no_way_to_lock_a_durable_run_refuses(self):
        self.saved(step("a"))
        with mock.patch.dict(sys.modules, fcntl=None, msvcrt=None):
            self.assertRefused(self.planner.execute_plan(self.path, self.executor), "no_lock")

    def test_busy_watchers_see_only_true_states(self):
        self.saved(*(step(f"s{n}") for n in range(60)))
        done, seen = threading.Event(), set()

        def watch():
            while not done.is_set():
                try:
                    seen.add(str(self.planner.load_plan(self.path).status))
                except Exception as error:
                    seen.add(repr(error))
                done.wait(0.001)

        watchers = [threading.Thread(target=watch) for _ in range(2)]
        for watcher in watchers:
            watcher.start()
        try:
            self.assertTrue(
                self.planner.execute_plan(self.path, lambda *_: wait_for(lambda: "running" in seen))
            )
        finally:
            done.set()
            for watcher in watchers:
                watcher.join()
        self.assertLessEqual(seen, {"approved", "running", "completed"})

    @unittest.skipUnless(hasattr(os, "fork"), "needs fork")
    def test_a_forked_child_does_not_keep_the_lock(self):
        self.saved(step("a"))
        parent = self.python(
            "import os, sys; from task_planner import TaskPlanner\n"
            "def execute(*_):\n"
            "    if not os.fork(): print('forked', flush=True); sys.stdin.read(); sys.exit()\n"
            "    os.wait()\n"
            "TaskPlanner().execute_plan('plan.json', execute)",
            stdin=-1,
        )
        parent.stdout.readline()
        self.assertEqual(self.planner.load_plan(self.path).status, "running")
        parent.kill()
        parent.wait()
        self.planner.resolve_step(self.path, "a", done=True)
        parent.communicate()  # the child now leaves through the run that it inherited
        self.assertEqual(statuses(self.planner.load_plan(self.path)), ["completed"])
