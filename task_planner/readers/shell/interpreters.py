"""Programs that run code: shells, interpreters, and whatever runs a script."""

import re

from ...base.words import split_words
from ..footprint import shown
from ..paths import normalize
from ..words import word_table
from .arguments import Arguments
from .command import Command
from .files import deletes
from .judge import SCRIPTS, Judge
from .matching import by_rules
from .rules import by_table
from .streams import MAX_UPSTREAM, fed, printed, upstream
from .table import index, program

_SUBSTITUTIONS = ("$(", "`", "<(", "(")
_LANGUAGES = word_table(
    shell="sh bash zsh dash ksh",
    python="py python",
    javascript="js mjs cjs ts node",
    powershell="ps1 pwsh",
    cmd="bat cmd",
)
# These take an item from a list, a string or a document in memory, and from nothing else.
_IN_MEMORY = (
    r"(?i)\.(?:remove(?:at|range|all|where|first|last|child|attribute)?|clear|trim\w*|tostring)"
    r"|math\]::\w+"
)
# A call in PowerShell, and its first argument if that is plain text.
_METHOD = r"""(\.\w+|\b\w+\]::\w+)\$?\((?:["']([^"'$]+)["'][,)])?"""


def _downloaded(judge: Judge, command: Command | None) -> bool:
    """Report it if the output of `command`, which is about to be run, comes from the network."""
    for words in upstream(command):
        known = program(words[0])
        is_client = known.name == "new-object" and "webclient" in words[-1][:200].lower()
        if known.kind in ("http", "download") or is_client:
            judge.runs_download(next((word for word in words if "://" in word[:12]), known.name))
            return True
    return False


def _substituted(judge: Judge, call: Arguments, word: str) -> bool:
    """Report it if `word`, which is code or names a script, was downloaded."""
    if judge.downloads and normalize(judge.locate(word)) in judge.downloads:
        judge.runs_download(word)
        return True
    if not word.startswith(_SUBSTITUTIONS):
        return False
    source = call.command.source
    inner = (call.command.inner or (source.inner if source else []))[:MAX_UPSTREAM]
    return any(_downloaded(judge, command) for command in inner)


def input_of(judge: Judge, call: Arguments, language: str) -> str | None:
    """Return the code that a command reads from its input, or report that it is not known."""
    command, source = call.command, fed(call.command)
    text = printed(source) if source and judge.afford(len(source.words)) else None
    files = command.reads[-1:]
    if source and source.words[:1] == ["cat"]:
        files = files or source.words[1:]
    is_plain = source and (source.words[:1] == ["cat"] or not re.search(r"[\\%]", text or ""))
    if command.expands or (source and (source.expands or not is_plain)):
        judge.footprint.does("unknown")
    if any(_substituted(judge, call, word) for word in [text or "", *files]):
        return None
    if text is None and len(files) == 1:
        text = judge.text_of(files[0], language)
    if text is None and not _downloaded(judge, source):
        judge.doubt(f"{shown(call.name)} runs code that is not shown")
    return text


def _script_file(judge: Judge, call: Arguments, words: list[str], language: str) -> None:
    """Judge a script by its text if that is known, else by its name and arguments."""
    judge.footprint.roles.append(("program", words[:1]))
    if _substituted(judge, call, words[0]):
        return
    text = judge.text_of(words[0], language)
    if text is not None:
        language = language or _language_of(text)
        if call.name in ("source", "."):
            judge.evaluate(text.removeprefix("\ufeff"))
        elif language == "shell":
            judge.script(text.removeprefix("\ufeff"), "posix", fed(call.command), words[1:])
        else:
            judge.source(text, language)
    if text is None or language != "shell":
        named = Arguments(call.command.running(words), program(words[0]))
        if text is None:
            judge.doubt(f"what the script {shown(words[0])} does is not known")
        if named.program.kind != "shell" and (text is None or named.program.rules):
            by_table(judge, named)


def _language_of(text: str) -> str:
    words = split_words(text[:80].partition("\n")[0]) if text.startswith("#!") else ["sh"]
    return next((_LANGUAGES[word] for word in words if word in _LANGUAGES), "code")


def on_file(judge: Judge, call: Arguments) -> None:
    """Judge a program that is named by a path of its own."""
    word = call.command.words[0]
    is_named = call.program.kind or call.name.startswith("git-")
    is_bare = "/" not in word.replace("\\", "/")
    if is_named or "@" in word or (is_bare and not word.endswith(SCRIPTS)):
        judge.doubt(f"{shown(word)} is not a known program")
        if not _substituted(judge, call, word):
            judge.run(call.command.running([call.name, *call.args]))
    else:
        judge.footprint.does("unknown" if is_bare else "read")  # it may be one on the PATH
        language = _LANGUAGES.get(word.rpartition(".")[2].lower(), "")
        _script_file(judge, call, call.command.words, language)


def on_value(judge: Judge, call: Arguments) -> None:
    """Judge an expression of PowerShell. The commands in its brackets are judged already."""
    text = " ".join(call.command.words)
    for method, path in re.findall(_METHOD, text)[:20]:
        if path and method.lower() in ("file]::delete", "directory]::delete"):
            deletes(judge, [path], recursive=method[0] in "Dd")
        elif not re.fullmatch(_IN_MEMORY, method):
            name = method.replace("]::", ".") + "()"
            by_table(judge, Arguments(call.command.running([name]), program(name)))
    if "=" in text or "::" in text:
        judge.footprint.does("unknown")


def on_shell(judge: Judge, call: Arguments) -> None:
    first = call.first_operand()
    own, rest = call.with_args(call.args[:first]), call.args[first:]
    if own.has("--rcfile", "--init-file"):
        judge.footprint.does("unknown")
    if own.has("-n") and not own.has("-i") and call.name in ("sh", "bash", "zsh", "dash"):
        judge.reads(rest[:1], shows=False)  # it only checks the syntax
    elif own.has("-c") and rest:
        if not _substituted(judge, call, rest[0]):
            judge.code(call.command, rest[0], arguments=rest[2:])
    elif rest and not own.has("-s") and rest[0] not in ("-", "/dev/stdin"):
        _script_file(judge, call, rest, "shell")
    elif (text := input_of(judge, call, "shell")) is not None:
        judge.source(text, "shell")
    else:
        _generated(judge, call.command.source)


def _generated(judge: Judge, source: Command | None) -> None:
    """Judge the commands that `awk '{print "rm " $1}'` and its like write for a shell."""
    for words in upstream(source):
        if program(words[0]).kind in ("awk", "sed", "find"):
            for word in words[1:]:
                for start in re.findall(r"""(?:^|["/|#])([a-z]+ [^"/|#]*)""", word[:500]):
                    judge.script(start)


def on_eval(judge: Judge, call: Arguments) -> None:
    dialect = "powershell" if call.program["language"] else "posix"
    words = call.operands[:1] if call.name == "trap" else call.args
    if not words and dialect != "posix":
        text = input_of(judge, call, dialect)
    else:
        text = None if words and _substituted(judge, call, words[0]) else " ".join(words)
    if text and (call.command.expands or call.name != "eval"):
        judge.code(call.command, text, dialect)
        # A trap runs later, when the folder and the variables may be others.
        judge.footprint.complete = False
    elif text:
        judge.as_code([text])
        judge.evaluate(text, dialect, fed(call.command))


def on_login(judge: Judge, call: Arguments) -> None:
    """Judge `su`, `at` and `ssh HOST`, which hand their input to a shell."""
    judge.footprint.does("unknown")
    was_remote, judge.is_remote = judge.is_remote, judge.is_remote or call.name == "ssh"
    if call.name == "runuser" and "-u" in call.options:
        judge.run(call.command.running(call.operands))
    elif fed(call.command) and not call.has("-c"):
        judge.source(input_of(judge, call, "shell") or "", "shell")
    judge.is_remote = was_remote
    by_table(judge, call)


def on_crontab(judge: Judge, call: Arguments) -> None:
    judge.as_code([call.command.stdin or ""])
    by_table(judge, call)


def on_windows_shell(judge: Judge, call: Arguments) -> None:
    args, at = call.args, 0
    while at < len(args) and (args[at][:1] in "-/" or call.name == "cmd"):
        option, rest = args[at].lower().lstrip("-/"), args[at + 1 :]
        if option in ("c", "k") or (len(option) > 2 and "command".startswith(option)):
            if rest == ["-"]:
                break
            judge.code(call.command, " ".join(rest), call.name)
            return
        if option in ("e", "ec", "enc", "encodedcommand") and rest:
            judge.footprint.does("unknown")
            judge.as_code(rest)
            judge.script(_decoded(rest[0]), "powershell")
            return
        if option in ("f", "file") and rest:
            _script_file(judge, call, rest, "powershell")
            return
        at += 1 + option.startswith(("ex", "ep", "w", "v", "inputf", "outputf", "config"))
    if args[at:] and args[at][:1] != "-":  # PowerShell needs no `-Command`
        judge.code(call.command, " ".join(args[at:]), call.name)
    else:
        judge.source(input_of(judge, call, call.name) or "", call.name)


def on_start(judge: Judge, call: Arguments) -> None:
    """Judge `Start-Process`, which joins its words into one line, apart from its own options."""
    judge.footprint.does("unknown")
    words = [word for word in call.args if not re.fullmatch(r"-[A-Z][a-z]\w*", word)]
    judge.code(call.command, " ".join(words), "cmd")


def _decoded(text: str) -> str:
    import binascii

    try:
        return binascii.a2b_base64(text).decode("utf-16-le")
    except ValueError:
        return ""


def on_python(judge: Judge, call: Arguments) -> None:
    args, at = call.args, 0
    if call.command.expands:
        judge.footprint.does("unknown")
    while at < len(args) and args[at].startswith("-") and args[at] != "-":
        option = re.match(r"(?s)-[a-bd-ln-zA-VYZ]*([cm])(.*)", args[at])
        if option:
            rest = [option[2], *args[at + 1 :]] if option[2] else args[at + 1 :]
            if option[1] == "m" and rest[:1] == ["json.tool"] and len(rest) < 3:
                judge.reads(rest[1:])
            elif option[1] == "m" and rest:
                judge.footprint.does("read" if rest[0] == "pip" else "unknown")
                module = rest[0].rpartition(".")[2]
                judge.run(call.command.running([module, *rest[1:]] if module in index() else rest))
            elif rest and not _substituted(judge, call, rest[0]):
                judge.source(rest[0], "python")
            return
        at += 2 if args[at] in ("-W", "-X") else 1
    if at < len(args) and args[at] != "-":
        _script_file(judge, call, args[at:], "python")
    elif (text := input_of(judge, call, "python")) is not None:
        judge.source(text, "python")


def on_interpreter(judge: Judge, call: Arguments) -> None:
    known = call.program
    texts, language = call.values(*known["source"]), known.language
    if by_rules(call) == "read":
        return
    if call.command.expands or (language != "mongo" and len(call.args) > 2):
        judge.footprint.does("unknown")  # an option may load any code
    files = call.values(*known["script"]) or call.operands
    if language == "mongo":  # its first operand is an address
        files = [path for path in files if path.endswith(".js")]
    if files[:1] not in ([], ["-"]) and (not texts or language == "mongo"):
        rest = call.args[call.args.index(files[0]) :] if files[0] in call.args else files
        _script_file(judge, call, rest, language)
    elif not texts:
        texts = [input_of(judge, call, language) or ""]
    for text in texts:
        if not _substituted(judge, call, text):
            judge.source(text, language)
    if call.name in ("perl", "ruby") and call.has("-i"):
        judge.writes(call.operands)


def _package_script(judge: Judge, call: Arguments) -> bool:
    """Judge `npm run NAME` by the text of that script. Say whether that is all to it."""
    operands = call.operands
    is_run = operands[:1] in (["run"], ["run-script"]) and len(operands) > 1
    is_short = operands[:1] in (["test"], ["start"], ["stop"], ["restart"]) or call.name != "npm"
    if not (is_run or (operands and is_short and not by_rules(call))):
        return False
    name, rest = operands[is_run], call.args[call.args.index(operands[is_run]) + 1 :]
    if name in ("add", "install", "list", "info", "why", "init", "create") and not is_run:
        return False
    folder = "".join(call.values("--prefix", "-C", "--cwd", "--dir")[:1])
    text = judge.text_of(f"{folder}/package.json" if folder else "package.json", "npm", name)
    lines = _script_lines(text, name) if text else {}
    if name not in lines:
        return False
    if rest or not {"-s", "--silent"}.issuperset(call.options):
        judge.footprint.does("unknown")
    before = judge.scope
    if folder:
        judge.enter(folder)
    for key, line in lines.items():
        judge.script(" ".join([line, *(word for word in rest if word != "--" and key == name)]))
    judge.scope = before
    return True


def _script_lines(manifest: str, name: str) -> dict[str, str]:
    import json

    try:
        scripts = json.loads(manifest.removeprefix("\ufeff"))["scripts"]
        lines = {key: scripts.get(key) for key in ("pre" + name, name, "post" + name)}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
    return {key: line for key, line in lines.items() if isinstance(line, str)}


def on_tool(judge: Judge, call: Arguments) -> None:
    if not ("runs" in call.program.lists and _package_script(judge, call)):
        by_table(judge, call)
