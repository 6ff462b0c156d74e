"""A vendored copy may lack a wing, which only the commands that need it should notice."""

from importlib.util import find_spec

from ..errors import Refusal


def require_wing(wing: str, command: str) -> None:
    package = __name__.rsplit(".", 2)[0]
    spec = find_spec(f"{package}.{wing}")
    if spec is None or spec.origin is None:  # a folder with only its caches left has no origin
        raise Refusal("usage", f"{command} needs the folder {wing}, which this {package} lacks")
