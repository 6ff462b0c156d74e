import enum
import functools
import unittest
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Literal, TypedDict

from task_planner import PlanFormatError, TaskPlanner
from task_planner.schema.tools import load_tools

SCHEMA = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}},
    "required": ["path"],
}


class Color(enum.Enum):
    RED = "red"


class Point(TypedDict):
    x: int


def read(path: str, limit: int = 10):
    """Read a file."""


def call(tools, action, parameters):
    return TaskPlanner(tools=tools).assess_call(action, parameters)


class Definitions(unittest.TestCase):
    def test_every_form_checks_alike(self):
        base = {"name": "read", "description": "Read a file."}
        for tools in (
            [read],
            {"read": read},
            [functools.partial(read, limit=5)],
            [{"type": "function", "function": {**base, "parameters": SCHEMA}}],
            [{"type": "function", **base, "parameters": SCHEMA}],
            [{**base, "input_schema": SCHEMA}],
            {"tools": [{**base, "inputSchema": SCHEMA}]},
            SimpleNamespace(tools=[SimpleNamespace(**base, inputSchema=SCHEMA, annotations=None)]),
        ):
            with self.subTest(tools):
                self.assertEqual(load_tools(tools)["read"].description, "Read a file.")
                self.assertEqual(call(tools, "read", {"path": "a"}).findings, [])
                for action, parameters, code, words in [
                    ("reed", {}, "tool.unknown", "did you mean 'read'"),
                    ("read", {}, "tool.missing_parameter", "path is required"),
                    ("read", {"path": "a", "limt": 1}, "tool.unknown_parameter", "mean 'limit'"),
                    ("read", {"path": 1}, "tool.invalid_parameter", "string, not integer"),
                ]:
                    (finding,) = call(tools, action, parameters).findings
                    self.assertEqual((finding.code, finding.severity), (code, "error"))
                    self.assertIn(words, finding.message)

    def test_every_bad_tool_is_listed(self):
        bad_schema = {"name": "a", "parameters": {"type": "dict"}}
        tools = [{}, 7, lambda: 0, read, read, bad_schema, {"name": "b", "parameters": []}, divmod]
        with self.assertRaises(PlanFormatError) as caught:
            load_tools(tools)
        numbers = [problem.split()[1].rstrip(":") for problem in caught.exception.problems]
        self.assertEqual(numbers, list("1235678"))
        for tools in ("read", read, {"name": "read"}):
            self.assertRaises(PlanFormatError, load_tools, tools)

    def test_without_a_schema(self):
        self.assertFalse(call([{"name": "ping"}], "ping", {"x": 1}).valid)
        built_in = [{"type": "bash_20250124", "name": "bash"}]
        self.assertTrue(call(built_in, "bash", {"command": "ls"}).read_only)
        self.assertFalse(call([], "ping", {}).valid)

    def test_an_unchecked_keyword_is_noted_once(self):
        schema = {"properties": {"to": {"format": "email"}}}
        planner = TaskPlanner(tools=[{"name": "get", "inputSchema": schema}])
        step = {"description": "", "action": "get"}
        plan = planner.create_plan("t", "", [step, step, {**step, "expect": {"formt": 1}}])
        found = [(f.code, f.severity, f.step_id) for f in planner.assess_plan(plan).findings]
        self.assertEqual(found, [("schema.unchecked", "note", s) for s in ("step1", "step3")])


class Hints(unittest.TestCase):
    def effect(self, name, parameters=None, **hints):
        tool = {"name": name, "inputSchema": {"additionalProperties": True}, "annotations": hints}
        return call([tool], name, parameters or {}).effects["step1"]

    def test_hints_set_the_effect(self):
        self.assertEqual(self.effect("frob", readOnlyHint=True, destructiveHint=True), "read")
        self.assertEqual(self.effect("frob", destructiveHint=True), "destroy")
        self.assertEqual(self.effect("frob", destructiveHint=False), "write")
        self.assertEqual(self.effect("get_lock", readOnlyHint=False), "write")
        self.assertEqual(self.effect("delete_x", readOnlyHint=False), "destroy")

    def test_hints_never_hide_what_parameters_show(self):
        for parameters in ({"sql": "DROP TABLE t"}, {"command": "rm x"}, {"method": "delete"}):
            self.assertEqual(self.effect("frob", parameters, readOnlyHint=True), "destroy")

    def test_a_function_can_carry_hints(self):
        def pay(): ...

        pay.annotations = {"idempotentHint": True}
        plan = TaskPlanner(tools=[pay]).create_plan("t", "", [{"description": "", "action": "pay"}])
        self.assertEqual((plan.steps[0].idempotent, plan.steps[0].max_retries), (True, 3))


class Signatures(unittest.TestCase):
    def test_annotations(self):
        for annotation, good, bad in [
            (float, 1, "1"),
            (int | None, None, True),
            ("list[int]", [1], ["1"]),
            (dict[str, bool], {"a": True}, {"a": 1}),
            (tuple[int, str], [1, "a"], [1]),
            (tuple[int, ...], [1, 2, 3], ["a"]),
            (Literal["a", "b"], "a", "c"),
            (Annotated[int, "how many"], 1, "a"),
            (Path, "a", 1),
            (Color, "red", "RED"),
            (Point, {"x": 1}, {}),
        ]:

            def tool(value): ...

            tool.__annotations__["value"] = annotation
            with self.subTest(annotation):
                self.assertTrue(call([tool], "tool", {"value": good}).valid)
                self.assertFalse(call([tool], "tool", {"value": bad}).valid)

    def test_what_cannot_be_told_allows_any_value(self):
        async def tool(a, b: "NotImported", c: object, d: int = None, *rest, **more: int): ...  # noqa: F821

        parameters = {"a": 1, "b": [], "c": "x", "d": None}
        self.assertTrue(call([tool], "tool", {**parameters, "e": 1}).valid)
        self.assertFalse(call([tool], "tool", {**parameters, "e": "x"}).valid)
