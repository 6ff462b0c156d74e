"""Plan files pass between the release and today's code, in both directions."""

import json
import shutil
from pathlib import Path

from tests.released import release, stories
from tests.support import PlanTest, step

HERE = Path(__file__).parent
CONTINUED = json.loads((HERE / "continued.json").read_text("utf-8"))


def without_keys(seen):
    return seen | {"calls": [call[:4] for call in seen["calls"]]}


class FromTheRelease(PlanTest):
    maxDiff = None

    def test_each_file_goes_on_as_the_release_went_on_and_with_the_same_keys(self):
        shutil.copytree(HERE / "files", self.folder, dirs_exist_ok=True)
        for state in stories.STATES:
            with self.subTest(state):
                self.assertEqual(stories.go_on(self.folder, state), CONTINUED[state])
        for path in self.folder.iterdir():
            self.assertNotIn(stories.TOKEN.encode(), path.read_bytes())

    def test_each_file_opens_whole(self):
        for state in set(stories.STATES) - {"killed"}:  # whose journal knows more
            path = HERE / "files" / f"{state}.json"
            plan = stories.planner_for(state).load_plan(path)
            self.assertEqual(plan.to_dict(), json.loads(path.read_bytes()), state)

    def test_a_result_with_two_keys_that_json_joins_opens_with_both_values(self):
        self.saved(step("a"), step("b", {"raises": ["permanent"]}), step("c"))
        source = """if True:
            from task_planner import TaskPlanner
            twins = {"\\ud83d\\ude00": 1, "\\U0001f600": 2}
            TaskPlanner().execute_plan("plan.json", lambda a, _: twins if a == "a" else 1 / 0)
        """
        self.assertEqual(release.python("-c", source, cwd=self.folder).returncode, 0)
        self.planner.revise_plan(self.path, [step("d")])
        self.planner.approve_plan(self.path)
        self.assertTrue(self.planner.execute_plan(self.path, self.executor))
        self.assertEqual([*self.planner.load_plan(self.path).steps[0].result.values()], [1, 2])


class ToTheRelease(PlanTest):
    maxDiff = None

    def test_it_continues_a_plan_that_uses_nothing_new(self):
        source = "import runpy; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
        self.run_python(f"import sys; {source}", stories.__file__, "leave", ".")
        process = release.python(stories.__file__, "go_on", ".", cwd=self.folder)
        self.assertEqual(process.returncode, 0, process.stderr)
        for state, seen in json.loads(process.stdout).items():
            self.assertEqual(without_keys(seen), without_keys(CONTINUED[state]), state)

    def test_its_command_line_runs_one_and_refuses_a_later_format(self):
        self.saved(step("a", {"command": "echo hello"}, action="shell"))
        text = self.path.read_bytes()
        self.edit_file(lambda data: data.update(format_version=2))
        refused = release.cli("run", self.path, "--shell", cwd=self.folder)
        self.assertEqual(refused.returncode, 2)
        self.assertIn("upgrade", refused.stderr)
        self.path.write_bytes(text)
        ran = release.cli("run", self.path, "--shell", cwd=self.folder)
        self.assertEqual(ran.returncode, 0, ran.stderr)
        self.assertIn("hello", self.planner.load_plan(self.path).steps[0].result["stdout"])
