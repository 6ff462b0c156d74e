"""The rules that keep the package small to depend on, and safe to vendor."""

import ast
import graphlib
import importlib
import sys

from task_planner import TaskPlanner
from tests.support import ROOT, PlanTest

PACKAGE = ROOT / "task_planner"
WINGS = {"agent", "decompose", "workspace", "serve", "cli"}
MAY_IMPORT = {
    "errors": set(),
    "base": {"errors"},
    "schema": {"errors", "base"},
    "plan": {"errors", "base", "schema"},
    "readers": {"base"},
    "safety": {"errors", "base", "schema", "plan", "readers"},
    "engine": {"errors", "base", "schema", "plan"},
    "storage": {"errors", "base", "plan"},
    "lifecycle": {"errors", "base", "schema", "plan", "readers", "safety", "engine", "storage"},
    "render": {"errors", "base", "schema", "plan", "readers", "safety", "lifecycle"},
}
PUBLIC = {
    "": "Finding Outcome OutcomeUnknown PermanentError PlanError PlanFormatError PlanLockedError "
    "PlanStore Report Step StepStatus TaskPlan TaskPlanner TaskStatus current_step",
    ".agent": "AnthropicModel GatedMemory ModelError ModelLeader ModelWorker Monitor OpenAIModel "
    "Orchestrator PlanRefiner RefinerConfig RefinerInput ScriptedModel Signal Solution "
    "StateSummary TrajectoryStep draft_plan read_trajectory solve solve_async",
    ".decompose": "Decomposition DecompositionConfig Subplan compute_closure decompose "
    "detect_cycles topological_sort",
    ".workspace": "Workspace",
    ".cli": "main shell_executor",
}
METHODS = (
    "approve_plan assess_call assess_plan cancel_plan copy_plan create_plan diff_plans "
    "execute_plan execute_plan_async get_changes get_execution_summary load_plan reject_plan "
    "render_plan resolve_step revise_plan rollback_plan rollback_plan_async save_plan validate_plan"
)
MODULES = {path.relative_to(PACKAGE).with_suffix("").parts: path for path in PACKAGE.rglob("*.py")}


def imports(module):
    """Yield what a module imports: a name if it is outside the package, else its parts."""
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module
        elif isinstance(node, ast.ImportFrom):
            base = (*module[: -node.level], *filter(None, (node.module or "").split(".")))
            for alias in node.names:
                named = (*base, alias.name)
                choices = (named, (*named, "__init__"), base, (*base, "__init__"))
                yield next(choice for choice in choices if choice in MODULES)


GRAPH = {module: set(imports(module)) for module in MODULES}
INSIDE = {module: {i for i in found if isinstance(i, tuple)} for module, found in GRAPH.items()}


class Imports(PlanTest):
    def test_only_the_standard_library_is_imported_by_name(self):
        names = {name for module in MODULES for name in GRAPH[module] - INSIDE[module]}
        self.assertEqual({name.split(".")[0] for name in names} - sys.stdlib_module_names, set())

    def test_they_point_one_way(self):
        edges = {(module[0], other[0]) for module in MODULES for other in INSIDE[module]}
        for part, other in edges - {(part, part) for part, _ in edges}:
            if part in MAY_IMPORT:
                self.assertIn(other, MAY_IMPORT[part], f"{part} imports it")
            if other in WINGS and (part, other) != ("serve", "workspace"):  # `hook --workspace`
                self.assertIn(part, ("cli", "__main__"), f"it imports {other}")

    def test_they_form_no_circle(self):
        self.assertEqual(set(graphlib.TopologicalSorter(INSIDE).static_order()), set(MODULES))

    def test_slow_modules_are_imported_only_when_used(self):
        slow = {"asyncio", "urllib.request", "subprocess", "concurrent.futures", "argparse"}
        loaded = self.run_python(
            "import sys; before = set(sys.modules)\n"
            "import task_planner.agent, task_planner.decompose\n"
            "planner = task_planner.TaskPlanner(True)\n"
            "plan = planner.create_plan('t', 'd', [{'description': 'd', 'action': 'a'}])\n"
            "assert planner.execute_plan(plan, lambda *_: 1)\n"
            "print(*set(sys.modules) - before)"
        )
        self.assertEqual(slow & set(loaded.split()), set())


class PublicNames(PlanTest):
    """A released name cannot be taken back, so adding one means changing these lists."""

    def test_of_each_package(self):
        for name, expected in PUBLIC.items():
            package = importlib.import_module("task_planner" + name)
            self.assertEqual(sorted(package.__all__), expected.split())
            self.assertEqual([name for name in package.__all__ if not hasattr(package, name)], [])

    def test_of_the_front_door(self):
        self.assertEqual([name for name in dir(TaskPlanner) if name[0] != "_"], METHODS.split())
