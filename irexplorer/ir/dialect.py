"""Dialects: named families of ops, types and attributes, and the registry that the parser asks."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import TypeVar

from irexplorer.ir.attributes import Attribute
from irexplorer.ir.core import Op
from irexplorer.ir.fields import Bodies, Operands, Results, Schema
from irexplorer.ir.traits import Trait
from irexplorer.ir.types import Type

OpClass = TypeVar("OpClass", bound=type[Op])
TypeClass = TypeVar("TypeClass", bound=type[Type])
AttributeClass = TypeVar("AttributeClass", bound=type[Attribute])

_dialects: dict[str, Dialect] = {}
loaders: list[Callable[[str], None]] = []
"""Called with the name of a dialect that is not known yet, so that dialects load on first use."""


class Dialect:
    """Its methods are class decorators. Declaring a name again replaces it, so a cell can be run twice."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._ops: dict[str, type[Op]] = {}
        self.deferred: list[str] = []
        """Modules with ops that only text names. They load when an op is first looked up."""
        self.types: dict[str, type[Type]] = {}
        self.attributes: dict[str, type[Attribute]] = {}
        self.refusals: dict[str, tuple[str, str]] = {}
        _dialects[name] = self

    @property
    def ops(self) -> dict[str, type[Op]]:
        for module in self.deferred:
            import_module(module)
        self.deferred = []
        return self._ops

    def declares_another(self, kind: builtins.type[Op]) -> bool:
        """Whether the name of this op now belongs to another class."""
        return self._ops.get(kind.name, kind) is not kind

    def refuse(self, names: str, *, cause: str, remedy: str) -> None:
        """Tell the parser what to say about some ops, named with spaces between, that we will not have."""
        self.refusals |= {f"{self.name}.{name}": (cause, remedy) for name in names.split()}

    def op(self, name: str, traits: Iterable[Trait] = ()) -> Callable[[OpClass], OpClass]:
        def declare(cls: OpClass) -> OpClass:
            _complete(cls, f"{self.name}.{name}", traits)
            self._ops[cls.name] = cls
            return cls

        return declare

    def type(self, name: str) -> Callable[[TypeClass], TypeClass]:
        def declare(cls: TypeClass) -> TypeClass:
            cls.spelling = f"!{self.name}.{name}"
            self.types[cls.spelling] = cls
            return cls

        return declare

    def attribute(self, name: str) -> Callable[[AttributeClass], AttributeClass]:
        def declare(cls: AttributeClass) -> AttributeClass:
            cls.spelling = f"#{self.name}.{name}"
            self.attributes[cls.spelling] = cls
            return cls

        return declare


def _complete(cls: type[Op], name: str, traits: Iterable[Trait]) -> None:
    cls.name = name
    cls.traits = cls.traits.union(traits)
    cls.schema = Schema(cls)
    for field in cls.schema.fields.values():
        setattr(cls, field.name, field)


def dialect_of(name: str) -> Dialect | None:
    """The dialect that an op, `!type` or `#attribute` of this name would belong to."""
    prefix = name.lstrip("!#").partition(".")[0]
    if prefix not in _dialects:
        for load in loaders:
            load(prefix)
    return _dialects.get(prefix)


class UnregisteredOp(Op):
    """An op that no dialect declares. Nothing is assumed about it, so no pass removes or moves it."""

    inputs: Operands
    outputs: Results
    bodies: Bodies


@cache
def unregistered_op(name: str) -> type[Op]:
    return declare_apart(name, UnregisteredOp, UnregisteredOp.__doc__)


def declare_apart(name: str, base: type[Op], doc: str | None, traits: Iterable[Trait] = ()) -> type[Op]:
    """A class of op that belongs to no dialect, so the parser never finds it."""
    cls = type(name, (base,), {"__doc__": doc})
    _complete(cls, name, traits)
    return cls
