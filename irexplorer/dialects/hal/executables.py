"""Executables: kernels, in one variant for each target, until each variant becomes a binary."""

from __future__ import annotations

import math
from collections.abc import Sequence

from irexplorer.dialects.executables import count_directive
from irexplorer.dialects.hal.attributes import ExecutableTarget, PipelineLayout
from irexplorer.dialects.hal.types import DEVICE, hal
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import (
    Attr,
    Body,
    DenseElements,
    IsolatedFromAbove,
    Module,
    NoTerminator,
    Op,
    Operands,
    Parser,
    Pure,
    SymbolTable,
    Terminator,
    VisibleSymbol,
    attribute,
    check_types,
    directive,
    index,
    single_block,
    symbols_in,
)

_CONTAINER = [IsolatedFromAbove, NoTerminator, SymbolTable]


@hal.op("return", traits=[Terminator, Pure])
class Return(Op):
    """Give the results of a region."""

    values: Operands
    syntax = " attr-dict{? $values : type($values)?}"


def _parse_target(parser: Parser) -> Sequence[ExecutableTarget]:
    if parser.peek("<"):
        return [ExecutableTarget.parse(parser)]
    return [parser.checked(parser.attribute, ExecutableTarget, "a #hal.executable.target")]


count_directive("count")
directive("executable_target", _parse_target, lambda out, target: out.write(out.attribute(target)))


@hal.op("executable.export", traits=[IsolatedFromAbove])
class ExecutableExport(VisibleSymbol):
    """A kernel that the host can dispatch: the function of the same name in the inner module.

    `count` turns a device and the dispatch's workload into the number of workgroups along x, y and z.
    Without it, the workload is that number. The layout's last `executable_constants` constants come from the
    loaded executable, and not from the dispatch.
    """

    layout: Attr[PipelineLayout]
    ordinal: Attr[int | None]
    count: Body
    executable_constants: Attr[int | None]
    syntax = (
        "visibility symbol($sym_name){? ordinal($ordinal)?} layout($layout)custom<count>($count)"
        " attr-dict-with-keyword"
    )

    @property
    def thread_count(self) -> int:
        """How many threads each of its workgroups has."""
        return math.prod(map(int, self.attributes.get("workgroup_size", ())))

    @property
    def function(self) -> Op | None:
        """The kernel's code."""
        holder = self.parent
        inner = holder.module if isinstance(holder, KernelHolder) else None
        return symbols_in(inner).get(self.sym_name) if inner else None

    def require_function(self) -> FunctionLike:
        """The kernel's code, for a pass that cannot do without it."""
        if not isinstance(function := self.function, FunctionLike) or not function.body.blocks:
            raise self.error(
                f"there is no function for the kernel {self.reference}",
                remedy="give the export and its function the same name",
            )
        return function

    def verify(self) -> None:
        if not isinstance(self.parent, KernelHolder):
            raise self.error("an export belongs in a hal.executable.variant")
        if self.count.blocks:
            block = single_block(self, self.count, Return)
            check_types(self, block.arguments[:1], [DEVICE], "the first argument of count")
            check_types(self, block.terminator.operands, [index] * 3, "the workgroup counts")


class KernelHolder(VisibleSymbol):
    """Holds exports, and a module with their code."""

    body: Body

    @property
    def exports(self) -> list[ExecutableExport]:
        """Its kernels, in the order written."""
        return [op for op in self.children() if isinstance(op, ExecutableExport)]

    @property
    def module(self) -> Module | None:
        """The module that has the kernels' code."""
        return next((op for op in self.children() if isinstance(op, Module)), None)


@hal.op("executable.source", traits=_CONTAINER)
class ExecutableSource(KernelHolder):
    """Kernels written by hand against a fixed layout, not yet given to any target."""

    syntax = "visibility symbol($sym_name) attr-dict-with-keyword $body"


@hal.op("executable.variant", traits=_CONTAINER)
class ExecutableVariant(KernelHolder):
    """An executable's kernels, on their way to being compiled for one target."""

    target: Attr[ExecutableTarget]
    syntax = (
        "visibility symbol($sym_name) target(custom<executable_target>($target)) attr-dict-with-keyword $body"
    )

    @property
    def binary_format(self) -> str:
        """The format that a device must be able to load."""
        return self.target.binary_format


@hal.op("executable.binary")
class ExecutableBinary(VisibleSymbol):
    """What a variant was compiled to: bytes that a device can load."""

    binary_format: Attr[str] = attribute(key="format")
    data: Attr[DenseElements]
    syntax = "visibility symbol($sym_name) attr-dict-with-keyword"


@hal.op("executable", traits=_CONTAINER)
class Executable(VisibleSymbol):
    """Kernels that are loaded together. A device loads the first variant whose format it supports."""

    body: Body
    syntax = "visibility symbol($sym_name) attr-dict-with-keyword $body"

    @property
    def variants(self) -> list[ExecutableVariant | ExecutableBinary]:
        """Its variants, compiled or not."""
        return [op for op in self.children() if isinstance(op, ExecutableVariant | ExecutableBinary)]
