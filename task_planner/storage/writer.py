"""Writing a plan's files while other programs may delete or replace them.

`git clean`, an editor or a sync tool knows nothing of the lock. So before each write, the writer
looks at all three files, and puts back what is no longer as it left it.
"""

import logging
import os
import time
from contextlib import suppress

from ..base.jsontext import check_size
from ..base.text import visible
from ..errors import PlanLockedError
from .disk import BINARY, read, sync, write, write_atomically
from .journal import last_seal, seals, whole_lines
from .lock import Lock

logger = logging.getLogger(__name__)

Stamp = tuple[int, int, int]  # a file's number, size and modification time
_WAIT_TO_RELOCK = 1.0  # seconds; a watcher, or a writer that is being refused, has it for a moment


def stamp_at(path: str) -> Stamp | None:
    try:
        return _stamp(os.stat(path))
    except FileNotFoundError:
        return None


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns


class Writer:
    """What the holder of a plan's lock last read or wrote, and its writes."""

    def __init__(self, path: str, lock: Lock) -> None:
        self.lock = lock
        self._ousted = False
        self._plan_path = path
        self._plan: str | None = None
        self._plan_stamp: Stamp | None = None
        self._journal_path = os.path.realpath(path + ".journal")
        self._journal: list[str] | None = None
        self._journal_stamp: Stamp | None = None
        self._journal_torn = False
        self._file: int | None = None

    def has_read(self, plan: str | None, stamp: Stamp | None) -> None:
        if self._plan is None:
            self._plan, self._plan_stamp = plan, stamp

    def has_read_journal(self, text: str, stamp: Stamp | None) -> None:
        if self._journal is None:
            self._journal, self._journal_stamp = [whole_lines(text)], stamp
            self._journal_torn = self._journal != [text]

    def save(self, text: str) -> None:
        self._keep_lock()
        self._plan_was_changed()
        self._write_plan(text)
        self.lock.note("")  # the plan file now says how long the journal must be

    def append(self, text: str) -> None:
        seal = last_seal(text)
        if self._ousted or not self.lock.is_in_place():
            self.lock.note(seal)  # if the files were moved away, their journal misses this record
            self._keep_lock()
        if self._plan_was_changed() and self._plan is not None:
            self._write_plan(self._plan)
        self._write_journal(text)
        self._keep_lock()  # a writer that got in just now may not have seen the record
        self.lock.note(seal)

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            os.close(file)

    def _keep_lock(self) -> None:
        """Lock again if the lock file is gone, or give way for good if another writer got in."""
        if not (self._ousted or self.lock.is_in_place()):
            self._ousted = not self._relock() or self._journal_has_other_records()
        if self._ousted:
            raise PlanLockedError(
                f"{visible(self.lock.path)} was removed, and another process took the plan over; "
                "this one has stopped, and the steps that it had in flight are unknown"
            )

    def _relock(self) -> bool:
        deadline = time.monotonic() + _WAIT_TO_RELOCK
        while time.monotonic() < deadline:
            os.makedirs(os.path.dirname(self._plan_path), exist_ok=True)
            with suppress(PlanLockedError):
                self.lock.acquire()
                return True
            time.sleep(0.002)
        return False

    def _plan_was_changed(self) -> bool:
        """Say so, and keep what somebody put in its place."""
        if self._plan is None or stamp_at(self._plan_path) == self._plan_stamp:
            return False
        _give_notice(self._plan_path, keep=read(self._plan_path) not in (None, self._plan.encode()))
        return True

    def _write_plan(self, text: str) -> None:
        self._plan = None  # after a failed write, either text may be there
        self._plan_stamp = _stamp(write_atomically(self._plan_path, text))
        self._plan = text

    def _write_journal(self, text: str) -> None:
        assert self._journal is not None, "a record is chained to those that were read"
        stamp = stamp_at(self._journal_path)
        if stamp != self._journal_stamp:
            _give_notice(self._journal_path, keep=self._journal_has_other_records())
        is_sound = stamp == self._journal_stamp and not self._journal_torn
        self._journal.append(text)
        if not (stamp and is_sound and self._add_in_place(text, stamp)):
            self.close()
            whole = "".join(self._journal)
            self._journal_stamp = _stamp(write_atomically(self._journal_path, whole))
            self._journal_torn = False

    def _add_in_place(self, text: str, before: Stamp) -> bool:
        """Append to the journal, and say whether nobody touched it meanwhile."""
        size = before[1] + len(text.encode())
        check_size(size, self._journal_path)
        if self._file is None:
            try:
                self._file = os.open(self._journal_path, os.O_WRONLY | os.O_APPEND | BINARY)
            except FileNotFoundError:
                return False
        write(self._file, text)
        sync(self._file)
        self._journal_stamp = after = stamp_at(self._journal_path)
        return after is not None and after[:2] == (before[0], size)

    def _journal_has_other_records(self) -> bool:
        if self._journal is None:
            return False
        found = (read(self._journal_path) or b"").decode("ascii", "replace")
        return not seals(found) <= seals("".join(self._journal))


def _give_notice(path: str, *, keep: bool) -> None:
    kept = ""
    if keep:
        import shutil

        with suppress(FileNotFoundError):
            kept = f"; the other is kept as {visible(shutil.copy(path, path + '.replaced'))}"
    logger.warning(
        "%s was deleted or replaced while in use, and is written again%s", visible(path), kept
    )
