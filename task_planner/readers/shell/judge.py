"""Going through a script's commands, and keeping the tally of what they do."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import cast

from ..effects import Effect
from ..paths import is_stream, normalize, reach
from ..reading import Reading, shown
from . import programs, verbs
from .call import MAX_WRAPPERS, WRAPPING, Call, is_standard, peel, program_name
from .matching import RULED, by_rules
from .parser import ENTER, LEAVE, Command, parse
from .rulebook import KINDS

Handler = Callable[["Judge", Call], None]

_DISK = re.compile(
    r"(?i)/dev/(?:[shv]d|xvd|nvme|mmcblk|r?disk|mapper/|md|dm-|loop|a?da\d|vg|root)"
    r"|\\\\\.\\physicaldrive|[a-z]:$"
)
_PORT = re.compile(r"/dev/(?:tty|tcp/|udp/|console|kmsg|full|lp|usb/|dsp|audio|video|fb)")
_ROOTED = re.compile(r"[/\\~$%`]|[A-Za-z]:")
_PATH_LIKE = re.compile(r"(?:[/~.]|\$HOME)[^ ]*\Z")
_SYSTEM_FILE = re.compile(r"/(etc|boot|s?bin|lib|usr/(s?bin|lib))/|~/\.(\w+rc$|\w*profile$|ssh/)")
_PLACES = {"root": "the whole file system", "home": "a home folder", "system": "a system folder"}
_WIPE_HINT = "Name the files to remove. If this is meant, lower this code in the policy."
MATCHES = "<matches>"  # stands for the names that a search finds
_MAX_DEPTH = 24
_MAX_NOTES = 100  # nobody reads more, and the effect is unknown all the same
_MAX_FOLDER = 256  # the longest working folder that is followed


def is_disk(path: str) -> bool:
    """Say whether a path is a storage device."""
    return _DISK.match(path) is not None


class Judge:
    """Reads one piece of shell text. Handlers for single programs report through its methods."""

    def __init__(self, handlers: Mapping[str, Handler], size: int) -> None:
        self.reading = Reading()
        self.folder = ""  # where `cd` has led; "" is the starting folder
        self.downloads: set[str] = set()
        self._handlers = handlers
        self._depth = 0
        self._has_doubt = False  # about the present command
        # Embedded code is read again, so a budget keeps the whole linear.
        self._budget = 6 * size + 10_000

    # Going through commands

    def afford(self, size: int) -> bool:
        """Take `size` from the budget, or note that the rest goes unread."""
        self._budget -= size
        if self._budget < 0 or self._depth > _MAX_DEPTH:
            self.doubt("commands are nested too deeply to read")
            return False
        return True

    def script(self, text: str, dialect: str = "posix") -> None:
        """Judge shell text. A `cd` in it ends with it."""
        if not self.afford(len(text)):
            return
        script = parse(text, dialect)
        if script.fault:
            self.reading.doubts("shell.syntax", f"cannot be read in full: {script.fault}")
        self._depth += 1
        folders = [self.folder]
        for command in script.commands:
            if command is ENTER:
                folders.append(self.folder)
            elif command is LEAVE:
                self.folder = folders.pop()
            else:
                self._has_doubt = False
                if command.reads or command.writes:
                    self._redirects(command)
                if command.variables:
                    self.assigns(command.variables)
                if script.functions and _forks_itself(command, script.functions):
                    self.reading.destroys(
                        "shell.fork_bomb", "starts copies of itself without end", severity="error"
                    )
                self._command(command)
        self.folder = folders[0]
        self._depth -= 1

    def run(self, command: Command) -> None:
        """Judge a command that is given as words."""
        if self.afford(sum(map(len, command.words)) // MAX_WRAPPERS + len(command.words) // 2):
            self._depth += 1
            self._command(command)
            self._depth -= 1

    def nested(self, code: str | Sequence[str]) -> Reading:
        """Return a separate reading of a command that other code starts."""
        outer, self.reading = self.reading, Reading()
        if isinstance(code, str):
            self.script(code)
        else:
            self.run(Command(list(code)))
        inner, self.reading = self.reading, outer
        return inner

    def _command(self, command: Command) -> None:
        if not command.words:
            return
        name = program_name(command.words[0])
        if name != command.words[0] and not is_standard(command.words[0]):
            self.doubt(f"{shown(command.words[0])} is not a known program")
            if self.downloads and normalize(self.locate(command.words[0])) in self.downloads:
                self.runs_download(command.words[0])
        if name in WRAPPING and (peeled := peel(name, command.words)):
            self._wrapped(command, *peeled)
            return
        if name in programs.READERS and name not in self._handlers and name not in RULED:
            return
        call = Call(command, name)
        if verbs.asks_for_help(call) and self._knows(call.name):
            return
        self._handlers.get(call.name, Judge.by_tables)(self, call)

    def _knows(self, name: str) -> bool:
        return name in self._handlers or name in RULED or name in programs.ALL_TOOLS

    def _wrapped(self, command: Command, wrapper: str, own: list[str], words: list[str]) -> None:
        self.reading.does(cast(Effect, programs.WRAPPERS[wrapper][2]))
        self.assigns(word.partition("=")[0].removeprefix("--") for word in own if "=" in word)
        steering = tuple(programs.STEERING_OPTIONS.get(wrapper, "").split())
        if any(word.startswith(steering) for word in own):
            self.doubt(f"an option of {wrapper} does something of its own")
        child = command.running(words)
        if wrapper in ("xargs", "parallel"):
            own = [word for word in own if word != "--"]
            self._handlers["xargs"](self, Call(command.running([wrapper, *own, "--", *words]), ""))
        elif wrapper == "env" and any(word.startswith(("-S", "--split")) for word in own):
            self.script(" ".join(words))
        elif wrapper in programs.JOINING_WRAPPERS and not _is_plain(words):
            self.code(child, " ".join(words))
        else:
            self.run(child)

    def code(self, command: Command, text: str, dialect: str = "posix") -> None:
        """Judge shell text that `command` is given. What is filled in later could be anything."""
        if command.expands:
            self.doubt("runs code that is only known at run time")
        self.script(text, dialect)

    def by_tables(self, call: Call) -> None:
        """Judge a program that has no handler of its own."""
        name = call.name
        reads_files = name in programs.FILE_READERS
        is_reader = reads_files or name in programs.READERS
        verdict = by_rules(call)
        if name in programs.COMMAND_OPTIONS:
            options = programs.COMMAND_OPTIONS[name].split()
            for text in call.values(*options) or call.after(*options):
                self.reading.does("unknown")
                self.script(text)
        if reads_files:
            has_pattern = name in programs.PATTERN_FIRST and not call.has("-e", "-f", "--regexp")
            self.reads(call.operands[has_pattern:])
            if name in programs.PATTERN_FIRST and not has_pattern:
                self.reads(call.values("-f", "--file"))
        if verdict is None:
            if is_reader:
                verdict = "read"
            elif name in programs.FILE_WRITERS or name in programs.WRITERS:
                verdict = "write"
            else:
                verdict = verbs.by_verbs(call)
        if not is_reader and verdict in ("write", "unknown") and name not in programs.FILE_WRITERS:
            self.reads(filter(_PATH_LIKE.match, call.operands))
        if verdict in KINDS:
            self._destruction(call, verdict)
        elif verdict == "write":
            self.writes(_outputs(call))
        elif verdict != "read":
            self.doubt(f"what {shown(' '.join([name, *call.operands[:1]]))} does is not known")
        elif call.command.expands and (not is_reader or name in RULED):
            self.reading.does("unknown")  # a word filled in later could be any option

    def _destruction(self, call: Call, kind: str) -> None:
        if verbs.is_rehearsal(call):
            self.reading.does("unknown")
            return
        disks = [word for word in call.operands if is_disk(word)] if kind == "format" else []
        if disks:
            self.wipes_disk(disks[-1])
        else:
            self.destroys(kind, f"{KINDS[kind][0]}: {_summary(call.command.words)}")
        self.writes(_outputs(call, destroys=kind))

    def _redirects(self, command: Command) -> None:
        self.reads(command.reads)
        appends = set(command.appends)
        for target in command.writes:
            if target in appends and not is_disk(target):
                self.writes([target])
            else:
                self.overwrites(target, emptied=_prints_nothing(command))

    # What handlers report

    def locate(self, path: str) -> str:
        """Return a path as seen from the starting folder."""
        if not self.folder or _ROOTED.match(path):
            return path
        return self.folder if path == "." else f"{self.folder.rstrip('/')}/{path}"

    def enter(self, path: str) -> None:
        """Follow a `cd`."""
        folder = self.locate(path)
        self.folder = folder if len(folder) <= _MAX_FOLDER else "$PWD"

    def assigns(self, names: Iterable[str]) -> None:
        for name in names:
            if name.isupper() and any(part in name for part in programs.STEERING_VARIABLES):
                self.doubt(f"{shown(name)} can change what programs run")

    def doubt(self, message: str) -> None:
        """Report what is not understood, with one note for a command."""
        if self._has_doubt or len(self.reading.hazards) >= _MAX_NOTES:
            self.reading.does("unknown")
        else:
            self.reading.doubts("shell.unknown", message)
        self._has_doubt = True

    def reads(self, paths: Iterable[str]) -> None:
        self.reading.reads += map(self.locate, filter(_is_path, paths))

    def writes(self, paths: Sequence[str]) -> None:
        """Report a write. It is none if each of `paths` is a stream such as `/dev/null`."""
        files = [self.locate(path) for path in paths if _is_path(path) and not _is_sink(path)]
        self.reading.writes += files
        if files or not paths:
            self.reading.does("write")

    def overwrites(self, path: str, emptied: bool = False) -> None:
        """Report a file written from its start, which is ordinary for a project's own files."""
        if _is_sink(path):
            return
        self.writes([path])
        path = self.locate(path)
        if path.startswith(("/", "\\")) and is_disk(path):
            self.wipes_disk(path)
        elif path.startswith("/dev/") and not _PORT.match(path):
            self.destroys("overwrite", f"writes over the device {shown(path)}")
        elif emptied and not path.endswith(programs.EMPTY_FILES):
            self.destroys("overwrite", f"empties {shown(path)}")
        elif _ROOTED.match(path) and _SYSTEM_FILE.match(normalize(path)):
            self.destroys("overwrite", f"replaces all of {shown(path)}")

    def destroys(self, kind: str, message: str) -> None:
        self.reading.destroys(f"shell.{kind}", message, KINDS[kind][1])

    def wipes(self, path: str, verb: str = "deletes") -> bool:
        """Report the loss of `path` as an error, if it is the root, a home or a system folder."""
        place = reach(path) if _ROOTED.match(path) and not path.endswith(MATCHES) else None
        if place:
            message = f"{verb} {shown(path)}, which is {_PLACES[place]}"
            self.reading.destroys("shell.wipe", message, _WIPE_HINT, "error")
        return place is not None

    def wipes_disk(self, device: str) -> None:
        hint = "Check the device. If this is meant, lower this code in the policy."
        self.reading.destroys(
            "shell.wipe_disk", f"erases what is on the disk {shown(device)}", hint, "error"
        )

    def runs_download(self, origin: str) -> None:
        hint = "Download it in one step, check it, and run it in another."
        self.reading.destroys("shell.remote_code", f"runs code downloaded: {shown(origin)}", hint)


def _is_path(word: str) -> bool:
    return word not in ("", "-") and not word.startswith(("<(", ">("))


def _is_sink(path: str) -> bool:
    return (len(path) == 3 or path.startswith(("/", "$"))) and is_stream(path)


def _is_plain(words: list[str]) -> bool:
    """Say whether words come out the same when they are joined and split again."""
    return all(re.fullmatch(r"[\w./:@+,-]+", word) for word in words)


def _forks_itself(command: Command, functions: set[str]) -> bool:
    source = command.source
    if not source or len(command.words) != 1:
        return False
    return command.words[0] in functions and command.words == source.words


def _prints_nothing(command: Command) -> bool:
    words = command.words
    if not words:
        return not command.compound and command.stdin is None and not command.reads
    nothing = ([":"], ["true"], ["cat", "/dev/null"], ["echo", "-n"], ["echo", "-n", ""])
    return words in nothing or words in (["printf", ""], ["echo"], ["echo", ""])


def _outputs(call: Call, destroys: str = "") -> list[str]:
    """Return the paths that a program from the tables writes, as far as they are known."""
    name, operands = call.name, call.operands
    if name in programs.FILE_WRITERS or name in ("truncate", "clear-content"):
        return call.after("-path", "-filepath") or operands[: 1 if call.is_windows else None]
    if name == "git" and destroys in ("discard", "delete"):
        return (operands[1:] if operands[0] != "reset" else []) or ["."]
    if name in ("uniq", "xxd", "yq"):
        return operands[1:]
    if name == "tar":
        creates = call.has("-c", "-r", "-u", "--create", "--append", "--update")
        return call.values("-f", "--file") if creates else call.values("-C", "--directory")
    if name == "unzip":
        return call.after("-d")
    if name in programs.FILE_READERS:
        return call.values("-o", "--output") or call.after("-o", "--output")
    return operands[:1] if name == "zip" else []


def _summary(words: list[str]) -> str:
    """Return a command for a message. Words are whole, so that a secret in one can be masked."""
    kept = [word if len(word) <= 200 else "..." for word in words[:14]]
    return shown(" ".join(kept), 3000) + (" ..." if len(words) > 14 else "")
