"""Working with a model: clients, planning, and watching an agent that acts step by step."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .models.clients import AnthropicModel, OpenAIModel
    from .models.protocol import ModelError, ScriptedModel
    from .planning.drafting import draft_plan
    from .planning.solving import Solution, solve
    from .team.memory import GatedMemory
    from .team.orchestrator import Orchestrator
    from .team.roles import ModelLeader, ModelWorker
    from .watching.formats import read_trajectory
    from .watching.monitor import Monitor, Signal, StateSummary
    from .watching.refiner import PlanRefiner, RefinerConfig, RefinerInput
    from .watching.trajectory import TrajectoryStep

# Each is loaded on first use: a monitor needs no client, and a client no planner.
_EXPORTS = {
    "models.clients": "AnthropicModel OpenAIModel",
    "models.protocol": "ModelError ScriptedModel",
    "planning.drafting": "draft_plan",
    "planning.solving": "Solution solve",
    "team.memory": "GatedMemory",
    "team.orchestrator": "Orchestrator",
    "team.roles": "ModelLeader ModelWorker",
    "watching.formats": "read_trajectory",
    "watching.monitor": "Monitor Signal StateSummary",
    "watching.refiner": "PlanRefiner RefinerConfig RefinerInput",
    "watching.trajectory": "TrajectoryStep",
}

__all__ = [
    "AnthropicModel",
    "GatedMemory",
    "ModelError",
    "ModelLeader",
    "ModelWorker",
    "Monitor",
    "OpenAIModel",
    "Orchestrator",
    "PlanRefiner",
    "RefinerConfig",
    "RefinerInput",
    "ScriptedModel",
    "Signal",
    "Solution",
    "StateSummary",
    "TrajectoryStep",
    "draft_plan",
    "read_trajectory",
    "solve",
]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or a misspelt name would pass a type checker

    def __getattr__(name: str) -> Any:
        for module, names in _EXPORTS.items():
            if name in names.split():
                return getattr(import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
