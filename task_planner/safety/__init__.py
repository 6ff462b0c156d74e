"""Footprints in, findings out: the policy, the rules and the second check."""
