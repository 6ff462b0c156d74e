import argparse
import io
import json
import math
import os
import unittest
from contextlib import redirect_stderr, redirect_stdout
from statistics import fmean
from unittest import mock

from benchmarks import resource_contest, testbeds
from benchmarks.resource_contest import SETUPS

from .loopback import completion, serve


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
        self.assertRegex(output, "ablation notes .*MiniMax-M2.7, one seed.*not from their paper")

    def test_epsilon_greedy_knows_what_the_verifier_knows(self):
        with mock.patch.object(resource_contest, "EPSILON", 0):
            for setup in SETUPS:
                self.assertAlmostEqual(regret(setup, "epsilon-greedy"), regret(setup, "gated"))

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


class SharedTest(unittest.TestCase):
    def test_a_vote_outlasts_a_false_note_and_follows_a_change(self):
        memory, held = testbeds.Majority(), ""
        for text in "aaabaabbb":
            memory.propose("key", text)
            held += memory.notes["key"]
        self.assertEqual(held, "aaaaaaabb")

    def test_the_fit_tells_a_geometric_fall_from_a_power_law(self):
        rounds = range(50, 1000, 100)
        half_life, geometric, _, polynomial = testbeds.fit_decay(
            rounds, [3 * 0.5 ** (at / 200) for at in rounds]
        )
        self.assertAlmostEqual(half_life, 200)
        self.assertGreater(geometric, polynomial)
        _, geometric, power, polynomial = testbeds.fit_decay(rounds, [at**-0.5 for at in rounds])
        self.assertAlmostEqual(power, 0.5)
        self.assertGreater(polynomial, geometric)

    def test_too_little_risk_gives_no_fit(self):
        self.assertTrue(all(map(math.isnan, testbeds.fit_decay([1, 2, 3], [1, 0, 0]))))
