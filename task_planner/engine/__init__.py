"""Running a plan: one core that decides, and thin drivers that launch and wait."""
