"""What `decompose` returns, and the plan that it makes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from ..base.text import listing
from ..errors import PlanFormatError
from ..render.lines import counted
from .config import DecompositionConfig
from .packing import index_of
from .scan import Skipped
from .tree import Subplan

if TYPE_CHECKING:
    from .. import TaskPlan, TaskPlanner

_OWN_FIELDS = {"step_id", "depends_on", "literal"}


@dataclass
class Decomposition:
    """A tree of subplans. An edge is a pair of files: (importer, imported)."""

    root: Subplan
    leaves: list[Subplan] = field(repr=False)  # in the order in which to work on them
    config: DecompositionConfig
    strategy: str  # the one used; never "auto"
    decisions: list[dict[str, str]] = field(repr=False)  # each has kind, subject and reason
    edges: list[tuple[str, str]] = field(repr=False)
    cut: list[tuple[str, str]] = field(repr=False)  # the edges between two leaves
    broken: list[tuple[str, str]] = field(repr=False)  # the cut edges that lead to a later leaf
    oversized: list[str] = field(repr=False)  # the files over the token bound
    skipped: list[Skipped] = field(repr=False)
    # (file, name) for each import that points into the project, but leads to no file
    unresolved: list[tuple[str, str]] = field(default_factory=list, repr=False)
    warnings: list[str] = field(default_factory=list, repr=False)  # of unreadable settings

    def to_plan(
        self,
        planner: "TaskPlanner",
        action: str = "review_files",
        *,
        title: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        with_imports: bool = False,
        **fields: Any,
    ) -> "TaskPlan":
        """Return an unapproved plan with a step for each leaf, in the order of `leaves`.

        A step calls `action` with the leaf's `files` and any other `parameters`, which are all
        literal. It depends on the earlier leaves that it imports. `with_imports` adds the parameter
        `imports`: the files of other leaves that it imports. `fields` are further step fields,
        such as `idempotent=True`. Raises `PlanFormatError` if there are no files, or if the steps
        are malformed.
        """
        if not self.leaves:
            raise PlanFormatError(f"there are no files to plan for ({len(self.skipped)} skipped)")
        parameters = parameters or {}
        own = ("files", "imports") if with_imports else ("files",)
        taken = (parameters.keys() & own) | (fields.keys() & _OWN_FIELDS)
        if taken:
            raise PlanFormatError(f"to_plan sets {', '.join(sorted(taken))} itself")
        steps = [
            {
                "step_id": f"step{index + 1}",
                "description": f"{leaf.name}: {amount(leaf)}"
                + (f"; imports {listing(leaf.imports, 3)}" if leaf.imports else ""),
                "action": action,
                "parameters": {**{name: getattr(leaf, name) for name in own}, **parameters},
                "depends_on": [f"step{earlier + 1}" for earlier in sorted(needed)],
                "literal": True,
                **fields,
            }
            for index, (leaf, needed) in enumerate(zip(self.leaves, self._needs(), strict=True))
        ]
        description = f"{amount(self.root)}, split by {self.strategy}"
        plan = planner.create_plan(title or f"{action}: {self.root.name}", description, steps)
        plan.metadata["decomposition"] = {
            "config": asdict(self.config),
            "decisions": [dict(decision) for decision in self.decisions],
            "broken": [list(edge) for edge in self.broken],
            "imports": {f"step{n}": list(leaf.imports) for n, leaf in enumerate(self.leaves, 1)},
            "unresolved": [list(entry) for entry in self.unresolved],
            "oversized": list(self.oversized),
            "unreadable": [entry.path for entry in self.skipped if entry.reason == "unreadable"],
        }
        return plan

    def _needs(self) -> list[set[int]]:
        leaf_of = index_of(leaf.files for leaf in self.leaves)
        needs: list[set[int]] = [set() for _ in self.leaves]
        for importer, imported in self.cut:
            if leaf_of[imported] < leaf_of[importer]:
                needs[leaf_of[importer]].add(leaf_of[imported])
        return needs


def amount(subplan: Subplan) -> str:
    return f"{counted(len(subplan.files), 'file')}, {counted(subplan.tokens, 'token')}"
