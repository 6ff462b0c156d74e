"""Credentials in parameters: finding them, and showing parameters without them."""

import re
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, groupby

from .hints import Any
from .text import MASK
from .words import DESTROYS, split_words, word_set

# A name is a credential's by its last word, or by its last two.
_NOUNS = word_set("""
    apikey apitoken accesskey accesstoken auth authorization authtoken bearer cookie cookies
    credential credentials creds cvc cvv jwt otp pass passcode passphrase passwd password
    passwords pat pgpassword pin privatekey pwd secret secretkey secrets sessionid token totp
    """)
_KEY_KINDS = word_set(
    "access account admin api app auth client encryption license master private secret service "
    "session signing ssh subscription hmac jwt cipher crypto aes secure security webhook deploy "
    "anthropic openai gemini mailgun sendgrid stripe"
)
# Last words that only say in what form it is held, or for which stage.
_FORMS = word_set("b64 base binary dev hash hex pem plain plaintext prod raw str string value")
# Any other key is a credential if its value looks random, unless it is one that finds things.
_LOOKUP_KEYS = word_set(
    "blob cache dedup destination entity file foreign group hash host idempotency issue item lock "
    "lookup message object parent partition primary project public range record resource routing "
    "row s shard sort source start target unique"
)
_NOT_SECRET = word_set(
    "ask cancellation continuation cursor eos from idempotency max next no page pagination show "
    "skip to use with without"
)
# Fields that stay visible inside a credential such as {"auth": {"user": ..., "type": ...}}.
_OPEN_FIELDS = word_set(
    "args cmd code command dir email file host login method mode name path query region scheme "
    "scope script sql type uri url user username"
)

_SCHEME = "(?i:api-?key|basic|bearer|bot|digest|jwt|key|oauth|token) "
AUTHORIZATION = rf"^{_SCHEME}(\S+)$"  # the value of that header; the group is its token
# A masked part never holds a character that could end one command or start another.
_CHARACTER = r"""(?:[^\s'"`;&|<>(){}$\\]|\$(?![({]))"""
_VALUE = rf"(?!=|\$[A-Za-z_]){_CHARACTER}+"
_BARE = rf"(?!=|\$[A-Za-z_])(?:(?!,){_CHARACTER})+"  # a comma may start the next assignment
_WORD = rf"(?![-/~.*]){_BARE}"  # after a space, where it must not be a path or an option
_OPTION = r"[^\n;&|]{0,200}?\s"
_NAME = r"(?<![\w-])[\w-]{3,60}(?=[\"':=> \t])"
_TOO_COMMON = word_set("PASS PWD Pass pass pat pin")  # in running text
_AFTER_NAME = (
    rf"""=({_BARE})|["']? ?[:=] ?["'](?!(?i:bearer|basic|token) )({_VALUE})"""
    rf"|: ?(?!(?i:bearer|basic|token|digest) )({_WORD})"
)
# In a settings file. Code has the same form, so a name or a constant is left alone.
_SPACED = (
    rf"""["']?[ \t]{{1,40}}(?:=>?|:=)[ \t]{{1,40}}["']?"""
    rf"(?![A-Za-z_]+[.\[]|(?i:none|null|true|false|\w*(?:password|token|key|secret))\b)"
    rf"((?=[^\s,]{{0,99}}[0-9]){_WORD}|{_WORD}(?=[\"']?\r?(?:\n|\Z)))"
)
_NEARBY = r"""[\s"':=>]{1,40}((?![-/~.])[\w+/.=-]{16,})"""
_AFTER_OPTION = rf"""{_AFTER_NAME}| ["']?({_WORD})"""
# Each shape has clues, one of which the text must hold in lower case. They spare most text the
# search, and most programs the compiling.
_SHAPES = {
    "://[^/]*@": rf"://[^\s/:@]{{0,200}}:((?![$])(?:(?![/?#]){_CHARACTER}){{1,500}})@",
    "https?://[^/]*@": r"https?://((?=[\w-]{0,99}[0-9])[\w-]{16,200})(?::|:x-oauth-basic)?@",
    "/bot|webhooks": r"(?:api\.telegram\.org/bot|discord\w*\.com/api/webhooks/)\d+[:/]([\w-]+)",
    "<pass|<secret|<token": rf"(?i)<(?:password|secret|token)>({_WORD})</",
    "machine": rf"\bmachine\s+\S{{1,200}}\s+login\s+\S{{1,200}}\s+password\s+({_WORD})",
    "auth": rf"(?i)authorization[\"']?[:=] ?[\"']?{_SCHEME}({_WORD})",
    "bearer": r"\bBearer ([\w.~+/=-]{12,})",
    "identified|pass": rf"(?i)\b(?:identified by|password) '({_VALUE})",
    "mysql|maria": rf"\b(?:mysql\w*|mariadb[\w-]*)\b{_OPTION}-p[\"']?({_VALUE})",
    "pass|login|mongo": rf"\b(?:sshpass|\w+ login|mongo\w*)\b{_OPTION}-p ?[\"']?({_WORD})",
    "redis": rf"\bredis-cli\b{_OPTION}-a [\"']?({_WORD})",
    "curl": rf"\s(?:-u|--user)[ =]?[\"']?[\w.@-]{{1,100}}:(?!//)({_VALUE})",
    "slack": r"hooks\.slack\.com/services/([\w/]+)",
    "key|sig=|signature=": r"[?&](?:key|sig|signature|X-Amz-Signature)=([\w%.~+/=-]{12,})",
    "key": r"PRIVATE KEY(?: BLOCK)?-----\s*"
    r"((?:[A-Za-z0-9+/=]{40,}\s*)+(?:[A-Za-z0-9+/=]+(?=\s*-----END))?)",
    "sk-|k_live|k_test|gh._|github_|glpat|xox|aiza|pypi-|hf_|npm_|a[ks]ia|eyj": r"""(?x)(?<![\w-])(
        (?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|AIza|pypi-Ag)
        [\w-]{16,} | (?:hf|npm)_[A-Za-z0-9]{30,} | A[KS]IA[A-Z0-9]{16}\b
        | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
    )""",
    "whsec_|shpat_|dop_v1|dckr_|gsk_|xai-|xapp-|ya29|hvs[.]|sg[.]|age-secret": r"""(?x)(?<![\w-])(
        (?:whsec_|shpat_|dop_v1_|dckr_pat_|gsk_|xai-|xapp-|ya29\.|hvs\.|SG\.|AGE-SECRET-KEY-)
        (?=[\w.-]{0,99}[0-9])[\w-]{20,}(?:\.[\w-]{20,})?
    )""",
}
# The cookies of a header, or of curl's option. A short value is a setting, such as a language.
_COOKIE_NAME = r"[\w.%\[\]-]{1,100}"
_PAIR = rf'{_COOKIE_NAME}=(?:"{_VALUE}"|{_VALUE}|(?=;))'
_COOKIE_OPTION = rf"(?:--cookie[= ]|\bcurl\b{_OPTION}-[a-zA-Z]{{0,9}}b ) {{0,80}}"
_COOKIES = (
    rf"""(?:(?<!--)(?i:cookie)["']?[:= ] ?["']?|{_COOKIE_OPTION}(?P<quote>["']?))"""
    rf"(?P<pairs>(?:{_PAIR}(?:; ?)?)+)"
)
_COOKIE = (
    rf"""(?:^|; ?)(?!(?i:domain|expires|max-age|path)=)({_COOKIE_NAME})="?(?!=)([^\s;"]{{8,}})"""
)
_NAME_CLUES = "pass|pwd|token|secret|key|auth|cookie|cred|jwt|sessionid|_pat=|_pin="
# Any clue at all. Grouped by their first letter, the search for them takes half the time.
_CLUES = groupby(sorted(set("|".join([_NAME_CLUES, *_SHAPES]).split("|"))), lambda clue: clue[0])
CLUE = re.compile("|".join(f"{c}(?:{'|'.join(clue[1:] for clue in rest)})" for c, rest in _CLUES))
_PHRASE = rf"(?:(?![*]/){_CHARACTER}| )+(?=['\"])"
_CALL = r"[ \\\n]{0,200}\("
_QUOTE = "['\"]"


@lru_cache(maxsize=4096)
def is_credential_name(name: str) -> bool:
    """Say whether a parameter, header, option or variable of this name holds a credential."""
    before, last = _last_words(name)
    if last == "key":
        return before in _KEY_KINDS
    return last in _NOUNS and before not in _NOT_SECRET


@lru_cache(maxsize=4096)
def _last_words(name: str) -> tuple[str, str]:
    words = ["", "", *(word for word in split_words(name) if not word.isdigit())]
    while words[-1] in _FORMS:
        words.pop()
    return words[-2], words[-1]


def _is_key(name: str, value: Any) -> bool:
    """Say whether this is the key of some service, as in `acme_key`, by the look of its value."""
    before, last = _last_words(name)
    is_named = last == "key" and before != "" and before not in _LOOKUP_KEYS
    return is_named and isinstance(value, str) and looks_random(value) and " " not in value


def mask_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    """Return a copy that is fit to show. References, and the rest of a command, stay visible."""
    masked: dict[str, Any] = _mask(parameters, False, [])
    return masked


def credentials_in(parameters: dict[str, Any]) -> list[str]:
    """Return the literal credentials in parameters, each once."""
    found: list[str] = []
    _mask(parameters, False, found)
    return list(dict.fromkeys(found))


def cookies_in(text: str) -> list[tuple[str, str]]:
    """Return the names and values in text of the form `a=…; b=…`."""
    return re.findall(_COOKIE, text)


def holds_credential(name: str, value: Any) -> bool:
    """Say whether one parameter holds a literal credential."""
    if isinstance(value, str) and not _is_secret(name, value, False):
        return bool(_spans(value))
    return bool(credentials_in({name: value}))


def looks_random(text: str) -> bool:
    """Say whether text holds a long run of letters and digits, mixed as no name mixes them."""
    runs = re.findall(r"[A-Za-z0-9+/]{16,}", text[:1000])
    return any(len(re.findall(r"[0-9][A-Za-z]|[a-z][A-Z]{2}", run)) >= 3 for run in runs)


def _mask(value: Any, secret: bool, found: list[str]) -> Any:
    if isinstance(value, dict):
        label = value.get("name", value.get("key"))  # as in {"name": "API_KEY", "value": ...}
        labelled = isinstance(label, str) and is_credential_name(label)
        return {
            key: item
            if labelled and item is label
            else _mask(item, _is_secret(key, item, secret or (labelled and key == "value")), found)
            for key, item in value.items()
        }
    if isinstance(value, list):
        if not secret and len(value) > 1 and all(isinstance(word, str) for word in value):
            return _mask_words(value, found)
        return [_mask(item, secret, found) for item in value]
    if isinstance(value, str):
        return _cover(value, _between_references(value) if secret else _spans(value), found)
    if secret and value is not None and not isinstance(value, bool):
        found.append(str(value))
        return MASK
    return value


def _is_secret(name: str, value: Any, inherited: bool) -> bool:
    if is_credential_name(name) or _is_key(name, value):
        return not (name.lower() == "pwd" and str(value).startswith("/"))
    return inherited and _OPEN_FIELDS.isdisjoint(split_words(name)[-1:])


def _mask_words(words: list[str], found: list[str]) -> list[str]:
    """Mask an argument list, where an option in one word names the credential in the next."""
    spans = iter(_spans(" ".join(words), {*accumulate(len(word) + 1 for word in words)}))
    span, offset, masked = next(spans, None), 0, []
    for before, word in zip(["", *words], words, strict=False):
        own = []
        while span and span[0] < offset + len(word):
            own.append((max(span[0] - offset, 0), span[1] - offset))
            span = next(spans, None)
        if own and own[0][0] == 0 and before.startswith("--") and is_credential_name(before):
            phrase = re.match(_PHRASE, f"{word}'")
            if phrase and phrase.end() == len(word) and not _may_act(word, 0, len(word)):
                own = [(0, len(word))]
        masked.append(_cover(word, own, found))
        offset += len(word) + 1
    return masked


def _between_references(text: str) -> Iterator[tuple[int, int]]:
    from .placeholders import REFERENCE  # late: a hook loads this module, and seldom needs that

    start = 0
    for match in REFERENCE.finditer(text):
        if text[start : match.start()].strip().lower() not in ("", "bearer", "basic", "token"):
            yield start, match.start()
        start = match.end()
    if start < len(text):
        yield start, len(text)


def _spans(text: str, word_starts: Container[int] = ()) -> list[tuple[int, int]]:
    """Return where text holds credentials, in order."""
    if not CLUE.search(lower := text.lower()):
        return []
    if "\\" in text:  # the letter of an escaped line break or tab is no part of the next word
        text = re.sub(r"\\(?!token)[nt]", r"\\\\", text)
    shapes = [shape for clue, shape in _SHAPES.items() if re.search(clue, lower)]
    spans = [match.span(1) for shape in shapes for match in re.finditer(shape, text)]
    for run in re.finditer(_COOKIES, text) if "cookie" in lower or "curl" in lower else ():
        start, pairs = run.start("pairs"), run["pairs"]
        if run["quote"] == "" and start not in word_starts:  # so `;` starts the next command
            pairs = pairs.partition(";")[0]
        spans += [(start + m.start(2), start + m.end(2)) for m in re.finditer(_COOKIE, pairs)]
    covered = 0
    for match in re.finditer(_NAME, text) if re.search(_NAME_CLUES, lower) else ():
        if match.start() >= covered and (value := _value_after(match)):
            spans.append(value.span(value.lastindex or 0))
            covered = value.end()
    # Only the first quote is surely an opening one, so only there may a credential hold spaces.
    quote = re.search(_QUOTE, text)
    if quote and any(start == quote.end() for start, _ in spans):
        phrase = re.compile(_PHRASE).match(text, quote.end())
        if phrase and text[phrase.end()] == quote[0]:
            spans.append(phrase.span())
    spans = [(start, end) for start, end in spans if not _may_act(text, start, end)]
    return sorted(spans, key=lambda span: (span[0], -span[1]))


def _value_after(match: re.Match[str]) -> re.Match[str] | None:
    """Return the credential that follows a name in text, if it is the name of one."""
    name, text = match[0], match.string
    is_named = is_credential_name(name) and name not in _TOO_COMMON
    if is_named:
        pattern = _AFTER_OPTION if name.startswith("-") else _AFTER_NAME
        if value := re.compile(f"{_SPACED}|{pattern}").match(text, match.end()):
            return value
    value = re.compile(_NEARBY).match(text, match.end())
    is_found = value and (looks_random(value[1]) if is_named else _is_key(name, value[1]))
    return value if is_found else None


def _may_act(text: str, start: int, end: int) -> bool:
    """A function that is called, or a word such as `rm`, is never hidden."""
    words = text[start:end].lower().split()
    return re.compile(_CALL).match(text, end) is not None or not DESTROYS.isdisjoint(words)


def _cover(text: str, spans: Iterable[tuple[int, int]], found: list[str]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        if start >= position:
            pieces += [text[position:start], MASK]
            found.append(text[start:end])
        position = max(position, end)
    return "".join(pieces) + text[position:]
