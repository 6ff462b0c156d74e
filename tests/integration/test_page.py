"""The review page in headless Chromium, served by the real command on loopback.

Set TASK_PLANNER_TEST_SCREENSHOTS to a folder to keep a picture of the end of each test.
"""

import json
import os
import shutil
import unittest
from importlib.util import find_spec

from task_planner import OutcomeUnknown, TaskPlanner
from task_planner.workspace import Workspace
from tests.cli.support import CliTest, shell
from tests.lifecycle.test_signatures import make_keys
from tests.render.test_html import HIDDEN, MARKUP, plan_with
from tests.serve.page.support import PageTest
from tests.support import step, wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
PHONE = {"width": 360, "height": 740}


@unittest.skipUnless(CHROMIUM and find_spec("playwright"), "needs playwright and chromium")
class InChromium(CliTest, PageTest):
    @classmethod
    def setUpClass(cls):
        from playwright.sync_api import expect, sync_playwright

        playwright = sync_playwright().start()
        cls.addClassCleanup(playwright.stop)
        cls.browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET.split())
        cls.addClassCleanup(cls.browser.close)
        cls.expect = expect
        expect.set_options(timeout=30_000)

    def setUp(self):
        super().setUp()
        os.environ["TASK_PLANNER_STATE"] = str(self.folder / "state")
        self.page, self.complaints = self.browser.new_page(), []
        self.page.on("pageerror", self.complaints.append)
        self.page.on("dialog", self.complaints.append)
        self.page.on("console", self.note_violation)
        self.page.on("request", self.note_request)
        self.addCleanup(self.page.close)

    def tearDown(self):
        if folder := os.environ.get("TASK_PLANNER_TEST_SCREENSHOTS"):
            self.page.screenshot(path=os.path.join(folder, f"{self._testMethodName}.png"))
        self.assertEqual(self.complaints, [])

    def note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.complaints.append(message.text)

    def note_request(self, request):
        if not request.url.startswith(("http://127.0.0.1:", "file:")):
            self.complaints.append(request.url)

    def open(self, *options, plan="plan.json", by="ada"):
        self.server = self.start("serve", ".", "--by", by, *options)
        address = self.server.stdout.readline().strip()
        self.page.goto(address + (f"&plan={plan}" if plan else ""))

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def see(self, selector, text):
        self.expect(self.page.locator(selector)).to_contain_text(text)

    def assertFits(self):
        widths = "[document.documentElement.scrollWidth, document.documentElement.clientWidth]"
        self.assertEqual(*self.page.evaluate(widths))

    def test_from_the_inbox_to_an_approval(self):
        self.open(plan=None)
        self.see("h1", "No plan needs a person")
        self.save(shell("clear", "rm -r logs"), title="Clean up")
        self.write("cut.json", self.path.read_text()[:200])
        self.see("#damaged", "cut off")
        self.page.get_by_role("link", name="Clean up").click()
        self.see("#step-1", "deletes logs and all below it")
        self.press("Approve")
        self.page.get_by_label("The approval expires").select_option(label="in a day")
        self.press("Approve as ada")
        self.see("#notice", "Your approval is recorded.")
        self.see("header", "approval by ada")
        self.see("header", "expires")
        self.assertEqual(self.planner.execute_plan(self.path, self.executor).code, "completed")

    def test_a_plan_that_changed_is_shown_again_and_not_approved(self):
        self.save(shell("look", "ls logs"))
        self.open()
        self.page.route("**/news?*", lambda route: route.abort())  # the change comes between polls
        self.press("Approve")
        self.planner.revise_plan(self.path, [shell("clear", "rm -r logs")])
        self.press("Approve as ada")
        self.see("#revision", "rm -r logs")
        self.assertEqual(self.stored().status, "pending")
        self.page.unroute("**/news?*")
        self.press("Approve")
        self.planner.revise_plan(self.path, [shell("clear", "rm -r data")])
        self.see("#notice", "The plan changed")
        self.see("#step-1", "rm -r data")
        self.expect(self.page.get_by_role("dialog")).to_have_count(0)

    def test_reject_keeps_a_comment_while_the_page_is_renewed(self):
        self.save(step("read_file"))
        self.open()
        self.press("Reject")
        self.page.get_by_label("Comment").fill("Zu früh,\nkeep the logs")
        self.planner.approve_plan(self.path, "grace")
        self.see("header", "approval by grace")
        self.press("Reject as ada")
        self.see(".need", "keep the logs")
        self.assertEqual(self.stored().history[-1]["comment"], "Zu früh,\nkeep the logs")

    def test_resolve_with_the_changes_as_evidence(self):
        (self.folder / "tree").mkdir()
        self.write("tree/list.txt", "one\n")
        self.planner = TaskPlanner(workspace=Workspace("tree"))
        path, texts = str(self.folder / "tree" / "list.txt"), {"add": "two\n", "more": "three\n"}
        self.save(*(step(s, {"path": path, "text": texts[s]}, action="append_file") for s in texts))
        self.planner.approve_plan(self.path)

        def unsure(_, parameters):
            with open(parameters["path"], "a") as file:
                file.write(parameters["text"])
            raise OutcomeUnknown("the line dropped")

        self.planner.execute_plan(self.path, unsure)
        self.open()
        self.see(".question .patch", "+ two")
        self.page.get_by_label("Its result").fill("{broken")
        self.press("Yes, it took effect")
        self.see(".question .problem", "The result: line 1")
        self.page.get_by_label("Its result").fill('{"lines": 2}')
        self.press("Yes, it took effect")
        self.see("#step-1", '{"lines": 2}')
        self.planner.execute_plan(self.path, unsure)
        self.see(".question .patch", "+ three")
        self.press("No, it may run again")
        self.see("#history", "step_reset  more")
        self.assertEqual([str(s.status) for s in self.stored().steps], ["completed", "pending"])

    def test_a_run_is_followed_and_cancelled(self):
        first = step("first", {"touch": "1", "wait_for": "on"})
        loop = step("loop", {"touch": "2", "wait_for": "${item}"}, for_each=["on", "go", "go"])
        self.save(first, loop, step("last"))
        self.open()
        thread = self.run_until("1")
        self.see("#step-1", "running")
        self.page.evaluate("document.querySelector('main').isTheSame = true")
        (self.folder / "on").touch()
        self.see("#step-1", "first done")
        self.see("#progress", "2 of 5 completed")
        self.expect(self.page.locator("#node-2.running")).to_be_visible()
        self.see("#items-2", "loop[1]running")
        self.assertTrue(self.page.evaluate("document.querySelector('main').isTheSame"))
        self.press("Cancel plan")
        self.page.get_by_label("Reason").fill("enough")
        self.press("Cancel plan as ada")
        self.see("#notice", "It starts nothing more")
        (self.folder / "go").touch()
        thread.join()
        self.see("#history", "reason=enough")
        self.expect(self.page.locator("#notice")).to_be_empty()
        self.assertEqual(self.executor.actions, ["first", "loop", "loop"])
        self.assertEqual(self.stored().status, "cancelled")

    def test_a_pause_shows_the_real_values_and_goes_on(self):
        find = step("list_files", {"returns": ["a.log", "b.log"]})
        self.saved(find, step("delete_files", {"paths": "${list_files.result}"}, confirm=True))
        self.planner.execute_plan(self.path, self.executor)
        self.open()
        self.see("#step-2", 'resolved: paths=["a.log", "b.log"]')
        self.press("Approve")
        self.press("Approve as ada")
        self.see("#notice", "recorded")
        self.assertTrue(self.planner.execute_plan(self.path, self.executor))

    def test_two_people_sign(self):
        keys = make_keys(type(self), "ann", "bob")
        self.write("signers", "".join(f"{k.stem} {k.read_text()}" for k in keys.glob("*.pub")))
        policy = {"approvals": {"destroy": 2}, "allowed_signers": str(self.folder / "signers")}
        settings = "--policy", self.write("policy.txt", json.dumps(policy))
        self.save(shell("clear", "rm -r logs"))
        self.open(*settings)
        self.see("footer", "the policy wants a signature")
        self.expect(self.page.get_by_role("button", name="Approve")).to_have_count(0)
        for name in ("ann", "bob"):
            self.open(*settings, "--ssh-key", str(keys / name), by=name)
            self.press("Approve")
            self.press(f"Approve as {name}")
            self.see("header", f"signed approval by {name}")
        self.assertTrue(TaskPlanner(policy=policy).execute_plan(self.path, self.executor))

    def test_markup_in_every_field_stays_text(self):
        text = f"{MARKUP}<img src=x onerror=alert(2)>{HIDDEN}"
        name = "<img src=x onerror=alert(3)>\"'.json"
        self.planner.save_plan(plan_with(text, self.planner), self.folder / name)
        self.write("<b>.json", json.dumps({"task_id": "x", "format_version": 1, MARKUP: MARKUP}))
        self.write("one.html", self.planner.render_plan(name, format="html"))
        self.page.set_viewport_size(PHONE)

        def check(scripts):
            self.see("main", "<script>alert(1)</script>")
            self.assertEqual(self.page.locator("img, [onfocus], [onerror]").count(), 0)
            self.assertEqual(self.page.locator("script").count(), scripts)
            self.assertNotRegex(self.page.locator("main").text_content(), "[\x1b\u202e]")
            self.assertFits()

        self.page.goto((self.folder / "one.html").as_uri())
        check(0)
        self.open(plan=None, by=MARKUP)
        check(1)
        self.page.locator("#waiting a").click()
        check(1)
        self.page.get_by_label("Its result").fill(json.dumps(MARKUP))
        self.press("Yes, it took effect")
        self.see("#notice", "resolved")
        self.press("Reject")
        self.page.get_by_label("Comment").fill(MARKUP)
        self.page.locator("#reject .danger").click()
        self.see(".need", MARKUP)
        check(1)

    def test_by_keyboard_alone(self):
        self.save(step("read_file"), step("list_files"), shell("clear", "rm -r logs"))
        self.open(plan=None)
        keys, focused = self.page.keyboard, self.page.locator(":focus")
        keys.press("j")
        keys.press("Enter")
        self.page.wait_for_url("**plan.json")
        for key, place in (("j", "step-1"), ("n", "step-3"), ("k", "step-2"), ("d", "to-cancel")):
            keys.press(key)
            self.expect(focused).to_have_id(place)
        for key in ("Enter", "j", "Escape", "Tab", "Tab", "Enter", "Enter"):
            keys.press(key)
        self.assertEqual(self.stored().status, "pending")
        self.page.reload()
        for key in ("d", "Tab", "Tab", "Enter", "Tab", "Tab", "Enter"):
            keys.press(key)
        self.see("#notice", "recorded")
        keys.press("u")
        self.see("#others", "approved")

    def test_dark_and_on_a_phone(self):
        self.save(shell("clear", "rm -r " + "logs/" * 60), *(step(f"s{n}") for n in range(9)))
        self.page.set_viewport_size(PHONE)
        self.open()
        colours = []
        for scheme in ("light", "dark"):
            self.page.emulate_media(color_scheme=scheme)
            colours.append(self.page.evaluate("getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(colours, ["rgb(246, 246, 244)", "rgb(20, 21, 23)"])
        self.assertFits()
        self.expect(self.page.get_by_role("button", name="Approve")).to_be_in_viewport(ratio=1)

    def test_5000_steps(self):
        steps = [step(f"s{n}", {"path": f"{n}.txt"}, action="read_file") for n in range(1, 5001)]
        steps[2499] = step("hold")
        steps[4320] = shell("clear", "rm -r logs")
        self.save(*steps)
        self.open()
        self.see("#step-4321", "shell.delete")
        self.page.locator(".cell.warning").click()
        self.see("#steps h2", "4,301 to 4,400 of 5,000 steps")
        self.page.get_by_label("Find in the steps").fill("path=777.txt")
        self.page.keyboard.press("Enter")
        self.see("#steps h2", "1 step found")
        self.page.get_by_role("link", name="Back to the review").click()

        def execute(action, _):
            if action == "hold":
                (self.folder / "1").touch()
                wait_for((self.folder / "go").exists, 120)

        self.executor = execute
        self.run_until("1")
        self.see("#progress", "2,499 of 5,000 completed")
        self.expect(self.page.locator(".cell.completed")).to_have_count(99)
        self.page.get_by_role("link", name="step 2500 running").click()
        self.see("#step-2500", "running")

    def test_a_server_that_has_gone_is_told(self):
        self.save(step("read_file"))
        self.open()
        self.server.kill()
        self.see("#notice", "may be out of date")
        self.press("Approve")
        self.press("Approve as ada")
        self.see("#approve .problem", "does not answer")
