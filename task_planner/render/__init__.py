"""Showing plans: the review screen, as text, Markdown or HTML, and the difference between two."""

from ..base.text import brief
from ..errors import PlanFormatError, did_you_mean
from ..lifecycle.context import Context
from ..lifecycle.needs import Outlook
from ..plan.plan import TaskPlan
from ..safety.findings import Report
from .diff import compare, diff_lines
from .lines import Page
from .markdown import as_markdown
from .screen import Screen

__all__ = ["diff_plans", "render_plan"]

_FORMATS = ("text", "markdown", "html")


def render_plan(
    plan: TaskPlan,
    report: Report,
    format: str = "text",
    width: int | None = None,
    context: Context | None = None,
    outlook: Outlook | None = None,
) -> str:
    """Return the review screen. Raises `PlanFormatError` for a format that is not known.

    Long data and the calm steps of a large plan are counted. A command is always whole.
    """
    if format not in _FORMATS:
        hint = did_you_mean(format, _FORMATS)
        raise PlanFormatError(
            f'format must be "text", "markdown" or "html", not {brief(format)}{hint}'
        )
    screen = Screen(plan, report, context=context, outlook=outlook)
    if format == "html":
        from .html import as_html

        return as_html(screen)
    return Page(width).format(screen.lines()) if format == "text" else as_markdown(screen)


def diff_plans(old: TaskPlan, new: TaskPlan) -> str:
    """Return how the intent of two plans differs. A change to a masked value is named too."""
    return Page().format(diff_lines(old, new, compare(old, new)))
