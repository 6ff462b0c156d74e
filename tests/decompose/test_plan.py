from task_planner import TaskPlanner
from task_planner.decompose import DecompositionConfig, decompose
from task_planner.errors import PlanFormatError
from tests.systems import needs

from .support import FolderTest

ONE_FILE_EACH = DecompositionConfig(max_files_per_subplan=1)


class PlanTest(FolderTest):
    def run_plan(self, plan):
        """Save, approve and run a plan from its file, and return the calls."""
        planner, path, calls = TaskPlanner(), self.new_folder() / "plan.json", []
        planner.save_plan(plan, path)
        self.assertTrue(planner.approve_plan(path))
        self.assertTrue(planner.execute_plan(path, lambda *call: calls.append(call)))
        self.assertEqual(planner.load_plan(path).metadata, plan.metadata)
        return calls

    def test_a_scanned_project_runs_each_file_once_and_imports_first(self):
        self.write({"app.py": "import db", "db.py": "import log", "log.py": "", "z.txt": ""})
        result = decompose(self.folder, ONE_FILE_EACH)
        plan = result.to_plan(TaskPlanner(), "check_files")
        self.assertEqual(TaskPlanner().validate_plan(plan), (True, []))
        self.assertEqual([step.depends_on for step in plan.steps], [[], ["step1"], ["step2"], []])
        self.assertEqual(plan.metadata["decomposition"]["decisions"], result.decisions)
        self.assertEqual(
            self.run_plan(plan),
            [("check_files", {"files": [f]}) for f in ("log.py", "db.py", "app.py", "z.txt")],
        )

    def test_a_cycle_is_broken_and_the_rest_become_dependencies(self):
        edges = [("a", "b"), ("b", "c"), ("c", "a")]
        result = decompose(dict.fromkeys("abc", 1), ONE_FILE_EACH, edges=edges)
        plan = result.to_plan(TaskPlanner())
        file_of = {step.step_id: step.parameters["files"][0] for step in plan.steps}
        kept = [(file_of[s.step_id], file_of[other]) for s in plan.steps for other in s.depends_on]
        self.assertEqual(len(result.broken), 1)
        self.assertCountEqual(kept + result.broken, edges)
        self.assertEqual(plan.metadata["decomposition"]["broken"], [list(result.broken[0])])

    def test_each_step_lists_what_it_imports_from_other_leaves(self):
        edges = [("a/1", "a/2"), ("a/1", "b/1"), ("a/2", "b/1"), ("a/2", "b/2"), ("b/1", "a/1")]
        bounds = DecompositionConfig(max_files_per_subplan=2, strategy="directory")
        result = decompose(dict.fromkeys(["a/1", "a/2", "b/1", "b/2"], 1), bounds, edges=edges)
        expected = [["a/1"], ["b/1", "b/2"]]
        self.assertEqual([leaf.imports for leaf in result.leaves], expected)
        plan = result.to_plan(TaskPlanner(), with_imports=True)
        self.assertEqual([call[1]["imports"] for call in self.run_plan(plan)], expected)
        self.assertEqual(list(plan.metadata["decomposition"]["imports"].values()), expected)
        self.assertIn("imports b/1, b/2", plan.steps[1].description)
        with self.assertRaisesRegex(PlanFormatError, "sets imports itself"):
            result.to_plan(TaskPlanner(), parameters={"imports": 1}, with_imports=True)

    def test_names_stay_data(self):
        names = ["${a.result}", "${step1.result}/x", "a\n\x1b[2J/b", "caf\udce9/c"]
        plan = decompose(dict.fromkeys(names, 1), ONE_FILE_EACH).to_plan(TaskPlanner())
        self.assertEqual([call[1]["files"][0] for call in self.run_plan(plan)], names)

    @needs("a backslash in a file name")
    def test_a_backslash_in_a_name_is_kept(self):
        self.assertEqual(self.scan({"a\\b.py": ""}).root.files, ["a\\b.py"])

    def test_title_parameters_and_step_fields(self):
        plan = decompose({"a": 1}).to_plan(
            TaskPlanner(), title="Audit", parameters={"root": "repo"}, idempotent=True
        )
        self.assertEqual((plan.title, plan.steps[0].idempotent), ("Audit", True))
        self.assertEqual(plan.steps[0].parameters, {"files": ["a"], "root": "repo"})

    def test_refusals(self):
        with self.assertRaisesRegex(PlanFormatError, "no files"):
            decompose({}).to_plan(TaskPlanner())
        with self.assertRaisesRegex(PlanFormatError, "sets files, literal itself"):
            decompose({"a": 1}).to_plan(TaskPlanner(), parameters={"files": []}, literal=False)
