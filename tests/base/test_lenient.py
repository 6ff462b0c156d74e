import unittest

from task_planner.agent.models.replies import find_object
from task_planner.base.lenient import parse_lenient


class OneReader(unittest.TestCase):
    def test_a_file_and_a_reply_forgive_the_same(self):
        expected = {"a": [True, None, 'it\'s "#1" // True,]']}
        for text in (
            repr(expected),
            '{"a": [true, # one\n None, /* ] */ "it\'s \\"#1\\" // True,]", // last\n ],}',
        ):
            self.assertEqual(parse_lenient(text, "file"), expected)
            self.assertEqual(find_object(f"Here: {text} That's all.", "a"), expected)

    def test_mending_a_reply_keeps_a_string_of_several_lines(self):
        content = "x = True\n  # a comment, ]\nhttp://a.test"
        self.assertEqual(find_object(f'{{"a": "{content}",}}', "a"), {"a": content})
