"""Which parts of a call's parameters are commands, queries, code, paths or operations."""

import re
from collections.abc import Iterator

from ..base.hints import Any, NamedTuple
from ..base.text import as_text
from ..base.words import split_words, word_set
from ..readers.effects import Effect
from ..readers.queries import looks_like_query
from ..readers.shell.table import program
from ..readers.words import DATABASES, READS, WRITES, word_table

Place = tuple[str | int, ...]

SHELLS = word_set("shell powershell cmd")
CODE_KINDS = SHELLS | word_set("sql python code")  # "code" is a language that has no reader

# Words that name a language: in an action's name, a parameter's name or the value of `language`.
LANGUAGES = word_table(
    shell="bash cli cmd command commands popen sh shell ssh subprocess terminal zsh",
    powershell="powershell pwsh",
    python="ipython jupyter py python",
    code="javascript js lua node perl php ruby typescript",
    sql=" ".join(DATABASES),
)
# A parameter's role follows from the last word of its name.
ROLES = word_table(
    command="argv cmd cmdline cmds command commandline commands",
    sql="ddl sql",
    query="cypher queries query statement statements stmt",
    source="cell code expression function script snippet",
    op="action method mode op operation operations subcommand verb",
    path="""cwd dest destination dir directories directory dirname dirs dst file filename filenames
        filepath files folder folders outfile path pathname paths src workdir""",
    text="""answer body caption comment content contents data description diff endpoint env
        environment executable headers html instruction interpreter label markdown message msg note
        notes patch pattern payload prompt question reason records regex result results route rows
        shell str string subject summary text thought title uri url urls""",
)

_RUNS = word_set("eval evaluate exec execute interpreter repl run runner spawn system")
_WEB = word_set("api cookie cookies curl endpoint http https request rest route url webhook")
_SEARCHES = word_set("ask find grep lookup search")
_FILES = word_set("append edit editor file files log note print record save store write")
_QUERY_WORDS = _RUNS | word_set("query raw read statement write")
_ARGUMENTS = word_set("args arguments argv flags")
_INPUTS = word_set("input stdin")
_PATCHES = word_set("command content diff input patch patch_text patchText text unified_diff")
_HOOKS = word_set("bash entrypoint hook sh")
# Even where an action must have code somewhere, these parameters do not hold it.
_NO_CODE = word_set(
    "comment database db description explanation host id name note reason session summary table "
    "thought title url user"
)
_NEVER_OPENED = word_set("env environment headers")


class Part(NamedTuple):
    """A value that gets a closer look. `place[0]` is the parameter that holds it."""

    place: Place
    kind: str  # in CODE_KINDS, or path, patch, op, flag, query, arguments, input or other
    name: str  # the nearest key
    value: Any
    head: tuple[str, ...] = ()  # the words that come before `value` on its command line
    tail: Any = None  # the arguments that come after it
    stdin: str | None = None
    is_guess: bool = False  # it may as well be prose, so only a destroying reading counts


class Layout:
    """Finds the parts of calls to one action."""

    def __init__(self, words: list[str], effect: Effect, declared: dict[str, str]) -> None:
        words = [word for word in words if not word.isdigit() and word != "tool"] or [""]
        words = " ".join(words).replace("power shell", "powershell").split(" ")
        named = sorted((LANGUAGES[w] for w in words if w in LANGUAGES), key="shell".__eq__)
        last = words[-1]
        self.declared = declared
        # `run_git` and `git_command` take git's arguments; `docker_exec` takes a command.
        core = [word for word in words if word not in ("cli", "cmd", "command")] or [""]
        self.program = core[-1] if "action" in program(core[-1]).lists else ""
        self.language = named[0] if named else ""
        if "query" in words and _QUERY_WORDS.issuperset(words):
            self.language = "sql"
        self.is_web = not _WEB.isdisjoint(words)
        self.searches = not _SEARCHES.isdisjoint(words) and "sql" not in words
        self.stores = effect == "read" or not _FILES.isdisjoint(words)
        has_run_word = effect != "read" and not _RUNS.isdisjoint(words)
        names_code = (
            last in LANGUAGES or last == self.program or last in _RUNS or words == ["monitor"]
        )
        names_code |= last in ("code", "script", "query", "statement", "process", "cell")
        if last in ("database", "db", "node", "process") and len(words) > 1:
            names_code = has_run_word
        names_code |= "query" in words and self.language == "sql"
        # Its whole job is to run what it is given: `bash`, `execute_query`, not `run_backup`.
        self.is_runner = names_code and effect == "unknown" and WRITES.isdisjoint(words)
        self.runs = has_run_word or self.is_runner
        self.runs_files = self.is_runner or (has_run_word and last == "file")
        self.needs_code = self.is_runner and bool(self.language)
        is_client = (last in _WEB or words[-2:] == ["api", "call"]) and WRITES.isdisjoint(words)
        # It does what its command, query or method says, and nothing else.
        self.is_conduit = self.is_runner or (is_client and effect == "unknown")
        self.dispatches = "manage" in words or last in ("edit", "editor", "manager")
        self.patches = effect != "read" and not {"patch", "diff"}.isdisjoint(words)
        self.applies = "apply" in words and (self.patches or "git" in words)
        self.updates = not {"modify", "patch", "update"}.isdisjoint(words)
        self.edits = self.applies or self.patches or (effect != "read" and "edit" in words)
        self.opens_many = words == ["read", "many", "files"]
        self._roles: dict[str, str] = {}

    def role(self, name: str) -> str:
        """Return what a parameter's name says of its value."""
        if (role := self._roles.get(name)) is None:
            role = self._role(split_words(name) or [""])
            if len(self._roles) < 1000:
                self._roles[name] = role
        return role

    def _role(self, words: list[str]) -> str:
        *_, before, last = "", *words
        is_hook = last in _HOOKS or words in (["run"], ["exec"])
        if is_hook and not self.stores and not (self.is_runner and words == ["bash"]):
            return "hook"
        if words in (["file", "text"], ["new", "source"]) or self.opens_many and last == "include":
            return "path" if self.opens_many else "text"
        if last in ("line", "list", "name", "str", "string", "text") and before in ROLES:
            words = words[:-1]
            *_, before, last = "", *words
        role = ROLES.get(last, "other")
        if role in ("command", "query", "source") and LANGUAGES.get(before, "") not in ("", "code"):
            return LANGUAGES[before]
        if role == "source":
            is_bare = before in ("", "source") or before in LANGUAGES or last == "script"
            is_run = self.is_runner or (self.runs and last in ("code", "script"))
            return (
                role if is_bare and (is_run or (last == "script" and not self.stores)) else "other"
            )
        if self.is_runner and not before:
            if last in ("bash", "powershell", "python", "shell"):
                return LANGUAGES[last]
            if last in _ARGUMENTS:
                return "command"
            if last in ("line", "program", "source", "text", *_INPUTS) and self.language:
                return "source"
        if role == "query" and self.searches and self.language != "sql":
            return "text"
        return "text" if words == ["path"] and self.is_web else role

    def parts(self, parameters: dict[str, Any], at: Place = ()) -> list[Part]:
        """Return the parts of `parameters`, at any depth."""
        declared = {} if at else self.declared
        if len(parameters) == 1 and not self.program:  # the usual call: a command and nothing else
            ((name, value),) = parameters.items()
            kind = declared.get(name) or self._kind(name, value, parameters)
            if kind in CODE_KINDS and isinstance(value, str):
                return [Part((*at, name), kind, name, value)]
        kinds = {
            name: declared.get(name) or self._kind(name, value, parameters)
            for name, value in parameters.items()
        }
        parts: list[Part] = []
        if self.needs_code and not at and CODE_KINDS.isdisjoint(kinds.values()):
            parts += self._guesses(parameters, kinds)
        if main := _main_command(parameters, kinds, declared):
            parts += self._command_line(parameters, main, kinds, declared, at)
        for name, kind in kinds.items():
            if declared.get(name) != "text":
                parts += self._descend((*at, name), kind, name, parameters[name])
        return parts

    def _guesses(self, parameters: dict[str, Any], kinds: dict[str, str]) -> Iterator[Part]:
        """Yield what may be the code of `shell {"task": ...}`, where no name says so."""
        texts = {name: value for name, value in parameters.items() if isinstance(value, str)}
        for name, text in texts.items():
            if name in self.declared or not _NO_CODE.isdisjoint(split_words(name)[-1:]):
                continue
            is_alone = len(texts) == 1 and kinds[name] not in ("path", "op")
            if re.search(r"\S\s+\S|\w\(", text) or (is_alone and self.language in SHELLS):
                yield Part((name,), self.language, name, text, is_guess=True)

    def _kind(self, name: str, value: Any, siblings: dict[str, Any]) -> str:
        """Return the kind of a value, where its name leaves that open."""
        role = self.role(name)
        if self.applies and name in ("kind", "type"):
            return "op"
        may_patch = self.applies or (self.edits and name in _PATCHES)
        if may_patch and _is_patch(value, self.patches or self.applies):
            return "patch"
        if role == "query":
            is_sql = (self.language == "sql" and not self.searches) or _looks_like_sql(value)
            return "sql" if is_sql else "text" if self.searches else "query"
        if role not in ("command", "source", "shell"):
            return role
        language = (_stated_language(siblings) if len(siblings) > 1 else "") or self.language
        if language in SHELLS:
            return language
        if role == "source":
            return language or _guess_language(name, value)
        is_its_code = role == "command" and self.is_runner and name not in _ARGUMENTS
        if is_its_code and language in ("sql", "python"):
            return language
        if _looks_like_sql(value, anywhere=False):
            return "sql"
        # Editors and memory tools pick their operation with a `command` such as "view".
        if not self.runs and isinstance(value, str) and value.isidentifier() and len(siblings) > 1:
            verbs = READS | WRITES | {"delete", "remove"}
            return "shell" if verbs.isdisjoint(split_words(value)) else "op"
        return "shell"

    def _command_line(
        self,
        parameters: dict[str, Any],
        main: str,
        kinds: dict[str, str],
        declared: dict[str, str],
        at: Place,
    ) -> Iterator[Part]:
        """Yield a command with its arguments and input, and take these out of `kinds`."""
        value, kind = parameters[main], kinds.pop(main)
        head: tuple[str, ...] = ()
        if self.program and _first_words(value)[:1] != (self.program,):
            head = (self.program,)
        tail = stdin = None
        for name in [name for name in kinds if name not in declared]:
            extra = parameters[name]
            if name in _ARGUMENTS and tail is None and isinstance(extra, str | list):
                tail = extra
                yield Part((*at, name), "arguments", name, extra, head + _first_words(value))
            elif name in _INPUTS and isinstance(extra, str):
                stdin = extra
                line = [value, *(parameters.get(other) for other in sorted(_ARGUMENTS))]
                yield Part((*at, name), "input", name, extra, sum(map(_first_words, line), head))
            elif name != "shell":
                continue
            del kinds[name]
        yield Part((*at, main), kind if kind in SHELLS else "shell", main, value, head, tail, stdin)

    def _descend(self, place: Place, kind: str, name: str, value: Any) -> Iterator[Part]:
        if isinstance(value, str):
            if value[:5].lower() == "file:" and name.lower().endswith(("url", "uri", "urls")):
                yield Part(place, "path", name, value)
            elif kind == "hook":
                yield Part(place, "shell" if " " in value else "other", name, value, is_guess=True)
            elif kind == "other" and value == "true":  # as models often write it
                yield Part(place, "flag", name, True)
            elif kind != "text":
                yield Part(place, kind, name, value)
        elif isinstance(value, dict | list):
            # Data is only looked into where the action may obey it.
            is_data = kind == "text" or name in _INPUTS
            if is_data and (name in _NEVER_OPENED or not (self.runs or self.is_web)):
                fields = value.items() if self.updates and isinstance(value, dict) else ()
                for key in (key for key, item in fields if item is True and "trash" in key.lower()):
                    yield Part((*place, key), "flag", key, True)
                return
            if isinstance(value, dict):
                yield from self.parts(value, place)
                if kind == "op" and isinstance(value.get("type"), str):
                    yield Part((*place, "type"), "op", "type", value["type"])
            elif (kind in SHELLS and _is_one_command(name, value)) or (
                kind == "python" and all(isinstance(line, str) for line in value)
            ):
                yield Part(place, kind, name, value)
            else:
                for index, item in enumerate(value):
                    yield from self._descend((*place, index), kind, name, item)
        elif value is True and kind != "text":
            yield Part(place, "flag", name, value)


def _main_command(
    parameters: dict[str, Any], kinds: dict[str, str], declared: dict[str, str]
) -> str | None:
    """Return the parameter that holds a command, to which its siblings may add."""
    names = [name for name, kind in kinds.items() if kind in SHELLS]
    if len(names) > 1:
        names.sort(key=lambda name: (name == "shell", name in _INPUTS, name in _ARGUMENTS))
    if names and names[0] in _ARGUMENTS:
        programs = [n for n in ("program", "executable") if n in kinds and n not in declared]
        names = [name for name in programs if isinstance(parameters[name], str)] + names
    return names[0] if names and _is_one_command(names[0], parameters[names[0]]) else None


def _is_one_command(name: str, value: Any) -> bool:
    """Tell a command or an argument list from a list of commands."""
    if not isinstance(value, list) or not value or isinstance(value[0], list | dict):
        return isinstance(value, str)
    first = as_text(value[0])
    is_program = first.startswith("/") or first[1:3] in (":\\", ":/") or " " not in first.strip()
    is_plural = name.lower().endswith(("commands", "cmds", "script", "code"))
    return name in _ARGUMENTS or (is_program and not is_plural)


def _first_words(value: Any) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(map(as_text, value[:50]))
    return tuple(value.split(None, 50)) if isinstance(value, str) else ()


def _stated_language(siblings: dict[str, Any]) -> str:
    for name in ("language", "lang", "interpreter", "shell"):
        if isinstance(value := siblings.get(name), str) and len(value) < 80:
            words = split_words(value)
            if "cmd" in words or "batch" in words:
                return "cmd"
            known = next((LANGUAGES[word] for word in words if word in LANGUAGES), "")
            if known or name != "shell":
                return known or "code"
    return ""


def _looks_like_sql(value: Any, *, anywhere: bool = True) -> bool:
    """Say whether text starts as SQL does, or with `anywhere`, goes on so after a semicolon."""
    texts = value[: None if anywhere else 1] if isinstance(value, list) else [value]
    return any(
        isinstance(text, str) and looks_like_query(text, anywhere=anywhere) for text in texts
    )


def _is_patch(value: Any, is_expected: bool) -> bool:
    if not isinstance(value, str):
        return False
    is_diff = is_expected and ("\n+++ " in value or "diff --git " in value or "*** " in value)
    return is_diff or value.lstrip().startswith("*** Begin Patch")


def _guess_language(name: str, value: Any) -> str:
    """Go by a `#!` line; failing that, a `script` is shell and `code` is Python."""
    text = value if isinstance(value, str) else ""
    if text.startswith("#!"):
        words = split_words(text[:80].partition("\n")[0])
        return next((LANGUAGES[word] for word in words if word in LANGUAGES), "code")
    if _looks_like_sql(value, anywhere=False):
        return "sql"
    if name.lower().endswith("script"):
        is_python = re.search(r"(?m)^(?:(?:import|from|def) \w|print\()", text)
        return "python" if is_python else "shell"
    return "code" if name in ("function", "expression") else "python"
