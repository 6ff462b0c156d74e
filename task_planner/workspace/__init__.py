"""Checkpoints of a folder, so that whatever is done to it can be seen and taken back."""

from .workspace import Workspace

__all__ = ["Workspace"]
