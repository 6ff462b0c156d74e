"""All that this wing needs of a `TaskPlanner` beyond its public methods."""

import copy
from collections.abc import Mapping
from typing import Any

from ..base.values import clone
from ..plan.plan import TaskPlan
from ..plan.standing import Standing
from ..plan.step import Step
from ..planner import Steps, TaskPlanner
from ..schema.tools import Tool


def tools_of(planner: TaskPlanner) -> Mapping[str, Tool]:
    return planner._tools or {}


def preview(planner: TaskPlanner, items: Steps, plan: TaskPlan | None) -> list[Step]:
    """Return the steps as `create_plan`, or a revision of `plan`, would, and record nothing."""
    return planner._read_steps(items, plan)


def require_valid(planner: TaskPlanner, plan: TaskPlan) -> None:
    planner._assess(plan).require_valid()


def private_copy(planner: TaskPlanner) -> TaskPlanner:
    """Return a planner that never approves by itself, and whose secrets end with it."""
    own = copy.copy(planner)
    own.auto_approve = False
    own._supplied_secrets = clone(planner._supplied_secrets)
    return own


def secrets_of(planner: TaskPlanner, plan: TaskPlan) -> dict[str, Any]:
    """Return the hidden results, by step, that later runs of this plan's file may refer to."""
    return planner._supplied_secrets.setdefault(Standing(plan).run_id or "", {})
