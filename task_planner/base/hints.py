"""The names of `typing` that the check of a call uses, without the loading of that module.

A hook starts anew for each call, and `typing` would take a fifth of its time. A type checker sees
the real names. At run time they do only what this package asks of them.
"""

__all__ = ["TYPE_CHECKING", "Any", "Literal", "NamedTuple", "cast", "get_args"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal, NamedTuple, cast, get_args
else:
    from collections import namedtuple
    from types import GenericAlias

    Any = object

    class Literal:
        __class_getitem__ = classmethod(GenericAlias)

    def get_args(alias):
        return alias.__args__

    def cast(kind, value):
        return value

    class _Fields(type):
        def __new__(cls, name, bases, namespace):
            if not bases:
                return super().__new__(cls, name, bases, namespace)
            fields = type(name, (), namespace).__annotations__
            defaults = [namespace.pop(field) for field in fields if field in namespace]
            base = namedtuple(name, fields, defaults=defaults)
            return type(name, (base,), {**namespace, "__slots__": ()})

    class NamedTuple(metaclass=_Fields):
        pass
