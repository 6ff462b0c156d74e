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
from ...render.html import Link, Sheet
from ...render.lines import plain
from ...render.markup import Content, Html, asset, document, source_of, tag
from .actions import ACTIONS
from .desk import Desk
from .door import Answer, Door, Fields, number_in
from .following import Follower, screen_of
from .forms import sentence
from .inbox import inbox
from .review import review

_MOST_CARDS = 500  # in one answer


def open_page(desk: Desk, port: int = 0) -> Door:
    """Return a server that listens. Raises `OSError` for a bad folder, key file or port."""
    os.listdir(desk.folder)
    if desk.person.ssh_key:
        os.stat(os.path.expanduser(desk.person.ssh_key))
    site = Site(desk)
    readers = {"/": site.page, "/news": site.news, "/cards": site.cards}
    routes = {("GET", path): partial(site.read, reader) for path, reader in readers.items()}
    routes |= {("POST", f"/{name}"): partial(site.decide, name) for name in ACTIONS}
    try:
        return Door(port, routes, site.policy)
    except OSError as error:
        raise OSError(error.errno, error.strerror, f"port {port}") from None


def _link(fields: Fields, *kept: str) -> Link:
    """Return what makes addresses with the token, and these other fields of the request."""
    place = {name: fields[name] for name in ("token", *kept)}
    return lambda **view: "/?" + urlencode(place | view, errors="surrogateescape")


class Site:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._style = asset(Sheet.__module__, "sheet.css") + asset(__name__, "page.css")
        self._script = asset(__name__, "page.js")
        self.policy = (
            f"default-src 'none'; style-src {source_of(self._style)}; "
            f"script-src {source_of(self._script)}; connect-src 'self'; form-action 'self'; "
            "base-uri 'none'"
        )

    def read(self, reader: Callable[[Fields], Answer], fields: Fields) -> Answer:
        with self._desk.reading:
            try:
                return reader(fields)
            except (PlanError, OSError) as error:
                return Answer({"version": ""}, _failure(error)[0])

    # Looking

    def page(self, fields: Fields) -> Answer:
        """Return a page with its `version`, which is taken first so that no change is missed."""
        desk, version = self._desk, ""
        try:
            if "plan" not in fields:
                entries = desk.entries()
                title, content = inbox(desk.folder, entries, _link(fields))
                return Answer(self._frame(title, fields, content, version=digest(repr(entries))))
            path = desk.path_of(fields["plan"])
            version = desk.version(path)
            sheet = self._sheet(path, fields)
            content = review(desk, sheet, fields, _link(fields, "plan"))
        except (PlanError, OSError) as error:
            status, cause = _failure(error)
            title = "Not found" if status == 404 else "This cannot be read"
            content = [tag("h1", title), [tag("p", line) for line in cause.split("\n")]]
            return Answer(self._frame(title, fields, content, version=version), status)
        seen = {"seq": len(sheet.screen.plan.history), "digest": sheet.screen.report.digest}
        return Answer(self._frame(sheet.title, fields, content, version=version, **seen))

    def _sheet(self, path: str, fields: Fields) -> Sheet:
        desk, is_full = self._desk, "step" in fields
        plan, run = desk.view(path), desk.run(path)
        if run:
            return Sheet(run.screen(desk.context_for, full=is_full), _link(fields, "plan"))
        return Sheet(screen_of(desk.context_for(plan), plan, full=is_full), _link(fields, "plan"))

    def _frame(self, title: str, fields: Fields, content: Content, **state: object) -> str:
        trail = [tag("a", "Plans", href=_link(fields)())]
        trail += [tag("span", fields["plan"])] if "plan" in fields else []
        body = [
            tag("nav", tag("div", trail), tag("i", "You are ", tag("b", self._desk.person.name))),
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
            sheet = self._live(run, fields)
            ids = {str(event.get("step_id")).partition("[")[0] for event in events}
            moved = sorted(filter(None, map(sheet.screen.cards.numbers.get, ids)))
            cells = {(number - 1) // sheet.cell_size for number in moved if sheet.is_large}
            parts = [sheet.progress(), *map(sheet.cell, cells)]
            parts += [] if "events" in fields else [sheet.history()]
            news |= {"seq": len(run.plan.history), "moved": moved, "parts": parts}
        return Answer(news)

    def cards(self, fields: Fields) -> Answer:
        """Return those steps of a run that have moved, and that a page has on show."""
        if not (run := self._desk.run(self._desk.path_of(fields.get("plan", "")))):
            return Answer({})
        sheet, wanted = self._live(run, fields), fields.get("of", "").split(",")[:_MOST_CARDS]
        numbers = [number_in({"of": text}, "of") for text in wanted]
        steps = [step for number in numbers for step in sheet.screen.steps[number - 1 : number]]
        return Answer({"parts": [*map(sheet.card, steps), *map(sheet.node, steps)]})

    def _live(self, run: Follower, fields: Fields) -> Sheet:
        return Sheet(run.screen(self._desk.context_for), _link(fields, "plan"))

    # Deciding

    def decide(self, action: str, fields: Fields) -> Answer:
        desk, masker = self._desk, Masker()
        try:
            with desk.reading:
                path = desk.path_of(fields.get("plan", ""))
                plan = desk.view(path)
                masker, context = masker_of(plan), desk.context_for(plan)
            if obstacle := desk.obstacle(plan):
                raise Refusal("unsigned", obstacle)
            ACTIONS[action](context, path, desk.person, fields)
        except (PlanError, OSError) as error:
            status, cause = _failure(error)
            code = error.verdict.code if isinstance(error, Refusal | PlanLockedError) else "error"
            return Answer({"code": code, "problem": sentence(plain(masker.mask(cause)))}, status)
        return Answer({})


def _failure(error: PlanError | OSError) -> tuple[int, str]:
    if isinstance(error, Refusal | PlanLockedError):
        return 409, Masker()(error.verdict.cause)
    status = 400 if isinstance(error, PlanError) else 500
    return 404 if isinstance(error, FileNotFoundError) else status, Masker()(str(error))
