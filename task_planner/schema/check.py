"""JSON Schema, as far as tool catalogs and `expect` use it."""

import json
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..base.placeholders import REFERENCE, references_in
from ..base.text import listing, visible
from ..errors import did_you_mean
from .keywords import TYPES, follow_ref, schema_problems, unchecked_keywords
from .patterns import compile_pattern

__all__ = ["Violation", "check_parameters", "schema_problems", "unchecked_keywords", "violations"]

Place = tuple[str | int, ...]
Schema = dict[str, Any]

_MOST_REPORTED = 20
_BOUNDS: dict[str, tuple[Callable[[Any, Any], bool], str]] = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "exclusiveMinimum": (operator.gt, "more than"),
    "exclusiveMaximum": (operator.lt, "less than"),
}
_SIZES: dict[Any, tuple[str, str, str]] = {
    str: ("minLength", "maxLength", "characters"),
    list: ("minItems", "maxItems", "items"),
    dict: ("minProperties", "maxProperties", "fields"),
}


class Violation(NamedTuple):
    place: Place
    keyword: str
    text: str

    def describe(self, root: str = "") -> str:
        """Return a sentence such as `result.rows[0].id is missing`."""
        parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.place)
        where = (root + "".join(parts)).removeprefix(".") or "the parameters"
        return visible(f"{where} {self.text}")


def violations(value: Any, schema: Schema | bool, name: str = "result") -> list[str]:
    """Return the first ways in which a result breaks a schema that has no `schema_problems`."""
    found = _Checker(schema, frozenset()).run(value)
    return [violation.describe(name) for violation in found]


def check_parameters(
    parameters: dict[str, Any], schema: Schema, unresolved: frozenset[str], *, hints: bool = True
) -> list[Violation]:
    """Check a call. A parameter that the schema does not name or expressly allow is a violation.

    In the parameters named by `unresolved`, a reference stands for any value.
    """
    found = _Checker(schema, unresolved, hints).run(parameters)
    if parameters.keys() <= schema.get("properties", {}).keys():
        return found
    parts = same_level(schema, schema)
    extras = (p.get(k) for p in parts for k in ("additionalProperties", "unevaluatedProperties"))
    if any(extra is True or isinstance(extra, dict) for extra in extras):
        return found
    known = {name: None for part in parts for name in _declared(part)}
    patterns = [pattern for part in parts for pattern in part.get("patternProperties", ())]
    unknown = [
        name
        for name in parameters
        if name not in known and not any(_search(pattern, name) for pattern in patterns)
    ]
    found += [_unknown((name,), known, hints) for name in unknown[:_MOST_REPORTED]]
    return list({v[:2] if v.keyword == "additionalProperties" else v: v for v in found}.values())


def _declared(schema: Schema) -> list[str]:
    return [*schema.get("properties", ()), *_required(schema)]


def _required(schema: Schema) -> list[str]:
    names = schema.get("required")
    return names if isinstance(names, list) else []


def same_level(schema: Any, root: Schema, value: Any = None) -> list[Schema]:
    """Return the schemas that may describe the same thing as `schema`.

    Given that thing as `value`, leave out the choices that it does not fit.
    """
    found: dict[int, Schema] = {}
    queue = [schema]
    for part in queue:
        if isinstance(part, dict) and id(part) not in found:
            found[id(part)] = part
            choices = [*part.get("anyOf", ()), *part.get("oneOf", ())]
            choices += [*part.get("dependentSchemas", {}).values()]
            choices += [part[branch] for branch in ("then", "else") if branch in part]
            if value is not None and choices:
                checker = _Checker(root, frozenset(), hints=False)
                choices = [c for c in choices if not checker.check(value, c, ())] or choices
            queue += [*part.get("allOf", ()), *choices, follow_ref(part.get("$ref"), root)]
    return list(found.values())


def _unknown(place: Place, known: dict[str, Any], hints: bool) -> Violation:
    hint = did_you_mean(place[-1], known) if hints else ""
    hint = hint or f"; known: {listing(list(known)) or 'none'}"
    return Violation(place, "additionalProperties", f"is unknown{hint}")


def _search(pattern: str, text: str) -> bool:
    """A pattern that Python cannot compile is reported as unchecked, and matches."""
    compiled = compile_pattern(pattern)
    return compiled is None or compiled.search(text) is not None


def _type_of(value: Any) -> str:
    return next((name for name, kind in TYPES.items() if isinstance(value, kind)), "unknown")


def _has_type(value: Any, name: str) -> bool:
    if isinstance(value, bool):
        return name == "boolean"
    if name == "integer" and isinstance(value, float):
        return value.is_integer()
    return isinstance(value, TYPES[name])


def _shown(value: Any) -> str:
    """Quote a value whole and unchanged or not at all, so that a secret in it can be masked."""
    if isinstance(value, str):
        return f"'{value}'" if len(value) <= 60 and visible(value) == value else "another string"
    if isinstance(value, list | dict):
        return f"an {_type_of(value)}"
    text = json.dumps(value)
    return text if len(text) <= 60 else "a huge number"


def _key(value: Any) -> Any:
    """Return a hashable form in which 1 equals 1.0, and not `true`."""
    if isinstance(value, list):
        return ("array", *map(_key, value))
    if isinstance(value, dict):
        return frozenset((name, _key(item)) for name, item in value.items())
    return ("boolean", value) if isinstance(value, bool) else value


def _is_multiple(value: float, unit: float) -> bool:
    from fractions import Fraction

    return Fraction(str(value)) % Fraction(str(unit)) == 0  # as decimals: 0.3 is three of 0.1


class _Checker:
    def __init__(self, root: Schema | bool, unresolved: frozenset[str], hints: bool = True) -> None:
        self.hints = hints
        self.root = root
        self.unresolved = unresolved
        self.followed: dict[tuple[int, int, Place], tuple[Any, list[Violation]]] = {}
        self.exact: dict[int, bool] = {}

    def run(self, value: Any) -> list[Violation]:
        try:
            return self.check(value, self.root, ())
        except RecursionError:
            return [Violation((), "depth", "cannot be checked: the nesting is too deep")]

    def check(self, value: Any, schema: Schema | bool, place: Place) -> list[Violation]:
        if isinstance(schema, bool):
            return [] if schema else [Violation(place, "not", "is not allowed")]
        unsettled = self.is_unsettled(value, place)
        if unsettled and isinstance(value, str) and REFERENCE.fullmatch(value):
            return []
        if value is None and schema.get("nullable") is True:
            return []
        if types := schema.get("type"):
            names = [types] if isinstance(types, str) else types
            if not any(_has_type(value, name) for name in names):
                text = f"must be of type {' or '.join(names)}, not {_type_of(value)}"
                return [Violation(place, "type", text)]
        found = []
        if not (unsettled and isinstance(value, str)):
            found = [Violation(place, "value", t) for t in _own_faults(value, schema, unsettled)]
        if isinstance(value, dict):
            found += self.check_fields(value, schema, place)
        elif isinstance(value, list):
            found += self.check_items(value, schema, place, unsettled)
        found += self.check_combined(value, schema, place, unsettled)
        return list(dict.fromkeys(found))[:_MOST_REPORTED] if found else found

    def is_unsettled(self, value: Any, place: Place) -> bool:
        """Say whether a value holds a reference that is still to be filled in."""
        if not self.unresolved or not place:
            return bool(self.unresolved)
        return place[0] in self.unresolved and any(references_in(value))

    def is_exact(self, schema: Schema | bool) -> bool:
        """Say whether a value that passes does fit: an unchecked keyword might have refused it."""
        if id(schema) not in self.exact:
            self.exact[id(schema)] = not unchecked_keywords(schema, self.root)
        return self.exact[id(schema)]

    def check_fields(self, value: dict[str, Any], schema: Schema, at: Place) -> Iterator[Violation]:
        for name in _required(schema):
            if name not in value:
                yield Violation((*at, name), "required", "is required, but missing")
        known = schema.get("properties", {})
        patterns = schema.get("patternProperties", {})
        extra = schema.get("additionalProperties", True)
        unknown = 0
        for name, item in value.items():
            place = (*at, name)
            parts = [known[name]] if name in known else []
            parts += [
                part if compile_pattern(pattern) else True
                for pattern, part in patterns.items()
                if _search(pattern, name)
            ]
            if not parts and extra is False:
                if (unknown := unknown + 1) <= _MOST_REPORTED:
                    yield _unknown(place, known, self.hints)
                continue
            for part in parts or [extra]:
                yield from self.check(item, part, place)
            if "propertyNames" in schema and self.check(name, schema["propertyNames"], place):
                yield Violation(place, "propertyNames", "is not an allowed name")
        for keyword in ("dependentRequired", "dependentSchemas", "dependencies"):
            for name, needs in schema.get(keyword, {}).items():
                if name in value:
                    part = {"required": needs} if isinstance(needs, list) else needs
                    yield from self.check(value, part, at)

    def check_items(
        self, value: list[Any], schema: Schema, place: Place, unsettled: bool
    ) -> Iterator[Violation]:
        first, rest = schema.get("prefixItems", []), schema.get("items", True)
        if isinstance(rest, list):
            first, rest = rest, schema.get("additionalItems", True)
        for index, item in enumerate(value):
            yield from self.check(
                item, first[index] if index < len(first) else rest, (*place, index)
            )
        if "contains" in schema and not unsettled:
            count = sum(
                not self.check(item, schema["contains"], (*place, index))
                for index, item in enumerate(value)
            )
            most = schema.get("maxContains", count) if self.is_exact(schema["contains"]) else count
            if not schema.get("minContains", 1) <= count <= most:
                yield Violation(place, "contains", f"has {count} items that meet 'contains'")

    def check_combined(
        self, value: Any, schema: Schema, place: Place, unsettled: bool
    ) -> Iterator[Violation]:
        if "$ref" in schema:
            yield from self.check_ref(value, schema["$ref"], place)
        for part in schema.get("allOf", ()):
            yield from self.check(value, part, place)
        for keyword in ("anyOf", "oneOf"):
            if keyword in schema:
                results = [self.check(value, part, place) for part in schema[keyword]]
                if all(results):
                    yield from _closest(results, place)
                elif keyword == "oneOf" and results.count([]) > 1 and not unsettled:
                    forms = zip(schema[keyword], results, strict=True)
                    if sum(not found and self.is_exact(part) for part, found in forms) > 1:
                        text = "must fit exactly one form, but fits several"
                        yield Violation(place, keyword, text)
        if unsettled:  # a value that may be anything proves nothing by matching
            return
        ruled_out = schema.get("not", False)
        if ruled_out is not False and self.surely_fits(value, ruled_out, place):
            yield Violation(place, "not", "has a form that is ruled out")
        if "if" in schema:
            then, otherwise = schema.get("then", True), schema.get("else", True)
            if self.check(value, schema["if"], place):
                yield from self.check(value, otherwise, place)
            elif self.is_exact(schema["if"]) or self.check(value, otherwise, place):
                yield from self.check(value, then, place)

    def surely_fits(self, value: Any, schema: Schema | bool, place: Place) -> bool:
        return self.is_exact(schema) and not self.check(value, schema, place)

    def check_ref(self, value: Any, ref: str, place: Place) -> list[Violation]:
        """Each target is checked once for a value, so circles end and shared parts stay cheap."""
        target = follow_ref(ref, self.root)
        key = (id(target), id(value), place)
        if target is not None and key not in self.followed:
            self.followed[key] = (value, [])
            self.followed[key] = (value, self.check(value, target, place))
        return [] if target is None else self.followed[key][1]


def _closest(results: list[list[Violation]], place: Place) -> list[Violation]:
    """Explain a failed choice by the one form of the right type, or else by every form."""
    near = [found for found in results if found[0][:2] != (place, "type")]
    if len(near) == 1:
        return near[0]
    reasons = (
        Violation(at[len(place) :], keyword, "fits no form" if keyword == "anyOf" else text)
        for (at, keyword, text), *_ in near or results
    )
    text = (
        f"fits none of its forms ({listing([r.describe('it') for r in dict.fromkeys(reasons)], 4)})"
    )
    return [Violation(place, "anyOf", text)]


def _own_faults(value: Any, schema: Schema, unsettled: bool) -> Iterator[str]:
    """Yield what is wrong with a value itself, its fields and items aside."""
    choices = [[schema["const"]]] if "const" in schema else []
    for allowed in [*choices, schema["enum"]] if "enum" in schema else choices:
        if not unsettled and _key(value) not in map(_key, allowed):
            names = listing([json.dumps(choice, ensure_ascii=False) for choice in allowed])
            yield f"must be {'one of ' * (len(allowed) > 1)}{names}, not {_shown(value)}"
    if type(value) in _SIZES:
        least, most, unit = _SIZES[type(value)]
        if len(value) < schema.get(least, 0):
            yield f"must have at least {schema[least]} {unit}, not {len(value)}"
        if len(value) > schema.get(most, len(value)):
            yield f"must have at most {schema[most]} {unit}, not {len(value)}"
    if isinstance(value, str):
        if "pattern" in schema and not _search(schema["pattern"], value):
            yield f"must match {schema['pattern']}"
    elif isinstance(value, list):
        if schema.get("uniqueItems") and len(set(map(_key, value))) < len(value):
            yield "must not repeat an item"
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield from _number_faults(value, schema)


def _number_faults(value: float, schema: Schema) -> Iterator[str]:
    for keyword, (holds, words) in _BOUNDS.items():
        bound = schema.get(keyword)
        if bound is True:  # draft 4 and OpenAPI 3.0 mark the plain bound as exclusive
            bound = schema.get(keyword.removeprefix("exclusive").lower())
        if bound is not None and bound is not False and not holds(value, bound):
            yield f"must be {words} {bound}, not {_shown(value)}"
    if "multipleOf" in schema and not _is_multiple(value, schema["multipleOf"]):
        yield f"must be a multiple of {schema['multipleOf']}, not {_shown(value)}"
