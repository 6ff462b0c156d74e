"""An undo that a tool or a policy declares, made into the undo of one step."""

import re
from collections.abc import Callable
from typing import Any

from ..base.placeholders import PATH, REFERENCE, UNBOUND, Reference, is_one_reference, path_of
from ..base.values import clone, map_strings, strings_in
from ..errors import PlanError
from .references import UnresolvedReference, as_text, follow, is_literal
from .step import Step

_OWN = re.compile(rf"\$\{{(result|parameters){PATH}\}}")
_NAMED = re.compile(r"\.[\w-]+(.*)", re.DOTALL)


def fill_in(parameters: dict[str, Any], fill: Callable[[re.Match[str]], Any]) -> dict[str, Any]:
    """Replace each `${result}` and `${parameters.x}`. One that is a whole value keeps its type."""

    def filled(text: str) -> Any:
        whole = _OWN.fullmatch(text)
        return fill(whole) if whole else _OWN.sub(lambda match: as_text(fill(match)), text)

    copy: dict[str, Any] = map_strings(parameters, filled)
    return copy


def own_value(step: Step, parameters: dict[str, Any], match: re.Match[str]) -> Any:
    """Return what `${result}` or `${parameters.x}` stands for in a step. Raises `PlanError`."""
    if match[1] == "result":
        return f"${{{step.step_id}.result{match[2]}}}"
    path = path_of(match[2])
    if not path or path[0] not in parameters:
        raise UnresolvedReference(f"{match[0]} names no parameter of the step")
    name, rest = str(path[0]), _NAMED.fullmatch(match[2])
    if not is_literal(name, step.literal) and is_one_reference(parameters[name]) and rest:
        return f"{parameters[name][:-1]}{rest[1]}}}"
    return clone(follow(Reference(match[0], step.step_id, path), parameters))


def require_same_meaning(step: Step, parameters: dict[str, Any], declared: dict[str, Any]) -> None:
    """`literal` goes by name in the undo too, so copying could turn a reference on or off."""
    for name, template in declared.items():
        for match in (match for text in strings_in(template) for match in _OWN.finditer(text)):
            texts = strings_in(own_value(step, parameters, match))
            if not any(REFERENCE.search(text) or UNBOUND.search(text) for text in texts):
                continue
            was_literal = match[1] != "result" and is_literal(
                str(path_of(match[2])[0]), step.literal
            )
            if was_literal and not is_literal(name, step.literal):
                raise PlanError(f"{match[0]} is literal, but would become a reference")
            if is_literal(name, step.literal) and not was_literal:
                raise PlanError(f"{match[0]} cannot be filled in, since {name} is literal")
