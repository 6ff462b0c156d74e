"""Keeping results from becoming syntax: the rules for references inside commands and code."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..base.placeholders import REFERENCE, references_in
from ..plan.references import Lookup, as_text, substitute
from ..schema.check import Place
from .calls import Call, read_code
from .codes import finding
from .findings import Finding
from .parts import CODE_KINDS, SHELLS, Part

_TOKEN = re.compile(r"(?!-)[A-Za-z0-9_./-]+")
_PAIRS = ("..", "--")
_CALLED = {"sql": "SQL", "python": "Python code", "code": "code", "arguments": "arguments"}

# Programs that take code on their command line, by the options that announce it.
_SHELLS = r"(?:ba|da|z|k|fi|a|t?c)?sh|su|runuser|flock|script|nix-shell|npx"
_PYTHONS = r"(?:python|pypy|ipython|py)[\d.]*"
_SCRIPTING = r"node|nodejs|bun|deno|perl|ruby|php|lua|julia|rscript|r|osascript|groovy|emacs|vim?"
_CLIENTS = r"psql|mysql|mariadb|sqlcmd|mongo|mongosh|cqlsh|clickhouse(?:-client)?|snowsql|trino"
_CODE_OPTIONS = {
    _SHELLS: r"-[a-zA-Z]{0,8}c[a-zA-Z]{0,8}|--command|--run",
    _PYTHONS: r"-[a-zA-Z]*c",
    _SCRIPTING: r"-[a-zA-Z0-9]*[eEprc]|--eval|--print|eval",
    _CLIENTS: r"-[a-zA-Z]*[ceqQ]|--command|--execute|--eval|--query",
    r"sqlite3?|duckdb": r"-c|-s|-cmd",
    r"[gmn]?awk|sed": r"-[a-zA-Z]*e|--expression|--source",
    r"env": r"-S|--split-string",
    r"git": r"-c|--exec|-x|--(?:upload|receive)-pack",
    r"rsync": r"-e|--rsh",
}
# Programs whose operands are code, from this operand to that one.
_CODE_OPERANDS = {
    r"eval|watch|parallel|powershell|pwsh|cmd|invoke-expression|iex": (0, None),
    r"ssh|sqlite3?|duckdb|sqlplus|adb|bq": (1, None),
    r"[gmn]?awk|sed": (0, 1),
}
_ALWAYS_RUNS_INPUT = rf"{_CLIENTS}|sqlite3?|duckdb|sqlplus|ssh|xargs|at|crontab"
_RUNS_INPUT = rf"{_SHELLS}|{_PYTHONS}|{_SCRIPTING}|powershell|pwsh|cmd"  # unless given a script
# A program that the shell reader always objects to. Put in a reference's stead, it shows whether
# the reference is where a program's name goes, behind whatever wrappers the reader knows.
_CANARY = "mkfs.ext4"
_CANARY_WORD = re.compile(r"(?<![\w./\0-])[\w./-]*\0[\w./\0-]*")


def check_references(
    before: Call, after: Call, template: dict[str, Any], lookup: Lookup
) -> list[Finding]:
    """Return what is wrong with the references in `template`, given the call with and without.

    Both count, because a value can change what its parameter is read as.
    """
    sure = [part for part in before.parts if not part.is_guess]  # a guess needs the real value
    parts = {(part.place, part.kind): part for part in (*sure, *after.parts)}
    obeys_data = after.action.effect != "read"
    return list(dict.fromkeys(_check_parts(parts.values(), template, lookup, obeys_data)))


def _check_parts(
    parts: Iterable[Part], template: dict[str, Any], lookup: Lookup, obeys_data: bool
) -> Iterator[Finding]:
    for part in parts:
        if part.kind not in CODE_KINDS and part.kind not in ("arguments", "input"):
            continue
        written, is_nested = _written_at(template, part.place)
        parameter = str(part.place[0])
        if not any(references_in(written)) or (is_nested and not obeys_data):
            continue
        if part.kind == "input" and not _runs_input(part.head):
            continue
        if isinstance(written, str) and REFERENCE.fullmatch(written.strip()):
            yield from _check_whole(part, written.strip(), lookup)
        elif isinstance(written, list) and (part.kind in SHELLS or part.kind == "arguments"):
            yield from _check_words(part, written, lookup)
        else:
            for text in written if isinstance(written, list) else [written]:
                yield from _check_text(as_text(text), part.kind, parameter, lookup)
            if part.kind in SHELLS and _names_program(part, written):
                yield _program_finding(parameter)


def _written_at(template: Any, place: Place) -> tuple[Any, bool]:
    """Return what the plan has at a place, or the reference whose value holds that place."""
    for key in place:
        if isinstance(template, str):
            return template, True
        if isinstance(template, dict) and key not in template:
            return None, False
        template = template[key]
    return template, False


def _check_whole(part: Part, reference: str, lookup: Lookup) -> Iterator[Finding]:
    parameter, value = str(part.place[0]), substitute(reference, lookup)
    if part.kind == "arguments" and isinstance(value, str):
        yield from _check_text(reference, "shell", parameter, lookup)
        if not _names_program(part, reference):
            return
    yield _whole_finding(part.kind, parameter, reference)


def _whole_finding(kind: str, parameter: str, reference: str) -> Finding:
    what = _CALLED.get(kind, "command")
    message = f"The {what} in {parameter} comes from {reference}, so the approver did not see it"
    return finding("reference.command", message, parameter)


def _check_text(text: str, kind: str, parameter: str, lookup: Lookup) -> Iterator[Finding]:
    """The values are not quoted in the message: they may be secret, and are surely untrusted."""
    references = {reference.text: as_text(lookup(reference)) for reference in references_in(text)}
    unsafe = [
        reference
        for reference, value in references.items()
        if not _TOKEN.fullmatch(value) or any(pair in value for pair in _PAIRS)
    ]
    if not unsafe:  # a value may also complete a pair with its neighbour
        filled, blank = as_text(substitute(text, lookup)), REFERENCE.sub("x", text)
        if any(filled.count(pair) > blank.count(pair) for pair in _PAIRS):
            unsafe = list(references)
    for reference in unsafe[:5]:
        message = (
            f"{reference} is not a plain token, so it cannot go into the "
            f"{_CALLED.get(kind, 'command')} in {parameter}: only letters, digits and _ . / - "
            "may, with no leading -, no .. and no --; use an argument list or a bound parameter"
        )
        yield finding("reference.unsafe", message, parameter)


def _check_words(part: Part, written: list[Any], lookup: Lookup) -> Iterator[Finding]:
    parameter, start = str(part.place[0]), len(part.head)
    template = [*part.head, *map(as_text, written)]
    words = [*part.head, *(as_text(substitute(word, lookup)) for word in written)]
    code = _code_positions(words)
    code_starts = {index for index in code if index - 1 not in code or words[index - 1][:1] == "-"}
    options_end = template.index("--") if "--" in template else len(words)
    for index in range(start, len(words)):
        if not (reference := REFERENCE.search(template[index])):
            continue
        if index in code:
            yield from _check_text(template[index], "code", parameter, lookup)
            if reference[0] == template[index].strip() and index in code_starts:
                yield _whole_finding("code", parameter, reference[0])
        elif index < options_end and _becomes_option(template[index], words[index]):
            message = f"{reference[0]} starts with -, so the program would take it as an option"
            yield finding("reference.option", message, parameter)
    if _names_program(part, written):
        yield _program_finding(parameter)


def _becomes_option(written: str, word: str) -> bool:
    if not word.startswith("-") or word == "-":
        return False
    return not written.startswith("-") or written.lstrip("-").startswith("${")


def _program_finding(parameter: str) -> Finding:
    message = f"A reference names the program that {parameter} runs; the approver did not see it"
    return finding("reference.command", message, parameter)


def _program(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")


def _code_positions(words: list[str]) -> set[int]:
    """Return the positions of the words that some program in the list would run as code."""
    programs = {_program(word): index for index, word in reversed(list(enumerate(words)))}
    positions: set[int] = set()
    for names, options in _CODE_OPTIONS.items():
        first = min((i for p, i in programs.items() if re.fullmatch(names, p)), default=len(words))
        option, announced = re.compile(options), False
        for index, word in enumerate(words[first + 1 :], first + 1):
            attached = option.fullmatch(word.partition("=")[0]) or option.fullmatch(word[:2])
            if announced or attached:
                positions.add(index)
            announced = bool(option.fullmatch(word)) or (announced and word.startswith("-"))
    for names, (low, high) in _CODE_OPERANDS.items():
        first = min((i for p, i in programs.items() if re.fullmatch(names, p)), default=len(words))
        operands = [i for i in range(first + 1, len(words)) if not words[i].startswith("-")]
        if high and any(word in ("-F", "-v") for word in words):
            operands = [i for i in operands if words[i - 1] not in ("-F", "-v")]
        positions.update(operands[low:high])
        if high is None and len(operands) > low:
            positions.update(range(operands[low], len(words)))
    return positions


def _runs_input(words: Sequence[str]) -> bool:
    """Say whether a command runs its standard input, as `bash` does and `bash job.sh` does not."""
    programs = [_program(word) for word in words if not word.startswith("-")]
    if programs and re.fullmatch(_RUNS_INPUT, programs[-1]):
        return True
    return any(re.fullmatch(_ALWAYS_RUNS_INPUT, program) for program in programs)


def _names_program(part: Part, written: str | list[Any]) -> bool:
    words = [as_text(word) for word in written] if isinstance(written, list) else [written]
    marked = [REFERENCE.sub("\0", word.replace("\0", "")) for word in words]
    if not part.head and re.match(r"\s*[\"']?[\w./-]*\0", marked[0]):
        return True

    def hazards(stand_in: str) -> int:
        filled = [_CANARY_WORD.sub(stand_in, word) for word in marked]
        value = filled if isinstance(written, list) else filled[0]
        kind = "shell" if part.kind == "arguments" else part.kind
        reading = read_code(Part(part.place, kind, part.name, value, part.head))
        return sum(hazard.severity != "note" for hazard in reading.hazards)

    return hazards(_CANARY) > hazards("placeholder")
