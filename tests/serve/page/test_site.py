"""What the page shows and decides, without a browser. tests/integration has one."""

import json
import os
import random
from datetime import datetime, timedelta, timezone
from unittest import mock

from task_planner import TaskPlanner
from task_planner.lifecycle import tally
from task_planner.planner import context_of
from task_planner.serve.page.desk import Desk, Person
from task_planner.storage import files
from task_planner.workspace import Workspace
from tests.lifecycle.test_signatures import make_keys
from tests.render.support import shell
from tests.serve.page.support import Document, PageTest
from tests.support import step, undo, wait_for
from tests.systems import WINDOWS

TOKEN = "ghp_" + "a1B2c3" * 6


def buttons(page):
    return [a["data-opens"] for a in Document(page.body).find("button") if "data-opens" in a]


class Inbox(PageTest):
    def test_those_that_need_a_person_come_first_and_odd_files_break_nothing(self):
        for name in ("a-approved", "b-pending", "c-rejected", "d-expired", "e-cut"):
            self.save(step("read_file"), name=f"{name}.json", title=name.upper())
        self.planner.approve_plan(self.folder / "a-approved.json")
        self.planner.reject_plan(self.folder / "c-rejected.json", "grace", "too soon")
        self.planner.approve_plan(self.folder / "d-expired.json", expires_in=0)
        cut = self.folder / "e-cut.json"
        cut.write_bytes(cut.read_bytes()[:200])
        (self.folder / "notes.json").write_bytes(b"\xff\x00[")
        (self.folder / "folder.json").mkdir()
        self.serve()
        text = self.get(plan=None).text
        order = ["3 plans need", "B-PENDING", "too soon", "has expired", "cut off", "A-APPROVED"]
        self.assertEqual(sorted(order, key=text.index), order)
        self.assertNotIn("notes.json", text)
        damaged = self.get(plan="e-cut.json")
        self.assertIn("cut off", damaged.text)
        self.assertEqual(self.get("/news", "e-cut.json").json["version"], damaged.data("version"))

    def test_any_name_leads_to_its_plan(self):
        self.save(step("read_file"), name=f"a b&c=%41#{'' if WINDOWS else '?'}é.json", title="Odd")
        self.serve()
        (link,) = Document(self.get(plan=None).body).find("a", **{"class": "entry"})
        self.assertIn("Odd", self.request("GET", link["href"]).text)

    def test_a_refresh_reads_only_what_changed(self):
        for number in range(5):
            self.save(step("read_file"), name=f"{number}.json")
        self.serve()
        version = self.get(plan=None).data("version")
        with mock.patch.object(files, "read", wraps=files.read) as read:
            self.assertEqual(self.get("/news", None).json, {"version": version})
            self.assertEqual(read.call_count, 0)
            self.planner.approve_plan(self.folder / "3.json")
            self.assertNotEqual(self.get("/news", None).json, {"version": version})
        names = {os.path.basename(call.args[0]) for call in read.call_args_list}
        self.assertEqual(names, {"3.json", "3.json.journal"})


class Decisions(PageTest):
    def setUp(self):
        super().setUp()
        self.save(step("read_file"), step("send", {"raises": ["unknown", "unknown"]}))
        self.serve()

    def assertProblem(self, reply, text):
        self.assertGreaterEqual(reply.status, 400)
        self.assertIn(text, reply.json["problem"])

    def test_an_approval_is_in_the_name_of_the_token_and_runs_nothing(self):
        self.assertEqual(buttons(self.get()), ["cancel", "reject", "approve"])
        self.assertEqual(self.approve(by="mallory", expires_in=3600).json, {})
        plan = self.stored()
        self.assertEqual((plan.status, plan.approved_by), ("approved", "ada"))
        self.assertIsNotNone(plan.history[-1]["expires_at"])
        self.assertIn("approval by ada", self.get().text)
        self.assertEqual(buttons(self.get()), ["cancel", "reject"])

    def test_an_approval_is_of_what_was_shown(self):
        self.assertEqual(self.post("approve").json["code"], "edited")
        page = self.get()
        self.planner.revise_plan(self.path, [shell("clear", "rm -r logs")])
        self.assertEqual(self.approve(page).json["code"], "edited")
        page = self.get()
        self.planner.reject_plan(self.path, "grace")
        self.assertProblem(self.approve(page), "rejected since")
        self.assertEqual(self.stored().status, "rejected")
        self.assertEqual(self.approve().status, 200)

    def test_an_expiry_is_news_though_no_file_changes(self):
        self.planner.approve_plan(self.path, expires_in=3600)
        version = self.get().data("version")
        self.assertEqual(self.get("/news").json["version"], version)
        with mock.patch.object(tally, "datetime", wraps=datetime) as clock:
            clock.now.return_value = datetime.now(timezone.utc) + timedelta(hours=2)
            self.assertNotEqual(self.get("/news").json["version"], version)
            self.assertIn("approve", buttons(self.get()))

    def test_reject_and_cancel(self):
        self.post("reject", comment="not today")
        self.assertIn("not today", self.get().text)
        self.post("cancel", reason="for good")
        said = [(e["type"], e["by"]) for e in self.stored().history[1:]]
        self.assertEqual(said, [("rejected", "ada"), ("cancelled", "ada")])
        self.assertEqual(buttons(self.get()), [])
        self.assertProblem(self.approve(), "cancelled")

    def test_a_resolution_is_of_the_attempt_that_was_shown(self):
        self.approve()
        self.planner.execute_plan(self.path, self.executor)
        form = {"step": "send", "seq": self.get().data("seq")}
        self.assertProblem(self.post("resolve", **form), "yes or no")
        self.assertProblem(self.post("resolve", **form, done="yes", result="{"), "The result")
        self.assertProblem(self.post("resolve", **form, done="no", result="1"), "took effect")
        self.assertEqual(self.post("resolve", **form, done="no").status, 200)
        self.planner.execute_plan(self.path, self.executor)
        self.assertProblem(self.post("resolve", **form, done="yes"), "moved on")
        self.post("resolve", step="send", seq=self.get().data("seq"), done="yes", result="[7]")
        self.assertEqual(
            self.planner.execute_plan(self.path, self.executor).results[1]["result"], [7]
        )
        self.assertEqual(self.executor.actions, ["read_file", "send", "send"])

    def test_an_invalid_or_edited_plan_has_no_approve(self):
        self.edit_file(lambda data: data["steps"][0].update(action="other"))
        self.assertIn("BROKEN CHECKSUM", self.get().text)
        self.assertNotIn("approve", buttons(self.get()))
        self.assertEqual(self.approve().status, 409)

    def test_a_signed_plan_is_not_changed_without_its_key(self):
        keyed = TaskPlanner(signing_key="key")
        keyed.approve_plan(self.path)
        self.assertEqual(buttons(self.get()), [])
        self.assertProblem(self.post("reject"), "without the key")
        self.serve(keyed)
        self.assertEqual(self.post("reject").status, 200)

    def test_it_signs_with_its_ssh_key_or_says_why_not(self):
        keys, signers = make_keys(type(self), "ann", "bob", "eve"), self.folder / "signers"
        signers.write_text(
            "".join(f"{n} {(keys / f'{n}.pub').read_text()}" for n in ("ann", "bob"))
        )
        planner = TaskPlanner(policy={"allowed_signers": signers, "approvals": {"read": 2}})
        self.serve(planner)
        self.assertIn("start serve with --ssh-key", self.get().text)
        self.assertProblem(self.approve(), "must be signed")
        self.serve(planner, Person("eve", str(keys / "eve")))
        self.assertProblem(self.approve(), "does not allow")
        for name, text in (
            ("ann", "1 of 2 approvals is missing"),
            ("bob", "signed approval by bob"),
        ):
            self.serve(planner, Person(name, str(keys / name)))
            self.assertEqual(self.approve().json, {})
            self.assertIn(text, self.get().text)
        self.assertEqual(self.stored().status, "approved")


class Showing(PageTest):
    def test_the_evidence_is_the_call_its_item_and_its_changes(self):
        tree = self.folder / "tree"
        tree.mkdir()
        (tree / "list.txt").write_text("one\ntwo\n")

        def send(_, parameters):
            if parameters["to"] == "second":
                (tree / "list.txt").write_text(f"one\n{TOKEN}\n")
                raise TimeoutError("no answer")

        self.planner = TaskPlanner(workspace=Workspace(tree, store=self.folder / "store"))
        self.save(step("send_email", {"to": "${item}"}, for_each=["first", "second", "third"]))
        self.planner.approve_plan(self.path)
        self.planner.execute_plan(self.path, send)
        self.serve()
        evidence = self.get().text.partition("To resolve")[2].partition("Its result")[0]
        for text in ("send_email[1]", "item: second", "no answer", "list.txt", "- two", "+ ••••"):
            self.assertIn(text, evidence)
        self.assertNotIn(TOKEN, self.get().body)

    def test_an_undo_is_resolved_too_and_a_command_that_still_runs_is_named(self):
        self.saved(step("a", undo=undo("a", {"raises": ["unknown"]})))
        self.planner.execute_plan(self.path, self.executor)
        self.planner.rollback_plan(self.path, self.executor)
        self.serve()
        with mock.patch("task_planner.engine.shell.still_running", return_value={"a": [42]}):
            page = self.get()
        self.assertRegex(page.text, r"Did the undo of step a take effect\?undo_a.*process 42")
        self.post("resolve", step="a", done="yes", seq=page.data("seq"))
        self.assertEqual(self.stored().steps[0].status, "rolled_back")

    def test_all_of_a_large_plan_can_be_reached_but_is_approved_only_on_its_review(self):
        steps = [step(f"s{n}", {"path": f"file{n}.txt"}, action="read_file") for n in range(1, 251)]
        steps[199] = shell("clear", "rm -r logs")
        steps[9]["parameters"] = {"password": "hunter2hunter2", "text": "x" * 900 + "the end"}
        self.save(*steps)
        self.serve()
        review, stretch = self.get(), self.get(steps=101)
        self.assertIn("rm -r logs", review.text)
        self.assertNotIn("file150.txt", review.text)
        ids = [a["id"] for a in Document(stretch.body).find("li", tabindex="-1")]
        self.assertEqual(ids, [f"step-{n}" for n in range(101, 201)])
        self.assertEqual(buttons(stretch), [])
        self.assertIn("1 step found", self.get(find="FILE250.").text)
        self.assertIn("0 steps found", self.get(find="hunter2").text)
        self.assertNotIn("the end", review.text)
        self.assertIn("the end", self.get(step=10).text)
        for odd in ({"steps": 10**9}, {"steps": 0}, {"step": 999}, {"events": 0}, {"files": 5}):
            self.assertEqual(self.get(**odd).status, 200)
        self.assertEqual(self.get(steps="-1").status, 400)


class Watching(PageTest):
    def test_a_poll_has_what_is_new_and_loads_nothing(self):
        self.planner = TaskPlanner(signing_key="key")
        first = step("first", {"touch": "1", "wait_for": "on", "returns": f"got {TOKEN}"})
        self.save(first, step("second", {"touch": "2", "wait_for": "go"}), step("third"))
        self.serve()
        thread = self.run_until("1")
        page = self.get()
        self.assertEqual(buttons(page), ["cancel"])
        quiet = {"version": page.data("version")}
        self.assertEqual(self.get("/news", seq=page.data("seq")).json, quiet)
        (self.folder / "on").touch()
        wait_for((self.folder / "2").exists)
        with mock.patch.object(files, "read", side_effect=AssertionError):
            news = self.get("/news", seq=page.data("seq")).json
            cards = Document("".join(self.get("/cards", of="1,2").json["parts"])).text
            self.assertIn("Running", self.get(plan=None).text)
            self.assertIn("approval by user", self.get(step=1).text)
        self.assertEqual((news["version"], news["moved"]), (quiet["version"], [1, 2]))
        self.assertIn("1 of 3 completed", news["parts"][0])
        self.assertIn("got ••••", cards)
        self.assertNotIn(TOKEN, json.dumps(news))
        (self.folder / "go").touch()
        thread.join()
        self.assertNotEqual(self.get("/news").json["version"], quiet["version"])

    def test_a_followed_run_is_what_a_load_gives_after_every_step(self):
        desk, chance, looks = (
            Desk(context_of(self.planner), self.folder, Person("ada")),
            random.Random(7),
            [],
        )

        def look(action, parameters):
            looks.append(desk.view(str(self.path)).to_dict() == self.stored().to_dict())
            if chance.random() < 0.3:
                raise RuntimeError("try again")
            return [1, 2, 3]

        loops = [step(f"s{n}", {"n": "${item}"}, for_each="${list.result}") for n in range(4)]
        self.save(step("list", max_retries=9), *(s | {"max_retries": 9} for s in loops))
        self.planner.approve_plan(self.path)
        self.assertTrue(self.planner.execute_plan(self.path, look))
        self.assertEqual(set(looks), {True})
        self.assertEqual(desk.view(str(self.path)).status, "completed")

    def test_a_line_that_is_half_written_waits_and_one_that_is_forged_is_told(self):
        self.save(step("first", {"touch": "1", "wait_for": "go"}))
        self.serve()
        self.run_until("1")
        version, whole = self.get().data("version"), self.journal.read_bytes()
        self.addCleanup(self.journal.write_bytes, whole)
        self.journal.write_bytes(whole + b'{"seq":')
        self.assertEqual(self.get("/news").json["version"], version)
        self.journal.write_bytes(whole + whole.splitlines(keepends=True)[-1])
        self.assertIn("is damaged at line", self.get().text)

    def test_a_run_that_is_killed_needs_a_person(self):
        self.saved(step("send", {"touch": "1", "wait_for": "never"}))
        self.serve()
        runner = self.python(
            "from task_planner import TaskPlanner; from tests.support import Scripted\n"
            "TaskPlanner().execute_plan('plan.json', Scripted('.'))"
        )
        wait_for((self.folder / "1").exists)
        version = self.get().data("version")
        runner.kill()
        runner.wait()
        self.assertNotEqual(self.get("/news").json["version"], version)
        self.assertIn("Did step send take effect?", self.get().text)
