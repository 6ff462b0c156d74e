"""Drafting a plan with a model, and working toward a goal."""
