"""Checkpoints of a folder, so that whatever is done to it can be seen and taken back."""

from ..base.exports import on_first_use

TYPE_CHECKING = False  # as in `typing`, which is slow to import
if TYPE_CHECKING:
    from .workspace import Workspace
else:
    __getattr__ = on_first_use(globals(), {".workspace": "Workspace"})

__all__ = ["Workspace"]
