import json
import unittest

from task_planner import PlanFormatError, TaskPlanner
from task_planner.agent import (
    GatedMemory,
    ModelError,
    ModelLeader,
    ModelWorker,
    Orchestrator,
    ScriptedModel,
)
from tests.support import PlanTest

from .test_orchestrator import codes, true_notes

ASSIGN = {"assignments": [{"worker": "a", "instruction": "Echo ${step1.result}"}], "notes": []}
DONE = {"assignments": [], "notes": []}


def shown(model, call):
    return json.loads(model.calls[call].messages[1]["content"])


class ModelRolesTest(unittest.TestCase):
    def run_with(self, leader, worker, rounds=5, **options):
        self.leader, self.worker = ScriptedModel(leader), ScriptedModel(worker)
        workers = {"a": ModelWorker(self.worker, "You count.")}
        team = Orchestrator(TaskPlanner(True), ModelLeader(self.leader), workers, **options)
        return team.run("the task", rounds)

    def test_a_failed_round_is_logged_without_advice_for_a_person(self):
        model = ScriptedModel([{"assignments": [{"worker": "a", "instruction": "Divide"}]}])
        team = Orchestrator(TaskPlanner(True), ModelLeader(model), {"a": lambda briefing: 1 / 0})
        with self.assertLogs("task_planner", "WARNING") as logs:
            team.run("A task", rounds=1)
        [record] = logs.records
        self.assertRegex(record.getMessage(), r"^Round 0: step step1 failed \(ZeroDiv[^)]*\)$")

    def test_a_credential_in_a_result_reaches_no_prompt(self):
        model = ScriptedModel(
            ["{'assignments': [{'worker': 'a', 'instruction': 'Log in'},]}", {"assignments": []}]
        )
        workers = {"a": lambda briefing: {"password": "open sesame"}}
        Orchestrator(TaskPlanner(True), ModelLeader(model), workers).run("A task")
        self.assertIn('"password": "••••"', model.calls[1].messages[1]["content"])

    def test_only_committed_notes_reach_a_prompt(self):
        notes = [{"key": "kept", "text": "true"}, {"key": "rumour", "text": "false"}]
        strategy = GatedMemory(true_notes)
        log = self.run_with(
            [ASSIGN, DONE, {**DONE, "notes": notes}],
            [{"result": "x" * 3000, "notes": notes}],
            workboard=GatedMemory(true_notes),
            strategy=strategy,
        )
        self.assertEqual(log[0].results[0]["result"], "x" * 3000)
        self.assertEqual(shown(self.worker, 0)["assignment"]["instruction"], "Echo ${step1.result}")
        self.assertIn("You count.", self.worker.calls[0].messages[0]["content"])
        later = shown(self.leader, 1)
        self.assertEqual([later["workboard"], strategy.notes], [{"kept": "true"}] * 2)
        self.assertNotIn("rumour", str(later))
        result = later["recent_rounds"][0]["steps"][0]["result"]
        self.assertEqual(result, f"{'x' * 1000} [1,000 characters cut] {'x' * 1000}")

    def test_the_answer_is_found_among_other_text(self):
        sketch, answer = '{"result": "sketch"}', '{"result": "a {b}\nc", "notes": "none"}'
        for reply in f"<think>{sketch}</think>{answer}", f"{sketch} {{no\n```json\n{answer}\n```":
            [entry] = self.run_with([ASSIGN], [reply], rounds=1)
            self.assertEqual(entry.results[0]["result"], "a {b}\nc")

    def test_unusable_replies_spoil_one_round_each(self):
        unusable = "Sure!", {"assignments": ["a"]}, ModelError("cut_off", "cut")
        leader = [*(reply for reply in unusable for _ in range(2)), ASSIGN, *["{" * 999] * 2]
        log = self.run_with(leader, ["Three."] * 2, rounds=4, strategy=GatedMemory(len))
        self.assertEqual(codes(log), ["invalid", "invalid", "invalid", "failed"])
        self.assertIn("no JSON object", shown(self.leader, 2)["recent_rounds"][0]["outcome"])

    def test_leader_and_worker_get_a_repair_turn(self):
        stranger = {"assignments": [{"worker": "b", "instruction": "Count"}]}
        [entry] = self.run_with([stranger, ASSIGN], ["Three.", {"result": "3"}], rounds=1)
        self.assertEqual(entry.results[0]["result"], "3")
        self.assertIn("no worker is called 'b'", self.leader.calls[1].messages[-1]["content"])

    def test_any_json_is_a_result_and_an_assignment_may_say_more(self):
        assign = {"assignments": [{"worker": "a", "instruction": "Count", "reason": "idle"}]}
        for result in 42, None, False, [1], {"rows": 2}:
            reply = {"result": result, "notes": [{"key": "k", "text": "t"}]}
            [entry] = self.run_with([assign], [reply], rounds=1)
            self.assertEqual((entry.code, entry.results[0]["result"]), ("completed", result))
            self.assertEqual(len(entry.reflections), 1)
        self.assertEqual(shown(self.worker, 0)["assignment"]["reason"], "idle")

    def test_a_server_that_is_down_ends_the_run(self):
        self.assertRaises(ModelError, self.run_with, [ModelError("connection", "no reply")], [])


def call(action, **parameters):
    return {"action": action, "parameters": parameters}


class WorkerWithTools(PlanTest):
    def work(self, *replies, instruction="Count", **options):
        self.model = ScriptedModel(replies)
        options = {"planner": TaskPlanner(True), "executor_func": self.executor, **options}
        worker = ModelWorker(self.model, **options)
        assign = [{"worker": "a", "instruction": instruction}]
        [entry] = Orchestrator(TaskPlanner(True), lambda _: assign, {"a": worker}).run("Go", 1)
        return entry

    def seen(self, number):
        return self.model.calls[number].messages[-1]["content"]

    def test_it_acts_observes_and_goes_on(self):
        def read_file(path: str):
            """Return a file's text."""
            return (self.folder / path).read_text()

        (self.folder / "b").write_text("seven")
        replies = call("read_file", path="a"), {"tool": "read_file", "args": "b"}, {"result": 7}
        planner = TaskPlanner(True, tools=[read_file], backoff=0)
        entry = self.work(*replies, planner=planner, executor_func=None)
        self.assertEqual(entry.results[0]["result"], 7)
        self.assertIn("Return a file's text.", self.model.calls[0].messages[0]["content"])
        self.assertIn("FileNotFoundError", self.seen(1))
        self.assertIn('<data>\n{"result": "seven"}\n</data>', self.seen(2))

    def test_each_call_is_checked_and_needs_approval(self):
        planner = TaskPlanner(policy={"deny_actions": ["drop"]})

        def review(plan):
            return plan.steps[0].action == "ok" and planner.approve_plan(plan)

        calls = call("drop"), call("other"), call("ok", text="${step1.result}"), {"result": None}
        self.assertEqual(self.work(*calls, planner=planner, review=review).code, "completed")
        self.assertEqual([c["parameters"] for c in self.executor.calls], [calls[2]["parameters"]])
        self.assertRegex(self.seen(1), "not_run.*policy forbids")
        self.assertRegex(self.seen(2), "not_run.*cancelled")
        self.work(call("ok"), {"result": None}, planner=planner)
        self.assertRegex(self.seen(1), "not_run.*no approval")

    def test_it_cannot_grant_itself_retries(self):
        pay = call("send_payment", raises=["error"]) | {"idempotent": True, "max_retries": 5}
        self.work(pay, {"result": "failed"})
        self.assertEqual(self.executor.actions, ["send_payment"])
        self.assertIn("may have taken effect", self.seen(1))

    def test_an_unknown_outcome_waits_for_a_person(self):
        entry = self.work(call("pay", raises=["unknown"]), call("pay"), {"result": "paid"})
        self.assertEqual((entry.code, self.executor.actions), ("needs_review", ["pay"]))

    def test_calls_are_bounded(self):
        entry = self.work(*[call("ping")] * 9, max_calls=2)
        self.assertEqual((entry.code, self.executor.actions), ("failed", ["ping"] * 2))
        self.assertIn("max_calls=2", entry.reason)

    def test_a_result_beside_a_call_is_a_guess(self):
        guess = json.dumps(call("ping")) + '{"result": "guessed"}'
        entry = self.work(guess, {"result": {"name": "Bo"}, "tasks": [{"name": "a"}]})
        self.assertEqual(self.executor.actions, ["ping"])
        self.assertEqual(entry.results[0]["result"], {"name": "Bo"})

    def test_secrets_reach_no_prompt(self):
        def execute(action, parameters):
            return {"login": "k9-Lantern", "echo": "it is k9-Lantern"}.get(
                action, {"token": "zebra7"}
            )

        replies = call("login") | {"secret": True}, call("echo"), call("other"), {"result": 1}
        self.assertEqual(self.work(*replies, executor_func=execute).code, "completed")
        self.assertNotRegex(repr(self.model.calls), "Lantern|zebra")

    def test_it_is_shown_the_notes_that_bear_on_its_assignment(self):
        memory = GatedMemory(lambda notes: -len(notes))
        for number in range(30):
            memory.propose(f"other {number}", "Count sheep." if number % 2 else "The sky is blue.")
        memory.propose("invoices", "They are in the folder billing.")
        self.work({"result": 1}, instruction="Count the invoices", memory=memory)
        notes = shown(self.model, 0)["memory"]
        self.assertEqual((next(iter(notes)), len(notes)), ("invoices", 10))
        self.assertNotIn("sky", str(notes))

    def test_bad_settings(self):
        for name, settings in (
            ("planner", {"planner": "one"}),
            ("need a planner", {"executor_func": print}),
            ("executor_func", {"planner": self.planner}),
            ("memory", {"memory": "notes.md"}),
            ("max_calls", {"max_calls": 0}),
        ):
            with self.subTest(name), self.assertRaisesRegex(PlanFormatError, name):
                ModelWorker(print, **settings)
