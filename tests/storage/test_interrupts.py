"""Ctrl-C at any point, and `save_plan` during a run, leave a signed plan signed and unlocked."""

import itertools
import random
import sys
import threading
from unittest import mock

from task_planner import TaskPlanner
from tests.support import MEMORY, PlanTest, statuses, step, undo

# Every point in these is tried, and a sample of the others.
LOCKING = ("transaction.py", "contextlib.py")
SAMPLE = 0.01


class CtrlC:
    """Raises where Python can handle a signal: as a function begins, or a built-in one returns."""

    def __init__(self, at=None):
        self.at, self.points = at, []

    def __call__(self, frame, event, argument):
        if event in ("call", "c_return"):
            self.points.append(frame.f_code.co_filename)
            if len(self.points) - 1 == self.at:
                raise KeyboardInterrupt

    def during(self, function, *arguments):
        """Return the exception, whose traceback keeps alive whatever was not cleaned up."""
        sys.setprofile(self)
        try:
            function(*arguments)
        except KeyboardInterrupt as error:
            return error
        finally:
            sys.setprofile(None)


class Signed(PlanTest):
    temp_root = MEMORY

    def setUp(self):
        super().setUp()
        self.planner = TaskPlanner(signing_key="k", backoff=0)

    def finish(self, target, ran):
        """Go on as a person would, and check that each step then ran once."""
        outcome = self.planner.execute_plan(target, lambda action, _: ran.append(action))
        self.assertIn(outcome.code, ("completed", "already_completed", "needs_review"))
        for unknown in [s.step_id for s in outcome.plan.steps if s.status == "unknown"]:
            self.planner.resolve_step(target, unknown, done=unknown in ran)
        self.assertTrue(self.planner.execute_plan(target, lambda action, _: ran.append(action)))
        self.assertEqual(ran, [step.step_id for step in outcome.plan.steps])


class Interrupts(Signed):
    def interrupt_everywhere(self, make):
        def run(ctrl_c):
            target, ran = make(step("a", undo=undo("a"))), []
            error = ctrl_c.during(self.planner.execute_plan, target, lambda *_: ran.append("a"))
            self.finish(target, ran)
            self.journal.unlink(missing_ok=True)
            return error

        with mock.patch("os.fsync"), mock.patch("sys.unraisablehook"):
            run(CtrlC())  # for the imports
            run(whole := CtrlC())
            rng, stopped = random.Random(0), 0
            for at, file in enumerate(whole.points):
                if file.endswith(LOCKING) or rng.random() < SAMPLE:
                    with self.subTest(at=at, file=file):
                        stopped += bool(run(CtrlC(at)))
        self.assertGreater(stopped, 30)

    def test_of_a_run_in_memory(self):
        self.interrupt_everywhere(self.approved)

    def test_of_a_run_of_a_file(self):
        self.interrupt_everywhere(self.saved)

    def test_of_an_approval(self):
        for at in itertools.count(step=13):
            plan = self.pending(step("a"))
            with mock.patch("sys.unraisablehook"):
                stopped = bool(CtrlC(at).during(self.planner.approve_plan, plan))
            self.assertTrue(self.planner.approve_plan(plan))
            self.finish(plan, [])
            if not stopped:
                break
        self.assertGreater(at, 100)


class SavingDuringARun(Signed):
    def test_from_a_step_or_from_on_event(self):
        plan, copies, ran = self.approved(step("a"), step("b")), [], []

        def save(*_):
            copies.append((self.folder / f"{len(copies)}.json", list(ran)))
            self.planner.save_plan(plan, copies[-1][0])
            self.planner.save_plan(plan, self.path)

        self.planner.on_event = save
        self.assertTrue(self.planner.execute_plan(plan, lambda name, _: save(ran.append(name))))
        self.planner.on_event = None
        self.assertEqual(self.planner.load_plan(self.path), plan)
        self.assertIn(
            ["completed", "unknown"], [statuses(self.planner.load_plan(c[0])) for c in copies]
        )
        for path, ran_by_then in copies:
            self.finish(path, ran_by_then)

    def test_from_another_thread(self):
        plan, done, loaded = self.approved(*(step(f"s{n}") for n in range(40))), False, []
        saved = threading.Event()

        def save():
            while not done:
                try:
                    self.planner.save_plan(plan, self.path)
                    loaded.append(self.planner.load_plan(self.path).status)
                except Exception as error:
                    loaded.append(repr(error))
                saved.set()

        def execute(action, parameters):
            if action.endswith("5"):
                saved.clear()
                saved.wait(30)

        saver = threading.Thread(target=save)
        saver.start()
        outcome = self.planner.execute_plan(plan, execute)
        done = True
        saver.join()
        self.assertTrue(outcome)
        self.assertEqual(set(loaded) - {"approved", "completed"}, {"needs_review"})

    def test_a_planner_with_another_key_does_not_sign_it(self):
        plan, other = self.approved(step("a")), TaskPlanner(signing_key="other")
        self.planner.execute_plan(plan, lambda *_: other.save_plan(plan, self.path))
        self.assertRefused(other.execute_plan(self.path, self.executor), "unsigned")
        self.assertEqual(statuses(self.planner.load_plan(self.path)), ["unknown"])
