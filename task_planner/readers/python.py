"""What Python source would do, with the commands and SQL that it hands on."""

from .python_source import scan_python
from .reading import Reading
from .shell import read_shell


def read_python(source: str) -> Reading:
    """Return what `source` would do. Never raises; what is not understood is `unknown`."""
    return scan_python(source, read_shell)
