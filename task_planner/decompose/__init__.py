"""Split a project that is too large for one context into subplans that each fit."""

from .config import DecompositionConfig
from .graph import compute_closure, detect_cycles, topological_sort
from .result import Decomposition
from .split import decompose
from .tree import Subplan

__all__ = [
    "Decomposition",
    "DecompositionConfig",
    "Subplan",
    "compute_closure",
    "decompose",
    "detect_cycles",
    "topological_sort",
]
