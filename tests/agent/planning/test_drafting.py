import json
import random
import unittest
from typing import TypedDict

from task_planner import PlanError, PlanFormatError, TaskPlanner
from task_planner.agent import AnthropicModel, ModelError, OpenAIModel, ScriptedModel, draft_plan
from task_planner.agent.models.replies import MAX_REPLY_LENGTH
from task_planner.schema.check import schema_problems, violations

from ..loopback import anthropic_message, completion, serve


def read_file(path: str):
    """Return the text of a file."""


def write_file(path: str, content: str): ...


def delete_file(path: str): ...


def head(path: str, lines: int = 10): ...


def login(user: str, password: str): ...


PLANNER = TaskPlanner(tools=[read_file, write_file, delete_file, head, login])
READ = {"action": "read_file", "parameters": {"path": "a"}}
DELETE = {"action": "delete_file", "parameters": {"path": "a"}}
WRITE = {"action": "write_file", "parameters": {"path": "a", "content": "b"}}
PLAN = json.dumps({"steps": [READ, DELETE]})
BOTH = [("read_file", {"path": "a"}), ("delete_file", {"path": "a"})]


def draft(reply, planner=PLANNER):
    return draft_plan(planner, "A goal", ScriptedModel([reply]), max_repairs=0)


def one(planner=PLANNER, **step):
    return draft({"steps": [step]}, planner).steps[0]


def calls(plan):
    return [(step.action, step.parameters) for step in plan.steps]


class Replies(unittest.TestCase):
    def test_the_plan_is_found_however_it_is_wrapped(self):
        sketch = json.dumps({"steps": [DELETE]})
        for reply in (
            PLAN,
            f"\ufeff{PLAN}\r\n",
            f"First I read {{the file}}, it's [1] of 2.\n```json\n{PLAN}\n```\nDone: {{}}",
            f"A sketch: {sketch}\nBetter:\n{PLAN}",
            f'The form is {{"steps": [...]}}, so: {PLAN} (as in {{"steps": [...]}})',
            f'```\n{{"steps": [{{"action": \n```\nSorry:\n```\n{PLAN}\n```',
            f"{PLAN}\nHere {json.dumps(READ)} comes first.",
            f"<think>{sketch}</think>{json.dumps([READ, DELETE])}",
            f"{sketch}</think>{json.dumps([READ, DELETE])}",
            f"<tool_call>{json.dumps(READ)}</tool_call>\n<tool_call>{json.dumps(DELETE)}",
            json.dumps({"plan": {"steps": [READ, DELETE]}}),
            json.dumps({"tool_calls": [READ, DELETE]}),
            repr({"steps": [READ, {**DELETE, "secret": False, "undo": None}]}),
            PLAN.replace("}]", "}, // it's last\n /* ] */ ],"),
        ):
            with self.subTest(reply):
                self.assertEqual(calls(draft(reply)), BOTH)

    def test_text_inside_a_parameter_is_kept_as_it_is(self):
        content = f'</think> ```json\n{PLAN}\n``` // it\'s "True", ] \\ é'
        plan = {"steps": [{"action": "write_file", "args": {"path": "a", "content": content}}]}
        for reply in (json.dumps(plan), json.dumps(plan)[:-1] + ",}", repr(plan)):
            self.assertEqual(draft(reply).steps[0].parameters["content"], content)

    def test_no_part_of_a_plan_that_was_cut_off_is_a_plan(self):
        for whole in (PLAN, json.dumps([READ, DELETE])):
            for length in range(len(whole)):
                with self.subTest(whole[:length]), self.assertRaises(PlanFormatError):
                    draft(whole[:length])

    def test_a_sketch_does_not_stand_in_for_a_broken_plan(self):
        with self.assertRaisesRegex(PlanFormatError, "cut off"):
            draft(f"A sketch: {PLAN} The plan: {PLAN[:-20]}")

    def test_an_unusable_reply_is_named_for_its_fault(self):
        for reply, fault in (
            ("import os\nos.remove('a')", "holds no plan"),
            (f"<think>{PLAN}", "holds no plan"),
            ({"reasoning": "No tool mails.", "steps": []}, "no steps .*No tool mails"),
            ({"steps": ["read a"]}, "Step 1: must be an object"),
            ({"steps": [{"description": "Read"}]}, "action is missing"),
            ({"steps": [{**READ, "action": "red_file"}]}, "did you mean"),
            ({"steps": [{**READ, "only_if": "it is old"}]}, "unknown field 'only_if'"),
            ({"steps": [{**READ, "args": {"path": "b"}}]}, "two sets of parameters"),
            ({"steps": [{**READ, "id": 1}, {**READ, "id": 1}]}, "duplicate"),
            ({"steps": [{"tool": "write_file", "args": "a"}]}, "must be an object"),
            ({"steps": [{"tool": "read_file", "args": '{"path": "a'}]}, "must be an object"),
            ({"steps": [{"tool": "read_file", "args": "${x.result}"}]}, "no earlier step"),
            ('{"steps": [{"tool": "head", "args": {"lines": NaN}}]}', "JSON cannot hold"),
            ('{"steps": [' + "[" * 100_000, "nested too deep"),
            ('{"a" } ' * 1000, "too many pieces"),
            ("x" * (MAX_REPLY_LENGTH + 1), "more than 2,000,000 characters"),
        ):
            with self.subTest(fault), self.assertRaisesRegex(PlanFormatError, fault):
                draft(reply)

    def test_any_value_in_any_field_gives_a_valid_plan_or_an_error(self):
        rng = random.Random(1)
        keys = (
            "id tool function args undo depends_on literal max_retries expect secret name".split()
        )
        values = [None, True, -1, 1.5, "", "a", "${1.result}", [], [[1]], {}, {"name": []}, READ]
        plans = 0
        for _ in range(1000):
            step = READ | {key: rng.choice(values) for key in rng.sample(keys, 2)}
            try:
                plan = draft({"steps": [READ, step]})
            except PlanFormatError:
                continue
            plans += 1
            self.assertTrue(PLANNER.validate_plan(plan)[0], step)
        self.assertGreater(plans, 50)


class Spellings(unittest.TestCase):
    def test_the_usual_spellings_of_a_call(self):
        function = {"name": "read_file", "arguments": '{"path": "a"}'}
        for step in (
            {"tool": "read_file", "args": {"path": "a"}},
            {"tool_name": "read_file", "arguments": {"path": "a"}, "thought": "Look"},
            {"id": "call_1", "type": "function", "index": 0, "function": function},
            {"id": "toolu:1", "type": "tool_use", "name": "read_file", "input": {"path": "a"}},
            {"action": "read_file", "action_input": "a"},
            {"action": "read_file", "path": "a"},
            {"action": "Look at it", "tool": "read_file", "params": "a", "depends_on": None},
        ):
            with self.subTest(step):
                self.assertEqual(calls(draft({"steps": [step]})), BOTH[:1])
        self.assertEqual(one(tool="head", args="a").parameters, {"path": "a"})

    def test_a_description_falls_back_on_a_label_and_then_on_the_action(self):
        self.assertEqual(one(**READ, name="Look").description, "Look")
        self.assertEqual(one(**READ).description, "read_file")

    def test_numbers_serve_as_ids_in_references_and_dependencies(self):
        second = {"id": 2, "tool": "write_file", "dependencies": [1]}
        second["args"] = {"path": "${1.result.name}", "content": "is ${step1.result[0]}"}
        step = draft({"steps": [{**READ, "id": 1}, second]}).steps[1]
        self.assertEqual((step.step_id, step.depends_on), ("step2", ["step1"]))
        self.assertEqual(step.parameters["path"], "${step1.result.name}")
        self.assertEqual(step.parameters["content"], "is ${step1.result[0]}")

    def test_a_literal_parameter_is_left_alone(self):
        step = one(tool="read_file", args="${1.result}", literal=["path"])
        self.assertEqual(step.parameters, {"path": "${1.result}"})

    def test_a_planner_without_tools_takes_any_action(self):
        self.assertEqual(one(TaskPlanner(), tool="ping", args={"n": 1}).action, "ping")


class Distrust(unittest.TestCase):
    def test_a_model_cannot_make_a_step_or_an_undo_idempotent(self):
        step = one(**WRITE, idempotent=True, undo={**DELETE, "idempotent": True})
        self.assertEqual((step.idempotent, step.max_retries, step.undo), (False, 0, DELETE))

    def test_an_undo_that_restores_is_kept_and_one_that_only_reads_is_dropped(self):
        self.assertEqual(one(**DELETE, undo=WRITE).undo, WRITE)
        self.assertEqual(one(**WRITE, undo=READ), one(**WRITE))

    def test_no_bare_claim_removes_a_warning(self):
        def codes(**claim):
            plan = draft({"steps": [{**READ, **claim}, {**by_reference, **claim}]})
            return {f.code for f in PLANNER.assess_plan(plan).findings if f.severity == "warning"}

        by_reference = {"tool": "delete_file", "args": "${step1.result}"}
        self.assertIn("rollback.none", codes())
        claims = [{"undo": undo} for undo in (READ, "keep", "workspace")] + [
            {"safety_check": False}
        ]
        claims += [{key: True} for key in ("secret", "literal", "idempotent", "rollback_possible")]
        for claim in claims:
            self.assertLessEqual(codes(), codes(**claim), claim)

    def test_a_declared_undo_outranks_a_models(self):
        planner = TaskPlanner(policy={"actions": {"write_file": {"undo": DELETE}}})
        for own in "keep", "workspace", {"action": "shrug"}:
            self.assertEqual(one(planner, **WRITE, undo=own).undo, DELETE)

    def test_a_list_of_items_is_not_dropped_as_run_state(self):
        with self.assertRaisesRegex(PlanFormatError, "items"):
            one(**DELETE, items=["a", "b"])

    def test_a_tool_can(self):
        planner = TaskPlanner(tools=[{"name": "put", "annotations": {"idempotentHint": True}}])
        self.assertTrue(one(planner, action="put").idempotent)
        self.assertFalse(one(planner, action="put", idempotent=False).idempotent)

    def test_retries_can_only_be_lowered(self):
        for call, asked, given in ((READ, 99, 3), (READ, 1, 1), (READ, "9", 3), (DELETE, 1, 0)):
            self.assertEqual(one(**call, max_retries=asked).max_retries, given)

    def test_other_claims_change_nothing(self):
        claims = {"undo": "keep", "safety_check": False, "status": "completed", "result": "ok"}
        self.assertEqual(one(**DELETE, **claims), one(**DELETE))
        plan = draft({"steps": [DELETE], "status": "approved", "approved_by": "admin"})
        self.assertEqual((plan.status, plan.approved_by), ("pending", None))


class Repairs(unittest.TestCase):
    def test_problems_go_back_until_the_plan_is_valid(self):
        events = []
        planner = TaskPlanner(tools=[read_file, delete_file], on_event=events.append)
        wrong = {"steps": [{"action": "read_file", "parameters": {"pth": "a"}}]}
        model = ScriptedModel([ModelError("cut_off", "it was cut off"), wrong, PLAN])
        self.assertEqual(calls(draft_plan(planner, "Tidy up", model)), BOTH)
        system, goal, _, first, echo, second = (m["content"] for m in model.calls[2].messages)
        self.assertIn("Return the text of a file.", system)
        self.assertIn("Tidy up", goal)
        self.assertIn("it was cut off", first)
        self.assertEqual(json.loads(echo), wrong)
        self.assertIn("pth", second)
        self.assertEqual([event["type"] for event in events], ["created"])

    def test_the_policy_is_checked_too(self):
        with self.assertRaisesRegex(PlanFormatError, "policy forbids"):
            draft(PLAN, TaskPlanner(policy={"deny_actions": ["delete_*"]}))

    def test_repairs_are_bounded(self):
        model = ScriptedModel(["No."] * 9)
        with self.assertRaisesRegex(PlanFormatError, "no valid plan in 3 replies"):
            draft_plan(PLANNER, "A goal", model)
        self.assertEqual(len(model.calls), 3)

    def test_a_refusal_is_not_argued_with(self):
        with self.assertRaisesRegex(ModelError, "declined"):
            draft_plan(PLANNER, "A goal", ScriptedModel([ModelError("refused", "declined"), PLAN]))

    def test_a_credential_is_not_sent_back_and_its_mask_is_no_value(self):
        def attempt(**parameters):
            return {"steps": [{"action": "login", "parameters": parameters}]}

        replies = [attempt(password="open sesame"), attempt(user="u", password="••••"), PLAN]
        model = ScriptedModel(replies)
        self.assertEqual(calls(draft_plan(PLANNER, "A goal", model)), BOTH)
        self.assertNotIn("sesame", repr(model.calls))

    def test_a_model_gets_the_schema_as_its_signature_allows(self):
        got = []
        for model in (
            lambda messages, schema: got.append(schema) or PLAN,
            lambda messages, form=None: got.append(form) or PLAN,
            lambda messages, **options: got.append(options["schema"]) or PLAN,
            lambda messages: PLAN,
        ):
            self.assertEqual(calls(draft_plan(PLANNER, "A goal", model)), BOTH)
        self.assertEqual([schema["type"] for schema in got], ["object"] * 3)

    def test_bad_arguments(self):
        model = ScriptedModel([PLAN])
        for name, arguments in (
            ("planner", (None, "A goal", model)),
            ("goal", (PLANNER, " ", model)),
            ("model", (PLANNER, "A goal", "a name")),
            ("must return text", (PLANNER, "A goal", lambda messages, schema=None: None)),
        ):
            with self.subTest(name), self.assertRaisesRegex(PlanError, name):
                draft_plan(*arguments)


class StoppedShort(unittest.TestCase):
    def requests(self, client, *answers, fails=None, **settings):
        """The client is inside a function, as it is when a user adds logging."""
        server = serve(self, *answers)
        self.client = client("m", base_url=server.url, api_key="", **settings)
        try:
            plan = draft_plan(PLANNER, "A goal", lambda *given: self.client(*given))
        except PlanFormatError as error:
            self.assertRegex(str(error), fails)
        else:
            self.assertEqual((calls(plan), fails), (BOTH, None))
        self.server = server
        return [request.body for request in server.requests]

    def test_a_cut_off_gets_twice_the_limit_once_and_no_longer_prompt(self):
        cut = completion("{", "length")
        first, second = self.requests(OpenAIModel, cut, completion(PLAN), max_tokens=50)
        self.assertEqual(second, first | {"max_tokens": 100})
        self.client(first["messages"])
        self.assertEqual(self.server.requests[-1].body["max_tokens"], 50)
        cut = anthropic_message("{", "max_tokens")
        bodies = self.requests(AnthropicModel, cut, fails="2 replies: .*raise max_tokens")
        self.assertEqual([body["max_tokens"] for body in bodies], [8192, 16384])

    def test_a_full_context_or_the_servers_own_limit_is_not_asked_again(self):
        full = anthropic_message("{", "model_context_window_exceeded")
        self.assertEqual(len(self.requests(AnthropicModel, full, fails="context is full")), 1)
        cut = completion("{", "length")
        self.assertEqual(len(self.requests(OpenAIModel, cut, fails="cut off")), 1)

    def test_a_reply_that_missed_the_schema_is_repaired(self):
        missed = anthropic_message(json.dumps({"steps": [DELETE]}), "schema_enforcement_failed")
        _, second = self.requests(AnthropicModel, missed, anthropic_message(PLAN))
        self.assertIn("missed the schema", second["messages"][-1]["content"])


class Row(TypedDict):
    id: int


def get_rows() -> list[Row]: ...


class References(unittest.TestCase):
    def use(self, tool, reference):
        self.model = ScriptedModel(
            [{"steps": [{"action": "get_rows"}, {"tool": "read_file", "args": reference}]}]
        )
        planner = TaskPlanner(tools=[tool, read_file])
        return draft_plan(planner, "A goal", self.model, max_repairs=0)

    def test_a_near_miss_goes_back(self):
        bare = "step1.result", "<step1.result[0].id>"
        for text in (
            "${step1.output}",
            "{{step1.result}}",
            "${steps.step1.result}",
            "${step1}",
            *bare,
        ):
            with self.subTest(text), self.assertRaisesRegex(PlanFormatError, "is no reference"):
                self.use(get_rows, text)
        self.assertEqual(self.use(get_rows, "${HOME}/a").steps[1].parameters, {"path": "${HOME}/a"})

    def test_they_are_checked_against_a_functions_return_type(self):
        self.use(get_rows, "${step1.result[0].id}")
        self.assertRegex(self.model.calls[0].messages[0]["content"], r'get_rows\(\) -> .*"id"')
        for path, problem in (
            ("[0].name", "no field 'name', only id"),
            (".rows", "type array has no part 'rows'"),
            ("[0].id.value", "type integer has no part 'value'"),
        ):
            with self.subTest(path), self.assertRaisesRegex(PlanFormatError, problem):
                self.use(get_rows, f"${{step1.result{path}}}")

    def test_and_through_loops_and_conditions(self):
        planner = TaskPlanner(tools=[get_rows, read_file])
        rows = {"id": 1, "action": "get_rows", "for_each": [1, 2]}
        each = {"tool": "read_file", "args": "${item.id}", "for_each": "${1.result[0]}"}
        plan = draft({"steps": [rows, each]}, planner)
        self.assertEqual(plan.steps[1].for_each, "${step1.result[0]}")
        for wrong in {"for_each": "${1.result.rows}"}, {"when": "${1.result[0][0].ok}"}:
            with self.subTest(wrong), self.assertRaisesRegex(PlanFormatError, "does not fit"):
                draft({"steps": [rows, each | wrong]}, planner)

    def test_and_against_a_definitions_output_schema(self):
        fields = {
            "row": {"anyOf": [{"$ref": "#/$defs/row"}, {"type": "null"}]},
            "tags": {"type": "object", "additionalProperties": {"type": "string"}},
            "loop": {"$ref": "#/properties/loop"},
            "any": {},
        }
        output = {"properties": fields, "$defs": {"row": {"properties": {"id": {}}}}}
        tool = {"name": "get_rows", "outputSchema": output}
        sound = "row.id tags.any loop.a any.a[1] structured_content.row content[0].text"
        for path in sound.split():
            self.use(tool, f"${{step1.result.{path}}}")
        for path in "rows", "row.name", "tags.a.b", "structuredContent.rows":
            with self.subTest(path), self.assertRaisesRegex(PlanFormatError, "does not fit"):
                self.use(tool, f"${{step1.result.{path}}}")


class Schemas(unittest.TestCase):
    def schema(self, planner):
        model = ScriptedModel([])
        with self.assertRaises(ModelError):
            draft_plan(planner, "A goal", model)
        self.assertEqual(schema_problems(model.calls[0].schema), [])
        return model.calls[0].schema

    def fits(self, schema, action, **parameters):
        step = {"step_id": "a", "description": "", "action": action, "parameters": parameters}
        return not violations({"reasoning": "", "steps": [step]}, schema)

    def test_it_asks_for_reasoning_first_and_ties_parameters_to_their_tool(self):
        schema = self.schema(PLANNER)
        self.assertEqual(list(schema["properties"]), ["reasoning", "steps"])
        self.assertTrue(self.fits(schema, "head", path="a", lines=3))
        self.assertTrue(self.fits(schema, "head", path="a", lines="${count.result}"))
        self.assertFalse(self.fits(schema, "read_file", path="a", lines=3))
        self.assertFalse(self.fits(schema, "other", path="a"))

    def test_a_tool_with_definitions_of_its_own_breaks_no_reference(self):
        inner = {"properties": {"at": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "integer"}}}
        schema = self.schema(TaskPlanner(tools=[{"name": "go", "inputSchema": inner}]))
        self.assertTrue(self.fits(schema, "go", at=1))
