"""An Overcooked-style kitchen for two cooks, and the exact distance to its next delivery.

A cook steps north, south, east or west, or stays. A step towards a fixture uses it. The first
cook moves first, and a step into the other one fails. In a layout, `1` and `2` are the cooks,
a space is floor and `#` is wall:

    O, D  onions and dishes: they fill an empty hand, and take back whatever a full one holds
    P     the pot: it takes three onions, cooks, and turns a dish into a soup
    C     a counter that holds one thing, to hand it over
    S     where soup is served
"""

import math
from collections import defaultdict, deque
from itertools import product
from typing import NamedTuple

LAYOUTS = {
    "cramped": """
##P##
O1  #
#  2D
##S##
""",
    "hand-over": """
###P#
O1#2#
# C #
D # S
#####
""",
}
MOVES = {"stay": (0, 0), "north": (-1, 0), "south": (1, 0), "east": (0, 1), "west": (0, -1)}
SUPPLIES = {"O": "onion", "D": "dish"}
FULL = 3  # onions
READY = FULL + 3  # the pot goes on counting, one for each step that it cooks


class State(NamedTuple):
    places: tuple  # for each cook, (row, column)
    hands: tuple  # for each cook, "", "onion", "dish" or "soup"
    pot: int = 0
    counter: str = ""


def beside(place, move):
    return place[0] + MOVES[move][0], place[1] + MOVES[move][1]


class Kitchen:
    """A layout, its rules, and `distance`: from each state, the joint steps to a delivery."""

    def __init__(self, layout):
        self.layout = layout.strip("\n")
        rows = enumerate(self.layout.splitlines())
        self.tiles = {(r, c): tile for r, row in rows for c, tile in enumerate(row)}
        marks = list(self.tiles.values())
        if any(marks.count(mark) != 1 for mark in "12P") or marks.count("C") > 1:
            raise ValueError("a layout has one 1, one 2, one P and at most one C")
        self.floor = {place for place, tile in self.tiles.items() if tile in " 12"}
        self.start = State(tuple(list(self.tiles)[marks.index(cook)] for cook in "12"), ("", ""))
        self._options = self._explore()
        self.distance = self._value_table()
        if self.start not in self.distance:
            raise ValueError("no soup can be served in this layout")

    def step(self, state, moves):
        """Return the state after a joint step, and how many soups it delivered."""
        places, hands, pot, counter = list(state.places), list(state.hands), *state[2:]
        pot += FULL <= pot < READY
        delivered = 0
        for cook, move in enumerate(moves):
            target, hand = beside(places[cook], move), hands[cook]
            tile = self.tiles.get(target)
            if target in self.floor and target not in places:
                places[cook] = target
            elif tile in SUPPLIES:
                hands[cook] = "" if hand else SUPPLIES[tile]
            elif tile == "C" and not (hand and counter):
                hands[cook], counter = counter, hand
            elif tile == "P" and hand == "onion" and pot < FULL:
                hands[cook], pot = "", pot + 1
            elif tile == "P" and hand == "dish" and pot == READY:
                hands[cook], pot = "soup", 0
            elif tile == "S" and hand == "soup":
                hands[cook], delivered = "", delivered + 1
        return State(tuple(places), tuple(hands), pot, counter), delivered

    def steps_to_delivery(self, state, moves):
        """Count the joint steps to the next delivery, if these moves come first."""
        after, delivered = self.step(state, moves)
        return 1 if delivered else 1 + self.distance.get(after, math.inf)

    def best_play(self, steps):
        """Return joint moves that deliver as many soups in that many steps as any can."""
        number = {state: n for n, state in enumerate(self._options)}
        edges = [
            [(number[after], delivered, moves) for (after, delivered), moves in outcomes.items()]
            for outcomes in self._options.values()
        ]
        most = [[0] * len(edges)]  # most[k][n]: the deliveries that k steps from state n can make
        while len(most) < steps:
            later = most[-1]
            most.append([max([later[n] + soups for n, soups, _ in out]) for out in edges])
        at, play = number[self.start], []
        for later in reversed(most):
            _, at, moves = max((later[n] + soups, n, moves) for n, soups, moves in edges[at])
            play.append(moves)
        return play

    def _explore(self):
        """Map each state that can be reached to its outcomes, and those to a joint move."""
        options, unseen = {}, [self.start]
        while unseen:
            if (state := unseen.pop()) not in options:
                options[state] = {self.step(state, m): m for m in product(MOVES, repeat=2)}
                unseen += [after for after, _ in options[state]]
        return options

    def _value_table(self):
        """Search breadth first, backwards from the states that can deliver at once."""
        sources, distance = defaultdict(list), {}
        for state, outcomes in self._options.items():
            for after, delivered in outcomes:
                sources[after].append(state)
                if delivered:
                    distance[state] = 1
        queue = deque(distance)
        while queue:
            state = queue.popleft()
            for source in sources[state]:
                if source not in distance:
                    distance[source] = distance[state] + 1
                    queue.append(source)
        return distance
