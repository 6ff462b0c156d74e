"""Overcooked: a leader hands out jobs, two cooks find the moves, and both learn.

    pip install -r benchmarks/kitchen-requirements.txt
    python benchmarks/kitchen.py [--seeds N] [--plot FILE] [--model NAME --base-url URL]

Every team but the oracle and the random one has the same leader and the same cooks, who see the
same things. A cook works out a move, which with some chance is a slip, and proposes it as the note
for its situation. It plays the workboard's note for that situation if there is one, and else that
move. The leader tries one change of strategy in an episode, and proposes it if more was delivered
than in the one before; it slips as often. So the teams differ only in which notes they keep. The
gate judges a note after its step was played, so the verifier never chooses the present move.
"""

import argparse
import math
import random
import re
import sys
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import fmean

sys.path[:0] = [str(Path(__file__).resolve().parents[1])]

from benchmarks import kitchen_report, testbeds  # noqa: E402
from benchmarks.kitchen_game import LAYOUTS, MOVES, STEPS, Kitchen  # noqa: E402
from benchmarks.kitchen_team import Job, Rota, choices, work_out  # noqa: E402
from task_planner import PlanError, PlanFormatError, TaskPlanner  # noqa: E402
from task_planner.agent import GatedMemory, ModelLeader, ModelWorker, Orchestrator  # noqa: E402

COOKS = ("cook1", "cook2")
SLIPS = (0.1, 0.3)
NEAR = 2  # a partner who is further away cannot collide in the next step
TASK = (
    "Deliver as many ordered soups as you can in Overcooked. A cook steps north, south, east or "
    "west, which also turns it, or stays, or interacts with the tile that it faces. O, T and D "
    "give onions, tomatoes and dishes. A pot P takes up to three ingredients, is lit by an empty "
    "hand, and when it is ready fills a dish. S takes the soup. A counter X holds one thing. If "
    "the cooks collide, neither moves."
)


def gate(verifier):
    return GatedMemory(verifier, max_notes=10_000)


# For each team, how its workboard and its strategy are made from their verifiers.
MEMORIES = {
    "no memory": (None, None),
    "ungated": (lambda _: testbeds.Ungated(),) * 2,
    "majority vote": (lambda _: testbeds.Majority(),) * 2,
    "gated, no strategy": (gate, None),
    "gated": (gate, gate),
}


class Shift:
    """One team's episodes. The cooks choose their moves, and `end_round` plays them together."""

    def __init__(self, kitchen, team):
        self.kitchen = kitchen
        self.workboard, self.strategy = (
            make and make(verifier)
            for make, verifier in zip(
                MEMORIES.get(team, (None, None)), (self.risk, self.strategy_risk), strict=True
            )
        )
        self.delivered = []  # in each episode
        self.states = []  # before each round
        self.excess = []  # for each round: the gate's risk, less the least that it could be
        self.logs = []
        self.in_force = {}  # the strategy of this episode, which its leader sets
        self._results = defaultdict(list)  # by strategy

    def begin(self):
        self.delivered.append(0)
        self._enter(self.kitchen.start())

    def _enter(self, state):
        self.state, self.view = state, self.kitchen.view(state)
        self.moves, self._situations = {}, {}

    def situation(self, name, job):
        """Return what a cook can tell of its situation, which is the key of its note."""
        cook, pose = COOKS.index(name), self.kitchen.poses[self.view.pose]
        (here, facing), (there, _) = pose[cook], pose[1 - cook]
        partner = there if math.dist(here, there) <= NEAR else "away"
        self._situations[name] = f"{name} at {here} facing {facing}, partner {partner}: {job}"
        return self._situations[name]

    def end_round(self, _entry):
        self.states.append(self.state)
        self._evidence = (
            self._situations,
            cache(partial(self.kitchen.steps_to_delivery, self.state)),
        )
        moves = [self.moves.get(name, "stay") for name in COOKS]
        state, delivered = self.kitchen.step(self.state, moves)
        self.delivered[-1] += delivered
        self._enter(state)
        return {"delivered": self.delivered[-1]}

    def risk(self, notes):
        """The joint steps to a delivery, had the cooks played the last round by the notes alone."""
        situations, steps_to_delivery = self._evidence
        moves = (notes.get(situations.get(name)) for name in COOKS)
        return steps_to_delivery(tuple(move if move in MOVES else "stay" for move in moves))

    def read_log(self):
        """Take the last round's first risk from the gate's log, which keeps only the latest."""
        if decisions := getattr(self.workboard, "decisions", None):
            risk, least = decisions[0].before, self.kitchen.distance(self.states[-1])
            self.excess.append(max(0, risk - least))  # a step can beat a distance that is not exact
            decisions.clear()

    def strategy_of(self, notes):
        options = choices(self.kitchen).items()
        return {key: notes[key] if notes.get(key) in some else some[0] for key, some in options}

    def end_episode(self):
        self._results[frozenset(self.in_force.items())].append(self.delivered[-1])

    def strategy_risk(self, notes):
        """The fewer were delivered in the episodes under this strategy, the higher."""
        return -fmean(self._results.get(frozenset(self.strategy_of(notes).items()), [0]))


# Scripted agents


def assignments(shift):
    jobs = Rota(shift.kitchen, shift.view, shift.in_force).jobs
    rota = [[cook, job.verb, *job.tile] for cook, job in jobs.items()]
    return [{"worker": name, "rota": rota} for name in COOKS]


def scripted_leader(shift, rng, slips, episodes):
    """Try one change of strategy in each episode but the first and the last."""
    changes = [{key: one} for key, some in choices(shift.kitchen).items() for one in some[1:]]
    trials = [{}, *rng.sample(changes, len(changes))][: episodes - 1]

    def leader(briefing):
        shift.read_log()
        trial = dict(*trials[len(shift.delivered) - 1 :][:1])
        shift.in_force = shift.strategy_of(briefing.strategy | trial)
        if briefing.rounds_left:
            return assignments(shift)
        shift.end_episode()
        for key, text in trial.items():
            if (shift.delivered[-1] > shift.delivered[-2]) != (rng.random() < slips):
                briefing.propose(key, text)
        return []

    return leader


def worked_out(shift, briefing):
    jobs = {cook: Job(verb, tuple(tile)) for cook, verb, *tile in briefing.parameters["rota"]}
    return jobs, work_out(shift.kitchen, shift.view.pose, jobs)


def scripted_cook(shift, rng, slips):
    def cook(briefing):
        index = COOKS.index(briefing.name)
        jobs, moves = worked_out(shift, briefing)
        move = moves[index]
        if rng.random() < slips:
            move = rng.choice([other for other in MOVES if other != move])
        situation = shift.situation(briefing.name, "{} {}".format(*jobs[index]))
        briefing.propose(situation, move)
        shift.moves[briefing.name] = briefing.notes.get(situation, move)

    return cook


def random_cook(shift, rng):
    return lambda briefing: shift.moves.update({briefing.name: rng.choice(list(MOVES))})


def oracle_cook(shift):
    """Play a joint move that is nearest to a delivery, and of those the nearest to the script."""

    def cook(briefing):
        if shift.moves:
            return
        kitchen, state, script = shift.kitchen, shift.state, worked_out(shift, briefing)[1]
        joint = sorted(product(MOVES, repeat=2), key=lambda m: sum(map(str.__ne__, m, script)))
        least = kitchen.distance(state)
        best = next((m for m in joint if kitchen.steps_to_delivery(state, m) <= least), script)
        shift.moves = dict(zip(COOKS, best, strict=True))

    return cook


# A model as the agents


def in_view(shift, briefing):
    kitchen, view = shift.kitchen, shift.view
    directions = {step: name for name, step in STEPS.items()}
    seen = [
        f"{name} is at {place}, faces {directions[facing]} and holds {hand or 'nothing'}."
        for name, (place, facing), hand in zip(
            COOKS, kitchen.poses[view.pose], view.hands, strict=True
        )
    ]
    for tile, pot in view.pots.items():
        holds = f"{pot.makes}, ready in {pot.left}" if pot.makes else " ".join(pot.ingredients)
        seen.append(f"The pot at {tile} holds {holds or 'nothing'}.")
    seen += [f"The counter at {tile} holds {thing}." for tile, thing in view.counters.items()]
    room = "\n".join(map("".join, kitchen.game.terrain_mtx))
    orders = f"Orders: {', '.join(choices(kitchen)['recipe'])}."
    task = f"{briefing.task} {orders}\n\n{room}\n\nAs (x, y) from 0: {' '.join(seen)}"
    return replace(briefing, task=task)


def model_leader(shift, model):
    ask = ModelLeader(
        model,
        "Give each cook a job in a few words. Follow your strategy notes, which may choose among "
        f"these, where the first holds otherwise: {choices(shift.kitchen)}.",
    )

    def leader(briefing):
        shift.in_force = shift.strategy_of(briefing.strategy)
        if not briefing.rounds_left:
            shift.end_episode()
        jobs = {item["worker"]: item["instruction"] for item in ask(in_view(shift, briefing))}
        return [{"worker": n, "job": j} for n, j in (dict.fromkeys(COOKS, "rest") | jobs).items()]

    return leader


def model_cook(shift, model):
    ask = ModelWorker(
        model,
        f"Your result is one move: {', '.join(MOVES)}. A note's key is your situation, exactly as "
        "it is given, and its text is the best move there.",
    )

    def cook(briefing):
        situation = shift.situation(briefing.name, briefing.parameters["job"])
        briefing = replace(briefing, parameters={**briefing.parameters, "situation": situation})
        if not (move := re.search("|".join(MOVES), ask(in_view(shift, briefing)).lower())):
            raise PlanFormatError(f"the reply names none of: {', '.join(MOVES)}")
        shift.moves[briefing.name] = move[0]
        return move[0]

    return cook


def run(shift, leader, cook, steps, episodes):
    orchestrator = Orchestrator(
        TaskPlanner(auto_approve=True),
        leader,
        dict.fromkeys(COOKS, cook),
        workboard=shift.workboard,
        strategy=shift.strategy,
    )
    for _ in range(episodes):
        shift.begin()
        shift.logs.append(orchestrator.run(TASK, steps, observe=shift.end_round))
        if len(shift.logs[-1]) < steps:
            raise PlanError(f"the game ended early: {shift.logs[-1][-1].reason}")
    return shift


def play(kitchen, team, steps, episodes=1, seed=0, slips=0.0, model=None):
    """Play a team of `MEMORIES`, or the random one, and return its shift."""
    shift, rng = Shift(kitchen, team), random.Random(f"cooks {seed}")
    if model:
        return run(shift, model_leader(shift, model), model_cook(shift, model), steps, episodes)
    leader = scripted_leader(shift, random.Random(f"leader {seed}"), slips, episodes)
    cook = random_cook(shift, rng) if team == "random" else scripted_cook(shift, rng, slips)
    return run(shift, leader, cook, steps, episodes)


def play_oracle(kitchen, steps):
    """Return the oracle's deliveries in an episode, under the strategy that suits it best."""
    options, most = choices(kitchen), 0
    for picks in product(*options.values()):
        shift = Shift(kitchen, "oracle")
        shift.in_force = dict(zip(options, picks, strict=True))
        run(shift, lambda _, shift=shift: assignments(shift), oracle_cook(shift), steps, 1)
        most = max(most, *shift.delivered)
    return most


def measure(layout, steps, episodes, seeds, model):
    kitchen = Kitchen(layout)
    result = kitchen_report.Result(play_oracle(kitchen, steps))
    teams = [("random", 0), *((team, slips) for slips in SLIPS for team in MEMORIES)]
    for team, slips in [(team, 0) for team in MEMORIES] if model else teams:
        for seed in range(seeds):
            shift = play(kitchen, team, steps, episodes, seed, slips, model)
            result.delivered[team, slips].append(shift.delivered)
            result.logs += shift.logs if model else []
            if team == "gated" and not model:
                result.excess[slips].append(shift.excess)
                result.agreed += map(kitchen.agrees, shift.states[::20])
    return result


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, usual in {"seeds": "4, or 1", "episodes": "5, or 1", "steps": "200, or 60"}.items():
        usual = f"default: {usual} with a model"
        parser.add_argument(f"--{name}", type=testbeds.positive, help=usual)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=LAYOUTS, metavar="NAME")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the results, as PNG or SVG")
    testbeds.add_model_options(parser)
    options = parser.parse_args(arguments)
    if options.plot and (options.model or not options.plot.parent.is_dir()):
        parser.error("--plot needs scripted agents, and a folder that exists")
    try:
        model = testbeds.model_from(parser, options)
        steps = options.steps or (60 if model else 200)
        episodes = options.episodes or (1 if model else 5)
        seeds = options.seeds or (1 if model else 4)
        results = {name: measure(name, steps, episodes, seeds, model) for name in options.layouts}
    except PlanError as error:
        sys.exit(str(error))
    kitchen_report.print_deliveries(results, f"{episodes} episodes of {steps} steps, {seeds} seeds")
    if model:
        print(testbeds.describe_model_run(model, [g for r in results.values() for g in r.logs]))
        return
    kitchen_report.print_gate(results)
    print(f"\n{testbeds.SCRIPTED}")
    if options.plot:
        kitchen_report.plot(results, options.plot)


if __name__ == "__main__":
    main()
