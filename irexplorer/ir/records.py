"""Frozen dataclasses that are quick to declare.

`dataclass` writes and compiles each method of each class anew. For the hundred types and attributes that
every compilation imports, that takes as long as all the passes over a small program. A record gets its
comparison, hash and `repr` from the closures here instead, and is otherwise an ordinary dataclass.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

ClassT = TypeVar("ClassT", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: ClassT) -> ClassT:
    """Like `@dataclass(frozen=True)`: two records are equal if their classes and fields are."""
    unique_record(cls)
    names = [each.name for each in fields(cls) if each.compare]
    values: Callable[[Any], object] = attrgetter(*names) if names else type

    def equals(self: object, other: object) -> Any:
        return values(self) == values(other) if type(self) is type(other) else NotImplemented

    _supply(cls, __eq__=equals, __hash__=lambda self: hash(values(self)))
    return cls


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def unique_record(cls: ClassT) -> ClassT:
    """Like `@dataclass(frozen=True, eq=False)`: each is equal only to itself, as interned types are."""
    dataclass(frozen=True, eq=False, repr=False)(cls)
    _supply(cls, __repr__=_describe)
    return cls


def _supply(cls: type, **methods: Callable[..., object]) -> None:
    for name, method in methods.items():
        if vars(cls).get(name) is None:
            setattr(cls, name, method)


def _describe(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
