"""What the scripted leader and cooks of the kitchen work out.

They see the whole room and know the ways through it. They never see the distance to a delivery.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from benchmarks.kitchen_game import NEVER, STEPS, SUPPLIES


class Job(NamedTuple):
    verb: str = "rest"  # or "use", or "wait at"
    tile: tuple = ()


def choices(kitchen):
    """Return what a strategy decides, and its options. The first are a beginner's."""
    return {
        "pots": ["one", "both"][: len(kitchen.find("P"))],
        "dishes": ["late", "early"],
        "recipe": [" ".join(order) for order in sorted(kitchen.orders)],
    }


def needs_of(kitchen, view, strategy):
    """Return (thing, pot) for what the pots take next, by urgency. An empty hand lights one."""
    recipe, ranked = Counter(strategy["recipe"].split()), []
    by_progress = sorted(view.pots.items(), key=lambda p: (not p[1].makes, -len(p[1].ingredients)))
    for tile, pot in by_progress[: 1 if strategy["pots"] == "one" else None]:
        held = Counter(pot.ingredients)
        if pot.makes:
            rank = 3 if pot.left and strategy["dishes"] == "late" else 1
            ranked.append((rank, pot.left, "dish", tile))
        elif held < recipe:
            ranked += [(2, 0, thing, tile) for thing in (recipe - held).elements()]
        else:
            ranked.append((0, 0, "", tile))
    return [need[2:] for need in sorted(ranked, key=lambda need: need[:2])]


class Rota:
    """The leader's work for one step: `jobs` has each cook's job, the more urgent first."""

    def __init__(self, kitchen, view, strategy):
        self.kitchen, self.view, self.jobs = kitchen, view, {}
        needs = needs_of(kitchen, view, strategy)
        chefs = [cook for cook in (0, 1) if self._nearest(cook, kitchen.find("P"))]
        for cook in chefs:
            if view.hands[cook] in ("soup", "waste"):
                self._send([cook], kitchen.find("S"))
        open_needs = [need for need in needs if not self._bring(chefs, *need)]
        for thing, pot in open_needs:
            idle = [cook for cook in chefs if not view.hands[cook]]
            self._send(idle, self._sources(thing) if thing else [pot])
        for cook in chefs:
            if view.hands[cook] and open_needs:
                self._put_down(cook)
        for cook in {0, 1}.difference(chefs):
            self._supply(cook, [thing for thing, _ in open_needs if thing])
        resting = {cook: Job() for cook in (0, 1) if cook not in self.jobs}
        self.jobs = dict(sorted(self.jobs.items(), key=lambda job: job[1].verb != "use")) | resting

    def _nearest(self, cook, tiles):
        ways = [(self.kitchen.steps_to_face(cook, t)[self.view.pose], cook, t) for t in tiles]
        return min((way for way in ways if way[0] < NEVER), default=None)

    def _send(self, cooks, tiles, verb="use"):
        """Give the job to the nearest of these cooks who has none, and tell whether one had not."""
        ways = [self._nearest(cook, tiles) for cook in cooks if cook not in self.jobs]
        if way := min(filter(None, ways), default=None):
            self.jobs[way[1]] = Job(verb, way[2])
        return bool(way)

    def _bring(self, cooks, thing, pot):
        holders = [cook for cook in cooks if self.view.hands[cook] == thing]
        return self._send(holders, [pot], "wait at" if self.view.pots[pot].left else "use")

    def _holding(self, thing):
        return [t for t in self.kitchen.hand_overs if self.view.counters.get(t, "") == thing]

    def _dispensers(self, thing):
        return [
            tile for kind in SUPPLIES if SUPPLIES[kind] == thing for tile in self.kitchen.find(kind)
        ]

    def _sources(self, thing):
        return self._dispensers(thing) + self._holding(thing)

    def _put_down(self, cook):
        taken = {*self.view.counters, *self.kitchen.hand_overs}
        if not self._send([cook], [tile for tile in self.kitchen.find("X") if tile not in taken]):
            self._send([cook], self._holding(""))

    def _supply(self, cook, things):
        """Direct a cook who reaches no pot: it stocks the hand-over counters."""
        stock = Counter(self.view.counters.get(tile, "") for tile in self.kitchen.hand_overs)
        wanted, hand = list(Counter(things) - stock), self.view.hands[cook]
        if not stock[""] and wanted and not any(stock[thing] for thing in things):
            self._put_down(cook) if hand else self._send([cook], self.kitchen.hand_overs)
        elif hand in wanted:
            self._send([cook], self._holding(""))
        elif wanted:
            self._put_down(cook) if hand else self._send([cook], self._dispensers(wanted[0]))


def work_out(kitchen, pose, jobs):
    """Return both cooks' moves. The first of `jobs` gets its shortest way, and the other yields."""
    cost = np.zeros(kitchen.leads.shape[1:], int)
    for cook, job in jobs.items():
        if job.tile:
            cost = cost * (NEVER + 1) + kitchen.steps_to_face(cook, job.tile)[kitchen.leads[pose]]
    moves = [list(STEPS)[step] for step in divmod(cost.argmin(), len(STEPS))]  # on a tie, "stay"
    return [
        "interact" if move == "stay" and jobs[cook] == ("use", kitchen.faced[cook][pose]) else move
        for cook, move in enumerate(moves)
    ]
