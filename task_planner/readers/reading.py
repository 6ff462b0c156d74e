"""What a reader of shell, SQL or Python makes of one piece of code."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..base.text import listing, visible
from .effects import Effect, Severity, worst


class Hazard(NamedTuple):
    """A finding that is not yet tied to a step and a parameter."""

    code: str
    severity: Severity
    message: str
    hint: str = ""


@dataclass(slots=True)
class Reading:
    """The worst effect of some code, what is wrong with it, and the paths that it names."""

    effect: Effect = "read"
    hazards: list[Hazard] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)  # paths, as written
    writes: list[str] = field(default_factory=list)  # paths written, moved or deleted

    def does(self, effect: Effect) -> None:
        """Raise the effect to `effect`, unless it is worse already."""
        self.effect = worst(self.effect, effect)

    def destroys(
        self, code: str, message: str, hint: str = "", severity: Severity = "warning"
    ) -> None:
        """Record something that cannot be taken back."""
        self.effect = "destroy"
        self.hazards.append(Hazard(code, severity, message, hint))

    def doubts(self, code: str, message: str) -> None:
        """Record something that is not understood."""
        self.does("unknown")
        self.hazards.append(Hazard(code, "note", message))

    def include(self, other: "Reading") -> None:
        """Add what a piece of embedded code does."""
        self.does(other.effect)
        self.hazards += other.hazards
        self.reads += other.reads
        self.writes += other.writes

    def without_repeats(self) -> "Reading":
        """Return this reading with each hazard and path once, in order."""
        if len(self.hazards) > 1:
            self.hazards = list(dict.fromkeys(self.hazards))
        if len(self.reads) > 1:
            self.reads = list(dict.fromkeys(self.reads))
        if len(self.writes) > 1:
            self.writes = list(dict.fromkeys(self.writes))
        return self


def shown(text: str, width: int = 120) -> str:
    """Return a target as a message may show it."""
    return visible(text[:width]) + ("..." if len(text) > width else "")


def shown_all(targets: Sequence[str]) -> str:
    """Return several targets as a message may show them."""
    return listing([shown(target) for target in targets], 5)
