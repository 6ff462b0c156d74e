"""Split a project that is too large for one context into subplans that each fit."""

from typing import TYPE_CHECKING

from ..base.exports import on_first_use

if TYPE_CHECKING:
    from .config import DecompositionConfig
    from .graph import compute_closure, detect_cycles, topological_sort
    from .result import Decomposition
    from .split import decompose
    from .tree import Subplan
else:
    __getattr__ = on_first_use(
        globals(),
        {
            ".config": "DecompositionConfig",
            ".graph": "compute_closure detect_cycles topological_sort",
            ".result": "Decomposition",
            ".split": "decompose",
            ".tree": "Subplan",
        },
    )

__all__ = [
    "Decomposition",
    "DecompositionConfig",
    "Subplan",
    "compute_closure",
    "decompose",
    "detect_cycles",
    "topological_sort",
]
