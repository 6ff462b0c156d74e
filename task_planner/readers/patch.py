"""Which files a patch adds, changes and deletes: a unified diff, or the form of `apply_patch`."""

import re

from .footprint import Footprint, Locate, Transfer, shown, shown_all
from .paths import is_env_file

_HINT = "Check that the file should go."
_ORDER = r"\s*\*\*\* (Add File|Update File|Delete File|Move to): *(.*)"
_HUNK = r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@"

# A file's name before and after, or "" where there is none, and the lines that are added.
_Change = tuple[str, str, list[str]]


def read_patch(text: str, locate: Locate) -> Footprint:
    """Return what applying `text` would do."""
    footprint = Footprint()
    lines = text.replace("\r\n", "\n").split("\n")
    changes = _orders(lines) or _diffs(lines)
    if not changes:
        footprint.doubts("patch.syntax", "cannot be read as a patch: it names no file")
    deleted = []
    for old, new, added in changes:
        if new:
            footprint.touches(target := locate(new, "write" if old == new else "overwrite"))
            footprint.puts(target.path, "".join(added), not old)
            if not old and is_env_file(new):
                footprint.loses("patch.delete", f"replaces all of {shown(target.path)}", _HINT)
        if old and old != new:
            footprint.touches(source := locate(old, "write" if new else "delete"))
            if new:
                footprint.transfers.append(Transfer(source, target, True))
            else:
                deleted.append(source.path)
    if deleted:
        footprint.loses("patch.delete", f"deletes {shown_all(list(dict.fromkeys(deleted)))}", _HINT)
    return footprint


def _orders(lines: list[str]) -> list[_Change]:
    changes: list[_Change] = []
    for line in lines:
        if line[:1] == "+" and changes:
            changes[-1][2].append(line[1:] + "\n")
        elif "*** " in line and (order := re.match(_ORDER, line)):
            verb, path = order[1], order[2].strip()
            old = changes.pop()[0] if verb == "Move to" and changes else path
            changes.append(("" if verb == "Add File" else old, "" if verb[0] == "D" else path, []))
    return changes


def _diffs(lines: list[str]) -> list[_Change]:
    changes: list[_Change] = []
    old = header = ""
    removed = added = 0  # the lines left in the hunk, which may look like headers
    for line in lines:
        if (removed > 0 or added > 0) and line[:1] in " -+\\" and not line.startswith("--- a/"):
            removed -= line[:1] in " -"
            added -= line[:1] in " +"
            if line[:1] == "+" and changes:
                changes[-1][2].append(line[1:] + "\n")
            continue
        removed = added = 0
        if hunk := re.match(_HUNK, line):
            removed, added = int(hunk[1] or 1), int(hunk[2] or 1)
        elif line.startswith("diff --git "):
            header = _name(line[11 + (len(line) - 11) // 2 + 1 :])  # both names are alike
        elif line.startswith(("--- ", "rename from ")):
            old = _name(line[4:]) if line[0] == "-" else line[12:]
        elif line.startswith("+++ "):
            new = _name(line[4:])  # `diff old new` names two files, and only one is patched
            changes.append((new if old and new else old, new, []))
        elif line.startswith(("rename to ", "copy to ")):
            changes.append((old if line[0] == "r" else "", line.split(" ", 2)[2], []))
        elif line.startswith(("deleted file mode", "new file mode", "new mode", "GIT binary")):
            # An empty or a binary file has no other header.
            is_new, is_gone = line.startswith("new file"), line[0] == "d"
            changes.append(("" if is_new else header, "" if is_gone else header, []))
    return changes


def _name(text: str) -> str:
    name = text.partition("\t")[0].strip().strip('"')
    return "" if name == "/dev/null" else name[2:] if name.startswith(("a/", "b/")) else name
