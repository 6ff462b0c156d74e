"""Working with a model: clients, planning, and watching an agent that acts step by step."""

from .clients import AnthropicModel, OpenAIModel
from .models import ModelError, ScriptedModel

__all__ = [
    "AnthropicModel",
    "ModelError",
    "OpenAIModel",
    "ScriptedModel",
]
