"""Commands that still run, though no run waits for them any more."""

import logging
from collections.abc import Iterable

from ..base.text import listing, visible
from ..plan.events import Standing
from ..plan.items import with_items
from ..plan.plan import TaskPlan
from ..plan.step import Step

logger = logging.getLogger(__name__)


def survivors(plan: TaskPlan, steps: Iterable[Step]) -> dict[str, list[int]]:
    """Return the ids of the processes, by step. Nothing is recorded: they carry a mark."""
    from ..engine.shell import still_running

    unsettled = [
        step.step_id
        for step in with_items(list(steps))
        if step.attempts and (step.status in ("unknown", "failed", "pending") or step.held)
    ]
    return still_running(Standing(plan.history).run_id or "", unsettled) if unsettled else {}


def warn_of(found: dict[str, list[int]]) -> None:
    for step_id, pids in found.items():
        logger.warning(
            "The command of step %s still runs (process %s), so it may yet take effect",
            visible(step_id),
            listing(list(map(str, pids))),
        )
