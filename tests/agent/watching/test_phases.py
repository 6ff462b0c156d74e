import random
import unittest

from task_planner.agent import Monitor, TrajectoryStep

NAV, REPRO, PATCH = "L_navigate", "L_reproduce", "P"
NEW, REGRESSION, GENERAL = "V_newly_generated_test", "V_regression_test", "general"
LOOK, EDIT = "cat shop/cart.py", "sed -i 's/a/b/' shop/cart.py"
REWRITE = "p = 'shop/cart.py'\ns = open(p).read()\nopen(p, 'w').write(s.replace('a', 'b'))"


def phases(*actions):
    monitor = Monitor()
    for index, action in enumerate(actions):
        monitor.observe(TrajectoryStep(index, "", action, ""))
    return monitor.summary().phase_history


class PhaseTest(unittest.TestCase):
    def check(self, before, phase, actions):
        for action in actions:
            with self.subTest(action):
                self.assertEqual(phases(*before, action)[-1], phase)

    def test_reading(self):
        actions = [
            "cd shop && grep -rn 'pytest; rm x > y' . | head",
            "sed -n 1,20p shop/cart.py 2>/dev/null",
            "git log -3",
            "bash -lc 'ls shop'",
            "cat tests/test_cart.py",
            "open shop/cart.py 40",
            "scroll_down",
            "find_file cart.py",
            "read_file --path shop/cart.py",
            "str_replace_editor view /repo/shop",
        ]
        self.check([], NAV, actions)

    def test_running_code_or_writing_a_trial_before_any_patch(self):
        actions = [
            "python -c 'print(1)'",
            "pytest -x | tail",
            "timeout 9 ./serve --once",
            "cat > repro.py <<'EOF'\nimport shop; rm = 1 > 0\nEOF",
            "echo 'x' > /tmp/a.py",
            "mkdir site && cd site && echo x > conf.py",
            "python -c \"open('conf.py', 'w').write('x')\"",
            "create show_bug.py",
        ]
        self.check([LOOK], REPRO, actions)

    def test_patching(self):
        actions = [
            EDIT,
            f"{EDIT} && pytest",
            "grep -l a shop/* | xargs sed -i s/a/b/",
            "perl -pi -e s/a/b/ shop/cart.py",
            "cat > shop/cart.py <<EOF\nx\nEOF",
            "mkdir shop/tax && echo x > shop/tax/rates.py",
            "echo x | tee -a shop/cart.py",
            "git apply fix.diff",
            "patch -p1 < fix.diff",
            f"python - <<'EOF'\n{REWRITE}\nEOF",
            "str_replace_editor str_replace /repo/shop/cart.py --old_str a --new_str b",
            "edit 3:3\n    it's not shell (\nend_of_edit",
        ]
        self.check([LOOK], PATCH, actions)
        self.check([], PATCH, actions[:-1])

    def test_a_script_that_edits_is_a_patch_once_it_runs(self):
        found = phases(LOOK, f"cat > go.py <<'EOF'\n{REWRITE}\nEOF", "cd /repo; python go.py")
        self.assertEqual(found, [NAV, GENERAL, PATCH])

    def test_edit_follows_the_open_file(self):
        edit = "edit 1:1\nx\nend_of_edit"
        found = phases("create repro.py", edit, "open shop/cart.py", edit, "open repro.py", edit)
        self.assertEqual(found, [REPRO, REPRO, NAV, PATCH, NAV, NEW])

    def test_validating(self):
        before = [LOOK, "echo x > /repo/tests/test_mine.py", EDIT]
        new = [
            "pytest tests/test_mine.py::test_a",
            "python -m unittest tests.test_mine.Case",
            "python -c 'import shop  # a test'",
            "sed -i s/a/b/ tests/test_cart.py",
        ]
        self.check(before, NEW, new)
        old = ["pytest", "python3.12 -m pytest tests/test_cart.py", "npm test", "go test ./..."]
        self.check(before, REGRESSION, [*old, "uv run tox", "./runtests.sh"])

    def test_the_runners_of_python_javascript_go_and_rust(self):
        runners = (
            "py.test|python -m nose2|coverage run -m pytest|poetry run pytest|pytest -k install|"
            "hatch test|python manage.py test|node --test|deno test|bun test|npm t|npx jest|"
            "npx ava|pnpm exec vitest|./node_modules/.bin/mocha|yarn test:unit|jasmine|"
            "npx playwright test|go test -run Cart ./...|gotestsum|ginkgo -r|cargo t|"
            "cargo +nightly test --all|cargo nextest run|make check"
        )
        self.check([LOOK, EDIT], REGRESSION, runners.split("|"))

    def test_the_rest(self):
        actions = [
            "",
            "cd shop",
            "pip install x | tail -1",
            "python -m pip install x",
            "rm repro.py",
            "git diff > change.diff",
            "cp shop/cart.py shop/cart.py.bak",
            "git apply --check fix.diff",
            "git commit -m 'edit tests'",
            "think 'run pytest'",
            "submit",
            "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && git diff",
        ]
        self.check([LOOK], GENERAL, actions)

    def test_any_text_has_a_phase(self):
        pieces = "cd cat > << ' \" ( ) $( ` | && \n \0 / .. edit open python -c sed -i mkdir é a.py"
        pieces = [*pieces.split(" "), "str_replace_editor", "bash", "git", "echo", "''"]
        rng = random.Random(6)
        actions = [" ".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(1500)]
        found = set(phases(*actions))
        self.assertLessEqual(found, {NAV, REPRO, PATCH, NEW, REGRESSION, GENERAL})
