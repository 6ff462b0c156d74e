"""The risk in a plan as a whole: what cannot be taken back, and what comes before and after it."""

import re
from collections.abc import Collection, Iterator, Sequence

from ..base.values import strings_in
from ..base.words import split_words, word_set
from ..plan.references import find_references
from ..plan.step import Step
from ..readers.effects import Effect
from ..readers.footprint import Hazard, shown
from ..readers.words import READS
from .codes import hazard
from .parts import ROLES

_BACKUPS = word_set("archive backup backups checkpoint copy cp dump export snapshot")
_BACKUP_COMMAND = re.compile(
    r"(?i)\b(?:cp|rsync|tar|zip|\w*dump(?:all)?|restic|borg|robocopy|copy-item)\s"
    r"|\b(?:backup|snapshot|git stash|git bundle)\b|\bvacuum into\b|\bas select\b"
)
_LONGEST_ROW = 100  # or many backups and then many deletes would take quadratic time


def rollback_risk(
    steps: Sequence[Step], effects: dict[str, Effect], covered: Collection[str]
) -> Iterator[tuple[str, Hazard]]:
    """Yield the hazards of steps that destroy and have no undo, each with its step's id."""
    final = _backups_of(steps, effects)
    final = {at: backup for at, backup in final.items() if steps[at].step_id not in covered}
    first = next(iter(final), None)
    for position, backup in final.items():
        step = steps[position]
        name, later = shown(step.action), _later_steps(position, len(steps))
        claim = ", whatever rollback_possible says" if step.rollback_possible else ""
        message = f"{name} cannot be rolled back: it has no undo{claim}"
        message += f"; {later} can still fail after it" if later else ""
        yield step.step_id, hazard("rollback.none", message)
        if position == first:
            message = "This is the point of no return: once it has run, no rollback is complete"
            yield step.step_id, hazard("rollback.point_of_no_return", message)
        if backup is None:
            message = f"No backup is sure to come before {name}"
            yield step.step_id, hazard("rollback.no_backup", message)
        else:
            message = f"Step {backup + 1} ({shown(steps[backup].action)}) looks like a backup"
            yield step.step_id, hazard("rollback.backup", f"{message}, and comes first")


def _backups_of(steps: Sequence[Step], effects: dict[str, Effect]) -> dict[int, int | None]:
    """Return, by the position of each step that destroys and has no undo, that of its backup."""
    final = [
        position
        for position, step in enumerate(steps)
        if effects[step.step_id] == "destroy" and not isinstance(step.undo, dict)
    ]
    backups = _backups_before(steps[: final[-1] + 1], effects) if final else []
    return {position: backups[position] for position in final}


def needed_backups(steps: Sequence[Step], effects: dict[str, Effect]) -> dict[str, tuple[str, ...]]:
    """Return, by the id of a destroying step, those of the backups that it must not run without.

    Of several in a row, with nothing destroyed between them, nobody knows which one is its own.
    """
    rows: dict[int, tuple[str, ...]] = {}  # by each backup, the row that ends with it
    row: tuple[str, ...] = ()
    for position, step in enumerate(steps):
        if effects[step.step_id] == "destroy":
            row = ()
        elif _is_backup(step, effects):
            rows[position] = row = (*row, step.step_id)[-_LONGEST_ROW:]
    return {
        steps[at].step_id: rows[backup] if steps[at].depends_on is None else rows[backup][-1:]
        for at, backup in _backups_of(steps, effects).items()
        if backup is not None
    }


def _later_steps(position: int, count: int) -> str:
    if position + 1 == count:
        return ""
    return f"step {count}" if position + 2 == count else f"steps {position + 2} to {count}"


def _backups_before(steps: Sequence[Step], effects: dict[str, Effect]) -> list[int | None]:
    """Return, for each step, the position of the latest backup that it waits for."""
    before: list[int | None] = []
    through: dict[str, int | None] = {}  # the same, counting the step itself
    latest = None
    for position, step in enumerate(steps):
        backup = latest
        if step.depends_on is not None:
            referred = [ref.step_id for _, ref in find_references(step.parameters, step.literal)]
            found = (through.get(step_id) for step_id in (*step.depends_on, *referred))
            backup = max((p for p in found if p is not None), default=None)
        before.append(backup)
        if _is_backup(step, effects):
            backup = latest = position
        through[step.step_id] = backup
    return before


def _is_backup(step: Step, effects: dict[str, Effect]) -> bool:
    may_be_left_out = step.when is not None
    if may_be_left_out or effects[step.step_id] not in ("write", "unknown"):
        return False
    words = split_words(step.action)
    if not _BACKUPS.isdisjoint(words) or words[:2] == ["back", "up"]:
        return READS.isdisjoint(words[:1]) and "restore" not in words
    code = [
        value
        for name, value in step.parameters.items()
        if any(ROLES.get(word, "text") not in ("text", "path") for word in split_words(name)[-1:])
    ]
    return _BACKUP_COMMAND.search(" ".join(strings_in(code))[:2000]) is not None
