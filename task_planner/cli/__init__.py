"""The command line, and its executor for shell commands."""

from .dispatch import main
from .shell import shell_executor

__all__ = ["main", "shell_executor"]
