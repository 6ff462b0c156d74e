"""The tokens of each shell dialect. The name of a group says which kind of token it matches."""

import re
from functools import cache

from .tree import Kind

OPENERS: dict[str, Kind] = {
    "{": "group", "if": "if", "case": "case", "while": "while", "until": "while", "for": "for",
    "select": "for",
}  # fmt: skip
CLOSERS = {"}": ("group",), "fi": ("if",), "esac": ("case",), "done": ("while", "for")}
KEYWORDS = {*OPENERS, *CLOSERS, "then", "elif", "else", "do", "!", "coproc"}
SPECIAL = {*KEYWORDS, "function", "time", "[["}
_PLAIN = re.compile(r"""([\w./-]+)(?: +(?:[^\s'"\\$`|&;<>(){#*?\[]+|'[^']*'|"[^"\\$`]*"))* *""")
_REDIRECT = r"(?P<redirect>[0-9*]?(?:<<<|<<-?|&?>>|[<>]&|>\||<>|&?>|<))"
_BRACED = r"""\$\{[^{}`('"\\]*\}"""
# Two bare words in a row are no sum: some shells run `((rm x))` as a command.
_SUM = (
    r"\$?\(\((?![^()]{0,200}\w\s+[a-zA-Z_/~.])(?:[^()`'\"]|(?<!\$)\([^()`'\"]{0,80}\)){0,200}\)\)"
)
_VARIABLE = rf"{_BRACED}|\$(?:[A-Za-z_]\w*|[0-9@*\#?$!-])"
_EXPANSIONS = rf"""(?P<variable>{_VARIABLE}) |(?P<substitution>\$\()
    |`(?P<backticks>[^`\\]*(?:\\.[^`\\]*)*)` |(?P<odd>\$[{{\[]|`)"""
_TOKENS = {
    "posix": rf"""(?P<words>[ ]?(?:[^\s'"\\$`|&;<>(){{\#*?\[]+(?:[ ]|(?=[\n|;)])|\Z)){{1,50}})
        |(?P<space>[^\S\n]+) |'(?P<quoted>[^']*)' |"(?P<string>[^"\\$`]*)"
        |\$?(?P<quote>") |(?P<open_word>[<>]\()
        |{_REDIRECT} |(?P<operator>\n|&&|\|[|&]?|;;&?|;&?|&) |(?P<hash>\#)
        |(?P<sum>{_SUM}) |{_EXPANSIONS} |\$'(?P<ansi>[^'\\]*(?:\\.[^'\\]*)*)'
        |\\(?P<escaped>\r\n|.) |(?P<open>\() |(?P<close>\)) |(?P<lone>')
        |(?P<plain>[^\s'"\\$`|&;<>()]+|.)""",
    "powershell": rf"""(?P<space>[^\S\n]+|,|<\#.*?(?:\#>|\Z)) |'(?P<quoted>[^']*)' |(?P<quote>")
        |{_REDIRECT} |(?P<operator>\n|&&|\|\|?|[;&]) |(?P<hash>\#)
        |(?P<variable>{_BRACED}|\$\w[\w:.]*) |(?P<substitution>[$@]?[({{]) |`(?P<escaped>\r\n|.)
        |(?P<close>[)}}]) |(?P<lone>') |(?P<plain>[^\s'"$`|&;,<>(){{}}]+|.)""",
    "cmd": rf"""(?P<space>[^\S\n]+) |"(?P<quoted>[^"\n]*)"? |{_REDIRECT}
        |(?P<operator>\n|&&?|\|\|?) |(?P<opaque>{_BRACED}|%) |\^(?P<escaped>\r\n|.)
        |(?P<open>\() |(?P<close>\)) |(?P<plain>[^\s"^%|&<>()]+|.)""",
    # The same, between double quotes and in a heredoc.
    "posix quoted": rf"""(?P<quoted>[^"\\$`]+) |(?P<quote>") |\\(?P<escaped>["\\$`\n])
        |(?P<sum>(?=\$){_SUM}) |{_EXPANSIONS} |(?P<string>.)""",
    "powershell quoted": rf"""(?P<quoted>[^"$`]+) |(?P<quote>") |`(?P<escaped>.)
        |(?P<substitution>\$\() |(?P<variable>{_BRACED}|\$[\w:]*) |(?P<string>.)""",
    "heredoc": rf"""(?P<quoted>[^\\$`]+) |\\(?P<escaped>[\\$`\n])
        |(?P<sum>(?=\$){_SUM}) |{_EXPANSIONS} |(?P<string>.)""",
}


@cache
def token_pattern(name: str) -> re.Pattern[str]:
    """Return the pattern for the next token of a dialect. It matches at any place in any text."""
    return re.compile(_TOKENS[name], re.VERBOSE | re.DOTALL)


def plain_words(text: str) -> list[str] | None:
    """Return the words of POSIX text that is one command, with at most whole words in quotes.

    Two in three real commands are so, and need no tree.
    """
    if len(text) > 4096 or not (match := _PLAIN.fullmatch(text)) or match[1] in SPECIAL:
        return None
    if "'" not in text and '"' not in text:
        return text.split()
    if "[$(" in text or "[`" in text:
        return None
    words = re.findall(r"""'[^']*'|"[^"]*"|[^ ]+""", text)
    return [word[1:-1] if word[0] in "'\"" else word for word in words]


def unescape(text: str) -> str:
    """Return what `$'text'` stands for."""
    return re.sub(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|[0-7]{1,3}|.)", _character, text)


def _character(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) > 1 and code[0] in "xu":
        return chr(int(code[1:], 16))
    if code[0] in "01234567":
        return chr(int(code, 8))
    return {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)
