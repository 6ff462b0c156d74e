import os
import random
import shutil
import subprocess
import unittest
from unittest import mock

from task_planner.decompose import decompose
from tests.systems import needs, needs_links, not_under_wine

from .support import FolderTest


def reasons(result):
    return {entry.path: entry.reason for entry in result.skipped}


class ScanTest(FolderTest):
    def test_tokens_are_estimated_unless_counted_otherwise(self):
        self.write({"a.md": "é " * 8000, "b.py": "x = 1234\n"})
        self.assertEqual(decompose(self.folder).root.tokens, 32_960 + 9)
        words = decompose(self.folder, count_tokens=lambda text: len(text.split()))
        self.assertEqual(words.root.tokens, 8000 + 3)

    def test_binaries_and_version_control_are_left_out(self):
        result = self.scan({"a.png": b"\x89PNG\0", ".git/HEAD": "x", ".hidden": "", "b/c.txt": ""})
        self.assertEqual(result.root.files, [".hidden", "b/c.txt"])
        self.assertEqual(reasons(result), {"a.png": "binary"})

    @needs_links
    def test_links_and_pipes_are_reported_and_never_opened(self):
        self.write({"a/b.txt": ""})
        (self.folder / "a/loop").symlink_to(self.folder)
        (self.folder / "self").symlink_to("self")
        os.mkfifo(self.folder / "pipe.py")
        os.mkfifo(self.folder / ".gitignore")
        result = decompose(self.folder)
        self.assertEqual(result.root.files, ["a/b.txt"])
        self.assertEqual(
            reasons(result),
            {"a/loop": "symlink", "self": "symlink", "pipe.py": "special", ".gitignore": "special"},
        )

    def test_a_file_that_vanishes_is_reported_and_the_scan_goes_on(self):
        def remove_others(count, name):
            if name == "a.txt":
                (self.folder / "b.txt").unlink()
                shutil.rmtree(self.folder / "d")

        files = {"a.txt": "", "b.txt": "", "c.txt": "", "d/e.txt": ""}
        result = self.scan(files, progress=remove_others)
        self.assertEqual(result.root.files, ["a.txt", "c.txt"])
        self.assertEqual(reasons(result), {"b.txt": "unreadable", "d/": "unreadable"})
        self.assertTrue(all(entry.detail for entry in result.skipped))

    def test_progress_counts_files_and_its_errors_are_not_swallowed(self):
        progress = mock.Mock()
        self.scan({"a.txt": "", "b/c.txt": ""}, progress=progress)
        self.assertEqual(progress.mock_calls, [mock.call(1, "a.txt"), mock.call(2, "b/c.txt")])
        for source in (self.folder, [self.folder / "a.txt"]):
            with self.assertRaises(BrokenPipeError):
                decompose(source, progress=mock.Mock(side_effect=BrokenPipeError))

    def test_a_list_of_files(self):
        self.write({"a.py": "import b", "b.py": "", ".gitignore": "b.py"})
        a, b, gone = (str(self.folder / name) for name in ("a.py", "b.py", "gone.py"))
        result = decompose([self.folder / "a.py", b, b, gone, self.folder])
        self.assertEqual((result.root.files, result.edges), ([a, b], [(a, b)]))
        self.assertEqual(reasons(result), {gone: "unreadable", str(self.folder): "special"})

    def test_given_edges_add_to_those_found(self):
        files = {"a.py": "import b", "b.py": "", "c.go": "", "d.bin": b"\0"}
        files |= {".gitignore": "gen", "gen/x/e.go": ""}
        result = self.scan(files, edges=[("c.go", f) for f in ("a.py", "d.bin", "gen/x/e.go")])
        self.assertEqual(result.edges, [("a.py", "b.py"), ("c.go", "a.py")])

    @not_under_wine("Wine says that a file which is listed as a folder has an invalid name")
    def test_the_folder_must_be_one(self):
        self.write({"a.py": ""})
        self.assertRaises(FileNotFoundError, decompose, self.folder / "gone")
        self.assertRaises(NotADirectoryError, decompose, self.folder / "a.py")


class IgnoreTest(FolderTest):
    def test_nested_rules_and_exceptions(self):
        self.write(
            dict.fromkeys("a.log keep.log top s/top s/a.log s/build build/x y.tmp".split(), "")
        )
        result = self.scan(
            {
                ".gitignore": "\ufeff*.log\r\n# top\r\n!keep.log  \r\n/top\r\nbuild/\r\n!build/x",
                "s/.gitignore": "!a.log",
                ".git/info/exclude": "*.tmp\n.gitignore",
            }
        )
        self.assertEqual(result.root.files, ["keep.log", "s/a.log", "s/build", "s/top"])
        self.assertEqual(reasons(result)["build/"], "ignored")

    def test_rules_from_above_apply_unless_they_hide_the_folder_itself(self):
        self.write(
            {".git/HEAD": "", ".gitignore": "*.log\nsrc/gen/\nvendor", "vendor/.gitignore": "*"}
        )
        self.write(dict.fromkeys(["src/a.py", "src/a.log", "src/gen/b.py", "vendor/p/c.py"], ""))
        self.assertEqual(decompose(self.folder / "src").root.files, ["a.py"])
        self.assertEqual(decompose(self.folder / "vendor/p").root.files, ["c.py"])
        self.write({".gitignore": "src/gen/**", "src/gen/deep/d.py": ""})
        self.assertEqual(decompose(self.folder / "src/gen/deep").root.files, ["d.py"])

    def test_a_damaged_index_is_reported_and_the_scan_goes_on(self):
        for index in b"", b"DIRC\0\0\0\2\0\0\0\1" + b"x" * 70, b"DIRC\0\0\0\5\0\0\0\0":
            result = self.scan({".git/index": index, "a": ""})
            self.assertEqual(result.root.files, ["a"])
            self.assertIn("not a git index", result.skipped[0].detail)

    def test_many_wildcards_do_not_take_exponential_time(self):
        name = "a/" * 30 + "a" * 60
        rules = "*a" * 30 + "b\n" + "**/a/" * 15 + "b"
        self.assertIn(name, self.scan({".gitignore": rules, name: ""}).root.files)


@needs("POSIX file names")
@unittest.skipUnless(shutil.which("git"), "needs git")
class BesideGitTest(FolderTest):
    def git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout

    def check(self, below="."):
        listing = self.git("-C", below, "ls-files", "-zco", "--exclude-standard")
        result = decompose(self.folder / below)
        self.assertEqual(result.root.files, sorted(os.fsdecode(listing).split("\0")[:-1]))
        return result.root.files

    def test_what_is_tracked_is_not_ignored(self):
        tracked = ["a.log", "build/deep/é", "build/" + "long" * 40, *("z" * n for n in range(1, 9))]
        for version, hashes in ("2", "sha1"), ("3", "sha1"), ("4", "sha1"), ("2", "sha256"):
            self.folder = self.new_folder()
            self.write(dict.fromkeys([*tracked, "b.log", "build/b", "build/deep/b", "zb"], ""))
            self.write({".gitignore": "*.log\nbuild/\nz*\n.gitignore", "build/.gitignore": "!b"})
            self.git("init", f"--object-format={hashes}")
            self.git("add", "--force", *["--intent-to-add"] * (version == "3"), *tracked)
            self.git("update-index", "--index-version", version)
            self.assertCountEqual(self.check(), tracked)
            self.assertEqual(self.check("build/deep"), ["é"])

    def test_the_users_ignore_file_is_found_and_ranks_lowest(self):
        self.write(dict.fromkeys(["a", "b", "c", "kept"], ""))
        (self.home / ".config/git").mkdir(parents=True)
        (self.home / ".config/git/ignore").write_text("a\nkept")
        self.assertIn("a", decompose(self.folder).root.files)  # no repository yet
        self.git("init")
        self.write({".git/info/exclude": "!kept"})
        self.assertEqual(self.check(), ["b", "c", "kept"])
        (self.home / "my #rules").write_text("b")
        settings = '[Core] excludesFile = "~/my #rules" ; why\r\n[core "x"]\nexcludesfile = no'
        (self.home / ".gitconfig").write_text(settings)
        self.assertEqual(self.check(), ["a", "c", "kept"])
        self.write({".git/own": "C"})
        self.git("config", "core.excludesFile", ".git/own")
        self.git("config", "core.ignoreCase", "true")
        self.assertEqual(self.check(), ["a", "b", "kept"])

    def test_a_linked_work_tree(self):
        self.git("init")
        self.write({"a.log": "", ".git/info/exclude": "*.log"})
        self.git("add", "--force", "a.log")
        self.git("commit", "-m", "Start")
        self.git("worktree", "add", "linked")
        self.write({"linked/b.log": ""})
        self.assertEqual(self.check("linked"), ["a.log"])
        self.assertEqual(decompose(self.folder).root.files, ["a.log", "linked/a.log"])

    def test_random_rules_agree_with_git(self):
        chance = random.Random(4)
        names = ["a", "b", "ab", "a.b", "1", "a b", "#a", "!a", "[a]", "a-", "*"]
        atoms = r"a b a b * * ? . [ab] [!a] [a-c] [b-a] []a] [a-] [[:digit:]] \* \# \! [ \b".split()

        def rule():
            segments = [
                "**"
                if chance.random() < 0.2
                else "".join(chance.sample(atoms, chance.randint(1, 2)))
                for _ in range(chance.choice([1, 1, 2, 3]))
            ]
            start, end = chance.choice(["", "", "!", "/", "#"]), chance.choice(["", "", "/", " "])
            return start + "/".join(segments) + end

        for case in range(60):
            files = {"/".join(chance.choices(names, k=chance.randint(1, 3))) for _ in range(20)}
            files = {f for f in files if not any(other.startswith(f + "/") for other in files)}
            self.write({f"{case}/{file}": "" for file in files})
            self.write({f"{case}/.gitignore": "\n".join(rule() for _ in range(6))})
        self.git("init")
        self.check()
        self.assertGreater(len(decompose(self.folder).skipped), 50)
        self.git("add", "--force", *map(str, range(0, 60, 3)))
        self.check()
