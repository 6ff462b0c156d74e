"""What a path holds, and how two sightings of it differ."""

import struct
from collections.abc import Iterable, Iterator

from ..base.hints import NamedTuple
from .databases import SIDE_FILES

# A kind is stored as its place in this list, so new ones go at the end.
KINDS = ("file", "database", "plan", "folder", "link", "excluded", "large", "special", "unreadable")
WITH_CONTENT = frozenset(KINDS[:3])
COVERED = frozenset(KINDS[:5])
ROOT = "."

_HEAD = struct.Struct("<BIIIqq")
_NUMBERS = {kind: number for number, kind in enumerate(KINDS)}


class Entry(NamedTuple):
    kind: str
    mode: int
    uid: int
    gid: int
    mtime: int  # nanoseconds
    size: int
    content: bytes  # the hashes of its chunks, a link's target, or the inode of what is not covered


class Delta(NamedTuple):
    """A path that checkpoint number `mark` found changed. None stands for absent."""

    mark: int
    path: str
    before: Entry | None
    after: Entry | None


def pack(kind: str, mode: int, uid: int, gid: int, mtime: int, size: int, content: bytes) -> bytes:
    if mtime.bit_length() > 63:
        mtime = 0
    return _HEAD.pack(_NUMBERS[kind], mode, uid, gid, mtime, size) + content


def unpack(data: bytes | None) -> Entry | None:
    if data is None:
        return None
    if not isinstance(data, bytes) or data[:1] >= bytes([len(KINDS)]):
        raise struct.error("an entry is of no known kind")
    kind, mode, uid, gid, mtime, size = _HEAD.unpack_from(data)
    return Entry(KINDS[kind], mode, uid, gid, mtime, size, data[_HEAD.size :])


def kind_of(entry: Entry | None) -> str:
    return entry.kind if entry else "absent"


def is_covered(entry: Entry | None) -> bool:
    return entry is None or entry.kind in COVERED


def is_restorable(before: Entry | None, after: Entry | None) -> bool:
    """What was not covered cannot be brought back, and what is not covered is not taken for new."""
    if before and before.kind != "plan" and kind_of(after) == "plan":  # no undo removes a plan
        return before.kind == "file" and not before.size  # as a journal is when it has just begun
    return is_covered(before or after)


def alike(one: Entry | None, other: Entry | None) -> bool:
    """Say whether two entries differ in nothing but their time, where that is nobody's work."""
    if one is None or other is None or one.kind not in COVERED:
        return one == other
    return one._replace(mtime=0) == other._replace(mtime=0)


def parents(path: str) -> Iterator[str]:
    """Yield the folders above a path, the nearest first and the root last."""
    while path != ROOT:
        path = path.rpartition("/")[0] or ROOT
        yield path


def folded(path: str) -> str:
    """Return what a path has in common with its spellings in another case or Unicode form."""
    from unicodedata import normalize

    return normalize("NFD", path).casefold()


def by_path(deltas: Iterable[Delta]) -> dict[str, list[Delta]]:
    chains: dict[str, list[Delta]] = {}
    for delta in deltas:
        chains.setdefault(delta.path, []).append(delta)
    return chains


def side_files(deltas: Iterable[Delta]) -> set[str]:
    """Return the names of the logs of these databases, which seem new when a database has gone."""
    paths = (delta.path for delta in deltas if kind_of(delta.before) == "database")
    return {path + end for path in paths for end in SIDE_FILES}


def net(deltas: Iterable[Delta]) -> list[Delta]:
    """Return what a person would call the changes: each path once, from first to last.

    A folder is left out if its contents tell the story, and so are plans. So is a new cache,
    unless it is in a new folder, which an undo then cannot remove.
    """
    found, new = [], set()
    for path, chain in sorted(by_path(deltas).items()):
        before, after = chain[0].before, chain[-1].after
        kinds = (kind_of(before), kind_of(after))
        timeless = kinds in (("folder", "folder"), ("database", "database"))
        is_same = before == after or (timeless and alike(before, after))
        is_plan = kinds[1] == "plan" and is_restorable(before, after)  # and replaced nothing
        is_cache = kinds == ("absent", "excluded") and next(parents(path)) not in new
        if kinds == ("absent", "folder"):
            new.add(path)
        if not (is_same or is_plan or is_cache):
            found.append(Delta(chain[-1].mark, path, before, after))
    told = {folder for delta in found for folder in parents(delta.path)} | side_files(found)
    return [delta for delta in found if delta.path not in told or (delta.before and delta.after)]


def describe(delta: Delta) -> dict[str, object]:
    change = "added" if delta.before is None else "deleted" if delta.after is None else "modified"
    covered = is_restorable(delta.before, delta.after)
    return {"path": delta.path, "change": change} | ({} if covered else {"covered": False})
