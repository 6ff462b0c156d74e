"""Programs that find files or lines, and may run something on each."""

import re
from itertools import takewhile

from ...base.words import word_set
from .arguments import Arguments, unwrapped
from .command import Command, Glob, Unknown, escaped
from .files import deletes
from .judge import Judge
from .streams import printed
from .table import program

_FIND_COMMANDS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_PATTERNS = ("-name", "-iname", "-path", "-regex")
_FIND_LOGIC = word_set("! -not -o -or ,")
# With one of these, it may reach other paths than its words show.
_FIND_ASIDE = word_set("-L -D -follow -execdir -okdir -files0-from")
_FIND_OUTPUTS = ("-fprint", "-fprint0", "-fprintf", "-fls")
# What leaves `find` with every file, or as good as every file.
_FIND_ALL = word_set("-delete -depth -type -mindepth -maxdepth -xdev -mount -print -print0 -follow")

_AWK_COMMAND = r'system\s*\(\s*"([^"]*)|"([^"]{1,500})"\s*\|\s*(?:getline|"(?:ba)?sh")'


def _roots(args: list[str]) -> tuple[list[str], list[str]]:
    """Return where `find` starts, and the words after that."""
    start = 0
    while start < len(args) and args[start] in ("-H", "-L", "-P", "-E"):
        start += 1
    end = start
    while end < len(args) and args[end][:1] not in ("-", "(", "!"):
        end += 1
    return args[start:end] or ["."], args[end:]


def _found(roots: list[str], rest: list[str]) -> list[str]:
    """Return what `find` lists, as patterns: `logs/**/*.gz`."""
    expression = list(takewhile(lambda word: word not in _FIND_COMMANDS, rest))
    options = [
        word for word in expression if word == "!" or word[:1] == "-" and word[1:2].isalpha()
    ]
    tests = [word for word in options if word not in _FIND_ALL]
    is_rare_type = "-type" in expression and "f" not in expression and "d" not in expression
    name, text = "", "<matches>" if tests or is_rare_type else "**"
    if tests.count("-name") == 1 and _FIND_LOGIC.isdisjoint(rest) and expression[-1] != "-name":
        name = expression[expression.index("-name") + 1]
        text = "**/" + name[:100] if tests == ["-name"] else text
    is_all = "-type" not in options or "f" in expression
    partial = len(tests) > bool(name) or not is_all or any("depth" in word for word in options)
    found: list[str] = []
    for root in roots:
        start = (root.pattern if isinstance(root, Glob) else escaped(root)).rstrip("/")
        shown = f"{root.rstrip('/')}/{text}"
        is_known = type(root) is not Unknown
        found.append(
            Glob(shown, f"{start}/**/{name or '*'}", partial) if is_known else Unknown(shown)
        )
    return found


def _fill(judge: Judge, command: Command, words: list[str], mark: str, paths: list[str]) -> None:
    """Judge `words` with `paths` in place of each `mark`."""
    marks = "\0".join(words).count(mark)
    if not judge.afford(marks * sum(map(len, paths)) // 8):
        return
    is_inside = marks > words.count(mark)
    for batch in [[path] for path in paths[:20]] if is_inside else [paths]:
        child = command.running([])
        child.expands |= is_inside  # there the name of a file could be code
        name = batch[0] if type(batch[0]) is str else "$name"
        for word in words:
            if word == mark:
                child.words += batch
            else:
                child.words.append(word.replace(mark, name) if mark in word else word)
        judge.run(child)


def on_find(judge: Judge, call: Arguments) -> None:
    roots, rest = _roots(call.args)
    judge.reads(roots, shows=False)
    if call.command.expands:
        judge.footprint.does("unknown")
    if not _FIND_ASIDE.isdisjoint(call.args):
        judge.footprint.complete = False
    removes, before = False, ""
    found: list[str] = []
    words = (word.strip() if type(word) is str else word for word in call.args)
    for word in words:
        is_joined = word[1:].endswith(("-exec", "-delete"))  # a space is often missing
        if before in _FIND_PATTERNS and not is_joined:
            judge.data([word])
        elif word in _FIND_COMMANDS or word.endswith("-exec"):
            started: list[str] = []
            for part in words:
                if part == ";" or (part == "+" and started[-1:] == ["{}"]):
                    break
                started.append(part)
            found = found or _found(roots, rest)
            _fill(judge, call.command, started, "{}", found)
        elif word in _FIND_OUTPUTS:
            judge.overwrites(next(words, ""))
        elif word == "-delete":
            removes = True
        elif word.endswith("-delete") or word == "rm":
            judge.doubt("the expression of find is malformed")
        before = "" if before in _FIND_PATTERNS else word
    judge.data(roots)
    if removes:
        deletes(judge, found or _found(roots, rest), recursive=False)


def on_fd(judge: Judge, call: Arguments) -> None:
    starters = ("-x", "-X", "--exec", "--exec-batch")
    at = next((at for at, word in enumerate(call.args) if word in starters), None)
    if at is not None:
        words = call.args[at + 1 :]
        words = words if "{}" in words else [*words, "{}"]
        _fill(judge, call.command, words, "{}", [Unknown("$(fd)")])
    elif call.has(*starters) or call.command.expands:
        judge.doubt("fd may start another program")


def on_xargs(judge: Judge, call: Arguments) -> None:
    """Judge `xargs OPTIONS -- COMMAND`, which is how the judge hands over `parallel` too."""
    if "--" not in call.args[:-1]:  # with no command, xargs only prints
        judge.footprint.does("read" if call.name == "xargs" else "unknown")
        return
    at = call.args.index("--")
    own, words = call.args[:at], call.args[at + 1 :]
    marks = [word[2:] or after for word, after in zip(own, [*own[1:], ""], strict=False)
             if word.startswith(("-I", "-J"))]  # fmt: skip
    mark = marks[0] if marks and marks[0] else "{}"
    source = call.command.source
    feeder = unwrapped(source.words) if source else []
    is_search = bool(feeder) and program(feeder[0]).kind == "find"
    paths = _found(*_roots(feeder[1:])) if is_search else (printed(source) or "").split()
    if call.name == "parallel" and ":::" in words:
        words, paths = words[: words.index(":::")], words[words.index(":::") + 1 :]
    command = Command(words)
    command.expands = call.command.expands or not is_search
    # Names are split at spaces, so others than were found may be meant.
    is_exact = is_search and "-0" in own and "-print0" in feeder and "-print" not in feeder
    is_exact &= not any(word.startswith(("-a", "--a")) for word in own)  # names from a file
    judge.footprint.complete &= is_exact and not (source and source.expands)
    judge.as_code([call.command.stdin or ""])
    if call.name == "parallel":
        judge.as_code(words)
        if not words or " " in words[0]:
            words = ["sh", "-c", " ".join(words) or mark]
    words = words if any(mark in word for word in words) else [*words, mark]
    _fill(judge, command, words, mark, paths or [Unknown("$(input)")])


# One command of a sed script that neither writes a file nor runs a program.
_SED_TEXT = r"(?:\\.|\[(?!\^?\])(?:\[:\w+:\]|(?!\[:|{0})[^\]\n])*\]|(?!{0})[^\\\[\n])*"
_SED_ADDRESS = rf"(?:[0-9$+~]+|/{_SED_TEXT.format('/')}/I?)"
_SED_COMMAND = rf"""(?x)(?:{_SED_ADDRESS}(?:[ ]?,[ ]?{_SED_ADDRESS})?[ ]?)?(?:![ ]?)?
    (?:[{{}}\s;]|[aic][\\ ][^\n]*
      |(?:[dDgGhHlnNpPqQxz=]|[:btT][ ]?\w*
         |[sy](?P<d>[^\w\s\\\[]){_SED_TEXT.format("(?P=d)")}(?P=d)
          (?:\\.|(?!(?P=d))[^\\\n])*(?P=d)[gpiImM0-9]*
       )(?=[ ]*(?:[;}}\n]|\Z)))"""

_SED_BACKUP = r"(?s)(?:-[a-hj-zE]*[iI]|--in-[a-z]*=)(.+)"


def _is_plain_sed(script: str) -> bool:
    command, at = re.compile(_SED_COMMAND), 0
    while match := command.match(script, at):
        at = match.end()
    return at == len(script)


def _script_and_files(judge: Judge, call: Arguments) -> tuple[list[str], list[str]]:
    """Return the scripts of `sed` or `awk`, and the files that they work on."""
    operands = [operand for operand in call.operands if operand]  # BSD writes `-i ''`
    scripts = call.values(*call.program["source"])
    if not scripts and not call.has("-f", "--file"):
        scripts, operands = operands[:1], operands[1:]
    judge.footprint.roles += [("code", scripts), ("data", operands + call.values("-F", "-v"))]
    judge.reads(operands, shows=not call.has("-i", "-I", "--in-place"))
    return scripts, operands


def on_sed(judge: Judge, call: Arguments) -> None:
    scripts, files = _script_and_files(judge, call)
    if call.has("-i", "-I", "--in-place"):
        judge.writes(files)
        suffixes = [match[1] for word in call.args if (match := re.match(_SED_BACKUP, word))]
        is_plain = all(type(path) is str for path in files) and not call.has("--follow-symlinks")
        if is_plain and len(suffixes) == 1 and re.fullmatch(r"[.~_-][\w.~-]*", suffixes[0]):
            judge.writes((path + suffixes[0] for path in files), "overwrite")
        elif suffixes:
            judge.footprint.does("write")
        judge.footprint.does("read" if files else "write")
    if call.command.expands or call.has("-f", "--file") or not all(map(_is_plain_sed, scripts)):
        judge.doubt("the sed script may write files or run programs")


def on_awk(judge: Judge, call: Arguments) -> None:
    script = "\n".join(_script_and_files(judge, call)[0])
    for started in re.findall(_AWK_COMMAND, script):
        judge.script("".join(started))
    # Strings are left out, unless a pattern could hold a quote.
    code = re.sub(r'"(?:[^"\\\n/]|\\.){0,200}"', '""', script) if "/" not in script else script
    printing = code.partition("print")[2].replace("||", "")
    if '"' not in printing.replace('""', "") and "/" not in printing and "#" not in printing:
        # Only a `>` that stands in a print statement, outside brackets, is a redirect.
        printing = "".join(
            re.findall(r"print[^;}]*", re.sub(r"\([^()p]*\)", "", "print" + printing))
        )
    is_active = re.search(r"system|getline|(?<!\w)@", code) or ">" in printing or "|" in printing
    has_options = any(word[:2] not in ("-F", "-v") for word in call.args if word[:1] == "-")
    if is_active or has_options or call.command.expands:
        judge.doubt("the awk program may write files or run programs")
