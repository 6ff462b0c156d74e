"""Overcooked, as `overcooked-ai` 1.1.0 plays it, and the joint steps to its next delivery.

Every step that is played or judged is the game's own. `interact` restates its rules for the table
of distances alone, and `Kitchen.agrees` checks that table against the game.
"""

from functools import cache
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
from overcooked_ai_py.mdp.overcooked_mdp import OvercookedGridworld, Recipe

LAYOUTS = (
    "cramped_room",
    "asymmetric_advantages",
    "centre_pots",
    "coordination_ring",
    "forced_coordination",
    "counter_circuit",
)
STEPS = {"stay": (0, 0), "north": (0, -1), "south": (0, 1), "east": (1, 0), "west": (-1, 0)}
MOVES = {**STEPS, "interact": "interact"}
SUPPLIES = {"O": "onion", "T": "tomato", "D": "dish"}
FULL = Recipe.MAX_NUM_INGREDIENTS
NEVER = 250  # the distance of what cannot be reached; a distance is one byte
MOST_HAND_OVERS = 3  # each one makes the table five times as large


class Pot(NamedTuple):
    ingredients: tuple = ()  # sorted, until it is lit
    makes: str = ""  # once it is lit: "soup", or "waste" if nobody ordered that
    left: int = 0  # steps until it is ready


class View(NamedTuple):
    """A state of the game, in plain values."""

    pose: int  # where both cooks stand and look, as an index into `Kitchen.poses`
    hands: tuple
    pots: dict  # by tile
    counters: dict  # by tile, those that hold something


def beside(place, step):
    return place[0] + step[0], place[1] + step[1]


class Kitchen:
    """One layout. A tile is (x, y), counted from the top left."""

    def __init__(self, layout):
        self.game = game = OvercookedGridworld.from_layout_name(layout)
        self.tiles = {tile: kind for kind, tiles in game.terrain_pos_dict.items() for tile in tiles}
        start = self.start()
        self.orders = {tuple(sorted(order.ingredients)) for order in start.all_orders}
        self.supplies = {thing for kind, thing in SUPPLIES.items() if self.find(kind)}
        self._times = {
            tuple(mix): Recipe(mix).time
            for count in range(1, FULL + 1)
            for mix in combinations_with_replacement(sorted(self.supplies - {"dish"}), count)
        }
        between = [tile for tile in self.find("X") if self._has_floor_across(tile)]
        self.hand_overs = between if len(between) <= MOST_HAND_OVERS else []
        self._explore(start.players_pos_and_or)
        self.steps_to_face = cache(self._steps_to_face)
        self._tables = {pot: Table(self, pot) for pot in self.find("P")}

    def find(self, kind):
        return self.game.terrain_pos_dict[kind]

    def start(self):
        Recipe.configure(self.game.recipe_config)  # the game keeps one set of recipes a process
        return self.game.get_standard_start_state()

    def step(self, state, moves):
        """Return the state after a joint step, and how many ordered soups it delivered."""
        after, info = self.game.get_state_transition(state, [MOVES[move] for move in moves])
        return after, sum(reward > 0 for reward in info["sparse_reward_by_agent"])

    def view(self, state):
        things = state.objects
        return View(
            self._numbers[state.players_pos_and_or],
            tuple(self._name(player.held_object) for player in state.players),
            {tile: self._pot(things.get(tile)) for tile in self.find("P")},
            {tile: self._name(things[tile]) for tile in things if self.tiles[tile] == "X"},
        )

    def distance(self, state):
        """Return the fewest joint steps to the next delivery, which comes from one of the pots."""
        view = self.view(state)
        return min(table.distance(view) for table in self._tables.values())

    def steps_to_delivery(self, state, moves):
        """Count the joint steps to the next delivery, if these moves come first."""
        after, delivered = self.step(state, moves)
        return 1 if delivered else min(NEVER, 1 + self.distance(after))

    def agrees(self, state):
        """Tell whether the distance is what the best of the game's own 36 joint steps leaves."""
        best = min(self.steps_to_delivery(state, moves) for moves in product(MOVES, repeat=2))
        return best == self.distance(state)

    def lit(self, mix):
        return Pot((), "soup" if mix in self.orders else "waste", self._times[mix])

    def pot_states(self):
        """Return all that a pot can hold, roughly the nearest to a delivery first."""
        longest = {pot.makes: pot.left for pot in sorted(map(self.lit, self._times))}
        soup, waste = (
            [Pot((), makes, left) for left in range(longest[makes] + 1)]
            for makes in ("soup", "waste")
        )
        return [*soup, *map(Pot, reversed(self._times)), Pot(), *waste]

    def _name(self, thing):
        if thing and thing.name == "soup":
            return self.lit(tuple(sorted(thing.ingredients))).makes
        return thing.name if thing else ""

    def _pot(self, soup):
        if soup and not soup.is_idle:
            return Pot((), self._name(soup), soup.cook_time_remaining)
        return Pot(tuple(sorted(soup.ingredients)) if soup else ())

    def _has_floor_across(self, tile):
        floor = {name: self.tiles.get(beside(tile, step)) == " " for name, step in STEPS.items()}
        return (floor["north"] and floor["south"]) or (floor["east"] and floor["west"])

    def _explore(self, first):
        """Number the poses, and ask the game where each joint step leads from each."""
        players = self.start().players
        self.poses, self._numbers, leads = [first], {first: 0}, []
        for pose in self.poses:  # it grows meanwhile
            for player, own in zip(players, pose, strict=True):
                player.update_pos_and_or(*own)
            for steps in product(STEPS.values(), repeat=2):
                moved = self.game.compute_new_positions_and_orientations(players, steps)
                after = tuple(zip(*moved, strict=True))
                if after not in self._numbers:
                    self._numbers[after] = len(self.poses)
                    self.poses.append(after)
                leads.append(self._numbers[after])
        self.leads = np.reshape(leads, (-1, len(STEPS), len(STEPS)))  # by pose, and each one's step
        self.faced = [[beside(*pose[cook]) for pose in self.poses] for cook in (0, 1)]

    def _steps_to_face(self, cook, tile):
        """Return, for each pose, the joint steps until the cook faces the tile."""
        steps = np.array([0 if faced == tile else NEVER for faced in self.faced[cook]])
        while ((fewer := steps[self.leads].min((1, 2)) + 1) < steps).any():
            steps = np.minimum(steps, fewer)
        return steps


def interact(kitchen, kind, hand, held):
    """Return what a hand and a tile hold after the one has used the other."""
    if kind in SUPPLIES:
        return hand or SUPPLIES[kind], held
    if kind == "S":
        return "" if hand in ("soup", "waste") else hand, held
    if kind == "X" and not (hand and held):
        return held, hand
    if kind == "P" and held.makes:
        return (held.makes, Pot()) if hand == "dish" and not held.left else (hand, held)
    if kind == "P" and not hand and held.ingredients:
        return hand, kitchen.lit(held.ingredients)
    if kind == "P" and hand in ("onion", "tomato") and len(held.ingredients) < FULL:
        return "", Pot(tuple(sorted([*held.ingredients, hand])))
    return hand, held


class Table:
    """The fewest joint steps to a delivery with one pot, for every pose and every load.

    A load is what the pot, both hands and the hand-over counters hold. Any other counter is taken
    for a bin that is never full, and any other pot for a wall.
    """

    def __init__(self, kitchen, pot):
        self._kitchen, self._pot = kitchen, pot
        things = ["", "soup", "waste", *sorted(kitchen.supplies)]
        axes = [kitchen.pot_states(), *[things] * (2 + len(kitchen.hand_overs))]
        self._axes = [{value: number for number, value in enumerate(axis)} for axis in axes]
        self._shape = [len(axis) for axis in axes]
        self._loads = np.indices(self._shape).reshape(len(axes), -1)
        self._steps = self._solve()

    def distance(self, view):
        counters = (view.counters.get(tile, "") for tile in self._kitchen.hand_overs)
        load = 0
        for axis, held in zip(
            self._axes, (view.pots[self._pot], *view.hands, *counters), strict=True
        ):
            load = load * len(axis) + axis[held]
        return self._steps.item(view.pose, load)

    def _after_use(self, cook, tile):
        """Return, for each load, the load after the cook has used the tile."""
        kitchen, kind = self._kitchen, self._kitchen.tiles[tile]
        places = {self._pot: 0} | {tile: at for at, tile in enumerate(kitchen.hand_overs, 3)}
        own, place, loads = 1 + cook, places.get(tile), self._loads.copy()
        hands = self._axes[own]
        if place is None:
            used = [interact(kitchen, kind.replace("P", " "), hand, "")[0] for hand in hands]
            loads[own] = np.array([hands[hand] for hand in used])[loads[own]]
        else:
            helds = self._axes[place]
            used = [[interact(kitchen, kind, hand, held) for held in helds] for hand in hands]
            rule = np.array([[(hands[hand], helds[held]) for hand, held in row] for row in used])
            loads[own], loads[place] = rule[loads[own], loads[place]].T
        return np.ravel_multi_index(loads, self._shape)

    def _after_cooking(self):
        pots, loads = self._axes[0], self._loads.copy()
        loads[0] = np.array([pots[p._replace(left=max(0, p.left - 1))] for p in pots])[loads[0]]
        return np.ravel_multi_index(loads, self._shape)

    def _solve(self):
        """Lower the distances until none falls, for one state of the pot at a time."""
        kitchen, count = self._kitchen, self._loads.shape[1]
        steps = np.full((len(kitchen.poses), count), NEVER, np.uint8)
        uses, faced = [], []
        for cook, tiles in enumerate(kitchen.faced):
            serving = np.array([kitchen.tiles[tile] == "S" for tile in tiles])
            steps[np.ix_(serving, self._loads[1 + cook] == self._axes[1]["soup"])] = 1
            distinct = sorted(set(tiles))
            uses.append(np.array([self._after_use(cook, tile) for tile in distinct]))
            faced.append(np.array([[distinct.index(tile)] for tile in tiles]))
        cooking, leads = self._after_cooking(), kitchen.leads
        rows = np.arange(len(steps))[:, None] * count
        falling = True
        while falling:
            falling = False
            for loads in np.arange(count).reshape(self._shape[0], -1):
                first, second = (uses[cook][faced[cook], loads] for cook in (0, 1))
                # Neither cook uses a tile, one does, or both do. Who does so stays in place.
                outcomes = [
                    (rows + cooking[loads], leads.reshape(len(steps), -1).T),
                    (rows + cooking[first], leads[:, 0, :].T),
                    (rows + cooking[second], leads[:, :, 0].T),
                    (rows + cooking[uses[1][faced[1], first]], leads[:, :1, 0].T),
                ]
                while _lower(steps[:, loads[0] : loads[-1] + 1], steps, outcomes):
                    falling = True
        return steps


def _lower(part, steps, outcomes):
    """Lower a part of `steps` to one more than its best outcome, and tell whether any fell."""
    best = np.minimum.reduce([steps.take(at).take(poses, 0).min(0) for at, poses in outcomes]) + 1
    fell = (best < part).any()
    np.minimum(part, best, out=part)
    return fell
