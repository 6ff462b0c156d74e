"""The command `hook`, where it installs itself or was not given in its plainest form."""

from ..base.places import require_wing
from ..errors import Refusal
from ..render.lines import Line
from . import exits
from .invocation import Invocation


def hook(call: Invocation) -> int:
    require_wing("serve/hook")
    from ..serve.hook import installing, process
    from ..serve.hook.agents import AGENTS
    from ..serve.hook.options import Options

    given = call.arguments
    if given.agent not in AGENTS:
        raise Refusal("usage", f"--agent takes one of {', '.join(AGENTS)}")
    if given.excluded and given.root is None:
        raise Refusal("usage", "--workspace-exclude goes with --workspace")
    if given.install and given.uninstall:
        raise Refusal("usage", "pass either --install or --uninstall")
    options = Options(given.agent, given.root, given.excluded, given.policy, given.allow_reads)
    if given.install:
        path, changed = installing.install(options, given.install)
        said = "Installed the hook in {}." if changed else "The hook is already in {}."
        note = AGENTS[given.agent].note
    elif given.uninstall:
        path, changed = installing.uninstall(given.agent, given.uninstall)
        said, note = "Took the hook out of {}." if changed else "The hook is not in {}.", ""
    else:
        return process.run(options)
    lines = [Line(text) for text in (said.format(path), note) if text]
    call.console.report({"success": True, "path": path, "changed": changed}, lines)
    return exits.SUCCESS
