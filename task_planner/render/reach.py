"""A step's reach in words."""

from collections.abc import Iterable

from ..base.text import size_text
from ..safety.findings import Reach
from .lines import Line, counted
from .values import value_text

_MOST_PATHS = 3


def reach_lines(reach: Reach, indent: int, *, whole: bool) -> list[Line]:
    """Return such as "deletes 214 files, 3.1 MB: a.log, b.log, ..."."""
    found = reach.at_least or reach.at_most or reach
    text = _losses([reach])
    if not text:
        text = "cannot be told" if reach.files is None else "no file or row that exists now"
        text = "its rows cannot be counted" if reach.files is not None and reach.at_least else text
    elif paths := found.paths[: None if whole else _MOST_PATHS]:
        has_more = max(len(found.paths), found.files or 0) > len(paths)
        text += f": {', '.join(map(value_text, paths))}" + ", ..." * has_more
    return [Line(text, indent, "reach: ", tone="warning" if found.unrestorable else "")]


def total_lines(reaches: list[Reach]) -> list[Line]:
    """Return what all the steps that are still to run would destroy."""
    text = _losses(reaches)
    return [Line(f"In all it {text}.", tone="title")] if text else []


def _losses(reaches: list[Reach]) -> str:
    found = [reach.at_least or reach.at_most or reach for reach in reaches]
    files, deleted, size, unrestorable, rows = (
        sum(each[name] or 0 for each in found)
        for name in ("files", "deleted", "bytes", "unrestorable", "rows")
    )
    parts = []
    if files:
        bound = _bound(reach for reach in reaches if reach.files is None)
        verb = (
            "deletes" if deleted == files else "deletes or overwrites" if deleted else "overwrites"
        )
        text = f"{verb} {bound}{counted(files, 'file')}, {size_text(size)}"
        parts.append(text + f", {unrestorable:,} of them for good" * bool(unrestorable))
    if rows:
        uncounted = any(reach.rows is None and reach.at_least for reach in reaches)
        parts.append(f"deletes or changes {'at least ' * uncounted}{counted(rows, 'row')}")
    return ", and ".join(parts)


def _bound(untold: Iterable[Reach]) -> str:
    kinds = {"at most " if reach.at_most else "at least " for reach in untold}
    return "about " if len(kinds) > 1 else "".join(kinds)
