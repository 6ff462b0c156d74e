"""Where things are: the package's own wings, and the user's state folder."""

import os
import sys
from importlib import import_module

from ..errors import Refusal

_PACKAGE = __name__.rsplit(".", 2)[0]


def require_wing(wing: str, asker: str = "this command") -> None:
    """A copy may lack a folder such as `serve/page`. Only what needs it may notice."""
    name = f"{_PACKAGE}.{wing.replace('/', '.')}"
    try:
        if getattr(import_module(name), "__file__", None):  # a folder of caches alone has none
            return
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
    raise Refusal("usage", f"{asker} needs the folder {wing}, which {_PACKAGE} lacks")


def state_folder() -> str:
    """Return the real path of the folder that holds the workspaces' stores."""
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    elif sys.platform == "darwin":
        base = "~/Library/Application Support"
    else:
        base = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    folder = os.environ.get("TASK_PLANNER_STATE") or os.path.join(base, "task-planner")
    return os.path.realpath(os.path.expanduser(folder))
