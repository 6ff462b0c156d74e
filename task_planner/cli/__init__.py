"""The command line, and its executor for shell commands."""

from ..engine.shell import shell_executor
from .dispatch import main

__all__ = ["main", "shell_executor"]
