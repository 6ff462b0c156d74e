"""The check starts relative paths at the root. Of the executors, only the shell's does so too."""

import inspect
import os

from ..base.text import visible
from ..engine.attempt import ExecutorFunc
from ..engine.shell import shell_executor
from ..errors import Refusal
from ..plan.calls import Call
from ..readers.footprint import Footprint
from ..safety.validator import SafetyValidator
from .scripts import Scripts
from .settings import Settings


def require_right_folder(
    settings: Settings, validator: SafetyValidator, executor: ExecutorFunc | None, calls: list[Call]
) -> None:
    """Refuse before any call is made, as far as the calls tell as they are written."""
    for call in calls if not _is_current_folder(settings.root) else ():
        footprint = validator.footprint(
            call.action, call.parameters, literal=call.step.literal, scripts=Scripts(settings).text
        )
        require_no_stray_path(settings, executor, call, footprint)


def require_no_stray_path(
    settings: Settings, executor: ExecutorFunc | None, call: Call, footprint: Footprint
) -> None:
    if call.action == "shell" and executor and inspect.unwrap(executor) is shell_executor:
        return
    written = [t.path for t in footprint.targets if t.access != "read" and not t.remote]
    scripts = Scripts(settings)  # or another would be run than the one that was read
    written += [each.path for each in footprint.scripts if scripts.hash(each.path)]
    is_relative = any(not (os.path.isabs(p) or p.startswith(("~", "$"))) for p in written)
    if is_relative and not _is_current_folder(settings.root):
        raise Refusal(
            "invalid",
            f"{call.name} writes to or runs a relative path, which this executor would not "
            f"start at the workspace; run from {visible(settings.root)}, or use an absolute path",
        )


def _is_current_folder(root: str) -> bool:
    try:
        return os.path.samefile(os.curdir, root)
    except OSError:
        return False
