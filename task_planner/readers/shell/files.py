"""Programs that work on files, and whose arguments a line of the rulebook cannot express."""

import re
from itertools import dropwhile, takewhile

from ..paths import reach
from ..reading import shown, shown_all
from ..words import word_set
from . import programs, verbs
from .call import Call, program_name, unwrapped
from .judge import MATCHES, Handler, Judge, is_disk
from .parser import Command

_FIND_COMMANDS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_PATTERNS = ("-name", "-iname", "-path", "-regex")
_FIND_OUTPUTS = ("-fprint", "-fprint0", "-fprintf", "-fls")
# What leaves `find` with every file, or as good as every file.
_FIND_ALL = word_set("-delete -depth -type -mindepth -maxdepth -xdev -mount -print -print0 -follow")
_GIT_VALUES = "-m -e --message --exclude"  # a subcommand's options that take a value
_BLANK_SOURCES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")


def _cd(judge: Judge, call: Call) -> None:
    operands = [operand for operand in call.operands if operand.lower() != "/d"]
    target = operands[0] if operands else "~"
    judge.enter("$OLDPWD" if target == "-" or call.name == "popd" else target)


def _alternatives(path: str) -> list[str]:
    """Return the paths that `/{usr,etc}` stands for."""
    match = re.fullmatch(r"([^{$]{0,200})\{([^{}]*)\}([^{]{0,200})", path) if "," in path else None
    return [match[1] + choice + match[3] for choice in match[2].split(",")] if match else [path]


def _deletes(judge: Judge, paths: list[str], recursive: bool) -> None:
    paths = [choice for path in paths for choice in _alternatives(path)]
    judge.writes(paths)
    others = []
    for path in map(judge.locate, paths):
        takes_all = recursive or path.endswith("*")
        if not (path and takes_all and judge.wipes(path)):
            others.append(path)
    if others or not paths:
        below = f" and all below {'them' if len(others) > 1 else 'it'}" if recursive else ""
        judge.destroys("delete", f"deletes {shown_all(others) or 'what it is given'}{below}")


def _delete(judge: Judge, call: Call) -> None:
    # `rm -Recurse` is PowerShell's; only there does `-WhatIf` exist.
    if ("-WhatIf" in call.args or (call.is_windows and call.has("-whatif"))) and (
        not call.values("-whatif") and "--" not in call.options
    ):
        judge.reading.does("read" if call.is_windows else "unknown")
        return
    if call.name in ("shred", "wipe") and (disks := list(filter(is_disk, call.operands))):
        judge.wipes_disk(disks[0])
        return
    recursive = call.has("-r", "-R", "--recursive", "-recurse", "/s")
    filters = set(call.after("-include", "-exclude", "-filter", "-erroraction"))
    paths = [path for path in call.operands if path not in filters and path != ","]
    paths += call.values("-path", "-literalpath")
    if call.is_windows and call.has("-include", "-filter"):
        paths = [f"{path}/{MATCHES}" for path in paths]
    _deletes(judge, paths, recursive or call.name in ("rimraf", "deltree"))


def _copy(judge: Judge, call: Call) -> None:
    name, paths = call.name, call.operands
    folder = call.values("-t", "--target-directory") or call.after("-destination")
    at = 1 if name == "robocopy" else len(paths) - 1
    if not folder and len(paths) < 2:
        judge.reads(paths)
        judge.writes(paths if name == "install" else [])
        return
    target = folder[0] if folder else paths[at]
    sources = [path for path in paths if path != target] if folder else paths[:at]
    judge.reads(sources)
    if name == "rsync" and call.has("-e", "--rsh", "--rsync-path"):
        judge.reading.does("unknown")
    is_dry = not {"-n", "--dry-run", "--list-only"}.isdisjoint(call.options)
    if name == "rsync" and is_dry and not call.has("--no-dry-run"):
        judge.reading.does("write" if call.has("--log-file", "--write-batch") else "read")
        return
    judge.reading.does("write")
    if folder or len(sources) > 1 or target.endswith("/"):
        judge.writes([target])
    else:
        judge.overwrites(target, emptied=name == "cp" and sources == ["/dev/null"])
    mirrors = any(option.startswith("--del") and "delay-" not in option for option in call.options)
    if (mirrors or call.has("/mir", "/purge")) and not call.has("/l"):
        is_whole = name == "robocopy" or any(source.endswith("/") for source in sources)
        if not (is_whole and judge.wipes(judge.locate(target), "mirrors over")):
            place = shown(judge.locate(target))
            judge.destroys("delete", f"deletes what is in {place} and not in the source")
    if call.has("--remove-source-files") or (name in programs.MOVERS and target == "/dev/null"):
        _deletes(judge, sources, recursive=False)
    elif name in programs.MOVERS:
        judge.writes(sources)
        for source in sources:
            if not source.endswith("*") or reach(judge.locate(source)) != "home":
                judge.wipes(judge.locate(source), "moves away")


def _tee(judge: Judge, call: Call) -> None:
    for path in call.operands:
        if call.has("-a", "--append", "-Append") and not is_disk(path):
            judge.writes([path])
        else:
            judge.overwrites(path)


def _dd(judge: Judge, call: Call) -> None:
    settings = dict(word.partition("=")[::2] for word in call.operands)
    judge.reads([settings.get("if", "")])
    if call.command.expands:
        judge.reading.does("unknown")
    if target := settings.get("of"):
        judge.overwrites(target)
        blanks = settings.get("if") in _BLANK_SOURCES or "notrunc" in settings.get("conv", "")
        if blanks and not target.startswith("/dev/"):
            judge.destroys("overwrite", f"overwrites {shown(judge.locate(target))}")


def _permissions(judge: Judge, call: Call) -> None:
    has_mode = call.has("--reference") or (call.name == "chmod" and len(call.operands) == 1)
    paths = call.operands[0 if has_mode else 1 :]
    judge.writes(paths)
    if call.has("-R", "--recursive") or any(path.endswith("/**") for path in paths):
        what = "permissions" if call.name == "chmod" else "owner"
        targets = [judge.locate(path.removesuffix("**")) for path in paths]
        place = shown_all(targets) or "what it is given"
        judge.destroys("permissions", f"changes the {what} of {place} and all below")


def _found(args: list[str]) -> list[str]:
    """Return what `find` lists, as patterns: `logs/**/*.gz`."""
    words = list(dropwhile(("-H", "-L", "-P", "-E").__contains__, args))
    roots = list(takewhile(lambda word: word[:1] not in ("-", "(", "!"), words))
    expression = list(takewhile(lambda word: word not in _FIND_COMMANDS, words[len(roots) :]))
    tests = [word for word in expression if word == "!" or word[:1] == "-" and word[1:2].isalpha()]
    tests = [word for word in tests if word not in _FIND_ALL]
    is_rare_type = "-type" in expression and "f" not in expression and "d" not in expression
    rest = MATCHES if tests or is_rare_type else "**"
    if tests in (["-name"], ["-iname"]) and args[-1] != tests[0]:
        rest = "**/" + args[args.index(tests[0]) + 1][:100]
    return [f"{root.rstrip('/')}/{rest}" for root in roots or ["."]]


def _fill(judge: Judge, command: Command, words: list[str], mark: str, paths: list[str]) -> None:
    """Judge `words` with `paths` in place of each `mark`."""
    if judge.afford(words.count(mark) * sum(map(len, paths)) // 8):
        filled = [new for word in words for new in (paths if word == mark else [word])]
        child = command.running(filled)
        child.expands = child.expands or any(mark in word and word != mark for word in words)
        judge.run(child)


def _find(judge: Judge, call: Call) -> None:
    found = _found(call.args)
    judge.reads([path.rpartition("/")[0].removesuffix("/**") or "/" for path in found])
    if call.command.expands:
        judge.reading.does("unknown")
    deletes, before = False, ""
    words = (word.strip() for word in call.args)
    for word in words:
        if word in _FIND_COMMANDS or word.endswith("-exec"):  # a space is often missing
            started: list[str] = []
            for part in words:
                if part == ";" or (part == "+" and started[-1:] == ["{}"]):
                    break
                started.append(part)
            _fill(judge, call.command, started, "{}", found)
        elif word in _FIND_OUTPUTS:
            judge.overwrites(next(words, ""))
        elif word == "-delete" and before not in _FIND_PATTERNS:
            deletes = True
        elif word.endswith("-delete") or (word == "rm" and before not in _FIND_PATTERNS):
            judge.doubt("the expression of find is malformed")
        before = "" if before in _FIND_PATTERNS else word
    if deletes:
        _deletes(judge, found, recursive=False)


def _fd(judge: Judge, call: Call) -> None:
    starters = ("-x", "-X", "--exec", "--exec-batch")
    at = next((at for at, word in enumerate(call.args) if word in starters), None)
    if at is not None:
        words = call.args[at + 1 :]
        _fill(judge, call.command, words if "{}" in words else [*words, "{}"], "{}", ["$(fd)"])
    elif call.has(*starters) or call.command.expands:
        judge.doubt("fd may start another program")


def _xargs(judge: Judge, call: Call) -> None:
    """Judge `xargs OPTIONS -- COMMAND`, which is how the judge hands over `parallel` too."""
    if "--" not in call.args[:-1]:  # with no command it only prints
        return
    at = call.args.index("--")
    own, words = call.args[:at], call.args[at + 1 :]
    marks = [word[2:] or after for word, after in zip(own, [*own[1:], ""], strict=False)
             if word.startswith(("-I", "-J"))]  # fmt: skip
    mark = marks[0] if marks and marks[0] else "{}"
    source = unwrapped(call.command.source.words) if call.command.source else []
    feeder = program_name(source[0]) if source else ""
    paths = _found(source[1:]) if feeder == "find" else source[1:] if feeder == "echo" else []
    command = call.command.running(words)
    command.source, command.stdin = None, None
    command.expands = command.expands or feeder != "find"
    if call.command.words[0] == "parallel" and words and " " in words[0]:
        judge.script(" ".join(words))
    else:
        words = words if any(mark in word for word in words) else [*words, mark]
        _fill(judge, command, words, mark, paths or ["$(input)"])


# One command of a sed script that neither writes a file nor runs a program.
_SED_TEXT = r"(?:\\.|\[(?!\^?\])(?:\[:\w+:\]|(?!\[:|{0})[^\]\n])*\]|(?!{0})[^\\\[\n])*"
_SED_ADDRESS = rf"(?:[0-9$+~]+|/{_SED_TEXT.format('/')}/I?)"
_SED_COMMAND = rf"""(?x)(?:{_SED_ADDRESS}(?:[ ]?,[ ]?{_SED_ADDRESS})?[ ]?)?(?:![ ]?)?
    (?:[{{}}\s;]|[aic][\\ ][^\n]*
      |(?:[dDgGhHlnNpPqQxz=]|[:btT][ ]?\w*
         |[sy](?P<d>[^\w\s\\\[]){_SED_TEXT.format("(?P=d)")}(?P=d)
          (?:\\.|(?!(?P=d))[^\\\n])*(?P=d)[gpiImM0-9]*
       )(?=[ ]*(?:[;}}\n]|\Z)))"""


def _is_plain_sed(script: str) -> bool:
    command, at = re.compile(_SED_COMMAND), 0
    while match := command.match(script, at):
        at = match.end()
    return at == len(script)


def _sed(judge: Judge, call: Call) -> None:
    operands = [operand for operand in call.operands if operand]  # BSD writes `-i ''`
    scripts = call.values("-e", "--expression")
    if not scripts and not call.has("-f", "--file"):
        scripts, operands = operands[:1], operands[1:]
    judge.reads(operands)
    if call.has("-i", "-I", "--in-place"):
        judge.writes(operands)
    if call.command.expands or call.has("-f", "--file") or not all(map(_is_plain_sed, scripts)):
        judge.doubt("the sed script may write files or run programs")


def _awk(judge: Judge, call: Call) -> None:
    script = "".join(call.operands[:1])
    judge.reads(call.operands[1:])
    for started in re.findall(r'system\s*\(\s*"([^"]*)', script):
        judge.script(started)
    printing = script.partition("print")[2].replace("||", "")
    is_active = re.search(r"system|getline|@", script) or ">" in printing or "|" in printing
    has_options = any(word[:2] not in ("-F", "-v") for word in call.args if word[:1] == "-")
    if is_active or has_options or call.command.expands:
        judge.doubt("the awk program may write files or run programs")


def _tar(judge: Judge, call: Call) -> None:
    """Judge `tar czf NAME` as `tar -czf NAME`."""
    if call.args and call.args[0].isalpha():
        letters = call.args[0].replace("f", "") + "f" * ("f" in call.args[0])
        call = Call(call.command.running(["tar", "-" + letters, *call.args[1:]]), "tar")
    judge.by_tables(call)


def _declare(judge: Judge, call: Call) -> None:
    judge.assigns(operand.partition("=")[0] for operand in call.operands)
    if any("[" in operand.partition("=")[0] for operand in call.operands):
        judge.doubt("an array index can run commands")


def _git(judge: Judge, call: Call) -> None:
    """Judge git by the rulebook, once its own options are told from its subcommand's."""
    at = call.args.index(call.operands[0]) if call.operands else len(call.args)
    folder, rest = judge.folder, call
    if call.options:
        own = Call(call.command.running(["git", *call.args[:at]]), "git")
        rest = Call(call.command.running(["git", *call.args[at:]]), "git", _GIT_VALUES)
        if own.has("-c", "--config-env", "--exec-path") or rest.has(*programs.GIT_STEERING):
            judge.doubt("an option of git can run other programs or write files")
        for path in own.values("-C"):
            judge.enter(path)
    if not verbs.asks_for_help(rest):
        judge.by_tables(rest)
    judge.folder = folder


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys("cd chdir pushd popd set-location".split(), _cd),
    **dict.fromkeys(programs.DELETERS, _delete),
    **dict.fromkeys(programs.COPIERS | programs.MOVERS, _copy),
    **dict.fromkeys("chmod chown chgrp".split(), _permissions),
    **dict.fromkeys("export declare typeset local readonly read mapfile".split(), _declare),
    "tee": _tee,
    "dd": _dd,
    "find": _find,
    "fd": _fd,
    "xargs": _xargs,
    "sed": _sed,
    "awk": _awk,
    "git": _git,
    "tar": _tar,
}
