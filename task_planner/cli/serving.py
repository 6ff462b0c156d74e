"""The command that opens the review page."""

from contextlib import suppress

from ..base.places import require_wing
from . import exits
from .invocation import Invocation


def serve(call: Invocation) -> int:
    require_wing("serve/page")
    from ..serve.page.desk import Desk, Person
    from ..serve.page.site import open_page

    given = call.arguments
    desk = Desk(call.context, given.folder, Person(call.person, given.ssh_key), call.context_for)
    with open_page(desk, given.port) as door:
        call.console.out.write(door.address + "\n")
        call.console.err.say(f"Whoever has this address decides as {call.person}. Ctrl-C stops it.")
        with suppress(KeyboardInterrupt):
            door.serve_forever()
    return exits.SUCCESS
