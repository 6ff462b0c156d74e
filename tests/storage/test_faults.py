"""A run and a rollback, cut off at every write and sync in turn, and then resumed."""

import errno
import itertools
import os
from contextlib import ExitStack, suppress
from unittest import mock

from task_planner import TaskPlanner
from tests.support import MEMORY, PlanTest, step, undo


class Death(BaseException):
    pass


class Disk:
    """Fails at one call. After a crash, or on a full disk, all later calls fail too."""

    def __init__(self, at, fault):
        self.at, self.fault, self.calls = at, fault, 0

    @property
    def failed(self):
        return self.calls > self.at

    def patch(self, name):
        real = getattr(os, name)

        def call(*arguments):
            self.calls += 1
            first = self.calls == self.at + 1
            if not self.failed or (self.fault == "once" and not first):
                return None if name == "fsync" else real(*arguments)
            if first and name == "write" and self.fault != "crash":
                real(arguments[0], arguments[1][: len(arguments[1]) * 2 // 3])
            raise OSError(errno.ENOSPC, "full") if self.fault in ("full", "once") else Death

        return mock.patch(f"os.{name}", call)


class Faults(PlanTest):
    temp_root = MEMORY

    def cut_everywhere(self, rollback):
        self.planner = TaskPlanner(signing_key="k")
        for fault in ("crash", "torn", "full", "once"):
            for at in itertools.count():
                with self.subTest(fault=fault, at=at):
                    disk = Disk(at, fault)
                    self.cut_and_resume(disk, rollback)
                if not disk.failed:
                    break
            self.assertGreater(at, 12)

    def cut_and_resume(self, disk, rollback):
        effects, reported = [], []
        names, prefix = ("cba", "undo_") if rollback else ("abc", "")
        method = self.planner.rollback_plan if rollback else self.planner.execute_plan
        with Disk(10**9, None).patch("fsync"):
            self.journal.unlink(missing_ok=True)
            self.saved(*(step(name, undo=undo(name)) for name in "abc"))
            if rollback:
                self.planner.execute_plan(self.path, lambda *_: 1)

        def execute(action, parameters):
            effects.append("started after a failed write" if disk.failed else action)

        self.planner.on_event = reported.append
        with ExitStack() as stack, suppress(OSError, Death):
            for name in ("write", "fsync", "replace"):
                stack.enter_context(disk.patch(name))
            method(self.path, execute)
            self.assertFalse(disk.failed, "a failed write went untold")
        self.planner.on_event = None

        plan = self.planner.load_plan(self.path)
        self.assertEqual([event for event in reported if event not in plan.history], [])
        unknown = [step.step_id for step in plan.steps if step.status == "unknown"]
        self.assertLessEqual(len(unknown), 1)
        with Disk(10**9, None).patch("fsync"):
            for name in unknown:
                self.planner.resolve_step(self.path, name, done=prefix + name in effects)
            self.assertTrue(method(self.path, lambda action, _: effects.append(action)))
        self.assertEqual(effects, [prefix + name for name in names])

    def test_a_run(self):
        self.cut_everywhere(rollback=False)

    def test_a_rollback(self):
        self.cut_everywhere(rollback=True)
