import argparse
import io
import json
import os
import re
import unittest
from contextlib import redirect_stderr, redirect_stdout
from itertools import product
from statistics import fmean
from unittest import mock

from benchmarks import kitchen, resource_contest, testbeds
from benchmarks.kitchen_game import LAYOUTS, MOVES, Kitchen
from benchmarks.resource_contest import SETUPS

from .loopback import completion, serve

ALONE = "#P#\nO1D\n#S#\n###\n#2#"


def regret(setup, team, seed=0, false_notes=0.0):
    return resource_contest.play(SETUPS[setup], team, seed, false_notes)[0].regret


def printed(main, *arguments):
    with redirect_stdout(io.StringIO()) as output:
        main(list(arguments))
    return output.getvalue()


def model_options(test, leader, worker):
    """Start a loopback server whose replies are functions of what the agent is shown."""

    def answer(handler):
        shown = json.loads(handler.server.requests[-1].body["messages"][1]["content"])
        handler.answer(200, completion(json.dumps((worker if "you" in shown else leader)(shown))))

    environment = mock.patch.dict(os.environ, OPENAI_API_KEY="")
    environment.start()
    test.addCleanup(environment.stop)
    return "--model", "stand-in", "--base-url", serve(test, answer).url


class ContestTest(unittest.TestCase):
    def test_the_oracles_totals(self):
        totals = [resource_contest.play(setup, "oracle")[0].earned for setup in SETUPS.values()]
        self.assertEqual(totals, [120, 160, 180, 170])

    def test_gated_agents_lose_only_the_rounds_that_they_cannot_foresee(self):
        first_round = {"easy": 8 - 16 / 3, "hard": 1, "many": 3.5, "drift": 8 - 16 / 3 + 5}
        for setup, expected in first_round.items():
            self.assertAlmostEqual(regret(setup, "gated"), expected)

    def test_a_gate_that_counts_claims_misses_the_drift(self):
        self.assertAlmostEqual(regret("drift", "gate that counts claims"), 8 - 16 / 3 + 50)

    def test_false_notes_mislead_the_ungated(self):
        gated, ungated = (
            fmean(regret("many", team, seed, 0.3) for seed in range(5))
            for team in ("gated", "ungated")
        )
        self.assertLess(3 * gated, ungated)

    def test_caps_reach_the_leader_only_through_notes(self):
        _, log = resource_contest.play(SETUPS["easy"], "no memory (even split)")
        self.assertEqual({row["result"] for entry in log for row in entry.results}, {None})
        self.assertAlmostEqual(regret("easy", "no memory (even split)"), 40)

    def test_the_command_prints_every_team(self):
        output = printed(resource_contest.main, "--seeds", "1")
        for team in resource_contest.TEAMS:
            self.assertIn(f"\n{team} ", output)

    def test_a_model_can_play(self):
        def leader(shown):
            notes = shown["workboard"] or {"worker1": "0"}
            return {"assignments": [{"worker": max(notes, key=notes.get), "instruction": "1.0"}]}

        def worker(shown):
            cap = shown["assignment"]["clipped_to"]
            notes = [{"key": shown["you"], "text": str(cap)}] if cap else []
            return {"result": "10", "notes": notes}

        with mock.patch.dict(SETUPS, {"easy": SETUPS["easy"]._replace(rounds=4)}, clear=True):
            output = printed(resource_contest.main, *model_options(self, leader, worker))
        self.assertRegex(output, r"no memory +20.00\nungated +10.00\ngated +10.00\n.*48 replies")

    def test_a_model_needs_its_server_named(self):
        with redirect_stderr(io.StringIO()) as errors, self.assertRaises(SystemExit):
            testbeds.model_from(argparse.ArgumentParser(), mock.Mock(model="any", base_url=None))
        self.assertIn("--base-url", errors.getvalue())


class KitchenTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.kitchens = [Kitchen(layout) for layout in LAYOUTS.values()]

    def test_a_distance_that_can_be_counted(self):
        # The first cook alone: 3 x (onion, pot), 3 to cook while it gets a dish, then serving.
        room = Kitchen(ALONE)
        self.assertEqual(room.distance[room.start], 6 + 3 + 1)

    def test_every_distance_is_one_more_than_after_the_best_step(self):
        for room in self.kitchens:
            for state in list(room.distance)[::7]:
                best = min(room.steps_to_delivery(state, m) for m in product(MOVES, repeat=2))
                self.assertEqual(room.distance[state], best)

    def test_the_hand_over_is_forced(self):
        self.assertRaisesRegex(
            ValueError, "no soup", Kitchen, LAYOUTS["hand-over"].replace("C", "#")
        )

    def test_the_oracle_delivers_exactly_when_the_table_says(self):
        for room in self.kitchens:
            steps = room.distance[room.start]
            counts = [kitchen.play(room, "oracle", n)[0] for n in (steps - 1, steps)]
            self.assertEqual(counts, [0, 1])

    def test_cooks_without_memory_are_competent(self):
        for room in self.kitchens:
            oracle = kitchen.play(room, "oracle", 60)[0]
            self.assertGreaterEqual(kitchen.play(room, "no memory", 60)[0], max(2, oracle - 1))

    def test_the_gate_helps_cooks_who_slip(self):
        for room in self.kitchens:
            served = {team: kitchen.play(room, team, 200, 0, 0.3)[0] for team in kitchen.MEMORIES}
            self.assertGreater(served.pop("gated"), max(served.values()))

    def test_a_model_can_play(self):
        def leader(shown):
            return {"assignments": [{"worker": "cook1", "instruction": "Get onion."}]}

        def worker(shown):
            cues = {"holds soup": "south", "holds (onion|dish)": "north", "3 onions": "east"}
            seen = shown["task"].splitlines()[-1]
            return {"result": next((cues[cue] for cue in cues if re.search(cue, seen)), "west")}

        with mock.patch.dict(LAYOUTS, {"alone": ALONE}, clear=True):
            output = printed(kitchen.main, "--steps", "10", *model_options(self, leader, worker))
        self.assertRegex(output, r"oracle +1\n(.* 1.00\n){3}.*90 replies.* 0 of 30 rounds")
