import random
import unittest

from task_planner.agent import Monitor, Signal, StateSummary, TrajectoryStep
from task_planner.errors import PlanFormatError

LOOK, EDIT = "cat cart.py", "sed -i s/a/b/ cart.py"


def say(thought):
    return ("", "give one command", thought)


def fired(steps, monitor=None, level=None):
    """Return (step number, rule) pairs. A step is an action or (action, observation[, thought])."""
    monitor = monitor or Monitor()
    found = []
    for index, step in enumerate(steps, 1):
        action, observation, thought = (*((step, "") if isinstance(step, str) else step), "")[:3]
        signals = monitor.observe(TrajectoryStep(index, thought, action, observation))
        found += [(index, signal.rule) for signal in signals if level in (None, signal.level)]
    return found


def stuck(steps, **settings):
    return fired(steps, Monitor(**settings), "stuck")


class AdviceTest(unittest.TestCase):
    def test_a_clean_run_has_no_signal(self):
        self.assertEqual(fired([LOOK, "pytest", EDIT, LOOK, "pytest", "submit"]), [])

    def test_each_seventh_step_in_one_phase(self):
        views = [(f"grep word{n} cart.py", "no match") for n in range(15)]
        self.assertEqual(fired(views, level="advice"), [(7, "long_phase"), (14, "long_phase")])
        self.assertEqual(fired([*views[:6], "pytest", *views[6:12]]), [])
        self.assertEqual(fired([f"python try{n}.py" for n in range(7)]), [(7, "long_phase")])

    def test_reading_something_new_is_progress(self):
        self.assertEqual(fired([f"cat {n}.py" for n in range(30)]), [])
        self.assertEqual(fired([(f"sed -n {n}p cart.py", f"x{n} = 1") for n in range(30)]), [])
        in_vain = [f"grep word{n} cart.py" for n in range(12)]
        self.assertEqual(fired([*in_vain[:6], "cat tax.py", *in_vain[6:]]), [(13, "long_phase")])

    def test_a_view_is_repeated_only_if_it_shows_the_same(self):
        self.assertEqual(fired([LOOK, "ls", LOOK]), [(3, "repeated_view")])
        self.assertEqual(fired([(LOOK, "one"), (LOOK, "two")]), [])

    def test_patch_before_looking(self):
        self.assertEqual(fired(["pytest", EDIT, f"{EDIT} b.py"]), [(2, "patch_before_looking")])
        self.assertEqual(fired([f"{LOOK} && {EDIT}"]), [])

    def test_submit_before_validating(self):
        rule = "submit_before_validating"
        self.assertEqual(fired([LOOK, EDIT, "submit", "submit"]), [(3, rule)])
        self.assertEqual(fired([LOOK, EDIT, "echo x > test_a.py", "finish"]), [(4, rule)])
        self.assertEqual(fired([LOOK, f"pytest; {EDIT}", "submit"]), [(3, rule)])
        self.assertEqual(fired([LOOK, f"{EDIT}; pytest", "submit"]), [])
        self.assertEqual(fired([LOOK, "submit"]), [])
        mention = "grep COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT log"
        self.assertEqual(fired([LOOK, EDIT, mention]), [])


class StuckTest(unittest.TestCase):
    def test_one_action_with_one_outcome_for_as_long_as_it_lasts(self):
        rule = "repeated_action"
        self.assertEqual(stuck(["make"] * 4 + ["ls", "make"]), [(3, rule), (4, rule)])

    def test_a_changing_outcome_is_progress_but_a_changing_time_is_not(self):
        self.assertEqual(stuck([("pytest", f"{n} failed") for n in range(9)]), [])
        timed = [("pytest", f"<A at 0x7f{n}> 1 failed in 0.{n}1s") for n in range(3)]
        self.assertEqual(stuck(timed), [(3, "repeated_action")])

    def test_the_same_test_between_different_edits_is_work(self):
        self.assertEqual(stuck([a for n in range(20) for a in (f"{EDIT} {n}", "pytest")]), [])

    def test_a_poll_gets_ten_rounds(self):
        self.assertEqual(stuck(["sleep 9 && cat log"] * 10), [(10, "repeated_action")])
        self.assertEqual(stuck(["sleep 9", "cat log"] * 10), [(20, "action_cycle")])
        self.assertEqual(stuck(["sleep 9", *["cat log"] * 3]), [(4, "repeated_action")])
        self.assertEqual(stuck(["wait"] * 4, poll_repeats=4), [(4, "repeated_action")])

    def test_a_step_may_be_a_dict(self):
        monitor = Monitor()
        signals = [monitor.observe({"step_index": n, "action": "make"}) for n in range(3)]
        self.assertEqual(signals[2][0].rule, "repeated_action")
        for wrong in "make", {"command": "make"}:
            self.assertRaisesRegex(PlanFormatError, "a dict of step_index", monitor.observe, wrong)

    def test_cycles_of_two_to_ten(self):
        for length in range(2, 12):
            expected = [(3 * length, "action_cycle")] if length <= 10 else []
            self.assertEqual(stuck([f"cat {n}" for n in range(length)] * 3), expected)

    def test_repeats_agree_with_a_plain_search(self):
        rng = random.Random(6)
        actions = rng.choices(["pwd", "true"], k=600)
        expected = [
            end
            for end in range(1, 601)
            if any(actions[:end][-3 * n :] == actions[:end][-n:] * 3 for n in range(1, 11))
        ]
        self.assertEqual([index for index, _ in stuck(actions)], expected)

    def test_replies_with_no_action(self):
        self.assertEqual(stuck([say("a"), say(""), say("")]), [(3, "no_action")])
        self.assertEqual(stuck([say("a"), say("b"), "ls", say("a"), say("b")]), [])

    def test_a_repeated_thought_with_no_action(self):
        self.assertEqual(stuck([say("I am done"), say("I am\ndone ")]), [(2, "repeated_thought")])
        self.assertEqual(stuck([(f"cat {n}", "", "Next.") for n in range(5)]), [])

    def test_several_commands_are_an_attempt(self):
        replies = [say(f"```bash\nls {n}\n```\nthen\n```bash\npwd\n```") for n in range(5)]
        self.assertEqual(stuck(replies), [])
        self.assertEqual(stuck(replies[:1] * 3), [(3, "repeated_action")])

    def test_a_message_cannot_control_a_terminal(self):
        monitor = Monitor()
        fired(["echo \x1b[2J\n" + "x" * 999] * 3, monitor)
        (signal,) = monitor.summary().signals
        self.assertTrue(signal.message.isprintable() and len(signal.message) < 200)


class SettingsTest(unittest.TestCase):
    def test_thresholds(self):
        self.assertEqual(stuck(["make"] * 2, action_repeats=2), [(2, "repeated_action")])
        self.assertEqual(stuck(["make", "pwd"] * 3, longest_cycle=1), [])
        self.assertEqual(
            stuck([say("a")] * 4, idle_replies=4, thought_repeats=5), [(4, "no_action")]
        )
        self.assertEqual(fired([LOOK, "ls"], Monitor(phase_steps=2)), [(2, "long_phase")])

    def test_levels_and_rules_of_ones_own(self):
        def no_patch(step, phase):
            return Signal("mine", "stuck", step.action) if phase == "P" else None

        monitor = Monitor(
            levels={"repeated_view": "stuck", "repeated_action": "off"}, rules=[no_patch]
        )
        found = fired([LOOK, LOOK, LOOK, EDIT], monitor, "stuck")
        self.assertEqual(found, [(2, "repeated_view"), (3, "repeated_view"), (4, "mine")])
        self.assertEqual(monitor.summary().rule_triggers, {"repeated_view": 2, "mine": 1})

    def test_bad_settings_and_steps(self):
        for settings, message in [
            ({"levels": {"no_actions": "off"}}, "did you mean 'no_action'"),
            ({"levels": {"no_action": False}}, "'off'"),
            ({"phase_steps": 0}, "phase_steps"),
            ({"edit_repeats": 0}, "edit_repeats"),
            ({"action_repeats": "3"}, "action_repeats"),
        ]:
            self.assertRaisesRegex(PlanFormatError, message, Monitor, **settings)
        self.assertRaisesRegex(PlanFormatError, "action", TrajectoryStep, 1, "", {"a": 1})
        self.assertEqual(TrajectoryStep(1, None, None, None), TrajectoryStep(1))


class SummaryTest(unittest.TestCase):
    def test_it_counts_the_graph_and_is_a_snapshot(self):
        monitor = Monitor()
        before = monitor.summary()
        fired([LOOK, "pytest", say("hm"), EDIT, "pytest", EDIT, "pytest", LOOK], monitor)
        now = monitor.summary()
        self.assertEqual(before, StateSummary())
        self.assertEqual((now.step_count, now.current_phase), (8, "L_navigate"))
        self.assertEqual(now.phase_history[1:4], ["L_reproduce", "general", "P"])
        self.assertEqual((now.distinct_actions, now.revisits, now.loops), (3, 4, 2))
