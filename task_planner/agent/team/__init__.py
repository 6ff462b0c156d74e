"""A leader and workers, and the lessons that they keep."""
