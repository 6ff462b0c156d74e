"""Judging a program by its entry in the table, and by what its words give away."""

import re

from ...base.words import split_words, word_set
from ..footprint import Transfer, shown
from ..paths import is_disk, made_on_the_way
from ..words import WRITES, word_table
from . import verbs
from .arguments import Arguments
from .judge import SCRIPTS, Judge
from .matching import by_rules
from .streams import fed, printed
from .table import READERS, index, is_cmdlet, program
from .verdicts import CAUTIONS, KINDS

_DEFAULTS = word_table(read=" ".join(READERS), write="make edit write")
_PATH_LIKE = r"(?:[/~.]|\$HOME)[^ ]*\Z"
_PLAIN_PACK = word_set(
    "-1 -2 -3 -4 -5 -6 -7 -8 -9 -d -f -k -q -v -- --best --decompress --fast --force --keep"
)
_RUN_WORDS = word_set("-- run exec x dlx ssh shell")
_COMMAND_OPTIONS = ("-c", "-x", "--command", "--cmd", "--exec", "--run", "--script", "--scripts")
_SQL_WORDS = {"e", "q", "c", "sql", "query", "statement", "execute", "command", "exec"}
_SQL_CONSOLES = word_set("db dbconsole dbshell execute query sql")  # subcommands that take input
# As a subcommand, these are more often a verb than the program of that name.
_EVERYDAY = WRITES | word_set(". at format history script scrub service source trash")


def by_table(judge: Judge, call: Arguments) -> None:
    """Judge a program that needs no handler of its own."""
    known, kind, footprint = call.program, call.program.kind, judge.footprint
    if kind == "dashed" or (not kind and call.name.startswith("git-")):  # `git-reset`
        judge.run(call.command.running([*call.name.split("-", 1), *call.args]))
        return
    if not known.followed.isdisjoint(call.options) or (known.is_windows and known.followed):
        _listed_options(judge, call)
    if kind in ("list", "show", "search"):
        has_pattern = kind == "search" and not call.has("-e", "-f", "--regexp")
        is_silent = kind == "list" or (kind == "search" and call.has("-q", "-c", "-l", "-L"))
        judge.reads(call.operands[has_pattern:], shows=not is_silent)
        for pattern in () if is_silent else call.options.get("--include", [])[:20]:
            footprint.reveals(pattern)
        if kind == "search" and not has_pattern:
            judge.reads(call.values("-f", "--file"))
    verdict = by_rules(call) or _DEFAULTS.get(kind)
    if verdict is None:
        verdict = verbs.by_verbs(call)
        if _hides_destruction(judge, call, verdict):
            return
    if verdict in ("write", "unknown") and kind not in READERS and kind not in ("make", "edit"):
        judge.reads((word for word in call.operands if re.match(_PATH_LIKE, word)), shows=False)
    if verdict in ("read", "write"):
        judge.data(_data(call))
    if verdict == "read":
        if call.command.expands and (known.rules or known["outputs"] or kind not in READERS):
            footprint.does("unknown")  # a word filled in later could be any option
    elif verdict == "write":
        _outputs(judge, call)
    elif verdict == "unknown":
        not_known(judge, call)
    else:
        report(judge, call, verdict)


def not_known(judge: Judge, call: Arguments) -> None:
    judge.doubt(f"what {shown(' '.join([call.name, *call.operands[:1]]))} does is not known")


def report(judge: Judge, call: Arguments, verdict: str) -> None:
    """Report a verdict that needs a look, unless the command is a rehearsal."""
    words = call.command.words
    if verdict == "graphql":  # only the text of the request can tell
        from ..queries import graphql_deletion

        text = " ".join(call.args)
        is_shown = "{" in text and not ("=@" in text or call.has("--input") or call.command.expands)
        if is_shown and "mutation" not in text:
            return
        verdict = "remove" if graphql_deletion(text) else "unknown"
    if verdict == "unknown" or verbs.is_rehearsal(call):
        judge.footprint.does("unknown")
    elif verdict in CAUTIONS:
        effect, hazard = CAUTIONS[verdict]
        judge.footprint.does("unknown" if call.command.expands else effect)
        judge.footprint.hazards.append(
            hazard._replace(message=f"{hazard.message}: {_summary(words)}")
        )
    elif verdict == "format" and (disks := list(filter(is_disk, call.operands))):
        judge.wipes_disk(disks[-1])
    elif "mirrors" in call.program.lists and call.operands and _wipes_root(judge, call):
        return
    elif call.program.kind == "make":
        judge.loses(verdict, f"{KINDS[verdict][0]}: {_summary(words)}")
        judge.writes(_operand_files(call), "overwrite")
    else:
        judge.destroys(verdict, f"{KINDS[verdict][0]}: {_summary(words)}")
        if call.name == "git" and verdict in ("discard", "delete"):
            paths = call.operands[1:] if call.operands[0] != "reset" else []
            judge.writes(paths or ["."], deep=True)


def _wipes_root(judge: Judge, call: Arguments) -> bool:
    """A bare `remote:` is mostly a folder that was set up for the purpose."""
    path = call.operands[2 if call.leading > 2 else -1]  # an option's value is an operand too
    return path[-1:] != ":" and judge.wipes(path, "mirrors over")


def _summary(words: list[str]) -> str:
    """Return a command for a message. Words are whole, so that a secret in one can be masked."""
    kept = [word if len(word) <= 200 else "..." for word in words[:14]]
    return shown(" ".join(kept), 3000) + (" ..." if len(words) > 14 else "")


def _data(call: Arguments) -> list[str]:
    """Return the words that a program takes as they are, if it does something ordinary."""
    kind = call.program.kind
    if kind == "git" and call.operands[:1] not in (["config"], ["clone"]):  # these take commands
        return [word for word in call.args if "::" not in word]
    if "filters" in call.program.lists:
        return call.operands[1:]
    if kind in ("edit", "write"):
        return call.operands
    return call.args if kind in _DEFAULTS else []


def _listed_options(judge: Judge, call: Arguments) -> None:
    known = call.program
    if known["data"] and "graphql" not in call.operands:
        judge.data(call.values(*known["data"]))
    if known["code"]:
        for text in call.values(*known["code"]) or call.after(*known["code"]):
            judge.footprint.does("unknown")
            judge.code(call.command, text)
    if known.kind != "git":
        for text in call.values(*known["source"]):
            judge.source(text, known.language)
    for path in call.values(*known["outputs"]):
        judge.overwrites(path)


def _operand_files(call: Arguments) -> list[str]:
    return (
        call.after("-path", "-filepath") or call.operands[: 1 if call.program.is_windows else None]
    )


def _outputs(judge: Judge, call: Arguments) -> None:
    """Report what a program writes, as far as its entry tells."""
    kind = call.program.kind
    if call.program["suffix"] and _packs(judge, call):
        return
    if kind in ("make", "edit"):
        paths = _operand_files(call)
        judge.writes(
            paths[:1] if call.name == "zip" else paths, keeps="keeps" in call.program.lists
        )
        if "replaces" in call.program.lists and not call.has("-append"):
            judge.replaces("".join(paths[:1]))
        elif call.name == "zip":
            judge.reads(paths[1:], shows=False)
        elif call.name == "mkdir" and call.has("-p", "--parents"):
            judge.writes((up for path in paths[:100] for up in made_on_the_way(path)), keeps=True)
    elif kind in ("show", "search"):
        judge.writes(call.operands[1:])
    if kind != "make" or not call.operands:
        judge.footprint.does("write")


def _packs(judge: Judge, call: Arguments) -> bool:
    """Report `gzip a` as a move to `a.gz`, if the new names are sure."""
    (suffix,), paths = call.program["suffix"], call.operands
    unpacks = "un" in call.name or call.has("-d", "--decompress")
    moves, keeps = not call.has("-k", "--keep"), not call.has("-f", "--force")
    is_sure = all(type(p) is str and p != "-" and p.endswith(suffix) == unpacks for p in paths)
    if not (paths and is_sure and call.has_only(_PLAIN_PACK)):
        return False
    for path in paths:
        old = judge.target(path, "read", True)
        new = judge.target(path.removesuffix(suffix) if unpacks else path + suffix, "write", True)
        new = new._replace(keeps=keeps)
        for target in (old, new, old._replace(access="write"))[: 2 + moves]:
            judge.footprint.touches(target)
        judge.footprint.transfers.append(Transfer(old, new, moves, True))
    judge.has_moved_files = True
    return True


def _hides_destruction(judge: Judge, call: Arguments, verdict: str) -> bool:
    """Look in the words of a program for a command or SQL that it may run, and that destroys."""
    if call.program.kind == "prose" or "test" in call.name or is_cmdlet(call.name):
        return False
    is_closed = call.program.is_tool and "runs" not in call.program.lists
    is_closed = is_closed and _RUN_WORDS.isdisjoint(call.args) and " " not in "".join(call.args)
    if is_closed or not call.args:
        return False
    guess = judge.apart(lambda: _guess(judge, call, verdict))
    judge.footprint.roles += [role for role in guess.roles if role[0] == "code"]
    severities = {hazard.severity for hazard in guess.hazards}
    if "error" in severities or ("warning" in severities and verdict not in KINDS):
        guess.hazards = [hazard for hazard in guess.hazards if hazard.severity != "note"]
        judge.footprint.include(guess)
        judge.footprint.does("unknown")
        return True
    if verdict == "read" and guess.queries:
        judge.footprint.does(guess.effect)
    judge.footprint.commands += (ran._replace(own=[], only_starts=True) for ran in guess.commands)
    return False


def _guess(judge: Judge, call: Arguments, verdict: str) -> None:
    args = call.args
    # After a subcommand of a known tool come names, unless it is one that runs things.
    may_start = call.program.kind in ("", "other") or "runs" in call.program.lists
    is_sure = False
    if not _SQL_CONSOLES.isdisjoint(call.operands[:2]):
        _guess_sql(judge, printed(fed(call.command)) or "")
    for at, word in enumerate(args[:40]):
        before = args[at - 1] if at else ""
        if " " in word:
            if word.startswith("-") and "=" in word:
                before, _, word = word.partition("=")
            if before in _COMMAND_OPTIONS or (is_sure and before[:1] != "-"):
                judge.script(word)
            if not _SQL_WORDS.isdisjoint(split_words(" ".join([before, *call.operands[:2]])[:80])):
                _guess_sql(judge, word)
        elif word in _RUN_WORDS and verdict != "read":
            may_start = is_sure = True
        elif word in verbs.FINAL_VERBS and not is_sure:
            may_start = False
        elif call.program.language == "javascript" and word.endswith(SCRIPTS):
            if is_sure or [word] == call.operands[:1]:  # `bun a.ts`, `deno run a.ts`
                judge.run(call.command.running(args[at:]))
            return
        elif may_start and (at + 1 < len(args) or is_sure or fed(call.command)) and word[:1] != "-":
            is_known = program(word).name in index() or word.startswith("git-")
            if is_known and (before in _RUN_WORDS or word not in _EVERYDAY):
                judge.run(call.command.running(args[at:]))
                if judge.footprint.effect == "destroy" or before == "--":
                    return


def _guess_sql(judge: Judge, text: str) -> None:
    from ..queries import looks_like_query

    if looks_like_query(text):
        judge.source(text, "sql")
