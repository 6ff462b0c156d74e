"""A memory that keeps a note only if a verifier's risk falls with it."""

import errno
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from ...base.arguments import require, require_count
from ...base.jsontext import read_text
from ...base.system import real_file
from ...base.text import brief, visible
from ...errors import PlanError, PlanFormatError, PlanLockedError
from ...storage.disk import write_atomically
from ...storage.lock import file_lock
from .notefile import NoteFile

MAX_KEY = 200  # characters
MAX_TEXT = 4000
MAX_FILE_BYTES = 16 * 2**20
LOCK_WAIT = 60.0  # seconds
_DECISIONS_KEPT = 1000
_ATTEMPTS = 5

Notes = dict[str, str]
Verifier = Callable[[Notes], Any]

logger = logging.getLogger(__name__.replace(".team.", "."))  # the name that the docs give


class Decision(NamedTuple):
    """What the gate did with one note. A risk that could not be had is None."""

    verdict: str  # "committed", "refused" or "evicted"
    key: str
    text: str
    before: Any = None
    after: Any = None
    problem: str = ""  # why it was refused, if not for its risk


class GatedMemory:
    """Notes, by key, that are changed only when `verifier(notes)` strictly falls.

    The verifier returns a risk that `<` can compare, such as a number or a tuple. With `path` the
    notes live in that Markdown file, which people, threads and processes may all change.
    `decisions` holds the latest that this object made.

    A bad argument or file raises `PlanFormatError`, a missing folder `FileNotFoundError`, and a
    minute's wait for another process `PlanLockedError`.
    """

    def __init__(
        self,
        verifier: Verifier,
        path: str | os.PathLike[str] | None = None,
        *,
        max_notes: int = 200,
    ) -> None:
        require(callable(verifier), "verifier", "a function of notes", verifier)
        require(isinstance(path, str | os.PathLike | None), "path", "a file's path", path)
        require_count("max_notes", max_notes, 1)
        self.verifier = verifier
        self.max_notes = max_notes
        self.decisions: deque[Decision] = deque(maxlen=_DECISIONS_KEPT)
        self._store = _Volatile() if path is None else _OnDisk(os.fsdecode(path))
        self._turn = threading.RLock()
        self._deciding = False

    @property
    def notes(self) -> Notes:
        """A copy of the notes as they are now, oldest key first."""
        return self._store.load()

    def propose(self, key: str, text: str) -> bool:
        """Add or replace a note if that lowers the risk, and say whether it did.

        Both risks are scored now. A tie, a note past a limit, and a verifier that raises, returns
        NaN or changes its argument all give False; `decisions` and the log say why.
        """
        check_note(key, text)
        [decision] = self._change(lambda notes: self._admit(notes, key, text))
        return decision.verdict == "committed"

    def review(self) -> list[str]:
        """Evict notes, one at a time, while removing one lowers the risk. Return their keys."""
        return [decision.key for decision in self._change(self._evict)]

    def _admit(self, notes: Notes, key: str, text: str) -> list[Decision]:
        if problem := self._past_limit(notes, key, text):
            return [Decision("refused", key, text[:MAX_TEXT], problem=problem)]
        before = after = None
        try:
            before = self._score(notes)
            after = self._score({**notes, key: text})
            falls = bool(after < before) and notes.get(key) != text
        except Exception as error:
            return [Decision("refused", key, text, before, after, _failure(error))]
        if falls:
            notes[key] = text
        return [Decision("committed" if falls else "refused", key, text, before, after)]

    def _past_limit(self, notes: Notes, key: str, text: str) -> str:
        if len(key) > MAX_KEY or len(text) > MAX_TEXT:
            return f"too long; the limits are {MAX_KEY} characters a key and {MAX_TEXT} a note"
        if key not in notes and len(notes) >= self.max_notes:
            return f"the memory is full at {self.max_notes} notes; delete some or raise max_notes"
        return ""

    def _evict(self, notes: Notes) -> list[Decision]:
        evicted: list[Decision] = []
        count, before = -1, None
        while count < len(evicted):  # one eviction can show that another note does harm
            count = len(evicted)
            for key in list(notes):
                try:
                    before = self._score(notes) if before is None else before
                    rest = dict(notes)
                    del rest[key]
                    after = self._score(rest)
                    if after < before:
                        evicted.append(Decision("evicted", key, notes.pop(key), before, after))
                        before = after
                except Exception as error:
                    logger.warning("Note %s kept unreviewed: %s", brief(key), _failure(error))
        return evicted

    def _score(self, notes: Notes) -> Any:
        given = dict(notes)
        risk = self.verifier(given)
        if given != notes:
            raise PlanError("it changed the notes that it was given")
        if _holds_nan(risk):
            raise PlanError("it returned NaN")
        return risk

    def _change(self, decide: Callable[[Notes], list[Decision]]) -> list[Decision]:
        """Let `decide` edit the present notes, then save them and log its decisions."""
        with self._sole_writer():
            for _ in range(_ATTEMPTS):  # a person's editor takes no lock
                old = self._store.load()
                new = dict(old)
                decisions = decide(new)
                if new == old or self._store.swap(old, new):
                    self.decisions.extend(decisions)
                    break
            else:
                raise PlanLockedError("the notes kept changing while they were verified")
        for decision in decisions:
            _log(decision)
        return decisions

    @contextmanager
    def _sole_writer(self) -> Iterator[None]:
        with self._turn:
            if self._deciding:
                raise PlanError("a verifier cannot call propose or review on its own memory")
            self._deciding = True
            try:
                with self._store.lock():
                    yield
            finally:
                self._deciding = False


class _Volatile:
    def __init__(self) -> None:
        self._notes: Notes = {}

    def lock(self) -> ExitStack:
        return ExitStack()

    def load(self) -> Notes:
        return dict(self._notes)

    def swap(self, old: Notes, new: Notes) -> bool:
        self._notes = new
        return True


class _OnDisk:
    def __init__(self, name: str) -> None:
        self._name = name
        self._path = real_file(name)
        if not os.path.isdir(os.path.dirname(self._path)):
            raise FileNotFoundError(errno.ENOENT, "No such folder", name)
        if os.path.exists(self._path) and not os.path.isfile(self._path):
            raise PlanFormatError(f"{visible(name)}: not a regular file, so it holds no notes")
        self.load()  # a bad file is reported before any work depends on it

    def lock(self) -> ExitStack:
        held = ExitStack()
        try:
            held.enter_context(file_lock(self._path + ".lock", wait=LOCK_WAIT))
        except PlanLockedError:
            problem = f"another writer has held it for {LOCK_WAIT:g} seconds"
            raise PlanLockedError(f"{visible(self._name)}: {problem}") from None
        return held

    def load(self) -> Notes:
        return self._read().notes

    def swap(self, old: Notes, new: Notes) -> bool:
        """Save `new` among the file's present prose, unless its notes are no longer `old`."""
        file = self._read()
        if file.notes != old:
            return False
        text = file.holding(new)
        self._check_size(len(text.encode()))
        write_atomically(self._path, text)
        return True

    def _read(self) -> NoteFile:
        try:
            self._check_size(os.path.getsize(self._path))
            return NoteFile(read_text(self._path), self._name)
        except FileNotFoundError:
            return NoteFile("", self._name)

    def _check_size(self, size: int) -> None:
        if size > MAX_FILE_BYTES:
            limit = f"{MAX_FILE_BYTES // 2**20} MiB"
            raise PlanFormatError(f"{visible(self._name)}: too large; a memory's limit is {limit}")


def check_note(key: object, text: object) -> None:
    require(isinstance(key, str) and key, "a note's key", "some text", key)
    require(isinstance(text, str), "a note", "text", text)


def _holds_nan(risk: Any) -> bool:
    return any(map(_holds_nan, risk)) if isinstance(risk, tuple | list) else bool(risk != risk)


def _failure(error: Exception) -> str:
    kind = "" if type(error) is PlanError else f"{type(error).__name__}: "
    return f"the verifier failed: {kind}{visible(str(error)[:200])}"


def _log(decision: Decision) -> None:
    level = logging.WARNING if decision.problem else logging.INFO
    if logger.isEnabledFor(level):
        before, after = (visible(repr(risk)[:80]) for risk in (decision.before, decision.after))
        why = decision.problem or f"risk {before} -> {after}"
        logger.log(level, "Note %s %s: %s", brief(decision.key), decision.verdict, why)
