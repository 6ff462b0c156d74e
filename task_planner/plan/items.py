"""The items of a step with `for_each`. Each has the run state of a step, and no intent."""

import heapq
from collections import Counter

from .step import Step, StepStatus, is_done

_FIRST_TO_SHOW = (StepStatus.RUNNING, StepStatus.UNKNOWN, StepStatus.FAILED)


def new_item(step: Step, index: int) -> Step:
    return Step(f"{step.step_id}[{index}]", "", step.action, secret=step.secret, order=index)


def with_items(steps: list[Step]) -> list[Step]:
    """Return the steps, with a loop's items in place of it once it has some."""
    return [each for step in steps for each in step.items or (step,)]


def share_done(step: Step) -> float:
    """Return how much of a step is done, from 0 to 1."""
    if step.items and not is_done(step):
        return sum(map(is_done, step.items)) / len(step.items)
    return float(is_done(step))


class Totals:
    """Derives a loop's own state from that of its items, at a fixed cost for each change."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self._counts = Counter(item.status for item in step.items)
        self._troubled = [item.order for item in step.items if item.error]  # a heap

    def update(self, item: Step, before: StepStatus, at: str) -> None:
        self._counts[before] -= 1
        self._counts[item.status] += 1
        if item.error:
            heapq.heappush(self._troubled, item.order)
        self.step.started_at = self.step.started_at or item.started_at
        self.step.attempts = max(self.step.attempts, item.attempts)
        if item.undoing:
            self.step.undoing = self.step.undoing or self.step.status
        if self.step.result:  # it was completed, so an item is repeated or its result supplied
            self.step.result[item.order] = item.result
            self.step.masked = self.step.masked or item.masked
        self.sum_up(at)

    def sum_up(self, at: str) -> None:
        step, counts = self.step, self._counts
        while self._troubled and not step.items[self._troubled[0]].error:
            heapq.heappop(self._troubled)
        first = step.items[self._troubled[0]] if self._troubled else None
        step.error = f"{first.step_id}: {first.error}" if first else None
        if step.undoing:
            is_left = counts[StepStatus.COMPLETED] > 0
            after = step.undoing if is_left else StepStatus.ROLLED_BACK
            step.status = next((s for s in _FIRST_TO_SHOW if counts[s]), after)
        elif counts[StepStatus.COMPLETED] == len(step.items):
            step.status, step.completed_at = StepStatus.COMPLETED, at
            if not step.result:
                step.result = [item.result for item in step.items]
                step.masked = any(item.masked for item in step.items)
        else:
            step.status = next((s for s in _FIRST_TO_SHOW if counts[s]), StepStatus.PENDING)
