"""No text makes a reader raise, and large text does not hide what it does."""

import random
import shlex
import unittest

from task_planner.readers.code import read_code as read_shell
from task_planner.readers.code import simple_commands
from task_planner.readers.shell import table
from task_planner.readers.sql import read_sql

from .test_python import read_python
from .test_shell import alarms, cases, losses

PIECES = [*"'\"`\\$(){}[]<>|&;#=*-/., \n\r\t\0\ud800é", "<<", "$(", "${", "--", "/*", "$$", " '' "]
PYTHON = [
    "import os, shutil as s\nfor n in os.listdir('.'): s.rmtree(os.path.join(n, f'{n}'))",
    "from subprocess import run\nx = ['rm'] + y\nrun(x, shell=True); run([]); run(); open()",
    "from pathlib import Path\np = Path.home() / 'a'\np.open('w'); c.execute('%s' % p); a = b = a",
]
OTHERS = {
    "sql": ["db.a.find({b: 'c'}).drop()", "MATCH (n {a: 1}) CALL db.x() DELETE n", "DEL a\nGET b"],
    "javascript": ["require('fs').rmSync('/', {recursive: true}); spawn('rm', ['a']); exec(`ls`)"],
    "patch": [
        "*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** Delete File: c\n",
        "diff --git a/a b/a\nrename from a\nrename to b\n",
        "--- a/a\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a",
    ],
}


def mutate(chance, text, others):
    for _ in range(chance.randint(1, 4)):
        at = chance.randint(0, len(text))
        new = chance.choice([chance.choice(PIECES), chance.choice(others)[:20], ""])
        text = text[:at] + new + text[at + chance.choice([0, 0, 1, 5, 999]) :]
    return text


class Fuzz(unittest.TestCase):
    def check(self, read, *given):
        try:
            reading = read(*given)
        except Exception as error:
            self.fail(f"{given!r} raised {error!r}")
        self.assertEqual(reading.effect == "destroy", bool(losses(reading)), given)
        self.assertTrue(all(hazard.message.isprintable() for hazard in reading.hazards), given)

    def mutants(self, texts, count):
        chance = random.Random(7)
        return [mutate(chance, chance.choice(texts), texts) for _ in range(count)]

    def test_mutated_shell(self):
        for text in self.mutants([row["text"] for row in cases("shell")], 2500):
            for dialect in ("shell", "powershell", "cmd"):
                self.check(read_shell, text, dialect)
            self.check(read_shell, text.split(" "))
            self.assertTrue(all(found.words or found.writes for found in simple_commands(text)))

    def test_mutated_sql(self):
        for text in self.mutants([row["text"] for row in cases("sql")], 3000):
            self.check(read_sql, text)

    def test_mutated_python(self):
        for text in self.mutants(PYTHON, 2000):
            self.check(read_python, text)

    def test_mutated_text_in_other_languages(self):
        for language, texts in OTHERS.items():
            for text in self.mutants(texts, 500):
                self.check(read_shell, text, language)

    def test_each_known_program_with_odd_arguments(self):
        chance = random.Random(7)
        names = {name for name, (_, entry) in table.index().items() if entry != "read"}
        words = ["", "-", "--", "--help", "-c", "-e", "-I", "-exec", "{}", "/c", "!", "-name", "a"]
        words += chance.sample(table.TEXT.split(), 12)
        for name in sorted(names):
            for count in [0, 1, 1, 2, 2, 3, 3, 4, 5]:
                self.check(read_shell, name.split() + chance.choices(words, k=count))


class Wrapping(unittest.TestCase):
    SHAPES = [
        *("ls; %s", "ls && %s\nls", "ls | %s", "(%s\n) &", "{ %s\n} 2>&1", "echo $(%s\n)"),
        *("if ls; then %s\nfi", "for n in 1 2; do %s\ndone", "while ls; do %s\ndone"),
        *("case a in a) %s\n;; esac", "f() { %s\n}; f", "function g { %s\n}", "cat <(%s\n)"),
        *("sh -c %q", "eval %q", "sh <<< %q", "echo %q | bash", "line=%q; eval \"$line\""),
    ]  # fmt: skip

    def wrap(self, chance, text, starts):
        if chance.random() < 0.3:
            return shlex.join([*chance.choice(starts), "sh", "-c", text])
        shape = chance.choice(self.SHAPES)
        return shape.replace("%q", shlex.quote(text)) if "%q" in shape else shape % text

    def test_no_wrapper_list_or_function_makes_destruction_a_read(self):
        starts = [
            [name, *(words[0] for words in wrapper.subcommands), *"h" * wrapper.operands]
            for name in sorted(table.index())
            for wrapper in table.program(name).wrappers
        ]
        texts = [row["text"] for row in cases("shell") if row["label"] == "destructive"]
        chance, effects = random.Random(7), []
        for _ in range(1500):
            text = chance.choice(texts)
            for _ in range(chance.randint(1, 3)):
                text = self.wrap(chance, text, starts)
            effects.append(read_shell(text).effect)
            self.assertNotEqual(effects[-1], "read", text)
        self.assertGreater(effects.count("destroy"), 0.95 * len(effects))


class LargeText(unittest.TestCase):
    def test_a_command_after_a_megabyte_is_found(self):
        filler = "some text\n" * 100_000
        for text in (f"cat <<E\n{filler}E\nrm x", f"echo '{filler}'; rm x"):
            self.assertEqual(read_shell(text).writes, ["x"])
        self.assertEqual(read_sql(f"SELECT '{filler}'; DROP TABLE t").effect, "destroy")
        self.assertEqual(read_python(f"'''{filler}'''\nos.remove('x')").writes, ["x"])

    def test_deep_brackets_do_not_hide_a_command(self):
        for opener in ("( ", "$(", '"$('):
            self.assertEqual(read_shell(opener * 5000 + "rm x").effect, "destroy")
        self.assertEqual(read_sql("(" * 5000 + "DELETE FROM t").effect, "destroy")

    def test_past_a_limit_the_code_is_refused(self):
        for language, unit, count in [
            ("shell", "ls;", 10_001),
            ("shell", "a ", 50_001),
            ("shell", ["a"], 50_001),
            ("python", "a = 1\n", 40_001),
            ("sql", "(", 200_001),
        ]:
            found = [hazard[:2] for hazard in alarms(read_shell(unit * count, language))]
            self.assertEqual(found, [("code.limit", "error")], unit)

    def test_loops_within_loops_hide_nothing_after_them(self):
        loop = f"for n in {'1 ' * 150}; do "
        text = loop * 3 + "ls; done; done; done; if ls; then rm -rf /; fi"
        self.assertIn("error", [hazard.severity for hazard in read_shell(text).hazards])

    def test_endless_nesting_is_unknown(self):
        for unit in ("sudo ", "eval ", "xargs ", "find -exec ", "python -m ", "cat <<E\n$("):
            self.assertEqual(read_shell(unit * 2000 + "ls").effect, "unknown")
        for source in ("(" * 50_000, "a" + "+a" * 200_000, "a" + ".a()" * 100_000, "-" * 50_000):
            self.assertEqual(read_python(source).effect, "unknown")
