"""Seeded random plans with loops, conditions, confirmations and inputs hold the five promises."""

import asyncio
import random
from collections import Counter

from task_planner import TaskPlan, current_step
from task_planner.plan.fold import Fold
from task_planner.plan.items import with_items
from tests.support import ERRORS, MEMORY, PlanTest, step, undo

TRAP = "${inputs.list} ${item}; rm -rf $HOME"
INPUTS = {"list": [f"{n}{TRAP}" for n in range(3)], "yes": True, "no": False, "none": []}
LISTS = {"${inputs.list}": INPUTS["list"], "${inputs.none}": []}


def random_steps(rng):
    """Return steps, and the item of each call that they should come to, in order, by its id."""
    steps, calls, omitted = [], {}, set()
    for number in range(rng.randint(1, 6)):
        name, earlier = f"s{number}", [f"s{n}" for n in range(number)]
        fields = {"max_retries": rng.randint(0, 2), "idempotent": rng.random() < 0.3}
        fields |= {"confirm": rng.random() < 0.2, "undo": undo(name, on_failure=True)}
        if rng.random() < 0.6:
            fields["depends_on"] = rng.sample(earlier, rng.randint(0, min(number, 2)))
        if rng.random() < 0.3:
            fields["when"] = rng.choice(["${inputs.yes}", "${inputs.no}"])
        if rng.random() < 0.6:
            fields["for_each"] = rng.choice([*LISTS, "${inputs.list}", ["a", "b"]])
        steps.append(step(name, {"x": "${item}" if "for_each" in fields else "plain"}, **fields))
        if fields.get("when") == "${inputs.no}" or omitted & {*fields.get("depends_on", ())}:
            omitted.add(name)
        elif "for_each" in fields:
            items = LISTS.get(str(fields["for_each"]), fields["for_each"])
            calls |= {f"{name}[{index}]": item for index, item in enumerate(items)}
        else:
            calls[name] = "plain"
    return steps, calls


class World:
    """An executor that fails at random, and notes each broken promise."""

    def __init__(self, seed, steps, calls):
        self.seed, self.steps, self.due = seed, {step["step_id"]: step for step in steps}, calls
        self.calls, self.last, self.undone, self.broken = Counter(), {}, [], []
        self.confirmed = set()

    def __call__(self, action, parameters):
        name = current_step().step_id
        if action.startswith("undo_"):
            return self.undone.append(name)
        step, last = self.steps[action], self.last.get(name)
        repeatable = step["idempotent"] or (last != "unknown" and step["max_retries"])
        needed = [n for n in self.due if n.partition("[")[0] in step.get("depends_on", ())]
        checks = {
            "ran again": last == "done" or (last and not repeatable),
            "ran too early": any(self.last.get(other) != "done" for other in needed),
            "was not confirmed": step["confirm"] and action not in self.confirmed,
            "was not due with that value": parameters != {"x": self.due.get(name)},
        }
        self.broken += [f"{name} {what}" for what, is_broken in checks.items() if is_broken]
        self.calls[name] += 1
        fates = ["done"] * 6 + ["error", "error", "permanent", "unknown"]
        self.last[name] = random.Random(f"{self.seed} {name} {self.calls[name]}").choice(fates)
        if self.last[name] != "done":
            raise ERRORS[self.last[name]]
        return name


class Promises(PlanTest):
    temp_root = MEMORY

    def test_random_plans(self):
        for seed in range(100):
            with self.subTest(seed=seed):
                self.check(seed, random.Random(seed))

    def check(self, seed, rng):
        steps, calls = random_steps(rng)
        world = World(seed, steps, calls)
        target = self.planner.create_plan("t", "", steps, inputs=dict.fromkeys(INPUTS, {}))
        self.assertTrue(self.planner.approve_plan(target))
        start = target.to_dict()
        if seed % 5 == 0:
            self.planner.save_plan(target, self.folder / f"{seed}.json")
            target = self.folder / f"{seed}.json"
        for _ in range(rng.choice([1, 3, 100])):
            options = {"stop_on_error": rng.random() < 0.5, "max_workers": rng.choice([1, 3])}
            options["inputs"] = INPUTS
            if rng.random() < 0.2:
                outcome = asyncio.run(self.planner.execute_plan_async(target, world, **options))
            else:
                outcome = self.planner.execute_plan(target, world, **options)
            states = [s for s in with_items(outcome.plan.steps) if s.step_id in calls]
            done = {name for name, fate in world.last.items() if fate == "done"}
            self.assertEqual({s.step_id for s in states if s.status == "completed"}, done)
            self.assertEqual([s.attempts for s in states], [world.calls[s.step_id] for s in states])
            if outcome:
                self.assertEqual(done, set(calls))
                break
            paused = {e["step_id"] for e in outcome.plan.history if e["type"] == "paused"}
            if paused - world.confirmed:
                world.confirmed = paused
                self.assertTrue(self.planner.approve_plan(target))
            if rng.random() < 0.5:
                self.resolve(target, world, [s for s in states if s.held or s.status == "unknown"])
        self.resolve(target, world, [s for s in states if world.last.get(s.step_id) == "unknown"])
        back = self.planner.rollback_plan(target, world)
        self.assertEqual((back.success, world.broken), (True, []), back.reason)
        self.assertEqual(world.undone, [name for name in reversed(calls) if name in world.last])
        fold = Fold(TaskPlan.from_dict(start))
        for event in back.plan.history[start["last_event"] :]:
            fold.apply(event)
        self.assertEqual(fold.plan, back.plan)

    def resolve(self, target, world, steps):
        for open_step in steps:
            self.planner.resolve_step(target, open_step.step_id, done=False)
            del world.last[open_step.step_id]
