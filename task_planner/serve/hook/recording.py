"""The hook's use of a workspace. It alone needs that wing, and loads the store only to write."""

import os

from ...base.hints import TYPE_CHECKING
from ...errors import Refusal
from .events import Event
from .labels import label
from .options import Options

if TYPE_CHECKING:
    from ...workspace.settings import Settings
    from .judging import Judgement

_PACKAGE = __name__.rsplit(".", 3)[0]
# The warnings that are about what a file held, whatever else the call does.
_OF_FILES = ("shell.delete", "shell.overwrite", "python.delete", "patch.delete")
# No undo answers these.
_LASTING = (
    "credential.read",
    "path.sensitive",
    "path.unconfined",
    "path.workspace",
    "policy.denied",
)


def require_wing() -> None:
    wing = os.path.join(__file__, *[os.pardir] * 3, "workspace", "calls.py")
    if not os.path.exists(os.path.normpath(wing)):
        raise Refusal("usage", f"--workspace needs the folder workspace, which {_PACKAGE} lacks")


def settings_of(options: Options, project: str) -> "Settings":
    from ...workspace.settings import REBUILDABLE, Settings, find_root

    # An agent that has gone into a subfolder stays in the workspace that it began.
    root = options.workspace or find_root(project) or project
    return Settings(root, exclude=[*REBUILDABLE, *options.workspace_exclude])


def inspect(settings: "Settings", judgement: "Judgement") -> None:
    """Add what only the workspace can tell: its scripts, and where its store is."""
    if judgement.footprint.scripts:
        from ...workspace.scripts import Scripts

        judgement.read_scripts(Scripts(settings).text)
    stores = os.path.dirname(settings.store)  # of all workspaces
    holds_root = os.path.join(settings.root, "").startswith(os.path.join(stores, ""))
    judgement.protect(settings.store if holds_root else stores)


def begin(settings: "Settings", event: Event, deadline: float) -> None:
    from ...workspace import calls

    calls.begin(settings, label(event), key=_key(event), deadline=deadline)


def end(settings: "Settings", event: Event, deadline: float) -> None:
    from ...workspace import calls

    calls.end(settings, _key(event), deadline=deadline, keep_empty=False)


def _key(event: Event) -> str:
    """Without an id, equal calls that overlap may close each other's record. They share it."""
    return f"{event.session} {event.call_id or label(event)}"


def can_restore(settings: "Settings", event: Event, judgement: "Judgement") -> bool:
    """Say whether an undo would take back all that the call's warnings are about."""
    from ...readers.footprint import Footprint
    from ...workspace.coverage import is_covered

    footprint, codes = judgement.footprint, {warning.code for warning in judgement.warnings}
    if event.escapes_record or judgement.may_hit_guard or not codes.isdisjoint(_LASTING):
        return False
    if footprint.complete:
        return bool(footprint.writes) and is_covered(settings, footprint)
    if footprint.destroys_more or not codes.issubset(_OF_FILES):
        return False
    # As in `python try.py; rm try.py`: what is not understood was no cause to ask by itself.
    files = Footprint()
    files.transfers, files.folders = footprint.transfers, footprint.folders
    for target in footprint.targets:
        files.touches(target)
    return bool(files.writes) and is_covered(settings, files)
