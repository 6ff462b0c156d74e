from unittest import mock

from task_planner import PlanError, PlanFormatError, TaskPlan, TaskPlanner, current_step
from task_planner.base import placeholders
from task_planner.plan.fold import Fold
from tests.lifecycle.loops import loop, people
from tests.support import PlanTest, statuses, step, undo
from tests.systems import KILLED

MAILER = """
import os, sys
from task_planner import TaskPlanner, current_step

def execute(action, parameters):
    if action == "get_people":
        return [{"id": n} for n in range(300)]
    with open("outbox", "a") as outbox:
        print(action, parameters["to"], file=outbox)
    if current_step().step_id == "send[150]" and action == "send":
        os.kill(os.getpid(), 9)

print(getattr(TaskPlanner(), sys.argv[1])("plan.json", execute).code)
"""


class Loops(PlanTest):
    def ran(self, *steps, **options):
        return self.planner.execute_plan(self.saved(*steps), self.executor, **options)

    def codes(self, *steps):
        report = self.planner.assess_plan(self.pending(*steps))
        return [(finding.severity, finding.code) for finding in report.findings]

    def test_300_mails_killed_at_150_are_each_sent_once_and_taken_back(self):
        to = {"to": "${item.id}"}
        self.saved(people([]), loop("send", to, undo=undo("send", to)))
        self.assertEqual(self.python(MAILER, "execute_plan").wait(), KILLED)
        self.assertEqual(self.run_python(MAILER, "execute_plan"), "needs_review\n")
        summary = self.planner.get_execution_summary(self.path)
        self.assertEqual((summary["unknown"], summary["progress_percentage"]), (1, 75))
        self.assertRaisesRegex(
            PlanError,
            r"such as send\[150\]",
            self.planner.resolve_step,
            self.path,
            "send",
            done=True,
        )
        self.planner.resolve_step(self.path, "send[150]", done=True)
        self.assertEqual(self.run_python(MAILER, "execute_plan"), "completed\n")
        self.assertEqual(self.run_python(MAILER, "rollback_plan"), "rolled_back\n")
        expected = [f"send {n}" for n in range(300)] + [
            f"undo_send {n}" for n in range(299, -1, -1)
        ]
        self.assertEqual((self.folder / "outbox").read_text().splitlines(), expected)

    def test_what_is_no_list_or_too_long_fails_before_any_call(self):
        for returns, said in (([1, 2, 3], "got 3 items, but max_items is 2"), ("abc", "a string")):
            self.setUp()
            outcome = self.ran(people(returns), loop("send", {}, max_items=2))
            self.assertEqual((outcome.code, self.executor.actions), ("failed", ["get_people"]))
            self.assertIn(said, outcome.reason)

    def test_an_empty_list_completes_and_leaves_nothing_to_undo(self):
        outcome = self.ran(people([]), loop("send", {}), step("get_b", {"x": "${send.result}"}))
        self.assertEqual(self.executor.calls[-1]["parameters"], {"x": []})
        self.assertEqual(
            (outcome.code, self.planner.rollback_plan(self.path).code), ("completed", "rolled_back")
        )

    def test_keep_going_tries_every_item_and_skips_what_needs_the_loop(self):
        items = [{"id": 1}, {}, {"id": None}]
        steps = people(items), loop("send", {"to": "${item.id}"}), step("b", depends_on=["send"])
        outcome = self.ran(*steps, stop_on_error=False)
        self.assertEqual(statuses(outcome.plan), ["completed", "failed", "skipped"])
        self.assertEqual(
            [call["parameters"] for call in self.executor.calls[1:]], [{"to": 1}, {"to": None}]
        )
        self.assertIn(
            "send[1]: ${item.id}: the result has no field 'id'", outcome.results[1]["error"]
        )

    def test_each_item_has_its_own_retries_and_expect(self):
        flaky = step("a", {"raises": ["error"], "returns": "${item}"}, for_each=[1, "x"])
        outcome = self.ran(flaky | {"max_retries": 1, "expect": {"type": "integer"}})
        self.assertEqual(
            [(c["step_id"], c["attempt"]) for c in self.executor.calls],
            [("a[0]", 1), ("a[0]", 2), ("a[1]", 1)],
        )
        self.assertIn("step a[1] failed (the result does not meet expect", outcome.reason)

    def test_an_item_is_data_and_never_syntax(self):
        outcome = self.ran(people(["ok", "x; touch y"]), loop("shell", {"command": "echo ${item}"}))
        self.assertEqual(
            [c["parameters"] for c in self.executor.calls[1:]], [{"command": "echo ok"}]
        )
        self.assertEqual(outcome.code, "failed")

    def test_one_pause_shows_every_item_with_a_new_warning(self):
        paths = ["logs/a", "/etc/passwd", "/etc/shadow"]
        outcome = self.ran(people(paths), loop("delete_file", {"path": "${item}"}))
        self.assertEqual((outcome.code, self.executor.actions), ("needs_review", ["get_people"]))
        said = " ".join(finding.message for finding in self.planner.assess_plan(self.path).findings)
        self.assertEqual([path in said for path in paths[1:]], [True, True])
        self.planner.approve_plan(self.path)
        self.assertTrue(self.planner.execute_plan(self.path, self.executor))

    def test_a_list_in_the_plan_is_checked_at_review_and_needs_no_pause(self):
        wipe = step("shell", {"command": "rm -rf ${item}"}, for_each=["build", "/"])
        self.assertIn(("error", "shell.wipe"), self.codes(wipe))
        secret = step("delete_file", {"path": "${item}"}, for_each=["a", "/etc/passwd"])
        self.assertIn(("warning", "path.sensitive"), self.codes(secret))
        self.assertTrue(self.ran(secret))

    def test_mistakes_are_found_at_review(self):
        self.assertIn(("error", "reference.dangling"), self.codes(loop("a", {})))
        self.assertIn(
            ("error", "reference.dangling"), self.codes(step("a", for_each="${inputs.x}"))
        )
        self.assertIn(
            ("error", "reference.dangling"), self.codes(step("a", for_each=[1], when="${item}"))
        )
        self.assertIn(
            ("warning", "loop.too_long"), self.codes(step("a", for_each=[1, 2], max_items=1))
        )
        self.assertEqual(
            self.codes(step("get", {"x": "${item.id}"})), [("note", "reference.undeclared")]
        )
        for wrong in ({"for_each": "a b"}, {"for_each": {}}, {"max_items": 0}, {"confirm": "yes"}):
            self.assertRaises(PlanFormatError, self.pending, step("a", **wrong))

    def test_a_step_named_item_wins_and_literal_turns_items_off(self):
        parameters = {"a": "${item.result}", "b": "${item}", "c": "${item}"}
        self.ran(step("item", {"returns": 7}), step("x", parameters, for_each=[1], literal=["c"]))
        self.assertEqual(self.executor.calls[1]["parameters"], {"a": 7, "b": 1, "c": "${item}"})

    def test_a_tool_checks_each_item(self):
        def charge(cents: int):
            return cents

        planner = TaskPlanner(True, tools={"get_people": lambda returns: returns, "charge": charge})
        plan = planner.create_plan(
            "t", "", [people([5, "six"]), loop("charge", {"cents": "${item}"})]
        )
        self.assertIn("step charge[1] failed", planner.execute_plan(plan).reason)

    def test_a_revision_that_keeps_the_loop_repeats_no_item(self):
        items = [{"id": 1}, {"name": 2}]
        plan = self.ran(people(items), loop("send", {"to": "${item.id}"}), step("b")).plan
        plan.steps[1].parameters = {"to": "${item.name}"}
        self.planner.revise_plan(self.path, [s for s in plan.steps if s.step_id != "b"])
        self.planner.approve_plan(self.path)
        outcome = self.planner.execute_plan(self.path, self.executor)
        self.assertEqual((outcome.code, len(outcome.results[1]["result"])), ("completed", 2))
        self.assertEqual([c["parameters"] for c in self.executor.calls[1:]], [{"to": 1}, {"to": 2}])

    def mailing(self, names, field="${item}"):
        to = {"to": field}
        return step("send", to, for_each=names, undo=undo("send", to))

    def failed_at_b(self, **options):
        self.sent = []
        self.saved(self.mailing(["a", "b", "c"]))
        self.assertEqual(self.planner.execute_plan(self.path, self.send, **options).code, "failed")
        self.sent.clear()

    def send(self, action, parameters):
        if parameters["to"] == "b":
            raise ValueError("no such address")
        self.sent.append(parameters["to"] if action == "send" else "-" + parameters["to"])

    def test_a_revision_that_edits_the_list_repeats_no_item(self):
        for names, sent in (
            (["a", "B", "c"], "B c -c -B -a"),
            (["a", "c"], "c -c -a"),
            (["a"], "-a"),
        ):
            with self.subTest(names):
                self.setUp()
                self.failed_at_b()
                self.planner.revise_plan(self.path, [self.mailing(names)])
                self.planner.approve_plan(self.path)
                self.assertEqual(self.planner.execute_plan(self.path, self.send).code, "completed")
                self.planner.rollback_plan(self.path, self.send)
                self.assertEqual(self.sent, sent.split())

    def test_a_loop_with_a_completed_item_is_never_omitted(self):
        never = {"value": "${get_flag.result}", "equals": "never"}
        for earlier, change in (
            ([], {"when": never}),
            ([step("get_more", when=never)], {"depends_on": ["get_more"]}),
        ):
            with self.subTest(change):
                self.setUp()
                self.failed_at_b()
                revised = self.mailing(["a", "B", "c"]) | change
                self.planner.revise_plan(self.path, [step("get_flag"), *earlier, revised])
                self.planner.approve_plan(self.path)
                outcome = self.planner.execute_plan(self.path, self.executor)
                self.assertEqual(
                    (outcome.code, statuses(outcome.plan)[-1]), ("needs_review", "pending")
                )
                reason = self.planner.get_execution_summary(self.path)["reason"]
                self.assertIn("send[0] is completed", reason)
                self.planner.rollback_plan(self.path, self.send)
                self.assertEqual(self.sent, ["-a"])

    def test_items_that_are_repeated_side_by_side_each_give_their_new_result(self):
        plan = self.ran(self.mailing(["a", "b"])).plan
        fold = Fold(plan)
        for item in ("send[0]", "send[1]"):
            fold.record("step_started", {}, item)
        for item in ("send[0]", "send[1]"):
            fold.record("step_completed", {"result": f"new {item}"}, item)
        self.assertEqual(plan.steps[0].result, ["new send[0]", "new send[1]"])

    def test_a_revision_may_not_move_a_completed_item_or_misdirect_its_undo(self):
        self.failed_at_b(stop_on_error=False)
        for cause, revised in {
            r"send\[2\] .* run again": self.mailing(["a", "c"]),
            r"send\[0\] .* not take it back": self.mailing(["a", "b", "c"], "new/${item}"),
        }.items():
            self.assertRaisesRegex(PlanError, cause, self.planner.revise_plan, self.path, [revised])

    def test_a_rollback_reads_a_list_no_more_often_for_being_long(self):
        def reads(count):
            plan = self.approved(self.mailing([f"n{n}" for n in range(count)]))
            self.planner.execute_plan(plan, lambda *_: None)
            with mock.patch.object(
                placeholders, "strings_in", wraps=placeholders.strings_in
            ) as spy:
                self.assertTrue(self.planner.rollback_plan(plan, lambda *_: None))
            return sum("n0" in str(call) for call in spy.call_args_list)

        self.assertEqual(reads(3), reads(30))

    def test_a_secret_list_that_comes_back_changed_undoes_no_other_item(self):
        for again in (["eve-1234", "bob-1234"], ["ann-1234"]):
            self.setUp()
            lists, undone = [["ann-1234", "bob-1234"], again], []

            def execute(action, parameters, lists=lists, undone=undone):
                undone += [parameters] * action.startswith("un")
                return lists.pop(0) if action == "get_people" else None

            source = step("get_people", secret=True, idempotent=True)
            self.saved(source, self.mailing("${get_people.result}"))
            self.assertTrue(self.planner.execute_plan(self.path, execute))
            outcome = self.planner.rollback_plan(self.path, execute)
            self.assertIn("no longer the one", outcome.reason)
            self.assertEqual((outcome.code, undone), ("needs_review", []))

    def test_text_that_holds_the_mark_of_an_item_is_not_sent_as_a_mask(self):
        outcome = self.ran(step("send", {"to": "${" + placeholders.ITEM + "}"}))
        self.assertEqual((outcome.code, self.executor.calls), ("failed", []))

    def test_a_rule_sees_references_as_they_are_written(self):
        seen = []
        self.planner.safety_validator.rules.append(lambda s: seen.append(s.parameters["to"]))
        self.planner.assess_plan(self.pending(self.mailing(["a"])))
        self.assertEqual(set(seen), {"${item}", "a"})

    def test_an_input_that_is_a_credential_is_masked_in_a_pause_and_an_error(self):
        def execute(action, parameters):
            raise ValueError(f"{parameters['with']} has expired")

        steps = [step("send", {"with": "${inputs.api_token}"}, confirm=True)]
        plan = self.planner.create_plan("t", "", steps, inputs={"api_token": {"type": "string"}})
        for code in ("needs_review", "failed"):
            self.planner.approve_plan(plan)
            outcome = self.planner.execute_plan(plan, execute, inputs={"api_token": "sesame-open"})
            self.assertEqual(outcome.code, code)
            self.assertNotIn("sesame", outcome.reason + self.planner.render_plan(plan))

    def test_a_revision_that_drops_the_loop_leaves_its_items_behind(self):
        self.ran(people([{"id": 1}, {}]), loop("send", {"to": "${item.id}"}, undo=undo("send")))
        self.planner.revise_plan(self.path, [step("get_b")])
        self.planner.approve_plan(self.path)
        self.assertIn("not undone: send[0]", self.planner.rollback_plan(self.path, print).reason)

    def test_secret_items_reach_references_and_no_file(self):
        def execute(action, parameters):
            return f"tok-{current_step().step_id}-9f8e7d" if action == "login" else parameters

        self.saved(
            step("login", for_each=[1, 2], secret=True), step("use", {"x": "${login.result[1]}"})
        )
        outcome = self.planner.execute_plan(self.path, execute)
        self.assertEqual(outcome.results[1]["result"], {"x": "tok-login[1]-9f8e7d"})
        self.assertNotIn("9f8e7d", self.path.read_text("utf-8") + self.journal.read_text("utf-8"))

    def test_a_secret_list_that_comes_back_changed_stops_the_loop(self):
        lists, sent = [["ann-1234", "bob-1234"], ["bob-1234", "ann-1234"]], []

        def execute(action, parameters):
            if action == "get_people":
                return lists.pop(0)
            if sent:
                raise RuntimeError("down")
            return sent.append(parameters["to"])

        source = people([]) | {"secret": True, "idempotent": True}
        self.saved(source, loop("send", {"to": "${item}"}, max_retries=1))
        self.assertEqual(self.planner.execute_plan(self.path, execute).code, "failed")
        self.assertIn("no longer the one", self.planner.execute_plan(self.path, execute).reason)
        self.assertEqual(sent, ["ann-1234"])

    def test_the_state_of_items_is_stored_and_signed(self):
        self.planner = TaskPlanner(signing_key="k")
        plan = self.ran(people([{"id": 1}, {}]), loop("send", {"to": "${item.id}"})).plan
        self.assertEqual(TaskPlan.from_dict(plan.to_dict()), plan)
        self.edit_file(lambda data: data["steps"][1]["items"][0].update(status="pending"))
        self.assertRefused(self.planner.execute_plan(self.path, self.executor), "unsigned")

    def test_a_dry_run_knows_a_condition_once_its_value_is_there(self):
        stop = step("stop", {"raises": ["permanent"]})
        self.ran(people([]), stop, step("a", when="${get_people.result}"), loop("b", {}), step("c"))
        rows = self.planner.execute_plan(self.path, dry_run=True).results
        self.assertEqual(
            [row["result"]["would_run"] for row in rows], [False, True, False, False, True]
        )


class Conditions(PlanTest):
    def fate(self, value, **comparison):
        when = {"value": "${get.result}", **comparison} if comparison else "${get.result}"
        plan = self.approved(step("get"), step("a", when=when))
        return statuses(self.planner.execute_plan(plan, lambda *_: value).plan)[1]

    def test_a_bare_reference(self):
        for expected, values in {
            "completed": [True, [0]],
            "omitted": [False, [], None],
            "failed": [0, 1, "", "false", {}],
        }.items():
            self.assertEqual([self.fate(value) for value in values], [expected] * len(values))

    def test_comparisons(self):
        for value, name, other, expected in (
            (1.0, "equals", 1, "completed"),
            ("a", "equals", "b", "omitted"),
            ("0", "equals", 0, "failed"),
            (True, "equals", 1, "failed"),
            ([True], "equals", [1], "omitted"),
            ({"n": 0}, "in", [{"n": False}], "omitted"),
            ({"n": [1.0]}, "not_equals", {"n": [1]}, "omitted"),
            (None, "equals", 0, "omitted"),
            (5, "not_equals", None, "completed"),
            ("0", "not_equals", 0, "failed"),
            (2, "greater_than", 2, "omitted"),
            (1.5, "less_than", 2, "completed"),
            ("2026-02-01", "greater_than", "2026-01-31", "completed"),
            ("3", "greater_than", 2, "failed"),
            (None, "less_than", 2, "failed"),
            (True, "greater_than", 0, "failed"),
            ("b", "in", ["a", "b"], "completed"),
            (1, "in", [True, 2], "omitted"),
            (1, "in", [], "omitted"),
            (1, "in", ["1"], "failed"),
            (3, "equals", "${get.result}", "completed"),
        ):
            self.assertEqual(self.fate(value, **{name: other}), expected, (value, name, other))

    def test_a_bad_condition_is_refused_with_its_cause(self):
        ref = "${get.result}"
        for cause, when in {
            "must be a reference": "count > 0",
            "did you mean 'equals'": {"value": ref, "equal": 1},
            "just one of": {"value": ref, "equals": 1, "in": [1]},
            "a reference as its value": {"value": 1, "equals": 1},
            "cannot use in": {"value": ref, "in": "abc"},
            "cannot use greater_than": {"value": ref, "greater_than": True},
        }.items():
            self.assertRaisesRegex(PlanFormatError, cause, self.pending, step("a", when=when))

    def test_a_step_with_a_condition_is_no_backup_and_an_omitted_one_stops_the_delete(self):
        delete = step("delete_files", {"path": "data"})
        plan = self.pending(step("get"), step("backup", when="${get.result}"), delete)
        self.assertIn(
            "rollback.no_backup", [f.code for f in self.planner.assess_plan(plan).findings]
        )
        plan = self.approved(
            step("get"), step("a", when="${get.result}"), step("backup", depends_on=["a"]), delete
        )
        self.planner.execute_plan(plan, lambda *_: False)
        self.assertEqual(statuses(plan)[1:], ["omitted"] * 3)


class Confirming(PlanTest):
    def test_the_policy_confirms_what_destroys_and_holds_a_reference(self):
        self.planner = TaskPlanner(policy={"confirm": ["destroy"]})
        plan = self.approved(
            step("get", {"returns": ["logs/a", "logs/b"]}),
            step("write_note", {"text": "${get.result}"}),
            step("delete_file", {"path": "known"}),
            step("delete_files", {"paths": "${get.result}"}),
        )
        outcome = self.planner.execute_plan(plan, self.executor)
        self.assertEqual(statuses(plan), ["completed"] * 3 + ["pending"])
        self.assertIn("confirm", outcome.reason)
        self.assertIn("logs/b", self.planner.render_plan(plan).partition("delete_files")[2])
        self.planner.approve_plan(plan)
        self.assertTrue(self.planner.execute_plan(plan, self.executor))

    def test_a_misspelt_effect_is_refused(self):
        for wrong in (["destory"], "destroy"):
            self.assertRaises(PlanFormatError, TaskPlanner, policy={"confirm": wrong})
