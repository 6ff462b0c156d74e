"""The plans that the page serves: finding one, and reading it cheaply."""

import os
import threading
from collections.abc import Callable
from typing import NamedTuple

from ...base.text import brief
from ...base.values import digest
from ...lifecycle.context import Context
from ...lifecycle.folder import Entry, Folder
from ...plan.plan import TaskPlan
from ...storage.files import plan_stamp
from .following import Follower

_SIDE_FILES = ("", ".journal", ".lock", ".cancel")


class Person(NamedTuple):
    """Whoever holds the token."""

    name: str
    ssh_key: str | None = None


class Desk:
    """Hold `reading` for as long as a plan that was read is in use, since a run's moves on."""

    def __init__(
        self,
        context: Context,
        folder: str,
        person: Person,
        context_for: Callable[[TaskPlan], Context] | None = None,
    ) -> None:
        self._context = context
        self.context_for = context_for or (lambda _: context)
        self.folder = os.path.realpath(folder)
        self.person = person
        self.reading = threading.RLock()
        self._listing = Folder(context, self.folder, context_for, self.view)
        self._runs: dict[str, Follower] = {}  # by path

    def entries(self) -> list[Entry]:
        entries = self._listing.refresh()
        running = {e.path for e in entries if e.summary and e.summary["status"] == "running"}
        self._runs = {path: run for path, run in self._runs.items() if path in running}
        return entries

    def path_of(self, name: str) -> str:
        """Return the file of a plan that the inbox lists. Raises `FileNotFoundError` if none."""
        path = os.path.join(self.folder, name)
        is_inside = os.path.basename(name) == name and "\0" not in name
        with self.reading:
            if (
                is_inside
                and not any(os.path.islink(path + suffix) for suffix in _SIDE_FILES)
                and (self.run(path) or self._listing.entry(name))
            ):
                return path
        raise FileNotFoundError(f"the folder has no plan {brief(name)}")

    def run(self, path: str) -> Follower | None:
        """Return the plan's run, up to date, if it is being followed."""
        if path in self._runs and not self._runs[path].advance():
            del self._runs[path]
        return self._runs.get(path)

    def view(self, path: str) -> TaskPlan:
        if run := self.run(path):
            return run.plan
        run = Follower(path, self._context.key)
        if run.plan.status != "running":
            return run.plan
        if not run.advance():  # it has just ended, or its process died
            return self._context.view(path)
        self._runs[path] = run
        return run.plan

    def version(self, path: str) -> str:
        """Return what changes whenever the plan's page does, the steps of a run aside."""
        entry = None if path in self._runs else self._listing.entry(os.path.basename(path))
        if run := self._runs.get(path):
            return digest(repr([run.stamp, run.began]))
        return digest(repr([plan_stamp(path), entry]))

    def obstacle(self, plan: TaskPlan) -> str | None:
        """Say why no decision on this plan can be made here."""
        if plan.signature and not self._context.key:
            return "the plan is signed, and a change without the key would void that"
        return None
