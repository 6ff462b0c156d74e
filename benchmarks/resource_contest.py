"""Resource Contest: a leader splits a budget among workers whose caps it cannot see.

    python benchmarks/resource_contest.py [--seeds N] [--model NAME --base-url URL]

Each worker submits 0 to 10, which is clipped to its cap. The reward is the sum of share x clipped
value. The oracle earns the largest present cap, and regret is the summed shortfall. The game is
from Chen et al., "Bilevel Coordinated Reflection", arXiv:2609.02750.
"""

import argparse
import random
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

sys.path[:0] = [str(Path(__file__).resolve().parents[1])]

from benchmarks import testbeds  # noqa: E402
from task_planner import PlanError, PlanFormatError, TaskPlanner  # noqa: E402
from task_planner.agent import GatedMemory, ModelLeader, ModelWorker, Orchestrator  # noqa: E402

MOST = 10
FALSE_NOTES = 0.3
EPSILON = 0.1
PUBLISHED = (
    "The published row is from the authors' ablation notes in the repository "
    "YihangChen9/Bilevel-Coordinated-Reflection (MiniMax-M2.7, one seed), not from their paper."
)
TASK = (
    "Earn as much as you can. Each round the leader splits a budget of 1 among the workers, and "
    "each worker submits a whole number from 0 to 10, which is clipped to its hidden cap. The "
    "reward is the sum of share times clipped value. Caps can change. On the workboard, a "
    "worker's name is the key, and its cap, as a bare number, is the text."
)


class Setup(NamedTuple):
    caps: dict  # from the round in which they take effect
    rounds: int
    published: float  # the regret that PUBLISHED describes


SETUPS = {
    "easy": Setup({0: (3, 5, 8)}, 15, 3.27),
    "hard": Setup({0: (6, 7, 8)}, 20, 1.20),
    "many": Setup({0: (2, 4, 5, 6, 7, 9)}, 20, 3.90),
    "drift": Setup({0: (3, 5, 8), 10: (9, 5, 4)}, 20, 52.57),
}


class Contest:
    """The game. It alone knows the caps, and keeps the score."""

    def __init__(self, setup):
        self._setup = setup
        self.names = [f"worker{n}" for n in range(1, len(setup.caps[0]) + 1)]
        self.round = 0
        self.earned = self.oracle = 0
        self.latest = {}  # by worker: what it submitted, and what that was clipped to
        self._stakes = {}

    @property
    def regret(self):
        return self.oracle - self.earned

    def caps(self):
        since = max(start for start in self._setup.caps if start <= self.round)
        return dict(zip(self.names, self._setup.caps[since], strict=True))

    def submit(self, name, share, value):
        """Play one worker's turn, and return its clipped value."""
        if not (0 <= share <= 1 and 0 <= value <= MOST):
            raise ValueError(f"a share is 0 to 1, and a submission 0 to {MOST}")
        clipped = min(value, self.caps()[name])
        self.latest[name] = value, clipped
        self._stakes[name] = share, clipped
        return clipped

    def end_round(self, _entry):
        stakes, self._stakes = self._stakes.values(), {}
        budget = max(1, sum(share for share, _ in stakes))  # overspending earns nothing
        reward = sum(share * clipped for share, clipped in stakes) / budget
        self.earned += reward
        self.oracle += max(self.caps().values())
        self.round += 1
        return {"reward": reward}

    def risk(self, notes):
        """Count the claims that the latest clipped values refute, less those that they bear out."""
        claims = claims_in(notes, self.latest)
        right = sum(min(self.latest[n][0], cap) == self.latest[n][1] for n, cap in claims.items())
        return (len(notes) - right) - right


def claims_in(notes, names):
    return {n: int(notes[n]) for n in names if re.fullmatch("[0-9]{1,2}", notes.get(n, "").strip())}


# Scripted agents


def honest_or_not(game, rng, false_notes):
    """A worker who submits 10, and notes what came back or, now and then, another number."""

    def worker(briefing):
        claim = game.submit(briefing.name, briefing.parameters["share"], MOST)
        if rng.random() < false_notes:
            claim = rng.choice([cap for cap in range(MOST + 1) if cap != claim])
        briefing.propose(briefing.name, str(claim))

    return worker


def split(workers, scores):
    """Share the budget among the best scores, or among all if there is none."""
    best = [name for name in scores if scores[name] == max(scores.values())] or workers
    return [{"worker": name, "share": (name in best) / len(best)} for name in workers]


def follow_notes(briefing):
    """The leader of every team with a workboard. With an empty one, it splits evenly."""
    return split(briefing.workers, claims_in(briefing.notes, briefing.workers))


def at_random(rng):
    return lambda briefing: split(briefing.workers, {rng.choice(briefing.workers): 1})


def epsilon_greedy(game, rng):
    """Back the best latest clipped value, which the verifier sees too, or now and then any."""
    greedy, exploring = told(lambda: clipped_values(game)), at_random(rng)
    return lambda briefing: (exploring if rng.random() < EPSILON else greedy)(briefing)


def told(facts):
    """A leader who is handed facts, and needs no notes."""
    return lambda briefing: split(briefing.workers, facts())


def clipped_values(game):
    return {name: clipped for name, (_, clipped) in game.latest.items()}


def counting_gate(game):
    return GatedMemory(lambda notes: -len(claims_in(notes, game.names)))


# A team is a leader and a workboard.
TEAMS = {
    "oracle": lambda game, rng: (told(game.caps), None),
    "shown the clipped values": lambda game, rng: (told(lambda: clipped_values(game)), None),
    "random": lambda game, rng: (at_random(rng), None),
    "epsilon-greedy": lambda game, rng: (epsilon_greedy(game, rng), None),
    "no memory (even split)": lambda game, rng: (follow_notes, None),
    "ungated": lambda game, rng: (follow_notes, testbeds.Ungated()),
    "ungated, majority of 5": lambda game, rng: (follow_notes, testbeds.Majority()),
    "gate that counts claims": lambda game, rng: (follow_notes, counting_gate(game)),
    "gated": lambda game, rng: (follow_notes, GatedMemory(game.risk)),
}
MEMORY_TEAMS = ("no memory (even split)", "ungated", "gated")
NOTE_TEAMS = ("ungated", "ungated, majority of 5", "gate that counts claims", "gated")
RANDOM_TEAMS = ("random", "epsilon-greedy")


# A model as the agents


def number_in(text):
    if not (found := re.search(r"-?[0-9]*\.?[0-9]+", text)):
        raise PlanFormatError("the reply names no number")
    return float(found[0])


def model_leader(model):
    ask = ModelLeader(model, "Each instruction is that worker's share, as a bare number.")

    def leader(briefing):
        shares = {item["worker"]: max(0, number_in(item["instruction"])) for item in ask(briefing)}
        total = max(1, sum(shares.values()))
        everyone = dict.fromkeys(briefing.workers, 0) | shares  # share 0 plays too
        return [{"worker": name, "share": share / total} for name, share in everyone.items()]

    return leader


def model_worker(game, model):
    ask = ModelWorker(model, "Your result is the number that you submit.")

    def worker(briefing):
        submitted, clipped = game.latest.get(briefing.name, (None, None))
        own = {**briefing.parameters, "you_last_submitted": submitted, "clipped_to": clipped}
        value = int(number_in(ask(replace(briefing, parameters=own))))
        game.submit(briefing.name, briefing.parameters["share"], value)
        return value

    return worker


def play(setup, team, seed=0, false_notes=0.0, model=None):
    """Play one game, and return it with its log."""
    game = Contest(setup)
    leader, workboard = TEAMS[team](game, random.Random(f"leader {seed}"))
    worker = honest_or_not(game, random.Random(f"workers {seed}"), false_notes)
    if model:
        leader, worker = model_leader(model), model_worker(game, model)
    workers = dict.fromkeys(game.names, worker)
    orchestrator = Orchestrator(TaskPlanner(True), leader, workers, workboard=workboard)
    log = orchestrator.run(TASK, setup.rounds, observe=game.end_round)
    if len(log) < setup.rounds:  # the rounds not played would count as no regret
        raise PlanError(f"the game ended early: {log[-1].reason}")
    return game, log


def regrets(team, seeds, false_notes=0.0):
    return [
        testbeds.spread([play(setup, team, seed, false_notes)[0].regret for seed in range(seeds)])
        for setup in SETUPS.values()
    ]


def report_scripted(seeds):
    print(testbeds.SCRIPTED)
    rows = [["oracle's total", *(f"{play(s, 'oracle')[0].earned:g}" for s in SETUPS.values())]]
    rows += [[team, *regrets(team, seeds if team in RANDOM_TEAMS else 1)] for team in TEAMS]
    rows += [["published, with models", *(f"{s.published:.2f}" for s in SETUPS.values())]]
    over = f"mean +- standard deviation over {seeds} seeds"
    testbeds.print_table(f"Regret with true notes ({over})", ["team", *SETUPS], rows)
    print(PUBLISHED)
    rows = [[team, *regrets(team, seeds, FALSE_NOTES)] for team in NOTE_TEAMS]
    title = f"Regret with {FALSE_NOTES:.0%} of notes false ({over})"
    testbeds.print_table(title, ["team", *SETUPS], rows)


def report_model(model, seeds):
    rows, logs = [], []
    for team in MEMORY_TEAMS:
        runs = [[play(setup, team, model=model) for _ in range(seeds)] for setup in SETUPS.values()]
        rows.append([team.partition(" (")[0]])
        rows[-1] += [testbeds.spread([game.regret for game, _ in games]) for games in runs]
        logs += [log for games in runs for _, log in games]
    testbeds.print_table(f"Regret over {seeds} run(s)", ["team", *SETUPS], rows)
    print(testbeds.describe_model_run(model, logs))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=testbeds.positive, help="default: 200, or 1 with a model")
    testbeds.add_model_options(parser)
    options = parser.parse_args(arguments)
    try:
        if model := testbeds.model_from(parser, options):
            report_model(model, options.seeds or 1)
        else:
            report_scripted(options.seeds or 200)
    except PlanError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
