"""Check, approve, run, resume and undo the plans that AI agents propose."""

__version__ = "0.1.0"
