"""A temporary project to scan."""

import tempfile
import unittest
from pathlib import Path

from task_planner.decompose import decompose


class FolderTest(unittest.TestCase):
    def setUp(self):
        self.folder = self.new_folder()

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
