"""JavaScript, and languages without a reader: only their calls are looked at."""

import re
from itertools import islice

from .footprint import BACKUP_HINT, Footprint, Locate, Run, shown
from .mongo import STRING, read_mongo
from .paths import is_env_file
from .queries import looks_like_query, read_query

_DELETING_CALL = (
    r"(?<![\w/])unlink(?:Sync)?\b(?!/)|\b(?:rm(?:dir)?Sync|rmtree|remove_tree|rm_rf?|rmdir)\b"
    r"|\b(?:File\.delete|(?:remove|emptyDir|rimraf|truncate)Sync|rimraf(?:\.sync)?(?=\())\b"
    r"|\.(?:rm|emptyDir|drop(?:Database|Indexe?s?|User)?|delete(?:One|Many))(?=\s*\()"
    r"|\b(?:fs|fse|Deno|extra['\"]\))\.remove(?=\()|(?<![\w.])rm(?=\()"
    r"|\.(?:destroy|delete)_all\b|rimraf['\"]\)(?:\.sync)?(?=\()"
    r"|\bBun\.file(?=\([^()]{0,200}\)\.delete\()"
)
_HOME = r"(?:os|require\([^()]*\))\.homedir\(\)|process\.env\.HOME|Deno\.env\.get\(.HOME.\)"
_FIRST_ARGUMENT = rf"\s*\(?\s*({STRING}|{_HOME})\s*(?:[,);]|$)"
_STARTING_CALL = r"""\b(?:system|exec|execSync|shell_exec|Bun\.\$)\s?\(?\s?["'`]([^"'`]*)"""
_SPAWNING_CALL = rf"\b(?:spawn|execFile)(?:Sync)?\(\s*({STRING}\s*,\s*\[[^\]]{{0,2000}})"
_QUERYING_CALL = rf"(?:\.|->|::)(?:query|execute|prepare|run|raw|statement)\(\s*({STRING})"
_OPENING_CALL = rf"\b(read|write)File(?:Sync)?\(\s*({STRING})"
_NAMED_STRING = rf"\b(?:const|let|var) (\w{{1,80}}) ?= ?({STRING}|{_HOME})\s?[;\n]"
_CONSTANT = r"""(?:'[^'\\]*'|"[^"$@#]*"|[\d +*/.-]+)"""
_FACT = r"""(?:require\(["'][\w@./-]*/package\.json["']\)|process\.(?:versions?|platform|arch))"""
_PRINTS = (
    rf"\s*(?:(?:puts|print|say|echo|console\.log)[ (]*{_CONSTANT}"
    rf"|(?:console\.log\()?{_FACT}(?:\.\w+)*)\)?;?\s*"
)


def read_scripting(text: str, language: str, locate: Locate, run: Run) -> Footprint:
    """Return what code would do. Only MongoDB's, and the printing of a constant, can be `read`."""
    if language == "mongo":
        return read_mongo(text, "shell.delete")
    footprint = Footprint()
    if len(text) > 500 or not re.fullmatch(_PRINTS, text):
        footprint.doubts("shell.unknown", "code in this language is not read in full")
    named = dict(re.findall(_NAMED_STRING, text[:20_000]))
    for call in islice(re.finditer(_DELETING_CALL, text), 100):
        if text[call.start() - 1 : call.start()] not in ("'", '"') or ")" in call[0]:
            rest = text[call.end() : call.end() + 400]
            rest = re.sub(r"(?<=^\()\w+", lambda name: named.get(name[0], name[0]), rest)
            _deletion(footprint, call[0] + rest, len(call[0]), locate)
    for verb, quoted in re.findall(_OPENING_CALL, text)[:100]:
        path = locate(quoted[1:-1], "read").path
        if verb == "read":
            footprint.reveals(path)
        elif is_env_file(path):
            footprint.destroys("shell.overwrite", f"replaces all of {shown(path)}", BACKUP_HINT)
    for quoted in re.findall(_QUERYING_CALL, text)[:100]:
        if looks_like_query(quoted[1:-1]):
            footprint.include(read_query(quoted[1:-1], locate, run))
    for started in re.findall(_STARTING_CALL, text):
        footprint.include(run(started))
    for words in re.findall(_SPAWNING_CALL, text):
        footprint.include(run([word[1:-1] for word in re.findall(STRING, words)]))
    for started in re.findall(r"`([^`]*)`", text) if language in ("perl", "ruby") else ():
        footprint.include(run(started))
    return footprint


def _deletion(footprint: Footprint, call: str, start: int, locate: Locate) -> None:
    argument = re.match(_FIRST_ARGUMENT, call[start:])
    if not argument or not argument[1].strip("\"'`"):
        footprint.destroys("shell.delete", f"deletes data: {shown(call, 60)}", BACKUP_HINT)
        return
    target = locate(argument[1][1:-1] if argument[1][0] in "\"'`" else "~", "delete")
    is_deep = re.search(r"recursive|tree|rm_r|rimraf|remove|emptyDir", call) is not None
    footprint.touches(target._replace(recursive=is_deep))
    if not (is_deep and footprint.wipes(target.path)):
        footprint.destroys("shell.delete", f"deletes {shown(target.path)}", BACKUP_HINT)
