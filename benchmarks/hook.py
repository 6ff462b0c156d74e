"""What a hook call costs as a whole process, beside Python's start and a shadow git commit.

    python benchmarks/hook.py [TREE] [--rounds 30]

TREE is copied, and never changed. By default it is the installed Django. The package is copied into
a new virtual environment, with its bytecode. The contestants take turns, and each time is the best
of the rounds. The exit code is 1 if a bar is missed.
"""

import argparse
import compileall
import importlib.util
import json
import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import venv
from functools import partial
from pathlib import Path

sys.path[0] = str(ROOT := Path(__file__).resolve().parent.parent)

from benchmarks.workspace import ShadowGit, bar, build, files_in, missed, seconds  # noqa: E402

SCRIPT = "import sys\nfrom task_planner.cli import main\nsys.exit(main())\n"  # as pip writes it
CALLS = {
    "a reading command": ("Bash", {"command": "git status && ls -la src | head -20"}),
    "a deletion": ("Bash", {"command": "rm -rf build && npm test"}),
    "an edit": ("Edit", {"file_path": "src/app.py", "old_string": "a", "new_string": "b"}),
}


def cpu_seconds(work):
    """A process that only computes takes this long on an idle machine, and it varies far less."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


class Bench:
    def __init__(self, folder, rounds):
        self.folder, self.rounds, self.root = folder, rounds, folder / "tree"
        self.root.mkdir()
        venv.create(folder / "venv", symlinks=True)
        self.python = folder / "venv/bin/python"
        package = next(folder.glob("venv/lib/*/site-packages")) / "task_planner"
        shutil.copytree(ROOT / "task_planner", package)
        compileall.compile_dir(package, quiet=1)
        self.env = {"PATH": os.environ["PATH"], "TASK_PLANNER_STATE": str(folder / "state")}

    def run(self, words, call=None, event="PreToolUse"):
        tool, given = call or ("", {})
        sends = {"hook_event_name": event, "tool_name": tool, "tool_input": given}
        data = json.dumps(sends | {"cwd": str(self.root), "tool_use_id": "1"}).encode()
        done = subprocess.run(words, input=data, env=self.env, cwd=self.root, capture_output=True)
        if done.returncode or done.stderr:
            sys.exit(done.stderr.decode())

    def installed(self, *options):
        words = ["-m", "task_planner", "hook", "--agent", "claude", "--install", self.folder]
        self.run([self.python, *words, *options])
        settings = json.loads((self.folder / ".claude/settings.json").read_text())
        return shlex.split(settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"])

    def best(self, contestants, clock=seconds):
        """Return the milliseconds of each."""
        rounds = [[clock(work) for work in contestants] for _ in range(self.rounds)]
        return [min(times) * 1000 for times in zip(*rounds, strict=True)]

    def cold(self, name, call):
        (script := self.folder / "task-planner").write_text(SCRIPT)
        ways = {
            "python -m": [self.python, "-m", "task_planner", "hook", "--agent", "claude"],
            "the script": [self.python, script, "hook", "--agent", "claude"],
            "as installed": self.installed(),
        }
        lines = [[self.python, "-c", "import json, re"], *ways.values()]
        floor, *times = self.best([partial(self.run, words, call) for words in lines], cpu_seconds)
        print(f"{name}; import json, re takes {floor:.1f} ms")
        for way, time in zip(ways, times, strict=True):
            bar(f"{way}: {time:.1f} ms, {time / floor:.2f} times that", time <= 2.2 * floor)

    def store_sizes(self):
        return {path: path.stat().st_size for path in (self.folder / "state").rglob("*")}

    def recording(self, source):
        build(source, self.root, 1)
        files = files_in(self.root)
        plain, hook = self.installed(), self.installed("--workspace", self.root)
        reads, writes = CALLS["a reading command"], ("Bash", {"command": "./format.sh"})
        before = self.store_sizes()
        without, with_it = self.best(
            [partial(self.run, words, reads) for words in (plain, hook)], cpu_seconds
        )
        print(f"a workspace of {len(files):,} files")
        is_untouched = self.store_sizes() == before
        bar(f"a read: {with_it:.1f} ms, and {without:.1f} without; no checkpoint", is_untouched)
        shadow = ShadowGit(self.root, self.folder / "git")

        def edit():
            with open(files[len(files) // 2], "ab") as file:
                file.write(b"\n")

        def ours():
            self.run(hook, writes), edit(), self.run(hook, writes, "PostToolUse")

        def git():
            shadow.commit(), edit(), shadow.commit()

        ours(), git(), os.sync()
        both, check, commits, closing = self.best(
            [
                ours,
                lambda: self.run(plain, writes),
                git,
                lambda: self.run(hook, reads, "PostToolUse"),
            ]
        )
        print(f"         the closing event of a reading command takes {closing:.1f} ms")
        added = both - check
        text = f"a write adds {added:.0f} ms, {added / commits:.2f} of git's {commits:.0f} ms"
        bar(text, added <= commits)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tree", nargs="?")
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    django = importlib.util.find_spec("django")
    if not (source := options.tree or (django and Path(django.origin).parent)):
        parser.error("name a tree, or install Django")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder).resolve(), options.rounds)
        for name, call in CALLS.items():
            bench.cold(name, call)
        bench.recording(source)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
