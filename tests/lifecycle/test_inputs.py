import json

from task_planner import PlanFormatError, TaskPlanner
from tests.support import MEMORY, PlanTest, step, undo

DATE = {
    "date": {"type": "string", "pattern": "^[0-9-]+$"},
    "keep": {"type": "integer", "default": 7},
}
CLEAN = step("clean", {"day": "${inputs.date}", "keep": "${inputs.keep}"})


class WithInputs(PlanTest):
    temp_root = MEMORY

    def job(self, *steps, inputs=DATE, **approval):
        plan = self.planner.create_plan("Nightly", "", list(steps or [CLEAN]), inputs=inputs)
        self.planner.save_plan(plan, self.path)
        self.assertTrue(self.planner.approve_plan(self.path, **approval))
        return self.path

    def night(self, date="2026-01-01", **options):
        options = {"inputs": {"date": date}, "save_as": self.folder / f"{date}.json"} | options
        return self.planner.execute_plan(self.path, self.executor, **options)


class Inputs(WithInputs):
    def test_values_that_do_not_fit_are_refused_and_leave_no_trace(self):
        before = self.job().read_bytes()
        for cause, inputs in {
            "the input date is missing": {},
            "no input 'dat'; did you mean 'date'": {"dat": "1"},
            "the input date must match": {"date": "1; rm -r x"},
            "the input keep must be of type integer": {"date": "1", "keep": "7"},
            "JSON cannot hold": {"date": object()},
        }.items():
            for options in ({}, {"save_as": None}, {"dry_run": True}):
                outcome = self.night(inputs=inputs, **options)
                self.assertRefused(outcome, "invalid")
                self.assertIn(cause, outcome.reason)
        self.assertEqual((self.path.read_bytes(), list(self.folder.glob("2026*"))), (before, []))

    def test_a_bad_declaration_is_refused(self):
        for wrong in (
            [],
            {"a b": {}},
            {"a": "string"},
            {"a": {"type": "text"}},
            {"a": {"type": "integer", "default": "1"}},
        ):
            self.assertRaisesRegex(PlanFormatError, "^inputs ", self.job, inputs=wrong)

    def test_the_approval_covers_the_declaration_and_a_copy_keeps_it(self):
        self.assertEqual(self.planner.copy_plan(self.job()).inputs, DATE)
        self.edit_file(lambda data: data["inputs"]["date"].pop("pattern"))
        self.assertRefused(self.night(), "edited")

    def test_an_input_gets_the_second_check(self):
        self.job(step("shell", {"command": "echo ${inputs.date}"}), inputs={"date": {}})
        self.assertEqual((self.night("a; touch b").code, self.executor.calls), ("failed", []))
        self.job(step("delete_files", {"path": "${inputs.date}"}), inputs={"date": {}})
        self.assertEqual(self.night(inputs={"date": "/etc"}).code, "needs_review")
        self.planner.approve_plan(self.folder / "2026-01-01.json")
        self.assertTrue(self.night(inputs={"date": "/etc"}))

    def test_inputs_serve_loops_conditions_and_undos(self):
        back = undo("a", {"x": "${item}", "dry": "${inputs.go}"})
        self.job(
            step("a", for_each="${inputs.all}", when="${inputs.go}", undo=back),
            inputs={"all": {}, "go": {}},
        )
        self.assertTrue(self.night(inputs={"all": [5], "go": True}, save_as=None))
        self.assertTrue(self.planner.rollback_plan(self.path, self.executor))
        self.assertEqual(self.executor.calls[-1]["parameters"], {"x": 5, "dry": True})

    def test_each_value_that_is_declared_for_a_credential_is_masked(self):
        inputs = {
            "token": {"const": "first-2fa9"},
            "password": {"enum": ["second-77", "third-88"], "examples": ["third-88"]},
            "db": {"properties": {"password": {"const": "fourth-99"}, "host": {"const": "db-1"}}},
            "colour": {"enum": ["green"]},
        }
        title = "first-2fa9 second-77 third-88 fourth-99 db-1 green"
        plan = self.planner.create_plan(title, "", [step("a")], inputs=inputs)
        screen = self.planner.render_plan(plan)
        self.assertIn("•••• •••• •••• •••• db-1 green", screen)
        self.assertNotRegex(screen, "first|second|third|fourth")

    def test_a_credential_in_an_input_is_masked_in_events_and_errors(self):
        events, token = [], "Zq8xK2mP9vL4nR7tW3yB"
        self.planner = TaskPlanner(on_event=events.append)
        self.job(
            step("a", {"raises": ["permanent"], "message": "${inputs.token}"}), inputs={"token": {}}
        )
        outcome = self.night(inputs={"token": token})
        self.assertNotIn(
            token, repr([events, outcome.reason, self.planner.render_plan(outcome.plan)])
        )


class SaveAs(WithInputs):
    def test_one_approval_serves_three_nights(self):
        self.planner = TaskPlanner(signing_key="k")
        before = self.job().read_bytes()
        dates = ["2026-01-01", "2026-01-02", "2026-01-03"]
        self.assertEqual(
            [self.night(date).code for date in dates * 2],
            ["completed"] * 3 + ["already_completed"] * 3,
        )
        self.assertEqual(
            [c["parameters"] for c in self.executor.calls], [{"day": d, "keep": 7} for d in dates]
        )
        self.assertEqual(len({call["key"] for call in self.executor.calls}), 3)
        self.assertEqual(self.path.read_bytes(), before)

    def test_what_ends_the_approval_stops_a_new_run_and_a_resume(self):
        def revise_and_approve(path):
            self.planner.approve_plan(self.planner.revise_plan(path, [CLEAN]))

        for code, change in (
            ("cancelled", self.planner.cancel_plan),
            ("not_approved", revise_and_approve),
        ):
            self.setUp()
            self.job(step("a", {"raises": ["permanent"]}))
            self.assertEqual(self.night().code, "failed")
            change(self.path)
            self.assertRefused(self.night(), code)
            self.assertRefused(self.night("2026-01-02"), code)
        self.planner.approve_plan(self.path)
        self.assertRefused(self.night(), "edited")
        self.assertTrue(self.night("2026-01-02"))

    def test_a_renewed_approval_lets_an_expired_run_resume(self):
        self.job(step("a", {"raises": ["permanent"]}), expires_in=3600)
        self.assertEqual(self.night().code, "failed")
        self.let_a_day_pass()
        self.assertRefused(self.night(), "expired")
        self.planner.approve_plan(self.path)
        self.assertTrue(self.night())

    def test_a_file_that_holds_something_else_is_refused_and_kept(self):
        other = json.dumps(self.approved(step("b")).to_dict())
        self.job()
        for text in ("my notes", other, self.path.read_text("utf-8")):
            (self.folder / "2026-01-01.json").write_text(text, "utf-8")
            self.assertRefused(self.night(), "invalid")
            self.assertEqual((self.folder / "2026-01-01.json").read_text("utf-8"), text)
        self.assertRefused(self.night(save_as=self.path), "invalid")

    def test_a_run_whose_file_was_removed_is_not_repeated(self):
        self.job()
        self.night()
        (self.folder / "2026-01-01.json").unlink()
        self.assertRefused(self.night(), "stale")

    def test_a_plan_that_has_run_or_lacks_approval_is_refused(self):
        self.job()
        self.night(save_as=None)
        self.assertRefused(self.night(), "invalid")
        plan, place = self.pending(step("a")), self.folder / "run.json"
        self.assertRefused(self.planner.execute_plan(plan, print, save_as=place), "not_approved")
        self.assertTrue(TaskPlanner(True).execute_plan(plan, self.executor, save_as=place))
        self.assertEqual((plan.status, plan.steps[0].attempts), ("approved", 0))
