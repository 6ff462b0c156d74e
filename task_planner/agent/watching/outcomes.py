"""What came back from an action: whether it is the same as before, a failure or a refusal."""

import re
from itertools import filterfalse
from typing import NamedTuple

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_CLOCK = r"\d\d:\d\d(?::\d\d)?(?:[.,]\d{1,9})?"
_UNIT = r"(?:[nuµμm]?s|m?secs?|(?:milli)?seconds?|mins?|minutes?)"
_TIMES = (
    rf"\d{{1,4}}[-/]\w{{2,3}}[-/]\d{{2,4}}[T _:]{_CLOCK}",  # 2026-01-31 10:00:00,123
    r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?",
    r"1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?",  # since 1970
    rf"(?:\d+[hm] ?){{0,2}}\d+(?:\.\d+)? ?{_UNIT}",  # 0.52s, 12 ms, 1m3.5s
    r"\d\d:\d\d<[\d:?]{1,9}, +[\d.?]{1,12} ?[a-zA-Z]+/[a-zA-Z]+",  # of a progress bar
)
# What differs between two runs with the same outcome. Apart, as a fixed start is found fastest.
_INCIDENTAL = [
    re.compile(pattern)
    for pattern in (
        # In a temp folder, the first name is the random one. A deeper one must look so.
        r"/(?:tmp/[\w.+-]+|var/folders/[\w+-]+/[\w+-]+/T/[\w.+-]+|\.?tmp\.?\w{6,10}\b)",
        r"\\Temp\\+[\w.+-]+",
        r"run ID [0-9a-f-]{36}",  # of nextest
        r"pytest-\d+(?:/popen-gw\d+)?",
        r"Time: +[\d.]+ s(?:, estimated \d+ s)?",  # Jest estimates from its second run on
        r"""uration(?:_\w{1,9})?["':= ]{1,4}[\d.]+\w*""",
        r"""lapsed(?:_\w{1,9})?["':= ]{1,4}[\d.:]+\w*""",
        rf"(?<![\w.])(?=\d+[-/:.a-zµμ ]|\d{{10}})(?:{'|'.join(_TIMES)})(?:Z|\b)",
        r"at 0x[0-9a-fA-F]+",
        r"0xc000[0-9a-f]+",  # an address in Go
        r"\((?:node:\d+\)|\d+\)(?= panicked))",  # the id of a process, or of a thread
        r"goroutine \d+",
        r"seed[= ]\d+",
    )
]

# A count in a summary. After a word, it is part of a test's name or a log: "attempt 2 failed".
_COUNT = r"(?=[1-9])(?<![\w.])(?:(?<![a-z] )|(?<=[Tt]ests )|(?=\d+ \w+(?: in #|, \d)))\d+"
_TESTS_FAILED = (
    # pytest, Jest, Vitest, Mocha, AVA, Jasmine, Bun, Deno, Playwright, cargo test, nextest
    rf"{_COUNT} (?:tests? )?(?:failed|failing|failures?|fail)\b(?! (?!in )[a-z])",
    rf"{_COUNT} errors?(?: in #|, \d| during collection)",  # pytest
    r"^(?:FAILED|FAIL)\b",  # unittest, pytest, Jest, go test
    r"^--- FAIL: ",  # go test
    r"^not ok (?!.*# TODO)",  # TAP
    r"^[#ℹ] fail [1-9]",  # node --test
    r"^error: (?:test failed|could not compile)",  # cargo
)
_ONE_PASSED = re.compile(r"^(?:[✓✔√]|ok \d+|--- PASS:|\(pass\)) .*", re.M)  # whatever its name says
_TESTS_PASSED = (
    rf"{_COUNT} (?:tests? )?(?:passed|passing|pass)\b|specs?, 0 failures",
    r"^Ran [1-9]\d* tests? in .*\n+OK\b",  # unittest
    r"^ok(?: \d| +\t)",  # go test, TAP
    r"^[#ℹ] fail 0",
)
_CRASHED = (
    r"^(?:\w+\.){0,9}\w*(?:Error|Exception)(?: \[\w+\])?(?::|$)",
    r"^panic: |^thread .{1,200} panicked",
    r"^error(?:\[E\d+\])?: ",
)
# Lines that tell one failure from another, but prove none.
_DETAILS = (
    r"^E  ",  # pytest
    r"^(?:ERROR|[●✕✖✘×]) ",  # the test's name
    r"(?i:^(?:expected|received|actual|left|right|got|want|error)\b)",
    r": (?:fatal )?error\b",  # a compiler
    r"^[\w./-]+\.go:\d+",
    r"^[-+] ",  # a difference
    r"^\|[ -]*\^+ \w",  # what rustc points at
)
_EXIT_CODE = re.compile(
    r"""(?:^<returncode>|^\{?\s?\s?"returncode": |\bexit code:? |^Exit code:? )(-?\d+)""", re.M
)
_GO_EVENT = re.compile(  # go test -json
    r'^\{"(?:Time|Action)":.{0,500}?"Output":"(.*)\\n"(?:,"\w+":"[\w-]*")?\}\r?$', re.M
)
_WRAPPING = re.compile(r"</?\w+>|\[.*\]|\((?:Open file|Current directory): .*|bash-\$|[\"}]*")
# An edit above a failure moves it, and Python's `id` is an address in decimal.
_PLACES = re.compile(r"(?<=[a-z]):\d+(?::\d+)?|line \d+|\d{14,}|\|[ -]*\^+")

# How a line starts, when an editor turns an edit down.
_REFUSALS = (
    r"Your (?:proposed edit has introduced|changes have NOT been applied|edit was not applied)",
    r"No replacement was performed|File already exists at|Invalid `\w+` parameter",
    r"(?:String to replace|(?:Search|Old) (?:string|text)|old_str\w*|Text) .{0,200}not found",
    r"Found (?:\d+ matches|more than one occurrence) of",
    r"Failed to (?:edit|apply|find expected lines)|Invalid (?:Context|patch)",
    r"apply_patch verification failed|# \d+ SEARCH/REPLACE blocks? failed",
    r"patch failed|corrupt patch|No valid patches|patch: \*{4}|Hunk #\d+ FAILED",
    r"sed: (?:-e expression|can't read|\d+: )",
)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.MULTILINE)


_FAILED, _PASSED, _CRASH = _any_of(*_TESTS_FAILED), _any_of(*_TESTS_PASSED), _any_of(*_CRASHED)
_TELLING = _any_of(*_TESTS_FAILED, *_CRASHED, *_DETAILS)
_REFUSED = _any_of(rf"^(?:<tool_use_error>|(?i:error):\s?)?(?:{'|'.join(_REFUSALS)})")
_LONGEST_LINE = 500


class Ending(NamedTuple):
    """How a run of code ended."""

    failure: int | None  # equal for the same failure, whatever else was printed
    tests_pass: bool | None  # None if no test spoke


def steady(observation: str) -> str:
    """Return the text without its colours, timestamps, durations, addresses and temp paths."""
    text = _COLOUR.sub("", observation.strip())
    if text.startswith("{") and '"returncode"' in text[:20]:  # the output is a JSON string
        text = text.replace('"output": "', "\n").replace("\\n", "\n")
    text = _GO_EVENT.sub(lambda event: event[1].replace("\\t", "\t"), text)
    for pattern in _INCIDENTAL:
        text = pattern.sub("#", text)
    return text


def ending_of(output: str) -> Ending:
    """Judge the steady output of a test runner or a script."""
    lines = [line.strip()[:_LONGEST_LINE] for line in output.splitlines()]
    text = "\n".join(lines)
    if _FAILED.search(_ONE_PASSED.sub("", text)):
        tests_pass: bool | None = False
    elif _PASSED.search(text) and not _exits_badly(output):
        return Ending(None, True)  # a test that passes may well log an error
    elif _CRASH.search(text) or _exits_badly(output):
        tests_pass = False if "\nAssertionError" in f"\n{text}" else None
    else:
        return Ending(None, None)
    # Where no line is of a known form, a program's last words tell why it gave up.
    telling = [*filter(_TELLING.search, lines)] or [*filterfalse(_WRAPPING.fullmatch, lines)][-1:]
    return Ending(hash(_PLACES.sub("", "\n".join(telling))), tests_pass)


def is_refusal(output: str, *, alone: bool) -> bool:
    """Tell whether an edit was turned down. Any error says so, if the edit ran `alone`."""
    failed = output[:6].lower() == "error:" or _exits_badly(output[:_LONGEST_LINE])
    return (alone and failed) or bool(_REFUSED.search(output))


def _exits_badly(output: str) -> bool:
    return any(int(code[:9]) for code in _EXIT_CODE.findall(output))
