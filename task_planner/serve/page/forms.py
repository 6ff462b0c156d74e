"""The buttons and forms with which a person decides. The core says which of them apply."""

from collections.abc import Iterator

from ...errors import Refusal
from ...lifecycle.approval import require_approvable
from ...lifecycle.assessment import Assessment
from ...lifecycle.statuses import ALLOWED
from ...lifecycle.survivors import survivors
from ...plan.calls import Call, call_of, each_call
from ...render.html import Sheet
from ...render.lines import Line, counted
from ...render.markup import Content, Html, rows, section, tag
from ...render.screen import time_text
from .desk import Desk

_EXPIRIES = {"": "never", "3600": "in an hour", "86400": "in a day", "604800": "in a week"}
_MOST_QUESTIONS = 20


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].removesuffix(".") + "."


def decisions(desk: Desk, sheet: Sheet) -> Html:
    """Return the bar with the totals and the buttons, and a dialog for each button."""
    plan, name = sheet.screen.plan, desk.person.name
    if obstacle := desk.obstacle(plan):
        return _bar(sheet, f"{obstacle}; start serve with --key-file", [])
    offers = []
    if plan.status == "running" or plan.status in ALLOWED["cancel"]:
        text = "This ends the plan for good. It can still be rolled back."
        text = "Steps in flight finish, and no other starts. " * (plan.status == "running") + text
        fields = [tag("p", text), _field("Reason", "reason")]
        offers.append(_offer("cancel", "Cancel plan", "danger", name, fields))
    if plan.status in ALLOWED["reject"]:
        text = (
            "This voids all approvals. The plan waits until it is revised, or approved after all."
        )
        fields = [tag("p", text), _field("Comment", "comment")]
        offers.append(_offer("reject", "Reject", "danger", name, fields))
    hindrance = _hindrance(desk, sheet)
    if hindrance is None:
        offers.append(_offer("approve", "Approve", "primary", name, _approval(desk, sheet)))
    return _bar(sheet, hindrance, offers)


def _bar(sheet: Sheet, hindrance: str | None, offers: Content) -> Html:
    why = tag("p why", sentence(hindrance)) if hindrance else None
    return tag("footer bar", tag("div", sheet.totals(), why), tag("div buttons", offers))


def _hindrance(desk: Desk, sheet: Sheet) -> str | None:
    """Return None if an approval is wanted and can be given, and else why not, if that is news."""
    plan, outlook = sheet.screen.plan, sheet.screen.outlook
    context = desk.context_for(plan)
    if plan.status == "running" or not outlook.tally.objection:
        return ""
    try:  # with any key, so that the lack of one is told only where nothing else is in the way
        require_approvable(Assessment(context, plan), context.standing(plan), ssh_key="")
    except Refusal as refusal:
        is_told = plan.status not in ALLOWED["approve"] or outlook.needs == "revision"
        return (
            ""
            if is_told
            else f"it cannot be approved: {sheet.screen.masker(refusal.verdict.cause)}"
        )
    if context.validator.policy.allowed_signers and not desk.person.ssh_key:
        return (
            "it cannot be approved here: the policy wants a signature; start serve with --ssh-key"
        )
    return None


def _approval(desk: Desk, sheet: Sheet) -> Content:
    key, choices = desk.person.ssh_key, [tag("option", t, value=v) for v, t in _EXPIRIES.items()]
    return [
        tag("p", tag("b", sheet.title)),
        sheet.totals(),
        tag("p note", "You approve it as it is shown here, and accept its warnings."),
        tag("p note", "The approval is signed with ", tag("code", key), ".") if key else None,
        tag("label", "The approval expires", tag("select", choices, name="expires_in")),
        hidden(seen=sheet.screen.report.digest),
    ]


def _offer(action: str, label: str, kind: str, name: str, fields: Content) -> Content:
    buttons = [
        tag("button", "Back", type="button", data_closes=""),
        tag(f"button {kind}", f"{label} as {name}"),
    ]
    form = _form(action, tag("h2", label), fields, buttons=buttons)
    opener = tag(
        "button primary" if kind == "primary" else "button",
        label,
        data_opens=action,
        id=f"to-{action}",
    )
    return [opener, tag("dialog", form, id=action, aria_label=label)]


def _form(action: str, *content: Content, buttons: Content) -> Html:
    problem = tag("p problem", role="alert")
    return tag("form", *content, problem, tag("div buttons", buttons), data_action=action)


def _field(label: str, name: str, **more: object) -> Html:
    return tag("label", label, tag("textarea", name=name, **{"id": name, **more}))


def hidden(**values: object) -> Content:
    return [tag("input", type="hidden", name=name, value=value) for name, value in values.items()]


def search(name: str, label: str, value: str = "") -> Html:
    said = {"id": name, "name": name, "placeholder": label, "aria_label": label}
    return tag("input", type="search", value=value, **said)


def questions(desk: Desk, sheet: Sheet) -> Content:
    """Return a form for each step whose outcome a person can settle, with the evidence."""
    plan = sheet.screen.plan
    if plan.status not in ALLOWED["resolve"] or desk.obstacle(plan):
        return None
    calls = each_call(list(map(call_of, sheet.screen.steps)))
    waiting = [c.latest() for c in calls if c.state.status == "unknown" or c.latest().is_held]
    shown = waiting[:_MOST_QUESTIONS]
    running = survivors(plan, [call.state for call in shown])
    forms = [_question(sheet, call, running.get(call.step_id)) for call in shown]
    if rest := len(waiting) - len(shown):
        forms.append(tag("p note", f"After these, {counted(rest, 'more step')} to resolve."))
    return section("questions", "To resolve", forms) if forms else None


def _question(sheet: Sheet, call: Call, processes: list[int] | None) -> Html:
    hint = "Its result as JSON, if it took effect and later steps need it"
    result = _field(hint, "result", rows=1, id=f"result-{call.step_id}")
    form = _form(
        "resolve",
        tag("h3", "Did ", tag("a", call.name, href=sheet.place(call.step)), " take effect?"),
        _evidence(sheet, call, processes),
        None if call.undo or call.step.secret else result,
        hidden(step=call.step_id, seq=len(sheet.screen.plan.history)),
        buttons=[
            tag("button", "No, it may run again", name="done", value="no"),
            tag("button", "Yes, it took effect", name="done", value="yes"),
        ],
    )
    return tag("div panel question", form)


def _evidence(sheet: Sheet, call: Call, processes: list[int] | None) -> Iterator[Content]:
    cards = sheet.screen.cards
    yield rows(cards.call_lines(call.step, undo=call.undo))
    if call.state.started_at and not call.undo:
        yield rows([Line(time_text(call.state.started_at), label="started: ")])
    yield sheet.outcome(call.state, cards.item_values(call.step) if call.is_item else None)
    if processes:
        text = f"Its command still runs (process {processes[0]}), so it may yet take effect."
        yield rows([Line(text, tone="bad")])
    if sheet.workspace:
        yield sheet.files(step_id=call.step_id) or tag("p note", "It changed no file.")
    else:
        yield tag("p note", "It ran in no workspace, so changes to files were not recorded.")
