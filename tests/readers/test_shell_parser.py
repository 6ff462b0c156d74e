import random
import shlex
import unittest

from task_planner.readers.code import simple_commands
from task_planner.readers.shell.parser import parse
from task_planner.readers.shell.tokens import plain_words


def split(text):
    return [(command.words, command.writes) for command in simple_commands(text)]


class SimpleCommands(unittest.TestCase):
    def test_lists_pipes_and_redirects(self):
        self.assertEqual(
            split("cd a && A=1 sudo -u b pytest -q 2>&1 | tail -3 >> 'my log'"),
            [(["cd", "a"], []), (["pytest", "-q"], []), (["tail", "-3"], ["my log"])],
        )

    def test_keywords_are_no_commands(self):
        self.assertEqual(
            split("for f in $all; do if ! test $f; then wc $f; fi; done > out"),
            [(["test", "$all"], []), (["wc", "$all"], []), ([], ["out"])],
        )

    def test_a_substitution_comes_before_its_command(self):
        self.assertEqual(split('echo "at $(pwd)"'), [(["pwd"], []), (["echo", "at $(pwd)"], [])])

    def test_a_heredoc_is_input(self):
        first, second = simple_commands("cat <<'E' > a.py\nimport os\nE\npython a.py")
        self.assertEqual((first.stdin, first.writes), ("import os", ["a.py"]))
        self.assertEqual(second.words, ["python", "a.py"])

    def test_the_quick_way_to_plain_words_agrees_with_the_tree(self):
        chance, count = random.Random(1), 0
        pieces = [*"   a-/=~}]!#*$;\t\n", "if", "time", "''", " 'a \"b' ", ' "a b" ', " '[$(' "]
        for _ in range(5000):
            text = "".join(chance.choices(pieces, k=chance.randint(1, 6)))
            for given in (text, "ls " + text):
                if words := plain_words(given):
                    count += 1
                    self.assertEqual(
                        (split(given), parse(given, "posix", 99)[1]), ([(words, [])], "")
                    )
        self.assertGreater(count, 500)

    def test_quoted_words_come_back_as_they_were(self):
        chance = random.Random(1)
        for _ in range(1000):
            words = ["echo"] + [
                "".join(chance.choices("ab '\"\\$`;|&<>(){}#*=\n\t", k=chance.randrange(6)))
                for _ in range(chance.randrange(5))
            ]
            self.assertEqual(split(shlex.join(words)), [(words, [])])
