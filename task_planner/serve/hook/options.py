"""The hook's options, and a reading of them that spares a call the loading of argparse."""

from collections.abc import Sequence

from ...base.hints import NamedTuple
from .agents import AGENTS


class Options(NamedTuple):
    agent: str
    workspace: str | None = None  # "" for the folder that the agent works in
    workspace_exclude: Sequence[str] = ()
    policy: str | None = None
    allow_reads: bool = False

    def words(self) -> list[str]:
        """Return the arguments that `read_options` takes for these options."""
        words = ["--agent", self.agent, *["--allow-reads"] * self.allow_reads]
        for name, value in (("--workspace", self.workspace), ("--policy", self.policy)):
            words += [name, value] if value else []
        return words + [f"--workspace-exclude={glob}" for glob in self.workspace_exclude]


def read_options(words: Sequence[str]) -> Options | None:
    """Return None for help, a mistake or an installation, which are for the command line."""
    values: dict[str, list[str]] = {}
    for word in words:
        if word.startswith("-"):
            name, equals, value = word.partition("=")
            latest = values.setdefault(name, [])
            latest.append(value)
            takes_one = not equals
        elif values and takes_one:
            latest[-1], takes_one = word, False
        else:
            return None
    (*_, workspace), (*_, policy) = (values.pop(n, [None]) for n in ("--workspace", "--policy"))
    agent, reads = values.pop("--agent", [""])[-1], values.pop("--allow-reads", [])
    excluded = values.pop("--workspace-exclude", [])
    is_odd = values or any(reads) or policy == "" or (excluded and workspace is None)
    if is_odd or agent not in AGENTS:
        return None
    return Options(agent, workspace, excluded, policy, bool(reads))
