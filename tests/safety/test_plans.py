import re
import unittest
from pathlib import Path

from task_planner import TaskPlanner
from task_planner.safety.codes import CODES, READER_CODES

from .support import alarms, assess, only, step


def validate(*steps):
    planner = TaskPlanner()
    return planner.validate_plan(planner.create_plan("A plan", "", list(steps)))


class OrdinaryPlans(unittest.TestCase):
    def test_no_warning(self):
        for steps in (
            [
                step("authenticate", {"username": "ann", "password": "s3cret"}),
                step("fetch_data", {"endpoint": "/api/data", "token": "${step1.result}"}),
                step("api_call", {"method": "POST", "url": "/api/process", "api_key": "xxx"}),
            ],
            [
                step("extract", {"source": "crm", "query": "SELECT * FROM customers"}),
                step("transform", {"data": "${step1.result}", "remove_duplicates": True}),
                step("load", {"destination": "warehouse", "mode": "append"}),
            ],
            [
                step("backup_database", {"database": "shop", "path": "/var/backups/shop.sql"}),
                step("run_migration", {"script": "002_add_email.sql"}),
                step("verify_migration", {"checks": ["row_count"]}),
            ],
        ):
            self.assertEqual(validate(*steps), (True, []))

    def test_a_dangerous_step_without_rollback(self):
        valid, (danger, final) = validate(
            step("delete_files", {"path": "/data/old"}, rollback_possible=False)
        )
        self.assertTrue(valid)
        self.assertEqual(danger, "Step 1: Dangerous operation: delete_files on /data/old")
        self.assertIn("cannot be rolled back", final)

    def test_an_empty_plan_warns(self):
        self.assertEqual(validate(), (True, ["The plan has no steps"]))

    def test_safety_check_off_hides_nothing(self):
        report = assess(step("shell", {"command": "rm x"}, safety_check=False))
        self.assertFalse(report.valid)
        self.assertIn("shell.delete", alarms(report))
        self.assertEqual(assess(step("get_page", safety_check=False)).findings, [])

    def test_findings_do_not_depend_on_the_run(self):
        planner = TaskPlanner(auto_approve=True)
        plan = planner.create_plan("t", "", [step("get"), step("drop", {"id": "${step1.result}"})])
        before = planner.assess_plan(plan).findings
        self.assertTrue(planner.execute_plan(plan, lambda action, parameters: 1))
        self.assertEqual(planner.assess_plan(plan).findings, before)


class References(unittest.TestCase):
    def test_only_earlier_steps(self):
        for text in ("${fech.result}", "${step2.result}", "a ${later.result.x}"):
            report = assess(
                step("get", step_id="fetch"),
                step("use", {"x": [text]}),
                step("get", step_id="later"),
            )
            self.assertFalse(report.valid)
            self.assertEqual(only(report, "reference.dangling").parameter, "x")
        report = assess(step("get", step_id="fetch"), step("use", {"x": "${fech.result}"}))
        self.assertIn("did you mean 'fetch'", report.findings[0].message)

    def test_an_undo_may_refer_to_its_own_step(self):
        for target, valid in (("step1", True), ("step2", False)):
            undo = {"action": "close", "parameters": {"id": f"${{{target}.result}}"}}
            self.assertEqual(assess(step("open", undo=undo), step("get")).valid, valid)

    def test_near_misses_warn(self):
        for text in (
            *"${step1.output} ${step1.result.} ${step1} ${step1.result[x]} ${step1.result".split(),
            *("{{ step1.result }}", "$step1.result", "${ step1.result }"),
            *("${steps.step1.result}", "{{ steps.step1.output }}", "{{step1}}"),
        ):
            steps = step("get"), step("use", {"x": text})
            self.assertEqual(alarms(assess(*steps)), ["reference.malformed"], text)
            self.assertEqual(alarms(assess(steps[0], {**steps[1], "literal": ["x"]})), [])

    def test_a_reference_in_expect_warns(self):
        last = step("get", expect={"const": "${step1.result}"})
        self.assertEqual(alarms(assess(step("get"), last)), ["reference.malformed"])
        self.assertEqual(alarms(assess(step("get"), {**last, "literal": True})), [])

    def test_other_dollars_are_text(self):
        text = "${HOME} $100 ${name} ${user.name} {a.result}"
        self.assertEqual(assess(step("get", step_id="name"), step("use", {"x": text})).findings, [])

    def test_a_message_shows_the_reference(self):
        report = assess(step("get"), step("shell", {"command": "rm -r ${step1.result.dir}/"}))
        self.assertTrue(report.valid)
        self.assertIn("${step1.result.dir}/", only(report, "shell.delete").message)


class Rollback(unittest.TestCase):
    def test_the_claim_is_not_trusted(self):
        for fields in ({}, {"rollback_possible": True}, {"undo": "keep"}):
            self.assertIn("rollback.none", alarms(assess(step("drop_table", **fields))))
        report = assess(step("drop_table", undo={"action": "restore_table"}))
        self.assertEqual(alarms(report), ["action.destructive"])

    def test_the_point_of_no_return_and_what_follows(self):
        report = assess(step("get"), step("drop_a"), step("get"), step("drop_b"))
        self.assertEqual(only(report, "rollback.point_of_no_return").step_id, "step2")
        first, last = [f.message for f in report.findings if f.code == "rollback.none"]
        self.assertIn("steps 3 to 4 can still fail", first)
        self.assertNotIn("can still fail", last)

    def test_a_backup_counts_only_if_the_step_waits_for_it(self):
        def verdict(*steps):
            return [f.code for f in assess(*steps).findings if "backup" in f.code]

        backup, drop = step("shell", {"command": "pg_dump shop > shop.sql"}), step("drop_table")
        self.assertEqual(verdict(backup, drop), ["rollback.backup"])
        between = step("get", depends_on=["step1"])
        self.assertEqual(
            verdict(backup, between, {**drop, "depends_on": ["step2"]}), ["rollback.backup"]
        )
        for steps in (
            [drop, backup],
            [backup, {**drop, "depends_on": []}],
            [step("list_backups"), drop],
            [step("write_file", {"content": "remember to backup "}), drop],
        ):
            self.assertEqual(verdict(*steps), ["rollback.no_backup"])

    def test_retries_on_a_step_that_is_unsafe_to_repeat(self):
        self.assertEqual(alarms(assess(step("charge_card", max_retries=2))), ["retry.unsafe"])
        self.assertEqual(alarms(assess(step("charge_card", max_retries=2, idempotent=True))), [])

    def test_an_undo_is_checked_like_any_other(self):
        undo = {"action": "shell", "parameters": {"command": "rm -rf /"}}
        report = assess(step("get_page", undo=undo))
        self.assertEqual(only(report, "shell.wipe").parameter, "undo.command")
        report = assess(step("get_page", undo={"action": "delete_page"}))
        self.assertEqual(only(report, "action.destructive").parameter, "undo")
        self.assertFalse(report.read_only)

    def test_messages_do_not_grow_with_the_plan(self):
        report = assess(*[step("drop_table")] * 500)
        self.assertLess(max(len(finding.message) for finding in report.findings), 150)


class Docs(unittest.TestCase):
    ROOT = Path(__file__).resolve().parents[2]

    def test_the_table_lists_every_code_with_its_severity(self):
        page = (self.ROOT / "docs" / "risk.md").read_text(encoding="utf-8")
        rows = dict(re.findall(r"(?m)^\| `(\w+\.\w+)` \| (note|warning|error) \|", page))
        expected = {code: severity for code, (severity, _) in CODES.items()}
        self.assertEqual(rows, expected | {"plan.checksum": "error", "plan.malformed": "error"})

    def test_the_policy_knows_the_readers_codes(self):
        page = (self.ROOT / "docs" / "readers.md").read_text(encoding="utf-8")
        self.assertCountEqual(re.findall(r"(?m)^\| `(\w+\.\w+)` \|", page), READER_CODES)

    def test_every_code_is_used(self):
        files = (self.ROOT / "task_planner").rglob("*.py")
        source = "".join(f.read_text(encoding="utf-8") for f in files if f.name != "codes.py")
        self.assertEqual([code for code in CODES if f'"{code}"' not in source], [])
