"""Verdicts from verbs and from dry-run options, where the rulebook has no line."""

import re

from ..words import DESTROYS, WRITES, split_words, word_set
from . import programs
from .call import Call, is_cmdlet
from .rulebook import KINDS

_ALL_DESTROY = DESTROYS | programs.WEAK_VERBS
_KNOWN_VERBS = _ALL_DESTROY | WRITES | programs.READING_VERBS | programs.FINAL_VERBS
_JOINED = tuple("remove delete destroy kill wipe erase purge uninstall shred nuke".split())
_VERB_AND_NOUN = {
    joined: verb
    for verb in (*programs.SHORT_VERBS, "remove", "delete")
    for noun in programs.NOUNS
    for joined in (verb + noun, noun + verb)
}
# These options destroy even after a subcommand that does not: `search --delete`.
_PLAIN_OPTIONS = word_set("--delete --destroy --erase --purge --wipe")
# As options these mostly tune something else: `--rm`, `--prune`, `--halt`.
_MILD_OPTIONS = word_set("rm prune halt overwrite truncate drop discard unlink")
_OFF = word_set("false $false 0 no off none")
_SUBCOMMAND = re.compile(r"[A-Za-z][\w:.-]{0,79}")
_FILE = re.compile(r"\.(png|jpe?g|gif|svg|pdf|txt|md|csv|json|wav|mp[34]|html?)$")
_SCRIPT = re.compile(r"\.(py|sh|js|ts|rb|pl|php|ps1|bat|cmd)$")


def asks_for_help(call: Call) -> bool:
    """Say whether a command only asks for a program's help or version."""
    if len(call.args) == 1:
        word = call.args[0]
        is_short = word == "-h" and call.name not in programs.HALTS_ON_H
        return is_short or word in ("--help", "--version", "-help", "/?", "-?")
    if call.args[-1:] == ["--help"] and call.name in programs.ALL_TOOLS:
        # Only straight after the subcommand: later it may be meant for another program.
        is_last = call.args[:-1] == call.operands
        return is_last and call.operands[0] not in ("run", "exec", "x", "test", "start")
    return False


def is_rehearsal(call: Call) -> bool:
    """Say whether an option such as `--dry-run` keeps a command from acting."""
    if call.name in programs.NO_EXCUSE:
        return False
    if "--help" in call.options or (call.name == "aws" and call.args[-1:] == ["help"]):
        return True
    if call.args[-1:] == ["-h"] and len(call.options) == 1 and call.name not in programs.HALTS_ON_H:
        return True
    if programs.SHORT_DRY_RUN.get(call.name) in call.args:
        return True
    given = programs.DRY_RUN_FLAGS.intersection(call.options)
    if not given or "--no-dry-run" in call.options:
        return False
    values = call.values(*given) + call.after(*given)
    return _OFF.isdisjoint(map(str.lower, values))


def by_verbs(call: Call) -> str:
    """Return a verdict from the verbs in a program's name, subcommands and options."""
    name = call.name
    if name in programs.MISNOMERS:
        return "unknown"
    if "-" in name and is_cmdlet(name):
        verb = name.partition("-")[0]
        if verb in _ALL_DESTROY:
            return _kind(verb)
        # `get-pip` is a script; a cmdlet is written with capitals.
        return "read" if verb == "get" and call.command.words[0][0] == "G" else "unknown"
    if "test" in name:  # a test runner's operands name tests
        return "unknown"
    if own_verb := _verb_in_name(name):
        return _kind(own_verb)
    verb, verdict = _subcommand(call)
    if verdict in KINDS:
        return verdict
    heeds_options = verdict == "read" or verb not in programs.FINAL_VERBS
    for option in call.options:
        if (heeds_options or option in _PLAIN_OPTIONS) and (found := _verb_in_option(option)):
            return "unknown" if verdict == "read" else _kind(found)
    return verdict


def _kind(verb: str) -> str:
    return programs.VERB_KINDS.get(verb, "remove")


def _verb_in_name(name: str) -> str | None:
    words = [name] if name.isalpha() else split_words(name[:80])
    if "." in name and _SCRIPT.search(name):
        return words[0] if words[0] in DESTROYS and not name.endswith(".py") else None
    for word in words:
        if word in DESTROYS:
            return word
        if word.startswith(_JOINED) or (word.endswith(_JOINED) and word[:2] != "un"):
            return next(verb for verb in _JOINED if verb in word)
        if word in _VERB_AND_NOUN:
            return _VERB_AND_NOUN[word]
    return None


def _verb_in_option(option: str) -> str | None:
    words = split_words(option[:80]) if len(option) > 3 else []
    if not words or programs.COSMETIC.intersection(words):
        return None
    verb = words[1] if len(words) > 1 and words[0] in ("force", "self", "auto") else words[0]
    if verb in DESTROYS and verb not in _MILD_OPTIONS:
        return verb
    if words in (["stop"], ["reset"], ["unregister"], ["factory", "reset"], ["autoremove"]):
        return words[-1]
    if len(words) > 1 and verb in ("clear", "flush"):
        return verb
    if verb in DESTROYS or verb.startswith("no") or verb.endswith(("ed", "able", "ing")):
        return None
    # `--deluser` destroys; a compiler's `-fdelete-null-pointer-checks` does not.
    return _verb_in_name(verb) if len(words) == 1 or option[1] == "-" else None


def _subcommand(call: Call) -> tuple[str, str]:
    """Return the verb among the first operands, and its verdict."""
    operands = call.operands[:6]
    # A subcommand comes before the files: `convert in.png -alpha remove` has none.
    if not operands or call.name in programs.NO_SUBCOMMANDS or _FILE.search(call.args[0]):
        return "", "unknown"
    if "format" in operands[:2] and any(operand.startswith("/dev/") for operand in operands):
        return "format", "format"
    found = [_verb_in_operand(operand, first=not at) for at, operand in enumerate(operands)]
    is_cloud = call.name in programs.CLOUD_TOOLS
    trusted = call.name in programs.ALL_TOOLS
    if is_cloud and any(found[1 : call.leading]):
        # What follows the options is their values, and a service may be called `run` or `search`.
        found = found[: call.leading]
        found[0] = found[0] if found[0] in _ALL_DESTROY else ""
    leader, verdict = "", "unknown"
    for at, verb in enumerate(found):
        if verb in _ALL_DESTROY:
            is_name = leader in programs.FINAL_VERBS or (
                leader == "logs" and not is_cloud and trusted
            )
            if is_name or _is_value(call, operands[at], verb):
                return leader, "unknown"
            return verb, _kind(verb)
        if at == 0 and operands[0] in programs.GROUPS:
            continue
        if verb and (not leader or (is_cloud and leader in programs.NOUN_VERBS)):
            leader = verb
            # `az webapp log config` does not read.
            is_noun = is_cloud and verb in programs.NOUN_VERBS and at < len(found) - 1
            verdict = _plain_verdict(verb) if trusted and not is_noun else "unknown"
        elif not (leader or is_cloud or operands[at] in programs.GROUPS):
            trusted = False
    return leader, verdict


def _is_value(call: Call, operand: str, verb: str) -> bool:
    """Say whether an everyday word may be no subcommand but a value, as in `mail -s stop`."""
    if verb in DESTROYS or call.name in programs.ALL_TOOLS:
        return False
    at = call.args.index(operand)
    before = call.args[at - 1] if at else ""
    return bool(re.fullmatch("-[a-zA-Z]", before) or _FILE.search(before))


def _plain_verdict(verb: str) -> str:
    if verb in programs.READING_VERBS:
        return "read"
    return "write" if verb in WRITES else "unknown"


def _verb_in_operand(operand: str, first: bool) -> str:
    """Return the verb of `delete-stack`, `db:drop`, `vm.destroy` or `eraseDisk`, or ""."""
    if operand in _KNOWN_VERBS:
        return operand
    if not _SUBCOMMAND.fullmatch(operand):
        return ""
    if operand.isalpha() and operand.islower():
        return (_verb_in_name(operand) if first else _VERB_AND_NOUN.get(operand)) or ""
    if "." in operand:
        operand = operand.rpartition(".")[2]
        return operand if operand in DESTROYS or operand == "stop" else ""
    if (topic := operand.partition(":")[0]) in DESTROYS:
        return topic
    words = split_words(operand.rpartition(":")[2]) or [""]
    head = words[1] if words[0] in ("batch", "admin") and len(words) > 1 else words[0]
    if "_" in operand:  # mostly a name, as in `file_to_delete`
        return head if first and head in _ALL_DESTROY else ""
    if head in programs.FINAL_VERBS or head in _ALL_DESTROY:
        return head
    if later := next((word for word in words if word in _ALL_DESTROY), ""):
        return later
    return head if head in _KNOWN_VERBS else (first and _verb_in_name(head)) or ""
