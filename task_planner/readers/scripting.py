"""JavaScript, MongoDB's shell, and languages without a reader: only their calls are looked at."""

import re
from itertools import islice

from ..base.words import split_words, word_set
from .footprint import BACKUP_HINT, Footprint, Locate, Run, shown
from .paths import is_env_file

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`$\\]*`)"""
_DELETING_CALL = (
    r"(?<![\w/])unlink(?:Sync)?\b(?!/)|\b(?:rm(?:dir)?Sync|rmtree|remove_tree|rm_rf?|rmdir)\b"
    r"|\b(?:File\.delete|(?:remove|emptyDir|rimraf|truncate)Sync|rimraf(?:\.sync)?(?=\())\b"
    r"|\.(?:rm|emptyDir|drop(?:Database|Indexe?s?|User)?|delete(?:One|Many))(?=\s*\()"
    r"|\b(?:fs|fse|Deno|extra['\"]\))\.remove(?=\()|(?<![\w.])rm(?=\()"
    r"|\.(?:destroy|delete)_all\b|rimraf['\"]\)(?:\.sync)?(?=\()"
    r"|\bBun\.file(?=\([^()]{0,200}\)\.delete\()"
)
_HOME = r"(?:os|require\([^()]*\))\.homedir\(\)|process\.env\.HOME|Deno\.env\.get\(.HOME.\)"
_FIRST_ARGUMENT = rf"\s*\(?\s*({_STRING}|{_HOME})\s*(?:[,);]|$)"
_STARTING_CALL = r"""\b(?:system|exec|execSync|shell_exec|Bun\.\$)\s?\(?\s?["'`]([^"'`]*)"""
_SPAWNING_CALL = rf"\b(?:spawn|execFile)(?:Sync)?\(\s*({_STRING}\s*,\s*\[[^\]]{{0,2000}})"
_OPENING_CALL = rf"\b(read|write)File(?:Sync)?\(\s*({_STRING})"
_NAMED_STRING = rf"\b(?:const|let|var) (\w{{1,80}}) ?= ?({_STRING}|{_HOME})\s?[;\n]"
_CONSTANT = r"""(?:'[^'\\]*'|"[^"$@#]*"|[\d +*/.-]+)"""
_FACT = r"""(?:require\(["'][\w@./-]*/package\.json["']\)|process\.(?:versions?|platform|arch))"""
_PRINTS = (
    rf"\s*(?:(?:puts|print|say|echo|console\.log)[ (]*{_CONSTANT}"
    rf"|(?:console\.log\()?{_FACT}(?:\.\w+)*)\)?;?\s*"
)

# MongoDB's methods, by their first word or by their whole name.
_MONGO_READS = word_set(
    """
    find count get list is has exists explain stats distinct aggregate estimated print printjson
    tojson hello version help status conf config current host server total data storage latency
    limit skip sort pretty to size itcount next for map hint batch collation comment max min
    projection project read return show allow no tailable objs close try object iso date number
    log stringify uuid timestamp reg balancer check command validate watch analyze ping
    """
)
_MONGO_WRITES = word_set("insert update create add save replace ensure enable grant set")
_MONGO_DESTROYS = word_set("drop delete remove kill shutdown revoke terminate stop clear")
# These make a reading method write, or call any method.
_MONGO_HIDDEN = r"""\$(?:out|merge)\b|[\])]\s*\(|`|\brepair\b|\bfindAndModify|\bmapReduce"""
_MONGO_COMMAND = r"""Command\(\s*\{?\s*["']?(\w+)"""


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
    for started in re.findall(_STARTING_CALL, text):
        footprint.include(run(started))
    for words in re.findall(_SPAWNING_CALL, text):
        footprint.include(run([word[1:-1] for word in re.findall(_STRING, words)]))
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


def read_mongo(text: str, code: str) -> Footprint:
    """Return what text for MongoDB's shell would do. `code` is that of a loss."""
    footprint = Footprint()
    bare = re.sub(_STRING, '""', text)
    names = re.findall(r"(?<![\w$])([\w$]+)\s*\(", bare) + re.findall(_MONGO_COMMAND, text)
    names += re.findall(r"\b(delete(?:One|Many))\s*:", bare)  # in `bulkWrite`
    is_whole = bare.count("(") == bare.count(")") and "'" not in bare
    if not names and not re.fullmatch(r"\s*(?:show \w+|db(?:\.\w+)?)[;\s]*", text):
        footprint.does("unknown")
    if not is_whole or re.search(_MONGO_HIDDEN, text) or ("/" in bare and bare != text):
        footprint.does("unknown")  # a pattern can hold a quote, and hide what follows
    if re.search(r"""\$out["']?\s*:""", text):
        footprint.destroys(code, "replaces a collection with $out", BACKUP_HINT)
    for name in list(dict.fromkeys(names))[:200]:
        words = split_words(name[:80]) or [""]
        is_all = re.search(rf"{re.escape(name)}\(\s*\{{\s*\}}", bare) if "Many" in name else None
        if words[0] in _MONGO_DESTROYS or words[-2:] == ["and", "delete"] or is_all:
            footprint.destroys(code, f"removes or replaces data with {shown(name)}()", BACKUP_HINT)
        elif words[0] in _MONGO_WRITES or "and" in words:
            footprint.does("write")
        elif words[-1] in ("start", "stop", "rotate") or not (
            words[0] in _MONGO_READS or name in ("runCommand", "adminCommand")
        ):
            footprint.doubts("shell.unknown", f"what {shown(name, 40)}() does is not known")
    if len(names) > 200 or bare.count("Command(") > len(re.findall(_MONGO_COMMAND, text)):
        footprint.does("unknown")
    return footprint
