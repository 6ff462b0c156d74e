"""Refusing a bad argument by its name."""

from ..errors import PlanFormatError
from .text import brief


def require(holds: object, name: str, wanted: str, value: object) -> None:
    if not holds:
        raise PlanFormatError(f"{name} must be {wanted}, not {brief(value)}")


def require_count(name: str, value: object, least: int) -> None:
    require(type(value) is int and value >= least, name, f"a whole number from {least}", value)
