"""The paths among a call's parameters: what the action does to each, and what is wrong with it."""

import re
from collections.abc import Collection

from ..base.hints import Any
from ..base.words import split_words, word_set
from ..readers import paths
from ..readers.effects import Effect
from ..readers.footprint import Access, Footprint, Target, Transfer, shown
from .actions import Action
from .codes import hazard
from .parts import Part
from .places import wipes

FOLDER_NAMES = ("cwd", "workdir", "working_dir", "working_directory")

OUTPUTS = word_set("dest destination dst out outfile output save to")
_INPUTS = word_set("attachment attachments config from input key source src template")
# These read the path that they are given, unless its name says that it is an output.
_COPIES = word_set("archive attach backup compress copy cp import load send upload")
_MOVES = word_set("move mv rename")
_SHOWS = word_set("attach cat fetch get grep head load open read send show tail upload view")
_REPLACES = word_set("create overwrite put save write")
_KEEPS = word_set("a append chmod mkdir touch")
_CONTENTS = word_set(
    "body codecontent content contents data filecontent filecontents filetext newcontent text"
)
_ADDITIONS = word_set("inserttext newstr newstring newtext")
# With one of these, only some of what a folder holds is deleted.
_FILTERS = word_set("age before days extension filter glob match name older pattern suffix")
_SUBJECTS = word_set("device disk drive location root source target targets volume")
# With one of these, the paths are not on this machine.
_ELSEWHERE = word_set("bucket container host hostname owner repo repository sandbox server url")
_PATH_LIKE = r"[/\\~$%.]|[A-Za-z]:(?:[/\\]|$)|file:|(?=\S*$)[^/\\]*[/\\]"


def working_folder(parameters: dict[str, Any], names: Collection[str] = FOLDER_NAMES) -> str:
    """Return the folder that a call's relative paths start from, if it names one."""
    for name in names:
        if isinstance(folder := parameters.get(name), str) and folder:
            return folder
    return ""


def read_paths(
    action: Action,
    parameters: dict[str, Any],
    parts: list[Part],
    effect: Effect,
    stem: str,
    results: Collection[str],
    start: str,
) -> Footprint:
    """Return what an action of this effect does to its paths. Only an output raises the effect."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    footprint = Footprint()
    for part in parts:
        is_end = action.is_file_tool and part.name in ("from", "source", "sources", "target", "to")
        if part.kind == "path" or is_end or re.match(_PATH_LIKE, part.value[:4096]):
            groups.setdefault((str(part.place[0]), part.name, part.kind), []).append(part.value)
        elif action.is_file_tool and effect != "read" and part.name != "encoding":
            footprint.complete = False  # it may name a file too, as `new_name` does
    if not groups:
        return footprint
    picked = [parameters.get(name) for name in ("command", "mode", "operation")]
    verbs = {*action.words, *(word for word in picked if isinstance(word, str))}
    filtered = effect == "destroy" and _is_filtered(parameters)
    is_remote = any(not _ELSEWHERE.isdisjoint(split_words(name)) for name in parameters)
    keeps = effect == "write" and bool(
        parameters.get("append") or _KEEPS & verbs or _makes_folder(verbs)
    )
    text = _content(parameters) if effect == "write" else ""
    change: Access = "overwrite" if _replaces(parameters, verbs) else "write"
    sources: list[Target] = []
    outputs: list[Target] = []
    for (parameter, name, kind), given in groups.items():
        folder = "" if name in FOLDER_NAMES else working_folder(parameters)
        values = [_below(start, _below(folder, v)) for v in given if not paths.is_stream(v)]
        words = split_words(name)
        is_path = kind == "path" or not _SUBJECTS.isdisjoint(words)
        is_output = not OUTPUTS.isdisjoint(words)
        is_output &= kind == "path" or effect != "read" or name != "to"
        if is_output and values and name not in ("destination", "to"):  # which may be a town
            footprint.effect = "write"
        access: Access = "read"
        if effect == "destroy" and is_path and not is_output and name not in FOLDER_NAMES:
            access = "delete"
            footprint.hazards += wipes(values, parameter, filtered, parameter in results)
        elif is_output or _is_changed(name, words, effect, verbs):
            access = change
        footprint.hazards += action.places.sensitive(f"in {shown(name)}", values, parameter)
        if access != "read":
            sure = is_output or effect != "unknown"
            footprint.hazards += action.places.outside(values, sure, parameter, stem)
        for value in values if name not in FOLDER_NAMES else ():
            is_plain = not re.search(r"[*?$%]|^file:", value)
            is_deep = access == "delete" or not verbs.isdisjoint(_MOVES | _COPIES)
            target = Target(value, access, False, is_deep, filtered, is_plain, is_remote, keeps)
            _add(footprint, target, parameter, text, verbs)
            (outputs if is_output or {"new", "target"} & {*words} else sources).append(target)
    if len(outputs) == 1 and not verbs.isdisjoint(_MOVES | {"copy", "cp"}):
        moves = not _MOVES.isdisjoint(verbs)
        footprint.transfers += (Transfer(source, outputs[0], moves) for source in sources)
    return footprint


def _add(footprint: Footprint, target: Target, name: str, text: str, verbs: set[str]) -> None:
    footprint.targets.append(target)
    if target.access == "read":
        if not _SHOWS.isdisjoint(verbs) and not {"info", "metadata", "size"} & verbs:
            footprint.reveals(target.path, name)
        return
    footprint.complete &= target.known and not target.remote
    if target.access != "write":
        footprint.puts(target.path, text, True)
    elif text:
        footprint.puts(target.path, f"\n{text}\n", False)
    if target.access == "overwrite" and paths.is_env_file(target.path):
        message = f"Sensitive path is replaced: {shown(target.path)}"
        footprint.hazards.append(hazard("path.sensitive", message, name))


def _makes_folder(verbs: set[str]) -> bool:
    return bool({"create", "make"} & verbs and {"dir", "directory", "folder"} & verbs)


def _content(parameters: dict[str, Any]) -> str:
    texts = (value for name, value in parameters.items() if goes_into_file(name))
    return "\n".join(text for text in texts if isinstance(text, str))


def goes_into_file(name: str) -> bool:
    """Say whether a parameter of an action that writes is text for its file."""
    return _bare(name) in _CONTENTS or _bare(name) in _ADDITIONS


def _bare(name: str) -> str:
    return name.replace("_", "").lower()


def _replaces(parameters: dict[str, Any], verbs: set[str]) -> bool:
    """Say whether an action writes a whole file."""
    appends = parameters.get("append") or not verbs.isdisjoint(("append", "a", "insert"))
    has_content = not _CONTENTS.isdisjoint(map(_bare, parameters))
    return has_content and not (appends or _REPLACES.isdisjoint(verbs))


def _below(folder: str, path: str) -> str:
    return path if path.startswith("file:") else paths.below(folder, path)


def _is_changed(name: str, words: list[str], effect: Effect, verbs: set[str]) -> bool:
    if effect == "read" or name in FOLDER_NAMES:
        return False
    if effect == "destroy" or not _MOVES.isdisjoint(verbs) or "target" in words:
        return True
    return _INPUTS.isdisjoint(words) and _COPIES.isdisjoint(verbs)


def _is_filtered(parameters: dict[str, Any]) -> bool:
    return any(
        value not in (None, "", "*", "**", "*.*", "**/*") and paths.reach(str(value)) is None
        for name, value in parameters.items()
        if not _FILTERS.isdisjoint(split_words(name)) or name == "filename"
    )
