"""References as the risk check meets them: still unresolved, and possibly mistaken."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import count
from typing import Any

from ..base.placeholders import BOUND_SOURCES, REFERENCE, Reference, references_in
from ..base.values import strings_in
from ..errors import did_you_mean
from ..plan.binding import left_as_text
from ..plan.references import find_references, is_literal, substitute
from ..plan.step import Step
from ..readers.footprint import Footprint, Hazard, Target, shown
from .codes import hazard
from .findings import Finding

_NEAR_MISS = re.compile(
    r"(\$\{\{?|\{\{?|\$) ?(?:steps\.)?([\w-]+)([.\[][^\s{}$]{0,100})?(?: ?\}+)?"
)


def unresolved_in(step: Step) -> frozenset[str]:
    """Return the names of the parameters that hold references."""
    return frozenset(name for name, _ in find_references(step.parameters, step.literal))


class Pending:
    """Parameters in which a plain word stands for each reference, so that any reader can read them.

    The words start with `stem`, which is chosen so that nothing else in the parameters holds it.
    """

    def __init__(self, parameters: dict[str, Any], names: Collection[str]) -> None:
        self.names, self.parameters, self.stem = names, parameters, ""
        self.references: list[Reference] = []
        if names:
            taken = set(re.findall(r"zq([0-9]+)ref", " ".join(strings_in(parameters)).lower()))
            self.stem = next(f"zq{n}ref" for n in count() if str(n) not in taken)
            self.parameters = {
                name: substitute(value, self._stand_in) if name in names else value
                for name, value in parameters.items()
            }

    def _stand_in(self, reference: Reference) -> str:
        self.references.append(reference)
        return f"{self.stem}{len(self.references) - 1}zq"

    def found_in(self, text: str) -> dict[str, Reference]:
        """Return the references in some text, by the words that stand for them."""
        words = re.findall(rf"({self.stem}([0-9]{{1,9}})zq)", text) if self.stem else []
        return {w: self.references[int(n)] for w, n in words if int(n) < len(self.references)}

    def filled(self, text: str, value: Callable[[Reference], str]) -> str:
        """Return text with the value of each reference in place of its word."""
        if not (found := self.found_in(text)):
            return text
        pattern = rf"{self.stem}[0-9]+zq"
        return re.sub(pattern, lambda m: value(found[m[0]]) if m[0] in found else m[0], text)

    def written(self, text: str) -> str:
        """Return text with the references as the plan has them."""
        return self.filled(text, lambda reference: reference.text)


def with_references(footprint: Footprint, pending: Pending) -> Footprint:
    """Put the references back where a footprint names the words that stood for them."""

    def target(old: Target) -> Target:
        path = pending.written(old.path)
        return old._replace(path=path, known=old.known and path == old.path)

    footprint.complete &= footprint.effect == "read" or not any(
        pending.stem in item.path for item in footprint.targets if item.access != "read"
    )
    footprint.targets = [target(old) for old in footprint.targets]
    footprint.transfers = [
        old._replace(source=target(old.source), destination=target(old.destination))
        for old in footprint.transfers
    ]
    footprint.scripts = [script for script in footprint.scripts if pending.stem not in script.path]
    footprint.queries = [q for q in footprint.queries if pending.stem not in q.database + q.sql]
    footprint.folders = [folder for folder in footprint.folders if pending.stem not in folder]
    footprint.hazards = [h._replace(message=pending.written(h.message)) for h in footprint.hazards]
    return footprint


def expect_findings(step: Step) -> Iterator[Hazard]:
    """Yield a warning if `expect` holds a reference, which is not filled in there."""
    if step.literal is not True and (reference := next(references_in(step.expect), None)):
        message = f"{shown(reference.text)} in expect is not filled in, and is compared as text"
        yield hazard("reference.malformed", message)


def confirmation(step_id: str) -> Finding:
    """Return the finding that a step waits with, until a person has read its real values."""
    message = "A person must confirm this step, with its real values"
    return _finding(step_id, hazard("step.confirm", message))


def too_few_people(step_id: str, effect: str) -> Finding:
    """Return the finding of a step whose real values have an effect that needs more approvals."""
    message = f"With its references filled in, its effect is {effect}, which needs more approvals"
    return _finding(step_id, hazard("reference.effect", message))


def _finding(step_id: str, said: Hazard) -> Finding:
    return Finding(said.code, said.severity, step_id, None, said.message, said.hint)


def reference_findings(
    step: Step, earlier: Collection[str], ids: Collection[str], *, hints: bool, undo: bool
) -> Iterator[Hazard]:
    """Yield references to no earlier step, and text that was meant to be a reference."""
    for name, value in step.parameters.items():
        texts = [text for text in strings_in(value) if "$" in text or "{" in text]
        if not texts or is_literal(name, step.literal):
            continue
        targets = {reference.text: reference.step_id for reference in references_in(texts)}
        for text, target in targets.items():
            if target in earlier or target in BOUND_SOURCES or (undo and target == step.step_id):
                continue
            cause = f"; {shown(target)} does not come before this step"
            if target not in ids:
                cause = did_you_mean(target, earlier) if hints and len(targets) < 20 else ""
            message = f"{shown(text)} refers to no earlier step{cause}"
            yield hazard("reference.dangling", message, name)
        near = (match for text in texts for match in _NEAR_MISS.finditer(REFERENCE.sub("", text)))
        if miss := next((match for match in near if _is_near_miss(match, ids)), None):
            message = (
                f"{shown(miss[0])} is no reference and would be passed on as text; "
                f"a reference looks like ${{{shown(miss[2])}.result.field}}"
            )
            yield hazard("reference.malformed", message, name)
        if left := next(left_as_text(texts), None):
            lack = "the step has no for_each" if left[1] == "item" else "no input has that name"
            message = f"{shown(left[0])} stays text, since {lack}"
            yield hazard("reference.undeclared", message, name)


def branching_findings(step: Step, earlier: Collection[str]) -> Iterator[Hazard]:
    """Yield what is wrong with a step's `for_each` and `when`."""
    for name, value in (("for_each", step.for_each), ("when", step.when)):
        texts = [match[0] for match in left_as_text(value) if not isinstance(value, list)]
        for reference in references_in(value):
            if reference.step_id not in earlier and reference.step_id not in BOUND_SOURCES:
                texts.append(reference.text)
        for text in texts:
            message = f"{shown(text)} in {name} refers to no earlier step, and to no input"
            yield hazard("reference.dangling", message, name)
    if isinstance(step.for_each, list) and len(step.for_each) > step.max_items:
        message = f"Its {len(step.for_each):,} items are more than max_items, so it will fail"
        yield hazard("loop.too_long", message, "for_each")


def _is_near_miss(match: re.Match[str], ids: Collection[str]) -> bool:
    opening, target, path = match[1], match[2], match[3] or ""
    if opening == "{{" and target in ids and re.fullmatch(r"step\d+", target):
        return True
    if opening != "${":
        return target in ids and re.match(r"\.(result|output)s?\b", path) is not None
    if target in ids:  # a bare ${name} may be a shell variable, unless only a step is named so
        return bool(path) or re.fullmatch(r"step\d+", target) is not None
    return re.match(r"\.result\b", path) is not None
