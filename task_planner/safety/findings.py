"""What the risk check reports."""

from dataclasses import asdict, dataclass
from typing import Any

from ..readers.effects import Effect, Severity


@dataclass(frozen=True)
class Finding:
    """One thing that a reviewer should know. `code` is stable; `message` names the target."""

    code: str
    severity: Severity
    step_id: str | None = None
    parameter: str | None = None
    message: str = ""
    hint: str = ""


@dataclass(frozen=True)
class Report:
    """What a plan would do. Pass `digest` to `approve_plan(seen=...)` to approve just this."""

    findings: list[Finding]
    effects: dict[str, Effect]
    digest: str

    @property
    def valid(self) -> bool:
        """No finding is an error."""
        return all(finding.severity != "error" for finding in self.findings)

    @property
    def read_only(self) -> bool:
        """The plan is valid, and every step is known to only read."""
        return self.valid and all(effect == "read" for effect in self.effects.values())

    def to_dict(self) -> dict[str, Any]:
        """Return the report as JSON values."""
        return {"valid": self.valid, "read_only": self.read_only, **asdict(self)}
