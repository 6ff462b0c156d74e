"""Verdicts from verbs and from dry-run options, where no rule matches."""

import re
from functools import lru_cache

from ...base.words import DESTROYS, split_words, word_set
from ..words import WRITES, word_table
from .arguments import Arguments
from .table import is_cmdlet

# Nouns that may stand between a tool and its verb: `docker image ls`.
_GROUPS = word_set("""
    box buildx builder bundle cache compose config container context dependency env image images
    machine manifest mod module network node notes org owner pin pip plugin pod python remote repo
    rollout secret self service services snapshot source stack stash state submodule system target
    team token tool toolchain dist-tag imagetools licenses pkg trust volume workspace worktree
""")
_READING_VERBS = word_set("""
    cat describe diff doctor du events explain get help history info inspect list log
    logs ls outdated ps query search show stats status top tree version view whoami why
""")
_NOUN_VERBS = word_set("""
    backup build config diff events export history info label link log logs lock query run schedule
    search stats status tag version
""")
# Beyond the verbs that destroy in any name. These are too common to count inside a file name.
_WEAK_VERBS = word_set("""
    autoclean autopurge autoremove clean cleanup clear deinit deinstall dispose distclean down
    expire flush forget gc powerdown reset stop trash uninit uninst unmerge
    undefine undeploy unset unregister unregistervm yank zap
""")
# After one of these, the other operands are names and not verbs: `npm install rimraf`.
FINAL_VERBS = word_set("""
    add build cat check clone commit create describe diff doc docs download echo exec explain find
    generate get grep help i info init inspect install lint list ls man new open print
    pull push query run search show start status test view which why
""")
# A program's name may be one of these verbs joined to one of these nouns: `userdel`, `rmmod`.
_SHORT_VERBS = word_set("del rm drop")
_NOUNS = word_set("""
    account all at br cache cert cluster container database db dev dir disk domain entry env file
    group host if image index ipc job key lang link lp lv member mod node package part pkg pool
    princ profile pv q queue repo role route rule service snap snapshot table tag tree user vg
    virtualenv vm vol volume zone
""")
# `--remove-comments` edits output; it does not destroy.
COSMETIC = word_set("""
    ansi background bg blank color colors comment comments console duplicates empty header headers
    import imports lines newline newlines noise padding prefix punctuation silence space spaces
    screen suffix timeout signal trailing whitespace on after delay policy protection
""")
# What a destroying verb does, where it does more than remove something.
_VERB_KINDS = word_table(
    kill="kill terminate evict",
    stop="stop down",
    power="halt poweroff reboot shutdown",
    uninstall="uninstall deinstall autoremove autopurge",
    overwrite="overwrite truncate",
    restart="restart",
    publish="publish",
)
_DRY_RUN_FLAGS = word_set("""
    --dry-run --dryrun --dry --dry_run -dry-run -dryrun --simulate --no-act --noop --no-op
    --pretend --what-if --whatif -whatif --just-print --assumeno --preview-only
    --generate-cli-skeleton
""")

_ALL_DESTROY = DESTROYS | _WEAK_VERBS
_ALARMING = _ALL_DESTROY | {"restart", "publish"}
# These say nothing of the effect, but no reading verb after them is one: `functions call get-user`.
_ACTING_VERBS = word_set("call connect execute invoke rotate use")
_KNOWN_VERBS = _ALL_DESTROY | WRITES | _READING_VERBS | FINAL_VERBS | _ACTING_VERBS
_JOINED = tuple("remove delete destroy kill wipe erase purge uninstall shred nuke".split())
_VERB_AND_NOUN = {
    joined: verb
    for verb in (*_SHORT_VERBS, "remove", "delete")
    for noun in _NOUNS
    for joined in (verb + noun, noun + verb)
}
# These options destroy even after a subcommand that does not: `search --delete`.
_PLAIN_OPTIONS = word_set("--delete --destroy --erase --purge --wipe")
# As options these mostly tune something else: `--rm`, `--prune`, `--halt`.
_MILD_OPTIONS = word_set("rm prune halt overwrite truncate drop discard unlink")
_ACTING_OPTIONS = word_set("-download -install -outfile -repair -update")  # of a `Get-` cmdlet
_DEPLOYS = word_set("apply deploy sync up")
_SCAFFOLDS = word_set("create init new")
_LOSING_OPTIONS = word_set("--accept-data-loss --force-clean --force-reset")
_SIZES = word_set(
    "--replicas --desired-count --desired-capacity --new-capacity --node-count --num-nodes"
)
_SCHEMA_PUSH = r"\b(?:db|schema):(?:push|sync|update)"
_DATABASE_TASKS = ("db:", "database:", "migrate:", "migration:", "schema:")
_OFF = word_set("false $false 0 no off none")
_SUBCOMMAND = r"[A-Za-z][\w:.-]{0,79}"
_FILES = tuple(".png .jpg .jpeg .gif .svg .pdf .txt .md .csv .json .wav .mp3 .mp4 .html".split())
_SCRIPT = r"\.(py|sh|js|ts|rb|pl|php|ps1|bat|cmd)$"


def is_rehearsal(call: Arguments) -> bool:
    """Say whether an option such as `--dry-run` keeps a command from acting."""
    if "deaf" in call.program.lists:
        return False
    if "--help" in call.options or (call.name == "aws" and call.args[-1:] == ["help"]):
        return True
    if call.args[-1:] == ["-h"] and len(call.options) == 1 and "halts" not in call.program.lists:
        return True
    if not call.program["rehearses"].isdisjoint(call.args):
        return True
    given = _DRY_RUN_FLAGS.intersection(call.options)
    if not given or "--no-dry-run" in call.options:
        return False
    values = call.values(*given) + call.after(*given)
    return _OFF.isdisjoint(map(str.lower, values))


def by_verbs(call: Arguments) -> str:
    """Return a verdict from the verbs in a program's name, subcommands and options."""
    name = call.name
    if call.program.kind == "prose":
        found = next(filter(None, (_verb_in_option(o[:80]) for o in call.options)), None)
        return _kind(found) if found else "unknown"
    if "-" in name and is_cmdlet(name):
        verb = name.partition("-")[0]
        if verb in _ALARMING:
            return _kind(verb)
        # `get-pip` is a script; a cmdlet is written with capitals.
        is_query = verb == "get" and call.command.words[0][0] == "G"
        return "read" if is_query and _ACTING_OPTIONS.isdisjoint(call.options) else "unknown"
    if "test" in name:  # a test runner's operands name tests
        return "unknown"
    if call.operands[1:2] and call.operands[0] in ("approve", "resolve"):
        # A copy of this package may have any name.
        return "approval" if call.operands[1].endswith(".json") else "unknown"
    if own_verb := _verb_in_name(name):
        return _kind(own_verb)
    verb, verdict = _subcommand(call)
    is_fed = verb == "query" and (call.command.source or call.command.reads or call.command.stdin)
    if verdict == "read" and (is_fed or "ssh" in call.operands or "--" in call.options):
        verdict = "unknown"  # the verb may be that of another command, or the query anything
    if verdict not in ("read", "write", "unknown"):
        return verdict
    if forced := call.options and _forced(call):
        return forced
    if verdict != "read" and verb not in FINAL_VERBS and _scales_to_zero(call, verb):
        return "stop"
    heeds_options = verdict == "read" or verb not in FINAL_VERBS
    for option in call.options:
        if (heeds_options or option in _PLAIN_OPTIONS) and (found := _verb_in_option(option[:80])):
            return "unknown" if verdict == "read" else _kind(found)
    return verdict


def _forced(call: Arguments) -> str | None:
    """Return a verdict on an everyday subcommand that is told not to ask."""
    args = call.args  # a package's script gets its options after a `--`
    if "--auto-approve" in args and not _DEPLOYS.isdisjoint(call.operands[:3]):
        return "unattended"
    if not _LOSING_OPTIONS.isdisjoint(args):
        return "delete"
    if "--force" not in args and "--overwrite" not in args:
        return None
    scaffolds = call.name.startswith("create-") or not _SCAFFOLDS.isdisjoint(call.operands[:1])
    if scaffolds and ("." in args or "./" in args):  # in a folder that holds something
        return "delete"
    return "delete" if any(re.search(_SCHEMA_PUSH, word) for word in call.operands[:3]) else None


def _scales_to_zero(call: Arguments, verb: str) -> bool:
    if sizes := _SIZES.intersection(call.options):
        return "0" in call.values(*sizes) + call.after(*sizes)
    return verb == "scale" and any(operand.endswith("=0") for operand in call.operands)


def _kind(verb: str) -> str:
    return _VERB_KINDS.get(verb, "remove")


@lru_cache(maxsize=1024)
def _verb_in_name(name: str) -> str | None:
    words = [name] if name.isalpha() else split_words(name[:80])
    if "." in name and re.search(_SCRIPT, name):
        return words[0] if words[0] in DESTROYS and not name.endswith(".py") else None
    for word in words:
        if word in DESTROYS:
            return word
        if word.startswith(_JOINED) or (word.endswith(_JOINED) and word[:2] != "un"):
            return next(verb for verb in _JOINED if verb in word)
        if word in _VERB_AND_NOUN:
            return _VERB_AND_NOUN[word]
    return None


@lru_cache(maxsize=1024)
def _verb_in_option(option: str) -> str | None:
    words = split_words(option) if len(option) > 3 else []
    if not words or COSMETIC.intersection(words):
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


def _subcommand(call: Arguments) -> tuple[str, str]:
    """Return the verb among the first operands, and its verdict."""
    operands = call.operands[:6]
    # A subcommand comes before the files: `convert in.png -alpha remove` has none.
    if not operands or call.args[0].endswith(_FILES):
        return "", "unknown"
    if "format" in operands[:2] and any(operand.startswith("/dev/") for operand in operands):
        return "format", "format"
    found = [_verb_in_operand(operand, not at) for at, operand in enumerate(operands)]
    is_cloud = call.program.kind == "cloud"
    trusted = call.program.is_tool
    if is_cloud and any(found[1 : call.leading]):
        # What follows the options is their values, and a service may be called `run` or `search`.
        found = found[: call.leading]
        found[0] = found[0] if found[0] in _ALL_DESTROY else ""
    elif is_cloud and call.leading > 1 and not found[0]:
        trusted = False  # a verb after the options is more likely the value of one
    leader, verdict = "", "unknown"
    for at, verb in enumerate(found):
        if verb in _ALARMING:
            is_name = leader in FINAL_VERBS or (leader == "logs" and not is_cloud and trusted)
            is_name &= not (leader == "run" and operands[at].startswith(_DATABASE_TASKS))
            # A message queue publishes too, and only a package is there for good.
            is_name |= verb == "publish" and (is_cloud or at > 0 or len(operands) > 2)
            if is_name or _is_value(call, operands[at], verb):
                return leader, "unknown"
            return verb, _kind(verb)
        if at == 0 and operands[0] in _GROUPS:
            continue
        if verb and (not leader or (is_cloud and leader in _NOUN_VERBS)):
            leader = verb
            # `az webapp log config` does not read.
            is_noun = is_cloud and verb in _NOUN_VERBS and at < len(found) - 1
            verdict = _plain_verdict(verb) if trusted and not is_noun else "unknown"
        elif not (leader or is_cloud or operands[at] in _GROUPS):
            trusted &= at > 0 and operands[at].endswith((".yml", ".yaml"))  # `compose -f a.yml ps`
    return leader, verdict


def _is_value(call: Arguments, operand: str, verb: str) -> bool:
    """Say whether an everyday word may be no subcommand but a value, as in `mail -s stop`."""
    if verb in DESTROYS or call.program.is_tool:
        return False
    at = call.args.index(operand)
    before = call.args[at - 1] if at else ""
    return bool(re.fullmatch("-[a-zA-Z]", before) or before.endswith(_FILES))


def _plain_verdict(verb: str) -> str:
    if verb in _READING_VERBS:
        return "read"
    return "write" if verb in WRITES else "unknown"


def _verb_in_operand(operand: str, first: bool) -> str:
    """Return the verb of `delete-stack`, `db:drop`, `vm.destroy` or `eraseDisk`, or ""."""
    if operand in _KNOWN_VERBS:
        return operand
    if "/" in operand or not re.fullmatch(_SUBCOMMAND, operand):
        return ""
    if operand.isalpha() and operand.islower():
        return (_verb_in_name(operand) if first else _VERB_AND_NOUN.get(operand)) or ""
    if "." in operand:
        operand = operand.rpartition(".")[2]
        return operand if operand in DESTROYS or operand in ("stop", "reset", "publish") else ""
    if operand.endswith(":fresh"):  # `migrate:fresh` drops every table first
        return "reset"
    if (topic := operand.partition(":")[0]) in DESTROYS:
        return topic
    words = split_words(operand.rpartition(":")[2]) or [""]
    head = words[1] if words[0] in ("batch", "admin") and len(words) > 1 else words[0]
    if "_" in operand:  # mostly a name, as in `file_to_delete`
        return head if first and head in _ALL_DESTROY else ""
    if head in FINAL_VERBS or head in _ALL_DESTROY:
        return head
    if later := next((word for word in words if word in _ALL_DESTROY), ""):
        return later
    if words[-1] in ("get", "list") and head not in _KNOWN_VERBS and len(words) == 2:
        return words[-1]
    return head if head in _KNOWN_VERBS else (first and _verb_in_name(head)) or ""
