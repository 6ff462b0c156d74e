from task_planner import PermanentError, TaskPlanner
from tests.support import step

from .support import BROKEN, SolveTest, steps


def edit(name, text):
    return step(name, {"text": text}, action="edit")


def again(name, **fields):
    return step(f"{name}_again", action=name, **fields)


class InMemory(SolveTest):
    def assertSentBack(self, first, replan, twin):
        """The replan goes back, naming `twin`, and nothing of it runs."""
        solution = self.solve(steps(*first, BROKEN), steps(*replan), {"cannot": "No."})
        self.assertEnded(solution, "gave_up", "", [s["action"] for s in (*first, BROKEN)])
        self.assertRegex(self.prompt(2), f'same call as {twin},.*"repeat": true')

    def test_a_second_build_is_neither_dropped_nor_run_in_silence(self):
        first = steps(edit("bad", "broken"), step("build"), BROKEN, step("deploy"))
        replans = [
            steps(edit("good", "fixed"), again("build", **said), step("deploy"))
            for said in ({}, {"repeat": True})
        ]
        solution = self.solve(first, *replans, "Done.")
        self.assertEqual(self.executor.actions[3:], ["edit", "build", "deploy"])
        self.assertIn("same call as build", self.prompt(2))
        self.assertEqual(self.told("replan.repeat"), [[], ["build_again"]])
        self.assertIn("REPEATS A COMPLETED STEP", solution.plan.steps[3].description)

    def test_a_restated_head_is_left_out_and_the_approver_is_told(self):
        send = step("send", {"text": "${first.result}"})
        spelled_out = step("again", {"text": "first done"}, action="send")
        fix = step("fix", {"with": "${again.result}"}, depends_on=["again"])
        replan = steps(step("first"), spelled_out, fix)
        self.assertTrue(self.solve(steps(step("first"), send, BROKEN), replan, "Done."))
        self.assertEqual(self.executor.actions, ["first", "send", "broken", "fix"])
        self.assertEqual(self.executor.calls[-1]["parameters"], {"with": "send done"})
        self.assertEqual(self.told("replan.restated"), [[], ["first", "send"]])
        self.assertRegex(self.shown[1][0].steps[2].description, "restated first.*send")

    def test_a_head_that_asks_for_a_repeat_gets_it(self):
        replan = steps(step("send", repeat=True))
        self.assertTrue(self.solve(steps(step("send"), BROKEN), replan, "Done."))
        self.assertEqual(self.executor.actions, ["send", "broken", "send"])
        self.assertEqual(self.told("replan.repeat"), [[], ["send_2"]])

    def test_a_call_is_restated_only_once(self):
        self.assertSentBack([step("send")], [step("send"), again("send"), step("fix")], "send")

    def test_a_return_to_an_overwritten_state_is_no_mere_restatement(self):
        first = [edit("old", "a"), step("build"), edit("new", "b")]
        self.assertSentBack(first, [*first[:2], step("deploy")], "old")

    def test_nor_is_a_call_under_a_new_id_after_other_changes(self):
        self.assertSentBack([step("build"), step("fix")], [again("build"), step("ship")], "build")

    def test_nor_one_that_names_nothing_after_any_other_change(self):
        first = [step("build"), edit("good", "fixed")]
        self.assertSentBack(first, [step("build"), step("deploy")], "build")

    def test_nor_one_from_a_round_before_the_latest_change(self):
        build = step("build", {"target": "app"})
        ship = [steps(build | said, step("deploy")) for said in ({}, {"repeat": True})]
        self.assertTrue(self.solve(steps(build), steps(edit("good", "b")), *ship, "Done."))
        self.assertEqual(self.executor.actions, ["build", "edit", "build", "deploy"])

    def test_nor_one_whose_old_result_would_be_used_after_a_change(self):
        use = step("report", {"count": "${tally.result}"})
        self.assertSentBack([step("tally"), step("fix")], [step("tally"), use], "tally")

    def test_a_default_that_is_spelled_out_makes_no_other_call(self):
        def send(to: str = "ops"): ...

        self.planner = TaskPlanner(tools=[send, {"name": "fix"}, {"type": "broken"}], backoff=0)
        spelled_out = step("again", {"to": "ops"}, action="send")
        self.assertSentBack([step("send")], [step("fix"), spelled_out], "send")

    def test_a_read_always_runs_again_and_references_get_its_new_result(self):
        values = iter(range(100))
        self.execute = lambda a, p: next(values) if a == "get_size" else self.executor(a, p)
        use = step("report", {"size": "${get_size.result}"})
        for number, read in enumerate((step("get_size"), {"action": "get_size"})):
            self.path = self.folder / f"{number}.json"
            first = steps(step("get_size"), step("grow"))
            self.assertTrue(self.solve(first, steps(read, use), "Done."))
            self.assertEqual(self.executor.calls[-1]["parameters"], {"size": 2 * number + 1})
            self.assertEqual(self.told("replan.repeat") + self.told("replan.restated"), [[]] * 4)

    def test_so_does_an_idempotent_call(self):
        self.planner = TaskPlanner(tools=[{"name": "put", "annotations": {"idempotentHint": True}}])
        self.assertTrue(self.solve(*[steps(step("put"))] * 3, "Done."))
        self.assertEqual(self.executor.actions, ["put"] * 3)

    def test_a_call_that_was_planned_twice_is_still_owed_once(self):
        first = steps(step("send"), BROKEN, step("twice", action="send"))
        replans = [steps(*[{"action": "send"}] * count) for count in (3, 2)]
        self.assertTrue(self.solve(first, *replans, "Done."))
        self.assertEqual(self.executor.actions, ["send", "broken", "send"])
        self.assertEqual(list(map(len, self.told("replan.repeat"))), [0, 1])

    def test_a_replan_of_completed_steps_alone_is_sent_back(self):
        replies = steps(step("first"), BROKEN), steps(step("first")), steps(step("fix")), "Done."
        self.assertTrue(self.solve(*replies))
        self.assertIn("have completed", self.prompt(2))

    def test_a_new_step_under_an_old_id_is_new(self):
        replan = steps(step("first", action="fix"), step("last", {"with": "${first.result}"}))
        self.assertTrue(self.solve(steps(step("first"), BROKEN), replan, "Done."))
        self.assertEqual(self.executor.actions, ["first", "broken", "fix", "last"])
        self.assertEqual(self.executor.calls[-1]["parameters"], {"with": "fix done"})

    def test_the_approver_is_told_of_a_repeat_that_is_not_safe(self):
        pay = step("send_payment", {"raises": ["error"]})
        replies = steps(pay), steps(step("other")), steps(pay | {"step_id": "retry"})
        solution = self.solve(*replies, verdicts=[True, "Pay after all", False])
        self.assertEnded(solution, "rejected", "", ["send_payment"])
        self.assertIn("may have taken effect", self.prompt(1))
        warned = [
            [f.step_id for f in r.findings if f.code == "replan.repeat"] for _, r in self.shown
        ]
        self.assertEqual(warned, [[], [], ["retry"]])
        self.assertIn("REPEATS A FAILED STEP", solution.plan.steps[0].description)


class Loops(SolveTest):
    PEOPLE = step("get_people", {"returns": [{"to": "a"}, {"to": "b"}, {"to": "c"}]})
    MAIL = step("mail", {"to": "${item.to}"}, action="send", for_each="${get_people.result}")

    def after_a_failure_at_b(self, *replans):
        """Return who was sent to, from the first revision on."""
        sent = []

        def execute(action, parameters):
            if action != "send":
                return self.executor(action, parameters)
            sent.append(parameters["to"])
            if sent == ["a", "b"]:
                raise PermanentError("the mailbox is full")
            return "sent"

        self.execute = execute
        self.solution = self.solve(steps(self.PEOPLE, self.MAIL), *replans, "Done.")
        return "".join(sent)

    def test_the_same_loop_goes_on_after_its_completed_items(self):
        self.assertEqual(self.after_a_failure_at_b(steps(step("fix"), self.MAIL)), "abbc")
        self.assertRegex(self.prompt(1), r"for_each.*completed items: \[0\]")
        self.assertNotIn("has completed", str(self.shown[1][1].findings))

    def test_any_other_way_to_a_completed_item_goes_back(self):
        rest = step("rest", {"to": "${item}"}, action="send", for_each=["b", "c"])
        for replan in (
            steps(self.MAIL | {"step_id": "anew"}),
            steps(self.PEOPLE, self.MAIL),  # the list is read again
            steps(rest | {"for_each": ["c", "a"]}),
            steps(step("send", {"to": "a"})),
        ):
            with self.subTest(replan):
                self.assertEqual(self.after_a_failure_at_b(replan, steps(rest)), "abbc")
                self.assertIn("same call as mail[0]", self.prompt(2))

    def test_a_loop_whose_new_undo_would_miss_a_completed_item_goes_back(self):
        other = {"to": "${item.to}", "by": "post"}
        misfit = self.MAIL | {
            "parameters": other,
            "undo": {"action": "recall", "parameters": other},
        }
        self.assertEqual(
            self.after_a_failure_at_b(steps(misfit), steps(step("fix"), self.MAIL)), "abbc"
        )
        self.assertIn("would not take it back", self.prompt(2))

    def test_also_two_revisions_later(self):
        self.after_a_failure_at_b(steps(step("fix")), steps(self.MAIL), {"cannot": "No."})
        self.assertIn("same call as mail[0]", self.prompt(3))

    def test_a_repeat_of_items_that_is_asked_for_has_the_warning(self):
        replan = steps(self.MAIL | {"step_id": "anew", "repeat": True})
        self.assertEqual(self.after_a_failure_at_b(replan), "ababc")
        self.assertEqual(self.told("replan.repeat"), [[], ["anew"]])

    def test_a_condition_gets_the_fresh_result_and_an_omitted_step_is_no_repeat(self):
        states = iter([False, True])
        self.execute = lambda a, p: next(states) if a == "get_ready" else self.executor(a, p)
        plan = steps(step("get_ready"), step("ship", when="${get_ready.result}", confirm=True))
        self.assertTrue(self.solve(plan, plan, "Done."))
        self.assertEqual(self.executor.actions, ["ship"])
        self.assertEqual([shown.revision for shown, _ in self.shown], [1, 2, 2])


class OnDisk(InMemory):
    durable = True

    def test_a_repeat_is_still_told_to_the_approver_of_a_later_call(self):
        replies = steps(step("send")), steps(again("send", repeat=True))
        self.solve(*replies, verdicts=[True, False])
        self.assertTrue(self.solve("Done."))
        self.assertEqual(self.told("replan.repeat"), [["send_again"]])
