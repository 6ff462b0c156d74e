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

BREAKS_ITS_SCHEMA = """
import json, sys

tool = {"name": "bump", "inputSchema": {"type": "object"}}
tool["outputSchema"] = {"type": "object", "required": ["count"]}
for request in map(json.loads, sys.stdin):
    method, reply = request["method"], {"error": {"code": -32601, "message": "no such method"}}
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
        reply = {"result": {"protocolVersion": "2025-06-18", **about}}
    elif method == "tools/list":
        reply = {"result": {"tools": [tool]}}
    elif method == "tools/call":
        with open(sys.argv[1], "a") as log:
            log.write("x")
        reply = {"result": {"content": [], "structuredContent": {}}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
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

    def test_a_write_whose_result_breaks_its_schema_is_not_repeated(self):
        self.server = python_server("-c", BREAKS_ITS_SCHEMA, str(self.folder / "bumps"))
        [row] = self.run_steps(step("bump", max_retries=3)).results
        self.assertEqual((row["status"], (self.folder / "bumps").read_text()), ("unknown", "x"))
        self.assertIn("'count' is a required property", row["error"])

    def test_the_sdks_unfinished_results_are_not_completed(self):
        from mcp import types

        now = "2026-01-01T00:00:00Z"
        task = types.Task(task_id="t", status="working", created_at=now, last_updated_at=now, ttl=1)
        asks = types.InputRequiredResult(request_state="s")
        for result, status in ((asks, "failed"), (types.CreateTaskResult(task=task), "unknown")):
            for form in (result, result.model_dump(), result.model_dump(by_alias=True)):
                plan = self.approved(step("bump"))
                self.planner.execute_plan(plan, lambda *_, form=form: form)
                self.assertEqual(statuses(plan), [status])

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
