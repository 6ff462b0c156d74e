"""The kitchen against the real `overcooked-ai`, from benchmarks/kitchen-requirements.txt."""

import random
import tempfile
import unittest
from functools import cache
from importlib.util import find_spec
from itertools import product
from pathlib import Path

from tests.agent.test_testbeds import model_options, printed

if INSTALLED := find_spec("overcooked_ai_py"):
    from benchmarks import kitchen
    from benchmarks.kitchen_game import LAYOUTS, MOVES, Kitchen

    room = cache(Kitchen)


def search(layout, state, most):
    """Count the joint steps to a delivery by trying them all in the game itself."""
    states = [state]
    for count in range(1, most + 1):
        outcomes = [room(layout).step(s, m) for s in states for m in product(MOVES, repeat=2)]
        if any(delivered for _, delivered in outcomes):
            return count
        states = {repr(room(layout).view(after)): after for after, _ in outcomes}.values()
    return None


@unittest.skipUnless(INSTALLED, "needs overcooked-ai")
class Distance(unittest.TestCase):
    def test_it_is_what_a_search_of_the_game_finds(self):
        for layout in LAYOUTS:
            with self.subTest(layout):
                states = kitchen.play(room(layout), "no memory", 90).states
                state = next(state for state in states if room(layout).distance(state) == 3)
                self.assertEqual(search(layout, state, 3), 3)

    def test_it_agrees_with_the_game_while_the_other_counters_are_bare(self):
        for layout in LAYOUTS:
            with self.subTest(layout):
                here = room(layout)
                states = kitchen.play(here, "no memory", 100, episodes=3, slips=0.3).states
                bare = [s for s in states if {*here.view(s).counters} <= {*here.hand_overs}]
                for state in random.Random(0).sample(bare, 30):
                    self.assertTrue(here.agrees(state), state)

    def test_a_soup_on_another_counter_is_overlooked(self):
        here = room("cramped_room")
        states = kitchen.play(here, "no memory", 60).states
        state = next(state for state in states if "soup" in here.view(state).hands)
        cook = state.players[here.view(state).hands.index("soup")]
        state.add_object(cook.remove_object(), (1, 0))
        self.assertGreater(here.distance(state), 20)

    def test_the_oracle_delivers_exactly_when_it_says(self):
        for layout in LAYOUTS:
            with self.subTest(layout):
                here = room(layout)
                steps = here.distance(here.start())
                self.assertEqual([kitchen.play_oracle(here, n) for n in (steps - 1, steps)], [0, 1])


@unittest.skipUnless(INSTALLED, "needs overcooked-ai")
class Teams(unittest.TestCase):
    def test_cooks_who_never_slip_keep_delivering(self):
        for layout in LAYOUTS:
            with self.subTest(layout):
                self.assertGreaterEqual(*kitchen.play(room(layout), "no memory", 200).delivered, 2)

    def test_the_gate_helps_cooks_who_slip_and_its_risk_falls(self):
        gated, alone = (
            kitchen.play(room("forced_coordination"), team, 200, episodes=4, slips=0.3)
            for team in ("gated, no strategy", "no memory")
        )
        self.assertGreater(sum(gated.delivered), sum(alone.delivered))
        self.assertGreater(sum(gated.excess[:200]), sum(gated.excess[-200:]))

    def test_the_leader_keeps_a_strategy_that_delivered_more(self):
        gated, alone = (
            kitchen.play(room("asymmetric_advantages"), team, 200, episodes=4)
            for team in ("gated", "gated, no strategy")
        )
        self.assertEqual(gated.strategy.notes, {"pots": "both"})
        self.assertGreater(gated.delivered[-1], alone.delivered[-1])

    def test_the_command_reports_and_draws_every_team(self):
        with tempfile.TemporaryDirectory() as folder:
            plot = Path(folder, "plot.svg")
            size = "--layouts cramped_room --seeds 2 --episodes 2 --steps 40".split()
            output = printed(kitchen.main, *size, "--plot", str(plot))
            for team in "oracle", "random", "majority vote", *kitchen.MEMORIES:
                self.assertIn(f"\n{team} ", output)
                self.assertIn(f"<!-- {team} -->", plot.read_text("utf-8"))
        self.assertIn("half-life", output)

    def test_a_model_can_play(self):
        script = kitchen.play(room("cramped_room"), "no memory", 45)
        moves = [
            next(m for m in product(MOVES, repeat=2) if script.kitchen.step(now, m)[0] == after)
            for now, after in zip(script.states, [*script.states[1:], script.state], strict=True)
        ]

        def leader(_shown):
            return {"assignments": [{"worker": "cook1", "instruction": "Make soup."}]}

        def worker(shown):
            return {"result": moves[shown["round"]][kitchen.COOKS.index(shown["you"])].title()}

        size = "--layouts cramped_room --steps 45".split()
        output = printed(kitchen.main, *size, *model_options(self, leader, worker))
        self.assertRegex(output, r"oracle +1\n(.* 1.00\n){5}.* 0 of 225 rounds")
