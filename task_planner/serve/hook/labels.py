"""Text about a call that is fit to show and to keep: it holds none of the call's credentials."""

from ...base.hints import Any
from . import agents
from .events import Event

_WIDTH = 200
_MOST_READ = 20_000  # characters of a command; its label shows only the start


def masked(text: str, parameters: dict[str, Any]) -> str:
    """Hide what looks like a credential, and what `parameters` name as one, even if cut short."""
    from ...base.credentials import credentials_in

    if not credentials_in({"text": text, "call": parameters}):
        return text
    from ...base.masking import Masker  # late: it is slow to load

    return str(Masker().learn(parameters)(text))


def label(event: Event) -> str:
    """Return the tool's name with its command or its file. What it writes is never a part."""
    parameters = event.parameters
    named = (parameters.get(name) for name in agents.WRITING_FIELDS)
    subject = event.command or next((each for each in named if isinstance(each, str)), "")
    if subject.lstrip().startswith("*** Begin Patch"):
        orders = (line.partition(" File: ") for line in subject.splitlines())
        subject = ", ".join(path for order, _, path in orders if path and order[:4] == "*** ")
    subject = subject[:_MOST_READ].strip()
    first, more, _ = masked(subject, {"command": subject}).partition("\n")
    cut = " ..." if more or len(first) > _WIDTH else ""
    return f"{event.tool}: {first[:_WIDTH]}{cut}" if first else event.tool
