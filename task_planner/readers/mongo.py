"""What text for MongoDB's shell would do, by the names of its methods."""

import re

from ..base.words import split_words, word_set
from .footprint import BACKUP_HINT, Footprint, shown

STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`$\\]*`)"""  # of JavaScript

# MongoDB's methods, by their first word or by their whole name.
_READS = word_set(
    """
    find count get list is has exists explain stats distinct aggregate estimated print printjson
    tojson hello version help status conf config current host server total data storage latency
    limit skip sort pretty to size itcount next for map hint batch collation comment max min
    projection project read return show allow no tailable objs close try object iso date number
    log stringify uuid timestamp reg balancer check command validate watch analyze ping
    """
)
_WRITES = word_set("insert update create add save replace ensure enable grant set")
_DESTROYS = word_set("drop delete remove kill shutdown revoke terminate stop clear")
# These make a reading method write, or call any method.
_HIDDEN = r"""\$(?:out|merge)\b|[\])]\s*\(|`|\brepair\b|\bfindAndModify|\bmapReduce"""
_COMMAND = r"""Command\(\s*\{?\s*["']?(\w+)"""


def read_mongo(text: str, code: str) -> Footprint:
    """Return what text for MongoDB's shell would do. `code` is that of a loss."""
    footprint = Footprint()
    bare = re.sub(STRING, '""', text)
    names = re.findall(r"(?<![\w$])([\w$]+)\s*\(", bare) + re.findall(_COMMAND, text)
    names += re.findall(r"\b(delete(?:One|Many))\s*:", bare)  # in `bulkWrite`
    is_whole = bare.count("(") == bare.count(")") and "'" not in bare
    if not names and not re.fullmatch(r"\s*(?:show \w+|db(?:\.\w+)?)[;\s]*", text):
        footprint.does("unknown")
    if not is_whole or re.search(_HIDDEN, text) or ("/" in bare and bare != text):
        footprint.does("unknown")  # a pattern can hold a quote, and hide what follows
    if re.search(r"""\$out["']?\s*:""", text):
        footprint.destroys(code, "replaces a collection with $out", BACKUP_HINT)
    for name in list(dict.fromkeys(names))[:200]:
        words = split_words(name[:80]) or [""]
        is_all = re.search(rf"{re.escape(name)}\(\s*\{{\s*\}}", bare) if "Many" in name else None
        if words[0] in _DESTROYS or words[-2:] == ["and", "delete"] or is_all:
            footprint.destroys(code, f"removes or replaces data with {shown(name)}()", BACKUP_HINT)
        elif words[0] in _WRITES or "and" in words:
            footprint.does("write")
        elif words[-1] in ("start", "stop", "rotate") or not (
            words[0] in _READS or name in ("runCommand", "adminCommand")
        ):
            footprint.doubts("shell.unknown", f"what {shown(name, 40)}() does is not known")
    if len(names) > 200 or bare.count("Command(") > len(re.findall(_COMMAND, text)):
        footprint.does("unknown")
    return footprint
