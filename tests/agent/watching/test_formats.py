import json
import random
import tempfile
import unittest
from pathlib import Path

from task_planner.agent import read_trajectory
from task_planner.agent.watching.replay import replay
from task_planner.errors import PlanFormatError


def user(content, **more):
    return {"role": "user", "content": content, **more}


def agent(content, **more):
    return {"role": "assistant", "content": content, **more}


def call(name, **arguments):
    return {"name": name, "arguments": json.dumps(arguments)}


def act(action, source="agent", **arguments):
    return {"source": source, "action": action, "args": arguments}


def saw(content, kind="run"):
    return {"source": "agent", "observation": kind, "content": content}


OPENING = [{"role": "system", "content": "Rules."}, user("<pr_description>Fix é</pr_description>.")]
LS = call("bash", command="ls")
RESULT = {"role": "tool", "content": [{"type": "text", "text": "a.py"}]}
EVENTS = [
    act("system", content="Rules."),
    act("message", "user", content="Fix é"),
    act("recall", "user", query="Fix é"),
    saw("notes", "recall"),
    act("run", command="ls", thought="Look."),
    saw("a.py"),
    saw("", "agent_state_changed"),
]
# One run, in every form.
FORMS = {
    "mini, text": {"messages": [*OPENING, agent("Look.\n```bash\nls\n```"), user("a.py")]},
    "mini, bare list": [*OPENING, agent("Look.\n```mswea_bash_command\nls\n```"), user("a.py")],
    "mini, tags": [*OPENING, agent("Look.<mswea_bash_command>ls</mswea_bash_command>"), RESULT],
    "mini, parsed": [*OPENING, agent("Look.", extra={"actions": [{"command": "ls"}]}), RESULT],
    "mini, tool calls": [
        *OPENING,
        agent(None, reasoning_content="Look.", tool_calls=[{"function": LS}]),
        RESULT,
        {"role": "exit", "content": "LimitsExceeded"},
    ],
    "mini, responses": [
        *OPENING,
        {"object": "response", "output": [agent("Look."), {"type": "function_call", **LS}]},
        {"type": "function_call_output", "output": "a.py"},
    ],
    "content blocks": [
        *OPENING,
        agent(
            [{"text": "Look."}, {"type": "tool_use", "name": "bash", "input": {"command": "ls"}}]
        ),
        user([{"type": "tool_result", "content": "a.py"}]),
    ],
    "written calls": [
        *OPENING,
        agent("Look.\n<function=execute_bash>\n<parameter=command>ls</parameter>\n</function>"),
        RESULT,
    ],
    "SWE-agent": {
        "history": [user("A demo", is_demo=True), user("Hi.\nISSUE:\nFix é\n\nINSTRUCTIONS:\nGo.")],
        "trajectory": [{"thought": "Look.", "action": "ls\n", "observation": "a.py"}],
    },
    "SWE-agent, history": {
        "trajectory": [],
        "history": [
            agent("", action="pwd", is_demo=True),
            *OPENING,
            agent("Look.", action="ls"),
            RESULT,
        ],
    },
    "OpenHands": EVENTS,
    "OpenHands, evaluation": [{"history": [EVENTS[:2], EVENTS[4:6]]}],
    "OpenHands, SDK": {
        "events": [
            {"source": "agent", "kind": "SystemPromptEvent"},
            {"source": "user", "llm_message": user([{"text": "Fix é"}])},
            {"source": "agent", "thought": [{"text": "Look."}], "tool_call": LS},
            {"source": "environment", "tool_call_id": "1", "observation": RESULT},
        ]
    },
}


class FormatsTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name, "run.json")

    def read(self, data):
        self.path.write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
        return read_trajectory(self.path)

    def actions(self, data):
        return [step.action for step in self.read(data).steps]

    def test_every_form_gives_the_same_run(self):
        for name, data in FORMS.items():
            with self.subTest(name):
                run = self.read(data)
                steps = [(s.step_index, s.thought, s.action, s.observation) for s in run.steps]
                self.assertEqual((run.task, steps), ("Fix é", [(1, "Look.", "ls", "a.py")]))

    def test_as_people_save_it(self):
        pretty = json.dumps(EVENTS, indent=2, ensure_ascii=False).replace("\n", "\r\n")
        lines = "\r\n\r\n".join(map(json.dumps, EVENTS))
        for data in pretty.encode("utf-8-sig"), pretty.encode("utf-16"), lines.encode():
            self.assertEqual(self.read(data), self.read(EVENTS))

    def test_a_run_that_never_began(self):
        run = self.read({"messages": [*OPENING, {"role": "exit", "content": "Timeout"}]})
        self.assertEqual((run.task, run.steps), ("Fix é", []))

    def test_replies_whose_commands_did_not_run_keep_them_in_the_thought(self):
        replies = ["```bash\nls\n```\n```bash\npwd\n```", "```python\nx\n```", "```bash\ncut o"]
        steps = self.read([m for reply in replies for m in (agent(reply), user("One!"))]).steps
        self.assertEqual([(s.thought, s.action) for s in steps], [(reply, "") for reply in replies])

    def test_a_reply_that_survives_only_as_a_complaint_is_a_step(self):
        complaint = user("One!", extra={"interrupt_type": "FormatError", "model_response": "Hm."})
        steps = self.read([*OPENING, complaint, complaint, agent("Hm."), complaint]).steps
        self.assertEqual([(s.thought, s.observation) for s in steps], [("Hm.", "One!")] * 3)

    def test_a_command_that_ran_under_an_unknown_marker(self):
        run = [agent("So:\n```run\nls\n```"), user("<returncode>0</returncode>")]
        self.assertEqual(self.actions(run), ["ls"])

    def test_several_tool_calls_are_one_step(self):
        view = call("str_replace_editor", path="a b.py", command="view", view_range=[1, 2])
        broken = {"name": "bash", "arguments": "{oops"}
        (step,) = self.read([agent("", tool_calls=[LS, view, broken]), RESULT, RESULT]).steps
        lines = [
            "ls",
            "str_replace_editor view 'a b.py' --view_range '[1, 2]'",
            "bash --arguments '{oops'",
        ]
        self.assertEqual((step.action.split("\n"), step.observation), (lines, "a.py\na.py"))

    def test_openhands_actions_have_their_phases(self):
        old_edit = "print(file_editor(**{'command': 'insert', 'path': '/r/a.py', 'new_str': 'x'}))"
        run = self.read(
            [
                act("read", path="/r/a.py"),
                act("write", path="/r/repro.py", content="x"),
                act("run_ipython", code="import a"),
                act("edit", path="/r/a.py", command="str_replace", old_str="a", new_str="b"),
                act("run_ipython", code=old_edit),
                act("finish"),
            ]
        )
        expected = ["L_navigate", "L_reproduce", "L_reproduce", "P", "P", "general"]
        self.assertEqual([played.phase for played in replay(run)], expected)

    def test_thinking_asking_and_waiting_are_actions(self):
        for make in (
            lambda n: act("think", thought=f"idea {n}"),
            lambda n: act("message", content=f"Is {n} right?", wait_for_response=True),
            lambda n: act("edit", path="a.py", command="str_replace", new_str=str(n)),
        ):
            run = self.read([event for n in range(4) for event in (make(n), saw("noted"))])
            self.assertNotIn("stuck", [s.level for played in replay(run) for s in played.signals])
        waiting, talking = self.actions([act("run", command=""), act("message", content="So.")])
        self.assertEqual((waiting, talking), ("wait", ""))

    def test_what_is_no_run_is_named(self):
        for data, message in [
            (b"", "empty"),
            (b'{"messages": [{"role": "us', "cut off"),
            (b'{"role": "user"}\n{"role": oops}', "line 2"),
            ({"steps": []}, "no list under"),
            ({"messages": ["hi"]}, "entry 1 must be an object"),
            ([{"name": "x"}], "no messages, events or steps"),
            ([{"source": "a.txt", "target": "b.txt"}], "no messages, events or steps"),
            ([user("hi"), {"role": "bot"}], "role 'bot' is none of assistant"),
            ([act("run", "robot")], "source 'robot' is none of agent"),
            (7, "in place of a list"),
            ([{"history": []}] * 2, "2 runs"),
        ]:
            with self.assertRaisesRegex(PlanFormatError, f"run.json.*{message}"):
                self.read(data)
        self.assertRaises(FileNotFoundError, read_trajectory, self.path.with_name("none"))

    def test_a_damaged_run_reads_or_is_refused(self):
        rng = random.Random(6)

        def damaged(value):
            if rng.random() < 0.08:
                return rng.choice([None, 1, True, "x", [], {}, [[1]], {"text": {}}])
            if isinstance(value, dict):
                return {key: damaged(item) for key, item in value.items()}
            return [damaged(item) for item in value] if isinstance(value, list) else value

        outcomes = set()
        for data in list(FORMS.values()) * 60:
            try:
                list(replay(self.read(damaged(data))))
                outcomes.add("read")
            except PlanFormatError:
                outcomes.add("refused")
        self.assertEqual(outcomes, {"read", "refused"})
