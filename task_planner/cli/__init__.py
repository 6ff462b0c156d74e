"""The command line, and its executor for shell commands."""

from ..base.exports import on_first_use
from .entry import main

TYPE_CHECKING = False  # as in `typing`, which is slow to import
if TYPE_CHECKING:
    from ..engine.shell import shell_executor
else:
    __getattr__ = on_first_use(globals(), {"..engine.shell": "shell_executor"})

__all__ = ["main", "shell_executor"]
