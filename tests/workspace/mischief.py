"""Random trees, and random real changes to them."""

import os
import shutil
import sys

from tests.systems import WINDOWS

NAMES = ["a", "b", "c", "d", " e", "-f", "g h", "i\nj", "文", "k.json", "l-wal", "*", "'"]
if WINDOWS:  # which refuses two of those, and takes these for two others
    NAMES = [{"i\nj": "A", "*": "B"}.get(name, name) for name in NAMES]
NAMES += [os.fsdecode(b"\xff")] if sys.platform == "linux" else []


def paths_in(root):
    found = [os.path.join(top, name) for top, *names in os.walk(root) for name in sum(names, [])]
    return sorted(found)


def is_folder(path):
    return os.path.isdir(path) and not os.path.islink(path)


def remove(path):
    if os.path.lexists(path):
        (shutil.rmtree if is_folder(path) else os.unlink)(path)


def new_path(rng, root):
    folders = [str(root), *filter(is_folder, paths_in(root))]
    return os.path.join(rng.choice(folders), rng.choice(NAMES))


def create(rng, root, path):
    """Put a file, a folder or a link at a path, in place of whatever is there."""
    remove(path)
    kind = rng.random()
    if kind < 0.55:
        with open(path, "wb") as file:
            file.write(rng.randbytes(rng.choice([0, 1, 30, 30, 30, 5000, 2**18 + 1])))
    elif kind < 0.85 or WINDOWS:
        os.mkdir(path)
    else:
        os.symlink(rng.choice([*NAMES, "..", os.path.dirname(root)]), path)


def grow(rng, root, count=25):
    for _ in range(count):
        create(rng, root, new_path(rng, root))


def change(rng, root):
    path, other = rng.choice(paths_in(root) or [None]), new_path(rng, root)
    what = rng.choice(["create", "swap", "delete", "rename", "mode", "rewrite", "append", "touch"])
    if path is None or what in ("create", "swap"):
        create(rng, root, path if path and what == "swap" else other)
    elif what == "delete":
        remove(path)
    elif what == "rename":
        if os.path.commonpath([path, other]) not in (path, other):
            remove(other)
            os.rename(path, other)
    elif os.path.islink(path):
        remove(path)
        os.symlink("elsewhere", path)
    elif what == "mode":
        os.chmod(path, rng.choice([0o700, 0o750, 0o755, 0o777]))
    elif what == "touch" or is_folder(path):
        os.utime(path, ns=(0, rng.randrange(2 * 10**18)))
    else:
        facts = os.stat(path)
        with open(path, "ab" if what == "append" else "r+b") as file:
            file.write(rng.randbytes(3 if what == "append" else facts.st_size))
        # On Windows a rewrite that keeps both size and time is missed, which is a stated limit.
        later = 1000 if WINDOWS and what == "rewrite" else 0
        os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns + later))
