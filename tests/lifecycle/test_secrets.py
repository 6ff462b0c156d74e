"""Secret results, where they meet resolving, pauses and rollbacks."""

from tests.support import PlanTest, step, undo
from tests.systems import KILLED


class Secrets(PlanTest):
    def test_an_undo_that_was_resolved_as_done_never_runs_again(self):
        plan = self.approved(step("a", secret=True, undo=undo("a", {"raises": ["error"]})))
        self.planner.execute_plan(plan, self.executor)
        self.planner.rollback_plan(plan, self.executor)
        self.planner.resolve_step(plan, "a", done=True, result="revoked by hand")
        self.assertTrue(self.planner.rollback_plan(plan, self.executor))
        self.assertEqual(self.executor.actions, ["a", "undo_a"])

    def test_resolving_as_not_done_fetches_a_new_one(self):
        plan = self.approved(
            step("login", secret=True), step("b", {"x": "${login.result}", "raises": ["permanent"]})
        )
        self.planner.execute_plan(plan, self.executor)
        self.planner.resolve_step(plan, "login", done=False)
        self.assertTrue(self.planner.execute_plan(plan, self.executor))
        self.assertEqual(self.executor.actions, ["login", "b", "login", "b"])

    def codes_when_the_secret_is(self, command, *values):
        path = self.saved(
            step("login", secret=True, idempotent=True), step("shell", {"command": command})
        )
        codes = []
        for value in values:
            codes.append(self.planner.execute_plan(path, lambda *_, value=value: value).code)
            self.planner.approve_plan(path)
        return codes

    def test_an_approved_pause_covers_no_other_target(self):
        codes = self.codes_when_the_secret_is("rm ${login.result}", "a.txt", "b.txt", "b.txt")
        self.assertEqual(codes, ["needs_review", "needs_review", "completed"])

    def test_but_it_covers_a_new_token_for_the_same_target(self):
        command = "TOKEN=${login.result} rm a.txt"
        codes = self.codes_when_the_secret_is(command, "first-token", "second-token")
        self.assertEqual(codes, ["needs_review", "completed"])

    def test_an_echo_is_not_repeated_unasked_and_is_masked_when_it_is_supplied(self):
        path = self.saved(
            step("login", secret=True),
            step("echo", {"returns": "?t=${login.result}"}, idempotent=True),
            step("b", {"returns": "at ${echo.result}", "raises": ["permanent"]}),
        )
        codes = [self.planner.execute_plan(path, self.executor).code for _ in "12"]
        self.assertEqual(codes, ["failed", "needs_review"])
        self.planner.resolve_step(path, "echo", done=True, result="?t=login done")
        self.assertTrue(self.planner.execute_plan(path, self.executor))
        self.assertEqual(self.executor.actions, ["login", "echo", "b", "b"])
        self.assertNotIn(b"login done", path.read_bytes() + self.journal.read_bytes())

    def test_a_supplied_echo_is_masked_in_a_later_resolved_result_too(self):
        path = self.saved(
            step("login", secret=True),
            step("echo", {"returns": "?t=${login.result}"}),
            step("b", {"raises": ["unknown"]}),
        )
        self.planner.execute_plan(path, self.executor)
        self.planner.resolve_step(path, "echo", done=True, result="?t=login done")
        self.planner.resolve_step(path, "b", done=True, result="at ?t=login done")
        self.assertNotIn(b"login done", path.read_bytes() + self.journal.read_bytes())


KILLED_IN_A_ROLLBACK = """
import os
from task_planner import TaskPlanner
TaskPlanner().rollback_plan("plan.json", lambda *_: os.kill(os.getpid(), 9))
"""


class FetchedForARollback(PlanTest):
    def setUp(self):
        super().setUp()
        self.saved(
            step("vault", secret=True, idempotent=True, undo=undo("vault")),
            step(
                "login",
                {"key": "${vault.result}"},
                secret=True,
                idempotent=True,
                depends_on=[],
                undo="keep",
            ),
            step("vm", undo=undo("vm", {"token": "${login.result}"})),
        )
        self.planner.execute_plan(self.path, self.executor)

    def assertFinishes(self):
        self.assertTrue(self.planner.rollback_plan(self.path, self.executor))
        self.assertEqual(self.executor.actions[3:], ["vault", "login", "undo_vm", "undo_vault"])

    def test_a_fetch_that_fails_is_named_and_undoes_nothing(self):
        outcome = self.planner.rollback_plan(self.path, lambda *_: 1 / 0)
        self.assertIn("; step vault failed (ZeroDivisionError", outcome.reason)
        self.assertFinishes()

    def test_a_fetch_that_is_killed_is_not_taken_for_the_undo(self):
        self.assertEqual(self.python(KILLED_IN_A_ROLLBACK).wait(30), KILLED)
        self.assertEqual(self.planner.load_plan(self.path).history[-2]["type"], "step_unknown")
        self.planner.resolve_step(self.path, "vault", done=False)
        self.assertFinishes()
