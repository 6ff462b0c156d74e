"""Loops, branches and inputs, for every driver and every store. `Scenarios` includes these."""

from tests.support import statuses, step, undo

PEOPLE = [{"id": 1}, {"id": 2}, {"id": 3}]


def people(returns=PEOPLE):
    return step("get_people", {"returns": returns})


def loop(name, parameters, **fields):
    return step(name, parameters, for_each="${get_people.result}", **fields)


class LoopScenarios:
    def called(self):
        return [call["step_id"] for call in self.executor.calls]

    def test_a_loop_calls_each_item_once_and_gathers_the_results(self):
        target = self.placed(
            people(),
            loop("send", {"returns": "to ${item.id}", "whole": "${item}"}),
            step("after", {"returns": "${send.result}"}),
        )
        outcome = self.drive(target)
        self.assertEqual(
            [row["result"] for row in outcome.results[1:]], [["to 1", "to 2", "to 3"]] * 2
        )
        self.assertEqual(sorted(self.called()[1:4]), ["send[0]", "send[1]", "send[2]"])
        self.assertEqual(len({call["key"] for call in self.executor.calls}), 5)
        self.assertEqual(self.drive(target).code, "already_completed")

    def test_an_unknown_item_waits_for_a_person_and_the_others_are_not_repeated(self):
        fates = [{"raises": []}, {"raises": ["unknown"] * 9}, {"raises": []}]
        target = self.placed(people(fates), loop("send", {"raises": "${item.raises}"}), step("b"))
        outcome = self.drive(target, max_workers=1)
        self.assertEqual(statuses(outcome.plan), ["completed", "unknown", "pending"])
        self.assertIn("step send[1] is unknown", outcome.reason)
        self.assertRefused(self.drive(target), "needs_review")
        self.assertRefused(self.drive_back(target), "needs_review")
        self.planner.resolve_step(target, "send[1]", done=True, result="by hand")
        outcome = self.drive(target)
        self.assertEqual(outcome.results[1]["result"], ["send done", "by hand", "send done"])
        self.assertEqual(self.called(), ["get_people", "send[0]", "send[1]", "send[2]", "b"])

    def test_items_are_undone_last_first_each_with_its_own_result(self):
        back = undo("send", {"receipt": "${send.result}", "to": "${item.id}"})
        target = self.placed(people(), loop("send", {"returns": "r${item.id}"}, undo=back))
        self.drive(target)
        outcome = self.drive_back(target)
        self.assertEqual((outcome.code, statuses(outcome.plan)[1]), ("rolled_back",) * 2)
        self.assertEqual(
            [call["parameters"] for call in self.executor.calls[4:]],
            [{"receipt": f"r{n}", "to": n} for n in (3, 2, 1)],
        )

    def test_items_count_against_max_workers(self):
        pair = [{"a": "x", "b": "y"}, {"a": "y", "b": "x"}]
        meet = step("meet", {"touch": "${item.a}", "wait_for": "${item.b}"}, for_each=pair)
        self.assertTrue(self.drive(self.placed(meet), max_workers=2))

    def test_a_false_condition_omits_the_step_and_what_needs_it(self):
        target = self.placed(
            step("count", {"returns": 0}),
            step("a", when={"value": "${count.result}", "greater_than": 0}),
            step("b", {"x": "${a.result}"}),
            step("c", depends_on=["b"]),
            step("d", {"day": "${inputs.day}"}),
        )
        outcome = self.drive(target)
        self.assertEqual((outcome.code, self.executor.actions), ("completed", ["count", "d"]))
        self.assertEqual(statuses(outcome.plan)[1:], ["omitted"] * 3 + ["completed"])
        self.assertEqual(self.executor.calls[1]["parameters"], {"day": "${inputs.day}"})

    def test_confirm_pauses_once_with_every_real_value(self):
        target = self.placed(people(), loop("send", {"to": "user-${item.id}"}, confirm=True))
        self.planner.auto_approve = True
        for _ in range(2):
            self.assertEqual(
                (self.drive(target).code, self.called()), ("needs_review", ["get_people"])
            )
        screen = self.planner.render_plan(target)
        self.assertEqual([f"user-{n}" in screen for n in (1, 2, 3)], [True] * 3)
        self.assertTrue(self.planner.approve_plan(target))
        self.assertTrue(self.drive(target))

    def test_inputs_reach_the_steps_and_stay_the_same_on_a_resume(self):
        steps = [step("a", {"n": "${inputs.n}", "raises": ["permanent"]}, undo="keep")]
        plan = self.planner.create_plan("t", "", steps, inputs={"n": {"type": "integer"}})
        self.planner = self.planner_for(plan)
        target = self.place(plan)
        self.assertRefused(self.drive(target), "invalid")
        self.assertEqual(self.drive(target, inputs={"n": 1}).code, "failed")
        self.assertRefused(self.drive(target, inputs={"n": 2}), "invalid")
        self.assertTrue(self.drive(target))
        self.assertEqual([call["parameters"]["n"] for call in self.executor.calls], [1, 1])

    def planner_for(self, plan):
        self.pending(step("a"))  # which may set up a planner of its own
        self.assertTrue(self.planner.approve_plan(plan))
        return self.planner

    def test_a_delete_counts_on_all_backups_in_a_row_and_on_no_earlier_one(self):
        first = step("backup_a", {"raises": ["permanent"]}), step("backup_b"), step("delete_a")
        outcome = self.drive(
            self.placed(*first, step("backup_c"), step("delete_c")), stop_on_error=False
        )
        self.assertEqual(self.executor.actions, ["backup_a", "backup_b", "backup_c", "delete_c"])
        self.assertEqual(statuses(outcome.plan)[2], "skipped")

    def test_a_delete_is_skipped_if_the_backup_before_it_failed(self):
        target = self.placed(
            step("copy_files", {"raises": ["permanent"]}),
            step("delete_files", {"path": "data"}),
            step("other"),
        )
        outcome = self.drive(target, stop_on_error=False)
        self.assertEqual(statuses(outcome.plan), ["failed", "skipped", "completed"])
        self.assertTrue(self.drive(target))
        self.assertEqual(self.executor.actions[2:], ["copy_files", "delete_files"])
