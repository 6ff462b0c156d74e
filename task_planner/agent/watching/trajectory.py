"""The steps of an agent that acts one step at a time, and the commands in its replies."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...base.arguments import require
from ...errors import PlanFormatError

# An unclosed block runs to the end, so that the text is scanned once.
_COMMAND = re.compile(
    r"```(?:bash|mswea_bash_command)[^\S\n]*\n(.*?)(\n```|\Z)"
    r"|<(?:mswea_bash_command|execute_bash)>(.*?)(</(?:mswea_bash_command|execute_bash)>|\Z)",
    re.DOTALL,
)


@dataclass(frozen=True)
class TrajectoryStep:
    """One reply of an agent: what it said, the command that ran ("" if none) and what came back.

    `None` counts as "". Any other value that is not text raises `PlanFormatError`.
    """

    step_index: int
    thought: str = ""
    action: str = ""
    observation: str = ""

    def __post_init__(self) -> None:
        for name in "thought", "action", "observation":
            value = getattr(self, name)
            require(isinstance(value, str | None), f"a step's {name}", "text", value)
            object.__setattr__(self, name, value or "")


def as_step(step: TrajectoryStep | Mapping[str, Any]) -> TrajectoryStep:
    """Return a step, which may be given as a dict of its fields."""
    try:
        return step if isinstance(step, TrajectoryStep) else TrajectoryStep(**step)
    except TypeError:
        fields = "step_index, thought, action and observation"
        raise PlanFormatError(f"a step must be a TrajectoryStep, or a dict of {fields}") from None


@dataclass(frozen=True)
class Trajectory:
    """A recorded run: the task, and a step for each of the agent's replies."""

    task: str
    steps: list[TrajectoryStep] = field(repr=False)


def commands_in(reply: str) -> list[str]:
    """Return the commands that a reply marks as such."""
    found = _COMMAND.findall(reply)
    return [(fenced or tagged).strip() for fenced, a, tagged, b in found if a or b]


def without_commands(reply: str) -> str:
    """Return what a reply says around its commands."""
    return _COMMAND.sub(lambda match: "" if match[2] or match[4] else match[0], reply).strip()
