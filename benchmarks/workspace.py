"""What checkpoints cost, beside a shadow git repository and the bare floors, in one run.

    python benchmarks/workspace.py [TREE] [--scales 1 10] [--rounds 5] [--no-memory]

TREE is copied, and never changed. By default it is the installed Django. Each time is the best of
the rounds, which take turns. The exit code is 1 if a bar is missed.
"""

import argparse
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)

from task_planner import TaskPlanner  # noqa: E402
from task_planner.workspace import Workspace, calls  # noqa: E402

PEAK = """
import sys
from task_planner.workspace import Workspace
workspace = Workspace(sys.argv[1], store=sys.argv[2], max_file_bytes=2**40)
with workspace.record("delete"):
    __import__("shutil").rmtree(sys.argv[3])
workspace.undo()
status = open("/proc/self/status").read()
print(int(status.partition("VmHWM:")[2].split()[0]) / 1024)
"""
missed = []


def bar(text, holds):
    print(f"  {'ok    ' if holds else 'MISSED'} {text}", flush=True)
    if not holds:
        missed.append(text)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def build(source, root, scale):
    """Copy the tree `scale` times. Each copy differs, or both stores would keep only one."""
    for number in range(scale):
        copy = root / f"copy{number}"
        shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__", ".git"))
        for path in files_in(copy) if number else ():
            with open(path, "ab") as file:
                file.write(b"\n# %d\n" % number)


def files_in(root):
    return sorted(path for path in root.rglob("*") if path.is_file())


def size_of(folder):
    return sum(path.stat().st_size for path in files_in(Path(folder)))


def bare_walk(root, visit=None):
    todo = [root]
    while todo:
        with os.scandir(todo.pop()) as entries:
            for entry in entries:
                entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    todo.append(entry.path)
                elif visit:
                    visit(entry.path)


def bare_pack(root, pack):
    def visit(path):
        with open(path, "rb", buffering=0) as file:
            data = file.read()
        hashlib.sha256(data).digest()
        out.write(data)

    with open(pack, "wb") as out:
        bare_walk(root, visit)
        out.flush()
        os.fsync(out.fileno())


class ShadowGit:
    def __init__(self, root, folder):
        settings = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
        self.env = {**os.environ, **settings, "GIT_DIR": str(folder), "GIT_WORK_TREE": str(root)}
        self.root = root
        self.git("init", "-q")

    def git(self, *arguments):
        options = ("-c", "user.name=b", "-c", "user.email=b@example.com", "-c", "gc.auto=0")
        subprocess.run(["git", *options, *arguments], env=self.env, cwd=self.root, check=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "checkpoint")


def compare(source, folder, scale, rounds):
    root, stores = folder / "tree", folder / "stores"
    build(source, root, scale)
    files = files_in(root)
    print(f"{len(files):,} files, {size_of(root) / 1e6:.0f} MB", flush=True)
    first = {"ours": [], "git": [], "pack": []}
    for _ in range(rounds if scale == 1 else min(rounds, 2)):
        shutil.rmtree(stores, ignore_errors=True)
        workspace = Workspace(root, store=stores)
        stores.mkdir()
        shadow = ShadowGit(root, stores / "git")
        for name, work in (
            ("ours", lambda: calls.begin(workspace, "first")),  # noqa: B023
            ("pack", lambda: bare_pack(root, stores / "pack")),
            ("git", shadow.commit),
        ):
            os.sync()  # or each would wait for the writes of the one before
            first[name].append(seconds(work))
    ours, git, pack = map(min, first.values())
    print(f"  first: ours {ours:.3f} s, git {git:.3f} s, one bare pack {pack:.3f} s")
    bar(f"{git / ours:.1f} times as fast as git (a bare pack: {git / pack:.1f})", git >= 4 * ours)

    os.sync()
    later, before = {"ours": [], "git": [], "walk": []}, size_of(workspace.store)
    edited = [path for path in files if path.suffix == ".py"][100 : 100 + 3 * rounds]
    for path in edited:
        path.write_bytes(path.read_bytes() + b"# edited\n")
        later["ours"].append(seconds(lambda: calls.begin(Workspace(root, store=stores), "later")))
        later["git"].append(seconds(shadow.commit))
        later["walk"].append(seconds(lambda: bare_walk(root)))
    ours, git, walk = (min(times) * 1000 for times in later.values())
    print(f"  later, one file changed: ours {ours:.1f} ms, git {git:.1f} ms, walk {walk:.1f} ms")
    bar(f"{ours / git:.2f} times git's time", ours <= git)
    bar(f"{ours / walk:.2f} times a bare walk", ours <= 1.5 * walk)
    growth, changed = size_of(workspace.store) - before, sum(p.stat().st_size for p in edited)
    bar(f"the store grew by {growth:,} bytes for {changed:,}", growth <= changed + 2**17)
    reading(root, folder / "unused")


def reading(root, store):
    planner = TaskPlanner(auto_approve=True, workspace=Workspace(root, store=store))
    step = {"description": "Look", "action": "shell", "parameters": {"command": "ls -R"}}
    outcome = planner.execute_plan(planner.create_plan("Read", "", [step]), lambda *_: "")
    bar("a step that only reads takes no checkpoint", outcome.success and not store.exists())


def peak(folder, make):
    root = folder / "tree"
    (root / "doomed").mkdir(parents=True)
    make(root)
    command = [sys.executable, "-c", PEAK, root, folder / "store", root / "doomed"]
    megabytes = float(subprocess.check_output(command, cwd=sys.path[0]))
    shutil.rmtree(root)
    shutil.rmtree(folder / "store")
    return megabytes


def memory(folder):
    def one_file(megabytes):
        def make(root):
            with open(root / "doomed" / "big", "wb") as file:
                file.writelines(os.urandom(2**20) for _ in range(megabytes))

        return make

    def many_files(root):
        for number in range(200_000):
            parent = root / ("doomed" if number < 1000 else f"folder{number // 50}")
            parent.mkdir(exist_ok=True)
            (parent / f"file{number}.txt").write_text(f"content of {number}\n")

    print("peak memory of a checkpoint, a deletion and its undo")
    small, large = peak(folder, one_file(50)), peak(folder, one_file(500))
    bar(f"{small:.0f} MB for a file of 50 MB, {large:.0f} MB for one of 500", large < small + 10)
    many = peak(folder, many_files)
    bar(f"{many:.0f} MB for 200,000 files", many < 300)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tree", nargs="?")
    parser.add_argument("--scales", type=int, nargs="*", default=[1, 10])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-memory", action="store_true")
    options = parser.parse_args()
    django = importlib.util.find_spec("django")
    if not (source := options.tree or (django and Path(django.origin).parent)):
        parser.error("name a tree, or install Django")
    for scale in options.scales:
        with tempfile.TemporaryDirectory() as folder:
            compare(source, Path(folder), scale, options.rounds)
    if not options.no_memory:
        with tempfile.TemporaryDirectory() as folder:
            memory(Path(folder))
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
