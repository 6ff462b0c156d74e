"""A planner's settings, and the few things that all the rest is done with.

It is the one internal door: every function here in `lifecycle/` takes one, and a wing gets one
from `planner.context_of`.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..plan.events import Standing
from ..plan.plan import TaskPlan, live
from ..plan.signing import check_signature
from ..plan.step import Step
from ..safety.findings import Report
from ..safety.validator import SafetyValidator
from ..schema.tools import Tool
from ..storage import store
from . import defaults
from .defaults import Steps
from .transaction import OnEvent, Opening, PlanOrPath

if TYPE_CHECKING:
    from .workspace import Keeper


@dataclass(frozen=True)
class Context:
    validator: SafetyValidator
    tools: Mapping[str, Tool]
    undos: Mapping[str, Any]  # what tools and the policy declare, by action
    key: bytes | None
    auto_approve: bool | Callable[[Report], object]
    backoff: float
    on_event: OnEvent | None
    supplied: dict[str, dict[str, Any]]  # secret results for plans in files: by run, then by step
    workspace: "Keeper | None" = None

    @property
    def folder(self) -> str | None:
        """Where the relative paths of a command start, if not in the process's own folder."""
        workspace = self.workspace.root if self.workspace else self.validator.policy.workspace
        return workspace and os.path.expanduser(workspace)

    def view(self, target: PlanOrPath, *, checked: bool = True) -> TaskPlan:
        """Return the plan as it stands, `checked` against the key, and change nothing."""
        if isinstance(target, TaskPlan):
            return target
        return store.watch(store.open_store(target), self.key if checked else None)

    def begin(self, target: PlanOrPath) -> Opening:
        """Lock and load the plan, for a caller that changes it."""
        return Opening(target, self.key, self.on_event)

    def trusts(self, plan: TaskPlan) -> bool:
        """Say whether there is no key, or the plan is signed with it."""
        return check_signature(plan, self.key)

    def standing(self, plan: TaskPlan) -> Standing:
        return Standing(plan.history, trusted=self.trusts(plan))

    def secrets(self, plan: TaskPlan, *, in_memory: bool) -> dict[str, Any]:
        """Return the results, by step, that are kept for a plan because they may not be stored."""
        if in_memory:
            return live(plan).secrets
        return self.supplied.setdefault(Standing(plan.history).run_id or "", {})

    def read_steps(self, items: Steps, revising: TaskPlan | None = None) -> list[Step]:
        """Read new steps, and settle the defaults that depend on what each one does."""
        known = defaults.Known(self.validator, self.tools, self.undos)
        return defaults.read_steps(known, items, revising)
