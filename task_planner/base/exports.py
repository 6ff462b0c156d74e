"""A package's public names, each imported at its first use."""

from collections.abc import Callable
from importlib import import_module


def on_first_use(namespace: dict[str, object], homes: dict[str, str]) -> Callable[[str], object]:
    """Return a package's `__getattr__`. `homes` maps a relative module to the names that it has."""
    package = str(namespace["__name__"])
    modules = {name: module for module, names in homes.items() for name in names.split()}
    namespace["__dir__"] = lambda: sorted({*namespace, *modules})

    def load(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        namespace[name] = getattr(import_module(modules[name], package), name)
        return namespace[name]

    return load
