"""Finding the references in a step, and filling them in."""

import re
from collections.abc import Callable
from typing import Any

from ..base.placeholders import ITEM, REFERENCE, Reference, parse_reference, references_in
from ..base.text import as_text as as_text
from ..base.values import find_unstorable, map_strings
from ..errors import PlanError, did_you_mean


class UnresolvedReference(PlanError):
    """A reference names something that the result does not hold."""


Lookup = Callable[[Reference], Any]


def is_literal(name: str, literal: bool | list[str]) -> bool:
    """Say whether a step's `literal` field turns references off in the parameter `name`."""
    return literal if isinstance(literal, bool) else name in literal


def find_references(
    parameters: dict[str, Any], literal: bool | list[str]
) -> list[tuple[str, Reference]]:
    """Return each reference in `parameters`, with the name of the parameter that holds it."""
    found: list[tuple[str, Reference]] = []
    for name, value in parameters.items():
        may_hold = "${" in value if isinstance(value, str) else isinstance(value, (list, dict))
        if may_hold and not is_literal(name, literal):
            found += ((name, reference) for reference in references_in(value))
    return found


def substitute(value: Any, lookup: Lookup) -> Any:
    """Return a copy of `value` with its references filled in, in one pass."""

    def filled(text: str) -> Any:
        if whole := REFERENCE.fullmatch(text):
            return lookup(parse_reference(whole))
        return REFERENCE.sub(lambda match: as_text(lookup(parse_reference(match))), text)

    return map_strings(value, filled)


def follow(reference: Reference, result: Any) -> Any:
    """Return the part of `result` that `reference` names, or raise `UnresolvedReference`."""
    if result is None and reference.step_id != ITEM:
        raise UnresolvedReference(f"{reference.text}: step {reference.step_id} has no result")
    value = result
    for part in reference.path:
        if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,18}", str(part)):
            if not -len(value) <= int(part) < len(value):
                raise UnresolvedReference(
                    f"{reference.text}: no item {part} in a list of {len(value)}"
                )
            value = value[int(part)]
        elif isinstance(value, dict) and str(part) in value:
            value = value[str(part)]
        elif isinstance(value, dict) and find_unstorable(value, deep=False):
            break
        else:
            hint = did_you_mean(part, value) if isinstance(value, dict) else ""
            raise UnresolvedReference(f"{reference.text}: the result has no field {part!r}{hint}")
    if description := find_unstorable(value):
        raise UnresolvedReference(
            f"{reference.text}: the value could not be stored as JSON ({description}); "
            f"resolve step {reference.step_id} as done, with its result"
        )
    return value
