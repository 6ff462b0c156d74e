"""Working with a model: clients, planning, and watching an agent that acts step by step."""

from .clients import AnthropicModel, OpenAIModel
from .drafting import draft_plan
from .formats import read_trajectory
from .memory import GatedMemory
from .models import ModelError, ScriptedModel
from .monitor import Monitor, Signal, StateSummary
from .orchestrator import Orchestrator
from .refiner import PlanRefiner, RefinerConfig, RefinerInput
from .roles import ModelLeader, ModelWorker
from .solving import Solution, solve
from .trajectory import TrajectoryStep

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
