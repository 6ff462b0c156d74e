"""A plan's life, where the check, the engine and storage meet."""
