"""Plans whose screens are the same on every run, and the snapshots that they are held against."""

import os
from pathlib import Path

from task_planner import Finding, Report
from tests.support import PlanTest, step

SNAPSHOTS = Path(__file__).parent / "snapshots"


def shell(name, command, **fields):
    return step(name, {"command": command}, action="shell", **fields)


def report_of(effects, *findings):
    """A report given outright, so that a snapshot does not depend on how rules are worded."""
    return Report([Finding(*finding) for finding in findings], effects, "")


class RenderTest(PlanTest):
    maxDiff = None

    def fixed(self, *steps, title="Clean up old logs", description=""):
        plan = self.planner.create_plan(title, description, list(steps))
        plan.task_id = "fixed"
        plan.checksum = plan.calculate_checksum()
        return plan

    def screen(self, *steps, **options):
        return self.planner.render_plan(self.pending(*steps), **options)

    def assertSnapshot(self, name, text):
        """Set UPDATE_SNAPSHOTS=1 to write the files anew, and then read their diff."""
        if os.environ.get("UPDATE_SNAPSHOTS"):
            (SNAPSHOTS / name).write_text(text + "\n", encoding="utf-8")
        self.assertEqual(text + "\n", (SNAPSHOTS / name).read_text(encoding="utf-8"))
