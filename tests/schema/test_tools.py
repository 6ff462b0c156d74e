import asyncio
import dataclasses
import datetime
import enum
import functools
import unittest
import uuid
from decimal import Decimal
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


@dataclasses.dataclass
class Branch:
    size: int
    twigs: list["Branch"] = dataclasses.field(default_factory=list)


Nest = list["Nest | Color"]


class Point(TypedDict):
    x: int


@dataclasses.dataclass
class Options:
    color: Color
    points: list[Point] = dataclasses.field(default_factory=list)
    delete_extra: bool = False
    parent: "Options | None" = None


class Tree:
    """Has the methods of a Pydantic model. tests/integration has real ones."""

    @classmethod
    def model_json_schema(cls):
        node = {"type": "object", "properties": {"kids": {"items": {"$ref": "#/$defs/Tree"}}}}
        return {"$ref": "#/$defs/Tree", "$defs": {"Tree": node}}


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

    def test_built_in_tools_without_a_name(self):
        kinds = ["web_search", "shell", "apply_patch"]
        servers = [{"type": "mcp", "server_label": label} for label in "ab"]
        tools = [{"type": kind} for kind in kinds] + servers
        self.assertEqual(list(load_tools(tools)), [*kinds, "a", "b"])
        self.assertEqual(call(tools, "shell", {"command": "rm a"}).effects["step1"], "destroy")
        self.assertRaises(PlanFormatError, load_tools, [{"type": "function"}])

    def test_a_namespace_gives_its_tools(self):
        def namespace(name, *members):
            tools = [{"type": "function", "name": m, "parameters": SCHEMA} for m in members]
            return {"type": "namespace", "name": name, "tools": tools}

        tools = [namespace("crm", "find", "get"), namespace("files", "get")]
        self.assertEqual(list(load_tools(tools)), ["find", "crm.get", "files.get"])
        self.assertFalse(call(tools, "find", {}).valid)

    def test_null_stands_for_a_keyword_that_is_left_out(self):
        inner = {"type": "object", "properties": None, "required": None}
        schema = {"properties": {"a": inner, "required": {"const": None}}, "required": None}
        tools = [{"name": "get", "inputSchema": schema}]
        self.assertTrue(call(tools, "get", {"a": {}}).valid)
        self.assertFalse(call(tools, "get", {"required": 1}).valid)

    def test_one_page_of_a_catalog_says_that_it_is_incomplete(self):
        page = {"tools": [{"name": "get"}], "nextCursor": "2"}
        with self.assertLogs("task_planner", "WARNING") as logs:
            (error,) = call(page, "put", {}).findings
        self.assertIn("incomplete", logs.output[0])
        self.assertIn("incomplete", error.message)
        (error,) = call({**page, "nextCursor": None}, "put", {}).findings
        self.assertNotIn("incomplete", error.message)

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

    def test_a_tool_that_is_not_idempotent_is_not_retried_by_default(self):
        def retries(hints, **more):
            planner = TaskPlanner(tools=[{"name": "add_row", "annotations": hints}])
            step = {"description": "", "action": "add_row", **more}
            return planner.create_plan("t", "", [step]).steps[0].max_retries

        never = {"idempotentHint": False}
        self.assertEqual([retries({}), retries(never)], [3, 0])
        self.assertEqual([retries(never, max_retries=2), retries(never, idempotent=True)], [2, 3])


class Defaults(unittest.TestCase):
    def plan(self, planner, **parameters):
        step = {"description": "", "action": "sync", "parameters": parameters}
        return planner.create_plan("t", "", [step])

    def test_a_default_is_shown_and_checked_but_not_passed(self):
        def sync(path: str, delete_extra: bool = True, note=None): ...

        properties = {"path": {}, "delete_extra": {"default": True}, "note": {"default": None}}
        for tool in (sync, {"name": "sync", "inputSchema": {"properties": properties}}):
            planner = TaskPlanner(tools=[tool])
            plan = self.plan(planner, path="a")
            self.assertEqual(planner.assess_plan(plan).effects, {"step1": "destroy"})
            self.assertEqual(planner.assess_call("sync", {"path": "a"}).effects["step1"], "destroy")
            self.assertIn("defaults:  delete_extra=true\n", planner.render_plan(plan))
            self.assertIn("delete_extra=true", planner.render_plan(plan, format="markdown"))
            planner.approve_plan(plan)
            outcome = planner.execute_plan(plan, lambda _, given: given)
            self.assertEqual(outcome.results[0]["result"], {"path": "a"})
            plan = self.plan(planner, path="a", delete_extra=False)
            self.assertEqual(planner.assess_plan(plan).effects, {"step1": "write"})
            self.assertNotIn("defaults", planner.render_plan(plan))

    def test_one_inside_a_parameter_too(self):
        options = {"type": "object", "properties": {"delete_extra": {"default": True}}}
        choice = {"anyOf": [{"$ref": "#/$defs/options"}, {"type": "null"}]}
        schema = {"properties": {"options": choice}, "$defs": {"options": options}}
        planner = TaskPlanner(tools=[{"name": "sync", "inputSchema": schema}])
        plan = self.plan(planner, options={})
        self.assertEqual(planner.assess_plan(plan).effects, {"step1": "destroy"})
        self.assertIn('options={"delete_extra": true}', planner.render_plan(plan))
        self.assertEqual(planner.assess_plan(self.plan(planner)).effects, {"step1": "write"})

    def test_a_credential_is_not_shown_or_put_in_the_schema(self):
        def sync(token, url="https://ann:hunter2x@a.test", method="DELETE"): ...

        tools = [functools.partial(sync, token="hunter2y")]
        planner = TaskPlanner(tools=tools)
        screen = planner.render_plan(self.plan(planner))
        self.assertIn("http.delete", screen)
        self.assertNotIn("hunter2", screen + str(load_tools(tools)["sync"].schema))


class Wrapped(unittest.TestCase):
    def test_a_partial_keeps_the_hints_of_its_function(self):
        def get_next(queue, count): ...

        get_next.annotations = {"destructiveHint": True}
        planner = TaskPlanner(tools=[functools.partial(get_next, count=1)])
        report = planner.assess_call("get_next", {"queue": "mail"})
        self.assertEqual(report.effects, {"step1": "destroy"})

    def test_a_dataclass_inside_itself_is_checked(self):
        def prune(tree: Branch): ...

        planner = TaskPlanner(tools=[prune])
        for size, problems in (3, []), ("big", ["tree.twigs[0].twigs[0].size"]):
            tree = {"size": 1, "twigs": [{"size": 2, "twigs": [{"size": size}]}]}
            findings = planner.assess_call("prune", {"tree": tree}).findings
            errors = [f.message.split()[2] for f in findings if f.severity == "error"]
            self.assertEqual(errors, problems)

    def test_a_toolset_may_stand_in_a_list(self):
        def ping(): ...

        toolset = SimpleNamespace(tools={"ping": ping})
        self.assertEqual(list(load_tools([toolset, {"name": "pong"}])), ["ping", "pong"])


class Conversion(unittest.TestCase):
    def outcome(self, annotation, value, convert=True):
        def get(value):
            return [value]

        get.__annotations__["value"], get.convert = annotation, convert
        planner = TaskPlanner(True, tools=[get])
        step = {"description": "", "action": "get", "parameters": {"value": value}}
        return planner.execute_plan(planner.create_plan("t", "", [step]))

    def test_a_function_gets_its_types_only_if_it_asks(self):
        red = {"color": "red"}
        for annotation, value, expected in [
            (Path, "a", Path("a")),
            (set[Color], ["red"], {Color.RED}),
            (tuple[float, Decimal], [1, 0.1], (1.0, Decimal("0.1"))),
            (dict[int, uuid.UUID], {"1": "0" * 32}, {1: uuid.UUID(int=0)}),
            (Annotated[datetime.date | None, "a day"], "2030-01-02", datetime.date(2030, 1, 2)),
            (list[Options | Path | int], ["a", red, 1], [Path("a"), Options(Color.RED), 1]),
            (Options, {**red, "parent": red}, Options(Color.RED, parent=Options(Color.RED))),
            (Branch, {"size": 1, "twigs": [{"size": 2}]}, Branch(1, [Branch(2)])),
            (dict[str, set["Color"]] | None, {"a": ["red"]}, {"a": {Color.RED}}),
        ]:
            with self.subTest(annotation):
                result = self.outcome(annotation, value).results[0]["result"]
                self.assertEqual(repr(result), repr([expected]))
                result = self.outcome(annotation, value, convert=False).results[0]["result"]
                self.assertEqual(result, [value])

    def test_a_value_that_cannot_be_converted_fails_the_step_once(self):
        (step,) = self.outcome(datetime.date, "soon").plan.steps
        self.assertEqual((step.status, step.attempts), ("failed", 1))
        self.assertIn("parameter 'value' does not fit its type", step.error)

    def test_an_async_function_too(self):
        async def get(path: Path):
            return path.name

        get.convert = True
        planner = TaskPlanner(True, tools=[get])
        step = {"description": "", "action": "get", "parameters": {"path": "a/b"}}
        outcome = asyncio.run(planner.execute_plan_async(planner.create_plan("t", "", [step])))
        self.assertEqual(outcome.results[0]["result"], "b")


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
            (Options, {"color": "red", "points": [{"x": 1}]}, {"color": "red", "points": [{}]}),
            (Options | None, {"color": "red"}, {"color": "red", "colour": "red"}),
            (list[Tree], [{"kids": [{}]}], [{"kids": [{"kids": [1]}]}]),
            (list["Color"], ["red"], ["RED"]),
            ("tuple['Color', Literal['int']]", ["red", "int"], ["red", 1]),
            (Annotated[dict[str, "list['Color']"] | None, "x"], {"a": ["red"]}, {"a": ["RED"]}),
            (Nest, ["red", []], ["RED"]),
        ]:

            def tool(value): ...

            tool.__annotations__["value"] = annotation
            with self.subTest(annotation):
                self.assertTrue(call([tool], "tool", {"value": good}).valid)
                self.assertFalse(call([tool], "tool", {"value": bad}).valid)

    def test_a_result_has_the_fields_that_its_class_computes(self):
        @dataclasses.dataclass
        class Order:
            count: int
            total: float = dataclasses.field(init=False)

        def place(order: Order) -> Order: ...

        tool = load_tools([place])["place"]
        self.assertEqual(list(tool.schema["properties"]["order"]["properties"]), ["count"])
        self.assertEqual(list(tool.output["properties"]), ["count", "total"])

    def test_what_cannot_be_told_allows_any_value(self):
        async def tool(a, b: "NotImported", c: object, d: int = None, *rest, **more: int): ...  # noqa: F821

        parameters = {"a": 1, "b": [], "c": "x", "d": None}
        self.assertTrue(call([tool], "tool", {**parameters, "e": 1}).valid)
        self.assertFalse(call([tool], "tool", {**parameters, "e": "x"}).valid)
