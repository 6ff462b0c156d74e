import math
import os
import random
import subprocess
import sys
import threading
import unittest
from pathlib import Path
from unittest import mock

from task_planner import PlanError, PlanFormatError, PlanLockedError
from task_planner.agent import GatedMemory
from task_planner.agent.team import memory
from task_planner.agent.team.notefile import NoteFile
from task_planner.storage.lock import file_lock
from tests.support import PlanTest
from tests.systems import needs_links

ROOT = Path(__file__).resolve().parents[3]
FORMAT_1 = Path(__file__).parents[1] / "format1" / "memory.md"
FORMAT_1_NOTES = {
    "plain": "Run the migrations first.",
    "café *2*": "Größe ≤ 5 MB, in C:\\exports",
    "markup": "# Title\n\n```sh\n  ls <dir>\n```\n<!-- open\n- **inner**: [link](x) &amp; \\.\n"
    "1. one",
    "edges\n": "\n\ttab\r\x1b[0m \n",
    "empty": "",
    "typed by hand": "wrapped\nover two lines",
}


def more_is_better(notes):
    return -len(notes)


def against(world):
    """A verifier: each true note lowers the risk, and each false one raises it."""
    return lambda notes: sum(-1 if world.get(key) == text else 1 for key, text in notes.items())


class GateTest(unittest.TestCase):
    def test_only_a_strict_fall_commits(self):
        risks = {None: 5, "worse": 6, "same": 5, "better": 4}
        gate = GatedMemory(lambda notes: risks[notes.get("k")])
        texts = ["worse", "same", "better", "better", "same"]
        self.assertEqual([gate.propose("k", t) for t in texts], [False, False, True, False, False])
        self.assertEqual(gate.notes, {"k": "better"})

    def test_a_correction_passes_once_the_world_changes(self):
        world = {"cap": "8"}
        gate = GatedMemory(against(world))
        self.assertTrue(gate.propose("cap", "8"))
        self.assertFalse(gate.propose("cap", "4"))
        world["cap"] = "4"
        self.assertTrue(gate.propose("cap", "4"))

    def test_review_evicts_what_does_harm_and_keeps_what_does_none(self):
        weights = {"good": -1, "stale": -1, "idle": -1}
        gate = GatedMemory(lambda notes: sum(map(weights.get, notes)))
        for key in weights:
            gate.propose(key, "")
        weights.update(stale=1, idle=0)
        self.assertEqual(gate.review(), ["stale"])
        self.assertEqual(list(gate.notes), ["good", "idle"])
        self.assertEqual(gate.decisions[-1], ("evicted", "stale", "", 0, -1, ""))

    def test_review_goes_on_until_no_removal_helps(self):
        gate = GatedMemory(more_is_better)
        gate.propose("a", ""), gate.propose("b", "")
        gate.verifier = lambda notes: {"ab": 2, "b": 3, "a": 1, "": 0}["".join(notes)]
        self.assertEqual(gate.review(), ["b", "a"])

    def test_no_change_ever_raises_the_risk(self):
        changes = 0
        for seed in range(100):
            rng, table = random.Random(seed), {}

            def risk(notes, rng=rng, table=table):  # any function of the notes at all
                return table.setdefault(frozenset(notes.items()), rng.randrange(8))

            gate = GatedMemory(risk)
            for _ in range(40):
                if rng.random() < 0.2:
                    table.clear()  # new evidence
                old = gate.notes
                if rng.random() < 0.2:
                    changed = bool(gate.review())
                else:
                    key, text = rng.choice("abcd"), rng.choice("xyz")
                    changed = gate.propose(key, text)
                    self.assertEqual(changed, risk({**old, key: text}) < risk(old))
                self.assertEqual(changed, gate.notes != old)
                self.assertEqual(changed, risk(gate.notes) < risk(old))
                changes += changed
        self.assertGreater(changes, 500)

    def test_decisions_are_logged_with_both_risks(self):
        gate = GatedMemory(lambda notes: (against({"a\x1b": "1"})(notes), 0.5))
        with self.assertLogs("task_planner.agent.memory", "INFO") as logs:
            gate.propose("a\x1b", "1"), gate.propose("b", "2")
        self.assertEqual(
            [record.getMessage() for record in logs.records],
            [
                "Note 'a\\x1b' committed: risk (0, 0.5) -> (-1, 0.5)",
                "Note 'b' refused: risk (-1, 0.5) -> (0, 0.5)",
            ],
        )

    def test_a_broken_verifier_changes_nothing(self):
        def changes_its_argument(notes):
            notes["planted"] = "x"
            return -len(notes)

        broken = {
            "ZeroDivisionError": lambda notes: 1 / 0,
            "NaN": lambda notes: math.nan,
            "returned NaN": lambda notes: (-len(notes), math.nan),
            "changed the notes": changes_its_argument,
            "TypeError": lambda notes: None,
        }
        for cause, verifier in broken.items():
            gate = GatedMemory(more_is_better)
            gate.propose("old", "x")
            gate.verifier = verifier
            with self.subTest(cause), self.assertLogs("task_planner", "WARNING"):
                self.assertFalse(gate.propose("new", "x"))
                self.assertIn(cause, gate.decisions[-1].problem)
                self.assertEqual((gate.review(), gate.notes), ([], {"old": "x"}))

    def test_a_verifier_that_proposes_is_refused_rather_than_hung(self):
        gate = GatedMemory(lambda notes: gate.propose("inner", "x"))
        self.assertFalse(gate.propose("outer", "x"))
        self.assertIn("cannot call propose", gate.decisions[-1].problem)

    def test_notes_is_a_copy(self):
        gate = GatedMemory(more_is_better)
        gate.notes["smuggled"] = "x"
        self.assertEqual(gate.notes, {})

    def test_limits_refuse_with_a_reason(self):
        gate = GatedMemory(lambda notes: -sum(map(len, notes.values())), max_notes=1)
        self.assertTrue(gate.propose("k" * 200, "x"))
        self.assertTrue(gate.propose("k" * 200, "x" * 4000))  # replacing needs no room
        for key, text, cause in [
            ("other", "x", "full at 1 notes"),
            ("k" * 201, "x", "200 characters a key"),
            ("k" * 200, "x" * 4001, "4000 a note"),
        ]:
            with self.assertLogs("task_planner", "WARNING") as logs:
                self.assertFalse(gate.propose(key, text))
            self.assertIn(cause, logs.output[0])

    def test_bad_arguments(self):
        gate = GatedMemory(len)
        for call in (
            lambda: GatedMemory("notes.md"),
            lambda: GatedMemory(len, 3),
            lambda: GatedMemory(len, max_notes=0),
            lambda: gate.propose("", "x"),
            lambda: gate.propose(1, "x"),
            lambda: gate.propose("k", None),
        ):
            self.assertRaises(PlanFormatError, call)


class FileTest(PlanTest):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "memory.md"

    def open(self, verifier=more_is_better):
        return GatedMemory(verifier, self.path)

    def test_format_1_opens(self):
        self.assertEqual(GatedMemory(len, FORMAT_1).notes, FORMAT_1_NOTES)

    def test_format_1_is_what_is_written(self):
        gate = self.open()
        for key, text in list(FORMAT_1_NOTES.items())[:-1]:
            gate.propose(key, text)
        expected = FORMAT_1.read_text("utf-8").partition("* **typed")[0]
        self.assertEqual(self.path.read_text("utf-8"), expected)
        self.assertEqual(os.listdir(self.folder), ["memory.md"])

    def test_a_refusal_writes_nothing(self):
        self.assertFalse(self.open(len).propose("k", "x"))
        self.assertEqual(os.listdir(self.folder), [])

    def test_any_key_and_text_come_back_and_stay_inside_their_item(self):
        pieces = [*"\\*:&#;<>[]()`~-= \t\n\r1.a_!{\0\x85\xa0\u2028\ufeff\ud800é😀", "**", "```"]
        pieces += ["<!--", "-->", "&#10;", "- **k**: ", "\n\n", "\n# "]
        rng = random.Random(1)
        for _ in range(1500):
            texts = ["".join(rng.choices(pieces, k=rng.randint(n % 2, 7))) for n in range(1, 7)]
            notes = dict(zip(texts[::2], texts[1::2], strict=True))
            written = NoteFile("Prose.\n", "m").holding(notes)
            self.assertEqual(NoteFile(written.encode().decode(), "m").notes, notes)
            for line in written.splitlines()[2:]:
                self.assertRegex(line, r"^(- \*\*|  [^ #`~<>=*+-]|$)")
                self.assertTrue(line.isprintable())

    def test_a_persons_text_survives_every_change(self):
        original = FORMAT_1.read_text("utf-8")
        self.path.write_text(original, "utf-8")
        gate = self.open(
            against({**FORMAT_1_NOTES, "plain": "Seed first.", "new": "n", "empty": 0})
        )
        self.assertTrue(gate.propose("plain", "Seed first.") and gate.propose("new", "n"))
        self.assertEqual(gate.review(), ["empty"])
        expected = original.replace("Run the migrations first.", "Seed first.")
        expected = expected.replace("- **empty**:\n", "")
        expected = expected.replace("two lines\n", "two lines\n- **new**: n\n")
        self.assertEqual(self.path.read_text("utf-8"), expected)

    def test_an_edit_is_seen_at_once(self):
        gate = self.open()
        gate.propose("a", "one")
        self.path.write_text(self.path.read_text().replace("one", "two") + "A remark.")
        gate.propose("b", "three")
        self.assertEqual(gate.notes, {"a": "two", "b": "three"})
        self.assertTrue(self.path.read_text().endswith("three\nA remark.\n"))

    def test_an_edit_during_verification_is_kept_and_judged(self):
        def verifier(notes):
            if not self.path.exists():
                self.path.write_text("Mine.\n\n- **k**: best\n")
            return {None: 2, "good": 1, "best": 0}[notes.get("k")]

        self.assertFalse(self.open(verifier).propose("k", "good"))
        self.assertEqual(self.path.read_text(), "Mine.\n\n- **k**: best\n")

    def test_files_as_editors_save_them(self):
        text = FORMAT_1.read_text("utf-8")
        for encoding in "utf-8-sig", "utf-16", "utf-16-le":
            for saved in text.replace("\n", "\r\n"), text.replace("\n", " \n"), text.rstrip():
                with self.subTest(encoding):
                    self.path.write_bytes(saved.encode(encoding))
                    self.assertTrue(self.open().propose("new", "a\nb"))
                    self.assertEqual(self.open().notes, {**FORMAT_1_NOTES, "new": "a\nb"})
                    self.assertEqual(b"a\r\n  b" in self.path.read_bytes(), "\r" in saved)

    def test_a_bad_file_is_named_and_left_alone(self):
        gate = self.open()
        for data, cause in {
            b"- **k**: a\n- **k**: b\n": "line 2: the key 'k' is on line 1 too",
            b"Text\n```\n- **k**: a\n": "line 2: this code block is never closed",
            b"<!-- hm\n": "line 1: this comment is never closed",
            b"<!-- task_planner memory, format 2 -->\n": "format '2' needs a later",
            b'{"task_id": "a plan"}': "looks like JSON",
            b"- **k**: caf\xe9 au lait\n": "line 1: byte 0xe9",
            b" " * (16 * 2**20 + 1): "limit is 16 MiB",
        }.items():
            self.path.write_bytes(data)
            for call in self.open, gate.review, lambda: gate.propose("new", "x"):
                self.assertRaisesRegex(PlanFormatError, f"memory.md: .*{cause}", call)
            self.assertEqual(self.path.read_bytes(), data)

    def test_a_path_that_cannot_hold_a_file(self):
        self.assertRaises(FileNotFoundError, GatedMemory, len, self.folder / "no" / "memory.md")
        self.assertRaisesRegex(PlanError, "not a regular file", GatedMemory, len, self.folder)

    def test_a_failed_write_commits_nothing(self):
        gate = self.open()
        gate.propose("old", "x")
        with mock.patch("os.fsync", side_effect=OSError("disk full")):
            self.assertRaises(OSError, gate.propose, "new", "x")
        self.assertEqual((gate.notes, len(gate.decisions)), ({"old": "x"}, 1))

    @needs_links
    def test_a_link_stays_a_link(self):
        link = self.folder / "link.md"
        link.symlink_to(self.path)
        GatedMemory(more_is_better, link).propose("k", "x")
        self.assertTrue(link.is_symlink())
        self.assertEqual(self.open().notes, {"k": "x"})

    def test_waiting_for_the_lock_ends(self):
        gate = self.open()
        with file_lock(f"{self.path}.lock"), mock.patch.object(memory, "LOCK_WAIT", 0.01):
            self.assertRaisesRegex(PlanLockedError, "another writer", gate.propose, "k", "x")
        self.assertTrue(gate.propose("k", "x"))

    def test_processes_and_threads_lose_no_note(self):
        script = (
            "import sys; from task_planner.agent import GatedMemory\n"
            "gate = GatedMemory(lambda notes: -len(notes), sys.argv[1]); print(flush=True)\n"
            "sys.stdin.read()\n"
            "assert all([gate.propose(f'{sys.argv[2]} {n}', 'x') for n in range(15)])"
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
        command = [sys.executable, "-c", script, self.path]
        processes = [subprocess.Popen([*command, name], **pipes) for name in "abc"]
        shared = self.open()
        threads = [threading.Thread(target=shared.propose, args=(f"t{n}", "x")) for n in range(15)]
        for process in processes:
            process.stdout.readline()
        for process in processes:
            process.stdin.close()  # all start together
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        for process in processes:
            with process:
                self.assertEqual(process.wait(60), 0)
        self.assertEqual(len(shared.notes), 60)
