"""Working with a model: clients, planning, and watching an agent that acts step by step."""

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
