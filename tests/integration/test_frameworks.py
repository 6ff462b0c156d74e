"""Real tools of LangChain, Pydantic AI and the OpenAI Agents SDK. No model is called."""

import asyncio
import datetime
import unittest
from importlib.util import find_spec

from task_planner import TaskPlanner, current_step

if not all(map(find_spec, ("langchain_core", "pydantic_ai", "agents"))):
    raise unittest.SkipTest("the three frameworks are not installed")

import agents
import pydantic
import pydantic_ai
from langchain_core import tools as langchain


class Folder(pydantic.BaseModel):
    path: str = pydantic.Field(pattern="^[a-z]+$")
    delete_extra: bool = True
    inner: "list[Folder] | None" = None


def describe(folder: Folder, day: datetime.date, times: int = 2, note: str | None = None) -> str:
    """Describe a folder."""
    return f"{folder.path * times} {day.year} {current_step().step_id}"


async def describe_later(
    folder: Folder, day: datetime.date, times: int = 2, note: str | None = None
) -> str:
    """Describe a folder."""
    await asyncio.sleep(0)
    return describe(folder, day, times)


GOOD = {"folder": {"path": "a"}, "day": "2030-01-02"}


def run(tool, parameters=None, *, awaited=False):
    planner = TaskPlanner(True, tools={"get": tool}, backoff=0)
    step = {"description": "", "action": "get", "parameters": parameters or {}, "max_retries": 0}
    plan = planner.create_plan("t", "", [step])
    planner.approve_plan(plan)
    outcome = (
        asyncio.run(planner.execute_plan_async(plan)) if awaited else planner.execute_plan(plan)
    )
    return outcome.plan.steps[0]


class EveryFramework:
    def test_it_is_checked(self):
        planner = TaskPlanner(tools=[self.wrap(describe)])
        report = planner.assess_call("describe", GOOD)
        self.assertEqual((report.valid, report.effects["step1"]), (True, "destroy"))
        for parameters, code in [
            ({"day": "2030-01-02"}, "tool.missing_parameter"),
            ({**GOOD, "time": 1}, "tool.unknown_parameter"),
            ({**GOOD, "folder": {"path": "a", "inner": [{"path": "7"}]}}, "tool.invalid_parameter"),
        ]:
            findings = planner.assess_call("describe", parameters).findings
            self.assertEqual([f.code for f in findings if f.severity == "error"], [code])

    def test_it_is_called(self):
        for function in (describe, describe_later):
            for awaited in (False, True):
                step = run(self.wrap(function), GOOD, awaited=awaited)
                self.assertEqual((step.error, step.result), (None, "aa 2030 step1"))

    def test_also_by_a_plain_run_inside_an_event_loop(self):
        async def notebook():
            return run(self.wrap(describe_later), GOOD)

        self.assertEqual(asyncio.run(notebook()).result, "aa 2030 step1")

    def test_an_error_is_no_result(self):
        def fail(late: bool) -> str:
            """Fail."""
            raise TimeoutError("no reply") if late else ValueError("no such row")

        planner = TaskPlanner(True, tools=[self.wrap(fail)], backoff=0)
        for late, status in ((False, "failed"), (True, "unknown")):
            step = {"description": "", "action": "fail", "parameters": {"late": late}}
            (step,) = planner.execute_plan(planner.create_plan("t", "", [step])).plan.steps
            self.assertEqual((step.status, step.result), (status, None))


class LangChain(EveryFramework, unittest.TestCase):
    wrap = staticmethod(langchain.tool)

    def test_a_handled_error_is_still_one(self):
        def fail() -> str:
            """Fail."""
            raise langchain.ToolException("no such row")

        tool = langchain.StructuredTool.from_function(fail, handle_tool_error=True)
        self.assertEqual(run(tool).error, "ToolException: no such row")
        self.assertEqual(tool.invoke({}), "no such row")

    def test_its_other_kinds_of_tool(self):
        class Shout(langchain.BaseTool):
            name: str = "shout"
            description: str = "Shout."

            def _run(self, text: str, type: str = "") -> str:
                return text.upper()

        self.assertEqual(run(Shout(), {"text": "a", "type": "tool_call"}).result, "A")
        simple = langchain.Tool("shout", lambda text: text.upper(), "Shout.")
        self.assertEqual(run(simple, {"tool_input": "a"}).result, "A")
        schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
        listed = langchain.StructuredTool(name="n", args_schema=schema, func=lambda n: n + 1)
        self.assertEqual(run(listed, {"n": 1}).result, 2)


class PydanticAI(EveryFramework, unittest.TestCase):
    wrap = staticmethod(pydantic_ai.Tool)

    def test_a_tool_may_take_the_context_but_not_read_it(self):
        def greet(context: pydantic_ai.RunContext[str], name: str, /) -> str:
            return name or context.deps

        self.assertEqual(run(self.wrap(greet), {"name": "Ann"}).result, "Ann")
        self.assertIn("reads 'deps' from the context", run(self.wrap(greet), {"name": ""}).error)

    def test_a_toolset_and_a_tool_that_wants_approval(self):
        def get_salary() -> int: ...

        toolset = pydantic_ai.FunctionToolset([self.wrap(get_salary, requires_approval=True)])
        report = TaskPlanner(tools=toolset).assess_call("get_salary")
        self.assertEqual((report.valid, report.read_only), (True, False))


class OpenAIAgents(EveryFramework, unittest.TestCase):
    wrap = staticmethod(agents.function_tool)

    def test_its_guardrails_hold(self):
        @agents.tool_input_guardrail
        def no_roots(data):
            if "root" in data.context.tool_arguments:
                return agents.ToolGuardrailFunctionOutput.reject_content("not root")
            return agents.ToolGuardrailFunctionOutput.allow()

        tool = self.wrap(describe, tool_input_guardrails=[no_roots])
        self.assertEqual(run(tool, GOOD).status, "completed")
        step = run(tool, {**GOOD, "folder": {"path": "root"}})
        self.assertEqual(step.error, "PermanentError: the guardrail no_roots refused: not root")


class PlainFunctions(unittest.TestCase):
    def test_a_model_is_checked_and_converted_on_request(self):
        def get(folder: Folder | None):
            return type(folder).__name__

        given = {"folder": {"path": "a", "inner": [{"path": "b"}]}}
        self.assertFalse(TaskPlanner(tools=[get]).assess_call("get", {"folder": {}}).valid)
        self.assertEqual(run(get, given).result, "dict")
        get.convert = True
        self.assertEqual(run(get, given).result, "Folder")
