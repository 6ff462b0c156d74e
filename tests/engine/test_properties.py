"""Seeded random graphs with random failures hold the five promises."""

import asyncio
import random
from collections import Counter

from task_planner import TaskPlan, current_step
from task_planner.plan.fold import Fold
from tests.support import ERRORS, MEMORY, PlanTest, step, undo

TRAP = "${s0.result}; rm -rf $HOME"


def random_steps(rng):
    steps = []
    for number in range(rng.randint(1, 9)):
        earlier = [f"s{n}" for n in range(number)]
        sources = rng.sample(earlier, min(number, rng.randint(0, 1)))
        fields = {"max_retries": rng.randint(0, 2), "idempotent": rng.random() < 0.3}
        if rng.random() < 0.7:
            fields["depends_on"] = rng.sample(earlier, rng.randint(0, min(number, 2)))
        parameters = {source: f"${{{source}.result}}" for source in sources}
        steps.append(
            step(f"s{number}", parameters, undo=undo(f"s{number}", on_failure=True), **fields)
        )
    return steps


class World:
    """An executor that fails at random, and notes each broken promise."""

    def __init__(self, seed, steps):
        self.seed, self.steps = seed, {step["step_id"]: step for step in steps}
        self.calls, self.last, self.undone, self.broken = Counter(), {}, [], []

    def __call__(self, action, parameters):
        name = current_step().step_id
        if action.startswith("undo_"):
            self.undone.append(name)
            return None
        step, last = self.steps[name], self.last.get(name)
        repeatable = step["idempotent"] or (last != "unknown" and step["max_retries"])
        if last == "done" or (last and not repeatable):
            self.broken.append(f"{name} ran again after {last}")
        if any(
            self.last.get(other) != "done" for other in [*step.get("depends_on", ()), *parameters]
        ):
            self.broken.append(f"{name} ran before its dependencies")
        if parameters != {source: f"{source}{TRAP}" for source in step["parameters"]}:
            self.broken.append(f"{name} got {parameters}")
        self.calls[name] += 1
        fates = ["done"] * 4 + ["error", "error", "permanent", "unknown"]
        self.last[name] = fate = random.Random(f"{self.seed} {name} {self.calls[name]}").choice(
            fates
        )
        if fate != "done":
            raise ERRORS[fate]
        return f"{name}{TRAP}"


class Promises(PlanTest):
    temp_root = MEMORY

    def test_random_graphs(self):
        for seed in range(150):
            with self.subTest(seed=seed):
                self.check(seed, random.Random(seed))

    def check(self, seed, rng):
        steps = random_steps(rng)
        world, target = World(seed, steps), self.approved(*steps)
        start = target.to_dict()
        if seed % 5 == 0:
            self.planner.save_plan(target, self.folder / f"{seed}.json")
            target = self.folder / f"{seed}.json"
        for _ in range(rng.choice([1, 2, 100])):
            options = {"stop_on_error": rng.random() < 0.5, "max_workers": rng.choice([1, 3])}
            if rng.random() < 0.2:
                outcome = asyncio.run(self.planner.execute_plan_async(target, world, **options))
            else:
                outcome = self.planner.execute_plan(target, world, **options)
            plan, done = outcome.plan, {name for name, fate in world.last.items() if fate == "done"}
            self.assertEqual({s.step_id for s in plan.steps if s.status == "completed"}, done)
            self.assertEqual(
                (outcome.success, plan.status == "completed"), (len(done) == len(steps),) * 2
            )
            self.assertEqual(
                [s.attempts for s in plan.steps], [world.calls[s.step_id] for s in plan.steps]
            )
            if outcome:
                break
            if rng.random() < 0.5:
                self.resolve(
                    target, world, [s for s in plan.steps if s.held or s.status == "unknown"]
                )
        self.resolve(
            target, world, [s for s in plan.steps if world.last.get(s.step_id) == "unknown"]
        )
        back = self.planner.rollback_plan(target, world)
        self.assertEqual((back.success, world.broken), (True, []), back.reason)
        self.assertEqual(world.undone, sorted(world.last, reverse=True))
        fold = Fold(TaskPlan.from_dict(start))
        for event in back.plan.history[start["last_event"] :]:
            fold.apply(event)
        self.assertEqual(fold.plan, back.plan)

    def resolve(self, target, world, steps):
        for open_step in steps:
            self.planner.resolve_step(target, open_step.step_id, done=False)
            del world.last[open_step.step_id]
