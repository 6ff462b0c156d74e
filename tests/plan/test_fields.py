import enum
import random
from pathlib import PurePosixPath

from task_planner import PlanError, PlanFormatError, TaskPlan
from tests.support import PlanTest, step


def nested(depth):
    value = 1
    for _ in range(depth):
        value = {"k": value}
    return value


class ReadingSteps(PlanTest):
    def test_every_problem_is_listed_by_step_and_field(self):
        with self.assertRaises(ValueError) as caught:
            self.pending(
                {"description": "d", "action": " ", "paramters": {}},
                step("a", max_retries="many", depends_on=["b"]),
                step("a", {"when": {1, 2}}, undo={"acton": "x"}),
                "ls",
            )
        self.assertIsInstance(caught.exception, PlanError)
        expected = [
            "Step 1: action must be text that is not empty",
            "Step 1: unknown field 'paramters'; did you mean 'parameters'?",
            "Step 2: max_retries must be a whole number, 0 or more, not 'many'",
            "Step 2: depends_on names 'b', which is no earlier step",
            "Step 3: parameters holds a value of type set",
            "Step 3: undo is not valid: unknown field 'acton'; did you mean 'action'?",
            "Step 3: duplicate step_id 'a'",
            "Step 4: must be a dict",
        ]
        for problem, start in zip(caught.exception.problems, expected, strict=True):
            self.assertTrue(problem.startswith(start), problem)

    def test_wrong_values_are_refused(self):
        loop = []
        loop.append(loop)
        wrong = {
            "max_retries": [True, -1, 1.5, None],
            "timeout": [0, True, float("nan"), "5"],
            "safety_check": ["false", 0],
            "step_id": ["", "a.b", 3, "a\n"],
            "depends_on": ["a", [1]],
            "literal": ["code", 1],
            "expect": [[], {"type": "strin"}],
            "undo": ["none", {}, {"action": "a", "idempotent": "yes"}],
            "parameters": [
                [],
                {1: 2},
                {"x": b""},
                {"x": float("inf")},
                {"x": loop},
                {"x": 10**5000},
            ],
        }
        for field, values in wrong.items():
            for value in values:
                with self.subTest(field), self.assertRaisesRegex(PlanFormatError, field):
                    self.pending({**step("a"), field: value})

    def test_parameters_become_private_json(self):
        colour = enum.Enum("Colour", {"RED": "red"}, type=str).RED
        given = {"pair": (1, [2]), "path": PurePosixPath("/a/b"), "colour": colour}
        plan = self.pending(step("a", given))
        given["pair"][1].clear()
        self.assertEqual(
            repr(plan.steps[0].parameters), "{'pair': [1, [2]], 'path': '/a/b', 'colour': 'red'}"
        )

    def test_a_generated_id_avoids_the_given_ones(self):
        plain = {"description": "d", "action": "a"}
        plan = self.pending(plain, step("step1"), plain)
        self.assertEqual([s.step_id for s in plan.steps], ["step1_2", "step1", "step3"])

    def test_max_retries_defaults_to_0_where_a_repeat_is_unsafe(self):
        plan = self.pending(
            step("fetch"),
            step("send_email"),
            step("a", rollback_possible=False),
            step("delete_file", idempotent=True),
            step("charge_card", max_retries=5),
        )
        self.assertEqual([s.max_retries for s in plan.steps], [3, 0, 0, 3, 5])

    def test_limits(self):
        self.planner.save_plan(self.approved(step("a", nested(100))), self.path)
        self.assertTrue(self.planner.execute_plan(self.path, lambda action, given: given))
        self.assertTrue(
            TaskPlan.from_dict(self.planner.load_plan(self.path).to_dict()).verify_integrity()
        )
        self.assertRaisesRegex(PlanFormatError, "100 deep", self.pending, step("a", nested(101)))
        with self.assertRaisesRegex(PlanFormatError, "1,000,000 steps"):
            self.planner.create_plan("t", "d", [None] * 1_000_001)

    def test_a_damaged_dict_gives_a_plan_error_and_never_another(self):
        plan = self.approved(step("a", {"returns": "/etc"}), step("rm", {"path": "${a.result}"}))
        self.planner.execute_plan(plan, self.executor)
        self.planner.revise_plan(plan, [step("rm", {"path": "${a.result}"})])
        self.planner.approve_plan(plan, expires_in=1000)
        self.assertEqual(self.planner.execute_plan(plan, self.executor).code, "needs_review")
        rng, refused = random.Random(1), 0
        for _ in range(1500):
            data = plan.to_dict()
            holder = rng.choice([data, rng.choice(data["steps"]), rng.choice(data["history"])])
            key = rng.choice(list(holder))
            holder[key] = rng.choice([None, 1, -1, "x", [], [1], {}, {"a": 1}, True, 1.5])
            if rng.random() < 0.2:
                del holder[key]
            try:
                damaged = TaskPlan.from_dict(data)
                self.planner.approve_plan(damaged, seen=self.planner.assess_plan(damaged).digest)
                self.planner.execute_plan(damaged, lambda *_: 1)
                self.planner.revise_plan(damaged, [])
            except PlanError:
                refused += 1
        self.assertGreater(refused, 500)
