"""Keeping results from becoming syntax, and empty ones from widening what a step destroys."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from ..base.credentials import is_credential_name
from ..base.placeholders import Reference
from ..base.text import as_text
from ..base.values import strings_in
from ..base.words import split_words, word_set
from ..plan.references import Lookup
from ..plan.step import Step
from ..readers.footprint import Hazard, shown
from ..readers.shell.table import program
from .calls import CallCheck
from .codes import hazard
from .parts import CODE_KINDS, SHELLS, Part, Place
from .references import Pending
from .scripts import PlanScripts

_TOKEN = re.compile(r"(?!-)[A-Za-z0-9_./-]+")
_PAIRS = ("..", "--")
_CODE_OPTIONS = word_set("-c -e --command --eval --exec --execute")
_CALLED = {"sql": "SQL", "python": "Python code", "code": "code", "arguments": "arguments"}
# What these parameters say does not choose what is destroyed.
_REMARKS = word_set("comment description message msg note reason summary")
# In these, one empty field is enough, since a condition without a value is often left out.
_FILTERS = word_set("conditions criteria filter filters match query selector where")


class SecondCheck:
    """The references of one call, given that call with them (`before`) and with their values."""

    def __init__(
        self, before: CallCheck, after: CallCheck, pending: Pending, lookup: Lookup
    ) -> None:
        self._before, self._after, self._pending, self._lookup = before, after, pending, lookup
        # What the readers took each reference for. "whole" is one that is all of some code.
        self._roles: dict[str, set[str]] = {}
        for role, texts in before.footprint.roles:
            for text in texts:
                for word in pending.found_in(text):
                    is_whole = role == "code" and text.strip() == word
                    self._roles.setdefault(word, set()).update([role, "whole"][: 1 + is_whole])
        # A value can make another word code, as `sh` does in `[X, "-c", Y]`.
        self._code = {t for role, texts in after.footprint.roles if role == "code" for t in texts}
        # Or it can make its own word more than data, as `host:path` does for rsync.
        self._data = {t for role, texts in after.footprint.roles if role == "data" for t in texts}

    def hazards(self) -> list[Hazard]:
        """Return what is wrong with the values."""
        # Both calls count, because a value can change what its parameter is read as.
        sure = [part for part in self._before.parts if not part.is_guess]  # a guess needs the value
        parts = {(part.place, part.kind): part for part in (*sure, *self._after.parts)}
        found = [item for part in parts.values() for item in self._check_part(part)]
        if "destroy" in (self._before.effect, self._after.effect):
            for name in sorted(self._pending.names):
                found += self._check_empty(name, name, self._pending.parameters[name])
        return list(dict.fromkeys(found))

    def in_scripts(self, plan: PlanScripts, step: Step) -> Iterator[Hazard]:
        """Yield what is wrong with the values that go into a file which the plan then runs."""
        for path, (text, _) in self._before.footprint.texts.items():
            references = self._pending.found_in(text)
            if not references or not plan.is_run(path, after=step):
                continue
            if (whole := references.get(text.strip())) is None:
                found = [*self._check_code(text, "code", shown(path))]
            else:
                found = [] if plan.are_read else [_whole("code", shown(path), whole)]
            word, written = next(iter(references)), self._pending.parameters
            name = next(name for name in written if word in as_text(written[name]))
            yield from (item._replace(parameter=name) for item in found)

    def _value(self, reference: Reference) -> str:
        return as_text(self._lookup(reference))

    def _has_role(self, text: str, role: str) -> bool:
        return any(role in self._roles.get(word, ()) for word in self._pending.found_in(text))

    def _check_part(self, part: Part) -> Iterator[Hazard]:
        if part.kind not in CODE_KINDS and part.kind not in ("arguments", "input"):
            return
        written, is_nested = _written_at(self._pending.parameters, part.place)
        name, everything = str(part.place[0]), "\n".join(strings_in(written))
        references = self._pending.found_in(everything)
        if not references or (is_nested and self._after.action.effect == "read"):
            return
        if part.kind == "input" and not self._has_role(everything, "code"):
            return
        whole = references.get(written.strip()) if isinstance(written, str) else None
        if whole and (part.kind != "arguments" or not isinstance(self._lookup(whole), str)):
            yield _whole(part.kind, name, whole)
            return
        if isinstance(written, list) and (part.kind in SHELLS or part.kind == "arguments"):
            yield from self._check_words(part, [as_text(word) for word in written], name)
        else:
            for text in written if isinstance(written, list) else [written]:
                yield from self._check_code(as_text(text), part.kind, name)
        if self._has_role(everything, "program"):
            message = f"A reference names the program that {name} runs; the approver did not see it"
            yield hazard("reference.command", message, name)

    def _no_tokens(self, text: str) -> list[str]:
        """Return the references in `text` whose values are no plain tokens."""
        references = self._pending.found_in(text).values()
        values = {reference.text: self._value(reference) for reference in references}
        unsafe = [
            reference
            for reference, value in values.items()
            if not _TOKEN.fullmatch(value) or any(pair in value for pair in _PAIRS)
        ]
        if not unsafe:  # a value may also complete a pair with its neighbour
            filled = self._pending.filled(text, self._value)
            if any(filled.count(pair) > text.count(pair) for pair in _PAIRS):
                unsafe = list(values)
        return unsafe[:5]

    def _check_code(self, text: str, kind: str, name: str) -> Iterator[Hazard]:
        """The values are not quoted in a message: they may be secret, and are surely untrusted."""
        for reference in self._no_tokens(text):
            message = (
                f"{reference} is not a plain token, so it cannot go into the "
                f"{_CALLED.get(kind, 'command')} in {name}: only letters, digits and _ . / - "
                "may, with no leading -, no .. and no --; use an argument list or a bound parameter"
            )
            yield hazard("reference.unsafe", message, name)

    def _check_words(self, part: Part, words: list[str], name: str) -> Iterator[Hazard]:
        takes_options = "--" not in part.head
        programs = [texts[0] for role, texts in self._before.footprint.roles if role == "program"]
        is_strange = not all(program(name).kind for name in programs)
        for before, word in zip(["".join(part.head[-1:]), *words], words, strict=False):
            takes_options &= word != "--"
            if not (references := self._pending.found_in(word)):
                continue
            first, filled = next(iter(references.values())), self._pending.filled(word, self._value)
            if self._has_role(word, "data"):
                may_be_code = word in references and filled not in self._data
            else:
                may_be_code = word not in references or (is_strange and before in _CODE_OPTIONS)
            if self._has_role(word, "code") or (filled and filled in self._code):
                yield from self._check_code(word, "code", name)
                if self._has_role(word, "whole"):
                    yield _whole("code", name, first)
            elif takes_options and _becomes_option(word, filled, self._pending.stem):
                message = f"{first.text} starts with -, so the program would take it as an option"
                yield hazard("reference.option", message, name)
            elif may_be_code:
                for reference in self._no_tokens(word):
                    message = (
                        f"{reference} is not a plain token, and goes into a word in {name} "
                        "that the program may run as code"
                    )
                    yield hazard("reference.embedded", message, name)

    def _is_aside(self, key: str) -> bool:
        """A remark or a credential chooses no target, except as in `delete_comment`."""
        noun = "".join(split_words(key)[-1:]).removesuffix("s")
        is_object = any(noun == word.removesuffix("s") for word in self._after.action.words)
        return not is_object and (noun in _REMARKS or is_credential_name(key))

    def _check_empty(self, parameter: str, key: str, written: Any) -> Iterator[Hazard]:
        if self._is_aside(key):
            return
        if isinstance(written, str):
            for reference in self._pending.found_in(written).values():
                value = self._lookup(reference)
                if isinstance(value, dict) and not _FILTERS.isdisjoint(split_words(key)):
                    value = list(value.values())
                if _names_nothing(value):
                    message = (
                        f"{reference.text} is empty or names nothing, so {parameter} may reach "
                        "more than the approver saw"
                    )
                    yield hazard("reference.empty", message, parameter)
        elif isinstance(written, dict):
            for inner, value in written.items():
                yield from self._check_empty(parameter, inner, value)
        elif isinstance(written, list):
            for value in written:
                yield from self._check_empty(parameter, key, value)


def _names_nothing(value: Any) -> bool:
    """Say whether a value narrows no target: it is empty, or just `.`, `..`, `/` or a wildcard."""
    if isinstance(value, str):
        path = posixpath.normpath(value.replace("\\", "/"))  # a/.. is . too
        return not re.sub(r"[\s./*?%#\0\u200b\ufeff]", "", path)
    if isinstance(value, list):
        return not value or any(map(_names_nothing, value))
    return all(map(_names_nothing, value.values())) if isinstance(value, dict) else value is None


def _written_at(template: Any, place: Place) -> tuple[Any, bool]:
    """Return what the plan has at a place, or the reference whose value holds that place."""
    for key in place:
        if isinstance(template, str):
            return template, True
        if isinstance(template, dict) and key not in template:
            return None, False
        template = template[key]
    return template, False


def _whole(kind: str, name: str, reference: Reference) -> Hazard:
    what = _CALLED.get(kind, "command")
    message = f"The {what} in {name} comes from {reference.text}, so the approver did not see it"
    return hazard("reference.command", message, name)


def _becomes_option(written: str, word: str, stem: str) -> bool:
    if not word.startswith("-") or word == "-":
        return False
    return not written.startswith("-") or written.lstrip("-").startswith(stem)
