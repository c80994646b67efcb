"""What the executables of `flow` and `stream` have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irexplorer.dialects.interfaces import FunctionLike, Yielding
from irexplorer.ir import (
    Body,
    IsolatedFromAbove,
    Module,
    NoTerminator,
    Op,
    Parser,
    Printer,
    Region,
    SymbolRef,
    Symbols,
    SymbolTable,
    Value,
    VisibleSymbol,
    check_types,
    directive,
    index,
    single_block,
    symbols_in,
)


def count_directive(keyword: str) -> None:
    """Declare `custom<keyword>`: an optional region that gives the number of workgroups along three axes."""

    def parse(parser: Parser) -> Sequence[Any]:
        if not parser.accept(keyword):
            return [[]]
        arguments = parser.enclosed("()", parser.argument)
        parser.expect("->", "(", "index", ",", "index", ",", "index", ")")
        return [parser.region(arguments)]

    def write(out: Printer, region: Region) -> None:
        if region.blocks:
            out.write(f" {keyword}({out.arguments(region.arguments)}) -> (index, index, index) ")
            out.region(region, arguments=False)

    directive(keyword, parse, write)


count_directive("workgroups")


class ExportLike(VisibleSymbol):
    """Names a kernel of the executable. `workgroups` turns a workload into the number of workgroups."""

    traits = frozenset({IsolatedFromAbove})
    workgroups: Body
    syntax = "visibility symbol($sym_name)custom<workgroups>($workgroups) attr-dict-with-keyword"

    @property
    def function(self) -> FunctionLike | None:
        """The kernel's code: the function of the same name in the executable's module."""
        inner = self.parent.module if isinstance(self.parent, ExecutableLike) else None
        found = symbols_in(inner).get(self.sym_name) if inner else None
        return found if isinstance(found, FunctionLike) else None

    def verify(self) -> None:
        if not isinstance(self.parent, ExecutableLike):
            raise self.error("an export belongs in an executable")
        if self.parent.module and not (self.function and self.function.body.blocks):
            raise self.error(f"the executable defines no function {self.reference} to export")
        if self.workgroups.blocks:
            counts = single_block(self, self.workgroups, Yielding).terminator.operands
            check_types(self, counts, [index] * 3, "the workgroup counts")


class ExecutableLike(VisibleSymbol):
    """Holds exports, and a module with their code."""

    traits = frozenset({IsolatedFromAbove, NoTerminator, SymbolTable})
    body: Body
    syntax = "visibility symbol($sym_name) attr-dict-with-keyword $body"

    @property
    def exports(self) -> list[ExportLike]:
        """Its kernels, in the order written."""
        return [op for op in self.children() if isinstance(op, ExportLike)]

    @property
    def module(self) -> Module | None:
        """The module that has the kernels' code."""
        return next((op for op in self.children() if isinstance(op, Module)), None)


def check_entry_point(site: Op, symbols: Symbols, entry_point: SymbolRef, workload: Sequence[Value]) -> Op:
    """The export that a dispatch names, which must exist and take this workload."""
    export = symbols.require(site, entry_point, VisibleSymbol, "kernel")
    if isinstance(export, ExportLike) and export.workgroups.blocks:
        check_types(site, workload, export.workgroups.arguments, f"the workload of {entry_point}")
    return export
