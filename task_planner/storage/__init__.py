"""Keeping a plan: its file, its journal and its lock."""
