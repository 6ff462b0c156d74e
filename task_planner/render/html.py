"""The review screen as HTML: one file, or the parts of which the review page is made."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..errors import Refusal
from ..lifecycle.tally import NO_APPROVAL
from ..plan.items import share_done
from ..plan.plan import has_progress
from ..plan.step import Step, is_done
from .diff import compare, diff_lines
from .graph import drawing
from .history import event_lines, previous_revision
from .lines import Line, counted
from .markup import Content, Html, asset, document, joined, rows, section, source_of, tag
from .screen import MOST_STEPS, Screen, progress_line, standing_lines, standing_texts
from .steps import TROUBLED
from .values import name_text, value_lines

NEEDS = {
    "approval": "Needs approval",
    "review": "Needs review",
    "resolution": "Needs resolution",
    "revision": "Needs revision",
}
_MOST_CELLS = 200  # in the map of a large plan
_MOST_ROWS = 30  # files or events at a time
_MOST_DIFF_LINES = 400  # of one file
_DIFF_TONES = {"+": "good", "-": "bad", " ": ""}
# These fields of an event are shown elsewhere, or are for machines.
_UNSHOWN = ("steps", "replaced", "warnings", "findings", "seen", "digest")

# It returns the address of another view of the plan, such as that of `steps=101`.
Link = Callable[..., str]


def as_html(screen: Screen) -> str:
    sheet, style = Sheet(screen), asset(__name__, "sheet.css")
    main = tag("main", sheet.header(), sheet.review(), tag("footer", sheet.totals()))
    policy = f"default-src 'none'; style-src {source_of(style)}; base-uri 'none'"
    return document(sheet.title, main, style, policy)


def badge(status: str) -> Html:
    return tag(f"span badge {status}", status.replace("_", " "))


def _lead(effect: str) -> str:
    """Tell the effect `unknown` from the status of that name, which may stand beside it."""
    return "effect " * (effect == "unknown")


class Sheet:
    """Each part has an id, so that a page can replace it. Without `link`, none leads elsewhere."""

    def __init__(self, screen: Screen, link: Link | None = None) -> None:
        self.screen = screen
        self._plan, self._cards, self._masker = screen.plan, screen.cards, screen.masker
        self._link = link
        self.workspace = screen.context.workspace if screen.context else None
        self.is_large = len(screen.steps) > MOST_STEPS
        self.cell_size = math.ceil(len(screen.steps) / _MOST_CELLS)

    @cached_property
    def _header(self) -> list[Line]:
        return self.screen.header()

    @property
    def title(self) -> str:
        return self._header[0].text

    def header(self) -> Html:
        (title, *about), outlook = self._header, self.screen.outlook
        need = outlook.needs and [tag("b", NEEDS[outlook.needs]), " ", outlook.reason]
        told = standing_lines(self._plan, outlook)  # here as a list and a box
        standing = [tag("li", text) for text in standing_texts(self._plan, outlook)]
        return tag(
            "header",
            tag("p version", title.right),
            tag("h1", title.text),
            rows(line for line in about if line not in told),
            tag("ul standing", tag("li", badge(str(self._plan.status))), standing),
            tag("p need", need) if need and outlook.reason != NO_APPROVAL.cause else None,
            self.progress(),
        )

    def progress(self) -> Html:
        steps = self.screen.steps
        if not (steps and (self._plan.status == "running" or has_progress(self._plan))):
            return Html()
        troubled = [step for step in steps if step.status in TROUBLED][:10]
        return tag(
            "div",
            tag("progress", value=sum(map(share_done, steps)), max=len(steps), aria_label="Done"),
            rows([progress_line(self._plan)]),
            [
                tag(f"a badge {s.status}", f"step {s.order} {s.status}", href=self.place(s))
                for s in troubled
            ],
            id="progress",
        )

    def totals(self) -> Html:
        return tag("div totals", rows(line for line in self.screen.totals() if not line.label))

    def review(self) -> Content:
        """Return all that comes below the header."""
        return [self.revision(), self.steps(), self.files(), self.history()]

    # The steps

    def steps(self) -> Html:
        steps, parts = self.screen.steps, []
        for heading, shown in self.screen.sections():
            parts += [tag("h3", heading.rstrip(":"))] if heading else []
            parts.append(self.cards(shown))
        every = self._more("Go through all steps, or search them", steps=1)
        overview = [self.map(), every] if self.is_large else self.graph(steps)
        return section("steps", "Steps", overview, parts) if steps else Html()

    def graph(self, steps: list[Step]) -> Html:
        about = "The steps as a graph. The list below says the same"
        picture = drawing(steps, self.node) if steps else None
        return tag("div graph", picture, role="group", aria_label=about, tabindex=0)

    def node(self, step: Step) -> Html:
        words = self._masker(step.description)[:200] or step.step_id
        flow = "each " * (step.for_each is not None) + "if " * (step.when is not None)
        effect = self.screen.report.effects[step.step_id]
        return tag(
            f"a node {step.status} {self._cards.alarm(step)} {flow}",
            tag("span", tag("b", self._number(step)), " ", words),
            tag("small", f"{name_text(step.action[:60])} · {_lead(effect)}{effect}"),
            id=f"node-{self._number(step)}",
            href=f"#step-{self._number(step)}",
            title=f"{words} ({step.status})",
            tabindex=-1,
        )

    def map(self) -> Html:
        """Return a plan that is too large to draw, as a cell for each stretch of its steps."""
        if not self.is_large:
            return Html()
        cells = map(self.cell, range(math.ceil(len(self.screen.steps) / self.cell_size)))
        each = counted(self.cell_size, "step")
        key = f"Each cell is {each}, in order. Amber or red has a risky one, and green is done."
        return tag("div map", tag("div", cells), tag("p note", key))

    def cell(self, index: int) -> Html:
        start = index * self.cell_size
        steps = self.screen.steps[start : start + self.cell_size]
        alarms, done = list(filter(None, map(self._cards.alarm, steps))), sum(map(is_done, steps))
        troubles = [str(step.status) for step in steps if step.status in TROUBLED]
        state = max(troubles, key=TROUBLED.index, default="completed" * (done == len(steps)))
        return tag(
            f"a cell {min(alarms, default='')} {state}",
            id=f"cell-{index}",
            href=self._link and self._link(steps=start + 1),
            title=f"From step {start + 1:,}: {len(alarms):,} risky, {done:,} done",
            tabindex=-1,
        )

    def cards(self, steps: list[Step]) -> Html:
        return tag("ol cards", map(self.card, steps))

    def card(self, step: Step) -> Html:
        head, *details = self._cards.lines(step)
        effect, number = self.screen.report.effects[step.step_id], self._number(step)
        state = badge(str(step.status)) if step.status != "pending" else None
        consequence = _lead(effect) + self._cards.consequence(step)
        return tag(
            f"li card {head.tone}",
            tag("span number", number),
            tag("div call", tag("code", head.text)),
            tag("div badges", state, tag(f"span badge is-{effect}", consequence)),
            tag("div details", rows(details), self._items(step), self._rest(number, details)),
            id=f"step-{number}",
            tabindex=-1,
        )

    def _rest(self, number: str, lines: list[Line]) -> Content:
        return self._more("Show all of it", step=number) if any(x.omits for x in lines) else None

    def _items(self, step: Step) -> Content:
        """Return the items of a loop, those in trouble first."""
        if not step.items:
            return None
        items = sorted(step.items, key=lambda item: item.status not in TROUBLED)
        shown = items if self.screen.full else items[:MOST_STEPS]
        values = self._cards.item_values(step)
        entries = [
            tag(
                "li",
                tag("code", i.step_id),
                badge(str(i.status)),
                tag("div", self.outcome(i, values)),
            )
            for i in shown
        ]
        heading = f"{len(shown):,} of " * (len(shown) < len(items)) + counted(len(items), "item")
        rest = len(shown) < len(items) and self._more("Show all", step=self._number(step))
        is_open = items[0].status in ("failed", "unknown")
        content = [tag("summary", heading), tag("ul items", entries), rest or None]
        return tag("details", content, open=is_open, id=f"items-{self._number(step)}")

    def outcome(self, item: Step, values: list[Any] | None) -> Html:
        """Return what came of a step, or of an item with its value among those of its loop."""
        said = [("item: ", "", value) for value in (values or [])[item.order : item.order + 1]]
        if item.result is not None:
            said.append(("result: ", "note", self._cards.result(item)))
        if item.error:
            said.append(("last error: ", "bad", self._masker(item.error)))
        return rows(
            line
            for label, tone, value in said
            for line in value_lines(Line(label=label, tone=tone), value, whole=self.screen.full)
        )

    def _number(self, step: Step) -> str:
        return str(self._cards.numbers[step.step_id])

    def place(self, step: Step) -> str:
        """Return the address of a step, which a large plan may not show."""
        number = self._number(step)
        return self._link(steps=number) if self._link and self.is_large else f"#step-{number}"

    def _more(self, text: str, **view: object) -> Html:
        return tag("a more", text, href=self._link(**view)) if self._link else Html()

    # What came before, and what came of it

    def revision(self) -> Content:
        old = previous_revision(self._plan) if self.screen.steps else None
        if old is None:
            return None
        _, _, *lines, total = diff_lines(old, self._plan, compare(old, self._plan))
        is_news = self._plan.status == "pending" and len(lines) <= 3 * _MOST_ROWS
        difference = tag("div diff", rows(lines[1:-1]))
        content = tag("details panel", tag("summary", total.text), difference, open=is_news)
        return section("revision", f"Changed since revision {old.revision}", content)

    def files(self, start: int = 0, step_id: str | None = None) -> Content:
        """Return the changes that the workspace recorded, or only those of one step."""
        if not (workspace := self.workspace):
            return None
        try:
            changes = [c for c in workspace.changes(self._plan) if step_id in (None, c["step_id"])]
            shown = changes if self.screen.full else changes[start : start + _MOST_ROWS]
            parts = list(map(self._file, shown, workspace.patches(self._plan, shown, self._masker)))
        except Refusal as refusal:
            changes, parts = [], [rows([Line(refusal.verdict.cause, tone="warning")])]
        if (rest := len(changes) - start - len(parts)) > 0:
            parts.append(tag("p note", f"{counted(rest, 'more change')} not shown."))
            parts.append(self._more("More changes", files=0 if step_id else start + _MOST_ROWS))
        return section("files", "File changes", parts) if parts and not step_id else parts

    def _file(self, change: dict[str, Any], patch: list[str]) -> Html:
        shown = patch if self.screen.full else patch[:_MOST_DIFF_LINES]
        lines = [
            Line(row[1:], label=row[0], tone=_DIFF_TONES[row[0]], code=True)
            if row[0] in _DIFF_TONES
            else Line(self._masker(row), tone="note")
            for row in shown
        ]
        if hidden := len(patch) - len(shown):
            lines.append(Line(f"{counted(hidden, 'more line')} not shown", tone="note"))
        notes = [f"step {change['step_id']}" if change["step_id"] else "not by this plan"]
        notes += ["cannot be restored"] * (not change.get("covered", True))
        path = tag("code", self._masker(change["path"]))
        head = tag("summary", badge(change["change"]), " ", path, " ", tag("i", ", ".join(notes)))
        is_open = len(patch) <= _MOST_ROWS and change["change"] != "deleted"
        return tag("details panel", head, tag("div diff patch", rows(lines)), open=is_open)

    def history(self, end: int | None = None) -> Html:
        """Return the events up to the one with this number, the latest first."""
        events = self._plan.history
        end = len(events) if end is None else min(end, len(events))
        start = 0 if self.screen.full else max(0, end - _MOST_ROWS)
        entries = []
        for event in reversed(events[start:end]):
            shown = self._masker.record({k: v for k, v in event.items() if k not in _UNSHOWN})
            entries.append(tag("li", rows(event_lines(shown, end, self.screen.full))))
        rest = tag("p note", f"{counted(start, 'earlier event')} not shown.")
        more = [rest, self._more("Earlier events", events=start)] if start else None
        return section("history", "History", joined(tag("ol history panel", entries), more))
