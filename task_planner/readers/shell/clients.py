"""Programs that talk to something else: git, databases and web servers."""

import json
import re

from ...base.words import DESTROYS, split_words, word_set
from ..footprint import shown
from ..paths import normalize
from .arguments import Arguments
from .interpreters import input_of
from .judge import Judge
from .matching import by_rules
from .rules import by_table, not_known
from .streams import fed, printed
from .verbs import COSMETIC

# The options that take a value, for any subcommand of git and for some.
_GIT_VALUES = word_set("-m -e --message --exclude --author --grep --format --pretty")
_SUBCOMMAND_VALUES = {
    "checkout": "-b -B --orphan --conflict",
    "switch": "-c -C --create --force-create --orphan --conflict",
    "branch": "-u --set-upstream-to --sort",
    "restore": "-s --source",
    "push": "-o --push-option",
    "tag": "-F -u --sort",
    "commit": "-F -C -c",
    "rebase": "-x -s -X",
    "log": "-S -G -n",
}
_CLIENT_ESCAPE = r"(?m)^(?:\\!|\.shell |\.system |system )(.*)"
_CLIENT_SCRIPT = r"(?m)^(?:\\i|\.read|source) +([^\s;]+)"
_DEEDS = DESTROYS | word_set("clear flush reset restart stop")
# The options of curl, httpie and PowerShell that neither send data nor write a file.
_QUIET_OPTIONS = word_set(
    """
    -uri -method -headers -outfile -timeoutsec -usebasicparsing -useragent -erroraction
    -s -S -L -f -I -i -k -v -H -u -A -m -4 -6 -X -o -q -G -N --silent --show-error --location
    --fail --head --include --insecure --verbose --header --user --user-agent --max-time --retry
    --connect-timeout --compressed --request --output --get --spider --quiet -O --method -w -e -x
    -g -# --write-out --cacert --proxy --resolve --http1.1 --http2 --ipv4 --ipv6 --globoff
    --http3 --max-redirs --url -r --range --tlsv1.2 --tlsv1.3 --no-progress-meter --fail-with-body
    """
)
_BODY_OPTIONS = (
    *"-d -F -T --data --data-raw --data-binary --data-urlencode --json --form".split(),
    *"--upload-file --post-data --post-file --body-file -body -infile".split(),
)
_QUERY_IN_FORM = r"\A(?:q|query|sql|statement|stmt)="
_QUERY_IN_JSON = r'"(?:q|query|sql|statement|stmt)"\s*:\s*("(?:[^"\\]|\\.)*")'
_METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "PURGE")


def on_git(judge: Judge, call: Arguments) -> None:
    """Judge git by its rules, once its own options are told from its subcommand's."""
    at = call.first_operand()
    before, rest, known = judge.scope, call, call.program
    if call.options:
        valued = _SUBCOMMAND_VALUES.get("".join(call.operands[:1]), "").split()
        own = call.with_args(call.args[:at])
        rest = call.with_args(call.args[at:], _GIT_VALUES.union(valued, known["code"]))
        judge.as_code(own.values("-c", *known["code"]))
        if own.has("-c", "--config-env", "--exec-path") or rest.has(*known["steers"]):
            judge.doubt("an option of git can run other programs or write files")
        for path in own.values("-C"):
            judge.enter(path)
        for setting in own.values("-c"):
            name, _, text = setting.partition("=")
            if name.startswith("alias."):
                judge.script(text[1:] if text.startswith("!") else "git " + text)
        for text in rest.values("-x") if call.operands[:1] == ["rebase"] else ():
            judge.footprint.does("unknown")
            judge.code(call.command, text)
    if rest.operands[:1] == ["apply"] and not rest.has(
        "--check", "--stat", "--numstat", "--cached"
    ):
        _patches(judge, rest, rest.operands[1:])
    if rest.operands[:1] in (["show"], ["cat-file"]):
        for word in rest.operands[1:100]:
            judge.footprint.reveals(word.partition(":")[2])  # `HEAD:.env`
    if not rest.asks_for_help():
        by_table(judge, rest)
    judge.scope = before


def _patches(judge: Judge, call: Arguments, files: list[str]) -> None:
    texts = [judge.text_of(path, "patch") for path in files if path != "-"]
    if not texts and (fed(call.command) or call.command.reads):
        unread = judge.apart(lambda: texts.append(input_of(judge, call, "patch")))
        judge.footprint.targets += unread.targets
        judge.footprint.scripts += unread.scripts
    for text in filter(None, texts):
        judge.source(text, "patch")
    if not all(texts) or not texts or call.command.expands or call.name != "apply_patch":
        judge.footprint.does("write")  # options change where the files are


def on_patch(judge: Judge, call: Arguments) -> None:
    if call.has("--dry-run"):
        judge.footprint.does("unknown")
    elif call.name == "apply_patch" and call.operands:
        judge.source(call.operands[0], "patch")
    else:
        _patches(judge, call, call.values(*call.program["script"]) or call.operands[1:])


def on_database(judge: Judge, call: Arguments) -> None:
    known = call.program
    if by_rules(call) == "read":
        return
    texts, database = call.values(*known["source"]), ""
    if "file" in known.lists:
        texts += call.operands[1:]
        database = "".join(path for path in call.operands[:1] if path != ":memory:")
        judge.reads([database], shows=False)
    elif "operands" in known.lists:
        texts += call.operands
    if call.command.expands or call.has(*known["steers"]):
        judge.footprint.does("unknown")
    judge.as_code([call.command.stdin or ""])
    files = call.values(*known["script"])
    if not files and (not texts or call.has("-cmd") and not call.operands[1:]):
        texts.append(input_of(judge, call, "sql") or "")
    files += (path for text in texts for path in re.findall(_CLIENT_SCRIPT, text)[:20])
    for path in files:
        if (text := judge.text_of(path, "sql")) is None:
            judge.doubt(f"what the script {shown(path)} does is not known")
        texts.append(text or "")
    for text in filter(None, texts):
        judge.source(text, "sql", database)
        for started in re.findall(_CLIENT_ESCAPE, text):
            judge.script(started)
    if "sqlite" not in known["file"] and judge.footprint.effect != "read":
        judge.footprint.complete = False


def on_redis(judge: Judge, call: Arguments) -> None:
    if call.operands[:1] and call.operands[0].lower() in ("eval", "evalsha"):
        judge.as_code(call.operands[1:2])
        for name in re.findall(r"""call\(\s*["'](\w+)""", "".join(call.operands[1:2]))[:20]:
            by_table(judge, call.with_args([name]))
    elif not call.operands and not by_rules(call) and fed(call.command):
        text = input_of(judge, call, "code") or ""
        judge.as_code([text])
        for line in text.splitlines() if judge.afford(len(text)) else ():
            if line.split():
                by_table(judge, call.with_args(line.split()))
        return
    if (verdict := by_rules(call)) in ("read", "write"):
        judge.data(call.operands[1:])
    if verdict or DESTROYS.intersection(map(str.lower, call.operands[:2])):
        by_table(judge, call)
    else:  # the other words are keys and values, whatever they say
        not_known(judge, call)


def _only_fetches(call: Arguments) -> bool:
    """Say whether a request without a body is a plain one, to an address that names no deed."""
    words = split_words(" ".join(call.operands + call.values("-H", "--header")))
    is_web = all(url.startswith(("http", "file:")) for url in call.operands if "://" in url)
    is_quiet = call.has_only(_QUIET_OPTIONS) and not call.command.expands
    is_quiet &= "%output" not in "".join(call.values("-w", "--write-out"))
    return is_quiet and is_web and _DEEDS.isdisjoint(words)


def _names_deletion(url: str) -> bool:
    """Say whether the path of an address ends in a deed such as `/_delete_by_query`."""
    path = url.partition("?")[0].rpartition("://")[2].partition("/")[2]
    words = split_words(path.rstrip("/").rpartition("/")[2][:80])
    only_edits = words[:1] == ["remove"] and not COSMETIC.isdisjoint(words)  # `remove-background`
    return not (DESTROYS.isdisjoint(words[:1]) or only_edits)


def _unquoted(string: str) -> str:
    try:
        return str(json.loads(string, strict=False))
    except ValueError:  # an escape that JSON does not have
        return string[1:-1]


def _judge_body(judge: Judge, call: Arguments, body: str) -> None:
    """Read the query in the body of a request: as all of it, in a form, or in JSON."""
    from ..queries import graphql_deletion, looks_like_query

    if body == "@-" and (source := fed(call.command)) and judge.afford(len(source.words)):
        body = printed(source) or ""
    if field := graphql_deletion(body):
        message = f"sends the mutation {shown(field)}"
        judge.footprint.destroys("shell.http_delete", message, "Check what the request names.")
    in_json = re.search(_QUERY_IN_JSON, body)
    text = _unquoted(in_json[1]) if in_json else re.sub(_QUERY_IN_FORM, "", body)
    if looks_like_query(text, anywhere=False):
        judge.source(text, "sql")


def on_http(judge: Judge, call: Arguments) -> None:
    methods = call.values("-X", "--request", "--method", "-method") + call.after("-method")
    operands = [operand for operand in call.operands if operand.upper() not in _METHODS]
    if call.name == "http":
        methods += [word for word in call.operands[:1] if word.upper() in _METHODS]
    methods = [method.upper() for method in methods]
    url = next((word for word in operands if "://" in word), "".join(operands[:1]))
    orders = " ".join(methods + call.values("-Q", "--quote")).upper()  # the latter go to FTP
    if "DELE" in orders or "PURGE" in orders or re.search(r"\bRM(?:D|DIR)?\b", orders):
        message = f"sends DELETE to {shown(url.partition('?')[0], 300)}"
        judge.footprint.destroys("shell.http_delete", message, "Check what the address names.")
    elif ("POST" in methods or call.has(*_BODY_OPTIONS)) and _names_deletion(url):
        message = f"posts to {shown(url.partition('?')[0], 300)}"
        judge.footprint.destroys("shell.http_delete", message, "Check what the address names.")
    judge.data(operands + call.values(*call.program["data"], "-o", "--output"))
    judge.reads(word[7:] for word in operands if word.startswith("file://"))
    bodies = call.values(*_BODY_OPTIONS)
    judge.reads(body.partition("@")[2] for body in bodies if re.match(r"(\w+=)?@", body))
    judge.reads(call.values("-T", "--upload-file", "--post-file", "--body-file"))
    for body in bodies + operands[1:] * (call.name == "http"):
        _judge_body(judge, call, body)
    has_items = call.name == "http" and (len(operands) > 1 or call.command.source is not None)
    if has_items or call.has(*_BODY_OPTIONS) or set(methods).difference(_METHODS[:3]):
        judge.footprint.does("write")
    elif not _only_fetches(call):
        judge.footprint.does("unknown")
    saved = call.values("-o", "-O", "--output", "--output-document") + call.after("-outfile")
    if not saved and (call.name == "wget" or call.has("-O")) and not call.has("--spider"):
        saved = [url.partition("?")[0].rpartition("/")[2] or "index.html"]
        judge.footprint.complete = False  # the name is a guess
    for path in saved:
        judge.overwrites(path)
    judge.downloads.update(normalize(judge.locate(p)) for p in saved + call.command.writes)
    judge.downloads.discard("-")
