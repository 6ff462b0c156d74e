"""Working with a model: clients, planning, and watching an agent that acts step by step."""

from typing import TYPE_CHECKING

from ..base.exports import on_first_use

if TYPE_CHECKING:
    from .models.clients import AnthropicModel, OpenAIModel
    from .models.protocol import ModelError, ScriptedModel
    from .planning.drafting import draft_plan
    from .planning.solving import Solution, solve, solve_async
    from .team.memory import GatedMemory
    from .team.orchestrator import Orchestrator
    from .team.roles import ModelLeader, ModelWorker
    from .watching.formats import read_trajectory
    from .watching.monitor import Monitor, Signal, StateSummary
    from .watching.refiner import PlanRefiner, RefinerConfig, RefinerInput
    from .watching.trajectory import TrajectoryStep
else:
    __getattr__ = on_first_use(
        globals(),
        {
            ".models.clients": "AnthropicModel OpenAIModel",
            ".models.protocol": "ModelError ScriptedModel",
            ".planning.drafting": "draft_plan",
            ".planning.solving": "Solution solve solve_async",
            ".team.memory": "GatedMemory",
            ".team.orchestrator": "Orchestrator",
            ".team.roles": "ModelLeader ModelWorker",
            ".watching.formats": "read_trajectory",
            ".watching.monitor": "Monitor Signal StateSummary",
            ".watching.refiner": "PlanRefiner RefinerConfig RefinerInput",
            ".watching.trajectory": "TrajectoryStep",
        },
    )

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
    "solve_async",
]
