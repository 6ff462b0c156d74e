"""Watching an agent step by step, and saying when it needs advice or is stuck."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...base.arguments import require, require_count
from ...base.text import brief
from ...errors import PlanFormatError, did_you_mean
from .outcomes import steady
from .patching import Hits, Patching
from .phases import GENERAL, NAVIGATE, PATCH, VALIDATING, Activity, PhaseReader
from .trajectory import TrajectoryStep, as_step, commands_in

LEVELS = {
    "long_phase": "advice",
    "repeated_view": "advice",
    "patch_before_looking": "advice",
    "submit_before_validating": "advice",
    "submit_on_failing_tests": "advice",
    "same_failure": "advice",
    "rejected_edits": "advice",
    "edit_taken_back": "advice",
    "repeated_action": "stuck",
    "action_cycle": "stuck",
    "repeated_thought": "stuck",
    "no_action": "stuck",
}


@dataclass(frozen=True)
class Signal:
    """What a rule noticed. `level` is "advice" or "stuck"."""

    rule: str
    level: str
    message: str


@dataclass(frozen=True)
class StateSummary:
    """Where a run stands."""

    current_phase: str = GENERAL
    phase_history: list[str] = field(default_factory=list)  # one for each step
    rule_triggers: dict[str, int] = field(default_factory=dict)  # how often each rule fired
    step_count: int = 0
    distinct_actions: int = 0
    revisits: int = 0  # steps whose action was taken before
    loops: int = 0  # distinct ways in which one action led back to an earlier one
    signals: list[Signal] = field(default_factory=list)  # of the latest step


class Monitor:
    """Follows one run. It runs no command and calls no model.

    `levels` sets a built-in rule to "advice", "stuck" or "off". Each of `rules` is called with
    a step and its phase, and returns a `Signal` or None. A bad setting raises `PlanFormatError`.
    """

    def __init__(
        self,
        *,
        phase_steps: int = 7,
        action_repeats: int = 3,
        poll_repeats: int = 10,
        longest_cycle: int = 10,
        thought_repeats: int = 2,
        idle_replies: int = 3,
        edit_repeats: int = 3,
        levels: Mapping[str, str] | None = None,
        rules: Iterable[Callable[[TrajectoryStep, str], Signal | None]] = (),
    ) -> None:
        require_count("phase_steps", phase_steps, 1)
        require_count("action_repeats", action_repeats, 2)
        require_count("poll_repeats", poll_repeats, 2)
        require_count("longest_cycle", longest_cycle, 1)
        require_count("thought_repeats", thought_repeats, 2)
        require_count("idle_replies", idle_replies, 1)
        require_count("edit_repeats", edit_repeats, 1)
        self._levels = _checked_levels(levels or {})
        self._rules = list(rules)
        require(all(map(callable, self._rules)), "rules", "a list of functions", rules)
        self._reader = PhaseReader()
        self._workflow = _Workflow(phase_steps)
        self._repeats = _Repeats(action_repeats, poll_repeats, longest_cycle)
        self._idling = _Idling(idle_replies, thought_repeats)
        self._patching = Patching(edit_repeats)
        self._phases: list[str] = []
        self._actions: list[int] = []
        self._triggers: Counter[str] = Counter()
        self._signals: list[Signal] = []

    @property
    def phase(self) -> str:
        """The phase of the latest step."""
        return self._phases[-1] if self._phases else GENERAL

    def observe(self, step: TrajectoryStep | Mapping[str, Any]) -> list[Signal]:
        """Take in the next step and return its signals. `stuck` ones recur while it lasts."""
        step = as_step(step)
        activity = self._reader.read(step.action)
        self._phases.append(activity.phase)
        action = step.action.strip() or _turned_down(step.thought)
        output = steady(step.observation)
        outcome = hash((action, output))  # hashes, so that a long run's outputs are not kept
        hits = [*self._idling.check(action, step.thought)]
        if action:
            self._actions.append(hash(action))
            hits += self._repeats.check(action, outcome, activity.waits)
        hits += self._workflow.check(activity, action, output)
        hits += self._patching.check(activity, action, output)
        signals = [Signal(rule, self._levels[rule], message) for rule, message in hits]
        signals += filter(None, (rule(step, activity.phase) for rule in self._rules))
        self._signals = [signal for signal in signals if signal.level != "off"]
        self._triggers.update(signal.rule for signal in self._signals)
        return list(self._signals)

    def summary(self) -> StateSummary:
        """Return a snapshot, which later steps do not change."""
        actions = self._actions
        distinct = len(set(actions))
        moves = len(set(zip(actions, actions[1:], strict=False)))
        return StateSummary(
            current_phase=self.phase,
            phase_history=list(self._phases),
            rule_triggers=dict(self._triggers),
            step_count=len(self._phases),
            distinct_actions=distinct,
            revisits=len(actions) - distinct,
            loops=moves - distinct + 1 if actions else 0,  # the moves that found nothing new
            signals=list(self._signals),
        )


def _checked_levels(levels: Mapping[str, str]) -> dict[str, str]:
    for rule, level in levels.items():
        if rule not in LEVELS:
            raise PlanFormatError(f"there is no rule {brief(rule)}{did_you_mean(rule, LEVELS)}")
        require(level in ("advice", "stuck", "off"), rule, "'advice', 'stuck' or 'off'", level)
    return {**LEVELS, **levels}


def _turned_down(reply: str) -> str:
    """Return the commands of a reply that gave several. None ran, but the agent is trying."""
    commands = commands_in(reply)
    return "\n".join(commands) if len(commands) > 1 else ""


class _Idling:
    """Replies in a row that hold no action."""

    def __init__(self, most_replies: int, most_repeats: int) -> None:
        self.most_replies, self.most_repeats = most_replies, most_repeats
        self.replies = 0
        self.thoughts: Counter[int] = Counter()

    def check(self, action: str, thought: str) -> Hits:
        if action:
            self.replies = 0
            self.thoughts.clear()
            return
        self.replies += 1
        if self.replies >= self.most_replies:
            yield "no_action", f"{self.replies} replies in a row hold no action"
        if words := thought.split():
            key = hash(tuple(words))
            self.thoughts[key] += 1
            if (times := self.thoughts[key]) >= self.most_repeats:
                yield "repeated_thought", f"thought {brief(thought)} {times} times with no action"


class _Repeats:
    """One action, or a cycle of them, that keeps giving the same outcomes."""

    def __init__(self, most_rounds: int, most_polls: int, longest: int) -> None:
        self.most_rounds, self.most_polls = most_rounds, most_polls
        self.since_wait = longest  # actions since the last one that waited
        self.latest: deque[int] = deque(maxlen=longest)  # newest first
        self.echoes: Counter[int] = Counter()  # n: steps in a row that equal the one n before

    def check(self, action: str, outcome: int, waits: bool) -> Hits:
        self.since_wait = 0 if waits else self.since_wait + 1
        for length, earlier in enumerate(self.latest, 1):
            self.echoes[length] = self.echoes[length] + 1 if earlier == outcome else 0
        self.latest.appendleft(outcome)
        for length, echoes in self.echoes.items():
            rounds = echoes // length + 1
            # A round with a wait in it is a poll, which expects the same answer for a while.
            if rounds >= (self.most_polls if self.since_wait < length else self.most_rounds):
                same = f"{rounds} times running, with the same outcome"
                if length == 1:
                    yield "repeated_action", f"tried {brief(action)} {same}"
                else:
                    yield "action_cycle", f"went through {length} actions {same}"
                return  # it repeats at each multiple of its length too


class _Workflow:
    """The usual order of work: look, patch, validate, submit."""

    def __init__(self, most_steps: int) -> None:
        self.most_steps = most_steps
        self.phase, self.steps = "", 0
        self.views: set[int] = set()  # since the last patch
        self.shown = {hash("")}  # all that it has read
        self.begun = False  # it has looked or patched
        self.unchecked = False  # nothing has run since the last patch

    def check(self, activity: Activity, action: str, output: str) -> Hits:
        self.steps = self.steps + 1 if activity.phase == self.phase else 1
        self.phase = activity.phase
        if self.phase == NAVIGATE:
            if activity.explores or hash(output) not in self.shown:
                self.steps = 1  # reading something new is progress
            if (view := hash((action, output))) in self.views:
                yield "repeated_view", f"viewed {brief(action)} again, and saw nothing new"
            self.views.add(view)
            self.shown.add(hash(output))
        if self.steps % self.most_steps == 0:
            yield "long_phase", f"{self.steps} steps in a row in phase {self.phase}"
        for deed in activity.deeds:
            if deed == PATCH:
                if not self.begun:
                    yield "patch_before_looking", "patched before reading any code"
                self.views.clear()
            self.begun |= deed in (NAVIGATE, PATCH)
            self.unchecked = deed == PATCH or (self.unchecked and deed not in VALIDATING)
        if activity.submits and self.unchecked:
            self.unchecked = False  # some agents submit twice
            yield "submit_before_validating", "submitted with nothing run since the last patch"
