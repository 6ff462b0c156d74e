"""The inbox: the plans of the folder, those that need a person first."""

from itertools import groupby

from ...lifecycle.folder import Entry
from ...render.html import NEEDS, Link, badge
from ...render.lines import counted
from ...render.markup import Content, Html, section, tag
from ...render.screen import time_text
from .forms import search

_GROUPS = {
    "waiting": "Waiting for a person",
    "damaged": "Cannot be read",
    "running": "Running",
    "others": "Nothing to decide",
}
_LONGEST = 300  # characters of a title or a reason; the plan's own page has the rest
_FEW = 10  # plans, which need no filter


def inbox(folder: str, entries: list[Entry], link: Link) -> tuple[str, Content]:
    """Return the title and the content."""
    waiting = sum(bool(entry.needs) for entry in entries)
    title = f"{counted(waiting, 'plan needs', 'plans need')} a person"
    title = title if waiting else "No plan needs a person"
    about = tag("p note", f"{counted(len(entries), 'plan')} in ", tag("code", folder))
    groups = [
        section(name, _GROUPS[name], tag("ul panel entries", (_row(e, link) for e in group)))
        for name, group in groupby(entries, _group)
    ]
    box = search("filter", "Filter") if len(entries) > _FEW else None
    return title, [tag("header", tag("h1", title), about), box, groups]


def _group(entry: Entry) -> str:
    if entry.summary is None:
        return "damaged"
    if entry.needs:
        return "waiting"
    return "running" if entry.summary["status"] == "running" else "others"


def _row(entry: Entry, link: Link) -> Html:
    return tag("li", tag("a entry", _about(entry), href=link(plan=entry.name)))


def _about(entry: Entry) -> Content:
    if (summary := entry.summary) is None:
        return [tag("b", entry.name), badge("damaged"), tag("span why", _short(entry.problem))]
    facts = [entry.name, counted(summary["total_steps"], "step"), time_text(summary["created_at"])]
    progress = tag("progress", value=summary["progress_percentage"], max=100, aria_label="Done")
    return [
        tag("b", _short(summary["title"]) or entry.name),
        tag("span badge warning", NEEDS[entry.needs]) if entry.needs else badge(summary["status"]),
        tag("span why", _short(summary["reason"])) if entry.needs else None,
        progress if summary["status"] == "running" else None,
        tag("i", " · ".join(facts)),
    ]


def _short(text: str | None) -> str:
    return (text or "")[:_LONGEST] + "..." * (len(text or "") > _LONGEST)
