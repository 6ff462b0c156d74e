import unittest

from task_planner.agent import Monitor

from .test_monitor import EDIT, LOOK, fired
from .test_outcomes import edits_and_runs

RED, GREEN = ("pytest", "1 failed in 0.1s"), ("pytest", "1 passed in 0.1s")
REPLACE = "str_replace_editor str_replace /repo/cart.py --old_str {} --new_str {}".format


def steps_of(rule, steps):
    return [index for index, name in fired([LOOK, *steps]) if name == rule]


class SameFailureTest(unittest.TestCase):
    def test_it_is_advice_for_as_long_as_it_lasts(self):
        steps = edits_and_runs("pytest", ["1 failed"] * 5)
        self.assertEqual(fired(steps, level="advice"), [(n, "same_failure") for n in (7, 9, 11)])
        self.assertEqual(fired(steps, Monitor(edit_repeats=5)), [(11, "same_failure")])

    def test_other_failures_in_between_do_not_hide_it(self):
        outputs = ["KeyError: 1", "SyntaxError: a", "KeyError: 1", "TypeError: b", "KeyError: 1"]
        self.assertEqual(fired(edits_and_runs("python repro.py", outputs)), [(11, "same_failure")])

    def test_a_pass_starts_the_count_again(self):
        outputs = ["1 failed", "1 failed", "1 passed", "1 failed", "1 failed"]
        self.assertEqual(fired(edits_and_runs("pytest", outputs)), [])

    def test_only_a_run_after_an_edit_counts(self):
        runs = [(f"pytest -k t{n}", "1 failed") for n in range(4)]
        self.assertEqual(steps_of("same_failure", [*runs, EDIT, *runs]), [])
        self.assertEqual(fired(edits_and_runs("cat old.log", ["1 failed"] * 4)), [])

    def test_an_edit_and_its_run_in_one_step(self):
        steps = [(f"sed -i s/a/b{n}/ cart.py && pytest", "1 failed") for n in range(3)]
        self.assertEqual(steps_of("same_failure", steps), [4])


class RejectedTest(unittest.TestCase):
    def test_the_refusals_of_each_editor(self):
        for action, answer in (
            ("edit 1:N\nx\nend_of_edit", "Your proposed edit has introduced new syntax error(s)."),
            (REPLACE("aN", "b"), "No replacement was performed, old_str `a` did not appear"),
            (REPLACE("aN", "b"), "ERROR:\nsomething new"),
            ("edit_file cart.py N", "<tool_use_error>String to replace not found in file."),
            ("git apply N.diff && pytest", "error: patch failed: cart.py:3"),
            ("patch -p1 < N.diff", "patching file cart.py\nHunk #1 FAILED at 3."),
            ("sed -i s/N cart.py", "sed: -e expression #1, char 3: unterminated `s' command"),
            ("perl -pi -e s/N cart.py", "<returncode>255</returncode>"),
        ):
            with self.subTest(answer):
                tries = [(action.replace("N", str(n)), answer) for n in range(4)]
                self.assertEqual(steps_of("rejected_edits", tries), [4, 5])

    def test_an_accepted_edit_starts_the_count_again_and_a_look_does_not(self):
        a, b, c = ((REPLACE(n, "b"), "No replacement was performed") for n in "xyz")
        self.assertEqual(steps_of("rejected_edits", [a, b, EDIT, c, a]), [])
        self.assertEqual(steps_of("rejected_edits", [a, LOOK, b, RED, c]), [6])

    def test_edited_text_and_failing_tests_are_no_refusal(self):
        shown = "The file has been edited:\n 3\tlog('Failed to apply the discount')"
        self.assertEqual(steps_of("rejected_edits", [(REPLACE(n, "b"), shown) for n in "xyz"]), [])
        tested = [(f"{EDIT} {n} && pytest", "<returncode>1</returncode>") for n in "xyz"]
        self.assertEqual(steps_of("rejected_edits", tested), [])


class TakenBackTest(unittest.TestCase):
    def rounds(self, undo, edit="sed -i s/a/bN/ shop/cart.py"):
        steps = [step.replace("N", str(n)) for n in range(3) for step in (edit, undo)]
        return steps_of("edit_taken_back", steps)

    def test_each_way_to_take_an_edit_back(self):
        for undo in (
            "git checkout shop/cart.py",
            "cd /repo && git checkout HEAD -- shop/",
            "git restore .",
            "git -C /repo checkout shop/cart.py",
            "git reset --hard",
            "git apply -R fix.diff",
            "cp /tmp/cart.py.bak shop/cart.py",
            "str_replace_editor undo_edit /repo/shop/cart.py",
            "sed -i s/bN/a/ shop/cart.py",
        ):
            with self.subTest(undo):
                self.assertEqual(self.rounds(undo), [7])
        self.assertEqual(self.rounds(REPLACE("bN", "a"), REPLACE("a", "bN")), [7])
        self.assertEqual(self.rounds("git checkout cart.py", "git apply N.diff"), [7])

    def test_a_stash_counts_once_the_work_goes_on_without_it(self):
        steps = [step for n in range(4) for step in (f"sed -i s/a/{n}/ cart.py", "git stash")]
        self.assertEqual(steps_of("edit_taken_back", steps), [8])

    def test_a_file_that_is_written_back_and_forth(self):
        steps = [f"cat > cart.py <<EOF\nrate = {n % 2}\nEOF" for n in range(5)]
        self.assertEqual(steps_of("edit_taken_back", steps), [6])

    def test_what_takes_nothing_back(self):
        for other in (
            "git checkout tax.py",
            "git checkout -b shop",
            "git restore --staged shop/cart.py",
            "git stash && pytest; git stash pop",
            "cp shop/cart.py shop/cart.py.bak",
            "sed -i s/bN/cN/ shop/cart.py",
        ):
            with self.subTest(other):
                self.assertEqual(self.rounds(other), [])
        self.assertEqual(self.rounds("git checkout N.py", "sed -i s/a/b/ N.py"), [])
        self.assertEqual(steps_of("edit_taken_back", [EDIT, *["git checkout ."] * 4]), [])


class SubmissionTest(unittest.TestCase):
    def advised(self, *steps):
        return bool(steps_of("submit_on_failing_tests", [EDIT, *steps, "submit"]))

    def test_only_tests_or_an_edit_outdate_failing_tests(self):
        self.assertTrue(self.advised(RED, LOOK, ("python repro.py", "OK")))
        self.assertFalse(self.advised(RED, GREEN))
        self.assertFalse(self.advised(RED, EDIT))
        self.assertFalse(self.advised((f"pytest; {EDIT}", "1 failed")))

    def test_a_count_in_a_tests_name_or_log_is_no_report(self):
        for line in "✓ locks after 3 failures", "attempt 1 failed", "WARN: 2 failed logins":
            self.assertFalse(self.advised(("npm test", f"{line}\n  4 passing")), line)

    def test_an_assertion_in_a_script_is_a_test_and_another_error_is_not(self):
        failed = ("python repro.py", "Traceback (most recent call last):\nAssertionError")
        self.assertTrue(self.advised(failed))
        self.assertFalse(self.advised(failed, "python repro.py"))
        self.assertFalse(self.advised(GREEN, ("python -c 'import x'", "ImportError: x")))

    def test_tests_of_the_code_before_the_patch_do_not_count(self):
        self.assertFalse(self.advised(GREEN, "git stash", RED, "git stash pop"))
        self.assertFalse(self.advised(GREEN, ("git stash; pytest; git stash pop", "1 failed")))
