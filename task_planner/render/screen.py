"""The review screen: what it says of the plan as a whole, and which steps it shows."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from ..base.credentials import mask_parameters
from ..base.masking import Masker
from ..base.text import listing
from ..lifecycle.context import Context
from ..lifecycle.needs import Outlook
from ..lifecycle.tally import EDITED, NO_APPROVAL, UNSIGNED, Vote, has_passed
from ..plan.events import Standing
from ..plan.items import with_items
from ..plan.masking import masked_inputs, masker_of
from ..plan.plan import TaskPlan, has_progress
from ..plan.step import Step, StepStatus, is_done
from ..safety.findings import Report
from .lines import Line, counted
from .reach import total_lines
from .steps import TROUBLED, StepCards, finding_lines
from .values import fits, name_text, prose_lines, value_lines

MOST_STEPS = 100  # a longer plan leads with its risky steps
_MOST_CALM_STEPS = 20
_SHORTEST_RUN = 6
_EFFECTS = {
    "destroy": ("destroys", "destroy"),
    "write": ("writes", "write"),
    "read": ("only reads", "only read"),
    "unknown": ("not understood", "not understood"),
}


class Screen:
    """The parts of the screen, which text and Markdown lay out in their own ways."""

    def __init__(
        self,
        plan: TaskPlan,
        report: Report,
        *,
        full: bool = False,
        context: Context | None = None,
        outlook: Outlook | None = None,
    ) -> None:
        self.plan = plan
        self.report = report
        self.full = full
        self.context = context
        self.outlook = outlook or Outlook()
        # Steps that were edited into something else than steps have no effects, only findings.
        self.steps = plan.steps if report.effects else []
        self.masker = masker_of(plan)
        self.cards = StepCards(plan, self.steps, report, self.masker, full, context)

    def lines(self) -> list[Line]:
        return [*self.body(), Line(), *self.totals()]

    def body(self) -> list[Line]:
        lines = self.header()
        for heading, steps in self.sections():
            lines += [Line(), Line(heading, tone="title", omits=not steps)] if heading else [Line()]
            lines += [line for card in self.cards_of(steps) for line in card]
        return lines

    def cards_of(self, steps: list[Step]) -> Iterator[list[Line]]:
        """Yield the lines of each step, or of each long run of like steps without a finding."""
        for likeness, group in groupby(steps, self.cards.likeness):
            run = list(group)
            if likeness and len(run) >= _SHORTEST_RUN:
                yield self.cards.group_lines(run)
            else:
                yield from map(self.cards.lines, run)

    def header(self) -> list[Line]:
        lines = [title_line(self.plan, self.masker)]
        if description := self.masker(str(self.plan.description)):
            lines += prose_lines(Line(label="# ", tone="note"), description, whole=self.full)
        lines += standing_lines(self.plan, self.outlook)
        if self.context and self.context.workspace:
            lines.append(Line(self.context.workspace.root, label="Workspace: ", code=True))
        lines += self._input_lines() if self.steps else []
        for finding in self.report.findings:
            if finding.step_id not in self.report.effects:
                lines += finding_lines(finding, 0)
        return lines

    def _input_lines(self) -> Iterator[Line]:
        values = mask_parameters(Standing(self.plan.history).inputs or {})
        for name, schema in masked_inputs(self.plan, self.masker).items():
            yield from value_lines(Line(f"{name}, which must meet ", label="Input: "), schema)
            if name in values:
                yield from value_lines(Line(f"{name}=", 2, "in this run: "), values[name])

    def sections(self) -> Iterator[tuple[str, list[Step]]]:
        """Yield each heading with its steps. A risky step is never left out."""
        if len(self.steps) <= MOST_STEPS:
            if self.steps:
                yield "", self.steps
            return
        risky = sorted(filter(self._risk, self.steps), key=self._risk, reverse=True)
        calm = [step for step in self.steps if not self._risk(step)]
        if risky:
            yield f"{counted(len(risky), 'risky step')}, the worst first:", risky
        most = len(calm) if self.full else _MOST_CALM_STEPS
        calm.sort(key=self._calmness)
        if shown := sorted(calm[:most], key=lambda step: self.cards.numbers[step.step_id]):
            yield f"{counted(len(shown), 'step')} without a warning:", shown
        if hidden := calm[most:]:
            kinds = Counter((name_text(s.action), self.report.effects[s.step_id]) for s in hidden)
            names = [f"{n:,} {action} ({effect})" for (action, effect), n in kinds.most_common()]
            yield f"{counted(len(hidden), 'more step')} not shown: {listing(names)}", []

    def _risk(self, step: Step) -> int:
        if self.cards.severity(step) == "error" or step.status in TROUBLED:
            return 3
        if self.report.effects[step.step_id] == "destroy":
            return 2
        return int(self.cards.severity(step) == "warning")

    def _calmness(self, step: Step) -> tuple[bool, int]:
        effect = self.report.effects[step.step_id]
        return is_done(step), ("unknown", "write", "read").index(effect)

    def totals(self) -> list[Line]:
        effects: Counter[str] = Counter(self.report.effects.values())
        parts = [
            counted(effects[name], *words) for name, words in _EFFECTS.items() if effects[name]
        ]
        final = [step.step_id for step in self.steps if self.cards.is_final(step)]
        reaches = list(filter(None, map(self.cards.reach_of, self.steps)))
        text = counted(len(self.plan.steps), "step") + (f": {', '.join(parts)}" if parts else "")
        if self.report.reach and effects.keys() - {"read"}:
            text += (
                f"; {self.cards.named(final)} cannot be wholly undone"
                if final
                else "; all can be undone"
            )
        elif final:
            text += f"; {len(final):,} cannot be undone"
        lines = [Line(text + ".", tone="title"), *total_lines(reaches)]
        if self.steps and has_progress(self.plan):
            lines.append(progress_line(self.plan))
        for severity in ("warning", "error"):
            if found := [f for f in self.report.findings if f.severity == severity]:
                places = self.cards.named([f.step_id for f in found if f.step_id])
                text = counted(len(found), severity) + (f", in {places}." if places else ".")
                text += " The plan is invalid, and cannot run." if severity == "error" else ""
                lines.append(Line(text, tone=severity))
        return lines


def version_of(plan: TaskPlan) -> str:
    checksum = str(plan.checksum)[:8] if plan.verify_integrity() else "BROKEN CHECKSUM"
    return f"revision {plan.revision}, {checksum}"


def title_line(plan: TaskPlan, masker: Masker) -> Line:
    title = masker(str(plan.title))
    if len(title) > 200:
        title = f"{title[:200]}... ({counted(len(title) - 200, 'more character')})"
    return Line(title, right=version_of(plan), tone="title")


def standing_lines(plan: TaskPlan, outlook: Outlook) -> list[Line]:
    """Return the status and who has approved, on one line if that fits, and what the plan needs."""
    head, texts = Line(str(plan.status), label="Status: "), standing_texts(plan, outlook)
    if fits(head, joined := "; ".join([head.text, *texts])):
        lines = [head._replace(text=joined)]
    else:
        lines = [head, *(Line(text, 2) for text in texts)]
    if outlook.needs and outlook.reason not in (NO_APPROVAL.cause, EDITED.cause, UNSIGNED.cause):
        lines.append(Line(f"needs {outlook.needs}: {outlook.reason}", 2))
    return lines


def standing_texts(plan: TaskPlan, outlook: Outlook) -> list[str]:
    standing, tally = Standing(plan.history), outlook.tally
    parts = list(map(_vote_text, tally.votes + tally.expired))
    if tally.objection == EDITED:
        parts.append("its approval is void, since the plan was edited")
    elif tally.objection == UNSIGNED:
        parts.append("its approval is void, since it is not signed with this key")
    elif not (tally.votes or tally.expired or standing.pause or standing.rejection):
        parts.append("not approved")
    if standing.pause:
        parts.append(f"paused before step {standing.pause.get('step_id')}, for a new approval")
    if standing.rolling_back and plan.status != "rolled_back":
        parts.append("a rollback has begun")
    if standing.left_behind:
        parts.append(f"replaced steps that may have had effect: {listing(standing.left_behind)}")
    return parts


def _vote_text(vote: Vote) -> str:
    kind = "signed approval" if vote.is_verified else "approval"
    text = f"{kind} by {name_text(vote.name)} at {time_text(vote.at)}"
    if expiry := vote.expiry:
        text += (
            f", {'EXPIRED' if has_passed(expiry) else 'expires'} {time_text(expiry.isoformat())}"
        )
    return text


def progress_line(plan: TaskPlan) -> Line:
    counts = Counter(str(step.status) for step in with_items(plan.steps))
    total = counts.total()
    done = f"{counts.pop('completed', 0):,} of {total:,} completed"
    rest = [f"{counts[status]:,} {status}" for status in StepStatus if counts[status]]
    return Line(", ".join([done, *rest]) + ".", label="Progress: ")


def time_text(moment: str) -> str:
    """Shorten a time in UTC to its seconds. Any other text stays as it is."""
    return f"{moment[:19].replace('T', ' ')} UTC" if moment.endswith("+00:00") else moment
