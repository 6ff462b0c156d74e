import tempfile
import threading
import unittest
from pathlib import Path

from task_planner import OutcomeUnknown, PlanFormatError, TaskPlanner
from task_planner.agent import (
    GatedMemory,
    ModelLeader,
    Orchestrator,
)


def everyone(briefing):
    return [{"worker": name} for name in briefing.workers]


def codes(log):
    return [entry.code for entry in log]


def true_notes(notes):
    return sum(-1 if text == "true" else 1 for text in notes.values())


class OrchestratorTest(unittest.TestCase):
    def setUp(self):
        self.turns = []

    def worker(self, briefing):
        self.turns.append(briefing)
        return briefing.parameters

    def team(self, leader=everyone, planner=None, **options):
        workers = options.pop("workers", {"a": self.worker, "b": self.worker})
        return Orchestrator(planner or TaskPlanner(True), leader, workers, **options)

    def test_rounds_run_as_plans_until_the_leader_is_done(self):
        team = self.team(lambda b: [{"worker": "b", "n": b.rounds_left}] if b.round < 2 else [])
        log = team.run("count", 5)
        self.assertEqual([entry.results[0]["result"] for entry in log], [{"n": 5}, {"n": 4}])
        self.assertEqual([entry.plan.approved_by for entry in log], ["auto_approve"] * 2)
        self.assertEqual([(t.name, len(t.log)) for t in self.turns], [("b", 0), ("b", 1)])
        team.run("again", 1)
        self.assertEqual([(e.episode, e.number) for e in team.log], [(0, 0), (0, 1), (1, 0)])

    def test_nothing_runs_unapproved(self):
        self.assertEqual(codes(self.team(planner=TaskPlanner()).run("t")), ["not_approved"])
        only_says_yes = self.team(planner=TaskPlanner(), review=lambda plan: True)
        self.assertEqual(codes(only_says_yes.run("t")), ["not_approved"])
        self.assertEqual(codes(self.team(review=lambda plan: False).run("t")), ["cancelled"])
        self.assertEqual(self.turns, [])

    def test_a_review_approves_each_round(self):
        planner = TaskPlanner()
        team = self.team(planner=planner, review=lambda plan: planner.approve_plan(plan, "admin"))
        self.assertEqual([entry.plan.approved_by for entry in team.run("t", 2)], ["admin"] * 2)

    def test_the_policy_and_the_risk_check_apply(self):
        denied = self.team(planner=TaskPlanner(True, policy={"deny_actions": ["b"]}), review=print)
        self.assertEqual(codes(denied.run("t", 2)), ["invalid", "invalid"])
        careful = TaskPlanner(lambda report: "destroy" not in report.effects.values())
        team = self.team(lambda b: [{"worker": "a", "command": "rm -r build"}], careful)
        self.assertEqual(codes(team.run("t")), ["not_approved"])
        self.assertEqual(self.turns, [])

    def test_text_never_becomes_a_reference_or_a_step_field(self):
        quoted = {"say": ["${step1.result}", "${gone.result}"], "literal": False, "action": "a"}
        team = self.team(lambda b: [{"worker": "a"}, {"worker": "b", **quoted}])
        [entry] = team.run("${step1.result}", 1)
        self.assertEqual((entry.code, entry.results[1]["result"]), ("completed", quoted))

    def test_the_leader_reads_why_its_round_was_invalid(self):
        for bad, cause in [
            (None, "must return a list"),
            (["a"], 'assignment 1 must be a dict with the key "worker"'),
            ([{"worker": "a"}, {"worker": "bb"}], "2: no worker is called 'bb'; did you mean 'b'"),
            ([{"worker": "a", "odd": object()}], "JSON cannot hold"),
        ]:
            team = self.team(
                lambda b, bad=bad: [{"worker": "a", "why": b.log[0].reason}] if b.log else bad
            )
            first, second = team.run("t", 2)
            self.assertEqual((first.code, first.results), ("invalid", []))
            self.assertIn(cause, second.results[0]["result"]["why"])

    def test_a_failed_worker_is_not_repeated_and_stops_no_other(self):
        log = self.team(workers={"a": lambda b: 1 / 0, "b": self.worker}).run("t", 2)
        self.assertEqual(codes(log), ["failed", "failed"])
        rows = [(row["status"], row["attempts"]) for row in log[0].results]
        self.assertEqual(rows, [("failed", 1), ("completed", 1)])

    def test_an_unknown_outcome_ends_the_episode(self):
        def unsure(briefing):
            raise OutcomeUnknown("the line dropped")

        self.assertEqual(codes(self.team(workers={"a": unsure}).run("t")), ["needs_review"])

    def test_the_workboard_is_gated_and_the_log_is_not(self):
        def worker(briefing):
            self.turns.append(dict(briefing.notes))
            briefing.notes["smuggled"] = "true"
            briefing.propose(briefing.name, "true" if briefing.name == "a" else "false")

        team = self.team(workers={"a": worker, "b": worker}, workboard=GatedMemory(true_notes))
        first, _ = team.run("t", 2)
        self.assertEqual(first.reflections, [("a", "a", "true", True), ("b", "b", "false", False)])
        self.assertEqual(self.turns, [{}, {}, {"a": "true"}, {"a": "true"}])

    def test_the_gate_judges_on_the_evidence_of_the_round_just_played(self):
        board = GatedMemory(lambda notes: len(notes) * (-1 if team.log[-1].observation else 1))
        workers = {"a": lambda b: self.worker(b) or b.round or b.propose("k", "x")}
        team = self.team(workers=workers, workboard=board)
        team.run("t", 3, observe=lambda entry: entry.number == 0)
        self.assertEqual([turn.notes for turn in self.turns], [{}, {"k": "x"}, {}])

    def test_parallel_workers_reach_the_gate_in_plan_order(self):
        second_is_done = threading.Event()

        def first(briefing):
            briefing.propose("k", str(second_is_done.wait(10)))

        def second(briefing):
            briefing.propose("k", "second")
            second_is_done.set()

        board = GatedMemory(lambda notes: -len(notes))
        self.team(workers={"a": first, "b": second}, workboard=board, max_workers=2).run("t", 1)
        self.assertEqual(board.notes, {"k": "True"})

    def test_strategy_changes_between_episodes_and_only_the_leader_reads_it(self):
        seen = []

        def leader(briefing):
            seen.append((briefing.rounds_left, len(briefing.log), briefing.strategy))
            briefing.propose(f"left {briefing.rounds_left}", str(briefing.round > 0).lower())
            return everyone(briefing)

        with tempfile.TemporaryDirectory() as folder:
            for _ in range(2):
                strategy = GatedMemory(true_notes, Path(folder) / "strategy.md")
                self.team(leader, strategy=strategy).run("t", 2)
        learned = {"left 1": "true", "left 0": "true"}
        self.assertEqual(seen[:4], [(2, 0, {}), (1, 1, {}), (0, 2, {}), (2, 0, learned)])
        self.assertEqual([turn.strategy for turn in self.turns], [{}] * 8)

    def test_a_leaders_crash_keeps_the_log(self):
        team = self.team(lambda b: 1 / 0 if b.round else everyone(b))
        self.assertRaises(ZeroDivisionError, team.run, "t")
        self.assertEqual(codes(team.log), ["completed"])

    def test_bad_settings(self):
        for call in (
            lambda: self.team(planner="planner"),
            lambda: self.team(leader=None),
            lambda: self.team(workers=[print]),
            lambda: self.team(workers={"a": "b"}),
            lambda: self.team(workboard="notes.md"),
            lambda: self.team(max_workers=0),
            lambda: self.team().run("t", 0),
            lambda: self.team().run(None),
            lambda: ModelLeader("a model's name"),
        ):
            self.assertRaises(PlanFormatError, call)
