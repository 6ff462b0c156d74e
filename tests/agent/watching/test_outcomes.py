import json
import unittest

from .test_monitor import EDIT, LOOK, fired, stuck

# For each runner: its command, a failure in which {got} is the wrong value, and a pass.
RUNNERS = {
    "pytest": (
        "E       assert {got} == 2\ntest_a.py:{line}: AssertionError\n= 1 failed in 0.0{line}s =",
        "=== 3 passed, 1 xfailed in 0.02s ===",
    ),
    "python -m unittest": (
        'File "a.py", line {line}\nAssertionError: {got} != 2\n'
        "Ran 1 test in 0.1s\n\nFAILED (failures=1)",
        "ValueError: logged on purpose\nRan 1 test in 0.001s\n\nOK (skipped=1)",
    ),
    "node --test": (
        "not ok 1 - t\n  duration_ms: 1.{line}\n  actual: {got}\n# pass 0\n# fail 1",
        "not ok 1 - later # TODO\nok 2 - t\n# pass 1\n# fail 0",
    ),
    "npx jest": (
        "FAIL ./a.test.js\n  ● t\n    Received: {got}\nTests:       1 failed, 2 passed, 3 total",
        "PASS ./a.test.js\n  ✓ shows: 2 failed\nTests:       3 passed, 3 total",
    ),
    "npx vitest run": (
        "AssertionError: expected {got} to be 2\n \x1b[2mTests \x1b[31m1 failed\x1b[39m (1)",
        " \x1b[2mTests \x1b[32m1 passed\x1b[39m (1)",
    ),
    "npm test": (
        "  0 passing ({line}ms)\n  1 failing\n  AssertionError [ERR_ASSERTION]: {got} == 2",
        "  1 passing (4ms)",
    ),
    "jasmine": ("    Expected {got} to be 2.\n1 spec, 1 failure", "1 spec, 0 failures"),
    "go test ./...": (
        "--- FAIL: TestA (0.0{line}s)\n    a_test.go:{line}: got {got}\nFAIL\nFAIL\ta\t0.{line}s",
        "ok  \ta\t(cached)",
    ),
    "go test -json": (
        '{{"Action":"output","Output":"    a_test.go:{line}: got {got}\\n"}}\n'
        '{{"Action":"output","Output":"--- FAIL: TestA (0.0{line}s)\\n"}}',
        '{"Action":"output","Output":"ok  \\ta\\t(cached)\\n"}',
    ),
    "go test -json ./...": (
        '{{"Action":"output","Output":"--- FAIL: Test{got}\\n","OutputType":"frame"}}\r\n'
        '{{"Action":"output","Output":"FAIL\\ta\\t0.{line}s\\n"}}\r\n{{"Action":"fail"}}',
        '{"Action":"output","Output":"ok  \\ta\\t(cached)\\n"}\r\n{"Action":"pass"}',
    ),
    "cargo nextest run": (
        "thread 't{got}' (4{line}) panicked at a.rs:{line}:9:\n1 test run: 0 passed, 1 failed",
        "1 test run: 1 passed, 0 skipped",
    ),
    "cargo test -q": (
        "error[E0308]: mismatched types\n  |{got!s:{line}.0} ^^ found `T{got}`\n"
        "error: could not compile `a` (lib test) due to 1 previous error",
        "test result: ok. 1 passed; 0 failed; finished in 0.00s",
    ),
    "cargo test": (
        "thread 't' (4{line}) panicked at src/lib.rs:{line}:9:\n  left: {got}\n"
        "test result: FAILED. 0 passed; 1 failed; finished in 0.0{line}s",
        "test result: ok. 1 passed; 0 failed; finished in 0.00s",
    ),
}


def edits_and_runs(command, outputs):
    """Return a look, then a different edit before each run."""
    pairs = [(f"sed -i s/x/y{n}/ cart.py", (command, output)) for n, output in enumerate(outputs)]
    return [LOOK, *(step for pair in pairs for step in pair)]


def three_runs(output):
    return stuck([("python app.py", output.replace("N", str(n))) for n in (1, 2, 3)])


class SameOutcomeTest(unittest.TestCase):
    def test_times_and_temp_paths_do_not_count(self):
        for output in (
            "2026-01-0N 10:00:0N,12N refused",
            "2026-01-01T10:00:0N.12NZ refused",
            "2026/01/01 10:00:0N refused",
            "[01/Jan/2026 10:0N:00] refused",
            "Jan  1 10:00:0N host refused",
            '{"time":176726160N123,"elapsed":0.N}',
            "  duration_ms: 1.N37",
            "ok (Nms), real 0m0.00Ns, took N.5 seconds, 1 min, 2Nµs",
            "100%|##| 5/5 [00:0N<00:00, 1N.20it/s]",
            "PosixPath('/tmp/pytest-of-u/pytest-N/popen-gwN/t0')",
            "/tmp/tmpab_Ncd/a.txt /tmp/go-build1N/b001 /work/.tmpAbN9xy/a",
            "/private/var/folders/ab/c_d/T/app-xN/a",
            r"C:\Users\u\AppData\Local\Temp\abN\a",
            "nextest run ID Nf3c1a7e-1111-4222-8333-12345678901N",
            "(node:1N) Warning; goroutine N; &{0xc00001N000}; --seed=N",
        ):
            with self.subTest(output):
                self.assertEqual(three_runs(output), [(3, "repeated_action")])

    def test_other_numbers_and_paths_do(self):
        for output in (
            "10:00:00 copied N files in 2s",
            "N0% done",
            "due on 2026-01-0N",
            "cart.py:1N:12: undefined name",
            "N steps, 4 skipped",
            "/tmp/work/partN.csv",
            "/srv/tmp_files/N",
            "version 1.N.0",
            "value 0xN",
        ):
            with self.subTest(output):
                self.assertEqual(three_runs(output), [])

    def test_an_estimate_that_only_later_runs_print(self):
        outputs = ["Time:  0.4 s", "Time:  0.3 s, estimated 1 s", "Time:  0.2 s, estimated 1 s"]
        self.assertEqual(stuck([("jest", output) for output in outputs]), [(3, "repeated_action")])

    def test_a_time_in_the_action_counts(self):
        self.assertEqual(stuck([f"python app.py --timeout {n}s" for n in range(5)]), [])


class RunnersTest(unittest.TestCase):
    def test_the_same_failure_wherever_it_moves(self):
        for command, (failure, _) in RUNNERS.items():
            with self.subTest(command):
                outputs = [f"debug {n}\n" + failure.format(got=1, line=n) for n in (1, 2, 3)]
                self.assertEqual(fired(edits_and_runs(command, outputs)), [(7, "same_failure")])

    def test_another_failure_is_progress(self):
        for command, (failure, _) in RUNNERS.items():
            with self.subTest(command):
                outputs = [failure.format(got=n, line=1) for n in range(5)]
                self.assertEqual(fired(edits_and_runs(command, outputs)), [])

    def test_a_submission_is_judged_by_the_last_tests(self):
        for command, (failure, success) in RUNNERS.items():
            with self.subTest(command):
                red, green = (command, failure.format(got=1, line=1)), (command, success)
                found = fired([LOOK, EDIT, green, red, "submit", "submit"])
                self.assertEqual(found, [(5, "submit_on_failing_tests")])
                other = (f"{command} other", success)
                self.assertEqual(fired([LOOK, EDIT, red, other, "submit"]), [])
                self.assertEqual(fired(edits_and_runs(command, [success] * 5)), [])

    def test_a_script_that_only_exits_badly_is_known_by_its_last_words(self):
        for wrap in (
            "<returncode>{}</returncode>\n<output>\n{}\n</output>".format,
            lambda code, text: f"{text}\n[Command finished with exit code {code}]",
            lambda code, text: json.dumps({"returncode": code, "output": text + "\n"}, indent=2),
        ):
            same = [f"debug {n}\n14000000000000{n} is empty" for n in range(3)]
            for code, texts, expected in (
                (1, same, [(7, "same_failure")]),
                (0, same, []),
                (1, [f"{n} of 9 right" for n in range(3)], []),
            ):
                outputs = [wrap(code, text) for text in texts]
                with self.subTest(outputs[0]):
                    self.assertEqual(fired(edits_and_runs("python repro.py", outputs)), expected)
