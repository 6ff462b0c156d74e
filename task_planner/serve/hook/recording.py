"""The hook's use of a workspace. It alone needs that wing, and loads the store only to write."""

import os

from ...base.hints import TYPE_CHECKING
from .events import Event
from .labels import label
from .options import Options

if TYPE_CHECKING:
    from ...workspace.settings import Settings
    from .judging import Judgement

_TICKET = "call-"
_MOST_OPEN = 200  # after so many later calls, no closing event is expected any more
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


def settings_of(options: Options, project: str) -> "Settings":
    from ...workspace.settings import REBUILDABLE, Settings, find_root

    # An agent that has gone into a subfolder stays in the workspace that it began.
    root = options.workspace or find_root(project) or project
    return Settings(root, exclude=[*REBUILDABLE, *options.workspace_exclude])


def prepare(settings: "Settings") -> None:
    """Make the store, or until the first call `undo` would find that of a folder further up."""
    from ...workspace.store import opened

    with opened(settings):
        pass


def read_scripts(settings: "Settings", judgement: "Judgement") -> None:
    if judgement.footprint.scripts:
        from ...workspace.scripts import Scripts

        judgement.read_scripts(Scripts(settings).text)


def begin(settings: "Settings", event: Event, judgement: "Judgement", deadline: float) -> None:
    """Open a record, and leave a ticket by which the closing event finds it."""
    from ...workspace import calls

    brought = []
    if judgement.footprint.transfers:
        from ...workspace.coverage import brought_in

        brought = brought_in(settings, judgement.footprint)
    number = calls.begin(settings, label(event), deadline=deadline, brought=brought).id
    with open(os.path.join(settings.store, f"{_ticket(event)}{number}"), "wb"):
        pass
    for its_number, path in _tickets(settings, _TICKET):
        if its_number < number - _MOST_OPEN:
            _take(path)


def end(settings: "Settings", event: Event, deadline: float) -> None:
    """A call that only read has no ticket, so it neither opens the store nor waits for it."""
    for number, path in _tickets(settings, _ticket(event)):
        if _take(path):
            from ...workspace import calls

            return calls.end(settings, number, deadline=deadline, keep_empty=False)
    return None


def _ticket(event: Event) -> str:
    """Without an id, equal calls that overlap may close each other's record. They share it."""
    from hashlib import sha256

    call = ascii([event.session, event.call_id or label(event)])
    return f"{_TICKET}{sha256(call.encode()).hexdigest()[:16]}-"


def _tickets(settings: "Settings", prefix: str) -> list[tuple[int, str]]:
    """Return the record's number and the path of each ticket, the latest first."""
    names = os.listdir(settings.store) if os.path.isdir(settings.store) else []
    found = ((name.rpartition("-")[2], name) for name in names if name.startswith(prefix))
    tickets = [(int(n), os.path.join(settings.store, name)) for n, name in found if n.isdecimal()]
    return sorted(tickets, reverse=True)


def _take(ticket: str) -> bool:
    try:
        os.unlink(ticket)
    except FileNotFoundError:  # another process was first
        return False
    return True


def can_restore(settings: "Settings", event: Event, judgement: "Judgement") -> bool:
    """Say whether an undo would take back all that the call's warnings are about."""
    from ...readers.footprint import Footprint
    from ...workspace.coverage import is_covered

    footprint, codes = judgement.footprint, {warning.code for warning in judgement.warnings}
    if event.escapes_record or judgement.may_hit_guard or not codes.isdisjoint(_LASTING):
        return False
    if footprint.complete:
        return bool(footprint.writes) and is_covered(settings, footprint)
    if footprint.destroys_more or footprint.lingers or not codes.issubset(_OF_FILES):
        return False
    # As in `python try.py; rm try.py`: what is not understood was no cause to ask by itself.
    files = Footprint()
    files.transfers, files.folders = footprint.transfers, footprint.folders
    for target in footprint.targets:
        files.touches(target)
    return bool(files.writes) and is_covered(settings, files)
