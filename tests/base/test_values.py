import collections
import dataclasses
import datetime
import decimal
import fractions
import ipaddress
import json
import pathlib
import random
import sqlite3
import types
import unittest
import uuid
from contextlib import closing
from unittest import mock

from task_planner import PlanFormatError
from task_planner.base.text import visible
from task_planner.base.values import find_unstorable, stored_form
from task_planner.plan.references import find_references, follow, substitute
from tests.support import PlanTest, step


@dataclasses.dataclass
class Point:
    x: int
    seen: datetime.date


class Model:
    def model_dump(self):
        return {"a": (1,)}


class Hostile:
    def model_dump(self, **_):
        raise RuntimeError

    def __repr__(self):
        raise RuntimeError


class Results(PlanTest):
    def test_a_flat_dict_is_stored_like_any_other_mapping(self):
        rng = random.Random(1)
        keys = ["id", "", "é", "a\n", 1, None, "\ud83d\ude00"]
        values = ["", "text" * 9, "é" * 9, "\0", True, None, 0, 2**70, 2**20_000, 1.5, [], b"x"]
        for _ in range(2000):
            flat = {rng.choice(keys): rng.choice(values) for _ in range(rng.randrange(4))}
            room = rng.choice([60, 10**6])
            (ours, size), (slow, slow_size) = (
                stored_form(each, room) for each in (flat, collections.OrderedDict(flat))
            )
            self.assertIsNot(ours, flat)
            self.assertEqual(size, slow_size)
            if size:
                self.assertEqual(ours, slow)

    def test_known_kinds_are_converted(self):
        value = [Point(1, datetime.date(2030, 1, 2)), pathlib.PurePosixPath("/a"), {10, 9}, Model()]
        expected = [{"x": 1, "seen": "2030-01-02"}, "/a", [9, 10], {"a": [1]}, {"1": None}]
        self.assertEqual(stored_form([*value, {1: None}])[0], expected)

    def test_a_value_whose_text_says_all_is_stored_as_text(self):
        class Key(uuid.UUID): ...

        cases = {
            "00000000-0000-0000-0000-000000000007": Key(int=7),
            "19.90": decimal.Decimal("19.90"),
            "1/3": fractions.Fraction(1, 3),
            "10.0.0.0/8": ipaddress.ip_network("10.0.0.0/8"),
            "::1": ipaddress.ip_address("::1"),
            "PT90.5S": datetime.timedelta(seconds=90.5),
            "-PT100S": datetime.timedelta(seconds=-100),
            "PT0S": datetime.timedelta(),
            "text": collections.UserString("text"),
        }
        for text, value in cases.items():
            self.assertEqual(stored_form({value: [value]})[0], {text: [text]})

    def test_other_containers_are_stored_as_lists_and_objects(self):
        with closing(sqlite3.connect(":memory:")) as database:
            database.row_factory = sqlite3.Row
            row = database.execute("SELECT 7 AS id").fetchone()
        value = [
            row,
            types.SimpleNamespace(a=range(2)),
            collections.deque([1]),
            {2: 0, 1: 0}.keys(),
        ]
        self.assertEqual(stored_form(value)[0], [{"id": 7}, {"a": [0, 1]}, [1], [2, 1]])

    def test_keys_that_json_reads_as_one_never_make_a_file_that_does_not_load(self):
        halves, whole = "\ud83d\ude00", "\U0001f600"
        twins = {halves: 1, whole: 2}
        for fields in ({"parameters": {"x": twins}}, {"expect": {"properties": twins}}):
            with self.assertRaisesRegex(PlanFormatError, "two keys that JSON reads as the same"):
                self.planner.create_plan("t", "", [step("a") | fields])
        # The halves sort before U+FFFF, and the character after it.
        plan = self.approved(step("a", {halves: 1, "\uffff": 2}))
        plan.metadata = twins
        self.planner.save_plan(plan, self.path)
        self.assertTrue(self.planner.execute_plan(self.path, lambda *_: twins))
        loaded = self.planner.load_plan(self.path)
        self.assertTrue(loaded.verify_integrity())
        kept = {r"\ud83d\ude00": 1, whole: 2}
        self.assertEqual((loaded.steps[0].result, loaded.metadata), (kept, kept))

    def test_an_odd_result_never_loses_the_fact_that_the_step_ran(self):
        loop, deep, wide = {}, [], []
        loop["self"] = loop
        for _ in range(5000):
            deep, wide = [deep], [wide, wide]
        odd = [b"x", object(), Hostile(), float("nan"), 10**5000, {1: 1, "1": 2}, {(1,): 1}]
        for value in [*odd, loop, deep, "x" * 2**25]:
            path = self.saved(step("a"), step("b", {"x": "${a.result}"}))
            outcome = self.planner.execute_plan(path, lambda *_, value=value: value)
            self.assertIs(outcome.results[0]["result"], value)
            self.assertIn("could not be stored", outcome.results[1]["error"])
            self.assertEqual(self.planner.load_plan(path), outcome.plan)
            json.loads(path.read_bytes(), parse_constant=self.fail)
        self.assertIn("too large", find_unstorable(stored_form(wide, room=10_000)[0]))

    def test_the_storable_part_of_a_result_can_be_referred_to(self):
        plan = self.approved(step("a"), step("b", {"n": "${a.result.n}"}))
        outcome = self.planner.execute_plan(plan, lambda _, given: given or {"n": 1, "raw": b""})
        self.assertEqual(outcome.results[1]["result"], {"n": 1})

    def test_many_large_results_cannot_outgrow_the_file(self):
        path = self.saved(step("a"), step("b"))
        with mock.patch("task_planner.lifecycle.results.MAX_PLAN_RESULT_BYTES", 3000):
            self.assertTrue(self.planner.execute_plan(path, lambda *_: "x" * 2000))
        kept = [not find_unstorable(s.result) for s in self.planner.load_plan(path).steps]
        self.assertEqual(kept, [True, False])

    def test_any_text_survives_the_file_and_the_journal(self):
        text = '温度 \udc80 \0 \u2028 \r\n \x85 ,"hash":"'
        path = self.saved(step("a", {"text": text}))
        self.planner.execute_plan(path, lambda _, given: given)
        plan = self.planner.load_plan(path)
        self.assertEqual((plan.steps[0].result, plan.verify_integrity()), ({"text": text}, True))
        self.assertIn("温度", path.read_text("utf-8"))


class References(PlanTest):
    def test_forms(self):
        result = {"rows": [{"id": 7}], 'odd "key}': True, "next": "${a.result}", "nil": None}
        cases = {
            "${a.result.rows[0].id}": 7,
            "${a.result.rows[-1]}": {"id": 7},
            '${a.result["odd \\"key}"]}': True,
            "${a.result.nil}": None,
            "<${a.result.rows}>": '<[{"id": 7}]>',
            "${a.result.next} once": "${a.result} once",
            "${HOME} $100": "${HOME} $100",
        }
        for text, expected in cases.items():
            self.assertEqual(substitute([text], lambda ref: follow(ref, result)), [expected])

    def test_literal_turns_them_off(self):
        parameters = {"code": "${a.result}", "x": {"y": ["${a.result}"]}}
        self.assertEqual(find_references(parameters, True), [])
        plan = self.approved(step("a"), step("b", parameters, literal=["code"]))
        self.planner.execute_plan(plan, self.executor)
        given = self.executor.calls[1]["parameters"]
        self.assertEqual(given, {"code": "${a.result}", "x": {"y": ["a done"]}})


class Text(unittest.TestCase):
    def test_visible_escapes_what_a_terminal_would_obey_or_hide(self):
        self.assertEqual(visible("é\x1b[2J\r\u202e\u3164"), r"é\x1b[2J\r\u202e\u3164")
