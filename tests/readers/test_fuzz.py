"""No text makes a reader raise, and large text does not hide what it does."""

import random
import unittest

from task_planner.readers.code import read_code as read_shell
from task_planner.readers.code import simple_commands
from task_planner.readers.shell import table
from task_planner.readers.sql import read_sql

from .test_python import read_python
from .test_shell import cases, losses

PIECES = [*"'\"`\\$(){}[]<>|&;#=*-/., \n\r\t\0\ud800é", "<<", "$(", "${", "--", "/*", "$$", " '' "]
PYTHON = [
    "import os, shutil as s\nfor n in os.listdir('.'): s.rmtree(os.path.join(n, f'{n}'))",
    "from subprocess import run\nx = ['rm'] + y\nrun(x, shell=True); run([]); run(); open()",
    "from pathlib import Path\np = Path.home() / 'a'\np.open('w'); c.execute('%s' % p); a = b = a",
]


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

    def test_each_known_program_with_odd_arguments(self):
        chance = random.Random(7)
        names = {name for name, (_, entry) in table.index().items() if entry != "read"}
        words = ["", "-", "--", "--help", "-c", "-e", "-I", "-exec", "{}", "/c", "!", "-name", "a"]
        words += chance.sample(table.TEXT.split(), 12)
        for name in sorted(names):
            for count in [0, 1, 1, 2, 2, 3, 3, 4, 5]:
                self.check(read_shell, name.split() + chance.choices(words, k=count))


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

    def test_endless_nesting_is_unknown(self):
        for unit in ("sudo ", "eval ", "xargs ", "find -exec ", "python -m ", "cat <<E\n$("):
            self.assertEqual(read_shell(unit * 2000 + "ls").effect, "unknown")
        for source in ("(" * 50_000, "a" + "+a" * 200_000, "a" + ".a()" * 100_000, "-" * 50_000):
            self.assertEqual(read_python(source).effect, "unknown")
