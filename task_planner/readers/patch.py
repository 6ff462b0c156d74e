"""Which files a patch adds, changes and deletes: a unified diff, or the form of `apply_patch`."""

import re

from .footprint import Footprint, Locate, Transfer, shown, shown_all
from .paths import is_env_file

_HINT = "Check that the file should go."
_ORDER = r"(?m)^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): *(.*)"
_HUNK = r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@"

_Change = tuple[str, str]  # a file's name before and after; "" where there is none


def read_patch(text: str, locate: Locate) -> Footprint:
    """Return what applying `text` would do."""
    footprint = Footprint()
    changes = _orders(text) or _diffs(text)
    if not changes:
        footprint.doubts("patch.syntax", "cannot be read as a patch: it names no file")
    deleted = []
    for old, new in changes:
        if new:
            footprint.touches(target := locate(new, "write" if old == new else "overwrite"))
            if not old and is_env_file(new):
                footprint.loses("patch.delete", f"replaces all of {shown(target.path)}", _HINT)
        if old and old != new:
            footprint.touches(source := locate(old, "write" if new else "delete"))
            if new:
                footprint.transfers.append(Transfer(source, target, True))
            else:
                deleted.append(source.path)
    if deleted:
        footprint.loses("patch.delete", f"deletes {shown_all(deleted)}", _HINT)
    return footprint


def _orders(text: str) -> list[_Change]:
    changes: list[_Change] = []
    for order, rest in re.findall(_ORDER, text) if "*** " in text else ():
        path = rest.strip()
        if order == "Move to" and changes:
            changes[-1] = (changes[-1][0], path)
        else:
            changes.append(("" if order == "Add File" else path, "" if order[0] == "D" else path))
    return changes


def _diffs(text: str) -> list[_Change]:
    changes: list[_Change] = []
    old = header = ""
    removed = added = 0  # the lines left in the hunk, which may look like headers
    for line in text.replace("\r\n", "\n").split("\n"):
        if (removed > 0 or added > 0) and line[:1] in " -+\\" and not line.startswith("--- a/"):
            removed -= line[:1] in " -"
            added -= line[:1] in " +"
            continue
        removed = added = 0
        if hunk := re.match(_HUNK, line):
            removed, added = int(hunk[1] or 1), int(hunk[2] or 1)
        elif line.startswith("diff --git "):
            header = _name(line[11 + (len(line) - 11) // 2 + 1 :])  # both names are alike
        elif line.startswith(("--- ", "rename from ")):
            old = _name(line[4:]) if line[0] == "-" else line[12:]
        elif line.startswith(("+++ ", "rename to ")):
            changes.append((old, _name(line[4:]) if line[0] == "+" else line[10:]))
        elif line.startswith(("deleted file mode", "new file mode", "new mode", "GIT binary")):
            # An empty or a binary file has no other header.
            changes.append(("" if "new file" in line else header, "" if line[0] == "d" else header))
    # `diff old new` names two files, and only one of them is patched.
    is_git = "diff --git " in text
    return list(
        dict.fromkeys((old if is_git or not (old and new) else new, new) for old, new in changes)
    )


def _name(text: str) -> str:
    name = text.partition("\t")[0].strip().strip('"')
    return "" if name == "/dev/null" else name[2:] if name.startswith(("a/", "b/")) else name
