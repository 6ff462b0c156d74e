"""The bounds of a subplan, and how to divide the files."""

from dataclasses import dataclass

from ..base.text import brief
from ..errors import PlanFormatError, did_you_mean

_STRATEGIES = ("auto", "dependency", "directory", "language", "size")
_LEAST = {
    "max_depth": 1,
    "max_files_per_subplan": 1,
    "max_tokens_per_subplan": 1,
    "min_files_per_subplan": 0,
}


@dataclass(frozen=True)
class DecompositionConfig:
    """Settings for `decompose`. Raises `PlanFormatError` for a value that makes no sense.

    The strategy "auto" is "dependency" where imports are known, and otherwise "directory".
    """

    max_depth: int = 4
    max_files_per_subplan: int = 500
    max_tokens_per_subplan: int = 100_000
    min_files_per_subplan: int = 10
    strategy: str = "auto"

    def __post_init__(self) -> None:
        problems = [
            f"{name} must be a whole number of at least {least}, not {brief(value)}"
            for name, least in _LEAST.items()
            if type(value := getattr(self, name)) is not int or value < least
        ]
        if self.strategy not in _STRATEGIES:
            problems.append(
                f"strategy must be one of {', '.join(_STRATEGIES)}, not {brief(self.strategy)}"
                + did_you_mean(self.strategy, _STRATEGIES)
            )
        if problems:
            raise PlanFormatError(*problems)
