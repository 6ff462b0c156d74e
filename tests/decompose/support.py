"""A temporary project to scan."""

import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from task_planner.decompose import decompose


class FolderTest(unittest.TestCase):
    def setUp(self):
        self.folder, self.home = self.new_folder(), self.new_folder()
        # The git settings of whoever runs the tests must not count.
        clean = {k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "XDG_"))}
        clean |= {"HOME": str(self.home), "USERPROFILE": str(self.home), "GIT_CONFIG_NOSYSTEM": "1"}
        environment = mock.patch.dict(os.environ, clean, clear=True)
        environment.start()
        self.addCleanup(environment.stop)

    def new_folder(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        return Path(scratch.name).resolve()

    def write(self, files):
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def scan(self, files, **options):
        self.write(files)
        return decompose(self.folder, **options)
