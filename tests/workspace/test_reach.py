"""What a review under a workspace counts and finds, held against what the commands really do."""

import json
import os
import random
import shutil
import subprocess
from unittest import mock

from task_planner import TaskPlanner
from task_planner.workspace import Workspace, reach
from tests.systems import SH, WINDOWS, needs, needs_links
from tests.workspace.support import TreeTest, picture

TREE = (
    """logs/a.log logs/b.log logs/1.log logs/.hidden.log logs/old/c.log logs/old/d.txt logs/abc/x
    notes.txt out.txt new/a.log new/z.log new/old/c.log""".split()
    + (["my file"] if WINDOWS else ["my file", "*.txt"])
)
COMMANDS = r"""
rm -r logs
rm logs/*.log
rm logs/.*.log logs/?.log
rm -r logs/*
rm logs/[!a].log
rm logs/[[:digit:]].log
rm logs/*/*.log
rm '*.txt' "my file"
rm *.txt
rm logs
rm link
rm -r link
cd logs && rm -r old a.log
for name in logs/*.log; do rm "$name"; done
find logs -name '*.log' -delete
find logs -name 'a*' -type f -delete
find logs -type f -delete
find . -name '*.log' -exec sed -i s/o/0/ {} +
sed -i s/o/0/ logs/*.log notes.txt
echo x > notes.txt
echo x > fresh.txt
echo x >> notes.txt
touch notes.txt; mkdir -p logs/old; chmod 600 out.txt
truncate -s 0 out.txt
cp notes.txt out.txt
cp -n notes.txt out.txt
cp new/*.log logs
cp -r new/. logs
cp -r new logs
cp -r new/old logs/
mv notes.txt out.txt
mv notes.txt logs
echo x > notes.txt; mv notes.txt other
mv notes.txt other; echo x > notes.txt
mv new/a.log new/z.log logs/
mv out.txt out.bak && mv notes.txt out.txt
python3 -c "import shutil; shutil.rmtree('logs/old'); open('notes.txt', 'w')"
""".strip().splitlines()


def shell(command, **fields):
    return {"description": "", "action": "shell", "parameters": {"command": command}, **fields}


class ReachTest(TreeTest):
    def setUp(self):
        super().setUp()
        self.planner = TaskPlanner(backoff=0, workspace=self.workspace)

    def call(self, command):
        return self.planner.assess_call("shell", {"command": command})

    def review(self, *steps):
        self.plan = self.pending(*(shell(s) if isinstance(s, str) else s for s in steps))
        return self.planner.assess_plan(self.plan)

    def odd(self, report):
        codes = ("path.overwrite", "path.link", "path.missing", "path.collision")
        return [(f.step_id, f.code, f.severity) for f in report.findings if f.code in codes]

    def fill(self, folder, count):
        for number in range(count):
            self.write(f"{folder}/{number:03}.log", "12345")


class Counts(ReachTest):
    def plant(self, names=TREE):
        shutil.rmtree(self.root)
        for name in names:
            self.write(name, f"old {name}\n")
        if not WINDOWS:
            (self.root / "link").symlink_to("logs")

    def assertTrueCount(self, command):
        """What is lost is a content that no file starts with any longer, or was copied over."""
        before = picture(self.root)
        found = self.call(command).reach["step1"]
        self.assertEqual(picture(self.root), before)
        subprocess.run(command, shell=True, cwd=self.root, capture_output=True, check=False)
        left = [content for _, _, content in picture(self.root).values() if content]
        lost = {
            name: len(content)
            for name, (_, _, content) in before.items()
            if content and not any(repr(c).startswith(repr(content)[:-1]) for c in left)
        }
        self.assertEqual((found.files, found.bytes), (len(lost), sum(lost.values())), command)
        self.assertEqual(found.paths, sorted(lost)[:10], command)

    @needs(SH)
    def test_the_count_is_what_the_command_then_destroys(self):
        for command in COMMANDS:
            with self.subTest(command):
                self.plant()
                self.assertTrueCount(command)

    @needs(SH)
    def test_random_globs_match_what_the_shell_matches(self):
        rng = random.Random(15)
        names = [f"{d}/{f}" for d in ("a", "ab", ".a", "b1") for f in ("a", "ab", ".b", "1", "a b")]
        parts = ["*", "?", "a*", "*b", "[ab]*", "[!a]*", ".[ab]", "a", "*1", "'a '*", "**"]
        for _ in range(20):
            self.plant(names)
            self.assertTrueCount(f"rm -f {rng.choice(parts)}/{rng.choice(parts)}")

    def test_what_cannot_be_told_is_none(self):
        self.plant()
        for command in ("./unknown", "git clean -fdx", 'rm -r "$DIR"', "tar xf a.tar"):
            found = self.call(command).reach["step1"]
            self.assertEqual((found.files, found.bytes, found.unrestorable), (None,) * 3, command)
        found = self.call("rm -r new; ./unknown").reach["step1"]
        self.assertEqual((found.files, found.at_least.files), (None, 3))
        found = self.call("find new -mtime +30 -delete").reach["step1"]
        self.assertEqual((found.files, found.at_most.files), (None, 3))
        self.assertEqual(self.call("cat notes.txt").reach["step1"].files, 0)

    @needs_links
    def test_a_link_is_copied_under_its_own_name(self):
        self.plant()
        (self.root / "z.log").symlink_to("notes.txt")
        self.assertEqual(self.call("cp z.log new").reach["step1"].paths, ["new/z.log"])

    def test_files_that_a_move_will_bring_are_not_called_none_at_all(self):
        self.plant()
        self.assertIsNone(self.review("mv logs trash", "rm -r trash").reach["step2"].files)

    def test_what_is_not_covered_is_unrestorable_and_named_first(self):
        self.planner = TaskPlanner(workspace=Workspace(self.root, max_file_bytes=10))
        for name in ("p/a", "p/node_modules/x", "p/.git/HEAD"):
            self.write(name)
        self.write("p/big", "x" * 11)
        (self.folder / "outside").write_text("x")
        found = self.call("rm -r p ../outside").reach["step1"]
        self.assertEqual((found.files, found.unrestorable, found.covered), (5, 4, False))
        self.assertEqual(found.paths[-1], "p/a")

    def test_a_tree_outside_is_counted_only_up_to_a_limit(self):
        self.fill("../outside", 9)
        with mock.patch.object(reach, "MOST_OUTSIDE", 5):
            found = self.call("rm -r ../outside").reach["step1"]
        self.assertEqual((found.files, found.at_least.unrestorable), (None, 5))

    def test_tools_are_counted_like_commands(self):
        self.plant()
        for action, parameters, paths in [
            ("delete_file", {"path": "notes.txt"}, ["notes.txt"]),
            ("purge_reports", {"paths": ["new/old", "out.txt"]}, ["new/old/c.log", "out.txt"]),
            ("write_file", {"path": "out.txt", "content": ""}, ["out.txt"]),
            ("append_file", {"path": "out.txt", "content": "x"}, []),
            ("move_file", {"source": "notes.txt", "destination": "out.txt"}, ["out.txt"]),
        ]:
            found = self.planner.assess_call(action, parameters).reach["step1"]
            self.assertEqual((found.files, found.paths), (len(paths), paths), action)

    def test_a_loop_counts_its_items_together(self):
        self.plant()
        loop = shell(["rm", "-r", "${item}"], for_each=["new", "new/old", "out.txt"])
        self.assertEqual(self.review(loop).reach["step1"].files, 4)

    @needs("POSIX file names")
    def test_odd_names_and_paths_harm_nothing(self):
        self.write(os.fsdecode(b"d/\xff\x1b[2J\n"))
        os.mkfifo(self.root / "pipe")
        (self.root / "loop").symlink_to("loop")
        report = self.review("rm -r d", "sh pipe; sh loop", "rm " + "x" * 5000, shell(["rm", "\0"]))
        self.assertEqual(report.reach["step1"].files, 1)
        self.assertNotIn(b"\x1b", self.planner.render_plan(self.plan).encode())
        self.plan = self.saved(shell("rm -r d"))
        self.assertEqual(self.planner.load_plan(self.plan).status, "approved")

    def test_the_report_holds_the_reach_and_its_digest_follows_it(self):
        self.fill("logs", 300)
        report = self.review("rm -r logs")
        as_json = json.loads(json.dumps(report.to_dict()))["reach"]["step1"]
        self.assertEqual((as_json["files"], report.reach["step1"]["bytes"]), (300, 1500))
        self.write("logs/000.log", "123456")  # as a log that is being written
        self.assertEqual(self.planner.assess_plan(self.plan).digest, report.digest)
        self.write("logs/new.log", "")
        self.assertFalse(self.planner.approve_plan(self.plan, seen=report.digest))
        self.assertFalse(self.state.exists())
        self.assertEqual(TaskPlanner().assess_plan(self.plan).reach, {})

    def test_the_digest_names_the_root(self):
        digest = self.review("echo x > a").digest
        other = TaskPlanner(workspace=Workspace(self.write("other/b").parent))
        self.assertNotEqual(other.assess_plan(self.plan).digest, digest)


class Findings(ReachTest):
    def setUp(self):
        super().setUp()
        for name in ("a.txt", "b.txt", "one/x", "two/x", "node_modules/m", "../outside/f"):
            self.write(name)
        if not WINDOWS:
            (self.root / "away").symlink_to(self.folder / "outside")

    def assertFound(self, cases):
        for command, expected in cases:
            found = [f"{code[5:]} {severity}" for _, code, severity in self.odd(self.call(command))]
            self.assertEqual(found, [expected] if expected else [], command)

    @needs_links
    def test_a_link_that_leads_outside(self):
        self.assertFound([("echo x > away/new", "link warning"), ("rm -r away/", "link warning")])
        self.assertFound([("cat away/f", "link note"), ("rm away", None)])

    def test_each_is_found_with_its_severity(self):
        cases = [
            ("echo x > a.txt", "overwrite note"),
            ("echo x > node_modules/m", "overwrite warning"),
            ("rm nothing", "missing warning"),
            ("rm *.bak", "missing warning"),
            ("mv nothing c", "missing warning"),
            ("sed -i s/a/b/ nothing", "missing warning"),
            ("mv a.txt nothing/", "missing warning"),
            ("cd nothing; ls", "missing warning"),
            ("mkdir -p d/e; cd d; cd e", None),
            ("cat nothing", "missing note"),
            ("mv a.txt c; mv b.txt c", "collision warning"),
            ("mkdir all; mv one/x two/x all", "collision warning"),
            ("for f in *.txt; do mv $f sorted; done", "collision warning"),
            ("echo x >> a.txt", None),
            ("echo x > t; mv t u", None),
            ("mkdir all && mv *.txt all", None),
            ("mv a.txt t; mv b.txt a.txt; mv t b.txt", None),
        ]
        self.assertFound(cases)

    def test_earlier_steps_decide_what_is_odd(self):
        self.assertEqual(self.odd(self.review("mkdir d", "mv a.txt d", "mv b.txt d", "rm d/*")), [])
        self.assertEqual(self.odd(self.review("rm a.txt", "echo x > a.txt")), [])
        self.assertEqual(
            self.odd(self.review("mv a.txt d", "mv b.txt d")),
            [("step2", "path.collision", "warning")],
        )
        self.assertEqual(
            self.odd(self.review("make", "rm a.out")), [("step2", "path.missing", "note")]
        )

    @needs_links
    def test_a_policy_can_make_one_an_error(self):
        policy = {"severity": {"path.link": "error"}}
        self.planner = TaskPlanner(policy=policy, workspace=self.workspace)
        self.assertFalse(self.review("echo x > away/new").valid)
        self.assertFalse(self.planner.approve_plan(self.plan))


class Scripts(ReachTest):
    def test_a_script_is_read_like_the_command(self):
        self.fill("logs", 3)
        self.write("clean.sh", "#!/bin/sh\nrm -r logs\n")
        self.write("outer.sh", "\ufeffsh clean.sh")
        self.write("by_argument.sh", 'rm -r "$1"')
        self.write("job.py", "import shutil\nshutil.rmtree('logs')\n")
        self.write("package.json", '{"scripts": {"clean": "rm -r logs"}}')
        for command in ("./clean.sh", "sh outer.sh", "sh by_argument.sh logs", "python job.py"):
            report = self.call(command)
            self.assertEqual(report.effects["step1"], "destroy", command)
            reach = report.reach["step1"]
            self.assertEqual((reach.files, reach.covered), (3, command != "python job.py"))
        self.assertEqual(self.review("npm run clean").reach["step1"].paths[0], "logs/000.log")
        self.write("x.sql", "DROP TABLE users;".encode("utf-16"))
        self.assertIn("sql.drop", [f.code for f in self.review("psql -f x.sql").findings])

    @needs_links
    def test_what_is_outside_or_no_text_is_not_read(self):
        self.write("../outside.sh", "ls")
        (self.root / "link.sh").symlink_to(self.folder / "outside.sh")
        self.write("binary", b"\x7fELF\0\0")
        self.write("long.sh", "ls\n" * 400_000)
        for command in ("sh ../outside.sh", "sh link.sh", "./binary", "sh long.sh"):
            self.assertEqual(self.call(command).effects["step1"], "unknown", command)


class Screen(ReachTest):
    def test_each_step_has_its_reach_and_its_undo_and_totals_come_last(self):
        self.fill("logs", 214)
        self.write("node_modules/m", "x" * 3_100_000)
        claim = shell("./job", undo="workspace")
        self.review("rm -r logs", "rm -r node_modules", claim, "ls", "echo x > new")
        text = self.planner.render_plan(self.plan, width=120)
        for part in (
            "destroy, undo: automatic\n",
            "reach: deletes 214 files, 1.1 kB: logs/000.log, logs/001.log, logs/002.log, ...\n",
            "destroy, undo: files only\n",
            "reach: deletes 1 file, 3.1 MB, 1 of them for good: node_modules/m\n",
            "unknown, undo: automatic (claimed)\n",
            "reach: cannot be told\n",
            "step 2 cannot be wholly undone.\nIn all it deletes at least 215 files, 3.1 MB, 1 of",
        ):
            self.assertIn(part, text)
        self.assertEqual(text.count("reach:"), 4)
        markdown = self.planner.render_plan(self.plan, format="markdown")
        self.assertIn("- reach: deletes 214 files", markdown)
        self.assertIn("**In all it deletes", markdown)

    def test_a_claim_is_no_undo_without_a_workspace(self):
        self.review(shell("./job", undo="workspace"))
        text = TaskPlanner().render_plan(self.plan)
        self.assertIn("unknown, no undo", text)
        self.assertIn("1 cannot be undone", text)
