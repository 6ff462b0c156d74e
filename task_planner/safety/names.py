"""What the name of an action, or of an operation, says that it does."""

from collections.abc import Iterable
from itertools import groupby

from ..base.words import DESTROYS, split_words, word_set
from ..readers.effects import Effect, worst
from ..readers.words import DATABASES, READS, WRITES

DANGEROUS_OPERATIONS = sorted(
    DESTROYS
    | word_set("cleanup clear deletion dropdb flushall flushdb killall mkfs pkill removal userdel")
    | {"clean_up", "factory_reset", "force_push", "hard_reset", "power_off", "reset_hard"}
    | {"shut_down", "tear_down", "to_trash"}
)
# Verbs that destroy only some things: `format_disk`, but not `format_date`.
_STORES = word_set("all bucket cache database databases db disk queue repo repository table tables")
_DESTROYS_ONLY = {
    "format": word_set("device disk disks drive drives filesystem partition usb volume"),
    "reset": _STORES | word_set("branch cluster data device git schema system workspace"),
    "clean": word_set("cache dir directory disk files folder git logs temp tmp workspace"),
    "empty": _STORES | word_set("bin dir directory folder trash"),
    "stop": word_set(
        "cluster container containers daemon database instance instances machine process service "
        "services vm"
    ),
    "trash": word_set("document email file files folder item message note page thread"),
    "flush": _STORES | word_set("redis"),
}
# What these verbs take from a value or a screen is not lost: `drop_nulls`, `clear_filters`.
_TIDIES = word_set("clear discard drop remove truncate")
_TRANSIENT = word_set(
    "accents background console down duplicates field filter filters form highlight html input "
    "missing na noise nulls off outliers output punctuation screen selection shadow stopwords "
    "string text whitespace"
)
_ALSO_NOUNS = word_set(
    "cleanup clear deletion discard drop halt kill reboot removal shutdown trash"
)
_REPORTS = word_set("candidates history info log logs markers policy reason state status time")

# Verbs that are never nouns, so that all after them is their object: `get_commit`.
_PLAIN_READS = word_set(
    "analyse analyze calculate compare describe estimate examine explain fetch get has inspect is "
    "preview retrieve show summarise summarize"
)
_READS = READS | word_set("has")
# Nouns that name a report: `movie_details`. Most may as well be what an unknown verb acts on
# (`scrub_metadata`), so they count only after `git` or a plural: `git_log`, `pods_logs`.
_READ_NOUNS = word_set("blame details history log logs metadata summary top tree usage")
_READ_OR_NOUN = word_set("count diff head help info look scan stat stats status tail version watch")
_WRITE_NOUNS = word_set(
    "archive backup book build change checkout commit deploy download export fork grant import "
    "label link lock merge migrate patch post push reply scale schedule start stop store sync tag "
    "transfer trigger"
)
# Verbs that say nothing of the effect, except that a word like `status` is only their object.
_ACTS = word_set(
    """
    accept ack acknowledge alter answer attempt authenticate ban begin block broadcast bump buy
    call capture charge choose claim clean click collect compact complete confirm connect convert
    decrease decrement deny do drag drain dump emit empty end enqueue ensure enter eval evaluate
    exec execute expire file fill finish fix flag flush follow force format forward handle hide
    increase invite invoke join launch leave load log login manage mount mutate mute navigate new
    notify open order override pause pay perform pin place play press print process prompt pull
    purchase put raise rate record refresh refund reject release report request reserve reset
    resume retry revert roll rollback run select sell setup share shift ship sign skip snooze spawn
    star strip suspend swap switch take track transform trim try turn tweet type undo use vote wait
    zero
    """
)
_CHANGES = (WRITES - _WRITE_NOUNS) | word_set(
    "click deploy exec execute fix invoke migrate mutate reset start stop"
)
_CONJUNCTIONS = word_set("and or then")

_SENDS = word_set(
    "announce book broadcast buy charge checkout donate forward invite notify pay publish purchase "
    "refund reply reserve sell send sendmail submit transfer tweet withdraw"
)
_SENDS_IF_FIRST = word_set("alert bill deposit dm email mail message order post sms text wire")
_SENT_THINGS = word_set("booking notification order payment payout reservation transaction")
_MAKES = word_set("capture complete create dispatch execute initiate issue make place process")


class Vocabulary:
    """Reads names, given the words and phrases that count as dangerous."""

    def __init__(self, dangerous: Iterable[str]) -> None:
        phrases = {tuple(split_words(entry)): entry for entry in dangerous}
        self._words = {words[0] for words in phrases if len(words) == 1}
        self._phrases = [f" {' '.join(words)} " for words in phrases if len(words) > 1]
        self._added = [
            f" {' '.join(words)} "
            for words, entry in phrases.items()
            if words and entry not in DANGEROUS_OPERATIONS
        ]

    def is_listed(self, words: list[str]) -> bool:
        """Say whether a name holds an entry that the user added, which nothing excuses."""
        return any(phrase in f" {' '.join(words)} " for phrase in self._added)

    def effect(self, words: list[str]) -> Effect:
        """Return what a name does. In `find_and_remove`, the worse half counts."""
        if self.is_listed(words):
            return "destroy"
        if words[-3:] == ["drag", "and", "drop"] or words[-2:] == ["drag", "drop"]:
            return "unknown"
        clauses = [list(c) for joins, c in groupby(words, _CONJUNCTIONS.__contains__) if not joins]
        effect: Effect = "read" if clauses else "unknown"
        for clause in clauses:
            effect = worst(effect, self._clause_effect(clause))
        return effect

    def _clause_effect(self, words: list[str]) -> Effect:
        dangers = self._dangers(words)
        verbs = (i for i, w in enumerate(words) if i in dangers or _is_verb(w, i == len(words) - 1))
        first = next(verbs, None)
        if first is None:
            return "unknown"
        verb, rest = words[first], words[first + 1 :]
        if verb not in _READS and not _is_report(words, first):
            if dangers:
                return "destroy"
            return "write" if verb in WRITES or not _CHANGES.isdisjoint(rest[-1:]) else "unknown"
        if dangers:
            # `get_delete_marker` and `list_drop_zones` are about destroying; `list_delete` does it.
            if verb in _PLAIN_READS or words[-1] in _REPORTS:
                return "unknown"
            nouns = all(words[i] in _ALSO_NOUNS and i < len(words) - 1 for i in dangers)
            return "unknown" if nouns else "destroy"
        if verb == "fetch" and not {"git", "origin", "upstream"}.isdisjoint(words):
            return "unknown"  # git's fetch moves branches
        if verb in _PLAIN_READS:
            return "read"
        if verb == "query" and any(w in DATABASES or w.endswith("db") for w in words):
            return "unknown"  # a database runs any statement, so only the statement can tell
        if not _CHANGES.isdisjoint(rest) or (verb == "check" and rest[:1] in (["in"], ["out"])):
            return "write" if words[-1] in _CHANGES or verb == "check" else "unknown"
        # In `git_status` the noun is the action. In `version_bump` and `escalate_status` it is not.
        if words[0] in _SENDS_IF_FIRST and verb in _READ_OR_NOUN | _READ_NOUNS:
            return "unknown"  # `email_status` may send it
        acts = rest[-1:] and (rest[-1] in _ACTS or rest[-1] in WRITES) and verb in _READ_OR_NOUN
        return "unknown" if acts or any(map(_looks_like_verb, words[:first])) else "read"

    def _dangers(self, words: list[str]) -> set[int]:
        """Return the positions of the words that destroy."""
        text, present = f" {' '.join(words)} ", set(words)
        starts = {phrase.split()[0] for phrase in self._phrases if phrase in text}
        tidy = words[-1] in _TRANSIENT
        return {
            index
            for index, word in enumerate(words)
            if (word in self._words and not (tidy and word in _TIDIES))
            or word in starts
            or not present.isdisjoint(_DESTROYS_ONLY.get(word, ()))
            or (word == "format" and len(words) == 1)
        }


def _is_verb(word: str, last: bool) -> bool:
    known = word in _READS or word in WRITES or word in _ACTS or word in DESTROYS
    return known or (last and word in _READ_NOUNS)


def _is_report(words: list[str], index: int) -> bool:
    if words[index] not in _READ_NOUNS or not 0 < index == len(words) - 1:
        return False
    before = words[index - 1]
    is_plural = before.endswith("s") and not before.endswith("ss")
    return is_plural or before == "git" or words[index] in ("details", "usage")


def _looks_like_verb(word: str) -> bool:
    if word.startswith(("re", "un", "de")) and _is_verb(word[2:], False):
        return True
    return len(word) > 5 and word.endswith(("ate", "ify", "ise", "ize"))


def pays_or_sends(words: list[str]) -> bool:
    """Say whether an action that does more than read moves money or reaches other people."""
    if not _SENDS.isdisjoint(words) or not _SENDS_IF_FIRST.isdisjoint(words[:1]):
        return words[:2] != ["post", "process"]
    if "post" in words and not WRITES.intersection(words) - {"post", "create"}:
        return True
    things = {word.removesuffix("s") for word in words} & _SENT_THINGS
    return bool(things) and (len(words) == 1 or not _MAKES.isdisjoint(words))
