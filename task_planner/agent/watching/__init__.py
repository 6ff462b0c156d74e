"""Watching an agent's steps for loops and stalls."""
