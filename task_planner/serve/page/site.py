"""What the page answers at each address. The door has let the request in."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlencode

from ...base.masking import Masker
from ...base.values import digest
from ...errors import PlanError, PlanLockedError, Refusal
from ...plan.masking import masker_of
from ...plan.step import Step
from ...render.html import Sheet
from ...render.lines import counted, plain
from ...render.markup import Content, Html, asset, document, section, source_of, tag
from ...render.screen import MOST_STEPS
from . import forms
from .actions import ACTIONS
from .desk import Desk
from .door import Answer, Door, Fields, number_in
from .following import screen_of
from .inbox import inbox

_MOST_CARDS = 500  # in one answer
_KEYS = (
    "Keys: j and k go through the steps, n and p through the risky ones, d to the decision, u up."
)
_STYLES = ((Sheet.__module__, "sheet.css"), (__name__, "page.css"))


def open_page(desk: Desk, port: int = 0) -> Door:
    """Return a server that listens. Raises `OSError` for a folder or a port that cannot be had."""
    os.listdir(desk.folder)
    site = Site(desk)
    door = Door(port, site.policy)
    site.token = door.token
    readers = {"/": site.page, "/news": site.news, "/cards": site.cards}
    door.routes = {
        **{("GET", path): partial(site.read, reader) for path, reader in readers.items()},
        **{("POST", f"/{name}"): partial(site.decide, name) for name in ACTIONS},
    }
    return door


class Site:
    def __init__(self, desk: Desk) -> None:
        self.token = ""
        self._desk = desk
        self._style = "".join(asset(*place) for place in _STYLES)
        self._script = asset(__name__, "page.js")
        self.policy = (
            f"default-src 'none'; style-src {source_of(self._style)}; "
            f"script-src {source_of(self._script)}; connect-src 'self'; form-action 'self'; "
            "base-uri 'none'"
        )

    def _link(self, **view: object) -> str:
        return "/?" + urlencode({"token": self.token, **view}, errors="surrogateescape")

    # Looking

    def read(self, reader: Callable[[Fields], Answer], fields: Fields) -> Answer:
        with self._desk.reading:
            try:
                return reader(fields)
            except (PlanError, OSError) as error:
                status, cause = _failure(error)
                if reader != self.page:
                    return Answer({"version": ""})
                heading = tag("h1", "No such plan" if status == 404 else "This cannot be read")
                content = [heading, [tag("p", line) for line in cause.split("\n")]]
                return Answer(self._frame("Not shown", fields, content, version=""), status)

    def page(self, fields: Fields) -> Answer:
        desk = self._desk
        if "plan" not in fields:
            entries = desk.entries()
            waiting = sum(bool(entry.needs) for entry in entries)
            title, content = (
                f"({waiting}) " * bool(waiting) + "Plans",
                inbox(desk.folder, entries, self._link),
            )
            return Answer(self._frame(title, fields, content, version=digest(repr(entries))))
        path = desk.path_of(fields["plan"])
        version = desk.version(path)  # first: a change after it must count as news
        plan, run = desk.view(path), desk.run(path)
        is_full = "step" in fields
        if run:
            screen = run.screen(desk.context_for, full=is_full)
        else:
            screen = screen_of(desk.context_for(plan), plan, full=is_full)
        sheet = Sheet(screen, partial(self._link, plan=fields["plan"]))
        if part := self._part(sheet, fields):
            back = tag("a button", "Back to the review", href=self._link(plan=fields["plan"]))
            content = [part, tag("footer bar", sheet.totals(), back)]
        else:
            keys = tag("p keys", _KEYS)
            content = [
                forms.questions(desk, sheet),
                sheet.review(),
                keys,
                forms.decisions(desk, sheet),
            ]
        state = {"seq": len(screen.plan.history), "digest": screen.report.digest}
        return Answer(
            self._frame(sheet.title, fields, [sheet.header(), content], version=version, **state)
        )

    def _part(self, sheet: Sheet, fields: Fields) -> Content:
        """Return the part of a plan that is asked for, if any. No decision is made on a part."""
        if "step" in fields:
            number = number_in(fields, "step")
            return section(
                "whole",
                f"All of step {number}",
                sheet.cards(sheet.screen.steps[number - 1 : number]),
            )
        if "steps" in fields or "find" in fields:
            return self._stretch(sheet, fields)
        if "files" in fields:
            return sheet.files(number_in(fields, "files"))
        if "events" in fields:
            return sheet.history(number_in(fields, "events"))
        return None

    def _stretch(self, sheet: Sheet, fields: Fields) -> Html:
        """Return 100 steps of a large plan, or of those that show some text."""
        steps, wanted = sheet.screen.steps, fields.get("find", "")
        view = {"plan": fields["plan"], **({"find": wanted} if wanted else {})}
        if wanted:
            steps = [step for step in steps if wanted.casefold() in _text_of(sheet, step)]
        start = max(0, min(number_in(fields, "steps"), len(steps)) - 1)
        shown = steps[start : start + MOST_STEPS]
        turns = [
            tag("a button", text, href=self._link(**view, steps=max(0, other) + 1))
            for text, other in (("Earlier", start - MOST_STEPS), ("Later", start + MOST_STEPS))
            if -MOST_STEPS < other < len(steps)
        ]
        search = tag(
            "form search",
            forms.hidden(token=self.token, plan=fields["plan"]),
            tag(
                "input",
                type="search",
                name="find",
                value=wanted,
                id="find",
                placeholder="Find in the steps",
                aria_label="Find in the steps",
            ),
            turns,
        )
        heading = f"{start + 1:,} to {start + len(shown):,} of " * (len(shown) < len(steps))
        heading += counted(len(steps), "step") + " found" * bool(wanted)
        overview = [
            sheet.map() if sheet.is_large else None,
            search,
            None if wanted else sheet.graph(shown),
        ]
        return section("steps", heading, overview, sheet.cards(shown), tag("div buttons", turns))

    def _frame(self, title: str, fields: Fields, content: Content, **state: object) -> str:
        trail = [tag("a", "Plans", href=self._link())]
        trail += [tag("span", fields["plan"])] if "plan" in fields else []
        person = tag("i", "You are ", tag("b", self._desk.person.name))
        body = [
            tag("nav", tag("div", trail), person),
            tag("p", id="notice", role="status"),
            tag("noscript", "Decisions and live progress need JavaScript."),
            tag("main", content, **{f"data_{name}": value for name, value in state.items()}),
            tag("script", Html(self._script)),
        ]
        return document(title, body, self._style, self.policy)

    # Watching

    def news(self, fields: Fields) -> Answer:
        """Say whether a page is out of date, and for a run, what came after the event `seq`."""
        if "plan" not in fields:
            return Answer({"version": digest(repr(self._desk.entries()))})
        path, seq = self._desk.path_of(fields["plan"]), number_in(fields, "seq")
        news: dict[str, Any] = {"version": self._desk.version(path)}
        if (run := self._desk.run(path)) and (events := run.plan.history[seq:]):
            sheet = Sheet(
                run.screen(self._desk.context_for), partial(self._link, plan=fields["plan"])
            )
            ids = {str(event.get("step_id")).partition("[")[0] for event in events}
            moved = sorted(filter(None, map(sheet.screen.cards.numbers.get, ids)))
            cells = {(number - 1) // sheet.cell_size for number in moved if sheet.is_large}
            parts = [sheet.progress(), *map(sheet.cell, cells)]
            parts += [] if "events" in fields else [sheet.history()]
            news |= {"seq": len(run.plan.history), "moved": moved, "parts": parts}
        return Answer(news)

    def cards(self, fields: Fields) -> Answer:
        """Return the steps of a run that have moved and that a page shows."""
        run = self._desk.run(self._desk.path_of(fields.get("plan", "")))
        if run is None:
            return Answer({})
        sheet = Sheet(run.screen(self._desk.context_for), partial(self._link, plan=fields["plan"]))
        numbers = [
            number_in({"of": n}, "of") for n in fields.get("of", "").split(",")[:_MOST_CARDS]
        ]
        steps = [step for n in numbers for step in sheet.screen.steps[n - 1 : n]]
        return Answer({"parts": [*map(sheet.card, steps), *map(sheet.node, steps)]})

    # Deciding

    def decide(self, action: str, fields: Fields) -> Answer:
        desk, masker = self._desk, Masker()
        try:
            with desk.reading:
                path = desk.path_of(fields.get("plan", ""))
                plan = desk.view(path)
                masker = masker_of(plan)
            if obstacle := desk.obstacle(plan):
                raise Refusal("unsigned", obstacle)
            ACTIONS[action](desk.context_for(plan), path, desk.person, fields)
        except (PlanError, OSError) as error:
            status, cause = _failure(error)
            code = error.verdict.code if isinstance(error, Refusal | PlanLockedError) else "error"
            return Answer(
                {"code": code, "problem": forms.sentence(plain(masker.mask(cause)))}, status
            )
        return Answer({})


def _text_of(sheet: Sheet, step: Step) -> str:
    """Return what is shown of a step. A search of its real values would give a credential away."""
    lines = sheet.screen.cards.lines(step)
    return " ".join(f"{line.label}{line.text} {line.right}" for line in lines).casefold()


def _failure(error: PlanError | OSError) -> tuple[int, str]:
    if isinstance(error, Refusal | PlanLockedError):
        return 409, Masker()(error.verdict.cause)
    status = (
        404
        if isinstance(error, FileNotFoundError)
        else 400
        if isinstance(error, PlanError)
        else 500
    )
    return status, Masker()(str(error))
