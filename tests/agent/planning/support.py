"""Running `solve` with a scripted model and a scripted approver."""

from task_planner.agent import ScriptedModel, solve
from tests.support import MEMORY, PlanTest, step

SECRET = "k9-Lantern-77"
BROKEN = step("broken", {"raises": ["permanent"], "message": "disk is full"})
LOGIN = step("login", secret=True)


def steps(*items, **more):
    return {"steps": list(items), **more}


def fixed(results):
    """The fix has run."""
    return any(row["step_id"] == "fix" and row["success"] for row in results)


class SolveTest(PlanTest):
    temp_root = MEMORY
    durable = False
    solver = staticmethod(solve)

    def solve(self, *replies, verdicts=(), **options):
        """Run with a scripted model, and an approver who gives `verdicts` and then True."""
        self.model, self.shown, verdicts = ScriptedModel(replies), [], iter(verdicts)

        def approver(plan, report):
            self.shown.append((plan, report))
            return next(verdicts, True)

        options = {"approver": approver, "path": self.path if self.durable else None, **options}
        return self.solver(self.planner, "Reach the goal", self.model, self.execute, **options)

    def execute(self, action, parameters):
        result = self.executor(action, parameters)
        if action == "leak":
            raise ValueError(f"{SECRET} was refused")
        return {"login": SECRET, "echo": f"it is {SECRET}"}.get(action, result)

    def prompt(self, number):
        return self.model.calls[number].messages[-1]["content"]

    def assertEnded(self, solution, code, words, actions):
        self.assertEqual((bool(solution), solution.success, solution.code), (False, False, code))
        self.assertRegex(solution.answer, f"^The goal was not reached: .*{words}")
        self.assertEqual(self.executor.actions, actions)

    def told(self, code):
        """Return, for each review, the steps that had this finding."""
        return [[f.step_id for f in r.findings if f.code == code] for _, r in self.shown]
