from task_planner import agent
from tests.support import PlanTest


class Exports(PlanTest):
    def loaded_by(self, statement):
        return set(self.run_python(f"import sys; {statement}; print(*sys.modules)").split())

    def test_a_name_loads_only_its_own_part(self):
        wing = f"{agent.__name__}."
        for name, parts in ("__all__", set()), ("OpenAIModel", {"models"}):
            loaded = self.loaded_by(f"from task_planner.agent import {name}")
            found = {m[len(wing) :].split(".")[0] for m in loaded if m.startswith(wing)}
            self.assertEqual(found, parts)

    def test_all_of_them_load_nothing_slow(self):
        slow = {"urllib.request", "asyncio", "subprocess", "argparse", "concurrent.futures"}
        loaded = self.loaded_by("from task_planner.agent import *") - self.loaded_by("pass")
        self.assertEqual(slow & loaded, set())

    def test_they_are_listed_and_no_other_is_made_up(self):
        self.assertLessEqual(set(agent.__all__), set(dir(agent)))
        self.assertRaisesRegex(AttributeError, "no attribute 'Solve'", getattr, agent, "Solve")
