"""Judging each command that may run, and keeping the tally of what they do."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence

from ...base.hints import cast
from ..effects import Effect
from ..footprint import (
    Access,
    Footprint,
    Hazard,
    Ran,
    Script,
    Surroundings,
    Target,
    shown,
)
from ..paths import below, is_disk, is_env_file, is_rooted, is_stream, normalize
from .arguments import MAX_WRAPPERS, Arguments, peel
from .command import Command, Glob, Unknown, escaped
from .streams import fed, printed
from .table import READERS, Program, Wrapper, program
from .verdicts import KINDS
from .walker import Walker

Handler = Callable[["Judge", Arguments], None]

SCRIPTS = (".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".ps1", ".bat", ".cmd")
_STANDARD_FOLDERS = "/bin /sbin /usr/bin /usr/sbin /usr/local/bin /opt/homebrew/bin".split()
# Assigning a variable whose name holds one of these can make a harmless program run other code.
_STEERING = """PATH LD_ PAGER EDITOR VISUAL BROWSER GIT_ ENV IFS OPT CONFIG COMMAND LESS PS4 SHELL
    ASKPASS GLOB HOME PRELOAD STARTUP PSQLRC RSH""".split()
# Files that are meant to be empty, so that emptying one is how it is made.
_EMPTY_FILES = ("__init__.py", "py.typed", ".gitkeep", ".keep", ".nojekyll")
_PORT = r"/dev/(?:tty|console|kmsg|full|lp|usb/|dsp|audio|video|fb)"
_SYSTEM_FILE = r"/(etc|boot|s?bin|lib|usr/(s?bin|lib))/|~/\.(\w+rc$|\w*profile$|ssh/)"
_MAX_NOTES = 100  # nobody reads more, and the effect is unknown all the same
_MAX_FOLDER = 1024  # the longest working folder that is followed


class Judge(Walker):
    """Reads one piece of code. Handlers for single programs report through its methods."""

    def __init__(self, handler: Callable[[str], Handler], size: int, context: Surroundings) -> None:
        super().__init__(size, context.folder)
        self.context = context
        self.downloads: set[str] = set()
        self.is_remote = False
        self.has_moved_files = False  # so any file may hold something else than at the start
        self._handler = handler  # for a kind of program
        self._has_doubt = False  # about the present command
        self._prefix: list[str] = []  # the wrappers that make it run elsewhere, or as someone else
        self._owned: dict[int, Hazard | Target] = {}  # kept, so that no id is used again

    # Going through commands

    def visit(self, command: Command) -> None:
        self._has_doubt = False
        if command.reads:
            self.reads(command.reads)
        if command.is_value:
            self._handler("value")(self, Arguments(command, program("".join(command.words[:1]))))
        elif command.words:
            self._command(command, ())
        if command.writes:
            self._redirects(command)

    def run(self, command: Command, outer: Sequence[list[str]] = ()) -> None:
        """Judge a command that is given as words. `outer` is the same with its wrappers."""
        size = sum(map(len, command.words)) // MAX_WRAPPERS + len(command.words) // 2
        if command.words and self.afford(size):
            self.depth += 3
            self._command(command, outer)
            self.depth -= 3

    def apart(self, judging: Callable[[], object]) -> Footprint:
        """Return a footprint of its own for what `judging` reports."""
        outer, self.footprint = self.footprint, Footprint()
        self.footprint.texts = outer.texts
        had_doubt = self._has_doubt
        judging()
        inner, self.footprint, self._has_doubt = self.footprint, outer, had_doubt
        inner.texts = {}
        return inner

    def nested(self, code: str | Sequence[str]) -> Footprint:
        """Return the footprint of a command that other code starts."""
        if isinstance(code, str):
            return self.apart(lambda: self.script(code))
        return self.apart(lambda: self.run(Command(list(code))))

    def _command(self, command: Command, outer: Sequence[list[str]]) -> None:
        words, footprint = command.words, self.footprint
        marks = self.context.itemize and (
            len(footprint.hazards),
            len(footprint.targets),
            len(footprint.commands),
        )
        known = program(words[0])
        footprint.roles.append(("program", words[:1]))
        is_script = not known.kind and words[0].endswith(SCRIPTS)
        if is_script or (known.name != words[0] and not _is_standard(words[0])):
            self._handler("file")(self, Arguments(command, known))
        elif known.wrappers and (peeled := peel(known, words)):
            self._wrapped(command, known, *peeled, outer)
        elif known.kind == "read" and not known.rules:
            footprint.roles.append(("data", words[1:]))
        else:
            self.by_kind(Arguments(command, known))
        if "detaches" in known.lists or not known["backgrounds"].isdisjoint(words):
            footprint.detaches()
        if command.expands and known.kind not in READERS:
            footprint.complete = False  # a word filled in later could be any option
        if marks:
            self._itemize(command, known, outer, *marks)

    def by_kind(self, call: Arguments) -> None:
        """Judge a program with the handler that its entry names."""
        known = call.program
        if not (known.kind and call.asks_for_help()):
            self._handler(known.kind)(self, call)

    def _itemize(
        self,
        command: Command,
        known: Program,
        outer: Sequence[list[str]],
        hazards: int,
        targets: int,
        commands: int,
    ) -> None:
        """Note a command, with what it reported apart from the commands that it started."""
        footprint, words = self.footprint, command.words
        items: list[Hazard | Target] = [*footprint.hazards[hazards:], *footprint.targets[targets:]]
        own = [item for item in items if id(item) not in self._owned]
        self._owned.update((id(item), item) for item in own)
        call = Arguments(command, known)
        start = call.first_operand() if call.operands else 0
        plain = [known.name, *call.args], [known.name, *call.args[start:]]
        is_runner = known.kind in ("shell", "eval", "windows_shell") or peel(known, words)
        starts = bool(is_runner) and len(footprint.commands) > commands and not own
        spellings = [*outer, [*self._prefix, *words]]
        footprint.commands.append(Ran(spellings, [words, *plain], own, starts))

    def _wrapped(
        self,
        command: Command,
        known: Program,
        wrapper: Wrapper,
        own: list[str],
        words: list[str],
        outer: Sequence[list[str]],
    ) -> None:
        traits, child = wrapper.traits, command.running(words)
        self.footprint.does(cast(Effect, traits[0]))
        self.assigns(word.partition("=")[0].removeprefix("--") for word in own if "=" in word)
        if known["steers"] and any(word.startswith(tuple(known["steers"])) for word in own):
            self.doubt(f"an option of {known.name} does something of its own")
        if known["data"]:
            options = Arguments(command.running([known.name, *own]), known, wrapper.values)
            self.data(options.values(*known["data"]))
        outer = [*outer, [*self._prefix, *command.words]]
        before, place = self.scope, (self.is_remote, self._prefix)
        if is_apart := "remote" in traits or "elevated" in traits:
            self._prefix = [*self._prefix, known.name, *own]
        if "remote" in traits:
            self.scope, self.is_remote = self.scope._replace(folder=""), True
        if known.kind == "xargs":
            own = [word for word in own if word != "--"]
            self.by_kind(Arguments(command.running([known.name, *own, "--", *words]), known))
        elif "source" in traits:
            self.source(words[0], known.language)
        elif "joined" in traits:
            self._joined(child, outer)
        else:
            self.run(child, outer)
        # `builtin cd` acts on this shell and `timeout 1 cd` does not, so either may hold.
        self.scope = before if is_apart else self.scope.or_else(before)
        self.is_remote, self._prefix = place

    def _joined(self, command: Command, outer: Sequence[list[str]]) -> None:
        self.as_code([" ".join(command.words), command.stdin or ""])
        is_plain = all(re.fullmatch(r"[\w./:@+,-]+", word) for word in command.words)
        if not is_plain:
            self.code(command, " ".join(command.words))
        # `ssh host sh -c 'a b'` loses its quotes on the way. What was meant counts too.
        if is_plain or (" " not in command.words[0] and " " in "".join(command.words)):
            self.run(command, outer)

    def code(
        self,
        command: Command,
        text: str,
        dialect: str = "posix",
        arguments: Sequence[str] | None = None,
    ) -> None:
        """Judge shell text that `command` is given. What is filled in later could be anything."""
        self.as_code([text])
        if command.expands:
            self.doubt("runs code that is only known at run time")
        self.script(text, dialect, fed(command), arguments)

    def source(self, text: str, language: str, database: str = "") -> None:
        """Judge code in any language. Each reader is imported when it is first needed."""
        self.footprint.roles.append(("data" if language == "patch" else "code", [text]))
        text = text.removeprefix("\ufeff")
        if language in ("shell", "powershell", "cmd"):
            self.script(text, "posix" if language == "shell" else language)
        elif not self.afford(len(text)):
            return
        elif language == "python":
            from ..python import read_python

            self.footprint.include(read_python(text, self.target, self.nested))
        elif language == "sql":
            from ..queries import read_query

            self.footprint.include(read_query(text, self.target, self.nested, database))
        elif language == "patch":
            from ..patch import read_patch

            self.footprint.include(read_patch(text, self.target))
        else:
            from ..scripting import read_scripting

            self.footprint.include(read_scripting(text, language, self.target, self.nested))

    def text_of(self, path: str, language: str, entry: str = "") -> str | None:
        """Report that a file is run, and return its text if that is known."""
        target = self.target(path, "read")
        self.footprint.touches(target)
        key = posixpath.normpath(target.path)
        if target.glob or not target.known or target.remote:
            self.footprint.does("unknown")  # `$file` is at best the one that was written to
            return self.allow_for(key, self.written_to(key)[0]) or None
        self.footprint.scripts.append(Script(key, language, entry))
        is_changed = key in self.footprint.texts or key in self.context.written
        if is_changed or self.has_moved_files:
            self.footprint.does("unknown")  # it may hold more than is shown
        text, is_whole = self.written_to(key)
        if not is_whole and self.context.scripts and (old := self.context.scripts(key)) is not None:
            return self.allow_for(key, f"{old}\n{text}" if is_changed else old)
        return self.allow_for(key, text) or None

    def written_to(self, path: str) -> tuple[str, bool]:
        """Return what this call and earlier steps put into a file, and whether that is all."""
        text, is_whole = self.footprint.texts.get(path, ("", False))
        old, was_whole = ("", True) if is_whole else self.context.written.get(path, ("", False))
        return old + text, was_whole

    def _redirects(self, command: Command) -> None:
        text = printed(command)
        is_nothing = not (command.words or command.compound or command.reads or command.stdin)
        is_nothing |= text in ("", "\n")
        for path in command.writes:
            self.pours(command, path, text, path in command.appends, is_nothing)

    # What handlers report

    def locate(self, path: str) -> str:
        """Return a path as seen from the starting folder."""
        return below(self.scope.folder, path)

    def target(self, word: str, access: Access, recursive: bool = False) -> Target:
        """Return what a word names."""
        path = below(self.scope.folder, word)
        known = not (type(word) is Unknown or "$" in path or "`" in path)
        known &= self.dialect == "posix" and (self.scope.folder_is_sure or is_rooted(word))
        if isinstance(word, Glob):
            pattern = below(escaped(self.scope.folder), word.pattern)
            return Target(pattern, access, True, recursive, word.partial, known, self.is_remote)
        return Target(str(path), access, False, recursive, False, known, self.is_remote)

    def enter(self, path: str) -> None:
        """Follow a `cd`."""
        target = self.target(path, "read")
        folder = self.locate(path) if len(target.path) <= _MAX_FOLDER else "$PWD"
        is_sure = target.known and not target.glob
        self.scope = self.scope._replace(folder=folder, folder_is_sure=is_sure)
        if not self.is_remote:
            self.footprint.folders.append(folder)

    def assigns(self, names: Iterable[str]) -> None:
        for name in names:
            is_setting = self.dialect == "powershell" and not name.isidentifier()  # `$env:PATH`
            if is_setting or (name.isupper() and any(part in name for part in _STEERING)):
                self.doubt(f"{shown(name)} can change what programs run")

    def doubt(self, message: str) -> None:
        """Report what is not understood, with one note for a command."""
        if self._has_doubt or len(self.footprint.hazards) >= _MAX_NOTES:
            self.footprint.does("unknown")
        else:
            self.footprint.doubts("shell.unknown", message)
        self._has_doubt = True

    def data(self, words: Sequence[str]) -> None:
        """Report words that the program takes as they are."""
        self.footprint.roles.append(("data", words))

    def as_code(self, words: Sequence[str]) -> None:
        """Report words that the program runs."""
        self.footprint.roles.append(("code", words))

    def reads(self, paths: Iterable[str], shows: bool = True) -> None:
        """Report files that are looked at. With `shows`, what they hold is passed on."""
        most = len(self.footprint.hazards) + _MAX_NOTES
        for path in filter(_is_path, paths):
            target = self.target(path, "read")
            self.footprint.targets.append(target)
            if shows and len(self.footprint.hazards) < most:
                self.footprint.reveals(target.path)

    def writes(
        self,
        paths: Iterable[str],
        access: Access = "write",
        deep: bool = False,
        keeps: bool = False,
        text: str = "",
    ) -> None:
        """Report files that are changed. A stream such as `/dev/null` is none."""
        for path in paths:
            if _is_path(path) and not is_stream(path):
                target = self.target(path, access, deep)
                self.footprint.touches(target._replace(keeps=True) if keeps else target)
                self.footprint.puts(target.path, text, access != "write")
                self.has_moved_files |= target.glob and access != "delete"
            elif access == "delete" or path.startswith(("/dev/shm/", "/dev/tcp/", "/dev/udp/")):
                self.footprint.does("write")

    def overwrites(self, path: str, emptied: bool = False, text: str | None = None) -> None:
        """Report a file written from its start, which is ordinary for a project's own files."""
        self.writes([path], "overwrite", text=text or "")
        if _is_path(path) and not is_stream(path):
            self.replaces(path, emptied)

    def replaces(self, path: str, emptied: bool = False) -> None:
        """Report the loss of what a file held, if it is no ordinary one."""
        path = self.locate(path)
        if path.startswith(("/", "\\")) and is_disk(path):
            self.wipes_disk(path)
        elif path.startswith("/dev/") and not re.match(_PORT, path):
            self.destroys("overwrite", f"writes over the device {shown(path)}")
        elif emptied and not path.endswith(_EMPTY_FILES):
            self.loses("overwrite", f"empties {shown(path)}")
        elif (is_rooted(path) and re.match(_SYSTEM_FILE, normalize(path))) or (is_env_file(path)):
            self.loses("overwrite", f"replaces all of {shown(path)}")

    def pours(
        self, command: Command, path: str, text: str | None, appends: bool, emptied: bool = False
    ) -> None:
        """Report a file that takes the output of a command, which is `text` if that is known."""
        if appends and not is_disk(path):
            self.writes([path], keeps=True, text=text or "")
        else:
            self.overwrites(path, emptied, text)
            self._empties_input(command, path)

    def _empties_input(self, command: Command, path: str) -> None:
        """Report it if the file that a pipeline writes to is one that it has yet to read."""
        key = posixpath.normpath(self.locate(path))
        earlier = self.footprint.targets[command.first_target : command.first_target + 200]
        read = [target.path for target in earlier if target.access == "read"]
        if "." in path and command.words and program(command.words[0]).kind not in ("read", "tee"):
            read += (self.locate(word) for word in command.words[1:200] if word.endswith(path[-3:]))
        if key in map(posixpath.normpath, read) and not is_stream(path):
            self.loses("overwrite", f"empties {shown(key)} before it is read")

    def loses(self, kind: str, message: str) -> None:
        """Report the loss of what a target holds."""
        self.footprint.loses(f"shell.{kind}", message, KINDS[kind][1])

    def destroys(self, kind: str, message: str) -> None:
        """Report any other loss."""
        self.footprint.destroys(f"shell.{kind}", message, KINDS[kind][1])

    def wipes(self, path: str, verb: str = "deletes") -> bool:
        """Report the loss of `path` as an error, if it is the root, a home or a system folder."""
        return (is_rooted(path) or ":" in path) and self.footprint.wipes(path, verb)

    def wipes_disk(self, device: str) -> None:
        hint = "Check the device. If this is meant, lower this code in the policy."
        message = f"erases what is on the disk {shown(device)}"
        self.footprint.destroys("shell.wipe_disk", message, hint, "error")

    def runs_download(self, origin: str) -> None:
        hint = "Download it in one step, check it, and run it in another."
        self.footprint.destroys("shell.remote_code", f"runs code downloaded: {shown(origin)}", hint)


def _is_standard(word: str) -> bool:
    """Say whether a program is the system's own. `./ls` could be anything."""
    folder, slash, name = word.replace("\\", "/").lower().rpartition("/")
    is_own = not slash or folder in _STANDARD_FOLDERS or folder == "c:/windows/system32"
    return is_own and "@" not in name and "==" not in name


def _is_path(word: str) -> bool:
    return word not in ("", "-") and not word.startswith(("<(", ">("))
