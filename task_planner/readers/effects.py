"""How much a call may do, and how much a finding matters."""

from ..base.hints import Literal

Severity = Literal["note", "warning", "error"]
Effect = Literal["read", "write", "destroy", "unknown"]

RANK: dict[Effect, int] = {"read": 0, "write": 1, "unknown": 2, "destroy": 3}


def worst(first: Effect, second: Effect) -> Effect:
    """Return the effect of doing both."""
    return first if RANK[first] >= RANK[second] else second
