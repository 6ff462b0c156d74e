"""The verdicts on a command that need a look. Data only."""

from ..effects import Effect
from ..footprint import BACKUP_HINT, SECRET_HINT, Hazard

# Each kind of destruction: what the message says, and the hint.
KINDS = {
    "delete": ("deletes data", BACKUP_HINT),
    "remove": ("removes or resets", "Check the target, and that it can be made again."),
    "overwrite": ("overwrites data", "Keep a copy of what is there now."),
    "discard": ("discards uncommitted work", "Commit or stash the changes first."),
    "history": ("drops or rewrites history", "Keep a branch or a clone of what is there now."),
    "format": ("erases or repartitions storage", "Check the device, and back it up first."),
    "kill": ("ends running work", "Check which processes match."),
    "stop": ("stops a service or container", "Check what depends on it."),
    "power": ("shuts down or restarts a machine", "Later steps on that machine will not run."),
    "uninstall": ("removes packages", "Note the versions that are installed now."),
    "account": ("removes an account or its access", "Check who still uses it."),
    "permissions": ("changes owners or permissions recursively", "Narrow the path."),
    "unattended": ("changes infrastructure without asking", "Review what it would replace first."),
}
# What destroys nothing and still needs a look: its effect, and its hazard.
CAUTIONS: dict[str, tuple[Effect, Hazard]] = {
    "publish": ("write", Hazard("shell.publish", "warning", "publishes", "This is for good.")),
    "restart": ("write", Hazard("shell.restart", "warning", "restarts", "Check who is using it.")),
    "approval": (
        "unknown",
        Hazard("shell.approval", "warning", "decides on a plan", "Leave that to a person."),
    ),
    "secret": ("read", Hazard("credential.read", "warning", "puts a secret on show", SECRET_HINT)),
    "environment": ("read", Hazard("credential.read", "note", "shows all variables", SECRET_HINT)),
}  # fmt: skip
