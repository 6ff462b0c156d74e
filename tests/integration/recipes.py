"""The code of the docs, so that the tests run what a reader would copy."""

import importlib.util
import re
import unittest

from tests.support import ROOT


def python_blocks(markdown):
    return re.findall(r"^```python\n(.*?)^```$", markdown, re.DOTALL | re.MULTILINE)


def source(heading):
    """Return the one Python block under a heading of docs/integrations.md."""
    page = (ROOT / "docs" / "integrations.md").read_text(encoding="utf-8")
    [block] = python_blocks(page.split(f"\n## {heading}\n")[1].split("\n## ")[0])
    return block


def recipe(heading, name, **scope):
    """Run the recipe, and return what it defines as `name`."""
    exec(compile(source(heading), f"<{heading} recipe>", "exec"), scope)
    return scope[name]


def require(*modules):
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise unittest.SkipTest(f"needs {module}; .ci/integration installs it")
