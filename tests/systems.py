"""Why a test is skipped on Windows. Everywhere else these skip nothing."""

import os
import unittest

WINDOWS = os.name == "nt"
KILLED = 9 if WINDOWS else -9  # the exit code after `os.kill(os.getpid(), 9)`
SH = "a POSIX shell"


def needs(what):
    """Mark a test or a class that needs something which Windows lacks."""
    return unittest.skipIf(WINDOWS, f"needs {what}")


def require(what):
    """Skip the rest of a test or a subtest, which needs something that Windows lacks."""
    if WINDOWS:
        raise unittest.SkipTest(f"needs {what}")


def not_under_wine(quirk):
    """Mark a test that should pass on Windows itself."""
    if WINDOWS:
        import ctypes
    return unittest.skipIf(WINDOWS and hasattr(ctypes.cdll.ntdll, "wine_get_version"), quirk)


# Windows asks for a privilege to make one. Wine reports success, and makes nothing.
needs_links = needs("symbolic links")
