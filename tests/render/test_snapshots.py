from task_planner.lifecycle.needs import outlook_of
from task_planner.planner import context_of
from task_planner.render import diff_plans, render_plan
from task_planner.render.lines import Page
from task_planner.render.screen import Screen
from tests.render.support import RenderTest, report_of, shell
from tests.support import step


class Snapshots(RenderTest):
    def cleanup(self):
        plan = self.fixed(
            step("list", {"path": "/srv/logs"}, action="list_files", idempotent=True),
            step(
                "pack",
                {"files": "${list.result}", "to": "/backup/logs.tar"},
                action="archive",
                expected_output="One archive",
                expect={"type": "string"},
                undo={"action": "discard", "parameters": {"id": "${pack.result}"}},
            ),
            shell("clear", "rm -r /srv/logs/2025", timeout=60, depends_on=["pack"]),
            step("tell", {"channel": "ops", "token": "t0ps3cret"}, max_retries=1, depends_on=[]),
            description="Archive the logs, then delete last year's.",
        )
        return plan, report_of(
            {"list": "read", "pack": "write", "clear": "destroy", "tell": "unknown"},
            ("shell.delete", "warning", "clear", "command", "deletes /srv/logs/2025 and all below"),
            (
                "rollback.none",
                "warning",
                "clear",
                None,
                "it has no undo, and step 4 can still fail after it",
            ),
            ("credential.literal", "note", "tell", "token", "token holds a credential"),
        )

    def hostile(self):
        plan = self.fixed(
            shell("a", "rm -rf data\recho hello", description="Safe\n  2  read_file  path=a"),
            shell("b", "echo hi" + " " * 200 + "; rm -rf \u202eatad", description="\x1b[2J"),
            shell("c", "cat <<END\n```\n<b>日本語</b>\nEND", description="[x](http://a.test) @all"),
            step("d", {"x": "1  y=2", "n": "7", "e": ""}, action='read"] --> x', max_retries=0),
            title="<img src=x> **Fine**\x07",
        )
        effects = {"a": "destroy", "b": "destroy", "c": "read", "d": "unknown"}
        return plan, report_of(effects, ("policy.denied", "error", "d", None, "<no>", "Use `x`."))

    def test_text(self):
        self.assertSnapshot("cleanup.txt", render_plan(*self.cleanup()))

    def test_markdown(self):
        self.assertSnapshot("cleanup.md", render_plan(*self.cleanup(), "markdown"))

    def test_an_ascii_terminal_of_80_columns(self):
        lines = Screen(*self.cleanup()).lines()
        self.assertSnapshot("cleanup-ascii.txt", Page(80, "ascii").format(lines))

    def test_hostile_text(self):
        self.assertSnapshot("hostile.txt", Page(80).format(Screen(*self.hostile()).lines()))

    def test_hostile_markdown(self):
        self.assertSnapshot("hostile.md", render_plan(*self.hostile(), "markdown"))

    def test_a_run_that_failed(self):
        plan = self.fixed(
            step("find", {"returns": {"path": "out/a.txt"}}, max_retries=0),
            step("upload", {"raises": ["error"] * 2, "message": "no\nroute"}, max_retries=1),
            step("mark", {"path": "${find.result.path}"}, max_retries=0),
        )
        self.planner.approve_plan(plan, "ci")
        with self.assertLogs("task_planner"):
            self.planner.execute_plan(plan, self.executor)
        plan.history[1]["at"] = "2030-01-02T03:04:05.000000+00:00"
        report = report_of({"find": "read", "upload": "write", "mark": "write"})
        outlook = outlook_of(context_of(self.planner), plan)
        self.assertSnapshot("failed.txt", render_plan(plan, report, outlook=outlook))

    def test_diff(self):
        old = self.fixed(step("a"), step("b", {"n": 1, "password": "first"}), step("c"), step("d"))
        new = self.fixed(
            step("d"),
            step("a"),
            step("b", {"n": True, "password": "second"}, timeout=5),
            shell("e", "echo one\necho two", max_retries=0),
            title="Clean up",
        )
        self.assertSnapshot("diff.txt", diff_plans(old, new))
