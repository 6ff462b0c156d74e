import errno
import json
import os
import shutil
import stat
from unittest import mock

from task_planner import PlanError, PlanFormatError, TaskPlan, TaskPlanner
from tests.support import ROOT, PlanTest, statuses, step, undo
from tests.systems import needs


class Saving(PlanTest):
    def test_one_process_saves_and_another_verifies_and_runs(self):
        self.saved(step("a", max_retries=5))
        out = self.run_python(
            "from task_planner import TaskPlanner as P; plan = P().load_plan('plan.json');"
            "print(plan.verify_integrity(), plan.steps[0].max_retries,"
            " P().execute_plan(plan, lambda *_: 1).code)"
        )
        self.assertEqual(out.split(), ["True", "5", "completed"])
        self.assertEqual(os.listdir(self.folder), ["plan.json"])

    def test_a_long_plan_reads_back_the_same(self):
        plan = self.approved(*(step(f"s{n}") for n in range(1500)))
        self.planner.execute_plan(plan, lambda action, _: {"by": action})
        self.planner.save_plan(plan, self.path)
        self.assertEqual(json.loads(self.path.read_bytes()), plan.to_dict())
        self.assertEqual(self.planner.load_plan(self.path), plan)
        text = self.path.read_text()
        self.path.write_text(text.replace('"order":1400,', '"order":1400,"order":1,'))
        with self.assertRaisesRegex(PlanFormatError, "line 1416, .* duplicate key"):
            self.planner.load_plan(self.path)
        self.path.write_text(text.replace("\n{", "\n {"))
        self.assertEqual(self.planner.load_plan(self.path), plan)

    def test_a_failed_save_leaves_the_old_file(self):
        before = self.saved(step("a")).read_bytes()
        for call in ("write", "fsync", "replace"):
            with mock.patch(f"os.{call}", side_effect=OSError(errno.ENOSPC, "full")):
                self.assertRaises(
                    OSError, self.planner.save_plan, self.pending(step("b")), self.path
                )
            self.assertEqual(
                (self.path.read_bytes(), os.listdir(self.folder)), (before, ["plan.json"])
            )

    @needs("folders that can be synced")
    def test_a_name_is_synced_with_its_folder_before_anything_relies_on_it(self):
        durable, fsync = {}, os.fsync

        def names():
            return {path.name: path.stat().st_ino for path in self.folder.glob("plan.json*")}

        def sync(file):
            if os.path.samestat(os.fstat(file), self.folder.stat()):
                durable.update(names())
            fsync(file)

        def unsynced(*_):
            return [name for name, _ in names().items() - durable.items() if ".lock" not in name]

        with mock.patch("os.fsync", sync):
            self.saved(step("a"))
            self.assertEqual(unsynced(), [])
            outcome = self.planner.execute_plan(self.path, unsynced)
        self.assertEqual((outcome.results[0]["result"], unsynced()), ([], []))

    @needs("modes")
    def test_new_files_are_private_and_a_replaced_one_keeps_its_mode_and_links(self):
        link = self.folder / "link.json"
        link.symlink_to(self.saved(step("a")))
        self.assertEqual(stat.S_IMODE(self.path.stat().st_mode), 0o600)
        self.path.chmod(0o664)
        nested = self.planner.execute_plan(
            link, lambda *_: self.planner.execute_plan(self.path).code
        )
        self.assertEqual((nested.results[0]["result"], link.is_symlink()), ("locked", True))
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (self.path, self.journal)]
        self.assertEqual(modes, [0o664, 0o600])

    def test_another_plan_or_junk_is_replaced_but_progress_is_not(self):
        for junk in (b"", b"\xff\x01\xfe"):
            self.path.write_bytes(junk)
            old = self.planner.load_plan(self.saved(step("a")))
        self.planner.execute_plan(self.path, self.executor)
        self.assertRaisesRegex(PlanError, "lose", self.planner.save_plan, old, self.path)
        self.assertTrue(self.planner.execute_plan(self.saved(step("b")), self.executor))
        self.assertRaisesRegex(PlanError, "lose", self.planner.save_plan, old, self.path)
        self.assertEqual(self.executor.actions, ["a", "b"])

    def test_a_loaded_plan_is_refused_while_its_file_runs_and_afterwards(self):
        loaded = self.planner.load_plan(self.saved(step("a")))
        inner = self.planner.execute_plan(
            self.path, lambda *_: self.planner.execute_plan(loaded).code
        )
        self.assertEqual(inner.results[0]["result"], "locked")
        self.assertRefused(self.planner.execute_plan(loaded, self.executor), "stale")

    def test_a_run_in_memory_can_be_saved_and_go_on_by_path(self):
        self.planner.save_plan(
            self.pending(step("a"), step("b", {"raises": ["permanent"]})), self.path
        )
        self.planner.approve_plan(self.path)
        plan = self.planner.load_plan(self.path)
        self.planner.execute_plan(plan, self.executor)
        self.planner.save_plan(plan, self.path)
        history = self.planner.execute_plan(self.path, self.executor).plan.history
        self.assertEqual(self.executor.actions, ["a", "b", "b"])
        self.assertEqual(len(self.journal.read_text().splitlines()), len(history))

    def test_a_copy_of_an_approved_file_is_a_run_of_its_own(self):
        self.saved(step("a"))
        for night in ("monday.json", "tuesday.json"):
            copy = shutil.copy(self.path, self.folder / night)
            self.assertEqual(self.planner.execute_plan(copy, self.executor).code, "completed")
        self.assertEqual(len({call["key"] for call in self.executor.calls}), 2)

    def test_looking_and_refusals_change_no_file(self):
        self.planner.save_plan(self.pending(step("a")), self.path)
        before = self.path.stat().st_mtime_ns
        self.assertTrue(self.planner.execute_plan(self.path, dry_run=True))
        self.assertRefused(self.planner.execute_plan(self.path, print), "not_approved")
        self.assertEqual(
            (os.listdir(self.folder), self.path.stat().st_mtime_ns), (["plan.json"], before)
        )

    def test_a_missing_file(self):
        for path in (self.path, self.folder / "no" / "plan.json"):
            for method in (self.planner.load_plan, self.planner.execute_plan):
                self.assertRaisesRegex(FileNotFoundError, r"plan\.json'", method, path)
        self.assertEqual(os.listdir(self.folder), [])


class ObjectAndFile(PlanTest):
    def setUp(self):
        super().setUp()
        self.plan = self.pending(step("a"))
        self.planner.save_plan(self.plan, self.path)
        self.planner.auto_approve = True

    def run_it(self, target, warning=None):
        with self.assertLogs("task_planner") if warning else self.assertNoLogs() as logs:
            self.assertTrue(self.planner.execute_plan(target, self.executor))
        if warning:
            self.assertRegex(logs.output[0], f"plan.json {warning}.* twice")

    def test_the_object_after_its_file(self):
        self.run_it(self.path)
        self.run_it(self.plan, "has been run since")

    def test_the_file_after_its_object_even_if_that_is_gone(self):
        self.run_it(self.plan)
        del self.plan
        self.run_it(self.path, "does not record")

    def test_the_file_after_an_object_that_was_loaded_from_it(self):
        self.run_it(self.planner.load_plan(self.path))
        self.run_it(self.path, "does not record")

    def test_an_approved_file_could_be_run_by_another_process(self):
        self.planner.approve_plan(self.path)
        self.run_it(self.plan, "is approved")

    def test_all_is_quiet_if_the_object_is_saved_again_or_the_file_is_another(self):
        copy = shutil.copy(self.path, self.folder / "copy.json")
        self.planner.execute_plan(self.plan, lambda *_: 1 / 0)
        self.run_it(copy)
        self.planner.save_plan(self.plan, self.path)
        self.planner.resolve_step(self.path, "a", done=False)
        self.run_it(self.path)

    def test_the_object_does_not_need_its_file(self):
        self.path.unlink()
        self.path.mkdir()
        self.run_it(self.plan)


class Reading(PlanTest):
    def test_files_as_people_save_them(self):
        plan = self.planner.load_plan(self.saved(step("a", {"city": "Zürich"}, timeout=5.0)))
        text = self.path.read_text("utf-8")
        forms = [text.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")]
        forms.append(text.replace("\n", "\r\n").encode())
        forms.append(json.dumps(json.loads(text), sort_keys=True, indent="\t").encode())
        for data in forms:
            self.path.write_bytes(data)
            self.assertEqual(self.planner.load_plan(self.path), plan)
            self.assertTrue(self.planner.load_plan(self.path).verify_integrity())

    def test_bad_files_name_the_place_and_the_cause(self):
        text = self.saved(step("a", {"city": "Zürich"})).read_text("utf-8")
        cases = {
            "is empty": b" \n",
            r"line 3, column \d+: .* cut off": text[:50].encode(),
            r"line 4, column 15: duplicate key 'title'": text.replace(
                '"title"', '"title": 1, "title"'
            ).encode(),
            r"line \d+: byte 0xfc is not UTF-8": text.encode("cp1252"),
            "line 1, column 2: not valid JSON": b"{'a': 1}",
            "100 deep": b"[" * 200_000,
            "not a plan": b"[]",
            "upgrade": text.replace('"format_version": 1', '"format_version": 3').encode(),
            "Step 1: status must be one of": text.replace('"pending"', '"done"').encode(),
        }
        for cause, data in cases.items():
            self.path.write_bytes(data)
            with self.assertRaisesRegex(PlanFormatError, f"plan.json: .*{cause}"):
                self.planner.load_plan(self.path)

    def test_a_file_past_the_limit_is_refused_unread(self):
        with open(self.path, "wb") as file:
            file.truncate(2**30 + 1)
        self.assertRaisesRegex(PlanFormatError, "1 GiB", self.planner.load_plan, self.path)

    def test_a_typed_status_or_a_null_checksum_grants_nothing(self):
        self.planner.save_plan(self.pending(step("a")), self.path)
        self.edit_file(lambda data: data.update(status="approved", approved_by="admin"))
        self.assertEqual(self.planner.load_plan(self.path).status, "pending")
        self.assertRefused(self.planner.execute_plan(self.path, self.executor), "not_approved")
        self.edit_file(lambda data: data.update(checksum=None))
        self.assertFalse(self.planner.load_plan(self.path).verify_integrity())
        self.assertRefused(TaskPlanner(True).execute_plan(self.path, self.executor), "edited")

    def test_the_files_of_format_1_still_open_and_resume(self):
        """A signed plan, revised once and killed in its third step. Never regenerate it."""
        shutil.copytree(ROOT / "tests" / "storage" / "format1", self.folder, dirs_exist_ok=True)
        planner = TaskPlanner(signing_key="fixture")
        plan = planner.load_plan(self.path)
        self.assertEqual((plan.revision, plan.verify_integrity()), (2, True))
        self.assertEqual(statuses(plan), ["completed", "completed", "unknown", "pending"])
        planner.resolve_step(self.path, "ship", done=False)
        self.assertTrue(planner.execute_plan(self.path, self.executor))
        self.assertEqual(self.executor.calls[0]["parameters"], {"to": "Zürich"})
        self.assertEqual(self.executor.calls[0]["key"], (self.folder / "key.txt").read_text())


class Journals(PlanTest):
    def crashed(self, *steps):
        """Leave the files as they were while the second step ran."""
        self.saved(*steps or (step("a"), step("b"), step("c")))
        files = {}

        def execute(action, parameters):
            if len(self.executor.calls) == 1:
                files.update({path: path.read_bytes() for path in (self.path, self.journal)})
                raise SystemExit
            return self.executor(action, parameters)

        self.assertRaises(SystemExit, self.planner.execute_plan, self.path, execute)
        for path, data in files.items():
            path.write_bytes(data)
        return files[self.journal]

    def loaded(self):
        return statuses(self.planner.load_plan(self.path))

    def test_later_events_are_applied_and_a_dead_run_needs_review(self):
        self.crashed()
        self.assertEqual(json.loads(self.path.read_bytes())["status"], "running")
        self.assertEqual(self.planner.load_plan(self.path).status, "needs_review")
        self.assertEqual(self.loaded(), ["completed", "unknown", "pending"])

    def test_without_its_journal_every_unfinished_step_is_unknown(self):
        self.crashed()
        self.journal.unlink()
        self.assertRefused(self.planner.execute_plan(self.path, self.executor), "needs_review")
        self.assertEqual(self.loaded(), ["unknown"] * 3)

    def test_a_torn_last_line_is_dropped_and_a_whole_one_is_kept(self):
        data = self.crashed()
        plan = self.path.read_bytes()
        for form in (
            data + b'{"seq":7,"a',
            data + b"\0" * 9,
            data[:-1],
            data.replace(b"\n", b"\r\n"),
        ):
            self.path.write_bytes(plan)
            self.journal.write_bytes(form)
            self.assertEqual(self.loaded(), ["completed", "unknown", "pending"])
            self.planner.resolve_step(self.path, "b", done=True)
            self.assertTrue(self.planner.execute_plan(self.path, self.executor))
            self.assertEqual(self.loaded(), ["completed"] * 3)

    def test_other_damage_is_refused(self):
        lines = self.crashed().splitlines(keepends=True)
        damaged = [
            lines[:3] + lines[4:],
            lines[:4] + [lines[4].replace(b"a done", b"a lost")] + lines[5:],
            lines[:3] + [lines[4], lines[3]] + lines[5:],
            [*lines, b"junk\n"],
        ]
        for form in damaged:
            self.journal.write_bytes(b"".join(form))
            self.assertRaisesRegex(PlanFormatError, "damaged at line", self.loaded)

    def test_an_edited_history_is_refused(self):
        self.planner.execute_plan(self.saved(step("a")), self.executor)
        self.edit_file(lambda data: data["history"][1].update(by="the boss"))
        self.assertRaisesRegex(PlanFormatError, "event 2 of the plan differs", self.loaded)

    def test_an_older_plan_file_is_brought_up_to_date(self):
        old = self.saved(step("a")).read_bytes()
        self.planner.execute_plan(self.path, self.executor)
        self.path.write_bytes(old)
        with self.assertLogs("task_planner", "WARNING") as logs:
            self.assertEqual(self.planner.execute_plan(self.path, print).code, "already_completed")
        self.assertIn("older than the run in its journal", logs.output[0])

    def test_no_change_writes_a_file_that_cannot_be_loaded(self):
        self.crashed(step("a"), step("b", depends_on=["a"]))
        self.journal.unlink()
        self.planner.resolve_step(self.path, "a", done=False)
        plan = self.planner.resolve_step(self.path, "b", done=True)
        self.assertRaisesRegex(PlanError, "depends on", self.planner.revise_plan, self.path, [])
        plan.steps[0].timeout = "5"
        self.assertRaisesRegex(PlanError, "timeout", self.planner.save_plan, plan, self.path)
        self.assertEqual(self.loaded(), ["pending", "completed"])

    def test_a_chain_costs_one_sync_a_step(self):
        counts = []
        for length in (5, 25):
            self.saved(*(step(f"s{n}") for n in range(length)))
            self.journal.unlink(missing_ok=True)
            with mock.patch("os.fsync", wraps=os.fsync) as fsync:
                self.planner.execute_plan(self.path, lambda *_: 1)
            counts.append(fsync.call_count)
        self.assertEqual(counts[1] - counts[0], 20)

    def test_a_lost_secret_is_fetched_again_if_that_is_safe(self):
        self.crashed(
            step("login", secret=True, idempotent=True),
            step("b", {"x": "${login.result}"}, idempotent=True),
        )
        self.assertTrue(self.planner.execute_plan(self.path, self.executor))
        self.assertEqual(self.executor.actions, ["login", "login", "b"])
        self.assertEqual(self.executor.calls[-1]["parameters"], {"x": "login done"})

    def test_otherwise_a_person_supplies_it(self):
        self.crashed(
            step("login", secret=True), step("b", {"x": "${login.result}"}, idempotent=True)
        )
        self.assertIn("login", self.planner.execute_plan(self.path, self.executor).reason)
        self.planner.resolve_step(self.path, "login", done=True, result="by hand")
        self.assertTrue(self.planner.execute_plan(self.path, self.executor))
        self.assertEqual(
            [call["parameters"] for call in self.executor.calls], [{}, {"x": "by hand"}]
        )
        self.assertNotIn(b"by hand", self.path.read_bytes() + self.journal.read_bytes())

    def test_a_repeat_for_a_secret_never_erases_that_the_step_completed(self):
        for idempotent in (True, False):
            login = step("login", secret=True, idempotent=idempotent, undo=undo("login"))
            self.crashed(login, step("b", {"x": "${login.result}"}, idempotent=True))
            self.planner.resolve_step(self.path, "b", done=False)
            if not idempotent:
                self.planner.resolve_step(self.path, "login", done=False)
            outcome = self.planner.execute_plan(self.path, lambda *_: 1 / 0)
            self.assertEqual((outcome.code, self.loaded()), ("failed", ["completed", "pending"]))
            self.assertIn("step login failed", outcome.reason)
            again = self.planner.execute_plan(self.path, lambda *_: 1 / 0)
            self.assertEqual(again.code, "failed" if idempotent else "needs_review")
            self.planner.revise_plan(self.path, [step("c", depends_on=["login"])])
            self.planner.approve_plan(self.path)
            self.assertTrue(self.planner.rollback_plan(self.path, self.executor))
            self.assertEqual(self.executor.actions, ["login", "undo_login"])
            (self.folder / "calls.log").unlink()

    def test_a_repeat_is_unknown_too_without_its_journal(self):
        self.crashed(step("login", secret=True), step("b", {"x": "${login.result}"}))
        self.planner.resolve_step(self.path, "b", done=False)
        self.planner.resolve_step(self.path, "login", done=False)
        copy = self.folder / "copy.json"
        self.planner.execute_plan(
            self.path, lambda *_: copy.exists() or shutil.copy(self.path, copy)
        )
        self.assertEqual(statuses(self.planner.load_plan(copy)), ["unknown", "unknown"])

    def test_a_masked_echo_is_never_passed_on_as_the_real_thing(self):
        path = self.saved(
            step("login", secret=True),
            step("echo", {"returns": {"url": "?t=${login.result}", "n": 1}}),
            step("b", {"n": "${echo.result.n}", "raises": ["permanent"]}),
            step("c", {"url": "${echo.result.url}"}),
        )
        codes = [self.planner.execute_plan(path, self.executor).code for _ in "12"]
        self.assertEqual(codes, ["failed", "needs_review"])
        self.assertEqual(self.executor.actions, ["login", "echo", "b", "b"])

    def test_a_forged_record_is_refused_with_a_key(self):
        self.planner = TaskPlanner(signing_key="k")
        self.crashed()
        signed = self.path.read_bytes()
        TaskPlanner().resolve_step(self.path, "b", done=True, result="forged")
        self.assertRefused(self.planner.execute_plan(self.path, self.executor), "unsigned")
        self.path.write_bytes(signed)
        self.assertRefused(self.planner.execute_plan(self.path, self.executor), "unsigned")
        self.assertRaisesRegex(PlanError, "not signed", self.loaded)


class Signing(PlanTest):
    def test_only_an_approval_with_the_same_key_counts(self):
        keyed = TaskPlanner(signing_key=b"k")
        for key in (None, "other"):
            self.planner = TaskPlanner(signing_key=key)
            self.assertRefused(keyed.execute_plan(self.saved(step("a")), print), "not_approved")
            self.assertTrue(keyed.approve_plan(self.path))
            self.assertTrue(keyed.execute_plan(self.path, self.executor))

    def test_edited_run_state_is_refused_also_through_from_dict(self):
        self.planner = TaskPlanner(signing_key="k")
        self.saved(step("a"), step("b", {"raises": ["error"]}, max_retries=0))
        honest = self.planner.execute_plan(self.path, self.executor).plan.to_dict()
        self.journal.unlink()
        edits = [(0, "result", "x"), (0, "status", "pending"), (1, "held", False)]
        for position, field, value in edits:
            data = json.loads(json.dumps(honest))
            data["steps"][position][field] = value
            self.path.write_text(json.dumps(data))
            for target in (self.path, TaskPlan.from_dict(data)):
                self.assertRefused(self.planner.execute_plan(target, print), "unsigned")
                self.assertFalse(self.planner.approve_plan(target))

    def test_resetting_every_step_does_not_revive_the_approval(self):
        self.planner = TaskPlanner(signing_key="k")
        self.planner.execute_plan(self.saved(step("a")), self.executor)
        self.edit_file(lambda data: data["steps"][0].update(status="pending", attempts=0))
        self.planner.auto_approve = True
        for status in ("approved", "pending"):
            self.edit_file(lambda data, status=status: data.update(status=status))
            self.assertRefused(self.planner.execute_plan(self.path, print), "unsigned")

    def test_results_that_are_equal_but_not_the_same_keep_their_signature(self):
        self.planner = TaskPlanner(signing_key="k")
        self.saved(step("a", idempotent=True, expect={"items": {"type": "boolean"}}))
        for result in ([1], [True]):
            self.planner.execute_plan(self.path, lambda *_, result=result: result)
        self.assertEqual(self.planner.load_plan(self.path).status, "completed")
