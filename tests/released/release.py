"""Runs the released commit, unpacked from git, to see what an older copy makes of today's files."""

import atexit
import functools
import io
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile

from tests.support import ROOT

COMMIT = "4f891c6"


def python(*arguments, cwd):
    """Run Python in `cwd` with the release as `task_planner`, and return the finished process.

    The test is skipped where git or the commit is missing, as in a shallow clone.
    """
    if os.path.isdir(os.path.join(cwd, "task_planner")):
        raise ValueError(f"the package in {cwd} would be imported instead of the release")
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": _unpacked()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=60,
    )


def cli(*arguments, cwd):
    """Like `python`, for the release's command line."""
    return python("-m", "task_planner", *arguments, cwd=cwd)


@functools.cache
def _unpacked():
    command = ["git", "archive", "--format=zip", COMMIT, "task_planner"]
    try:
        archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        raise unittest.SkipTest(f"needs git, and commit {COMMIT} in the history") from None
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    return folder
