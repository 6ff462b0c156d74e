"""Which phase of work an action belongs to, judged from its text and the actions before it."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from ...base.words import split_words, word_set
from ...readers.code import read_code, simple_commands
from ...readers.shell.command import Command
from ...readers.shell.table import program

NAVIGATE = "L_navigate"
REPRODUCE = "L_reproduce"
PATCH = "P"
NEW_TEST = "V_newly_generated_test"
REGRESSION_TEST = "V_regression_test"
GENERAL = "general"
VALIDATING = (NEW_TEST, REGRESSION_TEST)

WRITE_TEST = "writing a test"  # a deed that shares its phase with running one, but checks nothing
_PRECEDENCE = (PATCH, NEW_TEST, REGRESSION_TEST, REPRODUCE, WRITE_TEST, NAVIGATE)


# The agents' own tools.
_EDITORS = word_set("str_replace_editor str_replace_based_edit_tool file_editor")
_TOOL_VERBS = {  # the first word of a name such as `search_dir` or `write_file`
    **dict.fromkeys(word_set("goto scroll search list glob filemap browse"), "search"),
    **dict.fromkeys(word_set("open view"), "view"),
    **dict.fromkeys(word_set("create write"), "create"),
    "edit": "edit",
}
_TOOL_NAMES = {"find_file": "search", "read_file": "view"}  # `find` and `read` are programs too
_WAITS = word_set("sleep wait")
_SUBMITS = word_set("submit finish")
_SUBMIT_MARKS = word_set("COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT MINI_SWE_AGENT_FINAL_OUTPUT")
_EDIT_OPEN_FILE = re.compile(r"\s*(?:edit|insert|append)\s")  # what follows is code, not shell

_INTERPRETERS = word_set("python pypy ipython node deno bun ruby php rscript julia bash sh zsh")
_TEST_RUNNERS = word_set(
    "pytest py.test unittest doctest tox nox nosetests nose2 trial stestr behave "
    "jest vitest mocha ava tap tape jasmine karma cypress gotestsum ginkgo nextest "
    "rspec phpunit ctest"
)
_TEST_COMMANDS = (["npm", "t"], ["pnpm", "t"], ["cargo", "t"], ["make", "check"])
_BUILD_TOOLS = word_set(
    "make go cargo npm npx yarn pnpm mvn gradle dotnet java gcc g++ clang rustc"
)
_PATCHERS = word_set("patch apply_patch ed")
_GIT_PATCHERS = word_set("apply am cherry-pick revert")
# These neither look at the code, nor change or run it.
_CHORES = word_set(
    "cd pushd popd pwd echo printf export set unset source . true false : exit sleep wait read "
    "rm rmdir chmod chown kill pkill pip apt apt-get conda mamba uv poetry "
    "which think message task_tracker"
)
_SETUP_VERBS = word_set("install uninstall ci venv pip --version")

# A new file is the agent's aid, not its patch, if its path has one of these words or endings.
_SCRATCH_WORDS = word_set(
    "test tests testing spec repro reproduce reproduction reproducer debug verify verification "
    "check demo example scratch tmp temp issue bug mre poc"
)
_SCRATCH_ENDINGS = (".txt", ".log", ".out", ".diff", ".patch", ".bak", ".backup", ".orig", ".new")
_TEST_WORDS = word_set("test tests runtests spec conftest")
_WRITING_CODE = re.compile(
    r"""["'][wa]b?\+?["']\s*[,)]|\.write_text\(|writeFileSync|inplace=True"""
)
_QUOTED_PATH = re.compile(
    r"""["']([\w./-]{1,300}\.(?:pyx?|[jt]sx?|go|rs|java|rb|php|[ch](?:pp)?|toml|cfg))["']"""
)
_LONGEST_PATH = 400


class Activity(NamedTuple):
    phase: str
    deeds: list[str]  # in order; a step may patch and then test
    submits: bool
    waits: bool
    commands: list[list[str]]  # the words of each
    runs: list[list[str]]  # those that run code
    patched: list[str]  # the project's files, as far as the action names them
    explores: bool  # it reads a file for the first time


class _Files:
    """Paths as an agent spells them: now from the root, now from a folder that we do not know."""

    def __init__(self) -> None:
        self._whole: set[str] = set()
        self._tails: set[str] = set()

    def add(self, path: str) -> None:
        self._whole.add(path)
        self._tails.update(_tails(path))

    def __contains__(self, path: str) -> bool:
        if path.startswith("/"):
            return not self._whole.isdisjoint(_tails(path))
        return path in self._tails


def _tails(path: str) -> list[str]:
    parts = path[-_LONGEST_PATH:].split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


class PhaseReader:
    """Reads the actions of one run, in order."""

    def __init__(self) -> None:
        self._seen = _Files()  # the project's files that the agent has read or patched
        self._own = _Files()  # its scripts and tests
        self._own_folders = _Files()
        self._own_modules: set[str] = set()  # its tests, as a dotted name would end
        self._patchers = _Files()  # its scripts that edit the project
        self._open_file = ""
        self._folder = ""
        self._has_looked = self._has_patched = False
        self._runs: list[list[str]] = []  # this and the next two: of the present action
        self._patched: list[str] = []
        self._explores = False

    def read(self, action: str) -> Activity:
        """Return what an action does. Never raises, and runs nothing."""
        self._folder = ""  # most agents get a new shell for each action
        self._runs, self._patched, self._explores = [], [], False
        if _EDIT_OPEN_FILE.match(action):
            commands, found = [], iter([self._write(self._open_file, action, whole=False)])
        else:
            commands = list(_commands(action))
            found = (deed for command in commands for deed in self._deeds(command))
        deeds = []
        for deed in found:  # one at a time: a deed decides what the next one means
            deeds.append(deed)
            self._has_looked |= deed == NAVIGATE
            self._has_patched |= deed == PATCH
        submits = any(map(_submits, commands))
        phase = next((deed for deed in _PRECEDENCE if deed in deeds), GENERAL)
        if phase == WRITE_TEST:
            phase = NEW_TEST if self._has_patched else REPRODUCE
        waits = any(not _WAITS.isdisjoint(command.words[:1]) for command in commands)
        if submits and phase == NAVIGATE:
            phase = GENERAL
        words = [command.words for command in commands]
        return Activity(
            phase, deeds, submits, waits, words, self._runs, self._patched, self._explores
        )

    def _deeds(self, command: Command) -> Iterator[str]:
        text = "\n".join([*command.words[1:], command.stdin or ""])
        if command.words:
            yield from self._program(program(command.words[0]).name, text, command)
        for target in command.writes:
            yield self._write(self._path(target), text, whole=target not in command.appends)

    def _program(self, name: str, text: str, command: Command) -> Iterator[str]:
        words = command.words
        operands = [word for word in words[1:] if not word.startswith("-")]
        first = operands[0] if operands else ""
        if name in _EDITORS and len(operands) > 1:
            path = self._path(operands[1])
            yield (
                self._view(path) if first == "view" else self._write(path, text, first == "create")
            )
        elif "/" not in words[0] and (kind := _tool_kind(name)):
            yield self._tool(kind, self._path(first), text)
        elif name == "cd":
            self._folder = self._path(first)
        elif name == "mkdir":
            # A folder beside the project is for trials. Before any look, it is the project.
            if self._has_looked and "/" not in first.strip("/"):
                self._own_folders.add(self._path(first))
        elif name in _PATCHERS or (name == "git" and first in _GIT_PATCHERS):
            yield GENERAL if {"--check", "--dry-run"} & {*words} else PATCH
        elif name in _INTERPRETERS or name in _TEST_RUNNERS or name in _BUILD_TOOLS:
            yield self._run(words, text)
        elif name not in _CHORES and name not in _SUBMITS:
            yield from self._other(name, text, command)

    def _tool(self, kind: str, path: str, text: str) -> str:
        if kind == "search":
            return NAVIGATE
        self._open_file = path
        return self._view(path) if kind == "view" else self._write(path, text, kind == "create")

    def _other(self, name: str, text: str, command: Command) -> Iterator[str]:
        footprint = read_code(command.words)
        if footprint.effect == "read":
            # `cat > file` and `| tail` look at nothing of their own.
            if footprint.reads or not (command.writes or command.source):
                yield from (self._view(self._path(path)) for path in footprint.reads or [""])
        elif name == "git":
            yield GENERAL
        elif footprint.writes:
            whole = name in ("tee", "touch", "cp", "mv")
            yield from (self._write(self._path(path), text, whole) for path in footprint.writes)
        elif name == "sed":  # in place, on files that a pipe names
            yield PATCH
        elif footprint.effect == "unknown":
            yield self._run(command.words, text)

    def _path(self, word: str) -> str:
        return posixpath.normpath(posixpath.join(self._folder, word))[-_LONGEST_PATH:]

    def _view(self, path: str) -> str:
        if path not in self._own:
            self._explores |= path != "." and path not in self._seen
            self._seen.add(path)
        return NAVIGATE

    def _write(self, path: str, text: str, whole: bool) -> str:
        """Judge an edit of a file, or the writing of a `whole` one."""
        if path.startswith("/dev/"):
            return GENERAL
        name = posixpath.basename(path)
        is_new = path in self._own or (whole and path not in self._seen)
        if is_new and name.endswith(_SCRATCH_ENDINGS):
            return GENERAL
        if is_new and self._edits_project(text):
            self._own.add(path)
            self._patchers.add(path)
            return GENERAL
        if path in self._own or _is_test(name) or (is_new and self._is_scratch(path)):
            self._own.add(path)
            if split_words(name)[:1] == ["test"]:
                self._own_modules.add(name.partition(".")[0])
            return WRITE_TEST
        self._seen.add(path)
        self._patched.append(path)
        return PATCH

    def _is_scratch(self, path: str) -> bool:
        near = path.split("/")[-3:]  # the folders far above are the machine's, not the agent's
        return (
            not _SCRATCH_WORDS.isdisjoint(split_words(" ".join(near)))
            or posixpath.dirname(path) in self._own_folders
        )

    def _edits_project(self, code: str) -> bool:
        """Tell whether code writes files, and names one that belongs to the project."""
        if not _WRITING_CODE.search(code):
            return False
        rewrites = ".replace(" in code or ".sub(" in code or not self._has_looked
        paths = (self._path(path) for path in _QUOTED_PATH.findall(code))
        return any(
            path in self._seen or (rewrites and not self._is_scratch(path))
            for path in paths
            if path not in self._own and not _is_test(posixpath.basename(path))
        )

    def _run(self, words: list[str], text: str) -> str:
        if not _SETUP_VERBS.isdisjoint(words[1:3]) and words[1] not in ("run", "test", "-k"):
            return GENERAL
        names = [word.partition("::")[0] for word in words if len(word.split()) == 1]
        paths = [self._path(name) for name in names]
        if any(path in self._patchers for path in paths) or self._edits_project(text):
            return PATCH
        self._runs.append(words)
        if not self._has_patched:
            return REPRODUCE
        if any(path in self._own for path in paths) or any(
            not self._own_modules.isdisjoint(name.split(".")) for name in names
        ):
            return NEW_TEST
        runs_suite = any(_is_test(name) or program(name).name in _TEST_RUNNERS for name in names)
        return REGRESSION_TEST if runs_suite or words[:2] in _TEST_COMMANDS else NEW_TEST


def _commands(action: str) -> Iterator[Command]:
    for command in simple_commands(action):
        match command.words:
            case ["bash" | "sh", "-c" | "-lc", script]:
                yield from simple_commands(script)
            case _:
                yield command


def _tool_kind(name: str) -> str | None:
    return _TOOL_NAMES.get(name) or _TOOL_VERBS.get(name.partition("_")[0])


def _is_test(name: str) -> bool:
    return not _TEST_WORDS.isdisjoint(split_words(name))


def _submits(command: Command) -> bool:
    name, *arguments = command.words or [""]
    return name in _SUBMITS or (name == "echo" and not _SUBMIT_MARKS.isdisjoint(arguments))
