"""The `mcp` command, as the official client sees it in the handshake and the stateless revision."""

import asyncio
import os
import subprocess
import sys

from tests.cli.support import shell
from tests.integration.recipes import require
from tests.support import ROOT, PlanTest


def setUpModule():
    require("mcp")


class Handshake(PlanTest):
    mode, version = "legacy", "2025-11-25"

    def setUp(self):
        super().setUp()
        self.project = self.folder / "my project"
        self.project.mkdir()
        self.notes = self.project / "notes.txt"
        self.notes.write_text("mine\n")

    def session(self, scenario, *options):
        from mcp import Client, StdioServerParameters

        server = StdioServerParameters(
            command=sys.executable,
            args=["-m", "task_planner", "mcp", "plans", "--shell", *options],
            cwd=self.project,
            env={"PYTHONPATH": str(ROOT), "TASK_PLANNER_STATE": str(self.folder / "state")},
        )

        async def main():
            async with Client(server, mode=self.mode, read_timeout_seconds=60) as self.client:
                self.assertEqual(self.client.protocol_version, self.version)
                self.assertEqual(len((await self.client.list_tools()).tools), 6)
                await scenario()

        asyncio.run(main())

    async def call(self, tool, *, fails=False, progress=None, **arguments):
        result = await self.client.call_tool(tool, arguments, progress_callback=progress)
        self.assertEqual(result.is_error, fails, result.content)
        return result.structured_content

    async def approved(self, *steps):
        """Propose the steps, be refused, and type the command that the refusal gives."""
        name = (await self.call("propose_plan", title="Tidy up", steps=list(steps)))["name"]
        self.assertTrue((self.project / "plans" / f"{name}.json").exists())
        refused = await self.call("run_plan", name=name, fails=True)
        self.assertEqual(refused["code"], "not_approved")
        self.assertEqual(sorted(os.listdir(self.project)), ["notes.txt", "plans"])
        command = refused["commands"][0]["command"] + " --yes"
        subprocess.run(command, shell=True, cwd="/", check=True, capture_output=True)
        return name

    async def run_and_roll_back(self, *steps):
        name, heard = await self.approved(*steps), []

        async def hear(progress, total, message):
            heard.append((progress, total))

        ran = await self.call("run_plan", name=name, progress=hear)
        self.assertEqual(ran["status"], "completed")
        self.assertEqual(sorted(os.listdir(self.project)), ["kept.txt", "plans"])
        self.assertEqual((await self.call("rollback_plan", name=name))["status"], "rolled_back")
        self.assertEqual(sorted(os.listdir(self.project)), ["notes.txt", "plans"])
        self.assertEqual(self.notes.read_text(), "mine\n")
        self.assertEqual(heard[-1], (len(steps), len(steps)))

    def test_a_plan_with_its_undo(self):
        undo = {"action": "shell", "parameters": {"command": "mv kept.txt notes.txt"}}
        self.session(lambda: self.run_and_roll_back(shell("a", "mv notes.txt kept.txt", undo=undo)))

    def test_a_plan_without_one_in_a_workspace(self):
        steps = shell("a", "rm notes.txt"), shell("b", "echo other > kept.txt")
        self.session(lambda: self.run_and_roll_back(*steps), "--workspace", ".")

    def test_a_run_that_is_given_up_resumes(self):
        async def scenario():
            waits = shell("a", "until [ -e go ]; do sleep 0.02; done; echo x >> log")
            name = await self.approved(waits, shell("b", "echo y >> log"))
            run = asyncio.create_task(self.call("run_plan", name=name))
            while (await self.call("get_plan", name=name))["steps"][0]["status"] != "running":
                await asyncio.sleep(0.02)
            run.cancel()
            await asyncio.gather(run, return_exceptions=True)
            await self.call("get_plan", name=name)  # so the cancellation has been read
            (self.project / "go").touch()
            rehearsed = await self.call("run_plan", name=name, dry_run=True)
            self.assertEqual([row["would_run"] for row in rehearsed["steps"]], [False, True])
            await self.call("run_plan", name=name)
            self.assertEqual((self.project / "log").read_text(), "x\ny\n")

        self.session(scenario)


class Stateless(Handshake):
    mode, version = "auto", "2026-07-28"
