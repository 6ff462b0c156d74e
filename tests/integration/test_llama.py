"""Drafting with a real model on llama.cpp. `.ci/llama` starts the server and runs this."""

import os
import unittest
from urllib.parse import urlsplit

from task_planner import PlanFormatError, TaskPlanner
from task_planner.agent import ModelError, OpenAIModel, draft_plan

URL = os.environ.get("TASK_PLANNER_TEST_LLAMA", "")


def read_file(path: str):
    """Return the text of a file."""


def make_dir(path: str):
    """Create a folder."""


def bounded(schema):
    """Limit every text and list, since a tiny model repeats itself for as long as it may."""
    if isinstance(schema, list):
        return [bounded(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") == "string":
        return {**schema, "minLength": 1, "maxLength": 60}
    parts = {key: bounded(part) for key, part in schema.items()}
    return parts | ({"minItems": 1, "maxItems": 2} if schema.get("type") == "array" else {})


@unittest.skipUnless(URL, "TASK_PLANNER_TEST_LLAMA names no llama.cpp server")
class Llama(unittest.TestCase):
    def setUp(self):
        self.assertIn(urlsplit(URL).hostname, ("127.0.0.1", "localhost", "::1"))
        self.planner = TaskPlanner(tools=[read_file, make_dir])

    def client(self, max_tokens):
        return OpenAIModel("any", base_url=URL, api_key="", max_tokens=max_tokens, seed=1)

    def test_a_drafted_plan_is_valid_and_waits_for_approval(self):
        client = self.client(400)
        plan = draft_plan(
            self.planner,
            "Read the file notes.txt.",
            lambda messages, schema=None: client(messages, bounded(schema)),
        )
        self.assertTrue(self.planner.validate_plan(plan)[0])
        self.assertTrue(plan.steps)
        self.assertLessEqual({step.action for step in plan.steps}, {"read_file", "make_dir"})
        self.assertEqual(self.planner.execute_plan(plan).code, "not_approved")
        self.assertTrue(self.planner.execute_plan(plan, dry_run=True))
        self.assertGreater(client.usage.output_tokens, 0)

    def test_a_reply_that_is_cut_off_is_no_plan(self):
        client = self.client(4)
        with self.assertRaisesRegex(PlanFormatError, "no valid plan in 2 replies: .* cut off"):
            draft_plan(self.planner, "Read the file notes.txt.", client, max_repairs=1)
        self.assertEqual((client.usage.replies, client.usage.output_tokens), (2, 4 + 8))

    def test_a_goal_too_long_for_the_model_is_a_clear_error(self):
        with self.assertRaisesRegex(ModelError, "context"):
            draft_plan(self.planner, "Read notes.txt. " * 5000, self.client(4))
