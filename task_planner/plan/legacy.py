"""Plan files without a `format_version`, which an earlier tool with this API wrote."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

_NOT_RUN = {
    "status": "pending",
    "retry_count": 0,
    "result": None,
    "error": None,
    "started_at": None,
    "completed_at": None,
}


def upgrade(data: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
    """Return the plan in today's format, and whether its own checksum verifies."""
    steps = data.get("steps")
    if not isinstance(steps, list) or not all(isinstance(step, Mapping) for step in steps):
        return dict(data), False  # the ordinary reader names the fault
    status = _status(data)
    imported = {
        "seq": 1,
        "at": str(data.get("created_at")),
        "type": "imported",
        "status": status,
        "checksum": data.get("checksum"),
        "attempted": sum(_status(step) != "pending" for step in steps),
    }
    upgraded = {
        **data,
        # Its approval is bound to nothing, so a person has to give it again.
        "status": "needs_review" if status == "approved" else status,
        "steps": [_upgrade_step(step) for step in steps],
        "history": [imported],
    }
    forms = (steps, [{**step, **_NOT_RUN} for step in steps])
    return upgraded, any(_matches(data, form) for form in forms)


def _status(item: Mapping[str, Any]) -> Any:
    status = item.get("status", "pending")
    return "running" if status == "in_progress" else status


def _upgrade_step(step: Mapping[str, Any]) -> dict[str, Any]:
    status, retries = _status(step), step.get("retry_count")
    attempted = status not in ("pending", "skipped")
    return {
        **step,
        "status": status,
        "literal": True,
        "attempts": attempted + (retries if isinstance(retries, int) else 0),
        "held": status == "failed" and step.get("max_retries") == 0,
    }


def _matches(data: Mapping[str, Any], steps: list[Any]) -> bool:
    covered = {"task_id": data.get("task_id"), "title": data.get("title"), "steps": steps}
    try:
        text = json.dumps(covered, sort_keys=True)
    except (TypeError, ValueError, RecursionError):
        return False
    return data.get("checksum") == hashlib.sha256(text.encode()).hexdigest()
