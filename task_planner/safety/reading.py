"""What a reader of shell, SQL or Python makes of one piece of code."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .findings import Effect, Severity


class Hazard(NamedTuple):
    """A finding that is not yet tied to a step and a parameter."""

    code: str
    severity: Severity
    message: str
    hint: str = ""


@dataclass
class Reading:
    effect: Effect = "read"
    hazards: list[Hazard] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)  # paths, as written
    writes: list[str] = field(default_factory=list)  # paths written, moved or deleted
