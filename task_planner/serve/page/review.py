"""The page of one plan: the whole review with its decisions, or one part that was asked for."""

from ...plan.step import Step
from ...render.html import Link, Sheet
from ...render.lines import counted
from ...render.markup import Content, Html, section, tag
from ...render.screen import MOST_STEPS
from . import forms
from .desk import Desk
from .door import Fields, number_in

_KEYS = "Keys: j and k for the next and previous step, n and p for risky ones, d to decide."


def review(desk: Desk, sheet: Sheet, fields: Fields, link: Link) -> Content:
    if part := _part(sheet, fields, link):
        # A part may leave out a risky step, so nothing is decided on it.
        back = tag("a button", "Back to the review", href=link())
        return [sheet.header(), part, tag("footer bar", sheet.totals(), back)]
    questions, decisions = forms.questions(desk, sheet), forms.decisions(desk, sheet)
    return [sheet.header(), questions, sheet.review(), tag("p keys", _KEYS), decisions]


def _part(sheet: Sheet, fields: Fields, link: Link) -> Content:
    if "step" in fields:
        number = number_in(fields, "step")
        steps = sheet.screen.steps[number - 1 : number]
        return section("whole", f"All of step {number}", sheet.cards(steps))
    if "steps" in fields or "find" in fields:
        return _stretch(sheet, fields, link)
    if "files" in fields:
        return sheet.files(number_in(fields, "files"))
    if "events" in fields:
        return sheet.history(number_in(fields, "events"))
    return None


def _stretch(sheet: Sheet, fields: Fields, link: Link) -> Html:
    """Return 100 steps of a large plan, or of those that show some text."""
    steps, wanted = sheet.screen.steps, fields.get("find", "")
    if wanted:
        steps = [step for step in steps if wanted.casefold() in _text_of(sheet, step)]
    start = max(0, min(number_in(fields, "steps"), len(steps)) - 1)
    shown = steps[start : start + MOST_STEPS]
    turns = [
        tag("a button", text, href=link(find=wanted, steps=max(0, other) + 1))
        for text, other in (("Earlier", start - MOST_STEPS), ("Later", start + MOST_STEPS))
        if -MOST_STEPS < other < len(steps)
    ]
    place = forms.hidden(token=fields["token"], plan=fields["plan"], steps=1)
    search = tag("form search", place, forms.search("find", "Find in the steps", wanted), turns)
    heading = f"{start + 1:,} to {start + len(shown):,} of " * (len(shown) < len(steps))
    heading += counted(len(steps), "step") + " found" * bool(wanted)
    overview = [sheet.map(), search, None if wanted else sheet.graph(shown)]
    return section("steps", heading, overview, sheet.cards(shown), tag("div buttons", turns))


def _text_of(sheet: Sheet, step: Step) -> str:
    """Return what is shown of a step. A search of its real values would give a credential away."""
    lines = sheet.screen.cards.lines(step)
    return " ".join(f"{line.label}{line.text} {line.right}" for line in lines).casefold()
