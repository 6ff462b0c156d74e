"""Programs that work on files or on the shell itself, and that a rule cannot express."""

import posixpath
import re

from ...base.words import word_set
from ..footprint import Transfer, shown, shown_all
from ..paths import PLACES, holds_secrets, is_disk, is_stream, normalize, reach
from .arguments import Arguments
from .command import Glob, Unknown, escaped
from .judge import Judge
from .matching import by_rules
from .rules import by_table, report
from .streams import printed

_BLANK_SOURCES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
# With any other option, a copy or an archiver may write more than its destination.
_PLAIN_COPY = word_set(
    """-r -R -a -f -i -n -p -v -u -d -P -L -H -T -t -s -m -z -h -q -- --recursive --archive --force
    --verbose --no-clobber --update --preserve --target-directory --symbolic --delete --exclude
    --progress"""
)
_PLAIN_TAR = word_set(
    """-c -r -u -f -z -j -J -a -v -p -h -C -T -X -- --create --append --update --file --gzip --bzip2
    --xz --zstd --verbose --directory --exclude --exclude-vcs --exclude-from --files-from"""
)
_MAY_BE_EMPTY = r"\$\{(?!HOME\})\w+\}|\$(?!HOME\b|env:)\w+|\$\([^()]*\)|`[^`]*`"
_REMOTE = r"[\w.@-]{2,}:|\w:(?![/\\])|[\w.@-]*\[[\w:]+\]:|:"  # and not a drive


def on_cd(judge: Judge, call: Arguments) -> None:
    operands = [operand for operand in call.operands if operand.lower() != "/d"]
    target = operands[0] if operands else "~"
    judge.data(operands)
    uses_stack = call.name == "popd" or (call.name == "pushd" and call.args != [target])
    judge.enter(Unknown("$OLDPWD") if target == "-" or uses_stack else target)


def on_declare(judge: Judge, call: Arguments) -> None:
    if not call.operands and call.name != "local":
        report(judge, call, "environment")
    judge.assigns(operand.partition("=")[0] for operand in call.operands)
    if call.has("-n") or any("[" in operand.partition("=")[0] for operand in call.operands):
        judge.doubt("an array index or a name reference can do anything")
    # An option may change the values.
    is_plain = not call.options and all("=" in operand for operand in call.operands)
    for operand in call.operands:
        name, equals, value = operand.partition("=")
        if equals or call.name != "export":
            value = value if type(operand) is str else Unknown(value)
            judge.assign(name.removesuffix("+"), value if is_plain and name[-1:] != "+" else None)


def on_forget(judge: Judge, call: Arguments) -> None:
    """Judge what sets variables or arguments to something that is not shown."""
    if call.name == "shopt":  # it changes what a pattern matches
        judge.footprint.complete = False
        return
    if call.name in ("set", "shift"):
        if not call.args and call.name == "set":
            report(judge, call, "environment")
        elif call.name == "shift" or not {*call.operands} <= {"pipefail"} or "--" in call.args:
            is_shown = call.command.words[:2] == ["set", "--"] and len(call.args) < 100
            is_shown &= all(type(word) is str for word in call.args)
            judge.scope = judge.scope._replace(arguments=call.args[1:] if is_shown else None)
        if "-f" in call.options or "noglob" in call.operands:
            judge.footprint.complete = False
        return
    if call.name != "unset":
        judge.assigns(call.operands)
    if call.command.expands or "[" in "".join(call.operands):
        judge.doubt("which variable is set is not known")
    for name in call.operands or ["REPLY"]:
        judge.assign(name, "" if call.name == "unset" and not call.options else None)
        if name in judge.scope.functions:
            judge.scope = judge.scope.without_function(name)


def deletes(judge: Judge, paths: list[str], recursive: bool) -> None:
    """Report the deletion of `paths`."""
    judge.writes(paths, "delete", recursive)
    others, risk = [], ""
    for word in paths:
        path = judge.locate(word)
        takes_all = (recursive or path.endswith("*")) and not path.endswith("<matches>")
        if not (word and takes_all and judge.wipes(path)):
            others.append(path)
            if takes_all and type(word) is Unknown and not risk:
                risk = _if_empty(word)
    if others or not paths:
        below = f" and all below {'them' if len(others) > 1 else 'it'}" if recursive else ""
        judge.loses("delete", f"deletes {shown_all(others) or 'what it is given'}{below}{risk}")
        judge.footprint.complete &= bool(paths)


def _if_empty(word: str) -> str:
    """Say what `$dir/*` comes to when the variable is empty."""
    names = re.findall(_MAY_BE_EMPTY, word[:500])
    place = reach(re.sub(_MAY_BE_EMPTY, "", word[:500])) if names else None
    return f"; if {shown(' or '.join(names))} is empty, that is {PLACES[place]}" if place else ""


def on_delete(judge: Judge, call: Arguments) -> None:
    is_windows = call.program.is_windows
    # `rm -Recurse` is PowerShell's; only there does `-WhatIf` exist.
    if ("-WhatIf" in call.args or (is_windows and call.has("-whatif"))) and (
        not call.values("-whatif") and "--" not in call.options
    ):
        judge.footprint.does("read" if is_windows else "unknown")
        return
    if call.name in ("shred", "wipe") and (disks := list(filter(is_disk, call.operands))):
        judge.wipes_disk(disks[0])
        return
    recursive = call.has("-r", "-R", "--recursive", "-recurse", "/s")
    filters = set(call.after("-include", "-exclude", "-filter", "-erroraction"))
    paths = [path for path in call.operands if path not in filters and path != ","]
    paths += call.values("-path", "-literalpath")
    if is_windows and paths and all(path[:4].lower() == "env:" for path in paths):
        judge.footprint.does("unknown")  # it unsets variables
        return
    if is_windows and call.has("-include", "-filter"):
        paths = [Glob(f"{path}/<matches>", f"{escaped(path)}/**/*", True) for path in paths]
    judge.data(paths)
    judge.footprint.complete &= call.name in ("rm", "rmdir", "unlink", "shred") and not (
        call.has("-p", "--parents")
    )
    deletes(judge, paths, recursive or call.name in ("rimraf", "deltree"))


def on_copy(judge: Judge, call: Arguments) -> None:
    name, paths, footprint = call.name, call.operands, judge.footprint
    folder = call.values("-t", "--target-directory") or call.after("-destination")
    at = 1 if name == "robocopy" else len(paths) - 1
    for text in call.values(*call.program["code"]):
        footprint.does("unknown")
        judge.as_code([text])
    judge.data([path for path in paths if not re.match(_REMOTE, path)])
    if not folder and (len(paths) < 2 or (name == "install" and call.has("-d", "--directory"))):
        judge.reads(paths, shows=False)
        judge.writes(paths if name == "install" else [])
        footprint.does("write")
        return
    target = folder[0] if folder else paths[at]
    sources = [path for path in paths if path != target] if folder else paths[:at]
    moves = call.program.kind == "move"
    judge.reads(sources, shows=not (moves or name == "ln" or holds_secrets(target)))
    is_dry = not {"-n", "--dry-run", "--list-only"}.isdisjoint(call.options)
    if name == "rsync" and is_dry and not call.has("--no-dry-run"):
        footprint.does("write" if call.has("--log-file", "--write-batch") else "read")
        return
    spares = call.has("--no-clobber", "--ignore-existing") or "-n" in call.options
    spares = not call.has("-f", "--force") if name == "ln" else spares
    _transfer(judge, call, sources, target, spares)
    is_file = not (folder or len(sources) > 1 or target.endswith("/") or is_stream(target))
    if is_file and not (spares and ".env" in target):
        judge.replaces(target, emptied=name == "cp" and sources == ["/dev/null"])
    mirrors = any(option.startswith("--del") and "delay-" not in option for option in call.options)
    if (mirrors or call.has("/mir", "/purge", "-mir", "-purge")) and not call.has("/l"):
        is_whole = name == "robocopy" or any(source.endswith(("/", ".")) for source in sources)
        place = target if re.match(_REMOTE, target) else judge.locate(target)
        if not (is_whole and judge.wipes(place, "mirrors over")):
            judge.loses("delete", f"deletes what is in {shown(place)} and not in the source")
            footprint.touches(judge.target(target, "delete", True)._replace(partial=True))
    if call.has("--remove-source-files") or (moves and target == "/dev/null"):
        deletes(judge, sources, recursive=False)
    elif moves:
        judge.writes(sources, deep=True)
        for source in sources:
            if not source.endswith("*") or reach(judge.locate(source)) != "home":
                judge.wipes(judge.locate(source), "moves away")


on_move = on_copy


def _transfer(judge: Judge, call: Arguments, sources: list[str], target: str, keeps: bool) -> None:
    footprint, moves = judge.footprint, call.program.kind == "move"
    is_deep = moves or call.has("-r", "-R", "-a", "--recursive", "--archive")
    footprint.does("read" if call.has_only(_PLAIN_COPY) and not is_stream(target) else "write")
    if is_stream(target):
        return
    may_be_remote = call.name in ("scp", "rsync")
    links = call.name == "ln" or (call.name == "cp" and call.has("-s", "--symbolic"))
    destination = judge.target(target, "write", True)._replace(keeps=keeps)
    if may_be_remote and re.match(_REMOTE, target):
        destination = destination._replace(path=target, remote=True)
    footprint.touches(destination)
    judge.has_moved_files = True
    if text := judge.written_to(posixpath.normpath(judge.locate("".join(sources[:1]))))[0]:
        footprint.puts(destination.path, text, True)
    is_no_folder = call.has("-T")
    for word in sources:
        source = judge.target(word, "read", is_deep)
        is_remote = source.remote or (may_be_remote and re.match(_REMOTE, word) is not None)
        onto = is_no_folder or word.endswith(("/", "/.") if call.name == "rsync" else "/.")
        source = source._replace(remote=is_remote)
        footprint.transfers.append(Transfer(source, destination, moves, onto, links))


def on_tee(judge: Judge, call: Arguments) -> None:
    text, appends = printed(call.command), call.has("-a", "--append", "-Append")
    judge.data(call.args)
    for path in call.operands:
        judge.pours(call.command, path, text, appends)


def on_dd(judge: Judge, call: Arguments) -> None:
    settings = dict(word.partition("=")[::2] for word in call.operands)
    judge.reads([settings.get("if", "")])
    judge.data(call.args)
    if call.command.expands:
        judge.footprint.does("unknown")
    if target := settings.get("of"):
        judge.overwrites(target)
        is_new = "count" in settings and normalize(target).startswith("/tmp/")
        blanks = settings.get("if") in ((target,) if is_new else (*_BLANK_SOURCES, target))
        if (blanks or "notrunc" in settings.get("conv", "")) and not target.startswith("/dev/"):
            judge.loses("overwrite", f"overwrites {shown(judge.locate(target))}")


def on_permissions(judge: Judge, call: Arguments) -> None:
    has_mode = call.has("--reference") or (call.name == "chmod" and len(call.operands) == 1)
    paths = call.operands[0 if has_mode else 1 :]
    is_deep = call.has("-R", "--recursive")
    judge.data(call.args)
    for path in paths:
        judge.footprint.touches(judge.target(path, "write", is_deep)._replace(keeps=True))
    # An owner is nothing that a copy of the files holds.
    is_plain = call.name == "chmod" and paths and call.args[0][:2] not in ("-x", "-w", "-r")
    judge.footprint.does("read" if is_plain else "write")
    if is_deep or any(path.endswith("/**") for path in paths):
        what = "permissions" if call.name == "chmod" else "owner"
        targets = [judge.locate(path.removesuffix("**")) for path in paths]
        place = shown_all(targets) or "what it is given"
        judge.loses("permissions", f"changes the {what} of {place} and all below")


def on_tar(judge: Judge, call: Arguments) -> None:
    if call.args and call.args[0].isalpha():  # `tar czf NAME` is `tar -czf NAME`
        letters = call.args[0].replace("f", "") + "f" * ("f" in call.args[0])
        call = call.with_args(["-" + letters, *call.args[1:]])
    if by_rules(call):
        by_table(judge, call)
        return
    judge.data(call.args)
    archives, folders = call.values("-f", "--file"), call.values("-C", "--directory")
    if call.has("-c", "-r", "-u", "--create", "--append", "--update"):
        judge.reads(call.operands, shows=False)
        judge.writes(archives, "overwrite" if call.has("-c", "--create") else "write")
        is_local = archives and not any(path == "-" or re.match(_REMOTE, path) for path in archives)
        is_plain = call.has_only(_PLAIN_TAR)
        judge.footprint.does("read" if is_local and is_plain else "write")
    else:
        judge.reads(archives, shows=False)
        judge.writes(folders, deep=True)
        judge.footprint.does("write")
        judge.has_moved_files = True
