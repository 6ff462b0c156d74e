"""The inbox: the plans of the folder, those that need a person first."""

from collections.abc import Callable
from itertools import groupby

from ...lifecycle.folder import Entry
from ...render.html import NEEDS, badge
from ...render.lines import counted
from ...render.markup import Content, Html, section, tag
from ...render.screen import time_text

_GROUPS = {
    "waiting": "Waiting for a person",
    "damaged": "Cannot be read",
    "running": "Running",
    "others": "Nothing to decide",
}
_LONGEST = 300  # characters of a title or a reason; the plan's own page has the rest


def inbox(folder: str, entries: list[Entry], link: Callable[..., str]) -> Content:
    waiting = sum(bool(entry.needs) for entry in entries)
    state = (
        f"{counted(waiting, 'plan needs', 'plans need')} a person" if waiting else "Nothing waits"
    )
    about = (
        f"{counted(len(entries), 'plan')} in "
        if entries
        else "No plan yet. One shows here when it is saved in "
    )
    groups = [(name, list(group)) for name, group in groupby(entries, _group)]
    return [
        tag("header", tag("h1", state), tag("p note", about, tag("code", folder))),
        tag("input", type="search", id="filter", placeholder="Filter", aria_label="Filter")
        if len(entries) > 10
        else None,
        [
            section(name, _GROUPS[name], tag("ul panel entries", (_row(e, link) for e in group)))
            for name, group in groups
        ],
    ]


def _group(entry: Entry) -> str:
    if entry.summary is None:
        return "damaged"
    return (
        "waiting"
        if entry.needs
        else "running"
        if entry.summary["status"] == "running"
        else "others"
    )


def _row(entry: Entry, link: Callable[..., str]) -> Html:
    summary, address = entry.summary, link(plan=entry.name)
    if summary is None:
        content = [tag("b", entry.name), badge("damaged"), tag("span why", _short(entry.problem))]
        return tag("li", tag("a entry", content, href=address))
    facts = [entry.name, counted(summary["total_steps"], "step"), time_text(summary["created_at"])]
    is_running, share = summary["status"] == "running", summary["progress_percentage"]
    content = [
        tag("b", _short(summary["title"]) or entry.name),
        tag("span badge warning", NEEDS[entry.needs]) if entry.needs else badge(summary["status"]),
        tag("span why", _short(summary["reason"])) if entry.needs else Html(),
        tag("progress", value=f"{share:.1f}", max=100, aria_label="Done") if is_running else Html(),
        tag("i", " · ".join(facts)),
    ]
    return tag("li", tag("a entry", content, href=address))


def _short(text: str | None) -> str:
    return (text or "")[:_LONGEST] + "..." * (len(text or "") > _LONGEST)
