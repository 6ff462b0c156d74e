"""Whatever was written against the release still works. Anything may be added."""

import json
from pathlib import Path

from tests.released import release, surface
from tests.support import PlanTest

PINNED = json.loads(Path(__file__).with_name("surface.json").read_text("utf-8"))


def broken_calls(old, new):
    """Say how a call that fits the `old` arguments could fail, or mean something else."""
    now = {name: (position, kind, default) for position, (name, kind, *default) in enumerate(new)}
    for position, (name, kind, *default) in enumerate(old):
        if kind.startswith("var_"):
            if kind not in [argument[1] for argument in new]:
                yield f"*{name} is gone"
        elif name not in now:
            yield f"{name} is gone"
        elif now[name][1] not in (kind, "positional_or_keyword"):
            yield f"{name} is now {now[name][1]}"
        elif kind != "keyword_only" and now[name][0] != position:
            yield f"{name} has moved"
        elif default and now[name][2] != default:
            yield f"the default of {name} is no longer {default[0]!r}"
    for name in now.keys() - {argument[0] for argument in old}:
        if not (now[name][2] or now[name][1].startswith("var_")):
            yield f"{name} is new, and required"


def broken_uses(old, new):
    """Say how what `surface` found has changed, other than by an addition."""
    for key, before in old.items():
        after = new.get(key)
        if key == "arguments":
            yield from broken_calls(before, after or [])
        elif not _GROWS.get(key, lambda a, b: a == b)(before, after):
            yield f"{key} was {before}, and is {after}"


def _takes_the_same_words(before, after):
    wider = {"1": "1?+*", "?": "?*", "+": "+*", "*": "*"}
    kept = all(new in wider[old] for old, new in zip(before, after, strict=False))
    return kept and len(after) >= len(before) and set(after[len(before) :]) <= {"?", "*"}


_GROWS = {
    "bases": lambda before, after: set(before) <= set(after or ()),
    "choices": lambda before, after: after is None or bool(before) and set(before) <= set(after),
    "required": lambda before, after: set(after) <= set(before),
    "positional": _takes_the_same_words,
}


class Surface(PlanTest):
    def check(self, pinned, today):
        problems = [
            f"{name}: {problem}"
            for name, old in pinned.items()
            for problem in (broken_uses(old, today[name]) if name in today else ["it is gone"])
        ]
        self.assertFalse(problems, "\n".join(["", *problems]))

    def test_names_arguments_and_attributes(self):
        self.check(PINNED["names"], surface.names())

    def test_commands_and_flags(self):
        self.check(PINNED["commands"], surface.commands())

    def test_the_pins_are_those_of_the_release(self):
        process = release.python(surface.__file__, cwd=self.folder)
        self.assertEqual(process.returncode, 0, process.stderr)
        self.assertEqual(json.loads(process.stdout), PINNED)

    def test_only_additions_pass(self):
        def problems(function):
            released = surface._describe(lambda a, b=1, *, c=2: None)
            return list(broken_uses(released, surface._describe(function)))

        self.assertEqual(problems(lambda a=0, b=1, d=3, *, e=4, c=2: None), [])
        changes = {
            "b is gone": lambda a, x=1, *, c=2: None,
            "b has moved": lambda a, x=0, b=1, *, c=2: None,
            "b is now keyword_only": lambda a, *, b=1, c=2: None,
            "the default of c is no longer 2": lambda a, b=1, *, c=3: None,
            "d is new, and required": lambda a, b=1, *, c=2, d: None,
        }
        for problem, function in changes.items():
            self.assertEqual(problems(function), [problem])
