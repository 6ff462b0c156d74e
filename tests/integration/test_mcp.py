import asyncio
import subprocess
import sys

from task_planner import TaskPlanner
from tests.integration.recipes import recipe, require
from tests.support import PlanTest, statuses, step

DIES_MID_CALL = """
import os
from mcp.server import MCPServer

server = MCPServer("dies")
server.tool(name="bump")(lambda: os._exit(1))
server.run()
"""


def setUpModule():
    require("mcp", "mcp_server_git")


def python_server(*arguments):
    from mcp import StdioServerParameters

    return StdioServerParameters(command=sys.executable, args=list(arguments))


class Git(PlanTest):
    def setUp(self):
        super().setUp()
        self.repo = self.folder / "repo"
        self.repo.mkdir()
        self.git("init", "--initial-branch=main")
        self.git("config", "user.name", "test")
        self.git("config", "user.email", "test@example.invalid")
        self.git("commit", "--allow-empty", "--message=Start")
        (self.repo / "notes.txt").write_text("notes\n")
        self.server = python_server("-m", "mcp_server_git", "--repository", str(self.repo))

    def git(self, *arguments):
        command = ["git", "-C", str(self.repo), *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def call(self, tool, **parameters):
        return step(tool, {"repo_path": str(self.repo), **parameters})

    def run_steps(self, *steps, answer="yes"):
        self.shown = []
        run = recipe("MCP", "run_with_mcp", input=lambda _: answer, print=self.shown.append)
        return asyncio.run(run(self.server, list(steps), self.path))

    def test_a_plan_is_shown_approved_and_run(self):
        outcome = self.run_steps(
            self.call("git_status"),
            self.call("git_add", files=["notes.txt"]),
            self.call("git_commit", message="Add notes\n\n${git_status.result.content[0].text}"),
        )
        self.assertTrue(outcome, outcome.reason)
        self.assertIn("git_commit", self.shown[0])
        self.assertRegex(self.git("log", "-1", "--format=%B"), "(?s)^Add notes.*Untracked files")
        self.assertEqual(self.git("ls-files"), "notes.txt\n")
        self.assertEqual(type(outcome.results[0]["result"]).__name__, "CallToolResult")
        self.assertEqual(statuses(self.planner.load_plan(self.path)), ["completed"] * 3)

    def test_without_a_yes_nothing_runs(self):
        outcome = self.run_steps(self.call("git_add", files=["notes.txt"]), answer="y")
        self.assertRefused(outcome, "not_approved")
        self.assertEqual(self.git("ls-files"), "")

    def test_a_plan_that_does_not_fit_the_tools_is_refused_whole(self):
        outcome = self.run_steps(
            self.call("git_add", files=["notes.txt"]),
            self.call("git_comit"),
            self.call("git_checkout"),
            self.call("git_log", max_count="ten"),
        )
        self.assertRefused(outcome, "invalid")
        for problem in ("did you mean 'git_commit'", "branch_name", "max_count"):
            self.assertIn(problem, outcome.reason)
        self.assertEqual(self.git("ls-files"), "")

    def test_an_error_result_fails_its_step_at_once(self):
        outcome = self.run_steps(
            {**self.call("git_checkout", branch_name="nowhere"), "max_retries": 3},
            self.call("git_status"),
        )
        self.assertEqual(statuses(outcome.plan), ["failed", "pending"])
        self.assertEqual(outcome.results[0]["attempts"], 1)
        self.assertIn("nowhere", outcome.results[0]["error"])

    def test_a_server_that_dies_mid_call_leaves_the_step_unknown(self):
        self.server = python_server("-c", DIES_MID_CALL)
        [row] = self.run_steps(step("bump", max_retries=3)).results
        self.assertEqual((row["status"], row["attempts"]), ("unknown", 1))

    def test_hints_count_in_every_form_of_the_listing(self):
        from mcp import Client

        async def listing():
            async with Client(self.server) as client:
                return await client.list_tools()

        page = asyncio.run(listing())
        steps = [self.call("git_status"), self.call("git_commit", message="m")]
        steps += [self.call("git_reset"), self.call("git_branch", branch_type="all", contains=None)]
        for tools in (page, page.tools, page.model_dump(), page.model_dump(by_alias=True)):
            planner = TaskPlanner(tools=tools)
            plan = planner.create_plan("Hints", "", steps)
            report = planner.assess_plan(plan)
            self.assertTrue(report.valid, report.findings)
            self.assertEqual(list(report.effects.values()), ["read", "write", "destroy", "read"])
            self.assertEqual([each.idempotent for each in plan.steps], [True, False, True, True])
