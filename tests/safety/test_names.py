import unittest

from task_planner import TaskPlanner
from task_planner.base.words import split_words

from .support import alarms, call, effect, only, step


class Names(unittest.TestCase):
    def test_words_in_any_style(self):
        for name in "drop_http_cache dropHTTPCache DROP-HTTP-CACHE Drop.Http/cache".split():
            self.assertEqual(split_words(name), ["drop", "http", "cache"])
        self.assertEqual(split_words("deleteURLs2"), ["delete", "urls", "2"])

    def test_dangerous_names_warn(self):
        names = """delete_files dropTable disk.wipe cleanup_temp_files clean_up_logs format_disk
            format reset_database empty_trash find_and_remove list_delete view_drop force_push
            mcp__files__deleteMany schedule_shutdown remove_duplicate_files delete_duplicates
            stop_container stop_service"""
        for name in names.split():
            with self.subTest(name):
                report = call(name)
                self.assertEqual(report.effects["step1"], "destroy")
                finding = only(report, "action.destructive")
                self.assertEqual(finding.message, f"Dangerous operation: {name}")
                self.assertTrue(report.valid)

    def test_look_alikes_do_not(self):
        names = """get_information list_skills format_date clean_data remove_duplicates drop_nulls
            truncate_text clear_filters drag_and_drop reset_password list_drop_zones undelete
            get_delete_marker check_shutdown_status list_deleted_items open_dropbox transform"""
        for name in names.split():
            with self.subTest(name):
                self.assertEqual(call(name).findings, [])

    def test_effects(self):
        cases = {
            "read": "get_commit listMergeRequests issue_read git_log Hotels.Search movie_details",
            "write": "create_issue mark_read search_replace get_or_create_user check_out list_add",
            "unknown": """frobnicate run_query scrub_metadata escalate_status version_bump
                audit_log email_summary git_fetch preview_deletion query_postgres
                check_and_fix ...""",
        }
        for expected, names in cases.items():
            for name in names.split():
                with self.subTest(name):
                    self.assertEqual(effect(name), expected)

    def test_an_appended_operation_counts_at_once(self):
        planner = TaskPlanner()
        self.assertEqual(alarms(planner.assess_call("sendMoneyNow", {})), [])
        planner.safety_validator.dangerous_operations += ["send_money", "Defrost"]
        for name in ("sendMoneyNow", "get_defrost"):
            self.assertEqual(alarms(planner.assess_call(name, {})), ["action.destructive"])
        self.assertEqual(alarms(planner.assess_call("send_mail", {})), [])
        self.assertEqual(alarms(call("sendMoneyNow")), [])

    def test_a_removed_operation_no_longer_counts(self):
        planner = TaskPlanner()
        planner.safety_validator.dangerous_operations.remove("prune")
        self.assertEqual(alarms(planner.assess_call("prune_tree", {})), [])


class DefaultRetries(unittest.TestCase):
    def retries(self, *arguments, **fields):
        plan = TaskPlanner().create_plan("t", "", [step("get"), step(*arguments, **fields)])
        return plan.steps[1].max_retries

    def test_none_where_a_repeat_is_unsafe(self):
        for name in "delete_file send_email charge_card process_payment placeOrder notify".split():
            self.assertEqual(self.retries(name), 0, name)
        for action, parameters in [
            ("shell", {"command": "mkdir out"}),
            ("shell", {"command": "./job"}),
            ("shell", {"command": "${step1.result}"}),
            ("run_sql", {"query": "INSERT INTO t VALUES (1)"}),
            ("api_call", {"method": "POST", "url": "/orders"}),
            ("api_call", {"method": "${step1.result}", "url": "/orders"}),
            ("http_put", {"url": "/orders/1"}),
            ("mailbox", {"action": "send"}),
        ]:
            self.assertEqual(self.retries(action, parameters), 0, parameters)
        self.assertEqual(self.retries("work", rollback_possible=False), 0)
        self.assertEqual(self.retries("work", undo={"action": "revert"}), 0)

    def test_three_elsewhere(self):
        for name in "work write_file get_payment validate_email post_process draft_email".split():
            self.assertEqual(self.retries(name), 3, name)
        self.assertEqual(self.retries("shell", {"command": "cat ${step1.result}"}), 3)
        self.assertEqual(self.retries("run_sql", {"query": "SELECT 1"}), 3)
        self.assertEqual(self.retries("api_call", {"method": "GET", "url": "/orders"}), 3)
        self.assertEqual(self.retries("delete_file", idempotent=True), 3)
        self.assertEqual(self.retries("work", undo="keep"), 3)
