"""What the risk check reports."""

from dataclasses import asdict, dataclass, field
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
class Reach:
    """What exists now, and a step would delete or overwrite. None is what cannot be told."""

    files: int | None = None
    bytes: int | None = None
    unrestorable: int | None = None  # how many of the files the workspace does not cover
    paths: list[str] = field(default_factory=list)  # a sample, the unrestorable ones first
    rows: int | None = None
    deleted: int | None = None  # how many of the files go; the others are overwritten
    covered: bool = False  # a rollback would take back all that the step does
    at_least: "Reach | None" = None  # what can be told, where something is None
    at_most: "Reach | None" = None

    def __getitem__(self, name: str) -> Any:
        """It reads like its JSON form too."""
        return vars(self)[name]


@dataclass(frozen=True)
class Report:
    """What a plan would do. Pass `digest` to `approve_plan(seen=...)` to approve just this."""

    findings: list[Finding]
    effects: dict[str, Effect]
    digest: str
    reach: dict[str, Reach] = field(default_factory=dict)  # by step, under a workspace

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
