"""Stand-ins with the attributes of each framework's tools. tests/integration has real ones."""

import asyncio
import json
import unittest
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from task_planner import TaskPlanner, current_step

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


async def double(n):
    await asyncio.sleep(0)
    return [2 * n, current_step().step_id]


TOOLS = {
    "langchain": SimpleNamespace(
        args_schema=SCHEMA,
        func=None,
        coroutine=double,
        invoke=lambda given: NotImplemented,
        ainvoke=lambda given: double(**given),
    ),
    "pydantic_ai": SimpleNamespace(
        function=double,
        takes_ctx=False,
        function_schema=SimpleNamespace(
            json_schema=SCHEMA, validator=SimpleNamespace(validate_python=dict)
        ),
    ),
    "agents": SimpleNamespace(
        name="double",
        params_json_schema=SCHEMA,
        on_invoke_tool=lambda context, text: double(**json.loads(text)),
    ),
}


class StandIns(unittest.TestCase):
    def setUp(self):
        self.planner = TaskPlanner(True, tools=TOOLS)

    def plan(self):
        steps = [{"description": "", "action": name, "parameters": {"n": 2}} for name in TOOLS]
        return self.planner.create_plan("t", "", steps)

    def test_they_are_checked(self):
        for name in TOOLS:
            (error,) = self.planner.assess_call(name, {"n": "2"}).findings
            self.assertEqual(error.code, "tool.invalid_parameter")

    def test_an_async_tool_is_called_with_or_without_an_event_loop(self):
        async def notebook():
            return self.planner.execute_plan(self.plan())

        with ThreadPoolExecutor(1) as pool:
            outcomes = [
                self.planner.execute_plan(self.plan()),
                self.planner.execute_plan(self.plan(), pool=pool),
                asyncio.run(self.planner.execute_plan_async(self.plan())),
                asyncio.run(notebook()),
            ]
        for outcome in outcomes:
            results = [row["result"] for row in outcome.results]
            self.assertEqual(results, [[4, "step1"], [4, "step2"], [4, "step3"]])

    def test_an_error_that_comes_as_text_fails_the_step(self):
        async def invoke(context, text):
            return "An error occurred while running the tool. Please try again. Error: no row"

        tool = SimpleNamespace(name="get", params_json_schema={}, on_invoke_tool=invoke)
        planner = TaskPlanner(True, tools=[tool])
        plan = planner.create_plan("t", "", [{"description": "", "action": "get"}])
        self.assertEqual(planner.execute_plan(plan).code, "failed")
