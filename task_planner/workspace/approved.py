"""What an approval records of each step, in its field `reach`."""

from typing import Any, NamedTuple

from ..base.values import digest
from ..plan.events import Event
from ..safety.findings import Finding
from .reach import Losses

MOST_NAMED = 1000  # of a step's unrestorable files; more are only counted


class Entry(NamedTuple):
    """The defaults stand for a step that destroys nothing, and are not stored."""

    files: int | None = 0  # None: no number was shown, so none can be exceeded
    bytes: int = 0
    rows: int | None = 0
    unrestorable: int = 0
    names: list[str] = []  # a short hash of the path of each of those
    scripts: dict[str, str | None] = {}  # their hashes, by path
    undo_scripts: dict[str, str | None] = {}
    warnings: list[str] = []  # a short hash of each that was shown, if the step runs a script
    covered: bool = False
    is_open: bool = False  # it has a reference or a script that was not known


UNSEEN = Entry(files=None, rows=None, is_open=True)


def entry_of(
    losses: Losses, scripts: dict[str, str | None], findings: list[Finding], *, is_open: bool
) -> Entry:
    unrestorable = losses.unrestorable
    is_blank = is_open and losses.more_files and not losses.files
    is_untold = is_blank or losses.awaits_moves or losses.too_many_files
    return Entry(
        files=None if is_untold else len(losses.files),
        bytes=sum(lost.size for lost in losses.files.values()),
        rows=None if losses.more_rows or is_open and not losses.rows else losses.row_count,
        unrestorable=len(unrestorable),
        names=list(map(name_of, unrestorable)) if len(unrestorable) <= MOST_NAMED else [],
        scripts=scripts,
        warnings=[name_of(f.message) for f in findings if scripts and f.severity == "warning"],
        is_open=is_open,
    )


def name_of(text: str) -> str:
    return digest(text)[:12]


def to_json(entry: Entry) -> dict[str, Any]:
    return {name: v for name, v in entry._asdict().items() if v != Entry._field_defaults[name]}


def entries(vote: Event) -> dict[str, Entry]:
    """Return a vote's entries by step. One that cannot be read is left out."""
    record = vote.get("reach")
    return {
        step_id: Entry(**fields)
        for step_id, fields in (record.items() if isinstance(record, dict) else ())
        if isinstance(fields, dict) and all(map(_fits, fields.items()))
    }


def _fits(field: tuple[str, Any]) -> bool:
    name, value = field
    if value is None:
        return name in ("files", "rows")
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    is_flat = all(isinstance(each, str | None) for each in inner)
    return is_flat and type(value) is type(Entry._field_defaults.get(name))
