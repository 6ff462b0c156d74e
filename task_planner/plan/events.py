"""The one table of events, and what a history of them says about a plan as a whole."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from ..base.text import brief
from ..errors import PlanFormatError
from .fields import are_format_2
from .step import StepStatus

Event = dict[str, Any]

VOTES = ("approved", "voted")  # the one that completes an approval, and those before it


class Round(NamedTuple):
    """The votes on a revision since its start, or since the pause or rejection `opener`."""

    opener: Event | None
    votes: list[Event]


class Standing:
    """Read from the history, so that typing a status into a file grants nothing.

    A plan is not `trusted` if there is a key, and the plan is not signed with it.
    """

    def __init__(self, history: list[Event], *, trusted: bool = True) -> None:
        self.approval: Event | None = None  # the last `approved` event; a policy may want more
        self.rounds = [Round(None, [])]
        self.rejection: Event | None = None  # the `rejected` event that nobody has answered
        self.pause: Event | None = None  # the `paused` event that awaits an approval
        self.run_id: str | None = None
        self.inputs: dict[str, Any] | None = None  # the values that the run began with
        self.origin: Event | None = None  # the `forked` event, if it is one run of another plan
        self.lists: dict[str, str] = {}  # for each loop that has begun, a hash of its items
        self.retired: list[str] = []  # the ids of the steps that revisions removed
        self.left_behind: list[str] = []  # those of them that may have changed something
        self.acting: set[str] = set()  # steps that paused, and once resolved did more than read
        self.cancelled = self.rolling_back = False
        for event in history:
            self.read(event)
        self.unsigned = not trusted and any(each.votes for each in self.rounds)
        if not trusted:
            self._void_votes()
            self.pause = None

    def read(self, event: Event) -> None:
        if note := type_of(event).note:
            try:
                note(self, event)
            except (KeyError, TypeError):
                raise PlanFormatError(f"history is damaged at event {event['seq']}") from None

    def _void_votes(self) -> None:
        self.approval = None
        self.rounds = [Round(each.opener, []) for each in self.rounds]

    def _voted(self, event: Event) -> None:
        if event.get("anew"):  # those before it were not signed with the key
            self._void_votes()
        self.approval = self.rejection = None
        self.unsigned = False
        self.rounds[-1].votes.append(event)

    def _approved(self, event: Event) -> None:
        self._voted(event)
        self.approval, self.pause = event, None

    def _rejected(self, event: Event) -> None:
        self._void_votes()
        self.rejection, self.unsigned = event, False
        self.rounds.append(Round(event, []))

    def _revised(self, event: Event) -> None:
        self.approval = self.pause = self.rejection = None
        self.rounds = [Round(None, [])]
        self.retired += [str(step["step_id"]) for step in event["replaced"]]
        self.left_behind += map(str, event["left_behind"])

    def _paused(self, event: Event) -> None:
        if (
            not all(isinstance(f, dict) for f in event["findings"])
            or type(event["effect"]) is not str
        ):
            raise TypeError
        self.pause = event
        self.rounds.append(Round(event, []))
        if not event["undo"] and event["effect"] != "read":
            self.acting.add(event["step_id"])

    def _run_started(self, event: Event) -> None:
        self.run_id = str(event["run_id"])
        self.inputs = dict(event["inputs"]) if "inputs" in event else self.inputs

    def _forked(self, event: Event) -> None:
        self.origin = event

    def _expanded(self, event: Event) -> None:
        self.lists[event["step_id"]] = event["digest"]

    def _rollback_started(self, _: Event) -> None:
        self.rolling_back = True
        self.pause = self.pause if self.pause and self.pause["undo"] else None

    def _cancelled(self, _: Event) -> None:
        self.cancelled = True


class Move(NamedTuple):
    """What happens to a step or to its undo: the statuses it can happen in, and the one after."""

    undo: bool
    what: str
    before: set[StepStatus]
    after: StepStatus


class EventType(NamedTuple):
    note: Callable[[Standing, Event], None] | None = None  # how it changes the standing
    move: Move | None = None  # or else, how it changes its step
    is_new: Callable[[Event], object] | None = None  # whether an event of it needs format 2


def _move(undo: bool, what: str, before: str, after: str) -> Move:
    return Move(undo, what, set(map(StepStatus, before.split())), StepStatus(after))


def _moves(what: str, before: str, after: str) -> dict[str, EventType]:
    """Return the types `step_<what>` and `undo_<what>`."""
    return {kind_of(what, u): EventType(move=_move(u, what, before, after)) for u in (False, True)}


@cache
def kind_of(what: str, undo: bool) -> str:
    """Return the type of the event that says `what`, such as "started", of a step or its undo."""
    return f"undo_{what}" if undo else f"step_{what}"


def _has(*keys: str) -> Callable[[Event], bool]:
    return lambda event: any(key in event for key in keys)


_WAITING = "pending failed skipped unknown completed"  # completed: for its undo, or a lost secret

# An event that is about the whole plan also gives it the `status` that it holds, if any.
EVENTS: dict[str, EventType] = {
    "created": EventType(),
    "imported": EventType(),
    "approved": EventType(Standing._approved, is_new=_has("workspace", "approvals")),
    "voted": EventType(Standing._voted, is_new=bool),
    "rejected": EventType(Standing._rejected, is_new=bool),
    "revised": EventType(Standing._revised, is_new=lambda event: are_format_2(event["steps"])),
    "cancelled": EventType(Standing._cancelled),
    "run_started": EventType(Standing._run_started),
    "rollback_started": EventType(Standing._rollback_started),
    "run_ended": EventType(),
    "paused": EventType(Standing._paused, is_new=_has("approvals")),
    "resumable": EventType(),
    "forked": EventType(Standing._forked, is_new=bool),
    "step_expanded": EventType(Standing._expanded, is_new=bool),
    "step_omitted": EventType(move=_move(False, "omitted", _WAITING, "omitted"), is_new=bool),
    **_moves("started", _WAITING, "running"),
    **_moves("withdrawn", "running", "pending"),
    **_moves("completed", "running unknown failed completed", "completed"),
    **_moves("retrying", "running", "failed"),
    **_moves("failed", f"running {_WAITING}", "failed"),
    **_moves("skipped", _WAITING, "skipped"),
    **_moves("unknown", f"running {_WAITING}", "unknown"),
    **_moves("reset", "failed unknown completed", "pending"),
}


def type_of(event: Event) -> EventType:
    """Return an event's entry. An unknown one may forbid what is asked, so it is refused."""
    try:
        return EVENTS[event["type"]]
    except (KeyError, TypeError):
        raise PlanFormatError(
            f"event {brief(event.get('seq'))} has the unknown type {brief(event.get('type'))}: a "
            "newer version of task_planner wrote it, so upgrade this one, or else it was edited"
        ) from None


def needs_format_2(events: list[Event]) -> bool:
    """Say whether a reader of format 1 would misread one of these events."""
    return any((is_new := type_of(event).is_new) and is_new(event) for event in events)
