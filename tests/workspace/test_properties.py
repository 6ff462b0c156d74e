"""Random changes to random trees are taken back exactly. The variable SEEDS sets how many."""

import os
import random
import shutil
import threading
import time

from task_planner import PlanError, TaskPlanner
from task_planner.workspace import calls
from tests.support import step
from tests.workspace import mischief
from tests.workspace.support import TreeTest

SEEDS = int(os.environ.get("SEEDS", 10))


class CallByCall(TreeTest):
    def trees(self):
        for seed in range(SEEDS):
            for folder in (self.root, self.state):
                shutil.rmtree(folder, ignore_errors=True)
            self.root.mkdir()
            self.rng = random.Random(seed)
            mischief.grow(self.rng, self.root)
            time.sleep(0.025 * (seed % 2))  # only what is older than a tick is trusted by its stamp
            yield seed

    def spoil(self, *_):
        for _ in range(self.rng.randint(1, 6)):
            mischief.change(self.rng, self.root)

    def run_steps(self, after_each):
        for _ in range(3):
            with self.workspace.record("spoil"):
                self.spoil()
            after_each()

    def take_back(self, **options):
        try:
            calls.undo(self.workspace, 1, since=True, **options)
        except PlanError as error:
            return error.code
        return "rolled_back"

    def test_the_tree_comes_back_byte_for_byte_and_so_does_the_undo(self):
        for seed in self.trees():
            before = self.picture()
            self.run_steps(lambda: None)
            after = self.picture()
            self.assertEqual((self.take_back(), self.picture()), ("rolled_back", before), seed)
            self.workspace.undo()
            self.assertEqual(self.picture(), after, seed)

    def test_a_persons_edits_are_never_overwritten_unless_forced_and_then_they_are_kept(self):
        def edit():
            if self.rng.random() < 0.5:
                path = mischief.new_path(self.rng, self.root)
                mischief.remove(path)
                with open(path, "wb") as file:
                    file.write(b"by hand " + self.rng.randbytes(8))
                name = os.path.relpath(os.path.realpath(path), self.root).replace(os.sep, "/")
                for replaced in [other for other in edits if other.startswith(f"{name}/")]:
                    del edits[replaced]
                edits[name] = self.picture()[name]

        codes = set()
        for seed in self.trees():
            edits = {}
            self.run_steps(edit)
            after = self.picture()
            codes.add(code := self.take_back())
            if code == "conflict":
                self.assertEqual(self.picture(), after, seed)
                self.assertEqual(self.take_back(force=True), "rolled_back", seed)
            else:
                now = self.picture()
                self.assertEqual({path: now.get(path) for path in edits}, edits, seed)
            self.workspace.undo()
            self.assertEqual(contents(self.picture()), contents(after), seed)
        self.assertEqual(codes, {"conflict", "rolled_back"})


class AsAPlan(CallByCall):
    def run_steps(self, after_each):
        self.planner = TaskPlanner(workspace=self.workspace)
        self.plan = self.approved(*(step(name, undo="workspace") for name in "abc"))
        stop = threading.Event()
        while self.plan.status != "completed":
            stop.clear()
            self.planner.execute_plan(self.plan, lambda *_: self.spoil() or stop.set(), stop=stop)
            after_each()

    def take_back(self, **options):
        return self.planner.rollback_plan(self.plan, **options).code


def contents(picture):
    """A folder's time moves with whatever anyone does in it."""
    return {p: (mode, data is not None and at, data) for p, (mode, at, data) in picture.items()}
