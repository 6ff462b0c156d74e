"""Which parts of a call's parameters are commands, queries, code, paths or operations."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..plan.references import as_text
from .findings import Effect
from .words import READS, WRITES, split_words


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELLS = _words("shell powershell cmd")
CODE_KINDS = SHELLS | _words("sql python code")  # "code" is a language that has no reader

# Words that name a language, in an action's name or as the value of `language` or `shell`.
_LANGUAGES = {
    **dict.fromkeys(_words("bash cli cmd command commands sh shell ssh terminal zsh"), "shell"),
    **dict.fromkeys(_words("subprocess popen"), "shell"),
    **dict.fromkeys(_words("powershell pwsh"), "powershell"),
    **dict.fromkeys(_words("ipython jupyter py python"), "python"),
    **dict.fromkeys(_words("javascript js lua node perl php ruby typescript"), "code"),
    **dict.fromkeys(
        _words(
            "athena bigquery clickhouse cql database db duckdb mariadb mssql mysql oracle pg "
            "postgres postgresql psql redshift snowflake sql sqlite trino"
        ),
        "sql",
    ),
}
# An action named after one of these takes its arguments: git {"args": ["reset", "--hard"]}.
_PROGRAMS = _words("aws az docker gcloud gh git helm kubectl npm pip rsync systemctl terraform")
_RUNS = _words("eval evaluate exec execute interpreter repl run runner spawn system")
_WEB = _words("api cookie cookies curl endpoint http https request rest route url webhook")
_SEARCHES = _words("ask find grep lookup search")
_FILES = _words("append edit editor file files log note print record save store write")

# A parameter's role follows from the last word of its name.
_ROLES = {
    **dict.fromkeys(_words("argv cmd cmdline cmds command commandline commands"), "command"),
    **dict.fromkeys(_words("ddl sql"), "sql"),
    **dict.fromkeys(_words("queries query statement statements stmt"), "query"),
    **dict.fromkeys(_words("action method mode op operation operations subcommand verb"), "op"),
    **dict.fromkeys(
        _words(
            "cwd dest destination dir directories directory dirname dirs dst file filename "
            "filenames filepath files folder folders outfile path pathname paths src workdir"
        ),
        "path",
    ),
    **dict.fromkeys(
        _words(
            "answer body caption comment content contents data description diff endpoint env "
            "environment headers html label markdown message msg note notes patch pattern payload "
            "prompt question reason regex route str string subject summary text thought title "
            "uri url urls"
        ),
        "text",
    ),
}
_SOURCE_NAMES = _words("cell code expression function program script snippet source")
_ARGUMENT_NAMES = _words("args arguments argv flags options")
_INPUT_NAMES = _words("input stdin")

_SQL = re.compile(
    r"""(?isx)(?:\s|\(|--[^\n]*\n|/\*(?:(?!\*/).)*\*/)*(?:
        select\s.*\bfrom\s | select\s+[\d*] | with\s+(?:recursive\s+)?\w+\s*(?:\([^()]*\)\s*)?as\s*\(
      | (?:insert|replace|merge)\s+(?:\w+\s+){0,2}into\s | update\s+\S+\s+(?:\w+\s+){0,2}set\s
      | delete\s+from\s | truncate\s+(?:table\s|\S+\s*$) | begin\s*(?:transaction\s*)?;
      | (?:drop|alter|create)\s+(?:\w+\s+){0,3}(?:table|database|schema|index|view|user|role)\s
    )"""
)
_OPERATION = re.compile(r"[A-Za-z][\w.:-]{0,79}")

Place = tuple[str | int, ...]


class Part(NamedTuple):
    """A value that gets a closer look. `place[0]` is the parameter that holds it."""

    place: Place
    kind: str  # one of CODE_KINDS, or "path", "op", "flag", "query", "arguments", "input", "other"
    name: str  # the nearest key
    value: Any
    head: tuple[str, ...] = ()  # the words that come before `value` on its command line
    tail: Any = None  # the arguments that come after it
    stdin: str | None = None


class Layout:
    """Finds the parts of calls to one action."""

    def __init__(self, words: list[str], effect: Effect, declared: dict[str, str]) -> None:
        self.declared = declared
        words = [word for word in words if not word.isdigit() and word != "tool"]
        named = [_LANGUAGES[word] for word in words if word in _LANGUAGES]
        self.language = next((kind for kind in named if kind != "shell"), named[0] if named else "")
        self.program = next((word for word in words if word in _PROGRAMS), "")
        self.is_web = not _WEB.isdisjoint(words)
        self.searches = not _SEARCHES.isdisjoint(words) and "sql" not in words
        self.holds_content = effect == "read" or not _FILES.isdisjoint(words)
        last = words[-1] if words else ""
        names_code = last in _LANGUAGES or last in _PROGRAMS or last in ("code", "script", "query")
        self.runs = not _RUNS.isdisjoint(words) or (names_code and effect == "unknown")
        # It does what its command, query or method says, and nothing else.
        self.is_conduit = effect == "unknown" and (
            names_code or last in _RUNS or last in _WEB or last in ("statement", "call")
        )
        self.is_conduit &= WRITES.isdisjoint(words)
        self._roles: dict[str, str] = {}

    def role(self, name: str) -> str:
        """Return what a parameter's name says of its value."""
        if (role := self._roles.get(name)) is None:
            role = self._role(name)
            if len(self._roles) < 1000:
                self._roles[name] = role
        return role

    def _role(self, name: str) -> str:
        words = split_words(name)
        if len(words) > 1 and words[-1] in ("line", "text", "string", "str", "list", "name"):
            known = _ROLES.get(words[-2])
            words = words[:-1] if known and (known != "op" or words[-1] == "name") else words
        last = words[-1] if words else ""
        if last in _SOURCE_NAMES or _ROLES.get(last) in ("command", "query"):
            if len(words) > 1 and words[-2] in _LANGUAGES:
                return _LANGUAGES[words[-2]]
            if last in _SOURCE_NAMES and (
                self.runs or (last == "script" and not self.holds_content)
            ):
                return "source" if len(words) == 1 or words[0] in _SOURCE_NAMES else "other"
        if len(words) == 1 and last in ("bash", "shell", "powershell", "python"):
            return _LANGUAGES[last] if self.runs else "other"
        if len(words) == 1 and self.runs:
            if last in _ARGUMENT_NAMES and last != "options":
                return "command"
            if last in _INPUT_NAMES and self.language:
                return "source"
        role = _ROLES.get(last, "other")
        return "text" if role == "path" and self.is_web and words == ["path"] else role

    def parts(self, parameters: dict[str, Any], at: Place = ()) -> Iterator[Part]:
        """Yield the parts of `parameters`, at any depth."""
        declared = {} if at else self.declared
        roles = {name: declared.get(name) or self.role(name) for name in parameters}
        main = self._main_command(parameters, roles)
        if main:
            yield from self._command_line(parameters, main, roles, declared, at)
        for name, role in roles.items():
            value = parameters[name]
            if name not in declared:
                role = self._settle(role, value, parameters)
            elif role == "text":
                continue
            yield from self._descend((*at, name), role, name, value)

    def _main_command(self, parameters: dict[str, Any], roles: dict[str, str]) -> str | None:
        """Return the parameter that holds a command, where its siblings may add to it."""
        names = [n for n, role in roles.items() if role == "command" or role in SHELLS]
        names = [n for n in names if n != "shell" and isinstance(parameters[n], str | list)]
        if self.runs and (
            program := next((n for n in ("program", "executable") if n in roles), "")
        ):
            names = [program, *names] if names else names
        return min(names, key=_ARGUMENT_NAMES.__contains__) if names else None

    def _command_line(
        self,
        parameters: dict[str, Any],
        main: str,
        roles: dict[str, str],
        declared: dict[str, str],
        at: Place,
    ) -> Iterator[Part]:
        """Yield a command with its arguments and input, and take these out of `roles`."""
        value, role = parameters[main], roles[main]
        kind = role if main in declared else self._settle("command", value, parameters, role)
        if kind not in SHELLS or not is_one_command(main, value):
            return
        del roles[main]
        if isinstance(parameters.get("shell"), str) and "shell" not in declared:
            roles.pop("shell", None)
        words = tuple(value.split(None, 50) if isinstance(value, str) else map(as_text, value))
        head = (self.program,) if self.program and words[:1] != (self.program,) else ()
        head = () if self.language else head
        tail = stdin = None
        for name in [name for name in roles if declared.get(name) is None]:
            extra = parameters[name]
            if name in _ARGUMENT_NAMES and tail is None and isinstance(extra, str | list):
                tail = extra
                yield Part((*at, name), "arguments", name, extra, head + words)
            elif name in _INPUT_NAMES and isinstance(extra, str):
                stdin = extra
                more = tuple(map(as_text, tail)) if isinstance(tail, list) else ()
                yield Part((*at, name), "input", name, extra, head + words + more)
            else:
                continue
            del roles[name]
        yield Part((*at, main), kind, main, value, head, tail, stdin)

    def _settle(self, role: str, value: Any, siblings: dict[str, Any], named: str = "") -> str:
        """Return the kind of a value whose name leaves it open."""
        if role == "query":
            if self.searches:
                return "text"
            return "sql" if self.language == "sql" or _looks_like_sql(value) else "query"
        if role not in ("command", "source"):
            return role
        if language := _language_of(siblings) or (named if named in SHELLS else self.language):
            if role == "source" or language in SHELLS:
                return language
            if language != "code" and self.runs and not self.program:
                return language
        if _looks_like_sql(value):
            return "sql"
        if role == "source":
            return _guess_language(value, siblings)
        # Editors and memory tools pick their operation with a `command` such as "view".
        if not self.runs and isinstance(value, str) and _OPERATION.fullmatch(value):
            words = split_words(value)
            if len(siblings) > 1 and any(word in READS or word in WRITES for word in words):
                return "op"
            if value in ("delete", "remove"):
                return "op"
        return "shell"

    def _descend(self, place: Place, kind: str, name: str, value: Any) -> Iterator[Part]:
        if isinstance(value, dict):
            if kind != "text" or not (
                self.holds_content or name in ("env", "environment", "headers")
            ):
                yield from self.parts(value, place)
        elif isinstance(value, list):
            if kind in SHELLS and is_one_command(name, value):
                yield Part(place, kind, name, value)
            elif kind == "python" and all(isinstance(line, str) for line in value):
                yield Part(place, kind, name, value)
            elif kind != "text" or not self.holds_content:
                for index, item in enumerate(value):
                    yield from self._descend((*place, index), kind, name, item)
        elif isinstance(value, str):
            if value[:7].lower() == "file://" and name.lower().endswith(("url", "uri")):
                yield Part(place, "path", name, value)
            elif kind != "text":
                yield Part(place, kind, name, value)
        elif value is True and kind != "text":
            yield Part(place, "flag", name, value)


def is_one_command(name: str, value: Any) -> bool:
    """Tell a command or an argument list from a list of commands."""
    if isinstance(value, str):
        return True
    if not value or any(isinstance(word, list | dict) for word in value[:1]):
        return False
    first = as_text(value[0])
    is_path = first.startswith("/") or first[1:3] in (":\\", ":/")
    plural = name.lower().endswith(("commands", "cmds", "script", "code"))
    return name in _ARGUMENT_NAMES or (not plural and (is_path or " " not in first.strip()))


def _language_of(siblings: dict[str, Any]) -> str:
    for name in ("language", "lang", "interpreter", "shell", "runtime"):
        if isinstance(value := siblings.get(name), str) and len(value) < 80:
            words = split_words(value)
            if "cmd" in words or "batch" in words:
                return "cmd"
            known = next((_LANGUAGES[word] for word in words if word in _LANGUAGES), "")
            if known or name != "shell":
                return known or "code"
    return ""


def _looks_like_sql(value: Any) -> bool:
    texts = value if isinstance(value, list) else [value]
    return any(isinstance(text, str) and _SQL.match(text[:2000]) for text in texts)


def _guess_language(value: Any, siblings: dict[str, Any]) -> str:
    """Go by a `#!` line; failing that, a `script` is shell and other source is Python."""
    if isinstance(value, str) and value.startswith("#!"):
        words = split_words(value[:80].partition("\n")[0])
        return next((_LANGUAGES[word] for word in words if word in _LANGUAGES), "code")
    if siblings.get("script") is value:
        python = isinstance(value, str) and re.search(r"(?m)^(import|from|def) \w|^print\(", value)
        return "python" if python else "shell"
    return "python"
