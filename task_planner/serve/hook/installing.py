"""Putting the hook into an agent's settings for one project, and taking it out again."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...base.places import require_wing
from ...base.text import visible
from ...errors import PlanFormatError, Refusal
from ...render.commands import quoted
from ...storage import disk
from . import recording
from .agents import AGENTS, COMMAND, filled
from .judging import read_policy
from .options import Options
from .settings_text import Place, SettingsText

# Also as a person would write it by hand, and as a copy in another place installed it.
_MODULE = re.escape(__name__.rsplit(".", 3)[0])
_OURS = rf"""(?:__main__\.py|task[-_]planner(?:\.exe)?|-m {_MODULE})["']? hook\b.* --agent\b"""


def install(options: Options, folder: str) -> tuple[str, bool]:
    """Return the settings file, and whether it had to be changed."""
    agent, path = AGENTS[options.agent], _path(options.agent, folder)
    options = _anchored(options, folder)
    words = _words(options)
    shell = agent.shell if os.name == "nt" else "posix"
    texts = {COMMAND: quoted(words, shell), "powershell": quoted(words, "powershell")}
    entries = agent.opening | (agent.closing if options.workspace else {})
    wanted = {event: filled(entry, texts) for event, entry in entries.items()}
    settings = _read(path)
    if options.workspace:
        with suppress(Refusal):  # each call will tell of such a fault
            recording.prepare(recording.settings_of(options, folder))
    ours = [(place[1], settings.at(place[:3])) for place in _own_places(settings)]
    if len(ours) == len(wanted) and dict(ours) == wanted:
        return path, False
    _remove(settings)
    for key, value in {**agent.blank, "hooks": {}}.items():
        if key not in settings.value:
            settings.append([], value, key)
    for event, entry in wanted.items():
        if event not in settings.value["hooks"]:
            settings.append(["hooks"], [], event)
        _require(settings.value["hooks"][event], list, f"hooks.{event}", path)
        settings.append(["hooks", event], entry)
    _write(path, settings.text)
    return path, True


def uninstall(name: str, folder: str) -> tuple[str, bool]:
    """Return the settings file, and whether the hook was in it."""
    agent, path = AGENTS[name], _path(name, folder)
    settings = _read(path)
    if not _remove(settings):
        return path, False
    is_bare = settings.value == {**agent.blank, "hooks": {}} and not settings.has_comments
    if is_bare and agent.is_own_file and not os.path.islink(path):
        os.unlink(path)
        return path, True
    if not (settings.value["hooks"] or agent.blank):
        settings.remove(["hooks"])
    _write(path, settings.text)
    return path, True


def _path(name: str, folder: str) -> str:
    if not os.path.isdir(folder):
        raise PlanFormatError(f"{visible(folder)} is not a folder")
    return os.path.normpath(os.path.join(folder, AGENTS[name].file))


def _anchored(options: Options, folder: str) -> Options:
    """Make the paths absolute, and refuse now what would deny every call later."""
    read_policy(options.policy)
    options = options._replace(policy=options.policy and os.path.abspath(options.policy))
    if options.workspace is None:
        return options
    require_wing("workspace", "--workspace")
    options = options._replace(workspace=options.workspace or folder)
    return options._replace(workspace=recording.settings_of(options, folder).root)


def _words(options: Options) -> list[str]:
    """With `-I`, no file of the project can stand in for a module. `-S` saves time."""
    script = os.path.abspath(os.path.join(__file__, *[os.pardir] * 3, "__main__.py"))
    if not (os.path.isfile(script) and sys.executable):
        raise PlanFormatError("the hook can only be installed from a package that is a folder")
    return [sys.executable, "-I", "-S", script, "hook", *options.words()]


def _read(path: str) -> SettingsText:
    if os.path.exists(path) and not os.path.isfile(path):
        raise PlanFormatError(f"{visible(path)} is not a file")
    try:
        text = (disk.read(path) or b"").decode()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise PlanFormatError(f"{visible(path)}: save the file with the encoding UTF-8")
    settings = SettingsText(text if text.strip("\ufeff \t\r\n") else "{}\n", path)
    _require(settings.value, dict, "the file", path)
    _require(settings.value.get("hooks", {}), dict, "hooks", path)
    return settings


def _require(value: object, kind: type, what: str, path: str) -> None:
    if not isinstance(value, kind):
        wanted = "a list" if kind is list else "an object"
        raise PlanFormatError(f"{visible(path)}: {what} must hold {wanted}")


def _write(path: str, text: str) -> None:
    """A link stays a link, and the file that it leads to gets the change."""
    real = os.path.realpath(path)
    if os.path.exists(real) and not os.access(real, os.W_OK):
        raise PlanFormatError(f"{visible(path)} is read-only, so it is left as it is")
    os.makedirs(os.path.dirname(real), exist_ok=True)
    disk.write_atomically(real, text)


def _own_places(settings: SettingsText) -> Iterator[Place]:
    for event, entries in settings.value.get("hooks", {}).items():
        for index, entry in enumerate(entries if isinstance(entries, list) else ()):
            handlers = entry.get("hooks") if isinstance(entry, dict) else None
            if _is_ours(entry):
                yield "hooks", event, index
            for inner, handler in enumerate(handlers if isinstance(handlers, list) else ()):
                if _is_ours(handler):
                    yield "hooks", event, index, "hooks", inner


def _is_ours(handler: Any) -> bool:
    line = handler.get("command", handler.get("bash")) if isinstance(handler, dict) else None
    return isinstance(line, str) and re.search(_OURS, line) is not None


def _remove(settings: SettingsText) -> bool:
    """Take out the hook's entries, and each group and event that holds nothing else."""
    places = list(_own_places(settings))
    for place in reversed(places):
        if len(place) > 3 and len(settings.at(place[:4])) == 1:
            place = place[:3]
        if len(place) == 3 and len(settings.at(place[:2])) == 1:
            place = place[:2]
        settings.remove(place)
    return bool(places)
