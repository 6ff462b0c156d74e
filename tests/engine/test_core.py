import unittest

from task_planner import Step
from task_planner.engine.attempt import CurrentStep, Job
from task_planner.engine.core import Core
from task_planner.engine.replies import Reply
from task_planner.plan.calls import call_of


def core_for(steps, **options):
    def prepare(call, attempt):
        return Job(print, call.action, {}, CurrentStep(call.step_id, attempt, ())), False

    return Core(list(map(call_of, steps)), lambda *event: None, prepare, **options)


class Backoff(unittest.TestCase):
    def test_it_doubles_up_to_a_cap_and_is_jittered(self):
        core = core_for([Step("a", "", "a", max_retries=5)], backoff=4, jitter=lambda: 1.25)
        now, waits = 100, []
        while not core.idle:
            core.settle(*core.start(now), Reply("raised", "no"), now)
            if (later := core.next_start()) is not None:
                self.assertEqual(core.start(later - 0.01), [])
                waits.append(later - now)
                now = later
        self.assertEqual(waits, [5, 10, 20, 37.5, 37.5])

    def test_other_steps_use_the_wait_only_if_there_are_several_workers(self):
        steps = [Step(name, "", name, depends_on=[]) for name in "abc"]
        for workers, expected in ((1, []), (2, ["c"])):
            core = core_for(steps, backoff=1, max_workers=workers)
            core.settle(core.start(100)[0], Reply("raised", "no"), 100)
            self.assertEqual([attempt.call.step_id for attempt in core.start(100)], expected)
