"""Telling at a glance that the full check would find nothing in a call.

Most steps of a long plan are so, and their check costs a tenth this way. A test holds both ways
to the same answers.
"""

from collections.abc import Container
from functools import lru_cache
from typing import Any

from ..base.credentials import CLUE, is_credential_name
from ..base.placeholders import REFERENCE, parse_reference
from ..base.words import DESTROYS, split_words
from ..readers.paths import holds_secrets
from .actions import Action
from .calls import BODIES, TRASHES
from .operands import FOLDER_NAMES, OUTPUTS, goes_into_file

_TELLING_WORDS = DESTROYS | TRASHES | OUTPUTS | {"archived"}


def is_ordinary(action: Action, parameters: dict[str, Any], earlier: Container[str] = ()) -> bool:
    """Say True only if there is nothing to find. A value may refer to an `earlier` step."""
    if not action.is_calm:
        return False
    for name, value in action.filled(parameters).items():
        if not _is_inert(action, name):
            return False
        if not _is_plain(action, value):
            match = type(value) is str and REFERENCE.fullmatch(value)
            if not match or parse_reference(match).step_id not in earlier:
                return False
    return True


@lru_cache(maxsize=1024)
def _is_inert(action: Action, name: str) -> bool:
    layout = action.layout
    return (
        layout.declared.get(name, layout.role(name)) in ("other", "text", "path")
        and not (is_credential_name(name) or name in FOLDER_NAMES)
        and not (name in BODIES and (action.effect == "read" or layout.is_web))
        and not (action.effect == "write" and goes_into_file(name))  # a later step may run it
        and _TELLING_WORDS.isdisjoint(split_words(name))
    )


def _is_plain(action: Action, value: Any) -> bool:
    if type(value) is str:
        if "$" in value or "{" in value or CLUE.search(low := value.lower()) or low in TRASHES:
            return False
        return action.places.is_ordinary(value) and not holds_secrets(value)
    if type(value) is list:
        # An option in one item could name a credential in the next.
        return all(_is_plain(action, item) and str(item)[:1] != "-" for item in value)
    return type(value) is not dict
