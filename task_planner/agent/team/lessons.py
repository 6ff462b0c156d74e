"""Lessons from failures. One is kept only if the run that followed it failed fewer checks."""

import logging
import os

from ...base.arguments import require
from ...base.masking import Masker
from ...base.text import visible
from ...base.values import digest
from ...errors import PlanError
from ..models.quoting import as_data, clip
from ..planning import prompts
from .memory import GatedMemory, Notes

logger = logging.getLogger(__name__)

_LONGEST = 1000


class Lessons:
    """The lessons in one file, if there is one. A bad file is reported at once."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        require(isinstance(path, str | os.PathLike | None), "lessons", "a file's path", path)
        # Only `offer` asks the verifier, and it brings its own.
        self._memory = None if path is None else GatedMemory(len, path)
        self.are_kept = path is not None

    def for_prompt(self, redact: Masker) -> str:
        notes = self._memory.notes.values() if self._memory else ()
        return as_data(prompts.LESSONS, map(redact, notes)) if notes else ""

    def offer(self, lesson: str, before: int, after: int) -> None:
        """Put a lesson to the gate, with the number of checks that failed without and with it."""
        if self._memory is None:
            return
        text = clip(visible(" ".join(lesson.split())), _LONGEST)
        key = f"lesson {digest(text)[:8]}"

        # Steps have effects, so the two runs are all the evidence that there can be.
        def risk(notes: Notes) -> int:
            return after if notes.get(key) == text else before

        self._memory.verifier = risk
        try:
            self._memory.propose(key, text)
        except (OSError, PlanError) as error:  # the run's result matters more
            logger.warning("A lesson could not be saved: %s", error)
