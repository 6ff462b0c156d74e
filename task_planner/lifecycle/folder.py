"""The plans in a folder, those that need a person first."""

import os
import weakref
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from ..base.masking import Masker
from ..base.system import patiently
from ..errors import PlanError, Refusal
from ..plan.masking import masker_of
from ..plan.plan import TaskPlan
from ..storage.files import FileStore, plan_stamp, stamp_of
from ..storage.store import is_locked
from .context import Context
from .needs import may_need_someone, outlook_of, summary_of
from .tally import has_passed

_SNIFFED = 2**16  # bytes, at each end of a file


class Entry(NamedTuple):
    name: str
    path: str
    summary: dict[str, Any] | None  # masked; None if the plan cannot be read
    problem: str | None = None  # why not

    @property
    def needs(self) -> str | None:
        return self.summary["needs"] if self.summary else None


class _Known(NamedTuple):
    stamp: object
    entry: Entry | None  # None for a file that is no plan
    expiry: datetime | None = None  # when it changes by itself


class Folder:
    """Lists the files that end in `.json` or have a journal. It reads only those that changed.

    `context_for` may give a plan other settings, such as the workspace that it was approved under.
    `view` may have a cheaper way to the plan at a path than to load it.
    """

    def __init__(
        self,
        context: Context,
        path: str | os.PathLike[str],
        context_for: Callable[[TaskPlan], Context] | None = None,
        view: Callable[[str], TaskPlan] | None = None,
    ) -> None:
        self._view = view or context.view
        self._context_for = context_for or (lambda _: context)
        self._context = context
        self._path = os.fspath(path)
        self._known: dict[str, _Known] = {}
        self._titles: dict[str, tuple[weakref.ref[TaskPlan], str]] = {}

    def refresh(self) -> list[Entry]:
        """Raises `OSError` if the folder itself cannot be read, but never for a file in it."""
        names, signers_stamp = set(os.listdir(self._path)), self._signers_stamp()
        listed = (name for name in names if _is_listed(name, f"{name}.journal" in names))
        self._known = known = {name: self._look_at(name, signers_stamp) for name in listed}
        return sorted((each.entry for each in known.values() if each.entry), key=_urgency)

    def entry(self, name: str) -> Entry | None:
        """Return what `refresh` would list for one file, without a look at the others."""
        path = os.path.join(self._path, name)
        if not (os.path.isfile(path) and _is_listed(name, os.path.exists(path + ".journal"))):
            return None
        self._known[name] = self._look_at(name, self._signers_stamp())
        return self._known[name].entry

    def _signers_stamp(self) -> object:
        signers = self._context.validator.policy.allowed_signers
        return signers and stamp_of(signers)

    def _look_at(self, name: str, signers_stamp: object) -> _Known:
        path = os.path.join(self._path, name)
        # A link may lead out of the folder, or to a plan that is listed anyway.
        if os.path.islink(path) or not os.path.isfile(path):
            return _Known(None, None)
        stamp, old = (plan_stamp(path), signers_stamp), self._known.get(name)
        if old and old.stamp == stamp and not has_passed(old.expiry) and not _has_died(old.entry):
            return old
        try:
            return _Known(stamp, *self._read(name, path)) if _is_plan(path) else _Known(stamp, None)
        except FileNotFoundError:
            return _Known(None, None)
        except OSError as error:
            problem = str(error.strerror)
        except PlanError as error:
            problem = error.verdict.cause if isinstance(error, Refusal) else str(error)
        return _Known(stamp, Entry(name, path, None, Masker()(problem)))

    def _read(self, name: str, path: str) -> tuple[Entry, datetime | None]:
        plan = self._view(path)
        outlook = outlook_of(self._context_for(plan), plan) if may_need_someone(plan) else None
        summary = summary_of(self._context, plan, outlook) | {"title": self._title(name, plan)}
        ends = [vote.expiry for vote in outlook.tally.votes] if outlook else []
        ahead = [end for end in ends if end and not has_passed(end)]
        return Entry(name, path, summary), min(ahead, default=None)

    def _title(self, name: str, plan: TaskPlan) -> str:
        """Masking reads every step, so it is done once for as long as `view` gives one object."""
        known = self._titles.get(name)
        if known is None or known[0]() is not plan:
            known = self._titles[name] = weakref.ref(plan), masker_of(plan)(plan.title)
        return known[1]


def _is_listed(name: str, has_journal: bool) -> bool:
    return has_journal or name.lower().endswith(".json")


def _has_died(entry: Entry | None) -> bool:
    """A run that is killed changes no file."""
    if not (entry and entry.summary and entry.summary["status"] == "running"):
        return False
    return not is_locked(FileStore(entry.path))


def _is_plan(path: str) -> bool:
    """Say whether a file is, or was, a plan, without reading all of a large one that is not."""
    if os.path.exists(path + ".journal"):
        return True
    with patiently(lambda: open(path, "rb")) as file:
        text = file.read(_SNIFFED)
        file.seek(max(len(text), os.fstat(file.fileno()).st_size - _SNIFFED))
        text = (text + file.read(_SNIFFED)).replace(b"\0", b"")  # which makes UTF-16 readable
    return b'"task_id"' in text and (b'"format_version"' in text or b'"checksum"' in text)


def _urgency(entry: Entry) -> tuple[bool, bool, bool, str]:
    is_running = entry.summary is not None and entry.summary["status"] == "running"
    return not entry.needs, not entry.problem, not is_running, entry.name
