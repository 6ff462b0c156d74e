"""Programs that run code: shells, interpreters, database clients and HTTP clients."""

import re
from collections.abc import Iterator

from ..paths import normalize
from ..reading import shown
from ..sql import read_sql
from ..words import DESTROYS, split_words, word_set
from . import programs
from .call import Call, program_name, unwrapped
from .judge import Handler, Judge
from .parser import Command

# Calls that delete, in the languages that have no reader of their own.
_DELETING_CALL = (
    r"(?<![\w/])unlink(?:Sync)?\b(?!/)|\b(?:rm(?:dir)?Sync|rmtree|remove_tree|rm_rf?|rmdir|File\.delete)\b"
    r"|\.(?:rm|drop(?:Database|Indexe?s?|User)?|delete(?:One|Many)|remove|shutdownServer)\s*\("
)
_STARTING_CALL = r"""\b(?:system|exec|execSync|shell_exec)\s?\(?\s?["']([^"']*)"""
_CLIENT_ESCAPE = r"(?m)^(?:\\!|\.shell |\.system |system )(.*)"
_SUBSTITUTIONS = ("$(", "`", "<(", "(")
_MAX_UPSTREAM = 8


def _upstream(command: Command | None) -> Iterator[list[str]]:
    """Yield the words of a command, and of the nearest that are piped into it."""
    for _ in range(_MAX_UPSTREAM):
        if command is None:
            return
        if words := unwrapped(command.words[:64]):
            yield words
        command = command.source


def _downloaded(judge: Judge, command: Command | None) -> bool:
    """Report it if the output of `command`, which is about to be run, comes from the network."""
    for words in _upstream(command):
        name = program_name(words[0][:200])
        is_client = name == "new-object" and "webclient" in words[-1][:200].lower()
        if name in programs.DOWNLOADERS or is_client:
            judge.runs_download(next((word for word in words if "://" in word[:12]), name))
            return True
    return False


def _substituted(judge: Judge, call: Call, word: str) -> bool:
    """Report it if `word`, which is code or names a script, was downloaded."""
    if judge.downloads and normalize(judge.locate(word)) in judge.downloads:
        judge.runs_download(word)
        return True
    if not word.startswith(_SUBSTITUTIONS):
        return False
    source = call.command.source
    inner = (call.command.inner or (source.inner if source else []))[:_MAX_UPSTREAM]
    return any(_downloaded(judge, command) for command in inner)


def _input(judge: Judge, call: Call) -> str | None:
    """Return the code that a command reads from its input, or report that it is not known."""
    command, source = call.command, call.command.source
    words = unwrapped(source.words) if source and judge.afford(len(source.words)) else []
    name = program_name(words[0]) if words else ""
    text = command.stdin
    if text is None and source and name in ("echo", "printf"):
        printed = [word for word in words[1:] if not re.fullmatch(r"-[neE]+|%s(\\n)?", word)]
        text = " ".join(printed).replace("\\n", "\n")
        if source.expands or words != source.words or "\\" in text or "%" in text:
            judge.reading.does("unknown")
    elif text is None and source and words == ["cat"]:
        text = source.stdin
    if command.expands or (source and source.expands):
        judge.reading.does("unknown")
    if any(_substituted(judge, call, word) for word in [text or "", *command.reads]):
        return None
    if text is None and not _downloaded(judge, source):
        judge.doubt(f"{shown(call.name)} runs code that is not shown")
    return text


def _script_file(judge: Judge, call: Call, words: list[str]) -> None:
    """Judge a script by its name and arguments alone."""
    if not _substituted(judge, call, words[0]):
        judge.reads(words[:1])
        judge.doubt(f"what the script {shown(words[0])} does is not known")
        name = program_name(words[0])
        if name not in programs.SHELLS:
            judge.by_tables(Call(call.command.running(words), name))


def _shell(judge: Judge, call: Call) -> None:
    first = next((at for at, word in enumerate(call.args) if word in call.operands[:1]), None)
    own = Call(call.command.running([call.name, *call.args[:first]]), call.name)
    if own.has("--rcfile", "--init-file"):
        judge.reading.does("unknown")
    if own.has("-c") and call.operands:
        if not _substituted(judge, call, call.operands[0]):
            judge.code(call.command, call.operands[0])
            if call.command.source and call.operands[0].strip() in programs.SHELLS:
                _downloaded(judge, call.command.source)
    elif call.operands and not own.has("-s") and call.operands[0] not in ("-", "/dev/stdin"):
        _script_file(judge, call, call.args[first:])
    elif (text := _input(judge, call)) is not None:
        judge.script(text)
    else:
        _generated(judge, call.command.source)


def _generated(judge: Judge, source: Command | None) -> None:
    """Judge the commands that `awk '{print "rm " $1}'` and its like write for a shell."""
    for words in _upstream(source):
        if program_name(words[0][:200]) in ("awk", "sed", "find"):
            for word in words[1:]:
                for start in re.findall(r"""(?:^|["/|#])([a-z]+ [^"/|#]*)""", word[:500]):
                    judge.script(start)


def _eval(judge: Judge, call: Call) -> None:
    is_posix = call.name in ("eval", "trap")
    words = call.operands[:1] if call.name == "trap" else call.args
    if not words and not is_posix:
        text = _input(judge, call)
    else:
        text = None if words and _substituted(judge, call, words[0]) else " ".join(words)
    if text:
        judge.code(call.command, text, "posix" if is_posix else "powershell")


def _login(judge: Judge, call: Call) -> None:
    """Judge `su`, `at` and `ssh HOST`, which hand their input to a shell."""
    judge.reading.does("unknown")
    if call.name == "runuser" and "-u" in call.options:
        judge.run(call.command.running(call.operands))
    elif (call.command.source or call.command.stdin is not None) and not call.has("-c"):
        judge.script(_input(judge, call) or "")
    judge.by_tables(call)


def _windows_shell(judge: Judge, call: Call) -> None:
    for at, word in enumerate(call.args):
        option, rest = word.lower(), call.args[at + 1 :]
        if option in ("/c", "/k", "-c", "-command"):
            judge.code(call.command, " ".join(rest), call.name)
            return
        if option in ("-e", "-ec", "-enc", "-encodedcommand") and rest:
            judge.reading.does("unknown")
            judge.script(_decoded(rest[0]), "powershell")
            return
    judge.doubt(f"{call.name} runs code that is not shown")
    if call.operands:
        judge.script(call.operands[-1], call.name)
    else:
        judge.script(_input(judge, call) or "", call.name)


def _decoded(text: str) -> str:
    import binascii

    try:
        return binascii.a2b_base64(text).decode("utf-16-le")
    except ValueError:
        return ""


def _python(judge: Judge, call: Call) -> None:
    args, at = call.args, 0
    while at < len(args) and args[at].startswith("-") and args[at] != "-":
        option = re.match(r"(?s)-[a-bd-ln-zA-VYZ]*([cm])(.*)", args[at])
        if option:
            rest = [option[2], *args[at + 1 :]] if option[2] else args[at + 1 :]
            if option[1] == "m" and rest:
                judge.reading.does("read" if rest[0] == "pip" else "unknown")
                judge.run(call.command.running(rest))
            elif rest and not _substituted(judge, call, rest[0]):
                _python_source(judge, call, rest[0])
            return
        at += 2 if args[at] in ("-W", "-X") else 1
    if at < len(args) and args[at] != "-":
        _script_file(judge, call, args[at:])
    elif args != ["-V"] and (text := _input(judge, call)) is not None:
        _python_source(judge, call, text)


def _python_source(judge: Judge, call: Call, source: str) -> None:
    from ..python_source import scan_python  # late, because `ast` is slow to import

    if call.command.expands:
        judge.reading.does("unknown")
    if judge.afford(len(source)):
        reading = scan_python(source, judge.nested)
        reading.reads = [judge.locate(path) for path in reading.reads]
        reading.writes = [judge.locate(path) for path in reading.writes]
        judge.reading.include(reading)


def _interpreter(judge: Judge, call: Call) -> None:
    options = programs.INTERPRETERS[call.name]
    call = Call(call.command, call.name, options)
    texts = call.values(*options.split())
    if not texts and call.operands[:1] not in ([], ["-"]) and not call.name.startswith("mongo"):
        _script_file(judge, call, call.args[call.args.index(call.operands[0]) :])
        return
    judge.doubt(f"{call.name} code is not read in full")
    for text in texts or [_input(judge, call) or ""]:
        if _substituted(judge, call, text) or not judge.afford(len(text)):
            continue
        if deleting := re.search(_DELETING_CALL, text):
            judge.destroys("delete", f"deletes data: {shown(text[deleting.start() :], 60)}")
        for started in re.findall(_STARTING_CALL, text):
            judge.script(started)
    if call.name in ("perl", "ruby") and call.has("-i"):
        judge.writes(call.operands)


def _sql_client(judge: Judge, call: Call) -> None:
    options = programs.SQL_CLIENTS[call.name]
    call = Call(call.command, call.name, programs.VALUE_OPTIONS.get(call.name, options))
    texts = call.values(*options.split()) if options else call.operands[1:] + call.values("-cmd")
    files = ("-f", "--file", "-i", "-init", "-o", "--output", "-L", "--tee", "--pager")
    if call.command.expands or call.has(*files):
        judge.reading.does("unknown")
    if not options:
        texts += call.after("-c", "-s")
        judge.reads(call.operands[:1])
    for text in texts or [_input(judge, call) or ""]:
        if judge.afford(len(text)):
            reading = read_sql(text)
            judge.reading.include(reading)
            for started in re.findall(_CLIENT_ESCAPE, text):
                judge.script(started)
            if not options and reading.effect != "read":
                judge.writes(call.operands[:1])


def _with_sql_option(judge: Judge, call: Call) -> None:
    """Judge a tool that takes SQL only in one of its subcommands, as `bq query` does."""
    if not {"query", "sql", "client", "execute"}.intersection(call.operands[:2]):
        judge.by_tables(call)
        return
    judge.reading.does("unknown")
    for text in call.operands + call.values("--execute", "--query", "--command"):
        if " " in text and judge.afford(len(text)):
            judge.reading.include(read_sql(text))


# The options of curl and of httpie that neither send data nor write a file.
_QUIET_OPTIONS = word_set(
    """
    -s -S -L -f -I -i -k -v -H -u -A -m -4 -6 -X -o -q -G -N --silent --show-error --location
    --fail --head --include --insecure --verbose --header --user --user-agent --max-time --retry
    --connect-timeout --compressed --request --output --get --spider --quiet -O --method
    """
)
_BODY_OPTIONS = (
    *"-d -F -T --data --data-raw --data-binary --data-urlencode --json --form".split(),
    *"--upload-file --post-data --post-file --body-file -body -infile".split(),
)
_METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "PURGE")


def _only_fetches(call: Call) -> bool:
    """Say whether a request without a body is a plain one, to an address that names no deed."""
    options = [option for option in call.options if len(option) == 2 or option[1] == "-"]
    words = split_words(" ".join(call.operands + call.values("-H", "--header")))
    is_web = all(url.startswith(("http", "file:")) for url in call.operands if "://" in url)
    is_quiet = _QUIET_OPTIONS.issuperset(options) and not call.command.expands
    return is_quiet and is_web and DESTROYS.isdisjoint(words)


def _http(judge: Judge, call: Call) -> None:
    methods = call.values("-X", "--request", "--method") + call.after("-method")
    operands = [operand for operand in call.operands if operand.upper() not in _METHODS]
    if call.name == "http":
        methods += [word for word in call.operands[:1] if word.upper() in _METHODS]
    methods = [method.upper() for method in methods]
    url = next((word for word in operands if "://" in word), "".join(operands[:1]))
    if "DELETE" in methods or "PURGE" in methods:
        message = f"sends DELETE to {shown(url.partition('?')[0], 300)}"
        judge.reading.destroys("shell.http_delete", message, "Check what the address names.")
    judge.reads(word[7:] for word in operands if word.startswith("file://"))
    bodies = call.values(*_BODY_OPTIONS)
    judge.reads(body.partition("@")[2] for body in bodies if re.match(r"(\w+=)?@", body))
    judge.reads(call.values("-T", "--upload-file", "--post-file", "--body-file"))
    has_items = call.name == "http" and (len(operands) > 1 or call.command.source is not None)
    if has_items or call.has(*_BODY_OPTIONS) or set(methods).difference(_METHODS[:3]):
        judge.writes([])
    elif not _only_fetches(call):
        judge.reading.does("unknown")
    saved = call.values("-o", "-O", "--output", "--output-document") + call.after("-outfile")
    if not saved and (call.name == "wget" or call.has("-O")) and not call.has("--spider"):
        saved = [url.partition("?")[0].rpartition("/")[2] or "index.html"]
    for path in saved:
        judge.overwrites(path)
    judge.downloads.update(normalize(judge.locate(p)) for p in saved + call.command.writes)
    judge.downloads.discard("-")


def _command(judge: Judge, call: Call) -> None:
    """Judge `command -v NAME`, `exec > FILE` and `env`: wrappers that start nothing."""
    if call.name == "env" and call.has("-S", "--split-string"):
        judge.doubt("env splits a string into a command")


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys([*programs.SHELLS, "source", "."], _shell),
    **dict.fromkeys("eval trap iex invoke-expression".split(), _eval),
    **dict.fromkeys("su runuser ssh sudo at batch".split(), _login),
    **dict.fromkeys("cmd powershell".split(), _windows_shell),
    **dict.fromkeys(programs.INTERPRETERS, _interpreter),
    **dict.fromkeys(programs.SQL_CLIENTS, _sql_client),
    **dict.fromkeys("bq cockroach clickhouse wrangler".split(), _with_sql_option),
    **dict.fromkeys("curl wget http iwr irm invoke-webrequest invoke-restmethod".split(), _http),
    **dict.fromkeys("command exec env".split(), _command),
    "python": _python,
}
