"""The part of tests/scenarios.py about secrets, and about results that JSON cannot hold."""

import json
import uuid
from decimal import Decimal

from task_planner import PermanentError, PlanError, TaskPlanner
from tests.support import Scripted, step, undo

PASSWORD = "Zq8xK2mP9vL4nR7tW3yB"
ID = uuid.UUID(int=7)
# A secret stands here and not in a parameter, which the plan would hold.
RESULTS = {
    "order": {"id": ID, "total": Decimal("19.90")},
    "opaque": {"id": b"\xff", "n": 1},
    "twins": {"\ud83d\ude00": 1, "\U0001f600": 2},
    "session": {"token": PASSWORD, "region": "eu-west-1"},
    "dsn": f"postgres://app:{PASSWORD}@db/orders",
    "json": json.dumps({"username": "bob", "password": PASSWORD}),
    "env": f"USER = bob\nPASSWORD = {PASSWORD}\n",
    "bytes": PASSWORD.encode(),
    "mcp": {"isError": True, "content": [{"text": PASSWORD}]},
}
TOKEN = {"token": "${login.result.token}"}


class Vault(Scripted):
    def end(self, action, parameters, earlier):
        if parameters.get("leaks"):
            raise (RuntimeError, PermanentError)[earlier > 0](f"refused for bob/{PASSWORD}")
        result = super().end(action, parameters, earlier)
        return RESULTS.get(parameters.get("gives"), result)


class Secrets:
    def with_vault(self, *steps):
        self.executor, self.events = Vault(self.folder), []
        self.planner.on_event = self.events.append
        return self.placed(*steps)

    def assertNowhere(self, outcome):
        told = [outcome.plan.to_dict(), outcome.reason, self.events]
        self.assertNotIn(PASSWORD, repr(told))
        for path in self.folder.glob("plan*"):
            self.assertNotIn(PASSWORD.encode(), path.read_bytes())

    def in_another_process(self, target):
        """Return the target as a process would find it that has no secret in memory."""
        return target.from_dict(target.to_dict()) if hasattr(target, "steps") else target

    def test_a_uuid_and_a_decimal_reach_the_next_step_and_the_undo(self):
        target = self.with_vault(
            step("a", {"gives": "order"}, undo=undo("a", {"id": "${a.result.id}"})),
            step("b", {"total": "${a.result.total}"}, undo="keep"),
        )
        self.assertTrue(self.drive(target))
        self.assertTrue(self.drive_back(target))
        given = [call["parameters"] for call in self.executor.calls[1:]]
        self.assertEqual(given, [{"total": "19.90"}, {"id": str(ID)}])

    def test_a_person_supplies_a_value_that_was_not_stored(self):
        target = self.with_vault(step("a", {"gives": "opaque"}), step("b", {"x": "${a.result.id}"}))
        self.assertIn("resolve step a as done", self.drive(target).reason)
        with self.assertRaisesRegex(PlanError, "only its result can be supplied"):
            self.planner.resolve_step(target, "a", done=False)
        self.planner.resolve_step(target, "a", done=True, result={"id": "ff"})
        self.assertTrue(self.drive(target))
        self.assertEqual(self.executor.actions, ["a", "b"])
        self.assertEqual(self.executor.calls[1]["parameters"], {"x": "ff"})
        with self.assertRaisesRegex(PlanError, "nothing to resolve"):
            self.planner.resolve_step(target, "a", done=True, result={"id": "other"})

    def test_also_for_an_undo(self):
        target = self.with_vault(
            *(
                step(n, {"gives": "opaque"}, undo=undo(n, {"x": f"${{{n}.result.id}}"}))
                for n in "ab"
            )
        )
        self.drive(target)
        plan = self.planner.resolve_step(target, "b", done=True, result={"id": "second"})
        self.assertEqual(plan.status, "completed")
        self.assertFalse(self.drive_back(target))
        self.planner.resolve_step(target, "a", done=True, result={"id": "first"})
        self.assertTrue(self.drive_back(target))
        given = [call["parameters"] for call in self.executor.calls[2:]]
        self.assertEqual(given, [{"x": "second"}, {"x": "first"}])

    def test_keys_that_json_reads_as_one_are_both_kept(self):
        target = self.with_vault(step("a", {"gives": "twins"}))
        self.assertTrue(self.drive(target))
        self.planner.save_plan(target, copy := self.folder / "copy.json")
        self.assertEqual(list(TaskPlanner().load_plan(copy).steps[0].result.values()), [1, 2])

    def test_a_harmless_field_of_a_secret_costs_no_later_id(self):
        target = self.with_vault(
            step("login", {"gives": "session"}, secret=True, undo="keep"),
            step("vm", {"returns": "vm:eu-west-1:42"}, undo=undo("vm", {"id": "${vm.result}"})),
        )
        self.drive(target)
        self.assertTrue(self.drive_back(self.in_another_process(target)))
        self.assertEqual(self.executor.calls[-1]["parameters"], {"id": "vm:eu-west-1:42"})

    def test_a_part_of_a_secret_is_masked_in_a_later_error(self):
        for kind in ("dsn", "json", "env", "bytes"):
            for path in self.folder.glob("plan.json*"):
                path.unlink()
            target = self.with_vault(
                step("a", {"gives": kind}, secret=True), step(kind, {"leaks": True})
            )
            outcome = self.drive(target)
            self.assertEqual(outcome.results[1]["error"], "PermanentError: refused for bob/••••")
            self.assertNowhere(outcome)

    def test_a_secret_steps_own_error_is_withheld(self):
        target = self.with_vault(
            step("a", {"leaks": True}, secret=True, depends_on=[]),
            step("b", {"gives": "mcp"}, secret=True, depends_on=[]),
        )
        outcome = self.drive(target, stop_on_error=False)
        self.assertEqual([row["attempts"] for row in outcome.results], [2, 1])
        self.assertIn("PermanentError (the message is withheld", outcome.reason)
        self.assertNowhere(outcome)

    def test_a_credential_is_not_echoed_into_events_reasons_or_logs(self):
        target = self.with_vault(
            step("a", {"password": PASSWORD, "returns": [f"as {PASSWORD}"]}),
            step("b", {"leaks": True}),
        )
        with self.assertLogs("task_planner", "INFO") as logs:
            outcome = self.drive(target)
        self.assertIn("bob/••••", outcome.reason)
        self.assertNotIn(PASSWORD, repr([self.events, outcome.reason, logs.output]))
        self.assertEqual(outcome.plan.steps[0].result, [f"as {PASSWORD}"])

    def after_a_run_with_a_login(self, **fields):
        target = self.with_vault(
            step("login", {"gives": "session"}, secret=True, undo="keep", **fields),
            step("vm", TOKEN, undo=undo("vm", TOKEN)),
        )
        self.assertTrue(self.drive(target))
        return self.in_another_process(target)

    def test_a_rollback_fetches_a_secret_again_if_that_is_idempotent(self):
        target = self.after_a_run_with_a_login(idempotent=True)
        self.assertTrue(outcome := self.drive_back(target))
        self.assertEqual(self.executor.actions, ["login", "vm", "login", "undo_vm"])
        self.assertEqual(self.executor.calls[-1]["parameters"], {"token": PASSWORD})
        self.assertNowhere(outcome)

    def test_otherwise_it_does_not_begin_until_a_person_decides(self):
        target = self.after_a_run_with_a_login()
        outcome = self.drive_back(target)
        self.assertRefused(outcome, "needs_review")
        self.assertEqual(outcome.plan.status, "completed")
        self.planner.resolve_step(target, "login", done=False)
        self.assertTrue(self.drive_back(target))
        self.assertEqual(self.executor.actions, ["login", "vm", "login", "undo_vm"])

    def test_or_supplies_the_secret(self):
        target = self.after_a_run_with_a_login()
        self.planner.resolve_step(target, "login", done=True, result={"token": PASSWORD})
        self.assertTrue(outcome := self.drive_back(target))
        self.assertEqual(self.executor.actions, ["login", "vm", "undo_vm"])
        self.assertNowhere(outcome)
