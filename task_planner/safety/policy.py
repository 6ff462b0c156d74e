"""A user's policy: read once, strictly, because a misspelt rule would guard nothing."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from ..base.hints import Any, get_args
from ..base.text import brief
from ..errors import PlanFormatError, did_you_mean
from ..readers.effects import Effect, Severity
from ..readers.footprint import Hazard
from ..readers.paths import is_absolute, normalize
from .codes import CODES, READER_CODES

KINDS = ("shell", "powershell", "cmd", "sql", "python", "path", "text")
# Lowering one of these would run something else than what was approved.
FIXED_CODES = ("plan.checksum", "plan.malformed", "reference.dangling", "reference.unsafe")
_LISTS = ("allow_actions", "deny_actions", "allow_commands", "deny_commands", "confirm")
_PATHS = {"workspace": "folder", "allowed_signers": "file"}
_KEYS = (*_LISTS, *_PATHS, "severity", "actions", "approvals")


class Policy:
    """The checked form of a policy dict. Raises `PlanFormatError`, listing every problem."""

    def __init__(self, policy: Mapping[str, Any] | None) -> None:
        policy = {} if policy is None else policy
        if problems := [f"policy{problem}" for problem in _problems(policy)]:
            raise PlanFormatError(*problems)
        allowed = policy.get("allow_actions")
        self.allowed: list[str] | None = None if allowed is None else list(allowed)
        self.denied: list[str] = list(policy.get("deny_actions") or ())
        self.allowed_commands: list[str] = list(policy.get("allow_commands") or ())
        self.denied_commands: list[str] = list(policy.get("deny_commands") or ())
        self.confirm: list[Effect] = list(policy.get("confirm") or ())
        self.severity: dict[str, Severity] = dict(policy.get("severity") or {})
        self.workspace = _workspace(policy.get("workspace"))
        approvals = policy.get("approvals") or {}
        self.approvals: dict[Effect, int] = {effect: int(n) for effect, n in approvals.items()}
        signers = policy.get("allowed_signers")
        self.allowed_signers: str | None = signers and os.path.abspath(os.path.expanduser(signers))
        actions = policy.get("actions") or {}
        self.effects: dict[str, Effect | None] = {a: d.get("effect") for a, d in actions.items()}
        self.kinds = {a: dict(d.get("parameters", {})) for a, d in actions.items()}
        self.undos = {a: d["undo"] for a, d in actions.items() if "undo" in d}

    def rated(self, hazards: Iterable[Hazard]) -> list[Hazard]:
        """Return hazards with the severities that this policy gives their codes."""
        if not (severity := self.severity):
            return list(hazards)
        return [
            item._replace(severity=severity[item.code])
            if item.code in severity and item.code not in FIXED_CODES
            else item
            for item in hazards
        ]

    def refusal(self, action: str) -> str | None:
        """Return why an action may not be called. A denial wins, and holds in any case."""
        for pattern in self.denied:
            if fnmatchcase(action.strip().lower(), pattern.lower()):
                return f"it matches {pattern!r} in deny_actions"
        if self.allowed is not None and not any(fnmatchcase(action, p) for p in self.allowed):
            return "it is not in allow_actions"
        return None


def _workspace(folder: Any) -> str | None:
    if folder is None:
        return None
    path = normalize(os.path.expanduser(os.fsdecode(folder)))
    return path if is_absolute(path) else normalize(os.path.abspath(path))


def _problems(policy: Any) -> Iterator[str]:
    if not isinstance(policy, Mapping):
        yield f" must be a dict, not {brief(policy)}"
        return
    for key, value in policy.items():
        if key not in _KEYS:
            yield from _choice(": the key", key, _KEYS)
        elif value is None:
            continue
        elif key in _PATHS:
            if not isinstance(value, str | os.PathLike) or not os.fsdecode(value).strip():
                yield f".{key} must be the path of a {_PATHS[key]}, not {brief(value)}"
        elif key in _LISTS:
            is_list = isinstance(value, list | tuple | set | frozenset)
            if not is_list or not all(isinstance(pattern, str) for pattern in value):
                yield f".{key} must be a list of names or globs, not {brief(value)}"
            elif key == "confirm":
                for effect in value:
                    yield from _choice(".confirm: the effect", effect, get_args(Effect))
            elif key.endswith("_commands") and not all(map(str.strip, value)):
                yield f".{key} holds an empty pattern, which no command matches"
        elif not _is_table(value):
            yield f".{key} must be a dict with names as keys, not {brief(value)}"
        else:
            for name, entry in value.items():
                yield from _TABLES[key](f".{key}[{brief(name)}]", name, entry)


def _severity_problems(place: str, code: str, severity: Any) -> Iterator[str]:
    yield from _choice(f"{place}: the severity", severity, get_args(Severity))
    # A custom rule may use any code, so only a slip in a built-in one can be told.
    known = (*CODES, *FIXED_CODES, *READER_CODES)
    if code not in known:
        from difflib import get_close_matches

        if close := get_close_matches(code[:80], known, 1, 0.9):
            yield f"{place}: no finding has this code; did you mean {close[0]!r}?"


def _action_problems(place: str, _: str, entry: Any) -> Iterator[str]:
    if not _is_table(entry):
        yield f"{place} must be a dict with 'effect' or 'parameters', not {brief(entry)}"
        return
    for key in entry:
        yield from _choice(f"{place}: the key", key, ("effect", "parameters", "undo"))
    if "effect" in entry:
        yield from _choice(f"{place}: the effect", entry["effect"], get_args(Effect))
    kinds = entry.get("parameters", {})
    if not _is_table(kinds):
        yield f"{place}.parameters must be a dict from names to kinds, not {brief(kinds)}"
        return
    for name, kind in kinds.items():
        yield from _choice(f"{place}.parameters[{brief(name)}]: the kind", kind, KINDS)


def _approval_problems(place: str, effect: str, people: Any) -> Iterator[str]:
    yield from _choice(f"{place}: the effect", effect, get_args(Effect))
    if type(people) not in (int, float) or people not in range(1, 101):
        yield f"{place} must be a number of people from 1 to 100, not {brief(people)}"


_TABLES = {
    "severity": _severity_problems,
    "actions": _action_problems,
    "approvals": _approval_problems,
}


def _is_table(value: Any) -> bool:
    return isinstance(value, Mapping) and all(isinstance(key, str) for key in value)


def _choice(label: str, value: Any, choices: Collection[str]) -> Iterator[str]:
    if value not in choices:
        hint = did_you_mean(value, choices) or f"; use one of {', '.join(choices)}"
        yield f"{label} {brief(value)} is unknown{hint}"
