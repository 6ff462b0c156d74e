"""Format 2: its fixture keeps opening, and the release that knows only format 1 refuses it."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

from task_planner import TaskPlanner
from task_planner.storage.files import FileStore
from tests.released import release
from tests.support import PlanTest, statuses, step

ECHO = step("shell", {"command": "echo ran >> ran.txt"})


class Fixture(PlanTest):
    """A signed run of a nightly plan, killed during the second of three items."""

    def test_it_goes_on_where_it_was_killed(self):
        shutil.copytree(Path(__file__).parent / "format2", self.folder, dirs_exist_ok=True)
        planner, run = TaskPlanner(signing_key="a key"), self.folder / "run.json"
        plan = planner.load_plan(run)
        self.assertTrue(plan.verify_integrity())
        self.assertEqual(statuses(plan), ["completed", "omitted", "unknown"])
        planner.resolve_step(run, "send[1]", done=True, result="by hand")
        outcome = planner.execute_plan(self.path, self.executor, save_as=run)
        self.assertEqual(outcome.results[2]["result"], ["sent to ann", "by hand", "send done"])
        self.assertEqual(
            [c["parameters"] for c in self.executor.calls], [{"to": "cy", "day": "2026-03-01"}]
        )
        self.assertTrue(planner.rollback_plan(run, self.executor))
        self.assertEqual(
            [c["parameters"]["to"] for c in self.executor.calls[1:]], ["cy", "bob", "ann"]
        )


class OlderCopies(PlanTest):
    def assertOldCopyRefuses(self, path):
        done = release.cli("run", path, "--shell", cwd=self.folder)
        self.assertEqual((done.returncode, (self.folder / "ran.txt").exists()), (2, False))
        self.assertIn("upgrade", done.stderr)

    def test_each_new_step_field(self):
        for new in ({"for_each": []}, {"max_items": 5}, {"when": "${a.result}"}, {"confirm": True}):
            self.assertOldCopyRefuses(self.saved(ECHO | {"step_id": "a"}, ECHO | new))

    def test_inputs_and_a_run_that_was_saved_as(self):
        self.planner.save_plan(
            self.planner.create_plan("t", "", [ECHO], inputs={"a": {}}), self.path
        )
        self.planner.approve_plan(self.path)
        self.assertOldCopyRefuses(self.path)
        self.planner.execute_plan(self.saved(ECHO), self.executor, save_as=self.folder / "run.json")
        self.assertOldCopyRefuses(self.folder / "run.json")
        self.assertEqual(release.cli("run", self.path, "--shell", cwd=self.folder).returncode, 0)

    def test_the_file_is_format_2_before_a_revision_reaches_the_journal(self):
        formats, files = [], FileStore(self.saved(ECHO))

        def append(text):
            formats.append(json.loads(self.path.read_text("utf-8"))["format_version"])
            files.append(text)

        store = SimpleNamespace(lock=files.lock, load=files.load, save=files.save, append=append)
        self.planner.revise_plan(store, [ECHO | {"confirm": True}])
        self.assertEqual(formats, [2])
