"""References as the risk check meets them: still unresolved, and possibly mistaken."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from ..base.placeholders import REFERENCE, Reference
from ..base.values import strings_in
from ..errors import did_you_mean
from ..plan.references import find_references, is_literal, substitute
from ..plan.step import Step
from ..readers.reading import shown
from .codes import finding
from .findings import Finding

# While a call is checked, this stands for a reference: a plain word to every reader.
PLACEHOLDER = re.compile(r"zqref([0-9]{1,9})zq")

_NEAR_MISS = re.compile(
    r"(\$\{\{?|\{\{?|\$) ?(?:steps\.)?([\w-]+)([.\[][^\s{}$]{0,100})?(?: ?\}+)?"
)


def unresolved_in(step: Step) -> frozenset[str]:
    """Return the names of the parameters that hold references."""
    return frozenset(name for name, _ in find_references(step.parameters, step.literal))


def hide_references(
    parameters: dict[str, Any], names: frozenset[str]
) -> tuple[dict[str, Any], list[str]]:
    """Return parameters with placeholders for references, and the references by number."""
    numbers: dict[str, int] = {}

    def placeholder(reference: Reference) -> str:
        return f"zqref{numbers.setdefault(reference.text, len(numbers))}zq"

    hidden = {n: substitute(v, placeholder) if n in names else v for n, v in parameters.items()}
    return hidden, list(numbers)


def show_references(item: Finding, references: list[str]) -> Finding:
    """Put the references back where a message names their placeholders."""

    def reference(match: re.Match[str]) -> str:
        return references[int(match[1])] if int(match[1]) < len(references) else match[0]

    return replace(item, message=PLACEHOLDER.sub(reference, item.message))


def reference_findings(
    step: Step, earlier: Collection[str], ids: Collection[str], *, hints: bool, undo: bool
) -> Iterator[Finding]:
    """Yield references to no earlier step, and text that was meant to be a reference."""
    for name, value in step.parameters.items():
        texts = [text for text in strings_in(value) if "$" in text or "{" in text]
        if not texts or is_literal(name, step.literal):
            continue
        targets = {match[0]: match[1] for text in texts for match in REFERENCE.finditer(text)}
        for text, target in targets.items():
            if target in earlier or (undo and target == step.step_id):
                continue
            cause = f"; {shown(target)} does not come before this step"
            if target not in ids:
                cause = did_you_mean(target, earlier) if hints and len(targets) < 20 else ""
            message = f"{shown(text)} refers to no earlier step{cause}"
            yield finding("reference.dangling", message, name)
        near = (match for text in texts for match in _NEAR_MISS.finditer(REFERENCE.sub("", text)))
        if miss := next((match for match in near if _is_near_miss(match, ids)), None):
            message = (
                f"{shown(miss[0])} is no reference and would be passed on as text; "
                f"a reference looks like ${{{shown(miss[2])}.result.field}}"
            )
            yield finding("reference.malformed", message, name)


def _is_near_miss(match: re.Match[str], ids: Collection[str]) -> bool:
    opening, target, path = match[1], match[2], match[3] or ""
    if opening == "{{" and target in ids and re.fullmatch(r"step\d+", target):
        return True
    if opening != "${":
        return target in ids and re.match(r"\.(result|output)s?\b", path) is not None
    if target in ids:  # a bare ${name} may be a shell variable, unless only a step is named so
        return bool(path) or re.fullmatch(r"step\d+", target) is not None
    return re.match(r"\.result\b", path) is not None
