"""Symbols: ops such as functions and globals that others refer to by name, and the module that holds them."""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterable, Iterator
from typing import Any

from irexplorer.errors import did_you_mean
from irexplorer.ir.attributes import Attribute, Dictionary, SymbolRef
from irexplorer.ir.core import Block, KindT, Op
from irexplorer.ir.dialect import Dialect
from irexplorer.ir.fields import Attr, Body, attribute
from irexplorer.ir.traits import IsolatedFromAbove, NoTerminator, SymbolTable

builtin = Dialect("builtin")


class Symbol(Op):
    """An op with a name. A private one may be removed once nothing refers to it."""

    sym_name: Attr[str]

    @property
    def is_public(self) -> bool:
        return bool(self.attributes.get("sym_visibility", "public") == "public")

    @property
    def reference(self) -> SymbolRef:
        return SymbolRef.to(self.sym_name)


class VisibleSymbol(Symbol):
    """A symbol that says whether it is public."""

    sym_visibility: Attr[str] = attribute("public")


class SymbolUser(Op):
    """An op that must agree with the symbols that it names."""

    def verify_symbols(self, symbols: Symbols) -> None:
        """Raise a `Diagnostic` if it does not. Runs once every op has passed its own checks."""


@builtin.op("module", traits=[IsolatedFromAbove, NoTerminator, SymbolTable])
class Module(Op):
    """A whole program: its functions, globals and executables."""

    body: Body
    sym_name: Attr[str | None]
    syntax = "{? symbol($sym_name)?} attr-dict-with-keyword $body"
    default_dialect = "builtin"

    @staticmethod
    def empty() -> Module:
        return Module(Block())


def symbols_in(table: Op) -> dict[str, Op]:
    """The named ops directly inside a symbol table."""
    return {op.attributes["sym_name"]: op for op in table.children() if "sym_name" in op.attributes}


class Symbols:
    """Looks symbols up, reading each table once. Make a new one after adding or removing symbols."""

    def __init__(self) -> None:
        self._tables: dict[Op, dict[str, Op]] = {}

    def find(self, user: Op, reference: SymbolRef) -> Op | None:
        """What a reference means at `user`: its root is sought in the tables around it, innermost first."""
        for outer in user.ancestors():
            if SymbolTable in outer.traits and reference.root in self._table(outer):
                found: Op | None = outer
                for name in reference.path:
                    found = found and self._table(found).get(name)
                return found
        return None

    def require(self, user: Op, reference: SymbolRef, kind: type[KindT], noun: str) -> KindT:
        """The symbol, or an error at `user` if there is no such `noun`."""
        found = self.find(user, reference)
        if not isinstance(found, kind):
            tables = [outer for outer in user.ancestors() if SymbolTable in outer.traits]
            known = [f"@{name}" for table in tables for name in self._table(table)]
            remedy = None if found else did_you_mean(str(reference), known)
            raise user.error(f"there is no {noun} named {reference}", remedy=remedy)
        return found

    def _table(self, op: Op) -> dict[str, Op]:
        if op not in self._tables:
            self._tables[op] = symbols_in(op)
        return self._tables[op]


def references_in(op: Op) -> Iterator[SymbolRef]:
    """The symbols that an op's own attributes name, however deeply."""
    for value in op.attributes.values():
        yield from _references(value)


def _references(value: Any) -> Iterator[SymbolRef]:
    parts: Iterable[Any] = ()
    if isinstance(value, SymbolRef):
        yield value
    elif isinstance(value, tuple):
        parts = value
    elif isinstance(value, Dictionary):
        parts = value.values()
    elif hasattr(value, "spelling") and isinstance(value, Attribute):
        parts = vars(value).values()
    for part in parts:
        yield from _references(part)


def unique_name(wanted: str, taken: Container[str]) -> str:
    """`wanted`, or else the first of `wanted_0`, `wanted_1`, ... that is free."""
    candidates = itertools.chain([wanted], (f"{wanted}_{suffix}" for suffix in itertools.count()))
    return next(name for name in candidates if name not in taken)
