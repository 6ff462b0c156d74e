"""Kitchen: a leader hands out jobs, and two cooks find the moves.

    python benchmarks/kitchen.py [--seeds N] [--steps N] [--model NAME --base-url URL]

Every team but the oracle and the random one has the same leader and the same cooks. A cook works
out a move, which with some chance is a slip, and proposes it as the note for its situation. It
plays the workboard's note for that situation if there is one, and else that move. So the teams
differ only in which notes they keep. The gate judges a note after its step was played, so the
verifier never chooses the present move. The rules are in kitchen_game.py.
"""

import argparse
import random
import re
import sys
from collections import deque
from dataclasses import replace
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1])]

from benchmarks import kitchen_game, testbeds  # noqa: E402
from benchmarks.kitchen_game import FULL, LAYOUTS, MOVES, READY, Kitchen, beside  # noqa: E402
from task_planner import PlanError, PlanFormatError, TaskPlanner  # noqa: E402
from task_planner.agent import GatedMemory, ModelLeader, ModelWorker, Orchestrator  # noqa: E402

COOKS = ("cook1", "cook2")
SLIPS = (0.0, 0.1, 0.3)
MEMORIES = {
    "no memory": lambda shift: None,
    "ungated": lambda shift: testbeds.Ungated(),
    "gated": lambda shift: GatedMemory(shift.risk, max_notes=1000),
}
# The jobs, the most urgent first, and the fixtures at which each is done.
JOBS = {
    "serve": "S",
    "use pot": "P",
    "use counter": "C",
    "get onion": "O",
    "get dish": "D",
    "put back": "OD",
    "wait": "",
}
TASK = f"Serve as many soups as you can. {kitchen_game.__doc__.partition('.')[2].strip()}"


class Shift:
    """One game. The cooks choose their moves, and `end_round` plays them together."""

    def __init__(self, kitchen):
        self.kitchen, self.state = kitchen, kitchen.start
        self.delivered = 0
        self.moves, self._situations = {}, {}
        self._evidence = kitchen.start, {}

    def situation(self, name, job):
        """Return what a cook can tell of its situation, which is the key of its note."""
        cook, state = COOKS.index(name), self.state
        here, there = state.places[cook], state.places[1 - cook]
        near = next((move for move in MOVES if beside(here, move) == there), "away")
        self._situations[name] = f"{name} at {here}, to {job}, partner {near}"
        return self._situations[name]

    def end_round(self, _entry):
        self._evidence = self.state, self._situations
        moves = [self.moves.get(name, "stay") for name in COOKS]
        self.state, delivered = self.kitchen.step(self.state, moves)
        self.delivered += delivered
        self.moves, self._situations = {}, {}
        return {"delivered": self.delivered}

    def risk(self, notes):
        """The joint steps to a delivery, had the cooks played the last round by the notes alone."""
        state, situations = self._evidence
        moves = [notes.get(situations.get(name)) for name in COOKS]
        return self.kitchen.steps_to_delivery(state, [m if m in MOVES else "stay" for m in moves])


# Scripted agents. They see the room and all that is in it, and never the value table.


def route(kitchen, start, fixtures, blocked=None):
    """Return the first move of a shortest way to use one of the fixtures, or None."""
    seen, queue = {start, blocked}, deque([(start, None)])
    while queue:
        place, first = queue.popleft()
        for move in MOVES:
            target = beside(place, move)
            if kitchen.tiles.get(target, "#") in fixtures:
                return first or move
            if target in kitchen.floor and target not in seen:
                seen.add(target)
                queue.append((target, first or move))
    return None


def needs_of(state):
    """Return what the pot takes next, in order."""
    return ["onion"] * max(0, FULL - state.pot) + ["dish", "onion", "onion"]


def jobs_side_by_side(state):
    """Both cooks reach everything, so each takes one of the next two needs."""
    first, *_ = wanted = needs_of(state)[:2]
    jobs = {}
    for cook, hand in enumerate(state.hands):
        if hand == "soup":
            jobs[cook] = "serve"
        elif hand in wanted:
            wanted.remove(hand)
            jobs[cook] = "use pot" if hand == first else "wait"
        elif hand:
            jobs[cook] = "put back"
    return [jobs.get(cook) or f"get {wanted.pop(0)}" for cook in (0, 1)]


def jobs_across_a_counter(state):
    """The first cook has the supplies, and the second the pot."""
    (supplier, chef), counter, needs = state.hands, state.counter, needs_of(state)
    if chef == "soup":
        second = "serve"
    elif chef == needs[0]:
        second, needs = "use pot", needs[1:]
    else:
        second = "use counter" if chef or counter in ("", "soup", needs[0]) else "wait"
    if counter not in ("", "soup", needs[0]) or (counter and chef and second == "use counter"):
        return ["put back" if supplier else "use counter", second]  # clear the counter
    need = needs[counter == needs[0]]
    if not supplier:
        return [f"get {need}", second]
    return ["use counter" if supplier in (need, "soup") else "put back", second]


def scripted_leader(shift):
    kitchen = shift.kitchen
    together = route(kitchen, kitchen.start.places[0], "P")
    choose = jobs_side_by_side if together else jobs_across_a_counter

    def leader(_briefing):
        jobs = choose(shift.state)
        return [
            {"worker": name, "job": jobs[cook], "partners_job": jobs[1 - cook]}
            for cook, name in enumerate(COOKS)
        ]

    return leader


def work_out(kitchen, here, there, job, partners_job, rng):
    """Take the shortest way around the partner. If there is none, the earlier job goes first."""
    if move := route(kitchen, here, JOBS[job], blocked=there):
        return move
    fixtures, order = JOBS[partners_job], list(JOBS)
    in_the_way = route(kitchen, there, fixtures) and not route(kitchen, there, fixtures, here)
    free = [move for move in MOVES if beside(here, move) in kitchen.floor - {here, there}]
    if in_the_way and free and order.index(partners_job) <= order.index(job):
        return rng.choice(free)
    return route(kitchen, here, JOBS[job]) or "stay"


def scripted_cook(shift, rng, slips):
    def cook(briefing):
        index, places = COOKS.index(briefing.name), shift.state.places
        move = work_out(
            shift.kitchen, places[index], places[1 - index], **briefing.parameters, rng=rng
        )
        if rng.random() < slips:
            move = rng.choice([other for other in MOVES if other != move])
        situation = shift.situation(briefing.name, briefing.parameters["job"])
        briefing.propose(situation, move)
        shift.moves[briefing.name] = briefing.notes.get(situation, move)

    return cook


# A model as the agents


def in_view(shift, briefing):
    state = shift.state
    cooks = "; ".join(
        f"{name} is at {place} and holds {hand or 'nothing'}"
        for name, place, hand in zip(COOKS, state.places, state.hands, strict=True)
    )
    pot = "is ready" if state.pot == READY else f"holds {min(state.pot, FULL)} onions"
    seen = f"{cooks}. The pot {pot}. The counter holds {state.counter or 'nothing'}."
    task = f"{briefing.task}\n\n{shift.kitchen.layout}\n\nAs (row, column) from 0: {seen}"
    return replace(briefing, task=task)


def one_of(choices, text):
    if not (found := re.search("|".join(choices), text.lower())):
        raise PlanFormatError(f"the reply names none of: {', '.join(choices)}")
    return found[0]


def model_leader(shift, model):
    ask = ModelLeader(model, f"Each instruction is one of these jobs: {', '.join(JOBS)}.")

    def leader(briefing):
        jobs = {a["worker"]: one_of(JOBS, a["instruction"]) for a in ask(in_view(shift, briefing))}
        return [{"worker": n, "job": j} for n, j in (dict.fromkeys(COOKS, "wait") | jobs).items()]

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
        shift.moves[briefing.name] = one_of(MOVES, ask(in_view(shift, briefing)))
        return shift.moves[briefing.name]

    return cook


def play(kitchen, team, steps, seed=0, slips=0.0, model=None):
    """Play one shift, and return the deliveries and the log."""
    shift, rng = Shift(kitchen), random.Random(seed)
    leader, cook = scripted_leader(shift), scripted_cook(shift, rng, slips)
    if model:
        leader, cook = model_leader(shift, model), model_cook(shift, model)
    elif team == "random":
        cook = blind_cook(shift, [rng.choices(list(MOVES), k=2) for _ in range(steps)])
    elif team == "oracle":
        cook = blind_cook(shift, kitchen.best_play(steps))
    workboard = MEMORIES[team](shift) if team in MEMORIES else None
    cooks = dict.fromkeys(COOKS, cook)
    orchestrator = Orchestrator(TaskPlanner(True), leader, cooks, workboard=workboard)
    log = orchestrator.run(TASK, steps, observe=shift.end_round)
    return shift.delivered, log


def blind_cook(shift, joint_moves):
    def cook(briefing):
        shift.moves[briefing.name] = joint_moves[briefing.round][COOKS.index(briefing.name)]

    return cook


def report_scripted(kitchens, steps, seeds):
    def deliveries(team, seeds, slips=0.0):
        return [
            testbeds.spread([play(kitchen, team, steps, seed, slips)[0] for seed in range(seeds)])
            for kitchen in kitchens
        ]

    print(testbeds.SCRIPTED)
    rows = [["oracle", "", *deliveries("oracle", 1)], ["random", "", *deliveries("random", seeds)]]
    for slips in SLIPS:
        rows += [[team, f"{slips:.0%}", *deliveries(team, seeds, slips)] for team in MEMORIES]
    title = f"Deliveries in {steps} steps (mean +- standard deviation over {seeds} seeds)"
    testbeds.print_table(title, ["team", "slips", *LAYOUTS], rows)


def report_model(kitchens, steps, seeds, model):
    rows, logs = [["oracle", *(play(kitchen, "oracle", steps)[0] for kitchen in kitchens)]], []
    for team in MEMORIES:
        runs = [[play(k, team, steps, model=model) for _ in range(seeds)] for k in kitchens]
        rows.append([team, *(testbeds.spread([count for count, _ in shifts]) for shifts in runs)])
        logs += [log for shifts in runs for _, log in shifts]
    title = f"Deliveries in {steps} steps over {seeds} run(s)"
    testbeds.print_table(title, ["team", *LAYOUTS], rows)
    print(testbeds.describe_model_run(model, logs))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=testbeds.positive, help="default: 10, or 1 with a model")
    parser.add_argument("--steps", type=testbeds.positive, help="default: 400, or 60 with a model")
    testbeds.add_model_options(parser)
    options = parser.parse_args(arguments)
    try:
        model = testbeds.model_from(parser, options)
        kitchens = [Kitchen(layout) for layout in LAYOUTS.values()]
        if model:
            report_model(kitchens, options.steps or 60, options.seeds or 1, model)
        else:
            report_scripted(kitchens, options.steps or 400, options.seeds or 10)
    except PlanError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
