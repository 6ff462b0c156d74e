"""A leader and its workers, who plan and act in rounds and learn through gated memories."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...base.arguments import require, require_count
from ...base.text import brief, listing
from ...engine.attempt import current_step
from ...errors import PlanFormatError, did_you_mean
from ...lifecycle.outcome import verdict_of
from ...plan.plan import TaskPlan
from ...planner import TaskPlanner
from .memory import GatedMemory, Notes, check_note

# After any other code a person is needed: a plan was not approved, or a step's outcome is unknown.
_GO_ON = ("completed", "failed", "invalid")

logger = logging.getLogger(__name__)


class Reflection(NamedTuple):
    author: str
    key: str
    text: str
    committed: bool


@dataclass
class Round:
    """One entry of the raw log. `code`, `reason` and `results` are those of the plan's outcome."""

    episode: int
    number: int
    code: str
    reason: str
    plan: TaskPlan | None = field(default=None, repr=False)
    results: list[dict[str, Any]] = field(default_factory=list)
    observation: Any = None
    reflections: list[Reflection] = field(default_factory=list)


@dataclass(frozen=True)
class Briefing:
    """All that a leader or a worker is told for one turn."""

    task: str
    round: int  # from 0
    rounds_left: int  # this one included; 0 when the leader is asked only to reflect
    workers: tuple[str, ...]
    notes: Notes  # the workboard
    log: tuple[Round, ...]  # of this episode
    strategy: Notes = field(default_factory=dict)  # for the leader only
    name: str = "leader"
    parameters: dict[str, Any] = field(default_factory=dict)  # for a worker: its assignment
    _proposals: list[tuple[str, str]] = field(default_factory=list, repr=False)

    def propose(self, key: str, text: str) -> None:
        """Offer a note. The gate sees a worker's after the round, a leader's after the episode."""
        check_note(key, text)
        self._proposals.append((key, text))


Leader = Callable[[Briefing], Sequence[Mapping[str, Any]]]
Worker = Callable[[Briefing], Any]


class Orchestrator:
    """Each round, `leader` hands out assignments, and `planner` checks and runs them as a plan.

    An assignment is a dict: "worker" names one of `workers`, and the other keys are its
    parameters, taken literally. A plan runs only if the planner approves it automatically, or
    `review(plan)` does so with `approve_plan`; a review that returns False cancels it. Workers'
    notes go to `workboard`, and the leader's to `strategy`. `log` holds every round of every
    episode. A bad setting raises `PlanFormatError`.
    """

    def __init__(
        self,
        planner: TaskPlanner,
        leader: Leader,
        workers: Mapping[str, Worker],
        *,
        workboard: GatedMemory | None = None,
        strategy: GatedMemory | None = None,
        review: Callable[[TaskPlan], object] | None = None,
        max_workers: int = 1,
    ) -> None:
        require(isinstance(planner, TaskPlanner), "planner", "a TaskPlanner", planner)
        require(callable(leader), "leader", "a function of a briefing", leader)
        require(review is None or callable(review), "review", "a function of a plan", review)
        team = dict(workers) if isinstance(workers, Mapping) else {}
        if not team or not all(isinstance(n, str) and n and callable(w) for n, w in team.items()):
            raise PlanFormatError("workers must be a dict from names to functions, and not empty")
        for name, memory in ("workboard", workboard), ("strategy", strategy):
            require(memory is None or hasattr(memory, "propose"), name, "a GatedMemory", memory)
        require_count("max_workers", max_workers, 1)
        self.planner, self.leader, self.workers = planner, leader, team
        self.workboard, self.strategy = workboard, strategy
        self.review, self.max_workers = review, max_workers
        self.log: list[Round] = []

    def run(
        self, task: str, rounds: int = 10, *, observe: Callable[[Round], Any] | None = None
    ) -> list[Round]:
        """Play one episode, and return its rounds.

        It ends early when the leader assigns nothing, or when a round needs a person.
        `observe(round)` is called after each round and before the gate, and what it returns is
        logged. A leader's `PlanFormatError` makes the round invalid. Anything else that the leader,
        `review` or `observe` raises is passed on, with `log` intact.
        """
        require(isinstance(task, str), "task", "text", task)
        require_count("rounds", rounds, 1)
        require(observe is None or callable(observe), "observe", "a function of a round", observe)
        episode = self.log[-1].episode + 1 if self.log else 0
        played: list[Round] = []
        leaders_turns: list[Briefing] = []
        while len(played) < rounds and (not played or played[-1].code in _GO_ON):
            briefing = self._brief_leader(task, played, rounds - len(played))
            leaders_turns.append(briefing)
            entry, workers_turns = self._play(episode, briefing)
            if entry is None:
                break
            played.append(entry)
            self.log.append(entry)
            if observe:
                entry.observation = observe(entry)
            entry.reflections += _gate(self.workboard, workers_turns)
        if played:
            played[-1].reflections += self._reflect(task, played, leaders_turns)
        return played

    def _reflect(self, task: str, played: list[Round], turns: list[Briefing]) -> list[Reflection]:
        """Show the leader the whole episode, then gate all that it proposed during it."""
        if self.strategy is not None:
            turns.append(self._brief_leader(task, played, 0))
            try:
                self.leader(turns[-1])
            except PlanFormatError as error:
                logger.warning("The leader's reflection is unusable: %s", error)
        return _gate(self.strategy, turns)

    def _brief_leader(self, task: str, played: list[Round], left: int) -> Briefing:
        notes, strategy = ({} if m is None else m.notes for m in (self.workboard, self.strategy))
        team, log = tuple(self.workers), tuple(played)
        return Briefing(task, len(played), left, team, notes, log, strategy)

    def _play(self, episode: int, briefing: Briefing) -> tuple[Round | None, list[Briefing]]:
        """Return the round, or None if the leader is done, and the workers' turns in plan order."""
        try:
            steps = self._steps(self.leader(briefing))
            if not steps:
                return None, []
            plan = self.planner.create_plan(f"Round {briefing.round}", briefing.task, steps)
        except PlanFormatError as error:  # the leader reads this in the log, and can do better
            return Round(episode, briefing.round, "invalid", str(error)), []
        put_to_review(self.planner, plan, self.review)
        turns: dict[str, Briefing] = {}

        def call_worker(name: str, parameters: dict[str, Any]) -> Any:
            step = current_step()
            assert step is not None
            turns[step.step_id] = turn = replace(
                briefing,
                name=name,
                parameters=parameters,
                notes=dict(briefing.notes),
                strategy={},
                _proposals=[],
            )
            return self.workers[name](turn)

        outcome = self.planner.execute_plan(
            plan, call_worker, stop_on_error=False, max_workers=self.max_workers
        )
        reason = verdict_of(outcome).account if outcome.code in _GO_ON else outcome.reason
        if not outcome:
            logger.warning("Round %d: %s", briefing.round, reason)
        entry = Round(episode, briefing.round, outcome.code, reason, plan, outcome.results)
        return entry, [turns[step.step_id] for step in plan.steps if step.step_id in turns]

    def _steps(self, assignments: object) -> list[dict[str, Any]]:
        if not isinstance(assignments, list | tuple):
            raise PlanFormatError(f"a leader must return a list, not {brief(assignments)}")
        return [self._step(number, item) for number, item in enumerate(assignments, 1)]

    def _step(self, number: int, assignment: object) -> dict[str, Any]:
        if not isinstance(assignment, Mapping) or "worker" not in assignment:
            raise PlanFormatError(f'assignment {number} must be a dict with the key "worker"')
        parameters = dict(assignment)
        name = parameters.pop("worker")
        if not isinstance(name, str) or name not in self.workers:
            hint = did_you_mean(name, self.workers) or f"; known: {listing(list(self.workers))}"
            raise PlanFormatError(f"assignment {number}: no worker is called {brief(name)}{hint}")
        return {
            "description": f"Assignment for {name}",
            "action": name,
            "parameters": parameters,
            "literal": True,  # a leader quotes notes and results, which must stay text
            "max_retries": 0,  # only the leader repeats work, in a plan that is approved anew
            "depends_on": [],
        }


def put_to_review(
    planner: TaskPlanner, plan: TaskPlan, review: Callable[[TaskPlan], object] | None
) -> None:
    if review and planner.assess_plan(plan).valid and review(plan) is False:
        planner.cancel_plan(plan, "rejected in review")  # or auto_approve would run it


def _gate(memory: GatedMemory | None, turns: list[Briefing]) -> list[Reflection]:
    reflections = [
        Reflection(turn.name, key, text, memory is not None and memory.propose(key, text))
        for turn in turns
        for key, text in turn._proposals
    ]
    if memory is not None:
        memory.review()
    return reflections
