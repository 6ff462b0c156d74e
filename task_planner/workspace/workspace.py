"""The wing's front door."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..base.arguments import require
from ..base.hints import TYPE_CHECKING, Any
from . import calls, pruning, records
from .settings import Settings, has_store
from .store import opened

if TYPE_CHECKING:
    from .plans import Plans


class Workspace(Settings):
    """A folder whose changes are recorded, so that they can be listed and undone.

    `store` is the folder for its checkpoints, and `exclude` replaces the default list of globs.
    """

    @contextmanager
    def record(self, label: str) -> Iterator[int]:
        """Record what the block changes, also if it raises, and give the change's id.

        Raise `PlanError` before the block if no checkpoint can be taken.
        """
        require(isinstance(label, str), "label", "text", label)
        with ExitStack() as stack:
            with opened(self) as store:
                record = calls.begin_in(store, label)
                stack.enter_context(records.at_work(self, record))
            stack.callback(calls.end, self, record.id)
            yield record.id

    def history(self) -> list[dict[str, Any]]:
        """Return the recorded changes, oldest first."""
        return calls.history(self)

    def undo(self, change: object = None, *, force: bool = False) -> dict[str, Any]:
        """Take back a change, by default the latest, and return this undo's row of the history.

        Raise `PlanError`, and touch nothing, if a path is no longer as the change left it.
        """
        return calls.undo(self, change, force=force)

    def prune(self) -> int:
        """Bring the store within its budget, oldest first, and return how many changes went."""
        if not has_store(self.store):
            return 0
        with opened(self) as store:
            return pruning.prune(store, asked=True)[0]

    def for_plans(self) -> "Plans":
        """Return what a `TaskPlanner` works with. Nothing else needs it."""
        from .plans import Plans

        return Plans(self)
