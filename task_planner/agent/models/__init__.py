"""Talking to a model: the clients, and reading what comes back."""
