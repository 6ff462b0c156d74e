"""The validator's own finding codes, each with its usual severity and its hint."""

from ..readers.effects import Severity
from ..readers.footprint import Hazard

DANGER = "Dangerous operation: "

CODES: dict[str, tuple[Severity, str]] = {
    "action.destructive": ("warning", "If it is harmless, declare its effect in the policy."),
    "action.operation": ("warning", "Check that this is the operation that was meant."),
    "action.unchecked": ("error", "Remove safety_check: False, and have the step reviewed."),
    "credential.literal": ("note", "Let the executor supply it, or refer to a secret step."),
    "http.delete": ("warning", "Check the address; a server seldom takes a deletion back."),
    "loop.too_long": ("warning", "Raise max_items, or shorten the list."),
    "path.collision": ("warning", "Make the folder first, or give each file a name of its own."),
    "path.link": ("warning", "Check where the link leads: no undo reaches there."),
    "path.missing": ("warning", "Check the path, and the folder that it starts from."),
    "path.overwrite": ("warning", "Copy the file first, or write to another name."),
    "path.sensitive": ("warning", "Check that the step needs this path."),
    "path.unconfined": ("warning", "Spell the path out, or declare the action in the policy."),
    "path.wipe": ("error", "Name the files or the subfolder that should go."),
    "path.workspace": ("error", "Write below the workspace, or widen it in the policy."),
    "plan.empty": ("warning", "Add a step."),
    "policy.denied": ("error", "Use another action, or change the policy."),
    "reach.grown": ("warning", "Check what is there now, and approve the plan again."),
    "reach.unrestorable": ("warning", "Move these away, or approve the plan again."),
    "reference.command": ("warning", "Check the command that the earlier step produced."),
    "reference.dangling": ("error", "Refer to an earlier step, or set literal if this is text."),
    "reference.effect": ("warning", "Check the value that the earlier step produced."),
    "reference.embedded": ("warning", "Pass the value as a word of its own, if it is data."),
    "reference.empty": ("warning", "Check what the step would destroy with this value."),
    "reference.malformed": ("warning", "Correct it, or set literal if this is text."),
    "reference.option": ("warning", 'Put "--" before it if it is meant as an operand.'),
    "reference.undeclared": ("note", "Declare it, if it is meant as a reference."),
    "reference.unsafe": ("error", "A result must not become syntax."),
    "retry.unsafe": ("warning", "Set max_retries to 0, or idempotent if a repeat is safe."),
    "rollback.backup": ("note", "Check that it covers what is destroyed."),
    "rollback.no_backup": ("note", "Add a step that copies the data first."),
    "rollback.none": ("warning", "Give the step an undo, or move it to the end of the plan."),
    "rollback.point_of_no_return": ("note", "Put the steps that may fail before it."),
    "rule.failed": ("error", "Mend the rule: it must return findings, or None."),
    "schema.unchecked": ("note", "Check these in the tool itself."),
    "script.changed": ("warning", "Read the script, and approve the plan again."),
    "step.confirm": ("warning", "Read the resolved values, and approve the plan again."),
    "tool.invalid_parameter": ("error", "Pass a value that the tool's schema allows."),
    "tool.missing_parameter": ("error", "Add the parameter."),
    "tool.unknown": ("error", "Use one of the tools that were given."),
    "tool.unknown_parameter": ("error", "Remove it: a tool may ignore it and act anyway."),
}
# Listed here so that a policy can be checked without importing the readers.
READER_CODES = """
    shell.wipe shell.wipe_disk shell.fork_bomb shell.delete shell.remove shell.overwrite
    shell.discard shell.history shell.format shell.kill shell.stop shell.power shell.uninstall
    shell.account shell.permissions shell.remote_code shell.http_delete shell.unknown shell.syntax
    sql.drop sql.truncate sql.delete sql.delete_all sql.update_all sql.overwrite sql.revoke
    sql.kill sql.unknown sql.syntax python.wipe python.delete python.remove python.kill
    python.unknown python.syntax shell.unattended shell.publish shell.restart shell.approval
    credential.read patch.delete patch.syntax code.limit
""".split()


def hazard(
    code: str, message: str, parameter: str | None = None, severity: Severity | None = None
) -> Hazard:
    """Return a hazard with one of the codes above."""
    usual, hint = CODES[code]
    return Hazard(code, severity or usual, message, hint, parameter)
