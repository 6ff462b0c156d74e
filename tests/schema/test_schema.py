import unittest

from task_planner.schema.check import (
    check_parameters,
    schema_problems,
    unchecked_keywords,
    violations,
)

TREE = {
    "$ref": "#/$defs/a~1b",
    "$defs": {"a/b": {"type": "array", "items": {"$ref": "#/$defs/a~1b"}}},
}
# A schema, values that meet it, and values that do not.
CASES = [
    ({"type": "integer"}, [1, 1.0], [True, 1.5, "1", None]),
    ({"type": ["number", "null"]}, [1, 1.5, None], [False, []]),
    ({"type": "string", "nullable": True}, ["", None], [0]),
    ({"enum": [1, "a", [0]]}, [1.0, "a", [0]], [True, "b", [False]]),
    ({"const": None}, [None], [0]),
    ({"minimum": 1, "exclusiveMaximum": 3}, [1, 2.9, "x"], [0, 3]),
    ({"minimum": 1, "exclusiveMinimum": True}, [2], [1]),
    ({"multipleOf": 0.1}, [0.3, 10**400], [0.35]),
    ({"minLength": 1, "maxLength": 2}, ["é", 5], ["", "abc"]),
    ({"pattern": "^(?<n>a+)$"}, ["aa"], ["ab", "a\n"]),
    ({"pattern": r"^\d\w\b"}, ["1a", "1aé"], ["٣a", "1é"]),
    ({"pattern": r"^(a$|[$]b$)"}, ["a", "$b"], ["a\n", "$b\n"]),
    ({"pattern": r"^a\\$"}, ["a\\"], ["a\\\n"]),
    ({"pattern": r"^.\s[\s][^\S]$"}, ["é\xa0\ufeff\t"], ["\r   ", "a\x1c  "]),
    ({"pattern": r"^[\w-.]+[[&&][^]$"}, ["a-.[\n"], ["a,[a"]),
    ({"pattern": r"^(?<a>.)\k<a>\cJ\u{1F600}\ud83d\ude00x{,2}$"}, ["aa\n😀😀x{,2}"], ["ab"]),
    ({"pattern": "^[+--][--0]$"}, [",/"], [".-", ",1"]),
    ({"pattern": "(?si)^a.b$"}, ["A\nb"], ["ab"]),
    ({"minItems": 1, "uniqueItems": True}, [[1, True], [{"a": 1}, {}]], [[], [1, 1.0]]),
    ({"prefixItems": [{"type": "string"}], "items": False}, [[], ["a"]], [[1], ["a", 1]]),
    ({"items": [{"type": "string"}], "additionalItems": False}, [["a"]], [["a", 1]]),
    ({"contains": {"const": 1}, "maxContains": 1}, [[0, 1]], [[0], [1, 1]]),
    ({"required": ["a"], "maxProperties": 1}, [{"a": None}, 3], [{}, {"a": 1, "b": 1}]),
    ({"patternProperties": {"^x": {}}, "additionalProperties": False}, [{"x1": 1}], [{"y": 1}]),
    ({"propertyNames": {"maxLength": 1}}, [{"a": 1}], [{"ab": 1}]),
    ({"dependentRequired": {"a": ["b"]}}, [{"b": 1}, {"a": 1, "b": 1}], [{"a": 1}]),
    ({"allOf": [{"minimum": 1}, {"maximum": 2}]}, [1], [0, 3]),
    ({"anyOf": [{"type": "string"}, {"minimum": 1}]}, ["a", 1], [0]),
    ({"oneOf": [{"minimum": 1}, {"maximum": 2}]}, [0, 3], [1]),
    ({"not": {"type": "null"}}, [0], [None]),
    ({"if": {"minimum": 5}, "then": {"const": 5}, "else": {"const": 0}}, [0, 5], [1, 6]),
    (TREE, [[], [[], [[]]]], [[[1]]]),
    ({"$ref": "#"}, [1], []),
]


class Values(unittest.TestCase):
    def test_keywords(self):
        for schema, good, bad in CASES:
            with self.subTest(schema):
                self.assertEqual((schema_problems(schema), unchecked_keywords(schema)), ([], []))
                self.assertEqual([value for value in good if violations(value, schema)], [])
                self.assertEqual([value for value in bad if not violations(value, schema)], [])

    def test_an_unchecked_keyword_never_rejects_a_value(self):
        date, mail = ({"type": "string", "format": name} for name in ("date", "email"))
        for schema in (
            {"oneOf": [date, mail]},
            {"oneOf": [{"$ref": "#/$defs/date"}, {"type": "string"}], "$defs": {"date": date}},
            {"oneOf": [{"pattern": r"\p{N}"}, {"$ref": "other.json"}, True]},
            {"not": date},
            {"if": date, "then": False},
        ):
            self.assertEqual(violations("a@b.test", schema), [], schema)
        self.assertEqual(violations(["a", "b"], {"contains": date, "maxContains": 1}), [])
        self.assertEqual(violations({"a": 1}, {"patternProperties": {r"\p{N}": False}}), [])
        self.assertTrue(violations(1, {"oneOf": [date, mail]}))
        self.assertTrue(violations("a", {"oneOf": [date, {"maxLength": 1}, {"type": "string"}]}))

    def test_a_message_names_the_place(self):
        row = {"properties": {"id": {"anyOf": [{"type": "null"}, {"minimum": 1}]}}}
        schema = {"properties": {"rows": {"items": row}}, "required": ["total"]}
        self.assertEqual(
            violations({"rows": [{}, {"id": 0}]}, schema),
            [
                "result.total is required, but missing",
                "result.rows[1].id must be at least 1, not 0",
            ],
        )

    def test_a_value_is_quoted_whole_or_not_at_all(self):
        self.assertIn("'a\\b'", violations("a\\b", {"const": 1})[0])
        for value in ("abc" * 50, "abc\n"):
            self.assertNotIn("abc", violations(value, {"const": 1})[0])

    def test_work_and_messages_are_bounded(self):
        levels = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}
        doubling = {"$ref": "#/$defs/d0", "$defs": {**levels, "d60": {"type": "null"}}}
        (message,) = violations(1, doubling)
        self.assertLess(len(message), 200)
        self.assertEqual(len(violations([1] * 1000, {"items": {"type": "null"}})), 20)

    def test_the_deepest_value_is_checked(self):
        value = []
        for _ in range(98):
            value = [value]
        self.assertEqual(violations(value, TREE), [])


class Schemas(unittest.TestCase):
    def test_malformed(self):
        for schema, words in [
            ({"type": "str"}, "did you mean 'string'"),
            ({"properties": {"a": "string"}}, "properties.a must be an object"),
            ({"items": {"minimum": "1"}}, "items.minimum must be a number"),
            ({"required": "a"}, "required must be a list"),
            ({"anyOf": []}, "anyOf must be a list"),
            ({"multipleOf": 0}, "above 0"),
            ({"$ref": "#/$defs/gone"}, "points to no schema"),
            ({"$ref": "#/x", "x": {"enum": 1}}, "enum must be a list"),
        ]:
            (problem,) = schema_problems(schema)
            self.assertIn(words, problem)

    def test_unchecked(self):
        parts = {"format": {"format": "uri"}, "b": {"$ref": "b.json"}, "c": {"pattern": r"\p{L}"}}
        schema = {"title": "t", "properties": parts, "requierd": ["a"]}
        self.assertEqual(unchecked_keywords(schema), ["$ref", "format", "pattern", "requierd"])
        self.assertEqual(violations({"format": "x", "b": 1, "c": "1"}, schema), [])


class Parameters(unittest.TestCase):
    def places(self, parameters, schema, unresolved=""):
        return [v.place for v in check_parameters(parameters, schema, frozenset(unresolved))]

    def test_unknown_ones_need_express_permission(self):
        for schema in ({}, {"additionalProperties": False}, {"allOf": [{"required": []}]}):
            self.assertEqual(self.places({"a": 1}, schema), [("a",)])
        for schema in (
            {"additionalProperties": True},
            {"additionalProperties": {}},
            {"patternProperties": {"^a": {}}},
            {"$ref": "#/$defs/p", "$defs": {"p": {"anyOf": [{"properties": {"a": {}}}]}}},
        ):
            self.assertEqual(self.places({"a": 1}, schema), [])

    def test_a_reference_stands_for_any_value(self):
        def places(value, part, unresolved="a"):
            return self.places({"a": value}, {"properties": {"a": part}}, unresolved)

        whole = "${x.result}"
        self.assertEqual(places(whole, {"type": "integer", "not": {}}), [])
        self.assertEqual(places([whole], {"oneOf": [{"items": {"const": n}} for n in (1, 2)]}), [])
        self.assertEqual(places(f"a{whole}", {"enum": ["ab"], "maxLength": 2}), [])
        self.assertEqual(places(f"a{whole}", {"type": "integer"}), [("a",)])
        self.assertEqual(places([whole, "b"], {"items": {"type": "integer"}}), [("a", 1)])
        self.assertEqual(places(whole, {"type": "integer"}, unresolved=""), [("a",)])
