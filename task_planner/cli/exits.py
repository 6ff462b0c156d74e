"""Exit codes."""

SUCCESS = 0
FAILED = 1  # or invalid
USAGE = 2  # or unreadable input
PERSON_NEEDED = 3
INTERRUPTED = 130

_BY_CODE = {
    **dict.fromkeys(["usage", "unreadable", "no_executor"], USAGE),
    **dict.fromkeys(
        ["not_approved", "edited", "expired", "needs_review", "locked", "unsigned", "stale"],
        PERSON_NEEDED,
    ),
    "interrupted": INTERRUPTED,
}


def for_code(code: str) -> int:
    """Return the exit code for the code of a refusal, or of an outcome that is no success."""
    return _BY_CODE.get(code, FAILED)
