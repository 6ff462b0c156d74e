"""Rules about edits that lead nowhere: refused, taken back, or followed by the same failure."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from ...base.text import brief
from .outcomes import ending_of, is_refusal
from .phases import PATCH, WRITE_TEST, Activity

Hits = Iterator[tuple[str, str]]  # a rule's name and its message

_EVERYTHING = "."
_BACKUP_ENDINGS = (".bak", ".backup", ".orig", ".old", "~")
_REPLACING_OPTIONS = (
    ("--old_str", "--new_str"),
    ("--old_string", "--new_string"),
    ("--search", "--replace"),
)
_SUBSTITUTION = re.compile(r"\d*s([/|#@])(.*)\1[gI]*", re.DOTALL)


class Patching:
    """Follows the edits of one run, and the runs of code between them."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._refusals = 0  # since an edit was last accepted
        self._edits = 0
        self._history = _History()
        self._failures: dict[int, tuple[int, int]] = {}  # the edits that it outlived, and the last
        self._failure_of: dict[int, int] = {}  # by command
        self._failing: tuple[int, str] | None = None  # the tests' command, unless edited since

    def check(self, activity: Activity, action: str, output: str) -> Hits:
        restored = [path for words in activity.commands for path in _restored(words)]
        edits = PATCH in activity.deeds
        if not restored and (edits or (WRITE_TEST in activity.deeds and not activity.runs)):
            alone = len(activity.deeds) == 1
            self._refusals = self._refusals + 1 if is_refusal(output, alone=alone) else 0
            edits &= not self._refusals
            if self._refusals >= self._most:
                yield "rejected_edits", f"{self._refusals} edits in a row were rejected"
        for name, times in self._history.follow(activity, action, restored, edits).items():
            if times >= self._most:
                yield "edit_taken_back", f"took back an edit of {brief(name)} {times} times"
        self._edits += edits
        if edits or restored:
            self._failing = None
        # Tests that ran on stashed work, or before this step's patch, judge other code.
        if activity.runs and not self._history.stashed and not _ends_with_a_change(activity):
            yield from self._judge(activity.runs[-1], output)
        if activity.submits and self._failing:
            yield "submit_on_failing_tests", f"submitted although {self._failing[1]} failed"
            self._failing = None  # some agents submit twice

    def _judge(self, words: list[str], output: str) -> Hits:
        command, (failure, tests_pass) = hash(tuple(words)), ending_of(output)
        if tests_pass is False:
            self._failing = command, brief(" ".join(words))
        elif tests_pass or (failure is None and self._failing and self._failing[0] == command):
            self._failing = None
        if failure is None:
            self._failures.pop(self._failure_of.pop(command, 0), None)
            return
        self._failure_of[command] = failure
        times, last = self._failures.get(failure, (0, 0))
        if last < self._edits:
            self._failures[failure] = times + 1, self._edits
            if times + 1 >= self._most:
                yield "same_failure", f"the same failure has followed {times + 1} edits"


class _History:
    """The edits that stand in each file, by its name: agents spell one path in many ways."""

    def __init__(self) -> None:
        self.stashed = False
        self._standing: dict[str, dict[int, None]] = {}  # the latest last
        self._within: dict[str, set[str]] = {}  # the edited files at or under each name
        self._taken_back: Counter[str] = Counter()

    def follow(
        self, activity: Activity, action: str, restored: list[str], edits: bool
    ) -> dict[str, int]:
        """Return the files in which this step takes an edit back, and how often that was done."""
        for words in activity.commands:
            if (verb := _stash_verb(words)) in ("push", "save", "pop", "apply"):
                self.stashed = verb in ("push", "save")
        names = set()
        if edits and self.stashed:  # it goes on without what it put aside
            self.stashed, names = False, self._restore(_EVERYTHING)
        for path in restored:
            names |= self._restore(path)
        if edits:
            for path in set(activity.patched or [""]):
                if self._edit(path, action, _replacement(activity.commands)):
                    names.add(posixpath.basename(path))
        self._taken_back.update(names)
        return {name or "the code": self._taken_back[name] for name in sorted(names)}

    def _restore(self, path: str) -> set[str]:
        # A script or a diff may have edited any file: those edits go by the name "".
        names = self._within.pop(posixpath.basename(path.rstrip("/")), set()) | {""}
        return {name for name in names if self._standing.pop(name, None)}

    def _edit(self, path: str, action: str, replacement: tuple[str, str] | None) -> bool:
        """Record an edit, and tell whether it reverses one, or returns to one that was replaced."""
        name = posixpath.basename(path)
        for part in _EVERYTHING, *path.split("/"):
            self._within.setdefault(part, set()).add(name)
        standing = self._standing.setdefault(name, {})
        key = hash(replacement or action)
        reverses = replacement is not None and hash(replacement[::-1]) in standing
        returns = bool(name) and key in standing and key != next(reversed(standing))
        standing.pop(key, None)
        standing[key] = None
        return reverses or returns


def _restored(words: list[str]) -> list[str]:
    """Return the paths that a command brings back to an earlier state."""
    match [word for word in _without_folder(words) if not word.startswith("-")]:
        case ["git", "checkout" | "restore", *paths] if not {"-b", "-B", "--staged"} & {*words}:
            return paths
        case ["git", "revert", *_]:
            return [_EVERYTHING]
        case ["git", "reset", *_] if "--hard" in words:
            return [_EVERYTHING]
        case ["git", "apply", *_] | ["patch", *_] if {"-R", "--reverse"} & {*words}:
            return [_EVERYTHING]
        case ["undo_edit", *paths] | [_, "undo_edit", *paths]:
            return paths or [_EVERYTHING]
        case ["cp" | "mv", backup, path] if backup.endswith(_BACKUP_ENDINGS):
            return [path]
    return []


def _without_folder(words: list[str]) -> list[str]:
    return ["git", *words[3:]] if words[:2] == ["git", "-C"] else words


def _stash_verb(words: list[str]) -> str:
    words = _without_folder(words)
    if words[:2] != ["git", "stash"]:
        return ""
    return words[2] if words[2:] and not words[2].startswith("-") else "push"


def _ends_with_a_change(activity: Activity) -> bool:
    after = takewhile(activity.runs[-1].__ne__, reversed(activity.commands))
    return activity.deeds[-1] == PATCH or any(_stash_verb(w) or _restored(w) for w in after)


def _replacement(commands: list[list[str]]) -> tuple[str, str] | None:
    """Return the old and the new text of the first replacement that the commands spell out."""
    for words in commands:
        following = dict(zip(words, words[1:], strict=False))
        for old, new in _REPLACING_OPTIONS:
            if old in following:
                return following[old], following.get(new, "")
        for word in words if words[:1] in (["sed"], ["perl"]) else []:
            if (found := _SUBSTITUTION.fullmatch(word)) and found[2].count(found[1]) == 1:
                old, _, new = found[2].replace("\\", "").partition(found[1])
                return old, new
    return None
